//! Random places and values, made from the variables that are in scope.
//!
//! A first operand is never a constant, since WGSL evaluates constant expressions by rules of its own.

use fastrand::Rng;

use super::syntax::*;
use super::types::*;

/// How deep the expressions of indices nest.
const INDEX_DEPTH: u32 = 1;

pub struct Scope {
    pub rng: Rng,
    pub program: Program,
    /// The number types of this program.
    pub scalars: Vec<Scalar>,
    /// Places that this invocation alone may change, and those that nobody changes.
    pub places: Vec<Expr>,
}

impl Scope {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(..chances) == 0
    }

    pub fn variable(&self, index: usize) -> Expr {
        Expr::new(self.program.variables[index].ty.clone(), Op::Variable(index), vec![])
    }

    pub fn class(&self, place: &Expr) -> Class {
        self.program.variables[place.root()].class
    }

    pub fn number_type(&mut self) -> Type {
        let scalar = self.pick(&self.scalars.clone());
        Type::Vector(scalar, self.pick(&[1, 1, 1, 2, 3, 4]))
    }

    pub fn contents(&mut self, ty: &Type) -> Vec<i64> {
        let number = |(_, scalar): (usize, Scalar)| match scalar.kind {
            Kind::Bool => self.rng.i64(0..2),
            Kind::Float => self.rng.i64(-20..20),
            _ if self.one_in(8) => {
                scalar.wrap(self.pick(&[0, -1, 1 << (scalar.bits - 1), 1 << (scalar.bits / 2)]))
            }
            _ => scalar.wrap(self.rng.i64(..) >> self.pick(&[0, 0, 40, 60])),
        };
        ty.scalars().into_iter().map(number).collect()
    }

    pub fn literal(&mut self, ty: &Type) -> Expr {
        let values = if self.one_in(4) { vec![0; ty.scalar_count()] } else { self.contents(ty) };
        Expr::new(ty.clone(), Op::Literal(values), vec![])
    }

    /// A number below `count`, which differs between invocations unless it comes from the workgroup's id.
    pub fn below(&mut self, count: u32, depth: u32) -> Expr {
        self.value(&U32.into(), depth.min(INDEX_DEPTH)).with("%", count.into())
    }

    /// Goes down from `place` until `is_wanted` holds, by the parts for which `leads_on` does.
    pub fn descend(
        &mut self,
        mut place: Expr,
        depth: u32,
        leads_on: &dyn Fn(&Type) -> bool,
        is_wanted: &mut dyn FnMut(&mut Scope, &Type) -> bool,
    ) -> Expr {
        while place.ty.part_count() > 0 && !is_wanted(self, &place.ty) {
            let count = place.ty.part_count();
            place = if let Type::Struct(..) = place.ty {
                let member =
                    self.pick(&(0..count).filter(|&it| leads_on(&place.ty.part(it))).collect::<Vec<_>>());
                Expr::new(place.ty.part(member), Op::Member(member), vec![place])
            } else if self.class(&place) == Class::Table || depth > 0 && self.rng.bool() {
                let index = match depth {
                    0 => self.built_in().with("%", count.into()),
                    _ => self.below(count, depth - 1),
                };
                place.index(index)
            } else {
                place.index(Expr::literal(&U32.into(), self.rng.u32(..count).into()))
            };
        }
        place
    }

    /// A random part of a place, or all of it.
    pub fn part_of(&mut self, place: Expr) -> Expr {
        self.descend(place, 2, &|_| true, &mut |scope, _| scope.one_in(3))
    }

    /// Mostly one of the latest.
    pub fn recent(&mut self, places: &[Expr]) -> Expr {
        let skipped = if self.rng.bool() { 0 } else { places.len().saturating_sub(4) };
        self.pick(&places[skipped..])
    }

    pub fn place_among(&mut self, places: &[Expr], ty: &Type, depth: u32) -> Option<Expr> {
        let holders: Vec<Expr> = places.iter().filter(|place| place.ty.holds(ty)).cloned().collect();
        let holder = (!holders.is_empty()).then(|| self.recent(&holders))?;
        Some(self.descend(holder, depth, &|part| part.holds(ty), &mut |_, part| part == ty))
    }

    fn built_in(&mut self) -> Expr {
        let index = self.pick(&[LOCAL_INDEX, GLOBAL_INDEX, GROUP]);
        self.variable(index)
    }

    /// A value that may be put in a variable.
    pub fn storable(&mut self, ty: &Type) -> Expr {
        match ty.vector() {
            _ if ty.scalar_count() < 80 && self.one_in(12) => self.literal(ty),
            Some((scalar, _)) => {
                let depth = self.rng.u32(..4);
                fit(self.value(ty, depth), scalar.stored_bound())
            }
            None => self.aggregate(ty),
        }
    }

    /// One storable step of arithmetic on `first`, or nothing unless that is a number or a vector of them.
    pub fn arithmetic_on(&mut self, first: Expr) -> Option<Expr> {
        let (scalar, _) = first.ty.vector().filter(|(scalar, _)| *scalar != BOOL)?;
        let (operator, second) = (self.pick(&["+", "-", "*"]), self.leaf(&first.ty, 0));
        let stored = scalar.stored_bound();
        let [a, b] = [first, second].map(|it| fit(it, if operator == "*" { stored.isqrt() } else { stored }));
        if scalar.kind != Kind::Float {
            return Some(a.binary(operator, b));
        }
        let bound = if operator == "*" { a.bound * b.bound } else { a.bound + b.bound };
        Some(fit(Expr { bound, ..a.binary(operator, b) }, stored))
    }

    fn aggregate(&mut self, ty: &Type) -> Expr {
        // Older versions of glslang write invalid SPIR-V for a choice between layouts, or before SPIR-V 1.4.
        let plain: Vec<Expr> = self.places.iter().filter(|it| !self.class(it).is_bound()).cloned().collect();
        if !(self.program.is_portable || self.program.is_for_vulkan_1_1)
            && self.one_in(4)
            && let [Some(a), Some(b)] = [(); 2].map(|()| self.place_among(&plain, ty, 1))
        {
            return Expr::new(ty.clone(), Op::Select, vec![self.condition(1), a, b]);
        }
        match self.place_among(&self.places.clone(), ty, 2) {
            Some(place) if ty.part_count() > 4 || !self.one_in(4) => place,
            None if ty.part_count() > 4 => self.literal(ty),
            _ => Expr::new(ty.clone(), Op::Construct, ty.parts().map(|part| self.storable(&part)).collect()),
        }
    }

    /// A scalar or a vector.
    pub fn value(&mut self, ty: &Type, depth: u32) -> Expr {
        let (scalar, count) = ty.vector().unwrap();
        let Some(inner) = depth.checked_sub(1) else { return self.leaf(ty, 0) };
        let bounded = |op: Op, args: Vec<Expr>| Expr {
            bound: args.iter().filter(|arg| arg.scalar() == scalar).map(|arg| arg.bound).max().unwrap(),
            ..Expr::new(ty.clone(), op, args)
        };
        match self.rng.u32(..16) {
            _ if scalar == BOOL => self.condition(inner),
            0..4 => self.leaf(ty, depth),
            4 => bounded(
                Op::Select,
                vec![self.condition(inner), self.value(ty, inner), self.operand(ty, inner)],
            ),
            5 => bounded(
                Op::Function(self.pick(&["min", "max"])),
                vec![self.value(ty, inner), self.operand(ty, inner)],
            ),
            6 if count > 1 => {
                bounded(Op::Construct, ty.parts().map(|part| self.value(&part, inner)).collect())
            }
            6 | 7 => {
                let from = self.rng.u32(2..5);
                let components = (0..count).map(|_| self.rng.u32(..from)).collect();
                bounded(Op::Swizzle(components), vec![self.value(&Type::Vector(scalar, from), inner)])
            }
            8 | 9 => {
                let from = self.pick(&self.scalars.clone());
                convert(self.value(&Type::Vector(from, count), inner), scalar)
            }
            _ if scalar.kind == Kind::Float => self.float(ty, inner),
            _ => self.integer(ty, inner),
        }
    }

    /// A second operand.
    fn operand(&mut self, ty: &Type, depth: u32) -> Expr {
        if self.one_in(4) { self.literal(ty) } else { self.value(ty, depth) }
    }

    fn leaf(&mut self, ty: &Type, depth: u32) -> Expr {
        let (scalar, count) = ty.vector().unwrap();
        match self.place_among(&self.places.clone(), ty, depth) {
            Some(place) if !self.one_in(8) => place,
            _ if count > 1 => {
                Expr::new(ty.clone(), Op::Construct, ty.parts().map(|it| self.leaf(&it, 0)).collect())
            }
            _ if scalar == BOOL => self.condition(0),
            _ => convert(self.built_in(), scalar),
        }
    }

    fn integer(&mut self, ty: &Type, depth: u32) -> Expr {
        let ((scalar, count), left) = (ty.vector().unwrap(), self.value(ty, depth));
        match self.rng.u32(..12) {
            0 => Expr::new(
                ty.clone(),
                Op::Operator(if scalar.kind == Kind::Int { "-" } else { "~" }),
                vec![left],
            ),
            1 if scalar == I32 => Expr::new(ty.clone(), Op::Function("bitCount"), vec![left]),
            1..4 => {
                let amounts = Type::Vector(U32, count);
                let amount = match self.rng.bool() {
                    true => Expr::literal(&amounts, self.rng.u32(..scalar.bits).into()),
                    false => self.value(&amounts, depth).with("&", (scalar.bits - 1).into()),
                };
                left.binary(self.pick(&["<<", ">>"]), amount)
            }
            4 => {
                let divisor = match self.rng.bool() {
                    true => Expr::literal(ty, self.rng.i64(1..100)),
                    false => self.value(ty, depth).with("&", 63).with("|", 1),
                };
                left.binary(if scalar.kind == Kind::Uint && self.rng.bool() { "%" } else { "/" }, divisor)
            }
            _ => left.binary(self.pick(&["+", "+", "-", "*", "&", "|", "^"]), self.operand(ty, depth)),
        }
    }

    fn float(&mut self, ty: &Type, depth: u32) -> Expr {
        let (scalar, count) = ty.vector().unwrap();
        let (factor, term) = (scalar.stored_bound(), scalar.exact_bound() / 2);
        let (op, operands, limits) = match self.rng.u32(..10) {
            0 => (self.pick(&[Op::Operator("-"), Op::Function("abs")]), ty.clone(), &[2 * term][..]),
            1 => (Op::Function("fma"), ty.clone(), &[factor, factor, term][..]),
            2 if count == 1 => {
                (Op::Function("dot"), Type::Vector(scalar, self.rng.u32(2..5)), &[factor / 2; 2][..])
            }
            2..6 => {
                // Of small factors, so that the product may be stored or passed as it is.
                let limit = if self.rng.bool() { factor.isqrt() } else { factor };
                (Op::Operator("*"), ty.clone(), &[limit; 2][..])
            }
            _ => (Op::Operator(self.pick(&["+", "-"])), ty.clone(), &[term; 2][..]),
        };
        let args: Vec<Expr> = limits.iter().map(|&limit| fit(self.value(&operands, depth), limit)).collect();
        let bound = match (&op, &args[..]) {
            (Op::Function("dot"), [a, b]) => 4 * a.bound * b.bound,
            (Op::Operator("*"), [a, b]) => a.bound * b.bound,
            (_, [a, b, c]) => a.bound * b.bound + c.bound,
            _ => args.iter().map(|arg| arg.bound).sum(),
        };
        Expr { bound, ty: ty.clone(), op, args }
    }

    pub fn condition(&mut self, depth: u32) -> Expr {
        let (operator, args) = match self.rng.u32(..8) {
            0 if depth > 0 => {
                (self.pick(&["&&", "||"]), vec![self.condition(depth - 1), self.condition(depth - 1)])
            }
            1 if depth > 0 => ("!", vec![self.leaf(&BOOL.into(), 0)]),
            2..4 => {
                let ty = self.pick(&self.scalars.clone()).into();
                (self.pick(&["<", ">=", "!="]), vec![self.value(&ty, depth), self.operand(&ty, depth)])
            }
            _ => {
                let bits = self.value(&U32.into(), depth).with("&", self.rng.i64(1..8));
                (self.pick(&["==", "!="]), vec![bits, Expr::literal(&U32.into(), 0)])
            }
        };
        Expr::new(BOOL.into(), Op::Operator(operator), args)
    }
}

fn cast(value: Expr, to: Scalar) -> Expr {
    let (from, count) = value.ty.vector().unwrap();
    if from == to {
        value
    } else {
        Expr { bound: value.bound, ty: Type::Vector(to, count), op: Op::Convert, args: vec![value] }
    }
}

/// Converts by steps whose results every language defines alike.
pub fn convert(value: Expr, to: Scalar) -> Expr {
    let from = value.scalar();
    match (from.kind, to.kind) {
        (Kind::Bool, _) => convert(cast(value, U32), to),
        (Kind::Float, Kind::Float) => cast(fit(value, to.exact_bound()), to),
        (Kind::Float, _) => convert(cast(value, I32), to),
        (_, Kind::Float) => cast(Expr { bound: 3, ..value.with("&", 3) }, to),
        _ => cast(cast(value, Scalar { bits: to.bits, ..from }), to),
    }
}

/// Makes a float no larger than `limit`.
fn fit(value: Expr, limit: i64) -> Expr {
    let scalar = value.scalar();
    if scalar.kind != Kind::Float || value.bound <= limit {
        return value;
    }
    let bound = (1 << (limit + 1).ilog2()) - 1;
    cast(Expr { bound, ..cast(value, I32).with("&", bound) }, scalar)
}

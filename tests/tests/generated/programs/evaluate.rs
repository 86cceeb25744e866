//! The oracle. It runs a workgroup in lock step, one statement at a time, for the invocations that have reached it.

use super::syntax::*;
use super::types::{Kind, Scalar};

/// A bit for each invocation of the workgroup.
type Mask = u64;

/// How invocations left some statements. Those in none of these have returned.
#[derive(Default)]
struct Exits {
    ended: Mask,
    broke: Mask,
    continued: Mask,
}

impl Exits {
    /// Adds those that jumped, and gives those that did not.
    fn take(&mut self, inner: Exits) -> Mask {
        self.broke |= inner.broke;
        self.continued |= inner.continued;
        inner.ended
    }
}

fn lanes(mask: Mask) -> impl Iterator<Item = usize> + Clone {
    (0..Mask::BITS as usize).filter(move |lane| mask >> lane & 1 != 0)
}

struct Evaluator<'a> {
    program: &'a Program,
    /// For each variable its scalars, once or for each invocation in turn.
    memory: Vec<Vec<i64>>,
    returned: Vec<Vec<i64>>,
}

fn operate(operator: &str, scalar: Scalar, a: i64, b: i64) -> i64 {
    let widen = |value: i64| if scalar.kind == Kind::Uint { i128::from(value as u64) } else { value.into() };
    let (x, y) = (widen(a), widen(b));
    match operator {
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" => (x / y) as i64,
        "%" => (x % y) as i64,
        "&" | "&&" => a & b,
        "|" | "||" => a | b,
        "^" => a ^ b,
        "<<" => a << b,
        ">>" => (x >> b) as i64,
        "min" => x.min(y) as i64,
        "max" => x.max(y) as i64,
        "<" => (x < y).into(),
        ">=" => (x >= y).into(),
        "==" => (x == y).into(),
        "!=" => (x != y).into(),
        _ => unreachable!("{operator}"),
    }
}

impl Evaluator<'_> {
    /// The variable and the first scalar of a place.
    fn address(&self, place: &Expr, lane: usize) -> (usize, usize) {
        if let Op::Variable(index) = place.op {
            let variable = &self.program.variables[index];
            let copies_before = if variable.class.is_per_invocation() { lane } else { 0 };
            return (variable.storage, copies_before * variable.ty.scalar_count());
        }
        let (variable, start) = self.address(&place.args[0], lane);
        let skipped = match place.op {
            Op::Member(index) => {
                place.args[0].ty.parts().take(index as usize).map(|it| it.scalar_count()).sum()
            }
            _ => {
                let index = self.value(&place.args[1], lane)[0];
                assert!(index < place.args[0].ty.part_count().into());
                index as usize * place.ty.scalar_count()
            }
        };
        (variable, start + skipped)
    }

    fn write(&mut self, (variable, start): (usize, usize), values: &[i64]) {
        self.memory[variable][start..][..values.len()].copy_from_slice(values);
    }

    fn set(&mut self, variable: usize, lane: usize, values: &[i64]) {
        self.write((variable, lane * values.len()), values);
    }

    fn value(&self, expr: &Expr, lane: usize) -> Vec<i64> {
        if matches!(expr.op, Op::Variable(_) | Op::Member(_) | Op::Index) {
            let (variable, start) = self.address(expr, lane);
            return self.memory[variable][start..][..expr.ty.scalar_count()].to_vec();
        }
        let args: Vec<Vec<i64>> = expr.args.iter().map(|arg| self.value(arg, lane)).collect();
        let component = |at: usize| match (&expr.op, &args[..]) {
            (Op::Convert, [a]) => a[at],
            (Op::Swizzle(components), [a]) => a[components[at] as usize],
            (Op::Operator("-"), [a]) => a[at].wrapping_neg(),
            (Op::Operator("~"), [a]) => !a[at],
            (Op::Operator("!"), [a]) => a[at] ^ 1,
            (Op::Function("abs"), [a]) => a[at].abs(),
            (Op::Function("bitCount"), [a]) => (a[at] as u32).count_ones().into(),
            (Op::Function("dot"), [a, b]) => a.iter().zip(b).map(|(a, b)| a * b).sum(),
            (Op::Function("fma"), [a, b, c]) => a[at] * b[at] + c[at],
            (Op::Operator(name) | Op::Function(name), [a, b]) => {
                operate(name, expr.args[0].scalar(), a[at], b[at])
            }
            _ => unreachable!(),
        };
        match &expr.op {
            Op::Literal(values) => values.clone(),
            Op::Construct => args.concat(),
            Op::Select => args[2 - args[0][0] as usize].clone(),
            _ => {
                let values: Vec<i64> =
                    (0..expr.ty.scalar_count()).map(|at| expr.scalar().wrap(component(at))).collect();
                assert!(expr.scalar().kind != Kind::Float || values.iter().all(|it| it.abs() <= expr.bound));
                values
            }
        }
    }

    fn those_where(&self, mask: Mask, expr: &Expr, holds: impl Fn(i64) -> bool) -> Mask {
        lanes(mask).filter(|&lane| holds(self.value(expr, lane)[0])).map(|lane| 1 << lane).sum()
    }

    fn block(&mut self, statements: &[Statement], mut mask: Mask) -> Exits {
        let mut exits = Exits::default();
        for statement in statements {
            if mask != 0 {
                mask = self.statement(statement, mask, &mut exits);
            }
        }
        Exits { ended: mask, ..exits }
    }

    /// Gives the invocations that go on to the next statement.
    fn statement(&mut self, statement: &Statement, mask: Mask, exits: &mut Exits) -> Mask {
        match statement {
            Statement::Declare(variable, value) => {
                lanes(mask).for_each(|lane| self.set(*variable, lane, &self.value(value, lane)));
            }
            Statement::Assign(place, value) => {
                lanes(mask).for_each(|lane| self.write(self.address(place, lane), &self.value(value, lane)));
            }
            Statement::AtomicAdd(place, value) => {
                let sum = place.clone().binary("+", value.clone());
                lanes(mask).for_each(|lane| self.write(self.address(place, lane), &self.value(&sum, lane)));
            }
            Statement::Call { result, function, args } => self.call(*result, *function, args, mask),
            Statement::Subgroup(variable, name, value) => self.subgroup(*variable, name, value, mask),
            Statement::Barrier => assert_eq!(mask.count_ones(), self.program.workgroup_size),
            Statement::If(condition, then, otherwise) => {
                let taken = self.those_where(mask, condition, |value| value != 0);
                return exits.take(self.block(then, taken))
                    | exits.take(self.block(otherwise, mask & !taken));
            }
            Statement::Loop { counter, limit, is_tested_first, body } => {
                let (mut running, mut done) = (mask, 0);
                for turn in 0.. {
                    if *is_tested_first || turn > 0 {
                        let staying = self.those_where(running, limit, |limit| turn < limit);
                        (running, done) = (staying, done | running & !staying);
                    }
                    if running == 0 {
                        break;
                    }
                    lanes(running).for_each(|lane| self.set(*counter, lane, &[turn]));
                    let left = self.block(body, running);
                    (running, done) = (left.ended | left.continued, done | left.broke);
                }
                return done;
            }
            Statement::Switch(selector, cases) => return self.switch(selector, cases, mask, exits),
            Statement::Break => exits.broke |= mask,
            Statement::Continue => exits.continued |= mask,
            Statement::Return(value) => {
                for (lane, value) in lanes(mask).zip(value.iter().cycle()) {
                    self.returned[lane] = self.value(value, lane);
                }
            }
        }
        if matches!(statement, Statement::Break | Statement::Continue | Statement::Return(_)) {
            0
        } else {
            mask
        }
    }

    fn switch(&mut self, selector: &Expr, cases: &[Case], mask: Mask, exits: &mut Exits) -> Mask {
        let is_listed = |value: i64| cases.iter().any(|case| case.labels.contains(&value));
        let enters = |case: &Case| {
            let matches = |value| case.labels.contains(&value) || case.labels.is_empty() && !is_listed(value);
            self.those_where(mask, selector, matches)
        };
        let (entering, mut falling, mut done) = (cases.iter().map(enters).collect::<Vec<Mask>>(), 0, 0);
        for (case, entering) in cases.iter().zip(entering) {
            let left = self.block(&case.body, entering | falling);
            exits.continued |= left.continued;
            falling = if case.falls_through { left.ended } else { 0 };
            done |= left.broke | left.ended & !falling;
        }
        done | falling
    }

    fn call(&mut self, result: Option<usize>, function: usize, args: &[Expr], mask: Mask) {
        let (function, mut copied_back) = (&self.program.functions[function], Vec::new());
        for lane in lanes(mask) {
            for (&(parameter, passing), arg) in function.parameters.iter().zip(args) {
                self.set(parameter, lane, &self.value(arg, lane));
                if matches!(passing, Passing::InOut | Passing::Out) {
                    copied_back.push((
                        lane,
                        Expr::new(arg.ty.clone(), Op::Variable(parameter), vec![]),
                        self.address(arg, lane),
                    ));
                }
            }
        }
        self.block(&function.body, mask);
        for (lane, parameter, place) in copied_back {
            self.write(place, &self.value(&parameter, lane));
        }
        for (lane, &result) in lanes(mask).zip(result.iter().cycle()) {
            self.set(result, lane, &self.returned[lane].clone());
        }
    }

    fn subgroup(&mut self, variable: usize, name: &str, value: &Expr, mask: Mask) {
        let (size, scalar) = (SUBGROUP_SIZE as usize, value.scalar());
        for lane in lanes(mask) {
            let peers = lanes(mask).filter(|peer| peer / size == lane / size);
            let of = |peer: usize| self.value(value, peer)[0];
            let reduce = |operator: &str, before: usize| {
                let values = peers.clone().filter(|&peer| peer < before).map(of);
                scalar.wrap(values.reduce(|a, b| operate(operator, scalar, a, b)).unwrap_or(0))
            };
            let result = match name {
                "Add" => reduce("+", usize::MAX),
                "Min" => reduce("min", usize::MAX),
                "Max" => reduce("max", usize::MAX),
                "Xor" => reduce("^", usize::MAX),
                "Any" => reduce("|", usize::MAX),
                "All" => reduce("&", usize::MAX),
                "InclusiveAdd" => reduce("+", lane + 1),
                "ExclusiveAdd" => reduce("+", lane),
                "BroadcastFirst" => of(peers.min().unwrap()),
                "ShuffleXor" => of(lane ^ 1),
                "Ballot" => peers.map(|peer| of(peer) << (peer % size)).sum(),
                _ => unreachable!("{name}"),
            };
            self.set(variable, lane, &[result]);
        }
    }
}

/// What each variable holds in the end.
pub fn run(program: &Program) -> Vec<Vec<i64>> {
    let size = program.workgroup_size as usize;
    let memory = program.variables.iter().map(|variable| variable.contents.clone()).collect();
    let mut evaluator = Evaluator { program, memory, returned: vec![Vec::new(); size] };
    for group in 0..GROUPS as usize {
        for (variable, memory) in program.variables.iter().zip(&mut evaluator.memory) {
            match variable.class {
                Class::Private => *memory = variable.contents.repeat(size),
                class if class.is_per_invocation() => *memory = vec![0; size * variable.ty.scalar_count()],
                Class::Shared => *memory = vec![0; variable.ty.scalar_count()],
                _ => {}
            }
        }
        for lane in 0..size {
            for (variable, value) in
                [(LOCAL_INDEX, lane), (GLOBAL_INDEX, group * size + lane), (GROUP, group)]
            {
                evaluator.set(variable, lane, &[value as i64]);
            }
        }
        evaluator.block(&program.functions.last().unwrap().body, (1 << size) - 1);
    }
    evaluator.memory
}

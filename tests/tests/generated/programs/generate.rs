//! Random types, variables, functions and statements.

use std::rc::Rc;

use fastrand::Rng;

use super::expressions::{Scope, convert};
use super::syntax::*;
use super::types::*;

const MAX_TYPE_SCALARS: usize = 400;
const MAX_SHARED_SCALARS: usize = 60;
const MAX_DEPTH: u32 = 4;
/// About how many statements a function may run, with its loops and calls.
const MAX_COST: u32 = 600;

/// Which invocations run a statement together, and so what it may be.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Flow {
    /// Any: they may leave early, and must not work together.
    Free,
    /// Those that took the same branches: subgroup operations are allowed.
    Branched,
    /// All: barriers are allowed too.
    Uniform,
}

#[derive(Clone, Copy)]
struct Context {
    flow: Flow,
    depth: u32,
    /// How often the statement may run in one call.
    turns: u32,
    may_break: bool,
    may_continue: bool,
    may_return: bool,
}

struct Generator {
    scope: Scope,
    aggregates: Vec<Type>,
    /// Arrays with an element for each invocation, and the built-in that chooses it.
    exchanges: Vec<(usize, usize)>,
    hash: usize,
    hashes: usize,
    atomics: usize,
    /// For each function, the flow that it needs and its cost.
    callees: Vec<(Flow, u32)>,
    /// Of the function that is being made.
    cost: u32,
    result: Option<Type>,
    is_main: bool,
}

pub fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let program = Program {
        is_portable: rng.u32(..5) < 3,
        is_for_vulkan_1_1: rng.u32(..3) == 0,
        workgroup_size: [1, 8, 12, 16, 16, 24][rng.usize(..6)],
        ..Program::default()
    };
    let mut scalars = vec![U32, I32, F32];
    for bits in [8, 16, 64] {
        for kind in [Kind::Uint, Kind::Int, Kind::Float] {
            let exists = if kind == Kind::Float { bits > 8 } else { bits > 32 || !program.is_portable };
            scalars.extend((exists && rng.u32(..3) == 0).then_some(Scalar { kind, bits }));
        }
    }
    let mut generator = Generator {
        scope: Scope { rng, program, scalars, places: Vec::new() },
        aggregates: Vec::new(),
        exchanges: Vec::new(),
        hash: 0,
        hashes: 0,
        atomics: 0,
        callees: Vec::new(),
        cost: 0,
        result: None,
        is_main: false,
    };
    generator.globals();
    (0..generator.scope.rng.u32(1..6)).for_each(|_| generator.function());
    generator.main();
    generator.scope.program
}

impl Generator {
    fn new_variable(&mut self, ty: Type, class: Class) -> usize {
        let has_contents = class.is_bound() || matches!(class, Class::Private | Class::Table);
        let contents = if has_contents { self.scope.contents(&ty) } else { Vec::new() };
        let storage = self.scope.program.variables.len();
        self.scope.program.variables.push(Variable { ty, class, contents, storage });
        storage
    }

    fn declare(&mut self, ty: Type, class: Class) -> usize {
        let index = self.new_variable(ty, class);
        self.scope.places.push(self.scope.variable(index));
        index
    }

    fn new_struct(&mut self, members: Vec<Type>) -> Type {
        let ty = Type::Struct(self.scope.program.structs.len(), members.into());
        self.scope.program.structs.push(ty.clone());
        ty
    }

    fn any_type(&mut self, max_scalars: usize) -> Type {
        let fitting: Vec<Type> =
            self.aggregates.iter().filter(|it| it.scalar_count() <= max_scalars).cloned().collect();
        if fitting.is_empty() || self.scope.rng.bool() {
            self.scope.number_type()
        } else {
            self.scope.pick(&fitting)
        }
    }

    fn new_aggregate(&mut self) -> Type {
        match self.scope.rng.u32(..8) {
            0 => Type::Matrix(Rc::new(Type::Vector(F32, self.scope.rng.u32(2..5))), self.scope.rng.u32(2..5)),
            1..5 => {
                let count = self.scope.pick(&[1, 2, 3, 3, 5, 8, 17, 17, 20, 40, 70, 260]);
                let element = self.any_type(MAX_TYPE_SCALARS / count as usize);
                element.array(count.min((MAX_TYPE_SCALARS / element.scalar_count()) as u32))
            }
            _ => {
                let count = self.scope.rng.usize(1..5);
                let members = (0..count).map(|_| self.any_type(MAX_TYPE_SCALARS * 2 / (count + 1))).collect();
                self.new_struct(members)
            }
        }
    }

    fn globals(&mut self) {
        for _ in [LOCAL_INDEX, GLOBAL_INDEX, GROUP] {
            self.declare(U32.into(), Class::BuiltIn);
        }
        // Vectors of four words lie alike by every layout rule.
        let rows = Type::Vector(self.scope.pick(&[U32, F32]), 4).array(self.scope.pick(&[2, 5, 9, 70]));
        let uniform = self.new_struct(vec![Type::Vector(I32, 4), rows.clone()]);
        self.aggregates = vec![rows, uniform.clone()];
        self.declare(uniform, Class::Uniform);
        for _ in 0..self.scope.rng.u32(2..6) {
            let ty = self.new_aggregate();
            if matches!(ty, Type::Array(..)) && self.scope.rng.bool() {
                self.declare(ty.clone(), Class::Table);
            }
            self.aggregates.push(ty);
        }
        let (size, members) =
            (self.scope.program.workgroup_size, [0; 3].map(|_| self.any_type(MAX_TYPE_SCALARS)));
        let cells = self.new_struct(members.into()).array(size * GROUPS);
        let [data, view] =
            [Class::Buffer, Class::ReadOnlyBuffer].map(|class| self.new_variable(cells.clone(), class));
        if self.scope.rng.bool() {
            self.scope.program.variables[view].storage = data;
        }
        let slots = self.any_type(MAX_SHARED_SCALARS).array(size);
        let shared = self.new_variable(slots, Class::Shared);
        self.exchanges = vec![(shared, LOCAL_INDEX), (data, GLOBAL_INDEX), (view, GLOBAL_INDEX)];
        self.hash = self.new_variable(U32.into(), Class::Private);
        self.hashes = self.new_variable(Type::from(U32).array(size * GROUPS), Class::Buffer);
        self.atomics = self.new_variable(Type::from(U32).array(4), Class::Atomics);
        for _ in 0..self.scope.rng.u32(..3) {
            let ty = self.any_type(MAX_TYPE_SCALARS);
            self.declare(ty, Class::Private);
        }
        for (array, index) in self.exchanges.clone() {
            self.scope.places.push(self.scope.variable(array).index(self.scope.variable(index)));
        }
    }

    fn function(&mut self) {
        let flow = self.scope.pick(&[Flow::Free, Flow::Free, Flow::Free, Flow::Branched, Flow::Uniform]);
        let (globals, mut parameters, mut body) = (self.scope.places.len(), Vec::new(), Vec::new());
        (self.cost, self.result) = (0, (!self.scope.one_in(4)).then(|| self.any_type(MAX_TYPE_SCALARS)));
        for _ in 0..self.scope.rng.u32(..5) {
            let ty = match &self.result {
                Some(result) if self.scope.one_in(3) => result.clone(),
                _ => self.any_type(MAX_TYPE_SCALARS),
            };
            let passing = self.scope.pick(&[
                Passing::In,
                Passing::ConstIn,
                Passing::ConstIn,
                Passing::InOut,
                Passing::Out,
            ]);
            let first = (passing == Passing::Out).then(|| self.scope.storable(&ty));
            let parameter =
                self.declare(ty, if passing == Passing::ConstIn { Class::Fixed } else { Class::Local });
            body.extend(first.map(|first| Statement::Assign(self.scope.variable(parameter), first)));
            parameters.push((parameter, passing));
            // Compilers look through an operand at what made it, and here that is in another function.
            if let Some(value) = self.scope.arithmetic_on(self.scope.variable(parameter)) {
                let local = self.declare(value.ty.clone(), Class::Local);
                body.push(Statement::Declare(local, value));
            }
        }
        let count = self.scope.rng.u32(..7);
        body.extend(self.statements(Self::top(flow), count));
        body.extend(self.leave());
        self.scope.places.truncate(globals);
        self.scope.program.functions.push(Function { parameters, result: self.result.take(), body });
        self.callees.push((flow, self.cost + 1));
    }

    fn main(&mut self) {
        (self.cost, self.is_main) = (0, true);
        let (shared, index) = self.exchanges[0];
        let slot = self.scope.variable(shared).index(self.scope.variable(index));
        let mut body = vec![Statement::Assign(slot.clone(), self.scope.literal(&slot.ty))];
        for flow in [Flow::Uniform, Flow::Free] {
            let count = self.scope.rng.u32(2..10);
            body.extend(self.statements(Self::top(flow), count));
            body.extend((0..3).map(|_| self.observe()));
        }
        body.extend(self.leave());
        self.scope.program.functions.push(Function { parameters: Vec::new(), result: None, body });
    }

    fn top(flow: Flow) -> Context {
        Context {
            flow,
            depth: 0,
            turns: 1,
            may_break: false,
            may_continue: false,
            may_return: flow == Flow::Free,
        }
    }

    fn leave(&mut self) -> Vec<Statement> {
        let own = self.scope.variable(self.hashes).index(self.scope.variable(GLOBAL_INDEX));
        let report = self.is_main.then(|| Statement::Assign(own, self.scope.variable(self.hash)));
        let value = self.result.clone().map(|ty| self.scope.storable(&ty));
        report.into_iter().chain([Statement::Return(value)]).collect()
    }

    /// Their variables stay in scope.
    fn statements(&mut self, context: Context, count: u32) -> Vec<Statement> {
        (0..count).flat_map(|_| self.statement(context)).collect()
    }

    fn block(&mut self, context: Context, may_jump: bool) -> Vec<Statement> {
        let (outer, count) = (self.scope.places.len(), self.scope.rng.u32(1..4));
        let mut body = self.statements(Context { depth: context.depth + 1, ..context }, count);
        match self.scope.rng.u32(..if may_jump { 6 } else { 1 }) {
            1 if context.may_return => body.extend(self.leave()),
            2 | 3 if context.may_break => body.push(Statement::Break),
            4 if context.may_continue => body.push(Statement::Continue),
            _ if self.scope.places.len() > outer => body.push(self.observe()),
            _ => {}
        }
        self.scope.places.truncate(outer);
        body
    }

    fn statement(&mut self, context: Context) -> Vec<Statement> {
        self.cost += context.turns;
        let may_nest = context.depth < MAX_DEPTH && self.cost < MAX_COST;
        vec![match self.scope.rng.u32(..if may_nest { 28 } else { 15 }) {
            0..4 => {
                let ty = if self.scope.one_in(10) { BOOL.into() } else { self.any_type(MAX_TYPE_SCALARS) };
                let (value, class) =
                    (self.scope.storable(&ty), self.scope.pick(&[Class::Local, Class::Local, Class::Fixed]));
                Statement::Declare(self.declare(ty, class), value)
            }
            4..9 => {
                let whole = self.scope.recent(&self.writable(&[
                    Class::Local,
                    Class::Private,
                    Class::Shared,
                    Class::Buffer,
                ]));
                let place = self.scope.part_of(whole);
                let value = self.scope.storable(&place.ty);
                Statement::Assign(place, value)
            }
            9 if context.flow == Flow::Uniform => return self.exchange(),
            10 if context.flow > Flow::Free => self.subgroup(context),
            11 if self.scope.one_in(3) => {
                let place = self.scope.variable(self.atomics).index(self.scope.below(4, 1));
                Statement::AtomicAdd(place, self.scope.value(&U32.into(), 1))
            }
            9..15 => self.observe(),
            15..20 => return self.call(context),
            20..24 => {
                let (condition, context) = self.branch(context);
                let then = self.block(context, true);
                Statement::If(
                    condition,
                    then,
                    if self.scope.rng.bool() { self.block(context, false) } else { Vec::new() },
                )
            }
            24..27 => return self.repetition(context),
            _ => self.switch(context),
        }]
    }

    fn writable(&self, classes: &[Class]) -> Vec<Expr> {
        self.scope.places.iter().filter(|place| classes.contains(&self.scope.class(place))).cloned().collect()
    }

    /// Mixes a scalar into the invocation's hash.
    fn observe(&mut self) -> Statement {
        let whole = self.scope.recent(&self.scope.places.clone());
        let mut seen = self.scope.descend(whole, 2, &|_| true, &mut |_, _| false);
        if seen.scalar().bits == 64 && seen.scalar().kind != Kind::Float {
            seen = seen.clone().binary("+", seen.binary(">>", Expr::literal(&U32.into(), 32)));
        }
        let hash = self.scope.variable(self.hash);
        Statement::Assign(hash.clone(), hash.with("*", 31).binary("+", convert(seen, U32)))
    }

    /// Reads what another invocation of the workgroup owns.
    fn exchange(&mut self) -> Vec<Statement> {
        let ((array, index), size) =
            (self.scope.pick(&self.exchanges.clone()), self.scope.program.workgroup_size);
        let first = self.scope.variable(index).binary("-", self.scope.variable(LOCAL_INDEX));
        let owner = first.binary("+", self.scope.below(size, 0));
        let seen = self.scope.part_of(self.scope.variable(array).index(owner));
        let class = self.scope.pick(&[Class::Local, Class::Fixed]);
        vec![
            Statement::Barrier,
            Statement::Declare(self.declare(seen.ty.clone(), class), seen),
            Statement::Barrier,
        ]
    }

    fn subgroup(&mut self, context: Context) -> Statement {
        let has_all_pairs =
            context.flow == Flow::Uniform && self.scope.program.workgroup_size.is_multiple_of(2);
        let name = self.scope.pick(&[
            "Add",
            "Min",
            "Max",
            "Xor",
            "InclusiveAdd",
            "ExclusiveAdd",
            "BroadcastFirst",
            "Any",
            "All",
            "Ballot",
            if has_all_pairs { "ShuffleXor" } else { "Add" },
        ]);
        let is_exact =
            |it: &&Scalar| it.kind != Kind::Float && (it.bits == 32 || !self.scope.program.is_portable);
        let integers: Vec<Scalar> = self.scope.scalars.iter().filter(is_exact).copied().collect();
        let ty =
            if matches!(name, "Any" | "All" | "Ballot") { BOOL } else { self.scope.pick(&integers) }.into();
        let value = self.scope.value(&ty, 2);
        Statement::Subgroup(
            self.declare(if name == "Ballot" { U32.into() } else { ty }, Class::Fixed),
            name,
            value,
        )
    }

    fn call(&mut self, context: Context) -> Vec<Statement> {
        let fits = |&index: &usize| {
            let (flow, cost) = self.callees[index];
            flow <= context.flow && self.cost + context.turns * cost < 2 * MAX_COST
        };
        let callees: Vec<usize> = (0..self.callees.len()).filter(fits).collect();
        if callees.is_empty() {
            return vec![self.observe()];
        }
        let (function, mut statements, mut args) =
            (self.scope.pick(&callees), Vec::new(), Vec::<Expr>::new());
        self.cost += context.turns * self.callees[function].1;
        let mut locals = self.writable(&[Class::Local]);
        for (parameter, passing) in self.scope.program.functions[function].parameters.clone() {
            let ty = self.scope.program.variables[parameter].ty.clone();
            if matches!(passing, Passing::In | Passing::ConstIn) {
                let value = self.scope.storable(&ty);
                let is_computed = self.scope.rng.bool() && !matches!(value.op, Op::Literal(_));
                let computed = is_computed.then(|| self.scope.arithmetic_on(value.clone())).flatten();
                args.push(computed.unwrap_or(value));
                continue;
            }
            // WGSL passes pointers, which mean the same as GLSL's copies if they are to distinct, whole locals.
            let is_allowed = |place: &Expr| !self.scope.program.is_portable || place.ty == ty;
            let allowed: Vec<Expr> = locals.iter().filter(|place| is_allowed(place)).cloned().collect();
            let place = self.scope.place_among(&allowed, &ty, 0).unwrap_or_else(|| {
                let value = self.scope.storable(&ty);
                let local = self.declare(ty, Class::Local);
                statements.push(Statement::Declare(local, value));
                self.scope.variable(local)
            });
            locals.retain(|local| local.root() != place.root());
            args.push(place);
        }
        let result =
            self.scope.program.functions[function].result.clone().map(|ty| self.declare(ty, Class::Local));
        statements.extend([Statement::Call { result, function, args }, self.observe()]);
        statements
    }

    /// A condition, and the context of what it guards.
    fn branch(&mut self, context: Context) -> (Expr, Context) {
        if self.scope.one_in(4) {
            let (group, other) =
                (self.scope.variable(GROUP), Expr::literal(&U32.into(), self.scope.rng.i64(0..3)));
            return (Expr::new(BOOL.into(), Op::Operator("!="), vec![group, other]), context);
        }
        let flow = if context.flow == Flow::Free { Flow::Free } else { Flow::Branched };
        (self.scope.condition(2), Context { flow, ..context })
    }

    fn repetition(&mut self, context: Context) -> Vec<Statement> {
        let locals = self.writable(&[Class::Local, Class::Private]);
        let arrays: Vec<Expr> =
            locals.into_iter().filter(|place| matches!(place.ty, Type::Array(_, ..=40))).collect();
        let swept = (context.turns == 1 && !arrays.is_empty() && self.scope.rng.bool())
            .then(|| self.scope.recent(&arrays));
        let turns = swept.as_ref().map_or(self.scope.rng.u32(1..5), |array| array.ty.part_count());
        let (limit, is_uniform) = match self.scope.rng.u32(..if swept.is_some() { 1 } else { 4 }) {
            0 => (Expr::literal(&U32.into(), turns.into()), true),
            1 => (self.scope.variable(GROUP).with("+", 1), true),
            _ => (self.scope.below(turns + 1, 1), false),
        };
        let flow = if is_uniform && self.scope.rng.bool() { context.flow } else { Flow::Free };
        let is_free = flow == Flow::Free;
        let inner = Context {
            flow,
            turns: context.turns * turns.max(3),
            may_break: is_free,
            may_continue: is_free,
            ..context
        };
        let (outer, held) = (self.scope.places.len(), self.new_variable(U32.into(), Class::Fixed));
        let counter = self.declare(U32.into(), Class::Fixed);
        let mut body = Vec::new();
        if let Some(array) = swept {
            let element = array.index(self.scope.variable(counter));
            body.push(Statement::Assign(element.clone(), self.scope.storable(&element.ty)));
        }
        if body.is_empty() || self.scope.one_in(3) {
            body.extend(self.block(inner, false));
        }
        self.scope.places.truncate(outer);
        let is_tested_first = !self.scope.one_in(3);
        vec![
            Statement::Declare(held, limit),
            Statement::Loop { counter, limit: self.scope.variable(held), is_tested_first, body },
        ]
    }

    fn switch(&mut self, context: Context) -> Statement {
        let selector = if self.scope.one_in(4) { self.scope.variable(GROUP) } else { self.scope.below(6, 1) };
        let (mut labels, mut cases) = ((0..6).collect::<Vec<i64>>(), Vec::new());
        self.scope.rng.shuffle(&mut labels);
        for remaining in (0..self.scope.rng.u32(2..5)).rev() {
            let count = if remaining == 0 { 0 } else { self.scope.rng.usize(1..3) };
            cases.push(Case {
                labels: labels.split_off(labels.len() - count),
                body: self.block(Context { flow: Flow::Free, may_break: true, ..context }, true),
                falls_through: !self.scope.program.is_portable && self.scope.one_in(3),
            });
        }
        Statement::Switch(selector, cases)
    }
}

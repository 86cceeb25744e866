//! The syntax tree of random programs. They have no race, and nothing in them is undefined.

use super::types::{Scalar, Type};

pub const GROUPS: u32 = 3;
pub const SUBGROUP_SIZE: u32 = 8;

/// The first variables of every program.
pub const LOCAL_INDEX: usize = 0;
pub const GLOBAL_INDEX: usize = 1;
pub const GROUP: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    BuiltIn,
    Local,
    /// A local that keeps its first value.
    Fixed,
    Private,
    Table,
    Shared,
    Uniform,
    ReadOnlyBuffer,
    Buffer,
    Atomics,
}

impl Class {
    /// Such variables have the bindings from 0 on, in order.
    pub fn is_bound(self) -> bool {
        matches!(self, Class::Uniform | Class::ReadOnlyBuffer | Class::Buffer | Class::Atomics)
    }

    pub fn is_per_invocation(self) -> bool {
        matches!(self, Class::BuiltIn | Class::Local | Class::Fixed | Class::Private)
    }
}

pub struct Variable {
    pub ty: Type,
    pub class: Class,
    /// What it starts with, if it is global.
    pub contents: Vec<i64>,
    /// The variable whose memory it uses: itself, unless two descriptors name one buffer.
    pub storage: usize,
}

#[derive(Clone, PartialEq)]
pub enum Op {
    Literal(Vec<i64>),
    Variable(usize),
    Member(u32),
    /// The second operand indexes the first.
    Index,
    Swizzle(Vec<u32>),
    /// An operator as both languages write it, with one operand or two.
    Operator(&'static str),
    /// A built-in function, by its name in GLSL.
    Function(&'static str),
    Convert,
    Construct,
    /// The condition comes first.
    Select,
}

#[derive(Clone)]
pub struct Expr {
    pub ty: Type,
    pub op: Op,
    pub args: Vec<Expr>,
    /// If it is a float or a vector of them, the largest magnitude that it can have.
    pub bound: i64,
}

impl Expr {
    pub fn new(ty: Type, op: Op, args: Vec<Expr>) -> Expr {
        Expr { bound: ty.vector().map_or(0, |(scalar, _)| scalar.stored_bound()), ty, op, args }
    }

    /// The same number in each component.
    pub fn literal(ty: &Type, value: i64) -> Expr {
        Expr {
            bound: value.saturating_abs(),
            ..Expr::new(ty.clone(), Op::Literal(vec![value; ty.scalar_count()]), vec![])
        }
    }

    pub fn scalar(&self) -> Scalar {
        self.ty.vector().unwrap().0
    }

    pub fn binary(self, operator: &'static str, right: Expr) -> Expr {
        Expr::new(self.ty.clone(), Op::Operator(operator), vec![self, right])
    }

    pub fn with(self, operator: &'static str, value: i64) -> Expr {
        let right = Expr::literal(&self.ty, value);
        self.binary(operator, right)
    }

    pub fn index(self, index: Expr) -> Expr {
        Expr::new(self.ty.part(0), Op::Index, vec![self, index])
    }

    /// The variable that a place lies in.
    pub fn root(&self) -> usize {
        if let Op::Variable(variable) = self.op { variable } else { self.args[0].root() }
    }
}

pub struct Case {
    /// None for the default.
    pub labels: Vec<i64>,
    pub body: Vec<Statement>,
    pub falls_through: bool,
}

pub enum Statement {
    Declare(usize, Expr),
    Assign(Expr, Expr),
    /// Declares the variable that gets the result.
    Call {
        result: Option<usize>,
        function: usize,
        args: Vec<Expr>,
    },
    If(Expr, Vec<Statement>, Vec<Statement>),
    /// Declares the counter, which goes from zero up to a limit that nothing changes.
    Loop {
        counter: usize,
        limit: Expr,
        is_tested_first: bool,
        body: Vec<Statement>,
    },
    Switch(Expr, Vec<Case>),
    Break,
    Continue,
    Return(Option<Expr>),
    Barrier,
    /// Declares the variable that gets the result of `subgroup` and this name.
    Subgroup(usize, &'static str, Expr),
    AtomicAdd(Expr, Expr),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    In,
    /// By value in SPIR-V too.
    ConstIn,
    InOut,
    Out,
}

pub struct Function {
    pub parameters: Vec<(usize, Passing)>,
    pub result: Option<Type>,
    pub body: Vec<Statement>,
}

#[derive(Default)]
pub struct Program {
    /// Whether WGSL can say it.
    pub is_portable: bool,
    pub is_for_vulkan_1_1: bool,
    pub workgroup_size: u32,
    pub structs: Vec<Type>,
    pub variables: Vec<Variable>,
    /// Each calls only earlier ones, and the last is `main`.
    pub functions: Vec<Function>,
}

//! The verifier. What it accepts has these properties, on which all later code relies without checking:
//!
//! - Every index of a value, block, slot, stream or resource is in range, and every immediate decodes.
//! - Operands, results and block arguments have the types that the instruction table gives.
//! - Each value is defined once, before all its uses; the control flow is reducible.
//! - A shader has no core instructions and no unreachable blocks, keeps to [`crate::shader::limits`], and asks only
//!   the units of its stage. A routine has no unit instructions.

mod flow;
mod header;
mod types;
mod units;

use crate::cfg::Cfg;
use crate::{Function, Inst, Level, Op, Shader, Value};

/// What is wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid ISA: {0}")]
pub struct Error(String);

type Checked = Result<(), String>;

/// Fails with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if $condition {} else { return Err(format!($($message)*)) }
    };
}
use require;

/// Checks a client's shader.
pub fn shader(shader: &Shader) -> Result<(), Error> {
    header::check(shader).map_err(Error)?;
    let function = &shader.function;
    let cfg = code(function, Level::Unit, &|inst| units::check(shader, inst))?;
    if cfg.order.len() != function.blocks.len() {
        return Err(Error("a shader has an unreachable block".to_owned()));
    }
    Ok(())
}

/// Checks a routine, and gives its control flow.
pub fn routine(function: &Function) -> Result<Cfg, Error> {
    code(function, Level::Core, &|inst| {
        require!(inst.op != Op::Part, "only unit instructions have parts");
        Ok(())
    })
}

/// Checks code between passes. Instructions of every level may occur, and so may variables. Conditions and
/// descriptor indices may be vectors, as they are until the compiler has vectorised a shader.
pub fn draft(function: &Function) -> Result<(), Error> {
    let check = |inst: &Inst| {
        let used = match inst.op {
            Op::GetVar => inst.ty,
            Op::SetVar => function.ty(inst.args[0]),
            _ => return Ok(()),
        };
        require!(function.vars.get(inst.imm as usize) == Some(&used), "there is no such {used} variable");
        Ok(())
    };
    code(function, Level::Draft, &check).map(drop)
}

fn code(function: &Function, level: Level, further: &dyn Fn(&Inst) -> Checked) -> Result<Cfg, Error> {
    let is_draft = level == Level::Draft;
    flow::check_indices(function).map_err(Error)?;
    let check = |inst: &Inst| {
        let own = inst.op.info().level;
        require!(
            is_draft || own == Level::Common || own == level,
            "a {own:?} instruction is not allowed here"
        );
        types::check(function, inst, is_draft)?;
        further(inst)
    };
    let constants =
        (0..function.insts.len() as u32).map(Value).filter(|&value| function.inst(value).op == Op::Const);
    let placed = function.blocks.iter().flat_map(|block| block.params.iter().chain(&block.body)).copied();
    for value in constants.chain(placed) {
        check(function.inst(value))
            .map_err(|problem| Error(format!("`{}`: {problem}", function.inst_text(value))))?;
    }
    flow::check(function, is_draft).map_err(Error)
}

//! Terminators and phis. A phi is a variable that each predecessor sets.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op as Spv;
use tuff_isa::{Block, ElemSet, Op, Stage, Terminator, Type, Value, Var};

use super::Translator;
use crate::error::{Result, bail, ensure};
use crate::reader::Instruction;
use crate::types;

impl Translator<'_> {
    /// The labels that a terminator may lead to.
    pub(super) fn successors(&self, inst: &Instruction) -> Result<SmallVec<[u32; 2]>> {
        Ok(match inst.op {
            Spv::Branch => SmallVec::from_slice(&[inst.word(0)?]),
            Spv::BranchConditional => SmallVec::from_buf([inst.word(1)?, inst.word(2)?]),
            Spv::Switch => {
                self.cases(inst)?.into_iter().map(|(_, label)| label).chain([inst.word(1)?]).collect()
            }
            _ => SmallVec::new(),
        })
    }

    fn cases(&self, switch: &Instruction) -> Result<Vec<(u64, u32)>> {
        let is_wide = self.wide_integers.contains(&switch.word(0)?);
        let words = 1 + usize::from(is_wide);
        let starts = (2..switch.operands.len()).step_by(words + 1);
        starts.map(|at| Ok((switch.literal(at, is_wide)?, switch.word(at + words)?))).collect()
    }

    pub(super) fn terminator(&mut self, inst: &Instruction) -> Result<()> {
        self.keep_turns_apart(inst)?;
        match inst.op {
            Spv::Branch => self.jump(inst.word(0)?),
            Spv::BranchConditional => {
                let condition = self.scalar(inst, 0, ElemSet::BOOL)?;
                self.report_use(&[condition], "decides a branch");
                self.branch(&[(condition, inst.word(1)?)], inst.word(2)?)
            }
            Spv::Switch => self.switch(inst),
            Spv::Return | Spv::ReturnValue => {
                if inst.op == Spv::ReturnValue {
                    self.return_value(inst.word(0)?)?;
                }
                let exit = self.frame().exit;
                self.b.jump(exit);
                Ok(())
            }
            _ => {
                match inst.op {
                    Spv::Unreachable => {}
                    Spv::EmitMeshTasksEXT => self.set_counts(inst, Stage::Task)?,
                    Spv::IgnoreIntersectionKHR | Spv::TerminateRayKHR => self.judge_hit(inst.op)?,
                    _ => self.discard()?,
                }
                // These lanes leave without passing the exports.
                self.b.terminate(Terminator::Return);
                Ok(())
            }
        }
    }

    /// Makes the invocation a helper.
    pub(super) fn discard(&mut self) -> Result<()> {
        ensure!(self.shader.stage == Stage::Fragment, "only a fragment can be discarded");
        let mask = self.b.mask(true);
        self.b.emit(Op::Discard, Type::VOID, &[mask], 0);
        Ok(())
    }

    fn switch(&mut self, inst: &Instruction) -> Result<()> {
        let (selector, default) = (self.scalar(inst, 0, ElemSet::INT)?, inst.word(1)?);
        self.report_use(&[selector], "decides a branch");
        let mut arms: Vec<(Value, u32)> = Vec::new();
        let mut by_label = FxHashMap::default();
        for (literal, label) in self.cases(inst)?.into_iter().filter(|&(_, label)| label != default) {
            let matches = self.b.ieq(selector, literal as i64);
            let index = *by_label.entry(label).or_insert(arms.len());
            match arms.get_mut(index) {
                Some((condition, _)) => *condition = self.b.or(*condition, matches),
                None => arms.push((matches, label)),
            }
        }
        self.branch(&arms, default)
    }

    /// Goes to the label of the first condition that holds, or else to `otherwise`.
    fn branch(&mut self, arms: &[(Value, u32)], otherwise: u32) -> Result<()> {
        for &(condition, label) in arms {
            match self.b.known(condition) {
                Some(0) => {}
                Some(_) => return self.jump(label),
                None => {
                    let (taken, next) = (self.leave_for(label)?, self.b.new_block());
                    self.b.branch(condition, taken, next);
                    self.b.switch_to(next);
                }
            }
        }
        self.jump(otherwise)
    }

    fn jump(&mut self, label: u32) -> Result<()> {
        let target = self.leave_for(label)?;
        self.b.jump(target);
        Ok(())
    }

    /// Sets the phis of a successor, and gives its block in the draft.
    fn leave_for(&mut self, label: u32) -> Result<Block> {
        let body = Rc::clone(&self.frame().body);
        let (block, own_label) = (body.block(label)?, body.labels[self.frame().block.index()]);
        let start = body.blocks[block.index()].iter();
        for phi in
            start.take_while(|inst| matches!(inst.op, Spv::Phi | Spv::Line | Spv::NoLine | Spv::ExtInst))
        {
            if phi.op == Spv::Phi {
                phi.blame(self.set_phi(phi, own_label))?;
            }
        }
        let target = self.frame().targets[block.index()].unwrap_or_else(|| self.b.new_block());
        self.frame().targets[block.index()] = Some(target);
        Ok(target)
    }

    fn set_phi(&mut self, phi: &Instruction, parent: u32) -> Result<()> {
        let (ty, id) = (phi.result_type()?, phi.result_id()?);
        self.spend(phi.operands.len().div_ceil(16))?;
        let Some(pair) = phi.rest(2).chunks_exact(2).find(|pair| pair[1] == parent) else {
            bail!("it has no value for its parent %{parent}")
        };
        let vars = match self.frame().phis.get(&id) {
            Some(vars) => vars.clone(),
            None => self.new_vars(&*self.ty(ty)?)?,
        };
        self.frame().phis.insert(id, vars.clone());
        self.assign(vars, pair[0])
    }

    pub(super) fn phi(&mut self, inst: &Instruction) -> Result<()> {
        let Some(vars) = self.frame().phis.get(&inst.result_id()?).cloned() else {
            bail!("it is out of place")
        };
        let scalars = vars.map(|var| self.b.get(Var(var))).collect();
        self.define(inst, scalars)
    }

    /// Consecutive variables, one for each scalar.
    pub(super) fn new_vars(&mut self, ty: &types::Type) -> Result<Range<u32>> {
        let first = self.b.function().vars.len() as u32;
        ty.elems()?.into_iter().for_each(|elem| _ = self.b.var(elem.vector()));
        self.spend(0).map(|()| first..first + ty.scalars)
    }

    pub(super) fn assign(&mut self, vars: Range<u32>, id: u32) -> Result<()> {
        let data = self.data(id)?;
        self.spend(vars.len())?;
        let held = vars.clone().map(|var| self.b.function().vars[var as usize].elem);
        ensure!(held.eq(data.ty.elems()?), "%{id} has the wrong type");
        vars.zip(&data.scalars).for_each(|(var, &scalar)| self.b.set(Var(var), scalar));
        Ok(())
    }
}

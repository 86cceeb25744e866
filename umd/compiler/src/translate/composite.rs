//! Instructions that take composites apart and put them together.

use std::ops::Range;

use spirv::Op as Spv;
use tuff_isa::ElemSet;

use super::{Scalars, Translator};
use crate::error::{Result, bail, ensure};
use crate::reader::Instruction;
use crate::types::Type;

/// The literal by which a shuffle leaves a component undefined.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

/// The scalars of the part that a path of indices leads to.
pub fn part(mut ty: &Type, path: &[u32]) -> Result<Range<usize>> {
    let mut start = 0;
    for &index in path {
        let (child, first) = ty.child(index)?;
        (ty, start) = (child, start + first as usize);
    }
    Ok(start..start + ty.scalars as usize)
}

impl Translator<'_> {
    pub(super) fn composite(&mut self, inst: &Instruction, ty: &Type) -> Result<Scalars> {
        match inst.op {
            // A cooperative matrix is given one value for all its elements.
            Spv::CompositeConstruct if ty.matrix_shape().is_some() => {
                Ok(Scalars::from_elem(self.scalar(inst, 2, ElemSet::NUMBER)?, ty.size()?))
            }
            Spv::CompositeConstruct => self.concatenate(inst.rest(2), ty.size()?),
            Spv::CompositeExtract | Spv::CopyLogical if ty.scalars == 0 => Ok(Scalars::new()),
            Spv::CompositeExtract => {
                let whole = self.data(inst.word(2)?)?;
                Ok(whole.scalars[part(&whole.ty, inst.rest(3))?].into())
            }
            Spv::CompositeInsert => {
                let (object, whole) = (self.data(inst.word(2)?)?, self.data(inst.word(3)?)?);
                let (mut scalars, range) = (whole.scalars.clone(), part(&whole.ty, inst.rest(4))?);
                ensure!(range.len() == object.scalars.len(), "the object does not fit");
                scalars[range].copy_from_slice(&object.scalars);
                Ok(scalars)
            }
            Spv::VectorShuffle => self.shuffle(inst),
            Spv::VectorExtractDynamic => {
                let (vector, index) = (self.operand(inst, 2, ElemSet::ANY)?, self.index(inst, 3)?);
                let chosen = vector.iter().zip(0..).skip(1).fold(vector[0], |chosen, (&component, place)| {
                    let is_this = self.b.ieq(index, place);
                    self.b.select(is_this, component, chosen)
                });
                Ok(Scalars::from_slice(&[chosen]))
            }
            Spv::VectorInsertDynamic => {
                let (vector, index) = (self.operand(inst, 2, ElemSet::ANY)?, self.index(inst, 4)?);
                let new = self.operand_like(inst, 3, &vector[..1])?[0];
                let replace = |(&old, place)| {
                    let is_this = self.b.ieq(index, place);
                    self.b.select(is_this, new, old)
                };
                Ok(vector.iter().zip(0..).map(replace).collect())
            }
            Spv::Select => self.select(inst, ty),
            _ => Ok(self.data(inst.word(2)?)?.scalars.clone()),
        }
    }

    /// Constructs a composite whose parts are all the one operand.
    pub(super) fn replicate(&mut self, inst: &Instruction) -> Result<()> {
        let count = self.ty(inst.result_type()?)?.child_count() as usize;
        self.spend(count)?;
        let mut operands = vec![inst.result_type()?, inst.result_id()?];
        operands.resize(2 + count, inst.word(2)?);
        self.operation(&Instruction { op: Spv::CompositeConstruct, operands: &operands, ..*inst })
    }

    fn concatenate(&mut self, ids: &[u32], limit: usize) -> Result<Scalars> {
        let mut scalars = Scalars::new();
        for &id in ids {
            scalars.extend_from_slice(&self.data(id)?.scalars);
            ensure!(scalars.len() <= limit, "it has too many components");
        }
        Ok(scalars)
    }

    fn shuffle(&mut self, inst: &Instruction) -> Result<Scalars> {
        let mut both = self.operand(inst, 2, ElemSet::ANY)?;
        both.extend(self.operand(inst, 3, ElemSet::ANY)?);
        let pick = |&index: &u32| match both.get(index as usize) {
            Some(&component) => Ok(component),
            None if index == UNDEFINED_COMPONENT => Ok(both[0]),
            None => bail!("there is no component {index}"),
        };
        inst.rest(4).iter().map(pick).collect()
    }

    fn select(&mut self, inst: &Instruction, ty: &Type) -> Result<Scalars> {
        let conditions = self.operand(inst, 2, ElemSet::BOOL)?;
        let (x, y) = (self.data(inst.word(3)?)?, self.data(inst.word(4)?)?);
        self.check_fit(ty, &x.scalars)?;
        self.check_fit(ty, &y.scalars)?;
        let arms = x.scalars.iter().zip(&y.scalars).zip(conditions.iter().cycle());
        Ok(arms.map(|((&x, &y), &condition)| self.b.select(condition, x, y)).collect())
    }
}

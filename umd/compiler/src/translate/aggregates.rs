//! Large arrays, and structures that hold them, as values.
//!
//! Loading one reads nothing: the value remembers where it lies, and its parts are read when they are used.
//! [`super::hazards`] finds the loads for which that is too late.

use std::rc::Rc;

use smallvec::SmallVec;
use spirv::Op as Spv;
use tuff_isa::unit::Space;
use tuff_isa::{Elem, ElemSet};

use super::composite::part;
use super::hazards::{Guard, Storage};
use super::pointer::{Index, Pointer, Root};
use super::{Item, Scalars, Translator};
use crate::error::{Result, bail, ensure};
use crate::reader::Instruction;
use crate::types::{Kind, Type};

/// A copy of more scalars than this is a loop.
const MAX_UNROLLED_SCALARS: u32 = 256;
/// Up to this size, a copy between buffers reads all before it writes, and so is right however they overlap.
const MAX_STAGED_SCALARS: u32 = 1 << 14;

/// What lay behind a pointer when it was loaded.
pub struct Snapshot {
    pub pointer: Pointer,
    /// Absent where nothing can write.
    pub guard: Option<Guard>,
}

/// The scalars of a snapshot, from `first` on.
#[derive(Clone)]
pub struct Slice {
    pub whole: Rc<Snapshot>,
    pub first: u32,
}

enum Step {
    Constant(u32),
    Dynamic(Index),
}

impl Slice {
    /// All that lies behind a pointer.
    pub fn new(pointer: Pointer, guard: Option<Guard>) -> Slice {
        Slice { whole: Rc::new(Snapshot { pointer, guard }), first: 0 }
    }

    pub fn skip(&self, scalars: u32) -> Slice {
        Slice { whole: Rc::clone(&self.whole), first: self.first.saturating_add(scalars) }
    }

    pub fn is_at(&self, other: &Slice) -> bool {
        Rc::ptr_eq(&self.whole, &other.whole) && self.first == other.first
    }

    /// Whether a part of this type starts here.
    pub fn starts(&self, ty: &Type) -> bool {
        self.path(ty, &[]).is_some()
    }

    /// The indices that lead from the snapshot to a part. The strides of `indices` count scalars.
    fn path(&self, wanted: &Type, mut indices: &[Index]) -> Option<SmallVec<[Step; 4]>> {
        let (mut ty, mut first, mut path) = (&*self.whole.pointer.place.ty, self.first, SmallVec::new());
        while first > 0 || !indices.is_empty() || ty.shape != wanted.shape {
            let index = ty.child_holding(first)?;
            let (child, start) = ty.child(index).ok()?;
            let count = ty.repetition().map(|(_, count)| count);
            path.push(match indices.split_first() {
                Some((&next, rest)) if (next.stride, Some(next.count)) == (child.scalars, count) => {
                    indices = rest;
                    Step::Dynamic(next)
                }
                _ => Step::Constant(index),
            });
            (ty, first) = (child, first - start);
        }
        Some(path)
    }
}

/// Whether a pointer leads to memory, which a loop can walk.
fn is_addressable(pointer: &Pointer) -> bool {
    let is_memory = matches!(
        pointer.root,
        Root::Local(_) | Root::Array { .. } | Root::Lanes { .. } | Root::Memory { .. } | Root::Address(_)
    );
    is_memory && pointer.outer_arrays == 0
}

impl Translator<'_> {
    /// A pointer to the part of type `ty` that starts at `slice`, moved on by `indices`.
    pub(super) fn part_pointer(&mut self, slice: &Slice, ty: &Type, indices: &[Index]) -> Result<Pointer> {
        let Some(path) = slice.path(ty, indices) else { bail!("the types do not agree") };
        let mut pointer = slice.whole.pointer.clone();
        for step in path {
            let index = match step {
                Step::Constant(index) => self.b.int(index as i32),
                // An index past a local is harmless, and must stay so where the local stands for an address.
                Step::Dynamic(index) if matches!(pointer.root, Root::Address(_)) => {
                    self.b.umin(index.value, index.count - 1)
                }
                Step::Dynamic(index) => index.value,
            };
            self.step(&mut pointer, index)?;
        }
        Ok(pointer)
    }

    pub(super) fn read_slice(&mut self, slice: &Slice, ty: &Type, indices: &[Index]) -> Result<Scalars> {
        if ty.scalars == 0 {
            return Ok(Scalars::new());
        }
        self.hazards.note_read(&self.b, slice.whole.guard);
        self.part_pointer(slice, ty, indices).and_then(|pointer| self.load(&pointer))
    }

    /// What writes can change the memory behind a pointer.
    pub(super) fn storage(&self, pointer: &Pointer) -> Option<Storage> {
        match pointer.root {
            Root::Array { index, .. } => Some(Storage::Array(index)),
            Root::Lanes { .. } => Some(Storage::Calls),
            Root::Memory { space: Space::Shared, .. } => Some(Storage::Shared),
            Root::Memory { space: Space::Buffer, resource } if !self.uniform_buffers.contains(&resource) => {
                Some(Storage::Buffers)
            }
            Root::Address(_) => Some(Storage::Buffers),
            _ => None,
        }
    }

    /// The value behind a pointer, for the instruction with the result `id`.
    pub(super) fn load_value(&mut self, pointer: &Pointer, id: u32) -> Result<Item> {
        let ty = Rc::clone(&pointer.place.ty);
        if !ty.is_large() || !is_addressable(pointer) {
            return self.load(pointer).and_then(|scalars| self.data_item(ty, scalars, None));
        }
        let slice = match self.alias_of(pointer) {
            Some(alias) => Slice::new(self.part_pointer(&alias, &ty, &pointer.indices)?, alias.whole.guard),
            None => self.snapshot(pointer, id)?,
        };
        Ok(Item::Aggregate(ty, slice))
    }

    fn snapshot(&mut self, pointer: &Pointer, id: u32) -> Result<Slice> {
        let pointer = self.in_memory(pointer)?;
        let Some(storage) = self.storage(&pointer) else { return Ok(Slice::new(pointer, None)) };
        if self.copies.includes(id) {
            return Ok(Slice::new(self.copy_aside(&pointer)?, None));
        }
        Ok(Slice::new(pointer, Some(self.hazards.guard(&self.b, storage, id))))
    }

    pub(super) fn store_value(&mut self, target: &Pointer, value: &Item) -> Result<()> {
        if let Some((ty, slice)) = self.source_of(target, value)? {
            ensure!(ty.shape == target.place.ty.shape, "the types do not agree");
            if self.try_alias(target, &slice) {
                return Ok(());
            }
            if ty.scalars > MAX_UNROLLED_SCALARS && is_addressable(target) {
                self.hazards.note_read(&self.b, slice.whole.guard);
                let mut source = self.part_pointer(&slice, &ty, &[])?;
                let may_overlap = [&source, target].map(|it| self.storage(it)) == [Some(Storage::Buffers); 2];
                if may_overlap && ty.scalars <= MAX_STAGED_SCALARS {
                    source = self.copy_aside(&source)?;
                }
                return self.copy(target, &source);
            }
        }
        let Some(data) = self.data_of(value.clone())? else { bail!("only numbers can be stored") };
        self.store(target, &data.scalars)
    }

    /// Where a value can be read from, instead of being held.
    fn source_of(&mut self, target: &Pointer, value: &Item) -> Result<Option<(Rc<Type>, Slice)>> {
        Ok(match value {
            Item::Data(data) if data.ty.is_large() && is_addressable(target) => {
                self.table(data)?.map(|table| (Rc::clone(&data.ty), Slice::new(table, None)))
            }
            _ => value.slice().map(|(ty, slice)| (Rc::clone(ty), slice.clone())),
        })
    }

    fn copy_aside(&mut self, source: &Pointer) -> Result<Pointer> {
        let copy = self.temporary(&source.place.ty)?;
        self.copy(&copy, source).map(|()| copy)
    }

    pub(super) fn copy(&mut self, target: &Pointer, source: &Pointer) -> Result<()> {
        let ty = Rc::clone(&source.place.ty);
        if ty.scalars <= MAX_UNROLLED_SCALARS {
            return self.load(source).and_then(|scalars| self.store(target, &scalars));
        }
        let copy_part = |this: &mut Self, index| {
            let (mut target, mut source) = (target.clone(), source.clone());
            this.step(&mut target, index)?;
            this.step(&mut source, index)?;
            this.spend(1).and_then(|()| this.copy(&target, &source))
        };
        let Kind::Array { count, .. } = ty.kind else {
            return (0..ty.child_count()).try_for_each(|member| {
                let member = self.b.int(member as i32);
                copy_part(self, member)
            });
        };
        let zero = self.b.constant(Elem::I32.vector(), 0);
        let (counter, [head, exit]) = (self.b.var_with(zero), [(); 2].map(|()| self.b.new_block()));
        self.b.enter(head);
        let index = self.b.get(counter);
        copy_part(self, index)?;
        let next = self.b.iadd(index, 1);
        self.b.set(counter, next);
        let has_more = self.b.ult(next, count);
        self.b.branch(has_more, head, exit);
        self.b.switch_to(exit);
        Ok(())
    }

    /// The snapshot that an instruction's result is a part of. Front ends copy between layouts by taking a value
    /// apart and putting it together again, and this sees through that.
    pub(super) fn result_slice(&mut self, inst: &Instruction, ty: &Rc<Type>) -> Result<Option<Slice>> {
        let slice = match inst.op {
            Spv::Undef | Spv::ConstantNull if ty.is_large() => {
                Some(Slice::new(Pointer::new(Root::Zero, Rc::clone(ty), 0), None))
            }
            Spv::CompositeExtract | Spv::CopyLogical => match self.item(inst.word(2)?)?.slice() {
                Some((whole, slice)) => Some(slice.skip(part(whole, inst.rest(3))?.start as u32)),
                None => None,
            },
            Spv::CompositeConstruct => self.rejoin(inst.rest(2), ty)?,
            _ => None,
        };
        Ok(slice.filter(|slice| slice.starts(ty)))
    }

    /// Where the first of some parts lies, if the others follow it there and they add up to `ty`.
    fn rejoin(&mut self, parts: &[u32], ty: &Type) -> Result<Option<Slice>> {
        let (mut start, mut scalars) = (None::<Slice>, 0u32);
        for &id in parts {
            let item = self.item(id)?;
            let Some((part, slice)) = item.slice() else { return Ok(None) };
            if !start.get_or_insert_with(|| slice.clone()).skip(scalars).is_at(slice) {
                return Ok(None);
            }
            scalars = scalars.saturating_add(part.scalars);
        }
        Ok(start.filter(|_| scalars == ty.scalars))
    }

    /// Puts together, or chooses, a value in memory, where its operands are too large to be split into scalars.
    pub(super) fn build_in_memory(&mut self, inst: &Instruction, ty: &Rc<Type>) -> Result<Option<Slice>> {
        let ids = match inst.op {
            _ if ty.scalars <= MAX_UNROLLED_SCALARS || self.frames.is_empty() => return Ok(None),
            Spv::CompositeConstruct => inst.rest(2),
            Spv::Select => &[inst.word(3)?, inst.word(4)?],
            _ => return Ok(None),
        };
        let parts: Vec<Item> = ids.iter().map(|&id| self.item(id)).collect::<Result<_>>()?;
        if !parts.iter().any(|part| matches!(part, Item::Aggregate(..))) {
            return Ok(None);
        }
        let whole = self.temporary(ty)?;
        if inst.op == Spv::Select {
            let condition = self.scalar(inst, 2, ElemSet::BOOL)?;
            let [taken, other, merge] = [(); 3].map(|()| self.b.new_block());
            self.b.branch(condition, taken, other);
            for (arm, part) in [taken, other].into_iter().zip(&parts) {
                self.b.switch_to(arm);
                self.store_value(&whole, part)?;
                self.b.jump(merge);
            }
            self.b.switch_to(merge);
        } else {
            for (part, index) in parts.iter().zip(0..) {
                self.store_value(&Pointer { place: whole.place.child(index)?, ..whole.clone() }, part)?;
            }
        }
        Ok(Some(Slice::new(whole, None)))
    }
}

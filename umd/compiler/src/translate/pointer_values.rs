//! Pointers that are chosen, stored, compared or converted at run time, and so must be values.
//!
//! A device address is one i64. Any other is two words: a [`BufferHandle`], and an offset in bytes.

use std::rc::Rc;

use spirv::{Op as Spv, StorageClass};
use tuff_isa::unit::{BufferHandle, Space};
use tuff_isa::{Elem, ElemSet};

use super::pointer::{Pointer, Root};
use super::{Data, Scalars, Translator};
use crate::error::{Result, bail, ensure};
use crate::reader::Instruction;
use crate::types::{Kind, Type};

/// Stands in for a handle in a pointer to workgroup memory, which must differ from null.
const WORKGROUP: i32 = 1;

/// What a pointer type points at.
#[derive(Clone)]
pub struct Pointee {
    pub ty: Rc<Type>,
    pub stride: Option<u32>,
}

impl Translator<'_> {
    pub(super) fn pointee(&self, pointer: &Type) -> Result<(StorageClass, Pointee)> {
        let Kind::Pointer { class, id } = pointer.kind else { bail!("its type is no pointer") };
        let Some(pointee) = self.pointees.get(&id) else { bail!("the pointer type %{id} is never defined") };
        Ok((class, pointee.clone()))
    }

    /// Nothing for a pointer that cannot be a value.
    pub(super) fn pointer_to_value(&mut self, pointer: &Pointer) -> Result<Option<Data>> {
        let (class, handle) = match pointer.root {
            Root::Address(_) => (StorageClass::PhysicalStorageBuffer, None),
            Root::Memory { space: Space::Shared, .. } => {
                (StorageClass::Workgroup, Some(self.b.int(WORKGROUP)))
            }
            Root::Memory { space: Space::Buffer, resource: BufferHandle::ANY } => {
                (StorageClass::StorageBuffer, pointer.element)
            }
            Root::Memory { space: Space::Buffer, resource } => {
                let Some(first) = BufferHandle::first_of(resource) else {
                    bail!(
                        "pointers that are chosen at run time reach only the first {} resources",
                        BufferHandle::RESOURCES
                    )
                };
                let element = self.element(pointer);
                let element = self.b.umin(element, BufferHandle::LAST_INDEX);
                (StorageClass::StorageBuffer, Some(self.b.iadd(element, first)))
            }
            _ => return Ok(None),
        };
        let scalars =
            handle.into_iter().chain([self.byte_offset(pointer, pointer.place.offset, 1)]).collect();
        Ok(Some(Data { ty: Type::new(Kind::Pointer { class, id: 0 })?, scalars, factors: None, slice: None }))
    }

    pub(super) fn value_to_pointer(&mut self, data: &Data) -> Result<Pointer> {
        let (class, Pointee { ty, stride }) = self.pointee(&data.ty)?;
        let mut pointer = match (class, &data.scalars[..]) {
            (StorageClass::PhysicalStorageBuffer, &[address]) => Pointer::new(Root::Address(address), ty, 0),
            (StorageClass::Workgroup, [_, _]) => Pointer::in_workgroup(ty, self.has_shared_blocks),
            (StorageClass::StorageBuffer, &[handle, _]) => {
                let (arrays, inner) = ty.peel_arrays();
                let descriptor_arrays = if inner.is_block() { arrays } else { 0 };
                let root = Root::Memory { space: Space::Buffer, resource: BufferHandle::ANY };
                Pointer { element: Some(handle), ..Pointer::new(root, ty, descriptor_arrays) }
            }
            _ => bail!("a {class:?} pointer cannot be a value"),
        };
        if let [_, offset] = data.scalars[..] {
            self.advance(&mut pointer, offset, 1);
        }
        pointer.array_stride = stride;
        Ok(pointer)
    }

    /// DXC leaves an undefined `Uniform` pointer where a buffer variable is never set. It acts as a null descriptor.
    pub(super) fn undefined_buffer_pointer(&mut self, ty: &Type) -> Result<Option<Pointer>> {
        if !matches!(ty.kind, Kind::Pointer { class: StorageClass::Uniform, .. }) {
            return Ok(None);
        }
        let root = Root::Memory { space: Space::Buffer, resource: BufferHandle::ANY };
        let pointer = Pointer::new(root, self.pointee(ty)?.1.ty, 0);
        Ok(Some(Pointer { element: Some(self.b.int(0)), ..pointer }))
    }

    pub(super) fn compare_pointers(&mut self, inst: &Instruction, ty: &Type) -> Result<Scalars> {
        let x = self.operand(inst, 2, ElemSet::WIDE_INT)?;
        let y = self.operand_like(inst, 3, &x)?;
        let result = if inst.op == Spv::PtrDiff {
            let (pointer, to) = (self.pointer(inst.word(2)?)?, ty.elem()?);
            ensure!(to.is_int(), "its result has the wrong type");
            let stride = pointer
                .array_stride
                .filter(|_| !pointer.is_packed())
                .unwrap_or(pointer.place.ty.packed_bytes);
            let bytes = self.b.isub(x[x.len() - 1], y[y.len() - 1]);
            let count = self.b.sdiv(bytes, stride);
            self.b.sconvert(count, to)
        } else {
            let none = self.b.constant(Elem::Bool.scalar(), 0);
            let differences = self.zip(&x, &y, &|b, x, y| b.ine(x, y));
            let differ = differences.into_iter().fold(none, |any, differs| self.b.or(any, differs));
            if inst.op == Spv::PtrEqual { self.b.not(differ) } else { differ }
        };
        Ok(Scalars::from_slice(&[result]))
    }
}

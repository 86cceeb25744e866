//! SPIR-V's types. A value of any of them counts as a flat list of scalars.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use spirv::{Decoration, Dim, StorageClass};
use tuff_isa::{Elem, LANES};

use crate::decorations::Decorations;
use crate::error::{Result, bail, ensure};
use crate::limits;

pub const WORD_BYTES: u32 = 4;

/// A value with an array and more scalars than this is left in memory until its parts are used.
const MAX_SMALL_SCALARS: u32 = 16;

#[derive(Debug)]
pub enum Kind {
    /// Void, or a function type.
    Nothing,
    Scalar {
        elem: Elem,
        is_signed: bool,
    },
    Vector(Rc<Type>, u32),
    Matrix(Rc<Type>, u32),
    /// A lane holds `count` of its components: every eighth column, from that of the lane's own number on.
    CooperativeMatrix {
        component: Rc<Type>,
        count: u32,
        rows: u32,
    },
    /// A run-time array has a count of zero.
    Array {
        element: Rc<Type>,
        count: u32,
        stride: Option<u32>,
    },
    Struct {
        members: Vec<Member>,
        decorations: Decorations,
    },
    /// What it points at is looked up by the type's `id`, since a structure may point at its own kind.
    Pointer {
        class: StorageClass,
        id: u32,
    },
    /// An image, alone or with a sampler.
    Image(ImageType),
    Sampler,
    /// An acceleration structure, held as its address.
    Structure,
    /// Held as the number of its ray record.
    RayQuery,
}

#[derive(Debug)]
pub struct Member {
    pub ty: Rc<Type>,
    pub decorations: Decorations,
    /// The index of its first scalar.
    pub first_scalar: u32,
    /// Its offset in memory that has no explicit layout.
    pub packed_offset: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct ImageType {
    pub dim: Dim,
    pub is_arrayed: bool,
    pub is_multisampled: bool,
}

/// Sizes saturate, and are checked where something of the type is made.
#[derive(Debug)]
pub struct Type {
    pub kind: Kind,
    pub scalars: u32,
    pub packed_bytes: u32,
    /// The size of its widest scalar.
    pub alignment: u32,
    pub has_array: bool,
    pub has_ray_query: bool,
    /// Equal for types that differ only in their decorations.
    pub shape: u64,
    depth: u32,
}

/// Booleans are stored as 32-bit integers.
pub fn stored_elem(elem: Elem) -> Elem {
    if elem == Elem::Bool { Elem::I32 } else { elem }
}

/// How a pointer is held as a value, if one of its class can be: an address, or a buffer's handle and an offset.
fn pointer_scalars(class: StorageClass) -> Option<(Elem, u32)> {
    match class {
        StorageClass::PhysicalStorageBuffer => Some((Elem::I64, 1)),
        StorageClass::StorageBuffer | StorageClass::Workgroup => Some((Elem::I32, 2)),
        _ => None,
    }
}

fn align(offset: u32, alignment: u32) -> u32 {
    offset.checked_next_multiple_of(alignment).unwrap_or(u32::MAX)
}

impl Type {
    pub fn new(kind: Kind) -> Result<Rc<Type>> {
        let mut ty = Type {
            kind,
            scalars: 0,
            packed_bytes: 0,
            alignment: 1,
            has_array: false,
            has_ray_query: false,
            shape: 0,
            depth: 0,
        };
        match &mut ty.kind {
            Kind::Scalar { elem, .. } => {
                ty.scalars = 1;
                ty.packed_bytes = stored_elem(*elem).bytes();
                ty.alignment = ty.packed_bytes;
            }
            Kind::Vector(element, count)
            | Kind::Matrix(element, count)
            | Kind::CooperativeMatrix { component: element, count, .. }
            | Kind::Array { element, count, .. } => {
                ty.scalars = element.scalars.saturating_mul(*count);
                ty.packed_bytes = element.packed_bytes.saturating_mul(*count);
                ty.has_ray_query = element.has_ray_query;
                (ty.alignment, ty.has_array, ty.depth) =
                    (element.alignment, element.has_array, element.depth + 1);
            }
            Kind::Struct { members, .. } => {
                for member in members {
                    member.first_scalar = ty.scalars;
                    member.packed_offset = align(ty.packed_bytes, member.ty.alignment);
                    ty.scalars = ty.scalars.saturating_add(member.ty.scalars);
                    ty.packed_bytes = member.packed_offset.saturating_add(member.ty.packed_bytes);
                    ty.alignment = ty.alignment.max(member.ty.alignment);
                    ty.has_array |= member.ty.has_array;
                    ty.has_ray_query |= member.ty.has_ray_query;
                    ty.depth = ty.depth.max(member.ty.depth + 1);
                }
                ty.packed_bytes = align(ty.packed_bytes, ty.alignment);
            }
            Kind::Pointer { class, .. } => {
                if let Some((elem, count)) = pointer_scalars(*class) {
                    (ty.scalars, ty.packed_bytes, ty.alignment) = (count, count * elem.bytes(), elem.bytes());
                }
            }
            Kind::Structure => {
                (ty.scalars, ty.packed_bytes, ty.alignment) = (1, 2 * WORD_BYTES, 2 * WORD_BYTES)
            }
            Kind::RayQuery => {
                (ty.scalars, ty.packed_bytes, ty.alignment, ty.has_ray_query) =
                    (1, WORD_BYTES, WORD_BYTES, true)
            }
            Kind::Nothing | Kind::Image(_) | Kind::Sampler => {}
        }
        ty.has_array |= matches!(ty.kind, Kind::Array { .. });
        ty.shape = ty.hash_shape();
        ensure!(ty.depth <= limits::TYPE_DEPTH, "types are nested more than {} deep", limits::TYPE_DEPTH);
        Ok(Rc::new(ty))
    }

    fn hash_shape(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (std::mem::discriminant(&self.kind), self.scalars).hash(&mut hasher);
        match (&self.kind, self.repetition()) {
            (Kind::Scalar { elem, .. }, _) => elem.hash(&mut hasher),
            (_, Some((part, _))) => part.shape.hash(&mut hasher),
            _ => self.members().iter().for_each(|member| member.ty.shape.hash(&mut hasher)),
        }
        hasher.finish()
    }

    /// The words that each scalar takes in a lane's own memory.
    pub fn scalar_words(&self) -> u32 {
        self.alignment.div_ceil(WORD_BYTES)
    }

    pub fn is_large(&self) -> bool {
        self.has_array && self.scalars > MAX_SMALL_SCALARS
    }

    /// Whether this is an image, a sampler, or an array of them.
    pub fn is_opaque(&self) -> bool {
        matches!(self.peel_arrays().1.kind, Kind::Image(_) | Kind::Sampler)
    }

    /// The element type and count of a vector, matrix or array.
    pub fn repetition(&self) -> Option<(&Rc<Type>, u32)> {
        match &self.kind {
            Kind::Vector(element, count)
            | Kind::Matrix(element, count)
            | Kind::CooperativeMatrix { component: element, count, .. }
            | Kind::Array { element, count, .. } => Some((element, *count)),
            _ => None,
        }
    }

    /// The rows and the columns of a cooperative matrix.
    pub fn matrix_shape(&self) -> Option<[usize; 2]> {
        let Kind::CooperativeMatrix { count, rows, .. } = self.kind else { return None };
        Some([rows as usize, (count / rows) as usize * LANES])
    }

    pub fn members(&self) -> &[Member] {
        if let Kind::Struct { members, .. } = &self.kind { members } else { &[] }
    }

    /// How many direct parts hold scalars, or lie between those that do.
    pub fn child_count(&self) -> u32 {
        if self.scalars == 0 {
            0
        } else {
            self.repetition().map_or(self.members().len() as u32, |(_, count)| count)
        }
    }

    /// A direct part, and the index of its first scalar.
    pub fn child(&self, index: u32) -> Result<(&Rc<Type>, u32)> {
        match (self.repetition(), self.members().get(index as usize)) {
            (Some((element, count)), _) if index < count => {
                Ok((element, index.saturating_mul(element.scalars)))
            }
            (_, Some(member)) => Ok((&member.ty, member.first_scalar)),
            _ => bail!("the type has no part {index}"),
        }
    }

    /// The index of the direct part that holds a scalar.
    pub fn child_holding(&self, scalar: u32) -> Option<u32> {
        match self.repetition() {
            Some((element, _)) => scalar.checked_div(element.scalars),
            None => {
                (self.members().partition_point(|member| member.first_scalar <= scalar) as u32).checked_sub(1)
            }
        }
    }

    /// The element of a scalar, vector, matrix or pointer.
    pub fn elem(&self) -> Result<Elem> {
        match &self.kind {
            Kind::Scalar { elem, .. } => Ok(*elem),
            Kind::Structure => Ok(Elem::I64),
            Kind::RayQuery => Ok(Elem::I32),
            Kind::Vector(part, _)
            | Kind::Matrix(part, _)
            | Kind::CooperativeMatrix { component: part, .. } => part.elem(),
            Kind::Pointer { class, .. } => match pointer_scalars(*class) {
                Some((elem, _)) => Ok(elem),
                None => bail!("a {class:?} pointer cannot be a value"),
            },
            _ => bail!("a scalar, vector or matrix is needed"),
        }
    }

    pub fn is_block(&self) -> bool {
        matches!(&self.kind, Kind::Struct { decorations, .. } if decorations.has(Decoration::Block))
    }

    /// How many arrays are wrapped around a type, and that type.
    pub fn peel_arrays(&self) -> (u32, &Type) {
        let (mut depth, mut ty) = (0, self);
        while let Kind::Array { element, .. } = &ty.kind {
            (depth, ty) = (depth + 1, element);
        }
        (depth, ty)
    }

    pub fn is_signed(&self) -> bool {
        match &self.kind {
            Kind::Vector(part, _) => part.is_signed(),
            kind => matches!(kind, Kind::Scalar { is_signed: true, .. }),
        }
    }

    /// The number of scalars, which must be within the limit.
    pub fn size(&self) -> Result<usize> {
        ensure!(self.scalars <= limits::SCALARS, "a value has more than {} scalars", limits::SCALARS);
        Ok(self.scalars as usize)
    }

    /// The element of each scalar.
    pub fn elems(&self) -> Result<Elems> {
        let mut elems = Elems::with_capacity(self.size()?);
        self.push_elems(&mut elems);
        Ok(elems)
    }

    fn push_elems(&self, elems: &mut Elems) {
        match (&self.kind, self.repetition()) {
            _ if self.scalars == 0 => {}
            (Kind::Scalar { elem, .. }, _) => elems.push(*elem),
            (Kind::Structure | Kind::RayQuery, _) => elems.extend(self.elem().ok()),
            (Kind::Pointer { class, .. }, _) => {
                elems.extend(
                    pointer_scalars(*class)
                        .into_iter()
                        .flat_map(|(elem, count)| (0..count).map(move |_| elem)),
                );
            }
            (_, Some((element, count))) => {
                let start = elems.len();
                element.push_elems(elems);
                for index in start..start + (count as usize - 1) * element.scalars as usize {
                    elems.push(elems[index]);
                }
            }
            _ => self.members().iter().for_each(|member| member.ty.push_elems(elems)),
        }
    }
}

pub type Elems = smallvec::SmallVec<[Elem; 16]>;

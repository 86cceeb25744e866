//! Where in a shader a fault happened.
//!
//! A routine leaves a trail: its invocations' identities once, and a mark before whatever may fault or hang.

use std::cell::Cell;
use std::fmt;
use std::mem::offset_of;

use tuff_isa::unit::SystemValue::{self, *};
use tuff_isa::{Builder, Elem, LANES, Shader, Stage, Value};

use super::core::Registers;
use super::link::{Argument, StageUnit};

/// The shader that was running, and as much of its place as is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Whereabouts {
    pub stage: Stage,
    pub name: String,
    /// The file and line.
    pub source: Option<(String, u32)>,
    /// Such as "vertex 3 of instance 0".
    pub invocation: Option<String>,
}

impl fmt::Display for Whereabouts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} shader {:?}", self.stage, self.name)?;
        if let Some((file, line)) = &self.source {
            write!(f, " at {}:{line}", file.escape_debug())?;
        }
        self.invocation.iter().try_for_each(|invocation| write!(f, ", {invocation}"))
    }
}

/// A row for each of a stage's [`identifiers`]. A scalar is in its row's first word.
type Identities = [[u32; LANES]; 4];

fn identifiers(stage: Stage) -> &'static [SystemValue] {
    match stage {
        Stage::Vertex => &[VertexIndex, InstanceIndex],
        Stage::TessControl | Stage::Geometry => &[PrimitiveId, InvocationId],
        Stage::TessEval => &[PrimitiveId, TessCoordU, TessCoordV],
        Stage::Fragment => &[FragCoordX, FragCoordY],
        Stage::Compute => &[WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ, SubgroupId],
    }
}

/// The last mark of a run.
#[repr(C)]
#[derive(Default)]
pub(super) struct Trail {
    /// The address of the warp's [`Identities`], or zero.
    identities: Cell<u64>,
    /// A bit for each lane, and above those the number of the source line.
    mark: Cell<u32>,
}

/// Writes the warp's identities to its scratch memory, and gives their address.
pub(super) fn identify(b: &mut Builder, unit: &mut dyn StageUnit, stage: Stage) -> Value {
    let identities = b.scratch(size_of::<Identities>() as u32);
    for (row, &identifier) in identifiers(stage).iter().enumerate() {
        let value = unit.system(b, identifier).unwrap_or_else(|| b.int(0));
        let value = if identifier.ty().is_vector { b.splat(value) } else { value };
        b.store(identities, row * size_of::<[u32; LANES]>(), value);
    }
    identities
}

/// Notes that the lanes of `mask` are at a source line.
pub(super) fn mark(b: &mut Builder, identities: Value, mask: Value, source: u64) {
    let (core, lanes) = (Argument::Core.get(b), b.mask_bits(mask));
    let source = b.constant(Elem::I32.scalar(), source << LANES);
    let mark = b.or(lanes, source);
    b.store(core, offset_of!(Registers, trail.identities), identities);
    b.store(core, offset_of!(Registers, trail.mark), mark);
}

impl Trail {
    /// The lanes of the last mark.
    pub fn lanes(&self) -> u8 {
        self.mark.get() as u8
    }

    pub fn blame(&self, lane: usize) {
        self.mark.set(self.mark.get() >> LANES << LANES | 1 << lane);
    }

    /// Forgets the mark, for a fault that happened elsewhere.
    pub fn clear(&self) {
        self.mark.set(0);
    }

    /// # Safety
    /// The routine that left the trail must be waiting for this thread.
    pub unsafe fn follow(&self, shader: &Shader) -> Whereabouts {
        let source = (self.mark.get() as usize >> LANES).checked_sub(1);
        let invocation = (self.lanes() != 0).then(|| {
            let rows = std::ptr::with_exposed_provenance::<[u32; LANES]>(self.identities.get() as usize);
            let lane = self.lanes().trailing_zeros() as usize;
            let word = |(row, identifier): (usize, &SystemValue)| {
                let column = if identifier.ty().is_vector { lane } else { 0 };
                // SAFETY: a mark comes with the address of the warp's scratch memory, where this was written.
                unsafe { rows.add(row).cast::<u32>().add(column).read() }
            };
            describe(
                shader,
                &identifiers(shader.stage).iter().enumerate().map(word).collect::<Vec<_>>(),
                lane,
            )
        });
        Whereabouts {
            stage: shader.stage,
            name: shader.name.clone(),
            source: source.and_then(|index| shader.sources.get(index).cloned()),
            invocation,
        }
    }
}

fn describe(shader: &Shader, words: &[u32], lane: usize) -> String {
    let float = |index: usize| f32::from_bits(words[index]);
    match shader.stage {
        Stage::Vertex => format!("vertex {} of instance {}", words[0] as i32, words[1]),
        Stage::TessControl => format!("invocation {} of patch {}", words[1], words[0]),
        Stage::TessEval => format!("point ({}, {}) of patch {}", float(1), float(2), words[0]),
        Stage::Geometry => format!("invocation {} of primitive {}", words[1], words[0]),
        Stage::Fragment => format!("pixel ({}, {})", float(0) as u32, float(1) as u32),
        Stage::Compute => {
            let ([width, height, _], index) = (shader.workgroup_size, words[3] * LANES as u32 + lane as u32);
            let local = (index % width, index / width % height, index / width / height);
            format!("invocation {local:?} of workgroup {:?}", (words[0], words[1], words[2]))
        }
    }
}

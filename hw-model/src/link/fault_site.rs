//! Finds the fault site: which invocation of a shader faulted, and on which source line.
//!
//! A routine stores its invocations' identities once, and a [`Breadcrumb`] before whatever may fault or hang.

use tuff_isa::unit::SystemValue::{self, *};
use tuff_isa::{Builder, LANES, Shader, Stage, Value};

use super::StageUnit;
use crate::base::{Breadcrumb, FaultSite};

/// A row for each of a stage's [`identifiers`]. A scalar is in its row's first word.
type Identities = [[u32; LANES]; 4];

fn identifiers(stage: Stage) -> &'static [SystemValue] {
    match stage {
        Stage::Vertex => &[VertexIndex, InstanceIndex],
        Stage::TessControl | Stage::Geometry => &[PrimitiveId, InvocationId],
        Stage::TessEval => &[PrimitiveId, TessCoordU, TessCoordV],
        Stage::Fragment => &[FragCoordX, FragCoordY],
        Stage::Compute | Stage::Task | Stage::Mesh => &[WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ, SubgroupId],
        _ => &[LaunchIdX, LaunchIdY, LaunchIdZ],
    }
}

/// Writes the warp's identities to its scratch memory, and gives their address.
pub fn identify(b: &mut Builder, unit: &mut dyn StageUnit, stage: Stage) -> Value {
    let identities = b.scratch(size_of::<Identities>() as u32);
    for (row, &identifier) in identifiers(stage).iter().enumerate() {
        let value = unit.system(b, identifier).unwrap_or_else(|| b.int(0));
        let value = if identifier.ty().is_vector { b.splat(value) } else { value };
        b.store(identities, row * size_of::<[u32; LANES]>(), value);
    }
    identities
}

/// Where a routine has faulted, by its last breadcrumb.
///
/// # Safety
/// The routine that left the breadcrumb must be waiting for this thread.
pub unsafe fn locate(breadcrumb: &Breadcrumb, shader: &Shader) -> FaultSite {
    let invocation = (breadcrumb.lanes() != 0).then(|| {
        let rows = std::ptr::with_exposed_provenance::<[u32; LANES]>(breadcrumb.identities() as usize);
        let lane = breadcrumb.lanes().trailing_zeros() as usize;
        let word = |(row, identifier): (usize, &SystemValue)| {
            let column = if identifier.ty().is_vector { lane } else { 0 };
            // SAFETY: a breadcrumb holds the address of the warp's scratch memory, where `identify` wrote this.
            unsafe { rows.add(row).cast::<u32>().add(column).read() }
        };
        describe(shader, &identifiers(shader.stage).iter().enumerate().map(word).collect::<Vec<_>>(), lane)
    });
    FaultSite { location: shader.describe(breadcrumb.source()), invocation }
}

fn describe(shader: &Shader, words: &[u32], lane: usize) -> String {
    let float = |index: usize| f32::from_bits(words[index]);
    match shader.stage {
        Stage::Vertex => format!("vertex {} of instance {}", words[0] as i32, words[1]),
        Stage::TessControl => format!("invocation {} of patch {}", words[1], words[0]),
        Stage::TessEval => format!("point ({}, {}) of patch {}", float(1), float(2), words[0]),
        Stage::Geometry => format!("invocation {} of primitive {}", words[1], words[0]),
        Stage::Fragment => format!("pixel ({}, {})", float(0) as u32, float(1) as u32),
        Stage::Compute | Stage::Task | Stage::Mesh => {
            let ([width, height, _], lane) = (shader.workgroup_size, lane as u32);
            let (skipped, index) = if shader.packs_workgroups {
                (lane / width, words[3] * width + lane % width)
            } else {
                (0, words[3] * LANES as u32 + lane)
            };
            let local = (index % width, index / width % height, index / width / height);
            format!(
                "invocation {local:?} of workgroup {:?}",
                (words[0].wrapping_add(skipped), words[1], words[2])
            )
        }
        _ => format!("launch id {:?}", (words[0], words[1], words[2])),
    }
}

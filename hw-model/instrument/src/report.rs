//! What a shader's `report` instructions and a job's commands tell the checker.

use std::cell::Cell;

use tuff_isa::{LANES, Shader, Stage};
use tuff_spec::check::SyncStage;
use tuff_spec::descriptor::Range;
use tuff_spec::layout::Surface;

use crate::Row;

/// A row for each system value that tells a stage's invocations apart.
pub type Identities = [Row; 4];

/// What a descriptor names.
#[derive(Clone, Copy, Debug, Default)]
pub enum Target {
    #[default]
    Null,
    Buffer(Range),
    /// One level of a view.
    Image(Surface),
}

pub struct ReportEvent<'a> {
    pub shader_id: u64,
    pub shader: &'a Shader,
    pub site: usize,
    /// The lanes that report, without helpers.
    pub lanes: u8,
    /// A shader is a client's, so there may be fewer than its site calls for.
    pub rows: &'a [Row],
    pub identities: &'a Identities,
    /// Two events of a command that agree in this have the same `target`.
    pub descriptor: (u64, u32),
    /// Takes a level.
    pub target: &'a dyn Fn(u32) -> Target,
    /// The word at a GPU address.
    pub peek: &'a dyn Fn(u64) -> Option<u32>,
    /// They start as zeros.
    pub results: &'a [Cell<Row>],
}

/// Memory that a command touches without a shader.
pub struct Touch {
    pub stage: SyncStage,
    pub is_write: bool,
    /// Such as "read as indices".
    pub action: &'static str,
    /// `count` runs like `first`, `pitch` bytes apart.
    pub first: Range,
    pub count: u32,
    pub pitch: u64,
}

/// The invocation in a lane, from its word in each row of the [`Identities`].
pub fn describe_invocation(
    stage: Stage,
    [width, height, _]: [u32; 3],
    words: [u32; 4],
    lane: usize,
) -> String {
    let float = |index: usize| f32::from_bits(words[index]);
    match stage {
        Stage::Vertex => format!("vertex {} of instance {}", words[0] as i32, words[1]),
        Stage::TessControl => format!("invocation {} of patch {}", words[1], words[0]),
        Stage::TessEval => format!("point ({}, {}) of patch {}", float(1), float(2), words[0]),
        Stage::Geometry => format!("invocation {} of primitive {}", words[1], words[0]),
        Stage::Fragment => format!("pixel ({}, {})", float(0) as u32, float(1) as u32),
        Stage::Compute | Stage::Task | Stage::Mesh => {
            let index = words[3].wrapping_mul(LANES as u32) + lane as u32;
            let local = (index % width, index / width % height, index / width / height);
            format!("invocation {local:?} of workgroup {:?}", (words[0], words[1], words[2]))
        }
        _ => format!("launch id {:?}", (words[0], words[1], words[2])),
    }
}

//! The state that packets set.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tuff_spec::descriptor::Range;
use tuff_spec::limits::DESCRIPTOR_TABLES;
use tuff_spec::packet::{ATTACHMENTS, BindPoint, BindShader, Packet, PushConstants};
use tuff_spec::state::Attachment;

use crate::base::{Fault, Push};
use crate::link::{Program, Resources};
use crate::sm::ExecContext;
use crate::stages::state::GraphicsState;

/// How much of a bound pipeline a change of state outdates.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    #[default]
    Nothing,
    Buffers,
    All,
}

#[derive(Default)]
pub struct Registers {
    pub graphics: GraphicsState,
    pub attachments: [Attachment; ATTACHMENTS],
    tables: [[Range; DESCRIPTOR_TABLES]; BindPoint::ALL.len()],
    /// Queued draws share it until it changes.
    pub push: Arc<Push>,
    /// Code is read once in a job.
    loaded: FxHashMap<Range, Arc<Program>>,
}

/// Stores `value` as entry `index`, if there is one.
pub fn put<T>(entries: &mut [T], index: u8, value: T) -> Option<()> {
    entries.get_mut(usize::from(index)).map(|entry| *entry = value)
}

impl Registers {
    pub fn resources(&self, bind_point: BindPoint) -> Resources<'_> {
        Resources { tables: &self.tables[bind_point as usize], view: 0 }
    }

    /// Takes in a packet that sets state; `None` if it does not, or names a register that is not there.
    pub fn set(&mut self, packet: &Packet) -> Option<Change> {
        let graphics = &mut self.graphics;
        match *packet {
            Packet::BindTable(bind) => {
                put(&mut self.tables[bind.bind_point as usize], bind.index, bind.table)?
            }
            Packet::PushConstants(PushConstants { first, count, words }) => {
                let target =
                    Arc::make_mut(&mut self.push).words.get_mut(first.into()..)?.get_mut(..count.into())?;
                target.copy_from_slice(words.get(..count.into())?);
            }
            Packet::BindAttachment(bind) => put(&mut self.attachments, bind.index, bind.attachment)?,
            Packet::VertexAttribute(attribute) => {
                put(&mut graphics.attributes, attribute.location, attribute)?
            }
            Packet::VertexBuffer(buffer) => put(&mut graphics.vertex_buffers, buffer.index, buffer)?,
            Packet::Viewport(viewport) => put(&mut graphics.viewports, viewport.index, viewport)?,
            Packet::Scissor(scissor) => put(&mut graphics.scissors, scissor.index, scissor)?,
            Packet::InputAssembly(block) => graphics.input_assembly = block,
            Packet::IndexBuffer(block) => graphics.index_buffer = block,
            Packet::Rasteriser(block) => graphics.rasteriser = block,
            Packet::Multisample(block) => graphics.multisample = block,
            Packet::DepthStencil(block) => graphics.depth_stencil = block,
            Packet::DepthStencilValues(block) => graphics.depth_stencil_values = block,
            Packet::Blend(block) => graphics.blend = block,
            Packet::BlendConstants(block) => graphics.blend_constants = block,
            _ => return None,
        }
        Some(match packet {
            Packet::PushConstants(_) | Packet::BindAttachment(_) => Change::Nothing,
            Packet::BindTable(_) | Packet::VertexBuffer(_) | Packet::IndexBuffer(_) => Change::Buffers,
            _ => Change::All,
        })
    }

    pub fn bind_shader(
        &mut self,
        exec: &ExecContext,
        BindShader { stage, code }: BindShader,
    ) -> Result<(), Fault> {
        let program = match self.loaded.get(&code) {
            _ if code.size == 0 => None,
            Some(program) => Some(program.clone()),
            None => Some(
                self.loaded.entry(code).or_insert(exec.sm.caches.programs.load(exec.space, code)?).clone(),
            ),
        };
        if let Some(other) = program.as_ref().filter(|program| program.shader.stage != stage) {
            return Err(Fault::BadShader(format!("a {:?} shader is bound as {stage:?}", other.shader.stage)));
        }
        put(&mut self.graphics.programs, stage as u8, program)
            .ok_or_else(|| Fault::BadShader(format!("a {stage:?} shader cannot be bound")))
    }
}

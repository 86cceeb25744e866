//! Tells the checker of the memory that commands touch without a shader.

use tuff_instrument::{Event, Touch};
use tuff_isa::Stage;
use tuff_spec::check::SyncStage;
use tuff_spec::descriptor::Range;
use tuff_spec::layout::Surface;
use tuff_spec::packet::{CopySurface, DEPTH_ATTACHMENT, Draw, Packet};
use tuff_spec::state::{Attachment, IndexType, Rect};

use crate::sm::ExecContext;
use crate::stages::state::GraphicsState;

const WORD: u64 = size_of::<u32>() as u64;

#[derive(Clone, Copy)]
pub struct Touches<'a>(pub &'a ExecContext<'a>);

impl Touches<'_> {
    fn send(self, touch: Touch) {
        // What is not mapped is a fault of the command itself.
        let size = u64::from(touch.count.saturating_sub(1))
            .saturating_mul(touch.pitch)
            .saturating_add(touch.first.size);
        if touch.count > 0 && size > 0 && self.0.space.span(touch.first.address, size).is_ok() {
            self.0.sm.core(0).instruments.send(&Event::Touch(touch));
        }
    }

    fn bytes(self, (stage, is_write, action): Kind, address: u64, size: u64) {
        self.send(Touch { stage, is_write, action, first: Range { address, size }, count: 1, pitch: 0 });
    }

    /// The first sample of each block in a box.
    fn region(
        self,
        (stage, is_write, action): Kind,
        surface: &Surface,
        [x, y, z]: [u32; 3],
        [width, height, depth]: [u32; 3],
    ) {
        let bytes = u64::from(surface.format.bytes());
        for layer in (z..z.saturating_add(depth).min(surface.extent[2])).take(1 << 16) {
            let address = surface.block_address([x, y, layer, 0]);
            let first = Range { address, size: u64::from(width) * bytes };
            self.send(Touch {
                stage,
                is_write,
                action,
                first,
                count: height.min(1 << 16),
                pitch: surface.row_pitch,
            });
        }
    }

    fn copy(self, copy: &CopySurface) {
        self.region(COPY_SOURCE, &copy.source, copy.source_offset, copy.extent);
        self.region(COPY_TARGET, &copy.destination, copy.destination_offset, copy.extent);
    }

    pub fn of_packet(self, packet: &Packet) {
        match packet {
            Packet::CopyBuffer(copy) => {
                self.bytes(COPY_SOURCE, copy.source, copy.size);
                self.bytes(COPY_TARGET, copy.destination, copy.size);
            }
            Packet::FillBuffer(fill) if !fill.is_internal => {
                self.bytes(COPY_TARGET, fill.range.address, fill.range.size)
            }
            Packet::CopySurface(copy) => self.copy(copy),
            Packet::ResolveSurface(resolve) => self.copy(&resolve.region),
            Packet::ClearSurface(clear) => {
                self.region(COPY_TARGET, &clear.surface, [0; 3], clear.surface.extent)
            }
            Packet::BlitSurface(blit) => {
                let sides = [
                    (COPY_SOURCE, &blit.source, blit.source_region),
                    (COPY_TARGET, &blit.destination, blit.destination_region),
                ];
                for (kind, surface, [a, b]) in
                    sides.into_iter().filter(|(_, surface, _)| !surface.format.is_compressed())
                {
                    let least = [0, 1, 2].map(|axis| a[axis].min(b[axis]) as u32);
                    self.region(kind, surface, least, [0, 1, 2].map(|axis| a[axis].abs_diff(b[axis])));
                }
            }
            Packet::DispatchIndirect(record) => self.bytes(ARGUMENTS, record.address, 3 * WORD),
            Packet::DrawIndirect(draws) => self.draws(draws.address, draws.count, draws.count_address),
            Packet::DrawMeshIndirect(draws) => self.draws(draws.address, draws.count, draws.count_address),
            _ => {}
        }
    }

    /// The first record stands for all.
    fn draws(self, address: u64, count: u32, count_address: u64) {
        self.bytes(ARGUMENTS, count_address, WORD);
        self.bytes(ARGUMENTS, address, 3 * WORD * u64::from(count.min(1)));
    }

    /// Colours, and whatever else a pass clears or resolves.
    pub fn of_attachments(self, attachments: &[Attachment], area: Rect) {
        let (origin, extent) = ([area.x as u32, area.y as u32, 0], [area.width, area.height, 1]);
        for (index, attachment) in attachments.iter().enumerate() {
            if index < DEPTH_ATTACHMENT || attachment.clears {
                self.region(RENDERED, &attachment.surface, origin, extent);
            }
            self.region(RENDERED, &attachment.resolve, origin, extent);
        }
    }

    /// An indexed draw is taken to read the vertex of its first index, and no other.
    pub fn of_draw(self, draw: &Draw, state: &GraphicsState) {
        let Some(program) = state.program(Stage::Vertex) else { return };
        let mut vertices = (draw.first, draw.count);
        if draw.is_indexed {
            let (range, kind) = (state.index_buffer.range, state.index_buffer.kind);
            let bytes = if kind == IndexType::U8 { 1 } else { 2 << kind as u8 };
            let (start, mut first) = (u64::from(draw.first) * bytes, [0; WORD as usize]);
            let (address, size) = (range.address.wrapping_add(start), range.size.saturating_sub(start));
            self.bytes(
                (SyncStage::VertexInput, false, "read as indices"),
                address,
                size.min(u64::from(draw.count) * bytes),
            );
            let Ok(span) = self.0.space.span(address, bytes) else { return };
            span.read_bytes(0, &mut first[..bytes as usize]);
            vertices = (u32::from_le_bytes(first).wrapping_add_signed(draw.vertex_offset), 1);
        }
        let mut locations: Vec<u8> = program.shader.inputs.iter().map(|slot| slot / 4).collect();
        locations.dedup();
        for attribute in locations.iter().filter_map(|&location| state.attributes.get(usize::from(location)))
        {
            let Some(buffer) = state.vertex_buffers.get(usize::from(attribute.buffer)) else { continue };
            let (first, count) = if buffer.is_per_instance { (draw.first_instance, 1) } else { vertices };
            let (pitch, size) = (u64::from(buffer.stride), u64::from(attribute.format.bytes()));
            let start = u64::from(first) * pitch + u64::from(attribute.offset);
            let Some(room) = buffer.range.size.checked_sub(start + size) else { continue };
            let (first, count) = (
                Range { address: buffer.range.address.wrapping_add(start), size },
                u64::from(count).min(room.checked_div(pitch).unwrap_or(0) + 1),
            );
            let (stage, action) = (SyncStage::VertexInput, "read as vertices");
            self.send(Touch { stage, is_write: false, action, first, count: count as u32, pitch });
        }
    }
}

/// The stage, whether it writes, and its words.
type Kind = (SyncStage, bool, &'static str);
const COPY_SOURCE: Kind = (SyncStage::Transfer, false, "read by a transfer");
const COPY_TARGET: Kind = (SyncStage::Transfer, true, "written by a transfer");
const ARGUMENTS: Kind = (SyncStage::Indirect, false, "read as indirect arguments");
const RENDERED: Kind = (SyncStage::Attachments, true, "written as an attachment");

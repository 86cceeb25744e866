//! The packet table. A command buffer is a row of packets, each a one-byte opcode and a record of fixed size.
//!
//! State lasts until the job ends. Outside a pass, each packet finishes before the next begins, so barriers need
//! no packet there.

use crate::bvh::PrimitiveKind;
use crate::descriptor::{Filter, Range};
use crate::layout::Surface;
use crate::limits::{COLOR_ATTACHMENTS, STREAMS};
use crate::state::*;
use crate::wire::{enums, records};
use crate::{DecodeError, Format, Manual, Wire};

enums! {
    Stage {
        Vertex, TessControl, TessEval, Geometry, Task, Mesh, Fragment, Compute,
        RayGeneration, Miss, ClosestHit, AnyHit, Intersection, Callable,
    }
    BindPoint { Graphics, Compute, RayTracing }
    StructureCopy { Clone, Serialise, Deserialise }
    StructureProperty { Bytes, SerialisedBytes, Instances }
    TracedKind { Nothing, Fragment, Vertex, Invocation }
    LabelKind {
        /// Opens a region, which may outlast the job.
        Begin,
        End,
        /// Marks a point.
        Insert,
        /// Names the pipeline that is bound from here on.
        GraphicsPipeline,
        ComputePipeline,
        RayTracingPipeline,
    }
    QueryKind {
        /// One value: the samples that passed.
        Occlusion,
        /// Thirteen values, in the order of Vulkan's statistic bits.
        Statistics,
        /// Two values: the primitives written, and those that the stream was sent.
        StreamOut,
        /// One value: the primitives that the stream was sent, captured or not.
        Generated,
        /// A value for each counter that runs at full speed.
        Performance,
        /// One value: the primitives that mesh shaders made.
        MeshPrimitives,
    }
}

impl Stage {
    /// How many stages a draw can have. They come first.
    pub const GRAPHICS: usize = Stage::Compute as usize;
    /// How many stages [`BindShader`] binds. Those of ray tracing are found through shader binding tables.
    pub const BOUND: usize = Stage::RayGeneration as usize;

    pub fn bind_point(self) -> BindPoint {
        match self as usize {
            ..Stage::GRAPHICS => BindPoint::Graphics,
            Stage::GRAPHICS => BindPoint::Compute,
            _ => BindPoint::RayTracing,
        }
    }

    pub fn has_workgroups(self) -> bool {
        matches!(self, Stage::Compute | Stage::Task | Stage::Mesh)
    }

    /// Whether another shader calls it.
    pub fn is_callee(self) -> bool {
        self as usize > Stage::RayGeneration as usize
    }
}

/// A query in memory is a 64-bit word that is one once it is available, and then its 64-bit values.
pub const QUERY_VALUES_OFFSET: u64 = 8;
/// The GPU keeps this many bytes of a [`Label`].
pub const LABEL_BYTES: usize = 256;

/// FNV-1a, of as much of a label as the GPU keeps.
pub fn label_hash(text: &[u8]) -> u64 {
    text.iter()
        .take(LABEL_BYTES)
        .fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Words that one [`PushConstants`] packet carries.
pub const PUSH_WORDS: usize = 16;
/// The attachment numbers of a pass after those of the colours.
pub const DEPTH_ATTACHMENT: usize = COLOR_ATTACHMENTS;
pub const STENCIL_ATTACHMENT: usize = COLOR_ATTACHMENTS + 1;
pub const ATTACHMENTS: usize = COLOR_ATTACHMENTS + 2;

records! {
    /// Runs another command buffer, and returns.
    Call { buffer: Range }

    /// `code` holds the binary form of an ISA shader; an empty range turns the stage off.
    BindShader { stage: Stage, code: Range }

    BindTable { bind_point: BindPoint, index: u8, table: Range }

    /// Sets the first `count` of `words`, from word `first` on. All bind points see them.
    PushConstants { first: u8, count: u8, words: [u32; PUSH_WORDS] }

    /// Sets an attachment of the next pass. [`EndPass`] makes them all absent.
    BindAttachment { index: u8, attachment: Attachment }

    /// If `views` has bits, `layers` is ignored: each draw is done once for each view, in the layer of that number.
    BeginPass { area: Rect, layers: u32, views: u16 }

    EndPass {}

    /// Finishes all earlier draws of the pass.
    Flush {}

    /// From here on, draws, dispatches and [`ClearAttachment`] are skipped if the word at `address` is now zero, or
    /// with `is_inverted` if it is not. An address of zero ends that.
    Predicate { address: u64, is_inverted: bool }

    /// Clears part of an attachment, in order with the pass's draws. With multiview, the layers are the views.
    ClearAttachment { index: u8, rect: Rect, first_layer: u32, layers: u32, value: [u32; 4] }

    /// `first` and `count` are of indices if it is indexed, and else of vertices. Shaders see `index` as the draw's.
    Draw {
        is_indexed: bool, first: u32, count: u32, vertex_offset: i32, first_instance: u32, instances: u32, index: u32,
    }

    /// Runs `count` of Vulkan's indirect draw records, or as many as the word at `count_address` says if that is
    /// not zero and says fewer.
    DrawIndirect { is_indexed: bool, address: u64, stride: u32, count: u32, count_address: u64 }

    /// Draws `(counter - offset) / stride` vertices, where `counter` is the word at that address.
    DrawByteCount { counter: u64, offset: u32, stride: u32, first_instance: u32, instances: u32 }

    Dispatch { first: [u32; 3], count: [u32; 3] }

    DispatchIndirect { address: u64 }
    /// Launches task workgroups, or mesh workgroups if there is no task shader. Shaders see `index` as the draw's.
    DrawMesh { count: [u32; 3], index: u32 }
    /// As [`DrawIndirect`], for records of three counts.
    DrawMeshIndirect { address: u64, stride: u32, count: u32, count_address: u64 }

    /// Records that each start with a [`GroupHandle`]. With no address or no size, all its shaders are absent.
    ShaderTable { address: u64, size: u64, stride: u64 }
    /// Each is zero for no shader, or else the address of the `Range` that holds a shader's code.
    GroupHandle {
        /// A ray generation, miss, closest-hit or callable shader.
        general: u64,
        any_hit: u64,
        intersection: u64,
    }
    /// It has the layout of `VkTraceRaysIndirectCommand2KHR`.
    Launch {
        ray_generation: Range,
        miss: ShaderTable,
        hit: ShaderTable,
        callable: ShaderTable,
        size: [u32; 3],
    }
    /// Runs a ray generation shader for each point of a grid.
    TraceRays {
        launch: Launch,
        /// If not zero, the launch is read from here.
        launch_address: u64,
        /// If not zero, the launch's size is read from here.
        size_address: u64,
        /// Ray flags that all of its traces have.
        flags: u32,
    }

    /// One input of a build.
    Geometry {
        /// Vertices, boxes, instances, or the addresses of instances.
        address: u64,
        stride: u64,
        is_opaque: bool,
        has_pointers: bool,
        /// For triangles. An address of zero is absent.
        format: Format,
        is_indexed: bool,
        index_type: IndexType,
        indices: u64,
        transform: u64,
        /// The address of a `VkAccelerationStructureBuildRangeInfoKHR`.
        range: u64,
    }
    /// With a `source`, it keeps that structure's tree, and only fits the boxes to the new geometry.
    Build { kind: PrimitiveKind, source: u64, destination: Range, geometries: Range }
    /// Runs a row of `Build` records, each of which names a row of `Geometry` records. None may depend on another.
    BuildStructures { builds: Range }
    /// Copies what a structure really takes, so a clone is also a compaction.
    CopyStructure { mode: StructureCopy, source: u64, destination: Range, version: [u8; 32] }
    /// Writes one value, and makes the query available.
    QueryStructure { address: u64, property: StructureProperty, slot: QuerySlot }

    StreamOutBuffer { index: u8, range: Range }

    /// Each counter is the address of the byte offset to start at, or zero to start at the beginning.
    BeginStreamOut { counters: [u64; STREAMS] }

    /// Writes the byte offsets that were reached to the counters that are not zero.
    EndStreamOut { counters: [u64; STREAMS] }

    /// A query, and the `room` queries that follow it. In a multiview pass one query is used for each view: the
    /// first gets the whole result, and the others get zeros.
    QuerySlot { address: u64, stride: u32, room: u32 }

    BeginQuery { kind: QueryKind, stream: u8 }

    /// Writes what was counted since the matching [`BeginQuery`], and makes the query available.
    EndQuery { kind: QueryKind, stream: u8, slot: QuerySlot }

    /// Writes one value, the nanoseconds of `CLOCK_MONOTONIC`, and makes the query available.
    Timestamp { slot: QuerySlot }

    /// Copies queries' values in the way of `vkCmdCopyQueryPoolResults`.
    CopyQueries {
        source: u64,
        source_stride: u32,
        count: u32,
        /// Bit `i` selects value `i`.
        values: u32,
        destination: u64,
        destination_stride: u64,
        is_64_bit: bool,
        with_availability: bool,
        /// Write the values of unavailable queries too.
        is_partial: bool,
    }

    /// Finishes earlier work, then writes a word.
    WriteWord { address: u64, value: u32 }

    /// Finishes earlier work, then makes pages of a sparse resource those at `source`. Zero unbinds them.
    BindPages { destination: Range, source: u64 }

    /// Holds the queue until a word has this value.
    WaitWord { address: u64, value: u32 }

    /// UTF-8 text for the report of a fault. It changes no result.
    Label { kind: LabelKind, text: Range }

    /// Has the GPU write records of the rest of the job to a mailbox, and wait when that is full. It changes no result.
    Watch {
        mailbox: Range,
        /// Report what each worker does, and when.
        traces: bool,
        /// Report accesses outside buffers and images.
        checks_ranges: bool,
        /// Run the profiler with these parameters, unless the width is zero.
        warp_width: u8,
        sms: u8,
        l1_kib: u16,
        l2_kib: u32,
    }

    /// Follows `Watch`, and has the GPU listen to the `report` instructions of the job's shaders.
    Listen {
        /// A set of `Check`s.
        checks: u8,
        /// A shader of the device prints.
        prints: bool,
        /// The number that findings give the job.
        number: u64,
        /// What `Follows` packets call the job's queue, and the job.
        queue: u64,
        submission: u64,
        /// A `Range` for each of the application's buffers.
        buffers: Range,
    }
    /// Follows `Watch`, and has the GPU list the job's commands.
    Inspect {
        /// Commands and fragments are numbered from 1 again whenever this changes.
        epoch: u64,
        /// Also report all that touches this x, y and layer.
        has_pixel: bool,
        pixel: [u32; 3],
        traced: TracedKind,
        /// The number of the fragment, the draw or the dispatch. Zero stands for every fragment.
        number: u32,
        /// A vertex's index and instance, or a global invocation id.
        invocation: [u32; 3],
        /// The most steps of a trace.
        steps: u32,
    }
    /// Limits all watching of the job to debug regions whose name has this `label_hash`.
    Focus { label: u64 }
    /// Tells the checker of a barrier, in sets of `SyncStage`s. It changes no result.
    Dependency {
        before: u8,
        after: u8,
        /// Whose writes become available, and to whose reads they become visible.
        writers: u8,
        readers: u8,
        /// The memory that those two hold for.
        range: Range,
        /// The word of an event, if it covers only what came before that was set.
        event: u64,
    }
    /// Tells the checker that a queue's work, up to a submission, comes before the rest of this queue's.
    Follows {
        /// Zero stands for all work of all queues.
        queue: u64,
        submission: u64,
        /// The `SyncStage`s that a semaphore holds back; none if the host has seen the work end.
        stages: u8,
    }

    CopyBuffer { source: u64, destination: u64, size: u64 }

    /// The range is a whole number of words. An internal fill is the driver's own, and needs no barrier.
    FillBuffer { range: Range, value: u32, is_internal: bool }

    /// Copies blocks as they are, with all their samples. Offsets and extent count blocks and layers.
    CopySurface {
        source: Surface,
        source_offset: [u32; 3],
        destination: Surface,
        destination_offset: [u32; 3],
        extent: [u32; 3],
    }

    /// As [`CopySurface`], from many samples to one.
    ResolveSurface { region: CopySurface, mode: ResolveMode }

    /// Sets every sample of a surface; `value` is as an attachment's.
    ClearSurface { surface: Surface, value: [u32; 4] }

    /// Scales and converts, in the way of `vkCmdBlitImage`. Regions are two corners, in texels and layers.
    BlitSurface {
        source: Surface,
        /// The source's width and height in texels, which differ from its extent if it is compressed.
        source_size: [u32; 2],
        source_region: [[i32; 3]; 2],
        destination: Surface,
        destination_region: [[i32; 3]; 2],
        filter: Filter,
        /// Whether the third axis is depth, which is filtered, and not layers.
        is_volume: bool,
    }
}

macro_rules! packets {
    ($($opcode:literal $name:ident,)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub enum Packet { $($name($name)),* }

        $(impl From<$name> for Packet {
            fn from(record: $name) -> Packet { Packet::$name(record) }
        })*

        impl std::fmt::Debug for Packet {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self { $(Packet::$name(record) => record.fmt(f)),* }
            }
        }

        impl Packet {
            /// Each packet's opcode, name, and size with the opcode.
            pub const TABLE: &[(u8, &str, usize)] = &[$(($opcode, stringify!($name), 1 + $name::SIZE)),*];

            /// In the order of the table.
            pub const MANUALS: &[Manual] = &[$($name::MANUAL),*];

            /// The size of the packet that starts with `opcode`.
            pub fn size(opcode: u8) -> Result<usize, DecodeError> {
                match opcode {
                    $($opcode => Ok(1 + $name::SIZE),)*
                    _ => Err(unknown(opcode)),
                }
            }

            pub fn name(&self) -> &'static str {
                match self { $(Packet::$name(_) => stringify!($name)),* }
            }

            pub fn append_to(&self, buffer: &mut Vec<u8>) {
                match self { $(Packet::$name(record) => record.encode(reserve(buffer, $opcode, $name::SIZE))),* }
            }

            /// Decodes the record in `bytes` that followed `opcode`.
            pub fn decode(opcode: u8, bytes: &[u8]) -> Result<Packet, DecodeError> {
                match opcode {
                    $($opcode => $name::decode(whole(bytes, stringify!($name), $name::SIZE)?).map(Packet::$name),)*
                    _ => Err(unknown(opcode)),
                }
            }
        }
    };
}

// Zero is no opcode, so that running into cleared memory is a fault.
packets! {
    0x01 Call, 0x02 BindShader, 0x03 BindTable, 0x04 PushConstants, 0x05 WriteWord, 0x06 WaitWord,
    0x07 Predicate, 0x08 BindPages, 0x09 Focus, 0x0a Inspect, 0x0b Follows, 0x0c Dependency, 0x0d Listen, 0x0e Watch, 0x0f Label,
    0x10 InputAssembly, 0x11 IndexBuffer, 0x12 VertexAttribute, 0x13 VertexBuffer, 0x14 Viewport, 0x15 Scissor,
    0x16 Rasteriser, 0x17 Multisample, 0x18 DepthStencil, 0x19 DepthStencilValues, 0x1a Blend, 0x1b BlendConstants,
    0x20 BindAttachment, 0x21 BeginPass, 0x22 EndPass, 0x23 Flush, 0x24 ClearAttachment,
    0x30 Draw, 0x31 DrawIndirect, 0x32 DrawByteCount, 0x33 Dispatch, 0x34 DispatchIndirect,
    0x35 DrawMesh, 0x36 DrawMeshIndirect, 0x37 TraceRays,
    0x40 StreamOutBuffer, 0x41 BeginStreamOut, 0x42 EndStreamOut,
    0x50 BeginQuery, 0x51 EndQuery, 0x52 Timestamp, 0x53 CopyQueries,
    0x60 CopyBuffer, 0x61 FillBuffer, 0x62 CopySurface, 0x63 ResolveSurface, 0x64 ClearSurface, 0x65 BlitSurface,
    0x70 BuildStructures, 0x71 CopyStructure, 0x72 QueryStructure,
}

/// No packet is longer.
pub const MAX_PACKET_BYTES: usize = 256;

fn unknown(opcode: u8) -> DecodeError {
    DecodeError::BadValue { name: "opcode", value: opcode.into() }
}

fn reserve(buffer: &mut Vec<u8>, opcode: u8, size: usize) -> &mut [u8] {
    buffer.push(opcode);
    let start = buffer.len();
    buffer.resize(start + size, 0);
    &mut buffer[start..]
}

fn whole<'a>(bytes: &'a [u8], name: &'static str, needed: usize) -> Result<&'a [u8], DecodeError> {
    bytes.get(..needed).ok_or(DecodeError::Truncated { name, needed, found: bytes.len() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_lie_in_order_without_padding() {
        let mut bytes = Vec::new();
        let packet = Packet::from(WriteWord { address: 0x0102_0304_0506, value: 7 });
        packet.append_to(&mut bytes);
        assert_eq!(bytes, [0x05, 6, 5, 4, 3, 2, 1, 0, 0, 7, 0, 0, 0]);
        assert_eq!(Packet::decode(bytes[0], &bytes[1..]), Ok(packet));
    }

    #[test]
    fn every_packet_survives_a_round_trip_and_refuses_truncation() {
        for &(opcode, name, size) in Packet::TABLE {
            assert!(size <= MAX_PACKET_BYTES, "{name}");
            let ones = vec![1; size - 1];
            let mut again = Vec::new();
            Packet::decode(opcode, &ones).unwrap().append_to(&mut again);
            assert_eq!(again[1..], ones, "{name}");
            assert!(ones.is_empty() || Packet::decode(opcode, &ones[1..]).is_err(), "{name}");
        }
    }

    #[test]
    fn a_bad_field_is_named() {
        let error = Packet::decode(0x10, &[99, 0, 0, 0]).unwrap_err();
        assert_eq!(error.to_string(), "99 is not a valid Topology");
    }
}

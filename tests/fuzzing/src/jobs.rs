//! The targets that run on the GPU. An input of packets starts with its descriptor table.

use tuff_isa::shader::ResourceKind;
use tuff_isa::{Shader, Stage};
use tuff_spec::descriptor::{Filter, ImageDescriptor, Range, SamplerDescriptor};
use tuff_spec::layout::{ImageLayout, Surface};
use tuff_spec::packet::*;
use tuff_spec::state::*;
use tuff_spec::{Format, Wire};

use crate::rig::{self, DATA, INPUT, SHADER, TARGETS};
use crate::shaders::{DESCRIPTOR_STRIDE, DESCRIPTORS_OF_A_KIND, descriptor_offset};

const TABLE_BYTES: usize = (3 * DESCRIPTORS_OF_A_KIND * DESCRIPTOR_STRIDE) as usize;
const SIDE: u32 = 16;
const AREA: Rect = Rect { x: 0, y: 0, width: SIDE, height: SIDE };
const BUFFER: Range = Range { address: DATA, size: 4096 };
const TEXTURE: u64 = DATA + 8192;

macro_rules! packets {
    ($($record:expr),* $(,)?) => { vec![$(Packet::from($record)),*] };
}

pub fn run_packets(input: &[u8]) -> bool {
    rig::run(input, TABLE_BYTES, &[])
}

/// Runs a shader among the seeds of the other stages.
pub fn run_shader(code: &[u8]) -> bool {
    let Ok(Shader { stage, .. }) = Shader::from_bytes(code) else { return false };
    let own = BindShader {
        stage: Stage::ALL[stage as usize],
        code: Range { address: SHADER, size: code.len() as u64 },
    };
    let job = match stage {
        Stage::Compute => dispatching(own),
        Stage::Vertex | Stage::Fragment => drawing(1, packets![own]),
        Stage::Geometry => drawing(4, packets![own]),
        Stage::TessControl | Stage::TessEval => drawing(1, [tessellating(), packets![own]].concat()),
    };
    rig::run(&input_of(job), TABLE_BYTES, code)
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut streaming = packets![seed(Stage::Geometry), StreamOutBuffer { index: 0, range: BUFFER }];
    streaming.push(BeginStreamOut::default().into());
    let lines = packets![InputAssembly { topology: Topology::LineStrip, ..Default::default() }];
    [
        drawing(1, Vec::new()),
        drawing(4, lines),
        drawing(1, tessellating()),
        drawing(1, streaming),
        dispatching(seed(Stage::Compute)),
        copying(),
    ]
    .map(input_of)
    .into()
}

fn layout(format: Format, samples: u8) -> ImageLayout {
    ImageLayout { format, extent: [SIDE, SIDE, 1], layers: 2, levels: 1, samples, ..Default::default() }
}

/// One of several that do not overlap.
fn surface(index: u64, format: Format, samples: u8) -> Surface {
    layout(format, samples).surfaces(TARGETS + (index << 15)).next().expect("it has a level")
}

fn seed(stage: Stage) -> BindShader {
    BindShader { stage, code: rig::seed_shader(stage as usize) }
}

fn input_of(packets: Vec<Packet>) -> Vec<u8> {
    let mut input = vec![0; TABLE_BYTES];
    let format = Format::R8G8B8A8_UNORM;
    let image = ImageDescriptor {
        address: TEXTURE,
        layout: layout(format, 1),
        format,
        levels: 1,
        layers: 1,
        ..Default::default()
    };
    let sampler = SamplerDescriptor { mag_filter: Filter::Linear, max_lod: 4.0, ..Default::default() };
    for index in 0..DESCRIPTORS_OF_A_KIND {
        let place = |kind| (descriptor_offset(kind) + index * DESCRIPTOR_STRIDE) as usize..;
        BUFFER.encode(&mut input[place(ResourceKind::Buffer)]);
        image.encode(&mut input[place(ResourceKind::Image)]);
        sampler.encode(&mut input[place(ResourceKind::Sampler)]);
    }
    let table = Range { address: INPUT, size: TABLE_BYTES as u64 };
    let tables = BindPoint::ALL.iter().map(|&bind_point| BindTable { bind_point, index: 0, table }.into());
    tables.chain(packets).for_each(|packet: Packet| packet.append_to(&mut input));
    input
}

fn tessellating() -> Vec<Packet> {
    let patches = InputAssembly { topology: Topology::Patches, patch_vertices: 3, ..Default::default() };
    packets![seed(Stage::TessControl), seed(Stage::TessEval), patches]
}

/// A pass of all kinds of draw, in a plain state that `changes` alter.
fn drawing(samples: u8, changes: Vec<Packet>) -> Vec<Packet> {
    let attach = |index: usize, format| {
        let resolve = if samples > 1 && index == 0 { surface(3, format, 1) } else { Surface::default() };
        let attachment = Attachment {
            surface: surface(index.min(1) as u64, format, samples),
            clears: true,
            resolve,
            ..Default::default()
        };
        BindAttachment { index: index as u8, attachment }
    };
    let blend = AttachmentBlend { blends: true, write_mask: 0xf, ..Default::default() };
    let state = packets![
        seed(Stage::Vertex),
        seed(Stage::Fragment),
        InputAssembly { topology: Topology::Triangles, ..Default::default() },
        IndexBuffer { range: Range { address: INPUT, size: 64 }, kind: IndexType::U8 },
        VertexAttribute { format: Format::R32G32B32A32_SFLOAT, ..Default::default() },
        VertexBuffer { range: BUFFER, stride: 16, ..Default::default() },
        Viewport { width: SIDE as f32, height: SIDE as f32, max_depth: 1.0, ..Default::default() },
        Scissor { index: 0, rect: AREA },
        Rasteriser { clips_depth: true, viewport_count: 1, line_width: 2.0, ..Default::default() },
        Multisample { samples, sample_mask: u8::MAX, ..Default::default() },
        DepthStencil {
            tests_depth: true,
            writes_depth: true,
            compare: CompareOp::Always,
            ..Default::default()
        },
        Blend { attachments: [blend; 8], ..Default::default() },
        attach(0, Format::R8G8B8A8_UNORM),
        attach(DEPTH_ATTACHMENT, Format::D32_SFLOAT),
        BeginPass { area: AREA, layers: 2, ..Default::default() },
    ];
    let work = packets![
        Label { kind: LabelKind::Begin, text: Range { size: 4, ..BUFFER } },
        BeginQuery::default(),
        Draw { count: 3, instances: 2, ..Default::default() },
        Draw { is_indexed: true, count: 12, instances: 1, ..Default::default() },
        DrawIndirect { address: TEXTURE, stride: 16, count: 2, ..Default::default() },
        ClearAttachment { rect: AREA, layers: 1, ..Default::default() },
        EndQuery { slot: QuerySlot { address: DATA, stride: 16, room: 1 }, ..Default::default() },
        EndPass {},
    ];
    [state, changes, work].concat()
}

fn dispatching(shader: BindShader) -> Vec<Packet> {
    let mut words = [0; PUSH_WORDS];
    words[5] = (TARGETS >> 32) as u32;
    packets![
        shader,
        PushConstants { first: 0, count: 8, words },
        Dispatch { first: [0; 3], count: [2, 2, 1] },
        DispatchIndirect { address: TEXTURE + 4096 },
    ]
}

fn copying() -> Vec<Packet> {
    let [source, destination] = [0, 1].map(|index| surface(index, Format::R8G8B8A8_UNORM, 1));
    let region = CopySurface { source, destination, extent: [8, 8, 1], ..Default::default() };
    let corners = [[0; 3], [8, 8, 1]];
    packets![
        FillBuffer { range: BUFFER, value: 7 },
        CopyBuffer { source: DATA, destination: TARGETS, size: 100 },
        WriteWord { address: DATA, value: 1 },
        WaitWord { address: DATA, value: 1 },
        Predicate { address: DATA, is_inverted: false },
        ClearSurface { surface: source, value: [1; 4] },
        region,
        ResolveSurface {
            region: CopySurface { source: surface(2, source.format, 4), ..region },
            ..Default::default()
        },
        BlitSurface {
            source,
            source_size: [SIDE; 2],
            source_region: corners,
            destination,
            destination_region: corners,
            filter: Filter::Linear,
            is_volume: false
        },
        Timestamp { slot: QuerySlot { address: DATA, stride: 16, room: 0 } },
        CopyQueries {
            source: DATA,
            source_stride: 16,
            count: 2,
            values: 1,
            destination: TARGETS,
            destination_stride: 8,
            ..Default::default()
        },
        Call { buffer: Range::default() },
    ]
}

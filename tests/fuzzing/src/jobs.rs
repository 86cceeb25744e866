//! The targets that run on the GPU. An input of packets starts with its descriptor table, and the records that
//! its builds and launches name.

use tuff_isa::shader::ResourceKind;
use tuff_isa::{Shader, Stage};
use tuff_spec::descriptor::{Filter, ImageDescriptor, Range, SamplerDescriptor};
use tuff_spec::layout::{ImageLayout, Surface};
use tuff_spec::packet::*;
use tuff_spec::state::*;
use tuff_spec::{Format, Wire};

use crate::rays;
use crate::rig::{self, DATA, INPUT, SUBJECT, TARGETS};
use crate::shaders::{DESCRIPTOR_STRIDE, DESCRIPTORS_OF_A_KIND, TABLE_BYTES, descriptor_offset};

const FIRST_PACKET: usize = TABLE_BYTES + rays::RECORD_BYTES;
const SIDE: u32 = 16;
const AREA: Rect = Rect { x: 0, y: 0, width: SIDE, height: SIDE };
const BUFFER: Range = Range { address: DATA, size: 4096 };
const TEXTURE: u64 = DATA + 8192;

macro_rules! packets {
    ($($record:expr),* $(,)?) => { vec![$(Packet::from($record)),*] };
}

pub fn run_packets(input: &[u8]) -> bool {
    rig::run(input, FIRST_PACKET, &[])
}

/// Traces, updates and copies the acceleration structures that `bytes` hold.
pub fn run_structures(bytes: &[u8]) -> bool {
    rig::run(&input_of(rays::using(SUBJECT), SUBJECT, None), FIRST_PACKET, bytes)
}

pub fn structure_seeds() -> Vec<Vec<u8>> {
    assert!(
        rig::run(&input_of(rays::building(SUBJECT), SUBJECT, None), FIRST_PACKET, &[]),
        "the build fails"
    );
    vec![rig::read(SUBJECT, rays::STRUCTURES_BYTES)]
}

/// Runs a shader among the seeds of the other stages.
pub fn run_shader(code: &[u8]) -> bool {
    let Ok(Shader { stage, .. }) = Shader::from_bytes(code) else { return false };
    let own = BindShader {
        stage: Stage::ALL[stage as usize],
        code: Range { address: SUBJECT, size: code.len() as u64 },
    };
    let job = match stage {
        Stage::Compute => dispatching(own),
        Stage::Vertex | Stage::Fragment => drawing(1, packets![own]),
        Stage::Geometry => drawing(4, packets![own]),
        Stage::TessControl | Stage::TessEval => drawing(1, [tessellating(), packets![own]].concat()),
        Stage::Task | Stage::Mesh => drawing_meshlets(own),
        _ => tracing(),
    };
    rig::run(&input_of(job, TARGETS, Some(own)), FIRST_PACKET, code)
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
        drawing_meshlets(seed(Stage::Mesh)),
        tracing(),
    ]
    .map(|job| input_of(job, TARGETS, None))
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

/// The acceleration structures lie at `structures`. A shader of a ray tracing stage may replace that stage's seed.
fn input_of(packets: Vec<Packet>, structures: u64, shader: Option<BindShader>) -> Vec<u8> {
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
        structures.encode(&mut input[place(ResourceKind::Structure)]);
    }
    input.extend(rays::records(structures, shader));
    let table = Range { address: INPUT, size: TABLE_BYTES as u64 };
    let tables = BindPoint::ALL.iter().map(|&bind_point| BindTable { bind_point, index: 0, table }.into());
    tables.chain(packets).for_each(|packet: Packet| packet.append_to(&mut input));
    input
}

fn tessellating() -> Vec<Packet> {
    let patches = InputAssembly { topology: Topology::Patches, patch_vertices: 3, ..Default::default() };
    packets![seed(Stage::TessControl), seed(Stage::TessEval), patches]
}

fn tracing() -> Vec<Packet> {
    [rays::building(TARGETS), rays::using(TARGETS)].concat()
}

fn drawing_meshlets(shader: BindShader) -> Vec<Packet> {
    let work = packets![
        BindShader { stage: Stage::Vertex, code: Range::default() },
        seed(Stage::Task),
        seed(Stage::Mesh),
        shader,
        DrawMesh { count: [2, 1, 2], index: 0 },
        DrawMeshIndirect { address: TEXTURE, stride: 12, count: 2, count_address: 0 },
        EndPass {},
    ];
    [beginning_pass(1), work].concat()
}

fn beginning_pass(samples: u8) -> Vec<Packet> {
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
    packets![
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
    ]
}

/// A pass of all kinds of draw, in a plain state that `changes` alter.
fn drawing(samples: u8, changes: Vec<Packet>) -> Vec<Packet> {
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
    [beginning_pass(samples), changes, work].concat()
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
        FillBuffer { range: BUFFER, value: 7, is_internal: false },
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

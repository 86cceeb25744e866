//! `tuff explain`: one frame's way from API call to pixel, with the frame's own figures.

use std::collections::BTreeMap;

use tuff_isa::LANES;
use tuff_records::Counter::*;
use tuff_records::Counts;

use crate::frame::{Frame, helper_share, rejected};
use crate::words::{bytes, count, many, percent, plain, ratio};

const WIDTH: usize = 100;
/// A list of facts is cut short after this many.
const LISTED: usize = 8;

#[derive(Default)]
struct Text {
    lines: Vec<String>,
    steps: u32,
}

impl Text {
    fn wrap(&mut self, first: &str, rest: &str, text: &str) {
        let mut line = first.to_owned();
        for (index, word) in text.split_whitespace().enumerate() {
            if index > 0 && line.chars().count() + word.chars().count() >= WIDTH {
                self.lines.push(std::mem::replace(&mut line, rest.to_owned()));
            } else if index > 0 {
                line.push(' ');
            }
            line += word;
        }
        self.lines.push(line);
    }

    /// `lesson` holds for every frame; the facts that follow are this one's.
    fn step(&mut self, title: &str, part: &str, lesson: &str) {
        self.steps += 1;
        self.lines.extend([String::new(), format!("{}. {title}  [{part}]", self.steps)]);
        self.wrap("   ", "   ", lesson);
    }

    fn fact(&mut self, text: impl AsRef<str>) {
        self.wrap("   > ", "     ", text.as_ref());
    }

    fn facts(&mut self, facts: impl ExactSizeIterator<Item = String>) {
        let rest = facts.len().saturating_sub(LISTED);
        facts
            .take(LISTED)
            .chain((rest > 0).then(|| format!("and {rest} more")))
            .for_each(|fact| self.fact(fact));
    }
}

/// Names in the order of their first use, each with its count.
fn tally<'a>(runs: impl Iterator<Item = &'a (String, u32)>) -> String {
    let (mut order, mut counts) = (Vec::new(), BTreeMap::<&str, u64>::new());
    for (name, times) in runs {
        order.extend((!counts.contains_key(name.as_str())).then_some(name.as_str()));
        *counts.entry(name).or_default() += u64::from(*times);
    }
    let named = order.iter().map(|name| {
        if counts[name] == 1 { plain(name) } else { format!("{}(x{})", plain(name), counts[name]) }
    });
    named.collect::<Vec<_>>().join(", ")
}

fn milliseconds(nanoseconds: u64) -> String {
    format!("{:.2} ms", nanoseconds as f64 / 1e6)
}

pub fn explain(frame: &Frame) -> String {
    let (mut text, capture) = (Text::default(), frame.capture);
    let subject = if capture.is_presented { format!("Frame {}", capture.frame) } else { "The work".into() };
    text.lines.push(format!(
        "{subject} of {}, from API call to pixel. Lines with > are its own figures.",
        plain(&capture.process)
    ));
    text.lines.push(
        "application -> Vulkan loader -> umd (user-mode driver) -> kmd (kernel-mode driver) -> ring -> GPU"
            .into(),
    );
    drivers(&mut text, frame);
    if frame.totals[Draws] > 0 {
        geometry(&mut text, &frame.totals);
        pixels(&mut text, frame);
    }
    rays(&mut text, &frame.totals);
    ending(&mut text, frame);
    text.lines.join("\n") + "\n"
}

fn drivers(text: &mut Text, Frame { capture, totals, .. }: &Frame) {
    let calls =
        |is_wanted: &dyn Fn(&str) -> bool| tally(capture.calls.iter().filter(|(name, _)| is_wanted(name)));
    text.step("The application makes objects", "application, loader, umd", "The loader passes each Vulkan call to the user-mode driver, a library in the application's own process. \
        Buffers and images are ranges of memory that the kernel-mode driver has mapped into the GPU's address space.");
    let made = calls(&|name| name.starts_with("vkCreate") || name.starts_with("vkAllocate"));
    text.fact(if made.is_empty() { "None in this frame: it uses those of earlier ones." } else { &made });

    text.step("Shaders are compiled", "umd", &format!("When a pipeline is made, its SPIR-V is optimised and turned into the GPU's instructions. \
        One instruction works for a warp of {LANES} lanes, each a vertex, a fragment or a compute invocation. Where lanes disagree at a branch, both sides run, under masks."));
    if capture.compiles.is_empty() {
        text.fact("None in this frame.");
    }
    text.facts(capture.compiles.iter().map(|it| {
        format!(
            "{}: {} words of SPIR-V became {} in {}",
            it.name,
            count(it.words),
            many(it.instructions, "instruction"),
            milliseconds(it.span.nanoseconds())
        )
    }));

    text.step("Commands are recorded", "umd", "A vkCmd call draws nothing. It appends packets to a command buffer in GPU memory, and state is only written where it has changed.");
    let recorded = calls(&|name| name.starts_with("vkCmd"));
    text.fact(if recorded.is_empty() {
        "None in this frame: it submits command buffers that were recorded earlier."
    } else {
        &recorded
    });

    text.step("The work is submitted", "kmd", "vkQueueSubmit hands the command buffers to the kernel-mode driver as a job, and returns. Once the job's semaphores allow, the scheduler writes \
        it to the ring, a queue that the GPU reads, and rings the doorbell. A long job takes turns with those of other queues, in slices.");
    text.facts(capture.submissions.iter().map(|job| {
        let wait = milliseconds(job.end.span.start.saturating_sub(job.submit.time));
        format!(
            "submission {}: waited {wait}, then ran {} in {}",
            job.submit.number,
            many(job.end.counts[Packets], "packet"),
            many(job.slices, "slice")
        )
    }));

    text.step("Packets are decoded", "GPU: command processor", "State packets set registers. At a draw, the GPU fuses each shader with microcode for that state, such as fetching vertices and blending, \
        and translates the result to machine code, unless it has it from before.");
    text.fact(tally(capture.submissions.iter().flat_map(|job| &job.end.packets)));
    let routines = capture.submissions.iter().map(|job| job.routines.len() as u64).sum();
    text.fact(format!(
        "{}, {}, {} and {}; {} translated",
        many(totals[Passes], "pass/passes"),
        many(totals[Draws], "draw"),
        many(totals[Dispatches], "dispatch/dispatches"),
        many(totals[Transfers], "transfer"),
        many(routines, "routine"),
    ));
}

fn geometry(text: &mut Text, totals: &Counts) {
    text.step("Vertices are shaded", "GPU: input assembler, shader cores", "Each draw is cut into batches, which the workers share out. A vertex that a batch names twice is shaded once. \
        The vertex shader says where each lies on the screen.");
    text.fact(format!(
        "{} formed {} in {}",
        many(totals[InputVertices], "vertex/vertices"),
        many(totals[InputPrimitives], "primitive"),
        many(totals[Batches], "batch/batches")
    ));
    text.fact(format!(
        "{} shaded and {} reused, with {}",
        count(totals[VertexInvocations]),
        count(totals[VerticesReused]),
        many(totals[VertexInstructions], "warp instruction")
    ));
    if totals[ControlPatches] > 0 {
        text.fact(format!(
            "tessellation turned {} into {}",
            many(totals[ControlPatches], "patch/patches"),
            many(totals[TessellatedPrimitives], "primitive")
        ));
    }
    if totals[GeometryInvocations] > 0 {
        text.fact(format!("geometry shaders emitted {}", many(totals[GeometryPrimitives], "primitive")));
    }

    if totals[Meshlets] + totals[TaskInvocations] > 0 {
        text.fact(format!(
            "in place of vertex shaders, {} made {}, and culled {} of them",
            many(totals[Meshlets], "mesh workgroup"),
            many(totals[MeshPrimitives], "primitive"),
            count(totals[CulledByMesh])
        ));
    }

    text.step("Primitives are culled and clipped", "GPU: clip and cull", "What cannot be seen is dropped before it costs any pixel. Few triangles are really cut: the rasteriser copes with \
        those that only stick out at the sides.");
    text.fact(format!(
        "of {}, {} lay outside the view, {} faced away, and {} could cover no sample; {} had to be cut",
        count(totals[ClipperInputs]),
        count(totals[CulledOutside]),
        count(totals[CulledFacing]),
        count(totals[CulledZeroArea] + totals[CulledNoSample]),
        count(totals[PrimitivesClipped]),
    ));

    text.step("They are sorted into tiles", "GPU: binner", "Each tile of the screen gets a list of the shapes that may touch it. A worker then finishes one tile at a time, while its pixels stay in the cache.");
    text.fact(format!(
        "{} made {}; the workers visited {}",
        many(totals[PrimitivesBinned], "shape"),
        many(totals[BinEntries], "list entry/list entries"),
        many(totals[Tiles], "tile")
    ));
}

fn pixels(text: &mut Text, frame: &Frame) {
    let totals = &frame.totals;
    text.step("Shapes become fragments", "GPU: rasteriser, early depth", "Edge functions tell which pixels a shape covers; each is a fragment. Those that the depth buffer shows to be hidden are dropped before \
        their shader runs, if that cannot change the outcome.");
    text.fact(format!(
        "{}, of which {} were dropped early",
        many(totals[FragmentsRasterised], "fragment"),
        count(rejected(totals))
    ));

    text.step("Fragments are shaded", "GPU: shader cores, texture unit", "Fragments run in quads of 2x2, so that the differences between neighbours can choose a texture's mip level. \
        At a shape's edge, a quad is filled up with helper lanes, whose results are thrown away.");
    text.fact(format!(
        "{} in {}; {} of their lanes were helpers",
        many(totals[FragmentInvocations], "fragment"),
        many(totals[Quads], "quad"),
        percent(helper_share(totals))
    ));
    let each = ratio(totals[FragmentInstructions], totals[FragmentWarps]);
    text.fact(format!(
        "{} ran {each:.0} instructions each, and took {}",
        many(totals[FragmentWarps], "warp"),
        many(totals[TextureSamples], "texture sample")
    ));

    text.step("Pixels are written", "GPU: ROP", "Tests that had to wait for the shader come now. What passes is blended with the attachment, or replaces it, in the order of the draws.");
    text.fact(format!(
        "{} discarded and {} failed late; {} passed, with {}",
        count(totals[FragmentsDiscarded]),
        count(totals[RejectedLateZ]),
        many(totals[SamplesPassed], "sample"),
        many(totals[Blends], "blend"),
    ));
    text.facts(frame.passes.iter().map(|it| {
        let ([width, height], [immediate, tiled]) =
            (it.pass.size, it.traffic.map(|traffic| bytes(traffic.total())));
        let work = format!(
            "{}, {}",
            many(it.pass.counts[Draws], "draw"),
            many(it.pass.counts[FragmentInvocations], "fragment")
        );
        format!(
            "{}, {width}x{height}: {work}; modelled traffic {tiled} with tiles, {immediate} without",
            it.title()
        )
    }));
}

fn rays(text: &mut Text, totals: &Counts) {
    if totals[Builds] > 0 {
        text.step(
            "Acceleration structures are built",
            "GPU: BVH builder",
            "Primitives are sorted into a tree of boxes, eight to a node, \
            so that a ray need only be tested against those near its path.",
        );
        text.fact(format!(
            "{} from {}",
            many(totals[Builds], "structure"),
            many(totals[PrimitivesBuilt], "primitive")
        ));
    }
    if totals[Rays] > 0 {
        text.step("Rays are traced", "GPU: ray unit", "A ray goes down the tree, nearest box first, and skips whatever lies behind its closest hit so far. \
            In a ray tracing pipeline, what it hits or misses then chooses the shader to call.");
        text.fact(format!(
            "{} visited {:.1} nodes and tested {:.1} triangles each; {} made",
            many(totals[Rays], "ray"),
            ratio(totals[NodesVisited], totals[Rays]),
            ratio(totals[TrianglesTested], totals[Rays]),
            many(totals[ShaderCalls], "shader call")
        ));
    }
}

fn ending(text: &mut Text, Frame { capture, totals, .. }: &Frame) {
    if totals[Dispatches] > 0 {
        text.step("Workgroups are run", "GPU: shader cores", "A dispatch skips the graphics units. One worker runs all the warps of a workgroup, and changes between them at barriers.");
        text.fact(format!(
            "{} with {} ran {}",
            many(totals[Workgroups], "workgroup"),
            many(totals[ComputeInvocations], "invocation"),
            many(totals[ComputeInstructions], "warp instruction")
        ));
    }
    text.step("The end is signalled", "kmd", "After the job's last packet the GPU raises an interrupt. The kernel-mode driver signals the job's fences and semaphores, and wakes whoever waits for them.");
    let waits =
        tally(capture.calls.iter().filter(|(name, _)| name.contains("Wait") && !name.starts_with("vkCmd")));
    text.fact(if waits.is_empty() {
        "The application did not wait in this frame.".into()
    } else {
        format!("The application waited in {waits}")
    });
    if capture.is_presented {
        text.step("The image is presented", "umd", "vkQueuePresentKHR waits for the rendering, and hands the image to the window system, which puts it on the screen.");
    }
    text.lines.extend([
        String::new(),
        "For more: `tuff profile` shows what each draw cost, and TUFF_TRACE=FILE when it all happened."
            .into(),
    ]);
}

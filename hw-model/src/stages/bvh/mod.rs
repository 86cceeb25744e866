//! The builder of [acceleration structures](tuff_spec::bvh). It gives the same bytes with any number of workers.
//!
//! It works in host memory, of which it needs less than the structure itself takes, and has no use for scratch buffers.

mod aabb;
mod copy;
mod input;
mod refit;
mod sharing;
mod split;
mod tree;

pub use copy::{copy, measure};
use input::Input;
use sharing::Workers;
use tuff_records::Task;
use tuff_spec::Wire;
use tuff_spec::bvh::{ALIGNMENT, Header, PrimitiveKind};
use tuff_spec::descriptor::Range;
use tuff_spec::packet::Build;

use crate::base::{Counter, Fault};
use crate::ray::Structure;
use crate::sm::ExecContext;

/// Builds this small run side by side, each on one worker. The others run one after another, on all.
const SMALL_PRIMITIVES: u32 = 16 << 10;
/// So many builds are read at a time.
const BATCH: usize = 1024;

/// `builds` holds a row of [`Build`] records.
pub fn build_all(exec: &ExecContext, builds: Range) -> Result<(), Fault> {
    let workers = Workers::all(exec);
    let mut addresses = (0..builds.size / Build::SIZE as u64)
        .map(|index| builds.address.wrapping_add(index * Build::SIZE as u64))
        .peekable();
    exec.keeping_task(0, || {
        exec.begin_task(0, Task::Build, None);
        while addresses.peek().is_some() {
            let opened = workers.map(addresses.by_ref().take(BATCH), |workers, address| {
                let build: Build = exec.space.record(address)?;
                let input = Input::open(exec.space, &build)?;
                let is_small = input.primitives <= SMALL_PRIMITIVES;
                is_small.then(|| run(workers, &build, &input)).transpose()?;
                Ok((input.primitives, (!is_small).then_some(build)))
            })?;
            for (primitives, large) in opened {
                exec.count(0, Counter::Builds, || 1);
                exec.count(0, Counter::PrimitivesBuilt, || primitives.into());
                large.map(|build| run(workers, &build, &Input::open(exec.space, &build)?)).transpose()?;
            }
        }
        Ok(())
    })
}

fn run(
    workers: Workers,
    &Build { kind, source, destination, .. }: &Build,
    input: &Input,
) -> Result<(), Fault> {
    let (space, address) = (workers.exec.space, destination.address);
    if !address.is_multiple_of(ALIGNMENT) {
        return Err(Fault::BadStructure { address, why: format!("it is not aligned to {ALIGNMENT} bytes") });
    }
    let (header, bytes) = if source == 0 {
        let bytes = copy::room(space, destination, Header::worst_case(kind, input.primitives).bytes())?;
        (tree::build(workers, input, bytes)?, bytes)
    } else {
        let old = Structure::open(space, source)?;
        if old.kind() != kind || kind == PrimitiveKind::Instances && old.header.primitives != input.primitives
        {
            return Err(old.refuse("it is updated with other primitives than it was built from"));
        }
        let bytes = copy::room(space, destination, old.bytes.len())?;
        if source != address {
            copy::copy_bytes(workers, old.bytes, bytes)?;
        }
        (old.header, bytes)
    };
    let (verb, nodes) = (if source == 0 { "built" } else { "updated" }, header.nodes);
    tracing::debug!(target: "hw", nodes, bytes = header.bytes(), "{verb} the structure at {address:#x} from {} {kind:?}", input.primitives);
    refit::refit(workers, Structure { address, header, bytes }, input)
}

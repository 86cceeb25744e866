//! The routines that a draw gets beside its plain one, when its warps turn out to call for them.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use tuff_diag::debug::Switch;

use super::{Effect, Key, Merged, Twins};
use crate::base::Fault;
use crate::link::{Coupling, Microcode, Program};
use crate::sm::{BoundRoutine, BoundStage, ExecContext};
use crate::stages::raster::Warp;

/// A lighter shader runs in about the time that merging its warps takes. One that needs whole quads saves less, and
/// must weigh twice this.
const WORTH_MERGING: usize = 250;
/// A heavier shader keeps the CPU busy by itself, and twice its code would not fit the caches.
const WORTH_TWINNING: usize = 6000;
/// A shader gets twins once it has shaded this many warps of large primitives, which takes ten times as long as
/// compiling them does.
const WARPS_BEFORE_TWINS: u32 = 300_000;

/// A routine that is made when it is first needed.
pub struct Variant<M> {
    key: M,
    stage: OnceLock<BoundStage<M>>,
}

impl<M: Microcode> Variant<M> {
    /// With the descriptors of the plain routine.
    pub fn stage(&self, exec: &ExecContext, plain: &BoundRoutine) -> Result<BoundStage<M>, Fault> {
        if let Some(stage) = self.stage.get() {
            return Ok(stage.with_bindings_of(plain));
        }
        let stage = exec.sm.bind_again(plain, &self.key)?;
        Ok(self.stage.get_or_init(|| stage).with_bindings_of(plain))
    }
}

pub struct Variants {
    pub(super) merged: Option<Variant<Merged>>,
    twins: Option<Variant<Twins>>,
}

impl Variants {
    pub(super) fn new(program: &Program, key: Key, effect: Effect) -> Variants {
        let is_plain = !(key.multisample.is_per_sample || key.counts || key.counts_all);
        let merges = is_plain
            && effect == Effect::Replaces
            && program.coupling != Coupling::Warp
            && program.weight >= WORTH_MERGING << usize::from(program.coupling == Coupling::Quad)
            && !(key.smooths_lines || Switch::NoMerge.is_on());
        let has_twins = is_plain
            && program.weight <= WORTH_TWINNING
            && !(program.has_side_effects || Switch::NoPair.is_on());
        Variants {
            merged: merges.then(|| Variant { key: Merged(key.clone()), stage: OnceLock::new() }),
            twins: has_twins.then(|| Variant { key: Twins(key), stage: OnceLock::new() }),
        }
    }

    /// The routine for two warps at a time, if these gain from it and it can be made.
    pub(super) fn twins(
        &self,
        exec: &ExecContext,
        plain: &BoundRoutine,
        warps: &[Warp],
    ) -> Result<Option<BoundStage<Twins>>, Fault> {
        let (Some(twins), program) = (&self.twins, plain.program()) else { return Ok(None) };
        if program.refuses_twins.load(Relaxed) {
            return Ok(None);
        }
        if !Switch::EagerTwins.is_on() {
            if !are_of_large_primitives(warps) {
                return Ok(None);
            } else if program.large_warps.load(Relaxed) < WARPS_BEFORE_TWINS {
                program.large_warps.fetch_add(warps.len() as u32, Relaxed);
                return Ok(None);
            }
        }
        match twins.stage(exec, plain) {
            Err(Fault::CannotPair) => {
                program.refuses_twins.store(true, Relaxed);
                Ok(None)
            }
            stage => stage.map(Some),
        }
    }
}

/// Judges by a sample of neighbours in the list.
fn are_of_large_primitives(warps: &[Warp]) -> bool {
    let sample = warps.chunks_exact(2).step_by(warps.len() / 16 + 1);
    let size = sample.len();
    size >= 4 && 4 * sample.filter(|pair| pair[0].primitive != pair[1].primitive).count() < size
}

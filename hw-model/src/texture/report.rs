//! Microcode that tells instruments which texels a sample reads. Only probed instructions get it.

use tuff_instrument::{TexelFootprint, TextureOutcome};
use tuff_isa::{Builder, Value, field};

use super::address::{Purpose, Tap, Taps};
use super::footprint::Footprint;
use super::sample::Sampling;

/// Who reads a footprint: these lanes, each in its level of the view.
#[derive(Clone, Copy)]
pub struct Reader {
    pub level: Value,
    pub lanes: Value,
}

impl Sampling<'_> {
    pub fn report_linear(
        &self,
        b: &mut Builder,
        reader: Reader,
        footprint: &Footprint,
        depth: Option<Taps>,
        purpose: Purpose,
    ) {
        let origin = Tap { index: b.int(0), is_outside: None };
        let axis =
            |taps: Option<Taps>, only: Tap| taps.map_or([Some(only), None], |taps| taps.taps.map(Some));
        let taps = [footprint.x.taps.map(Some), axis(footprint.y, origin), axis(depth, footprint.z)];
        let filtered = if let Purpose::FilterWhere(lanes) = purpose { Some(lanes) } else { None };
        self.report_footprint(b, reader, taps, filtered);
    }

    /// Appends to the outcome's footprints. If only the lanes of `filtered` filter, the others take no second taps.
    pub fn report_footprint(
        &self,
        b: &mut Builder,
        reader: Reader,
        taps: [[Option<Tap>; 2]; 3],
        filtered: Option<Value>,
    ) {
        let Some(outcome) = self.view.outcome else { return };
        let count = b.load_field(outcome, field!(TextureOutcome, footprint_count));
        let slot = b.umin(count, TextureOutcome::FOOTPRINTS as u32 - 1);
        let (count, offset) = (b.iadd(slot, 1), b.imul(slot, size_of::<TexelFootprint>() as u32));
        b.store_field(outcome, field!(TextureOutcome, footprint_count), count);
        let first = b.field_address(outcome, field!(TextureOutcome, footprints));
        let (entry, level) = (b.advance(first, offset), b.splat(reader.level));
        b.store_field(entry, field!(TexelFootprint, level), level);
        let none = b.int(TexelFootprint::NO_TEXEL as i32);
        for (axis, pair) in taps.into_iter().enumerate() {
            for (side, tap) in pair.into_iter().enumerate() {
                let mut index = tap.map_or(none, |tap| b.select(reader.lanes, tap.index, none));
                // On a cube, a tap outside the face reads the next face and not the border.
                if let (Some(Tap { is_outside: Some(lanes), .. }), None) = (tap, self.seamless_cube()) {
                    index = b.select(lanes, none, index);
                }
                if let (1, Some(lanes)) = (side, filtered) {
                    index = b.select(lanes, index, none);
                }
                let index = b.splat(index);
                b.store_field(entry, field!(TexelFootprint, taps).at(axis).at(side), index);
            }
        }
    }
}

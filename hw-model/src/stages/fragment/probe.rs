//! Where a routine leaves what it has decided for each sample, for the history of a pixel.

use tuff_instrument::Row;
use tuff_isa::{Builder, Elem, StructField, Value, field};
use tuff_records::{Fate, Number, SampleEntry};
use tuff_spec::format::Numeric;
use tuff_spec::limits::COLOR_ATTACHMENTS;
use tuff_spec::state::Attachment;

use super::Work;
use crate::base::Argument;

/// A test's row has zero in the lanes that never met it, and else one of these.
const FAILED: u32 = 1;
const PASSED: u32 = 2;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct SampleProbe {
    pub bounds_test: Row,
    pub stencil_test: Row,
    pub depth_test: Row,
    /// These two count as tests: whether the shader kept the fragment, and the sample.
    pub discard_test: Row,
    pub coverage_test: Row,
    pub depth: Row,
    pub reference: Row,
    /// For each attachment: a test that passes wherever the shader has given it a colour, and that colour.
    pub has_colors: [Row; COLOR_ATTACHMENTS],
    pub colors: [[Row; 4]; COLOR_ATTACHMENTS],
    pub second_color: [Row; 4],
}

pub type FragmentProbe = [SampleProbe; 8];

/// Emits the stores to one sample's probe.
#[derive(Clone, Copy)]
pub struct ProbeWriter(Value);

impl ProbeWriter {
    pub fn new(b: &mut Builder, sample: Value) -> ProbeWriter {
        let (probe, offset) =
            (Argument::Work.field(b, field!(Work, probe)), b.imul(sample, size_of::<SampleProbe>() as u32));
        ProbeWriter(b.advance(probe, offset))
    }

    /// The other lanes keep what an earlier test has left.
    pub fn value(self, b: &mut Builder, field: StructField<SampleProbe, Row>, lanes: Value, value: Value) {
        let (old, bits) = (b.load_field(self.0, field), b.bitcast(value, Elem::I32));
        let new = b.select(lanes, bits, old);
        b.store_field(self.0, field, new);
    }

    pub fn test(self, b: &mut Builder, field: StructField<SampleProbe, Row>, lanes: Value, passes: Value) {
        let verdict = b.select(passes, PASSED, FAILED);
        self.value(b, field, lanes, verdict);
    }
}

impl SampleProbe {
    /// What a lane's sample has met. `attachments` are the pass's.
    pub fn entry(&self, index: u8, lane: usize, attachments: &[Attachment]) -> SampleEntry {
        // A sample that is lost meets no later test, so the order matters only among those of depth and stencil.
        let tests = [
            (&self.bounds_test, Fate::DepthBounds),
            (&self.stencil_test, Fate::Stencil),
            (&self.depth_test, Fate::Depth),
            (&self.discard_test, Fate::Discarded),
            (&self.coverage_test, Fate::Coverage),
        ];
        let verdict = |test: &Row| (test[lane] != 0).then_some(test[lane] == PASSED);
        let color = |(attachment, number): (&Attachment, u8)| {
            let numbers =
                self.colors[usize::from(number)].map(|row| match attachment.surface.format.info().numeric {
                    Numeric::Uint => Number::Unsigned(row[lane].into()),
                    Numeric::Sint => Number::Signed((row[lane] as i32).into()),
                    _ => Number::Float(f32::from_bits(row[lane])),
                });
            verdict(&self.has_colors[usize::from(number)]).map(|_| (number, numbers))
        };
        let second = self.second_color.map(|row| row[lane]);
        SampleEntry {
            index,
            fate: tests.iter().find(|(test, _)| test[lane] == FAILED).map_or(Fate::Passed, |&(_, fate)| fate),
            depth: verdict(&self.depth_test).map(|passes| (f32::from_bits(self.depth[lane]), passes)),
            stencil: verdict(&self.stencil_test).map(|passes| (self.reference[lane], passes)),
            colors: attachments.iter().zip(0..COLOR_ATTACHMENTS as u8).filter_map(color).collect(),
            second_color: (second != [0; 4]).then(|| second.map(f32::from_bits)),
        }
    }
}

//! `TUFF_DEBUG`: switches for finding a miscompile, and for testing the paths that few programs take.

use std::io::Write;
use std::sync::LazyLock;

use crate::setting;

macro_rules! switches {
    ($($name:ident $word:literal $meaning:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Switch { $(#[doc = $meaning] $name),* }

        impl Switch {
            /// Each switch, with its word and what it does.
            pub const TABLE: &[(Switch, &str, &str)] = &[$((Switch::$name, $word, $meaning)),*];
        }
    };
}

switches! {
    Print "print" "Prints the code to stderr after each pass";
    Verify "verify" "Runs the verifier after each pass, and names the first pass that it refuses";
    NoFold "no-fold" "No algebraic simplification. Constants and uniform values are still evaluated as such";
    NoGvn "no-gvn" "No global value numbering";
    NoLicm "no-licm" "No loop-invariant code motion";
    NoDce "no-dce" "No dead-code elimination";
    NoSimplifyCfg "no-simplify-cfg" "Empty blocks, and branches that a dominating one decides, stay";
    NoUnroll "no-unroll" "No loop unrolling";
    NoCopyProp "no-copy-prop" "Every load and store of an aggregate copies it";
    NoArrayOverlay "no-array-overlay" "Local arrays never share storage";
    NoConstLoads "no-const-loads" "Loads from read-only buffers stay where they are, as others do";
    NoLoadMerge "no-load-merge" "Loads of neighbouring elements stay apart";
    NoPair "no-pair" "No two warps run in step";
    EagerTwins "eager-twins" "Fragment routines run two warps in step from their first use, wherever they can";
    NoPacking "no-packing" "A warp never holds more than one workgroup";
    NoRayPackets "no-ray-packets" "Every ray is traced by itself";
    NoSchedule "no-schedule" "Machine instructions keep their order";
    NoHiZ "no-hiz" "No Hi-Z";
    NoHsr "no-hsr" "No hidden-surface removal";
    NoMerge "no-merge" "The warps of small primitives are shaded apart";
    Spill "spill" "The register allocator has as few registers as it can work with";
    SharedTextures "shared-textures" "Every texture instruction calls a shared routine";
    GeneralMemory "general-memory" "Every buffer is looked up at run time, and every access goes lane by lane";
    SmallBins "small-bins" "The bins hold 16 KiB for each worker, so they overflow within batches";
}

static SWITCHES: LazyLock<u32> = LazyLock::new(|| {
    let words: Vec<&str> = Switch::TABLE.iter().map(|row| row.1).collect();
    setting("TUFF_DEBUG", &format!("some of {}, separated by commas", words.join(", ")), parse).unwrap_or(0)
});

fn parse(text: &str) -> Option<u32> {
    let mut words = text.split([',', ';', ' ']).filter(|word| !word.is_empty());
    words.try_fold(0, |bits, word| {
        let bare = |word: &str| word.replace(['-', '_'], "").to_ascii_lowercase();
        let row = Switch::TABLE.iter().find(|row| bare(row.1) == bare(word));
        row.map(|row| bits | 1 << row.0 as u32).or((setting::truth(word) == Some(false)).then_some(bits))
    })
}

impl Switch {
    #[inline]
    pub fn is_on(self) -> bool {
        *SWITCHES >> self as u32 & 1 != 0
    }
}

/// Writes the code that a pass has left, if [`Switch::Print`] is on.
pub fn print_after(pass: &str, code: &dyn std::fmt::Display) {
    if Switch::Print.is_on() {
        // One write, so that the listings of several threads do not mix.
        let _ = std::io::stderr().write_all(format!("; after {pass}\n{code}\n").as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_come_in_any_case_and_with_any_joiner() {
        let both = 1 << Switch::NoGvn as u32 | 1 << Switch::Spill as u32;
        for text in ["no-gvn,spill", "Spill, NO_GVN,", "nogvn spill"] {
            assert_eq!(parse(text), Some(both), "{text}");
        }
        assert_eq!([parse("off"), parse("spill,no-such")], [Some(0), None]);
    }
}

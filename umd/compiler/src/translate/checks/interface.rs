//! Carries suspicion from one stage to the next. A suspect output gets a mark that interpolation keeps.

use tuff_isa::check::{CheckSite, SiteKind, Suspicion};
use tuff_isa::shader::slot;
use tuff_isa::{Elem, Stage, UNWRITTEN, Value};

use super::Translator;

impl Translator<'_> {
    /// Gives the word that is to be written to an output slot.
    pub(in super::super) fn mark_output(&mut self, slot: u8, word: Value) -> Value {
        if !self.follows_values() || slot >= slot::GENERIC || self.shader.stage == Stage::Fragment {
            return word;
        }
        let origin = self.origin_of(&[word]);
        if self.b.known(origin).is_some() {
            return word;
        }
        let is_suspect = self.b.ule(Suspicion::Undefined as u32, origin);
        let site = CheckSite { kind: SiteKind::Output, resource: slot.into(), ..CheckSite::default() };
        self.report(site, Some(is_suspect), None, &[origin]);
        let mark =
            if self.elem(word) == Elem::F32 { self.b.float(f32::NAN) } else { self.b.int(UNWRITTEN as i32) };
        self.b.select(is_suspect, mark, word)
    }

    /// Gives the word that was read from an input slot, with its origin.
    pub(in super::super) fn judge_input(&mut self, slot: u8, word: Value) -> Value {
        if !self.follows_values() || slot >= slot::GENERIC {
            return word;
        }
        let origin = if self.shader.stage == Stage::Vertex {
            let subject = format!("the vertex buffer of location {}", slot / 4);
            self.origin_if_unwritten(
                word,
                &CheckSite { kind: SiteKind::Access, subject, ..CheckSite::default() },
            )
        } else {
            let site =
                self.site(CheckSite { kind: SiteKind::Input, resource: slot.into(), ..CheckSite::default() });
            let is_marked = if self.elem(word) == Elem::F32 {
                self.b.fne(word, word)
            } else {
                self.b.ieq(word, UNWRITTEN)
            };
            self.b.select(is_marked, Suspicion::Undefined.at(site), 0)
        };
        self.suspect(word, origin)
    }
}

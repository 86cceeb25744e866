//! What the checker keeps of the command that is running.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tuff_instrument::{ReportEvent, Target};
use tuff_isa::check::{CheckSite, SiteKind, site_flag};
use tuff_isa::unit::Space;
use tuff_isa::{Shader, Stage};
use tuff_records::Side;

use super::invocation::Invocation;
use super::ranges::Touched;

/// A site's place must fit an access's tag. A command's further sites are not checked.
const MOST_SLOTS: usize = 1 << 15;
const KEPT_SHADERS: usize = 4096;

/// A site that the command has reached.
pub struct Slot {
    pub site: Arc<Site>,
    pub touched: Touched,
    /// The descriptor and the level that it used last, what they named, and whether nothing had written that.
    pub target: Option<((u64, u32, u32), Target, bool)>,
}

pub struct Site {
    /// Tells it from all others.
    pub key: u64,
    pub stage: Stage,
    workgroup_size: [u32; 3],
    pub subject: String,
    pub is_write: bool,
    pub is_atomic: bool,
    /// Its shader writes memory of this kind.
    pub may_race: bool,
    pub side: Arc<Side>,
}

/// A site, with the last command that reached it and its slot there.
type Known = Option<(Arc<Site>, u64, usize)>;

#[derive(Default)]
pub struct Command {
    pub text: Arc<str>,
    pub pass: u64,
    pub slots: Vec<Slot>,
    serial: u64,
    shaders: FxHashMap<u64, Vec<Known>>,
}

pub fn side_of(shader: &Shader, site: &CheckSite, action: &str) -> Side {
    Side {
        action: action.into(),
        shader: shader.describe(0),
        lines: site.lines.clone(),
        text: site.text.clone(),
        ..Side::default()
    }
}

impl Site {
    fn new(&ReportEvent { shader_id, shader, site: index, .. }: &ReportEvent) -> Site {
        let site = &shader.sites[index];
        let (is_write, is_atomic) = (site.has(site_flag::WRITES), site.has(site_flag::ATOMIC));
        let action = match (site.kind, is_write, is_atomic) {
            (SiteKind::Access | SiteKind::Image, true, true) => "updated atomically",
            (SiteKind::Access | SiteKind::Image, true, _) => "written",
            (SiteKind::Access | SiteKind::Image, ..) => "read",
            (SiteKind::Arrive, ..) => "reached",
            _ => "used",
        };
        let memory = |it: &CheckSite| (it.kind, it.space == Space::Shared);
        let is_written =
            shader.sites.iter().any(|other| other.has(site_flag::WRITES) && memory(other) == memory(site));
        Site {
            key: shader_id.wrapping_add(index as u64),
            stage: shader.stage,
            workgroup_size: shader.workgroup_size,
            subject: site.subject.clone(),
            is_write,
            is_atomic,
            may_race: is_written && !site.has(site_flag::CANNOT_RACE),
            side: side_of(shader, site, action).into(),
        }
    }
}

impl Command {
    /// Gives the slots of the one before.
    pub fn end(&mut self) -> Vec<Slot> {
        self.serial += 1;
        if self.shaders.len() > KEPT_SHADERS {
            self.shaders.clear();
        }
        std::mem::take(&mut self.slots)
    }

    #[inline]
    pub fn slot(&mut self, event: &ReportEvent) -> Option<usize> {
        let sites =
            self.shaders.entry(event.shader_id).or_insert_with(|| vec![None; event.shader.sites.len()]);
        let (site, serial, slot) =
            sites.get_mut(event.site)?.get_or_insert_with(|| (Site::new(event).into(), u64::MAX, 0));
        if *serial != self.serial {
            if self.slots.len() == MOST_SLOTS {
                return None;
            }
            (*serial, *slot) = (self.serial, self.slots.len());
            self.slots.push(Slot { site: site.clone(), touched: Touched::default(), target: None });
        }
        Some(*slot)
    }

    pub fn side(&self, slot: usize, invocation: Invocation) -> Side {
        let site = &self.slots[slot].site;
        let invocation = invocation.describe(site.stage, site.workgroup_size);
        Side { invocation, command: self.text.to_string(), ..(*site.side).clone() }
    }
}

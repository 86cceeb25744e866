//! Checks a warp's access to memory or to an image.

use std::ops::Range;

use tuff_instrument::{ReportEvent, Row, Target};
use tuff_isa::LANES;
use tuff_isa::check::{CheckSite, Suspicion, site_flag};
use tuff_isa::unit::Space;
use tuff_records::Finding;
use tuff_spec::check::{Check, UNWRITTEN};
use tuff_spec::layout::Surface;

use super::invocation::Invocation;
use super::order::Need;
use super::race::{Access, Request};
use super::{Checker, lanes_of};

/// The origin of a word of shared memory that nothing has written. A read gives it its own site.
pub const UNSET: u32 = u32::MAX;
const WORD: u64 = size_of::<u32>() as u64;
const MOST_ELEMENTS: usize = 4;

/// A warp's access, once its addresses are known.
struct Warp<'a> {
    slot: usize,
    /// The lanes that are within bounds.
    lanes: u8,
    addresses: [u64; LANES],
    elements: usize,
    bytes: u64,
    /// A row for each element, if it writes.
    values: Option<&'a [Row]>,
}

fn wide(rows: &[Row], lane: usize) -> u64 {
    u64::from(rows[0][lane]) | u64::from(rows[1][lane]) << 32
}

/// A texel of less than a word has only a part of the pattern, which says too little.
fn is_unwritten(event: &ReportEvent, surface: &Surface, place: [u32; 4]) -> bool {
    u64::from(surface.format.bytes()) >= WORD && (event.peek)(surface.block_address(place)) == Some(UNWRITTEN)
}

impl Checker {
    /// What the site's descriptor names, and whether that is an image of which nothing seems to be written.
    fn target(&mut self, event: &ReportEvent, slot: usize, level: u32) -> (Target, bool) {
        let key = (event.descriptor.0, event.descriptor.1, level);
        let known = &mut self.command.slots[slot].target;
        let (_, target, is_blank) =
            *known.insert(known.filter(|known| known.0 == key).unwrap_or_else(|| {
                let target = (event.target)(level);
                let is_blank = |surface: Surface| {
                    let [width, height, depth] = surface.extent.map(|side| side.saturating_sub(1));
                    [0, 1, 2].iter().all(|halves| {
                        is_unwritten(
                            event,
                            &surface,
                            [width * halves / 2, height * halves / 2, depth * halves / 2, 0],
                        )
                    })
                };
                (key, target, matches!(target, Target::Image(surface) if is_blank(surface)))
            }));
        (target, is_blank)
    }

    /// Gives nothing if the report is malformed, or names no memory.
    pub(super) fn access(&mut self, event: &ReportEvent, site: &CheckSite) -> Option<()> {
        let (slot, elements, bytes) = (
            self.command.slot(event)?,
            (site.count as usize).min(MOST_ELEMENTS),
            site.bytes.clamp(1, 8).into(),
        );
        let (place, data) = event.rows.split_at_checked(if site.space == Space::Global { 4 } else { 1 })?;
        let values = if site.has(site_flag::WRITES) { Some(data.get(..elements)?) } else { None };
        let mut warp =
            Warp { slot, lanes: event.lanes, addresses: place[0].map(u64::from), elements, bytes, values };
        let size = elements as u64 * bytes;
        let outside = |warp: &Warp, end: u64| {
            (0..LANES).fold(0, |lanes, lane| lanes | u8::from(warp.addresses[lane] + size > end) << lane)
                & warp.lanes
        };
        match site.space {
            Space::Shared => {
                warp.lanes &= !outside(&warp, WORD * self.shared_origins.len() as u64);
                self.follow_origins(event, site, &warp, data.get(elements..));
            }
            Space::Global => {
                warp.addresses = std::array::from_fn(|lane| wide(place, lane).min(u64::MAX / 2));
                self.check_pointers(event, site, &warp, &place[2..]);
            }
            _ => {
                let (Target::Buffer(range), _) = self.target(event, slot, 0) else { return None };
                let strays = outside(&warp, range.size);
                self.stray(event, slot, strays, 0, range.address, &|lane| {
                    let detail =
                        format!("{size} bytes at offset {} of {}", place[0][lane] as i32, range.size);
                    (format!("an access to {} is outside its descriptor's range", site.subject), detail)
                });
                (warp.lanes, warp.addresses) = (
                    warp.lanes & !strays,
                    warp.addresses.map(|offset| (range.address + offset).min(u64::MAX / 2)),
                );
            }
        }
        self.note(event, site, &warp);
        Some(())
    }

    /// A finding of `bounds` for some lanes. `describe` gives the summary and the detail of one.
    fn stray(
        &mut self,
        event: &ReportEvent,
        slot: usize,
        lanes: u8,
        kind: u64,
        address: u64,
        describe: &dyn Fn(usize) -> (String, String),
    ) {
        if lanes != 0 && self.has(Check::Bounds) {
            let (lane, key) = (lanes.trailing_zeros() as usize, [self.command.slots[slot].site.key, kind, 0]);
            self.findings.add(Check::Bounds, key, lanes.count_ones().into(), || {
                let ((summary, detail), invocation) =
                    (describe(lane), Invocation::of(event.shader.stage, event.identities, lane));
                Finding {
                    summary,
                    detail,
                    address,
                    sides: vec![self.command.side(slot, invocation)],
                    ..Finding::default()
                }
            });
        }
    }

    /// The buffers that hold an address.
    fn buffers_at(&self, address: u64) -> impl Iterator<Item = &Range<u64>> {
        let earlier =
            self.buffers[..self.buffers.partition_point(|(buffer, _)| buffer.start <= address)].iter().rev();
        earlier
            .take_while(move |(_, furthest)| *furthest > address)
            .map(|(buffer, _)| buffer)
            .filter(move |buffer| buffer.end > address)
    }

    /// An access must lie in the buffer that its pointer was derived from, or if that is in none, in any.
    fn check_pointers(&mut self, event: &ReportEvent, site: &CheckSite, warp: &Warp, bases: &[Row]) {
        let (size, mut good) = (warp.elements as u64 * warp.bytes, 0..0);
        for lane in lanes_of(if self.has(Check::Bounds) { warp.lanes } else { 0 }) {
            let (address, base) = (warp.addresses[lane], wide(bases, lane));
            let holds = |buffer: &Range<u64>| buffer.start <= address && address + size <= buffer.end;
            if !address.is_multiple_of(site.alignment.max(1).into()) {
                let words = |_| {
                    (
                        format!(
                            "a device address is no multiple of {}, as its access promises",
                            site.alignment
                        ),
                        format!("{address:#x}"),
                    )
                };
                self.stray(event, warp.slot, 1 << lane, 1, address, &words);
            }
            if good.contains(&base) && holds(&good) {
                continue;
            }
            let home = self.buffers_at(base).next().cloned();
            let found =
                self.buffers_at(if home.is_some() { base } else { address }).find(|it| holds(it)).cloned();
            match found {
                Some(buffer) => good = buffer,
                None => self.stray(
                    event,
                    warp.slot,
                    1 << lane,
                    2,
                    home.as_ref().map_or(address, |_| base),
                    &|_| {
                        let within = |home: &Range<u64>| {
                            format!(
                                "{size} bytes at offset {} of {}",
                                address as i64 - home.start as i64,
                                home.end - home.start
                            )
                        };
                        (
                            "a device address leaves its buffer".into(),
                            home.as_ref().map_or(format!("{size} bytes at {address:#x}"), within),
                        )
                    },
                ),
            }
        }
    }

    /// Shared memory keeps the origins of what is stored in it.
    fn follow_origins(&mut self, event: &ReportEvent, site: &CheckSite, warp: &Warp, stored: Option<&[Row]>) {
        let (own, is_atomic) = (Suspicion::Uninitialised.at(event.site as u32), site.has(site_flag::ATOMIC));
        for element in 0..warp.elements {
            let (mut found, stored) = ([0; LANES], stored.and_then(|rows| rows.get(element)));
            for lane in lanes_of(warp.lanes) {
                let first = ((warp.addresses[lane] + element as u64 * warp.bytes) / WORD) as usize;
                found[lane] =
                    if self.shared_origins[first] == UNSET { own } else { self.shared_origins[first] };
                if let Some(stored) = stored {
                    let kept = if site.has(site_flag::COMBINES) { found[lane] } else { 0 };
                    self.shared_origins[first..][..warp.bytes.div_ceil(WORD) as usize]
                        .fill(stored[lane].max(kept));
                }
            }
            if stored.is_none() || is_atomic {
                event.results[element].set(found);
            }
        }
    }

    /// A sampler is taken to read all of its view's first level and layer, and nothing else.
    pub(super) fn image(&mut self, event: &ReportEvent, site: &CheckSite) -> Option<()> {
        let (slot, first_lane) = (self.command.slot(event)?, event.lanes.trailing_zeros() as usize);
        let origin = if self.has(Check::Uninit) { Suspicion::Uninitialised.at(event.site as u32) } else { 0 };
        let level = event.rows.get(4).map_or(0, |levels| levels[first_lane]);
        let (Target::Image(surface), is_blank) = self.target(event, slot, level) else { return None };
        let ([x, y, z, layer, level_or_sample, values], false) = (
            event.rows.first_chunk().unwrap_or(&[[0; LANES]; 6]),
            event.rows.is_empty() || surface.format.is_compressed(),
        ) else {
            if self.has(Check::Sync) {
                self.command.slots[slot].touched.add(surface.address..surface.address + surface.layer_pitch);
            }
            event.results[0].set([if is_blank { origin } else { 0 }; LANES]);
            return Some(());
        };
        let values = site.has(site_flag::WRITES).then_some(std::slice::from_ref(values));
        let mut warp = Warp {
            slot,
            lanes: 0,
            addresses: [0; LANES],
            elements: 1,
            bytes: surface.format.bytes().into(),
            values,
        };
        let (mut found, [width, height, depth]) = ([0; LANES], surface.extent);
        let reads = origin != 0 && (values.is_none() || site.has(site_flag::ATOMIC));
        for lane in
            lanes_of(event.lanes).filter(|&lane| surface.samples > 1 || level_or_sample[lane] == level)
        {
            let place = [
                x[lane],
                y[lane],
                z[lane].wrapping_add(layer[lane]),
                if surface.samples > 1 { level_or_sample[lane] } else { 0 },
            ];
            if place
                .iter()
                .zip([width, height, depth, surface.samples.max(1).into()])
                .all(|(&at, end)| at < end)
            {
                (warp.lanes, warp.addresses[lane]) = (warp.lanes | 1 << lane, surface.block_address(place));
                found[lane] = if reads && is_unwritten(event, &surface, place) { origin } else { 0 };
            }
        }
        event.results[0].set(found);
        self.note(event, site, &warp);
        Some(())
    }

    /// Keeps the access for the check of later commands, and looks for a race with an earlier one of this command.
    fn note(&mut self, event: &ReportEvent, site: &CheckSite, warp: &Warp) {
        let (is_shared, is_atomic, stage) =
            (site.space == Space::Shared, site.has(site_flag::ATOMIC), event.shader.stage);
        let (checks_sync, own) = (self.has(Check::Sync), &mut self.command.slots[warp.slot]);
        if checks_sync && !is_shared {
            lanes_of(warp.lanes).for_each(|lane| {
                own.touched
                    .add(warp.addresses[lane]..warp.addresses[lane] + warp.elements as u64 * warp.bytes)
            });
        }
        let may_race = own.site.may_race;
        if !self.has(Check::Race) {
            return;
        }
        let first = Invocation::of(stage, event.identities, 0);
        let invocation = |lane: usize| {
            if stage.has_workgroups() {
                Invocation(first.0 + lane as u64)
            } else {
                Invocation::of(stage, event.identities, lane)
            }
        };
        // Elements of different sizes have cells of their own.
        let (shift, start) = (
            warp.bytes.max(1).ilog2().min(2),
            if is_shared { self.order.group.start } else { self.command_start },
        );
        let need = Need { sees_buffers: !is_shared, is_coherent: is_shared || site.has(site_flag::COHERENT) };
        for lane in lanes_of(warp.lanes).filter(|_| may_race) {
            let access = Access {
                invocation: invocation(lane),
                time: self.order.now,
                tag: (warp.slot as u16) << 1 | u16::from(is_atomic),
            };
            for element in 0..warp.elements {
                let (address, value) = (
                    warp.addresses[lane] + element as u64 * warp.bytes,
                    warp.values.map(|rows| rows[element][lane]),
                );
                let key =
                    (address >> shift) & (u64::MAX >> 4) | u64::from(shift << 1 | u32::from(is_shared)) << 60;
                if let Some((earlier, has_written)) =
                    self.shadow.access(key, &self.order, Request { access, value, start, need })
                {
                    self.race(site, [access, earlier], has_written, address);
                }
            }
        }
        if is_atomic {
            self.order.atomic(site, lanes_of(event.lanes).map(invocation));
        }
    }

    #[cold]
    fn race(&mut self, site: &CheckSite, accesses: [Access; 2], has_written: bool, address: u64) {
        let [Some(later), Some(earlier)] =
            accesses.map(|access| self.command.slots.get(access.slot()).map(|slot| &slot.site))
        else {
            return;
        };
        // The stages of a draw have no ids in common, and one may well follow from the other.
        if later.stage != earlier.stage && later.stage.bind_point() == tuff_spec::packet::BindPoint::Graphics
        {
            return;
        }
        let is_shared = site.space == Space::Shared;
        self.findings.add(
            Check::Race,
            [later.key.min(earlier.key), later.key.max(earlier.key), 0],
            1,
            || {
                let what = if has_written && later.is_write {
                    "write different values to"
                } else {
                    "read and write"
                };
                Finding {
                    summary: format!("two invocations {what} {}, and nothing orders them", later.subject),
                    detail: if is_shared { "in shared memory".into() } else { String::new() },
                    address: if is_shared { 0 } else { address },
                    sides: accesses.map(|access| self.command.side(access.slot(), access.invocation)).into(),
                    ..Finding::default()
                }
            },
        );
    }
}

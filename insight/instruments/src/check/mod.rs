//! The checker behind `tuff check`. It hears of every access and barrier, from one core and in one order.

mod accesses;
mod command;
mod findings;
mod history;
mod invocation;
mod order;
mod race;
mod ranges;

use std::ops::Range;
use std::sync::Arc;

use command::{Command, side_of};
use findings::Findings;
use history::{Entry, History};
use invocation::Invocation;
use order::Order;
use parking_lot::Mutex;
use ranges::Ranges;
use tuff_instrument::{DeviceState, Event, Instrument, Output, Probes, ReportEvent, Touch};
use tuff_isa::check::{CheckSite, SiteKind, Suspicion, site_flag};
use tuff_isa::{LANES, Stage};
use tuff_records::{Finding, Side};
use tuff_spec::check::{Check, SyncStage};

#[derive(Default)]
pub struct Checker {
    checks: u8,
    history: Arc<Mutex<History>>,
    queue: u64,
    submission: u64,
    /// The application's buffers, by their starts, each with the furthest end so far.
    buffers: Vec<(Range<u64>, u64)>,
    command: Command,
    /// What the command has touched without a shader.
    touches: Vec<(Touch, Vec<Range<u64>>)>,
    findings: Findings,
    order: Order,
    command_start: u32,
    shadow: race::Shadow,
    /// The origin of each word of shared memory.
    shared_origins: Vec<u32>,
    round: Round,
    /// The warps that have yet to leave the last barrier.
    leaving: u128,
}

/// The arrivals at a barrier that no warp has left.
#[derive(Default)]
struct Round {
    warps: u128,
    invocations: u32,
    first: Option<(usize, Invocation)>,
}

fn lanes_of(mask: u8) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| mask >> lane & 1 != 0)
}

fn sync_stage(stage: Stage) -> SyncStage {
    match stage {
        Stage::Fragment => SyncStage::Fragment,
        Stage::Compute => SyncStage::Compute,
        _ if (stage as usize) < Stage::GRAPHICS => SyncStage::Geometry,
        _ => SyncStage::Rays,
    }
}

impl Instrument for Checker {
    fn probes(&self) -> Probes {
        Probes::REPORTS | Probes::IN_ORDER
    }

    fn observe(&mut self, event: &Event, output: &mut Output) {
        match event {
            Event::Report(report) if report.lanes != 0 => self.report(report),
            Event::Listen(listen, buffers) => {
                self.submission = listen.submission;
                self.set_buffers(
                    buffers.iter().map(|it| it.address..it.address.saturating_add(it.size)).collect(),
                );
                if listen.is_synchronised {
                    self.history.lock().clear();
                }
            }
            &Event::Command { origin, is_in_pass } => {
                self.end_command();
                self.command.text = format!("{origin}, in submission {}", self.submission).into();
                if !is_in_pass {
                    self.command.pass = self.next_serial();
                }
            }
            Event::Touch(touch) if self.has(Check::Sync) => self.touch(touch),
            Event::Dependency(dependency) => self.history.lock().add_dependency(self.queue, dependency),
            Event::EndJob => {
                self.end_command();
                output.records.extend(std::mem::take(&mut self.findings).into_records());
            }
            _ => {}
        }
    }
}

impl Checker {
    pub fn new(checks: u8, device: &DeviceState) -> Checker {
        let history = device
            .get_or_init(|| Arc::new(Mutex::<History>::default()))
            .clone()
            .downcast()
            .unwrap_or_default();
        let mut checker = Checker { checks, history, ..Checker::default() };
        checker.queue = checker.next_serial();
        checker
    }

    fn has(&self, check: Check) -> bool {
        check.is_in(self.checks)
    }

    fn next_serial(&self) -> u64 {
        let mut history = self.history.lock();
        history.serial += 1;
        history.serial
    }

    fn set_buffers(&mut self, mut buffers: Vec<Range<u64>>) {
        buffers.sort_unstable_by_key(|buffer| buffer.start);
        let mut furthest = 0;
        let with_end = |buffer: Range<u64>| {
            furthest = buffer.end.max(furthest);
            (buffer, furthest)
        };
        self.buffers = buffers.into_iter().map(with_end).collect();
    }

    fn touch(&mut self, touch: &Touch) {
        let runs = (0..touch.count.into()).map(|index: u64| touch.first.address + index * touch.pitch);
        let runs = runs.map(|start| start..start + touch.first.size);
        match self.touches.iter_mut().find(|(known, _)| known.action == touch.action) {
            Some((_, ranges)) => ranges.extend(runs),
            None => self.touches.push((Touch { ..*touch }, runs.collect())),
        }
    }

    fn end_command(&mut self) {
        let (queue, pass, command) = (self.queue, self.command.pass, self.command.text.clone());
        let entry = |bytes, stage, is_write, is_atomic, side| Entry {
            bytes,
            stage,
            is_write,
            is_atomic,
            queue,
            pass,
            side,
            command: command.clone(),
        };
        let of_shaders = self.command.end().into_iter().map(|slot| {
            entry(
                slot.touched.into_ranges(),
                sync_stage(slot.site.stage),
                slot.site.is_write,
                slot.site.is_atomic,
                slot.site.side.clone(),
            )
        });
        let others = self.touches.drain(..).map(|(touch, ranges)| {
            entry(
                Ranges::new(ranges),
                touch.stage,
                touch.is_write,
                false,
                Side { action: touch.action.into(), ..Side::default() }.into(),
            )
        });
        let entries = of_shaders.chain(others).filter(|entry| !entry.bytes.is_empty()).collect();
        self.history.lock().add(entries, &mut |later, earlier, address, lack| {
            let [own, other] = [later, earlier].map(|entry| {
                let side = &entry.side;
                std::hash::BuildHasher::hash_one(
                    &rustc_hash::FxBuildHasher,
                    (&side.action, &side.shader, &side.lines, &side.text),
                )
            });
            self.findings.add(Check::Sync, [own, other, lack.len() as u64], 1, || {
                let verb = if later.is_write { "overwrites" } else { "reads" };
                let summary = format!(
                    "a command {verb} what an earlier one {}, {lack}",
                    if earlier.is_write { "wrote" } else { "read" }
                );
                let sides = [later, earlier]
                    .map(|entry| Side { command: entry.command.to_string(), ..(*entry.side).clone() });
                Finding { summary, address, sides: sides.into(), ..Finding::default() }
            });
        });
        self.shadow.trim();
        if self.order.now > u32::MAX / 2 {
            (self.order, self.shadow) = Default::default();
        }
        self.order.begin_command();
        self.command_start = self.order.now;
    }

    fn report(&mut self, event: &ReportEvent) {
        let (shader, site) = (event.shader, &event.shader.sites[event.site]);
        let invocation = |lane| Invocation::of(shader.stage, event.identities, lane);
        let first_lane = event.lanes.trailing_zeros() as usize;
        let warp = || 1u128 << (event.identities[3][0] % u128::BITS);
        match site.kind {
            SiteKind::Begin if !shader.stage.has_workgroups() || warp() == 1 => {
                self.order.begin_group(shader.stage.has_workgroups(), site.count);
                (self.round, self.leaving) = Default::default();
                let origin = if site.has(site_flag::CLEARS_SHARED_MEMORY) { 0 } else { accesses::UNSET };
                self.shared_origins.clear();
                self.shared_origins.resize(shader.shared_bytes.div_ceil(4) as usize, origin);
            }
            SiteKind::Access => _ = self.access(event, site),
            SiteKind::Image => _ = self.image(event, site),
            SiteKind::Index => {
                let (Some(slot), Some(indices)) = (self.command.slot(event), event.rows.first()) else {
                    return;
                };
                let key = [self.command.slots[slot].site.key, 0, 0];
                self.findings.add(Check::Bounds, key, event.lanes.count_ones().into(), || Finding {
                    summary: format!(
                        "an index is outside {}, which has {} elements",
                        site.subject, site.count
                    ),
                    detail: format!("as index {} is", indices[first_lane] as i32),
                    sides: vec![self.command.side(slot, invocation(first_lane))],
                    ..Finding::default()
                });
            }
            SiteKind::Use => lanes_of(event.lanes).for_each(|lane| _ = self.suspect_use(event, site, lane)),
            SiteKind::Arrive => {
                let Some(slot) = self.command.slot(event) else { return };
                self.round.warps |= warp();
                if self.round.first.get_or_insert((slot, invocation(first_lane))).0 == slot {
                    self.round.invocations += event.lanes.count_ones();
                }
            }
            SiteKind::Leave => {
                if self.leaving & warp() == 0 {
                    self.end_round(site, shader.invocations());
                }
                self.leaving &= !warp();
            }
            SiteKind::SubgroupBarrier => {
                lanes_of(event.lanes).for_each(|lane| self.order.subgroup_barrier(invocation(lane)))
            }
            SiteKind::Fence if site.has(site_flag::ATOMIC) => {
                self.order.atomic(site, lanes_of(event.lanes).map(invocation))
            }
            SiteKind::Fence => self.order.fence(site),
            _ => {}
        }
    }

    /// The first warp is leaving a barrier, so all that will come to it have.
    fn end_round(&mut self, site: &CheckSite, expected: u32) {
        let Round { warps, invocations, first } = std::mem::take(&mut self.round);
        self.leaving = warps;
        self.order.barrier(site);
        if let Some((slot, invocation)) = first.filter(|_| invocations < expected && self.has(Check::Barrier))
        {
            self.findings.add(Check::Barrier, [self.command.slots[slot].site.key, 0, 0], 1, || Finding {
                summary: "only part of a workgroup reaches a barrier".into(),
                detail: format!("{invocations} of {expected} invocations"),
                sides: vec![self.command.side(slot, invocation)],
                ..Finding::default()
            });
        }
    }

    fn suspect_use(&mut self, event: &ReportEvent, site: &CheckSite, lane: usize) -> Option<()> {
        let (origin, slot) = (event.rows.first()?[lane], self.command.slot(event)?);
        let source = event.shader.sites.get((origin & Suspicion::SITE_MASK) as usize)?;
        let check = if origin >= Suspicion::Uninitialised as u32 { Check::Uninit } else { Check::Nan };
        let key = [self.command.slots[slot].site.key, (origin & Suspicion::SITE_MASK).into(), 0];
        self.has(check).then(|| {
            self.findings.add(check, key, 1, || {
                let (value, action) = match (check, source.kind) {
                    (Check::Nan, _) => (format!("the result of {}", source.subject), "made"),
                    (_, kind) => (
                        format!("a value from {} that nothing wrote", source.subject),
                        if kind == SiteKind::Origin { "declared" } else { "read" },
                    ),
                };
                let own = self.command.side(slot, Invocation::of(event.shader.stage, event.identities, lane));
                let sides = vec![own, side_of(event.shader, source, action)];
                Finding { summary: format!("{value} {}", site.subject), sides, ..Finding::default() }
            })
        })
    }
}

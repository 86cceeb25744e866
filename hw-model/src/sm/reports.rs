//! The host's side of a core's log of reports, and what the descriptors in those name.

use std::cell::Cell;
use std::ops::Range;

use tuff_instrument::{Descriptors, ReportHeader, Reporter, Reports, Row, Sample, Target};
use tuff_isa::check::{CheckSite, SiteKind, site_flag};
use tuff_isa::shader::{Dimension, ResourceKind};
use tuff_isa::unit::Space;
use tuff_spec::descriptor::ImageDescriptor;
use tuff_spec::layout::Surface;

use crate::base::address_of_mut;
use crate::link::{Bindings, DescriptorUse, ReportUnit};
use crate::memory::{ADDRESS_LIMIT, SpaceGuard};

/// It has no unit until a run needs one.
#[derive(Default)]
pub struct ReportPort(Option<Box<ReportUnit>>);

impl ReportPort {
    /// Forgets the answers so far, and gives the unit's address.
    pub fn begin_run(&mut self, traced: Option<[u32; 3]>) -> u64 {
        let unit = self.0.get_or_insert_with(|| Box::new(bytemuck::Zeroable::zeroed()));
        unit.run = unit.run.wrapping_add(1).max(1);
        unit.traced = traced.unwrap_or([u32::MAX; 3]);
        self.lend()
    }

    pub fn lend(&mut self) -> u64 {
        self.0.as_deref_mut().map_or(0, address_of_mut)
    }

    /// `send` gets each stretch of the log that one shader has written, with the number of that callee.
    pub fn empty(&mut self, has_callees: bool, send: &mut dyn FnMut(u32, Reports)) {
        let Some(unit) = &mut self.0 else { return };
        let mut log = &unit.log[..std::mem::take(&mut unit.filled) as usize / size_of::<Row>()];
        while let Some((first, ..)) = ReportHeader::split(log) {
            let mut rest = if has_callees { log } else { &[] };
            while let Some((_, _, after)) =
                ReportHeader::split(rest).filter(|(it, ..)| it.callee == first.callee)
            {
                rest = after;
            }
            send(first.callee, Reports(&log[..log.len() - rest.len()]));
            log = rest;
        }
    }

    pub fn answer(&mut self, index: usize, ask: &mut dyn FnMut(&Sample)) {
        let answer = &mut self.0.as_mut().expect("only a routine that reports asks").answers[index];
        let sample = Sample { site: answer.site as usize, element: answer.element, origin: Cell::new(0) };
        ask(&sample);
        answer.origin = sample.origin.get();
    }
}

/// A shader with its descriptors.
pub struct Bound<'a> {
    pub space: &'a SpaceGuard<'a>,
    pub bindings: &'a Bindings,
}

impl Bound<'_> {
    pub fn reporter(&self) -> Reporter<'_> {
        let program = &self.bindings.program;
        Reporter {
            shader_id: program.id as u64,
            shader: &program.shader,
            serial: self.bindings.serial,
            descriptors: self,
        }
    }

    /// Nothing for a descriptor that is null or garbage.
    fn buffer(&self, index: u16, element: u32) -> Option<tuff_spec::descriptor::Range> {
        let (_, range) = self.bindings.buffer_descriptor(self.space, index, element).ok()?;
        (range.address != 0).then_some(range)
    }

    /// One level of a view.
    pub fn image(&self, index: u16, element: u32, level: u32) -> Option<Surface> {
        let resource = self.bindings.program.shader.resources.get(usize::from(index))?;
        let image: ImageDescriptor = self.bindings.descriptor(self.space, index, element).ok()?;
        if image.format.is_none() {
            return None;
        } else if resource.dimension == Dimension::Buffer {
            let (address, format, width) = (image.address, image.format, image.layout.extent[0]);
            let pitch = u64::from(width) * u64::from(format.bytes());
            let [row_pitch, sample_pitch, layer_pitch] = [pitch; 3];
            return Some(Surface {
                address,
                format,
                extent: [width, 1, 1],
                samples: 1,
                row_pitch,
                sample_pitch,
                layer_pitch,
            });
        }
        let level = if resource.is_multisampled { 0 } else { level };
        let is_valid =
            image.layout.is_within_limits() && level < image.levels.into() && image.address < ADDRESS_LIMIT;
        let whole = is_valid.then(|| {
            image.layout.surfaces(image.address).nth(usize::from(image.first_level) + level as usize)
        })??;
        let is_volume = resource.dimension == Dimension::D3 && !image.is_sliced;
        Some(if is_volume { whole } else { whole.layers(image.first_layer.into(), image.layers.into()) })
    }
}

impl Descriptors for Bound<'_> {
    fn target(&self, site: &CheckSite, element: u32, level: u32) -> Target {
        let target = match site.kind {
            SiteKind::Access => self.buffer(site.resource as u16, element).map(Target::Buffer),
            _ => self.image(site.resource as u16, element, level).map(Target::Image),
        };
        target.unwrap_or_default()
    }

    fn may_write(&self, bytes: Range<u64>) -> bool {
        let (program, shader) = (&self.bindings.program, &self.bindings.program.shader);
        let reaches = |&DescriptorUse { resource, index, .. }: &DescriptorUse| {
            let Some(element) = index else { return true };
            let written = match shader.resources[usize::from(resource)].kind {
                ResourceKind::Buffer => self.buffer(resource, element).map(|it| (it.address, it.size)),
                _ => self.image(resource, element, 0).and_then(|it| Some((it.address, it.size()?))),
            };
            written.is_some_and(|(start, size)| start < bytes.end && bytes.start < start.saturating_add(size))
        };
        shader.sites.iter().any(|site| site.space == Space::Global && site.has(site_flag::WRITES))
            || program.descriptor_uses.iter().filter(|it| it.is_written).any(reaches)
    }

    fn peek(&self, address: u64) -> Option<u32> {
        self.space.span(address, size_of::<u32>() as u64).ok()?.read(0)
    }
}

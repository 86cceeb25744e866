//! The commands that bind and push descriptors.

use ash::vk;
use smallvec::{SmallVec, smallvec};
use tuff_spec::Wire;
use tuff_spec::descriptor::Range;
use tuff_spec::packet::{BindPoint, BindTable, Stage};

use super::{Recorder, Stream};
use crate::abi::{In, TemplateData};
use crate::descriptor::{
    self, DescriptorSet, PipelineLayout, SetLayout, Target, UpdateTemplate, dynamic_table,
};
use crate::error::{Result, misuse};
use crate::physical::limits::{DESCRIPTOR_BUFFERS, DESCRIPTOR_SETS};
use crate::translate::{Translate, indices_below, stage_flag};

/// The bind points that have any of these stages.
fn bind_points(stages: vk::ShaderStageFlags) -> impl Iterator<Item = vk::PipelineBindPoint> {
    use vk::PipelineBindPoint as Point;
    let has = move |point: BindPoint| {
        Stage::ALL.iter().any(|&stage| stage.bind_point() == point && stages.contains(stage_flag(stage)))
    };
    [Point::GRAPHICS, Point::COMPUTE, Point::RAY_TRACING_KHR]
        .into_iter()
        .filter(move |point| point.translate().is_ok_and(has))
}

/// Copies a set's table into the command buffer.
fn store_copy(stream: &mut Stream, set: &DescriptorSet) -> Result<Range> {
    let mut bytes: SmallVec<[u8; 512]> = smallvec![0; set.table.size() as usize];
    set.table.read(0, &mut bytes);
    stream.store(&bytes)
}

impl Recorder {
    pub fn bind_descriptor_sets2(&mut self, info: &In<vk::BindDescriptorSetsInfoKHR>) -> Result {
        bind_points(info.stage_flags).try_for_each(|point| {
            self.bind_descriptor_sets(point, info.first_set, info.sets()?, info.offsets()?)
        })
    }

    pub fn push_descriptors2(&mut self, info: &In<vk::PushDescriptorSetInfoKHR>) -> Result {
        bind_points(info.stage_flags)
            .try_for_each(|point| self.push_descriptors(point, info.get_layout()?, info.set, info.writes()?))
    }

    pub fn push_descriptors_by_template2(
        &mut self,
        info: &In<vk::PushDescriptorSetWithTemplateInfoKHR>,
    ) -> Result {
        self.push_descriptors_by_template(info.template()?, info.get_layout()?, info.set, info.get_data()?)
    }

    pub fn bind_descriptor_sets(
        &mut self,
        bind_point: vk::PipelineBindPoint,
        first: u32,
        sets: &[In<vk::DescriptorSet>],
        mut offsets: &[u32],
    ) -> Result {
        let bind_point = bind_point.translate()?;
        for (index, set) in indices_below(first, sets.len(), DESCRIPTOR_SETS, "descriptor sets")?.zip(sets) {
            // Layouts with independent sets may have holes.
            if set.optional().is_none() && self.behaviour.accepts_null_sets {
                continue;
            }
            let set = set.get()?;
            self.bind_table(bind_point, index as u8, set.table.range());
            let own_offsets = offsets.split_off(..set.layout.dynamic_buffers as usize);
            let own_offsets =
                own_offsets.ok_or_else(|| misuse!("there are too few dynamic offsets for {set}"))?;
            if !own_offsets.is_empty() {
                let table = self.store_dynamic_buffers(set, own_offsets)?;
                self.bind_table(bind_point, dynamic_table(index as u8), table);
            }
        }
        Ok(())
    }

    fn bind_table(&mut self, bind_point: BindPoint, index: u8, table: Range) {
        self.state.bound_sets[bind_point as usize] |= 1 << (usize::from(index) % DESCRIPTOR_SETS);
        let shadow = &mut self.shadow.tables[bind_point as usize][usize::from(index)];
        self.stream.push_changed(shadow, BindTable { bind_point, index, table });
    }

    fn store_dynamic_buffers(&mut self, set: &DescriptorSet, offsets: &[u32]) -> Result<Range> {
        let mut table: SmallVec<[u8; 8 * Range::SIZE]> = smallvec![0; offsets.len() * Range::SIZE];
        let buffers = set.dynamic_buffers.lock();
        for ((buffer, &offset), bytes) in buffers.iter().zip(offsets).zip(table.chunks_mut(Range::SIZE)) {
            buffer.at(offset).encode(bytes);
        }
        self.stream.store(&table)
    }

    pub fn push_descriptors(
        &mut self,
        bind_point: vk::PipelineBindPoint,
        layout: &PipelineLayout,
        index: u32,
        writes: &[In<vk::WriteDescriptorSet>],
    ) -> Result {
        self.push_set(bind_point.translate()?, layout, index, &|target| {
            writes.iter().try_for_each(|write| descriptor::write_to(target, write))
        })
    }

    pub fn push_descriptors_by_template(
        &mut self,
        template: &UpdateTemplate,
        layout: &PipelineLayout,
        index: u32,
        data: TemplateData,
    ) -> Result {
        self.push_set(template.bind_point.translate()?, layout, index, &|target| {
            template.write_to(target, data)
        })
    }

    /// Pushes add up in a set of the recorder's own, and each binds a copy of it.
    fn push_set(
        &mut self,
        bind_point: BindPoint,
        layout: &PipelineLayout,
        index: u32,
        update: &dyn Fn(Target) -> Result,
    ) -> Result {
        let layout = layout.set(index)?;
        let place = &mut self.state.pushed[bind_point as usize];
        let set = match place.take().filter(|set| set.layout.is_like(layout)) {
            Some(set) => place.insert(set),
            None => place.insert(DescriptorSet::new(self.stream.gpu(), layout, 0)?),
        };
        update(Target { set, name: &"the set of push descriptors" })?;
        let table = store_copy(&mut self.stream, set)?;
        self.bind_table(bind_point, index as u8, table);
        Ok(())
    }

    pub fn bind_descriptor_buffers(&mut self, buffers: &[vk::DescriptorBufferBindingInfoEXT]) -> Result {
        indices_below(0, buffers.len(), DESCRIPTOR_BUFFERS as usize, "descriptor buffer bindings")?;
        self.state.descriptor_buffers = buffers.iter().map(|buffer| buffer.address).collect();
        Ok(())
    }

    pub fn set_descriptor_buffer_offsets(
        &mut self,
        bind_point: vk::PipelineBindPoint,
        layout: &PipelineLayout,
        first: u32,
        buffers: &[u32],
        offsets: &[u64],
    ) -> Result {
        for ((&buffer, &offset), index) in buffers.iter().zip(offsets).zip(first..) {
            let start = self.state.descriptor_buffers.get(buffer as usize);
            let start = start.ok_or_else(|| misuse!("no descriptor buffer is bound to binding {buffer}"))?;
            let table = Range {
                address: start.wrapping_add(offset),
                size: SetLayout::size_in_buffer(layout.set(index)?),
            };
            self.bind_table(bind_point.translate()?, index as u8, table);
        }
        Ok(())
    }

    pub fn set_descriptor_buffer_offsets2(
        &mut self,
        info: &In<vk::SetDescriptorBufferOffsetsInfoEXT>,
    ) -> Result {
        let layout = info.get_layout()?;
        bind_points(info.stage_flags).try_for_each(|point| {
            self.set_descriptor_buffer_offsets(
                point,
                layout,
                info.first_set,
                info.buffers()?,
                info.get_offsets()?,
            )
        })
    }

    pub fn bind_embedded_samplers(
        &mut self,
        bind_point: vk::PipelineBindPoint,
        layout: &PipelineLayout,
        index: u32,
    ) -> Result {
        let samplers = DescriptorSet::new(self.stream.gpu(), layout.set(index)?, 0)?;
        let table = store_copy(&mut self.stream, &samplers)?;
        self.bind_table(bind_point.translate()?, index as u8, table);
        Ok(())
    }

    pub fn bind_embedded_samplers2(
        &mut self,
        info: &In<vk::BindDescriptorBufferEmbeddedSamplersInfoEXT>,
    ) -> Result {
        bind_points(info.stage_flags)
            .try_for_each(|point| self.bind_embedded_samplers(point, info.get_layout()?, info.set))
    }
}

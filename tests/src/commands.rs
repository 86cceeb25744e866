//! Command buffers.

use std::cell::Cell;
use std::ops::Range;

use ash::prelude::VkResult;
use bytemuck::Pod;

use crate::{Buffer, Event, Gpu, Image, Pass, Pipeline, Queries, Submit, vk};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
const ALL_STAGES: vk::PipelineStageFlags = vk::PipelineStageFlags::ALL_COMMANDS;

/// A command buffer that is being recorded.
pub struct Commands<'g> {
    pub raw: vk::CommandBuffer,
    pub(crate) gpu: &'g Gpu,
    /// The layout of the pipeline that was bound last.
    layout: Cell<vk::PipelineLayout>,
}

/// A finished command buffer, which can be run any number of times.
#[derive(Clone, Copy)]
pub struct Recording<'g> {
    pub raw: vk::CommandBuffer,
    gpu: &'g Gpu,
}

impl Recording<'_> {
    /// Submits it and waits.
    pub fn run(&self) {
        self.gpu.submit(&Submit { recordings: &[*self], ..Submit::default() }).wait();
    }
}

impl Gpu {
    /// Records, submits and waits.
    pub fn run(&self, record: impl FnOnce(&Commands)) {
        self.record(record).run();
    }

    pub fn record(&self, record: impl FnOnce(&Commands)) -> Recording<'_> {
        self.try_record(record).expect("end_command_buffer")
    }

    pub fn try_record(&self, record: impl FnOnce(&Commands)) -> VkResult<Recording<'_>> {
        let commands = self.begin(vk::CommandBufferLevel::PRIMARY, None);
        record(&commands);
        commands.end()
    }

    /// Records a secondary buffer, for use outside a pass or in the first subpass of one.
    pub fn record_secondary(&self, pass: Option<&Pass>, record: impl FnOnce(&Commands)) -> Recording<'_> {
        let commands = self.begin(vk::CommandBufferLevel::SECONDARY, pass);
        record(&commands);
        commands.end().expect("end_command_buffer")
    }

    fn begin(&self, level: vk::CommandBufferLevel, pass: Option<&Pass>) -> Commands<'_> {
        let pool =
            create!(self, create_command_pool, destroy_command_pool, vk::CommandPoolCreateInfo::default());
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level).command_buffer_count(1);
        // SAFETY: the pool is new.
        let raw =
            unsafe { self.device.allocate_command_buffers(&info) }.expect("allocate_command_buffers")[0];
        let mut inherited = vk::CommandBufferInheritanceInfo::default();
        let mut flags = vk::CommandBufferUsageFlags::empty();
        if let Some(pass) = pass {
            inherited.render_pass = pass.raw;
            flags = vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE;
        }
        let info = vk::CommandBufferBeginInfo::default().flags(flags).inheritance_info(&inherited);
        let commands = Commands { raw, gpu: self, layout: Cell::default() };
        record!(commands, begin_command_buffer(&info)).expect("begin_command_buffer");
        commands
    }
}

fn full_barrier() -> [vk::MemoryBarrier<'static>; 1] {
    use vk::AccessFlags as Access;
    let all = Access::MEMORY_READ | Access::MEMORY_WRITE;
    [vk::MemoryBarrier::default().src_access_mask(Access::MEMORY_WRITE).dst_access_mask(all)]
}

/// Binding and synchronisation.
impl<'g> Commands<'g> {
    fn end(self) -> VkResult<Recording<'g>> {
        record!(self, end_command_buffer()).map(|()| Recording { raw: self.raw, gpu: self.gpu })
    }

    /// Orders all before it against all after it, the host included.
    pub(crate) fn barrier(&self) {
        let (after, flags) = (ALL_STAGES | vk::PipelineStageFlags::HOST, vk::DependencyFlags::empty());
        record!(self, cmd_pipeline_barrier(ALL_STAGES, after, flags, &full_barrier(), &[], &[]));
    }

    pub fn transition(&self, image: &Image, from: vk::ImageLayout, to: vk::ImageLayout) {
        let barrier = vk::ImageMemoryBarrier::default().image(image.raw).subresource_range(image.whole());
        let (barriers, flags) = ([barrier.old_layout(from).new_layout(to)], vk::DependencyFlags::empty());
        record!(self, cmd_pipeline_barrier(ALL_STAGES, ALL_STAGES, flags, &full_barrier(), &[], &barriers));
    }

    pub fn set_event(&self, event: &Event) {
        record!(self, cmd_set_event(event.raw, ALL_STAGES));
    }

    /// Waits for an event that these stages, or the host, will set.
    pub fn wait_event(&self, event: &Event, set_by: vk::PipelineStageFlags) {
        record!(self, cmd_wait_events(&[event.raw], set_by, ALL_STAGES, &full_barrier(), &[], &[]));
    }

    pub fn execute(&self, secondary: &Recording) {
        record!(self, cmd_execute_commands(&[secondary.raw]));
    }

    /// Binds a pipeline, its resources and its vertex buffers.
    pub fn bind(&self, pipeline: &Pipeline) {
        self.bind_at(pipeline, &[]);
    }

    /// The same, with the offsets of its dynamic buffers.
    pub fn bind_at(&self, pipeline: &Pipeline, offsets: &[u32]) {
        self.layout.set(pipeline.layout);
        record!(self, cmd_bind_pipeline(pipeline.bind_point, pipeline.raw));
        if let Some(set) = pipeline.set {
            record!(self, cmd_bind_descriptor_sets(pipeline.bind_point, pipeline.layout, 0, &[set], offsets));
        }
        for (&buffer, binding) in pipeline.vertex_buffers.iter().zip(0..) {
            record!(self, cmd_bind_vertex_buffers(binding, &[buffer], &[0]));
        }
    }

    /// Sets push constants from this byte on.
    pub fn push<T: Pod>(&self, offset: u32, value: &T) {
        let stages = vk::ShaderStageFlags::ALL;
        record!(self, cmd_push_constants(self.layout.get(), stages, offset, bytemuck::bytes_of(value)));
    }

    pub fn dispatch(&self, [x, y, z]: [u32; 3]) {
        record!(self, cmd_dispatch(x, y, z));
        self.barrier();
    }

    pub fn dispatch_indirect(&self, arguments: &Buffer) {
        record!(self, cmd_dispatch_indirect(arguments.raw, 0));
        self.barrier();
    }
}

/// Drawing.
impl Commands<'_> {
    pub fn render(&self, pass: &Pass, body: impl FnOnce()) {
        self.render_with(pass, pass.area(), vk::SubpassContents::INLINE, body);
    }

    pub fn render_with(
        &self,
        pass: &Pass,
        area: vk::Rect2D,
        contents: vk::SubpassContents,
        body: impl FnOnce(),
    ) {
        let clears: Vec<_> = pass.attachments.iter().map(|each| each.clear).collect();
        let info = vk::RenderPassBeginInfo::default().render_pass(pass.raw).framebuffer(pass.framebuffer);
        record!(self, cmd_begin_render_pass(&info.render_area(area).clear_values(&clears), contents));
        body();
        record!(self, cmd_end_render_pass());
        self.barrier();
    }

    pub fn next_subpass(&self) {
        record!(self, cmd_next_subpass(vk::SubpassContents::INLINE));
    }

    /// Clears part of the subpass's first colour attachment.
    pub fn clear_rect(&self, rect: vk::Rect2D, color: [f32; 4]) {
        let clear_value = vk::ClearValue { color: vk::ClearColorValue { float32: color } };
        let clear =
            vk::ClearAttachment::default().aspect_mask(vk::ImageAspectFlags::COLOR).clear_value(clear_value);
        record!(self, cmd_clear_attachments(&[clear], &[vk::ClearRect::default().rect(rect).layer_count(1)]));
    }

    pub fn set_scissor(&self, scissor: vk::Rect2D) {
        record!(self, cmd_set_scissor(0, &[scissor]));
    }

    pub fn set_blend_constants(&self, constants: [f32; 4]) {
        record!(self, cmd_set_blend_constants(&constants));
    }

    pub fn draw(&self, vertices: Range<u32>) {
        self.draw_instanced(vertices, 0..1);
    }

    pub fn draw_meshlets(&self, [x, y, z]: [u32; 3]) {
        let table = ash::ext::mesh_shader::Device::new(&self.gpu.instance, &self.gpu.device);
        record!(self, table, cmd_draw_mesh_tasks_ext(x, y, z));
    }

    pub fn draw_instanced(&self, vertices: Range<u32>, instances: Range<u32>) {
        let (count, instance_count) = (vertices.len() as u32, instances.len() as u32);
        record!(self, cmd_draw(count, instance_count, vertices.start, instances.start));
    }

    /// Binds a new index buffer of `u8`, `u16` or `u32`.
    pub fn bind_indices<T: Pod>(&self, indices: &[T]) {
        let kind = match size_of::<T>() {
            1 => vk::IndexType::UINT8_EXT,
            2 => vk::IndexType::UINT16,
            _ => vk::IndexType::UINT32,
        };
        let buffer = self.gpu.buffer(indices);
        record!(self, cmd_bind_index_buffer(buffer.raw, 0, kind));
    }

    pub fn draw_indexed<T: Pod>(&self, indices: &[T], vertex_offset: i32) {
        self.bind_indices(indices);
        self.draw_bound_indices(indices.len(), vertex_offset);
    }

    pub fn draw_bound_indices(&self, count: usize, vertex_offset: i32) {
        record!(self, cmd_draw_indexed(count as u32, 1, 0, vertex_offset, 0));
    }

    /// Makes a draw for each `stride` bytes of the buffer.
    pub fn draw_indirect(&self, arguments: &Buffer, stride: u32) {
        record!(self, cmd_draw_indirect(arguments.raw, 0, arguments.size as u32 / stride, stride));
    }

    pub fn draw_indexed_indirect(&self, arguments: &Buffer, stride: u32) {
        record!(self, cmd_draw_indexed_indirect(arguments.raw, 0, arguments.size as u32 / stride, stride));
    }
}

/// Stream-out and queries.
impl Commands<'_> {
    fn stream_out_table(&self) -> ash::ext::transform_feedback::Device {
        ash::ext::transform_feedback::Device::new(&self.gpu.instance, &self.gpu.device)
    }

    /// Captures what `body` draws. A counter holds the byte at which the first buffer goes on.
    pub fn stream_out(&self, buffers: &[Buffer], counter: Option<&Buffer>, body: impl FnOnce()) {
        let (table, none) = (self.stream_out_table(), std::ptr::null());
        for (buffer, binding) in buffers.iter().zip(0..) {
            record!(self, table, cmd_bind_transform_feedback_buffers_ext(binding, 1, &buffer.raw, &0, none));
        }
        let counter = counter.map_or(vk::Buffer::null(), |counter| counter.raw);
        record!(self, table, cmd_begin_transform_feedback_ext(0, 1, &counter, none));
        body();
        record!(self, table, cmd_end_transform_feedback_ext(0, 1, &counter, none));
    }

    /// Draws as many vertices of `stride` bytes as a stream-out counter says were captured.
    pub fn draw_captured(&self, counter: &Buffer, stride: u32) {
        let table = self.stream_out_table();
        record!(self, table, cmd_draw_indirect_byte_count_ext(1, 0, counter.raw, 0, 0, stride));
    }

    pub fn reset_queries(&self, queries: &Queries) {
        record!(self, cmd_reset_query_pool(queries.raw, 0, queries.count));
    }

    pub fn query(&self, queries: &Queries, index: u32, body: impl FnOnce()) {
        record!(self, cmd_begin_query(queries.raw, index, queries.control));
        body();
        record!(self, cmd_end_query(queries.raw, index));
    }

    pub fn query_stream(&self, queries: &Queries, index: u32, stream: u32, body: impl FnOnce()) {
        let table = self.stream_out_table();
        record!(self, table, cmd_begin_query_indexed_ext(queries.raw, index, queries.control, stream));
        body();
        record!(self, table, cmd_end_query_indexed_ext(queries.raw, index, stream));
    }

    pub fn timestamp(&self, queries: &Queries, index: u32) {
        record!(self, cmd_write_timestamp(vk::PipelineStageFlags::BOTTOM_OF_PIPE, queries.raw, index));
    }

    /// Spreads the results evenly over the buffer.
    pub fn copy_query_results(&self, queries: &Queries, to: &Buffer, flags: vk::QueryResultFlags) {
        let stride = to.size as u64 / u64::from(queries.count);
        record!(self, cmd_copy_query_pool_results(queries.raw, 0, queries.count, to.raw, 0, stride, flags));
        self.barrier();
    }
}

/// Transfers.
impl Commands<'_> {
    pub fn fill(&self, buffer: &Buffer, bytes: Range<u64>, word: u32) {
        record!(self, cmd_fill_buffer(buffer.raw, bytes.start, bytes.end - bytes.start, word));
        self.barrier();
    }

    pub fn update(&self, buffer: &Buffer, offset: u64, words: &[u32]) {
        record!(self, cmd_update_buffer(buffer.raw, offset, bytemuck::cast_slice(words)));
        self.barrier();
    }

    pub fn copy_buffer(&self, from: &Buffer, to: &Buffer, regions: &[vk::BufferCopy]) {
        record!(self, cmd_copy_buffer(from.raw, to.raw, regions));
        self.barrier();
    }

    pub fn copy_to_image(&self, from: &Buffer, to: &Image, region: vk::BufferImageCopy) {
        record!(self, cmd_copy_buffer_to_image(from.raw, to.raw, GENERAL, &[region]));
        self.barrier();
    }

    pub fn copy_to_buffer(&self, from: &Image, to: &Buffer, region: vk::BufferImageCopy) {
        record!(self, cmd_copy_image_to_buffer(from.raw, GENERAL, to.raw, &[region]));
        self.barrier();
    }

    pub fn copy_image(&self, from: &Image, to: &Image, region: vk::ImageCopy) {
        record!(self, cmd_copy_image(from.raw, GENERAL, to.raw, GENERAL, &[region]));
        self.barrier();
    }

    pub fn blit(&self, from: &Image, to: &Image, region: vk::ImageBlit, filter: vk::Filter) {
        record!(self, cmd_blit_image(from.raw, GENERAL, to.raw, GENERAL, &[region], filter));
        self.barrier();
    }

    pub fn resolve(&self, from: &Image, to: &Image) {
        let region = vk::ImageResolve::default().src_subresource(from.level(0)).dst_subresource(to.level(0));
        let region = region.extent(from.region(0).image_extent);
        record!(self, cmd_resolve_image(from.raw, GENERAL, to.raw, GENERAL, &[region]));
        self.barrier();
    }

    pub fn clear_color(&self, image: &Image, color: [f32; 4]) {
        let color = vk::ClearColorValue { float32: color };
        record!(self, cmd_clear_color_image(image.raw, GENERAL, &color, &[image.whole()]));
        self.barrier();
    }

    pub fn clear_depth(&self, image: &Image, depth: f32, stencil: u32) {
        let value = vk::ClearDepthStencilValue { depth, stencil };
        record!(self, cmd_clear_depth_stencil_image(image.raw, GENERAL, &value, &[image.whole()]));
        self.barrier();
    }
}

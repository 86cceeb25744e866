//! The table of commands that are recorded in a command buffer.

use ash::vk::{API_VERSION_1_0, API_VERSION_1_1, API_VERSION_1_2, API_VERSION_1_3};

use super::Gate::{Adopted, Core, Extension, Promoted, Promoted14};
use super::{Group, nothing_to_do};
use crate::dispatch::entry::commands;
use crate::extensions::Extension::*;

pub const RECORDING: &[Group] = commands! {
    Core(API_VERSION_1_0) => {
        vkCmdBindPipeline(cmd, bind_point, pipeline) records bind_named_pipeline(pipeline);
        vkCmdBindDescriptorSets(cmd, bind_point, layout, first, set_count, sets, offset_count, offsets)
            records bind_descriptor_sets(bind_point, first, sets[set_count], offsets[offset_count]);
        vkCmdPushConstants(cmd, layout, stages, offset, size, data) records push_constants(offset, data[size]);
        vkCmdBindIndexBuffer(cmd, buffer, offset, kind) records bind_index_buffer(buffer, offset, kind);
        vkCmdBindVertexBuffers(cmd, first, count, buffers, offsets)
            records bind_vertex_buffers(first, buffers[count], offsets[count]);

        vkCmdSetViewport(cmd, first, count, viewports) records set_viewports(first, viewports[count]);
        vkCmdSetScissor(cmd, first, count, scissors) records set_scissors(first, scissors[count]);
        vkCmdSetLineWidth(cmd, width) records set_line_width(width);
        vkCmdSetDepthBias(cmd, constant, clamp, slope) records set_depth_bias(constant, clamp, slope);
        vkCmdSetBlendConstants(cmd, color) records set_blend_constants(color);
        vkCmdSetDepthBounds(cmd, min, max) records set_depth_bounds(min, max);
        vkCmdSetStencilCompareMask(cmd, faces, mask) records set_stencil_compare_mask(faces, mask);
        vkCmdSetStencilWriteMask(cmd, faces, mask) records set_stencil_write_mask(faces, mask);
        vkCmdSetStencilReference(cmd, faces, value) records set_stencil_reference(faces, value);

        vkCmdBeginRenderPass(cmd, info, contents) records begin_render_pass(info);
        vkCmdNextSubpass(cmd, contents) records next_subpass();
        vkCmdEndRenderPass(cmd) records end_render_pass();
        vkCmdClearAttachments(cmd, count, attachments, rect_count, rects)
            records clear_attachments(attachments[count], rects[rect_count]);
        vkCmdExecuteCommands(cmd, count, buffers) records execute(buffers[count]);

        vkCmdDraw(cmd, count, instances, first, first_instance) records draw(count, instances, first, first_instance);
        vkCmdDrawIndexed(cmd, count, instances, first, vertex_offset, first_instance)
            records draw_indexed(count, instances, first, vertex_offset, first_instance);
        vkCmdDrawIndirect(cmd, buffer, offset, count, stride) records draw_indirect(buffer, offset, count, stride);
        vkCmdDrawIndexedIndirect(cmd, buffer, offset, count, stride)
            records draw_indexed_indirect(buffer, offset, count, stride);
        vkCmdDispatch(cmd, x, y, z) records dispatch(x, y, z);
        vkCmdDispatchIndirect(cmd, buffer, offset) records dispatch_indirect(buffer, offset);

        vkCmdCopyBuffer(cmd, from, to, count, regions) records copy_buffer(from, to, regions[count]);
        vkCmdUpdateBuffer(cmd, buffer, offset, size, data) records update_buffer(buffer, offset, data[size]);
        vkCmdFillBuffer(cmd, buffer, offset, size, value) records fill_buffer(buffer, offset, size, value);
        vkCmdCopyImage(cmd, from, from_layout, to, to_layout, count, regions)
            records copy_image(from, to, regions[count]);
        vkCmdCopyBufferToImage(cmd, buffer, image, layout, count, regions)
            records copy_buffer_to_image(buffer, image, regions[count]);
        vkCmdCopyImageToBuffer(cmd, image, layout, buffer, count, regions)
            records copy_image_to_buffer(image, buffer, regions[count]);
        vkCmdBlitImage(cmd, from, from_layout, to, to_layout, count, regions, filter)
            records blit_image(from, to, regions[count], filter);
        vkCmdResolveImage(cmd, from, from_layout, to, to_layout, count, regions)
            records resolve_image(from, to, regions[count]);
        vkCmdClearColorImage(cmd, image, layout, color, count, ranges)
            records clear_color_image(image, color, ranges[count]);
        vkCmdClearDepthStencilImage(cmd, image, layout, value, count, ranges)
            records clear_depth_stencil_image(image, value, ranges[count]);

        vkCmdPipelineBarrier(cmd, before, after, flags, count, memory, buffer_count, buffers, image_count, images)
            records barrier(before[after], memory[count], buffers[buffer_count], images[image_count]);
        vkCmdSetEvent(cmd, event, stages) records set_event(event);
        vkCmdResetEvent(cmd, event, stages) records reset_event(event);
        vkCmdWaitEvents(cmd, count, events, before, after, memories, memory, buffer_count, buffers, image_count, images)
            records wait_events_old(events[count], before[after], memory[memories], buffers[buffer_count], images[image_count]);

        vkCmdBeginQuery(cmd, pool, query, flags) records begin_query(pool);
        vkCmdEndQuery(cmd, pool, query) records end_query(pool, query);
        vkCmdResetQueryPool(cmd, pool, first, count) records reset_queries(pool, first, count);
        vkCmdWriteTimestamp(cmd, stage, pool, query) records write_timestamp(pool, query);
        vkCmdCopyQueryPoolResults(cmd, pool, first, count, buffer, offset, stride, flags)
            records copy_queries(pool, first[count], buffer, offset, stride, flags);
    }
    Promoted(API_VERSION_1_1, KhrDeviceGroup) => {
        vkCmdSetDeviceMask(cmd, mask) calls nothing_to_do();
        vkCmdDispatchBase(cmd, first_x, first_y, first_z, x, y, z) records dispatch_from(first_x, first_y, first_z, x, y, z);
    }
    Promoted(API_VERSION_1_2, KhrCreateRenderpass2) => {
        vkCmdBeginRenderPass2(cmd, info, begin) records begin_render_pass(info);
        vkCmdNextSubpass2(cmd, begin, end) records next_subpass();
        vkCmdEndRenderPass2(cmd, end) records end_render_pass();
    }
    Promoted(API_VERSION_1_2, KhrDrawIndirectCount) => {
        vkCmdDrawIndirectCount(cmd, buffer, offset, counter, counter_offset, limit, stride)
            records draw_indirect_count(buffer, offset, counter, counter_offset, limit, stride);
        vkCmdDrawIndexedIndirectCount(cmd, buffer, offset, counter, counter_offset, limit, stride)
            records draw_indexed_indirect_count(buffer, offset, counter, counter_offset, limit, stride);
    }
    Promoted(API_VERSION_1_3, KhrCopyCommands2) => {
        vkCmdCopyBuffer2(cmd, info) records copy_buffer2(info);
        vkCmdCopyImage2(cmd, info) records copy_image2(info);
        vkCmdCopyBufferToImage2(cmd, info) records copy_buffer_to_image2(info);
        vkCmdCopyImageToBuffer2(cmd, info) records copy_image_to_buffer2(info);
        vkCmdBlitImage2(cmd, info) records blit_image2(info);
        vkCmdResolveImage2(cmd, info) records resolve_image2(info);
    }
    Promoted(API_VERSION_1_3, KhrDynamicRendering) => {
        vkCmdBeginRendering(cmd, info) records begin_rendering(info);
        vkCmdEndRendering(cmd) records end_rendering();
    }
    Promoted(API_VERSION_1_3, KhrSynchronization2) => {
        vkCmdPipelineBarrier2(cmd, dependency) records barrier2(dependency);
        vkCmdSetEvent2(cmd, event, dependency) records set_event(event);
        vkCmdResetEvent2(cmd, event, stages) records reset_event(event);
        vkCmdWaitEvents2(cmd, count, events, dependencies) records wait_events2(events[count], dependencies[count]);
        vkCmdWriteTimestamp2(cmd, stage, pool, query) records write_timestamp(pool, query);
    }
    Promoted(API_VERSION_1_3, ExtExtendedDynamicState) => {
        vkCmdBindVertexBuffers2(cmd, first, count, buffers, offsets, sizes, strides)
            records bind_vertex_buffers2(first, buffers[count], offsets[count], sizes[count], strides[count]);
        vkCmdSetViewportWithCount(cmd, count, viewports) records set_all_viewports(viewports[count]);
        vkCmdSetScissorWithCount(cmd, count, scissors) records set_all_scissors(scissors[count]);
        vkCmdSetPrimitiveTopology(cmd, topology) records set_topology(topology);
        vkCmdSetCullMode(cmd, mode) records set_cull_mode(mode);
        vkCmdSetFrontFace(cmd, face) records set_front_face(face);
        vkCmdSetDepthTestEnable(cmd, flag) records enable_depth_test(flag);
        vkCmdSetDepthWriteEnable(cmd, flag) records enable_depth_write(flag);
        vkCmdSetDepthCompareOp(cmd, op) records set_depth_compare(op);
        vkCmdSetDepthBoundsTestEnable(cmd, flag) records enable_depth_bounds(flag);
        vkCmdSetStencilTestEnable(cmd, flag) records enable_stencil_test(flag);
        vkCmdSetStencilOp(cmd, faces, fail, pass, depth_fail, compare)
            records set_stencil_op(faces, fail, pass, depth_fail, compare);
    }
    Promoted(API_VERSION_1_3, ExtExtendedDynamicState2) => {
        vkCmdSetRasterizerDiscardEnable(cmd, flag) records enable_discard(flag);
        vkCmdSetDepthBiasEnable(cmd, flag) records enable_depth_bias(flag);
        vkCmdSetPrimitiveRestartEnable(cmd, flag) records enable_restart(flag);
    }
    Extension(ExtExtendedDynamicState2) => {
        vkCmdSetLogicOpEXT(cmd, op) records set_logic_op(op);
        vkCmdSetPatchControlPointsEXT(cmd, count) records set_patch_vertices(count);
    }
    Extension(ExtExtendedDynamicState3) => {
        vkCmdSetTessellationDomainOriginEXT(cmd, origin) records set_domain_origin(origin);
        vkCmdSetRasterizationStreamEXT(cmd, stream) records set_rasterised_stream(stream);
        vkCmdSetProvokingVertexModeEXT(cmd, mode) records set_provoking_vertex(mode);
        vkCmdSetPolygonModeEXT(cmd, mode) records set_polygon_mode(mode);
        vkCmdSetLineRasterizationModeEXT(cmd, mode) records set_line_mode(mode);
        vkCmdSetLineStippleEnableEXT(cmd, flag) records enable_line_stipple(flag);
        vkCmdSetDepthClampEnableEXT(cmd, flag) records enable_depth_clamp(flag);
        vkCmdSetDepthClipEnableEXT(cmd, flag) records enable_depth_clip(flag);
        vkCmdSetDepthClipNegativeOneToOneEXT(cmd, flag) records enable_symmetric_depth(flag);
        vkCmdSetRasterizationSamplesEXT(cmd, samples) records set_samples(samples);
        vkCmdSetSampleMaskEXT(cmd, samples, mask) records set_sample_mask(mask);
        vkCmdSetAlphaToCoverageEnableEXT(cmd, flag) records enable_alpha_to_coverage(flag);
        vkCmdSetAlphaToOneEnableEXT(cmd, flag) records enable_alpha_to_one(flag);
        vkCmdSetLogicOpEnableEXT(cmd, flag) records enable_logic_op(flag);
        vkCmdSetColorBlendEnableEXT(cmd, first, count, flags) records enable_blending(first, flags[count]);
        vkCmdSetColorBlendEquationEXT(cmd, first, count, equations) records set_blend_equations(first, equations[count]);
        vkCmdSetColorWriteMaskEXT(cmd, first, count, masks) records set_write_masks(first, masks[count]);
        vkCmdSetColorBlendAdvancedEXT(cmd, first, count, values) records set_advanced_blending(first, values[count]);
        vkCmdSetSampleLocationsEnableEXT(cmd, flag) records enable_sample_locations(flag);

        // These must exist, though no draw reads the state of extensions that Tuff lacks.
        vkCmdSetConservativeRasterizationModeEXT(cmd, mode) calls nothing_to_do();
        vkCmdSetExtraPrimitiveOverestimationSizeEXT(cmd, size) calls nothing_to_do();
        vkCmdSetCoverageModulationModeNV(cmd, mode) calls nothing_to_do();
        vkCmdSetCoverageModulationTableEnableNV(cmd, flag) calls nothing_to_do();
        vkCmdSetCoverageModulationTableNV(cmd, count, values) calls nothing_to_do();
        vkCmdSetCoverageReductionModeNV(cmd, mode) calls nothing_to_do();
        vkCmdSetCoverageToColorEnableNV(cmd, flag) calls nothing_to_do();
        vkCmdSetCoverageToColorLocationNV(cmd, location) calls nothing_to_do();
        vkCmdSetRepresentativeFragmentTestEnableNV(cmd, flag) calls nothing_to_do();
        vkCmdSetShadingRateImageEnableNV(cmd, flag) calls nothing_to_do();
        vkCmdSetViewportSwizzleNV(cmd, first, count, values) calls nothing_to_do();
        vkCmdSetViewportWScalingEnableNV(cmd, flag) calls nothing_to_do();
    }
    Extension(ExtVertexInputDynamicState) => {
        vkCmdSetVertexInputEXT(cmd, count, bindings, attribute_count, attributes)
            records set_vertex_input(bindings[count], attributes[attribute_count]);
    }
    Extension(ExtColorWriteEnable) => {
        vkCmdSetColorWriteEnableEXT(cmd, count, flags) records enable_color_writes(flags[count]);
    }
    Extension(ExtShaderObject) => {
        vkCmdBindShadersEXT(cmd, count, stages, shaders) records bind_shaders(stages[count], shaders[count]);
    }
    Extension(ExtMultiDraw) => {
        vkCmdDrawMultiEXT(cmd, count, draws, instances, first_instance, stride)
            records draw_multi(draws[(count, stride)], instances, first_instance);
        vkCmdDrawMultiIndexedEXT(cmd, count, draws, instances, first_instance, stride, vertex_offset)
            records draw_multi_indexed(draws[(count, stride)], instances, first_instance, vertex_offset);
    }
    Promoted14(KhrMaintenance5) => {
        vkCmdBindIndexBuffer2KHR(cmd, buffer, offset, size, kind) records bind_index_buffer2(buffer, offset, size, kind);
    }
    Promoted14(KhrMaintenance6) => {
        vkCmdBindDescriptorSets2KHR(cmd, info) records bind_descriptor_sets2(info);
        vkCmdPushConstants2KHR(cmd, info) records push_constants2(info);
        vkCmdPushDescriptorSet2KHR(cmd, info) records push_descriptors2(info);
        vkCmdPushDescriptorSetWithTemplate2KHR(cmd, info) records push_descriptors_by_template2(info);
    }
    Adopted(ExtLineRasterization, KhrLineRasterization) => {
        vkCmdSetLineStippleKHR(cmd, factor, pattern) records set_line_stipple(factor, pattern);
    }
    Promoted14(KhrLineRasterization) => {
        vkCmdSetLineStippleKHR(cmd, factor, pattern) records set_line_stipple(factor, pattern);
    }
    Promoted14(KhrDynamicRenderingLocalRead) => {
        vkCmdSetRenderingAttachmentLocationsKHR(cmd, info) records set_attachment_locations(info);
        // Shaders find input attachments through their descriptors alone.
        vkCmdSetRenderingInputAttachmentIndicesKHR(cmd, info) calls nothing_to_do();
    }
    Extension(ExtDescriptorBuffer) => {
        vkCmdBindDescriptorBuffersEXT(cmd, count, buffers) records bind_descriptor_buffers(buffers[count]);
        vkCmdSetDescriptorBufferOffsetsEXT(cmd, bind_point, layout, first, count, buffers, offsets)
            records set_descriptor_buffer_offsets(bind_point, layout, first, buffers[count], offsets[count]);
        vkCmdBindDescriptorBufferEmbeddedSamplersEXT(cmd, bind_point, layout, set)
            records bind_embedded_samplers(bind_point, layout, set);
    }
    Extension(KhrMaintenance6) => {
        vkCmdSetDescriptorBufferOffsets2EXT(cmd, info) records set_descriptor_buffer_offsets2(info);
        vkCmdBindDescriptorBufferEmbeddedSamplers2EXT(cmd, info) records bind_embedded_samplers2(info);
    }
    Extension(ExtAttachmentFeedbackLoopDynamicState) => {
        vkCmdSetAttachmentFeedbackLoopEnableEXT(cmd, aspects) records enable_feedback_loop(aspects);
    }
    Extension(ExtDepthBiasControl) => {
        vkCmdSetDepthBias2EXT(cmd, info) records set_depth_bias2(info);
    }
    Extension(ExtSampleLocations) => {
        vkCmdSetSampleLocationsEXT(cmd, info) records set_sample_locations(info);
    }
    Extension(ExtConditionalRendering) => {
        vkCmdBeginConditionalRenderingEXT(cmd, info) records begin_condition(info);
        vkCmdEndConditionalRenderingEXT(cmd) records end_condition();
    }
    Promoted14(KhrPushDescriptor) => {
        vkCmdPushDescriptorSetKHR(cmd, bind_point, layout, set, count, writes)
            records push_descriptors(bind_point, layout, set, writes[count]);
        vkCmdPushDescriptorSetWithTemplateKHR(cmd, template, layout, set, data)
            records push_descriptors_by_template(template, layout, set, data);
    }
    Extension(ExtTransformFeedback) => {
        vkCmdBindTransformFeedbackBuffersEXT(cmd, first, count, buffers, offsets, sizes)
            records bind_stream_out_buffers(first, buffers[count], offsets[count], sizes[count]);
        vkCmdBeginTransformFeedbackEXT(cmd, first, count, counters, offsets)
            records begin_stream_out(first, counters[count], offsets[count]);
        vkCmdEndTransformFeedbackEXT(cmd, first, count, counters, offsets)
            records end_stream_out(first, counters[count], offsets[count]);
        vkCmdBeginQueryIndexedEXT(cmd, pool, query, flags, stream) records begin_stream_query(pool, stream);
        vkCmdEndQueryIndexedEXT(cmd, pool, query, stream) records end_stream_query(pool, query, stream);
        vkCmdDrawIndirectByteCountEXT(cmd, instances, first_instance, counter, counter_offset, offset, stride)
            records draw_byte_count(instances, first_instance, counter, counter_offset, offset, stride);
    }
    Extension(ExtDebugUtils) => {
        vkCmdBeginDebugUtilsLabelEXT(cmd, label) records begin_label(label);
        vkCmdInsertDebugUtilsLabelEXT(cmd, label) records insert_label(label);
        vkCmdEndDebugUtilsLabelEXT(cmd) records end_label();
    }
};

//! Debug labels and pipelines' names, which the GPU keeps for the report of a fault.

use ash::vk;
use tuff_spec::descriptor::Range;
use tuff_spec::packet::{LABEL_BYTES, Label, LabelKind};

use super::Recorder;
use crate::abi::{In, Obj};
use crate::error::Result;
use crate::pipeline::Pipeline;

impl Recorder {
    pub fn begin_label(&mut self, label: &In<vk::DebugUtilsLabelEXT>) -> Result {
        crate::insight::note_label(label.text()?.unwrap_or_default());
        self.label(LabelKind::Begin, label)
    }

    pub fn insert_label(&mut self, label: &In<vk::DebugUtilsLabelEXT>) -> Result {
        self.label(LabelKind::Insert, label)
    }

    pub fn end_label(&mut self) -> Result {
        self.push_label(LabelKind::End, &[])
    }

    pub fn bind_named_pipeline(&mut self, pipeline: &Obj<Pipeline>) -> Result {
        self.bind_pipeline(pipeline);
        let kind = match **pipeline {
            Pipeline::Graphics(_) => LabelKind::GraphicsPipeline,
            Pipeline::Compute(_) => LabelKind::ComputePipeline,
            Pipeline::RayTracing(_) => LabelKind::RayTracingPipeline,
        };
        self.push_label(kind, pipeline.name().unwrap_or_default().as_bytes())
    }

    fn label(&mut self, kind: LabelKind, label: &In<vk::DebugUtilsLabelEXT>) -> Result {
        let text = label.text()?.unwrap_or_default();
        tracing::debug!(target: "api", "label {text:?} in a command buffer, after {} draw(s)", self.draws);
        self.push_label(kind, text.to_bytes())
    }

    pub(super) fn push_label(&mut self, kind: LabelKind, text: &[u8]) -> Result {
        let text = if text.is_empty() {
            Range::default()
        } else {
            self.stream.store(&text[..text.len().min(LABEL_BYTES)])?
        };
        self.stream.push(Label { kind, text });
        Ok(())
    }
}

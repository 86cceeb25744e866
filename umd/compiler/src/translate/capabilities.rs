//! The capabilities that a module may declare.

use spirv::Capability::{self, *};

use crate::error::{Result, ensure};

#[rustfmt::skip]
const SUPPORTED: &[Capability] = &[
    // Stages and their interfaces
    Matrix, Shader, Geometry, Tessellation, TessellationPointSize, GeometryPointSize, ClipDistance, CullDistance,
    SampleRateShading, DerivativeControl, InterpolationFunction, TransformFeedback, GeometryStreams, MultiViewport,
    DrawParameters, MultiView, DeviceGroup, ShaderLayer, ShaderViewportIndex, ShaderViewportIndexLayerEXT,
    StencilExportEXT, DemoteToHelperInvocation, ShaderClockKHR,
    // Numbers
    Float16, Float64, Int8, Int16, Int64, Int64Atomics, AtomicFloat32AddEXT, AtomicFloat64AddEXT,
    DenormPreserve, DenormFlushToZero, SignedZeroInfNanPreserve, RoundingModeRTE,
    DotProduct, DotProductInputAll, DotProductInput4x8Bit, DotProductInput4x8BitPacked,
    // Memory
    StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess, StoragePushConstant16, StorageInputOutput16,
    StorageBuffer8BitAccess, UniformAndStorageBuffer8BitAccess, StoragePushConstant8,
    VariablePointers, VariablePointersStorageBuffer, PhysicalStorageBufferAddresses,
    VulkanMemoryModel, VulkanMemoryModelDeviceScope, UniformDecoration,
    // Images
    ImageGatherExtended, StorageImageMultisample, ImageCubeArray, SampledCubeArray, ImageMSArray, InputAttachment,
    MinLod, Sampled1D, Image1D, SampledBuffer, ImageBuffer, ImageQuery,
    StorageImageExtendedFormats, StorageImageReadWithoutFormat, StorageImageWriteWithoutFormat,
    // Descriptor arrays
    ShaderNonUniform, RuntimeDescriptorArray,
    UniformBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing,
    StorageBufferArrayDynamicIndexing, StorageBufferArrayNonUniformIndexing,
    SampledImageArrayDynamicIndexing, SampledImageArrayNonUniformIndexing,
    StorageImageArrayDynamicIndexing, StorageImageArrayNonUniformIndexing,
    InputAttachmentArrayDynamicIndexing, InputAttachmentArrayNonUniformIndexing,
    UniformTexelBufferArrayDynamicIndexing, UniformTexelBufferArrayNonUniformIndexing,
    StorageTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayNonUniformIndexing,
    // Subgroups
    GroupNonUniform, GroupNonUniformVote, GroupNonUniformArithmetic, GroupNonUniformBallot, GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative, GroupNonUniformClustered, GroupNonUniformQuad, SubgroupBallotKHR, SubgroupVoteKHR,
    GroupNonUniformRotateKHR,
    // Hints
    ExpectAssumeKHR,
];

pub fn check(capability: Capability) -> Result<()> {
    ensure!(SUPPORTED.contains(&capability), "capability {capability:?} is not supported");
    Ok(())
}

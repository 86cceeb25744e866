//! The capabilities that a module may declare.

use spirv::Capability::{self, *};

use crate::error::{Result, ensure};

#[rustfmt::skip]
const SUPPORTED: &[Capability] = &[
    // Stages and their interfaces
    Matrix, Shader, Geometry, Tessellation, TessellationPointSize, GeometryPointSize, ClipDistance, CullDistance,
    SampleRateShading, DerivativeControl, InterpolationFunction, TransformFeedback, GeometryStreams, MultiViewport,
    DrawParameters, MultiView, DeviceGroup, ShaderLayer, ShaderViewportIndex, ShaderViewportIndexLayerEXT,
    StencilExportEXT, DemoteToHelperInvocation, ShaderClockKHR, SampleMaskPostDepthCoverage,
    FragmentShaderPixelInterlockEXT, FragmentShaderSampleInterlockEXT,
    ComputeDerivativeGroupQuadsKHR, ComputeDerivativeGroupLinearKHR,
    // Numbers
    Float16, Float64, Int8, Int16, Int64, Int64Atomics, AtomicFloat16AddEXT, AtomicFloat32AddEXT, AtomicFloat64AddEXT,
    AtomicFloat16MinMaxEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT,
    DenormPreserve, DenormFlushToZero, SignedZeroInfNanPreserve, RoundingModeRTE, FloatControls2,
    DotProduct, DotProductInputAll, DotProductInput4x8Bit, DotProductInput4x8BitPacked,
    ReplicatedCompositesEXT, CooperativeMatrixKHR,
    // Memory
    StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess, StoragePushConstant16, StorageInputOutput16,
    StorageBuffer8BitAccess, UniformAndStorageBuffer8BitAccess, StoragePushConstant8,
    VariablePointers, VariablePointersStorageBuffer, PhysicalStorageBufferAddresses,
    VulkanMemoryModel, VulkanMemoryModelDeviceScope, UniformDecoration,
    WorkgroupMemoryExplicitLayoutKHR, WorkgroupMemoryExplicitLayout8BitAccessKHR,
    WorkgroupMemoryExplicitLayout16BitAccessKHR,
    // Images
    ImageGatherExtended, StorageImageMultisample, ImageCubeArray, SampledCubeArray, ImageMSArray, InputAttachment,
    MinLod, Sampled1D, Image1D, SampledBuffer, ImageBuffer, ImageQuery, Int64ImageEXT,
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
    GroupNonUniformRotateKHR, QuadControlKHR,
    // Meshes and rays
    MeshShadingEXT, RayQueryKHR, RayTracingKHR, RayTraversalPrimitiveCullingKHR, RayCullMaskKHR,
    RayTracingPositionFetchKHR, RayQueryPositionFetchKHR,
    // glslang 12 declares it, with a member for the rate, in any mesh shader that has built-ins per primitive.
    FragmentShadingRateKHR,
    // Hints
    ExpectAssumeKHR,
];

pub fn check(capability: Capability) -> Result<()> {
    ensure!(SUPPORTED.contains(&capability), "capability {capability:?} is not supported");
    Ok(())
}

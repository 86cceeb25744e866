//! Decides whether a warp may hold several tiny workgroups, which is so where the shader cannot tell.

use spirv::{BuiltIn, Capability, Decoration, Op as Spv, StorageClass};

use crate::reader::Instruction;

/// What a subgroup's size or members would show through.
fn reveals_subgroups(capability: Capability) -> bool {
    use Capability::*;
    (GroupNonUniform as u32..=GroupNonUniformQuad as u32).contains(&(capability as u32))
        || matches!(capability, SubgroupBallotKHR | SubgroupVoteKHR | GroupNonUniformRotateKHR | QuadControlKHR)
        || matches!(capability, CooperativeMatrixKHR | ComputeDerivativeGroupQuadsKHR | ComputeDerivativeGroupLinearKHR)
}

/// Judges the whole module, which errs on the safe side.
pub fn is_hidden(instructions: &[Instruction]) -> bool {
    let (mut has_loop, mut synchronises, mut tells_workgroups_apart) = (false, false, false);
    for inst in instructions {
        let word = |index: usize| inst.operands.get(index).copied().unwrap_or(0);
        match inst.op {
            Spv::Capability if Capability::from_u32(word(0)).is_none_or(reveals_subgroups) => return false,
            Spv::Capability => synchronises |= word(0) == Capability::VulkanMemoryModel as u32,
            Spv::Variable if word(2) == StorageClass::Workgroup as u32 => return false,
            Spv::LoopMerge => has_loop = true,
            Spv::Decorate | Spv::MemberDecorate => {
                let first = if inst.op == Spv::Decorate { 1 } else { 2 };
                let decoration = Decoration::from_u32(word(first));
                synchronises |= matches!(decoration, Some(Decoration::Coherent | Decoration::Volatile));
                tells_workgroups_apart |= decoration == Some(Decoration::BuiltIn)
                    && matches!(BuiltIn::from_u32(word(first + 1)), Some(BuiltIn::WorkgroupId | BuiltIn::GlobalInvocationId));
            }
            op => synchronises |= (Spv::AtomicLoad as u32..=Spv::AtomicXor as u32).contains(&(op as u32)),
        }
    }
    // A workgroup that waits for another in the same warp would wait for ever.
    tells_workgroups_apart && !(has_loop && synchronises)
}

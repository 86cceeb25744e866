//! The ways in which a job can fail. Each loses the job's device, and no other.

use std::fmt;

use tuff_spec::limits::RAY_STACK_BYTES;

use super::Origin;

/// An access that no single buffer object contains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("page fault: {len} bytes at address {address:#x} are not mapped")]
pub struct PageFault {
    pub address: u64,
    pub len: u64,
}

/// The shader that was running, and as much of its place as is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FaultSite {
    /// The stage, the name, and the source line if that is known.
    pub location: String,
    /// Such as "vertex 3 of instance 0".
    pub invocation: Option<String>,
    pub shader_id: String,
}

impl fmt::Display for FaultSite {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.location)?;
        self.invocation.iter().try_for_each(|invocation| write!(f, ", {invocation}"))?;
        write!(f, " [{}]", self.shader_id)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    PageFault(#[from] PageFault),
    #[error("malformed packet: {0}")]
    MalformedPacket(String),
    #[error("bad shader: {0}")]
    BadShader(String),
    #[error("bad descriptor: {0}")]
    BadDescriptor(String),
    #[error("bad acceleration structure at address {address:#x}: {why}")]
    BadStructure { address: u64, why: String },
    #[error("page fault: the acceleration structure at address {:#x} is not mapped", .0.address)]
    FreedStructure(PageFault),
    #[error("{} bytes at address {:#x} cannot be bound: {why}", .destination.size, .destination.address)]
    BadSparseBind { destination: tuff_spec::descriptor::Range, why: String },
    #[error("bad shader binding table: {0}")]
    BadBindingTable(String),
    #[error(
        "ray stack overflow: the shaders that one launch has nested need more than {RAY_STACK_BYTES} bytes"
    )]
    StackOverflow,
    #[error("hang: the {0} ran for longer than TUFF_HANG_MS allows")]
    Hang(String),
    #[error("{cause}\nin {site}")]
    InShader { site: Box<FaultSite>, cause: Box<Fault> },
    #[error("{cause}\nin {origin}")]
    InCommand { origin: Box<Origin>, cause: Box<Fault> },
    #[error("the host has no memory left for this work")]
    OutOfMemory,
    /// Its caller falls back to one warp at a time, so no client sees this.
    #[error("the routine cannot run two warps in step")]
    CannotPair,
    /// kmd gave the job up, or another worker has faulted.
    #[error("the job was aborted")]
    Aborted,
    #[error("internal error: {0}")]
    Internal(String),
}

impl From<std::collections::TryReserveError> for Fault {
    fn from(_: std::collections::TryReserveError) -> Fault {
        Fault::OutOfMemory
    }
}

impl Fault {
    /// The access that failed, if that is the cause.
    pub fn page_fault(&self) -> Option<PageFault> {
        match self {
            Fault::PageFault(access) | Fault::FreedStructure(access) => Some(*access),
            Fault::InShader { cause, .. } | Fault::InCommand { cause, .. } => cause.page_fault(),
            _ => None,
        }
    }
}

impl Origin {
    /// Says that `fault` arose in this command, unless an earlier one is to blame already.
    #[cold]
    pub(crate) fn blame(&self, fault: Fault) -> Fault {
        match fault {
            Fault::InCommand { .. } | Fault::Aborted => fault,
            _ => Fault::InCommand { origin: self.clone().into(), cause: fault.into() },
        }
    }
}

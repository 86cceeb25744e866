//! The ways in which a job can fail. Each loses the job's device, and no other.

use crate::command::Origin;
use crate::memory::PageFault;
use crate::sm::Whereabouts;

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
    #[error("hang: the {0} ran for longer than TUFF_HANG_MS allows")]
    Hang(String),
    #[error("{cause}\nin {site}")]
    InShader { site: Box<Whereabouts>, cause: Box<Fault> },
    #[error("{cause}\nin {origin}")]
    InCommand { origin: Box<Origin>, cause: Box<Fault> },
    #[error("the host has no memory left for this work")]
    OutOfMemory,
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
            Fault::PageFault(access) => Some(*access),
            Fault::InShader { cause, .. } | Fault::InCommand { cause, .. } => cause.page_fault(),
            _ => None,
        }
    }
}

//! How a slice of a job can end without a fault.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Done,
    Preempted,
    /// The job waits on a memory word that the host will set.
    Blocked,
    /// The job waits for room in its mailbox.
    Throttled,
}

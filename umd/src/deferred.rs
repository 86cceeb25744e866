//! Deferred operations. No command defers its work, so each is always complete.

use crate::error::Result;

pub struct DeferredOperation;

impl DeferredOperation {
    pub fn new() -> Result<DeferredOperation> {
        Ok(DeferredOperation)
    }

    /// A complete operation has no use for any thread.
    pub fn max_concurrency(&self) -> u32 {
        0
    }

    pub fn finish(&self) {}
}

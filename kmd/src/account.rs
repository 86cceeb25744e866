//! Limits, and what each client holds against them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tuff_uapi::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Resource {
    Memory,
    Devices,
    Buffers,
    Contexts,
    SharedTimelines,
    Jobs,
    JobParts,
}

const RESOURCES: usize = Resource::JobParts as usize + 1;

/// The most that may be held at once.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// In bytes.
    pub memory: u64,
    pub devices: u64,
    pub buffers: u64,
    pub contexts: u64,
    pub shared_timelines: u64,
    pub jobs: u64,
    /// The waits, command buffers and signals of all queued jobs.
    pub job_parts: u64,
}

impl Limits {
    pub(crate) const NONE: Limits = Limits {
        memory: u64::MAX,
        devices: u64::MAX,
        buffers: u64::MAX,
        contexts: u64::MAX,
        shared_timelines: u64::MAX,
        jobs: u64::MAX,
        job_parts: u64::MAX,
    };

    /// For all of a daemon's clients together. Each of these takes mappings, of which Linux allows a process 65,530.
    pub(crate) const DAEMON: Limits =
        Limits { devices: 1024, buffers: 48 << 10, shared_timelines: 2048, ..Limits::NONE };

    /// For one client of a daemon.
    pub fn client() -> Limits {
        Limits {
            memory: tuff_diag::heap_size(),
            devices: 128,
            buffers: 20 << 10,
            contexts: 512,
            shared_timelines: 512,
            jobs: 1 << 16,
            job_parts: 1 << 22,
        }
    }

    fn of(&self, resource: Resource) -> (u64, &'static str) {
        match resource {
            Resource::Memory => (self.memory, "bytes of memory"),
            Resource::Devices => (self.devices, "devices"),
            Resource::Buffers => (self.buffers, "memory allocations"),
            Resource::Contexts => (self.contexts, "queues"),
            Resource::SharedTimelines => (self.shared_timelines, "shared semaphores and fences"),
            Resource::Jobs => (self.jobs, "queued submissions"),
            Resource::JobParts => (self.job_parts, "queued waits, command buffers and signals"),
        }
    }
}

pub(crate) struct Account {
    limits: Limits,
    held: [AtomicU64; RESOURCES],
    holder: Holder,
}

pub(crate) enum Holder {
    /// The process that embeds kmd.
    Application,
    /// All of a daemon's clients together.
    Daemon,
    /// One client, whose charges also go to the daemon's account.
    Client(Arc<Account>),
}

/// Gives back what was charged when it is dropped.
pub(crate) struct Receipt {
    account: Arc<Account>,
    resource: Resource,
    amount: u64,
    _of_parent: Option<Box<Receipt>>,
}

impl Account {
    pub fn new(limits: Limits, holder: Holder) -> Arc<Account> {
        Arc::new(Account { limits, held: Default::default(), holder })
    }

    pub fn held(&self, resource: Resource) -> u64 {
        self.held[resource as usize].load(Relaxed)
    }

    pub fn charge(self: &Arc<Self>, resource: Resource, amount: u64) -> Result<Receipt> {
        let (limit, noun) = self.limits.of(resource);
        let add = |held: u64| held.checked_add(amount).filter(|&sum| sum <= limit);
        if self.held[resource as usize].fetch_update(Relaxed, Relaxed, add).is_err() {
            return Err(match self.holder {
                Holder::Application => Error::Limit(format!("the heap is full: its limit is {limit} {noun}")),
                Holder::Client(_) => Error::Limit(format!("the daemon allows a process {limit} {noun}")),
                Holder::Daemon => {
                    Error::Limit(format!("the daemon allows all its clients together {limit} {noun}"))
                }
            });
        }
        let mut receipt = Receipt { account: self.clone(), resource, amount, _of_parent: None };
        if let Holder::Client(parent) = &self.holder {
            receipt._of_parent = Some(Box::new(parent.charge(resource, amount)?));
        }
        Ok(receipt)
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        self.account.held[self.resource as usize].fetch_sub(self.amount, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_charge_that_either_account_refuses_leaves_both_unchanged() {
        let all = Account::new(Limits { buffers: 5, ..Limits::NONE }, Holder::Daemon);
        let [first, second] = [(); 2]
            .map(|()| Account::new(Limits { buffers: 3, ..Limits::NONE }, Holder::Client(all.clone())));
        let held = first.charge(Resource::Buffers, 3).unwrap();
        let refusal =
            |account: &Arc<Account>| account.charge(Resource::Buffers, 3).err().unwrap().to_string();
        assert_eq!(refusal(&first), "the daemon allows a process 3 memory allocations");
        assert_eq!(refusal(&second), "the daemon allows all its clients together 5 memory allocations");
        assert_eq!([&all, &first, &second].map(|account| account.held(Resource::Buffers)), [3, 3, 0]);
        drop(held);
        assert_eq!(all.held(Resource::Buffers), 0);
    }
}

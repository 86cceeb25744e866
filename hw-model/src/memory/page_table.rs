//! A two-level table from GPU pages to mappings, read without a lock.

use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::Span;

const PAGE_BITS: u32 = tuff_spec::limits::SPARSE_PAGE.ilog2();
const LEAF_BITS: u32 = 13;
const ROOT_BITS: u32 = 11;

/// Mappings start on a multiple of this, and no two share a page.
pub const PAGE_SIZE: u64 = 1 << PAGE_BITS;
/// The first address beyond the address space.
pub const ADDRESS_LIMIT: u64 = 1 << (PAGE_BITS + LEAF_BITS + ROOT_BITS);

/// What every page of one buffer object points at.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub address: u64,
    /// Only handed out with the lifetime of a guard.
    pub bytes: Span<'static>,
}

impl Extent {
    pub fn pages(&self) -> impl Iterator<Item = u64> + use<> {
        (self.address..self.address + self.bytes.len()).step_by(PAGE_SIZE as usize)
    }
}

type Leaf = Box<[AtomicPtr<Extent>]>;

pub(super) struct PageTable {
    root: Box<[OnceLock<Leaf>]>,
}

impl Default for PageTable {
    fn default() -> Self {
        Self { root: (0..1 << ROOT_BITS).map(|_| OnceLock::new()).collect() }
    }
}

impl PageTable {
    /// The entry for the page of `address`; null where nothing is mapped.
    #[inline]
    pub fn get(&self, address: u64) -> *const Extent {
        let (root, leaf) = split(address);
        match self.root.get(root).and_then(OnceLock::get) {
            Some(entries) => entries[leaf].load(Ordering::Acquire),
            None => ptr::null(),
        }
    }

    /// Sets the entry for the page of `address`, which is below [`ADDRESS_LIMIT`].
    pub fn set(&self, address: u64, extent: *const Extent) {
        let (root, leaf) = split(address);
        let entries =
            self.root[root].get_or_init(|| (0..1 << LEAF_BITS).map(|_| AtomicPtr::default()).collect());
        entries[leaf].store(extent.cast_mut(), Ordering::Release);
    }
}

#[inline]
fn split(address: u64) -> (usize, usize) {
    let page = address >> PAGE_BITS;
    ((page >> LEAF_BITS) as usize, (page & ((1 << LEAF_BITS) - 1)) as usize)
}

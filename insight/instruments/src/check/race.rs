//! Shadow memory for races: each word's last write and last reads within a command.

use rustc_hash::FxHashMap;

use super::invocation::Invocation;
use super::order::{Need, Order};

const PAGE_CELLS: u64 = 1024;
/// With more pages than this, which is 40 MiB, those of a finished command are freed and not used again.
const KEPT_PAGES: usize = 1024;

#[derive(Clone, Copy, Default)]
#[repr(C, packed(2))]
pub struct Access {
    pub invocation: Invocation,
    pub time: u32,
    /// Its site's place among the command's, above a bit that says whether it is atomic.
    pub tag: u16,
}

impl Access {
    pub fn slot(self) -> usize {
        (self.tag >> 1).into()
    }

    fn is_atomic(self) -> bool {
        self.tag & 1 != 0
    }
}

/// It takes ten times the bytes of a word.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(2))]
struct Cell {
    write: Access,
    value: u32,
    read: Access,
    /// An earlier reader that nothing has put before the last one, or else the last one again.
    other_reader: Invocation,
}

#[derive(Default)]
pub struct Shadow {
    places: FxHashMap<u64, usize>,
    pages: Vec<Box<[Cell]>>,
    /// The key and the place of some pages that were used last.
    recent: [(u64, usize); 16],
}

/// One lane's access.
#[derive(Clone, Copy)]
pub struct Request {
    pub access: Access,
    /// What a write stores, as one word.
    pub value: Option<u32>,
    /// What came before this time is of another command, or of another workgroup's shared memory.
    pub start: u32,
    pub need: Need,
}

impl Shadow {
    pub fn trim(&mut self) {
        if self.pages.len() > KEPT_PAGES {
            *self = Shadow::default();
        }
    }

    #[inline]
    fn cell(&mut self, key: u64) -> &mut Cell {
        // No page has the number zero, so that an unused entry of `recent` matches none.
        let page = key / PAGE_CELLS + 1;
        let recent = &mut self.recent[(page ^ page >> 7) as usize % 16];
        if recent.0 != page {
            let place = self.places.entry(page).or_insert_with(|| {
                self.pages.push(vec![Cell::default(); PAGE_CELLS as usize].into());
                self.pages.len() - 1
            });
            *recent = (page, *place);
        }
        &mut self.pages[recent.1][(key % PAGE_CELLS) as usize]
    }

    /// Notes an access to the element with this key. Gives an earlier one that it races with, and whether that wrote.
    #[inline]
    pub fn access(
        &mut self,
        key: u64,
        order: &Order,
        Request { access, value, start, need }: Request,
    ) -> Option<(Access, bool)> {
        let cell = self.cell(key);
        let (Cell { write, read, other_reader, .. }, own) = (*cell, access.invocation);
        let races = |earlier: Access, need| {
            earlier.time >= start
                && !(earlier.is_atomic() && access.is_atomic())
                && !order.is_before(earlier.invocation, earlier.time, own, need)
        };
        let is_same = value == Some(cell.value) && !write.is_atomic() && !access.is_atomic();
        let conflict = (!is_same && races(write, need)).then_some((write, true));
        // Only the last reader's time is kept. One of another workgroup has certainly come before its last release.
        let is_outside = order.group_of(other_reader) != order.group_of(read.invocation);
        let other = Access {
            invocation: other_reader,
            time: if is_outside { start.min(read.time) } else { read.time },
            ..read
        };
        let after_read = Need { sees_buffers: false, ..need };
        if let Some(value) = value {
            (cell.write, cell.value, cell.read.time) = (access, value, 0);
            return conflict.or_else(|| {
                [read, other].into_iter().find(|&it| races(it, after_read)).map(|it| (it, false))
            });
        }
        let is_rival =
            |it: Access| it.time >= start && !order.is_before(it.invocation, it.time, own, after_read);
        cell.other_reader = if is_rival(other) {
            other_reader
        } else if is_rival(read) {
            read.invocation
        } else {
            own
        };
        cell.read = access;
        conflict
    }
}

//! Memory for the vertices of binned primitives, which hold their addresses.

use std::collections::TryReserveError;

use crate::stages::geometry::vertices::{ROW_BYTES, Row};

const PAGE_ROWS: usize = (256 << 10) / ROW_BYTES;

/// A page never grows, so what lies in it never moves.
#[derive(Default)]
pub(super) struct VertexPages {
    pages: Vec<Vec<Row>>,
    current: usize,
}

impl VertexPages {
    pub fn clear(&mut self) {
        self.pages.retain(|page| page.capacity() == PAGE_ROWS);
        self.pages.iter_mut().for_each(Vec::clear);
        self.current = 0;
    }

    /// A page that can take `rows` more without growing. It is the same one until another size is asked for.
    pub fn with_room(&mut self, rows: usize) -> Result<&mut Vec<Row>, TryReserveError> {
        while self.pages.get(self.current).is_some_and(|page| page.capacity() - page.len() < rows) {
            self.current += 1;
        }
        if self.current == self.pages.len() {
            let mut page = Vec::new();
            page.try_reserve_exact(rows.max(PAGE_ROWS))?;
            self.pages.push(page);
        }
        Ok(self.last())
    }

    /// The page that [`Self::with_room`] gave last.
    pub fn last(&mut self) -> &mut Vec<Row> {
        &mut self.pages[self.current]
    }
}

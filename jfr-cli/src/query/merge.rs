//! Merges sorted runs of rows, with only a few pages in memory.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::spill::{Page, Run, Spill};
use super::syntax::Direction;

/// Enough work for all threads.
const BATCH_ROWS: usize = 1 << 16;
const BATCH_PAGES: usize = 32;

/// Rows that follow one another, both in a page and in the result.
pub struct Slice {
    pub run: usize,
    pub page: Arc<Page>,
    pub rows: Range<usize>,
}

/// A run's next row.
struct Cursor {
    run: usize,
    page_number: usize,
    page: Arc<Page>,
    row: usize,
}

pub struct Merge<'a> {
    runs: &'a [Run],
    spill: &'a Spill,
    order: &'a [(usize, Direction)],
    /// The one whose row comes first stands last.
    cursors: Vec<Cursor>,
    /// How many more rows are wanted.
    left: usize,
}

impl<'a> Merge<'a> {
    pub fn new(runs: &'a [Run], spill: &'a Spill, order: &'a [(usize, Direction)], limit: usize) -> io::Result<Self> {
        let mut merge = Self { runs, spill, order, cursors: Vec::new(), left: limit };
        (0..runs.len()).rev().try_for_each(|run| merge.open(run, 0))?;
        Ok(merge)
    }

    /// The next rows. It is empty at the end.
    pub fn batch(&mut self) -> io::Result<Vec<Slice>> {
        let (mut slices, mut room, mut pages) = (Vec::new(), BATCH_ROWS.min(self.left), 0);
        while room > 0
            && pages < BATCH_PAGES
            && let Some(cursor) = self.cursors.pop()
        {
            let last = cursor.page.rows.len().min(cursor.row + room) - 1;
            let is_due = |row| self.cursors.last().is_none_or(|rival| self.precedes(&cursor, row, rival));
            // Runs that are ordered by time hardly overlap, so the last row mostly settles it.
            let first_late = if is_due(last) { None } else { (cursor.row + 1..=last).find(|&row| !is_due(row)) };
            let rows = cursor.row..first_late.unwrap_or(last + 1);

            (room, self.left) = (room - rows.len(), self.left - rows.len());
            slices.push(Slice { run: cursor.run, page: Arc::clone(&cursor.page), rows: rows.clone() });
            if rows.end < cursor.page.rows.len() {
                self.enqueue(Cursor { row: rows.end, ..cursor });
            } else {
                pages += 1;
                self.open(cursor.run, cursor.page_number + 1)?;
            }
        }
        Ok(slices)
    }

    fn open(&mut self, run: usize, page_number: usize) -> io::Result<()> {
        if let Some(page) = self.runs[run].pages.get(page_number) {
            self.enqueue(Cursor { run, page_number, page: self.spill.load(page)?, row: 0 });
        }
        Ok(())
    }

    fn enqueue(&mut self, cursor: Cursor) {
        let place = self.cursors.partition_point(|other| self.precedes(&cursor, cursor.row, other));
        self.cursors.insert(place, cursor);
    }

    /// Whether a row in the page of `own` comes before the next of `rival`. Rows that tie keep the order of their runs.
    fn precedes(&self, own: &Cursor, row: usize, rival: &Cursor) -> bool {
        let by_key = |&(column, direction): &(usize, Direction)| {
            let (ours, theirs) = (own.page.rows.get(row, column), rival.page.rows.get(rival.row, column));
            let order = own.page.lexicon.order_across(ours, &rival.page.lexicon, theirs);
            Some(direction.apply(order)).filter(|order| order.is_ne())
        };
        self.order.iter().find_map(by_key).unwrap_or(own.run.cmp(&rival.run)).is_lt()
    }
}

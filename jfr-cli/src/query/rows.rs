//! The rows of a result, and their order.

use rayon::prelude::*;

use super::cell::{Cell, Packed};
use super::lexicon::{Import, Lexicon};
use super::syntax::Direction;

#[derive(Default)]
pub struct Rows {
    pub cells: Vec<Packed>,
    pub width: usize,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.cells.len().checked_div(self.width).unwrap_or(0)
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> Cell {
        self.cells[row * self.width + column].get()
    }

    #[inline]
    pub fn row(&self, row: u32) -> &[Packed] {
        &self.cells[row as usize * self.width..][..self.width]
    }

    #[inline]
    pub fn memory(&self) -> usize {
        size_of_val(&*self.cells)
    }

    /// Adds rows whose columns have these `places` here. New columns are null in the rows before.
    pub fn append(&mut self, later: &Self, places: &[usize], import: &mut Import<'_>) {
        let width = places.iter().map(|place| place + 1).fold(self.width, usize::max);
        if width > self.width {
            let padding = || std::iter::repeat_n(Packed::default(), width - self.width);
            let rows = self.cells.chunks(self.width.max(1));
            *self = Self { cells: rows.flat_map(|row| row.iter().copied().chain(padding())).collect(), width };
        }
        let start = self.cells.len();
        self.cells.resize(start + later.len() * width, Packed::default());
        for (ours, theirs) in self.cells[start..].chunks_mut(width.max(1)).zip(later.cells.chunks(later.width.max(1))) {
            places.iter().zip(theirs).for_each(|(&place, cell)| ours[place] = import.cell(cell.get()).pack());
        }
    }

    /// The positions of the first `limit` rows in this order. Null is the smallest value, and ties stay as they are.
    pub fn sorted(&self, order: &[(usize, Direction)], limit: Option<usize>, lexicon: &Lexicon) -> Vec<u32> {
        let compare = |a: &Ranked, b: &Ranked| {
            let by_key = |&(column, direction): &(usize, Direction)| {
                let order = lexicon.order(self.get(a.row as usize, column), self.get(b.row as usize, column));
                Some(direction.apply(order)).filter(|order| order.is_ne())
            };
            { a.rank }.cmp(&{ b.rank }).then_with(|| order.iter().find_map(by_key).unwrap_or(a.row.cmp(&b.row)))
        };
        let mut ranked = self.ranked(order.first());
        if let Some(limit) = limit.filter(|limit| *limit < ranked.len()) {
            ranked.select_nth_unstable_by(limit, compare);
            ranked.truncate(limit);
        }
        // A merge sort, since events come in long runs that are already in order.
        ranked.par_sort_by(compare);
        ranked.into_iter().map(|ranked| ranked.row).collect()
    }

    /// Where the first key is a whole number, a time or a span throughout, sorting hardly needs to visit the rows.
    fn ranked(&self, key: Option<&(usize, Direction)>) -> Vec<Ranked> {
        let by_number = key.and_then(|&(column, direction)| {
            let family = self.cells.get(column)?.get().family();
            let rank = |row: usize| match self.get(row, column) {
                cell @ (Cell::Whole(number) | Cell::Time(number) | Cell::Span(number)) if cell.family() == family => {
                    Some(Ranked {
                        rank: if direction == Direction::Descending { !number } else { number },
                        row: row as u32,
                    })
                }
                _ => None,
            };
            (0..self.len()).map(rank).collect()
        });
        by_number.unwrap_or_else(|| (0..self.len() as u32).map(|row| Ranked { rank: 0, row }).collect())
    }

    pub fn keep_only(&mut self, rows: &[u32]) {
        self.cells = rows.iter().flat_map(|&row| self.row(row)).copied().collect();
    }
}

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Ranked {
    rank: i64,
    row: u32,
}

//! Lays text out in columns, with the widths that `jfr view` would choose.

use std::io::{self, Write};
use std::ops::Range;

use jfr_core::model::Unit;
use rayon::prelude::*;

use super::text::{self, Length, front, width};
use super::{Options, Truncate, write_rows};
use crate::query::cell::{Cell, Family};
use crate::query::lexicon::Lexicon;
use crate::query::table::{Heading, Row, Table};

/// Unless it is told a width, a view's table takes one within these.
const NARROWEST: usize = 40;
pub const USUAL: usize = 80;
const WIDEST: usize = 120;
/// A query's table has no such bounds, but each of its columns has this one.
const WIDEST_COLUMN: usize = 160;

/// The place of one heading's cells.
struct Column<'a> {
    heading: &'a Heading,
    /// Without the space that follows it.
    width: usize,
    lines: usize,
    is_left: bool,
    keeps_tail: bool,
}

/// The lines of one row's cells, each padded to its column's width.
#[derive(Default)]
struct Sheet {
    text: Vec<u8>,
    /// Where each line ends in the text, and where each cell's lines end among those.
    line_ends: Vec<usize>,
    cell_ends: Vec<usize>,
    scratch: Vec<u8>,
}

fn holds_text(heading: &Heading) -> bool {
    matches!(heading.shape.families.first(), Some(Family::Text | Family::List))
}

pub fn table(out: &mut impl Write, table: &Table, title: Option<&str>, options: &Options) -> io::Result<()> {
    let asked = options.width.filter(|width| *width > 0).map(|width| width as usize);
    if 2 * table.headings.len() > asked.unwrap_or(if table.mimics_jdk { WIDEST } else { usize::MAX }) {
        return writeln!(out, "\nToo many columns to fit width.");
    }
    let widths = widths(table, asked, options)?;
    let total: usize = widths.iter().sum();
    let columns: Vec<Column<'_>> =
        table.headings.iter().zip(widths).map(|(heading, width)| Column::new(heading, width - 1, options)).collect();

    let (mut head, mut sheet) = (Vec::new(), Sheet::default());
    if let Some(title) = title {
        write!(head, "\n{}", " ".repeat(total.saturating_sub(width(title.as_bytes())) / 2))?;
        text::plain(&mut head, title);
        head.extend_from_slice(b"\n\n");
    }
    let mut line = |content: &dyn Fn(&Column<'_>) -> String| {
        for column in &columns {
            sheet.scratch.clear();
            text::plain(&mut sheet.scratch, &content(column));
            sheet.fit(column, column.lines);
            sheet.end_cell();
        }
        sheet.write(&mut head, &columns);
    };
    line(&|column| column.heading.label.clone());
    if options.shows_paths {
        line(&|column| format!("({})", column.heading.path));
    }
    line(&|column| "-".repeat(column.width));
    out.write_all(&head)?;

    if columns.iter().all(|column| column.lines == 1) {
        return write_rows(out, table, |out, state, _, row| one_line(out, state, row, &columns));
    }
    write_rows(out, table, |out, sheet: &mut Sheet, _, row| {
        columns.iter().enumerate().for_each(|(at, column)| sheet.add_cell(row.cell(at), column, row.lexicon()));
        sheet.write(out, &columns);
    })
}

/// Some of the values that a column has had, each with a note. Most columns repeat a few.
struct Recent<T>([Option<(Identity, T)>; 64]);

/// A cell, with the address of its lexicon if it is an item.
type Identity = (Cell, usize);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self([const { None }; _])
    }
}

impl<T> Recent<T> {
    /// The cell's note. `make` is called unless it is remembered.
    #[inline]
    fn note(&mut self, cell: Cell, lexicon: &Lexicon, make: impl FnOnce() -> T) -> &T {
        let identity = (cell, if let Cell::Item(_) = cell { std::ptr::from_ref(lexicon).addr() } else { 0 });
        let slot = &mut self.0[(cell.pack().bits().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize];
        slot.take_if(|(known, _)| *known != identity);
        &slot.get_or_insert_with(|| (identity, make())).1
    }
}

/// The notes say where in `out` a value has been written before.
fn one_line(
    out: &mut Vec<u8>,
    (sheet, recent): &mut (Sheet, Vec<Recent<Range<usize>>>),
    row: Row<'_>,
    columns: &[Column<'_>],
) {
    recent.resize_with(columns.len(), Recent::default);
    for (at, (column, recent)) in columns.iter().zip(recent).enumerate() {
        let cell = match row.cell(at) {
            Cell::Time(nanos) if column.heading.whole_seconds => {
                Cell::Time(nanos.saturating_sub(nanos.rem_euclid(1_000_000_000)))
            }
            cell => cell,
        };
        let start = out.len();
        let written = recent.note(cell, row.lexicon(), || {
            // The sheet writes straight into the output.
            std::mem::swap(out, &mut sheet.text);
            sheet.add_value(cell, column, 1, row.lexicon());
            sheet.line_ends.clear();
            std::mem::swap(out, &mut sheet.text);
            start..out.len()
        });
        if written.start < start {
            out.extend_from_within(written.clone());
        }
        out.push(b' ');
    }
    out.pop();
    out.push(b'\n');
}

fn lines(heading: &Heading, options: &Options) -> usize {
    options.cell_height.filter(|lines| *lines > 0).map(|lines| lines as usize).or(heading.style.lines).unwrap_or(1)
}

/// The width of each column with the space after it.
fn widths(table: &Table, asked: Option<usize>, options: &Options) -> io::Result<Vec<usize>> {
    let needs: Vec<usize> = (table.headings.iter().zip(content_widths(table, options)?))
        .map(|(heading, content)| {
            let path = if options.shows_paths { width(heading.path.as_bytes()) + 2 } else { 0 };
            1 + content.max(path).max(width(heading.label.as_bytes()))
        })
        .collect();
    let total = match (asked, needs.iter().sum()) {
        (Some(asked), _) => asked,
        _ if !table.mimics_jdk => return Ok(needs.into_iter().map(|need| need.clamp(2, WIDEST_COLUMN + 1)).collect()),
        (None, ..NARROWEST) if needs.len() < 3 => NARROWEST,
        (None, needed) => needed.clamp(USUAL, WIDEST),
    };

    // Width is dealt in whole rounds, so the last round may exceed the total: first to the columns that need more,
    // then to those that hold text, then to all.
    let mut widths = vec![2; needs.len()];
    let stretches: Vec<bool> =
        table.headings.iter().map(|heading| holds_text(heading) || heading.style.stretch).collect();
    while widths.iter().sum::<usize>() < total && !widths.is_empty() {
        let lacking = widths.iter().zip(&needs).any(|(width, need)| width < need);
        let to_all = !stretches.contains(&true);
        for ((width, need), stretches) in widths.iter_mut().zip(&needs).zip(&stretches) {
            *width += usize::from(if lacking { *width < *need } else { *stretches || to_all });
        }
    }
    Ok(widths)
}

fn content_widths(table: &Table, options: &Options) -> io::Result<Vec<usize>> {
    const BLOCK: usize = 4096;
    let wider = |a: Vec<usize>, b: Vec<usize>| a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect();
    let measure = |rows: &[Row<'_>]| {
        let widest = |(column, heading)| {
            // The JDK measures a stack by its first frame.
            content_width(rows, column, heading, if table.mimics_jdk { 1 } else { lines(heading, options) })
        };
        table.headings.iter().enumerate().map(widest).collect()
    };
    let mut widths = vec![0; table.headings.len()];
    table.each_batch_to_measure(|rows| {
        widths = rows.par_chunks(BLOCK).map(measure).reduce(|| widths.clone(), wider);
        Ok(())
    })?;
    Ok(widths)
}

/// With more than one of `lines`, a list has a member on each.
fn content_width(rows: &[Row<'_>], column: usize, heading: &Heading, lines: usize) -> usize {
    let (mut widest, mut seen, mut plain, mut text) = (0, Recent::default(), 0..=0, Vec::new());
    for row in rows {
        let cell = match row.cell(column) {
            // All times are equally wide, and a plain number is no wider than one further from zero.
            Cell::Time(_) => Cell::Time(0),
            Cell::Whole(number) if heading.shape.unit.is_none() => {
                plain = number.min(*plain.start())..=number.max(*plain.end());
                Cell::Whole(if number < 0 { *plain.start() } else { *plain.end() })
            }
            cell => cell,
        };
        let lexicon = row.lexicon();
        let mut measure = |cell| {
            text.clear();
            text::cell(&mut text, cell, heading, lexicon, Length::Full);
            width(&text)
        };
        widest = widest.max(*seen.note(cell, lexicon, || match cell {
            Cell::Item(item) if lines > 1 && lexicon.is_list(item) => {
                lexicon.members(item).take(lines).map(measure).fold(0, usize::max)
            }
            _ => measure(cell),
        }));
    }
    widest
}

impl<'a> Column<'a> {
    fn new(heading: &'a Heading, width: usize, options: &Options) -> Self {
        let (shape, style) = (&heading.shape, &heading.style);
        let is_right = matches!(shape.families[..], [Family::Number | Family::Span | Family::Bool]);
        Self {
            heading,
            width,
            lines: lines(heading, options),
            is_left: style.left || !is_right || shape.unit == Some(Unit::Address),
            keeps_tail: options.truncate.map_or(style.tail, |mode| mode == Truncate::Beginning),
        }
    }
}

impl Sheet {
    fn add_cell(&mut self, cell: Cell, column: &Column<'_>, lexicon: &Lexicon) {
        match cell {
            Cell::Item(item) if column.lines > 1 && lexicon.is_list(item) => {
                lexicon.members(item).take(column.lines).for_each(|member| self.add_value(member, column, 1, lexicon));
            }
            _ => self.add_value(cell, column, column.lines, lexicon),
        }
        self.end_cell();
    }

    fn add_value(&mut self, cell: Cell, column: &Column<'_>, lines: usize, lexicon: &Lexicon) {
        for length in [Length::Full, Length::Compact] {
            self.scratch.clear();
            text::cell(&mut self.scratch, cell, column.heading, lexicon, length);
            if self.scratch.len() <= lines * column.width || width(&self.scratch) <= lines * column.width {
                break;
            }
        }
        self.fit(column, lines);
    }

    /// Adds the scratch text on at most so many lines.
    fn fit(&mut self, column: &Column<'_>, lines: usize) {
        let (length, room, text) = (width(&self.scratch), lines * column.width, &mut self.scratch);
        if length <= column.width {
            let (before, after) = if column.is_left { (0, column.width - length) } else { (column.width - length, 0) };
            self.text.resize(self.text.len() + before, b' ');
            self.text.extend_from_slice(text);
            self.text.resize(self.text.len() + after, b' ');
            return self.line_ends.push(self.text.len());
        }
        match room.checked_sub(3) {
            _ if length <= room => {}
            None => *text = b".".into(),
            Some(kept) if column.keeps_tail => {
                let (at, dropped) = front(text, length - kept);
                // Half of an emoji cannot stay.
                let end = if dropped < length - kept { at + 4 } else { at };
                text.splice(..end, *b"...");
            }
            Some(kept) => {
                text.truncate(front(text, kept).0);
                text.extend_from_slice(b"...");
            }
        }
        let mut rest = &text[..];
        for _ in 0..lines {
            let (end, taken) = front(rest, column.width);
            self.text.extend_from_slice(&rest[..end]);
            self.text.extend(std::iter::repeat_n(b' ', column.width - taken));
            self.line_ends.push(self.text.len());
            rest = &rest[end..];
            if rest.is_empty() || end == 0 {
                break;
            }
        }
    }

    fn end_cell(&mut self) {
        self.cell_ends.push(self.line_ends.len());
    }

    /// Writes the cells side by side, and starts afresh.
    fn write(&mut self, out: &mut Vec<u8>, columns: &[Column<'_>]) {
        let start_of = |ends: &[usize], index: usize| index.checked_sub(1).map_or(0, |before| ends[before]);
        let lines_of = |cell: usize| start_of(&self.cell_ends, cell)..self.cell_ends[cell];
        for level in 0..(0..columns.len()).map(|cell| lines_of(cell).len()).fold(1, usize::max) {
            for (cell, column) in columns.iter().enumerate() {
                match lines_of(cell).nth(level) {
                    Some(line) => {
                        out.extend_from_slice(&self.text[start_of(&self.line_ends, line)..self.line_ends[line]])
                    }
                    None => out.extend(std::iter::repeat_n(b' ', column.width)),
                }
                out.push(if cell + 1 < columns.len() { b' ' } else { b'\n' });
            }
        }
        self.text.clear();
        self.line_ends.clear();
        self.cell_ends.clear();
    }
}

//! A result of one row as a list of labels and values.

use std::io::{self, Write};

use super::Options;
use super::grid::USUAL;
use super::text::{self, Length, front, width};
use crate::query::table::Table;

/// The first row, with a paragraph for each column.
pub fn form(out: &mut impl Write, table: &Table, title: &str, options: &Options) -> io::Result<()> {
    let total = options.width.filter(|width| *width > 0).map_or(USUAL, |width| width as usize);
    if table.headings.iter().any(|heading| width(heading.label.as_bytes()) + 5 > total) {
        return writeln!(out, "\nColumns are too wide to fit width {total}.");
    }
    let mut page = format!("\n{title}\n{}\n", "-".repeat(title.len())).into_bytes();
    let mut values = vec![Vec::new(); table.headings.len()];
    table.each_batch(1, |rows| {
        for (column, (value, heading)) in values.iter_mut().zip(&table.headings).enumerate() {
            text::cell(value, rows[0].cell(column), heading, rows[0].lexicon(), Length::Full);
        }
        Ok(())
    })?;
    for (heading, value) in table.headings.iter().zip(values) {
        let indent = width(heading.label.as_bytes()) + 2;
        page.push(b'\n');
        text::plain(&mut page, &heading.label);
        page.extend_from_slice(b": ");
        let (room, mut rest) = (total - indent - 1, &value[..]);
        while !rest.is_empty() {
            let (end, taken) = front(rest, room);
            page.extend_from_slice(&rest[..end]);
            rest = &rest[end..];
            // A full line is ended even if it is the last.
            page.extend((taken == room || !rest.is_empty()).then_some(b'\n'));
            page.extend(std::iter::repeat_n(b' ', if rest.is_empty() { 0 } else { indent }));
        }
        page.push(b'\n');
    }
    out.write_all(&page)
}

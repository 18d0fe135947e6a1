//! JSON and CSV: exact values, without units.

use std::io::{self, Write};

use foldhash::HashSet;
use jfr_core::model::Timestamp;

use super::{text, write_rows};
use crate::java::time::LocalTime;
use crate::query::cell::Cell;
use crate::query::lexicon::Lexicon;
use crate::query::table::{Heading, Table};

/// The labels, made distinct.
fn names(table: &Table) -> Vec<String> {
    let mut taken = HashSet::default();
    let name = |heading: &Heading| {
        let numbered = (2..).map(|number| format!("{} {number}", heading.label));
        std::iter::once(heading.label.clone())
            .chain(numbered)
            .find(|name| taken.insert(name.clone()))
            .unwrap_or_default()
    };
    table.headings.iter().map(name).collect()
}

/// In UTC with all nine decimals, so that times sort as text and every parser takes them.
fn time(out: &mut Vec<u8>, nanos: i64) {
    LocalTime::new(Timestamp::from_nanos(nanos.into()), 0).write_utc(out);
}

pub fn json(out: &mut impl Write, table: &Table) -> io::Result<()> {
    let keys: Vec<String> = names(table).iter().map(|name| format!("{}:", serde_json::Value::from(&**name))).collect();
    out.write_all(b"[")?;
    write_rows(out, table, |out, (): &mut (), number, row| {
        out.extend_from_slice(if number > 0 { b",\n{" } else { b"\n{" });
        for (position, (heading, key)) in table.headings.iter().zip(&keys).enumerate() {
            out.extend((position > 0).then_some(b','));
            out.extend_from_slice(key.as_bytes());
            json_value(out, row.cell(position), heading, row.lexicon());
        }
        out.push(b'}');
    })?;
    out.write_all(b"\n]\n")
}

fn json_value(out: &mut Vec<u8>, cell: Cell, heading: &Heading, lexicon: &Lexicon) {
    match cell {
        Cell::Null | Cell::Real(f64::INFINITY) => out.extend_from_slice(b"null"),
        Cell::Bool(truth) => out.extend_from_slice(if truth { b"true" } else { b"false" }),
        Cell::Time(nanos) => {
            out.push(b'"');
            time(out, nanos);
            out.push(b'"');
        }
        Cell::Item(item) if lexicon.is_list(item) => {
            out.push(b'[');
            for (position, member) in lexicon.members(item).enumerate() {
                out.extend((position > 0).then_some(b','));
                json_value(out, member, heading, lexicon);
            }
            out.push(b']');
        }
        // Writing to memory does not fail.
        Cell::Item(item) => drop(serde_json::to_writer(out, lexicon.text(item))),
        _ => text::bare(out, cell, heading),
    }
}

pub fn csv(out: &mut impl Write, table: &Table) -> io::Result<()> {
    let end = |position: usize| if position + 1 < table.headings.len() { b',' } else { b'\n' };
    let mut head = Vec::new();
    for (position, name) in names(table).iter().enumerate() {
        csv_text(&mut head, name);
        head.push(end(position));
    }
    out.write_all(&head)?;
    write_rows(out, table, |out, list: &mut Vec<u8>, _, row| {
        let lexicon = row.lexicon();
        for (position, heading) in table.headings.iter().enumerate() {
            match row.cell(position) {
                Cell::Item(item) if lexicon.is_list(item) => {
                    list.clear();
                    csv_value(list, Cell::Item(item), heading, lexicon);
                    csv_text(out, &String::from_utf8_lossy(list));
                }
                Cell::Item(item) => csv_text(out, lexicon.text(item)),
                // An empty line is no record to most readers.
                Cell::Null if table.headings.len() == 1 => csv_text(out, ""),
                cell => csv_value(out, cell, heading, lexicon),
            }
            out.push(end(position));
        }
    })
}

/// Without quotes.
fn csv_value(out: &mut Vec<u8>, cell: Cell, heading: &Heading, lexicon: &Lexicon) {
    match cell {
        Cell::Null => {}
        Cell::Time(nanos) => time(out, nanos),
        Cell::Item(item) if lexicon.is_list(item) => {
            for (position, member) in lexicon.members(item).enumerate() {
                out.extend((position > 0).then_some(b'\n'));
                csv_value(out, member, heading, lexicon);
            }
        }
        Cell::Item(item) => out.extend_from_slice(lexicon.text(item).as_bytes()),
        Cell::Bool(_) => json_value(out, cell, heading, lexicon),
        _ => text::bare(out, cell, heading),
    }
}

/// Text that a spreadsheet would run as a formula gets an apostrophe before it. Where the list separator is a semicolon
/// or a tab, a spreadsheet ignores the quotes of all cells but the first, so what follows those gets one too.
fn csv_text(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    for piece in text.split_inclusive([';', '\t', '\n', '\r']) {
        let first = piece.chars().find(|c| !(c.is_whitespace() || c.is_control() || matches!(c, '"' | '\u{feff}')));
        out.extend(first.filter(|first| "=+-@＝＋－＠".contains(*first)).map(|_| b'\''));
        for part in piece.split_inclusive('"') {
            out.extend_from_slice(part.as_bytes());
            out.extend(part.ends_with('"').then_some(b'"'));
        }
    }
    out.push(b'"');
}

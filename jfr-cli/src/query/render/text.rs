//! A cell's text in a table, as `jfr view` writes it.

use std::io::Write;

use jfr_core::model::{Timespan, Timestamp, Unit};

use crate::java::time::LocalTime;
use crate::java::{number, quantity};
use crate::query::cell::Cell;
use crate::query::lexicon::{Item, Kind, Lexicon};
use crate::query::table::Heading;
use crate::query::time::reader_offset_seconds;

/// Whether names are shortened, because they do not fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Length {
    Full,
    Compact,
}

/// The length that Java gives UTF-8 text. It counts an emoji twice, as terminals do.
#[inline]
pub fn width(text: &[u8]) -> usize {
    if text.is_ascii() { text.len() } else { text.iter().map(|&byte| units(byte)).sum() }
}

/// The UTF-16 units of the character that starts with this byte.
#[inline]
fn units(byte: u8) -> usize {
    usize::from(byte & 0xc0 != 0x80) + usize::from(byte >= 0xf0)
}

/// The length in bytes of the first characters of `text` that fit in `room`, and their width.
#[inline]
pub fn front(text: &[u8], room: usize) -> (usize, usize) {
    if text.get(..=room).is_some_and(<[u8]>::is_ascii) {
        return (room, room);
    }
    let mut taken = 0;
    for (at, &byte) in text.iter().enumerate() {
        if taken + units(byte) > room {
            return (at, taken);
        }
        taken += units(byte);
    }
    (text.len(), taken)
}

pub fn cell(out: &mut Vec<u8>, value: Cell, heading: &Heading, lexicon: &Lexicon, length: Length) {
    match value {
        Cell::Null => out.extend_from_slice(heading.style.missing.as_deref().unwrap_or("N/A").as_bytes()),
        Cell::Bool(truth) => out.extend_from_slice(if truth { b"true" } else { b"false" }),
        Cell::Span(i64::MAX) => out.extend_from_slice(b"Indefinite"),
        Cell::Span(nanos) => span(out, nanos, heading.style.decimals),
        Cell::Time(nanos) => {
            let time = Timestamp::from_nanos(nanos.into());
            LocalTime::new(time, reader_offset_seconds(time)).write_clock(out);
            if !heading.whole_seconds {
                out.push(b'.');
                out.extend_from_slice(&number::digits::<3>((nanos.rem_euclid(1_000_000_000) / 1_000_000) as u32));
            }
        }
        Cell::Item(found) => item(out, found, heading, lexicon, length),
        Cell::Whole(_) | Cell::Huge(_) | Cell::Real(_) => amount(out, value, heading),
    }
}

/// On one line.
pub fn plain(out: &mut Vec<u8>, text: &str) {
    out.extend(text.bytes().map(|byte| if matches!(byte, b'\n' | b'\r' | b'\t') { b' ' } else { byte }));
}

fn item(out: &mut Vec<u8>, item: Item, heading: &Heading, lexicon: &Lexicon, length: Length) {
    let text = lexicon.text(item);
    match (lexicon.kind(item), length) {
        (kind @ (Kind::Stack | Kind::List), _) => {
            let members = lexicon.members(item).take(if kind == Kind::Stack { 1 } else { usize::MAX });
            for (position, member) in members.enumerate() {
                out.extend_from_slice(if position > 0 { b", " } else { b"" });
                cell(out, member, heading, lexicon, length);
            }
        }
        (Kind::Class, Length::Compact) => plain(out, text.rsplit('.').next().unwrap_or(text)),
        (Kind::Method, Length::Compact) if !text.ends_with("()") => {
            plain(out, text.rsplit_once('(').map_or(text, |(name, _)| name));
            out.extend_from_slice(b"(...)");
        }
        _ => plain(out, text),
    }
}

fn span(out: &mut Vec<u8>, nanos: i64, decimals: Option<usize>) {
    let start = out.len();
    quantity::timespan(out, Timespan::from_nanos(nanos.into()));
    // More decimals only align the points: the value keeps its three digits.
    if let Some(decimals) = decimals
        && let Some(millis) =
            out[start..].strip_suffix(b" ms").and_then(|digits| str::from_utf8(digits).ok()?.parse().ok())
    {
        out.truncate(start);
        number::fixed(out, millis, decimals);
        out.extend_from_slice(b" ms");
    }
}

fn amount(out: &mut Vec<u8>, value: Cell, heading: &Heading) {
    let (exact, real) = (value.exact(), value.magnitude().unwrap_or_default());
    let whole = exact.unwrap_or(real as i128);
    let signed = whole.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    match heading.shape.unit {
        Some(Unit::Percentage) => {
            number::fixed(out, 100.0 * real, 2);
            out.push(b'%');
        }
        Some(Unit::Data(unit)) => quantity::data(out, signed, unit, false, false),
        Some(Unit::DataRate(unit)) => quantity::data(out, signed, unit, true, false),
        // Writing to memory does not fail.
        Some(Unit::Address) => drop(write!(out, "0x{:08X}", whole as u64)),
        Some(Unit::Frequency) => {
            bare(out, value, heading);
            out.extend_from_slice(b" Hz");
        }
        _ => match value {
            Cell::Whole(whole) => number::grouped(out, whole),
            Cell::Huge(whole) => number::grouped(out, whole),
            _ => number::grouped_real(out, real),
        },
    }
}

/// A number with all its digits, and nothing else.
pub fn bare(out: &mut Vec<u8>, value: Cell, heading: &Heading) {
    match value {
        Cell::Whole(whole) | Cell::Span(whole) => number::integer(out, whole),
        Cell::Huge(whole) => number::integer(out, whole),
        Cell::Real(real) if heading.shape.is_single && f64::from(real as f32) == real => {
            number::float(out, real as f32)
        }
        Cell::Real(real) => number::float(out, real),
        _ => {}
    }
}

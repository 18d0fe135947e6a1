//! Finds the few places in a value's bytes that a rewrite changes: references, times and text.
//!
//! A program takes only *plain* values: those whose other bytes can be written as they stand. It gives up on the rest,
//! which the [copier](super::copy) decodes.

use std::ops::Range;

use wide::i8x16;

use crate::model::{ConstantId, Primitive};
use crate::read::{StoredString, Text, primitive_at, varint_at};

pub(super) enum Op {
    Long,
    /// A varint of so many bits.
    Narrow(u32),
    Bytes(usize),
    /// A time in ticks.
    Instant,
    /// A length of time in ticks.
    Span,
    /// By this link.
    Reference(usize),
    /// A string, with the link to the string pool, and its field's serial if that has a replacer.
    Text {
        link: usize,
        field: Option<usize>,
    },
    /// An array that must be empty.
    NoElements,
    Frames(Box<[Op]>),
}

/// Is shown each place, in order. `None` gives up on the value.
#[allow(unused_variables, reason = "the defaults ignore everything")]
pub(super) trait Visitor {
    /// Whether the values are known to be plain, so that nothing needs a test.
    const TRUSTS: bool;

    fn reference(&mut self, place: Range<usize>, link: usize, id: ConstantId) -> Option<()>;

    fn instant(&mut self, place: Range<usize>, ticks: i64) {}

    fn span(&mut self, place: Range<usize>, ticks: i64) {}

    /// A string in place that is empty or has a replacer.
    fn text(&mut self, place: Range<usize>, text: Text<'_>, field: Option<usize>) {}
}

/// Goes over the value at `place`, which it must fill. `bytes` is the whole chunk, so that loads can be wide.
#[inline(always)]
pub(super) fn run(ops: &[Op], bytes: &[u8], place: Range<usize>, visitor: &mut impl Visitor) -> Option<()> {
    (fields(ops, bytes, place.start, place.end, visitor)? == place.end).then_some(())
}

#[inline(always)]
fn fields<V: Visitor>(ops: &[Op], bytes: &[u8], mut at: usize, limit: usize, visitor: &mut V) -> Option<usize> {
    for op in ops {
        let word = u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?);
        // Most ops take a varint, whose ninth byte always ends it.
        let mut end = at + (!word & 0x8080_8080_8080_8080).trailing_zeros() as usize / 8 + 1;
        match *op {
            Op::Long => {}
            Op::Narrow(bits) => (V::TRUSTS || fits(varint_at(bytes, at), bits)).then_some(())?,
            Op::Bytes(len) => end = at + len,
            Op::Instant => visitor.instant(at..end, varint_at(bytes, at) as i64),
            Op::Span => visitor.span(at..end, varint_at(bytes, at) as i64),
            Op::Reference(link) => visitor.reference(at..end, link, ConstantId(varint_at(bytes, at)))?,
            Op::Text { link, field } => end = string(bytes, at, limit, link, field, visitor)?,
            Op::NoElements => (varint_at(bytes, at) == 0).then_some(())?,
            Op::Frames(ref frame) => end = frames(frame, bytes, varint_at(bytes, at), end, limit, visitor)?,
        }
        at = end;
    }
    Some(at)
}

/// As its own bits, or sign-extended.
#[inline(always)]
fn fits(value: u64, bits: u32) -> bool {
    value >> bits == 0 || value.cast_signed() >> (bits - 1) == -1
}

#[inline(always)]
fn string<V: Visitor>(
    bytes: &[u8],
    at: usize,
    limit: usize,
    link: usize,
    field: Option<usize>,
    visitor: &mut V,
) -> Option<usize> {
    let mut end = 0;
    // Cut at the limit, a damaged length costs no more than its record.
    match primitive_at(bytes.get(at..limit)?, &mut end, Primitive::String).1? {
        StoredString::Null => {}
        StoredString::Empty => visitor.text(at..at + end, "".into(), field),
        StoredString::Pooled(id) => visitor.reference(at..at + end, link, id)?,
        StoredString::Text(text) if !V::TRUSTS && text.is_malformed() => return None,
        StoredString::Text(text) if text.is_empty() || field.is_some() => visitor.text(at..at + end, text, field),
        StoredString::Text(_) => {}
    }
    Some(at + end)
}

#[inline(never)]
fn frames<V: Visitor>(
    frame: &[Op],
    bytes: &[u8],
    count: u64,
    mut at: usize,
    limit: usize,
    visitor: &mut V,
) -> Option<usize> {
    let usual = match *frame {
        [Op::Reference(method), Op::Narrow(32), Op::Narrow(32), Op::Reference(kind)] => Some((method, kind)),
        _ => None,
    };
    for _ in 0..count {
        (at < limit).then_some(())?;
        let Some(((method, kind), [first, _, third, len])) = usual.zip(frame_ends(bytes, at)) else {
            at = fields(frame, bytes, at, limit, visitor)?;
            continue;
        };
        visitor.reference(at..at + first, method, ConstantId(varint_at(bytes, at)))?;
        visitor.reference(at + third..at + len, kind, ConstantId(bytes[at + third].into()))?;
        at += len;
    }
    Some(at)
}

/// Where the four varints of a usual frame end, from one vector load: a method, two `int`s and a type of one byte.
#[inline(always)]
fn frame_ends(bytes: &[u8], at: usize) -> Option<[usize; 4]> {
    let window: &[u8; 32] = bytes.get(at..)?.first_chunk()?;
    let continued = |half: &[u8; 16]| i8x16::from_array(half.map(u8::cast_signed)).to_bitmask();
    let mut last_bytes = !(continued(window.first_chunk()?) | continued(window.last_chunk()?) << 16);
    let ends @ [method, line, index, kind] = [(); 4].map(|()| {
        let end = last_bytes.trailing_zeros() as usize + 1;
        last_bytes &= last_bytes.wrapping_sub(1);
        end
    });
    let is_int = |start: usize, end: usize| end - start < 5 || (end - start == 5 && window[(end - 1) % 32] < 16);
    (method < 9 && is_int(method, line) && is_int(line, index) && kind == index + 1).then_some(ends)
}

//! Finds the few places in a value's bytes that a rewrite changes: references, times and text.
//!
//! A program takes only *plain* values: those whose other bytes can be written as they stand. It gives up on the rest,
//! which the [copier](super::copy) decodes.

use std::ops::Range;

use wide::i8x16;

use crate::Chunk;
use crate::model::{ConstantId, Primitive};
use crate::read::{StoredString, Text, primitive_at, varint_at};

#[derive(Clone, Copy)]
pub(super) enum Op {
    Long,
    /// A varint of so many bits.
    Narrow(u8),
    Bytes(u8),
    /// A time in ticks.
    Instant,
    /// A length of time in ticks.
    Span,
    Reference(LinkId),
    /// A string, with the link to the string pool.
    Text(LinkId),
    /// Likewise, and the serial of its field, which has a replacer.
    EditedText(LinkId, u32),
    /// An array that must be empty.
    NoElements,
    /// An array whose element is the next so many ops.
    Frames(u16),
}

/// The position of a [`Link`](super::compile::Link).
pub(super) type LinkId = u16;

/// A reference as it stands in the chunk.
#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub link: LinkId,
    /// Where its id starts.
    pub at: usize,
    /// The id's bytes, undecoded, and the link. An id that is too long for that has [`LONG`](Self::LONG).
    key: u64,
}

impl Reference {
    const LONG: u64 = u64::MAX;

    /// `word` starts with the id, which takes `len` bytes.
    #[inline(always)]
    fn new(link: LinkId, at: usize, word: u64, len: usize) -> Self {
        let key = if len <= 6 { word << (64 - 8 * len) | (u64::from(link) + 1) } else { Self::LONG };
        Self { link, at, key }
    }

    #[inline(always)]
    pub fn id(self, bytes: &[u8]) -> ConstantId {
        ConstantId(varint_at(bytes, self.at))
    }
}

/// What was worked out for recent references. Most repeat, and a hit needs neither their id nor its pool.
pub(super) struct Memo<T>(Box<[(u64, T)]>);

const MOST_SLOTS: usize = 4096;

impl<T: Copy + Default> Memo<T> {
    /// Clearing a large one would take longer than a tiny chunk does.
    pub fn new(chunk: &Chunk) -> Self {
        Self(vec![(0, T::default()); (chunk.bytes().len() / 128).next_power_of_two().min(MOST_SLOTS)].into())
    }

    #[inline(always)]
    fn slot(&self, reference: Reference) -> usize {
        let folded = reference.key ^ reference.key >> 32;
        (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - MOST_SLOTS.ilog2())) as usize & (self.0.len() - 1)
    }

    #[inline(always)]
    pub fn get(&self, reference: Reference) -> Option<T> {
        let (key, value) = *self.0.get(self.slot(reference))?;
        (key == reference.key).then_some(value)
    }

    #[inline(always)]
    pub fn set(&mut self, reference: Reference, value: T) {
        if reference.key != Reference::LONG {
            self.0[self.slot(reference)] = (reference.key, value);
        }
    }
}

impl Memo<()> {
    pub fn forget(&mut self, reference: Reference) {
        self.0[self.slot(reference)].0 = 0;
    }
}

/// Is shown each place, in order. `None` gives up on the value.
#[allow(unused_variables, reason = "the defaults ignore everything")]
pub(super) trait Visitor {
    /// Whether the values are known to be plain, so that nothing needs a test.
    const TRUSTS: bool;

    fn reference(&mut self, place: Range<usize>, reference: Reference) -> Option<()>;

    /// The same for a frame's method. There are too many of those for a [`Memo`].
    fn method(&mut self, place: Range<usize>, reference: Reference) -> Option<()>;

    fn instant(&mut self, place: Range<usize>) {}

    fn span(&mut self, place: Range<usize>) {}

    /// A string in place that is empty, or whose field has a replacer.
    fn text(&mut self, place: Range<usize>, text: Text<'_>, field: Option<u32>) {}
}

/// Goes over the value that starts at `at` and must not pass `limit`, and returns its end. `bytes` is the whole chunk,
/// so that loads can be wide.
#[inline(always)]
pub(super) fn run<V: Visitor>(ops: &[Op], bytes: &[u8], mut at: usize, limit: usize, visitor: &mut V) -> Option<usize> {
    let mut ops = ops.iter();
    while let Some(op) = ops.next() {
        let word = word_at(bytes, at)?;
        // Most ops take a varint.
        let mut end = at + varint_len(word);
        match *op {
            Op::Long => {}
            Op::Narrow(bits) => (V::TRUSTS || end - at < 3 || fits(varint_at(bytes, at), bits)).then_some(())?,
            Op::Bytes(len) => end = at + usize::from(len),
            Op::Instant => visitor.instant(at..end),
            Op::Span => visitor.span(at..end),
            Op::Reference(link) => visitor.reference(at..end, Reference::new(link, at, word, end - at))?,
            Op::Text(link) | Op::EditedText(link, _) if word as u8 == POOLED => {
                let word = word_at(bytes, at + 1)?;
                end = at + 1 + varint_len(word);
                visitor.reference(at..end, Reference::new(link, at + 1, word, end - at - 1))?;
            }
            Op::Text(_) if let Some(len) = ascii_len(bytes, at) => end = at + len,
            Op::Text(_) => end = string(bytes, at..limit, None, visitor)?,
            Op::EditedText(_, field) => end = string(bytes, at..limit, Some(field), visitor)?,
            Op::NoElements => (word as u8 == 0).then_some(())?,
            Op::Frames(len) => {
                let (frame, rest) = ops.as_slice().split_at(len.into());
                (end, ops) = (frames(frame, bytes, varint_at(bytes, at), end, limit, visitor)?, rest.iter());
            }
        }
        at = end;
    }
    Some(at)
}

/// The tag of a string that refers to the pool.
const POOLED: u8 = 2;

#[inline(always)]
fn word_at(bytes: &[u8], at: usize) -> Option<u64> {
    bytes.get(at..)?.first_chunk().copied().map(u64::from_le_bytes)
}

/// A ninth byte always ends it.
#[inline(always)]
fn varint_len(word: u64) -> usize {
    (!word & 0x8080_8080_8080_8080).trailing_zeros() as usize / 8 + 1
}

/// The top bit of each byte.
#[inline(always)]
fn top_bits(bytes: &[u8; 16]) -> u32 {
    i8x16::from_array(bytes.map(u8::cast_signed)).to_bitmask()
}

/// As its own bits, or sign-extended.
fn fits(value: u64, bits: u8) -> bool {
    value >> bits == 0 || value.cast_signed() >> (bits - 1) == -1
}

/// The bytes that a string takes, if it is short ASCII: that is the same in all three encodings.
#[inline(always)]
fn ascii_len(bytes: &[u8], at: usize) -> Option<usize> {
    let window @ [3..=5, len @ 1..=62, ..] = bytes.get(at..)?.first_chunk::<64>()? else { return None };
    let wide = window.as_chunks().0.iter().rev().fold(0, |bits, lane| bits << 16 | u64::from(top_bits(lane)));
    (wide << (62 - len) == 0).then_some(2 + usize::from(*len))
}

/// One that stands in place, within `room`. Returns its end.
#[inline(never)]
fn string<V: Visitor>(bytes: &[u8], room: Range<usize>, field: Option<u32>, visitor: &mut V) -> Option<usize> {
    let (at, mut len) = (room.start, 0);
    match primitive_at(bytes.get(room)?, &mut len, Primitive::String).1? {
        StoredString::Empty => visitor.text(at..at + len, "".into(), field),
        StoredString::Text(text) if !V::TRUSTS && text.is_malformed() => return None,
        StoredString::Text(text) if text.is_empty() || field.is_some() => visitor.text(at..at + len, text, field),
        _ => {}
    }
    Some(at + len)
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
    (count <= limit.checked_sub(at)? as u64).then_some(())?;
    let [Op::Reference(method), Op::Narrow(32), Op::Narrow(32), Op::Reference(kind)] = *frame else {
        return (0..count).try_fold(at, |at, _| any_frame(frame, bytes, at, limit, visitor));
    };
    for _ in 0..count {
        let window: &[u8; 16] = bytes.get(at..)?.first_chunk()?;
        let Some((first, third)) = usual_frame::<V>(window) else {
            at = any_frame(frame, bytes, at, limit, visitor)?;
            continue;
        };
        visitor.method(at..at + first, Reference::new(method, at, word_at(window, 0)?, first))?;
        at += third;
        visitor.reference(at..at + 1, Reference::new(kind, at, window[third].into(), 1))?;
        at += 1;
    }
    Some(at)
}

#[inline(never)]
fn any_frame(frame: &[Op], bytes: &[u8], at: usize, limit: usize, visitor: &mut impl Visitor) -> Option<usize> {
    run(frame, bytes, at, limit, visitor).filter(|end| *end <= limit)
}

/// Where the method ends and the type starts, from one vector load, if two `int`s lie between and the type takes a byte.
#[inline(always)]
fn usual_frame<V: Visitor>(window: &[u8; 16]) -> Option<(usize, usize)> {
    let mut last_bytes = !top_bits(window);
    let [method, line, index, kind] = [(); 4].map(|()| {
        let end = last_bytes.trailing_zeros() as usize + 1;
        last_bytes &= last_bytes - 1;
        end
    });
    let is_int = |start: usize, end: usize| end - start < 5 || (end - start == 5 && window[(end - 1) % 16] < 16);
    // A ninth byte, which the top bits cannot tell, would make these two take more than ten.
    let are_ints = index - method < 6
        || if V::TRUSTS { index - method <= 10 } else { is_int(method, line) && is_int(line, index) };
    (method <= 6 && index < 16 && kind == index + 1 && are_ints).then_some((method, index))
}

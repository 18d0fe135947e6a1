//! Reads primitives from a chunk.

use byteorder::{BigEndian, ByteOrder};

use super::text::Text;
use super::varint;
use super::walk::StoredString;
use crate::ErrorKind;
use crate::limits::Limit;
use crate::model::{ConstantId, Primitive};

/// How a chunk writes `char`, `short`, `int` and `long`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Integers {
    Varint,
    /// Big-endian, at their full width.
    Fixed,
}

/// A value that cannot be read. Small, so that hot loops can pass it in registers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fault {
    pub kind: FaultKind,
    pub at: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum FaultKind {
    Overrun,
    StringEncoding(u8),
    Length(i32),
    UnreadableType,
    TooDeep,
}

impl From<FaultKind> for ErrorKind {
    fn from(kind: FaultKind) -> Self {
        match kind {
            FaultKind::Overrun => Self::Overrun,
            FaultKind::StringEncoding(tag) => Self::StringEncoding(tag),
            FaultKind::Length(len) => Self::Length(len),
            FaultKind::UnreadableType => Self::UnreadableType,
            FaultKind::TooDeep => Self::Limit(Limit::InlineDepth),
        }
    }
}

/// A position in a record.
///
/// Reading a number never fails: it may run past `end`, which [`check`](Self::check) then reports. `bytes` is the whole
/// chunk, so that wide loads near a record's end need no special care.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
    pub end: usize,
    pub integers: Integers,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8], at: usize, integers: Integers) -> Self {
        Self { bytes, at, end: bytes.len(), integers }
    }

    #[inline(always)]
    pub fn check(&self) -> Result<(), Fault> {
        if self.at <= self.end { Ok(()) } else { Err(Fault { kind: FaultKind::Overrun, at: self.end }) }
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> [u8; N] {
        self.at += N;
        varint::load(self.bytes, self.at - N)
    }

    #[inline(always)]
    pub fn byte(&mut self) -> u8 {
        self.array::<1>()[0]
    }

    /// An integer that is `width` bytes wide in Java. A varint may hold more bits than that.
    #[inline(always)]
    pub fn integer(&mut self, width: usize) -> u64 {
        let (value, len) = match self.integers {
            Integers::Varint => varint::decode(self.bytes, self.at),
            Integers::Fixed => (BigEndian::read_uint(&varint::load::<8>(self.bytes, self.at), width), width),
        };
        self.at += len;
        value
    }

    /// For sizes, counts and type ids, which mostly take one byte: the branch is cheaper than the arithmetic.
    #[inline(always)]
    pub fn small_integer(&mut self, width: usize) -> u64 {
        match self.bytes.get(self.at) {
            Some(&byte) if byte < 0x80 && self.integers == Integers::Varint => {
                self.at += 1;
                byte.into()
            }
            _ => self.integer(width),
        }
    }

    /// Likewise, for numbers that mostly take one byte or two.
    #[inline(always)]
    pub fn smallish_integer(&mut self, width: usize) -> u64 {
        match self.bytes.get(self.at..) {
            Some(&[low @ 0x80..=0xff, high @ 0..0x80, ..]) if self.integers == Integers::Varint => {
                self.at += 2;
                u64::from(low & 0x7f) | u64::from(high) << 7
            }
            _ => self.small_integer(width),
        }
    }

    #[inline(always)]
    pub fn long(&mut self) -> u64 {
        self.integer(8)
    }

    /// The bits of any primitive but a string.
    #[inline(always)]
    pub fn bits(&mut self, primitive: Primitive) -> u64 {
        match primitive {
            Primitive::Long => self.long(),
            Primitive::Int => self.integer(4),
            Primitive::Short | Primitive::Char => self.small_integer(2),
            Primitive::Float => u32::from_be_bytes(self.array()).into(),
            Primitive::Double => u64::from_be_bytes(self.array()),
            Primitive::Byte | Primitive::Boolean | Primitive::String => self.byte().into(),
        }
    }

    /// The number of items that follow, each of which takes at least a byte.
    #[inline(always)]
    pub fn count(&mut self) -> Result<usize, Fault> {
        let at = self.at;
        let count = self.small_integer(4) as i32;
        self.check()?;
        match usize::try_from(count) {
            Ok(count) if count <= self.end - self.at => Ok(count),
            _ => Err(Fault { kind: FaultKind::Length(count), at }),
        }
    }

    #[inline(always)]
    pub fn skip_varints(&mut self, count: usize) {
        self.at = varint::skip(self.bytes, self.at, count, self.end);
    }

    #[inline(always)]
    pub fn skip_few_varints(&mut self, count: usize) {
        self.at = varint::skip_few(self.bytes, self.at, count, self.end);
    }

    #[inline(always)]
    pub fn string(&mut self) -> Result<StoredString<'a>, Fault> {
        let at = self.at;
        let string = match self.byte() {
            0 => StoredString::Null,
            1 => StoredString::Empty,
            2 => StoredString::Pooled(ConstantId(self.long())),
            3 => StoredString::Text(Text::utf8(self.counted_bytes()?)),
            4 => StoredString::Text(self.char_array()?),
            5 => StoredString::Text(Text::latin1(self.counted_bytes()?)),
            tag => {
                self.check()?;
                return Err(Fault { kind: FaultKind::StringEncoding(tag), at });
            }
        };
        self.check().map(|()| string)
    }

    /// The id of the string at the cursor, if it is in the pool.
    #[inline(always)]
    pub fn pooled_string(&mut self) -> Option<ConstantId> {
        (self.byte() == 2).then(|| ConstantId(self.long()))
    }

    #[inline(always)]
    fn counted_bytes(&mut self) -> Result<&'a [u8], Fault> {
        let len = self.count()?;
        self.at += len;
        Ok(&self.bytes[self.at - len..self.at])
    }

    #[inline]
    fn char_array(&mut self) -> Result<Text<'a>, Fault> {
        let len = self.count()?;
        let start = self.at;
        match self.integers {
            Integers::Fixed => self.at += 2 * len,
            // In ASCII, each varint is the character itself.
            Integers::Varint if self.bytes[start..start + len].is_ascii() => self.at += len,
            Integers::Varint => self.skip_varints(len),
        }
        self.check()?;
        Ok(Text::chars(&self.bytes[start..self.at], self.integers))
    }
}

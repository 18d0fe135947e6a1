//! Strings in the encoding in which a chunk holds them.

use std::borrow::Cow;
use std::fmt;

use super::cursor::{Cursor, Integers};

/// A string, borrowed from its chunk. ASCII and UTF-8 are never copied.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    bytes: &'a [u8],
    encoding: TextEncoding,
}

#[derive(Clone, Copy, PartialEq, Eq)]
// A whole word, since padding is copied in slow pieces.
#[repr(usize)]
enum TextEncoding {
    Utf8,
    Latin1,
    VarintChars,
    FixedChars,
}

impl<'a> Text<'a> {
    #[inline]
    pub(crate) fn utf8(bytes: &'a [u8]) -> Self {
        Self { bytes, encoding: TextEncoding::Utf8 }
    }

    #[inline]
    pub(crate) fn latin1(bytes: &'a [u8]) -> Self {
        Self { bytes, encoding: TextEncoding::Latin1 }
    }

    #[inline]
    pub(crate) fn chars(bytes: &'a [u8], integers: Integers) -> Self {
        Self {
            bytes,
            encoding: if integers == Integers::Fixed { TextEncoding::FixedChars } else { TextEncoding::VarintChars },
        }
    }

    /// Whether it has no characters.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The number of bytes that it takes in the chunk.
    pub fn stored_len(&self) -> usize {
        self.bytes.len()
    }

    /// A number for its encoding, and its bytes.
    pub(crate) fn stored(&self) -> (u8, &'a [u8]) {
        (self.encoding as u8, self.bytes)
    }

    /// The characters as bytes, if all are ASCII and stored that way.
    #[inline]
    pub fn as_ascii(&self) -> Option<&'a [u8]> {
        (self.encoding != TextEncoding::FixedChars && self.bytes.is_ascii()).then_some(self.bytes)
    }

    /// Whether it is stored as UTF-8 or Latin-1 bytes, and not as Java `char`s.
    pub fn is_bytes(&self) -> bool {
        matches!(self.encoding, TextEncoding::Utf8 | TextEncoding::Latin1)
    }

    /// Whether it claims to be UTF-8 and is not.
    #[inline]
    pub fn is_malformed(&self) -> bool {
        self.encoding == TextEncoding::Utf8 && !self.bytes.is_ascii() && str::from_utf8(self.bytes).is_err()
    }

    /// The text. Malformed UTF-8 and unpaired surrogates become U+FFFD.
    #[inline(always)]
    pub fn to_str(&self) -> Cow<'a, str> {
        if (self.encoding == TextEncoding::Utf8 || self.as_ascii().is_some())
            && let Ok(text) = str::from_utf8(self.bytes)
        {
            return Cow::Borrowed(text);
        }
        Cow::Owned(self.convert())
    }

    #[inline(never)]
    fn convert(&self) -> String {
        match self.encoding {
            TextEncoding::Utf8 => replace_malformed(self.bytes),
            TextEncoding::VarintChars => from_varints(self.bytes),
            _ => String::from_utf16_lossy(&self.to_utf16()),
        }
    }

    /// The text as Java holds it, unpaired surrogates included.
    pub fn to_utf16(&self) -> Vec<u16> {
        match self.encoding {
            TextEncoding::Utf8 => self.to_str().encode_utf16().collect(),
            TextEncoding::Latin1 => self.bytes.iter().map(|&byte| byte.into()).collect(),
            chars => {
                let integers = if chars == TextEncoding::FixedChars { Integers::Fixed } else { Integers::Varint };
                let mut cursor = Cursor::new(self.bytes, 0, integers);
                let mut units = Vec::with_capacity(self.bytes.len());
                while cursor.at < cursor.end {
                    units.push(cursor.small_integer(2) as u16);
                }
                units
            }
        }
    }
}

/// Most of such a text is still ASCII, which is copied in runs.
fn from_varints(bytes: &[u8]) -> String {
    let (mut text, mut cursor) = (String::with_capacity(bytes.len()), Cursor::new(bytes, 0, Integers::Varint));
    while cursor.at < bytes.len() {
        let rest = &bytes[cursor.at..];
        let whole = 16 * rest.as_chunks::<16>().0.iter().take_while(|block| block.is_ascii()).count();
        let run = &rest[..whole + rest[whole..].iter().take_while(|byte| byte.is_ascii()).count()];
        text.push_str(str::from_utf8(run).unwrap_or_default());
        cursor.at += run.len();
        let others = std::iter::from_fn(|| (!bytes.get(cursor.at)?.is_ascii()).then(|| cursor.integer(2) as u16));
        text.extend(char::decode_utf16(others).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER)));
    }
    text
}

/// Like [`String::from_utf8_lossy`], except that an encoded surrogate counts as one error and not three, as in Java.
/// HotSpot writes such surrogates for an emoji in a thread's name.
#[cold]
fn replace_malformed(mut bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    while let Some(piece) = bytes.utf8_chunks().next() {
        text.push_str(piece.valid());
        bytes = &bytes[piece.valid().len()..];
        let malformed = match bytes {
            [] => break,
            [0xed, 0xa0..=0xbf, 0x80..=0xbf, ..] => 3,
            [0xed, 0xa0..=0xbf, ..] => 2,
            _ => piece.invalid().len(),
        };
        text.push(char::REPLACEMENT_CHARACTER);
        bytes = &bytes[malformed..];
    }
    text
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self::utf8(text.as_bytes())
    }
}

impl PartialEq for Text<'_> {
    fn eq(&self, other: &Self) -> bool {
        if self.encoding == other.encoding && self.bytes == other.bytes {
            return true;
        }
        match (self.as_ascii(), other.as_ascii()) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => self.to_utf16() == other.to_utf16(),
        }
    }
}

impl Eq for Text<'_> {}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        *self == Text::from(*other)
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_str().fmt(f)
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_str().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn chars_become_the_text_that_java_shows(
            units in prop::collection::vec(prop_oneof![20 => 0..128u16, 1 => any::<u16>(), 4 => 0xdbfe..0xdc02u16], 0..200),
        ) {
            let bytes: Vec<u8> = units.iter().flat_map(|unit| jfr_testdata::assemble::varint((*unit).into())).collect();
            prop_assert_eq!(Text::chars(&bytes, Integers::Varint).to_str(), String::from_utf16_lossy(&units));
        }
    }
}

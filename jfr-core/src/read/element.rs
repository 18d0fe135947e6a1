//! The grammar of a metadata record: a string table and a tree of elements.

use std::cell::Cell;
use std::sync::Arc;

use nom::multi::count;
use nom::{IResult, Parser};

use super::cursor::{Cursor, Fault, Integers};
use super::walk::StoredString;
use crate::ErrorKind;
use crate::limits::{self, Limit};

/// A node of the tree. Its strings are borrowed from the table.
pub(super) struct Element<'t> {
    pub name: &'t str,
    pub attributes: Vec<(&'t Arc<str>, &'t Arc<str>)>,
    pub children: Vec<Element<'t>>,
    /// From the start of the string table.
    pub position: u32,
}

impl<'t> Element<'t> {
    pub fn attribute(&self, key: &str) -> Option<&'t Arc<str>> {
        self.attributes.iter().find(|(name, _)| &***name == key).map(|(_, value)| *value)
    }

    pub fn children_named(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }
}

/// What is wrong, and how many bytes before the record's end.
#[derive(Debug)]
pub(super) struct Malformed {
    pub kind: ErrorKind,
    pub remaining: usize,
}

impl nom::error::ParseError<&[u8]> for Malformed {
    fn from_error_kind(input: &[u8], _: nom::error::ErrorKind) -> Self {
        Self { kind: ErrorKind::Overrun, remaining: input.len() }
    }

    fn append(_: &[u8], _: nom::error::ErrorKind, other: Self) -> Self {
        other
    }
}

type Parsed<'a, T> = IResult<&'a [u8], T, Malformed>;

fn refuse<T>(input: &[u8], kind: ErrorKind) -> Parsed<'_, T> {
    Err(nom::Err::Failure(Malformed { kind, remaining: input.len() }))
}

/// Parses the string table and the tree, and hands the root to `consume`.
pub(super) fn parse<T>(
    body: &[u8],
    integers: Integers,
    consume: impl FnOnce(&Element<'_>) -> T,
) -> Result<T, Malformed> {
    let grammar = Grammar { integers, len: body.len(), elements: Cell::new(0) };
    let parsed = grammar.strings(body).and_then(|(rest, table)| Ok(consume(&grammar.element(rest, &table, 0)?.1)));
    parsed.map_err(|error| match error {
        nom::Err::Error(malformed) | nom::Err::Failure(malformed) => malformed,
        nom::Err::Incomplete(_) => Malformed { kind: ErrorKind::Overrun, remaining: 0 },
    })
}

struct Grammar {
    integers: Integers,
    len: usize,
    elements: Cell<usize>,
}

impl Grammar {
    /// Primitives are read by the same cursor as everywhere else.
    #[inline]
    fn primitive<'a, T>(
        &self,
        input: &'a [u8],
        read: impl FnOnce(&mut Cursor<'a>) -> Result<T, Fault>,
    ) -> Parsed<'a, T> {
        let mut cursor = Cursor::new(input, 0, self.integers);
        match read(&mut cursor).and_then(|value| cursor.check().map(|()| value)) {
            Ok(value) => Ok((&input[cursor.at..], value)),
            Err(fault) => refuse(&input[fault.at..], fault.kind.into()),
        }
    }

    fn strings<'a>(&self, input: &'a [u8]) -> Parsed<'a, Vec<Arc<str>>> {
        let (rest, len) = self.primitive(input, Cursor::count)?;
        if len > limits::METADATA_ITEMS {
            return refuse(input, ErrorKind::Limit(Limit::MetadataItems));
        }
        let string = |input| match self.primitive(input, Cursor::string)? {
            // As the JDK shows it.
            (rest, StoredString::Null) => Ok((rest, "null".into())),
            (rest, StoredString::Empty) => Ok((rest, "".into())),
            (rest, StoredString::Text(text)) => Ok((rest, text.to_str().into())),
            (_, StoredString::Pooled(_)) => refuse(input, ErrorKind::MetadataPooledString),
        };
        count(string, len).parse(rest)
    }

    #[inline]
    fn word<'a, 't>(&self, input: &'a [u8], table: &'t [Arc<str>]) -> Parsed<'a, &'t Arc<str>> {
        let (rest, index) = self.primitive(input, |cursor| Ok(cursor.small_integer(4) as u32))?;
        match table.get(index as usize) {
            Some(word) => Ok((rest, word)),
            None => refuse(input, ErrorKind::MetadataStringIndex { index, len: table.len() }),
        }
    }

    fn element<'a, 't>(&self, input: &'a [u8], table: &'t [Arc<str>], depth: usize) -> Parsed<'a, Element<'t>> {
        if depth > limits::METADATA_DEPTH {
            return refuse(input, ErrorKind::Limit(Limit::MetadataDepth));
        }
        if self.elements.replace(self.elements.get() + 1) > limits::METADATA_ITEMS {
            return refuse(input, ErrorKind::Limit(Limit::MetadataItems));
        }
        let word = |input| self.word(input, table);
        let len = |input| self.primitive(input, Cursor::count);
        let (rest, (name, attributes)) = (word, len.flat_map(|len| count((word, word), len))).parse(input)?;
        let (rest, len) = len(rest)?;
        let (rest, children) = count(|input| self.element(input, table, depth + 1), len).parse(rest)?;
        Ok((rest, Element { name, attributes, children, position: (self.len - input.len()) as u32 }))
    }
}

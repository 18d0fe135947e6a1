//! The grammar of a metadata record: a string table and a tree of elements.

use std::iter::successors;
use std::ops::Range;
use std::sync::Arc;

use nom::multi::count;
use nom::{IResult, Parser};

use super::cursor::{Cursor, Fault, Integers};
use super::walk::StoredString;
use crate::ErrorKind;
use crate::limits::{self, Limit};
use crate::model::{Words, named};

named! {
    /// The names of the elements and attributes that have a meaning. Each string is told once, and not at each use.
    pub(super) enum Keyword {
        Annotation = "annotation",
        Class = "class",
        ConstantPool = "constantPool",
        DefaultValue = "defaultValue",
        Dimension = "dimension",
        Dst = "dst",
        Field = "field",
        GmtOffset = "gmtOffset",
        Id = "id",
        Locale = "locale",
        Metadata = "metadata",
        Name = "name",
        Region = "region",
        Setting = "setting",
        SimpleType = "simpleType",
        SuperType = "superType",
    }
}

/// All elements in document order, in a few arrays: a small file's time goes mostly into touching fresh memory.
struct Tree<W> {
    nodes: Vec<Node>,
    words: W,
    /// For each string.
    keywords: Vec<Option<Keyword>>,
}

struct Node {
    name: u32,
    attributes: Range<u32>,
    /// The node after its last descendant.
    end: u32,
    position: u32,
}

/// A node of the tree.
#[derive(Clone, Copy)]
pub(super) struct Element<'t> {
    tree: &'t Tree<Arc<Words>>,
    index: usize,
}

impl<'t> Element<'t> {
    #[inline]
    fn node(&self) -> &'t Node {
        &self.tree.nodes[self.index]
    }

    pub fn name(&self) -> &'t str {
        &self.tree.words.strings[self.node().name as usize]
    }

    #[inline]
    pub fn is(&self, name: Keyword) -> bool {
        self.tree.keywords[self.node().name as usize] == Some(name)
    }

    /// From the start of the string table.
    pub fn position(&self) -> u32 {
        self.node().position
    }

    /// Its attributes, in a form that outlives the tree.
    pub fn shared_attributes(&self) -> (Arc<Words>, Range<u32>) {
        (Arc::clone(&self.tree.words), self.node().attributes.clone())
    }

    /// Where the attribute's value stands in the string table.
    #[inline]
    pub fn string_of(&self, key: Keyword) -> Option<usize> {
        let Range { start, end } = self.node().attributes;
        let mut pairs = self.tree.words.attributes[start as usize..end as usize].iter();
        pairs.find(|(name, _)| self.tree.keywords[*name as usize] == Some(key)).map(|(_, value)| *value as usize)
    }

    #[inline]
    pub fn attribute(&self, key: Keyword) -> Option<&'t Arc<str>> {
        self.string_of(key).map(|value| &self.tree.words.strings[value])
    }

    #[inline]
    pub fn children(&self) -> impl Iterator<Item = Self> + use<'t> {
        let (tree, end) = (self.tree, self.node().end as usize);
        let within = move |index: usize| (index < end).then_some(index);
        successors(within(self.index + 1), move |&child| within(tree.nodes[child].end as usize))
            .map(move |index| Self { tree, index })
    }

    #[inline]
    pub fn children_named(&self, name: Keyword) -> impl Iterator<Item = Self> + use<'t> {
        self.children().filter(move |child| child.is(name))
    }
}

/// What is wrong, and how many bytes before the record's end.
#[derive(Debug)]
pub(super) struct Malformed {
    /// Boxed, to keep every parser's result small.
    pub kind: Box<ErrorKind>,
    pub remaining: usize,
}

impl nom::error::ParseError<&[u8]> for Malformed {
    fn from_error_kind(input: &[u8], _: nom::error::ErrorKind) -> Self {
        Self { kind: ErrorKind::Overrun.into(), remaining: input.len() }
    }

    fn append(_: &[u8], _: nom::error::ErrorKind, other: Self) -> Self {
        other
    }
}

type Parsed<'a, T> = IResult<&'a [u8], T, Malformed>;

#[cold]
fn failure(input: &[u8], kind: ErrorKind) -> nom::Err<Malformed> {
    nom::Err::Failure(Malformed { kind: kind.into(), remaining: input.len() })
}

fn refuse<T>(input: &[u8], kind: ErrorKind) -> Parsed<'_, T> {
    Err(failure(input, kind))
}

/// Parses the string table and the tree, and hands the root to `consume`.
pub(super) fn parse<T>(
    body: &[u8],
    integers: Integers,
    consume: impl FnOnce(&Element<'_>) -> T,
) -> Result<T, Malformed> {
    let grammar = Grammar { integers, len: body.len() };
    let parsed = grammar.strings(body).and_then(|(rest, strings)| {
        let keywords = strings.iter().map(|text| Keyword::of(text)).collect();
        let words = Words { strings, attributes: Vec::with_capacity(rest.len() / 3) };
        let mut tree = Tree { nodes: Vec::with_capacity(rest.len() / 8), words, keywords };
        grammar.element(rest, &mut tree, 0)?;
        let Tree { nodes, words, keywords } = tree;
        Ok(consume(&Element { tree: &Tree { nodes, words: Arc::new(words), keywords }, index: 0 }))
    });
    parsed.map_err(|error| match error {
        nom::Err::Error(malformed) | nom::Err::Failure(malformed) => malformed,
        nom::Err::Incomplete(_) => Malformed { kind: ErrorKind::Overrun.into(), remaining: 0 },
    })
}

struct Grammar {
    integers: Integers,
    len: usize,
}

impl Grammar {
    /// Primitives are read by the same cursor as everywhere else.
    #[inline(always)]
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

    /// An element's name and the number of its children, with its attributes added to `words`. Nearly all of a record is
    /// these numbers, so one cursor takes them in a row.
    #[inline(always)]
    fn head<'a>(&self, input: &'a [u8], words: &mut Words) -> Parsed<'a, (u32, usize)> {
        let (mut cursor, strings) = (Cursor::new(input, 0, self.integers), words.strings.len());
        let fault = |fault: Fault| failure(&input[fault.at..], fault.kind.into());
        let name = word(&mut cursor, strings)?;
        for _ in 0..cursor.count().map_err(fault)? {
            words.attributes.push((word(&mut cursor, strings)?, word(&mut cursor, strings)?));
        }
        let children = cursor.count().map_err(fault)?;
        Ok((&input[cursor.at..], (name, children)))
    }

    fn element<'a>(&self, input: &'a [u8], tree: &mut Tree<Words>, depth: usize) -> Parsed<'a, ()> {
        if depth > limits::METADATA_DEPTH {
            return refuse(input, ErrorKind::Limit(Limit::MetadataDepth));
        }
        if tree.nodes.len() >= limits::METADATA_ITEMS {
            return refuse(input, ErrorKind::Limit(Limit::MetadataItems));
        }
        let (index, first) = (tree.nodes.len(), tree.words.attributes.len() as u32);
        let (rest, (name, children)) = self.head(input, &mut tree.words)?;
        let (attributes, position) = (first..tree.words.attributes.len() as u32, (self.len - input.len()) as u32);
        tree.nodes.push(Node { name, attributes, end: 0, position });

        let (rest, _) = count(|input| self.element(input, tree, depth + 1), children).parse(rest)?;
        tree.nodes[index].end = tree.nodes.len() as u32;
        Ok((rest, ()))
    }
}

/// An index into a table of `len` strings.
#[inline(always)]
fn word(cursor: &mut Cursor<'_>, len: usize) -> Result<u32, nom::Err<Malformed>> {
    let (at, index) = (cursor.at, cursor.smallish_integer(4) as u32);
    match cursor.check() {
        Ok(()) if (index as usize) < len => Ok(index),
        Ok(()) => Err(failure(&cursor.bytes[at..], ErrorKind::MetadataStringIndex { index, len })),
        Err(fault) => Err(failure(&cursor.bytes[fault.at..], fault.kind.into())),
    }
}

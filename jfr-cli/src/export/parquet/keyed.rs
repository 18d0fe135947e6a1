//! The tables that have one row for each key: stacks, methods, chunks, and what the dataset holds of each chunk.

use std::sync::Arc;

use foldhash::HashMap;
use jfr_core::read::{self, StackTrace};
use parquet::errors::Result;
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor};
use rayon::prelude::*;

use super::events::{Converted, Piece};
use super::key_of;
use super::rows::{Cell, RowGroup, Rows, timestamp};
use crate::profile::stacks::Decoder;
use crate::profile::tables::LooseStacks;
use crate::profile::{Frame, Id, Method, Stack, stable_name};

/// About how many frames make a row group.
const GROUP_FRAMES: usize = 1 << 19;
const GROUP_METHODS: usize = 1 << 14;

/// Each has its key in its first column, `id`.
#[derive(Debug, Clone, Copy)]
pub enum Keyed {
    Methods,
    Stacks,
    Chunks,
    Contents,
}

impl Keyed {
    pub const ALL: [Self; 4] = [Self::Methods, Self::Stacks, Self::Chunks, Self::Contents];

    pub fn folder(self) -> &'static str {
        ["methods", "stacks", "chunks", "contents"][self as usize]
    }

    pub fn schema(self) -> SchemaDescPtr {
        let columns = match self {
            Self::Methods => {
                "required binary fullName (STRING); required binary stableName (STRING);
                 required binary className (STRING); required binary name (STRING); required binary descriptor (STRING);
                 required boolean native; required boolean hidden;"
            }
            Self::Stacks => {
                "required boolean truncated; optional int64 topMethod;
                 required group frames (LIST) { repeated group list { required group element {
                     required int64 method; optional int64 line; required binary type (STRING);
                 } } }"
            }
            Self::Chunks => {
                "required binary file (STRING); optional int64 startTime (TIMESTAMP(MICROS, true));
                 required int64 duration;"
            }
            Self::Contents => "required int64 chunkId; required binary eventType (STRING); required int64 events;",
        };
        let root = parse_message_type(&format!("message {} {{ required int64 id; {columns} }}", self.folder()));
        Arc::new(SchemaDescriptor::new(Arc::new(root.expect("the schemas are well formed"))))
    }
}

/// The stacks and methods that some events refer to, with their keys.
pub struct KeyedStacks {
    loose: LooseStacks,
    method_keys: Vec<i64>,
    stack_keys: Vec<i64>,
    /// Methods that events name themselves.
    named: Vec<(i64, Method)>,
}

impl KeyedStacks {
    pub fn methods(&self) -> impl Iterator<Item = (i64, &Method)> {
        let named = self.named.iter().map(|(key, method)| (*key, method));
        self.method_keys.iter().copied().zip(&self.loose.methods).chain(named)
    }

    pub fn stacks(&self) -> impl Iterator<Item = (i64, (&Self, &Stack))> {
        self.stack_keys.iter().zip(&self.loose.stacks).map(move |(key, stack)| (*key, (self, stack)))
    }

    pub fn memory(&self) -> usize {
        const FRAME_BYTES: usize = 40;
        const METHOD_BYTES: usize = 256;
        let stacks: usize = self.loose.stacks.iter().map(|stack| 48 + size_of_val(&*stack.frames)).sum();
        stacks + self.loose.frames.len() * FRAME_BYTES + (self.loose.methods.len() + self.named.len()) * METHOD_BYTES
    }
}

/// Gives the stacks and methods of one chunk their keys, which follow from their content alone.
#[derive(Default)]
pub struct StackKeys<'a> {
    decoder: Decoder<'a>,
    method_keys: Vec<i64>,
    frame_keys: Vec<[u8; 8]>,
    stack_keys: Vec<i64>,
    named: Vec<(i64, Method)>,
    by_offset: HashMap<usize, i64>,
    bytes: Vec<[u8; 8]>,
}

fn method_key(method: &Method) -> i64 {
    // No UTF-8 text holds this byte.
    key_of(&[method.class(), method.name(), method.descriptor()].map(|text| text.as_bytes()).join(&0xff))
}

impl<'a> StackKeys<'a> {
    pub fn method(&mut self, method: read::Method<'a>) -> i64 {
        let method = Method::of(Some(method));
        let key = method_key(&method);
        self.named.push((key, method));
        key
    }

    pub fn stack(&mut self, trace: StackTrace<'a>) -> i64 {
        *self.by_offset.entry(trace.offset().get()).or_insert_with(|| {
            self.decoder.add(trace);
            let LooseStacks { methods, frames, stacks } = &self.decoder.loose;
            self.method_keys.extend(methods[self.method_keys.len()..].iter().map(method_key));
            self.frame_keys.extend((self.frame_keys.len()..frames.len()).map(|at| {
                let frame = frames[Id::new(at)];
                let parts =
                    [self.method_keys[frame.method.index()], frame.line.into(), key_of(frame.ty.name().as_bytes())];
                key_of(parts.map(i64::to_le_bytes).as_flattened()).to_le_bytes()
            }));
            let stack = &stacks[self.stack_keys.len()];
            self.bytes.clear();
            self.bytes.push(i64::from(stack.is_truncated).to_le_bytes());
            self.bytes.extend(stack.frames.iter().map(|frame| self.frame_keys[frame.index()]));
            let key = key_of(self.bytes.as_flattened());
            self.stack_keys.push(key);
            key
        })
    }

    pub fn finish(self) -> KeyedStacks {
        let Self { decoder, method_keys, stack_keys, named, .. } = self;
        KeyedStacks { loose: decoder.loose, method_keys, stack_keys, named }
    }
}

fn encode<T: Sync>(
    table: Keyed,
    items: &[T],
    in_group: usize,
    add: impl Fn(&mut Rows, &T) + Sync,
) -> Result<Vec<RowGroup>> {
    let schema = table.schema();
    let encode = |items: &[T]| {
        let mut rows = Rows::new(&schema);
        items.iter().for_each(|item| add(&mut rows, item));
        rows.encode()
    };
    items.par_chunks(in_group.max(1)).map(encode).collect()
}

pub fn encode_methods(methods: &[(i64, &Method)]) -> Result<Vec<RowGroup>> {
    encode(Keyed::Methods, methods, GROUP_METHODS, |rows, &(key, method)| {
        let class = if method.is_native { method.class().to_string() } else { method.class().replace('/', ".") };
        let full_name = method.full_name();
        let texts = [&*full_name, &stable_name(full_name.clone()), &*class, method.name(), method.descriptor()];
        let flags = [method.is_native, method.is_hidden].map(Cell::Boolean);
        rows.push([Cell::Long(key)].into_iter().chain(texts.map(Cell::from)).chain(flags));
    })
}

pub fn encode_stacks(stacks: &[(i64, (&KeyedStacks, &Stack))]) -> Result<Vec<RowGroup>> {
    let frames: usize = stacks.iter().map(|(_, (_, stack))| stack.frames.len() + 1).sum();
    encode(Keyed::Stacks, stacks, stacks.len().div_ceil(frames / GROUP_FRAMES + 1), |rows, &(key, (owner, stack))| {
        let frames = stack.frames.iter().map(|frame| &owner.loose.frames[*frame]);
        let method = |frame: &Frame| Cell::Long(owner.method_keys[frame.method.index()]);
        let top = frames.clone().next().map_or(Cell::Null(0), method);
        rows.push([Cell::Long(key), Cell::Boolean(stack.is_truncated), top]);
        let [.., methods, lines, types] = &mut rows.columns[..] else { return };
        for frame in frames {
            methods.push(method(frame));
            lines.push(if frame.line == 0 { Cell::Null(1) } else { Cell::Long(frame.line.into()) });
            types.push(Cell::Text(bytes::Bytes::from_static(frame.ty.name().as_bytes()).into()));
        }
        for column in [methods, lines, types] {
            column.repetitions.push(0);
            match stack.frames.len() {
                0 => column.push(Cell::Null(0)),
                length => column.repetitions.extend(std::iter::repeat_n(1, length - 1)),
            }
        }
    })
}

pub fn encode_chunks(chunks: &[&(String, Converted)]) -> Result<Vec<RowGroup>> {
    encode(Keyed::Chunks, chunks, usize::MAX, |rows, (file, Converted { key, header, .. })| {
        let start = timestamp(header.start()).unwrap_or(Cell::Null(0));
        rows.push([Cell::Long(*key), file.as_str().into(), start, Cell::Long(header.duration().as_nanos() as i64)]);
    })
}

/// Each piece with its chunk's key.
pub fn encode_contents(pieces: &[(i64, Piece)]) -> Result<Vec<RowGroup>> {
    encode(Keyed::Contents, pieces, usize::MAX, |rows, (chunk, piece)| {
        let events = piece.groups.iter().map(|group| group.rows as i64).sum();
        rows.push([Cell::Long(piece.key), Cell::Long(*chunk), piece.name.as_str().into(), Cell::Long(events)]);
    })
}

//! Names the bytes at a place: each number and string, with what it means. It stops at the first that is unreadable.

use std::fmt::Display;
use std::ops::Range;

use super::chunk::integers;
use super::cursor::{Cursor, Fault, FaultKind, Integers};
use super::walk::{StoredString, Unobserved, Walker};
use super::{Object, Record, Records, Text, Value};
use crate::model::{
    ChunkHeader, ChunkOffset, ConstantId, Encoding, Field, FileOffset, Metadata, Primitive, Type, TypeId, TypeKind,
};
use crate::source::Place;
use crate::{Chunk, ErrorKind, limits};

/// A few bytes that mean one thing.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Piece {
    /// Where they start.
    pub offset: FileOffset,
    /// How many they are.
    pub len: usize,
    /// The first [`Self::MOST_BYTES`] of them.
    pub bytes: Vec<u8>,
    /// What they mean. It may quote the recording, control characters included.
    pub meaning: String,
}

impl Piece {
    /// Enough for any number.
    pub const MOST_BYTES: usize = 9;
}

/// The meaning of the bytes of a [`Chunk`] or a [`Stretch`](super::Stretch).
#[derive(Clone, Copy)]
pub struct Anatomy<'a> {
    pub(super) offset: FileOffset,
    pub(super) bytes: &'a [u8],
    pub(super) place: Option<&'a Place>,
    pub(super) chunk: Option<&'a Chunk>,
}

impl Anatomy<'_> {
    /// Where the bytes start.
    pub fn offset(&self) -> FileOffset {
        self.offset
    }

    /// The pieces of the header or record at `at`, from `before` bytes before that place to `after` bytes after it.
    pub fn pieces(&self, at: FileOffset, before: usize, after: usize) -> Vec<Piece> {
        let Some(at) = at.0.checked_sub(self.offset.0).filter(|at| *at < self.bytes.len() as u64) else {
            return Vec::new();
        };
        let (at, window) = (at as usize, (at as usize).saturating_sub(before)..(at as usize).saturating_add(after) + 1);
        let integers = self.place.map_or(Integers::Varint, |place| integers(&place.header, self.bytes));
        let cursor = Cursor::new(self.bytes, 0, integers);
        let mut labeller = Labeller { anatomy: *self, cursor, start: 0, window, pieces: Vec::new() };
        let outcome = match self.place {
            None => labeller.outside(),
            Some(place) if at < ChunkHeader::SIZE => labeller.header(&place.header),
            Some(place) => labeller.record_at(&place.header, at),
        };
        if let Err(Stop::Unreadable(why)) = outcome {
            let _ = labeller.rest(format_args!("unreadable: {why}"));
        }
        labeller.pieces
    }
}

enum Stop {
    PastWindow,
    Unreadable(ErrorKind),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Unreadable(fault.kind.into())
    }
}

type Labelled<T = ()> = Result<T, Stop>;

struct Labeller<'a> {
    anatomy: Anatomy<'a>,
    cursor: Cursor<'a>,
    /// The first byte that has no label yet.
    start: usize,
    window: Range<usize>,
    pieces: Vec<Piece>,
}

impl<'a> Labeller<'a> {
    /// Labels the bytes up to the cursor. `meaning` runs only inside the window.
    fn label(&mut self, meaning: impl FnOnce() -> String) -> Labelled {
        self.cursor.check()?;
        let (start, end) = (std::mem::replace(&mut self.start, self.cursor.at), self.cursor.at);
        if start < end && self.window.start < end && start < self.window.end {
            let bytes = self.cursor.bytes[start..end.min(start + Piece::MOST_BYTES)].to_vec();
            let offset = FileOffset(self.anatomy.offset.0 + start as u64);
            self.pieces.push(Piece { offset, len: end - start, bytes, meaning: meaning() });
        }
        if end < self.window.end { Ok(()) } else { Err(Stop::PastWindow) }
    }

    fn seek(&mut self, at: usize) {
        (self.cursor.at, self.start) = (at, at);
    }

    /// Labels what is left of the record, from where the window starts.
    fn rest(&mut self, meaning: impl Display) -> Labelled {
        (self.start, self.cursor.at) = (self.start.max(self.window.start).min(self.cursor.end), self.cursor.end);
        self.label(|| meaning.to_string())
    }

    fn number(&mut self, width: usize, name: &str) -> Labelled<u64> {
        let value = self.cursor.integer(width);
        self.label(|| format!("{name}: {}", value as i64)).map(|()| value)
    }

    fn count(&mut self, name: impl Display) -> Labelled<usize> {
        let count = self.cursor.count()?;
        self.label(|| format!("{name}: {count}")).map(|()| count)
    }

    fn outside(&mut self) -> Labelled {
        let text = String::from_utf8_lossy(self.cursor.bytes);
        match super::parse_version(self.cursor.bytes) {
            Some(version) => self.rest(format_args!("the start of a chunk header, version {version}")),
            None => self.rest(format_args!("no chunk header; as text, {text:?}")),
        }
    }

    fn header(&mut self, header: &ChunkHeader) -> Labelled {
        let fields: [(usize, &str, &dyn Display); 12] = [
            (4, "magic", &"FLR\\0"),
            (4, "version", &header.version),
            (8, "chunk size", &header.size),
            (8, "checkpoint offset", &header.checkpoint_offset),
            (8, "metadata offset", &header.metadata_offset),
            (8, "start in ns since 1970", &header.start_nanos),
            (8, "duration in ns", &header.duration_nanos),
            (8, "start in ticks", &header.start_ticks),
            (8, "ticks per second", &header.ticks_per_second),
            (1, "state (0 is finished)", &header.state.0),
            (2, "padding", &"unused"),
            (1, "flags (1 varints, 2 last chunk)", &header.flags),
        ];
        fields.into_iter().try_for_each(|(len, name, value)| {
            self.cursor.at += len;
            self.label(|| format!("{name}: {value}"))
        })
    }

    fn record_at(&mut self, header: &ChunkHeader, at: usize) -> Labelled {
        let (start, found) = self.find_record(header, at);
        let Some(record) = found else {
            self.seek(start);
            self.number(4, "record size, which does not fit")?;
            return self.rest("in no record");
        };
        self.seek(record.start.get());
        self.cursor.end = record.end.get();
        self.number(4, "record size")?;
        let ty = self.type_id("record type")?;
        match (record.type_id, ty.filter(|ty| ty.is_event())) {
            (TypeId::METADATA, _) => self.metadata()?,
            (TypeId::CHECKPOINT, _) => self.checkpoint(record)?,
            (_, Some(ty)) => self.fields(ty, 0)?,
            (_, None) => return self.rest("the payload, of unknown layout"),
        }
        self.rest("left over at the record's end")
    }

    /// The record that holds `at`, or else where the last one before it ends.
    fn find_record(&self, header: &ChunkHeader, at: usize) -> (usize, Option<Record>) {
        let holds = |record: &Record| (record.start.get()..record.end.get()).contains(&at);
        let (range, known) = match self.anatomy.chunk {
            Some(chunk) => {
                let mut checkpoints = chunk.pools().checkpoints().iter().map(|checkpoint| checkpoint.record);
                let segment = chunk.segments().iter().rfind(|segment| segment.range.start <= at);
                let range = segment.map_or(ChunkHeader::SIZE..ChunkHeader::SIZE, |segment| segment.range.clone());
                (range, checkpoints.find(holds))
            }
            None => (ChunkHeader::SIZE..self.cursor.end, None),
        };
        let metadata = Record::at(self.cursor.bytes, header.metadata_offset, self.cursor.integers);
        let mut records = Records(Cursor { at: range.start, end: range.end, ..self.cursor });
        let found = known.or(metadata.filter(|record| record.type_id == TypeId::METADATA).filter(holds));
        let found = found.or_else(|| records.find(holds));
        (records.0.at, found)
    }

    fn type_id(&mut self, name: &str) -> Labelled<Option<&'a Type>> {
        let id = TypeId(self.cursor.long());
        let ty = self.anatomy.chunk.and_then(|chunk| chunk.metadata().type_by_id(id));
        let known = match (id, ty) {
            (TypeId::METADATA, None) => "metadata",
            (TypeId::CHECKPOINT, None) => "checkpoint",
            (_, ty) => ty.map_or("undeclared", Type::name),
        };
        self.label(|| format!("{name}: {id}, {}", brief(known))).map(|()| ty)
    }

    /// Elements lie in document order, so their nesting does not matter here.
    fn metadata(&mut self) -> Labelled {
        for name in ["start in ticks", "duration in ticks", "metadata id"] {
            self.number(8, name)?;
        }
        let mut strings = Vec::new();
        for index in 0..self.count("strings")?.min(limits::METADATA_ITEMS) {
            let string = self.cursor.string()?;
            self.label(|| format!("string {index}: {}", describe_string(string)))?;
            strings.push(string);
        }
        let word = |index: u64| match strings.get(index as u32 as usize) {
            Some(StoredString::Text(text)) => brief_text(*text),
            Some(_) => String::new(),
            None => format!("(no string {index})"),
        };
        let mut awaited = 1usize;
        while awaited > 0 {
            let (name, count) = (self.cursor.integer(4), self.cursor.count()?);
            let mut pairs = self.cursor;
            (0..2 * count).for_each(|_| _ = self.cursor.integer(4));
            let children = self.cursor.count()?;
            self.label(|| {
                let pair = |_| format!(" {}=\"{}\"", word(pairs.integer(4)), word(pairs.integer(4)));
                format!("<{}{}>, children: {children}", word(name), (0..count.min(8)).map(pair).collect::<String>())
            })?;
            awaited = awaited.saturating_add(children) - 1;
        }
        Ok(())
    }

    fn checkpoint(&mut self, record: Record) -> Labelled {
        for name in ["start in ticks", "duration in ticks", "delta to the next on the chain"] {
            self.number(8, name)?;
        }
        let kind = self.cursor.byte();
        self.label(|| format!("checkpoint kind: {kind}"))?;
        let count = self.count("pools")?;
        let Some(pools) = self.anatomy.chunk.map(Chunk::pools) else { return self.rest("pools of unknown types") };
        let indexed = pools.checkpoints().iter().find(|checkpoint| checkpoint.record == record);
        for nth in 0..count {
            let Some(ty) = self.type_id("pool type")? else { return self.rest("a pool of unknown layout") };
            let entries = self.count("entries")?;
            let section = indexed.and_then(|checkpoint| checkpoint.pools.get(nth));
            let constants =
                section.map_or(&[][..], |section| &pools[section.ty].constants()[section.constants.clone()]);
            let passed = constants.partition_point(|constant| constant.end.get() <= self.window.start);
            constants[..passed].last().inspect(|constant| self.seek(constant.end.get()));
            (passed..entries).try_for_each(|_| self.constant(ty))?;
        }
        Ok(())
    }

    fn constant(&mut self, ty: &'a Type) -> Labelled {
        let id = self.cursor.long();
        self.label(|| format!("constant {id} of {}", brief(ty.name())))?;
        if !matches!(ty.kind(), TypeKind::Primitive(_)) {
            return self.fields(ty, 0);
        }
        let (mut value, is_string) = (self.cursor, ty.kind() == TypeKind::Primitive(Primitive::String));
        self.walk(|walker| walker.value(ty))?;
        self.label(|| value.string().ok().filter(|_| is_string).map_or("its value".into(), describe_string))
    }

    fn chunk(&self) -> &'a Chunk {
        self.anatomy.chunk.expect("types come from a chunk")
    }

    fn walk(&mut self, over: impl FnOnce(&mut Walker<'a, '_, Unobserved>) -> Result<(), Fault>) -> Labelled {
        let mut walker = Walker::unobserved(self.chunk().metadata(), self.cursor);
        over(&mut walker)?;
        self.cursor = walker.cursor;
        Ok(())
    }

    fn fields(&mut self, ty: &'a Type, depth: usize) -> Labelled {
        if !ty.is_readable() || depth > limits::INLINE_DEPTH {
            return Err(Fault { kind: FaultKind::UnreadableType, at: self.start }.into());
        }
        let (chunk, metadata): (_, &'a Metadata) = (self.chunk(), self.chunk().metadata());
        for field in ty.fields() {
            let len = if field.is_array() { self.count(format_args!("{:.60}, length", field.name()))? } else { 1 };
            for _ in 0..len {
                if field.encoding() == Encoding::Inline {
                    self.fields(&metadata[field.ty()], depth + 1)?;
                    continue;
                }
                let value = self.cursor;
                self.walk(|walker| walker.element(field, depth))?;
                self.label(|| format!("{}: {}", brief(field.name()), describe(chunk, field, value)))?;
            }
        }
        Ok(())
    }
}

/// A primitive or a reference that the walker has been over.
fn describe<'a>(chunk: &'a Chunk, field: &'a Field, mut cursor: Cursor<'a>) -> String {
    if field.encoding() == Encoding::Primitive(Primitive::String) {
        return cursor.string().map(describe_string).unwrap_or_default();
    }
    let start = ChunkOffset::new(cursor.at);
    let value = Object::at(chunk, &chunk.metadata()[field.owner()], start, None).values().element(field, false);
    if !field.is_pooled() {
        return match value {
            Value::Boolean(value) => value.to_string(),
            Value::Float(_) | Value::Double(_) => format!("{:?}", value.as_f64().unwrap_or_default()),
            _ => value.as_i64().unwrap_or_default().to_string(),
        };
    }
    let (id, pool) = (ConstantId(cursor.long()), brief(chunk.metadata()[field.ty()].name()));
    match (chunk.pools()[field.ty()].get(id), value) {
        (None, _) if id == ConstantId::NULL => "null".into(),
        (None, _) => format!("constant {id} of {pool}, which is missing"),
        (_, Value::String(text)) => format!("constant {id} of {pool}, {}", quoted(text)),
        _ => format!("constant {id} of {pool}"),
    }
}

fn describe_string(string: StoredString<'_>) -> String {
    match string {
        StoredString::Null => "null".into(),
        StoredString::Empty => "\"\"".into(),
        StoredString::Pooled(id) => format!("constant {id} of the string pool"),
        StoredString::Text(text) => quoted(text),
    }
}

fn quoted(text: Text<'_>) -> String {
    format!("{:?}", brief_text(text))
}

/// Many references may lead to one long text, which must not be decoded for each.
fn brief_text(text: Text<'_>) -> String {
    const MOST_BYTES: usize = 4096;
    if text.stored_len() > MOST_BYTES { format!("({} bytes)", text.stored_len()) } else { brief(&text.to_str()) }
}

fn brief(text: &str) -> String {
    const CHARACTERS: usize = 120;
    text.char_indices().nth(CHARACTERS).map_or_else(|| text.into(), |(end, _)| format!("{}...", &text[..end]))
}

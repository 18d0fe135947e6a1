//! What all formats share: indentation, the text of constants remembered, and guards against endless references.

use std::ops::Range;

use foldhash::HashMap;
use jfr_core::limits::{self, Limit};
use jfr_core::model::{ChunkOffset, Field, Known, Timespan, Timestamp, Unit};
use jfr_core::read::Array;
use jfr_core::{Chunk, Error, ErrorKind, Event, Object, Value};

use super::{Format, Options};
use crate::java::number;

/// Text that one thread has made for one chunk and will need again.
#[derive(Default)]
pub struct Memo {
    text: Vec<u8>,
    /// By the constant's offset and its indentation.
    constants: HashMap<u64, Range<u32>>,
    /// By the field's serial number.
    labels: Vec<Option<Box<[u8]>>>,
    /// The constants that are being written, outermost first.
    open: Vec<ChunkOffset>,
}

impl Memo {
    /// When it is full, it starts afresh.
    const BYTES: usize = 12 << 20;
    /// Larger texts are made of smaller ones, which are remembered.
    const ITEM_BYTES: usize = 4 << 10;
}

/// A value with its field's time unit and signedness applied.
pub enum Shown<'a> {
    Timestamp(Option<Timestamp>),
    Timespan(Option<Timespan>),
    Unsigned(u64),
    Plain(Value<'a>),
}

pub struct Printer<'a, 'o> {
    pub out: &'o mut Vec<u8>,
    pub options: &'o Options,
    pub utc_offset: i32,
    pub level: usize,
    /// The event that is being written.
    pub event: Option<Object<'a>>,
    chunk: &'a Chunk,
    memo: &'o mut Memo,
    depth: usize,
    /// Counts the texts that depended on where they stood; no text around one is remembered.
    irregular: usize,
    most_bytes: usize,
    exceeded: Option<Limit>,
}

impl<'a, 'o> Printer<'a, 'o> {
    pub fn new(chunk: &'a Chunk, options: &'o Options, memo: &'o mut Memo, out: &'o mut Vec<u8>) -> Self {
        let utc_offset = chunk.metadata().region().utc_offset_seconds();
        Self {
            out,
            options,
            utc_offset,
            level: 0,
            event: None,
            chunk,
            memo,
            depth: 0,
            irregular: 0,
            most_bytes: 0,
            exceeded: None,
        }
    }

    /// Appends the event after its format's separator; or nothing, if it goes past a limit.
    pub fn event(&mut self, event: &Event<'a>) -> Result<(), Error> {
        self.whole(event, |printer| match printer.options.format {
            Format::Text { .. } => printer.text_event(event),
            Format::Json => printer.json_event::<true>(event),
            Format::JsonLines => printer.json_event::<false>(event),
            Format::Xml => printer.xml_event(event),
        })
    }

    #[inline]
    pub fn whole(&mut self, event: &Event<'a>, write: impl FnOnce(&mut Self)) -> Result<(), Error> {
        let start = self.out.len();
        self.most_bytes = start + limits::EXPANDED_BYTES + 8 * self.chunk.bytes().len();
        self.event = Some(**event);
        write(self);
        let Some(limit) = self.exceeded.take() else { return Ok(()) };
        self.out.truncate(start);
        Err(self.chunk.error(ErrorKind::Limit(limit), event.record().start).about(event.name()))
    }

    #[inline(always)]
    pub fn push(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub fn indent(&mut self) {
        // A copy of constant length, cut afterwards, avoids a call for the usual depths.
        let end = self.out.len() + 2 * self.level;
        self.out.extend_from_slice(&[b' '; 32]);
        self.out.resize(end, b' ');
    }

    #[inline]
    pub fn new_line(&mut self) {
        self.out.push(b'\n');
        self.indent();
    }

    /// What stands before a field's value. `write` runs once for each field.
    #[inline]
    pub fn label(&mut self, field: &Field, write: impl FnOnce(&mut Vec<u8>)) {
        if self.memo.labels.is_empty() {
            self.memo.labels.resize(self.chunk.metadata().field_count(), None);
        }
        self.out.extend_from_slice(self.memo.labels[field.serial()].get_or_insert_with(|| {
            let mut label = Vec::new();
            write(&mut label);
            label.into()
        }));
    }

    /// Makes a constant null if it is being written already, as the JDK does to end a loop of references.
    #[inline]
    pub fn shown(&mut self, field: &Field, value: Value<'a>) -> Shown<'a> {
        if let Value::Object(object) = value {
            if object.id().is_some() && self.memo.open.contains(&object.offset()) {
                self.mark_irregular();
                return Shown::Plain(Value::Null);
            }
            return Shown::Plain(value);
        }
        match (field.unit(), value.as_integer_of(field)) {
            (Some(Unit::Timestamp(unit)), Some(number)) => Shown::Timestamp(self.chunk.clock().timestamp(number, unit)),
            (Some(Unit::Timespan(unit)), Some(number)) => Shown::Timespan(self.chunk.clock().timespan(number, unit)),
            (_, Some(number)) if field.is_unsigned() && !matches!(value, Value::Char(_)) => {
                Shown::Unsigned(number as u64)
            }
            _ => Shown::Plain(value),
        }
    }

    /// Writes a struct, or copies the text that the same constant gave at this indentation before.
    #[inline]
    pub fn object(&mut self, object: Object<'a>, write: impl FnOnce(&mut Self)) {
        if object.id().is_none() {
            return self.nested(write);
        }
        let key = u64::from(object.offset().0) << 32 | self.level as u64;
        if let Some(range) = self.memo.constants.get(&key) {
            return self.out.extend_from_slice(&self.memo.text[range.start as usize..range.end as usize]);
        }
        let (start, irregular) = (self.out.len(), self.irregular);
        self.memo.open.push(object.offset());
        self.nested(write);
        self.memo.open.pop();
        if irregular == self.irregular && self.exceeded.is_none() && self.out.len() - start <= Memo::ITEM_BYTES {
            if self.memo.text.len() > Memo::BYTES {
                self.memo.text.clear();
                self.memo.constants.clear();
            }
            let at = self.memo.text.len() as u32;
            self.memo.text.extend_from_slice(&self.out[start..]);
            self.memo.constants.insert(key, at..self.memo.text.len() as u32);
        }
    }

    /// Writes the inside of a struct or an array, within the limits.
    #[inline]
    pub fn nested(&mut self, write: impl FnOnce(&mut Self)) {
        if self.depth >= limits::REFERENCE_DEPTH {
            self.exceeded.get_or_insert(Limit::ReferenceDepth);
        }
        if self.has_room() {
            self.depth += 1;
            write(self);
            self.depth -= 1;
        }
    }

    /// False once the event has gone past a limit. Loops over fields and elements ask before each.
    #[inline]
    pub fn has_room(&mut self) -> bool {
        if self.out.len() > self.most_bytes {
            self.exceeded.get_or_insert(Limit::ExpandedBytes);
        }
        self.exceeded.is_none()
    }

    pub fn mark_irregular(&mut self) {
        self.irregular += 1;
    }

    /// The elements that JSON and XML show: frames only to the stack depth.
    pub fn elements(&self, array: Array<'a>) -> impl Iterator<Item = Value<'a>> + use<'a> {
        let frames = self.chunk.metadata()[array.field().ty()].known() == Some(Known::StackFrame);
        array.iter().take(if frames { self.options.stack_depth } else { usize::MAX })
    }

    /// `String.valueOf` of a boolean or a number.
    #[inline]
    pub fn primitive(&mut self, value: Value<'_>) {
        match value {
            Value::Boolean(value) => self.push(if value { "true" } else { "false" }),
            Value::Float(value) => number::float(self.out, value),
            Value::Double(value) => number::float(self.out, value),
            _ => value.as_i64().into_iter().for_each(|value| number::integer(self.out, value)),
        }
    }
}

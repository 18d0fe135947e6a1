//! One event as a line of its values, with a line for each frame below it.

use std::fmt::{Display, Write};
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::LazyLock;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use jfr_core::limits::{self, Limit};
use jfr_core::model::{ChunkOffset, Field, Role, Type, TypeId, TypeIndex, Unit};
use jfr_core::read::{Class, Frame, Method, StackTrace, Thread};
use jfr_core::{Chunk, ErrorKind, Event, Object, Result, Text, Value};

use super::Snapshot;
use super::names::{escaped, normalized, without_numbers};
use super::stacks::Stacks;

/// Structs inside one another; the rest of a longer chain, such as a leak's path to its root, shows as `...`.
const DEPTH: usize = 16;

pub(super) const FRAME_START: &str = "\n    at ";

#[derive(PartialEq, Eq)]
pub(super) struct Line {
    /// Of the values. With it, a table of millions of lines grows and is merged without visiting their texts.
    pub hash: u64,
    /// Its number among the [`Stacks`].
    pub stack: usize,
    pub values: Box<str>,
}

impl Line {
    fn new(values: &str, stack: usize) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        Self { hash: HASHER.hash_one(values), stack, values: values.into() }
    }
}

impl Hash for Line {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.hash, self.stack).hash(state);
    }
}

pub(super) struct Lines<'a> {
    chunk: &'a Chunk,
    options: &'a Snapshot,
    pub stacks: Stacks,
    /// By field serial, once it is known.
    shown: Vec<Option<bool>>,
    /// Of threads, classes and methods.
    names: HashMap<(TypeIndex, ChunkOffset), String>,
    /// By the method and the line; `None` for a hidden one.
    frames: HashMap<(Option<ChunkOffset>, Option<u32>), Option<u32>>,
    /// The number of each stack, and the bytes of its text.
    known_stacks: HashMap<Option<ChunkOffset>, (usize, usize)>,
    open: Vec<ChunkOffset>,
    line: String,
}

impl<'a> Lines<'a> {
    pub fn new(chunk: &'a Chunk, options: &'a Snapshot) -> Self {
        let (stacks, names, frames, known_stacks, open, line) = Default::default();
        let shown = vec![None; chunk.metadata().field_count()];
        Self { chunk, options, stacks, shown, names, frames, known_stacks, open, line }
    }

    pub fn shows_thread(&mut self, ty: &'a Type) -> bool {
        [Role::EventThread, Role::SampledThread]
            .into_iter()
            .filter_map(|role| ty.field_in(role))
            .all(|field| self.shows(field))
    }

    pub fn event(&mut self, event: &Event<'a>) -> Result<Line> {
        self.line.clear();
        self.line += &escaped(event.name());
        let thread = event.thread().map(|thread| thread.offset());
        let mut stack = None;
        for (field, value) in event.fields() {
            match field.role() {
                _ if !self.shows(field) => {}
                Some(Role::EventThread | Role::SampledThread)
                    if value.as_object().map(|own| own.offset()) == thread => {}
                Some(Role::StackTrace) if value.is_null() || StackTrace::of(value).is_some() => {
                    stack = StackTrace::of(value)
                }
                _ => self.field(" ", field, value),
            }
        }
        let (stack, bytes) = self.stack(stack);
        if self.line.len() + bytes > self.room() {
            return Err(self
                .chunk
                .error(ErrorKind::Limit(Limit::ExpandedBytes), event.record().start)
                .about(event.name()));
        }
        Ok(Line::new(&self.line, stack))
    }

    fn room(&self) -> usize {
        limits::EXPANDED_BYTES + 8 * self.chunk.bytes().len()
    }

    fn is_full(&self) -> bool {
        self.line.len() > self.room()
    }

    fn put(&mut self, text: impl Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.line, "{text}");
    }

    fn shows(&mut self, field: &Field) -> bool {
        let (owner, options) = (&self.chunk.metadata()[field.owner()], self.options);
        *self.shown[field.serial()]
            .get_or_insert_with(|| options.wish_for(owner, field).unwrap_or_else(|| !varies(owner, field)))
    }

    fn field(&mut self, separator: &str, field: &'a Field, value: Value<'a>) {
        self.line.extend([separator, &escaped(field.name()), "="]);
        self.value(field, value);
    }

    fn value(&mut self, field: &'a Field, value: Value<'a>) {
        let (metadata, clock) = (self.chunk.metadata(), self.chunk.clock());
        match (value, value.as_integer_of(field), field.unit()) {
            _ if self.is_full() => {}
            (Value::Null, ..) => self.line += "null",
            (Value::Boolean(value), ..) => self.put(value),
            (Value::Char(unit), ..) => self.put(format_args!("'{}'", escaped(&String::from_utf16_lossy(&[unit])))),
            (Value::Float(value), ..) => self.put(format_args!("{value:?}")),
            (Value::Double(value), ..) => self.put(format_args!("{value:?}")),
            (Value::String(text), ..) => self.line.extend(["\"", &escaped(&normalized(&text.to_str())), "\""]),
            (Value::Object(object), ..) => self.object(object),
            (Value::Array(array), ..) => {
                self.line += "[";
                for (nth, element) in array.iter().enumerate() {
                    self.line += if nth > 0 { ", " } else { "" };
                    if element.as_array().is_none() { self.value(field, element) } else { self.line += "..." }
                }
                self.line += "]";
            }
            (_, Some(span), Some(Unit::Timespan(unit))) => match clock.timespan(span, unit) {
                Some(span) => self.put(format_args!("{}ns", span.as_nanos())),
                None => self.line += "null",
            },
            (_, Some(time), Some(Unit::Timestamp(unit))) => match clock.timestamp(time, unit) {
                Some(time) => self.put(format_args!("@{}ns", time.as_nanos())),
                None => self.line += "null",
            },
            (_, Some(id), _) if field.name() == "id" && metadata[field.owner()].simple_name() == "ActiveSetting" => {
                self.line += &escaped(metadata.type_by_id(TypeId(id as u64)).map_or("null", Type::name));
            }
            (_, Some(number), _) if field.is_unsigned() => self.put(number as u64),
            (_, number, _) => self.put(number.unwrap_or_default()),
        }
    }

    fn object(&mut self, object: Object<'a>) {
        let value = Value::Object(object);
        if let Some(name) = self.name(object) {
            self.line += &self.names[&name];
        } else if let Some(stack) = StackTrace::of(value) {
            let ((stack, _), room) = (self.stack(Some(stack)), self.room());
            self.line += "[";
            for frame in self.stacks.texts(stack) {
                if self.line.len() <= room {
                    self.line.extend([" ", frame]);
                }
            }
            self.line += " ]";
        } else if self.open.len() >= DEPTH || (object.id().is_some() && self.open.contains(&object.offset())) {
            self.line += "...";
        } else {
            self.open.push(if object.id().is_some() { object.offset() } else { ChunkOffset(0) });
            self.line += "{";
            for (field, value) in object.fields() {
                if self.shows(field) && !self.is_full() {
                    self.field(if self.line.ends_with('{') { "" } else { " " }, field, value);
                }
            }
            self.line += "}";
            self.open.pop();
        }
    }

    /// The key of its text among the names, if it is shown by a name.
    fn name(&mut self, object: Object<'a>) -> Option<(TypeIndex, ChunkOffset)> {
        let (value, key) = (Value::Object(object), (object.ty().index(), object.offset()));
        let name = |thread: Thread<'_>| format!("\"{}\"", without_numbers(&plain(thread.name())));
        if let Some(thread) = Thread::of(value) {
            self.names.entry(key).or_insert_with(|| name(thread));
        } else if let Some(class) = Class::of(value) {
            self.names.entry(key).or_insert_with(|| class_name(Some(class)));
        } else {
            let method = Method::of(value)?;
            self.names.entry(key).or_insert_with(|| method_name(method));
        }
        Some(key)
    }

    /// Its number, and the bytes of its text.
    fn stack(&mut self, stack: Option<StackTrace<'a>>) -> (usize, usize) {
        let key = stack.map(|stack| stack.offset());
        if let Some(known) = self.known_stacks.get(&key) {
            return *known;
        }
        let (depth, mut frames, mut bytes) = (self.options.stack_depth, Vec::new(), 0);
        for frame in stack.into_iter().flat_map(|stack| stack.frames()) {
            if Some(frames.len()) == depth || bytes > self.room() {
                break;
            }
            if let Some(number) = self.frame(frame) {
                bytes += FRAME_START.len() + self.stacks.text(number).len();
                frames.push(number);
            }
        }
        if depth.is_none() && stack.is_some_and(|stack| stack.is_truncated()) {
            frames.push(self.stacks.frame("...".into()));
        }
        *self.known_stacks.entry(key).or_insert((self.stacks.stack(frames.into()), bytes))
    }

    /// How a frame ran and its bytecode index depend on the compiler, and hidden frames on the JVM.
    fn frame(&mut self, frame: Frame<'a>) -> Option<u32> {
        let line = frame.ty().field_in(Role::LineNumber).filter(|field| self.shows(field)).and_then(|_| frame.line());
        let method = frame.method();
        let key = (method.map(|method| method.offset()), line);
        if let Some(known) = self.frames.get(&key) {
            return *known;
        }
        let is_hidden = method.is_some_and(|method| method.is_hidden());
        let number = (!is_hidden).then(|| {
            let name = method.and_then(|method| self.name(*method)).map_or("null", |name| &self.names[&name]);
            self.stacks.frame(line.map_or_else(|| name.into(), |line| format!("{name}:{line}")))
        });
        *self.frames.entry(key).or_insert(number)
    }
}

fn method_name(method: Method<'_>) -> String {
    let descriptor = plain(method.descriptor());
    let parameters = descriptor.split_inclusive(')').next().unwrap_or_default();
    format!("{}.{}{parameters}", class_name(method.class()), plain(method.name()))
}

fn plain(text: Option<Text<'_>>) -> String {
    text.map_or("null".into(), |text| escaped(&normalized(&text.to_str())).into())
}

fn class_name(class: Option<Class<'_>>) -> String {
    plain(class.and_then(|class| class.name())).replace('/', ".")
}

/// Times, addresses, and the ids that the JVM or the system gives out.
fn varies(owner: &Type, field: &Field) -> bool {
    let is_time =
        owner.is_event() && (field.index() == 0 || matches!(field.role(), Some(Role::StartTime | Role::Duration)));
    let of_jdk = owner.name().starts_with("jdk.") && owner.simple_name() != "ActiveSetting";
    let is_id = of_jdk && (matches!(field.name(), "id" | "pid") || field.name().ends_with("Id"));
    let is_number = field.primitive().is_some_and(|primitive| primitive.is_integer()) || field.name() == "pid";
    is_time
        || matches!(field.unit(), Some(Unit::Timestamp(_) | Unit::Timespan(_) | Unit::Address))
        || (is_number && is_id)
}

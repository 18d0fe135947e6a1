//! One event as a line of its values, with a line for each frame below it.

use foldhash::HashMap;
use jfr_core::limits::{self, Limit};
use jfr_core::model::{ChunkOffset, Field, Role, Type, TypeId, Unit};
use jfr_core::read::{Class, Frame, Method, StackTrace, Thread};
use jfr_core::{Chunk, ErrorKind, Event, Object, Result, Text, Value};

use super::Snapshot;
use super::names::{escaped, normalized, without_numbers};

/// Structs inside one another; the rest of a longer chain, such as a leak's path to its root, shows as `...`.
const DEPTH: usize = 16;

pub(super) struct Lines<'a> {
    chunk: &'a Chunk,
    options: &'a Snapshot,
    /// By field serial, once it is known.
    shown: Vec<Option<bool>>,
    methods: HashMap<ChunkOffset, String>,
    open: Vec<ChunkOffset>,
    line: String,
}

impl<'a> Lines<'a> {
    pub fn new(chunk: &'a Chunk, options: &'a Snapshot) -> Self {
        let (methods, open, line) = Default::default();
        Self { chunk, options, shown: vec![None; chunk.metadata().field_count()], methods, open, line }
    }

    pub fn shows_thread(&mut self, ty: &'a Type) -> bool {
        [Role::EventThread, Role::SampledThread]
            .into_iter()
            .filter_map(|role| ty.field_in(role))
            .all(|field| self.shows(field))
    }

    pub fn event(&mut self, event: &Event<'a>) -> Result<String> {
        self.line = escaped(event.name());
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
        stack.inspect(|&stack| self.stack(stack, "\n    at "));
        if self.is_full() {
            return Err(self
                .chunk
                .error(ErrorKind::Limit(Limit::ExpandedBytes), event.record().start)
                .about(event.name()));
        }
        Ok(std::mem::take(&mut self.line))
    }

    fn is_full(&self) -> bool {
        self.line.len() > limits::EXPANDED_BYTES + 8 * self.chunk.bytes().len()
    }

    fn shows(&mut self, field: &Field) -> bool {
        let (owner, options) = (&self.chunk.metadata()[field.owner()], self.options);
        *self.shown[field.serial()]
            .get_or_insert_with(|| options.wish_for(owner, field).unwrap_or_else(|| !varies(owner, field)))
    }

    fn field(&mut self, separator: &str, field: &'a Field, value: Value<'a>) {
        self.line += &format!("{separator}{}=", escaped(field.name()));
        self.value(field, value);
    }

    fn value(&mut self, field: &'a Field, value: Value<'a>) {
        let (metadata, clock) = (self.chunk.metadata(), self.chunk.clock());
        let text = match (value, value.as_integer_of(field), field.unit()) {
            _ if self.is_full() => return,
            (Value::Null, ..) => "null".into(),
            (Value::Boolean(value), ..) => value.to_string(),
            (Value::Char(unit), ..) => format!("'{}'", escaped(&String::from_utf16_lossy(&[unit]))),
            (Value::Float(value), ..) => format!("{value:?}"),
            (Value::Double(value), ..) => format!("{value:?}"),
            (Value::String(text), ..) => format!("\"{}\"", plain(Some(text))),
            (Value::Object(object), ..) => return self.object(object),
            (Value::Array(array), ..) => {
                self.line += "[";
                for (nth, element) in array.iter().enumerate() {
                    self.line += if nth > 0 { ", " } else { "" };
                    if element.as_array().is_none() { self.value(field, element) } else { self.line += "..." }
                }
                "]".into()
            }
            (_, Some(span), Some(Unit::Timespan(unit))) => {
                clock.timespan(span, unit).map_or("null".into(), |span| format!("{}ns", span.as_nanos()))
            }
            (_, Some(time), Some(Unit::Timestamp(unit))) => {
                clock.timestamp(time, unit).map_or("null".into(), |time| format!("@{}ns", time.as_nanos()))
            }
            (_, Some(id), _) if field.name() == "id" && metadata[field.owner()].simple_name() == "ActiveSetting" => {
                metadata.type_by_id(TypeId(id as u64)).map_or("null".into(), |ty| escaped(ty.name()))
            }
            (_, Some(number), _) if field.is_unsigned() => (number as u64).to_string(),
            (_, number, _) => number.unwrap_or_default().to_string(),
        };
        self.line += &text;
    }

    fn object(&mut self, object: Object<'a>) {
        let value = Value::Object(object);
        if let Some(thread) = Thread::of(value) {
            self.line += &format!("\"{}\"", without_numbers(&plain(thread.name())));
        } else if let Some(class) = Class::of(value) {
            self.line += &class_name(Some(class));
        } else if let Some(method) = Method::of(value) {
            self.method(Some(method));
        } else if let Some(stack) = StackTrace::of(value) {
            self.line += "[";
            self.stack(stack, " ");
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

    /// How a frame ran and its bytecode index depend on the compiler, and hidden frames on the JVM.
    fn stack(&mut self, stack: StackTrace<'a>, separator: &str) {
        let visible = |frame: &Frame<'a>| !frame.method().is_some_and(|method| method.is_hidden());
        for frame in stack.frames().filter(visible).take(self.options.stack_depth.unwrap_or(usize::MAX)) {
            if self.is_full() {
                break;
            }
            self.line += separator;
            self.method(frame.method());
            if let Some(line) =
                frame.line().filter(|_| frame.ty().field_in(Role::LineNumber).is_some_and(|field| self.shows(field)))
            {
                self.line += &format!(":{line}");
            }
        }
        if stack.is_truncated() && self.options.stack_depth.is_none() {
            self.line += &format!("{separator}...");
        }
    }

    fn method(&mut self, method: Option<Method<'a>>) {
        let Some(method) = method else { return self.line += "null" };
        self.line += self.methods.entry(method.offset()).or_insert_with(|| {
            let descriptor = plain(method.descriptor());
            format!(
                "{}.{}{}",
                class_name(method.class()),
                plain(method.name()),
                descriptor.split_inclusive(')').next().unwrap_or_default()
            )
        });
    }
}

fn plain(text: Option<Text<'_>>) -> String {
    text.map_or("null".into(), |text| escaped(&normalized(&text.to_str())))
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

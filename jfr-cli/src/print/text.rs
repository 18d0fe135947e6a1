//! The JDK's text format: fields and values. The well-known types have forms of their own, in `known`.

mod known;

use std::io::Write;

use jfr_core::model::{Field, Role, Timespan, Unit};
use jfr_core::read::{Array, Frame, StackTrace, Thread};
use jfr_core::{Error, Event, Object, Value};

use super::printer::{Printer, Shown};
use super::{Format, escape};
use crate::java::time::{self, LocalTime};
use crate::java::{number, quantity};

const ABSENT: &str = "N/A";

impl<'a> Printer<'a, '_> {
    pub fn text_event(&mut self, event: &Event<'a>) {
        self.level = 1;
        self.push(event.name());
        self.push(" {");
        // The thread and the stack stand last, and not at all if they are null.
        let (mut thread, mut stack) = (None, None);
        for (field, value) in event.fields() {
            match (field.role(), value) {
                (Some(Role::Duration), Value::Long(0)) | (Some(Role::EventThread | Role::StackTrace), Value::Null) => {}
                (Some(Role::EventThread), _) if thread.is_none() && Thread::of(value).is_some() => {
                    thread = Thread::of(value)
                }
                (Some(Role::StackTrace), _) if stack.is_none() && StackTrace::of(value).is_some() => {
                    stack = StackTrace::of(value)
                }
                _ => self.text_field(field, value),
            }
        }
        if let Some(thread) = thread {
            self.push("\n  eventThread = ");
            self.text_object(*thread);
        }
        if let Some(stack) = stack {
            self.push("\n  stackTrace = ");
            self.text_stack(stack);
        }
        self.push("\n}\n\n");
    }

    /// The lines that `fields` of a context event add to the other events of its thread.
    pub fn context(&mut self, event: &Event<'a>, fields: impl Iterator<Item = &'a Field>) -> Result<(), Error> {
        self.level = 1;
        self.whole(event, |printer| {
            for field in fields {
                ["  Context: ", event.ty().simple_name(), ".", field.name(), " = "]
                    .iter()
                    .for_each(|part| printer.push(part));
                printer.text_value(field, event.value(field));
                printer.push("\n");
            }
        })
    }

    #[inline]
    fn text_field(&mut self, field: &'a Field, value: Value<'a>) {
        if self.has_room() {
            self.new_line();
            self.push(field.name());
            self.push(" = ");
            self.text_value(field, value);
        }
    }

    fn text_value(&mut self, field: &'a Field, value: Value<'a>) {
        let exact = self.options.format == Format::Text { exact: true };
        // Without a content type, the JDK shows the value as Java would.
        let formatted = field.has_content_type();
        let unit = field.unit().filter(|_| formatted);
        match self.shown(field, value) {
            Shown::Timestamp(time) if !formatted => time::iso_timestamp(self.out, time, self.utc_offset),
            Shown::Timespan(span) if !formatted => time::iso_timespan(self.out, span),
            Shown::Timestamp(Some(time)) => LocalTime::new(time, self.utc_offset).write_text(self.out, exact),
            Shown::Timespan(Some(Timespan::FOREVER)) => self.push("Forever"),
            Shown::Timespan(Some(span)) if exact => {
                number::fixed(self.out, span.as_nanos() as f64 / 1e9, 9);
                self.push(" s");
            }
            Shown::Timespan(Some(span)) => quantity::timespan(self.out, span),
            Shown::Timestamp(None) | Shown::Timespan(None) => self.push(ABSENT),
            Shown::Unsigned(value) => {
                self.text_number(unit, value as i64, value as f64, exact, |printer| {
                    number::integer(printer.out, value)
                });
            }
            Shown::Plain(Value::Null | Value::Int(i32::MIN) | Value::Long(i64::MIN)) => self.push(ABSENT),
            Shown::Plain(Value::String(text)) => {
                self.push("\"");
                escape::plain(self.out, text);
                self.push("\"");
            }
            Shown::Plain(Value::Char(unit)) => escape::plain_units(self.out, &[unit]),
            Shown::Plain(Value::Object(object)) => self.text_object(object),
            Shown::Plain(Value::Array(array)) => self.nested(|printer| printer.text_array(array)),
            Shown::Plain(value) => match value.as_f64() {
                Some(real) if real.is_nan() || real == f64::NEG_INFINITY => self.push(ABSENT),
                Some(real) => {
                    self.text_number(unit, value.as_i64().unwrap_or(real as i64), real, exact, |printer| {
                        printer.primitive(value)
                    });
                }
                None => self.primitive(value),
            },
        }
    }

    /// `bare` writes the number without a unit.
    #[inline]
    fn text_number(&mut self, unit: Option<Unit>, whole: i64, real: f64, exact: bool, bare: impl FnOnce(&mut Self)) {
        match unit {
            Some(Unit::Percentage) => {
                number::fixed(self.out, 100.0 * real, if exact { 9 } else { 2 });
                self.push("%");
            }
            Some(Unit::Data(unit)) => quantity::data(self.out, whole, unit, false, exact),
            Some(Unit::DataRate(unit)) => quantity::data(self.out, whole, unit, true, exact),
            // Writing to memory does not fail.
            Some(Unit::Address) => drop(write!(self.out, "0x{whole:08X}")),
            Some(Unit::Frequency) => {
                bare(self);
                self.push(" Hz");
            }
            _ => bare(self),
        }
    }

    fn text_struct(&mut self, object: Object<'a>) {
        self.push("{");
        self.level += 1;
        object.fields().for_each(|(field, value)| self.text_field(field, value));
        self.level -= 1;
        self.new_line();
        self.push("}");
    }

    fn text_array(&mut self, array: Array<'a>) {
        self.push("[\n");
        self.level += 1;
        for (index, element) in array.iter().enumerate() {
            if !self.has_room() {
                break;
            }
            self.indent();
            self.text_value(array.field(), element);
            if index + 1 < array.len() {
                self.push(", ");
            }
            // The JDK keeps the frames of a stack on one line where it is not an event's `stackTrace`.
            if !Frame::of(element).is_some_and(|frame| frame.is_java()) {
                self.push("\n");
            }
        }
        self.level -= 1;
        self.indent();
        self.push("]");
    }
}

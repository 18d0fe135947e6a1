//! JSON: the JDK's indented document (`PRETTY`), or one compact event a line.

use jfr_core::model::Field;
use jfr_core::{Event, Object, Text, Value};

use super::escape;
use super::printer::{Printer, Shown};
use crate::java::{number, time};

pub const FRAME: [&str; 3] = ["{\n  \"recording\": {\n    \"events\": [", ", ", "]\n  }\n}"];

impl<'a> Printer<'a, '_> {
    pub fn json_event<const PRETTY: bool>(&mut self, event: &Event<'a>) {
        self.level = if PRETTY { 3 } else { 0 };
        self.push(if PRETTY { ", {\n      \"type\": " } else { "{\"type\":" });
        quoted::<PRETTY>(self.out, event.name().into());
        self.push(if PRETTY { ", \n      \"values\": " } else { ",\"values\":" });
        self.json_fields::<PRETTY>(**event);
        self.push(if PRETTY { "\n    }" } else { "}\n" });
    }

    fn json_fields<const PRETTY: bool>(&mut self, object: Object<'a>) {
        self.push("{");
        self.level += usize::from(PRETTY);
        for (field, value) in object.fields() {
            if !self.has_room() {
                break;
            }
            if field.index() > 0 {
                self.push(if PRETTY { ", " } else { "," });
            }
            if PRETTY {
                self.new_line();
            }
            self.label(field, |label| {
                quoted::<PRETTY>(label, field.name().into());
                label.extend_from_slice(if PRETTY { b": " } else { b":" });
            });
            self.json_value::<PRETTY>(field, value);
        }
        self.level -= usize::from(PRETTY);
        if PRETTY {
            self.new_line();
        }
        self.push("}");
    }

    #[inline]
    fn json_value<const PRETTY: bool>(&mut self, field: &'a Field, value: Value<'a>) {
        let offset = self.utc_offset;
        match self.shown(field, value) {
            Shown::Timestamp(time) => in_quotes(self.out, |out| time::iso_timestamp(out, time, offset)),
            Shown::Timespan(span) => in_quotes(self.out, |out| time::iso_timespan(out, span)),
            Shown::Unsigned(value) => number::integer(self.out, value),
            Shown::Plain(Value::Null) => self.push("null"),
            Shown::Plain(Value::String(text)) => quoted::<PRETTY>(self.out, text),
            Shown::Plain(Value::Char(unit)) => in_quotes(self.out, |out| escape::json_unit::<PRETTY>(out, unit)),
            Shown::Plain(Value::Object(object)) => self.object(object, |printer| printer.json_fields::<PRETTY>(object)),
            Shown::Plain(Value::Array(array)) => self.nested(|printer| printer.json_array::<PRETTY>(array)),
            Shown::Plain(value) if value.as_f64().is_some_and(|number| !number.is_finite()) => self.push("null"),
            Shown::Plain(value) => self.primitive(value),
        }
    }

    fn json_array<const PRETTY: bool>(&mut self, array: jfr_core::read::Array<'a>) {
        self.push("[");
        for (index, element) in self.elements(array).enumerate() {
            if !self.has_room() {
                break;
            }
            if index > 0 {
                self.push(if PRETTY { ", " } else { "," });
            }
            self.json_value::<PRETTY>(array.field(), element);
        }
        self.push("]");
    }
}

#[inline]
fn in_quotes(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(b'"');
    write(out);
    out.push(b'"');
}

fn quoted<const PRETTY: bool>(out: &mut Vec<u8>, text: Text<'_>) {
    in_quotes(out, |out| escape::json::<PRETTY>(out, text));
}

//! The JDK's XML document.

use jfr_core::model::Field;
use jfr_core::read::Array;
use jfr_core::{Event, Object, Value};

use super::escape;
use super::printer::{Printer, Shown};
use crate::java::{number, time};

pub const FRAME: [&str; 3] = [
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
     <recording xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\">\n  <events>\n",
    "",
    "  </events>\n</recording>\n",
];

impl<'a> Printer<'a, '_> {
    pub fn xml_event(&mut self, event: &Event<'a>) {
        self.level = 2;
        self.push("    <event type=\"");
        escape::xml(self.out, event.name().into());
        self.push("\">");
        self.xml_fields(**event);
        self.push("</event>\n\n");
    }

    fn xml_fields(&mut self, object: Object<'a>) {
        self.level += 1;
        for (field, value) in object.fields() {
            if self.has_room() {
                self.xml_element(object, field, value, None);
            }
        }
        self.level -= 1;
        self.new_line();
    }

    fn xml_array(&mut self, owner: Object<'a>, array: Array<'a>) {
        self.level += 1;
        for (index, element) in self.elements(array).enumerate() {
            if self.has_room() {
                self.xml_element(owner, array.field(), element, Some(index));
            }
        }
        self.level -= 1;
        self.new_line();
    }

    /// A field by its name, or an element of an array by its `index`.
    fn xml_element(&mut self, owner: Object<'a>, field: &'a Field, value: Value<'a>, index: Option<usize>) {
        let ty = &owner.chunk().metadata()[field.ty()];
        let tag = match value {
            Value::Array(_) => "array",
            Value::Object(_) => "struct",
            Value::Null if !ty.fields().is_empty() && !ty.is_simple() => "struct",
            _ => "value",
        };
        self.new_line();
        self.push("<");
        self.push(tag);
        match index {
            Some(index) => self.xml_number(" index=\"", index),
            None => self.label(field, |label| {
                label.extend_from_slice(b" name=\"");
                escape::xml(label, field.name().into());
                label.push(b'"');
            }),
        }
        let shown = self.shown(field, value);
        match shown {
            Shown::Plain(Value::Null) => return self.push(" xsi:nil=\"true\"/>"),
            Shown::Plain(Value::Array(array)) => self.xml_number(" size=\"", array.len()),
            _ => {}
        }
        self.push(">");
        match shown {
            Shown::Timestamp(time) => time::iso_timestamp(self.out, time, self.utc_offset),
            Shown::Timespan(span) => time::iso_timespan(self.out, span),
            Shown::Unsigned(value) => number::integer(self.out, value),
            Shown::Plain(Value::String(text)) => escape::xml(self.out, text),
            Shown::Plain(Value::Char(unit)) => escape::xml_unit(self.out, unit),
            Shown::Plain(Value::Object(object)) => self.object(object, |printer| printer.xml_fields(object)),
            Shown::Plain(Value::Array(array)) => self.nested(|printer| printer.xml_array(owner, array)),
            Shown::Plain(value) => self.primitive(value),
        }
        self.push("</");
        self.push(tag);
        self.push(">");
    }

    fn xml_number(&mut self, opening: &str, value: usize) {
        self.push(opening);
        number::integer(self.out, value);
        self.push("\"");
    }
}

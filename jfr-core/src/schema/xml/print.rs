//! Writes the XML form.

use super::{CONTENT_TYPES, ELEMENTS, TEXTS};
use crate::model::{Annotation, Primitive};
use crate::schema::{AnnotationDef, FieldDef, Kind, Schema, TypeDef};

pub(in crate::schema) fn print(schema: &Schema) -> String {
    let mut root = Element::new("Metadata");
    root.children = schema.types.iter().map(type_element).collect();
    let mut out = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    root.write(&mut out, 0);
    out
}

fn type_element(ty: &TypeDef) -> Element {
    let tag = ELEMENTS.iter().find(|(_, kind)| *kind == ty.kind).map_or("Type", |(tag, _)| tag);
    let mut element =
        Element::new(tag).with("name", Some(&ty.name)).with("id", ty.id).flag("simple", ty.kind == Kind::Simple);
    let mut annotations = ty.annotations.clone();
    let is_path = |annotation: &AnnotationDef| {
        let path = levels(annotation);
        *annotation == AnnotationDef::category(path.split(',').map(str::trim))
    };
    let category = annotations.iter().position(is_path).map(|position| levels(&annotations.remove(position)));
    element = element.annotated(annotations).with("category", category);
    element.children.extend(ty.fields.iter().map(field_element));
    element.children.extend(ty.settings.iter().map(|setting| {
        let element = Element::new("Setting").with("name", Some(&setting.name)).with("type", Some(&setting.type_name));
        element.with("default", setting.default_value.as_ref()).annotated(setting.annotations.clone())
    }));
    element
}

fn levels(category: &AnnotationDef) -> String {
    category.values.iter().map(|(_, level)| level.as_str()).collect::<Vec<_>>().join(", ")
}

pub(in crate::schema) fn shape(field: &FieldDef) -> String {
    let attributes = field_element(field).attributes.into_iter();
    let shaping = attributes.filter(|(key, _)| ["type", "array", "contentType"].contains(key));
    shaping.map(|(key, value)| format!("{key}=\"{value}\"")).collect::<Vec<_>>().join(" ")
}

fn field_element(field: &FieldDef) -> Element {
    let mut annotations = field.annotations.clone();
    let mut take = |wanted: &[AnnotationDef]| {
        let present = wanted.iter().all(|annotation| annotations.contains(annotation));
        annotations.retain(|annotation| !present || !wanted.contains(annotation));
        present
    };
    let content_type =
        CONTENT_TYPES.iter().find(|(_, unit)| field.measures() == Some(*unit) && take(&AnnotationDef::for_unit(*unit)));
    let type_name = match field.primitive() {
        Some(Primitive::String) => "string".into(),
        Some(integer) if integer.is_integer() && take(&[AnnotationDef::new(Annotation::UNSIGNED)]) => {
            format!("u{}", integer.name())
        }
        _ => field.type_name.clone(),
    };
    let element = Element::new("Field").with("name", Some(&field.name)).with("type", Some(type_name));
    let element = if field.primitive().is_some() {
        element.flag("pooled", field.pooled)
    } else {
        element.flag("struct", !field.pooled)
    };
    element.flag("array", field.array).with("contentType", content_type.map(|(name, _)| name)).annotated(annotations)
}

struct Element {
    tag: &'static str,
    attributes: Vec<(&'static str, String)>,
    children: Vec<Element>,
}

impl Element {
    fn new(tag: &'static str) -> Self {
        Self { tag, attributes: Vec::new(), children: Vec::new() }
    }

    fn with(mut self, key: &'static str, value: Option<impl ToString>) -> Self {
        self.attributes.extend(value.map(|value| (key, value.to_string())));
        self
    }

    fn flag(self, key: &'static str, set: bool) -> Self {
        self.with(key, set.then_some(true))
    }

    fn annotated(mut self, mut annotations: Vec<AnnotationDef>) -> Self {
        for (key, ty) in TEXTS {
            let position = annotations
                .iter()
                .position(|annotation| annotation.type_name == ty && annotation.get("value").is_some());
            self = self.with(
                key,
                position.map(|position| annotations.remove(position)).as_ref().and_then(|text| text.get("value")),
            );
        }
        for annotation in annotations {
            let mut element = Self::new("Annotation")
                .with("type", Some(&annotation.type_name))
                .with("value", annotation.get("value"));
            let others = annotation.values.iter().filter(|(key, _)| key != "value");
            element.children.extend(
                others.map(|(key, value)| Self::new("Value").with("name", Some(key)).with("value", Some(value))),
            );
            self.children.push(element);
        }
        self
    }

    fn write(&self, out: &mut String, depth: usize) {
        let indent = "  ".repeat(depth);
        *out += &format!("{indent}<{}", self.tag);
        for (key, value) in &self.attributes {
            *out += &format!(" {key}=\"{}\"", escape(value));
        }
        if self.children.is_empty() {
            return *out += "/>\n";
        }
        *out += ">\n";
        self.children.iter().for_each(|child| child.write(out, depth + 1));
        *out += &format!("{indent}</{}>\n", self.tag);
    }
}

/// A parser turns raw line ends and tabs in an attribute into spaces, and XML has no place for other control characters.
fn escape(value: &str) -> String {
    let character = |c: char| match c {
        '\t' | '\n' | '\r' | '\x7f'..='\u{9f}' => format!("&#{};", u32::from(c)),
        '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.into(),
        _ => c.into(),
    };
    quick_xml::escape::escape(value).chars().map(character).collect()
}

//! Reads the XML form. Whatever it does not know is an error, so that a typing mistake cannot pass.

use foldhash::HashSet;
use quick_xml::events::{BytesStart, Event};

use super::{CONTENT_TYPES, ELEMENTS, TEXTS};
use crate::model::{Annotation, Known, Primitive, Role, TypeId};
use crate::schema::{AnnotationDef, FieldDef, Kind, Place, Schema, SettingDef, TypeDef};
use crate::{Error, ErrorKind, Result};

/// An annotation on a field of a type in the root.
const DEPTH: usize = 4;

pub(in crate::schema) fn parse(text: &str) -> Result<Schema> {
    let mut root = tree(text.strip_prefix('\u{feff}').unwrap_or(text))?;
    if !root.name.eq_ignore_ascii_case("Metadata") {
        return Err(root.error(format_args!("the root is <{}>, not <Metadata>", root.name)));
    }
    let mut types: Vec<TypeDef> =
        std::mem::take(&mut root.children).into_iter().map(type_def).collect::<Result<_>>()?;
    root.finish()?;

    let defined: HashSet<String> = types.iter().map(|ty| ty.name.clone()).collect();
    for field in types.iter_mut().flat_map(|ty| &mut ty.fields).filter(|field| !defined.contains(&field.type_name)) {
        let full = format!("jdk.types.{}", field.type_name);
        match field.type_name.as_str() {
            "Thread" | "Class" => field.type_name.insert_str(0, "java.lang."),
            _ if Known::of(&full).is_some() || field.type_name == "ThreadState" || defined.contains(&full) => {
                field.type_name = full
            }
            _ => {}
        }
    }
    Ok(Schema { types })
}

fn type_def(mut node: Node) -> Result<TypeDef> {
    let Some(&(_, mut kind)) = ELEMENTS.iter().find(|(name, _)| node.name.eq_ignore_ascii_case(name)) else {
        return Err(
            node.error(format_args!("<{}> is none of <Event>, <Type>, <AnnotationType> and <SettingType>", node.name))
        );
    };
    if kind == Kind::Struct && node.flag("simple")? {
        kind = Kind::Simple;
    }
    let mut ty = TypeDef { place: node.place, ..TypeDef::new(kind, node.required("name")?) };
    if let Some(id) = node.take("id") {
        ty.id = Some(TypeId(id.trim().parse().map_err(|_| node.error(format_args!("the id {id:?} is not a number")))?));
    }
    ty.annotations = node.texts();
    ty.annotations.extend(node.take("category").map(|path| AnnotationDef::category(path.split(',').map(str::trim))));

    let mut fields = Vec::new();
    for child in std::mem::take(&mut node.children) {
        match child.name.to_ascii_lowercase().as_str() {
            "field" => fields.push(field_def(child)?),
            "setting" => ty.settings.push(setting_def(child)?),
            _ => ty.annotations.push(annotation_def(child, &node.name)?),
        }
    }
    if kind == Kind::Event {
        // Where they are written out, the two times still come before the fields that attributes add.
        let mut take = |role: Role| (fields.first()?.name == role.name()).then(|| fields.remove(0));
        let (start, duration) = (take(Role::StartTime), take(Role::Duration));
        let start_is_later = fields.iter().any(|field| field.name == Role::StartTime.name());
        ty.fields.extend(start.or_else(|| (!start_is_later).then(FieldDef::start_time)).into_iter().chain(duration));
        let implied = [
            ("duration", TypeDef::duration as fn(_) -> _),
            ("thread", TypeDef::thread),
            ("stackTrace", TypeDef::stack_trace),
        ];
        for (attribute, add) in implied {
            if node.flag(attribute)? {
                ty = add(ty);
            }
        }
    }
    ty.fields.extend(fields);
    node.finish().map(|()| ty)
}

fn field_def(mut node: Node) -> Result<FieldDef> {
    let (name, written) = (node.required("name")?, node.required("type")?);
    let lower = written.to_ascii_lowercase();
    let unsigned = lower.strip_prefix('u').and_then(Primitive::named).filter(|primitive| primitive.is_integer());
    let primitive = unsigned.or(Primitive::named(&lower)).or((lower == "string").then_some(Primitive::String));
    let mut field = FieldDef::inline(name, primitive.map_or(written, |primitive| primitive.name().into()));
    field.pooled = if field.primitive().is_some() { node.flag("pooled")? } else { !node.flag("struct")? };
    (field.array, field.place, field.annotations) = (node.flag("array")?, node.place, node.texts());
    if let Some(name) = node.take("contentType") {
        let Some(&(_, unit)) = CONTENT_TYPES.iter().find(|(known, _)| name.eq_ignore_ascii_case(known)) else {
            let known = CONTENT_TYPES.map(|(name, _)| name).join(", ");
            return Err(node.error(format_args!("the contentType {name:?} is none of {known}")));
        };
        field = field.unit(unit);
    }
    field.annotations.extend(unsigned.map(|_| AnnotationDef::new(Annotation::UNSIGNED)));
    field.annotations.extend(node.annotations()?);
    node.finish().map(|()| field)
}

fn setting_def(mut node: Node) -> Result<SettingDef> {
    let (name, type_name, default_value) = (node.required("name")?, node.required("type")?, node.take("default"));
    let annotations = [node.texts(), node.annotations()?].concat();
    node.finish().map(|()| SettingDef { name, type_name, default_value, annotations })
}

fn annotation_def(mut node: Node, parent: &str) -> Result<AnnotationDef> {
    if !node.name.eq_ignore_ascii_case("Annotation") {
        return Err(node.error(format_args!("<{parent}> cannot hold <{}>", node.name)));
    }
    let mut annotation = AnnotationDef::new(node.required("type")?);
    annotation.values.extend(node.take("value").map(|value| ("value".into(), value)));
    for mut child in std::mem::take(&mut node.children) {
        if !child.name.eq_ignore_ascii_case("Value") {
            return Err(child.error(format_args!("<Annotation> cannot hold <{}>", child.name)));
        }
        annotation.values.push((child.required("name")?, child.required("value")?));
        child.finish()?;
    }
    node.finish().map(|()| annotation)
}

/// An element. Attributes are taken out as they are used.
struct Node {
    name: String,
    attributes: Vec<(String, String)>,
    children: Vec<Node>,
    place: Place,
}

impl Node {
    fn error(&self, message: impl std::fmt::Display) -> Error {
        error(self.place, message)
    }

    fn take(&mut self, key: &str) -> Option<String> {
        let position = self.attributes.iter().position(|(own, _)| own.eq_ignore_ascii_case(key))?;
        Some(self.attributes.remove(position).1)
    }

    fn required(&mut self, key: &str) -> Result<String> {
        self.take(key).ok_or_else(|| self.error(format_args!("<{}> needs the attribute `{key}`", self.name)))
    }

    fn flag(&mut self, key: &str) -> Result<bool> {
        let Some(value) = self.take(key) else { return Ok(false) };
        value
            .trim()
            .to_ascii_lowercase()
            .parse()
            .map_err(|_| self.error(format_args!("`{key}` is {value:?}, not true or false")))
    }

    fn texts(&mut self) -> Vec<AnnotationDef> {
        TEXTS.iter().filter_map(|(key, ty)| Some(AnnotationDef::with_value(*ty, self.take(key)?))).collect()
    }

    fn annotations(&mut self) -> Result<Vec<AnnotationDef>> {
        std::mem::take(&mut self.children).into_iter().map(|child| annotation_def(child, &self.name)).collect()
    }

    fn finish(self) -> Result<()> {
        // Editors add these to point at an XML schema.
        let unknown = self.attributes.iter().find(|(key, _)| !key.starts_with("xmlns") && !key.starts_with("xsi:"));
        match (unknown, self.children.first()) {
            (Some((key, _)), _) => Err(self.error(format_args!("`{key}` is no attribute of this <{}>", self.name))),
            (_, Some(child)) => Err(child.error(format_args!("<{}> cannot hold <{}>", self.name, child.name))),
            _ => Ok(()),
        }
    }
}

fn error(place: Place, message: impl std::fmt::Display) -> Error {
    ErrorKind::Schema(format!("{place}{message}")).into()
}

/// The parser's error says only what kind it is; its source says what is wrong.
fn malformed(place: Place, cause: &quick_xml::Error) -> Error {
    error(place, std::error::Error::source(cause).unwrap_or(cause))
}

/// Turns offsets, which mostly rise, into lines and columns.
struct Locator<'a> {
    text: &'a str,
    offset: usize,
    place: (usize, usize),
}

impl Locator<'_> {
    fn at(&mut self, offset: u64) -> Place {
        let offset = self.text.floor_char_boundary(offset as usize);
        if offset < self.offset {
            (self.offset, self.place) = (0, (1, 1));
        }
        for (index, c) in self.text[self.offset..offset].char_indices() {
            let ends_line = c == '\n' || (c == '\r' && !self.text[self.offset + index..].starts_with("\r\n"));
            self.place = if ends_line { (self.place.0 + 1, 1) } else { (self.place.0, self.place.1 + 1) };
        }
        self.offset = offset;
        Place(Some(self.place))
    }
}

fn tree(text: &str) -> Result<Node> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut locator = Locator { text, offset: 0, place: (1, 1) };
    let (mut open, mut root): (Vec<Node>, _) = (Vec::new(), None);
    loop {
        let offset = reader.buffer_position();
        let place = locator.at(offset);
        match reader.read_event().map_err(|cause| malformed(locator.at(reader.error_position()), &cause))? {
            Event::Start(_) if root.is_some() => return Err(error(place, "an element follows the root")),
            Event::Start(_) if open.len() > DEPTH => return Err(error(place, "elements nest too deeply")),
            Event::Start(tag) => open.push(node(&tag, place).map_err(|cause| malformed(place, &cause))?),
            Event::End(_) => match (open.pop(), open.last_mut()) {
                (closed, Some(parent)) => parent.children.extend(closed),
                (closed, None) => root = closed,
            },
            Event::Text(text) if text.trim().is_empty() => {}
            Event::Text(text) => {
                let blank = text.len() - text.trim_start().len();
                return Err(error(locator.at(offset + blank as u64), "text stands outside an attribute"));
            }
            Event::CData(_) | Event::GeneralRef(_) => return Err(error(place, "text stands outside an attribute")),
            Event::Eof if let Some(unclosed) = open.last() => {
                return Err(unclosed.error(format_args!("<{}> is not closed", unclosed.name)));
            }
            Event::Eof => return root.ok_or_else(|| error(place, "there is no <Metadata> element")),
            _ => {}
        }
    }
}

fn node(tag: &BytesStart<'_>, place: Place) -> Result<Node, quick_xml::Error> {
    let mut attributes = Vec::new();
    for attribute in tag.attributes() {
        let attribute = attribute?;
        attributes.push((
            attribute.key.as_ref().into(),
            attribute.normalized_value(quick_xml::XmlVersion::Implicit1_0)?.into_owned(),
        ));
    }
    Ok(Node { name: tag.name().as_ref().into(), attributes, children: Vec::new(), place })
}

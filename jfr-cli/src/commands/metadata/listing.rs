//! Types as Java-like declarations, in the layout of `jfr metadata`.

use std::collections::BTreeSet;

use foldhash::HashSet;
use jfr_core::limits;
use jfr_core::model::{Annotation, Field, Metadata, Primitive, Type, TypeId, TypeKind};

use crate::filter::TypeFilter;
use crate::java::number;

/// The declarations of any number of chunks. One that several have is shown once.
#[derive(Default)]
pub struct Listing {
    /// Each after what it is sorted by: its group, package and name, and when it came.
    entries: BTreeSet<(u8, String, String, usize, String)>,
    known: HashSet<String>,
}

impl Listing {
    /// With a filter, only event types are shown.
    pub fn add(&mut self, metadata: &Metadata, filter: &TypeFilter, ids: bool) {
        let shown = |ty: &&Type| filter.is_empty() || (ty.is_event() && filter.accepts(ty));
        let mut new = Vec::new();
        for ty in metadata.types().iter().filter(|ty| ty.kind() != TypeKind::Undeclared).filter(shown) {
            let text = Declaration { metadata, ids, comment_column: ty.name().len() + 10, text: String::new() }.of(ty);
            if !self.known.contains(&text) {
                let package = ty.name().strip_suffix(ty.simple_name()).unwrap_or_default();
                self.entries.insert((group(ty), package.into(), ty.name().into(), self.entries.len(), text.clone()));
                new.push(text);
            }
        }
        self.known.extend(new);
    }

    pub fn into_text(self) -> String {
        self.entries.into_iter().map(|(.., text)| text).collect()
    }
}

fn group(ty: &Type) -> u8 {
    match ty.super_type() {
        None => 0,
        Some(Type::ANNOTATION) => 2,
        Some(Type::SETTING) => 3,
        Some(Type::EVENT) => 4,
        Some(_) => 1,
    }
}

struct Declaration<'a> {
    metadata: &'a Metadata,
    ids: bool,
    comment_column: usize,
    text: String,
}

impl Declaration<'_> {
    fn of(mut self, ty: &Type) -> String {
        if self.ids {
            self.line(format!("// id: {}", ty.id().0.cast_signed()), None);
        }
        if ty.name().contains('.') {
            self.line(format!("@Name(\"{}\")", ty.name()), None);
        }
        self.annotations("", ty.annotations());
        let extends = ty.super_type().map(|name| format!(" extends {name}")).unwrap_or_default();
        self.line(format!("class {}{extends} {{", ty.simple_name()), None);
        for field in ty.fields() {
            self.text.push_str(if field.index() > 0 { "\n" } else { "" });
            self.annotations("  ", field.annotations());
            let held = &self.metadata[field.ty()];
            let modifier = if held.kind() == TypeKind::Setting { "static " } else { "" };
            let brackets = if field.is_array() { "[]" } else { "" };
            self.line(format!("  {modifier}{}{brackets} {};", self.shown(held), field.name()), Some(held.id()));
        }
        self.text + "}\n\n"
    }

    /// A simple type is shown as the type that it stands for.
    fn shown(&self, ty: &Type) -> String {
        let inner =
            |ty: &&Type| ty.fields().first().filter(|_| ty.is_marked_simple()).map(|only| &self.metadata[only.ty()]);
        let chain = std::iter::successors(Some(ty), inner).take(limits::INLINE_DEPTH);
        chain.last().unwrap_or(ty).simple_name().into()
    }

    fn annotations(&mut self, indent: &str, annotations: &[Annotation]) {
        for annotation in annotations.iter().filter(|annotation| annotation.name() != "jdk.jfr.Name") {
            let ty = &self.metadata[annotation.ty()];
            let value = |field| self.value(annotation, field);
            let named = |field| format!("{}={}", Field::name(field), value(field));
            let values = match ty.fields() {
                [] => None,
                [only] if only.name() == "value" => Some(value(only)),
                fields => Some(fields.iter().map(named).collect::<Vec<_>>().join(", ")),
            };
            let (id, values) = values.map(|values| (ty.id(), format!("({values})"))).unzip();
            self.line(format!("{indent}@{}{}", ty.simple_name(), values.unwrap_or_default()), id);
        }
    }

    fn value(&self, annotation: &Annotation, field: &Field) -> String {
        let literal = |text| literal(self.metadata[field.ty()].kind(), text);
        if !field.is_array() {
            return annotation.get(field.name()).map_or("null".into(), literal);
        }
        let items: Vec<String> = annotation.array(field.name()).into_iter().map(literal).collect();
        if items.len() == 1 { items.concat() } else { format!("{{{}}}", items.join(", ")) }
    }

    /// `id` is that of the type that the line names.
    fn line(&mut self, line: String, id: Option<TypeId>) {
        self.text.push_str(&line);
        if let Some(id) = id.filter(|_| self.ids) {
            let gap = self.comment_column.checked_sub(line.encode_utf16().count()).unwrap_or(2);
            self.text += &format!("{} // id={}", " ".repeat(gap), id.0.cast_signed());
        }
        self.text.push('\n');
    }
}

/// As Java shows the value that it has read from the text.
fn literal(kind: TypeKind, text: &str) -> String {
    let mut real = Vec::new();
    match kind {
        TypeKind::Primitive(Primitive::String) => return format!("\"{text}\""),
        TypeKind::Primitive(Primitive::Boolean) => return text.eq_ignore_ascii_case("true").to_string(),
        TypeKind::Primitive(Primitive::Float) if let Ok(value) = text.parse::<f32>() => number::float(&mut real, value),
        TypeKind::Primitive(Primitive::Double) if let Ok(value) = text.parse::<f64>() => {
            number::float(&mut real, value)
        }
        TypeKind::Primitive(whole)
            if whole.is_integer()
                && let Ok(value) = text.parse::<i64>() =>
        {
            return value.to_string();
        }
        _ => return text.into(),
    }
    String::from_utf8_lossy(&real).into_owned()
}

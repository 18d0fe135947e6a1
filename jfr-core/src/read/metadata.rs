//! Builds the model of types from a metadata record, once for as long as its bytes repeat.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

use super::cursor::Integers;
use super::element::{self, Element, Keyword};
use super::{Bindings, Flaw, FlawKind, IdTable, Plan, plan};
use crate::ErrorKind;
use crate::limits::{self, Limit};
use crate::model::{
    Annotation, Encoding, Field, Known, Metadata, Primitive, Region, Role, Roles, Setting, Type, TypeId, TypeIndex,
    TypeKind, Unit,
};

/// What is wrong, and how far from the start of the string table.
type Failure = (ErrorKind, usize);

/// The metadata that was parsed last, by its bytes.
#[derive(Default)]
pub struct MetadataCache(Mutex<Vec<Arc<Cached>>>);

struct Cached {
    body: Vec<u8>,
    integers: Integers,
    metadata: OnceLock<Result<Arc<Metadata>, Failure>>,
}

impl MetadataCache {
    /// Mixed files alternate between a few producers.
    const ENTRIES: usize = 4;

    /// `body` is the record from its string table on.
    pub(super) fn parse(&self, body: &[u8], integers: Integers) -> Result<Arc<Metadata>, Failure> {
        if body.len() > limits::METADATA_BYTES {
            return Err((ErrorKind::Limit(Limit::MetadataBytes), 0));
        }
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = match entries.iter().position(|entry| entry.integers == integers && entry.body == body) {
            Some(position) => entries.remove(position),
            None => Arc::new(Cached { body: body.to_vec(), integers, metadata: OnceLock::new() }),
        };
        entries.truncate(Self::ENTRIES - 1);
        entries.insert(0, Arc::clone(&entry));
        drop(entries);
        entry.metadata.get_or_init(|| parse(body, integers).map(Arc::new)).clone()
    }
}

fn parse(body: &[u8], integers: Integers) -> Result<Metadata, Failure> {
    let built = element::parse(body, integers, |root| Builder::default().build(root, integers));
    built.map_err(|malformed| (*malformed.kind, body.len() - malformed.remaining))?
}

#[derive(Default)]
struct Builder {
    types: Vec<Type>,
    declared: HashMap<TypeId, TypeIndex>,
    /// By position in the string table: the declared type whose id that is, once it has been used.
    named: Vec<Option<TypeIndex>>,
    stand_ins: HashMap<TypeId, TypeIndex>,
    field_count: usize,
    flaws: Vec<Flaw>,
    /// The name of the type being read, for flaws.
    current: Option<Arc<str>>,
}

impl Builder {
    fn build(mut self, root: &Element<'_>, integers: Integers) -> Result<Metadata, Failure> {
        let classes = root.children_named(Keyword::Metadata).next();
        let classes = classes.ok_or((ErrorKind::NoMetadataElement, root.position() as usize))?;
        self.expect_children(root, &[Keyword::Metadata, Keyword::Region]);
        self.expect_children(&classes, &[Keyword::Class]);
        let region = self.region(root);

        self.types.reserve(classes.children().count());
        // Types refer to one another in any order, so all are declared before any is filled in.
        let declared: Vec<_> = classes.children_named(Keyword::Class).filter(|class| self.declare(class)).collect();
        for (position, class) in declared.into_iter().enumerate() {
            self.define(TypeIndex::new(position), &class);
        }
        self.mark_content_types();
        plan::compile(&mut self.types, integers);

        Ok(Metadata {
            by_id: IdTable::new(self.declared.iter().map(|(id, index)| (id.0, index.get())), |_, _| ()),
            string_type: self
                .types
                .iter()
                .find(|ty| ty.kind == TypeKind::Primitive(Primitive::String))
                .map(Type::index),
            types: self.types,
            field_count: self.field_count,
            region,
            flaws: self.flaws,
        })
    }

    fn region(&mut self, root: &Element<'_>) -> Region {
        let Some(region) = &root.children_named(Keyword::Region).next() else {
            self.flaw(root, FlawKind::NoRegion);
            return Region::default();
        };
        self.expect_children(region, &[]);
        Region {
            locale: region.attribute(Keyword::Locale).map(ToString::to_string).unwrap_or_default(),
            gmt_offset_millis: self.number(region, Keyword::GmtOffset).unwrap_or(0),
            dst_millis: self.number(region, Keyword::Dst).unwrap_or(0),
        }
    }

    /// Whether the class has an id, and so became a type.
    fn declare(&mut self, class: &Element<'_>) -> bool {
        self.current = class.attribute(Keyword::Name).cloned();
        let name = self.name(class);
        let Some(id) = self.id(class, Keyword::Id) else { return false };
        let super_type = class.attribute(Keyword::SuperType).cloned();
        let kind = match (super_type.as_deref(), Primitive::named(&name)) {
            (Some(Type::EVENT), _) => TypeKind::Event,
            (Some(Type::ANNOTATION), _) => TypeKind::Annotation,
            (Some(Type::SETTING), _) => TypeKind::Setting,
            (_, Some(primitive)) if class.children_named(Keyword::Field).next().is_none() => {
                TypeKind::Primitive(primitive)
            }
            _ => TypeKind::Struct,
        };
        let marked_simple = self.flag(class, Keyword::SimpleType);
        let index = self.add_type(id, name, kind, class.position());
        let ty = &mut self.types[index.get()];
        (ty.super_type, ty.marked_simple) = (super_type, marked_simple);
        if *self.declared.entry(id).or_insert(index) != index {
            self.flaw(class, FlawKind::DuplicateTypeId(id));
        }
        true
    }

    fn add_type(&mut self, id: TypeId, name: Arc<str>, kind: TypeKind, position: u32) -> TypeIndex {
        let index = TypeIndex::new(self.types.len());
        self.types.push(Type {
            index,
            id,
            known: Known::of(&name),
            name,
            super_type: None,
            kind,
            marked_simple: false,
            fields: Vec::new(),
            settings: Vec::new(),
            annotations: Vec::new(),
            position,
            roles: Roles::of(&[]),
            plan: Plan::default(),
            bindings: Bindings::default(),
        });
        index
    }

    fn define(&mut self, index: TypeIndex, class: &Element<'_>) {
        self.current = Some(Arc::clone(&self.types[index.get()].name));
        self.expect_children(class, &[Keyword::Field, Keyword::Setting, Keyword::Annotation]);
        let mut fields = Vec::with_capacity(class.children_named(Keyword::Field).count());
        fields.extend(class.children_named(Keyword::Field).zip(0..).map(|(field, nth)| self.field(index, nth, &field)));
        let settings = class.children_named(Keyword::Setting).map(|setting| self.setting(&setting)).collect();
        let annotations = self.annotations(class);
        let ty = &mut self.types[index.get()];
        (ty.roles, ty.fields, ty.settings, ty.annotations) = (Roles::of(&fields), fields, settings, annotations);
    }

    fn field(&mut self, owner: TypeIndex, index: u32, element: &Element<'_>) -> Field {
        self.expect_children(element, &[Keyword::Annotation]);
        let name = self.name(element);
        let ty = self.type_of(element);
        let pooled = self.flag(element, Keyword::ConstantPool);
        let encoding = match self.types[ty.get()].kind {
            _ if pooled => Encoding::Reference,
            TypeKind::Primitive(primitive) => Encoding::Primitive(primitive),
            _ => Encoding::Inline,
        };
        let annotations = self.annotations(element);
        self.field_count += 1;
        Field {
            role: Role::of(&name),
            name,
            owner,
            index,
            serial: self.field_count as u32 - 1,
            ty,
            encoding,
            dimension: self.number(element, Keyword::Dimension).map_or(0, |dimension| dimension as u32),
            unit: Unit::of(&annotations),
            unsigned: annotations.iter().any(|annotation| annotation.name() == Annotation::UNSIGNED),
            content_type: false,
            annotations,
            position: element.position(),
            form: super::Form::Other,
        }
    }

    fn setting(&mut self, element: &Element<'_>) -> Setting {
        self.expect_children(element, &[Keyword::Annotation]);
        Setting {
            name: self.name(element),
            ty: self.type_of(element),
            default_value: element.attribute(Keyword::DefaultValue).cloned(),
            annotations: self.annotations(element),
        }
    }

    fn annotations(&mut self, parent: &Element<'_>) -> Vec<Annotation> {
        let mut annotations = Vec::with_capacity(parent.children_named(Keyword::Annotation).count());
        for element in parent.children_named(Keyword::Annotation) {
            self.expect_children(&element, &[]);
            let ty = self.type_of(&element);
            let (name, (words, attributes)) = (Arc::clone(&self.types[ty.get()].name), element.shared_attributes());
            annotations.push(Annotation { ty, name, words, attributes });
        }
        annotations
    }

    fn mark_content_types(&mut self) {
        let marked: Vec<bool> = self.types.iter().map(|ty| ty.annotation(Annotation::CONTENT_TYPE).is_some()).collect();
        for field in self.types.iter_mut().flat_map(|ty| &mut ty.fields) {
            field.content_type = field.annotations.iter().any(|annotation| marked[annotation.ty.get()]);
        }
    }

    /// The type that the `class` attribute names, or a stand-in.
    fn type_of(&mut self, element: &Element<'_>) -> TypeIndex {
        let string = element.string_of(Keyword::Class);
        if let Some(&Some(index)) = string.and_then(|string| self.named.get(string)) {
            return index;
        }
        let id = self.id(element, Keyword::Class);
        if let Some((id, string)) = id.zip(string) {
            match self.declared.get(&id) {
                Some(&index) => {
                    self.named.resize(self.named.len().max(string + 1), None);
                    return *self.named[string].insert(index);
                }
                None => self.flaw(element, FlawKind::UndeclaredType { element: element.name().into(), id }),
            }
        }
        let id = id.unwrap_or_default();
        if !self.stand_ins.contains_key(&id) {
            let index = self.add_type(id, format!("undeclared({id})").into(), TypeKind::Undeclared, element.position());
            self.stand_ins.insert(id, index);
        }
        self.stand_ins[&id]
    }

    fn required<'t>(&mut self, element: &Element<'t>, attribute: Keyword) -> Option<&'t Arc<str>> {
        let value = element.attribute(attribute);
        if value.is_none() {
            self.flaw(
                element,
                FlawKind::MissingAttribute { element: element.name().into(), attribute: attribute.name() },
            );
        }
        value
    }

    fn name(&mut self, element: &Element<'_>) -> Arc<str> {
        self.required(element, Keyword::Name).map_or_else(|| "unnamed".into(), Arc::clone)
    }

    fn id(&mut self, element: &Element<'_>, attribute: Keyword) -> Option<TypeId> {
        self.required(element, attribute)?;
        self.number(element, attribute).map(|id| TypeId(id as u64))
    }

    fn number(&mut self, element: &Element<'_>, attribute: Keyword) -> Option<i64> {
        let value = element.attribute(attribute)?;
        let number = value.parse().ok();
        if number.is_none() {
            self.flaw(
                element,
                FlawKind::NotANumber {
                    element: element.name().into(),
                    attribute: attribute.name(),
                    value: excerpt(value),
                },
            );
        }
        number
    }

    fn flag(&mut self, element: &Element<'_>, attribute: Keyword) -> bool {
        let Some(value) = element.attribute(attribute) else { return false };
        if !value.eq_ignore_ascii_case("true") {
            self.flaw(element, FlawKind::FlagNotTrue { attribute: attribute.name(), value: excerpt(value) });
        }
        !value.eq_ignore_ascii_case("false")
    }

    fn expect_children(&mut self, parent: &Element<'_>, names: &[Keyword]) {
        for child in parent.children().filter(|child| !names.iter().any(|name| child.is(*name))) {
            self.flaw(&child, FlawKind::UnknownElement { name: excerpt(child.name()), parent: excerpt(parent.name()) });
        }
    }

    fn flaw(&mut self, element: &Element<'_>, kind: FlawKind) {
        if self.flaws.len() < limits::PROBLEMS_PER_CHUNK {
            self.flaws.push(Flaw {
                kind,
                type_name: self.current.as_deref().map(excerpt),
                position: element.position(),
            });
        }
    }
}

/// Enough of a string to recognise it.
fn excerpt(text: &str) -> String {
    text.chars().take(200).collect()
}

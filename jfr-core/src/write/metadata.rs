//! Encodes the metadata record's string table and element tree.

use std::borrow::Cow;

use foldhash::HashMap;

use super::buffer::Buffer;
use super::registry::Registry;
use crate::model::{Region, Type, TypeId};
use crate::schema::{AnnotationDef, Kind};

pub(super) fn encode(registry: &Registry, region: &Region) -> Buffer {
    let mut tree = Tree::default();
    tree.element("root", [], 2);
    tree.element("metadata", [], registry.scope.declared.len());
    for ty in registry.scope.declared.iter().map(|&index| &registry.types[index]) {
        let (def, ids): (_, HashMap<&str, TypeId>) = (&ty.def, ty.used_ids(&registry.types).collect());
        let class = |name: &str| ("class", Some(ids[name].to_string().into()));
        let super_type = match def.kind {
            Kind::Event => Some(Type::EVENT),
            Kind::Annotation => Some(Type::ANNOTATION),
            Kind::Setting => Some(Type::SETTING),
            Kind::Struct | Kind::Simple => None,
        };
        let attributes = [
            ("name", Some(def.name.as_str().into())),
            ("id", Some(ty.id.to_string().into())),
            ("superType", super_type.map(Cow::from)),
            ("simpleType", (def.kind == Kind::Simple).then_some("true".into())),
        ];
        tree.element("class", attributes, def.fields.len() + def.settings.len() + def.annotations.len());
        for field in &def.fields {
            // A pooled string is declared inline and written with the tag for a reference. Declared as pooled, it reads as
            // null in JDK 17 and later whenever their hash order puts it first.
            let pooled = ("constantPool", (field.pooled && field.primitive().is_none()).then_some("true".into()));
            let (name, dimension) =
                (("name", Some(field.name.as_str().into())), ("dimension", field.array.then_some("1".into())));
            tree.element("field", [name, class(&field.type_name), pooled, dimension], field.annotations.len());
            tree.annotations(&field.annotations, &ids);
        }
        for setting in &def.settings {
            let default = ("defaultValue", setting.default_value.as_deref().map(Cow::from));
            let attributes = [("name", Some(setting.name.as_str().into())), class(&setting.type_name), default];
            tree.element("setting", attributes, setting.annotations.len());
            tree.annotations(&setting.annotations, &ids);
        }
        tree.annotations(&def.annotations, &ids);
    }
    // JDK 17 and older ignore `dst`, so it goes into the offset.
    let offset = (i64::from(region.utc_offset_seconds()) * 1000).to_string();
    tree.element("region", [("locale", Some(region.locale.as_str().into())), ("gmtOffset", Some(offset.into()))], 0);

    let mut out = Buffer::default();
    out.varint(tree.indexes.len() as u64);
    out.extend(tree.strings.as_slice());
    out.extend(tree.elements.as_slice());
    out
}

#[derive(Default)]
struct Tree<'a> {
    indexes: HashMap<Cow<'a, str>, u64>,
    strings: Buffer,
    elements: Buffer,
}

impl<'a> Tree<'a> {
    /// Its `children` must follow. An attribute without a value is left out.
    fn element(
        &mut self,
        name: &'a str,
        attributes: impl IntoIterator<Item = (&'a str, Option<Cow<'a, str>>)>,
        children: usize,
    ) {
        let attributes: Vec<_> = attributes.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        self.word(name.into());
        self.elements.varint(attributes.len() as u64);
        for (key, value) in attributes {
            self.word(key.into());
            self.word(value);
        }
        self.elements.varint(children as u64);
    }

    fn annotations(&mut self, annotations: &'a [AnnotationDef], ids: &HashMap<&str, TypeId>) {
        for annotation in annotations {
            let class = ("class", Some(ids[annotation.type_name.as_str()].to_string().into()));
            let values = annotation.values.iter().map(|(key, value)| (key.as_str(), Some(value.as_str().into())));
            self.element("annotation", std::iter::once(class).chain(values), 0);
        }
    }

    fn word(&mut self, word: Cow<'a, str>) {
        let next = self.indexes.len() as u64;
        let index = *self.indexes.entry(word).or_insert_with_key(|word| {
            self.strings.string(word);
            next
        });
        self.elements.varint(index);
    }
}

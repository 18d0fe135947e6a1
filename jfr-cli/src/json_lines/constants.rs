//! Knows constants by their JSON. Each line spells out its whole stack, and nearly all of that has been seen before.

use std::borrow::Cow;
use std::cell::Cell;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use jfr_core::schema::{FieldDef, Schema, TypeDef};
use jfr_core::write::{Handle, Writer};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Entries, Json};

/// Beyond so many, all are forgotten.
const REMEMBERED: usize = 100_000;

/// An event, its stack, a frame and its method. Each level is parsed once more, so deeper ones are left as they are.
const DEPTH: usize = 3;

pub(super) struct Constants<'s> {
    types: HashMap<&'s str, &'s TypeDef>,
    /// By two hashes of the type's name and the text, which may take megabytes.
    known: HashMap<[u64; 2], Handle>,
    hashers: [RandomState; 2],
}

/// JSON in which constants have become handles.
pub(super) enum Resolved<'a> {
    Text(&'a RawValue),
    Constant(Handle),
    Object(Vec<(Cow<'a, str>, Self)>),
    Array(Vec<Self>),
}

impl<'s> Constants<'s> {
    pub fn new(schema: &'s Schema) -> Self {
        let types = Schema::well_known().types.iter().chain(&schema.types).map(|ty| (ty.name.as_str(), ty)).collect();
        Self { types, known: HashMap::default(), hashers: Default::default() }
    }

    /// `None` if there is a mistake in it.
    pub(super) fn object<'a>(
        &mut self,
        writer: &mut Writer,
        ty: &TypeDef,
        entries: Entries<'a>,
        depth: usize,
    ) -> Option<Resolved<'a>> {
        let entries = entries.0.into_iter().map(|(key, raw)| {
            let field =
                raw.get().starts_with(['{', '[']).then(|| ty.field_named(&key)).flatten().filter(|_| depth < DEPTH);
            Some((key, field.map_or(Some(Resolved::Text(raw)), |field| self.field(writer, field, raw, depth + 1))?))
        });
        entries.collect::<Option<_>>().map(Resolved::Object)
    }

    fn field<'a>(
        &mut self,
        writer: &mut Writer,
        field: &FieldDef,
        raw: &'a RawValue,
        depth: usize,
    ) -> Option<Resolved<'a>> {
        let ty = *self.types.get(field.type_name.as_str())?;
        if field.array {
            let elements: Vec<Entries<'a>> = serde_json::from_str(raw.get()).ok()?;
            let elements = elements.into_iter().map(|entries| self.object(writer, ty, entries, depth));
            return elements.collect::<Option<_>>().map(Resolved::Array);
        }
        if !field.pooled {
            return Some(Resolved::Text(raw));
        }
        let key = self.hashers.each_ref().map(|hasher| hasher.hash_one((&ty.name, raw.get())));
        if let Some(known) = self.known.get(&key) {
            return Some(Resolved::Constant(known.clone()));
        }
        let value = self.object(writer, ty, serde_json::from_str(raw.get()).ok()?, depth)?;
        let handle = writer.constant(&ty.name, &value).ok()?;
        if self.known.len() >= REMEMBERED {
            self.known.clear();
        }
        self.known.insert(key, handle.clone());
        Some(Resolved::Constant(handle))
    }
}

impl Serialize for Resolved<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(raw) => Json { raw, at: &Cell::new(raw), depth: DEPTH }.serialize(serializer),
            Self::Constant(handle) => handle.serialize(serializer),
            Self::Object(entries) => serializer.collect_map(entries.iter().map(|(key, value)| (key, value))),
            Self::Array(elements) => serializer.collect_seq(elements),
        }
    }
}

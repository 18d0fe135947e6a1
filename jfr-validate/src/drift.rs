//! Holds a recording's types against a schema.

use std::sync::Arc;

use jfr_core::Chunk;
use jfr_core::model::Metadata;
use jfr_core::schema::{Kind, Schema, TypeDef};

use crate::rules::SCHEMA_DRIFT;
use crate::{Check, Finding};

/// Finds the event types and structs of a schema whose fields a recording has changed, and the event types that it lacks.
///
/// Labels, ids, pooling and the order of fields do not count, as code that reads by name does not see them. Nor do types
/// that only the recording has.
pub struct Drift<'a> {
    schema: &'a Schema,
    /// By position in the schema. A JVM declares a type only from its first use on.
    declared: Vec<bool>,
    /// Chunks with the same types share them.
    compared: Option<Arc<Metadata>>,
}

impl<'a> Drift<'a> {
    /// For one recording.
    pub fn new(schema: &'a Schema) -> Self {
        Self { schema, declared: vec![false; schema.types.len()], compared: None }
    }
}

/// Each field that differs, and how.
fn differences<'a>(expected: &'a TypeDef, found: &'a TypeDef) -> impl Iterator<Item = (&'a str, String)> {
    let changed = expected.fields.iter().filter_map(|field| {
        let message = match found.field_named(&field.name).map(|found| found.shape()) {
            None => "the recording lacks this field".into(),
            Some(shape) if shape != field.shape() => format!("it has {shape}, and the schema {}", field.shape()),
            Some(_) => return None,
        };
        Some((field.name.as_str(), message))
    });
    let added = found.fields.iter().filter(|field| expected.field_named(&field.name).is_none());
    changed.chain(added.map(|field| (field.name.as_str(), "the schema lacks this field".into())))
}

impl Check for Drift<'_> {
    fn chunk(&mut self, chunk: &Chunk) -> Vec<Finding> {
        if self.compared.replace(Arc::clone(chunk.metadata())).is_some_and(|last| Arc::ptr_eq(&last, chunk.metadata()))
        {
            return Vec::new();
        }
        let (own, mut findings) = (Schema::from_metadata(chunk.metadata()), Vec::new());
        let own: foldhash::HashMap<&str, &TypeDef> = own.types.iter().map(|ty| (ty.name.as_str(), ty)).collect();
        for (expected, declared) in self.schema.types.iter().zip(&mut self.declared) {
            let has_values = matches!(expected.kind, Kind::Event | Kind::Struct | Kind::Simple);
            let Some(found) = own.get(expected.name.as_str()).filter(|_| has_values) else { continue };
            *declared |= found.kind == Kind::Event;
            findings.extend(differences(expected, found).map(|(field, message)| {
                let subject = format!("{}.{field}", expected.name);
                Finding::new(SCHEMA_DRIFT, Some(subject), message).at(chunk, chunk.metadata_record().start)
            }));
        }
        findings
    }

    fn finish(&mut self) -> Vec<Finding> {
        let types = self.schema.types.iter().zip(&self.declared);
        let lacking = types.filter(|(ty, declared)| ty.kind == Kind::Event && !**declared);
        let finding = |name: &String| Finding::new(SCHEMA_DRIFT, Some(name.clone()), "no chunk declares it".into());
        lacking.map(|(ty, _)| finding(&ty.name)).collect()
    }
}

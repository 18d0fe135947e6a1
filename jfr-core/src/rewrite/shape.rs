//! What becomes of the types of one metadata record. It does not depend on the output so far, so any thread can work it out.

use std::sync::Arc;

use foldhash::HashMap;

use super::compile::{Compiler, Programs};
use super::{Edit, Replacer};
use crate::model::{Metadata, Type};
use crate::schema::{Mended, TypeDef};

pub(super) struct Shape {
    pub metadata: Arc<Metadata>,
    /// By type index. A type that is beyond mending has none.
    pub forms: Vec<Option<Form>>,
    /// By type index: whether it is an event type that the edit keeps.
    pub wanted: Vec<bool>,
    /// By field serial.
    pub replacers: Vec<Option<Replacer>>,
    pub programs: Programs,
}

/// A type as it is written.
pub(super) struct Form {
    pub def: TypeDef,
    /// For each field that is written, the position of the one that is read.
    pub sources: Vec<Option<usize>>,
    /// What a user would notice, unless it was asked for.
    pub changes: Vec<String>,
}

impl Shape {
    pub fn new(metadata: &Arc<Metadata>, edit: &dyn Edit) -> Self {
        let (types, reword) = (metadata.types(), |text: &str| edit.reword(text));
        let form = |ty: &Type, def: TypeDef| {
            let positions: HashMap<String, usize> =
                (0..ty.fields().len()).map(|nth| (Mended::field_name(ty, nth, &reword), nth)).collect();
            let source = |name: &str| positions.get(name).or_else(|| positions.get(name.strip_suffix('_')?)).copied();
            let sources: Vec<_> = def.fields.iter().map(|field| source(&field.name)).collect();
            Form { changes: changes(ty, &def, &sources, edit), def, sources }
        };
        let defs = Mended::new(metadata, &reword).types;
        let forms: Vec<_> = types.iter().zip(defs).map(|(ty, def)| Some(form(ty, def?))).collect();

        let mut replacers = vec![None; metadata.field_count()];
        for field in types.iter().flat_map(Type::fields) {
            replacers[field.serial()] = edit.replacer(metadata, field);
        }
        Self {
            metadata: Arc::clone(metadata),
            wanted: types.iter().map(|ty| ty.is_event() && ty.id().is_event() && edit.keeps_type(ty)).collect(),
            programs: Compiler::new(metadata, &forms, &replacers).finish(),
            forms,
            replacers,
        }
    }
}

fn changes(ty: &Type, def: &TypeDef, sources: &[Option<usize>], edit: &dyn Edit) -> Vec<String> {
    let is_renamed = |old: &str, new: &str| old != new && edit.reword(old).is_none();
    let mut changes = Vec::new();
    if is_renamed(ty.name(), &def.name) {
        changes.push(format!("renamed to {}", def.name));
    }
    if !sources.iter().flatten().is_sorted() {
        changes.push("its fields were put in the order that readers expect".into());
    }
    let mut written = vec![None; ty.fields().len()];
    sources
        .iter()
        .zip(&def.fields)
        .for_each(|(source, field)| source.iter().for_each(|&nth| written[nth] = Some(field)));
    for (field, written) in ty.fields().iter().zip(written) {
        changes.extend(match written {
            None => Some(format!("its field {} was left out", field.name())),
            Some(written) if is_renamed(field.name(), &written.name) => {
                Some(format!("its field {} was renamed to {}", field.name(), written.name))
            }
            Some(written) => (written.measures() != field.unit())
                .then(|| format!("the unit of its field {} was changed", field.name())),
        });
    }
    changes
}

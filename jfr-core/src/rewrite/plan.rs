//! How the types of one metadata record map to those of the writer.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Outcome, count};
use crate::Chunk;
use crate::model::{Metadata, Type, TypeId};
use crate::schema::{Mended, TypeDef};
use crate::write::{EventType, Registry, Scope};

pub(super) struct Plan {
    pub metadata: Arc<Metadata>,
    pub scope: Scope,
    /// By the index of the type that is read.
    targets: Vec<Option<Target>>,
}

pub(super) struct Target {
    /// In the writer's types.
    pub index: usize,
    /// For each field that is written, the position of the one that is read.
    pub sources: Vec<Option<usize>>,
    event_type: Option<EventType>,
    changes: Vec<String>,
}

impl Plan {
    pub fn new(metadata: &Arc<Metadata>, registry: &mut Registry) -> Self {
        let mended = Mended::new(metadata).types;
        let (read, defs): (Vec<&Type>, Vec<TypeDef>) =
            metadata.types().iter().zip(mended).filter_map(|(ty, def)| Some((ty, def?))).unzip();
        let mut targets: Vec<_> = metadata.types().iter().map(|_| None).collect();
        // If even the mended types are refused, no event has a type, and each is counted as dropped.
        for ((ty, def), index) in read.into_iter().zip(&defs).zip(registry.replace(&defs).unwrap_or_default()) {
            let positions: HashMap<String, usize> =
                (0..ty.fields().len()).map(|nth| (Mended::field_name(ty, nth), nth)).collect();
            let source = |name: &str| positions.get(name).or_else(|| positions.get(name.strip_suffix('_')?)).copied();
            let sources: Vec<_> = def.fields.iter().map(|field| source(&field.name)).collect();
            let (event_type, changes) = (ty.is_event().then(|| registry.event_type(index)), changes(ty, def, &sources));
            targets[ty.index().get()] = Some(Target { index, sources, event_type, changes });
        }
        Self { metadata: Arc::clone(metadata), scope: registry.scope.clone(), targets }
    }

    #[inline]
    pub fn target(&self, ty: &Type) -> Option<&Target> {
        self.targets[ty.index().get()].as_ref()
    }

    #[inline]
    pub fn event_type(&self, ty: &Type) -> Option<&EventType> {
        self.target(ty)?.event_type.as_ref()
    }

    /// The id that an event type is written with.
    pub fn new_id(&self, old: TypeId) -> Option<TypeId> {
        self.event_type(self.metadata.type_by_id(old)?).map(EventType::id)
    }

    /// Lists what becomes of the types that the chunk has values of.
    pub fn report(&self, chunk: &Chunk, wanted: &[bool], outcome: &mut Outcome) {
        let events =
            chunk.tallies().iter().filter_map(|tally| Some((self.metadata.event_type(tally.type_id)?, tally.count)));
        let events = events.filter(|(ty, _)| wanted[ty.index().get()]);
        for section in
            chunk.pools().checkpoints().iter().flat_map(|checkpoint| &checkpoint.pools).filter(|pool| pool.count == 0)
        {
            count(&mut outcome.mended, format!("{}: an empty pool was left out", self.metadata[section.ty].name()), 1);
        }
        let pooled = self.metadata.types().iter().filter(|ty| !chunk.pools()[ty.index()].constants().is_empty());
        for (ty, events) in events.chain(pooled.map(|ty| (ty, 0))) {
            match self.target(ty) {
                Some(target) => target
                    .changes
                    .iter()
                    .for_each(|change| count(&mut outcome.mended, format!("{}: {change}", ty.name()), 1)),
                None if events > 0 => {
                    count(&mut outcome.dropped, format!("{}: no reader could use its type", ty.name()), events)
                }
                None => {}
            }
        }
    }
}

/// The changes that a user would notice.
fn changes(ty: &Type, def: &TypeDef, sources: &[Option<usize>]) -> Vec<String> {
    let mut changes = Vec::new();
    if ty.name() != def.name {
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
            Some(written) if written.name != field.name() => {
                Some(format!("its field {} was renamed to {}", field.name(), written.name))
            }
            Some(written) => (written.measures() != field.unit())
                .then(|| format!("the unit of its field {} was changed", field.name())),
        });
    }
    changes
}

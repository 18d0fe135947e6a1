//! Where the types of one metadata record are among those of the writer.

use std::sync::Arc;

use super::outcome::{Outcome, count};
use super::patch::Stand;
use super::shape::Shape;
use super::survey::Kept;
use crate::Chunk;
use crate::model::{Type, TypeId};
use crate::schema::TypeDef;
use crate::write::{EventType, Registry, Scope};

pub(super) struct Plan {
    pub shape: Arc<Shape>,
    pub scope: Scope,
    /// By the index of the type that is read.
    targets: Vec<Option<Target>>,
    /// Likewise: how an event's record starts, with a byte for its size.
    pub heads: Vec<Stand>,
    /// Whether every event type has the id that it had.
    pub keeps_ids: bool,
    /// Whether the writer took the types. If not, each event is counted as dropped.
    pub is_accepted: bool,
}

struct Target {
    /// In the writer's types.
    index: usize,
    event_type: Option<EventType>,
}

impl Plan {
    pub fn new(shape: &Arc<Shape>, registry: &mut Registry) -> Self {
        let forms =
            || shape.metadata.types().iter().zip(&shape.forms).filter_map(|(ty, form)| Some((ty, form.as_ref()?)));
        let defs: Vec<&TypeDef> = forms().map(|(_, form)| &form.def).collect();
        let (mut targets, indexes): (Vec<_>, _) = (shape.forms.iter().map(|_| None).collect(), registry.replace(&defs));
        for ((ty, _), &index) in forms().zip(indexes.iter().flatten()) {
            let event_type = ty.is_event().then(|| registry.event_type(index));
            targets[ty.index().get()] = Some(Target { index, event_type });
        }
        let head = |target: &Option<Target>| {
            let (id, len) = target.as_ref()?.event_type.as_ref()?.info.encoded_id;
            Stand::new(&[&[0], &id[..len]].concat())
        };
        let written = shape.metadata.types().iter().zip(&targets);
        let mut ids = written.filter_map(|(ty, target)| Some((ty.id(), target.as_ref()?.event_type.as_ref()?.id())));
        let keeps_ids = ids.all(|(old, new)| old == new);
        let heads = targets.iter().map(|target| head(target).unwrap_or_default()).collect();
        Self {
            shape: Arc::clone(shape),
            scope: registry.scope.clone(),
            targets,
            heads,
            keeps_ids,
            is_accepted: indexes.is_ok(),
        }
    }

    /// The type's index among the writer's.
    #[inline]
    pub fn target(&self, ty: &Type) -> Option<usize> {
        self.targets[ty.index().get()].as_ref().map(|target| target.index)
    }

    #[inline]
    pub fn event_type(&self, ty: &Type) -> Option<&EventType> {
        self.targets[ty.index().get()].as_ref()?.event_type.as_ref()
    }

    /// The id that an event type is written with.
    pub fn new_id(&self, old: TypeId) -> Option<TypeId> {
        self.event_type(self.shape.metadata.type_by_id(old)?).map(EventType::id)
    }

    /// Lists what becomes of the types that the chunk has values of.
    pub fn report(&self, chunk: &Chunk, outcome: &mut Outcome) {
        let Shape { metadata, wanted, forms, .. } = &*self.shape;
        let events = tallies(chunk).map(|(ty, _)| ty).filter(|ty| wanted[ty.index().get()]);
        for section in
            chunk.pools().checkpoints().iter().flat_map(|checkpoint| &checkpoint.pools).filter(|pool| pool.count == 0)
        {
            count(&mut outcome.tidied, format!("{}: an empty pool was left out", metadata[section.ty].name()), 1);
        }
        let pooled = metadata.types().iter().filter(|ty| !chunk.pools()[ty.index()].constants().is_empty());
        for ty in events.chain(pooled) {
            for change in forms[ty.index().get()].iter().flat_map(|form| &form.changes) {
                count(&mut outcome.mended, format!("{}: {change}", ty.name()), 1);
            }
        }
    }
}

fn tallies(chunk: &Chunk) -> impl Iterator<Item = (&Type, u64)> {
    chunk.tallies().iter().filter_map(|tally| Some((chunk.metadata().event_type(tally.type_id)?, tally.count)))
}

/// Counts what the edit took out of a chunk.
pub(super) fn count_removed(chunk: &Chunk, shape: &Shape, kept: &[Kept], outcome: &mut Outcome) {
    let mut add = |ty: &Type, read: u64, removed: u64| {
        let share = match outcome.types.get_mut(ty.name()) {
            Some(share) => share,
            None => outcome.types.entry(ty.name().into()).or_default(),
        };
        (share.read, share.removed) = (share.read + read, share.removed + removed);
    };
    tallies(chunk).for_each(|(ty, count)| add(ty, count, if shape.wanted[ty.index().get()] { 0 } else { count }));
    kept.iter().flat_map(|kept| &kept.removed).for_each(|(&ty, &count)| add(&shape.metadata[ty], 0, count));
}

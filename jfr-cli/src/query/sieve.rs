//! `--where`, `--from` and `--to`: selects single events, for a command that shows them in its own way.

use std::sync::{Arc, Mutex, PoisonError};

use jfr_core::{Chunk, Event};

use super::eval::Evaluator;
use super::input::binding::{Bound, Catalog};
use super::input::events::EventReader;
use super::plan::{Dialect, Plan};
use super::shape::Checker;
use super::syntax::{Expr, Mistake, Query};
use super::time::{Origin, TimeRange, Window};
use crate::filter::TypeFilter;

/// It applies to the event types that a filter accepts.
pub struct Sieve {
    bound: Bound,
    range: TimeRange,
    catalog: Mutex<Catalog>,
}

impl Sieve {
    pub fn new(condition: Option<Expr>, range: TimeRange, types: TypeFilter) -> Result<Self, Mistake> {
        let plan = Plan::new(Query { filter: condition, ..Query::default() }, Dialect::default())?;
        Ok(Self { catalog: Mutex::new(Catalog::new(&plan)), bound: Bound::new(plan, types), range })
    }

    /// Whether the condition makes sense for some type that was seen.
    pub fn check(&self) -> Result<(), Mistake> {
        let (plan, catalog) = (&self.bound.plan, self.catalog.lock().unwrap_or_else(PoisonError::into_inner));
        let checker = Checker(|path: &str, expr: &Expr| catalog.shape(plan, path, &expr.span));
        plan.query.filter.iter().try_for_each(|condition| checker.condition(condition))
    }
}

/// A sieve for one recording.
pub struct Sifter {
    sieve: Arc<Sieve>,
    origin: Origin,
    window: Window,
}

impl Sifter {
    pub fn new(sieve: &Arc<Sieve>, origin: Origin) -> anyhow::Result<Self> {
        Ok(Self { sieve: Arc::clone(sieve), origin, window: sieve.range.resolve(origin)? })
    }

    /// Calls `work` with the test for the events of one chunk.
    pub fn with_test<T>(
        &self,
        chunk: &Chunk,
        work: impl for<'a> FnOnce(&'a Chunk, &mut dyn FnMut(&Event<'a>) -> bool) -> T,
    ) -> T {
        let Sieve { bound, range, catalog } = &*self.sieve;
        let (plan, binding) = (&bound.plan, bound.binding(chunk.metadata()));
        catalog.lock().unwrap_or_else(PoisonError::into_inner).absorb(&binding.catalog);
        let (mut reader, mut evaluator) = (EventReader::new(chunk, &binding, plan), Evaluator::new(plan, self.origin));
        work(chunk, &mut |event| {
            (range.is_open() || self.window.contains(&event.start_time()))
                && evaluator.holds(plan.filter.as_ref(), &mut reader.read(event))
        })
    }
}

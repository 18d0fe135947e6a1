//! The loop over a chunk's sample events.

use jfr_core::model::{Field, Ticks, Unit};
use jfr_core::read::{Segment, Stored};
use jfr_core::{Chunk, Error, Event};

use super::extract::Batch;
use super::plan::{Plan, Plans, Purpose};
use super::shares::note_damage;
use super::source::Weight;
use super::sums::Positions;
use super::{Id, Key, Kind, Sample};

/// What one thread finds in its share of a chunk.
pub(super) struct Scan {
    /// By lane.
    pub batches: Vec<Batch>,
    /// Which numbers of stacks, threads, classes and states the samples have.
    pub used: [Vec<bool>; 4],
    pub damage: Vec<Error>,
    /// For each lane that adds up.
    positions: Vec<Option<Positions>>,
}

impl Scan {
    pub fn of(chunk: &Chunk, segments: &[Segment], plans: &Plans<'_>) -> Self {
        let positions = || Positions::new(plans.numberings[0].len());
        let mut scan = Self {
            batches: plans.lanes.iter().map(|lane| lane.batch.clone()).collect(),
            used: plans.numberings.each_ref().map(|numbering| vec![false; numbering.len()]),
            damage: Vec::new(),
            positions: plans.lanes.iter().map(|lane| lane.adds_up.then(positions)).collect(),
        };
        // Growing would copy the samples, while room that is never touched costs nothing.
        scan.batches.iter_mut().zip(&plans.lanes).for_each(|(batch, lane)| batch.samples.reserve(lane.room));
        for event in chunk.events_in(segments).of_types(|ty| plans.plans[ty.index().get()].is_some()) {
            match event {
                Ok(event) => {
                    plans.plans[event.ty().index().get()].iter().for_each(|plan| scan.add(&event, plan, plans))
                }
                Err(error) => note_damage(&mut scan.damage, error),
            }
        }
        scan.batches.iter_mut().for_each(|batch| batch.samples.shrink_to_fit());
        Self { positions: Vec::new(), ..scan }
    }

    #[inline]
    fn add(&mut self, event: &Event<'_>, plan: &Plan<'_>, plans: &Plans<'_>) {
        let chunk = event.chunk();
        let (mut ticks, mut amount, mut factor) = (chunk.header().start_ticks, None, 1.0);
        let (mut numbers, mut span, mut root_span, mut address, mut has_default_state) = ([0; 4], 0, 0, 0, false);
        for (purpose, stored) in plan.purposes.iter().zip(event.stored_fields()) {
            match (*purpose, stored) {
                (Some(Purpose::Constant { subject, pool, first }), Stored::Reference(_, id)) => {
                    numbers[subject] = pool.position(id).map_or(0, |position| first + position);
                    has_default_state |= subject == 3 && Some(id) == plan.default_state;
                }
                (Some(Purpose::Time), Stored::Value(value)) => ticks = value.as_i64().map_or(ticks, Ticks),
                (Some(Purpose::Amount), Stored::Value(value)) => amount = value.as_i64(),
                (Some(Purpose::Factor), Stored::Value(value)) => factor = value.as_f64().unwrap_or(1.0),
                (Some(Purpose::Span), Stored::Value(value)) => span = value.as_u64().unwrap_or(0),
                (Some(Purpose::RootSpan), Stored::Value(value)) => root_span = value.as_u64().unwrap_or(0),
                (Some(Purpose::Address), Stored::Value(value)) => address = value.as_u64().unwrap_or(0),
                _ => {}
            }
        }

        let mut lanes = plan.lanes;
        if plan.by_state {
            lanes[usize::from(has_default_state)] = None;
        }
        self.used.iter_mut().zip(numbers).for_each(|(used, number)| used[number] = true);
        let [stack, thread, class, state] = numbers;
        let (thread, class, state) = (Some(Id::new(thread)), Some(Id::new(class)), Some(Id::new(state)));
        let key = Key { stack: Id::new(stack), thread, class, state, endpoint: None, span, root_span };
        let time = chunk.clock().epoch_nanos(ticks);
        let unsigned = |amount: Option<i64>| amount.map_or(0, |amount| amount.max(0) as u64);

        for lane in lanes.into_iter().flatten() {
            let (count, value) = match plan.source.weight {
                Weight::Intervals(_) => {
                    let count = unsigned(amount).max(1);
                    (count, count.saturating_mul(plans.lanes[lane].intervals.at(time).unwrap_or(0)))
                }
                Weight::Time(_) => (1, unsigned(amount.map(|amount| nanos(chunk, plan.amount, amount)))),
                Weight::Bytes(_) | Weight::Free => (1, unsigned(amount)),
                Weight::ScaledSize => (1, (unsigned(amount) as f64 * factor).round() as u64),
            };
            let (batch, sample) = (&mut self.batches[lane], Sample { time, value, count, key });
            match &mut self.positions[lane] {
                Some(positions) => positions.add(&mut batch.samples, sample),
                None => batch.samples.push(sample),
            }
            if batch.kind == Kind::NativeLeak {
                batch.blocks.push((address, event.offset().0));
            }
        }
    }
}

/// A field without a unit counts ticks.
#[inline]
fn nanos(chunk: &Chunk, field: Option<&Field>, amount: i64) -> i64 {
    match field.and_then(Field::unit) {
        Some(Unit::Timespan(unit)) => {
            chunk.clock().timespan(amount, unit).and_then(|span| span.as_nanos().try_into().ok()).unwrap_or(0)
        }
        _ => chunk.clock().nanos(Ticks(amount)),
    }
}

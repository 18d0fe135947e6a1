//! What a query has found so far. Each thread gathers a part of the input, and the parts merge in file order.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use indexmap::IndexSet;

use super::aggregate::Store;
use super::cell::Cell;
use super::eval::{Evaluator, Leaves};
use super::lexicon::{Import, Lexicon};
use super::plan::{Grouping, Plan, Slot};
use super::rows::Rows;
use super::spill::{Page, Run};
use super::syntax::{Across, Arithmetic};
use super::time::Origin;

/// Rows that take more than this are sorted and put aside.
const RUN_BYTES: usize = 12 << 20;

/// An event or a sample.
pub trait Record: Leaves {
    /// When it ended, in nanoseconds since the epoch.
    fn end(&mut self) -> i64;
}

pub struct Gathering {
    pub evaluator: Evaluator,
    /// The records that passed the filter.
    pub matched: u64,
    /// The paths that `*` stands for. In a row they follow the plan's outputs, and as leaves its paths.
    pub wildcard: IndexSet<String, RandomState>,
    /// What came before the `rows`, in file order.
    runs: Vec<Run>,
    rows: Rows,
    /// Once rows have been pruned, the first sort key of the last that is within the limit.
    bar: Option<Cell>,
    groups: Groups,
}

#[derive(Default)]
struct Groups {
    count: usize,
    /// Each group's keys as they are shown, and as they are compared.
    keys: Vec<Cell>,
    identities: Vec<Cell>,
    table: HashTable<(u64, usize)>,
    hasher: RandomState,
    stores: Vec<Store>,
    /// The keys that are being looked up.
    wanted: Vec<Cell>,
    /// The group that was found last.
    recent: usize,
}

impl Gathering {
    pub fn new(plan: &Plan, origin: Origin, wildcard: impl IntoIterator<Item = String>) -> Self {
        let (evaluator, wildcard) = (Evaluator::new(plan, origin), IndexSet::from_iter(wildcard));
        let rows = Rows { cells: Vec::new(), width: plan.outputs.len() + wildcard.len() };
        let mut groups = Groups::default();
        if let Some(grouping) = &plan.grouping {
            groups.stores = grouping.collectors.iter().map(|collector| Store::new(collector.keeps)).collect();
            // Without keys there is one group, even of nothing.
            grouping.keys.is_empty().then(|| groups.find(&evaluator.lexicon));
        }
        Self { evaluator, matched: 0, wildcard, runs: Vec::new(), rows, bar: None, groups }
    }

    #[inline(always)]
    pub fn add(&mut self, plan: &Plan, record: &mut impl Record) {
        let Self { evaluator, groups, .. } = self;
        if !evaluator.holds(plan.filter.as_ref(), record) {
            return;
        }
        self.matched += 1;
        let Some(grouping) = &plan.grouping else { return self.add_row(plan, record) };
        let mut group = 0;
        if !grouping.keys.is_empty() {
            groups.wanted.clear();
            grouping.keys.iter().for_each(|key| groups.wanted.push(evaluator.value(key, record)));
            group = groups.find(&evaluator.lexicon);
        }
        for (collector, store) in grouping.collectors.iter().zip(&mut groups.stores) {
            if evaluator.holds(collector.filter.as_ref(), record) {
                let value = evaluator.value(&collector.argument, record);
                if !value.is_null() {
                    store.add(group, value, &evaluator.lexicon, || record.end());
                }
            }
        }
    }

    fn add_row(&mut self, plan: &Plan, record: &mut impl Record) {
        let Self { evaluator, rows, bar, .. } = self;
        if let (Some(bar), Some(&(output, direction))) = (*bar, plan.order.first()) {
            let key = evaluator.value(&plan.outputs[output], record);
            if direction.apply(evaluator.lexicon.order(key, bar)).is_gt() {
                return;
            }
        }
        rows.cells.extend(plan.outputs.iter().map(|output| evaluator.value(output, record).pack()));
        let wildcard = (plan.paths.len()..).take(self.wildcard.len());
        rows.cells.extend(wildcard.map(|leaf| record.leaf(leaf, &mut evaluator.lexicon).pack()));
        self.prune(plan, 1 << 16);
        if self.rows.memory() > RUN_BYTES {
            self.spill(plan);
        }
    }

    /// Makes a run of the rows.
    #[cold]
    fn spill(&mut self, plan: &Plan) {
        let lexicon = &self.evaluator.lexicon;
        let pages = plan.spill.keep(&self.rows, &self.rows.sorted(&plan.order, plan.rows_needed(), lexicon), lexicon);
        self.runs.push(Run { wildcard: self.wildcard.iter().cloned().collect(), pages });
        self.rows.cells.clear();
    }

    /// Does what it can of the work of [`absorb`](Self::absorb), after a thread's last record.
    pub fn seal(&mut self, plan: &Plan) {
        self.prune(plan, 0);
        if self.rows.memory() > RUN_BYTES / 4 {
            self.spill(plan);
            self.rows.cells = Vec::new();
        }
    }

    /// Drops the rows that cannot be within the limit, once more than `slack` cells and half of all rows are such.
    #[inline]
    fn prune(&mut self, plan: &Plan, slack: usize) {
        if let Some(limit) = plan.rows_needed()
            && self.rows.cells.len() > limit.saturating_mul(2 * self.rows.width).saturating_add(slack)
        {
            self.rows.keep_only(&self.rows.sorted(&plan.order, Some(limit), &self.evaluator.lexicon));
            self.bar = limit.checked_sub(1).zip(plan.order.first()).map(|(last, key)| self.rows.get(last, key.0));
        }
    }

    /// Adds what was gathered of a later part of the input.
    pub fn absorb(&mut self, plan: &Plan, later: Self) {
        self.matched += later.matched;
        if !later.runs.is_empty() {
            self.start_afresh(plan);
            self.runs.extend(later.runs);
        }
        let mut import = Import::new(&later.evaluator.lexicon, &mut self.evaluator.lexicon, plan.grouping.is_some());
        if let Some(grouping) = &plan.grouping {
            return self.groups.absorb(later.groups, grouping.keys.len(), &mut import);
        }
        let own = plan.outputs.len();
        let wildcard = later.wildcard.into_iter().map(|path| own + self.wildcard.insert_full(path).0);
        let places: Vec<usize> = (0..own).chain(wildcard).collect();
        self.rows.append(&later.rows, &places, &mut import);
        self.prune(plan, 0);
        if self.rows.memory() + self.evaluator.lexicon.memory() > RUN_BYTES {
            self.start_afresh(plan);
        }
    }

    /// Spills the rows and forgets their items. While records are being added, their reader still refers to those.
    fn start_afresh(&mut self, plan: &Plan) {
        if self.rows.len() > 0 {
            self.spill(plan);
        }
        (self.evaluator, self.bar) = (Evaluator::new(plan, self.evaluator.origin), None);
    }

    /// The runs in file order.
    pub fn finish(mut self, plan: &Plan) -> Vec<Run> {
        if let Some(grouping) = &plan.grouping {
            let slots = self.groups.slots(grouping, &mut self.evaluator);
            for group in 0..self.groups.count {
                let group = &mut Group { slots: &slots, group };
                if self.evaluator.holds(grouping.having.as_ref(), group) {
                    self.rows
                        .cells
                        .extend(plan.outputs.iter().map(|output| self.evaluator.value(output, group).pack()));
                }
            }
        }
        self.rows.keep_only(&self.rows.sorted(&plan.order, plan.rows_needed(), &self.evaluator.lexicon));
        let page = Page { rows: self.rows, lexicon: self.evaluator.lexicon };
        self.runs.push(Run::in_memory(page, self.wildcard.into_iter().collect()));
        self.runs
    }
}

impl Groups {
    /// The group with the `wanted` keys, which from now on are those that it shows.
    #[inline(always)]
    fn find(&mut self, lexicon: &Lexicon) -> usize {
        let width = self.wanted.len();
        // Neighbouring events are often of one thread or type.
        if self.count == 0 || self.keys[self.recent * width..][..width] != self.wanted {
            self.recent = self.look_up(lexicon);
        }
        self.recent
    }

    fn look_up(&mut self, lexicon: &Lexicon) -> usize {
        let (width, start) = (self.wanted.len(), self.identities.len());
        self.identities.extend(self.wanted.iter().map(|key| lexicon.identity(*key)));
        let (known, identity) = self.identities.split_at(start);
        let mut hasher = self.hasher.build_hasher();
        Cell::hash_slice(identity, &mut hasher);
        let hash = hasher.finish();

        if let Some(&(_, group)) = self.table.find(hash, |&(_, group)| known[group * width..][..width] == *identity) {
            self.identities.truncate(start);
            self.keys[group * width..][..width].copy_from_slice(&self.wanted);
            return group;
        }
        self.table.insert_unique(hash, (hash, self.count), |(hash, _)| *hash);
        self.keys.extend_from_slice(&self.wanted);
        self.stores.iter_mut().for_each(Store::add_group);
        self.count += 1;
        self.count - 1
    }

    fn absorb(&mut self, later: Self, width: usize, import: &mut Import<'_>) {
        let place = |group: usize| {
            self.wanted.clear();
            self.wanted.extend(later.keys[group * width..][..width].iter().map(|key| import.cell(*key)));
            self.find(import.into)
        };
        let places: Vec<usize> = (0..later.count).map(place).collect();
        self.stores.iter_mut().zip(later.stores).for_each(|(ours, theirs)| ours.absorb(theirs, &places, import));
    }

    /// The value of each slot for each group.
    fn slots(&mut self, grouping: &Grouping, evaluator: &mut Evaluator) -> Vec<Vec<Cell>> {
        let mut slots = Vec::new();
        for slot in &grouping.slots {
            slots.push(match slot {
                Slot::Key(key) => self.keys.iter().skip(*key).step_by(grouping.keys.len()).copied().collect(),
                Slot::Aggregate(store, function) => {
                    self.stores[*store].results(*function, self.count, &mut evaluator.lexicon)
                }
                Slot::Across(across, operand) => {
                    let values =
                        (0..self.count).map(|group| evaluator.value(operand, &mut Group { slots: &slots, group }));
                    across_groups(*across, values.collect(), &evaluator.lexicon)
                }
            });
        }
        slots
    }
}

fn across_groups(across: Across, values: Vec<Cell>, lexicon: &Lexicon) -> Vec<Cell> {
    let present = values.iter().copied().filter(|value| !value.is_null());
    match across {
        Across::Highest => vec![present.max_by(|a, b| lexicon.order(*a, *b)).unwrap_or_default(); values.len()],
        Across::Share => {
            let total = present.reduce(|sum, value| sum.compute(Arithmetic::Add, value)).unwrap_or_default();
            values.iter().map(|value| value.compute(Arithmetic::Divide, total)).collect()
        }
    }
}

struct Group<'a> {
    slots: &'a [Vec<Cell>],
    group: usize,
}

impl Leaves for Group<'_> {
    fn leaf(&mut self, slot: usize, _: &mut Lexicon) -> Cell {
        self.slots[slot][self.group]
    }
}

//! How each method's cost differs between two profiles, and whether chance explains that.

use foldhash::HashMap;

use super::tables::Table;
use super::{Id, Profile, Tables, stable_name};

/// A change within this many standard errors may be chance: about 1 time in 370 for one method.
const STANDARD_ERRORS: f64 = 3.0;

/// A caller only passes a change on, if one callee has this much of it and is at most this much of its size.
const MOST: f64 = 0.8;

/// What is compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// Shares of each profile's own total, so that the length of a run does not matter.
    Share,
    /// Amounts, as shares of the first profile's total.
    Amount,
}

/// One cost in both profiles, as fractions.
#[derive(Debug, Clone, Copy)]
pub struct Change {
    pub before: f64,
    pub after: f64,
    /// How large a difference sampling alone can make.
    pub noise: f64,
}

impl Change {
    pub fn gain(&self) -> f64 {
        self.after - self.before
    }

    pub fn is_significant(&self) -> bool {
        // Sums of doubles in another order differ in their last digits.
        self.gain().abs() > self.noise + 1e-9
    }

    fn size(&self) -> f64 {
        self.before.max(self.after)
    }
}

#[derive(Debug)]
pub struct MethodChange {
    pub name: String,
    /// In the method itself.
    pub own: Change,
    /// With all that it calls.
    pub total: Change,
    /// Whether the change in `total` is that of a much smaller method below it.
    pub is_inherited: bool,
}

impl MethodChange {
    /// Its significant changes, apart from an inherited one.
    pub fn changes(&self) -> impl Iterator<Item = Change> {
        [self.own].into_iter().chain((!self.is_inherited).then_some(self.total)).filter(Change::is_significant)
    }
}

pub struct Comparison {
    /// In order of name.
    pub methods: Vec<MethodChange>,
    /// The noise of a method that has half of each profile, which no other share exceeds.
    pub noise: f64,
}

/// The sum of some samples' weights, and of their squares, from which the variance follows.
#[derive(Debug, Clone, Copy, Default)]
struct Sum {
    weight: f64,
    squares: f64,
}

impl Sum {
    fn add(&mut self, other: Self) {
        self.weight += other.weight;
        self.squares += other.squares;
    }
}

type Sums = [Sum; 2];

struct Scale {
    totals: Sums,
    basis: Basis,
}

impl Scale {
    fn fraction(&self, sums: &Sums, side: usize) -> f64 {
        let whole = self.totals[if self.basis == Basis::Share { side } else { 0 }].weight;
        if whole > 0.0 { sums[side].weight / whole } else { 0.0 }
    }

    fn change(&self, sums: &Sums) -> Change {
        let [before, after] = [0, 1].map(|side| self.fraction(sums, side));
        // What the variance would be if nothing had changed. A profile's own share would understate it, and be zero
        // for a method that a few samples happen to miss.
        let per_weight = self.totals.map(|total| total.squares / total.weight.max(1.0));
        let variance: f64 = match self.basis {
            Basis::Amount => (sums[0].squares + sums[1].squares) / self.totals[0].weight.max(1.0).powi(2),
            Basis::Share => {
                let counts = [0, 1].map(|side| self.totals[side].weight / per_weight[side].max(1.0));
                let pooled = (before * counts[0] + after * counts[1]) / (counts[0] + counts[1]).max(1.0);
                let expected: f64 = counts.iter().map(|count| pooled * (1.0 - pooled) / count.max(1.0)).sum();
                // Where a method's samples weigh more than the rest, they also vary more.
                let observed = [before, after].into_iter().zip(sums).zip(&self.totals).map(|((share, sum), total)| {
                    let others = total.squares - sum.squares;
                    (sum.squares * (1.0 - share).powi(2) + others * share.powi(2)) / total.weight.max(1.0).powi(2)
                });
                expected.max(observed.sum())
            }
        };
        Change { before, after, noise: STANDARD_ERRORS * variance.max(0.0).sqrt() }
    }
}

impl Comparison {
    /// Each sample of the two profiles must be one event.
    pub fn new(tables: &Tables, profiles: [&Profile; 2], basis: Basis) -> Self {
        let mut names: Table<String> = Table::default();
        let methods: Vec<_> =
            tables.methods.iter().map(|method| names.intern(stable_name(method.full_name()))).collect();
        let frames: Vec<_> = tables.frames.iter().map(|frame| methods[frame.method.index()].index()).collect();

        let (mut stacks, mut totals) = (vec![Sums::default(); tables.stacks.len()], Sums::default());
        for (side, profile) in profiles.into_iter().enumerate() {
            for sample in profile.samples() {
                let sum = Sum { weight: sample.value as f64, squares: (sample.value as f64).powi(2) };
                stacks[sample.key.stack.index()][side].add(sum);
                totals[side].add(sum);
            }
        }
        let scale = Scale { totals, basis };
        let used = || tables.stacks.iter().zip(&stacks).filter(|(_, sums)| sums.iter().any(|sum| sum.weight > 0.0));

        let (mut own, mut total) = (vec![Sums::default(); names.len()], vec![Sums::default(); names.len()]);
        let add = |to: &mut Sums, sums: &Sums| to.iter_mut().zip(sums).for_each(|(to, sum)| to.add(*sum));
        // A recursive method counts once for a stack.
        let mut seen_in = vec![usize::MAX; names.len()];
        for (turn, (stack, sums)) in used().enumerate() {
            stack.frames.first().into_iter().for_each(|top| add(&mut own[frames[top.index()]], sums));
            for method in stack.frames.iter().map(|frame| frames[frame.index()]) {
                if std::mem::replace(&mut seen_in[method], turn) != turn {
                    add(&mut total[method], sums);
                }
            }
        }
        let total: Vec<_> = total.iter().map(|sums| scale.change(sums)).collect();

        // Between methods that changed: how much of the caller's change lies under each innermost call that it makes.
        let changed: Vec<_> = total.iter().map(Change::is_significant).collect();
        let mut calls: HashMap<(usize, usize), f64> = HashMap::default();
        seen_in.fill(usize::MAX);
        for (turn, (stack, sums)) in used().enumerate() {
            let gain = scale.fraction(sums, 1) - scale.fraction(sums, 0);
            let mut callee = None;
            for method in stack.frames.iter().map(|frame| frames[frame.index()]).filter(|&method| changed[method]) {
                if std::mem::replace(&mut seen_in[method], turn) != turn {
                    callee.into_iter().for_each(|callee| *calls.entry((method, callee)).or_default() += gain);
                }
                callee = Some(method);
            }
        }
        let inherited = inherited(&total, &calls);

        let change = |(at, sums): (usize, &Sums)| {
            let name = names[Id::new(at)].clone();
            MethodChange { name, own: scale.change(sums), total: total[at], is_inherited: inherited[at] }
        };
        let mut methods: Vec<_> = own.iter().enumerate().map(change).collect();
        methods.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let half = totals.map(|sum| Sum { weight: sum.weight / 2.0, squares: sum.squares / 2.0 });
        Self { methods, noise: scale.change(&half).noise }
    }
}

/// For each method, whether the calls that carry most of its change lead to a much smaller method.
fn inherited(totals: &[Change], calls: &HashMap<(usize, usize), f64>) -> Vec<bool> {
    /// Recursion makes the calls go round.
    const LONGEST_CHAIN: usize = 2048;
    let mut main_callee: Vec<Option<(f64, usize)>> = vec![None; totals.len()];
    for (&(caller, callee), gain) in calls {
        let call = Some((gain / totals[caller].gain(), callee));
        let explains = |gain: f64| gain / totals[caller].gain() >= MOST;
        if explains(*gain) && explains(totals[callee].gain()) && call > main_callee[caller] {
            main_callee[caller] = call;
        }
    }
    let is_inherited = |method: usize| {
        let below = std::iter::successors(main_callee[method], |(_, callee)| main_callee[*callee]);
        below.take(LONGEST_CHAIN).any(|(_, callee)| totals[callee].size() <= MOST * totals[method].size())
    };
    (0..totals.len()).map(is_inherited).collect()
}

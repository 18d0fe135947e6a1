//! What is kept of each group's events, how two such stores merge, and the aggregates that come of them.

use foldhash::HashMap;

use super::cell::Cell;
use super::lexicon::{Import, Lexicon};
use super::plan::Keep;
use super::syntax::{Aggregate, Arithmetic};

/// One collector's state, with an entry for each group. Nulls never reach it.
pub enum Store {
    Count(Vec<u64>),
    Sum(Vec<Sum>),
    /// With the order in which a newcomer must stand to the holder.
    Extreme(std::cmp::Ordering, Vec<Cell>),
    Ends(Vec<Ends>),
    /// Each group has one of its values, to tell their kind.
    All(Vec<(Cell, Vec<f64>)>),
    /// By group and identity.
    Distinct(HashMap<(usize, Cell), Cell>),
}

#[derive(Clone, Copy, Default)]
pub struct Sum {
    exact: i128,
    real: f64,
    count: u64,
    /// One of the values; a fraction if any was one.
    like: Cell,
}

/// Values with the end times of their events. Of events that end together, the one later in the file is the later.
#[derive(Clone, Copy, Default)]
pub struct Ends {
    first: (i64, Cell),
    last: (i64, Cell),
    count: u64,
}

impl Sum {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.exact += other.exact;
        self.real += other.real;
        self.count += other.count;
        if self.like.is_null() || matches!(other.like, Cell::Real(_)) {
            self.like = other.like;
        }
    }
}

impl Ends {
    #[inline]
    fn merge(&mut self, later: Self) {
        if self.count == 0 || later.first.0 < self.first.0 {
            self.first = later.first;
        }
        if self.count == 0 || later.last.0 >= self.last.0 {
            self.last = later.last;
        }
        self.count += later.count;
    }
}

impl Store {
    pub fn new(keeps: Keep) -> Self {
        match keeps {
            Keep::Count => Self::Count(Vec::new()),
            Keep::Sum => Self::Sum(Vec::new()),
            Keep::Least => Self::Extreme(std::cmp::Ordering::Less, Vec::new()),
            Keep::Greatest => Self::Extreme(std::cmp::Ordering::Greater, Vec::new()),
            Keep::Ends => Self::Ends(Vec::new()),
            Keep::All => Self::All(Vec::new()),
            Keep::Distinct => Self::Distinct(HashMap::default()),
        }
    }

    pub fn add_group(&mut self) {
        match self {
            Self::Count(counts) => counts.push(0),
            Self::Sum(sums) => sums.push(Sum::default()),
            Self::Extreme(_, cells) => cells.push(Cell::Null),
            Self::Ends(ends) => ends.push(Ends::default()),
            Self::All(values) => values.push(Default::default()),
            Self::Distinct(_) => {}
        }
    }

    /// `end` gives the time at which the value's event ended.
    #[inline(always)]
    pub fn add(&mut self, group: usize, value: Cell, lexicon: &Lexicon, end: impl FnOnce() -> i64) {
        match self {
            Self::Count(counts) => counts[group] += 1,
            Self::Sum(sums) => match (value, value.exact()) {
                (_, Some(exact)) => sums[group].merge(Sum { exact, real: 0.0, count: 1, like: value }),
                (Cell::Real(real), _) => sums[group].merge(Sum { exact: 0, real, count: 1, like: value }),
                _ => {}
            },
            Self::Extreme(wanted, cells) => {
                if cells[group].is_null() || lexicon.order(value, cells[group]) == *wanted {
                    cells[group] = value;
                }
            }
            Self::Ends(ends) => {
                let timed = (end(), value);
                ends[group].merge(Ends { first: timed, last: timed, count: 1 });
            }
            Self::All(groups) => {
                if let Some(magnitude) = value.magnitude() {
                    groups[group].0 = value;
                    groups[group].1.push(magnitude);
                }
            }
            Self::Distinct(seen) => _ = seen.insert((group, lexicon.identity(value)), value),
        }
    }

    /// Adds a store of later events, whose groups have these `places` here.
    pub fn absorb(&mut self, later: Self, places: &[usize], import: &mut Import<'_>) {
        let places_of = || places.iter().copied();
        match (self, later) {
            (Self::Count(ours), Self::Count(theirs)) => {
                places_of().zip(theirs).for_each(|(at, count)| ours[at] += count)
            }
            (Self::Sum(ours), Self::Sum(theirs)) => places_of().zip(theirs).for_each(|(at, sum)| ours[at].merge(sum)),
            (Self::Ends(ours), Self::Ends(theirs)) => {
                for (at, Ends { first, last, count }) in places_of().zip(theirs).filter(|(_, ends)| ends.count > 0) {
                    let [first, last] = [first, last].map(|(time, cell)| (time, import.cell(cell)));
                    ours[at].merge(Ends { first, last, count });
                }
            }
            (Self::All(ours), Self::All(theirs)) => {
                for (at, (like, values)) in places_of().zip(theirs).filter(|(_, (like, _))| !like.is_null()) {
                    ours[at].0 = like;
                    ours[at].1.extend(values);
                }
            }
            (ours, Self::Extreme(_, theirs)) => {
                for (at, cell) in places_of().zip(theirs).filter(|(_, cell)| !cell.is_null()) {
                    ours.add(at, import.cell(cell), import.into, || 0);
                }
            }
            (ours, Self::Distinct(theirs)) => {
                for ((group, _), cell) in theirs {
                    ours.add(places[group], import.cell(cell), import.into, || 0);
                }
            }
            _ => unreachable!("both stores belong to one collector"),
        }
    }

    /// The aggregate of each of the `groups`.
    pub fn results(&mut self, function: Aggregate, groups: usize, lexicon: &mut Lexicon) -> Vec<Cell> {
        match self {
            Self::Count(counts) => counts.iter().map(|&count| Cell::whole(count.into())).collect(),
            Self::Sum(sums) => sums.iter().map(|sum| sum.result(function)).collect(),
            Self::Extreme(_, cells) => cells.clone(),
            Self::Ends(ends) => ends.iter().map(|ends| ends.result(function)).collect(),
            Self::All(groups) => groups.iter_mut().map(|(like, values)| spread(function, *like, values)).collect(),
            Self::Distinct(seen) if function == Aggregate::Set => {
                let mut sets = vec![Vec::new(); groups];
                seen.iter().for_each(|((group, _), cell)| sets[*group].push(*cell));
                let listed = |mut set: Vec<Cell>| {
                    set.sort_by(|a, b| lexicon.order(*a, *b));
                    if set.is_empty() { Cell::Null } else { lexicon.intern_list(set) }
                };
                sets.into_iter().map(listed).collect()
            }
            Self::Distinct(seen) => {
                let mut counts = vec![0; groups];
                seen.keys().for_each(|(group, _)| counts[*group] += 1);
                counts.into_iter().map(Cell::Whole).collect()
            }
        }
    }
}

impl Sum {
    fn result(&self, function: Aggregate) -> Cell {
        let total = self.exact as f64 + self.real;
        match (function, self.like) {
            (_, Cell::Null) => Cell::Null,
            (Aggregate::Sum, Cell::Real(_)) => Cell::real(total),
            (Aggregate::Sum, like) => like.with_exact(self.exact),
            (_, Cell::Span(_) | Cell::Time(_)) => {
                let count = i128::from(self.count);
                self.like.with_exact((2 * self.exact + count).div_euclid(2 * count))
            }
            _ => Cell::real(total / self.count as f64),
        }
    }
}

impl Ends {
    fn result(&self, function: Aggregate) -> Cell {
        match (function, self.last.1) {
            (Aggregate::First, _) => self.first.1,
            (Aggregate::Last, last) => last,
            // Something began, and was not seen to end.
            (_, Cell::Time(_)) if self.count == 1 => Cell::FOREVER,
            (_, last) => last.compute(Arithmetic::Subtract, self.first.1),
        }
    }
}

/// A percentile or the standard deviation.
fn spread(function: Aggregate, like: Cell, values: &mut [f64]) -> Cell {
    let count = values.len();
    let Aggregate::Percentile(fraction) = function else {
        let mean = values.iter().sum::<f64>() / count as f64;
        return like
            .with_magnitude((values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count as f64).sqrt());
    };
    if count == 0 {
        return Cell::Null;
    }
    // Definition 6 of Hyndman and Fan, which the JDK uses: the value of rank (n + 1) p, interpolated.
    let rank = ((count + 1) as f64 * fraction).clamp(1.0, count as f64);
    let (_, &mut below, higher) = values.select_nth_unstable_by(rank as usize - 1, f64::total_cmp);
    let above = higher.iter().copied().reduce(f64::min).filter(|_| rank.fract() > 0.0);
    like.with_magnitude(above.map_or(below, |above| below + rank.fract() * (above - below)))
}

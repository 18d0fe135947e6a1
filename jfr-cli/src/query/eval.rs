//! Evaluates expressions. As in SQL, a test of null is null, and only what is true is selected.

use std::cmp::Ordering;

use foldhash::HashMap;
use jfr_core::model::names::matches;

use super::cell::{Cell, Family};
use super::lexicon::{Item, Kind, Lexicon};
use super::plan::{Op, Plan};
use super::syntax::{Comparison, Operator, Pattern};
use super::time::Origin;

/// An event, a sample or a group.
pub trait Leaves {
    fn leaf(&mut self, index: usize, lexicon: &mut Lexicon) -> Cell;
}

pub struct Evaluator {
    pub lexicon: Lexicon,
    pub origin: Origin,
    /// By the pattern's address. Stacks and methods come again and again.
    verdicts: HashMap<(usize, Item), bool>,
}

impl Evaluator {
    pub fn new(plan: &Plan, origin: Origin) -> Self {
        Self { lexicon: plan.lexicon.clone(), origin, verdicts: HashMap::default() }
    }

    #[inline(always)]
    pub fn value(&mut self, op: &Op, leaves: &mut impl Leaves) -> Cell {
        match op {
            Op::Literal(cell, _) => *cell,
            Op::Leaf(index) => leaves.leaf(*index, &mut self.lexicon),
            Op::Apply(operator, operands) => self.apply(operator, operands, leaves),
        }
    }

    /// True without a condition.
    #[inline(always)]
    pub fn holds(&mut self, condition: Option<&Op>, leaves: &mut impl Leaves) -> bool {
        condition.is_none_or(|condition| self.value(condition, leaves).is_true())
    }

    /// The parser gives each operator the operands that it needs.
    #[inline(never)]
    fn apply(&mut self, operator: &Operator, operands: &[Op], leaves: &mut impl Leaves) -> Cell {
        let (first, rest) = (&operands[0], &operands[1..]);
        let value = self.value(first, leaves);
        let mut compare = |comparison, other: &Op| {
            let other = (other, self.value(other, leaves));
            self.compare((first, value), other).map_or(Cell::Null, |order| Cell::Bool(accepts(comparison, order)))
        };
        match (operator, value) {
            (Operator::Compare(comparison), _) => compare(*comparison, &rest[0]),
            (Operator::In, _) => settle(true, rest.iter().map(|other| compare(Comparison::Equal, other))),
            (Operator::Between, _) => {
                settle(false, [compare(Comparison::AtLeast, &rest[0]), compare(Comparison::AtMost, &rest[1])])
            }
            (Operator::And | Operator::Or, _) => {
                let others = rest.iter().map(|other| self.value(other, leaves));
                settle(matches!(operator, Operator::Or), std::iter::once(value).chain(others))
            }
            (Operator::Not, Cell::Bool(truth)) => Cell::Bool(!truth),
            (Operator::IsNull, _) => Cell::Bool(value.is_null()),
            (Operator::Match(pattern), Cell::Item(item)) => Cell::Bool(self.matches(pattern, item)),
            (Operator::Arithmetic(operation), _) => value.compute(*operation, self.value(&rest[0], leaves)),
            (Operator::Bucket, _) => value.bucket(self.value(&rest[0], leaves)),
            (Operator::Coalesce, Cell::Null) => {
                rest.iter().map(|other| self.value(other, leaves)).find(|cell| !cell.is_null()).unwrap_or_default()
            }
            (Operator::Coalesce, _) => value,
            (Operator::Not | Operator::Match(_), _) => Cell::Null,
        }
    }

    #[inline]
    fn compare(&self, left: (&Op, Cell), right: (&Op, Cell)) -> Option<Ordering> {
        let beside = |(op, cell): (&Op, Cell), other: Cell| match (op, other) {
            (Op::Literal(_, Some(moment)), Cell::Time(_)) => Cell::time(moment.resolve(self.origin).as_nanos()),
            _ => cell,
        };
        match (beside(left, right.1), beside(right, left.1)) {
            (Cell::Item(a), Cell::Item(b)) => Some(self.lexicon.text(a).cmp(self.lexicon.text(b))),
            (a, b) => (a.family() == b.family() && a.family() != Family::Null).then(|| a.order(b)),
        }
    }

    /// A stack or list matches if any of its members does.
    fn matches(&mut self, pattern: &Pattern, item: Item) -> bool {
        let test = |text: &str| match pattern {
            Pattern::Like(pattern) => matches(pattern, text),
            Pattern::Contains(part) => text.contains(part),
        };
        if self.lexicon.kind(item) == Kind::Text && self.lexicon.text(item).len() < 256 {
            return test(self.lexicon.text(item));
        }
        let (lexicon, address) = (&self.lexicon, std::ptr::from_ref(pattern).addr());
        if let Some(&verdict) = self.verdicts.get(&(address, item)) {
            return verdict;
        }
        let verdict = if lexicon.is_list(item) {
            let mut members =
                lexicon.members(item).filter_map(|cell| if let Cell::Item(item) = cell { Some(item) } else { None });
            members.any(|member| *self.verdicts.entry((address, member)).or_insert_with(|| test(lexicon.text(member))))
        } else {
            test(lexicon.text(item))
        };
        self.verdicts.insert((address, item), verdict);
        verdict
    }
}

#[inline]
fn accepts(comparison: Comparison, order: Ordering) -> bool {
    match comparison {
        Comparison::Equal => order.is_eq(),
        Comparison::Unequal => order.is_ne(),
        Comparison::Less => order.is_lt(),
        Comparison::AtMost => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::AtLeast => order.is_ge(),
    }
}

/// `OR` if `decisive` is true, and `AND` if it is false. It stops at the first value that decides.
#[inline]
fn settle(decisive: bool, values: impl IntoIterator<Item = Cell>) -> Cell {
    let mut result = Cell::Bool(!decisive);
    for value in values {
        match value {
            Cell::Bool(truth) if truth == decisive => return value,
            Cell::Bool(_) => {}
            _ => result = Cell::Null,
        }
    }
    result
}

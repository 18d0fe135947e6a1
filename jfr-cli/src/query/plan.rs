//! Turns a query's tree into what runs for each event and for each group. It needs no recording.

use std::sync::Arc;

use super::cell::Cell;
use super::lexicon::Lexicon;
use super::spill::Spill;
use super::syntax::{Across, Aggregate, Direction, Expr, Literal, Mistake, Node, Operator, Query};
use super::time::Moment;

/// An expression, ready to be evaluated.
#[derive(Debug, Clone, PartialEq)]
pub enum Op {
    /// With what it means beside a point in time.
    Literal(Cell, Option<Moment>),
    /// For an event, one of [`Plan::paths`]. For a group, one of [`Grouping::slots`].
    Leaf(usize),
    Apply(Operator, Vec<Op>),
}

impl Op {
    pub fn has_leaf(&self, wanted: &impl Fn(usize) -> bool) -> bool {
        match self {
            Self::Literal(..) => false,
            Self::Leaf(leaf) => wanted(*leaf),
            Self::Apply(_, operands) => operands.iter().any(|operand| operand.has_leaf(wanted)),
        }
    }
}

/// Whose conventions a query follows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Dialect {
    /// A simple name means the JDK's type of that name, and a type may be missing.
    pub is_view: bool,
    /// The result is laid out as by `jfr view`: unsigned numbers are Java's signed ones, rows beyond the limit count
    /// for the widths, and `*` shows the fields of a struct's type only once.
    pub mimics_jdk: bool,
    /// The frames that are shown of the stacks in `*`, if not all.
    pub frames: Option<usize>,
}

pub struct Plan {
    pub query: Query,
    pub dialect: Dialect,
    pub paths: Vec<String>,
    /// It holds the literals, and every lexicon of the query starts as a copy of it.
    pub lexicon: Lexicon,
    pub filter: Option<Op>,
    pub grouping: Option<Grouping>,
    /// What a row holds: the columns, and what else it is sorted by.
    pub outputs: Vec<Op>,
    /// The output that each of the query's columns shows.
    pub columns: Vec<usize>,
    pub order: Vec<(usize, Direction)>,
    /// Whether a literal may stand for a time that depends on the recording.
    pub needs_origin: bool,
    /// Where all threads put the rows that would take too much memory.
    pub spill: Arc<Spill>,
}

#[derive(Default)]
pub struct Grouping {
    pub keys: Vec<Op>,
    pub collectors: Vec<Collector>,
    /// Each depends only on those before it.
    pub slots: Vec<Slot>,
    pub having: Option<Op>,
}

/// What is kept of each group's events. Aggregates that need the same share one.
#[derive(PartialEq)]
pub struct Collector {
    pub keeps: Keep,
    pub argument: Op,
    pub filter: Option<Op>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Count,
    Sum,
    Least,
    Greatest,
    /// The earliest and the latest.
    Ends,
    All,
    Distinct,
}

#[derive(PartialEq)]
pub enum Slot {
    Key(usize),
    Aggregate(usize, Aggregate),
    Across(Across, Op),
}

/// The position of `item`, which is added unless it is there.
fn place<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

impl Plan {
    pub fn new(mut query: Query, dialect: Dialect) -> Result<Self, Mistake> {
        resolve_aliases(&mut query)?;
        let mut plan = Self {
            query: query.clone(),
            dialect,
            paths: Vec::new(),
            lexicon: Lexicon::default(),
            filter: None,
            grouping: None,
            outputs: Vec::new(),
            columns: Vec::new(),
            order: Vec::new(),
            needs_origin: false,
            spill: Arc::default(),
        };
        plan.filter = query.filter.as_ref().map(|filter| plan.for_event(filter)).transpose()?;

        let shown = || query.columns.iter().map(|column| &column.expr);
        let sorted = || query.order_by.iter().map(|(expr, _)| expr);
        let mut grouping = None;
        if !query.group_by.is_empty() || query.having.is_some() || shown().chain(sorted()).any(Expr::has_aggregate) {
            if let Some((_, span)) = &query.wildcard {
                return Err(Mistake::new(
                    "'*' shows single events, so it cannot stand with groups or aggregates",
                    span,
                ));
            }
            let keys = query.group_by.iter().map(|key| plan.for_event(key)).collect::<Result<_, _>>()?;
            let grouping = grouping.insert(Grouping { keys, ..Grouping::default() });
            grouping.having = query.having.as_ref().map(|having| plan.for_group(having, grouping)).transpose()?;
        }
        let mut output = |plan: &mut Self, expr| {
            let op = match &mut grouping {
                Some(grouping) => plan.for_group(expr, grouping)?,
                None => plan.for_event(expr)?,
            };
            Ok(place(&mut plan.outputs, op))
        };
        plan.columns = shown().map(|expr| output(&mut plan, expr)).collect::<Result<_, _>>()?;
        for (expr, direction) in &query.order_by {
            let output = output(&mut plan, expr)?;
            plan.order.push((output, *direction));
        }

        // Ties go by the groups' keys or the events' times, and never by the order of a hash table.
        let ties = match &mut grouping {
            Some(Grouping { keys, slots, .. }) => (0..keys.len()).map(|key| place(slots, Slot::Key(key))).collect(),
            None if query.from.is_empty() => Vec::new(),
            None => vec![place(&mut plan.paths, "startTime".into())],
        };
        for leaf in ties {
            plan.order.push((place(&mut plan.outputs, Op::Leaf(leaf)), Direction::Ascending));
        }
        Ok(Self { grouping, ..plan })
    }

    /// How many of the first rows are needed, if not all.
    pub fn rows_needed(&self) -> Option<usize> {
        self.query.limit.filter(|_| !self.dialect.mimics_jdk)
    }

    fn for_event(&mut self, expr: &Expr) -> Result<Op, Mistake> {
        Ok(match &expr.node {
            Node::Literal(literal) => self.literal(literal),
            Node::Path(path) => Op::Leaf(place(&mut self.paths, path.clone())),
            Node::Apply(operator, operands) => self.apply(operator, operands, Self::for_event)?,
            Node::Aggregate { .. } | Node::Across(..) => {
                let message =
                    "an aggregate cannot stand here, only in SELECT, HAVING and ORDER BY, and not inside another";
                return Err(Mistake::new(message, &expr.span));
            }
        })
    }

    fn for_group(&mut self, expr: &Expr, grouping: &mut Grouping) -> Result<Op, Mistake> {
        let whole = (!expr.has_aggregate()).then(|| self.for_event(expr)).transpose()?;
        let slot = match (grouping.keys.iter().position(|key| Some(key) == whole.as_ref()), &expr.node) {
            (Some(key), _) => Slot::Key(key),
            (_, Node::Literal(literal)) => return Ok(self.literal(literal)),
            (_, Node::Path(path)) => {
                let message = format!("a group has many values of '{path}': add it to GROUP BY, or write LAST({path})");
                return Err(Mistake::new(message, &expr.span));
            }
            (_, Node::Apply(operator, operands)) => {
                return self.apply(operator, operands, |plan, operand| plan.for_group(operand, grouping));
            }
            (_, Node::Across(across, operand)) => Slot::Across(*across, self.for_group(operand, grouping)?),
            (_, Node::Aggregate { function, argument, filter }) => {
                let [argument, filter] = [argument, filter].map(|part| part.as_ref().map(|part| self.for_event(part)));
                let argument = argument.unwrap_or(Ok(Op::Literal(Cell::Bool(true), None)))?;
                let collector = Collector { keeps: keeps(*function), argument, filter: filter.transpose()? };
                Slot::Aggregate(place(&mut grouping.collectors, collector), *function)
            }
        };
        Ok(Op::Leaf(place(&mut grouping.slots, slot)))
    }

    fn apply(
        &mut self,
        operator: &Operator,
        operands: &[Expr],
        mut lower: impl FnMut(&mut Self, &Expr) -> Result<Op, Mistake>,
    ) -> Result<Op, Mistake> {
        let ops: Vec<Op> = operands.iter().map(|operand| lower(self, operand)).collect::<Result<_, _>>()?;
        // Finding the origin delays the start, so the commonest comparison with a span is spared it.
        let is_duration = |operand: &Expr| matches!(&operand.node, Node::Path(path) if path == "duration");
        self.needs_origin |= matches!(operator, Operator::Compare(_) | Operator::In | Operator::Between)
            && ops.iter().any(|op| matches!(op, Op::Literal(_, Some(_))))
            && !operands.first().is_some_and(is_duration);
        Ok(Op::Apply(operator.clone(), ops))
    }

    fn literal(&mut self, literal: &Literal) -> Op {
        let cell = match literal {
            Literal::Null => Cell::Null,
            Literal::Bool(truth) => Cell::Bool(*truth),
            Literal::Whole(number) => Cell::whole(*number),
            Literal::Real(number) => Cell::real(*number),
            Literal::Nanos(nanos) => Cell::Span(*nanos),
            Literal::Text(text) => self.lexicon.intern_text(text),
        };
        Op::Literal(cell, Moment::of(literal))
    }
}

impl Moment {
    /// What a literal means beside a point in time.
    pub(super) fn of(literal: &Literal) -> Option<Self> {
        match literal {
            Literal::Nanos(nanos) => Some(Self::AfterStart(jfr_core::model::Timespan::from_nanos((*nanos).into()))),
            Literal::Text(text) => text.parse().ok(),
            _ => None,
        }
    }
}

fn keeps(function: Aggregate) -> Keep {
    match function {
        Aggregate::Count => Keep::Count,
        Aggregate::CountDistinct | Aggregate::Set => Keep::Distinct,
        Aggregate::Sum | Aggregate::Average => Keep::Sum,
        Aggregate::Min => Keep::Least,
        Aggregate::Max => Keep::Greatest,
        Aggregate::First | Aggregate::Last | Aggregate::Difference => Keep::Ends,
        Aggregate::Deviation | Aggregate::Percentile(_) => Keep::All,
    }
}

/// Puts a column's expression wherever a later clause has its name or its number.
fn resolve_aliases(query: &mut Query) -> Result<(), Mistake> {
    let Query { columns, wildcard, group_by, having, order_by, .. } = query;
    let named =
        |name: &str| columns.iter().find(|column| column.alias.as_deref() == Some(name)).map(|found| &found.expr);

    // Not inside an aggregate, where `SUM(size) AS size` must still find the field.
    fn replace<'a>(expr: &mut Expr, named: &impl Fn(&str) -> Option<&'a Expr>) {
        match &mut expr.node {
            Node::Path(name) => named(name).into_iter().for_each(|column| *expr = column.clone()),
            Node::Apply(_, operands) => operands.iter_mut().for_each(|operand| replace(operand, named)),
            Node::Across(_, operand) => replace(operand, named),
            Node::Literal(_) | Node::Aggregate { .. } => {}
        }
    }
    having.iter_mut().for_each(|having| replace(having, &named));
    for key in group_by.iter_mut().chain(order_by.iter_mut().map(|(key, _)| key)) {
        let column = match &key.node {
            Node::Literal(Literal::Text(name)) => named(name),
            Node::Literal(Literal::Whole(number)) => {
                let known = &columns[..wildcard.as_ref().map_or(columns.len(), |(at, _)| *at)];
                usize::try_from(number - 1).ok().and_then(|index| known.get(index)).map(|column| &column.expr)
            }
            _ => {
                replace(key, &named);
                continue;
            }
        };
        *key = column.cloned().ok_or_else(|| Mistake::new("no column has this name or number", &key.span))?;
    }
    Ok(())
}

//! A query as it was written.

use std::cmp::Ordering;

use super::Span;

/// What the user asks for.
#[derive(Debug)]
pub enum Statement {
    Select(Box<Query>),
    /// `SHOW EVENTS`
    Events,
    /// `SHOW FIELDS type`
    Fields(Name),
}

#[derive(Debug, Clone, Default)]
pub struct Query {
    pub columns: Vec<Column>,
    /// Where among the columns a `*` stands.
    pub wildcard: Option<(usize, Span)>,
    pub from: Vec<Name>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub having: Option<Expr>,
    pub order_by: Vec<(Expr, Direction)>,
    pub limit: Option<usize>,
}

/// A type's name, or a pattern for it.
#[derive(Debug, Clone)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Column {
    pub expr: Expr,
    /// The expression as it was typed.
    pub text: String,
    pub alias: Option<String>,
    pub style: Style,
}

/// How a table shows a column.
#[derive(Debug, Clone, Default)]
pub struct Style {
    /// The most lines in a cell.
    pub lines: Option<usize>,
    /// Text that is too long loses its start, not its end.
    pub tail: bool,
    /// What stands for null.
    pub missing: Option<String>,
    /// It takes spare width even if it holds numbers.
    pub stretch: bool,
    pub left: bool,
    /// For spans below a second.
    pub decimals: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Ascending,
    Descending,
}

impl Direction {
    #[inline]
    pub fn apply(self, ascending: Ordering) -> Ordering {
        if self == Self::Descending { ascending.reverse() } else { ascending }
    }
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub node: Node,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum Node {
    Literal(Literal),
    /// Field names with dots between them.
    Path(String),
    Apply(Operator, Vec<Expr>),
    Aggregate {
        function: Aggregate,
        argument: Option<Box<Expr>>,
        filter: Option<Box<Expr>>,
    },
    Across(Across, Box<Expr>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    Whole(i128),
    Real(f64),
    Nanos(i64),
    Text(String),
}

/// Makes a value of other values of the same event or row.
#[derive(Debug, Clone, PartialEq)]
pub enum Operator {
    Not,
    And,
    Or,
    IsNull,
    Compare(Comparison),
    /// The first operand equals one of the others.
    In,
    /// The first operand lies from the second to the third.
    Between,
    Match(Pattern),
    Arithmetic(Arithmetic),
    Coalesce,
    /// The first operand, rounded down to a multiple of the second.
    Bucket,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Pattern {
    /// With `*` and `?`.
    Like(String),
    Contains(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// Makes a value of all events in a group.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Aggregate {
    Count,
    CountDistinct,
    Set,
    Sum,
    Average,
    Min,
    Max,
    First,
    Last,
    Difference,
    Deviation,
    /// From 0 to 1.
    Percentile(f64),
}

/// Makes a value of all rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Across {
    /// A row's part of the sum.
    Share,
    Highest,
}

impl Expr {
    /// The expressions directly inside it.
    pub fn parts(&self) -> Vec<&Self> {
        match &self.node {
            Node::Literal(_) | Node::Path(_) => Vec::new(),
            Node::Apply(_, operands) => operands.iter().collect(),
            Node::Aggregate { argument, filter, .. } => argument.iter().chain(filter).map(|part| &**part).collect(),
            Node::Across(_, operand) => vec![operand],
        }
    }

    /// Whether it needs more than one event.
    pub fn has_aggregate(&self) -> bool {
        matches!(self.node, Node::Aggregate { .. } | Node::Across(..))
            || self.parts().into_iter().any(Self::has_aggregate)
    }
}

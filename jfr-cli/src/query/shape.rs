//! What kind of values an expression has, and whether it makes sense. Only the recordings can tell.

use jfr_core::model::Unit;

use super::cell::Family;
use super::syntax::{Across, Aggregate, Arithmetic, Expr, Literal, Mistake, Node, Operator};
use super::time::Moment;

/// What is known of a path or an expression.
#[derive(Debug, Clone, Default)]
pub struct Shape {
    /// Several if event types differ, and none for `NULL`.
    pub families: Vec<Family>,
    /// What its numbers measure.
    pub unit: Option<Unit>,
    /// Whether its fractions are Java's `float`s.
    pub is_single: bool,
    /// The heading that `jfr view` gives it.
    pub label: String,
}

impl Shape {
    pub fn of(family: Family, label: &str) -> Self {
        Self { families: vec![family], label: label.into(), ..Self::default() }
    }

    pub fn has(&self, family: Family) -> bool {
        self.families.contains(&family)
    }

    /// Takes in the same path of another event type. A unit must be that of all.
    pub fn widen(&mut self, other: &Self) {
        if other.has(Family::Number) {
            let is_first = !self.has(Family::Number);
            self.unit = other.unit.filter(|_| is_first || self.unit == other.unit);
            self.is_single = other.is_single && (is_first || self.is_single);
        }
        for family in &other.families {
            if !self.has(*family) {
                self.families.push(*family);
            }
        }
    }

    fn name(&self) -> &'static str {
        self.families.first().unwrap_or(&Family::Null).name()
    }

    /// It is enough that one event type makes sense of an expression. For the others, it is null.
    fn require(&self, wanted: &[Family], what: &str, expr: &Expr) -> Result<(), Mistake> {
        if self.families.is_empty() || wanted.iter().any(|family| self.has(*family)) {
            return Ok(());
        }
        Err(Mistake::new(format!("expected {what}, but this is {}", self.name()), &expr.span))
    }
}

const AMOUNTS: [Family; 3] = [Family::Number, Family::Span, Family::Time];

/// Judges expressions by the shapes of their paths.
pub struct Checker<F>(pub F);

impl<F: Fn(&str, &Expr) -> Result<Shape, Mistake>> Checker<F> {
    pub fn condition(&self, expr: &Expr) -> Result<(), Mistake> {
        self.shape(expr)?.require(&[Family::Bool], "a condition", expr)
    }

    pub fn shape(&self, expr: &Expr) -> Result<Shape, Mistake> {
        match &expr.node {
            Node::Path(path) => (self.0)(path, expr),
            Node::Literal(literal) => Ok(match literal {
                Literal::Null => Shape::default(),
                Literal::Bool(_) => Shape::of(Family::Bool, ""),
                Literal::Whole(_) | Literal::Real(_) => Shape::of(Family::Number, ""),
                Literal::Nanos(_) => Shape::of(Family::Span, ""),
                Literal::Text(_) => Shape::of(Family::Text, ""),
            }),
            Node::Apply(operator, operands) => self.applied(operator, operands, expr),
            Node::Aggregate { function, argument, filter } => {
                let shape = argument.as_ref().map(|argument| self.aggregated(*function, argument)).transpose()?;
                filter.iter().try_for_each(|filter| self.condition(filter))?;
                Ok(shape.unwrap_or_else(|| Shape::of(Family::Number, "Count")))
            }
            Node::Across(Across::Highest, operand) => self.shape(operand),
            Node::Across(Across::Share, operand) => {
                self.shape(operand)?.require(&AMOUNTS[..2], "a number or a span of time", operand)?;
                Ok(Shape { unit: Some(Unit::Percentage), ..Shape::of(Family::Number, "Percent") })
            }
        }
    }

    fn aggregated(&self, function: Aggregate, argument: &Expr) -> Result<Shape, Mistake> {
        let mut shape = self.shape(argument)?;
        match function {
            Aggregate::Count | Aggregate::CountDistinct => return Ok(Shape::of(Family::Number, "Count")),
            Aggregate::Set => shape.families = vec![Family::List],
            Aggregate::Min | Aggregate::Max | Aggregate::First | Aggregate::Last => {}
            Aggregate::Sum | Aggregate::Deviation => {
                shape.require(&AMOUNTS[..2], "a number or a span of time", argument)?
            }
            Aggregate::Average | Aggregate::Percentile(_) | Aggregate::Difference => {
                shape.require(&AMOUNTS, "a number or a time", argument)?;
            }
        }
        if function == Aggregate::Difference && shape.has(Family::Time) {
            shape.families = vec![Family::Span];
        }
        shape.is_single &=
            matches!(function, Aggregate::Min | Aggregate::Max | Aggregate::First | Aggregate::Last | Aggregate::Set);
        Ok(shape)
    }

    fn applied(&self, operator: &Operator, operands: &[Expr], whole: &Expr) -> Result<Shape, Mistake> {
        let shapes: Vec<Shape> = operands.iter().map(|operand| self.shape(operand)).collect::<Result<_, _>>()?;
        let (first, mut all) = (&shapes[0], operands.iter().zip(&shapes));
        match operator {
            Operator::Not | Operator::And | Operator::Or => {
                all.try_for_each(|(operand, shape)| shape.require(&[Family::Bool], "a condition", operand))?;
            }
            Operator::IsNull => {}
            Operator::Match(_) => first.require(&[Family::Text, Family::List], "text or a stack", &operands[0])?,
            Operator::Compare(_) | Operator::In | Operator::Between => {
                all.skip(1).try_for_each(|other| comparable((&operands[0], first), other))?;
            }
            Operator::Coalesce => {
                let mut shape = first.clone();
                shapes.iter().for_each(|other| shape.widen(other));
                return Ok(shape);
            }
            Operator::Bucket => {
                first.require(&AMOUNTS, "a number or a time", &operands[0])?;
                let step = if first.has(Family::Number) { Family::Number } else { Family::Span };
                return shapes[1].require(&[step], step.name(), &operands[1]).map(|()| first.clone());
            }
            Operator::Arithmetic(operation) => return computed(first, *operation, &shapes[1], whole),
        }
        Ok(Shape::of(Family::Bool, ""))
    }
}

fn comparable(left: (&Expr, &Shape), right: (&Expr, &Shape)) -> Result<(), Mistake> {
    let literal = |expr: &Expr| if let Node::Literal(literal) = &expr.node { Some(literal.clone()) } else { None };
    // The place of a mistake is the value, on whichever side it stands.
    let ((_, field), (expr, value)) = if literal(left.0).is_some() { (right, left) } else { (left, right) };
    let is_shared = |family: &Family| *family != Family::List && field.has(*family);
    let message = match literal(expr) {
        Some(Literal::Null) => "nothing compares with NULL; write IS NULL or IS NOT NULL".into(),
        _ if field.families.is_empty() || value.families.is_empty() || value.families.iter().any(is_shared) => {
            return Ok(());
        }
        Some(literal) if field.has(Family::Time) && Moment::of(&literal).is_some() => return Ok(()),
        Some(Literal::Text(text)) if field.has(Family::Time) => text.parse::<Moment>().err().unwrap_or_default(),
        Some(Literal::Whole(_) | Literal::Real(_)) if field.has(Family::Span) || field.has(Family::Time) => {
            "a time needs a unit: ns, us, ms, s, m, h or d".into()
        }
        _ if field.has(Family::List) => "a stack or list cannot be compared; LIKE and CONTAINS search it".into(),
        _ => format!("cannot compare {} with {}", field.name(), value.name()),
    };
    Err(Mistake::new(message, &expr.span))
}

fn computed(left: &Shape, operation: Arithmetic, right: &Shape, whole: &Expr) -> Result<Shape, Mistake> {
    let pairs = left.families.iter().flat_map(|a| right.families.iter().map(move |b| (*a, *b)));
    let Some((pair, family)) = pairs.clone().find_map(|(a, b)| Some(((a, b), a.compute(operation, b)?))) else {
        let message = format!("this cannot be computed from {} and {}", left.name(), right.name());
        return if pairs.count() == 0 { Ok(Shape::default()) } else { Err(Mistake::new(message, &whole.span)) };
    };
    let unit = match (operation, pair, left.unit, right.unit) {
        (Arithmetic::Divide, (Family::Span, Family::Span), ..) => Some(Unit::Percentage),
        (Arithmetic::Divide, (_, Family::Span), Some(Unit::Data(unit)), _) => Some(Unit::DataRate(unit)),
        (Arithmetic::Divide, (_, Family::Span), ..) => None,
        (Arithmetic::Divide, _, Some(Unit::Data(a)), Some(Unit::Data(b))) if a == b => Some(Unit::Percentage),
        (Arithmetic::Divide, .., Some(_)) => None,
        (.., a, b) => a.or(b).filter(|_| a.is_none() || b.is_none() || a == b),
    };
    Ok(Shape { unit, ..Shape::of(family, &left.label) })
}

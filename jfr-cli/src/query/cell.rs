//! The values that queries compute with.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::lexicon::Item;
use super::syntax::Arithmetic;

/// One value. What does not fit in a word is an [`Item`] of a lexicon.
#[derive(Debug, Clone, Copy, Default)]
// A word-sized tag lets a cell travel in two registers.
#[repr(u64)]
pub enum Cell {
    #[default]
    Null,
    Bool(bool),
    Whole(i64),
    /// An unsigned number beyond the range of `Whole`.
    Huge(u64),
    /// Never NaN.
    Real(f64),
    /// Nanoseconds since the epoch.
    Time(i64),
    /// Nanoseconds.
    Span(i64),
    Item(Item),
}

impl Cell {
    /// Every span of 292 years or more.
    pub const FOREVER: Self = Self::Span(i64::MAX);

    #[inline]
    pub fn whole(number: i128) -> Self {
        match (number.try_into(), number.try_into()) {
            (Ok(number), _) => Self::Whole(number),
            (_, Ok(number)) => Self::Huge(number),
            _ => Self::Real(number as f64),
        }
    }

    /// The JDK writes NaN and negative infinity for a missing number.
    #[inline]
    pub fn real(number: f64) -> Self {
        if number > f64::NEG_INFINITY { Self::Real(number) } else { Self::Null }
    }

    #[inline]
    pub fn span(nanos: i128) -> Self {
        Self::Span(saturate(nanos))
    }

    #[inline]
    pub fn time(nanos: i128) -> Self {
        Self::Time(saturate(nanos))
    }

    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    #[inline]
    pub fn is_true(self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// A whole number, or the nanoseconds of a time or span.
    #[inline]
    pub fn exact(self) -> Option<i128> {
        match self {
            Self::Whole(number) | Self::Time(number) | Self::Span(number) => Some(number.into()),
            Self::Huge(number) => Some(number.into()),
            _ => None,
        }
    }

    /// Any number, or the nanoseconds of a time or span.
    #[inline]
    pub fn magnitude(self) -> Option<f64> {
        match self {
            Self::Whole(number) | Self::Time(number) | Self::Span(number) => Some(number as f64),
            Self::Huge(number) => Some(number as f64),
            Self::Real(number) => Some(number),
            _ => None,
        }
    }

    /// A value of the same kind: a span, a time or a number.
    pub fn with_exact(self, amount: i128) -> Self {
        match self {
            Self::Span(_) => Self::span(amount),
            Self::Time(_) => Self::time(amount),
            _ => Self::whole(amount),
        }
    }

    /// Likewise. A span or time drops the fraction.
    pub fn with_magnitude(self, amount: f64) -> Self {
        match self {
            Self::Span(_) | Self::Time(_) if !amount.is_nan() => self.with_exact(amount as i128),
            _ => Self::real(amount),
        }
    }

    /// Values compare only within a family. Sorting puts the families in this order.
    #[inline]
    pub fn family(self) -> Family {
        match self {
            Self::Null => Family::Null,
            Self::Bool(_) => Family::Bool,
            Self::Whole(_) | Self::Huge(_) | Self::Real(_) => Family::Number,
            Self::Time(_) => Family::Time,
            Self::Span(_) => Family::Span,
            Self::Item(_) => Family::Text,
        }
    }

    /// A total order, in which all items tie.
    #[inline]
    pub fn order(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) | (Self::Time(a), Self::Time(b)) | (Self::Span(a), Self::Span(b)) => {
                a.cmp(&b)
            }
            (Self::Bool(a), Self::Bool(b)) => a.cmp(&b),
            _ => {
                // Beyond 2^53 every double is whole, so the second comparison settles what the first rounds away.
                let roughly = self.magnitude().partial_cmp(&other.magnitude()).unwrap_or(Ordering::Equal);
                let whole = |cell: Self| cell.exact().or(cell.magnitude().map(|real| real as i128));
                self.family().cmp(&other.family()).then(roughly).then_with(|| whole(self).cmp(&whole(other)))
            }
        }
    }

    /// Null where the operation makes no sense, or divides by zero.
    pub fn compute(self, operation: Arithmetic, other: Self) -> Self {
        let Some(family) = self.family().compute(operation, other.family()) else { return Self::Null };
        let like = match family {
            Family::Span => Self::Span(0),
            Family::Time => Self::Time(0),
            _ => Self::Whole(0),
        };
        let exact = self.exact().zip(other.exact()).and_then(|(a, b)| match operation {
            Arithmetic::Add => Some(a + b),
            Arithmetic::Subtract => Some(a - b),
            Arithmetic::Multiply => a.checked_mul(b),
            Arithmetic::Divide => None,
        });
        if let Some(exact) = exact {
            return like.with_exact(exact);
        }
        let (a, b) = self.magnitude().zip(other.magnitude()).unwrap_or_default();
        like.with_magnitude(match operation {
            Arithmetic::Add => a + b,
            Arithmetic::Subtract => a - b,
            Arithmetic::Multiply => a * b,
            Arithmetic::Divide if b == 0.0 => f64::NAN,
            // A number for each second.
            Arithmetic::Divide if self.family() < other.family() => a / b * 1e9,
            Arithmetic::Divide => a / b,
        })
    }

    /// Rounded down to a multiple of `step`.
    pub fn bucket(self, step: Self) -> Self {
        match (self.exact().zip(step.exact()), self.magnitude().zip(step.magnitude())) {
            (Some((value, step)), _) if step > 0 => self.with_exact(value - value.rem_euclid(step)),
            (_, Some((value, step))) if step > 0.0 => self.with_magnitude((value / step).floor() * step),
            _ => Self::Null,
        }
    }

    #[inline]
    pub fn pack(self) -> Packed {
        match self {
            Self::Null => Packed(0, 0),
            Self::Bool(truth) => Packed(1, truth.into()),
            Self::Whole(number) => Packed(2, number as u64),
            Self::Huge(number) => Packed(3, number),
            Self::Real(number) => Packed(4, number.to_bits()),
            Self::Time(nanos) => Packed(5, nanos as u64),
            Self::Span(nanos) => Packed(6, nanos as u64),
            Self::Item(item) => Packed(7, item.index() as u64),
        }
    }
}

/// A cell in nine bytes, for results of millions of rows. The default is null.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C, packed)]
pub struct Packed(u8, u64);

impl Packed {
    #[inline]
    pub fn bits(self) -> u64 {
        self.1
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; 9] {
        let mut bytes = [self.0; 9];
        bytes[1..].copy_from_slice(&self.bits().to_le_bytes());
        bytes
    }

    #[inline]
    pub fn from_bytes([tag, bits @ ..]: [u8; 9]) -> Self {
        Self(tag, u64::from_le_bytes(bits))
    }

    #[inline]
    pub fn get(self) -> Cell {
        let Self(tag, bits) = self;
        match tag {
            0 => Cell::Null,
            1 => Cell::Bool(bits != 0),
            2 => Cell::Whole(bits as i64),
            3 => Cell::Huge(bits),
            4 => Cell::Real(f64::from_bits(bits)),
            5 => Cell::Time(bits as i64),
            6 => Cell::Span(bits as i64),
            _ => Cell::Item(Item(bits as u32)),
        }
    }
}

#[inline]
fn saturate(nanos: i128) -> i64 {
    nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// Cells are equal if they are the same value of the same lexicon.
impl PartialEq for Cell {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.pack() == other.pack()
    }
}

impl Eq for Cell {}

impl Hash for Cell {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.pack().bits());
    }
}

/// The kinds of value that the rules of the language tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Null,
    Bool,
    Number,
    Time,
    Span,
    /// Also a thread, class or method, which compare by their names.
    Text,
    /// A stack, an array or a set. Only a column's shape tells it from text.
    List,
}

impl Family {
    /// The family of the result, if the operation makes sense.
    pub fn compute(self, operation: Arithmetic, other: Self) -> Option<Self> {
        use Arithmetic::{Add, Divide, Multiply, Subtract};
        use Family::{Number, Span, Time};
        match (self, operation, other) {
            (Number, _, Number) | (Number | Span, Divide, Span) => Some(Number),
            (Span, Add | Subtract, Span) | (Time, Subtract, Time) => Some(Span),
            (Span, Multiply | Divide, Number) | (Number, Multiply, Span) => Some(Span),
            (Time, Add | Subtract, Span) | (Span, Add, Time) => Some(Time),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        ["null", "a truth value", "a number", "a point in time", "a span of time", "text", "a list"][self as usize]
    }
}

//! The values that a field can be given.

use std::time::{Duration, SystemTime};

use super::{Constant, Handle};
use crate::model::{Ticks, Timespan, Timestamp};

/// One value for one field, made by `From`.
///
/// | Field | Takes |
/// |---|---|
/// | Integer | Any Rust integer that fits |
/// | `@Timestamp` | Also [`Ticks`], [`Timestamp`], `SystemTime`, ISO 8601 text, and `None` |
/// | `@Timespan` | Also [`Ticks`], [`Timespan`], `Duration`, ISO 8601 text, and `None` |
/// | `float`, `double` | Any number; `None` for NaN; the texts `NaN`, `Infinity` and `-Infinity` |
/// | `char` | A `char`, or text of one UTF-16 unit |
/// | String, or a simple type around one | Text, a [`Handle`], `None` |
/// | Reference | A [`Handle`], `None` |
/// | Array | `()`, for no elements |
#[derive(Clone, Copy)]
pub struct Datum<'a>(pub(crate) Scalar<'a>);

#[derive(Clone, Copy)]
pub(crate) enum Scalar<'a> {
    Null,
    Boolean(bool),
    Signed(i64),
    Unsigned(u64),
    Real(f64),
    Char(u32),
    Text(&'a str),
    /// Text with an unpaired surrogate.
    Chars(&'a [u16]),
    Ticks(i64),
    Timestamp(Timestamp),
    Timespan(Timespan),
    Constant(&'a Constant),
}

impl Scalar<'_> {
    /// For messages.
    pub fn describe(&self) -> String {
        match self {
            Self::Null => "null".into(),
            Self::Boolean(value) => value.to_string(),
            Self::Signed(value) => value.to_string(),
            Self::Unsigned(value) => value.to_string(),
            Self::Real(value) => format!("{value:?}"),
            Self::Text(text) => format!("{:?}", &text[..text.floor_char_boundary(60)]),
            Self::Char(_) => "a character".into(),
            Self::Chars(_) => "a string".into(),
            Self::Ticks(_) => "a number of ticks".into(),
            Self::Timestamp(_) => "a point in time".into(),
            Self::Timespan(_) => "a span of time".into(),
            Self::Constant(_) => "a handle of another type".into(),
        }
    }
}

macro_rules! data {
    ($($($ty:ty),+ => |$value:pat_param| $scalar:expr;)*) => {$($(
        impl<'a> From<$ty> for Datum<'a> {
            #[inline(always)]
            fn from($value: $ty) -> Self {
                Self($scalar)
            }
        }
    )+)*};
}

data! {
    () => |()| Scalar::Null;
    bool => |value| Scalar::Boolean(value);
    i8, i16, i32, u8, u16, u32 => |value| Scalar::Signed(value.into());
    i64 => |value| Scalar::Signed(value);
    u64 => |value| Scalar::Unsigned(value);
    usize => |value| Scalar::Unsigned(value as u64);
    f32 => |value| Scalar::Real(value.into());
    f64 => |value| Scalar::Real(value);
    char => |value| Scalar::Char(value.into());
    &'a str, &'a String => |value| Scalar::Text(value);
    Ticks => |value| Scalar::Ticks(value.0);
    Timestamp => |value| Scalar::Timestamp(value);
    SystemTime => |value| Scalar::Timestamp(value.into());
    Timespan => |value| Scalar::Timespan(value);
    Duration => |value| Scalar::Timespan(value.into());
}

impl<'a, K> From<&'a Handle<K>> for Datum<'a> {
    #[inline(always)]
    fn from(handle: &'a Handle<K>) -> Self {
        Self(Scalar::Constant(&handle.0))
    }
}

impl<'a, T: Into<Datum<'a>>> From<Option<T>> for Datum<'a> {
    #[inline(always)]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self(Scalar::Null), Into::into)
    }
}

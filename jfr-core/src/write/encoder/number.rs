//! Numbers, booleans, characters and times.

use super::{Encoder, refusal};
use crate::Result;
use crate::model::{Primitive, Timespan, TimespanUnit, TimestampUnit, Unit};
use crate::write::datum::Scalar;
use crate::write::{FieldInfo, iso};

impl Encoder<'_> {
    #[inline]
    pub(super) fn number(&mut self, field: &FieldInfo, primitive: Primitive, value: Scalar<'_>) -> Result<()> {
        let out = &mut self.scratch.bytes;
        let written = match (primitive, value) {
            (Primitive::Boolean, _) => truth(value).map(|truth| out.push(truth.into())),
            (Primitive::Char, _) => unit(value).map(|unit| out.varint(unit.into())),
            (Primitive::Float, _) => {
                let fits = |real: &f64| (*real as f32).is_finite() || !real.is_finite();
                real(value).filter(fits).map(|real| out.extend(&(real as f32).to_be_bytes()))
            }
            (Primitive::Double, _) => real(value).map(|real| out.extend(&real.to_be_bytes())),
            (_, Scalar::Signed(value)) => self.integer(field, primitive, value.into()),
            (_, Scalar::Unsigned(value)) => self.integer(field, primitive, value.into()),
            // Tools that have only doubles write 200.0. From 2^53 on, they may have rounded.
            (_, Scalar::Real(value)) if value.fract() == 0.0 && value.abs() < (1u64 << 53) as f64 => {
                self.integer(field, primitive, value as i128)
            }
            _ => self.time(field, value)?.and_then(|number| self.integer(field, primitive, number)),
        };
        written.ok_or_else(|| self.mismatch(field, &value.describe()))
    }

    #[inline]
    fn integer(&mut self, field: &FieldInfo, primitive: Primitive, value: i128) -> Option<()> {
        let bits = match primitive {
            Primitive::Byte => 8,
            Primitive::Short => 16,
            Primitive::Int => 32,
            _ => 64,
        };
        // The JDK reads a `long` time as signed, and marks a missing one with the smallest, whatever the annotations say.
        let is_time = bits == 64 && field.unit.is_some_and(Unit::is_time);
        let least = if field.unsigned && !is_time { 0 } else { -1 << (bits - 1) };
        (least..1 << (bits - u32::from(!field.unsigned))).contains(&value).then_some(())?;
        self.scratch.last_integer = value as i64;
        match primitive {
            Primitive::Byte => self.scratch.bytes.push(value as u8),
            _ => self.scratch.bytes.varint(value as u64 & u64::MAX >> (64 - bits)),
        }
        Some(())
    }

    /// The number for a time in the field's unit, if the field takes such a value.
    fn time(&self, field: &FieldInfo, value: Scalar<'_>) -> Result<Option<i128>> {
        const NONE: i128 = i64::MIN as i128;
        let Some(unit) = field.unit.filter(|unit| unit.is_time()) else { return Ok(None) };
        let parsed = match (unit, value) {
            (Unit::Timestamp(_), Scalar::Text(iso::NO_TIMESTAMP)) => Some(Scalar::Null),
            (Unit::Timestamp(_), Scalar::Text(text)) => {
                iso::parse_timestamp(text).map(|(time, _)| Scalar::Timestamp(time))
            }
            (_, Scalar::Text(text)) => iso::parse_timespan(text).map(Scalar::Timespan),
            (Unit::Timestamp(TimestampUnit::EpochMillis), Scalar::Ticks(ticks)) => Some(Scalar::Timestamp(
                crate::model::Timestamp::from_nanos(self.time.epoch_nanos(crate::model::Ticks(ticks)).into()),
            )),
            (Unit::Timespan(_), Scalar::Ticks(ticks)) => Some(Scalar::Timespan(Timespan::from_nanos(ticks.into()))),
            _ => Some(value),
        };
        let example = if matches!(unit, Unit::Timestamp(_)) { "2027-01-15T08:00:00.25Z" } else { "PT1M2.5S" };
        let parsed =
            parsed.ok_or_else(|| refusal(format_args!("{} is not a time in the form {example}", value.describe())))?;

        Ok(match (unit, parsed) {
            (_, Scalar::Null) | (Unit::Timespan(_), Scalar::Timespan(iso::NO_TIMESPAN)) => Some(NONE),
            (_, Scalar::Ticks(ticks)) => Some(ticks.into()),
            (Unit::Timestamp(TimestampUnit::Ticks), Scalar::Timestamp(time)) => {
                time.as_nanos().try_into().ok().map(|nanos| self.time.ticks(nanos).0.into())
            }
            (Unit::Timestamp(_), Scalar::Timestamp(time)) => Some(time.as_nanos().div_euclid(1_000_000)),
            (Unit::Timespan(_), Scalar::Timespan(Timespan::FOREVER)) => Some(i64::MAX.into()),
            (Unit::Timespan(unit), Scalar::Timespan(span)) => Some(match unit {
                // The largest and the smallest `long` are marks.
                TimespanUnit::Ticks | TimespanUnit::Nanos if let Ok(nanos) = i64::try_from(span.as_nanos()) => {
                    nanos.clamp(i64::MIN + 1, i64::MAX - 1).into()
                }
                TimespanUnit::Ticks | TimespanUnit::Nanos => span.as_nanos(),
                TimespanUnit::Micros => span.as_nanos() / 1_000,
                TimespanUnit::Millis => span.as_nanos() / 1_000_000,
                TimespanUnit::Seconds => span.as_nanos() / 1_000_000_000,
            }),
            _ => None,
        })
    }
}

fn truth(value: Scalar<'_>) -> Option<bool> {
    if let Scalar::Boolean(truth) = value { Some(truth) } else { None }
}

fn unit(value: Scalar<'_>) -> Option<u16> {
    match value {
        Scalar::Char(code) => code.try_into().ok(),
        Scalar::Chars(&[unit]) => Some(unit),
        Scalar::Text(text) => u32::from(text.parse::<char>().ok()?).try_into().ok(),
        _ => None,
    }
}

fn real(value: Scalar<'_>) -> Option<f64> {
    Some(match value {
        Scalar::Real(value) => value,
        Scalar::Signed(value) => value as f64,
        Scalar::Unsigned(value) => value as f64,
        // JSON has no numbers for these, and `print` writes null.
        Scalar::Null | Scalar::Text("NaN") => f64::NAN,
        Scalar::Text("Infinity") => f64::INFINITY,
        Scalar::Text("-Infinity") => f64::NEG_INFINITY,
        _ => return None,
    })
}

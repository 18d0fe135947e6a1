//! What a number measures, as its field's annotations say.

use super::Annotation;

/// The unit of a `@Timestamp` field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimestampUnit {
    /// `TICKS`
    Ticks,
    /// `MILLISECONDS_SINCE_EPOCH`
    EpochMillis,
    /// `NANOSECONDS_SINCE_EPOCH`, which JMC knows and the JDK does not.
    EpochNanos,
}

/// The unit of a `@Timespan` field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimespanUnit {
    /// `TICKS`
    Ticks,
    /// `NANOSECONDS`
    Nanos,
    /// `MICROSECONDS`
    Micros,
    /// `MILLISECONDS`
    Millis,
    /// `SECONDS`
    Seconds,
}

/// The unit of a `@DataAmount` field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DataUnit {
    /// `BITS`
    Bits,
    /// `BYTES`
    Bytes,
}

/// What a number measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// A length of time.
    Timespan(TimespanUnit),
    /// A point in time.
    Timestamp(TimestampUnit),
    /// A share, where 1.0 is all.
    Percentage,
    /// An amount of data.
    Data(DataUnit),
    /// An amount of data per second.
    DataRate(DataUnit),
    /// A memory address.
    Address,
    /// Times per second.
    Frequency,
}

impl TimestampUnit {
    const ALL: [Self; 3] = [Self::Ticks, Self::EpochMillis, Self::EpochNanos];

    /// The annotation's value.
    pub fn name(self) -> &'static str {
        ["TICKS", "MILLISECONDS_SINCE_EPOCH", "NANOSECONDS_SINCE_EPOCH"][self as usize]
    }
}

impl TimespanUnit {
    const ALL: [Self; 5] = [Self::Ticks, Self::Nanos, Self::Micros, Self::Millis, Self::Seconds];

    /// The annotation's value.
    pub fn name(self) -> &'static str {
        ["TICKS", "NANOSECONDS", "MICROSECONDS", "MILLISECONDS", "SECONDS"][self as usize]
    }
}

impl Unit {
    /// Whether it is a point or a span of time.
    #[inline]
    pub fn is_time(self) -> bool {
        matches!(self, Self::Timespan(_) | Self::Timestamp(_))
    }

    pub(crate) fn of(annotations: &[Annotation]) -> Option<Self> {
        Self::from_values(|name| annotations.iter().find(|annotation| annotation.name() == name).map(Annotation::value))
    }

    /// `find` gives the `value` of the annotation of a name, if there is one. Where annotations give several units, the
    /// order of the variants decides.
    #[inline]
    pub(crate) fn from_values<'a>(find: impl Fn(&str) -> Option<Option<&'a str>>) -> Option<Self> {
        let (span, stamp) = (find(Annotation::TIMESPAN).flatten(), find(Annotation::TIMESTAMP).flatten());
        let span = span.and_then(|name| TimespanUnit::ALL.into_iter().find(|unit| unit.name() == name));
        let stamp = stamp.and_then(|name| TimestampUnit::ALL.into_iter().find(|unit| unit.name() == name));
        let frequency = find(Annotation::FREQUENCY).is_some();
        let data = |unit| if frequency { Self::DataRate(unit) } else { Self::Data(unit) };

        Some(match (span, stamp, find(Annotation::DATA_AMOUNT).flatten()) {
            (Some(unit), ..) => Self::Timespan(unit),
            (_, Some(unit), _) => Self::Timestamp(unit),
            _ if find(Annotation::PERCENTAGE).is_some() => Self::Percentage,
            (.., Some("BITS")) => data(DataUnit::Bits),
            (.., Some("BYTES")) => data(DataUnit::Bytes),
            _ if find(Annotation::MEMORY_ADDRESS).is_some() => Self::Address,
            _ if frequency => Self::Frequency,
            _ => return None,
        })
    }
}

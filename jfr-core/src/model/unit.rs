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

impl Unit {
    /// The unit that the annotations give. Where they give several, the order of the variants decides.
    pub(crate) fn of(annotations: &[Annotation]) -> Option<Self> {
        let find = |name| annotations.iter().find(|a| a.name() == name);
        let value = |name| find(name).and_then(Annotation::value);
        let frequency = find(Annotation::FREQUENCY).is_some();
        let data = |unit| if frequency { Self::DataRate(unit) } else { Self::Data(unit) };

        Some(match (value(Annotation::TIMESPAN), value(Annotation::TIMESTAMP), value(Annotation::DATA_AMOUNT)) {
            (Some("TICKS"), ..) => Self::Timespan(TimespanUnit::Ticks),
            (Some("NANOSECONDS"), ..) => Self::Timespan(TimespanUnit::Nanos),
            (Some("MICROSECONDS"), ..) => Self::Timespan(TimespanUnit::Micros),
            (Some("MILLISECONDS"), ..) => Self::Timespan(TimespanUnit::Millis),
            (Some("SECONDS"), ..) => Self::Timespan(TimespanUnit::Seconds),
            (_, Some("TICKS"), _) => Self::Timestamp(TimestampUnit::Ticks),
            (_, Some("MILLISECONDS_SINCE_EPOCH"), _) => Self::Timestamp(TimestampUnit::EpochMillis),
            (_, Some("NANOSECONDS_SINCE_EPOCH"), _) => Self::Timestamp(TimestampUnit::EpochNanos),
            _ if find(Annotation::PERCENTAGE).is_some() => Self::Percentage,
            (.., Some("BITS")) => data(DataUnit::Bits),
            (.., Some("BYTES")) => data(DataUnit::Bytes),
            _ if find(Annotation::MEMORY_ADDRESS).is_some() => Self::Address,
            _ if frequency => Self::Frequency,
            _ => return None,
        })
    }
}

//! Points and spans of time, and the clock that turns ticks into them.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{Ticks, TimespanUnit, TimestampUnit};

const MICRO: i128 = 1_000;
const MILLI: i128 = 1_000_000;
pub(super) const SECOND: i128 = 1_000_000_000;

/// A point in time. It is wide enough for any value of any unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename = "jfr_core::Timestamp")]
pub struct Timestamp(i128);

impl Timestamp {
    pub(crate) const SERDE_NAME: &str = "jfr_core::Timestamp";

    /// The time so many nanoseconds after the epoch.
    pub const fn from_nanos(nanos: i128) -> Self {
        Self(nanos)
    }

    /// Nanoseconds since the epoch.
    pub const fn as_nanos(self) -> i128 {
        self.0
    }

    /// The same time as the standard library's type, if that can hold it.
    pub fn to_system_time(self) -> Option<SystemTime> {
        let distance = Timespan(self.0.checked_abs()?).to_duration()?;
        let epoch = SystemTime::UNIX_EPOCH;
        if self.0 < 0 { epoch.checked_sub(distance) } else { epoch.checked_add(distance) }
    }
}

/// A length of time, which may be negative.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename = "jfr_core::Timespan")]
pub struct Timespan(i128);

impl Timespan {
    pub(crate) const SERDE_NAME: &str = "jfr_core::Timespan";

    /// No time at all.
    pub const ZERO: Self = Self(0);
    /// What the largest `long` stands for, in any unit.
    pub const FOREVER: Self = Self(i64::MAX as i128 * SECOND + (SECOND - 1));

    /// A span of so many nanoseconds.
    pub const fn from_nanos(nanos: i128) -> Self {
        Self(nanos)
    }

    /// The length in nanoseconds.
    pub const fn as_nanos(self) -> i128 {
        self.0
    }

    /// The same span as the standard library's type, unless it is negative.
    pub fn to_duration(self) -> Option<Duration> {
        Some(Duration::new(self.0.div_euclid(SECOND).try_into().ok()?, self.0.rem_euclid(SECOND) as u32))
    }
}

impl From<Duration> for Timespan {
    fn from(duration: Duration) -> Self {
        Self(duration.as_nanos() as i128)
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let since = time.duration_since(SystemTime::UNIX_EPOCH);
        Self(since.map_or_else(|before| -Timespan::from(before.duration()).0, |after| Timespan::from(after).0))
    }
}

/// One chunk's clock. It computes in doubles, as the JDK does, so that both agree to the nanosecond.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Clock {
    start_nanos: i64,
    start_ticks: Ticks,
    ticks_per_nano: f64,
}

impl Clock {
    /// A clock that showed `start_ticks` at `start_nanos` after the epoch.
    pub fn new(start_nanos: i64, start_ticks: Ticks, ticks_per_second: i64) -> Self {
        Self { start_nanos, start_ticks, ticks_per_nano: ticks_per_second as f64 / 1e9 }
    }

    /// Nanoseconds since the epoch at a reading of the clock.
    #[inline]
    pub fn epoch_nanos(&self, ticks: Ticks) -> i64 {
        self.start_nanos.wrapping_add(self.nanos(Ticks(ticks.0.wrapping_sub(self.start_ticks.0))))
    }

    /// The length of a number of ticks, in nanoseconds.
    #[inline]
    pub fn nanos(&self, ticks: Ticks) -> i64 {
        (ticks.0 as f64 / self.ticks_per_nano) as i64
    }

    /// The time that a field's number stands for. The smallest `long` means that there is none.
    #[inline]
    pub fn timestamp(&self, value: i64, unit: TimestampUnit) -> Option<Timestamp> {
        (value != i64::MIN).then(|| match unit {
            TimestampUnit::Ticks => Timestamp(self.epoch_nanos(Ticks(value)).into()),
            TimestampUnit::EpochMillis => Timestamp(i128::from(value) * MILLI),
            TimestampUnit::EpochNanos => Timestamp(value.into()),
        })
    }

    /// The span that a field's number stands for. The smallest `long` means that there is none.
    #[inline]
    pub fn timespan(&self, value: i64, unit: TimespanUnit) -> Option<Timespan> {
        let scaled = |nanos| Some(Timespan(i128::from(value) * nanos));
        match (value, unit) {
            (i64::MIN, _) => None,
            (i64::MAX, _) => Some(Timespan::FOREVER),
            (_, TimespanUnit::Ticks) => Some(Timespan(self.nanos(Ticks(value)).into())),
            (_, TimespanUnit::Nanos) => scaled(1),
            (_, TimespanUnit::Micros) => scaled(MICRO),
            (_, TimespanUnit::Millis) => scaled(MILLI),
            (_, TimespanUnit::Seconds) => scaled(SECOND),
        }
    }
}

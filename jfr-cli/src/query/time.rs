//! Times as people type them: in `--from` and `--to`, and in expressions.

use std::str::FromStr;
use std::sync::LazyLock;

use jfr_core::Chunk;
use jfr_core::model::quantity::{SpanError, try_parse_span};
use jfr_core::model::{Timespan, Timestamp};
use jfr_core::write::parse_timestamp;

use crate::java::time::split;

const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;

/// A point in time, which may depend on the recording.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// `2027-01-02T10:15:30Z`
    Absolute(Timestamp),
    /// `2027-01-02 10:15:30`, held as if its zone were UTC.
    Local(Timestamp),
    /// `10:15:30`, in nanoseconds since midnight.
    TimeOfDay(i128),
    /// `90s`
    AfterStart(Timespan),
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let in_utc = |date: &str, time: &str| {
            // People leave out the hour's leading zero.
            let zero = if time.find(':') == Some(1) { "0" } else { "" };
            parse_timestamp(&format!("{date}T{zero}{time}Z")).filter(|_| time.contains(':')).map(|(time, _)| time)
        };
        let as_printed = || text.strip_suffix(')')?.split_once(" (").and_then(|(time, date)| in_utc(date, time));
        let (date, time) = text.split_once(['T', 't', ' ']).unwrap_or((text, "00:00"));

        let offset = try_parse_span(text.strip_prefix('+').unwrap_or(text));
        let moment = (offset.ok().map(Self::AfterStart))
            .or_else(|| parse_timestamp(text).map(|(time, _)| Self::Absolute(time)))
            .or_else(|| in_utc(date, time).or_else(as_printed).map(Self::Local))
            .or_else(|| in_utc("1970-01-01", text).map(|time| Self::TimeOfDay(time.as_nanos())));
        moment.ok_or_else(|| {
            if offset == Err(SpanError::TooLong) {
                return "the offset is too long".into();
            }
            if text.parse::<f64>().is_ok_and(|number| number > 0.0 && number.is_finite()) {
                return format!("an offset needs a unit: ns, us, ms, s, m, h or d, as in {text}s");
            }
            "expected an offset from the recording's start (90s, 1m30s), a time of day (10:15:30), \
             or a date and time (2027-01-02T10:15:30, with or without a zone)"
                .into()
        })
    }
}

impl Moment {
    /// The time that it means in a recording.
    pub fn resolve(self, origin: Origin) -> Timestamp {
        let (start, zone) = (origin.start.as_nanos(), i128::from(origin.utc_offset_seconds) * SECOND);
        Timestamp::from_nanos(match self {
            Self::Absolute(time) => time.as_nanos(),
            Self::Local(time) => time.as_nanos() - zone,
            Self::AfterStart(span) => start + span.as_nanos(),
            Self::TimeOfDay(nanos) => {
                // `10:15` in a recording that starts at 10:15:20 does not mean tomorrow.
                let earliest = start - 6 * 3600 * SECOND;
                earliest + (nanos - zone - earliest).rem_euclid(DAY)
            }
        })
    }
}

/// What offsets and times without a zone are relative to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Origin {
    /// When the recording starts.
    pub start: Timestamp,
    /// The distance from UTC of the times that the command shows.
    pub utc_offset_seconds: i32,
}

impl Origin {
    /// Stands in where nothing depends on the recording.
    pub const EPOCH: Self = Self { start: Timestamp::from_nanos(0), utc_offset_seconds: 0 };

    /// The start and zone of a recording, as `print` shows them, from its first chunk.
    pub fn of(first: &Chunk) -> Self {
        Self { start: first.header().start(), utc_offset_seconds: first.metadata().region().utc_offset_seconds() }
    }

    /// The start of a recording, with the zone that tables show.
    pub fn for_reader(start: Timestamp) -> Self {
        Self { start, utc_offset_seconds: reader_offset_seconds(start) }
    }
}

/// The distance from UTC of this machine's zone, or of `TZ`, in which tables show their times.
pub fn reader_offset_seconds(time: Timestamp) -> i32 {
    static ZONE: LazyLock<jiff::tz::TimeZone> = LazyLock::new(jiff::tz::TimeZone::system);
    jiff::Timestamp::from_second(split(time.as_nanos()).0).map_or(0, |time| ZONE.to_offset(time).seconds())
}

/// `--from` and `--to`.
#[derive(Debug, Clone, Copy, Default, clap::Args)]
pub struct TimeRange {
    /// Only events that start at this time or later: an offset from the recording's start (90s, 1m30s), a time of day
    /// (10:15:30) or a date and time (2027-01-02T10:15:30Z)
    #[arg(long, value_name = "TIME")]
    pub from: Option<Moment>,

    /// Only events that start before this time, written likewise
    #[arg(long, value_name = "TIME")]
    pub to: Option<Moment>,
}

impl TimeRange {
    /// Whether neither end is given.
    pub fn is_open(&self) -> bool {
        self.from.is_none() && self.to.is_none()
    }

    /// The times that it means in a recording.
    ///
    /// # Errors
    /// If it ends before it starts.
    pub fn resolve(&self, origin: Origin) -> anyhow::Result<Window> {
        let end = |moment: Option<Moment>, open| moment.map_or(Timestamp::from_nanos(open), |at| at.resolve(origin));
        let window = end(self.from, i128::MIN)..end(self.to, i128::MAX);
        anyhow::ensure!(window.start <= window.end, "--to is earlier than --from");
        Ok(window)
    }
}

/// The start times that are selected. The end is left out, so that neighbouring windows share no event.
pub type Window = std::ops::Range<Timestamp>;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_follow_the_recordings_start_and_zone() {
        let time = |text| parse_timestamp(text).unwrap().0;
        let origin = Origin { start: time("2027-01-02T23:50:20+02:00"), utc_offset_seconds: 7200 };
        for (text, expected) in [
            ("0", "2027-01-02T21:50:20Z"),
            ("+1m30s", "2027-01-02T21:51:50Z"),
            ("2027-01-02T10:00-01:00", "2027-01-02T11:00Z"),
            ("2027-01-02 23:55", "2027-01-02T21:55Z"),
            ("2027-01-03", "2027-01-02T22:00Z"),
            ("23:55:01.250 (2027-01-02)", "2027-01-02T21:55:01.25Z"),
            ("23:50", "2027-01-02T21:50Z"),
            ("0:10", "2027-01-02T22:10Z"),
        ] {
            assert_eq!(text.parse::<Moment>().unwrap().resolve(origin), time(expected), "{text}");
        }
        assert!("1030".parse::<Moment>().unwrap_err().contains("as in 1030s"));
        assert_eq!("99999999999999999999d".parse::<Moment>().unwrap_err(), "the offset is too long");
        for wrong in ["", "-5s", "25:00", "2027-02-30", "yesterday"] {
            assert!(wrong.parse::<Moment>().unwrap_err().starts_with("expected"), "{wrong}");
        }
    }

    #[test]
    fn a_range_cannot_end_before_it_starts() {
        let origin = Origin { start: Timestamp::from_nanos(0), utc_offset_seconds: 0 };
        let range = |from: &str, to: &str| TimeRange { from: from.parse().ok(), to: to.parse().ok() }.resolve(origin);
        assert!(range("2s", "1s").is_err());
        assert!(range("", "1s").unwrap().contains(&Timestamp::from_nanos(-1)));
        assert!(!range("", "1s").unwrap().contains(&Timestamp::from_nanos(SECOND)));
    }
}

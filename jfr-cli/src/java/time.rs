//! Dates, times and durations. Years go far beyond what date libraries hold, so the calendar is computed here.

use jfr_core::model::{Timespan, Timestamp};

use super::number::{digits, integer};

const SECOND: i64 = 1_000_000_000;

/// Whole seconds, rounded down, and the nanoseconds after them.
#[inline]
pub fn split(nanos: i128) -> (i64, u32) {
    // Dividing 128 bits is slow, and needed only beyond 292 years.
    match i64::try_from(nanos) {
        Ok(nanos) => (nanos.div_euclid(SECOND), nanos.rem_euclid(SECOND) as u32),
        Err(_) => (nanos.div_euclid(SECOND.into()) as i64, nanos.rem_euclid(SECOND.into()) as u32),
    }
}

/// A time on the proleptic Gregorian calendar, at some distance from UTC.
pub struct LocalTime {
    year: i64,
    month: u32,
    day: u32,
    second_of_day: u32,
    nanos: u32,
    offset_seconds: i32,
}

impl LocalTime {
    pub fn new(time: Timestamp, offset_seconds: i32) -> Self {
        let (seconds, nanos) = split(time.as_nanos());
        let seconds = seconds + i64::from(offset_seconds);
        // Counted from 1 March of year 0, a leap day is the last day of its year, century and 400-year cycle.
        let days = seconds.div_euclid(86_400) + 719_468;
        let (cycle, day) = (days.div_euclid(146_097), days.rem_euclid(146_097) as u32);
        let (century, day) = ((4 * day + 3) / 146_097, (4 * day + 3) % 146_097 / 4);
        let (year, day) = ((4 * day + 3) / 1461, (4 * day + 3) % 1461 / 4);
        let (months, day) = ((5 * day + 2) / 153, (5 * day + 2) % 153 / 5 + 1);
        let year = 400 * cycle + i64::from(100 * century + year + u32::from(months >= 10));
        let second_of_day = seconds.rem_euclid(86_400) as u32;
        Self { year, month: (months + 2) % 12 + 1, day, second_of_day, nanos, offset_seconds }
    }

    /// `HH:mm:ss.SSS (yyyy-MM-dd)`, or with nine decimals.
    pub fn write_text(&self, out: &mut Vec<u8>, exact: bool) {
        out.extend_from_slice(&clock(self.second_of_day));
        out.push(b'.');
        if exact {
            out.extend_from_slice(&digits::<9>(self.nanos));
        } else {
            out.extend_from_slice(&digits::<3>(self.nanos / 1_000_000));
        }
        out.extend_from_slice(b" (");
        self.write_date(out, self.year_of_era());
        out.push(b')');
    }

    /// `HH:mm:ss`
    pub fn write_clock(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&clock(self.second_of_day));
    }

    /// `yyyy-MM-dd HH:mm:ss`
    pub fn write_to_the_second(&self, out: &mut Vec<u8>) {
        self.write_date(out, self.year_of_era());
        out.push(b' ');
        out.extend_from_slice(&clock(self.second_of_day));
    }

    /// `yyyy-MM-ddTHH:mm:ss.SSSSSSSSSZ`, for a time at no distance from UTC.
    pub fn write_utc(&self, out: &mut Vec<u8>) {
        self.write_date(out, self.year);
        out.push(b'T');
        self.write_clock(out);
        out.push(b'.');
        out.extend_from_slice(&digits::<9>(self.nanos));
        out.push(b'Z');
    }

    /// `OffsetDateTime.toString`, which leaves out what is zero at the end.
    pub fn write_iso(&self, out: &mut Vec<u8>) {
        self.write_date(out, self.year);
        out.push(b'T');
        write_short_clock(out, self.second_of_day, self.nanos != 0);
        if self.nanos != 0 {
            let len = [(1_000_000, 3), (1000, 6)].into_iter().find(|(unit, _)| self.nanos.is_multiple_of(*unit));
            out.push(b'.');
            out.extend_from_slice(&digits::<9>(self.nanos)[..len.map_or(9, |(_, len)| len)]);
        }
        if self.offset_seconds == 0 {
            return out.push(b'Z');
        }
        out.push(if self.offset_seconds < 0 { b'-' } else { b'+' });
        write_short_clock(out, self.offset_seconds.unsigned_abs(), false);
    }

    fn year_of_era(&self) -> i64 {
        if self.year > 0 { self.year } else { 1 - self.year }
    }

    fn write_date(&self, out: &mut Vec<u8>, year: i64) {
        if !(0..=9999).contains(&year) {
            out.push(if year < 0 { b'-' } else { b'+' });
        }
        match year.unsigned_abs() {
            year @ 0..=9999 => out.extend_from_slice(&digits::<4>(year as u32)),
            year => integer(out, year),
        }
        let ([m0, m1], [d0, d1]) = (digits(self.month), digits(self.day));
        out.extend_from_slice(&[b'-', m0, m1, b'-', d0, d1]);
    }
}

fn clock(seconds: u32) -> [u8; 8] {
    let ([h0, h1], [m0, m1], [s0, s1]) = (digits(seconds / 3600), digits(seconds / 60 % 60), digits(seconds % 60));
    [h0, h1, b':', m0, m1, b':', s0, s1]
}

fn write_short_clock(out: &mut Vec<u8>, seconds: u32, always_seconds: bool) {
    out.extend_from_slice(&clock(seconds)[..if always_seconds || !seconds.is_multiple_of(60) { 8 } else { 5 }]);
}

/// `OffsetDateTime.toString`; a missing time is Java's earliest.
pub fn iso_timestamp(out: &mut Vec<u8>, time: Option<Timestamp>, offset_seconds: i32) {
    match time {
        Some(time) => LocalTime::new(time, offset_seconds).write_iso(out),
        None => out.extend_from_slice(b"-999999999-01-01T00:00+18:00"),
    }
}

/// `Duration.toString`, in which each part carries the sign; a missing span is Java's most negative.
pub fn iso_timespan(out: &mut Vec<u8>, span: Option<Timespan>) {
    let total = span.map_or(i128::from(i64::MIN) * i128::from(SECOND), Timespan::as_nanos);
    let (seconds, nanos) = split(total.abs());
    let seconds = seconds.cast_unsigned();
    let part = |out: &mut Vec<u8>, value: u64| {
        if total < 0 {
            out.push(b'-');
        }
        integer(out, value);
    };
    out.extend_from_slice(b"PT");
    for (value, letter) in [(seconds / 3600, b'H'), (seconds / 60 % 60, b'M')] {
        if value != 0 {
            part(out, value);
            out.push(letter);
        }
    }
    if total == 0 || nanos != 0 || seconds % 60 != 0 {
        part(out, seconds % 60);
        let fraction = digits::<9>(nanos);
        if let Some(last) = fraction.iter().rposition(|&digit| digit != b'0') {
            out.push(b'.');
            out.extend_from_slice(&fraction[..=last]);
        }
        out.push(b'S');
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::java::number::written;

    #[test]
    fn iso_times_are_javas() {
        let iso = |millis: i128, offset| {
            written(|out| iso_timestamp(out, Some(Timestamp::from_nanos(millis * 1_000_000)), offset))
        };
        assert_eq!(iso(0, 0), "1970-01-01T00:00Z");
        assert_eq!(iso(-1, 0), "1969-12-31T23:59:59.999Z");
        assert_eq!(iso(951_782_400_000, 19_800), "2000-02-29T05:30+05:30");
        assert_eq!(iso(4_107_542_401_000, -3661), "2100-02-28T22:59-01:01:01");
        assert_eq!(iso(i64::MAX.into(), 0), "+292278994-08-17T07:12:55.807Z");
        assert_eq!(iso((i64::MIN + 1).into(), 0), "-292275055-05-16T16:47:04.193Z");
    }

    #[test]
    fn iso_spans_are_javas() {
        let iso = |nanos| written(|out| iso_timespan(out, Some(Timespan::from_nanos(nanos))));
        assert_eq!(iso(0), "PT0S");
        assert_eq!(iso(-500_000_000), "PT-0.5S");
        assert_eq!(iso(3_600_000_000_001), "PT1H0.000000001S");
        assert_eq!(iso(-61_000_000_000), "PT-1M-1S");
        assert_eq!(iso(Timespan::FOREVER.as_nanos()), "PT2562047788015215H30M7.999999999S");
        assert_eq!(written(|out| iso_timespan(out, None)), "PT-2562047788015215H-30M-8S");
    }
}

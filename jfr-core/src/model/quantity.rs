//! Spans of time and sizes as people type them.

use super::Timespan;
use super::time::SECOND;

/// The units of a span, in nanoseconds.
const UNITS: [(&str, i128); 10] = [
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("μs", 1_000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("min", 60 * SECOND),
    ("h", 3600 * SECOND),
    ("d", 86_400 * SECOND),
];

/// The nanoseconds in one of a unit such as `ms`, in any letter case.
fn span_unit(name: &str) -> Option<i128> {
    UNITS.iter().find(|(unit, _)| unit.eq_ignore_ascii_case(name)).map(|(_, nanos)| *nanos)
}

/// Why a text is no span.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SpanError {
    /// It is not numbers with units.
    #[error("expected a number, with one of ns, us, ms, s, m, h, d as the unit")]
    Malformed,
    /// It is well formed, but not shorter than [`Timespan::FOREVER`].
    #[error("the time is too long")]
    TooLong,
}

/// Reads a span such as `20ms`, `1.5 s` or `1h30m`. Only zero needs no unit. [`try_parse_span`] tells why there is none.
pub fn parse_span(text: &str) -> Option<Timespan> {
    try_parse_span(text).ok()
}

/// As [`parse_span`].
///
/// # Errors
/// If the text is malformed, or else the span too long.
pub fn try_parse_span(text: &str) -> Result<Timespan, SpanError> {
    let mut rest = text.trim();
    if rest == "0" {
        return Ok(Timespan::ZERO);
    }
    let mut total: i128 = 0;
    loop {
        let (number, after) = split_where(rest, |c| !c.is_ascii_digit() && c != '.');
        let (unit, after) = split_where(after.trim_start(), |c| !c.is_alphabetic());
        let nanos = span_unit(unit).and_then(|unit| scale(number, unit)).ok_or(SpanError::Malformed)?;
        total = total.saturating_add(nanos);
        rest = after.trim_start();
        if rest.is_empty() {
            return Some(Timespan::from_nanos(total))
                .filter(|span| *span < Timespan::FOREVER)
                .ok_or(SpanError::TooLong);
        }
    }
}

/// Reads a size such as `4096`, `512k` or `1.5 MiB`. Units are powers of 1024, as amounts are shown.
pub fn parse_bytes(text: &str) -> Option<u64> {
    let (number, unit) = split_where(text.trim(), |c| !c.is_ascii_digit() && c != '.');
    let unit = unit.trim_start().to_ascii_lowercase();
    let is_named = |prefix: &&str| match unit.strip_prefix(prefix) {
        Some("" | "b") => true,
        Some("i" | "ib") => !prefix.is_empty(),
        _ => prefix.is_empty() && matches!(&*unit, "byte" | "bytes"),
    };
    scale(number, 1 << (10 * ["", "k", "m", "g", "t"].iter().position(is_named)?))?.try_into().ok()
}

fn split_where(text: &str, ends: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(ends).unwrap_or(text.len()))
}

/// Digits and points as a decimal number times `unit`, rounded down, or `i128::MAX` if that is less. It is exact, where
/// `0.3 * 1e9` in doubles is not.
fn scale(number: &str, unit: i128) -> Option<i128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let value = |digits: &str| {
        digits.bytes().fold(0i128, |value, digit| value.saturating_mul(10).saturating_add((digit - b'0').into()))
    };
    let fraction = fraction.get(..18).unwrap_or(fraction);
    Some(value(whole).saturating_mul(unit).saturating_add(value(fraction) * unit / 10i128.pow(fraction.len() as u32)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_are_exact() {
        let nanos = |text| parse_span(text).map(Timespan::as_nanos);
        assert_eq!(nanos("0.3s"), Some(300_000_000));
        assert_eq!(nanos("20 MS"), Some(20_000_000));
        assert_eq!(nanos("1h 30m.5s"), Some(5_400_500_000_000));
        assert_eq!(nanos("1.0000000000000000000000000000000000000000001µs"), Some(1000));
        for wrong in ["", "5", "s", ".s", "-1s", "1.2.3s", "1s2", "1 week", &format!("{}d", "9".repeat(30))] {
            assert_eq!(nanos(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn a_span_that_is_too_long_is_told_from_bad_text() {
        let huge = "9".repeat(50);
        for long in ["99999999999999999999d".into(), format!("{huge}ns"), format!("{huge}.5h {huge}s")] {
            assert_eq!(try_parse_span(&long), Err(SpanError::TooLong), "{long}");
        }
        for wrong in [huge.clone(), format!("{huge}.1.2s"), format!("{huge}d and more")] {
            assert_eq!(try_parse_span(&wrong), Err(SpanError::Malformed), "{wrong}");
        }
        assert_eq!(try_parse_span("1000000000.000000000000000000d").unwrap().as_nanos(), 86_400 * SECOND * SECOND);
    }

    #[test]
    fn sizes_take_a_unit_in_any_spelling() {
        for (text, bytes) in [("0", 0), ("7 bytes", 7), ("512k", 512 << 10), (" 1.5 MiB ", 3 << 19), ("2GB", 2 << 30)] {
            assert_eq!(parse_bytes(text), Some(bytes), "{text}");
        }
        for wrong in ["", "k", "-1", "1ib", "1kk", "1 kbytes", "1e3", "99999999t"] {
            assert_eq!(parse_bytes(wrong), None, "{wrong}");
        }
    }
}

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

/// Reads a span such as `20ms`, `1.5 s` or `1h30m`. Only zero needs no unit.
pub fn parse_span(text: &str) -> Option<Timespan> {
    let mut rest = text.trim();
    if rest == "0" {
        return Some(Timespan::ZERO);
    }
    let mut total: i128 = 0;
    loop {
        let (number, after) = split_where(rest, |c| !c.is_ascii_digit() && c != '.');
        let (unit, after) = split_where(after.trim_start(), |c| !c.is_alphabetic());
        total = total.checked_add(scale(number, span_unit(unit)?)?)?;
        rest = after.trim_start();
        if rest.is_empty() {
            return (total < Timespan::FOREVER.as_nanos()).then(|| Timespan::from_nanos(total));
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

/// A decimal number times `unit`, rounded down. It is exact, where `0.3 * 1e9` in doubles is not.
fn scale(number: &str, unit: i128) -> Option<i128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let fraction = fraction.get(..18).filter(|_| fraction.bytes().all(|b| b.is_ascii_digit())).unwrap_or(fraction);
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    Some(digits.checked_mul(unit)? / 10i128.pow(fraction.len() as u32))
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
    fn sizes_take_a_unit_in_any_spelling() {
        for (text, bytes) in [("0", 0), ("7 bytes", 7), ("512k", 512 << 10), (" 1.5 MiB ", 3 << 19), ("2GB", 2 << 30)] {
            assert_eq!(parse_bytes(text), Some(bytes), "{text}");
        }
        for wrong in ["", "k", "-1", "1ib", "1kk", "1 kbytes", "1e3", "99999999t"] {
            assert_eq!(parse_bytes(wrong), None, "{wrong}");
        }
    }
}

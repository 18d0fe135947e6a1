//! Durations and amounts of data as `jfr` shows them to people.

use jfr_core::model::{DataUnit, Timespan};

use super::number::{fixed, integer, scaled};
use super::time::split;

/// Three significant digits, or the two largest units from a minute up.
pub fn timespan(out: &mut Vec<u8>, span: Timespan) {
    if span.as_nanos() < 0 {
        out.push(b'-');
    }
    let (seconds, nanos) = split(span.as_nanos().abs());
    let (seconds, nanos) = (seconds.cast_unsigned(), u64::from(nanos));
    let nearest = |value: u64, step: u64| (value + step / 2) / step * step;

    // Rounding may carry into the next range, so it comes first.
    let (seconds, nanos) = match seconds {
        0 if nanos < 1000 => (0, nanos),
        0 => (0, nearest(nanos, 10u64.pow(nanos.ilog10() - 2))),
        1..10 => (seconds, nearest(nanos, 10_000_000)),
        10..60 => (seconds, nearest(nanos, 100_000_000)),
        60..3600 => (seconds, nearest(nanos, 1_000_000_000)),
        3600..86_400 => (nearest(seconds, 60), 0),
        _ => (nearest(seconds, 3600), 0),
    };
    let (seconds, nanos) = (seconds + nanos / 1_000_000_000, nanos % 1_000_000_000);

    let mut write = |value: u64, decimals: u32, unit: &str| {
        scaled(out, value, decimals as usize);
        out.extend_from_slice(unit.as_bytes());
    };
    let mut pair = |large: u64, large_unit, small: u64, small_unit| {
        write(large, 0, large_unit);
        write(small, 0, small_unit);
    };
    match seconds {
        60..3600 => pair(seconds / 60, " m ", seconds % 60, " s"),
        3600..86_400 => pair(seconds / 3600, " h ", seconds / 60 % 60, " m"),
        86_400.. => pair(seconds / 86_400, " d ", seconds / 3600 % 24, " h"),
        10.. => write(seconds * 10 + nanos / 100_000_000, 1, " s"),
        1.. => write(seconds * 100 + nanos / 10_000_000, 2, " s"),
        0 if nanos == 0 => write(0, 0, " s"),
        0 => {
            let dropped = nanos.ilog10().saturating_sub(2);
            write(nanos / 10u64.pow(dropped), 6 - dropped, " ms");
        }
    }
}

/// In powers of 1024, unless `exact`.
pub fn data(out: &mut Vec<u8>, amount: i64, unit: DataUnit, per_second: bool, exact: bool) {
    let (word, symbol, rate) = match unit {
        DataUnit::Bytes => (" byte", if per_second { "B/s" } else { "B" }, " byte/s"),
        DataUnit::Bits => (" bit", if per_second { "bps" } else { "bit" }, " bps"),
    };
    if exact || amount.unsigned_abs() < 1024 {
        let plural = if exact { amount > 1 } else { amount.abs() != 1 };
        let parts = match per_second {
            true if !exact => [rate, "", ""],
            _ => [word, if plural { "s" } else { "" }, if per_second { "/s" } else { "" }],
        };
        integer(out, amount);
        return parts.iter().for_each(|part| out.extend_from_slice(part.as_bytes()));
    }
    if amount == i64::MIN {
        return out.extend_from_slice(b"N/A");
    }
    // In doubles, as the JDK decides it: just below a large power of 1024, the logarithm rounds up.
    let power = ((amount.unsigned_abs() as f64).ln() / 1024f64.ln()).clamp(1.0, 6.0) as usize;
    fixed(out, amount as f64 / (1u64 << (10 * power)) as f64, 1);
    out.extend_from_slice(&[b' ', b"kMGTPE"[power - 1]]);
    out.extend_from_slice(symbol.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::java::number::written;

    #[test]
    fn timespans_round_into_the_next_unit() {
        for (nanos, expected) in [
            (0, "0 s"),
            (7, "0.000007 ms"),
            (1_235, "0.00124 ms"),
            (-15_000_000, "-15.0 ms"),
            (999_499_999, "999 ms"),
            (999_500_000, "1.00 s"),
            (9_995_000_000, "10.0 s"),
            (59_950_000_000, "1 m 0 s"),
            (3_599_500_000_000, "1 h 0 m"),
            (86_370_000_000_000, "1 d 0 h"),
        ] {
            assert_eq!(written(|out| timespan(out, Timespan::from_nanos(nanos))), expected);
        }
    }

    #[test]
    fn amounts_of_data() {
        let bytes = |amount, per_second, exact| written(|out| data(out, amount, DataUnit::Bytes, per_second, exact));
        assert_eq!(bytes(0, false, false), "0 bytes");
        assert_eq!(bytes(-1, false, false), "-1 byte");
        assert_eq!(bytes(1536, false, false), "1.5 kB");
        assert_eq!(bytes(i64::MAX, true, false), "8.0 EB/s");
        assert_eq!(bytes(0, false, true), "0 byte");
        assert_eq!(bytes(2048, true, true), "2048 bytes/s");
    }
}

//! Integers, `Double.toString` and `%.2f`.

use std::fmt::LowerExp;

#[inline]
pub fn integer(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// The last `N` digits, with leading zeros.
#[inline]
pub fn digits<const N: usize>(mut value: u32) -> [u8; N] {
    let mut digits = [0; N];
    for digit in digits.iter_mut().rev() {
        *digit = b'0' + (value % 10) as u8;
        value /= 10;
    }
    digits
}

/// `scaled` divided by ten to the power of `decimals`, with that many decimals.
pub fn scaled(out: &mut Vec<u8>, scaled: u64, decimals: usize) {
    let mut buffer = itoa::Buffer::new();
    with_point(out, buffer.format(scaled).as_bytes(), decimals);
}

fn with_point(out: &mut Vec<u8>, digits: &[u8], decimals: usize) {
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(decimals));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if decimals > 0 {
        out.push(b'.');
        out.resize(out.len() + decimals - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

/// A magnitude as `significand` times ten to the power of `exponent`, with no zero at the significand's end.
struct Decimal {
    significand: u64,
    exponent: i32,
}

impl Decimal {
    /// Takes any of Rust's notations for a finite number.
    fn parse(text: &str) -> Self {
        let (number, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let mut decimal = Self { significand: 0, exponent: exponent.parse().unwrap_or(0) };
        let mut in_fraction = false;
        for byte in number.bytes() {
            in_fraction |= byte == b'.';
            if byte.is_ascii_digit() {
                decimal.significand = decimal.significand * 10 + u64::from(byte - b'0');
                decimal.exponent -= i32::from(in_fraction);
            }
        }
        while decimal.significand != 0 && decimal.significand.is_multiple_of(10) {
            decimal.significand /= 10;
            decimal.exponent += 1;
        }
        decimal
    }

    /// The shortest digits that identify the number. Java always shows two, and so picks the closest two, which for
    /// the tiniest numbers is not one digit and a zero.
    fn shortest<F: zmij::Float + LowerExp>(value: F) -> Self {
        let decimal = Self::parse(zmij::Buffer::new().format_finite(value));
        if decimal.significand < 10 && decimal.exponent < -38 { Self::parse(&format!("{value:.1e}")) } else { decimal }
    }
}

/// Writes the sign, and the whole of a value that has no digits. Returns whether digits are to follow.
fn sign(out: &mut Vec<u8>, value: f64) -> bool {
    if value.is_nan() {
        out.extend_from_slice(b"NaN");
        return false;
    }
    if value.is_sign_negative() {
        out.push(b'-');
    }
    if value.is_infinite() {
        out.extend_from_slice(b"Infinity");
    }
    value.is_finite()
}

/// `Double.toString` and `Float.toString`.
pub fn float<F: zmij::Float + LowerExp + Into<f64>>(out: &mut Vec<u8>, value: F) {
    if !sign(out, value.into()) {
        return;
    }
    let Decimal { significand, exponent } = Decimal::shortest(value);
    let len = significand.checked_ilog10().map_or(1, |log| log as i32 + 1);
    let magnitude = exponent + len - 1;
    if significand == 0 {
        out.extend_from_slice(b"0.0");
    } else if !(-3..7).contains(&magnitude) {
        scaled(out, if len == 1 { significand * 10 } else { significand }, (len - 1).max(1) as usize);
        out.push(b'E');
        integer(out, magnitude);
    } else if exponent < 0 {
        scaled(out, significand, -exponent as usize);
    } else {
        scaled(out, significand * 10u64.pow(exponent as u32 + 1), 1);
    }
}

/// `%.2f` and its like. Java rounds the shortest digits half up, where C and Rust round the exact binary value.
pub fn fixed(out: &mut Vec<u8>, value: f64, decimals: usize) {
    if !sign(out, value) {
        return;
    }
    let Decimal { significand, exponent } = Decimal::shortest(value);
    let shift = exponent + decimals as i32;
    if shift > 0 && significand != 0 {
        with_point(out, format!("{significand}{}", "0".repeat(shift as usize)).as_bytes(), decimals);
    } else {
        let unit = 10u64.checked_pow(shift.unsigned_abs());
        scaled(out, unit.map_or(0, |unit| (significand + unit / 2) / unit), decimals);
    }
}

/// `NumberFormat` for a whole number: `1,234,567`.
pub fn grouped(out: &mut Vec<u8>, value: impl itoa::Integer) {
    with_commas(out, itoa::Buffer::new().format(value));
}

/// `NumberFormat` for a fraction, of which it shows up to three decimals.
pub fn grouped_real(out: &mut Vec<u8>, value: f64) {
    if value.is_infinite() {
        return out.extend_from_slice(if value < 0.0 { "-∞" } else { "∞" }.as_bytes());
    }
    // Java pads the shortest digits with zeros, where a precision would give the exact binary value.
    let text = if value.abs() < 1e13 { format!("{value:.3}") } else { value.to_string() };
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    with_commas(out, whole);
    let fraction = fraction.trim_end_matches('0');
    if !fraction.is_empty() {
        out.push(b'.');
        out.extend_from_slice(fraction.as_bytes());
    }
}

fn with_commas(out: &mut Vec<u8>, whole: &str) {
    for (left, &byte) in (0..whole.len()).rev().zip(whole.as_bytes()) {
        out.push(byte);
        if left % 3 == 0 && left > 0 && byte != b'-' {
            out.push(b',');
        }
    }
}

#[cfg(test)]
pub(super) fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    write(&mut out);
    String::from_utf8(out).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_use_javas_notation() {
        for (value, expected) in [
            (0.0, "0.0"),
            (-0.0, "-0.0"),
            (100.0, "100.0"),
            (0.001, "0.001"),
            (0.000_99, "9.9E-4"),
            (9_999_999.5, "9999999.5"),
            (1e7, "1.0E7"),
            (f64::MAX, "1.7976931348623157E308"),
            (5e-324, "4.9E-324"),
            (f64::NEG_INFINITY, "-Infinity"),
        ] {
            assert_eq!(written(|out| float(out, value)), expected);
        }
        assert_eq!(written(|out| float(out, 0.1f32)), "0.1");
        assert_eq!(written(|out| float(out, 1e-45f32)), "1.4E-45");
    }

    #[test]
    fn thousands_are_grouped() {
        assert_eq!(written(|out| grouped(out, -123_456)), "-123,456");
        assert_eq!(written(|out| grouped(out, 999)), "999");
        assert_eq!(written(|out| grouped_real(out, 1234.0625)), "1,234.062");
        assert_eq!(written(|out| grouped_real(out, 1e23)), "100,000,000,000,000,000,000,000");
        assert_eq!(written(|out| grouped_real(out, 100.0)), "100");
    }

    #[test]
    fn fixed_rounds_the_shortest_digits_half_up() {
        for (value, decimals, expected) in [
            (1.005, 2, "1.01"),
            (0.25, 1, "0.3"),
            (-0.001, 2, "-0.00"),
            (0.0, 2, "0.00"),
            (99.999, 2, "100.00"),
            (1e21, 1, "1000000000000000000000.0"),
            (1e-300, 9, "0.000000000"),
        ] {
            assert_eq!(written(|out| fixed(out, value, decimals)), expected);
        }
    }
}

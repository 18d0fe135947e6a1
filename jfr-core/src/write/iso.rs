//! Times as `print --json` writes them: ISO 8601, with years beyond what date libraries hold.

use nom::branch::alt;
use nom::bytes::complete::{tag_no_case, take_while_m_n};
use nom::character::complete::{char, digit1, i64, one_of};
use nom::combinator::{all_consuming, opt, value, verify};
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

use crate::model::{Timespan, Timestamp};

const SECOND: i128 = 1_000_000_000;

/// What the JDK prints for a time that is missing.
pub(super) const NO_TIMESTAMP: &str = "-999999999-01-01T00:00+18:00";
pub(super) const NO_TIMESPAN: Timespan = Timespan::from_nanos(i64::MIN as i128 * SECOND);

/// Reads a time such as `2027-01-15T08:00:00.25+01:00`, and gives it with its distance from UTC in seconds. A time
/// without a zone is ambiguous, and refused.
pub fn parse_timestamp(text: &str) -> Option<(Timestamp, i32)> {
    let date = (
        verify(i64, |year| year.unsigned_abs() < 1_000_000_000),
        preceded(char('-'), two(12)),
        preceded(char('-'), two(31)),
    );
    let zone = alt((
        value(0, one_of("Zz")),
        (one_of("+-"), clock).map(|(sign, seconds)| if sign == '-' { -seconds } else { seconds }),
    ));
    let parsed = all_consuming((date, one_of("Tt "), clock, fraction, zone)).parse(text.trim());
    let (_, ((year, month, day), _, seconds, nanos, offset)) = parsed.ok()?;

    let first = days_before(year, month);
    let next = if month == 12 { days_before(year + 1, 1) } else { days_before(year, month + 1) };
    (month >= 1 && (1..=next - first).contains(&day) && offset.abs() <= 18 * 3600).then_some(())?;
    let seconds = (first + day - 1) * 86_400 + seconds - offset;
    Some((Timestamp::from_nanos(i128::from(seconds) * SECOND + nanos), offset as i32))
}

/// Reads a span such as `PT1M2.5S`, `P2D` or `PT-0.5S`.
pub(super) fn parse_timespan(text: &str) -> Option<Timespan> {
    let part = |letter, seconds: i128| {
        let number = (opt(char('-')), digit1.map_res(str::parse::<u64>), fraction);
        opt(terminated(number, tag_no_case(letter))).map(move |number| {
            let (minus, whole, nanos) = number?;
            Some((i128::from(whole) * SECOND + nanos) * if minus.is_some() { -seconds } else { seconds })
        })
    };
    let time = opt(preceded(tag_no_case("T"), (part("H", 3600), part("M", 60), part("S", 1))));
    let (_, (minus, _, days, time)) =
        all_consuming((opt(char('-')), tag_no_case("P"), part("D", 86_400), time)).parse(text.trim()).ok()?;
    let (hours, minutes, seconds) = time.unwrap_or_default();
    let nanos = [days, hours, minutes, seconds].into_iter().flatten().reduce(|sum, part| sum + part)?;
    Some(Timespan::from_nanos(if minus.is_some() { -nanos } else { nanos }))
}

fn two<'a>(most: i64) -> impl Parser<&'a str, Output = i64, Error = nom::error::Error<&'a str>> {
    verify(take_while_m_n(2, 2, |c: char| c.is_ascii_digit()).map_res(str::parse), move |number| *number <= most)
}

/// `HH:mm[:ss]` in seconds.
fn clock(input: &str) -> IResult<&str, i64> {
    (two(23), preceded(opt(char(':')), two(59)), opt(preceded(char(':'), two(59))))
        .map(|(hours, minutes, seconds)| hours * 3600 + minutes * 60 + seconds.unwrap_or(0))
        .parse(input)
}

/// Up to nine decimals, in nanoseconds.
fn fraction(input: &str) -> IResult<&str, i128> {
    let digits = take_while_m_n(1, 9, |c: char| c.is_ascii_digit());
    let nanos =
        digits.map_res(|digits: &str| digits.parse().map(|number: i128| number * 10i128.pow(9 - digits.len() as u32)));
    opt(preceded(one_of(".,"), nanos)).map(Option::unwrap_or_default).parse(input)
}

/// The days from the epoch to the first of a month.
fn days_before(year: i64, month: i64) -> i64 {
    // Counted from March, a leap day is the last of its year.
    let (year, months) = (year - i64::from(month <= 2), (month + 9) % 12);
    365 * year + year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400) + (153 * months + 2) / 5 - 719_468
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps() {
        let millis = |text| parse_timestamp(text).map(|(time, offset)| (time.as_nanos() / 1_000_000, offset));
        assert_eq!(millis("1970-01-01T00:00Z"), Some((0, 0)));
        assert_eq!(millis("2000-02-29 05:30:00.25+05:30"), Some((951_782_400_250, 19_800)));
        assert_eq!(millis("+292278994-08-17T07:12:55.807Z"), Some((i64::MAX.into(), 0)));
        assert_eq!(millis("-292275055-05-16T16:47:04.193Z"), Some(((i64::MIN + 1).into(), 0)));
        for wrong in ["2027-01-02T10:00", "2027-02-29T10:00Z", "2027-00-01T10:00Z", "2027-01-02", "2027-01-02T24:00Z"] {
            assert_eq!(millis(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn timespans() {
        let nanos = |text| parse_timespan(text).map(Timespan::as_nanos);
        assert_eq!(nanos("PT0S"), Some(0));
        assert_eq!(nanos("pt-0.5s"), Some(-500_000_000));
        assert_eq!(nanos("P1DT-1M"), Some(86_340 * SECOND));
        assert_eq!(parse_timespan("PT2562047788015215H30M7.999999999S"), Some(Timespan::FOREVER));
        assert_eq!(parse_timespan("PT-2562047788015215H-30M-8S"), Some(NO_TIMESPAN));
        for wrong in ["P", "PT", "5ms", "P1M", "PT1.0000000001S"] {
            assert_eq!(nanos(wrong), None, "{wrong}");
        }
    }
}

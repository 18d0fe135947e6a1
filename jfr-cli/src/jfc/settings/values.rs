//! The values that a JVM understands. It ignores any other without a word, so a mistake must be caught here.

use anyhow::{anyhow, bail};
use jfr_core::model::names::is_identifier;

const UNITS: [&str; 7] = ["ns", "us", "ms", "s", "m", "h", "d"];

/// `20ms` as `20 ms`.
pub fn timespan(text: &str) -> anyhow::Result<String> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    match number.trim().parse::<i64>() {
        Ok(number @ 0..) if UNITS.contains(&unit) => Ok(format!("{number} {unit}")),
        _ => bail!("'{text}' is not a whole number with one of the units {}, such as 20ms", UNITS.join(", ")),
    }
}

/// The value of a setting, as it is written. An event that is not the JDK's may give `cutoff` or `throttle` a meaning of
/// its own.
pub fn setting(event: &str, name: &str, value: &str) -> anyhow::Result<String> {
    let span_or = |words: &[&str]| match words.contains(&value) {
        true => Ok(value.into()),
        false => timespan(value).map_err(|error| anyhow!("{error}, nor {}", words.join(", "))),
    };
    let is_rate = || {
        value
            .split_once('/')
            .is_some_and(|(count, unit)| count.trim().parse::<u64>().is_ok() && UNITS.contains(&unit.trim()))
    };
    match (name, event.starts_with("jdk.")) {
        ("enabled" | "stackTrace", _) => truth(value),
        ("threshold", _) => span_or(&["infinity"]),
        ("period", _) => span_or(&["everyChunk", "beginChunk", "endChunk", "infinity"]),
        ("cutoff", true) => span_or(&["infinity"]).map(|_| value.into()),
        ("throttle", true) if !is_rate() => span_or(&["off", "a rate such as 100/s"]).map(|_| value.into()),
        _ => Ok(value.into()),
    }
}

pub fn truth(text: &str) -> anyhow::Result<String> {
    let lower = text.to_ascii_lowercase();
    if matches!(lower.as_str(), "true" | "false") { Ok(lower) } else { bail!("'{text}' is neither true nor false") }
}

/// Classes, methods and annotations, with semicolons between them.
pub fn method_filter(text: &str) -> anyhow::Result<String> {
    let is_class = |name: &str| name.split('.').all(is_identifier);
    let is_method = |name: &str| is_identifier(name) || matches!(name, "<init>" | "<clinit>");
    for filter in text.split(';').map(str::trim).filter(|filter| !filter.is_empty()) {
        let sound = match filter.split_once("::") {
            Some((class, method)) => (class.is_empty() || is_class(class)) && is_method(method),
            None => is_class(filter.strip_prefix('@').unwrap_or(filter)),
        };
        if !sound {
            bail!("'{filter}' is no class (a.Class), method (a.Class::method, ::<clinit>) or annotation (@a.Marker)");
        }
    }
    Ok(text.into())
}

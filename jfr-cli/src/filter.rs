//! `--events` and `--categories`, with the JDK's rules.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::str::FromStr;

use jfr_core::model::names::{matches, names_type, simple_name};
use jfr_core::model::{Metadata, Type};

/// Comma-separated patterns, in which `*` stands for any text and `?` for one character.
#[derive(Debug, Clone)]
pub struct Patterns(Vec<String>);

impl FromStr for Patterns {
    type Err = Infallible;

    fn from_str(list: &str) -> Result<Self, Infallible> {
        Ok(Self(list.split(',').map(str::trim).filter(|pattern| !pattern.is_empty()).map(String::from).collect()))
    }
}

/// Selects event types. With both options, a type must match both.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct TypeFilter {
    /// Only these event types: full or simple names with commas between them, where `*` and `?` are wildcards
    #[arg(long, value_name = "FILTER")]
    pub events: Option<Patterns>,

    /// Only event types in these categories, written likewise; capital initials such as JVM also match
    #[arg(long, value_name = "FILTER")]
    pub categories: Option<Patterns>,
}

impl TypeFilter {
    /// Whether events of the type are shown.
    pub fn accepts(&self, ty: &Type) -> bool {
        let by_name = |patterns: &Patterns| patterns.0.iter().any(|pattern| names_type(pattern, ty.name()));
        let by_category = |patterns: &Patterns| {
            ty.categories().iter().any(|level| patterns.0.iter().any(|pattern| names_category(pattern, level)))
        };
        self.events.as_ref().is_none_or(by_name) && self.categories.as_ref().is_none_or(by_category)
    }

    /// Whether it accepts everything.
    pub fn is_empty(&self) -> bool {
        self.events.is_none() && self.categories.is_none()
    }

    /// One line for each pattern that matched nothing.
    pub fn hints(&self, seen: &SeenTypes) -> Vec<String> {
        let mut hints = Vec::new();
        let mut check =
            |option: &str, patterns: &Option<Patterns>, names: &BTreeSet<String>, test: fn(&str, &str) -> bool| {
                for pattern in patterns.iter().flat_map(|patterns| &patterns.0) {
                    if !names.iter().any(|name| test(pattern, name)) {
                        let suggestion = suggestion(pattern, names.iter().map(String::as_str));
                        hints.push(format!("{option} '{pattern}' matches no event type{suggestion}"));
                    }
                }
            };
        check("--events", &self.events, &seen.names, names_type);
        check("--categories", &self.categories, &seen.categories, names_category);
        if hints.is_empty() && !seen.accepted {
            hints.push("the filters together match no event type".into());
        }
        if seen.names.is_empty() { Vec::new() } else { hints }
    }
}

/// The event types that the inputs declared, kept for hints.
#[derive(Default)]
pub struct SeenTypes {
    names: BTreeSet<String>,
    categories: BTreeSet<String>,
    accepted: bool,
}

impl SeenTypes {
    pub fn add(&mut self, metadata: &Metadata, filter: &TypeFilter) {
        for ty in metadata.event_types() {
            self.accepted = self.accepted || filter.accepts(ty);
            self.names.insert(ty.name().into());
            if filter.categories.is_some() {
                self.categories.extend(ty.categories().into_iter().map(String::from));
            }
        }
    }
}

fn names_category(pattern: &str, level: &str) -> bool {
    let initials = level.split_whitespace().filter_map(|word| word.chars().next()).filter(|c| c.is_uppercase());
    matches(pattern, level) || (level.contains(' ') && initials.eq(pattern.chars()))
}

/// Such as `; did you mean 'x'?`, with the first of the names most like the pattern; empty if none is much like it.
pub fn suggestion<'a>(pattern: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    const ALIKE: f64 = 0.7;
    let pattern = pattern.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let to =
            |text| if matches(&pattern, text) { 1.0 } else { strsim::normalized_damerau_levenshtein(&pattern, text) };
        to(&name).max(to(simple_name(&name)))
    };
    let scored = names.into_iter().filter(|name| name.len() < 256).map(|name| (likeness(name), name));
    let closest = scored.filter(|(score, _)| *score >= ALIKE).min_by(|a, b| b.0.total_cmp(&a.0));
    closest.map(|(_, name)| format!("; did you mean '{name}'?")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn initials_name_a_category_with_spaces() {
        assert!(names_category("JVM", "Java Virtual Machine"));
        assert!(!names_category("J*M", "Java Virtual Machine"));
        assert!(!names_category("R", "Runtime"));
    }
}

//! The rules, by family. Each family's file holds its rules and the code that applies them.

/// Declares rules, and `RULES`, the list of them.
macro_rules! rules {
    ($($id:ident = $name:literal, $severity:ident, [$($effect:ident: $readers:ident),*], $about:literal, $fix:literal;)*) => {
        $(pub(crate) static $id: crate::Rule = crate::Rule {
            name: $name,
            severity: crate::Severity::$severity,
            impact: crate::Impact::NONE$(.with(crate::Effect::$effect, crate::Readers::$readers))*,
            about: $about,
            fix: $fix,
        };)*

        pub(crate) static RULES: &[&crate::Rule] = &[$(&$id),*];
    };
}

pub(crate) mod annotations;
mod assertions;
pub(crate) mod chunks;
pub(crate) mod compare;
pub(crate) mod constants;
pub(crate) mod events;
pub(crate) mod file;
mod inherited;
pub(crate) mod known;
pub(crate) mod metadata;
mod order;
pub(crate) mod types;
pub(crate) mod usage;
pub(crate) mod values;

use crate::Rule;

/// Each family's title and rules.
pub fn families() -> [(&'static str, &'static [&'static Rule]); 10] {
    [
        ("File and header", file::RULES),
        ("Several chunks", chunks::RULES),
        ("Metadata record", metadata::RULES),
        ("Types and fields", types::RULES),
        ("Annotations", annotations::RULES),
        ("Events", events::RULES),
        ("Values", values::RULES),
        ("Checkpoints and constants", constants::RULES),
        ("Well-known types", known::RULES),
        ("Assertions", assertions::RULES),
    ]
}

/// The rule for a [`Check`](crate::Check) of how many events there are.
pub static REQUIREMENT_UNMET: &Rule = &assertions::UNMET;

pub(crate) static SCHEMA_DRIFT: &Rule = &assertions::DRIFT;

/// The rule of that name.
pub fn named(name: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.name == name)
}

/// Every rule.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    families().into_iter().flat_map(|(_, rules)| rules.iter().copied())
}

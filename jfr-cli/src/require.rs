//! `--require`: assertions on how many events a recording has.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::collections::BTreeMap;
use std::str::FromStr;

use jfr_core::Chunk;
use jfr_core::model::names::names_type;
use jfr_validate::{Check, Finding, rules};

use crate::filter::suggestion;

/// Each with the outcomes of a comparison that satisfy it. A sign comes before any that it starts with.
const SIGNS: [(&str, &[Ordering]); 7] = [
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    (">", &[Greater]),
    ("<", &[Less]),
    ("=", &[Equal]),
];

/// Such as `datadog.ExecutionSample>=100`.
#[derive(Debug, Clone)]
pub struct Requirement {
    pattern: String,
    sign: (&'static str, &'static [Ordering]),
    count: u64,
}

impl FromStr for Requirement {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "expected an event type, then one of >= <= > < == != and a count, as in 'jdk.CPULoad>=1'";
        let (pattern, comparison) = text.find(['<', '>', '=', '!']).map_or((text, ">=1"), |at| text.split_at(at));
        let sign = SIGNS.into_iter().find(|(sign, _)| comparison.starts_with(sign)).ok_or(FORM)?;
        let count = comparison[sign.0.len()..].trim().parse().map_err(|_| FORM)?;
        let pattern = pattern.trim();
        if pattern.is_empty() { Err(FORM) } else { Ok(Self { pattern: pattern.into(), sign, count }) }
    }
}

/// Counts one recording's events and holds them against the requirements.
pub struct Census<'a> {
    requirements: &'a [Requirement],
    /// Every declared event type, by name.
    counts: BTreeMap<String, u64>,
}

impl<'a> Census<'a> {
    pub fn new(requirements: &'a [Requirement]) -> Self {
        Self { requirements, counts: BTreeMap::new() }
    }

    fn judge(&self, Requirement { pattern, sign: (sign, satisfying), count }: &Requirement) -> Option<Finding> {
        let matching = self.counts.iter().filter(|(name, _)| names_type(pattern, name));
        let found: u64 = matching.clone().map(|(_, count)| count).sum();
        if satisfying.contains(&found.cmp(count)) {
            return None;
        }
        let message = if matching.count() == 0 {
            format!("no such event type is declared{}", suggestion(pattern, self.counts.keys().map(String::as_str)))
        } else {
            format!("the recording has {found} such event(s)")
        };
        Some(Finding::new(rules::REQUIREMENT_UNMET, Some(format!("{pattern}{sign}{count}")), message))
    }
}

impl Check for Census<'_> {
    fn chunk(&mut self, chunk: &Chunk) -> Vec<Finding> {
        if !self.requirements.is_empty() {
            let metadata = chunk.metadata();
            let counted =
                chunk.tallies().iter().filter_map(|tally| Some((metadata.event_type(tally.type_id)?, tally.count)));
            for (ty, count) in metadata.event_types().map(|ty| (ty, 0)).chain(counted) {
                *self.counts.entry(ty.name().into()).or_default() += count;
            }
        }
        Vec::new()
    }

    fn finish(&mut self) -> Vec<Finding> {
        self.requirements.iter().filter_map(|requirement| self.judge(requirement)).collect()
    }
}

//! What a rewrite reports.

use std::collections::BTreeMap;

/// What a rewrite did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The events that were written.
    pub events: u64,
    /// What the [`Edit`](super::Edit) did to the events of each type that has any, by its name.
    pub types: BTreeMap<String, Share>,
    /// The events that could not be written, by their type and the reason.
    pub dropped: BTreeMap<String, u64>,
    /// How many of those could not even be decoded.
    pub damaged: u64,
    /// What was changed so that readers accept it, and how often.
    pub mended: BTreeMap<String, u64>,
    /// Likewise, the changes that a reader of the input would not notice.
    pub tidied: BTreeMap<String, u64>,
}

/// The events of one type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Share {
    /// Those in the input.
    pub read: u64,
    /// Those that were not to be kept.
    pub removed: u64,
}

/// Beyond this many different entries, a list counts the rest together.
const ENTRIES: usize = 100;

pub(super) fn count(list: &mut BTreeMap<String, u64>, entry: String, times: u64) {
    let entry = if list.len() < ENTRIES || list.contains_key(&entry) { entry } else { "others".into() };
    *list.entry(entry).or_default() += times;
}

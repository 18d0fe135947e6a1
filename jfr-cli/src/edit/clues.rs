//! Rules out nearly every text before the patterns of a redactor are tried on it.

use aho_corasick::AhoCorasick;
use jfr_core::Text;

use super::redact::Redactor;

/// None if some pattern gives no clues.
pub struct Clues(Option<AhoCorasick>);

impl Clues {
    pub fn of(redactor: &Redactor) -> Self {
        let clues: Option<Vec<_>> = redactor.0.iter().map(|pattern| pattern.clues.as_ref()).collect();
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).prefilter(false);
        Self(clues.and_then(|clues| builder.build(clues.into_iter().flatten()).ok()))
    }

    /// Whether a pattern may match. Beyond ASCII, letter case is left to the patterns.
    #[inline]
    pub fn point_to(&self, text: Text<'_>) -> bool {
        self.0.as_ref().zip(text.as_ascii()).is_none_or(|(clues, bytes)| clues.is_match(bytes))
    }
}

/// A piece that every match of `literal` has, also in a symbol that is stored with `/` for each dot.
pub fn clue_to(literal: &str) -> String {
    const LONGEST: usize = 16;
    let piece = literal.split(|c: char| c == '.' || !c.is_ascii()).max_by_key(|piece| piece.len()).unwrap_or_default();
    piece[..piece.len().min(LONGEST)].into()
}

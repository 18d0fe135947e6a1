//! Rules out nearly every text before the patterns of a redactor are tried on it.

use aho_corasick::{AhoCorasick, MatchKind};
use jfr_core::Text;

use super::redact::Redactor;

/// From this length on, it pays to make a text lower case, so that vector instructions can search it.
const LONG: usize = 256;

/// The searchers of short texts and of long ones. None if some pattern gives no clues.
pub struct Clues(Option<(AhoCorasick, AhoCorasick)>);

impl Clues {
    pub fn of(redactor: &Redactor) -> Self {
        let searchers = |clues: Vec<&Vec<String>>| {
            let clues = || clues.iter().copied().flatten().map(|clue| clue.to_ascii_lowercase());
            let short = AhoCorasick::builder().ascii_case_insensitive(true).prefilter(false).build(clues());
            short.ok().zip(AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(clues()).ok())
        };
        Self(redactor.0.iter().map(|pattern| pattern.clues.as_ref()).collect::<Option<_>>().and_then(searchers))
    }

    /// Whether a pattern may match. Beyond ASCII, letter case is left to the patterns.
    #[inline]
    pub fn point_to(&self, text: Text<'_>) -> bool {
        self.0.as_ref().zip(text.as_ascii()).is_none_or(|((short, long), bytes)| match bytes.len() {
            ..LONG => short.is_match(bytes),
            _ => long.is_match(&bytes.to_ascii_lowercase()),
        })
    }
}

/// A piece that every match of `literal` has, also in a symbol that is stored with `/` for each dot.
pub fn clue_to(literal: &str) -> String {
    const LONGEST: usize = 16;
    let piece = literal.split(|c: char| c == '.' || !c.is_ascii()).max_by_key(|piece| piece.len()).unwrap_or_default();
    piece[..piece.len().min(LONGEST)].into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::redact::Pattern;

    #[test]
    fn a_clue_is_found_in_any_case_and_at_any_length() {
        let clues = Clues::of(&Redactor(vec![Pattern::first_group("(x)".parse().unwrap(), vec!["Zoe".into()])]));
        for padding in [0, LONG - 4, LONG, 100_000].map(|len| "-".repeat(len)) {
            assert!(clues.point_to(format!("{padding}zOE").as_str().into()));
            assert!(!clues.point_to(format!("zo{padding}-e").as_str().into()));
        }
    }
}

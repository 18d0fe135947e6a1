//! Rules out nearly every text before the patterns of a redactor are tried on it.

use aho_corasick::{AhoCorasick, packed};
use jfr_core::Text;

use super::redact::Redactor;

/// No clue is longer.
const LONGEST: usize = 16;

/// The letters beyond ASCII that a pattern takes for `k` and `s` if it ignores case.
const LOOKALIKES: [&str; 2] = ["\u{212a}", "\u{17f}"];

/// Searches text in lower case, which lets it use vector instructions. None if some pattern gives no clues.
pub struct Clues(Option<Searcher>);

impl Clues {
    pub fn of(redactor: &Redactor) -> Self {
        let searcher = |clues: Vec<&Vec<String>>| {
            let clues = clues.into_iter().flatten().map(|clue| clue.to_ascii_lowercase());
            Searcher::new(Vec::from_iter(clues.chain(LOOKALIKES.map(String::from))))
        };
        Self(redactor.0.iter().map(|pattern| pattern.clues.as_ref()).collect::<Option<_>>().and_then(searcher))
    }

    /// Whether a pattern may match.
    #[inline]
    pub fn point_to(&self, text: Text<'_>) -> bool {
        self.0.as_ref().is_none_or(|searcher| match text.as_ascii() {
            Some(bytes) => searcher.finds(bytes),
            None => searcher.finds(text.to_str().as_bytes()),
        })
    }
}

enum Searcher {
    Vectors(packed::Searcher),
    /// For very many clues, and for processors without the instructions.
    Automaton(AhoCorasick),
}

impl Searcher {
    fn new(clues: Vec<String>) -> Option<Self> {
        packed::Searcher::new(&clues).map(Self::Vectors).or_else(|| AhoCorasick::new(&clues).ok().map(Self::Automaton))
    }

    fn finds(&self, text: &[u8]) -> bool {
        const SHORT: usize = 128;
        const BLOCK: usize = 4096;
        if text.len() <= SHORT {
            return self.finds_in_block::<SHORT>(text);
        }
        let mut starts = (0..text.len()).step_by(BLOCK - LONGEST);
        starts.any(|start| self.finds_in_block::<BLOCK>(&text[start..text.len().min(start + BLOCK)]))
    }

    #[inline]
    fn finds_in_block<const N: usize>(&self, text: &[u8]) -> bool {
        /// A shorter text would be searched a byte at a time, so it is padded.
        const LEAST: usize = 48;
        let mut block = [0; N];
        block[..text.len()].copy_from_slice(text);
        let block = &mut block[..text.len().next_multiple_of(16).max(LEAST)];
        block.as_chunks_mut::<16>().0.iter_mut().for_each(|lane| lane.make_ascii_lowercase());
        match self {
            Self::Vectors(searcher) => searcher.find(block).is_some(),
            Self::Automaton(searcher) => searcher.is_match(&*block),
        }
    }
}

/// A piece that every match of `literal` has, also in a symbol that is stored with `/` for each dot.
pub fn clue_to(literal: &str) -> String {
    let piece = literal.split(|c: char| c == '.' || !c.is_ascii()).max_by_key(|piece| piece.len()).unwrap_or_default();
    piece[..piece.len().min(LONGEST)].into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::redact::Pattern;

    #[test]
    fn a_clue_is_found_in_any_case_and_at_any_length() {
        for others in [0, 500] {
            let words = (0..others).map(|nth| format!("word{nth}")).chain(["Zoe".into(), "ask".into()]).collect();
            let clues = Clues::of(&Redactor(vec![Pattern::first_group("(x)".parse().unwrap(), words)]));
            for len in (0..140).chain(4070..4100).chain([100_000]) {
                for padding in ["-".repeat(len), "é".repeat(len)] {
                    assert!(clues.point_to(format!("{padding}zOE").as_str().into()));
                    assert!(clues.point_to(format!("{padding}a\u{17f}k").as_str().into()));
                    assert!(!clues.point_to(format!("zo{padding}-e").as_str().into()));
                }
            }
        }
    }

    #[test]
    fn no_other_letter_passes_for_ascii() {
        let letter = regex::Regex::new("(?i)[a-z]").unwrap();
        let others: String = ('\u{80}'..=char::MAX).collect();
        assert_eq!(Vec::from_iter(letter.find_iter(&others).map(|hit| hit.as_str())), [LOOKALIKES[1], LOOKALIKES[0]]);
    }
}

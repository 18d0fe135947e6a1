//! Replaces the text that patterns match with a mark.

use std::borrow::Cow;
use std::ops::Range;

use regex::Regex;

/// As the JDK itself writes it.
pub const MARK: &str = "[REDACTED]";

/// For the names of classes and methods, where a bracket means an array.
const BARE_MARK: &str = "REDACTED";

/// A replacement can give a pattern a new edge to match at. Real ones settle at once.
const ROUNDS: usize = 8;

pub struct Pattern {
    regex: Regex,
    /// The group to replace; 0 is the whole match.
    group: usize,
    /// If they are known: texts of which each match holds one, in any letter case.
    pub(super) clues: Option<Vec<String>>,
}

impl Pattern {
    pub fn whole(regex: Regex) -> Self {
        Self { regex, group: 0, clues: None }
    }

    /// What stands around the first group only says where it counts.
    pub(super) fn first_group(regex: Regex, clues: Vec<String>) -> Self {
        Self { regex, group: 1, clues: Some(clues) }
    }

    fn find(&self, text: &str, found: &mut Vec<Range<usize>>) {
        if self.group == 0 {
            return found.extend(self.regex.find_iter(text).filter(|hit| !hit.is_empty()).map(|hit| hit.range()));
        }
        // From the group's end, since what follows it may also come before the next.
        let mut at = 0;
        while let Some(hit) = self.regex.captures_at(text, at).and_then(|groups| groups.get(self.group)) {
            found.push(hit.range());
            at = hit.end();
        }
    }
}

/// What a text is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// A name in Java code, which is stored as `java/util/Map` and shown as `java.util.Map`. Both spellings match.
    Symbol,
}

#[derive(Default)]
pub struct Redactor(pub Vec<Pattern>);

impl Redactor {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` if nothing matches.
    pub fn redact(&self, text: &str, kind: Kind) -> Option<String> {
        let mut found = self.find(text, kind);
        let mut redacted = (!found.is_empty()).then_some(Cow::Borrowed(text))?;
        for _ in 0..ROUNDS {
            redacted = replace(&redacted, found, if kind == Kind::Symbol { BARE_MARK } else { MARK }).into();
            found = self.left_in(&redacted, kind);
            if found.is_empty() {
                break;
            }
        }
        Some(redacted.into_owned())
    }

    /// The matches in redacted text, apart from those that reach into a mark.
    pub fn left_in(&self, text: &str, kind: Kind) -> Vec<Range<usize>> {
        let mut found = self.find(text, kind);
        if !found.is_empty() {
            // A type's name has `_` for the brackets.
            let wrapped = |at: usize| matches!(text.as_bytes().get(at), Some(b'[' | b']' | b'_'));
            let marks = text.match_indices(BARE_MARK).map(|(at, mark)| (at, at + mark.len()));
            let marks: Vec<_> = marks
                .map(|(start, end)| {
                    start - usize::from(wrapped(start.wrapping_sub(1)))..end + usize::from(wrapped(end))
                })
                .collect();
            found.retain(|hit| {
                marks.get(marks.partition_point(|mark| mark.end <= hit.start)).is_none_or(|mark| mark.start >= hit.end)
            });
        }
        found
    }

    fn find(&self, text: &str, kind: Kind) -> Vec<Range<usize>> {
        let shown = (kind == Kind::Symbol && text.contains('/')).then(|| text.replace('/', "."));
        let mut found = Vec::new();
        for text in [Some(text), shown.as_deref()].into_iter().flatten() {
            self.0
                .iter()
                .filter(|pattern| pattern.regex.is_match(text))
                .for_each(|pattern| pattern.find(text, &mut found));
        }
        found
    }
}

/// Matches that overlap or touch get one mark together.
fn replace(text: &str, mut found: Vec<Range<usize>>, mark: &str) -> String {
    found.sort_unstable_by_key(|hit| hit.start);
    let (mut redacted, mut done) = (String::with_capacity(text.len()), 0);
    for (nth, hit) in found.into_iter().enumerate() {
        if nth == 0 || hit.start > done {
            redacted.extend([&text[done..hit.start], mark]);
        }
        done = done.max(hit.end);
    }
    redacted + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redact(patterns: &[&str], text: &str, kind: Kind) -> String {
        let redactor = Redactor(patterns.iter().map(|pattern| Pattern::whole(pattern.parse().unwrap())).collect());
        let redacted = redactor.redact(text, kind).unwrap_or(text.into());
        assert!(redactor.left_in(&redacted, kind).is_empty());
        redacted
    }

    #[test]
    fn matches_become_marks() {
        assert_eq!(redact(&["ab", "bc"], "abc, ab and é", Kind::Plain), "[REDACTED], [REDACTED] and é");
        assert_eq!(redact(&["x*"], "no match", Kind::Plain), "no match");
        assert_eq!(redact(&[r"[A-Z\[]+"], "a KEY", Kind::Plain), "a [REDACTED]");
        assert_eq!(redact(&[r"foo|\bbar"], "foobar", Kind::Plain), "[REDACTED][REDACTED]");
        assert_eq!(redact(&[r"pw=\S+"], "pw=[REDACTED]x y", Kind::Plain), "[REDACTED] y");
    }

    #[test]
    fn a_class_matches_as_it_is_shown() {
        assert_eq!(redact(&[r"com\.acme"], "(Lcom/acme/Cart;)V", Kind::Symbol), "(LREDACTED/Cart;)V");
        assert_eq!(redact(&[r"com\.acme"], "com/acme", Kind::Plain), "com/acme");
    }
}

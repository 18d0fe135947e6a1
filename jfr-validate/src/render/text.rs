//! The form for people, and the phrases that the other forms share with it.

use std::fmt::Write;

use jfr_core::read::Piece;

use crate::{Finding, Impact, Readers, Report, Severity};

/// Each finding, then one line with the verdict and the predictions.
pub fn text(path: &str, report: &Report) -> String {
    let mut out = String::new();
    // Writing to memory does not fail.
    for finding in &report.findings {
        let _ = writeln!(out, "{}", details(path, finding));
    }
    out + &verdict(path, report) + "\n"
}

/// A finding in full, in several lines.
pub(super) fn details(path: &str, finding: &Finding) -> String {
    let mut out = format!("{}[{}]: {}\n", finding.severity, finding.rule.name, headline(finding));
    let _ = writeln!(out, "  at: {}, {}", printable(path), place(finding));
    out += &pieces(&finding.bytes, None);
    if finding.impact != Impact::NONE {
        let _ = writeln!(out, "  readers: {}", finding.impact);
    }
    let _ = writeln!(out, "  fix: {}", finding.rule.fix);
    out
}

/// A line for each piece: its offset, its bytes and their meaning. The one that holds `marked` has a `>`.
pub fn pieces(pieces: &[Piece], marked: Option<u64>) -> String {
    let hex = |piece: &Piece| {
        let bytes = piece.bytes.iter().map(|byte| format!("{byte:02x}"));
        bytes.chain((piece.len > piece.bytes.len()).then(|| "..".into())).collect::<Vec<_>>().join(" ")
    };
    let width = pieces.iter().map(|piece| hex(piece).len()).max().unwrap_or(0);
    let line = |piece: &Piece| {
        let holds = |at| (piece.offset.0..piece.offset.0 + piece.len as u64).contains(&at);
        let mark = if marked.is_some_and(holds) { '>' } else { ' ' };
        format!("{mark} {:>8} | {:width$} | {}\n", piece.offset.0, hex(piece), printable(&piece.meaning))
    };
    pieces.iter().map(line).collect()
}

/// The subject and what was found.
pub(super) fn headline(finding: &Finding) -> String {
    let subject = finding.subject.as_ref().map(|subject| format!("{subject}: ")).unwrap_or_default();
    printable(&(subject + &finding.message))
}

fn place(finding: &Finding) -> String {
    let chunk = finding.chunk.map(|chunk| format!("chunk {chunk}, ")).unwrap_or_default();
    let repeats = if finding.count > 1 { format!(" ({} times in all)", finding.count) } else { String::new() };
    format!("{chunk}offset {}{repeats}", finding.offset)
}

/// A finding in one line, for the forms that give its file, rule and severity apart.
pub(super) fn sentence(finding: &Finding) -> String {
    let readers = if finding.impact == Impact::NONE { String::new() } else { format!(" Readers: {}.", finding.impact) };
    format!("{}. At {}.{readers} Fix: {}", headline(finding), place(finding), finding.rule.fix)
}

pub(super) fn verdict(path: &str, report: &Report) -> String {
    let severities = [Severity::Error, Severity::Warning, Severity::Note];
    let found = severities.into_iter().filter(|severity| report.count(*severity) > 0);
    let found = found.map(|severity| format!(", {}", counted(report.count(severity) as u64, severity)));
    let found: String = found.chain((report.allowed > 0).then(|| format!(", {} allowed", report.allowed))).collect();
    let size = [(report.chunks, "chunk"), (report.events, "event"), (report.constants, "constant")];
    let size = size.map(|(count, noun)| counted(count, noun)).join(", ");
    let verdict = if report.is_valid() { "valid" } else { "invalid" };
    format!("{}: {verdict}{found} ({size}); {}", printable(path), predictions(report))
}

fn predictions(report: &Report) -> String {
    let sides = [("rejected", report.rejected_by), ("accepted", report.rejected_by.others())];
    let sides = sides.into_iter().filter(|(_, readers)| *readers != Readers::NONE);
    let sides: Vec<String> = sides.map(|(verb, readers)| format!("{verb} by {readers}")).collect();
    sides.join("; ") + if report.compressed { ", once unpacked" } else { "" }
}

fn counted(count: u64, noun: impl std::fmt::Display) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Text from a recording or a path, with `\u001b` and the like for whatever could forge a line, command a terminal or
/// a CI runner, reorder what is shown, or is not allowed in XML.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let first = text.len() - text.trim_start().len();
    for (at, c) in text.char_indices() {
        let is_special = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
        // Runners obey `##[` anywhere in a line, and `::` at its start.
        let is_command = (c == '[' && shown.ends_with("##")) || (at == first + 1 && text[first..].starts_with("::"));
        if c.is_control() || is_special || is_command {
            let _ = write!(shown, "\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_colons_that_start_the_line_are_a_command() {
        assert_eq!([" ::error a::b", ":a::", "a ##[b"].map(printable), [r" :\u003aerror a::b", ":a::", r"a ##\u005bb"]);
        // This never ends if each colon has the blanks searched again.
        let (blanks, colons) = (" ".repeat(1 << 20), ":".repeat(1 << 20));
        assert!(printable(&format!("{blanks}::{colons}")) == format!(r"{blanks}:\u003a{colons}"));
    }
}

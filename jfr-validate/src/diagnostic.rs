//! Rules, findings and reports: data only. [`render`](crate::render) shows them.

use std::fmt;

use jfr_core::model::FileOffset;

use crate::Impact;

/// How much a finding matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Worth knowing; the file is not at fault.
    Note,
    /// A defect that does no harm yet, or one that HotSpot's own files can have.
    Warning,
    /// A real reader rejects it, hangs on it, or silently loses or misreads data.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["note", "warning", "error"][*self as usize])
    }
}

/// One requirement on a recording.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// Stable across releases.
    pub name: &'static str,
    /// The usual severity. A finding has a lower one where nothing uses what is defective.
    pub severity: Severity,
    /// The usual impact. A finding has the one that its bytes have.
    pub impact: Impact,
    /// What is wrong.
    pub about: &'static str,
    /// How a writer avoids it.
    pub fix: &'static str,
}

/// A rule that is broken, at the first place where it is.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Finding {
    /// The rule.
    pub rule: &'static Rule,
    /// How much it matters here.
    pub severity: Severity,
    /// What it does to each reader here.
    pub impact: Impact,
    /// The chunk's position, from 0; none between chunks.
    pub chunk: Option<usize>,
    /// The byte; in compressed input, among the unpacked ones.
    pub offset: FileOffset,
    /// The type, pool or field concerned.
    pub subject: Option<String>,
    /// What was found. It may quote the recording, control characters included.
    pub message: String,
    /// How often the rule is broken for this subject.
    pub count: u64,
}

/// The outcome for one recording.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// The most severe first, then in file order.
    pub findings: Vec<Finding>,
    /// The chunks that could be read.
    pub chunks: u64,
    /// The events in them.
    pub events: u64,
    /// The constants in them.
    pub constants: u64,
}

impl Report {
    /// Whether there is no error.
    pub fn is_valid(&self) -> bool {
        self.count(Severity::Error) == 0
    }

    /// The number of findings of one severity, not counting repeats.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

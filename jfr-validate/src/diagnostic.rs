//! Rules, findings and reports: data only. [`render`](crate::render) shows them.

use std::fmt;

use jfr_core::Chunk;
use jfr_core::model::{ChunkOffset, FileOffset};
use jfr_core::read::Piece;

use crate::rules::file;
use crate::{Impact, Reader, Readers};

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
#[derive(Debug, Eq)]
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

impl Rule {
    /// A rule for a [`Check`](crate::Check) of your own. It harms no reader.
    pub const fn new(name: &'static str, severity: Severity, about: &'static str, fix: &'static str) -> Self {
        Self { name, severity, impact: Impact::NONE, about, fix }
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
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
    /// The bytes at `offset` and what they mean; empty if the finding is about none, or is one of very many.
    pub bytes: Vec<Piece>,
}

impl Finding {
    /// A finding about the file as a whole, with the rule's usual severity and impact.
    pub fn new(rule: &'static Rule, subject: Option<String>, message: String) -> Self {
        let (severity, impact, offset) = (rule.severity, rule.impact, FileOffset(0));
        Self { rule, severity, impact, chunk: None, offset, subject, message, count: 1, bytes: Vec::new() }
    }

    /// The same finding at a place in a chunk.
    #[must_use]
    pub fn at(self, chunk: &Chunk, offset: ChunkOffset) -> Self {
        Self { chunk: Some(chunk.index()), offset: chunk.file_offset(offset), ..self }
    }
}

/// The outcome for one recording.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// The most severe first, then in file order.
    pub findings: Vec<Finding>,
    /// The readers that are predicted to fail or hang; for compressed input, once it is unpacked.
    pub rejected_by: Readers,
    /// The findings that a [`Policy`](crate::Policy) has left out.
    pub allowed: usize,
    /// Whether the input is compressed.
    pub compressed: bool,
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

    /// Whether `reader` is predicted to get through the file without an error, though perhaps not with all its data.
    pub fn is_accepted_by(&self, reader: Reader) -> bool {
        !self.rejected_by.contains(reader)
    }

    /// The number of findings of one severity, not counting repeats.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    pub(crate) fn count_in(&mut self, chunk: &Chunk) {
        let events = chunk.tallies().iter().filter(|tally| tally.type_id.is_event());
        let pools = chunk.metadata().types().iter().map(|ty| &chunk.pools()[ty.index()]);
        self.chunks += 1;
        self.events += events.map(|tally| tally.count).sum::<u64>();
        self.constants += pools.map(|pool| pool.constants().len() as u64).sum::<u64>();
    }

    /// Draws the predictions from the findings, and puts those in order.
    pub(crate) fn concluded(mut self) -> Self {
        // Nothing can be promised for a file that was not judged in full.
        let failing =
            |finding: &Finding| if finding.rule == &file::LIMIT { Readers::ALL } else { finding.impact.failing() };
        self.rejected_by = self.findings.iter().flat_map(|finding| failing(finding).iter()).collect();
        self.sort();
        self
    }

    pub(crate) fn sort(&mut self) {
        self.findings.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.offset, finding.rule.name));
    }
}

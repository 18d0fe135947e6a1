//! Collects findings, and counts repeats in place of listing them.

use foldhash::HashMap;
use jfr_core::model::{ChunkHeader, ChunkOffset, Field, FileOffset, Type, TypeIndex};
use jfr_core::read::Anatomy;
use jfr_core::{Chunk, Error};

use crate::{Finding, Impact, Rule, Severity};

/// A rule, with the severity and impact that it has in one place.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Breach {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub impact: Impact,
}

impl From<&'static Rule> for Breach {
    fn from(rule: &'static Rule) -> Self {
        Self { rule, severity: rule.severity, impact: rule.impact }
    }
}

impl Rule {
    /// Broken, with another impact than the usual one.
    pub(crate) fn with(&'static self, impact: Impact) -> Breach {
        Breach { impact, ..self.into() }
    }

    /// Broken where it harms no reader yet.
    pub(crate) fn dormant(&'static self) -> Breach {
        Breach { rule: self, severity: self.severity.min(Severity::Warning), impact: Impact::NONE }
    }
}

impl Breach {
    fn key(&self) -> BreachKey {
        (std::ptr::from_ref(self.rule).addr(), self.severity, self.impact)
    }
}

type BreachKey = (usize, Severity, Impact);

/// What a finding is about, cheap enough to hash for every event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    Chunk,
    Type(TypeIndex),
    Field(TypeIndex, usize),
}

impl From<&Type> for Subject {
    fn from(ty: &Type) -> Self {
        Self::Type(ty.index())
    }
}

impl From<&Field> for Subject {
    fn from(field: &Field) -> Self {
        Self::Field(field.owner(), field.index())
    }
}

/// Enough of a text from the recording to recognise it.
pub(crate) fn excerpt(text: &str) -> String {
    const CHARACTERS: usize = 200;
    text.char_indices().nth(CHARACTERS).map_or_else(|| text.into(), |(end, _)| format!("{}...", &text[..end]))
}

#[derive(Default)]
pub(crate) struct Findings {
    list: Vec<Finding>,
    by_name: HashMap<(BreachKey, Option<String>), usize>,
    /// Valid only while all findings come from one chunk.
    by_subject: HashMap<(BreachKey, Subject), usize>,
    subjects_per_rule: HashMap<BreachKey, usize>,
}

impl Findings {
    /// Beyond this many subjects, a rule's findings are counted together.
    const SUBJECTS_PER_RULE: usize = 100;

    /// `message` runs only for the first of its kind.
    #[cold]
    pub fn add(
        &mut self,
        chunk: &Chunk,
        breach: impl Into<Breach>,
        subject: impl Into<Subject>,
        at: ChunkOffset,
        message: impl FnOnce() -> String,
    ) {
        let (breach, subject) = (breach.into(), subject.into());
        if let Some(&position) = self.by_subject.get(&(breach.key(), subject)) {
            self.list[position].count += 1;
            return;
        }
        let name = |ty| excerpt(chunk.metadata()[ty].name());
        let named = match subject {
            Subject::Chunk => None,
            Subject::Type(ty) => Some(name(ty)),
            Subject::Field(ty, index) => {
                Some(format!("{}.{}", name(ty), excerpt(chunk.metadata()[ty].fields()[index].name())))
            }
        };
        let position = self.push(finding(breach, Some(chunk.index()), chunk.file_offset(at), named, message()));
        self.by_subject.insert((breach.key(), subject), position);
    }

    /// What the decoder itself reported.
    pub fn add_error(&mut self, breach: Breach, error: &Error) {
        let (offset, subject) = (error.offset().unwrap_or_default(), error.subject().map(excerpt));
        self.push(finding(breach, error.chunk(), offset, subject, error.kind().to_string()));
    }

    pub fn push(&mut self, mut finding: Finding) -> usize {
        let breach = Breach { rule: finding.rule, severity: finding.severity, impact: finding.impact }.key();
        let mut key = (breach, finding.subject.clone());
        if !self.by_name.contains_key(&key) {
            let subjects = self.subjects_per_rule.entry(breach).or_default();
            *subjects += 1;
            if *subjects > Self::SUBJECTS_PER_RULE {
                (key.1, finding.subject) = (None, None);
            }
        }
        let position = *self.by_name.entry(key).or_insert(self.list.len());
        match self.list.get_mut(position) {
            None => self.list.push(finding),
            Some(known) => {
                let count = known.count + finding.count;
                // Threads finish in any order; the report must not depend on that.
                if finding.offset < known.offset {
                    *known = finding;
                }
                known.count = count;
            }
        }
        position
    }

    pub fn merge(&mut self, other: Self) {
        other.list.into_iter().for_each(|finding| _ = self.push(finding));
    }

    pub fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.list.iter()
    }

    pub fn has_errors(&self) -> bool {
        self.iter().any(|finding| finding.severity == Severity::Error)
    }

    /// Changes the findings, and counts together those that have become alike.
    pub fn revise(&mut self, mut change: impl FnMut(&mut Finding)) {
        for mut finding in std::mem::take(self).list {
            change(&mut finding);
            self.push(finding);
        }
    }

    /// Gives the findings their bytes. Finding those may take a pass over the chunk, so only the first ones get them.
    pub fn show_bytes(&mut self, anatomy: Anatomy<'_>) {
        const FINDINGS: usize = 64;
        const BYTES: usize = 24;
        const PIECES: usize = 5;
        for finding in self.list.iter_mut().take(FINDINGS) {
            let in_header = finding.offset.0.wrapping_sub(anatomy.offset().0) < ChunkHeader::SIZE as u64;
            finding.bytes = anatomy.pieces(finding.offset, 0, if in_header { 0 } else { BYTES });
            // What is cut short is reported where its bytes end.
            if finding.bytes.is_empty() {
                finding.bytes = anatomy.pieces(FileOffset(finding.offset.0.saturating_sub(1)), 0, 0);
            }
            finding.bytes.truncate(PIECES);
        }
    }

    pub fn into_list(self) -> Vec<Finding> {
        self.list
    }
}

pub(crate) fn finding(
    Breach { rule, severity, impact }: Breach,
    chunk: Option<usize>,
    offset: FileOffset,
    subject: Option<String>,
    message: String,
) -> Finding {
    Finding { severity, impact, chunk, offset, ..Finding::new(rule, subject, message) }
}

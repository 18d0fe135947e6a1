//! Collects findings, and counts repeats in place of listing them.

use foldhash::HashMap;
use jfr_core::model::{ChunkOffset, Field, Type, TypeIndex};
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

    pub fn into_sorted(mut self) -> Vec<Finding> {
        self.list.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.offset, finding.rule.name));
        self.list
    }
}

pub(crate) fn finding(
    Breach { rule, severity, impact }: Breach,
    chunk: Option<usize>,
    offset: jfr_core::model::FileOffset,
    subject: Option<String>,
    message: String,
) -> Finding {
    Finding { rule, severity, impact, chunk, offset, subject, message, count: 1 }
}

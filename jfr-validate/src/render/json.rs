//! The form for programs.

use serde::{Serialize, Serializer};

use super::Outcome;
use crate::{Effect, Finding, Reader};

/// One document for all inputs.
pub fn json(outcomes: &[Outcome]) -> String {
    pretty(&Document { files: outcomes.iter().map(File::new).collect() })
}

pub(super) fn pretty(document: &impl Serialize) -> String {
    serde_json::to_string_pretty(document).expect("every key is a string") + "\n"
}

#[derive(Serialize)]
struct Document<'a> {
    files: Vec<File<'a>>,
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a str,
    valid: bool,
    readers: ByReader,
    findings: Vec<Entry<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

impl<'a> File<'a> {
    fn new(Outcome { path, report }: &'a Outcome) -> Self {
        let (error, report) = (report.as_ref().err().map(String::as_str), report.as_ref().ok());
        let accepts = |reader| report.is_some_and(|report| report.is_accepted_by(reader));
        Self {
            path,
            valid: report.is_some_and(|report| report.is_valid()),
            readers: ByReader(Reader::ALL.map(|reader| Some(if accepts(reader) { "accepts" } else { "rejects" }))),
            findings: report.iter().flat_map(|report| &report.findings).map(Entry::new).collect(),
            error,
        }
    }
}

#[derive(Serialize)]
struct Entry<'a> {
    rule: &'a str,
    severity: String,
    message: &'a str,
    subject: Option<&'a str>,
    chunk: Option<usize>,
    offset: u64,
    count: u64,
    readers: ByReader,
    fix: &'a str,
}

impl<'a> Entry<'a> {
    fn new(finding: &'a Finding) -> Self {
        Self {
            rule: finding.rule.name,
            severity: finding.severity.to_string(),
            message: &finding.message,
            subject: finding.subject.as_deref(),
            chunk: finding.chunk,
            offset: finding.offset.0,
            count: finding.count,
            readers: ByReader(Reader::ALL.map(|reader| finding.impact.on(reader).map(Effect::name))),
            fix: finding.rule.fix,
        }
    }
}

/// An object with the readers in their own order, and without those that have no word.
struct ByReader([Option<&'static str>; Reader::ALL.len()]);

impl Serialize for ByReader {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer
            .collect_map(Reader::ALL.into_iter().zip(self.0).filter_map(|(reader, word)| Some((reader.name(), word?))))
    }
}

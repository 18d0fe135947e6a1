//! Which findings fail a file.

use crate::{Finding, Impact, Readers, Report, Rule, Severity};

/// A user's changes to the usual severities. Predictions stay as they are.
#[derive(Debug, Clone)]
pub struct Policy {
    /// A finding that harms only other readers becomes a note.
    pub readers: Readers,
    /// Their findings are left out.
    pub allow: Vec<&'static Rule>,
    /// Their findings are errors, whichever readers they harm.
    pub deny: Vec<&'static Rule>,
    /// Warnings become errors.
    pub strict: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self { readers: Readers::ALL, allow: Vec::new(), deny: Vec::new(), strict: false }
    }
}

impl Policy {
    /// The report with this policy's severities.
    pub fn apply(&self, mut report: Report) -> Report {
        let before = report.findings.len();
        report.findings.retain(|finding| !self.allow.contains(&finding.rule));
        report.allowed += before - report.findings.len();
        report.findings.iter_mut().for_each(|finding| finding.severity = self.severity(finding));
        report.sort();
        report
    }

    fn severity(&self, finding: &Finding) -> Severity {
        // A defect that harms no reader yet concerns those that it would.
        let concerned = if finding.impact == Impact::NONE { finding.rule.impact } else { finding.impact };
        match finding.severity {
            _ if self.deny.contains(&finding.rule) => Severity::Error,
            _ if concerned != Impact::NONE && concerned.only(self.readers) == Impact::NONE => Severity::Note,
            Severity::Warning if self.strict => Severity::Error,
            severity => severity,
        }
    }
}

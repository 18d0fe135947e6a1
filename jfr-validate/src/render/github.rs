//! Workflow commands, which GitHub Actions shows as annotations.

use super::Outcome;
use super::text::{printable, sentence, verdict};
use crate::Severity;

/// An annotation for each finding, then the verdict as a plain line.
pub fn github(Outcome { path, report }: &Outcome) -> String {
    let report = match report {
        Ok(report) => report,
        Err(why) => return command(Severity::Error, path, "not checked", &printable(why)),
    };
    let commands =
        report.findings.iter().map(|finding| command(finding.severity, path, finding.rule.name, &sentence(finding)));
    commands.collect::<String>() + &verdict(path, report) + "\n"
}

/// `message` must be printable already, and so has no line ends.
fn command(severity: Severity, path: &str, title: &str, message: &str) -> String {
    let level = if severity == Severity::Note { "notice".into() } else { severity.to_string() };
    let data = |text: &str| text.replace('%', "%25");
    let property = |text: &str| data(&printable(text)).replace(':', "%3A").replace(',', "%2C");
    // The log shows the message alone, so that names the file too.
    format!(
        "::{level} file={},title={}::{}: {}\n",
        property(path),
        property(title),
        data(&printable(path)),
        data(message)
    )
}

//! SARIF 2.1.0, for code-scanning services.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::text::{printable, sentence};
use super::{Outcome, json};
use crate::{Finding, Report, Rule};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// One run for all inputs. An input that could not be checked is a notification of the tool's.
pub fn sarif(outcomes: &[Outcome]) -> String {
    let (mut rules, mut results, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for Outcome { path, report } in outcomes {
        match report {
            Ok(report) => results.extend(report.findings.iter().map(|finding| {
                rules.extend((!rules.contains(&finding.rule)).then_some(finding.rule));
                result(path, report, finding)
            })),
            Err(why) => {
                failures.push(
                    json!({"level": "error", "message": message(&printable(why)), "locations": [location(path)]}),
                );
            }
        }
    }
    let rules: Vec<Value> = rules.into_iter().map(descriptor).collect();
    json::pretty(&json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "jfrtool", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": failures.is_empty(), "toolExecutionNotifications": failures}],
            "results": results,
        }],
    }))
}

fn descriptor(rule: &Rule) -> Value {
    json!({
        "id": rule.name,
        "shortDescription": {"text": rule.about},
        "help": {"text": rule.fix},
        "defaultConfiguration": {"level": rule.severity.to_string()},
    })
}

fn result(path: &str, report: &Report, finding: &Finding) -> Value {
    let mut location = location(path);
    // In a compressed file, offsets count bytes that the artifact does not have.
    if !report.compressed {
        let len = finding.bytes.first().filter(|piece| piece.offset == finding.offset).map_or(0, |piece| piece.len);
        location["physicalLocation"]["region"] = json!({"byteOffset": finding.offset.0, "byteLength": len});
    }
    json!({
        "ruleId": finding.rule.name,
        "level": finding.severity.to_string(),
        "message": message(&sentence(finding)),
        "locations": [location],
        "occurrenceCount": finding.count,
    })
}

fn location(path: &str) -> Value {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    json!({"physicalLocation": {"artifactLocation": {"uri": format!("{scheme}{}", utf8_percent_encode(path, ESCAPED_IN_URI))}}})
}

/// In a message, brackets would make a link and braces a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")})
}

//! The manual's page of rules, made from the rules themselves.

use std::fmt::Write;

use crate::{Impact, rules};

/// The content of `docs/rules.md`.
pub fn rule_reference() -> String {
    let mut page = String::from(
        "# Rules\n\n\
         <!-- Made from jfr-validate/src/rules. `UPDATE=1 cargo test -p jfr-validate` rewrites it. -->\n\n\
         The rules of [`jfrtool validate`](validate.md), with their usual severity and effect. A finding states those\n\
         that apply to its own bytes.\n",
    );
    // Writing to memory does not fail.
    for (family, rules) in rules::families() {
        let _ = write!(
            page,
            "\n## {family}\n\n| Rule | Severity | What is wrong | Readers | Fix |\n|---|---|---|---|---|\n"
        );
        for rule in rules {
            let impact = if rule.impact == Impact::NONE { "-".into() } else { rule.impact.to_string() };
            let _ =
                writeln!(page, "| `{}` | {} | {} | {impact} | {} |", rule.name, rule.severity, rule.about, rule.fix);
        }
    }
    page
}

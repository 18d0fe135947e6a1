//! The rules as `jfrtool explain` and the manual show them, made from the rules themselves.

use std::fmt::Write;

use crate::{Impact, Rule, rules};

/// The content of `docs/rules.md`.
pub fn rule_reference() -> String {
    let mut page = String::from(
        "# Rules\n\n\
         <!-- Made from jfr-validate/src/rules. `UPDATE=1 cargo test -p jfr-validate` rewrites it. -->\n\n\
         The rules of [`jfrtool validate`](validate.md), with their usual severity and effect. A finding states those\n\
         that apply to its own bytes. `jfrtool explain RULE` shows the same text.\n",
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

/// Every rule by family, each with its severity and first sentence.
pub fn rule_list() -> String {
    let width = rules::all().map(|rule| rule.name.len()).max().unwrap_or(0);
    let line = |rule: &&Rule| {
        let sentence = rule.about.split_inclusive(". ").next().unwrap_or_default().trim_end();
        format!("  {:width$}  {:7}  {sentence}\n", rule.name, rule.severity.to_string())
    };
    let families =
        rules::families().map(|(family, rules)| format!("{family}\n{}", String::from_iter(rules.iter().map(line))));
    families.join("\n")
}

/// All that is known of one rule.
pub fn explanation(rule: &Rule) -> String {
    let readers = if rule.impact == Impact::NONE { String::new() } else { format!("  readers: {}\n", rule.impact) };
    format!("{}[{}]: {}\n{readers}  fix: {}\n", rule.severity, rule.name, rule.about, rule.fix)
}

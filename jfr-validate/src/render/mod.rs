//! Reports and rules as text. Rules produce data only; each form of output is a renderer here.

mod github;
mod json;
mod junit;
mod reference;
mod sarif;
mod text;

pub use github::github;
pub use json::json;
pub use junit::junit;
pub use reference::{explanation, rule_list, rule_reference};
pub use sarif::sarif;
pub use text::{pieces, printable, text};

use crate::Report;

/// What came of checking one input.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// The input's name.
    pub path: String,
    /// The report, or why the input could not be checked.
    pub report: Result<Report, String>,
}

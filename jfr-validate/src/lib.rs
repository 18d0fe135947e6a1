//! Judges Java Flight Recorder files by what the real readers require.
//!
//! ```
//! use jfr_core::source::Source;
//!
//! let report = jfr_validate::validate(Source::open("../testdata/jdk25.jfr")?)?;
//! for finding in &report.findings {
//!     println!("{}[{}]: {}", finding.severity, finding.rule.name, finding.message);
//! }
//! assert!(report.is_valid());
//! # Ok::<(), jfr_core::Error>(())
//! ```
//!
//! Every event and constant is decoded, by [`jfr_core`]'s decoder, and every reference is checked. The [`rules`] judge
//! what the decoder meets; each [`Finding`] says which readers it harms, and the [`Report`] which will fail. A
//! [`Check`] adds findings of your own, and a [`Policy`] changes which of them fail a file.

mod diagnostic;
mod drift;
mod findings;
mod policy;
mod readers;
pub mod render;
pub mod repair;
mod replay;
pub mod rules;
pub mod snapshot;
mod validator;

pub use diagnostic::{Finding, Report, Rule, Severity};
pub use drift::Drift;
pub use policy::Policy;
pub use readers::{Effect, Impact, Reader, Readers};
pub use validator::{Check, validate, validate_with};

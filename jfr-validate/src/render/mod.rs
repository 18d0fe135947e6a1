//! Reports and rules as text. Rules produce data only; each form of output is a renderer here.

mod reference;
mod text;

pub use reference::rule_reference;
pub use text::text;

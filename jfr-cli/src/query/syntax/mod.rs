//! The query language: its text, its tree, and mistakes in it.

mod lexer;
mod mistake;
mod parser;
mod tree;

pub use mistake::{Mistake, Span};
pub use parser::{parse_condition, parse_statement};
pub use tree::*;

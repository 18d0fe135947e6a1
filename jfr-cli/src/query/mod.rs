//! The engine under `view`, `query` and `print --where`.
//!
//! A query's text becomes a tree (`syntax`) and then a `plan`. Workers tie the plan to each chunk's types and read its
//! events (`input`), `gather` rows or groups, and `run` merges those in file order. Only then are all types known, so
//! that `table` can check the query against them, and `render` can write the result. A view is a query in `views`.
//! Rows that would take much memory `spill` into a file as sorted runs, which `merge` reads back.

mod aggregate;
mod cell;
pub(crate) mod census;
mod eval;
mod gather;
mod input;
mod lexicon;
mod merge;
mod plan;
pub(crate) mod render;
mod rows;
pub(crate) mod run;
mod shape;
pub(crate) mod sieve;
mod spill;
pub(crate) mod syntax;
pub(crate) mod table;
pub mod time;
pub(crate) mod views;

use jfr_core::Chunk;

pub use render::Format;
pub use syntax::Mistake;

/// Answers a query from the events of one chunk, for the fuzzer. `SHOW` gives nothing.
///
/// # Errors
/// If the query has a mistake.
pub fn answer(query: &str, chunk: &Chunk, format: Format) -> Result<Vec<u8>, Mistake> {
    let mut out = Vec::new();
    if let syntax::Statement::Select(query) = syntax::parse_statement(query)? {
        let options = render::Options { format, ..Default::default() };
        let mut search = run::Search::new(*query, options.dialect(false, false))?;
        search.add_chunk(chunk);
        options.write(&mut out, &search.into_table()?, None).expect("writing to memory does not fail");
    }
    Ok(out)
}

//! Writes a result as a table for people, or as JSON or CSV for programs.

mod data;
mod grid;
mod text;

use std::io::{self, Write};

use rayon::prelude::*;

pub use grid::{form, in_columns};

use super::table::Table;

/// How a result is written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Columns of rounded values with their units
    #[default]
    Table,
    /// An array with an object for each row; spans are in nanoseconds
    Json,
    /// A line of headings and one for each row; spans are in nanoseconds
    Csv,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Truncate {
    Beginning,
    End,
}

#[derive(Debug, Clone, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// The output's format
    #[arg(long, value_enum, default_value_t, ignore_case = true, overrides_with = "format")]
    pub format: Format,

    /// The table's width in characters [default: as its content needs]
    #[arg(long, value_parser = clap::value_parser!(u32).range(..=100_000), overrides_with = "width")]
    pub width: Option<u32>,

    /// Where text is cut that does not fit its cell [default: end]
    #[arg(long, value_enum, value_name = "MODE", ignore_case = true, overrides_with = "truncate")]
    pub truncate: Option<Truncate>,

    /// The most lines in a cell; a stack shows a frame on each [default: 1, or as the view says]
    #[arg(long, value_name = "LINES", overrides_with = "cell_height")]
    pub cell_height: Option<u32>,

    /// Whether each heading has its field's name under it.
    #[arg(skip)]
    pub shows_paths: bool,
}

impl Options {
    pub fn write(&self, out: &mut impl Write, table: &Table, title: Option<&str>) -> io::Result<()> {
        match self.format {
            Format::Table => grid::table(out, table, title, self),
            Format::Json => data::json(out, table),
            Format::Csv => data::csv(out, table),
        }
    }
}

/// Makes the text of the rows on all threads, and writes it in order. `row` gets the row's number in the result.
fn write_rows<S: Default>(
    out: &mut impl Write,
    table: &Table,
    row: impl Fn(&mut Vec<u8>, &mut S, usize) + Sync,
) -> io::Result<()> {
    const BLOCK: usize = 1024;
    let block = |start: usize| {
        let (mut text, mut scratch) = (Vec::new(), S::default());
        (start..table.shown.len().min(start + BLOCK)).for_each(|number| row(&mut text, &mut scratch, number));
        text
    };
    let starts: Vec<usize> = (0..table.shown.len()).step_by(BLOCK).collect();
    for starts in starts.chunks(8 * rayon::current_num_threads()) {
        let texts: Vec<Vec<u8>> = starts.par_iter().map(|start| block(*start)).collect();
        texts.iter().try_for_each(|text| out.write_all(text))?;
    }
    Ok(())
}

//! Writes a result as a table for people, or as JSON or CSV for programs.

mod data;
mod form;
mod grid;
mod listing;
mod text;

use std::io::{self, Write};

use rayon::prelude::*;

pub use form::form;
pub use listing::in_columns;

use super::plan::Dialect;
use super::table::{Row, Table};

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
    /// The conventions of a query that is written so. `mimics_jdk` holds only for tables.
    pub fn dialect(&self, is_view: bool, mimics_jdk: bool) -> Dialect {
        let is_table = self.format == Format::Table;
        let frames = is_table.then(|| self.cell_height.unwrap_or(1).max(1) as usize);
        Dialect { is_view, mimics_jdk: mimics_jdk && is_table, frames }
    }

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
    row: impl Fn(&mut Vec<u8>, &mut S, usize, Row<'_>) + Sync,
) -> io::Result<()> {
    /// A row's text ranges from a few bytes to megabytes, so blocks are sized by those before.
    const BLOCK_BYTES: usize = 256 << 10;

    let (mut done, mut size) = (0, 16);
    table.each_batch(table.shown, |mut rows| {
        while let Some(round) = rows.split_off(..rows.len().min(size * 4 * rayon::current_num_threads()))
            && !round.is_empty()
        {
            let block = |(nth, rows): (usize, &[Row<'_>])| {
                let (mut text, mut scratch) = (Vec::new(), S::default());
                (done + nth * size..).zip(rows).for_each(|(number, own)| row(&mut text, &mut scratch, number, *own));
                text
            };
            let texts: Vec<Vec<u8>> = round.par_chunks(size).enumerate().map(block).collect();
            texts.iter().try_for_each(|text| out.write_all(text))?;
            let largest = texts.iter().map(Vec::len).fold(1, usize::max);
            (done, size) = (done + round.len(), (size.min(round.len()) * BLOCK_BYTES / largest).clamp(1, 4 * size));
        }
        Ok(())
    })
}

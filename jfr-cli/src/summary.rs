//! The table of `summary`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

use foldhash::HashMap;
use jfr_core::model::{ChunkHeader, Metadata, TypeId};
use jfr_core::read::Outline;
use jfr_core::source::Source;
use jfr_core::{Error, ErrorKind, limits};

use crate::java::time::LocalTime;
use crate::progress::Progress;

#[derive(Default)]
pub struct Summary {
    first: Option<ChunkHeader>,
    chunks: u64,
    duration_nanos: i128,
    /// By name, since ids mean nothing outside their chunk. A class that several loaders define has several rows.
    rows: HashMap<String, Vec<Row>>,
    /// For each event type of `types`, which row of its name is its own.
    row_of: HashMap<TypeId, usize>,
    name_width: usize,
    types: Option<Arc<Metadata>>,
    problems: Vec<Error>,
}

#[derive(Default)]
struct Row {
    /// The id that it stood for last.
    id: TypeId,
    count: u64,
    bytes: u64,
}

impl Summary {
    pub fn of(source: Result<Source, Error>, progress: &Progress) -> Self {
        let mut source = match source {
            Ok(source) => source,
            Err(error) => return Self { problems: vec![error], ..Self::default() },
        };
        let mut summary = Self::default();
        for (outline, stored) in source.outlines() {
            match outline {
                Ok(outline) => summary.add(outline),
                Err(problems) => summary.problems.extend(problems),
            }
            summary.problems.truncate(limits::PROBLEMS_PER_CHUNK);
            progress.advance(stored);
        }
        summary
    }

    pub fn problems(&self) -> &[Error] {
        &self.problems
    }

    fn add(&mut self, Outline { header, metadata, tallies, problems, .. }: Outline) {
        // Events of undeclared types get a row of their own, so the summary loses nothing by them.
        let is_loss = |problem: &Error| !matches!(problem.kind(), ErrorKind::UndeclaredEventType { .. });
        self.problems.extend(problems.into_iter().filter(is_loss));
        let prefix = if self.first.get_or_insert(header).version.major == 1 { "com.oracle.jdk" } else { "jdk" };
        let (metadata_row, checkpoint_row) = (format!("{prefix}.Metadata"), format!("{prefix}.Checkpoint"));
        self.chunks += 1;
        self.duration_nanos += header.duration().as_nanos();

        if !self.types.as_ref().is_some_and(|types| Arc::ptr_eq(types, &metadata)) {
            self.assign_rows(&metadata);
            self.row(metadata_row.clone(), 0);
            self.row(checkpoint_row.clone(), 0);
        }
        for tally in tallies {
            let name = match (tally.type_id, metadata.event_type(tally.type_id)) {
                (TypeId::METADATA, _) => metadata_row.clone(),
                (TypeId::CHECKPOINT, _) => checkpoint_row.clone(),
                (_, Some(ty)) => ty.name().into(),
                (id, None) => format!("{} (missing event metadata)", id.0 as i64),
            };
            let row = self.row(name, self.row_of.get(&tally.type_id).copied().unwrap_or(0));
            row.count += tally.count;
            row.bytes += tally.bytes;
        }
        self.types = Some(metadata);
    }

    /// A type keeps its row while its id stays, and otherwise takes over a row of its name that no type has kept.
    fn assign_rows(&mut self, metadata: &Metadata) {
        let mut ids_by_name: HashMap<&str, BTreeSet<TypeId>> = HashMap::default();
        for ty in metadata.event_types() {
            ids_by_name.entry(ty.name()).or_default().insert(ty.id());
        }
        self.row_of.clear();
        for (name, mut ids) in ids_by_name {
            self.name_width = self.name_width.max(width(name));
            let rows = self.rows.entry(name.into()).or_default();
            let free: Vec<usize> = (0..rows.len()).filter(|&nth| !ids.remove(&rows[nth].id)).collect();
            let kept = rows.iter().enumerate().filter(|(nth, _)| free.binary_search(nth).is_err());
            self.row_of.extend(kept.map(|(nth, row)| (row.id, nth)));
            for (id, nth) in ids.into_iter().zip(free.into_iter().chain(rows.len()..)) {
                rows.resize_with(rows.len().max(nth + 1), Row::default);
                rows[nth].id = id;
                self.row_of.insert(id, nth);
            }
        }
    }

    fn row(&mut self, name: String, nth: usize) -> &mut Row {
        let rows = self.rows.entry(name).or_default();
        rows.resize_with(rows.len().max(nth + 1), Row::default);
        &mut rows[nth]
    }

    /// The JDK's layout; `None` if no chunk could be read.
    pub fn table(&self) -> Option<String> {
        const TITLE: &str = " Event Type";
        const COLUMNS: &str = "      Count  Size (bytes) ";
        /// One absurd name must not pad every row.
        const WIDEST: usize = 1000;

        let first = self.first?;
        let mut start = Vec::new();
        LocalTime::new(first.start(), 0).write_to_the_second(&mut start);
        let name_width = self.name_width.clamp(TITLE.len(), WIDEST);
        let mut table = format!(
            "\n Version: {}\n Chunks: {}\n Start: {} (UTC)\n Duration: {} s\n\n{TITLE:name_width$}{COLUMNS}\n{}\n",
            first.version,
            self.chunks,
            String::from_utf8_lossy(&start),
            (self.duration_nanos + 500_000_000) / 1_000_000_000,
            "=".repeat(name_width + COLUMNS.len()),
        );
        let mut rows: Vec<_> =
            self.rows.iter().flat_map(|(name, rows)| rows.iter().map(move |row| (name, row))).collect();
        rows.sort_by(|a, b| b.1.count.cmp(&a.1.count).then_with(|| a.0.encode_utf16().cmp(b.0.encode_utf16())));
        for (name, row) in rows {
            let padding = name_width.saturating_sub(width(name));
            // Writing to memory does not fail.
            let _ = writeln!(table, " {name}{:padding$}{:10}  {:12}", "", row.count, row.bytes);
        }
        Some(table)
    }
}

/// As Java measures it.
fn width(name: &str) -> usize {
    name.encode_utf16().count()
}

//! Each chunk's header, and where the bytes go.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use jfr_core::Chunk;
use jfr_core::model::{ChunkHeader, FileOffset};
use jfr_validate::render::{pieces, printable};

use super::{Part, View, sized_pools};

const DAMAGED: (&str, &str) = ("other", "damaged or stray bytes");

#[derive(Default)]
pub struct Overview {
    /// The count and the bytes, by kind and name.
    rows: BTreeMap<(&'static str, String), (u64, u64)>,
    /// Where bytes outside any chunk started. They end where the next part starts.
    stray_from: Option<FileOffset>,
}

impl Overview {
    fn add(&mut self, (kind, name): (&'static str, &str), count: u64, bytes: u64) {
        if count > 0 || bytes > 0 {
            let row = self.rows.entry((kind, name.into())).or_default();
            *row = (row.0 + count, row.1 + bytes);
        }
    }

    fn end_stray(&mut self, at: FileOffset) {
        if let Some(start) = self.stray_from.take() {
            self.add(DAMAGED, 0, at.0.saturating_sub(start.0));
        }
    }

    /// Returns the bytes that are in records.
    fn add_records(&mut self, part: &Part, chunk: &Chunk) -> u64 {
        let mut in_pools = 0;
        for (pool, size) in chunk.pools().checkpoints().iter().flat_map(sized_pools) {
            self.add(("pool", &printable(chunk.metadata()[pool.ty].name())), pool.constants.len() as u64, size);
            in_pools += size;
        }
        for tally in chunk.tallies() {
            match tally.type_id.0 {
                0 => self.add(("other", "metadata"), tally.count, tally.bytes),
                1 => self.add(
                    ("other", "checkpoints, less their pools"),
                    tally.count,
                    tally.bytes.saturating_sub(in_pools),
                ),
                _ => self.add(("event", &part.record_name(tally.type_id)), tally.count, tally.bytes),
            }
        }
        chunk.tallies().iter().map(|tally| tally.bytes).sum()
    }
}

impl View for Overview {
    fn show(&mut self, part: &Part, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", part.title())?;
        if let Some(anatomy) = part.anatomy() {
            write!(out, "{}", pieces(&anatomy.pieces(part.offset(), 0, ChunkHeader::SIZE), None))?;
        }
        self.end_stray(part.offset());
        let Some(len) = part.len() else {
            self.stray_from = Some(part.offset());
            return writeln!(out);
        };
        self.add(("other", "chunk headers"), 1, ChunkHeader::SIZE as u64);
        let mut in_records = 0;
        if let Ok(chunk) = &part.chunk {
            in_records = self.add_records(part, chunk);
            let (record, types) = (chunk.metadata_record(), chunk.metadata().types().len());
            let (start, id) = (part.file_offset(record.start), chunk.metadata_id());
            writeln!(out, "  metadata at {start}, {} bytes: id {id}, {types} types", record.size())?;
            let checkpoints = chunk.pools().checkpoints();
            let linked = checkpoints.iter().filter(|checkpoint| checkpoint.linked).count();
            writeln!(out, "  checkpoints: {linked} on the chain, {} off it", checkpoints.len() - linked)?;
        }
        self.add(DAMAGED, 0, ((len - ChunkHeader::SIZE) as u64).saturating_sub(in_records));
        writeln!(out)
    }

    fn finish(&mut self, end: FileOffset, out: &mut dyn Write) -> io::Result<()> {
        self.end_stray(end);
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_key(|(_, (_, bytes))| Reverse(*bytes));
        let total: u64 = rows.iter().map(|(_, (_, bytes))| bytes).sum();
        writeln!(out, "{:>12} {:>6} {:>10}  kind   name", "bytes", "share", "count")?;
        for ((kind, name), (count, bytes)) in rows {
            writeln!(out, "{bytes:>12} {:>5.1}% {count:>10}  {kind:5}  {name}", 100.0 * *bytes as f64 / total as f64)?;
        }
        writeln!(out, "{total:>12} in all")
    }
}

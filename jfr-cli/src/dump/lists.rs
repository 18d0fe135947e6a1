//! The records, and the checkpoint chain.

use std::io::{self, Write};

use jfr_core::model::{ChunkHeader, ChunkOffset};
use jfr_core::read::Stretch;
use jfr_validate::render::printable;

use super::{Part, View, sized_pools};

pub struct Records;

impl View for Records {
    fn show(&mut self, part: &Part, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", part.title())?;
        let Some(len) = part.len() else { return Ok(()) };
        writeln!(out, "{:>12} {:>10}  type", "offset", "bytes")?;
        let mut line = |start: usize, end: usize, name: &str| match end.saturating_sub(start) {
            0 => Ok(()),
            size => writeln!(out, "{:>12} {size:>10}  {name}", part.file_offset(ChunkOffset(start as u32))),
        };
        let unread = part.unread.as_ref().and_then(Stretch::records).into_iter().flatten();
        let mut at = ChunkHeader::SIZE;
        line(0, at, "(header)")?;
        for record in part.chunk.iter().flat_map(|chunk| chunk.records()).chain(unread) {
            line(at, record.start.get(), "(in no record)")?;
            line(record.start.get(), record.end.get(), &part.record_name(record.type_id))?;
            at = record.end.get();
        }
        line(at, len, "(in no record)")
    }
}

pub struct Checkpoints;

impl View for Checkpoints {
    fn show(&mut self, part: &Part, out: &mut dyn Write) -> io::Result<()> {
        const KINDS: [(u8, &str); 4] = [(1, ", flush"), (2, ", header copy"), (4, ", statics"), (8, ", threads")];
        writeln!(out, "{}", part.title())?;
        let Ok(chunk) = &part.chunk else { return Ok(()) };
        let (linked, unlinked): (Vec<_>, Vec<_>) = chunk.pools().checkpoints().iter().partition(|each| each.linked);
        for checkpoint in linked.into_iter().chain(unlinked) {
            let (start, size) = (part.file_offset(checkpoint.record.start), checkpoint.record.size());
            let kinds: String = KINDS.iter().filter(|(bit, _)| checkpoint.kind & bit != 0).map(|kind| kind.1).collect();
            let link = match checkpoint.delta {
                _ if !checkpoint.linked => "not on the chain".into(),
                0 => "ends the chain".into(),
                delta => format!("delta {delta} leads to {}", i128::from(start) + i128::from(delta)),
            };
            writeln!(out, "  checkpoint at {start}, {size} bytes{kinds}; {link}")?;
            for (pool, size) in sized_pools(checkpoint) {
                let (start, name) = (part.file_offset(pool.start), printable(chunk.metadata()[pool.ty].name()));
                let read = pool.constants.len();
                let lost = if read < pool.count { format!(", only {read} readable") } else { String::new() };
                writeln!(out, "{start:>12} {size:>10} bytes {:>8} entries  {name}{lost}", pool.count)?;
            }
        }
        Ok(())
    }
}

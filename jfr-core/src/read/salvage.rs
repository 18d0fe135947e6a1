//! Finds the records of a chunk in which hopping from size to size goes astray.

use super::checkpoint::Checkpoint;
use super::cursor::{Cursor, Integers};
use super::layout::{Layout, LayoutBuilder, Record};
use super::problems::Problems;
use super::walk::Walker;
use crate::model::{ChunkHeader, Metadata, TypeId};

/// So many sound records in a row do not occur by chance.
const CONVINCING_RUN: usize = 3;
/// The search may decode this many times the chunk's size, which keeps it linear.
const EFFORT: usize = 16;

/// Trusts each size only as long as the records that it leads to are sound, and otherwise searches for the next that
/// are. `anchors` are records known from the header and the checkpoint chain.
pub(super) fn salvage(
    bytes: &[u8],
    integers: Integers,
    metadata: &Metadata,
    mut anchors: Vec<Record>,
    problems: &mut Problems,
) -> Layout {
    anchors.sort_unstable_by_key(|record| record.start);
    let mut search = Search { bytes, integers, metadata, anchors, budget: EFFORT * bytes.len() + (1 << 20) };
    let mut builder = LayoutBuilder::default();
    let mut start = ChunkHeader::SIZE;
    while start < bytes.len() {
        let (damage, resume) = search.run_from(start);
        builder.add_all(Cursor { end: damage, ..Cursor::new(bytes, start, integers) });
        if damage < resume {
            problems.report(Record::defect(search.cursor(damage), resume - damage), damage);
        }
        start = resume;
    }
    builder.finish()
}

struct Search<'a> {
    bytes: &'a [u8],
    integers: Integers,
    metadata: &'a Metadata,
    anchors: Vec<Record>,
    budget: usize,
}

impl<'a> Search<'a> {
    fn cursor(&self, at: usize) -> Cursor<'a> {
        Cursor::new(self.bytes, at, self.integers)
    }

    /// Where the trustworthy records from `at` end, and where the next ones start.
    fn run_from(&mut self, mut at: usize) -> (usize, usize) {
        while at < self.bytes.len() {
            let Some(record) = Record::read(&mut self.cursor(at)) else {
                return (at, self.next_start(at, self.bytes.len()).unwrap_or(self.bytes.len()));
            };
            // An unsound record that hides no sound ones is framed rightly; decoding it will say what is wrong.
            if !self.is_sound(record)
                && let Some(resume) = self.next_start(at, record.end.get())
            {
                return (at, resume);
            }
            at = record.end.get();
        }
        (at, at)
    }

    fn next_anchor(&self, after: usize) -> usize {
        let next = self.anchors.partition_point(|anchor| anchor.start.get() <= after);
        self.anchors.get(next).map_or(self.bytes.len(), |anchor| anchor.start.get())
    }

    /// The first convincing start of a record between `after` and `before`.
    fn next_start(&mut self, after: usize, before: usize) -> Option<usize> {
        (after + 1..before).find(|&at| self.is_start(at))
    }

    fn is_start(&mut self, at: usize) -> bool {
        let mut cursor = self.cursor(at);
        for _ in 0..CONVINCING_RUN {
            if self.next_anchor(cursor.at - 1) == cursor.at {
                return true;
            }
            if !Record::read(&mut cursor).is_some_and(|record| self.is_sound(record)) {
                return false;
            }
        }
        true
    }

    /// Whether the record is of a declared type and its fields fill it exactly.
    fn is_sound(&mut self, record: Record) -> bool {
        if self.anchors.binary_search_by_key(&record.start, |anchor| anchor.start).is_ok() {
            return true;
        }
        if self.budget == 0 {
            return false;
        }
        let mut cursor = Cursor { end: record.end.get(), ..self.cursor(record.payload.get()) };
        let sound = match self.metadata.event_type(record.type_id) {
            Some(ty) => {
                let mut walker = Walker::unobserved(self.metadata, cursor);
                let sound = walker.value(ty).is_ok();
                cursor = walker.cursor;
                sound && cursor.at == cursor.end
            }
            None if record.type_id == TypeId::CHECKPOINT => Checkpoint::fills(&mut cursor, self.metadata),
            None if record.type_id == TypeId::METADATA => looks_like_metadata(&mut cursor),
            None => false,
        };
        self.budget = self.budget.saturating_sub(cursor.at - record.start.get());
        sound
    }
}

/// A string table that starts with several texts.
fn looks_like_metadata(cursor: &mut Cursor<'_>) -> bool {
    const STRINGS: usize = 8;
    (0..3).for_each(|_| _ = cursor.long());
    cursor.count().is_ok_and(|count| count >= STRINGS)
        && (0..STRINGS).filter(|_| matches!(cursor.string(), Ok(super::StoredString::Text(_)))).count() >= STRINGS - 2
}

//! What the rewrite pass needs beyond the public face: to set a chunk's bounds, and to add bytes that it has vouched for.

use super::{Constant, Local, Registry, lock};
use crate::Result;
use crate::model::{Region, Ticks};

impl Local {
    /// Ends the chunk, and opens one that covers the given time, in nanoseconds since the epoch. Its header says that each tick
    /// came `skew` nanoseconds later than the clock has it. `change` may give it other types.
    pub fn next_chunk<T>(
        &mut self,
        [start, end]: [i64; 2],
        skew: i64,
        region: &Region,
        change: impl FnOnce(&mut Registry) -> T,
    ) -> Result<T> {
        self.shared.rotate(&self.lane)?;
        let changed = self.with_registry(change);
        self.shared.record(|recording| {
            if recording.region != *region {
                recording.set_region(region.clone());
                lock(&recording.registry).version += 1;
            }
            let [start, end] = [start, end].map(|time| recording.time.ticks(time.wrapping_sub(skew)));
            (recording.start, recording.fixed_end, recording.skew) = (start, Some(end), skew);
            recording.open().map(|_| changed)
        })
    }

    /// When the ticks are 0, in nanoseconds since the epoch.
    pub fn origin(&self) -> i64 {
        self.shared.time.epoch_nanos(Ticks(0))
    }

    /// Lets a file get small chunks many at a time, where no one waits for each.
    pub fn gather_chunks(&self) -> Result<()> {
        self.shared.record(|recording| {
            recording.out.gathers = true;
            Ok(())
        })
    }

    /// Whether a constant in the pool of the type with this index has had the id.
    pub fn is_taken(&self, ty: usize, id: u64) -> bool {
        self.shared.interner.is_taken(ty, id)
    }

    /// Takes that id, if none has.
    pub fn claim_id(&self, ty: usize, id: u64) -> bool {
        self.shared.interner.claim_id(ty, id)
    }

    /// Likewise, any that none has had.
    pub fn fresh_id(&self, ty: usize) -> u64 {
        self.shared.interner.fresh_id(ty)
    }

    /// Puts constants into the chunk for [records](Self::add_records) that are to come, so no size can end it any more.
    pub fn add_constants(&self, mut constants: Vec<Constant>) -> Result<()> {
        self.shared.record(|recording| {
            recording.open()?.is_unbounded = true;
            recording.add(&[], &mut constants)
        })
    }

    /// Adds `count` encoded entries, with [claimed](Self::claim_id) ids, to the pool of the type with this index.
    pub fn add_pool(&self, ty: usize, count: u64, entries: &[u8]) -> Result<()> {
        self.shared.record(|recording| recording.write_pool(ty, count, entries))
    }

    /// Adds encoded events after those so far. The writer must have no clone.
    pub fn add_records(&mut self, records: &[u8]) -> Result<()> {
        self.shared.append_records(&mut self.lane, records)
    }
}

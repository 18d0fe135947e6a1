//! What the rewrite pass needs beyond the public face: to set a chunk's bounds, and to add bytes that it has vouched for.

use std::ops::Range;

use super::{Constant, Local, Registry, lock};
use crate::Result;
use crate::model::{Region, Ticks};

impl Local {
    /// Ends the chunk, and opens one that covers the given time, in nanoseconds since the epoch. `change` may give it
    /// other types.
    pub fn next_chunk<T>(
        &mut self,
        start: i64,
        end: i64,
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
            (recording.start, recording.fixed_end) = (recording.time.ticks(start), Some(recording.time.ticks(end)));
            recording.open().map(|_| changed)
        })
    }

    /// When the ticks are 0, in nanoseconds since the epoch.
    pub fn origin(&self) -> i64 {
        self.shared.time.epoch_nanos(Ticks(0))
    }

    /// Ids that no interned constant of the type with this index gets.
    pub fn reserve_ids(&self, ty: usize, count: usize) -> Range<u64> {
        self.shared.interner.reserve_ids(ty, count as u64)
    }

    /// Puts constants into the chunk for [records](Self::add_records) that are to come, so no size can end it any more.
    pub fn add_constants(&self, mut constants: Vec<Constant>) -> Result<()> {
        self.shared.record(|recording| {
            recording.open()?.is_unbounded = true;
            recording.add(&[], &mut constants)
        })
    }

    /// Adds `count` encoded entries, with [reserved](Self::reserve_ids) ids, to the pool of the type with this index.
    pub fn add_pool(&self, ty: usize, count: u64, entries: &[u8]) -> Result<()> {
        self.shared.record(|recording| recording.write_pool(ty, count, entries))
    }

    /// Adds encoded events after those so far. The writer must have no clone.
    pub fn add_records(&mut self, records: &[u8]) -> Result<()> {
        self.shared.append_records(&mut self.lane, records)
    }
}

//! The events that one clone of the writer has collected.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::buffer::Buffer;
use super::{Constant, lock};

/// The events of one clone that are not in the recording yet. Its lock is contended only during a flush.
pub(super) struct Batch {
    pub events: Buffer,
    /// What they refer to. It goes with them, as they may land in a chunk that has not begun.
    pub constants: Vec<Constant>,
    /// The serials of recent `constants`, to keep most repeats out.
    recent: [u64; Self::RECENT],
    /// The bytes of the constants that the chunk probably lacks.
    owed: usize,
    pub latest: i64,
}

impl Batch {
    const RECENT: usize = 256;

    pub fn new() -> Self {
        Self { events: Buffer::default(), constants: Vec::new(), recent: [0; _], owed: 0, latest: i64::MIN }
    }

    #[inline(always)]
    pub fn weight(&self) -> usize {
        self.events.len() + self.owed
    }

    /// Notes what its last event needs. `chunk` is the number of the chunk that it will probably land in.
    #[inline(always)]
    pub fn account<'a>(&mut self, start: i64, constants: impl Iterator<Item = &'a Constant>, chunk: &AtomicU64) {
        self.latest = self.latest.max(start);
        constants.for_each(|constant| {
            let recent = &mut self.recent[constant.serial as usize % Self::RECENT];
            if std::mem::replace(recent, constant.serial) != constant.serial {
                self.note(constant, chunk);
            }
        });
    }

    #[inline(never)]
    fn note(&mut self, constant: &Constant, chunk: &AtomicU64) {
        if constant.written_in.load(Ordering::Relaxed) != chunk.load(Ordering::Relaxed) {
            self.owed += constant.bytes.len();
        }
        self.constants.push(constant.clone());
    }

    /// Empties it, and keeps room for `most` bytes at most.
    pub fn clear(&mut self, most: usize) {
        self.events.reset(most);
        self.constants.clear();
        (self.recent, self.owed, self.latest) = ([0; _], 0, i64::MIN);
    }
}

/// Where one clone collects its events.
pub(super) struct Lane {
    /// Where the flush of another clone finds them.
    pub listed: Arc<Mutex<Batch>>,
    /// Until the writer is cloned, no one else can flush, so `&mut` reaches the events without a lock.
    pub private: Mutex<Batch>,
    pub is_alone: AtomicBool,
}

#[inline(always)]
pub(super) fn exclusive(batch: &mut Mutex<Batch>) -> &mut Batch {
    batch.get_mut().unwrap_or_else(PoisonError::into_inner)
}

impl Lane {
    /// The builder encodes past the end of this buffer, where a writer without clones can leave the record.
    #[inline(always)]
    pub fn stage(&mut self) -> &mut Buffer {
        &mut exclusive(&mut self.private).events
    }

    /// Must be called before there is another clone.
    pub fn expect_company(&self) {
        let mut private = lock(&self.private);
        if self.is_alone.swap(false, Ordering::Relaxed) {
            std::mem::swap(&mut *private, &mut *lock(&self.listed));
        }
    }
}

//! The sampled objects that are still alive. Runs on the recorder thread.

use super::intake::Sample;
use super::lanes::Event;
use super::who::Who;
use crate::agent::Agent;
use crate::engines::heap;
use crate::jvmti::Weak;

/// The most memory for the table, with its stacks.
const MOST_BYTES: usize = 8 << 20;

/// An object that is followed. The reference is weak, so that does not keep it alive.
pub struct Followed {
    pub sample: Sample,
    /// Its thread may end before it does.
    pub who: Who,
    pub size: u64,
    /// The objects that it stands for.
    pub weight: f32,
    /// The collections before it was allocated.
    pub born_after: u32,
    reference: Weak,
    bytes: usize,
}

pub struct LiveObjects {
    pub all: Vec<Followed>,
    /// The share of new samples that is taken.
    share: f64,
    wanted_share: f64,
    pub bytes: usize,
    swept_after: u32,
}

impl LiveObjects {
    pub fn new(share: f64) -> Self {
        Self { all: Vec::new(), share, wanted_share: share, bytes: 0, swept_after: 0 }
    }

    /// Takes a sample if it has a reference.
    pub fn add(&mut self, agent: &Agent, sample: Sample, who: Who) {
        let Event::Allocation { size, weight, live: Some(reference), live_share, collections } = sample.head.event
        else {
            return;
        };
        let bytes =
            2 * size_of::<Followed>() + sample.details.as_ref().map_or(0, |details| size_of_val(&details.parts[..]));
        self.all.push(Followed {
            sample,
            who,
            size,
            weight: weight / live_share,
            born_after: collections,
            reference,
            bytes,
        });
        self.bytes += bytes;
        if self.bytes > MOST_BYTES {
            self.sweep(agent);
            if self.bytes > MOST_BYTES * 3 / 4 {
                self.halve();
            }
        }
    }

    /// Drops the dead, if there has been a collection. With room again, it takes more samples.
    pub fn tidy(&mut self, agent: &Agent) {
        if std::mem::replace(&mut self.swept_after, agent.vm.heap.collections(&agent.memory)) != self.swept_after {
            self.sweep(agent);
            if self.bytes < MOST_BYTES / 8 {
                self.set_share(self.share * 2.0);
            }
        }
    }

    pub fn sweep(&mut self, agent: &Agent) {
        self.keep(|object| !object.reference.is_cleared(&agent.memory));
    }

    /// Drops each object with a chance of a half, so that the rest count double. The totals keep their expectation.
    fn halve(&mut self) {
        self.keep(|object| {
            object.weight *= 2.0;
            fastrand::bool()
        });
        self.set_share(self.share / 2.0);
    }

    fn set_share(&mut self, share: f64) {
        self.share = share.min(self.wanted_share);
        heap::set_live_share(self.share);
    }

    fn keep(&mut self, mut is_kept: impl FnMut(&mut Followed) -> bool) {
        let gone: Vec<Weak> =
            self.all.extract_if(.., |object| !is_kept(object)).map(|object| object.reference).collect();
        heap::discard(gone);
        self.bytes = self.all.iter().map(|object| object.bytes).sum();
    }
}

impl Drop for LiveObjects {
    fn drop(&mut self) {
        self.keep(|_| false);
    }
}

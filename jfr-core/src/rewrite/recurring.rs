//! What the constants of earlier chunks became, by their [digests](super::digest).

use foldhash::HashMap;

use super::digest::Digest;
use crate::write::Constant;

/// A link's position, and the digest of a constant that it leads to.
pub(super) type Key = (usize, Digest);

/// For one shape, whose links number the keys.
#[derive(Default)]
pub(super) struct Recurring {
    first: HashMap<Key, Constant>,
    /// Equal constants that have kept other ids.
    twins: HashMap<(Key, u64), Constant>,
}

impl Recurring {
    /// Only a program that makes classes without end has more. They are forgotten then, so that memory stays flat.
    const MOST: usize = 200_000;

    /// If it is known only under another id, `may_renumber` says whether that will do.
    #[inline]
    pub fn get(&self, key: Key, id: u64, may_renumber: impl FnOnce(&Constant) -> bool) -> Option<&Constant> {
        let first = self.first.get(&key)?;
        if first.id == id {
            return Some(first);
        }
        self.twins.get(&(key, id)).or_else(|| may_renumber(first).then_some(first))
    }

    /// `id` is the one that it had in its chunk.
    pub fn add(&mut self, key: Key, id: u64, constant: Constant) {
        if self.first.len() + self.twins.len() >= Self::MOST {
            *self = Self::default();
        }
        if !self.first.entry(key).or_insert_with(|| constant.clone()).is(&constant) && constant.id == id {
            self.twins.insert((key, id), constant);
        }
    }
}

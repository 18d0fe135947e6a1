//! Finds an item's position by the id that the file gave it.

use foldhash::{HashMap, HashMapExt};

/// Writers that count their ids up get a plain array; the others a seeded hash table.
#[derive(Debug)]
pub(crate) enum IdTable {
    Dense { first: u64, positions: Vec<u32> },
    Hashed(HashMap<u64, u32>),
}

const ABSENT: u32 = u32::MAX;

impl IdTable {
    /// Takes ids with their positions. Where an id repeats, the later item wins and `replaced` gets both positions.
    pub fn new(items: impl Iterator<Item = (u64, usize)> + Clone, mut replaced: impl FnMut(usize, usize)) -> Self {
        let (first, last, count) = items
            .clone()
            .fold((u64::MAX, 0, 0), |(first, last, count), (id, _)| (first.min(id), last.max(id), count + 1));
        let span = last.saturating_sub(first);
        if span < 16 * count + 256 {
            let mut positions = vec![ABSENT; span as usize + 1];
            for (id, position) in items {
                let earlier = std::mem::replace(&mut positions[(id - first) as usize], position as u32);
                if earlier != ABSENT {
                    replaced(earlier as usize, position);
                }
            }
            return Self::Dense { first, positions };
        }
        let mut positions = HashMap::with_capacity(count as usize);
        for (id, position) in items {
            if let Some(earlier) = positions.insert(id, position as u32) {
                replaced(earlier as usize, position);
            }
        }
        Self::Hashed(positions)
    }

    #[inline(always)]
    pub fn get(&self, id: u64) -> Option<usize> {
        let position = match self {
            Self::Dense { first, positions } => *positions.get(usize::try_from(id.wrapping_sub(*first)).ok()?)?,
            Self::Hashed(positions) => *positions.get(&id)?,
        };
        (position != ABSENT).then_some(position as usize)
    }
}

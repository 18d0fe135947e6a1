//! Finds an item's position by the id that the file gave it. Validating a stack-heavy file does little else.

use std::hash::BuildHasher;

/// Writers that count their ids up get a plain array; the others a hash table.
#[derive(Debug)]
pub(crate) enum IdTable {
    Dense { first: u64, positions: Vec<u32> },
    Hashed(Buckets),
}

const ABSENT: u32 = u32::MAX;

impl IdTable {
    /// Takes ids with their positions. Where an id repeats, the later item wins and `replaced` gets both positions.
    pub fn new(items: impl Iterator<Item = (u64, usize)> + Clone, mut replaced: impl FnMut(usize, usize)) -> Self {
        let (first, last, count) = items
            .clone()
            .fold((u64::MAX, 0, 0), |(first, last, count), (id, _)| (first.min(id), last.max(id), count + 1));
        let span = last.saturating_sub(first);
        let mut table = match span < 16 * count + 256 {
            true => Self::Dense { first, positions: vec![ABSENT; span as usize + 1] },
            false => Self::Hashed(Buckets::for_items(count as usize)),
        };
        for (id, position) in items {
            let slot = match &mut table {
                Self::Dense { first, positions } => &mut positions[(id - *first) as usize],
                Self::Hashed(buckets) => buckets.slot(id),
            };
            let earlier = std::mem::replace(slot, position as u32);
            if earlier != ABSENT {
                replaced(earlier as usize, position);
            }
        }
        table
    }

    #[inline(always)]
    pub fn contains(&self, id: u64) -> bool {
        match self {
            Self::Hashed(buckets) if id != VACANT => buckets.find(id).is_some(),
            _ => self.get(id).is_some(),
        }
    }

    #[inline(always)]
    pub fn get(&self, id: u64) -> Option<usize> {
        let position = match self {
            Self::Dense { first, positions } => *positions.get(usize::try_from(id.wrapping_sub(*first)).ok()?)?,
            Self::Hashed(buckets) if id == VACANT => buckets.position_of_vacant,
            Self::Hashed(buckets) => {
                let (bucket, matches) = buckets.find(id)?;
                buckets.positions[bucket * WAYS + matches.trailing_zeros() as usize]
            }
        };
        (position != ABSENT).then_some(position as usize)
    }
}

/// A look-up reads one cache line, and does not branch on which id in it matched.
#[derive(Debug)]
pub(crate) struct Buckets {
    buckets: Vec<Bucket>,
    /// Apart from the ids, which are often all that is needed.
    positions: Vec<u32>,
    /// Random, since the file chooses the ids.
    seed: u64,
    position_of_vacant: u32,
}

#[derive(Debug, Clone, Copy)]
#[repr(C, align(32))]
struct Bucket {
    ids: [u64; WAYS],
}

const WAYS: usize = 4;
/// Marks a free place in a bucket. An item with this id is kept aside.
const VACANT: u64 = 0;

impl Bucket {
    #[inline(always)]
    fn places_of(&self, id: u64) -> u32 {
        (0..WAYS).fold(0, |places, way| places | u32::from(self.ids[way] == id) << way)
    }
}

impl Buckets {
    fn for_items(count: usize) -> Self {
        let empty = Bucket { ids: [VACANT; WAYS] };
        let len = count / 2 + 1;
        let seed = foldhash::quality::RandomState::default().hash_one(count);
        Self { buckets: vec![empty; len], positions: vec![ABSENT; len * WAYS], seed, position_of_vacant: ABSENT }
    }

    #[inline(always)]
    fn home(&self, id: u64) -> usize {
        let product = u128::from(id ^ self.seed) * 0x9e37_79b9_7f4a_7c15;
        let hash = (product >> 32) as u32 ^ (product >> 64) as u32;
        ((u64::from(hash) * self.buckets.len() as u64) >> 32) as usize
    }

    /// The bucket with `id`, and a bit for its place there. A full bucket overflows into the next.
    #[inline(always)]
    fn find(&self, id: u64) -> Option<(usize, u32)> {
        let mut index = self.home(id);
        loop {
            let bucket = &self.buckets[index];
            let matches = bucket.places_of(id);
            if matches != 0 {
                return Some((index, matches));
            }
            if bucket.ids[WAYS - 1] == VACANT {
                return None;
            }
            index = (index + 1) % self.buckets.len();
        }
    }

    #[inline(always)]
    fn slot(&mut self, id: u64) -> &mut u32 {
        if id == VACANT {
            return &mut self.position_of_vacant;
        }
        let mut index = self.home(id);
        loop {
            let usable = self.buckets[index].places_of(id) | self.buckets[index].places_of(VACANT);
            if usable != 0 {
                let (bucket, way) = (&mut self.buckets[index], usable.trailing_zeros() as usize);
                bucket.ids[way] = id;
                return &mut self.positions[index * WAYS + way];
            }
            index = (index + 1) % self.buckets.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn it_behaves_as_a_map(ids in prop::collection::vec(0..200u64, 0..300), shift in 0..58u32) {
            let items = ids.iter().map(|id| id << shift).zip(0..);
            let (mut expected, mut replaced) = (HashMap::new(), Vec::new());
            let table = IdTable::new(items.clone(), |earlier, later| replaced.push((earlier, later)));
            let repeats = items.filter_map(|(id, position)| Some((expected.insert(id, position)?, position)));
            prop_assert_eq!(replaced, repeats.collect::<Vec<_>>());
            for id in (0..210u64).map(|id| id << shift) {
                prop_assert_eq!(table.get(id), expected.get(&id).copied());
                prop_assert_eq!(table.contains(id), expected.contains_key(&id));
            }
        }
    }
}

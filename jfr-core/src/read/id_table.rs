//! Finds an item's position by the id that the file gave it. Validating a stack-heavy file does little else.

use foldhash::{HashMap, HashMapExt};

/// Writers count their ids up, so arrays nearly always do. Other ids go into a seeded hash table.
#[derive(Debug)]
pub(crate) enum IdTable {
    Dense {
        first: u64,
        positions: Vec<u32>,
    },
    /// The high bits of an id pick a group, and the low bits count within it.
    Grouped {
        shift: u32,
        first: u64,
        groups: Vec<Group>,
        positions: Vec<u32>,
    },
    Hashed(HashMap<u64, u32>),
}

/// A stretch of the positions.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Group {
    start: u32,
    len: u32,
}

const ABSENT: u32 = u32::MAX;
/// HotSpot numbers symbols within their checkpoint, and methods within their class.
const SHIFTS: [u32; 2] = [24, 16];

impl IdTable {
    /// Takes ids with their positions. Where an id repeats, the later item wins and `replaced` gets both positions.
    pub fn new(items: impl Iterator<Item = (u64, usize)> + Clone, mut replaced: impl FnMut(usize, usize)) -> Self {
        let mut table = Self::empty_for(items.clone().map(|(id, _)| id));
        for (id, position) in items {
            let slot = match (table.index(id), &mut table) {
                (_, Self::Hashed(positions)) => positions.entry(id).or_insert(ABSENT),
                (index, Self::Dense { positions, .. } | Self::Grouped { positions, .. }) => &mut positions[index],
            };
            let earlier = std::mem::replace(slot, position as u32);
            if earlier != ABSENT {
                replaced(earlier as usize, position);
            }
        }
        table
    }

    fn empty_for(ids: impl Iterator<Item = u64> + Clone) -> Self {
        let (first, last, count) =
            ids.clone().fold((u64::MAX, 0, 0), |(first, last, count), id| (first.min(id), last.max(id), count + 1));
        let room = (32 * count as u64 + 1024).min(u32::MAX.into());
        if last.saturating_sub(first) < room {
            return Self::Dense { first, positions: vec![ABSENT; last.saturating_sub(first) as usize + 1] };
        }
        let grouped = |shift: u32| {
            let span = Some((last >> shift) - (first >> shift)).filter(|span| *span < room)?;
            let mut groups = vec![Group::default(); span as usize + 1];
            for id in ids.clone() {
                let (group, len) = (&mut groups[((id >> shift) - (first >> shift)) as usize], low_bits(id, shift) + 1);
                group.len = group.len.max(Some(len).filter(|len| u64::from(*len) < room)?);
            }
            let total = groups.iter_mut().try_fold(0u32, |start, group| {
                group.start = start;
                start.checked_add(group.len).filter(|end| u64::from(*end) < room)
            })?;
            Some(Self::Grouped { shift, first: first >> shift, groups, positions: vec![ABSENT; total as usize] })
        };
        SHIFTS.into_iter().find_map(grouped).unwrap_or_else(|| Self::Hashed(HashMap::with_capacity(count)))
    }

    /// Where an array has the id's position; past its end if it has no place for the id.
    #[inline(always)]
    fn index(&self, id: u64) -> usize {
        let index = match self {
            Self::Dense { first, .. } => Some(id.wrapping_sub(*first)),
            Self::Grouped { shift, first, groups, .. } => {
                let group =
                    usize::try_from((id >> shift).wrapping_sub(*first)).ok().and_then(|index| groups.get(index));
                let low = low_bits(id, *shift);
                group.filter(|group| low < group.len).map(|group| u64::from(group.start + low))
            }
            Self::Hashed(_) => None,
        };
        index.and_then(|index| index.try_into().ok()).unwrap_or(usize::MAX)
    }

    #[inline(always)]
    pub fn contains(&self, id: u64) -> bool {
        self.get(id).is_some()
    }

    #[inline(always)]
    pub fn get(&self, id: u64) -> Option<usize> {
        let position = match self {
            Self::Dense { positions, .. } => *positions.get(self.index(id))?,
            Self::Grouped { positions, .. } => *positions.get(self.index(id))?,
            Self::Hashed(positions) => hashed(positions, id),
        };
        (position != ABSENT).then_some(position as usize)
    }
}

#[inline(always)]
fn low_bits(id: u64, shift: u32) -> u32 {
    id as u32 & ((1 << shift) - 1)
}

/// Out of line, to keep its registers out of the loops over arrays.
#[inline(never)]
fn hashed(positions: &HashMap<u64, u32>, id: u64) -> u32 {
    positions.get(&id).copied().unwrap_or(ABSENT)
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
            let spread = |id: u64| ((id / 8) << shift) ^ (id % 8);
            let items = ids.iter().copied().map(spread).zip(0..);
            let (mut expected, mut replaced) = (HashMap::new(), Vec::new());
            let table = IdTable::new(items.clone(), |earlier, later| replaced.push((earlier, later)));
            let repeats = items.filter_map(|(id, position)| Some((expected.insert(id, position)?, position)));
            prop_assert_eq!(replaced, repeats.collect::<Vec<_>>());
            for id in (0..210).map(spread).chain([8, u64::MAX]) {
                prop_assert_eq!(table.get(id), expected.get(&id).copied());
            }
        }
    }
}

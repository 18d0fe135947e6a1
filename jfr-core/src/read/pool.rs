//! A chunk's constants, indexed by offset and decoded only when used.

use std::ops::Index;
use std::sync::OnceLock;

use super::{Checkpoint, IdTable};
use crate::Error;
use crate::model::{ChunkOffset, ConstantId, Metadata, TypeIndex};

/// One entry of a pool: its id, and where its value lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Constant {
    /// The id.
    pub id: ConstantId,
    /// Where the value starts.
    pub start: ChunkOffset,
    /// Where it ends.
    pub end: ChunkOffset,
}

/// The constants of one type, from all of a chunk's checkpoints.
#[derive(Default)]
pub struct Pool {
    constants: Vec<Constant>,
    /// Boxed, because most types have no pool.
    index: OnceLock<Box<PoolIndex>>,
}

struct PoolIndex {
    by_id: IdTable,
    short_ids: [bool; 128],
    repeats: Vec<(usize, usize)>,
}

impl Pool {
    /// Every entry, repeated ids included.
    #[inline]
    pub fn constants(&self) -> &[Constant] {
        &self.constants
    }

    /// The position in [`constants`](Self::constants) of the entry that `id` means.
    #[inline(always)]
    pub fn position(&self, id: ConstantId) -> Option<usize> {
        self.index().by_id.get(id.0)
    }

    /// The entry that `id` means.
    #[inline]
    pub fn get(&self, id: ConstantId) -> Option<&Constant> {
        self.position(id).map(|position| &self.constants[position])
    }

    /// The entries that no other hides, with their positions.
    pub fn in_force(&self) -> impl Iterator<Item = (usize, &Constant)> {
        let mut hidden = Vec::new();
        if self.constants.len() > 1 && !self.repeats().is_empty() {
            hidden.resize(self.constants.len(), false);
            self.repeats().iter().for_each(|&(earlier, _)| hidden[earlier] = true);
        }
        self.constants.iter().enumerate().filter(move |(position, _)| hidden.get(*position) != Some(&true))
    }

    /// The positions of each two entries with the same id. The second hides the first.
    pub fn repeats(&self) -> &[(usize, usize)] {
        &self.index().repeats
    }

    /// Which of the ids that take one byte are in the pool.
    pub(super) fn short_ids(&self) -> &[bool; 128] {
        &self.index().short_ids
    }

    pub(super) fn ids(&self) -> &IdTable {
        &self.index().by_id
    }

    #[inline(always)]
    fn index(&self) -> &PoolIndex {
        self.index.get_or_init(|| {
            let mut repeats = Vec::new();
            let ids = self.constants.iter().enumerate().map(|(position, constant)| (constant.id.0, position));
            let by_id = IdTable::new(ids, |earlier, later| repeats.push((earlier, later)));
            let mut short_ids = [false; 128];
            self.constants
                .iter()
                .filter(|constant| constant.id.0 < 128)
                .for_each(|short| short_ids[short.id.0 as usize] = true);
            Box::new(PoolIndex { short_ids, by_id, repeats })
        })
    }
}

/// Every pool of a chunk, by type.
pub struct Pools {
    by_type: Vec<Pool>,
    checkpoints: Vec<Checkpoint>,
    problems: Vec<Error>,
}

impl Pools {
    pub(super) fn new(metadata: &Metadata) -> Self {
        let by_type = metadata.types().iter().map(|_| Pool::default()).collect();
        Self { by_type, checkpoints: Vec::new(), problems: Vec::new() }
    }

    #[inline(always)]
    pub(super) fn constants_mut(&mut self, ty: TypeIndex) -> &mut Vec<Constant> {
        &mut self.by_type[ty.get()].constants
    }

    pub(super) fn finish(self, checkpoints: Vec<Checkpoint>, problems: Vec<Error>) -> Self {
        Self { checkpoints, problems, ..self }
    }

    /// Those off the chain, then the chain in its order, which is usually newest first.
    pub fn checkpoints(&self) -> &[Checkpoint] {
        &self.checkpoints
    }

    /// What could not be read in the checkpoints.
    pub fn problems(&self) -> &[Error] {
        &self.problems
    }
}

impl Index<TypeIndex> for Pools {
    type Output = Pool;

    #[inline(always)]
    fn index(&self, ty: TypeIndex) -> &Pool {
        &self.by_type[ty.get()]
    }
}

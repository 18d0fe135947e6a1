//! The order in which the JDKs prepare types. They fail on a simple type that is held inline before its own turn.

use jfr_core::model::{Encoding, Metadata, Type};

use crate::Readers;

/// For each group of readers, by type index: the turn in which the type is prepared.
pub(super) struct Turns([(Readers, Vec<usize>); 2]);

impl Turns {
    pub fn of(metadata: &Metadata) -> Self {
        Self([
            (Readers::JDK_8_11, turns(metadata, chained_order(metadata))),
            (Readers::JDK_17_UP, turns(metadata, probed_order(metadata))),
        ])
    }

    /// The readers that have not prepared `held` when they come to `holder`.
    pub fn too_late(&self, held: &Type, holder: &Type) -> Readers {
        let late = self.0.iter().filter(|(_, turns)| turns[held.index().get()] >= turns[holder.index().get()]);
        late.flat_map(|(readers, _)| readers.iter()).collect()
    }
}

/// A struct's turn comes with that of the first type that holds it inline.
fn turns(metadata: &Metadata, order: Vec<&Type>) -> Vec<usize> {
    let mut turns = vec![usize::MAX; metadata.types().len()];
    for (turn, ty) in order.into_iter().enumerate() {
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            if turns[ty.index().get()] == usize::MAX {
                turns[ty.index().get()] = turn;
                let inline = ty.fields().iter().filter(|field| field.encoding() == Encoding::Inline);
                pending.extend(inline.map(|field| &metadata[field.ty()]).filter(|held| !held.is_simple()));
            }
        }
    }
    turns
}

/// By the buckets of a Java `HashMap` of ids, which doubles from 128 when over 3/4 full.
fn chained_order(metadata: &Metadata) -> Vec<&Type> {
    let mut types: Vec<&Type> = metadata.types().iter().collect();
    let buckets = (4 * types.len()).div_ceil(3).next_power_of_two().max(128);
    types.sort_by_key(|ty| {
        let hash = (ty.id().0 ^ ty.id().0 >> 32) as u32;
        (hash ^ hash >> 16) as usize % buckets
    });
    types
}

/// By the slots of a linearly probed table of ids, which grows fourfold from 32 when over 3/4 full.
fn probed_order(metadata: &Metadata) -> Vec<&Type> {
    let mut slots = vec![None; 32];
    for (before, ty) in metadata.types().iter().enumerate() {
        place(&mut slots, ty);
        if before + 1 > slots.len() * 3 / 4 {
            let larger = vec![None; 4 * slots.len()];
            std::mem::replace(&mut slots, larger).into_iter().flatten().for_each(|ty| place(&mut slots, ty));
        }
    }
    slots.into_iter().flatten().collect()
}

fn place<'a>(slots: &mut [Option<&'a Type>], ty: &'a Type) {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    /// Ids that are made to collide must not take quadratic time; a type that finds no slot has the last turn.
    const PROBES: usize = 256;
    let home = (ty.id().0.wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - slots.len().ilog2())) as usize;
    if let Some(free) = (home..home + PROBES).map(|slot| slot % slots.len()).find(|&slot| slots[slot].is_none()) {
        slots[free] = Some(ty);
    }
}

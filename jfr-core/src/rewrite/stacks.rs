//! Ids for the stacks that are not interned. Each keeps its own unless that has meant something else in the output.

use foldhash::HashMap;

use super::patch::Stand;
use super::survey::Portion;
use crate::read::Pool;
use crate::write::Local;

/// Beyond so many, earlier stacks are forgotten, and get new ids if they come again.
const REMEMBERED: usize = 400_000;

/// The hash of each stack that was written as it stood, by its type's index in the writer and its id.
#[derive(Default)]
pub(super) struct StackIds(HashMap<usize, HashMap<u64, u64>>);

impl StackIds {
    /// Fills in what stands for each stack, and says whether all kept their ids. `is_unchanged` tells the portions whose
    /// bytes mean in the output what they mean in `pool`.
    pub fn assign(
        &mut self,
        (local, ty): (&Local, usize),
        (pool, portions): (&Pool, &[Portion]),
        is_unchanged: impl Fn(&Portion) -> bool,
        stands: &mut [Stand],
    ) -> bool {
        if self.0.values().map(HashMap::len).sum::<usize>() > REMEMBERED {
            self.0.clear();
        }
        let (known, mut displaced) = (self.0.entry(ty).or_default(), Vec::new());
        for portion in portions {
            let is_unchanged = is_unchanged(portion);
            for (&position, &hash) in portion.positions.iter().zip(&portion.hashes) {
                let id = pool.constants()[position as usize].id.0;
                if local.claim_id(ty, id) {
                    known.extend(is_unchanged.then_some((id, hash)));
                } else if !is_unchanged || known.get(&id) != Some(&hash) {
                    displaced.push(position);
                }
                stands[position as usize] = Stand::of_id(id);
            }
        }
        displaced.iter().for_each(|&position| stands[position as usize] = Stand::of_id(local.fresh_id(ty)));
        displaced.is_empty()
    }
}

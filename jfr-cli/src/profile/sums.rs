//! Adds up samples that have the same key.

use foldhash::HashMap;

use super::{Key, Profile, Sample, Tables};

/// Finds a list's sample by its key. Most stacks have just one, which is found without hashing.
pub(super) struct Positions {
    /// One more than the position, or 0.
    first_of_stack: Vec<u32>,
    others: HashMap<Key, u32>,
}

impl Positions {
    pub fn new(stacks: usize) -> Self {
        Self { first_of_stack: vec![0; stacks], others: HashMap::default() }
    }

    #[inline]
    pub fn add(&mut self, samples: &mut Vec<Sample>, sample: Sample) {
        let mut place = &mut self.first_of_stack[sample.key.stack.index()];
        if *place != 0 && samples[*place as usize - 1].key != sample.key {
            place = self.others.entry(sample.key).or_default();
        }
        if *place == 0 {
            samples.push(Sample { time: 0, ..sample });
            *place = samples.len() as u32;
        } else {
            let sum = &mut samples[*place as usize - 1];
            (sum.value, sum.count) = (sum.value.saturating_add(sample.value), sum.count.saturating_add(sample.count));
        }
    }
}

impl Profile {
    /// One sample for each key, without a time.
    pub fn sums(&self, tables: &Tables) -> Vec<Sample> {
        let mut sums = Vec::with_capacity(self.runs.iter().map(|run| run.samples.len()).sum());
        let mut positions = Positions::new(tables.stacks.len());
        self.samples().for_each(|sample| positions.add(&mut sums, *sample));
        sums
    }
}

//! The stacks of a snapshot. They are most of its text, and their frames repeat, so each is kept once.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rayon::prelude::*;

/// Frames and stacks are numbered in the order in which they come.
#[derive(Default)]
pub(super) struct Stacks {
    frames: IndexSet<String, RandomState>,
    stacks: IndexSet<Box<[u32]>, RandomState>,
}

impl Stacks {
    pub fn frame(&mut self, text: String) -> u32 {
        self.frames.insert_full(text).0 as u32
    }

    pub fn stack(&mut self, frames: Box<[u32]>) -> usize {
        self.stacks.insert_full(frames).0
    }

    pub fn text(&self, frame: u32) -> &str {
        &self.frames[frame as usize]
    }

    /// The text of each frame.
    pub fn texts(&self, stack: usize) -> impl Iterator<Item = &str> {
        self.stacks[stack].iter().map(|frame| self.text(*frame))
    }

    /// Gives the number that each of the other's stacks has here.
    pub fn absorb(&mut self, other: Self) -> Vec<usize> {
        if self.stacks.is_empty() {
            *self = other;
            return (0..self.stacks.len()).collect();
        }
        let frames: Vec<u32> = other.frames.into_iter().map(|text| self.frame(text)).collect();
        let absorb = |mut stack: Box<[u32]>| {
            stack.iter_mut().for_each(|frame| *frame = frames[*frame as usize]);
            self.stack(stack)
        };
        other.stacks.into_iter().map(absorb).collect()
    }

    /// The place of each stack in the order of their texts.
    pub fn ranks(&self) -> Vec<usize> {
        let frames = ranks(self.frames.iter().collect(), |a, b| a.cmp(b));
        ranks(self.stacks.iter().collect(), |a, b| match a.iter().zip(&b[..]).find(|(a, b)| a != b) {
            Some((a, b)) => frames[*a as usize].cmp(&frames[*b as usize]),
            None => a.len().cmp(&b.len()),
        })
    }
}

fn ranks<T: Sync + ?Sized>(items: Vec<&T>, order: impl Fn(&T, &T) -> std::cmp::Ordering + Sync) -> Vec<usize> {
    let mut sorted: Vec<_> = items.into_iter().enumerate().collect();
    sorted.par_sort_unstable_by(|a, b| order(a.1, b.1));
    let mut ranks = vec![0; sorted.len()];
    sorted.into_iter().enumerate().for_each(|(rank, (number, _))| ranks[number] = rank);
    ranks
}

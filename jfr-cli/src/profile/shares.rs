//! One chunk's events, read by several threads.

use jfr_core::read::Segment;
use jfr_core::{Chunk, Error, limits};
use rayon::prelude::*;

/// Applies `read` to so many `shares` of the chunk, but at most one for each thread. The results are in file order.
pub fn map<'a, T: Send>(chunk: &'a Chunk, shares: u64, read: impl Fn(&'a [Segment]) -> T + Send + Sync) -> Vec<T> {
    let (segments, shares) = (chunk.segments(), shares.clamp(1, rayon::current_num_threads() as u64) as usize);
    match shares {
        1 => vec![read(segments)],
        _ => segments.par_chunks(segments.len().div_ceil(shares).max(1)).map(read).collect(),
    }
}

/// Adds to a share's list of the events that it could not read, unless that is full.
#[cold]
pub fn note_damage(damage: &mut Vec<Error>, error: Error) {
    if damage.len() < limits::PROBLEMS_PER_CHUNK {
        damage.push(error);
    }
}

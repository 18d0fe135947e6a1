//! Work on several threads that keeps its order and bounds its memory.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

/// Input in flight stays below this, unless a single item is larger.
const MOST_BYTES: u64 = 96 << 20;
/// Small items are queued deeply, so that workers do not fall asleep between them.
const FEW_BYTES: u64 = 1 << 20;
const MOST_JOBS: usize = 256;
/// A job takes several small items, since handing one over costs as much as reading a small chunk.
const JOB_BYTES: u64 = 128 << 10;
const JOB_ITEMS: usize = 32;

/// Maps `items` on the thread pool and yields the results in order.
///
/// `bytes` says how much memory an item takes while it is in flight. Only a few items are started ahead of the one
/// that the caller waits for, so memory follows them and not the length of the input.
pub fn map_ordered<I, T, F>(items: I, bytes: fn(&I::Item) -> u64, map: F) -> impl Iterator<Item = T>
where
    I: Iterator<Item: Send + 'static>,
    T: Send + 'static,
    F: Fn(I::Item) -> T + Send + Sync + 'static,
{
    let map = Arc::new(map);
    let mut items = items.fuse().peekable();
    let mut running: VecDeque<(u64, Receiver<std::thread::Result<Vec<T>>>)> = VecDeque::new();
    let (mut in_flight, mut jobs, mut ready) = (0, 0, Vec::new().into_iter());

    std::iter::from_fn(move || {
        // A worker that blocked on other workers could leave none to do the work.
        if rayon::current_thread_index().is_some() {
            return items.next().map(&*map);
        }
        if let Some(result) = ready.next() {
            return Some(result);
        }
        while running.len() <= rayon::current_num_threads() || (in_flight < FEW_BYTES && running.len() < MOST_JOBS) {
            if in_flight >= MOST_BYTES {
                break;
            }
            let Some(item) = items.next_if(|item| running.is_empty() || in_flight + bytes(item) <= MOST_BYTES) else {
                break;
            };
            // With nothing to do meanwhile, waking a thread would only add to the wait.
            if running.is_empty() && bytes(&item) < FEW_BYTES && items.peek().is_none() {
                return Some(map(item));
            }
            // Jobs grow slowly, so that a few items still reach every thread.
            let (mut size, mut job, most) =
                (bytes(&item), vec![item], JOB_ITEMS.min(jobs / rayon::current_num_threads()));
            while job.len() < most
                && size < JOB_BYTES
                && let Some(item) = items.next_if(|item| size + bytes(item) <= JOB_BYTES)
            {
                size += bytes(&item);
                job.push(item);
            }
            let ((sender, receiver), map) = (mpsc::sync_channel(1), Arc::clone(&map));
            (in_flight, jobs) = (in_flight + size, jobs + 1);
            running.push_back((size, receiver));
            let work = AssertUnwindSafe(move || job.into_iter().map(&*map).collect());
            // Sending fails only when the caller has stopped listening.
            rayon::spawn_fifo(move || drop(sender.send(panic::catch_unwind(work))));
        }
        let (size, receiver) = running.pop_front()?;
        in_flight -= size;
        let results = receiver.recv().expect("every job sends its results");
        ready = results.unwrap_or_else(|payload| panic::resume_unwind(payload)).into_iter();
        ready.next()
    })
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn results_keep_their_order() {
        let squares: Vec<u64> = map_ordered(0..2000u64, |_| 1, |n| n * n).collect();
        assert_eq!(squares, (0..2000).map(|n| n * n).collect::<Vec<_>>());
    }

    #[test]
    fn a_large_item_runs_alone() {
        let taken = Cell::new(0);
        let items = (0..10u64).inspect(|_| taken.set(taken.get() + 1));
        assert_eq!(map_ordered(items, |_| MOST_BYTES, |n| n).next(), Some(0));
        assert_eq!(taken.get(), 1);
    }
}

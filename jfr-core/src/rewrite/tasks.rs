//! Work on borrowed data that is spread over the threads, and whose results are taken in order.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError, mpsc};

use crate::Result;

/// For each thread, the tasks that are started ahead of the one that is waited for.
const AHEAD: usize = 4;

/// `take` runs on the calling thread, and so does `work` unless it is `shared`.
pub(super) fn in_order<T: Send, R: Send>(
    mut tasks: impl Iterator<Item = T>,
    shared: bool,
    work: impl Fn(T) -> R + Sync,
    mut take: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    // A worker that blocked on other workers could leave none to do the work.
    if !shared || rayon::current_thread_index().is_some() {
        return tasks.map(work).try_for_each(take);
    }
    let work = &work;
    rayon::in_place_scope_fifo(|scope| {
        let mut running = VecDeque::new();
        loop {
            for task in tasks.by_ref().take(AHEAD * rayon::current_num_threads() - running.len()) {
                let (sender, receiver) = mpsc::sync_channel(1);
                scope.spawn_fifo(move |_| drop(sender.send(work(task))));
                running.push_back(receiver);
            }
            // A task that sends nothing has panicked, which the scope passes on.
            let Some(Ok(result)) = running.pop_front().map(|receiver| receiver.recv()) else { return Ok(()) };
            take(result)?;
        }
    })
}

/// Things that threads hand back for reuse.
pub(super) struct Spares<T>(Mutex<Vec<T>>);

impl<T> Default for Spares<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Spares<T> {
    pub fn take(&self) -> Option<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }

    pub fn give(&self, spare: T) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(spare);
    }
}

//! Work on borrowed data that is spread over the threads, and whose results are taken in order.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError, mpsc};

use crate::Result;

/// For each thread, the tasks that are started ahead of the one that is waited for.
const AHEAD: usize = 4;

/// Does the `work` for each task that says it needs it, and gives every task to `take`, with the result if there is one.
/// `take` runs on the calling thread, and so does `work` unless it is `shared`.
pub(super) fn in_order<T: Copy + Send, R: Send>(
    mut tasks: impl Iterator<Item = (T, bool)>,
    shared: bool,
    work: impl Fn(T) -> R + Sync,
    mut take: impl FnMut(T, Option<R>) -> Result<()>,
) -> Result<()> {
    // A worker that blocked on other workers could leave none to do the work.
    if !shared || rayon::current_thread_index().is_some() {
        return tasks.try_for_each(|(task, needs_work)| take(task, needs_work.then(|| work(task))));
    }
    let work = &work;
    rayon::in_place_scope_fifo(|scope| {
        let mut running = VecDeque::new();
        loop {
            for (task, needs_work) in tasks.by_ref().take(AHEAD * rayon::current_num_threads() - running.len()) {
                let receiver = needs_work.then(|| {
                    let (sender, receiver) = mpsc::sync_channel(1);
                    scope.spawn_fifo(move |_| drop(sender.send(work(task))));
                    receiver
                });
                running.push_back((task, receiver));
            }
            let Some((task, receiver)) = running.pop_front() else { return Ok(()) };
            // A task that sends nothing has panicked, which the scope passes on.
            let Ok(result) = receiver.map(|receiver| receiver.recv()).transpose() else { return Ok(()) };
            take(task, result)?;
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

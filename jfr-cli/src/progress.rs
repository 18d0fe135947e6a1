//! A progress bar for work that turns out to be long.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::input::Input;

/// Work that is done sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);

/// Counts bytes of input as it is stored. It draws only on a terminal, and leaves no trace.
pub struct Progress {
    wanted: bool,
    started: Instant,
    total: Option<u64>,
    done: AtomicU64,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    /// `wanted` is false where output on the same terminal shows the progress itself.
    pub fn new(inputs: &[Input], wanted: bool) -> Self {
        let wanted = wanted && io::stderr().is_terminal();
        let total = wanted.then(|| inputs.iter().map(Input::size).sum()).flatten();
        Self { wanted, started: Instant::now(), total, done: AtomicU64::new(0), bar: OnceLock::new() }
    }

    pub fn advance(&self, bytes: u64) {
        if self.wanted {
            let done = self.done.fetch_add(bytes, Ordering::Relaxed) + bytes;
            if self.started.elapsed() > PATIENCE {
                self.bar.get_or_init(|| self.create_bar()).set_position(done);
            }
        }
    }

    /// Takes the bar off the screen while `write` runs.
    pub fn suspend<T>(&self, write: impl FnOnce() -> T) -> T {
        match self.bar.get() {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    fn create_bar(&self) -> ProgressBar {
        let (bar, template) = match self.total {
            Some(total) => (ProgressBar::new(total), "{wide_bar} {bytes} of {total_bytes}"),
            None => (ProgressBar::no_length(), "{bytes} read"),
        };
        let style = ProgressStyle::with_template(template).expect("the template is well formed");
        bar.with_style(style).with_finish(ProgressFinish::AndClear)
    }
}

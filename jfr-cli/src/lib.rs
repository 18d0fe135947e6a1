//! The code of `jfrtool`. It is a library only so that fuzz targets can call it: the command line is the interface.

mod agent;
mod commands;
mod dump;
mod edit;
mod export;
mod files;
mod filter;
mod flags;
mod heap;
mod help;
mod input;
mod java;
mod jfc;
mod json_lines;
mod last_types;
mod output;
#[doc(hidden)]
pub mod print;
mod profile;
mod progress;
#[doc(hidden)]
pub mod query;
mod require;
mod summary;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use commands::Command;

/// Printing follows references recursively, up to `limits::REFERENCE_DEPTH`.
const WORKER_STACK_BYTES: usize = 8 << 20;

/// Validates, reads, edits and records Java Flight Recorder files
///
/// Each FILE may be compressed with gzip, zip, lz4 or zstd; `-` is standard input.
#[derive(Parser)]
#[command(name = "jfrtool", version, after_help = commands::EXAMPLES, mut_subcommands(flags::alike))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// How a command ended. clap ends a wrong command line with 2 itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Success = 0,
    /// The input is invalid or damaged.
    Failure = 1,
    /// The command could not do its work.
    Trouble = 2,
}

/// Runs the process's command line.
pub fn main() -> ExitCode {
    let workers = heap::tune(WORKER_STACK_BYTES);
    let command = help::parse();
    let on_error = command.status_on_error();
    let threads = rayon::ThreadPoolBuilder::new().num_threads(workers).stack_size(WORKER_STACK_BYTES).build_global();
    let status = threads.map_err(anyhow::Error::from).and_then(|()| with_large_stack(|| command.run())).unwrap_or_else(
        |error| {
            if error.downcast_ref::<io::Error>().is_some_and(is_closed_pipe) {
                return Status::Success;
            }
            output::complain(format_args!("{error:#}"));
            on_error
        },
    );
    ExitCode::from(status as u8)
}

/// The caller does some of the workers' jobs, and the main thread's stack is the system's to choose.
fn with_large_stack(run: impl FnOnce() -> anyhow::Result<Status> + Send) -> anyhow::Result<Status> {
    #[cfg(target_os = "linux")]
    if rustix::process::getrlimit(rustix::process::Resource::Stack).current >= Some(WORKER_STACK_BYTES as u64) {
        return run();
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(WORKER_STACK_BYTES).spawn_scoped(scope, run)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// The reader, such as `head`, has seen all that it wants.
fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

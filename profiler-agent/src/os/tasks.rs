//! What `/proc` tells of this process's threads. Not for the signal handler.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use crate::memory::Addr;

const FOLDER: &str = "/proc/self/task";

/// The calling thread's id. Runs anywhere.
pub fn current() -> i32 {
    rustix::thread::gettid().as_raw_nonzero().get()
}

/// How many threads there are, which is much cheaper to learn than which.
pub fn count() -> Option<usize> {
    (fs::metadata(FOLDER).ok()?.nlink() as usize).checked_sub(2)
}

/// The ids of all threads.
pub fn all() -> Option<Vec<i32>> {
    Some(fs::read_dir(FOLDER).ok()?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect())
}

/// A thread's name, of 15 bytes at most.
pub fn name(thread: i32) -> Option<String> {
    read(thread, "comm", |name| Some(name.to_owned()))
}

/// When the process began, to a hundredth of a second.
pub fn process_start() -> Option<SystemTime> {
    // The 22nd field counts clock ticks since the boot. The second, the name, may hold anything.
    let ticks: u64 =
        fs::read_to_string("/proc/self/stat").ok()?.rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()?;
    let uptime = Duration::try_from(rustix::time::clock_gettime(rustix::time::ClockId::Boottime)).ok()?;
    SystemTime::now().checked_sub(uptime.saturating_sub(Duration::from_millis(10 * ticks)))
}

/// Where a thread is, as the kernel sees it.
#[derive(Debug, Clone, Copy)]
pub enum Whereabouts {
    /// On a processor, or waiting for one.
    Running,
    /// Asleep in the kernel.
    Asleep {
        #[allow(missing_docs, reason = "in user space")]
        pc: Addr,
        #[allow(missing_docs, reason = "in user space")]
        sp: Addr,
    },
}

/// Asks where a thread is, without waking it.
pub fn whereabouts(thread: i32) -> Option<Whereabouts> {
    read(thread, "syscall", |line| {
        let mut numbers =
            line.rsplit(' ').map(|word| usize::from_str_radix(word.strip_prefix("0x")?, 16).ok().map(Addr));
        Some(if line == "running" {
            Whereabouts::Running
        } else {
            Whereabouts::Asleep { pc: numbers.next()??, sp: numbers.next()?? }
        })
    })
}

/// One `read`, since these files are short and are read often.
fn read<T>(thread: i32, file: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let mut bytes = [0; 256];
    let len = File::open(format!("{FOLDER}/{thread}/{file}")).ok()?.read(&mut bytes).ok()?;
    parse(String::from_utf8_lossy(&bytes[..len]).trim_end())
}

//! Tunes glibc's allocator, which by default grows a thread's heap a page at a time and returns each chunk's tables to
//! the system, only to fault them in again for the next chunk.
#![allow(unsafe_code)]

/// Returns how many workers with stacks of this size to start; 0 leaves that to rayon.
///
/// Under `ulimit -v`, reserved addresses count like used memory: each thread's stack, and 64 MB for its own heap.
pub fn tune(stack_bytes: usize) -> usize {
    let cap = address_space_cap();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (option, value) in
        [(libc::M_TOP_PAD, 4 << 20), (libc::M_TRIM_THRESHOLD, 32 << 20), (libc::M_MMAP_THRESHOLD, 16 << 20)]
            .into_iter()
            .chain(cap.map(|cap| (libc::M_ARENA_MAX, (cap >> 30).clamp(1, 64) as i32)))
    {
        // SAFETY: `mallopt` takes only numbers, and no other thread exists yet.
        unsafe { libc::mallopt(option, value) };
    }
    // Stacks get an eighth of the cap at most.
    cap.map_or(0, |cap| usual_workers().min((cap / 8) as usize / stack_bytes).max(1))
}

fn address_space_cap() -> Option<u64> {
    #[cfg(target_os = "linux")]
    return rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(target_os = "linux"))]
    None
}

/// What rayon would choose.
fn usual_workers() -> usize {
    let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    asked.or_else(|| std::thread::available_parallelism().ok()).map_or(1, std::num::NonZero::get)
}

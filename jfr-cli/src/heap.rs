//! Tunes glibc's allocator, which by default grows a thread's heap a page at a time and returns each chunk's tables to
//! the system, only to fault them in again for the next chunk.
#![allow(unsafe_code)]

pub fn tune() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (option, bytes) in
        [(libc::M_TOP_PAD, 4 << 20), (libc::M_TRIM_THRESHOLD, 32 << 20), (libc::M_MMAP_THRESHOLD, 16 << 20)]
    {
        // SAFETY: `mallopt` takes only numbers, and no other thread exists yet.
        unsafe { libc::mallopt(option, bytes) };
    }
}

//! What libraries call in place of the allocator. Each does just what the real function does, and tells the sampler.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use super::{allocated, forget, note_freed, remember};
use crate::memory::Addr;
use crate::os::Live;
use crate::os::imports::{self, Redirection};
use crate::os::loader::Library;

macro_rules! redirections {
    ($($name:ident),*) => {
        [$(Redirection {
            name: stringify!($name),
            real: Addr(libc::$name as *const () as usize),
            hook: Addr($name as *const () as usize),
        }),*]
    };
}

pub(super) fn install(memory: &Live, library: &Library) {
    let redirections = redirections![malloc, calloc, realloc, free, posix_memalign, aligned_alloc, memalign];
    // The agent's own imports are what the hooks call.
    if !library.code.contains(&redirections[0].hook) {
        // SAFETY: each hook calls its function with the same arguments, and returns the result.
        unsafe { imports::redirect(memory, library, &redirections) };
    }
}

/// Sampling makes system calls, and the caller may be about to read `errno`.
pub(super) fn keeping_errno(work: impl FnOnce()) {
    // SAFETY: `errno` is this thread's.
    let errno = unsafe { *libc::__errno_location() };
    work();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}

macro_rules! allocating {
    ($($name:ident($($argument:ident),*) = $size:expr;)*) => {$(
        unsafe extern "C" fn $name($($argument: usize),*) -> *mut c_void {
            // SAFETY: the caller meant to make this call.
            let block = unsafe { libc::$name($($argument),*) };
            allocated(block.addr(), $size);
            block
        }
    )*};
}

allocating! {
    malloc(size) = size;
    calloc(count, size) = count.wrapping_mul(size);
    aligned_alloc(alignment, size) = size;
    memalign(alignment, size) = size;
}

unsafe extern "C" fn posix_memalign(block: *mut *mut c_void, alignment: usize, size: usize) -> c_int {
    // SAFETY: the caller meant to make this call, which sets `*block` if it succeeds.
    unsafe {
        let status = libc::posix_memalign(block, alignment, size);
        if status == 0 {
            allocated((*block).addr(), size);
        }
        status
    }
}

unsafe extern "C" fn realloc(old: *mut c_void, size: usize) -> *mut c_void {
    let freed_at = forget(old.addr());
    // SAFETY: the caller meant to make this call.
    let block = unsafe { libc::realloc(old, size) };
    match freed_at {
        Some(_) if block.is_null() && size != 0 => _ = remember(old.addr()),
        Some(stamp) => note_freed(old.addr(), stamp),
        None => {}
    }
    allocated(block.addr(), size);
    block
}

unsafe extern "C" fn free(block: *mut c_void) {
    if let Some(stamp) = forget(block.addr()) {
        note_freed(block.addr(), stamp);
    }
    // SAFETY: the caller meant to make this call.
    unsafe { libc::free(block) }
}

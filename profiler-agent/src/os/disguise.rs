//! Hides the agent's handler of faults from `-Xcheck:jni`, which would report it on the program's output.
//!
//! The JVM's check asks the loader for `sigaction` when it first runs, so the agent answers that question.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};

use super::imports::{self, Redirection};
use super::loader::Library;
use super::{Live, signals};
use crate::memory::Addr;

pub fn hide_handlers(memory: &Live, libjvm: &Library) {
    let [real, hook] = [libc::dlsym as *const (), dlsym as *const ()].map(|function| Addr(function as usize));
    // SAFETY: the hook is `dlsym` for every name but one, and for that gives a function that does the same.
    unsafe { imports::redirect(memory, libjvm, &[Redirection { name: "dlsym", real, hook }]) };
}

unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the caller meant to make this call, with a string.
    unsafe {
        let is_sigaction = handle == libc::RTLD_DEFAULT && CStr::from_ptr(name) == c"sigaction";
        if is_sigaction { sigaction as *mut c_void } else { libc::dlsym(handle, name) }
    }
}

unsafe extern "C" fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    // SAFETY: the caller meant to make this call, so `old` is null or writable.
    unsafe {
        let status = libc::sigaction(signal, new, old);
        if let Some((old, earlier)) = old.as_mut().zip(signals::earlier(signal))
            && old.sa_sigaction == super::memory::on_fault as *const () as usize
        {
            *old = *earlier;
        }
        status
    }
}

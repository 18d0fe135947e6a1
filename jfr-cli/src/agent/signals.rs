//! The signals that `record` gets while it waits.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

/// The process that they are passed on to, or 0.
static CHILD: AtomicI32 = AtomicI32::new(0);
/// The last one that came while there was no such process.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

/// Catches the signals by which a program is stopped or asked for something. One that is ignored, as under `nohup`,
/// stays so, for the command too.
pub fn catch() {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2] {
        // SAFETY: all zeros are a valid `sigaction`, and the handler is of the flagged kind.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            if libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction != libc::SIG_IGN {
                (action.sa_sigaction, action.sa_flags) =
                    (on_signal as *const () as usize, libc::SA_SIGINFO | libc::SA_RESTART);
                libc::sigaction(signal, &raw const action, std::ptr::null_mut());
            }
        }
    }
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`.
    let is_from_keyboard = unsafe { (*info).si_code } == libc::SI_KERNEL && signal != libc::SIGHUP;
    match CHILD.load(SeqCst) {
        0 => CAUGHT.store(signal, SeqCst),
        // The terminal has sent it to the command too.
        _ if is_from_keyboard => {}
        child => send(child, signal),
    }
}

fn send(process: i32, signal: c_int) {
    // SAFETY: it takes only numbers.
    unsafe { libc::kill(process, signal) };
}

/// Passes them on from now on, with one that came just before.
pub fn pass_to(child: u32) {
    CHILD.store(child.cast_signed(), SeqCst);
    match CAUGHT.swap(0, SeqCst) {
        0 => {}
        signal => send(child.cast_signed(), signal),
    }
}

/// Lets the usual signals end this process again.
pub fn release() {
    CHILD.store(0, SeqCst);
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: it takes only numbers.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

pub fn has_come() -> bool {
    CAUGHT.load(SeqCst) != 0
}

/// Ends this process by a signal, unless that would dump its core.
pub fn die_of(signal: c_int) {
    if [libc::SIGHUP, libc::SIGINT, libc::SIGTERM, libc::SIGKILL].contains(&signal) {
        // SAFETY: both take only numbers.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

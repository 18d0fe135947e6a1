//! The memory of this process, in which a bad address is an ordinary error. Runs anywhere.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::{loader, signals};
use crate::arch;
use crate::memory::{Addr, Memory, Region, WORD};

static OWN_CODE: OnceLock<Region> = OnceLock::new();

const PAGE: usize = 4096;

/// Addresses from this one on are read without asking. Null with an offset is the usual bad one, and a fault costs a signal.
static TRUSTED_FROM: AtomicUsize = AtomicUsize::new(PAGE);
/// Pages that the kernel has lately said to be readable, each in the place of its number.
static READABLE: [AtomicUsize; 2048] = [const { AtomicUsize::new(0) }; 2048];

/// Proof that reads are safe. The reading thread must not block SIGSEGV or SIGBUS; see [`signals::Unblocked`].
#[derive(Debug, Clone, Copy)]
pub struct Live(());

impl Live {
    /// Puts a handler of faults before the JVM's, which is there by the time that an agent is loaded.
    pub fn guarded() -> io::Result<Self> {
        let own = Addr(on_fault as *const () as usize);
        let library = loader::libraries().into_iter().find(|library| library.code.contains(&own));
        let _ = OWN_CODE.set(library.ok_or_else(|| io::Error::other("the agent is not among the libraries"))?.code);
        signals::FAULTS.into_iter().try_for_each(|signal| signals::stand_before(signal, on_fault))?;
        Ok(Self(()))
    }

    /// Notices whether the program has put a handler of faults before the agent's. That one may allocate or wait, which
    /// would hang a thread that was interrupted in `malloc`; so from then on each page is asked about before it is read.
    pub fn mind_other_handlers(&self) {
        let is_first =
            signals::current(libc::SIGSEGV).is_ok_and(|now| now.sa_sigaction == on_fault as *const () as usize);
        if !is_first {
            READABLE.iter().for_each(|page| page.store(0, Relaxed));
        }
        TRUSTED_FROM.store(if is_first { PAGE } else { usize::MAX }, Relaxed);
    }
}

impl Memory for Live {
    #[inline(always)]
    fn word(&self, address: Addr) -> Option<usize> {
        // SAFETY: there is a `Live` only where the handler below is installed.
        (address.0 >= TRUSTED_FROM.load(Relaxed) || is_readable(address)).then(|| unsafe { arch::probe(address) })?
    }
}

#[cold]
#[inline(never)]
fn is_readable(address: Addr) -> bool {
    [address.0, address.0.wrapping_add(WORD - 1)].map(|byte| byte / PAGE).into_iter().all(|page| {
        let known = &READABLE[page % READABLE.len()];
        // The kernel reads the set of signals before it finds the request to be senseless.
        // SAFETY: the call changes nothing, and `errno` is this thread's.
        let ask = || unsafe {
            let errno = *libc::__errno_location();
            libc::syscall(libc::SYS_rt_sigprocmask, -1, page * PAGE, 0usize, WORD);
            libc::__errno_location().replace(errno) == libc::EINVAL
        };
        page != 0 && (known.load(Relaxed) == page || ask().then(|| known.store(page, Relaxed)).is_some())
    })
}

pub(super) extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a context that is this handler's to change, and the agent is never unloaded.
    let is_probe = OWN_CODE.get().is_some_and(|code| unsafe { arch::recover_probe(&mut *context.cast(), code) });
    if !is_probe {
        // SAFETY: these are the kernel's arguments.
        unsafe { signals::pass_on(signal, info, context) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_handler_of_faults_hears_of_no_bad_read() {
        static HEARD: AtomicUsize = AtomicUsize::new(0);
        extern "C" fn later(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
            HEARD.fetch_add(1, Relaxed);
            on_fault(signal, info, context);
        }
        let (memory, good) = (Live::guarded().unwrap(), 42usize);
        let mut action = signals::current(libc::SIGSEGV).unwrap();
        action.sa_sigaction = later as *const () as usize;
        // SAFETY: the handler is of the flagged kind.
        unsafe { libc::sigaction(libc::SIGSEGV, &raw const action, std::ptr::null_mut()) };
        let read = || [8, PAGE, 1 << 62, usize::MAX - 3, (&raw const good).addr()].map(|at| memory.word(Addr(at)));
        let heard = || {
            assert_eq!(read(), [None, None, None, None, Some(42)]);
            HEARD.swap(0, Relaxed)
        };
        assert_eq!(heard(), 3);
        memory.mind_other_handlers();
        assert_eq!(heard(), 0);
    }
}

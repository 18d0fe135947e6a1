//! Signal handlers that share their signals with the program.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::zeroed;
use std::ptr::null_mut;
use std::sync::{LazyLock, OnceLock};

use super::loader;
use crate::arch::Registers;
use crate::memory::Addr;

/// What a bad address raises.
pub const FAULTS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

/// The handlers that were there first.
static EARLIER: [OnceLock<libc::sigaction>; 65] = [const { OnceLock::new() }; 65];

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// Who raised a signal.
#[derive(Debug, Clone, Copy)]
pub enum Origin {
    /// A POSIX timer, with its value and the number of expiries that this signal stands for.
    Timer(u64, u32),
    /// A descriptor, such as a perf event's.
    Descriptor(c_int),
    /// A thread, by [`send`], with that value.
    Sent(u64),
}

/// Takes samples. It runs in the handler.
pub trait Sampler {
    /// Returns whether the signal was the agent's. There are no registers if the thread blocks the signals of faults,
    /// as it may in a handler of its own: then a bad read would kill the process.
    fn sample(origin: Origin, registers: Option<&Registers>) -> bool;
}

/// Handles a signal from now on, and passes on those that are not the agent's. The handler stays, since a signal may
/// come after its timer has gone.
pub fn sample_on<S: Sampler>(signal: c_int) -> io::Result<()> {
    // SAFETY: all zeros are a valid `sigaction`, and the sets are those in it.
    let action = unsafe {
        let mut action: libc::sigaction = zeroed();
        // No other handler can then run, or jump away, while a buffer is held.
        libc::sigfillset(&raw mut action.sa_mask);
        FAULTS.into_iter().for_each(|fault| _ = libc::sigdelset(&raw mut action.sa_mask, fault));
        action
    };
    // A runtime with stacks too small for a handler, such as Go's, asks for its other stack on the signals of faults.
    let on_stack = current(libc::SIGSEGV)?.sa_flags & libc::SA_ONSTACK;
    install(signal, on_sample::<S>, |_| libc::sigaction { sa_flags: libc::SA_RESTART | on_stack, ..action })
}

/// Handles a signal first, with the mask and flags that the earlier handler expects.
pub(super) fn stand_before(signal: c_int, handler: Handler) -> io::Result<()> {
    install(signal, handler, |earlier| earlier)
}

fn install(signal: c_int, handler: Handler, like: impl FnOnce(libc::sigaction) -> libc::sigaction) -> io::Result<()> {
    let (earlier, current) = (EARLIER.get(signal as usize).ok_or(io::ErrorKind::InvalidInput)?, current(signal)?);
    // That handler may pass signals on to the agent's, so the agent's cannot pass them on to it.
    if earlier.get().is_some() && ![handler as usize, libc::SIG_DFL, libc::SIG_IGN].contains(&current.sa_sigaction) {
        return Err(io::Error::other("the program has taken it; choose another with `signal=`"));
    }
    let mut action = like(*earlier.get_or_init(|| current));
    (action.sa_sigaction, action.sa_flags) = (handler as usize, action.sa_flags | libc::SA_SIGINFO);
    exchange(signal, Some(&action)).map(drop)
}

/// What the kernel does with a signal now.
pub(super) fn current(signal: c_int) -> io::Result<libc::sigaction> {
    exchange(signal, None)
}

fn exchange(signal: c_int, new: Option<&libc::sigaction>) -> io::Result<libc::sigaction> {
    type Sigaction = unsafe extern "C" fn(c_int, Option<&libc::sigaction>, &mut libc::sigaction) -> c_int;
    // The JDK's libjsig would put the handler behind the JVM's, which takes a bad read for a crash.
    static REAL: LazyLock<Option<Addr>> = LazyLock::new(|| loader::Handle::loaded(c"libc.so.6")?.symbol("sigaction"));
    let real = REAL.ok_or_else(|| io::Error::other("the C library has no sigaction"))?;
    // SAFETY: that is the type of `sigaction`, which gets valid structures and a handler of the flagged kind.
    unsafe {
        let mut old = zeroed();
        let status = std::mem::transmute::<usize, Sigaction>(real.0)(signal, new, &mut old);
        if status == 0 { Ok(old) } else { Err(io::Error::last_os_error()) }
    }
}

/// The start of `siginfo_t` for timers and queued signals. For a descriptor, the low half of `value` is its number.
#[repr(C)]
struct Info {
    signal: c_int,
    errno: c_int,
    code: c_int,
    padding: c_int,
    sender: c_int,
    overruns: c_int,
    value: u64,
    rest: [u64; 12],
}

extern "C" fn on_sample<S: Sampler>(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    const POLL_IN: c_int = 1;
    // SAFETY: the kernel passes a whole `siginfo_t` and `ucontext_t`, and `errno` is this thread's.
    unsafe {
        let (errno, fields, saved) =
            (*libc::__errno_location(), &*info.cast::<Info>(), &*context.cast::<libc::ucontext_t>());
        let origin = match fields.code {
            libc::SI_TIMER => Some(Origin::Timer(fields.value, fields.overruns.cast_unsigned().saturating_add(1))),
            libc::SI_QUEUE => Some(Origin::Sent(fields.value)),
            POLL_IN => Some(Origin::Descriptor(fields.value as c_int)),
            _ => None,
        };
        // The first word of a set has a bit for each signal from 1.
        let blocked = (&raw const saved.uc_sigmask).cast::<u64>().read();
        let registers =
            FAULTS.iter().all(|fault| blocked >> (fault - 1) & 1 == 0).then(|| Registers::interrupted(saved));
        let is_own = origin.is_some_and(|origin| S::sample(origin, registers.as_ref()));
        *libc::__errno_location() = errno;
        if !is_own {
            pass_on(signal, info, context);
        }
    }
}

/// Calls the handler that was there before the agent's.
///
/// # Safety
/// The arguments must be those of a running handler.
pub(super) unsafe fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(earlier) = earlier(signal) else { return };
    // SAFETY: the flags tell the handler's type.
    unsafe {
        match earlier.sa_sigaction {
            // The instruction faults again, to the usual end. A stray sampling signal may be a late one of the agent's.
            libc::SIG_DFL | libc::SIG_IGN if FAULTS.contains(&signal) => _ = libc::signal(signal, libc::SIG_DFL),
            libc::SIG_DFL | libc::SIG_IGN => {}
            handler if earlier.sa_flags & libc::SA_SIGINFO != 0 => {
                std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
            handler => std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// Sends a signal with a value to a thread of this process.
pub fn send(thread: i32, signal: c_int, value: u64) -> bool {
    let process = std::process::id().cast_signed();
    let info =
        Info { signal, errno: 0, code: libc::SI_QUEUE, padding: 0, sender: process, overruns: 0, value, rest: [0; 12] };
    // SAFETY: `Info` has the size of a `siginfo_t`.
    unsafe { libc::syscall(libc::SYS_rt_tgsigqueueinfo, process, thread, signal, &raw const info) == 0 }
}

/// While it lives, the calling thread gets the signals of faults, whatever the program has blocked.
pub struct Unblocked(libc::sigset_t);

impl Unblocked {
    /// Unblocks them.
    pub fn faults() -> Self {
        // SAFETY: all zeros are an empty set.
        unsafe {
            let (mut faults, mut before) = (zeroed(), zeroed());
            FAULTS.into_iter().for_each(|fault| _ = libc::sigaddset(&raw mut faults, fault));
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const faults, &raw mut before);
            Self(before)
        }
    }
}

impl Drop for Unblocked {
    fn drop(&mut self) {
        // SAFETY: the set is the one that the thread had.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const self.0, null_mut()) };
    }
}

/// The handler that a signal had before the agent's.
pub(super) fn earlier(signal: c_int) -> Option<&'static libc::sigaction> {
    EARLIER.get(signal as usize)?.get()
}

//! The two ways to have a thread signalled for each interval of CPU time that it uses.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::time::Duration;

use perf_event_open_sys::{bindings as perf, ioctls, perf_event_open};
use rustix::process::{Resource, getrlimit};

use super::clock;

fn checked(status: i64) -> io::Result<c_int> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status as c_int) }
}

/// A POSIX timer on a thread's CPU clock. The kernel looks at it only once a tick, and counts what it missed.
#[derive(Debug)]
pub struct Timer(c_int);

impl Timer {
    /// Signals the thread with `value`, after `first` and then after each `interval`.
    pub fn start(thread: i32, signal: c_int, value: u64, first: Duration, interval: Duration) -> io::Result<Self> {
        let time = |span: Duration| libc::timespec { tv_sec: span.as_secs() as _, tv_nsec: span.subsec_nanos().into() };
        let schedule = libc::itimerspec { it_interval: time(interval), it_value: time(first) };
        // SAFETY: all zeros are a valid `sigevent`, and the calls get pointers to locals of the kernel's types.
        unsafe {
            let (mut event, mut id): (libc::sigevent, c_int) = (std::mem::zeroed(), 0);
            (event.sigev_notify, event.sigev_notify_thread_id) = (libc::SIGEV_THREAD_ID, thread);
            (event.sigev_signo, event.sigev_value.sival_ptr) = (signal, value as *mut _);
            checked(libc::syscall(libc::SYS_timer_create, clock::of_thread(thread), &raw const event, &raw mut id))?;
            let timer = Self(id);
            checked(libc::syscall(libc::SYS_timer_settime, id, 0, &raw const schedule, 0usize)).map(|_| timer)
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is this value's.
        unsafe { libc::syscall(libc::SYS_timer_delete, self.0) };
    }
}

/// A perf event on a thread's CPU clock, the time in the kernel included. Once started, it runs without being re-armed.
#[derive(Debug)]
pub struct PerfEvent {
    descriptor: OwnedFd,
    process: u32,
}

impl Drop for PerfEvent {
    fn drop(&mut self) {
        // A forked child shares the event: its descriptor would keep that signalling, and its request would stop it.
        if self.process == std::process::id() {
            // SAFETY: the descriptor is open.
            unsafe { ioctls::DISABLE(self.descriptor.as_raw_fd(), 0) };
        }
    }
}

impl PerfEvent {
    /// No event has a descriptor this high.
    pub const DESCRIPTORS: usize = 1 << 15;

    /// An event that is not yet started. The first of a machine can take a tenth of a second.
    ///
    /// It takes a descriptor that the program is not likely to miss: in the lower half of those that it may have, and
    /// above those that `select` can watch if there are enough.
    pub fn open(thread: i32, period: Duration) -> io::Result<Self> {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(2 * Self::DESCRIPTORS as u64) as RawFd;
        let mut attributes = perf::perf_event_attr {
            size: size_of::<perf::perf_event_attr>() as u32,
            type_: perf::PERF_TYPE_SOFTWARE,
            config: perf::PERF_COUNT_SW_CPU_CLOCK.into(),
            ..Default::default()
        };
        (attributes.sample_period, attributes.wakeup_events) = (period.as_nanos() as u64, 1);
        attributes.set_disabled(1);
        // SAFETY: the attributes are whole, and the descriptor is new.
        let low = unsafe {
            let opened = perf_event_open(&raw mut attributes, thread, -1, -1, perf::PERF_FLAG_FD_CLOEXEC.into());
            OwnedFd::from_raw_fd(checked(opened.into())?)
        };
        let high = rustix::io::fcntl_dupfd_cloexec(low, (limit / 4).min(1024))?;
        if high.as_raw_fd() >= limit / 2 {
            return Err(io::Error::from_raw_os_error(libc::EMFILE));
        }
        Ok(Self { descriptor: high, process: std::process::id() })
    }

    /// The number that its signals carry.
    pub fn descriptor(&self) -> usize {
        self.descriptor.as_raw_fd() as usize
    }

    /// Has the thread signalled after each period.
    pub fn start(&self, thread: i32, signal: c_int) -> io::Result<()> {
        const F_SETSIG: c_int = 10;
        const F_SETOWN_EX: c_int = 15;
        const F_OWNER_TID: c_int = 0;
        let (event, owner) = (self.descriptor.as_raw_fd(), [F_OWNER_TID, thread]);
        // SAFETY: the descriptor is open, and `owner` is laid out as an `f_owner_ex`.
        unsafe {
            checked(libc::fcntl(event, F_SETOWN_EX, &raw const owner).into())?;
            checked(libc::fcntl(event, F_SETSIG, signal).into())?;
            checked(libc::fcntl(event, libc::F_SETFL, libc::O_ASYNC).into())?;
            checked(ioctls::ENABLE(event, 0).into()).map(drop)
        }
    }

    /// Changes the period of the event that raised a signal. Runs in the handler.
    pub fn set_period(descriptor: c_int, nanos: u64) {
        // SAFETY: it reads one number. If the event was closed meanwhile, no other file knows this request.
        unsafe { libc::ioctl(descriptor, perf::PERIOD.into(), &raw const nanos) };
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::sync::atomic::AtomicU32;
    use std::sync::atomic::Ordering::Relaxed;

    use rustix::io::{FdFlags, fcntl_getfd};

    use super::*;
    use crate::arch::Registers;
    use crate::os::signals::{self, Origin, Sampler};
    use crate::os::tasks;

    const PERIOD: Duration = Duration::from_millis(1);
    static SIGNALS: AtomicU32 = AtomicU32::new(0);

    struct Counting;

    impl Sampler for Counting {
        fn sample(_: Origin, _: Option<&Registers>) -> bool {
            SIGNALS.fetch_add(1, Relaxed);
            true
        }
    }

    /// Those that come in 100 periods of the thread's own time, however busy the machine is.
    fn signals_while_busy() -> u32 {
        let (before, end) = (SIGNALS.load(Relaxed), clock::own_cpu() + 100 * PERIOD.as_nanos() as u64);
        while clock::own_cpu() < end {}
        SIGNALS.load(Relaxed) - before
    }

    fn fork(check: impl FnOnce() -> bool) -> c_int {
        // SAFETY: the child takes no lock that another thread may have held, and never returns.
        unsafe {
            match checked(libc::fork().into()).unwrap() {
                0 => libc::_exit((!check()).into()),
                child => child,
            }
        }
    }

    /// Waits for a child, and says whether its check held.
    fn has_passed(child: c_int) -> bool {
        let mut status = -1;
        // SAFETY: it writes one number.
        unsafe { libc::waitpid(child, &raw mut status, 0) == child && status == 0 }
    }

    fn assert_a_child_changes_nothing(source: impl Sized) {
        let mut source = Some(source);
        let child = fork(|| {
            let is_unsampled = signals_while_busy() == 0;
            drop(source.take());
            is_unsampled
        });
        assert!(has_passed(child), "the child was sampled");
        assert!(signals_while_busy() >= 5, "the child stopped its parent's samples");

        let (mut reader, writer) = io::pipe().unwrap();
        let mut writer = Some(writer);
        let child = fork(|| {
            drop(writer.take());
            reader.read(&mut [0]).is_ok_and(|len| len == 0)
        });
        drop(source);
        assert_eq!(signals_while_busy(), 0, "the child kept its parent's samples going");
        drop(writer);
        assert!(has_passed(child));
    }

    #[test]
    fn a_forked_child_is_not_sampled_and_neither_stops_nor_prolongs_its_parents_samples() {
        let (thread, signal) = (tasks::current(), libc::SIGPWR);
        signals::sample_on::<Counting>(signal).unwrap();
        assert_a_child_changes_nothing(Timer::start(thread, signal, 0, PERIOD, PERIOD).unwrap());
        match PerfEvent::open(thread, PERIOD) {
            Ok(event) => {
                assert_eq!(fcntl_getfd(&event.descriptor), Ok(FdFlags::CLOEXEC));
                event.start(thread, signal).unwrap();
                assert_a_child_changes_nothing(event);
            }
            Err(error) => {
                let denials = [libc::EACCES, libc::EPERM, libc::ENOSYS, libc::ENOENT, libc::ENODEV];
                assert!(denials.map(Some).contains(&error.raw_os_error()), "{error}");
                // The test runner does not hold this back.
                crate::complain(format_args!("only timers were tested across a fork, since perf is denied: {error}"));
            }
        }
    }
}

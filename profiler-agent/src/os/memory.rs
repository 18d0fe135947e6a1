//! The memory of this process, in which a bad address is an ordinary error. Runs anywhere.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::io;
use std::sync::OnceLock;

use super::{loader, signals};
use crate::arch;
use crate::memory::{Addr, Memory, Region};

static OWN_CODE: OnceLock<Region> = OnceLock::new();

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
}

impl Memory for Live {
    #[inline(always)]
    fn word(&self, address: Addr) -> Option<usize> {
        // Null with an offset is the usual bad address, and a fault costs a signal.
        // SAFETY: there is a `Live` only where the handler below is installed.
        (address.0 >= 4096).then(|| unsafe { arch::probe(address) })?
    }
}

pub(super) extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a context that is this handler's to change, and the agent is never unloaded.
    let is_probe = OWN_CODE.get().is_some_and(|code| unsafe { arch::recover_probe(&mut *context.cast(), code) });
    if !is_probe {
        // SAFETY: these are the kernel's arguments.
        unsafe { signals::pass_on(signal, info, context) };
    }
}

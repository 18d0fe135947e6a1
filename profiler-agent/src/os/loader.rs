//! What the dynamic loader has loaded. Not for the signal handler.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::NonNull;

use crate::memory::{Addr, Region};

const PT_GNU_SFRAME: u32 = 0x6474_e554;

/// A loaded library, or the program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Library {
    /// Empty for the program.
    pub path: CString,
    /// What was added to the addresses in its file.
    pub bias: usize,
    /// All of it.
    pub bounds: Region,
    /// Its first executable segment.
    pub code: Region,
    /// Its `.eh_frame_hdr`.
    pub dwarf: Option<Region>,
    /// Its `.sframe`.
    pub sframe: Option<Region>,
    /// Its dynamic section.
    pub dynamic: Option<Region>,
    /// What the loader made read-only when it was done.
    pub sealed: Option<Region>,
}

impl Library {
    /// Does short work while it is relocated and cannot be unmapped. Gives `None` if any library was unloaded just now.
    ///
    /// A [`Handle`] would hold it too, but then the program's `dlclose` might not unload it, and the agent's would.
    pub fn while_in_place<T>(&self, work: impl Fn() -> T) -> Option<T> {
        let (unloads, mut result) = (changes().1, None);
        libraries().contains(self).then(await_loading)?;
        // The loader unmaps nothing during a visit.
        each(&mut |info| {
            result = (info.dlpi_subs == unloads).then(&work);
            false
        });
        result
    }
}

/// Waits for another thread's `dlopen`, which lists a library before it relocates it.
pub fn await_loading() {
    // SAFETY: all zeros are a valid `Dl_info`. glibc answers under the lock that `dlopen` holds throughout.
    unsafe { libc::dladdr(std::ptr::null(), &mut std::mem::zeroed()) };
}

/// How many libraries were ever loaded, and unloaded.
pub fn changes() -> (u64, u64) {
    let mut changes = (0, 0);
    each(&mut |info| {
        changes = (info.dlpi_adds, info.dlpi_subs);
        false
    });
    changes
}

/// All libraries, by address.
pub fn libraries() -> Vec<Library> {
    let mut libraries = Vec::new();
    each(&mut |info| {
        // SAFETY: the loader keeps a library's name and headers mapped during the call.
        let (path, headers) = unsafe {
            (CStr::from_ptr(info.dlpi_name), std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()))
        };
        let bias = info.dlpi_addr as usize;
        let segments = |kind: u32, flags: u32| {
            let wanted = headers.iter().filter(move |header| header.p_type == kind && header.p_flags & flags == flags);
            wanted
                .map(move |header| (Addr(bias) + header.p_vaddr as usize, header.p_memsz as usize))
                .map(|(start, len)| start..start + len)
        };
        let first = |kind| segments(kind, 0).next();
        let bounds = segments(libc::PT_LOAD, 0).reduce(|all, next| all.start.min(next.start)..all.end.max(next.end));
        libraries.extend(bounds.map(|bounds| Library {
            path: path.into(),
            bias,
            bounds,
            code: segments(libc::PT_LOAD, libc::PF_X).next().unwrap_or_default(),
            dwarf: first(libc::PT_GNU_EH_FRAME),
            sframe: first(PT_GNU_SFRAME),
            dynamic: first(libc::PT_DYNAMIC),
            sealed: first(libc::PT_GNU_RELRO),
        }));
        true
    });
    libraries.sort_by_key(|library| library.bounds.start);
    libraries
}

/// Until `visit` returns false.
fn each(mut visit: &mut dyn FnMut(&libc::dl_phdr_info) -> bool) {
    unsafe extern "C" fn call(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and the pointer that it was given below.
        unsafe { (!(*visit.cast::<&mut dyn FnMut(&libc::dl_phdr_info) -> bool>())(&*info)).into() }
    }
    // SAFETY: `visit` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}

/// Keeps a library loaded. It is for those that never go: the JVM and the C library.
pub struct Handle(NonNull<c_void>);

impl Handle {
    /// A library that is loaded already. If another thread is loading it, this waits until that is done.
    pub fn loaded(path: &CStr) -> Option<Self> {
        let path = if path.is_empty() { std::ptr::null() } else { path.as_ptr() };
        // SAFETY: with RTLD_NOLOAD no code runs.
        NonNull::new(unsafe { libc::dlopen(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD) }).map(Self)
    }

    /// The address of something that it exports.
    pub fn symbol(&self, name: &str) -> Option<Addr> {
        let name = CString::new(name).ok()?;
        // SAFETY: the handle is open.
        Addr(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) } as usize).non_null()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and this is its last use.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}

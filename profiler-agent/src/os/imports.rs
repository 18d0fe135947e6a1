//! Redirects the functions that a library imports. Not for the signal handler.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicUsize, Ordering};

use super::loader::{self, Library};
use crate::arch::IMPORT_RELOCATIONS;
use crate::memory::{Addr, Memory, WORD};

/// A function, and another of the same type that calls it.
pub struct Redirection {
    /// Its symbol.
    pub name: &'static str,
    /// What the symbol means to the agent.
    pub real: Addr,
    /// What to call in its place.
    pub hook: Addr,
}

/// Redirects a library's imports, unless it has bound one of them to something else: then it has an allocator of its own.
///
/// # Safety
/// Each hook must do all that its function does.
pub unsafe fn redirect(memory: &impl Memory, library: &Library, redirections: &[Redirection]) -> Option<()> {
    loader::await_loading();
    let mut changes = Vec::new();
    for (slot, name, is_defined_here) in imports(memory, library)? {
        let Some(redirection) = redirections.iter().find(|redirection| redirection.name == name) else { continue };
        let now = memory.pointer(slot)?;
        let is_unbound = library.bounds.contains(&now) && !is_defined_here;
        if now == redirection.real || is_unbound {
            changes.push((slot, now, redirection.hook));
        } else if now != redirection.hook {
            return None;
        }
    }
    // SAFETY: it only asks.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let change = |&(slot, before, hook): &(Addr, Addr, Addr)| {
        let start = slot - slot.0 % page;
        // The loader seals whole pages only.
        let is_sealed =
            library.sealed.as_ref().is_some_and(|sealed| sealed.start <= slot && start + page <= sealed.end);
        // A lazy call may have bound it since. Any other value means that another file lies here now.
        let now = memory.pointer(slot)?;
        (now == before || redirections.iter().any(|known| (known.real, known.hook) == (now, hook))).then_some(())?;
        // SAFETY: the page holds the library's table of imports, in which a slot is an aligned pointer.
        unsafe {
            let protect = |access| !is_sealed || libc::mprotect(start.0 as *mut _, page, access) == 0;
            protect(libc::PROT_READ | libc::PROT_WRITE).then_some(())?;
            AtomicUsize::from_ptr(slot.0 as *mut usize).store(hook.0, Ordering::Relaxed);
            protect(libc::PROT_READ);
        }
        Some(())
    };
    if changes.is_empty() { Some(()) } else { library.while_in_place(|| changes.iter().try_for_each(change))? }
}

/// The slot and name of each import, and whether the library defines that name too.
fn imports(memory: &impl Memory, library: &Library) -> Option<Vec<(Addr, String, bool)>> {
    const ENTRY: usize = 3 * WORD;
    const STRINGS: usize = 5;
    const SYMBOLS: usize = 6;
    /// The tags of the two tables of relocations, and of their sizes.
    const TABLES: [(usize, usize); 2] = [(7, 8), (23, 2)];

    let dynamic = library.dynamic.clone()?;
    let value = |tag: usize| {
        let mut entries = (dynamic.start.0..dynamic.end.0).step_by(2 * WORD).map(Addr);
        memory.word(entries.find(|entry| memory.word(*entry) == Some(tag))? + WORD)
    };
    // glibc has added the bias to these, except where the section is read-only.
    let address =
        |tag| value(tag).map(Addr).map(|at| if library.bounds.contains(&at) { at } else { at + library.bias });
    let (strings, symbols, mut imports) = (address(STRINGS)?, address(SYMBOLS)?, Vec::new());
    for (table, size) in TABLES.into_iter().filter_map(|(table, size)| address(table).zip(value(size))) {
        for relocation in (0..size).step_by(ENTRY).map(|offset| table + offset) {
            let kind_and_symbol = memory.word(relocation + WORD)?;
            if IMPORT_RELOCATIONS.contains(&(kind_and_symbol as u32)) {
                let symbol = symbols + (kind_and_symbol >> 32) * ENTRY;
                let name = memory.c_string(strings + memory.i32(symbol)? as usize)?;
                imports.push((memory.pointer(relocation)? + library.bias, name, memory.u16(symbol + 6)? != 0));
            }
        }
    }
    Some(imports)
}

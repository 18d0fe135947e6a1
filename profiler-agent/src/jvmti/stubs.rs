//! The names of the JVM's stubs. Many share one blob, which has only one name.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::lock;
use crate::memory::{Addr, Region};

/// Some are made for each signature or call site. Past this many, their blobs' names do.
const MOST_STUBS: usize = 8192;

type EndAndStart = (Addr, std::cmp::Reverse<Addr>);

/// By their ends, so that of nested ones the inner is found.
static STUBS: Mutex<BTreeMap<EndAndStart, Box<str>>> = Mutex::new(BTreeMap::new());

pub(super) fn add(code: Region, name: &str) {
    let mut stubs = lock(&STUBS);
    // An adapter's name has its signature and address, which would split one frame into hundreds.
    if stubs.len() < MOST_STUBS && !name.starts_with("I2C/C2I") {
        stubs.insert((code.end, std::cmp::Reverse(code.start)), name.into());
    }
}

/// The stub that holds an address.
pub fn name(pc: Addr) -> Option<String> {
    let stubs = lock(&STUBS);
    let mut later = stubs.range((pc + 1, std::cmp::Reverse(Addr(usize::MAX)))..).take(2);
    later.find(|((_, start), _)| start.0 <= pc).map(|(_, name)| name.to_string())
}

/// Where the continuations' return barrier begins. Its name differs between JDKs.
pub(super) fn return_barrier() -> Option<Addr> {
    let is_barrier = |name: &str| name.replace([' ', '_'], "").to_ascii_lowercase().ends_with("returnbarrier");
    lock(&STUBS).iter().find(|(_, name)| is_barrier(name)).map(|((_, start), _)| start.0)
}

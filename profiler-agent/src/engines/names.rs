//! The names of operations and attributes, as numbers that fit in a sample. Not for the signal handler.

use std::sync::{Arc, LazyLock, Mutex};

use foldhash::HashMap;

use crate::counters::Counter;
use crate::lock;

/// The most bytes that all names may take, each with 64 of overhead.
const MOST_BYTES: usize = 8 << 20;
/// What stands for every name past that limit.
const OTHER: (u32, &str) = (u32::MAX, "(too many names)");

#[derive(Default)]
struct Names {
    numbers: HashMap<Arc<str>, u32>,
    texts: Vec<Arc<str>>,
    bytes: usize,
}

static NAMES: LazyLock<Mutex<Names>> = LazyLock::new(Mutex::default);

/// The number of a name, which is never 0.
pub fn number(name: &str) -> u32 {
    let mut names = lock(&NAMES);
    if let Some(number) = names.numbers.get(name) {
        return *number;
    }
    if names.bytes + name.len() > MOST_BYTES {
        Counter::LostNames.add(1);
        return OTHER.0;
    }
    let (text, number) = (Arc::<str>::from(name), names.texts.len() as u32 + 1);
    names.bytes += name.len() + 64;
    Counter::ScopeBytes.add(name.len() as u64 + 64);
    names.texts.push(Arc::clone(&text));
    names.numbers.insert(text, number);
    number
}

/// The name of a number. 0 has none.
pub fn text(number: u32) -> Option<Arc<str>> {
    if number == OTHER.0 {
        Some(OTHER.1.into())
    } else {
        lock(&NAMES).texts.get(number.checked_sub(1)? as usize).cloned()
    }
}

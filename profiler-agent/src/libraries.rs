//! Keeps up with the libraries that the program loads and unloads. Not for the signal handler.

use std::sync::{Arc, Mutex};

use crate::counters::Counter;
use crate::lock;
use crate::os::{Live, loader};
use crate::unwind::{NativeRules, Rules, sframe};

pub static RULES: NativeRules = NativeRules::new();

/// The libraries at one time.
#[derive(Default)]
pub struct Libraries {
    /// Differs from that of any other list.
    pub changes: (u64, u64),
    pub all: Vec<(loader::Library, Rules)>,
}

/// The libraries as of now. It is quick when nothing has changed.
pub fn current(memory: &Live) -> Arc<Libraries> {
    static LAST: Mutex<Option<Arc<Libraries>>> = Mutex::new(None);
    let changes = loader::changes();
    let last = Arc::clone(lock(&LAST).get_or_insert_default());
    if last.changes == changes {
        return last;
    }
    let with_rules = |library: loader::Library| {
        let known = last.all.iter().find(|(known, _)| *known == library).map(|(_, rules)| rules.clone());
        let table = || Some(Rules::Table(sframe::table(memory, library.sframe.as_ref()?)?.into()));
        let rules = known.or_else(|| library.dwarf.clone().map(Rules::Dwarf)).or_else(table);
        (library, rules.unwrap_or(Rules::Missing))
    };
    let now = Arc::new(Libraries { changes, all: loader::libraries().into_iter().map(with_rules).collect() });
    // The loader is not called under this lock, since a library's constructor may lead here.
    let mut newest = lock(&LAST);
    let before = newest.as_ref().map_or((0, 0), |newest| newest.changes);
    if before < changes {
        let rules = now.all.iter().map(|(library, rules)| (library.bounds.clone(), rules.clone()));
        RULES.set_libraries(rules.collect(), before.1 != changes.1);
        let tables =
            now.all.iter().map(|(_, rules)| if let Rules::Table(table) = rules { size_of_val(&table[..]) } else { 0 });
        Counter::UnwindBytes.set((size_of_val(&RULES) + tables.sum::<usize>()) as u64);
        *newest = Some(Arc::clone(&now));
    }
    now
}

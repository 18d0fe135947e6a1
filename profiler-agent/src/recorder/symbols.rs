//! Names native frames and the JVM's stubs. Runs on the recorder thread.

use std::cell::OnceCell;
use std::sync::Arc;

use cpp_demangle::DemangleOptions;
use foldhash::HashMap;
use jfr_core::write::FrameKind;

use super::elf::{self, Functions};
use super::frames::{Part, Place};
use crate::agent::Agent;
use crate::counters::Counter;
use crate::jvmti::stubs;
use crate::libraries::Libraries;
use crate::memory::Addr;
use crate::os::loader::Library;
use crate::unwind::Step;

/// The most addresses that are remembered.
const MOST_ADDRESSES: usize = 1 << 15;

struct Loaded {
    library: Library,
    functions: OnceCell<Option<Functions>>,
    /// By function. `None` stands for the rest of the library.
    places: HashMap<Option<usize>, Place>,
}

#[derive(Default)]
pub struct Symbols {
    libraries: Arc<Libraries>,
    /// Those that were last seen to be gone come last, for the samples from before.
    loaded: Vec<Loaded>,
    /// By packed step.
    addresses: HashMap<u64, Place>,
}

impl Symbols {
    pub fn update(&mut self, libraries: Arc<Libraries>) {
        if libraries.changes == self.libraries.changes {
            return;
        }
        let mut old = std::mem::take(&mut self.loaded);
        for (library, _) in &libraries.all {
            let known = old.iter().position(|known| known.library == *library).map(|nth| old.swap_remove(nth));
            self.loaded.push(known.unwrap_or_else(|| Loaded {
                library: library.clone(),
                functions: OnceCell::new(),
                places: HashMap::default(),
            }));
        }
        self.loaded.extend(
            old.into_iter().filter(|gone| self.libraries.all.iter().any(|(library, _)| *library == gone.library)),
        );
        self.addresses.clear();
        self.libraries = libraries;
    }

    /// Drops the names, whose constants belong to a file that is finished.
    pub fn forget_names(&mut self) {
        self.addresses.clear();
        self.loaded.iter_mut().for_each(|loaded| loaded.places.clear());
    }

    /// Names what is not yet named.
    pub fn name(&mut self, agent: &Agent, parts: &mut [Part]) {
        for part in parts {
            if let Part::Code(step) = *part {
                Counter::NativeGaps.add((step == Step::Gap).into());
                let known = self.addresses.get(&step.pack()).cloned();
                *part = Part::Single(known.unwrap_or_else(|| self.learn(agent, step)));
            }
        }
    }

    /// Whether a frame is in the agent itself.
    pub fn is_own(&self, part: &Part) -> bool {
        let own = Addr(demangle as *const () as usize);
        let is_own = |loaded: &Loaded, pc| loaded.library.code.contains(&own) && loaded.library.code.contains(pc);
        matches!(part, Part::Code(Step::Native(pc)) if self.loaded.iter().any(|loaded| is_own(loaded, pc)))
    }

    pub fn bytes(&self) -> usize {
        let of = |loaded: &Loaded| {
            loaded.functions.get().and_then(Option::as_ref).map_or(0, Functions::bytes) + loaded.places.len() * 640
        };
        self.loaded.iter().map(of).sum::<usize>() + self.addresses.capacity() * size_of::<(u64, Place)>()
    }

    fn learn(&mut self, Agent { memory, vm, .. }: &Agent, step: Step) -> Place {
        if self.addresses.len() >= MOST_ADDRESSES {
            self.addresses.clear();
        }
        let plain =
            |name: Option<String>| Place::native(name.unwrap_or_else(|| "[native code]".into()), FrameKind::Native);
        let place = match step {
            Step::Native(pc) => match self.loaded.iter_mut().find(|loaded| loaded.library.bounds.contains(&pc)) {
                Some(Loaded { library, functions, places }) => {
                    let functions = functions.get_or_init(|| Functions::load(memory, library)).as_ref();
                    let nth = functions.and_then(|functions| functions.find(pc - library.bias));
                    // The folder may tell of the machine, so only the file is named.
                    let file = || plain(elf::path_of(library).file_name().map(|name| format!("[{}]", name.display())));
                    let symbol = || functions?.symbol(nth?);
                    places.entry(nth).or_insert_with(|| symbol().map_or_else(file, demangle)).clone()
                }
                None => plain(None),
            },
            Step::Stub(pc) => plain(stubs::name(pc).or_else(|| vm.code.name(memory, &vm.code.find(memory, pc)?))),
            _ => plain(None),
        };
        self.addresses.insert(step.pack(), place.clone());
        place
    }
}

/// Without parameters, which only make names long.
fn demangle(symbol: String) -> Place {
    if let Ok(rust) = rustc_demangle::try_demangle(&symbol).map(|name| format!("{name:#}"))
        && (symbol.starts_with("_R") || symbol.contains("17h"))
    {
        return Place::native(rust, FrameKind::Native);
    }
    // What follows a dot marks a copy that the compiler made.
    let whole = symbol.split('.').next().filter(|name| !name.is_empty()).unwrap_or(&symbol);
    let options = DemangleOptions::new().no_params().no_return_type();
    let cpp =
        whole.starts_with("_Z").then(|| cpp_demangle::Symbol::new(whole).ok()?.demangle_with_options(&options).ok());
    cpp.flatten()
        .map_or_else(|| Place::native(whole.into(), FrameKind::Native), |name| Place::native(name, FrameKind::Cpp))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_three_languages_are_made_readable() {
        for (symbol, name, kind) in [
            ("_ZN6Parker4parkEbl", "Parker::park", FrameKind::Cpp),
            ("_ZN2os5sleepEl.part.0", "os::sleep", FrameKind::Cpp),
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", FrameKind::Native),
            ("f", "f", FrameKind::Native),
            ("inflate.cold", "inflate", FrameKind::Native),
        ] {
            let place = demangle(symbol.into());
            assert_eq!((place.method.names.name.as_str(), place.kind), (name, kind));
        }
    }
}

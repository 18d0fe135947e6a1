//! HotSpot's data structures, read through [`Memory`](crate::memory::Memory). The JDKs differ only here.

mod code;
mod continuation;
mod debug_info;
mod heap;
mod method;
mod tables;
mod thread;

pub use code::{Blob, BlobKind, CodeCache};
pub use continuation::{Chunk, Continuations};
pub use debug_info::{DebugInfo, Scope};
pub use heap::{Collector, Heap, ThreadFields};
pub use method::{Fingerprint, MethodNames, Methods};
pub use tables::{Missing, Tables};
pub use thread::{Activity, Frame, JavaState, Threads};

use crate::memory::Memory;

/// The newest JDK whose frames and method ids are known.
const NEWEST_JDK: u32 = 25;

/// All that is fixed once a JVM has started.
#[derive(Debug, Clone, Default)]
pub struct Vm {
    /// Such as 8 or 25.
    pub jdk: u32,
    #[allow(missing_docs, reason = "see the types")]
    pub code: CodeCache,
    #[allow(missing_docs, reason = "see the types")]
    pub debug_info: DebugInfo,
    #[allow(missing_docs, reason = "see the types")]
    pub methods: Methods,
    #[allow(missing_docs, reason = "see the types")]
    pub threads: Threads,
    #[allow(missing_docs, reason = "see the types")]
    pub heap: Heap,
    /// `None` where there are no virtual threads.
    pub continuations: Option<Continuations>,
}

impl Vm {
    /// Reads all that the tables tell. The offsets of Java fields come later.
    ///
    /// # Errors
    /// If this is not a HotSpot that the agent knows.
    pub fn new(memory: &impl Memory, tables: &Tables, jdk: u32) -> Result<Self, Missing> {
        if !(8..=NEWEST_JDK).contains(&jdk) {
            return Err(Missing(format!("a JDK from 8 to {NEWEST_JDK}, but this is {jdk}")));
        }
        Ok(Self {
            jdk,
            code: CodeCache::new(memory, tables)?,
            debug_info: DebugInfo::new(tables, jdk)?,
            methods: Methods::new(tables, jdk)?,
            threads: Threads::new(tables)?,
            heap: Heap::new(memory, tables)?,
            continuations: None,
        })
    }
}

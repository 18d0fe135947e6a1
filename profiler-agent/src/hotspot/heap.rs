//! The few Java objects that the agent reads directly. Runs anywhere.

use std::sync::atomic::{Ordering, fence};

use super::{Missing, Tables};
use crate::memory::{Addr, Memory};

/// When the collector moves objects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Collector {
    /// Only at safepoints: G1, Parallel, Serial and the like.
    Pausing,
    /// At any time: ZGC and Shenandoah. The heap is never read.
    #[default]
    Concurrent,
}

/// The layout of the heap.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs, reason = "the offsets are named after HotSpot's fields")]
pub struct Heap {
    pub collector: Collector,
    /// The base and the shift of compressed references.
    pub compressed: Option<(Addr, u32)>,
    /// The addresses of the count of collections, and of whether one is running.
    pub collections: Addr,
    pub is_collecting: Addr,
    pub array_length: usize,
    /// `None` in JDK 8, whose strings are laid out differently.
    pub thread_fields: Option<ThreadFields>,
}

/// The offsets on the way from a `Thread` to its id and name.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs, reason = "named after the fields")]
pub struct ThreadFields {
    pub id: usize,
    pub name: usize,
    pub string_value: usize,
    pub string_coder: usize,
    pub first_byte: usize,
}

impl Heap {
    pub(super) fn new(memory: &impl Memory, tables: &Tables) -> Result<Self, Missing> {
        let is_on = |flag: &str| tables.is_on(memory, flag);
        let pausing = ["UseG1GC", "UseParallelGC", "UseSerialGC", "UseConcMarkSweepGC", "UseEpsilonGC"];
        let narrow = |part: &str| {
            format!("CompressedOops::{part}|CompressedOops::_narrow_oop.{part}|Universe::_narrow_oop.{part}")
        };
        let shift = memory.i32(Addr(tables.get(&narrow("_shift"))?)).unwrap_or_default() as u32 & 31;
        let (base, heap) =
            (tables.pointer(memory, &narrow("_base"))?, tables.pointer(memory, "Universe::_collectedHeap")?);
        Ok(Self {
            collector: if pausing.into_iter().any(is_on) { Collector::Pausing } else { Collector::Concurrent },
            compressed: is_on("UseCompressedOops").then_some((base, shift)),
            collections: heap + tables.get("CollectedHeap::_total_collections")?,
            is_collecting: heap + tables.get("CollectedHeap::_is_gc_active|CollectedHeap::_is_stw_gc_active")?,
            array_length: match (is_on("UseCompactObjectHeaders"), is_on("UseCompressedClassPointers")) {
                (true, _) => 8,
                (false, true) => 12,
                (false, false) => 16,
            },
            thread_fields: None,
        })
    }

    /// How many collections have begun.
    pub fn collections(&self, memory: &impl Memory) -> u32 {
        memory.i32(self.collections).unwrap_or_default().cast_unsigned()
    }

    /// The object in a field. `Some(Addr::NULL)` is null.
    pub fn reference(&self, memory: &impl Memory, field: Addr) -> Option<Addr> {
        let Some((base, shift)) = self.compressed else { return memory.pointer(field) };
        let narrow = memory.i32(field)?.cast_unsigned() as usize;
        Some(if narrow == 0 { Addr::NULL } else { base + (narrow << shift) })
    }

    /// The result of `read`, unless objects may have moved meanwhile.
    pub fn while_still<T>(&self, memory: &impl Memory, read: impl FnOnce() -> Option<T>) -> Option<T> {
        let still_since = || {
            fence(Ordering::Acquire);
            let collections = self.collections(memory);
            (self.collector == Collector::Pausing && memory.u8(self.is_collecting)? == 0).then_some(collections)
        };
        let before = still_since()?;
        read().filter(|_| still_since() == Some(before))
    }

    /// The id of a `Thread`.
    pub fn thread_id(&self, memory: &impl Memory, thread: Addr) -> Option<u64> {
        memory.word(thread + self.thread_fields?.id).map(|id| id as u64)
    }

    /// Copies the name of a `Thread`, as far as it fits, and gives its length in bytes and whether it is UTF-16.
    pub fn thread_name(&self, memory: &impl Memory, thread: Addr, buffer: &mut [u8]) -> Option<(usize, bool)> {
        let fields = self.thread_fields?;
        let name = self.reference(memory, thread + fields.name)?.non_null()?;
        let bytes = self.reference(memory, name + fields.string_value)?.non_null()?;
        let len = usize::try_from(memory.i32(bytes + self.array_length)?).ok()?.min(buffer.len());
        memory.bytes(bytes + fields.first_byte, buffer.get_mut(..len)?)?;
        Some((len, memory.u8(name + fields.string_coder)? != 0))
    }
}

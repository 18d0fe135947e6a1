//! The code cache: which blob holds an address, and how large its frame is. Runs anywhere.

use super::{Missing, Tables};
use crate::arch;
use crate::memory::{Addr, Memory, Region, WORD};

/// The layout of the code cache and its blobs.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs, reason = "the offsets are named after HotSpot's fields")]
pub struct CodeCache {
    /// All generated code.
    pub bounds: Region,
    /// The interpreter's part of it.
    pub interpreter: Region,
    /// Where Java returns to the JVM.
    pub call_stub_return: Addr,
    pub heaps: Vec<CodeHeap>,
    pub block_size: usize,
    pub block_used: usize,
    pub name: usize,
    pub size: usize,
    pub header_size: usize,
    pub frame_size: usize,
    pub frame_complete: usize,
    /// Since JDK 23 that is a 16-bit field.
    pub frame_complete_is_short: bool,
    pub code: Place,
    pub stubs: usize,
    pub nmethod_size: usize,
    pub compile_id: usize,
    pub level: usize,
    pub method: usize,
    pub deopt_handlers: [Place; 2],
    pub orig_pc: usize,
    /// The size of an upcall stub's header, and the offset in it of where its frame keeps an anchor.
    pub upcall: Option<(usize, usize)>,
}

/// One of up to three parts of the code cache.
#[derive(Debug, Clone)]
pub struct CodeHeap {
    /// What is reserved for it.
    pub bounds: Region,
    /// A byte for each segment, which tells how far back its block begins.
    pub segment_map: Addr,
    /// The logarithm of a segment's size.
    pub segment_shift: u32,
}

/// How a blob's header gives an address.
#[derive(Debug, Clone, Copy)]
pub enum Place {
    /// As a pointer at this offset.
    Pointer(usize),
    /// As a distance from the blob, at this offset.
    Offset(usize),
}

impl Default for Place {
    fn default() -> Self {
        Self::Pointer(0)
    }
}

impl Place {
    pub(super) fn new(tables: &Tables, pointer: &str, offset: &str) -> Result<Self, Missing> {
        tables.find(pointer).map_or_else(|| tables.get(offset).map(Self::Offset), |at| Ok(Self::Pointer(at)))
    }

    #[inline(always)]
    pub(super) fn read(self, memory: &impl Memory, blob: Addr) -> Option<Addr> {
        match self {
            Self::Pointer(at) => memory.pointer(blob + at),
            Self::Offset(at) => Some(blob.offset(memory.i32(blob + at)? as isize)),
        }
    }
}

/// A piece of generated code.
#[derive(Debug, Clone, Copy)]
pub struct Blob {
    /// Its header.
    pub start: Addr,
    /// The end of all that it holds.
    pub end: Addr,
    /// The size of its frame with the return address, or 0 if that varies.
    pub frame_words: usize,
    #[allow(missing_docs, reason = "see the type")]
    pub kind: BlobKind,
}

/// What a blob is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlobKind {
    /// A compiled method or the wrapper of a native one, with a number that no other has had.
    Method(u32),
    /// The way from native code into Java.
    Upcall,
    /// Anything else.
    Stub,
}

impl CodeCache {
    pub(super) fn new(memory: &impl Memory, tables: &Tables) -> Result<Self, Missing> {
        let heaps = heaps(memory, tables).filter(|heaps| !heaps.is_empty());
        let heaps = heaps.ok_or_else(|| Missing("the code heaps".into()))?;
        let ends = || heaps.iter().flat_map(|heap| [heap.bounds.start, heap.bounds.end]);
        let queue = tables.pointer(memory, "AbstractInterpreter::_code")?;
        let buffer = memory.pointer(queue + tables.get("StubQueue::_stub_buffer")?).unwrap_or_default();
        let used = memory.i32(queue + tables.get("StubQueue::_buffer_limit")?).unwrap_or_default();
        let deopt = |kind: &str| {
            let offset = format!("nmethod::_deopt{kind}_handler_offset|nmethod::_deoptimize{kind}_offset");
            Place::new(tables, &format!("CompiledMethod::_deopt{kind}_handler_begin"), &offset)
        };
        Ok(Self {
            bounds: ends().min().unwrap_or_default()..ends().max().unwrap_or_default(),
            interpreter: buffer..buffer.offset(used as isize),
            call_stub_return: tables.pointer(memory, "StubRoutines::_call_stub_return_address")?,
            heaps,
            block_size: tables.get("HeapBlock")?,
            block_used: tables.get("HeapBlock::Header::_used")?,
            name: tables.get("CodeBlob::_name")?,
            size: tables.get("CodeBlob::_size")?,
            header_size: tables.get("CodeBlob::_header_size")?,
            frame_size: tables.get("CodeBlob::_frame_size")?,
            frame_complete: tables.get("CodeBlob::_frame_complete_offset")?,
            frame_complete_is_short: tables.find("nmethod::_immutable_data").is_some(),
            code: Place::new(tables, "CodeBlob::_code_begin", "CodeBlob::_code_offset")?,
            stubs: tables.get("nmethod::_stub_offset")?,
            nmethod_size: tables.get("nmethod")?,
            compile_id: tables.get("nmethod::_compile_id")?,
            level: tables.get("nmethod::_comp_level")?,
            method: tables.get("nmethod::_method|CompiledMethod::_method")?,
            deopt_handlers: [deopt("")?, deopt("_mh")?],
            orig_pc: tables.get("nmethod::_orig_pc_offset")?,
            upcall: tables.find("UpcallStub").zip(tables.find("UpcallStub::_frame_data_offset")),
        })
    }

    /// An address's distance from the start of the code cache, which is at most 2 GiB.
    #[inline(always)]
    pub fn offset(&self, pc: Addr) -> u32 {
        (pc - self.bounds.start) as u32 & u32::MAX >> 1
    }

    /// Asks early for what is read first about an address.
    #[inline]
    pub fn warm(&self, pc: Addr) {
        arch::prefetch(pc);
        if let Some(heap) = self.heaps.iter().find(|heap| heap.bounds.contains(&pc)) {
            arch::prefetch(heap.segment_map + ((pc - heap.bounds.start) >> heap.segment_shift));
        }
    }

    /// The living blob that holds an address.
    pub fn find(&self, memory: &impl Memory, pc: Addr) -> Option<Blob> {
        const FREE: u8 = 0xff;
        let heap = self.heaps.iter().find(|heap| heap.bounds.contains(&pc))?;
        let mut segment = (pc - heap.bounds.start) >> heap.segment_shift;
        loop {
            match memory.u8(heap.segment_map + segment)? {
                FREE => return None,
                0 => break,
                back => segment = segment.checked_sub(back.into())?,
            }
        }
        let start = heap.bounds.start + (segment << heap.segment_shift) + self.block_size;
        // The header is read in many places, each of which would wait for its line.
        (1..=self.nmethod_size / 64).for_each(|line| arch::prefetch(start + 64 * line));
        let end = start.offset(memory.i32(start + self.size)? as isize);
        if !self.is_alive(memory, start) || !(start..end).contains(&pc) {
            return None;
        }
        let kind = match usize::from(memory.u16(start + self.header_size)?) {
            size if size == self.nmethod_size => BlobKind::Method(self.compile_id(memory, start)?),
            size if self.upcall.is_some_and(|upcall| size == upcall.0) && self.is_named(memory, start, b"upcall_s") => {
                BlobKind::Upcall
            }
            _ => BlobKind::Stub,
        };
        Some(Blob { start, end, frame_words: memory.i32(start + self.frame_size)?.max(0) as usize, kind })
    }

    /// Whether a blob's block is still in use. A freed one keeps its header until it is overwritten.
    #[inline(always)]
    pub fn is_alive(&self, memory: &impl Memory, blob: Addr) -> bool {
        memory.u8(blob - self.block_size + self.block_used) == Some(1)
    }

    /// The number of a compiled method.
    #[inline(always)]
    pub fn compile_id(&self, memory: &impl Memory, blob: Addr) -> Option<u32> {
        memory.i32(blob + self.compile_id).map(i32::cast_unsigned)
    }

    /// Whether a compiler made a method's blob. If not, it wraps a native method.
    pub fn is_compiled_java(&self, memory: &impl Memory, blob: &Blob) -> bool {
        memory.u8(blob.start + self.level).is_some_and(|level| level != 0)
    }

    /// The `Method` of a compiled method.
    pub fn method(&self, memory: &impl Memory, blob: &Blob) -> Option<Addr> {
        memory.follow(blob.start, &[self.method])
    }

    /// A blob's first instruction.
    pub fn code(&self, memory: &impl Memory, blob: &Blob) -> Option<Addr> {
        self.code.read(memory, blob.start)
    }

    /// The first address past a compiled method's prologue.
    pub fn body(&self, memory: &impl Memory, blob: &Blob) -> Option<Addr> {
        let offset = memory.i32(blob.start + self.frame_complete)?;
        let offset = if self.frame_complete_is_short { (offset as i16).into() } else { offset };
        Some(self.code(memory, blob)?.offset(offset.max(0) as isize))
    }

    /// What follows a compiled method's own code: the ways to its interpreted callees, and its handlers.
    pub fn stubs(&self, memory: &impl Memory, blob: &Blob) -> Option<Addr> {
        Place::Offset(self.stubs).read(memory, blob.start)
    }

    /// Whether an address is the one that replaces the return address into a deoptimised frame.
    pub fn is_deopt_handler(&self, memory: &impl Memory, blob: &Blob, pc: Addr) -> bool {
        self.deopt_handlers.iter().any(|handler| handler.read(memory, blob.start) == Some(pc))
    }

    /// The return address that a deoptimised frame had before.
    pub fn original_pc(&self, memory: &impl Memory, blob: &Blob, sp: Addr) -> Option<Addr> {
        let pc = memory.pointer(sp.offset(memory.i32(blob.start + self.orig_pc)? as isize))?;
        (blob.start..blob.end).contains(&pc).then_some(pc)
    }

    /// Where an upcall's frame keeps the anchor of the Java frames before it.
    pub fn upcall_anchor(&self, memory: &impl Memory, blob: &Blob, sp: Addr) -> Option<Addr> {
        Some(sp.offset(memory.i32(blob.start + self.upcall?.1)? as isize))
    }

    /// Whether a stub passes arguments between compiled and interpreted code.
    pub fn is_adapter(&self, memory: &impl Memory, blob: &Blob) -> bool {
        [b"I2C/C2I ", b"MethodHa"].iter().any(|name| self.is_named(memory, blob.start, name))
    }

    /// A blob's name. It allocates.
    pub fn name(&self, memory: &impl Memory, blob: &Blob) -> Option<String> {
        memory.c_string(memory.follow(blob.start, &[self.name])?)
    }

    fn is_named(&self, memory: &impl Memory, blob: Addr, start: &[u8; WORD]) -> bool {
        memory.follow(blob, &[self.name]).and_then(|name| memory.word(name)) == Some(usize::from_le_bytes(*start))
    }
}

fn heaps(memory: &impl Memory, tables: &Tables) -> Option<Vec<CodeHeap>> {
    let heap = |heap: Addr| {
        let space = |space, end| memory.pointer(heap + tables.find(space)? + tables.find(end)?);
        let [start, end] = ["VirtualSpace::_low_boundary", "VirtualSpace::_high_boundary"];
        Some(CodeHeap {
            bounds: space("CodeHeap::_memory", start)?..space("CodeHeap::_memory", end)?,
            segment_map: space("CodeHeap::_segmap", start)?,
            segment_shift: memory.i32(heap + tables.find("CodeHeap::_log2_segment_size")?)? as u32 & 31,
        })
    };
    let Ok(array) = tables.pointer(memory, "CodeCache::_heaps") else {
        return Some(vec![heap(tables.pointer(memory, "CodeCache::_heap").ok()?)?]);
    };
    let len = memory.i32(array + tables.find("GrowableArrayBase::_len|GenericGrowableArray::_len")?)?;
    let data = memory.pointer(array + tables.find("GrowableArray<int>::_data")?)?;
    (0..len as isize).map(|nth| heap(memory.pointer(data.words(nth))?)).collect()
}

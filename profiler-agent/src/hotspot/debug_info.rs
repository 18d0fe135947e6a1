//! What a compiled method tells of each address: the bytecode, and the methods that are inlined there.
//! Runs on the recorder's side.

use super::code::Place;
use super::{Blob, Missing, Tables};
use crate::memory::{Addr, Memory, Region};

/// HotSpot inlines up to 15 deep, and method handles up to 100.
const MOST_INLINED: usize = 256;

/// One method at one bytecode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Scope {
    /// Its `Method`.
    pub method: Addr,
    /// -1 at the method's entry.
    pub bci: i32,
}

/// The layout of a compiled method's tables.
#[derive(Debug, Clone, Default)]
pub struct DebugInfo {
    sections: Sections,
    pcs: usize,
    entry_size: usize,
    entry_pc: usize,
    entry_scope: usize,
    jdk: u32,
}

#[derive(Debug, Clone)]
enum Sections {
    /// Up to JDK 22, all lie in the blob.
    Inside { pcs_end: Place, scopes: Place, metadata: Place },
    /// Later, the scopes follow the addresses in a block of their own. The metadata has a base and an offset.
    Outside { block: usize, scopes: usize, metadata: (Place, usize) },
}

impl Default for Sections {
    fn default() -> Self {
        Self::Outside { block: 0, scopes: 0, metadata: Default::default() }
    }
}

impl DebugInfo {
    pub(super) fn new(tables: &Tables, jdk: u32) -> Result<Self, Missing> {
        let sections = match tables.find("nmethod::_immutable_data") {
            Some(block) => Sections::Outside {
                block,
                scopes: tables.get("nmethod::_scopes_data_offset")?,
                metadata: (
                    Place::new(tables, "CodeBlob::_mutable_data", "CodeBlob::_data_offset")?,
                    tables.get("nmethod::_metadata_offset|CodeBlob::_relocation_size")?,
                ),
            },
            None => Sections::Inside {
                pcs_end: Place::Offset(tables.get("nmethod::_dependencies_offset")?),
                scopes: Place::new(tables, "CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset")?,
                metadata: Place::Offset(tables.get("nmethod::_metadata_offset")?),
            },
        };
        Ok(Self {
            sections,
            pcs: tables.get("nmethod::_scopes_pcs_offset")?,
            entry_size: tables.get("PcDesc")?,
            entry_pc: tables.get("PcDesc::_pc_offset")?,
            entry_scope: tables.get("PcDesc::_scope_decode_offset")?,
            jdk,
        })
    }

    /// The scopes, innermost first, of the instruction that ends at or after an offset in the code, and whether it ends
    /// just there. There are none in a native wrapper, a prologue or an out-of-line stub.
    pub fn scopes(&self, memory: &impl Memory, blob: &Blob, offset: usize) -> Option<(Vec<Scope>, bool)> {
        let (pcs, data, metadata) = self.sections(memory, blob.start)?;
        let entry = |nth: usize| pcs.start + nth.wrapping_mul(self.entry_size);
        let end_of = |nth| memory.i32(entry(nth) + self.entry_pc).map(i64::from);
        let count = (pcs.end - pcs.start).checked_div(self.entry_size)?;
        let (mut low, mut high) = (0, count);
        while low < high {
            let middle = low + (high - low) / 2;
            if end_of(middle)? < offset as i64 { low = middle + 1 } else { high = middle }
        }
        if low == count {
            return Some((Vec::new(), count == 0));
        }
        let (mut scopes, mut next) = (Vec::new(), memory.i32(entry(low) + self.entry_scope)? as u32);
        while next != 0 {
            let mut numbers = Numbers::new(memory, data + next as usize, self.jdk);
            next = numbers.unsigned().filter(|_| scopes.len() < MOST_INLINED)?;
            let method = memory.pointer(metadata.words(numbers.unsigned()? as isize - 1))?;
            scopes.push(Scope { method, bci: (numbers.unsigned()? as i32).wrapping_sub(1) });
        }
        Some((scopes, end_of(low)? == offset as i64))
    }

    /// The table of addresses, the scopes, and the methods that they refer to.
    fn sections(&self, memory: &impl Memory, blob: Addr) -> Option<(Region, Addr, Addr)> {
        let at = |base: Addr, field: usize| Some(base.offset(memory.i32(blob + field)? as isize));
        match self.sections {
            Sections::Inside { pcs_end, scopes, metadata } => {
                let [end, scopes, metadata] = [pcs_end, scopes, metadata].map(|place| place.read(memory, blob));
                Some((at(blob, self.pcs)?..end?, scopes?, metadata?))
            }
            Sections::Outside { block, scopes, metadata: (base, offset) } => {
                let block = memory.pointer(blob + block)?;
                let metadata = match base {
                    Place::Pointer(_) => at(base.read(memory, blob)?, offset)?,
                    Place::Offset(_) => base.read(memory, blob)? + usize::from(memory.u16(blob + offset)?),
                };
                Some((at(block, self.pcs)?..at(block, scopes)?, at(block, scopes)?, metadata))
            }
        }
    }
}

/// Numbers in Pack200's UNSIGNED5 coding: base 64, in which a digit of 192 or more means that another follows.
pub(super) struct Numbers<'a, M> {
    memory: &'a M,
    at: Addr,
    /// Since JDK 20, no digit is stored as a zero byte.
    lowest: u8,
}

impl<'a, M: Memory> Numbers<'a, M> {
    pub fn new(memory: &'a M, at: Addr, jdk: u32) -> Self {
        Self { memory, at, lowest: (jdk >= 20).into() }
    }

    pub fn byte(&mut self) -> Option<u8> {
        self.at = self.at + 1;
        self.memory.u8(self.at - 1)
    }

    pub fn unsigned(&mut self) -> Option<u32> {
        let mut sum = 0u32;
        for place in 0..5 {
            let byte = self.byte()?;
            sum = sum.wrapping_add(u32::from(byte.checked_sub(self.lowest)?) << (6 * place));
            if byte < 192 {
                break;
            }
        }
        Some(sum)
    }

    pub fn signed(&mut self) -> Option<i32> {
        self.unsigned().map(|zigzag| (zigzag >> 1) as i32 ^ -((zigzag & 1) as i32))
    }
}

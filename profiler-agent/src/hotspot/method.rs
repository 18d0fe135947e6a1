//! A method's names and lines, straight from its metadata: no jmethodID is made or kept.

use jvmti_bindings::mutf8;

use super::debug_info::Numbers;
use super::{Missing, Tables};
use crate::memory::{Addr, Memory, Region};

/// The layout of methods, classes and symbols.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs, reason = "the offsets are named after HotSpot's fields")]
pub struct Methods {
    /// What the first word of every `Method` holds. Null until one has been seen.
    pub vtable: Addr,
    pub size: usize,
    pub const_method: usize,
    pub access_flags: usize,
    pub const_method_size: usize,
    pub code_size: usize,
    pub flags: usize,
    pub constants: usize,
    pub name_index: usize,
    pub signature_index: usize,
    pub pool_size: usize,
    pub pool_holder: usize,
    pub class_name: usize,
    pub class_flags: usize,
    pub symbol_length: usize,
    pub symbol_body: usize,
    pub jdk: u32,
}

/// All that a recording says of a method.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs, reason = "named as in class files")]
pub struct MethodNames {
    pub class: String,
    pub class_modifiers: u16,
    pub name: String,
    pub descriptor: String,
    pub modifiers: u16,
    /// Where its bytecodes are.
    pub bytecodes: Region,
    /// The first bytecode of each line, in order, and that line.
    pub lines: Vec<(u16, u16)>,
}

impl MethodNames {
    /// The line of a bytecode, or -1.
    pub fn line(&self, bci: i32) -> i32 {
        let after = self.lines.partition_point(|&(start, _)| i32::from(start) <= bci.max(0));
        after.checked_sub(1).map_or(-1, |nth| self.lines[nth].1.into())
    }
}

/// Words that stay the same while a method lives. Once its class is unloaded, another may get its address.
#[derive(Debug, Clone, Default)]
pub struct Fingerprint(Vec<(Addr, usize)>);

impl Fingerprint {
    /// Whether it is still the same method.
    pub fn holds(&self, memory: &impl Memory) -> bool {
        self.0.iter().all(|&(address, word)| memory.word(address) == Some(word))
    }

    fn word(&mut self, memory: &impl Memory, address: Addr) -> Option<Addr> {
        let word = memory.word(address)?;
        self.0.push((address, word));
        Some(Addr(word))
    }
}

impl Methods {
    pub(super) fn new(tables: &Tables, jdk: u32) -> Result<Self, Missing> {
        Ok(Self {
            vtable: Addr::NULL,
            size: tables.get("Method")?,
            const_method: tables.get("Method::_constMethod")?,
            access_flags: tables.get("Method::_access_flags")?,
            const_method_size: tables.get("ConstMethod")?,
            code_size: tables.get("ConstMethod::_code_size")?,
            flags: tables.get("ConstMethod::_flags|ConstMethod::_flags._flags")?,
            constants: tables.get("ConstMethod::_constants")?,
            name_index: tables.get("ConstMethod::_name_index")?,
            signature_index: tables.get("ConstMethod::_signature_index")?,
            pool_size: tables.get("ConstantPool")?,
            pool_holder: tables.get("ConstantPool::_pool_holder")?,
            class_name: tables.get("Klass::_name")?,
            class_flags: tables.get("Klass::_access_flags")?,
            symbol_length: tables.get("Symbol::_length")?,
            symbol_body: tables.get("Symbol::_body")?,
            jdk,
        })
    }

    /// The addresses of a method's bytecodes, if it is a method. Runs anywhere.
    pub fn bytecodes(&self, memory: &impl Memory, method: Addr) -> Option<Region> {
        let constant = memory.follow(method.is_aligned().then_some(method)?, &[self.const_method])?;
        // Methods from the class data archive point to a copy of the table, so its first entry is compared.
        let is_method = memory.follow(method, &[0, 0]) == memory.follow(self.vtable, &[0]);
        let start = constant + self.const_method_size;
        is_method.then(|| Some(start..start + usize::from(memory.u16(constant + self.code_size)?)))?
    }

    /// The function to which a native method is bound, which is kept just after it.
    pub fn native_function(&self, memory: &impl Memory, method: Addr) -> Option<Addr> {
        memory.follow(method, &[self.size])
    }

    /// Reads a method, if it is one. It allocates.
    pub fn names(&self, memory: &impl Memory, method: Addr) -> Option<(MethodNames, Fingerprint)> {
        let bytecodes = self.bytecodes(memory, method)?;
        let mut seen = Fingerprint(Vec::with_capacity(10));
        let constant = seen.word(memory, method + self.const_method)?;
        let pool = seen.word(memory, constant + self.constants)?;
        let class = seen.word(memory, pool + self.pool_holder)?;
        let slot = |index| Some((pool + self.pool_size).words(memory.u16(constant + index)? as isize));
        let mut text = |place: Addr| {
            let symbol = seen.word(memory, place)?;
            let mut bytes = vec![0; memory.u16(symbol + self.symbol_length)?.into()];
            memory.bytes(symbol + self.symbol_body, &mut bytes)?;
            // Generated names differ at their ends.
            seen.word(memory, symbol + (self.symbol_body + bytes.len()).saturating_sub(8).max(4))?;
            Some(mutf8::decode_lossy(&bytes))
        };
        let has_lines = memory.u16(constant + self.flags)? & 1 != 0;
        let names = MethodNames {
            class: text(class + self.class_name)?,
            name: text(slot(self.name_index)?)?,
            descriptor: text(slot(self.signature_index)?).filter(|descriptor| descriptor.starts_with('('))?,
            class_modifiers: memory.u16(class + self.class_flags)? & 0x7fdf,
            modifiers: memory.u16(method + self.access_flags)? & 0x1dff,
            lines: if has_lines { self.lines(memory, bytecodes.end)? } else { Vec::new() },
            bytecodes,
        };
        Some((names, seen))
    }

    /// A byte holds a small step of both numbers, or says that two large ones follow.
    fn lines(&self, memory: &impl Memory, table: Addr) -> Option<Vec<(u16, u16)>> {
        let mut numbers = Numbers::new(memory, table, self.jdk);
        let (mut lines, mut bci, mut line) = (Vec::new(), 0u16, 0u16);
        while lines.len() <= usize::from(u16::MAX) {
            let steps = match numbers.byte()? {
                0 => break,
                0xff => (numbers.signed()? as u16, numbers.signed()? as u16),
                both => ((both >> 3).into(), (both & 7).into()),
            };
            (bci, line) = (bci.wrapping_add(steps.0), line.wrapping_add(steps.1));
            lines.push((bci, line));
        }
        lines.sort_by_key(|&(bci, _)| bci);
        Some(lines)
    }
}

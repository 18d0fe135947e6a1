//! The tables in which libjvm describes its own types for debuggers. Runs at start.

use std::fmt;

use foldhash::HashMap;

use crate::memory::{Addr, Memory};

/// What the agent needs and this JVM lacks.
#[derive(Debug, Clone)]
pub struct Missing(pub String);

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "this JVM is unknown: the agent needs {}", self.0)
    }
}

/// Only these types are kept, which spares most of the copying.
#[rustfmt::skip]
const TYPES: [&str; 35] = [
    "AbstractInterpreter", "CodeBlob", "CodeCache", "CodeHeap", "CollectedHeap", "CompiledMethod", "CompressedOops",
    "ConstMethod", "ConstantPool", "Flag", "GrowableArray<int>", "GrowableArrayBase", "GenericGrowableArray",
    "HeapBlock", "HeapBlock::Header", "InstanceKlass", "JVMFlag", "JavaCallWrapper", "JavaFrameAnchor", "JavaThread",
    "Klass", "Method", "OSThread", "PcDesc", "StubQueue", "StubRoutines", "Symbol", "Thread", "Universe", "UpcallStub",
    "VirtualSpace", "frame", "java_lang_Class", "nmethod", "vframeArray",
];

/// Offsets and addresses by `Type::field`, and sizes by `Type`.
#[derive(Debug, Default)]
pub struct Tables(HashMap<String, usize>);

impl Tables {
    /// `symbol` gives the address of something that libjvm exports.
    ///
    /// # Errors
    /// If there are no such tables.
    pub fn read(memory: &impl Memory, symbol: impl Fn(&str) -> Option<Addr>) -> Result<Self, Missing> {
        let mut tables = Self::default();
        let read = tables.add_fields(memory, &symbol).and_then(|()| tables.add_sizes(memory, &symbol));
        read.map(|()| tables).ok_or_else(|| Missing("HotSpot's exported tables".into()))
    }

    fn add_fields(&mut self, memory: &impl Memory, symbol: &impl Fn(&str) -> Option<Addr>) -> Option<()> {
        let [name, is_static, offset, address] = ["FieldName", "IsStatic", "Offset", "Address"]
            .map(|column| memory.word(symbol(&format!("gHotSpotVMStructEntry{column}Offset"))?));
        for (ty, row) in rows(memory, symbol, "Struct")? {
            let name = memory.c_string(memory.pointer(row + name?)?)?;
            let column = if memory.i32(row + is_static?)? == 0 { offset? } else { address? };
            self.0.insert(format!("{ty}::{name}"), memory.word(row + column)?);
        }
        Some(())
    }

    fn add_sizes(&mut self, memory: &impl Memory, symbol: &impl Fn(&str) -> Option<Addr>) -> Option<()> {
        let size = memory.word(symbol("gHotSpotVMTypeEntrySizeOffset")?)?;
        for (ty, row) in rows(memory, symbol, "Type")? {
            self.0.insert(ty, memory.word(row + size)?);
        }
        Some(())
    }

    /// The offset of a field, the address of a static one, or the size of a type. `|` parts the names that it has had.
    pub fn find(&self, names: &str) -> Option<usize> {
        names.split('|').find_map(|name| self.0.get(name).copied())
    }

    /// As [`find`](Self::find).
    ///
    /// # Errors
    /// If there is none.
    pub fn get(&self, names: &str) -> Result<usize, Missing> {
        self.find(names).ok_or_else(|| Missing(names.into()))
    }

    /// The value of a static pointer.
    ///
    /// # Errors
    /// If there is none.
    pub fn pointer(&self, memory: &impl Memory, names: &str) -> Result<Addr, Missing> {
        memory.pointer(Addr(self.get(names)?)).ok_or_else(|| Missing(names.into()))
    }

    /// The address of a `-XX` flag's value, and whether that is still the default.
    pub fn flag(&self, memory: &impl Memory, wanted: &str) -> Option<(Addr, bool)> {
        let member = |name: &str| self.find(&format!("JVMFlag{name}|Flag{name}"));
        let (first, size, name) = (memory.pointer(Addr(member("::flags")?))?, member("")?, member("::_name")?);
        let is_wanted = |flag: &Addr| {
            let Some(name) = memory.follow(*flag, &[name]) else { return false };
            wanted.bytes().chain([0]).enumerate().all(|(at, byte)| memory.u8(name + at) == Some(byte))
        };
        let flag = (0..memory.word(Addr(member("::numFlags")?))?).map(|nth| first + nth * size).find(is_wanted)?;
        let origin = memory.i32(flag + member("::_flags")?)? & 15;
        Some((memory.follow(flag, &[member("::_addr")?])?, origin == 0))
    }

    /// Whether a `-XX` switch exists and is on.
    pub fn is_on(&self, memory: &impl Memory, flag: &str) -> bool {
        self.flag(memory, flag).and_then(|(value, _)| memory.u8(value)).is_some_and(|value| value != 0)
    }
}

/// The rows of one table that are about the wanted types.
fn rows(memory: &impl Memory, symbol: &impl Fn(&str) -> Option<Addr>, table: &str) -> Option<Vec<(String, Addr)>> {
    let [first, stride, name] = ["s", "EntryArrayStride", "EntryTypeNameOffset"]
        .map(|part| memory.word(symbol(&format!("gHotSpotVM{table}{part}"))?));
    let (mut rows, mut row) = (Vec::new(), Addr(first?));
    let mut last = (Addr::NULL, None);
    while let Some(ty) = memory.follow(row, &[name?]) {
        if ty != last.0 {
            last = (ty, memory.c_string(ty).filter(|ty| TYPES.contains(&ty.as_str())));
        }
        rows.extend(last.1.clone().map(|ty| (ty, row)));
        row = row + stride?;
    }
    Some(rows)
}

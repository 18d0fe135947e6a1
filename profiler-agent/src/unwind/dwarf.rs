//! Finds a rule in a library's `.eh_frame`, where the loader mapped it. Runs in the signal handler.
//!
//! The section has its own search table, so nothing is built ahead and nothing depends on when the library was loaded.

use std::borrow::Cow;
use std::fmt;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, Error, LittleEndian, Reader, ReaderOffsetId, RegisterRule,
    UnwindContext, UnwindContextStorage, UnwindSection, UnwindTableRow, X86_64,
};

use super::rule::{Base, Rule};
use crate::arch::PRESERVED;
use crate::memory::{Addr, Memory, Region, WORD};

/// The rule for an address, in the library that has this `.eh_frame_hdr` and ends there.
#[inline(never)]
pub(super) fn rule(memory: &impl Memory, header: &Region, library_end: Addr, pc: Addr) -> Option<Rule> {
    let section = |start: Addr, end: Addr| Section { memory, start, len: end - start };
    let bases = BaseAddresses::default().set_eh_frame_hdr(header.start.0 as u64);
    let header = EhFrameHdr::from(section(header.start, header.end)).parse(&bases, WORD as u8).ok()?;
    let start = header.eh_frame_ptr().direct().ok()?;
    let (bases, frames) = (bases.set_eh_frame(start), EhFrame::from(section(Addr(start as usize), library_end)));
    let entry = header.table()?.fde_for_address(&frames, &bases, pc.0 as u64, EhFrame::cie_from_offset).ok()?;
    let mut context = UnwindContext::<usize, OnStack>::new_in();
    let row = entry.unwind_info_for_address(&frames, &bases, &mut context, pc.0 as u64).ok()?;
    let saved = PRESERVED.map(|(_, number)| match row.register(gimli::Register(number)) {
        None | Some(RegisterRule::SameValue) => Rule::SAME,
        Some(RegisterRule::Offset(offset)) => Rule::slot(offset),
        _ => Rule::LOST,
    });
    match (row.cfa(), row.register(X86_64::RA)) {
        (_, None | Some(RegisterRule::Undefined)) => Some(Rule::bare(Base::Root)),
        (&CfaRule::RegisterAndOffset { register, offset }, Some(RegisterRule::Offset(-8))) => {
            Rule::new(register.0, offset, saved)
        }
        (CfaRule::Expression(_), Some(RegisterRule::Offset(-8))) => Some(Rule::bare(Base::Computed)),
        _ => None,
    }
}

/// Room for the registers that compilers save. The signal trampoline has more, and cannot be passed.
struct OnStack;

impl UnwindContextStorage<usize> for OnStack {
    type Rules = [(gimli::Register, RegisterRule<usize>); 12];
    type Stack = [UnwindTableRow<usize, Self>; 4];
}

/// Bytes that may be unmapped at any time, and so cannot be a slice.
struct Section<'a, M> {
    memory: &'a M,
    start: Addr,
    len: usize,
}

impl<M> Clone for Section<'_, M> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<M> fmt::Debug for Section<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:?}", self.len, self.start)
    }
}

impl<M: Memory> Section<'_, M> {
    fn too_short(&self) -> Error {
        Error::UnexpectedEof(self.offset_id())
    }
}

impl<M: Memory> Reader for Section<'_, M> {
    type Endian = LittleEndian;
    type Offset = usize;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    fn len(&self) -> usize {
        self.len
    }

    fn empty(&mut self) {
        self.len = 0;
    }

    fn truncate(&mut self, len: usize) -> gimli::Result<()> {
        self.split(len).map(|first| *self = first)
    }

    fn offset_from(&self, base: &Self) -> usize {
        self.start - base.start
    }

    fn offset_id(&self) -> ReaderOffsetId {
        ReaderOffsetId(self.start.0 as u64)
    }

    fn lookup_offset_id(&self, id: ReaderOffsetId) -> Option<usize> {
        Some(Addr(id.0 as usize) - self.start).filter(|offset| *offset <= self.len)
    }

    fn find(&self, byte: u8) -> gimli::Result<usize> {
        let mut bytes = (0..self.len).map_while(|offset| self.memory.u8(self.start + offset));
        bytes.position(|own| own == byte).ok_or_else(|| self.too_short())
    }

    fn skip(&mut self, len: usize) -> gimli::Result<()> {
        self.split(len).map(drop)
    }

    fn split(&mut self, len: usize) -> gimli::Result<Self> {
        let first = Self { len, ..*self };
        self.len = self.len.checked_sub(len).ok_or_else(|| self.too_short())?;
        self.start = self.start + len;
        Ok(first)
    }

    fn to_slice(&self) -> gimli::Result<Cow<'_, [u8]>> {
        Err(self.too_short())
    }

    fn to_string(&self) -> gimli::Result<Cow<'_, str>> {
        Err(self.too_short())
    }

    fn to_string_lossy(&self) -> gimli::Result<Cow<'_, str>> {
        Err(self.too_short())
    }

    fn read_slice(&mut self, buffer: &mut [u8]) -> gimli::Result<()> {
        let start = self.split(buffer.len())?.start;
        self.memory.bytes(start, buffer).ok_or_else(|| self.too_short())
    }
}

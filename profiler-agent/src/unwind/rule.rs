//! How to get from one native instruction to its caller. Runs anywhere.

use crate::arch::{PRESERVED, Register, Registers};
use crate::memory::{Addr, Memory};

/// What the canonical frame address, which is the caller's stack pointer, is measured from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Base {
    /// The stack pointer.
    Sp = 1,
    /// The frame pointer.
    Fp,
    /// Something that only the whole row tells: another register or an expression, also for the return address.
    Computed,
    /// Nothing: this is the thread's first frame.
    Root,
}

/// A row of an unwind table. The return address lies just below the frame address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rule {
    #[allow(missing_docs, reason = "see the type")]
    pub base: Base,
    /// The frame address's distance from the base, below 16 MiB.
    pub offset: u32,
    /// For each of [`PRESERVED`], how many words below the frame address it is saved, or one of the two constants.
    pub saved: [u8; PRESERVED.len()],
}

impl Rule {
    /// The register still has the caller's value.
    pub const SAME: u8 = 0;
    /// The caller's value cannot be had.
    pub const LOST: u8 = u8::MAX;

    /// The rule of a function that keeps a frame pointer.
    pub const FRAME_POINTER: Self = Self { base: Base::Fp, offset: 16, saved: [2, Self::LOST, Self::LOST, Self::LOST] };

    /// A rule from a register's DWARF number and an offset, if they are of the usual kind.
    pub fn new(register: u16, offset: i64, saved: [u8; PRESERVED.len()]) -> Option<Self> {
        let base = match register {
            Register::DWARF_SP => Base::Sp,
            Register::DWARF_FP => Base::Fp,
            _ => return None,
        };
        Some(Self { base, offset: u32::try_from(offset).ok().filter(|offset| *offset < 1 << 24)?, saved })
    }

    /// A rule that needs no numbers.
    pub const fn bare(base: Base) -> Self {
        Self { base, offset: 0, saved: [Self::SAME; PRESERVED.len()] }
    }

    /// The entry of [`saved`](Self::saved) for an offset in bytes from the frame address.
    pub fn slot(offset: i64) -> u8 {
        u8::try_from(offset / -8).ok().filter(|words| *words > 1).unwrap_or(Self::LOST)
    }

    /// Turns a frame's registers into its caller's.
    #[inline]
    pub fn apply(self, memory: &impl Memory, registers: &mut Registers, stack_end: Addr) -> Option<()> {
        let base = match self.base {
            Base::Sp => registers.sp(),
            Base::Fp => registers.get(Register::FP)?,
            Base::Computed | Base::Root => return None,
        };
        let frame = base + self.offset as usize;
        could_be_callers(frame, registers, stack_end).then_some(())?;
        registers.pc = memory.pointer(frame.words(-1))?;
        registers.forget_scratch();
        for ((register, _), slot) in PRESERVED.into_iter().zip(self.saved) {
            match slot {
                Self::SAME => {}
                Self::LOST => registers.set(register, None),
                words => registers.set(register, memory.pointer(frame.words(-isize::from(words)))),
            }
        }
        registers.set(Register::SP, Some(frame));
        Some(())
    }

    pub(super) fn pack(self) -> u64 {
        (self.base as u64) << 56 | u64::from(self.offset) << 32 | u64::from(u32::from_le_bytes(self.saved))
    }

    pub(super) fn unpack(word: u64) -> Option<Self> {
        let base = *[Base::Sp, Base::Fp, Base::Computed, Base::Root].get((word >> 56).checked_sub(1)? as usize)?;
        Some(Self { base, offset: (word >> 32) as u32 & 0xff_ffff, saved: (word as u32).to_le_bytes() })
    }
}

/// Whether a frame's caller could have this stack pointer.
#[inline]
pub(super) fn could_be_callers(sp: Addr, registers: &Registers, stack_end: Addr) -> bool {
    sp > registers.sp() && sp <= stack_end && sp.is_aligned()
}

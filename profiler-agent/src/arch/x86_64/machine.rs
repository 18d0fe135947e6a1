//! The few instructions that Rust has no words for. Runs anywhere.
#![allow(unsafe_code)]

use std::arch::asm;

use super::{PRESERVED, Registers};
use crate::memory::{Addr, Region};

/// `mov rax, [rdi]`, and a no-op that marks it as a probe. The mark spares a table of all the inlined copies.
const PROBE: [u8; 10] = [0x48, 0x8b, 0x07, 0x0f, 0x1f, 0x80, b'J', b'F', b'R', b'?'];

/// Reads a word, or gives `None` if that faults.
///
/// # Safety
/// Unless the address is readable, the handler of SIGSEGV and SIGBUS must call [`recover_probe`].
#[inline(always)]
pub unsafe fn probe(address: Addr) -> Option<usize> {
    let (value, failed): (usize, usize);
    // SAFETY: it only reads, and a fault resumes after the load with `rdx` set. Being assembly, it may race.
    unsafe {
        asm!(
            ".byte 0x48, 0x8b, 0x07, 0x0f, 0x1f, 0x80, 0x4a, 0x46, 0x52, 0x3f",
            in("rdi") address.0, out("rax") value, inout("rdx") 0usize => failed,
            options(nostack, readonly, preserves_flags),
        );
    }
    (failed == 0).then_some(value)
}

/// Makes a probe that faulted fail. Returns false, and changes nothing, for any other fault.
///
/// # Safety
/// `own_code` must be readable.
pub unsafe fn recover_probe(context: &mut libc::ucontext_t, own_code: &Region) -> bool {
    let registers = &mut context.uc_mcontext.gregs;
    let pc = Addr(registers[libc::REG_RIP as usize] as usize);
    let is_own = own_code.contains(&pc) && own_code.contains(&(pc + PROBE.len()));
    // SAFETY: the bytes lie within `own_code`.
    let is_probe = is_own && unsafe { (pc.0 as *const [u8; PROBE.len()]).read() } == PROBE;
    if is_probe {
        registers[libc::REG_RIP as usize] += PROBE.len() as i64;
        registers[libc::REG_RDX as usize] = 1;
    }
    is_probe
}

/// The registers of the calling function, which are good for as long as it runs.
#[inline(always)]
pub fn current_registers() -> Registers {
    let (pc, sp, mut preserved): (usize, usize, [usize; 4]);
    preserved = [0; 4];
    // SAFETY: it copies registers to scratch registers.
    unsafe {
        asm!(
            "lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp", "mov rsi, rbx", "mov rdi, r12", "mov r8, r13",
            out("rax") pc, out("rcx") sp,
            out("rdx") preserved[0], out("rsi") preserved[1], out("rdi") preserved[2], out("r8") preserved[3],
            options(nomem, preserves_flags),
        );
    }
    let mut registers = Registers::new(Addr(pc), Addr(sp));
    PRESERVED.iter().zip(preserved).for_each(|((register, _), value)| registers.set(*register, Some(Addr(value))));
    registers
}

/// Begins to take a cache line from the other processors, for a write that comes soon.
#[inline(always)]
pub fn prefetch_for_writing(address: Addr) {
    // SAFETY: it changes nothing and never faults. A processor without it takes it for a no-op.
    unsafe { asm!("prefetchw [{}]", in(reg) address.0, options(nostack, nomem, preserves_flags)) }
}

/// The processor's time-stamp counter.
#[inline(always)]
pub fn counter() -> u64 {
    // SAFETY: every x86-64 has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// A number that tells the living threads apart.
#[inline(always)]
pub fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: the ABI keeps the thread control block's own address at its start.
    unsafe { asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, pure, preserves_flags)) };
    pointer
}

/// Asks for the cache line of any address, without waiting for it.
#[inline(always)]
pub fn prefetch(address: Addr) {
    // SAFETY: it is only a hint, and never faults.
    unsafe { asm!("prefetcht0 [{}]", in(reg) address.0, options(nostack, nomem, preserves_flags)) }
}

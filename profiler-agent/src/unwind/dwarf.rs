//! Finds a rule in a library's `.eh_frame`, where the loader mapped it. Runs in the signal handler.
//!
//! The section has its own search table, so nothing is built ahead and nothing depends on when the library was loaded.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, Evaluation, EvaluationResult, EvaluationStorage,
    FrameDescriptionEntry, Piece, Reader, RegisterRule, UnwindContext, UnwindContextStorage, UnwindExpression,
    UnwindSection, UnwindTableRow, Value, X86_64,
};

use super::rule::{Base, Rule, could_be_callers};
use super::section::Section;
use crate::arch::{PRESERVED, Register, Registers};
use crate::memory::{Addr, Memory, Region, WORD};

/// An expression may loop. That of a linkage table has nine operations.
const MOST_OPERATIONS: u32 = 64;

/// The rule for an address, in the library that has this `.eh_frame_hdr` and ends there.
#[inline(never)]
pub(super) fn rule(memory: &impl Memory, header: &Region, library_end: Addr, pc: Addr) -> Option<Rule> {
    Function::find(memory, header, library_end, pc)?.rule(pc)
}

/// One function's entry in `.eh_frame`.
pub(super) struct Function<'a, M: Memory> {
    memory: &'a M,
    frames: EhFrame<Section<'a, M>>,
    bases: BaseAddresses,
    entry: FrameDescriptionEntry<Section<'a, M>>,
}

type Row = UnwindTableRow<usize, OnStack>;

impl<'a, M: Memory> Function<'a, M> {
    /// The arguments are those of [`rule`].
    pub fn find(memory: &'a M, header: &Region, library_end: Addr, pc: Addr) -> Option<Self> {
        let bases = BaseAddresses::default().set_eh_frame_hdr(header.start.0 as u64);
        let header = EhFrameHdr::from(Section::new(memory, header.clone())).parse(&bases, WORD as u8).ok()?;
        let start = header.eh_frame_ptr().direct().ok()?;
        let frames = EhFrame::from(Section::new(memory, Addr(start as usize)..library_end));
        let bases = bases.set_eh_frame(start);
        let entry = header.table()?.fde_for_address(&frames, &bases, pc.0 as u64, EhFrame::cie_from_offset).ok()?;
        Some(Self { memory, frames, bases, entry })
    }

    /// Its instructions.
    pub fn code(&self) -> Region {
        let start = Addr(self.entry.initial_address() as usize);
        start..start + self.entry.len() as usize
    }

    fn rule(&self, pc: Addr) -> Option<Rule> {
        self.with_row(pc, |row| {
            let saved = PRESERVED.map(|(_, number)| match row.register(gimli::Register(number)) {
                None | Some(RegisterRule::SameValue) => Rule::SAME,
                Some(RegisterRule::Offset(offset)) => Rule::slot(offset),
                _ => Rule::LOST,
            });
            let plain = match (row.cfa(), row.register(X86_64::RA)?) {
                (_, RegisterRule::Undefined) => Some(Rule::bare(Base::Root)),
                (&CfaRule::RegisterAndOffset { register, offset }, RegisterRule::Offset(-8)) => {
                    Rule::new(register.0, offset, saved)
                }
                _ => None,
            };
            plain.or(Some(Rule::bare(Base::Computed)))
        })
    }

    /// Follows a row that no [`Rule`] can hold.
    pub fn caller(&self, pc: Addr, registers: &Registers, stack_end: Addr) -> Option<Registers> {
        self.with_row(pc, |row| {
            let frame = match *row.cfa() {
                CfaRule::RegisterAndOffset { register, offset } => {
                    registers.by_dwarf_number(register.0)?.offset(offset as isize)
                }
                CfaRule::Expression(expression) => self.evaluate(expression, registers, None)?,
            };
            // `longjmp` and its kin have a rule for the stack pointer, and return to another place than their caller.
            (row.register(X86_64::RSP).is_none() && could_be_callers(frame, registers, stack_end)).then_some(())?;
            let restored = |number| match row.register(gimli::Register(number)) {
                None | Some(RegisterRule::SameValue) => registers.by_dwarf_number(number),
                Some(RegisterRule::Register(other)) => registers.by_dwarf_number(other.0),
                Some(RegisterRule::Offset(offset)) => self.memory.pointer(frame.offset(offset as isize)),
                Some(RegisterRule::ValOffset(offset)) => Some(frame.offset(offset as isize)),
                Some(RegisterRule::Expression(at)) => self.memory.pointer(self.evaluate(at, registers, Some(frame))?),
                Some(RegisterRule::ValExpression(value)) => self.evaluate(value, registers, Some(frame)),
                _ => None,
            };
            let mut caller = Registers::new(restored(Register::DWARF_PC)?, frame);
            PRESERVED.into_iter().for_each(|(register, number)| caller.set(register, restored(number)));
            Some(caller)
        })
    }

    fn with_row<T>(&self, pc: Addr, work: impl FnOnce(&Row) -> Option<T>) -> Option<T> {
        let mut context = UnwindContext::<usize, OnStack>::new_in();
        work(self.entry.unwind_info_for_address(&self.frames, &self.bases, &mut context, pc.0 as u64).ok()?)
    }

    /// A register's expression begins with the frame address on its stack.
    fn evaluate(
        &self,
        expression: UnwindExpression<usize>,
        registers: &Registers,
        frame: Option<Addr>,
    ) -> Option<Addr> {
        let operations = expression.get(&self.frames).ok()?.0;
        let mut evaluation = Evaluation::<_, OnStack>::new_in(operations, self.entry.cie().encoding());
        evaluation.set_max_iterations(MOST_OPERATIONS);
        if let Some(frame) = frame {
            evaluation.set_initial_value(frame.0 as u64);
        }
        let mut state = evaluation.evaluate();
        loop {
            state = match state.ok()? {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresRegister { register, .. } => {
                    evaluation.resume_with_register(Value::Generic(registers.by_dwarf_number(register.0)?.0 as u64))
                }
                EvaluationResult::RequiresMemory { address, size: 8, space: None, .. } => {
                    evaluation.resume_with_memory(Value::Generic(self.memory.word(Addr(address as usize))? as u64))
                }
                _ => return None,
            };
        }
        Some(Addr(evaluation.value_result()?.to_u64(u64::MAX).ok()? as usize))
    }
}

/// Room for what compilers write. The signal trampoline has more registers, and cannot be passed.
struct OnStack;

impl UnwindContextStorage<usize> for OnStack {
    type Rules = [(gimli::Register, RegisterRule<usize>); 12];
    type Stack = [Row; 4];
}

impl<R: Reader> EvaluationStorage<R> for OnStack {
    type Stack = [Value; 8];
    type ExpressionStack = [(R, R); 0];
    type Result = [Piece<R>; 1];
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Saved;

    const HEADER: Addr = Addr(0x1000);
    const CODE: Addr = Addr(0x2000);
    const SP: Addr = Addr(0x8100);
    const STACK: Region = Addr(0x8000)..Addr(0x9000);

    /// One function with these instructions. Each word of the stack holds its own address plus 0x100.
    fn library(instructions: &[u8]) -> Saved {
        let words = |words: &[usize]| words.iter().flat_map(|word| (*word as u32).to_le_bytes()).collect::<Vec<_>>();
        let record = |body: Vec<u8>| [words(&[body.len()]), body].concat();
        // `zR` with plain addresses of four bytes. The frame address is rsp + 8, with the return address below it.
        let common = record(vec![0, 0, 0, 0, 1, b'z', b'R', 0, 1, 0x78, 16, 1, 3, 0x0c, 7, 8, 0x90, 1]);
        let own = record([&words(&[common.len() + 4, CODE.0, 0x100])[..], &[0], instructions].concat());
        let frames = HEADER.0 + 20;
        let header = [&[1, 3, 3, 3][..], &words(&[frames, 1, CODE.0, frames + common.len()])].concat();
        let stack = (STACK.start.0..STACK.end.0).step_by(WORD).flat_map(|at| (at + 0x100).to_le_bytes()).collect();
        Saved(vec![(HEADER, [header, common, own, vec![0; 16]].concat()), (STACK.start, stack)])
    }

    /// The caller's `pc`, `sp` and `fp`, from an offset in the function. The nth register holds `SP + 0x10 * n`.
    fn caller(instructions: &[u8], offset: usize) -> Option<[Addr; 3]> {
        let (memory, pc) = (library(instructions), CODE + offset);
        let function = Function::find(&memory, &(HEADER..HEADER + 20), CODE, pc).unwrap();
        assert_eq!((function.code(), function.rule(pc)), (CODE..CODE + 0x100, Some(Rule::bare(Base::Computed))));
        let mut registers = Registers::whole(pc, std::array::from_fn(|nth| SP.0 + 0x10 * nth));
        registers.set(Register::SP, Some(SP));
        let caller = function.caller(pc, &registers, STACK.end)?;
        Some([caller.pc, caller.sp(), caller.get(Register::FP)?])
    }

    #[test]
    fn a_frame_may_be_measured_from_any_register() {
        // As the loader's resolver: rbx + 32. Then rsi + 8, which has different numbers in DWARF and in instructions.
        assert_eq!(caller(&[0x0c, 3, 32], 0), Some([SP + 0x148, SP + 0x50, SP + 0x50]));
        assert_eq!(caller(&[0x0c, 4, 8], 0), Some([SP + 0x160, SP + 0x68, SP + 0x50]));
    }

    #[test]
    fn a_function_that_aligns_its_stack_is_passed() {
        // The frame address is the word at rbp - 8, and rbp is saved where it points.
        let instructions = [0x0f, 3, 0x76, 0x78, 0x06, 0x10, 6, 2, 0x76, 0];
        assert_eq!(caller(&instructions, 0), Some([SP + 0x240, SP + 0x148, SP + 0x150]));
    }

    #[test]
    fn a_linkage_table_has_pushed_a_word_late_in_each_entry() {
        // rsp + 8 + ((rip & 15 >= 11) << 3)
        let instructions = [0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22];
        assert_eq!(caller(&instructions, 0x26), Some([SP + 0x100, SP + 8, SP + 0x50]));
        assert_eq!(caller(&instructions, 0x2b), Some([SP + 0x108, SP + 16, SP + 0x50]));
    }

    #[test]
    fn the_slow_path_of_a_lock_in_an_old_glibc_leads_back_into_its_function() {
        // The frame address is rsp + 128, and the return address rip - 7.
        let instructions = [0x0e, 0x80, 1, 0x16, 16, 2, 0x80, 0x79];
        assert_eq!(caller(&instructions, 0x17), Some([CODE + 0x10, SP + 128, SP + 0x50]));
    }

    #[test]
    fn an_expression_that_loops_or_leads_down_the_stack_tells_nothing() {
        assert_eq!(caller(&[0x0f, 3, 0x2f, 0xfd, 0xff], 0), None);
        assert_eq!(caller(&[0x0f, 2, 0x77, 0x78], 0), None);
    }
}

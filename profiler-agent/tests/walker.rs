//! The stack walker on invented stacks, whole and damaged.
#![cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]

mod invented;

use invented::{CHUNK, HEAP, Jvm, METHOD, STACK};
use profiler_agent::arch::{Register, Registers};
use profiler_agent::hotspot::{Collector, Tables, Vm};
use profiler_agent::memory::Saved;
use profiler_agent::unwind::{Cut, Shape, Spot, Step, has_shape};

const WHOLE: Spot = Spot::Presumed(Shape::Whole);
const BARE: Spot = Spot::Presumed(Shape::Bare);

/// In the compiled method, with the stack pointer this far above that of its whole frame.
fn interrupted(offset: usize, above: usize) -> Registers {
    let mut registers = Registers::new(METHOD + offset, STACK + 0x100 + above);
    registers.set(Register::FP, Some(STACK + 0x200));
    registers
}

fn compiled(offset: u32, spot: Spot) -> Step {
    Step::Compiled { id: 7, offset: 0x100 + offset, spot }
}

#[test]
fn every_instruction_of_a_method_leads_to_its_caller() {
    let jvm = Jvm::new(false);
    let blob = jvm.vm.code.find(&jvm.memory, METHOD).unwrap();
    let prologue = [(0, 24, BARE), (1, 16, Spot::Any)];
    let rest = [(5, 0, WHOLE), (15, 0, WHOLE), (21, 0, WHOLE), (25, 16, Spot::Any), (26, 24, BARE)];
    for (offset, above, spot) in prologue.into_iter().chain(rest) {
        let whole = (vec![compiled(offset as u32 + 1, spot), Step::Interpreted(HEAP, 0)], Ok(()));
        assert_eq!(jvm.walk(interrupted(offset, above)), [whole.clone(), whole], "at {offset}");
        for shape in [Shape::Whole, Shape::Bare] {
            let has_it = has_shape(&jvm.memory, &jvm.vm.code, &blob, METHOD + offset, shape);
            assert_eq!(has_it, spot == Spot::Presumed(shape), "{shape:?} at {offset}");
        }
    }
}

#[test]
fn words_that_a_method_has_pushed_do_not_pass_for_its_frame() {
    let mut jvm = Jvm::new(false);
    // push rax; push rax; pop rax; pop rax
    jvm.memory.put(METHOD + 5, &[0x50, 0x50, 0x58, 0x58]);
    let blob = jvm.vm.code.find(&jvm.memory, METHOD).unwrap();
    for (offset, below, shape) in [(6, 8, Shape::Bare), (7, 16, Shape::Whole)] {
        let mut registers = interrupted(offset, 0);
        registers.set(Register::SP, Some(registers.sp() - below));
        let whole = vec![compiled(offset as u32 + 1, Spot::Any), Step::Interpreted(HEAP, 0)];
        assert_eq!(jvm.walk(registers)[0], (whole, Ok(())));
        // If one of them looks like a return address, the reader of the steps finds the mistake.
        assert!(!has_shape(&jvm.memory, &jvm.vm.code, &blob, METHOD + offset, shape));
    }
}

#[test]
fn frozen_frames_are_read_only_where_objects_stand_still() {
    let mut jvm = Jvm::new(true);
    let steps =
        vec![compiled(6, WHOLE), Step::Interpreted(HEAP, 0), compiled(10, Spot::Call), compiled(12, Spot::Call)];
    assert_eq!(jvm.walk(interrupted(5, 0))[0], (steps.clone(), Ok(())));
    jvm.vm.heap.collector = Collector::Concurrent;
    assert_eq!(jvm.walk(interrupted(5, 0))[0], (steps[..2].into(), Err(Cut::Frozen)));
}

#[test]
fn a_circle_of_chunks_that_are_too_small_for_a_frame_ends() {
    let mut jvm = Jvm::new(true);
    // Its parent, its size and `sp`, and its bottom.
    jvm.words(CHUNK, &[CHUNK.0, 2 << 32 | 10, 3]);
    assert_eq!(
        jvm.walk(interrupted(5, 0))[0],
        (vec![compiled(6, WHOLE), Step::Interpreted(HEAP, 0)], Err(Cut::Frozen))
    );
}

#[test]
fn a_return_address_that_leads_nowhere_cuts_the_stack() {
    let mut jvm = Jvm::new(false);
    jvm.words(STACK + 0x118, &[12345]);
    assert_eq!(jvm.walk(interrupted(5, 0))[0], (vec![compiled(6, Spot::Any)], Err(Cut::Caller)));
}

#[test]
fn damage_ends_a_walk_without_a_panic() {
    let (mut random, mut cut) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let mut jvm = Jvm::new(random.bool());
        (0..random.usize(..200)).for_each(|_| jvm.damage(random.u8(..), random.u16(..), random.u8(..), random.u16(..)));
        cut += usize::from(jvm.walk(interrupted(5, 0))[0].1.is_err());
        jvm.walk_anywhere(std::array::from_fn(|_| (random.u8(..), random.u16(..))));
    }
    assert!((300..2700).contains(&cut), "{cut}");
}

#[test]
fn an_unknown_jvm_is_refused_with_what_it_lacks() {
    let refusal = |jdk| Vm::new(&Saved::default(), &Tables::default(), jdk).unwrap_err().to_string();
    assert_eq!(refusal(26), "this JVM is unknown: the agent needs a JDK from 8 to 25, but this is 26");
    assert_eq!(refusal(25), "this JVM is unknown: the agent needs the code heaps");
}

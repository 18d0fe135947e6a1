//! The stack walker on invented stacks, whole and damaged.
#![cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]

mod invented;

use invented::{CHUNK, HEAP, Jvm, METHOD, STACK};
use profiler_agent::arch::{Register, Registers};
use profiler_agent::hotspot::{Collector, Tables, Vm};
use profiler_agent::memory::Saved;
use profiler_agent::unwind::{Cut, Step};

/// In the compiled method, with the stack pointer this far above that of its whole frame.
fn interrupted(offset: usize, above: usize) -> Registers {
    let mut registers = Registers::new(METHOD + offset, STACK + 0x100 + above);
    registers.set(Register::FP, Some(STACK + 0x200));
    registers
}

fn compiled(offset: u32, is_call: bool) -> Step {
    Step::Compiled { id: 7, offset: 0x100 + offset, is_call }
}

#[test]
fn every_instruction_of_a_method_leads_to_its_caller() {
    let jvm = Jvm::new(false);
    for (offset, above) in [(0, 24), (1, 16), (5, 0), (15, 0), (21, 0), (25, 16), (26, 24)] {
        let whole = (vec![compiled(offset as u32 + 1, false), Step::Interpreted(HEAP, 0)], Ok(()));
        assert_eq!(jvm.walk(interrupted(offset, above)), [whole.clone(), whole], "at {offset}");
    }
}

#[test]
fn frozen_frames_are_read_only_where_objects_stand_still() {
    let mut jvm = Jvm::new(true);
    let steps = vec![compiled(6, false), Step::Interpreted(HEAP, 0), compiled(10, true), compiled(12, true)];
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
        (vec![compiled(6, false), Step::Interpreted(HEAP, 0)], Err(Cut::Frozen))
    );
}

#[test]
fn a_return_address_that_leads_nowhere_cuts_the_stack() {
    let mut jvm = Jvm::new(false);
    jvm.words(STACK + 0x118, &[12345]);
    assert_eq!(jvm.walk(interrupted(5, 0))[0], (vec![compiled(6, false)], Err(Cut::Caller)));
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

//! A small JVM in saved memory, for tests and the fuzzer. Its stack is, from the top: a compiled method, an interpreted
//! one, and then either the call stub or a return barrier with two more compiled frames in a chunk.

use profiler_agent::arch::Registers;
use profiler_agent::hotspot::{CodeHeap, Collector, Continuations, Place, Vm};
use profiler_agent::memory::{Addr, Saved};
use profiler_agent::unwind::{Context, Cut, NativeRules, Rules, Settings, Sites, Step, Walker};

const SIZE: usize = 0x800;
const BLOCKS: [Addr; 6] = [CODE, STACK, THREAD, HEAP, LIBRARY, SEGMENTS];
const CODE: Addr = Addr(0x10_0000);
pub const STACK: Addr = Addr(0x20_0000);
const THREAD: Addr = Addr(0x30_0000);
/// It holds the metadata too.
pub const HEAP: Addr = Addr(0x40_0000);
pub const CHUNK: Addr = Addr(HEAP.0 + 0x200);
const LIBRARY: Addr = Addr(0x50_0000);
const SEGMENTS: Addr = Addr(0x60_0000);

/// The compiled method: `push rbp; sub rsp, 16`, sixteen no-ops, and `add rsp, 16; pop rbp; ret`.
pub const METHOD: Addr = Addr(CODE.0 + 0x100);
pub const DEPTH: usize = 64;

pub struct Jvm {
    pub memory: Saved,
    pub vm: Vm,
}

impl Jvm {
    pub fn new(is_virtual: bool) -> Self {
        let mut vm = Vm { jdk: 25, ..Vm::default() };
        let (code, threads) = (&mut vm.code, &mut vm.threads);
        (code.bounds, code.interpreter, code.call_stub_return) =
            (CODE..CODE + SIZE, CODE + 0x500..CODE + 0x600, CODE + 0x680);
        code.heaps = vec![CodeHeap { bounds: code.bounds.clone(), segment_map: SEGMENTS, segment_shift: 10 }];
        (code.block_size, code.size, code.header_size, code.frame_size, code.frame_complete) = (16, 8, 12, 16, 20);
        (code.compile_id, code.level, code.orig_pc, code.code, code.nmethod_size) =
            (24, 28, 32, Place::Pointer(40), 64);
        (code.deopt_handlers, code.stubs) = ([Place::Pointer(48); 2], 56);
        (threads.state, threads.stack_base, threads.stack_size, threads.deoptimising) = (0, 8, 16, 24);
        (threads.anchor, threads.anchor_pc, threads.anchor_fp, threads.frame_size) = (32, 8, 16, 56);
        (vm.methods.const_method, vm.heap.collector) = (8, Collector::Pausing);
        let (return_barrier, entering_code) = (CODE + 0x6c0, HEAP + 0x80);
        let all = Continuations {
            return_barrier,
            newest_entry: 64,
            entering_code,
            tail: 0,
            parent: 0,
            size: 8,
            sp: 12,
            bottom: 16,
            bottom_counts_back: false,
            stack: 24,
        };
        vm.continuations = Some(all);

        let mut jvm = Self { memory: Saved(BLOCKS.map(|start| (start, vec![0; SIZE])).into()), vm };
        let (blob, fp, entry) = (CODE + 16, STACK + 0x200, STACK + 0x220);
        jvm.words(CODE, &[1]);
        jvm.words(
            blob + 8,
            &[64 << 32 | 0x3f0, 5 << 32 | 4, 4 << 32 | 7, 0, METHOD.0, METHOD.0 + 0x80, METHOD + 0x60 - blob],
        );
        jvm.words(CODE + 0x400, &[1, 0, 0, 0x3f0]);
        let body = [&[0x55, 0x48, 0x83, 0xec, 0x10][..], &[0x90; 16], &[0x48, 0x83, 0xc4, 0x10, 0x5d, 0xc3]].concat();
        jvm.memory.put(METHOD, &body);
        jvm.words(THREAD, &[8, STACK.0 + SIZE, SIZE]);
        jvm.words(STACK + 0x110, &[fp.0, CODE.0 + 0x540]);
        let (caller, sender_sp) = if is_virtual { (return_barrier, entry) } else { (CODE + 0x680, fp + 16) };
        jvm.words(fp - 24, &[HEAP.0, 0, sender_sp.0, STACK.0 + 0x300, caller.0]);
        jvm.words((STACK + 0x300).words(-6), &[STACK.0 + 0x400]);
        if is_virtual {
            jvm.words(THREAD + 64, &[entry.0]);
            jvm.words(entry, &[0, 0, HEAP.0 + 0x100, 0, 1]);
            jvm.words(HEAP + 0x100, &[CHUNK.0]);
            jvm.words(entering_code, &[blob.0]);
            jvm.words(CHUNK, &[0, 2 << 32 | 10, 10, 0, METHOD.0 + 10, 0, 0, 0, METHOD.0 + 12]);
        }
        jvm
    }

    pub fn words(&mut self, at: Addr, words: &[usize]) {
        self.memory.put(at, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    }

    /// A number, or more often an address that leads somewhere.
    fn value(kind: u8, value: u16) -> usize {
        let others = [
            value.into(),
            usize::from(value) << 32,
            (value as i16) as usize,
            usize::from(value).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        ];
        let kind = usize::from(kind) % (BLOCKS.len() + others.len());
        BLOCKS.get(kind).map_or_else(|| others[kind - BLOCKS.len()], |block| block.0 + usize::from(value) % SIZE)
    }

    pub fn damage(&mut self, block: u8, offset: u16, kind: u8, value: u16) {
        self.words(
            BLOCKS[usize::from(block) % BLOCKS.len()] + usize::from(offset) % SIZE / 8 * 8,
            &[Self::value(kind, value)],
        );
    }

    /// Walks twice, the second time with what the first has remembered. Neither may outgrow its buffer.
    pub fn walk(&self, registers: Registers) -> [(Vec<Step>, Result<(), Cut>); 2] {
        let (sites, rules) = (Box::new(Sites::new()), Box::new(NativeRules::new()));
        rules.set_libraries(vec![(LIBRARY..LIBRARY + SIZE, Rules::Dwarf(LIBRARY..LIBRARY + 0x100))], false);
        let settings = Settings { depth: DEPTH, ..Settings::default() };
        [(); 2].map(|()| {
            let mut steps = Vec::with_capacity(DEPTH);
            let context = Context { memory: &self.memory, vm: &self.vm, sites: &sites, rules: &rules, settings };
            let outcome = Walker::new(context, THREAD, &mut steps).walk(registers, true);
            assert_eq!(steps.capacity(), DEPTH);
            (steps.into_iter().map(Step::unpack).collect(), outcome)
        })
    }

    pub fn walk_anywhere(&self, [pc, general @ ..]: [(u8, u16); 17]) {
        let _ = self.walk(Registers::whole(
            Addr(Self::value(pc.0, pc.1)),
            general.map(|(kind, value)| Self::value(kind, value)),
        ));
    }
}

//! What the writer allocates. One test, in a program of its own, because the allocator counts for all threads.

use jfr_core::schema::{FieldDef, TypeDef};
use jfr_core::write::{Frame, Options, Stream, ThreadInfo};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<std::alloc::System> = &INSTRUMENTED_SYSTEM;

/// The calls to the allocator so far, and the bytes in use.
fn usage() -> (usize, usize) {
    let stats = ALLOCATOR.stats();
    (stats.allocations + stats.reallocations, stats.bytes_allocated - stats.bytes_deallocated)
}

#[test]
fn events_allocate_nothing_and_endless_new_stacks_take_bounded_memory() {
    let mut writer = Options::default().chunk_size(4 << 20).open(Stream(std::io::sink())).unwrap();
    let ty = writer.define(TypeDef::event("test.Sample").thread().stack_trace().field(FieldDef::string("text")));
    let (ty, thread) = (ty.unwrap(), writer.thread(&ThreadInfo::java("main", 1, 1)).unwrap());
    let class = writer.class("a.B").unwrap();

    let before = usage().0;
    (0..500_000).for_each(|time| writer.event(&ty).put(time).put(&thread).put(()).put("text").commit().unwrap());
    assert!(usage().0 - before < 1000, "{} allocations", usage().0 - before);

    // 1 kB of constants each, and 300 MB in all.
    let name = "m".repeat(1000);
    let in_use = (0..300_000).map(|nth| {
        let method = writer.method(&class, &format!("{name}{nth}"), "()V").unwrap();
        let stack = writer.stack(&[Frame::new(&method, nth)], false).unwrap();
        writer.event(&ty).put(nth).put(&thread).put(&stack).put(()).commit().unwrap();
        usage().1
    });
    let most = in_use.max().unwrap();
    assert!(most < 80 << 20, "{most} bytes");
}

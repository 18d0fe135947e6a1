//! Writes events to a file on one thread, and prints the nanoseconds that each took, for `scripts/bench`.
//!
//!     write builder FILE      five longs, a thread and a stack handle, field by field
//!     write cloned FILE       the same through a clone of the writer, which takes a lock of its own
//!     write serde FILE        the same from a struct
//!     write known-stack FILE  as `builder`, and each event interns one of 1,000 stacks of 32 frames
//!     write new-stack FILE    as `builder`, and each event interns a stack of 32 frames that is new
//!     write clock FILE        as `builder`, and each event reads the clock
//!
//! Except in `clock`, the time is a counter: a profiler writes samples that were stamped when they were taken.

use std::hint::black_box;
use std::time::Instant;

use jfr_core::Result;
use jfr_core::model::Ticks;
use jfr_core::schema::{FieldDef, TypeDef};
use jfr_core::write::{EventType, Frame, Handle, ThreadInfo, Writer, kind};
use serde::Serialize;

#[derive(Serialize)]
struct Five<'a> {
    start_time: i64,
    event_thread: &'a Handle<kind::Thread>,
    stack_trace: &'a Handle<kind::StackTrace>,
    a: i64,
    b: i64,
    c: i64,
    d: i64,
    e: i64,
}

impl<'a> Five<'a> {
    /// The values of `Commit.java`.
    #[inline(always)]
    fn new(n: i64, event_thread: &'a Handle<kind::Thread>, stack_trace: &'a Handle<kind::StackTrace>) -> Self {
        Self { start_time: n * 30, event_thread, stack_trace, a: n, b: n * 31, c: n & 0xff, d: n << 20, e: n % 1000 }
    }

    #[inline(always)]
    fn build(self, writer: &mut Writer, ty: &EventType) -> Result<()> {
        let event = writer.event(ty).put(Ticks(self.start_time)).put(self.event_thread).put(self.stack_trace);
        event.put(self.a).put(self.b).put(self.c).put(self.d).put(self.e).commit()
    }
}

/// Ending the file counts too.
fn time(mut writer: Writer, events: i64, mut write: impl FnMut(&mut Writer, i64) -> Result<()>) -> Result<()> {
    let started = Instant::now();
    (0..events).try_for_each(|n| write(&mut writer, black_box(n)))?;
    writer.finish()?;
    println!("{}", started.elapsed().as_nanos() as f64 / events as f64);
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, mode, path] = &arguments[..] else { panic!("usage: write MODE FILE") };
    let mut writer = Writer::create(path)?;
    let fields = ["a", "b", "c", "d", "e"].map(FieldDef::long);
    let ty =
        &writer.define(fields.into_iter().fold(TypeDef::event("bench.Five").thread().stack_trace(), TypeDef::field))?;
    let (thread, class) = (&writer.thread(&ThreadInfo::java("main", 1, 1))?, writer.class("bench.App")?);
    let methods = (0..32).map(|nth| writer.method(&class, &format!("m{nth}"), "()V")).collect::<Result<Vec<_>>>()?;
    let mut frames: Vec<Frame<'_>> = methods.iter().zip(100..).map(|(method, line)| Frame::new(method, line)).collect();
    let mut intern = |writer: &mut Writer, line: i64| {
        frames[0].line = line as i32;
        writer.stack(&frames, false)
    };
    let stacks = (0..64).map(|line| intern(&mut writer, line)).collect::<Result<Vec<_>>>()?;
    let five = |n: i64| Five::new(n, thread, &stacks[n as usize % 64]);

    let _other = (mode == "cloned").then(|| writer.clone());
    match mode.as_str() {
        "builder" | "cloned" => time(writer, 20_000_000, |writer, n| five(n).build(writer, ty)),
        "serde" => time(writer, 5_000_000, |writer, n| writer.write(ty, &five(n))),
        "known-stack" => time(writer, 2_000_000, |w, n| Five::new(n, thread, &intern(w, n % 1000)?).build(w, ty)),
        "new-stack" => time(writer, 500_000, |w, n| Five::new(n, thread, &intern(w, n)?).build(w, ty)),
        "clock" => time(writer, 10_000_000, |w, n| Five { start_time: w.now().0, ..five(n) }.build(w, ty)),
        _ => panic!("no mode {mode}"),
    }
}

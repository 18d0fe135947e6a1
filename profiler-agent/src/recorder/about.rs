//! What a recording says of itself: its settings and counters. Nothing of the program's environment or arguments.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use jfr_core::Result;
use jfr_core::write::Datum;

use super::output::Output;
use super::types::Role;
use crate::counters::Counter;
use crate::options::{Options, Schema};
use crate::os::tasks;

/// Tells readers which chunks and files are of one process. The arguments are left out.
pub fn process(Output { writer, types, .. }: &mut Output, jdk: u32) -> Result<()> {
    static STARTED: LazyLock<Option<SystemTime>> = LazyLock::new(tasks::process_start);
    let (now, version, none) = (writer.now(), jdk.to_string(), None::<Datum>);
    let event = writer.event(&types[Role::Jvm]).put(now).put("HotSpot").put(&version).put(none).put(none).put(none);
    event.put(*STARTED).put(std::process::id()).commit()
}

/// `engine` is how CPU time is sampled now.
pub fn settings(output: &mut Output, options: &Options, engine: &str) -> Result<()> {
    let Output { writer, types, schema, .. } = output;
    let nanos = |time: Option<Duration>| time.map(|time| time.as_nanos().to_string());
    let heap = |is_on: fn(&crate::options::HeapSampling) -> bool| options.heap.filter(is_on).map(|heap| heap.interval);
    let (allocations, live) = (heap(|heap| heap.allocations), heap(|heap| heap.live_share > 0.0));
    let text = |bytes: Option<u64>| bytes.map(|bytes| bytes.to_string());
    // Datadog's name, async-profiler's, and the type that the latter is a setting of.
    let settings = [
        ("cpuInterval", "interval", Role::Cpu, nanos(options.cpu), "ns"),
        ("cpuEngine", "engine", Role::Cpu, options.cpu.map(|_| engine.into()), ""),
        ("wallInterval", "wall", Role::Cpu, nanos(options.wall), "ns"),
        ("allocInterval", "alloc", Role::Allocation, text(allocations), "bytes"),
        ("liveInterval", "live", Role::LiveObject, text(live), "bytes"),
        ("lockThreshold", "lock", Role::Monitor, nanos(options.lock), "ns"),
        ("nativeInterval", "nativemem", Role::Malloc, text(options.native_memory), "bytes"),
        ("scopeThreshold", "threshold", Role::Scope, nanos(Some(options.scope_threshold)), "ns"),
        ("stackDepth", "jstackdepth", Role::Cpu, Some(options.walk.depth.to_string()), "frames"),
    ];
    let (now, none) = (writer.now(), None::<Datum>);
    for (name, jdk_name, role, value, unit) in settings.into_iter().filter(|setting| setting.3.is_some()) {
        let event = writer.event(&types[Role::Setting]).put(now);
        match schema {
            Schema::Datadog => event.put(0).put(none).put(none).put(name).put(value.as_ref()).put(unit),
            Schema::Jdk => event.put(types[role].id().0).put(jdk_name).put(value.as_ref()),
        }
        .commit()?;
    }
    if *schema == Schema::Jdk {
        return Ok(());
    }
    let millis = |time: Option<Duration>| time.map_or(0, |time| time.as_millis() as u64);
    let modes = [options.cpu.is_some(), options.wall.is_some(), options.lock.is_some(), options.heap.is_some()];
    let event =
        writer.event(&types[Role::Config]).put(now).put(0).put(none).put(millis(options.cpu)).put(millis(options.wall));
    let event = event.put(allocations.unwrap_or(0)).put(live.unwrap_or(0)).put(0);
    let event = event.put(options.heap.map_or(0, |heap| (heap.live_share * 100.0) as u64)).put(false);
    let mask = modes.into_iter().rev().fold(0, |mask, is_on| mask << 1 | i32::from(is_on));
    event.put(mask).put(concat!("jfrtool ", env!("CARGO_PKG_VERSION"))).put(options.cpu.map(|_| engine)).commit()
}

/// The values that were last written in this chunk.
#[derive(Default)]
pub struct Counters(Vec<u64>);

impl Counters {
    /// Writes the losses that have changed, so that the recording of a killed JVM has them too.
    pub fn write_losses(&mut self, output: &mut Output) -> Result<()> {
        self.write(output, |name| name.starts_with("lost_"))
    }

    /// Writes all that are not 0, at the end of a chunk.
    pub fn write_all(&mut self, output: &mut Output) -> Result<()> {
        self.write(output, |_| true).map(|()| self.0.clear())
    }

    fn write(&mut self, Output { writer, types, .. }: &mut Output, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        self.0.resize(Counter::ALL.len(), 0);
        let now = writer.now();
        for ((counter, name), written) in Counter::ALL.iter().zip(&mut self.0).filter(|((_, name), _)| is_wanted(name))
        {
            if std::mem::replace(written, counter.get()) != *written {
                writer.event(&types[Role::Counter]).put(now).put(*name).put(*written).commit()?;
            }
        }
        Ok(())
    }
}

//! The Firefox Profiler's processed format, with a track for each thread.

use std::collections::BTreeMap;
use std::io::{self, Write};

use foldhash::HashMap;
use fxprof_processed_profile as fx;
use serde_json::value::RawValue;

use crate::profile::{FrameId, FrameType, Kind, Profile, Profiles, Sample, Unit};

const MILLI: u64 = 1_000_000;

/// Weights have 32 bits, so a heavier sample is written in pieces. More than these can only come from damage.
const MOST_PIECES: u64 = 4096;

fn category(ty: FrameType) -> (&'static str, fx::CategoryColor) {
    let color = match ty {
        FrameType::Interpreted => fx::CategoryColor::Magenta,
        FrameType::C1 => fx::CategoryColor::LightGreen,
        FrameType::Compiled => fx::CategoryColor::Green,
        FrameType::Inlined => fx::CategoryColor::Blue,
        FrameType::Native => fx::CategoryColor::Red,
        FrameType::Cpp => fx::CategoryColor::Yellow,
        FrameType::Kernel => fx::CategoryColor::Orange,
    };
    (ty.name(), color)
}

/// The samples must have their times.
pub fn write(out: &mut dyn Write, profiles: &Profiles, profile: &Profile) -> io::Result<()> {
    let tables = &profiles.tables;
    let is_cpu_time = profile.kind == Kind::Cpu && profile.unit == Unit::Nanoseconds;
    // A lock can have been waited for, or an object allocated, before the recording started.
    let start = profile.samples().map(|sample| sample.time).fold(profiles.time.start, i64::min);
    let at = |time: i64| fx::Timestamp::from_nanos_since_reference(time.abs_diff(start));
    let mut own = fx::Profile::new(
        &format!("Java: {}", profile.kind.title()),
        fx::ReferenceTimestamp::from_millis_since_unix_epoch(start as f64 / MILLI as f64),
        fx::SamplingInterval::from_nanos(profile.period.unwrap_or(MILLI)),
    );
    own.set_symbolicated(true);

    let runs = profile.runs.iter();
    let mut samples: Vec<_> = runs.flat_map(|run| run.samples.iter().map(|sample| (run.process, sample))).collect();
    let track = |&(process, sample): &(usize, &Sample)| (process, sample.key.thread.map(|thread| thread.index()));
    samples.sort_by_key(|one| (track(one), one.1.time));

    let (mut processes, mut categories) = (HashMap::default(), HashMap::default());
    let mut labels = vec![None; tables.methods.len()];
    for samples in samples.chunk_by(|a, b| track(a) == track(b)) {
        let (process, first) = samples[0];
        let pid = profiles.pids[process].unwrap_or(0) as u32;
        let process = *processes.entry(process).or_insert_with(|| own.add_process("java", pid, at(start)));
        let (name, id) = first.key.thread.map_or(("(no thread)", 0), |id| (tables[id].label(), tables[id].id()));
        let thread = own.add_thread(process, id as u32, at(start), false);
        own.set_thread_name(thread, name);
        own.set_thread_samples_weight_type(thread, weight_type(profile));

        let mut frame = |own: &mut fx::Profile, label, (name, color)| {
            let category_pair = (*categories.entry(name).or_insert_with(|| own.add_category(name, color))).into();
            let flags = fx::FrameFlags::empty();
            own.intern_frame(thread, fx::FrameInfo { frame: fx::Frame::Label(label), category_pair, flags })
        };
        let (mut stacks, mut frames, mut remainder) = (HashMap::default(), HashMap::default(), 0);
        // The latest new stack, from its root. The next mostly shares all but its last few frames.
        let mut path: Vec<(FrameId, fx::StackHandle)> = Vec::new();
        for (_, Sample { time, value, count, key }) in samples {
            let stack = *stacks.entry((key.stack, key.class)).or_insert_with(|| {
                let from_root = tables[key.stack].frames.iter().rev();
                let shared = path.iter().zip(from_root.clone()).take_while(|((known, _), id)| known == *id).count();
                path.truncate(shared);
                let mut stack = path.last().map(|&(_, stack)| stack);
                for &id in from_root.skip(shared) {
                    let handle = *frames.entry(id).or_insert_with(|| {
                        let (method, ty) = (tables[id].method, tables[id].ty);
                        let label = || own.intern_string(&tables[method].full_name());
                        let label = *labels[method.index()].get_or_insert_with(label);
                        frame(&mut own, label, category(ty))
                    });
                    path.push((id, *stack.insert(own.intern_stack(thread, stack, handle))));
                }
                for name in stack.is_none().then_some("[no stack]").into_iter().chain(key.class.map(|id| &*tables[id]))
                {
                    let label = own.intern_string(name);
                    let handle = frame(&mut own, label, ("Class", fx::CategoryColor::Purple));
                    stack = Some(own.intern_stack(thread, stack, handle));
                }
                stack
            });
            let weight = match weight_type(profile) {
                fx::WeightType::Samples => *count,
                fx::WeightType::Bytes => *value,
                // What is left of a millisecond goes to the thread's next sample, so that short waits add up.
                fx::WeightType::TracingMs => {
                    let nanos = value.saturating_add(remainder);
                    remainder = nanos % MILLI;
                    nanos / MILLI
                }
            };
            let (mut cpu, most) = (if is_cpu_time { *value } else { 0 }, i32::MAX as u64);
            for piece in 0..weight.div_ceil(most).clamp(1, MOST_PIECES) {
                let cpu = fx::CpuDelta::from_nanos(std::mem::take(&mut cpu));
                own.add_sample(thread, at(*time), stack, cpu, (weight - piece * most).min(most) as i32);
            }
        }
    }
    // The many small writes are much cheaper on a writer of known type.
    let mut out = io::BufWriter::with_capacity(1 << 20, out);
    if is_cpu_time { serde_json::to_writer(&mut out, &own) } else { write_without_cpu_time(&mut out, own) }?;
    out.flush()
}

/// Where a profile has `sampleUnits`, a track is as high as its use of the CPU, and so would be blank. The crate always
/// writes them.
fn write_without_cpu_time(out: impl Write, profile: fx::Profile) -> serde_json::Result<()> {
    type Members<'a> = BTreeMap<&'a str, &'a RawValue>;
    let text = serde_json::to_string(&profile)?;
    drop(profile);
    let mut members: Members<'_> = serde_json::from_str(&text)?;
    let mut meta: Members<'_> = serde_json::from_str(members["meta"].get())?;
    meta.remove("sampleUnits");
    let meta = serde_json::value::to_raw_value(&meta)?;
    members.insert("meta", &meta);
    serde_json::to_writer(out, &members)
}

fn weight_type(profile: &Profile) -> fx::WeightType {
    match profile.unit {
        Unit::Bytes => fx::WeightType::Bytes,
        Unit::Nanoseconds if !profile.kind.is_timed() => fx::WeightType::TracingMs,
        _ => fx::WeightType::Samples,
    }
}

//! `convert`. `scripts/consumers` gives the exports to the programs that they are for.

pub mod fixture;
mod model;
#[cfg(feature = "parquet")]
mod parquet;

use std::io::Read;

use prost::Message;
use serde_json::json;

use crate::{command, output_for, run, run_with};
use fixture::{Chunk, Folder};

/// Three samples of 2 ms in two threads; one event has no stack.
fn traced() -> Vec<u8> {
    let in_span = json!({"weight": 2, "state": "RUNNABLE", "spanId": -2, "localRootSpanId": 9});
    Chunk::of_profiler(0)
        .event("datadog.ProfilerSetting", "", json!({"name": "cpuInterval", "value": "2000000", "unit": "ns"}))
        .event("datadog.Endpoint", "", json!({"endpoint": "GET /", "localRootSpanId": 9}))
        .event("datadog.ExecutionSample", "a/App.main:3 a/App$In.work:14", in_span)
        .at(2)
        .thread("other")
        .event("datadog.ExecutionSample", "", json!({"weight": 1}))
        .bytes()
}

fn exported(options: &[&str], recording: &[u8]) -> Vec<u8> {
    let folder = Folder::new();
    let output =
        command(&[&["convert", &folder.save("in.jfr", recording), "--to"], options].concat()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
fn collapsed_stacks_have_styles() {
    let collapsed = |options: &[&str]| output_for(&[&["convert", "--to", "collapsed"], options].concat(), &traced());
    assert_eq!(collapsed(&[]), "[no stack] 1\na/App.main_[j];a/App$In.work_[j] 2\n");
    assert_eq!(
        collapsed(&["--plain", "--lines", "--by-thread"]),
        "[main tid=104];a.App.main:3;a.App$In.work:14 2\n[other tid=105];[no stack] 1\n"
    );
    let lambdas = Chunk::of_jvm(0).samples(1, "A.lambda$f$1:5").samples(2, "A.lambda$f$2:6").bytes();
    assert_eq!(output_for(&["convert", "--to", "collapsed", "--normalise"], &lambdas), "A.lambda$f 3\n");
}

#[test]
fn a_name_cannot_add_frames_or_lines() {
    let recording = Chunk::of_jvm(0).samples(1, "A.b;c\nd").samples(1, "A.b").samples(1, "A.b A.c").bytes();
    assert_eq!(output_for(&["convert", "--to", "collapsed", "--plain"], &recording), "A.b 1\nA.b;A.c 1\nA.b_c_d 1\n");
}

#[test]
fn large_chunks_are_shared_among_threads_without_loss() {
    use jfr_core::schema::TypeDef;
    use jfr_core::write::{Frame, Options};

    let mut writer = Options::default().chunk_size(1 << 30).open(Vec::new()).unwrap();
    let sample = writer.define(TypeDef::event("jdk.ExecutionSample").stack_trace()).unwrap();
    let class = writer.class("A").unwrap();
    let method = writer.method(&class, "f", "()V").unwrap();
    for line in (1..=20_000).flat_map(|line| [line; 6]) {
        let stack = writer.stack(&[Frame::new(&method, line), Frame::new(&method, line % 7 + 1)], false).unwrap();
        let now = writer.now();
        writer.event(&sample).put(now).put(&stack).commit().unwrap();
    }
    let collapsed = output_for(&["convert", "--to", "collapsed", "--plain", "--lines"], &writer.finish().unwrap());
    let mut expected: Vec<_> = (1..=20_000).map(|line| format!("A.f:{};A.f:{line} 6", line % 7 + 1)).collect();
    let mut found = Vec::from_iter(collapsed.lines());
    expected.sort();
    found.sort_unstable();
    assert!(found == expected);
}

#[test]
fn the_samples_of_each_jdk_are_found() {
    for name in jfr_testdata::RECORDINGS {
        let collapsed = run(&["convert", "--to", "collapsed", name]).out;
        let events = run(&["print", "--jsonl", "--events", "datadog.ExecutionSample", name]).out;
        let weight = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["values"]["weight"].as_u64();
        let expected: u64 = events.lines().map(|line| weight(line).unwrap_or(1).max(1)).sum();
        let found: u64 = collapsed.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum();
        assert!(found == expected && found > 0, "{name}: {found} of {expected}");
    }
}

/// The fields of `profile.proto` that the test looks at, with the specification's types.
#[derive(Message)]
struct Pprof {
    #[prost(message, repeated, tag = "1")]
    sample_type: Vec<Pair>,
    #[prost(message, repeated, tag = "2")]
    sample: Vec<PprofSample>,
    #[prost(message, repeated, tag = "4")]
    location: Vec<PprofLocation>,
    #[prost(message, repeated, tag = "5")]
    function: Vec<Pair>,
    #[prost(string, repeated, tag = "6")]
    string_table: Vec<String>,
    #[prost(int64, tag = "12")]
    period: i64,
}

/// A value type, a label, a line, or a function's id and name.
#[derive(Message)]
struct Pair {
    #[prost(uint64, tag = "1")]
    first: u64,
    #[prost(uint64, tag = "2")]
    second: u64,
}

#[derive(Message)]
struct PprofSample {
    #[prost(uint64, repeated, tag = "1")]
    location_id: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    value: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    label: Vec<Pair>,
}

#[derive(Message)]
struct PprofLocation {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    line: Vec<Pair>,
}

#[test]
fn pprof_carries_units_lines_threads_and_spans() {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(&exported(&["pprof"], &traced())[..]).read_to_end(&mut bytes).unwrap();
    let profile = Pprof::decode(&bytes[..]).unwrap();
    let text = |index: u64| &profile.string_table[index as usize];
    let pairs =
        |pairs: &[Pair]| Vec::from_iter(pairs.iter().map(|pair| format!("{}={}", text(pair.first), text(pair.second))));
    let frame = |id: &u64| {
        let line = &profile.location.iter().find(|location| location.id == *id).unwrap().line[0];
        let function = profile.function.iter().find(|function| function.first == line.first).unwrap();
        format!("{}:{}", text(function.second), line.second)
    };
    assert_eq!((&**text(0), profile.period), ("", 2_000_000));
    assert_eq!(pairs(&profile.sample_type), ["samples=count", "cpu=nanoseconds"]);
    let [first, second] = &profile.sample[..] else { panic!("{profile:?}") };
    assert_eq!(Vec::from_iter(first.location_id.iter().map(frame)), ["a.App$In.work:14", "a.App.main:3"]);
    assert_eq!((&*first.value, &*second.value), (&[2, 4_000_000][..], &[1, 2_000_000][..]));
    assert_eq!(
        pairs(&first.label).join(" "),
        "thread=main thread_id=104 state=RUNNABLE endpoint=GET / span_id=18446744073709551614 root_span_id=9"
    );
    assert_eq!(frame(&second.location_id[0]), "[no stack]:0");
}

#[cfg(feature = "otlp")]
#[test]
fn otlp_carries_units_lines_threads_and_spans() {
    use opentelemetry_proto::tonic::common::v1::any_value::Value;
    use opentelemetry_proto::tonic::profiles::v1development::ProfilesData;

    let data = ProfilesData::decode(&exported(&["otlp"], &traced())[..]).unwrap();
    let (tables, profile) = (data.dictionary.unwrap(), &data.resource_profiles[0].scope_profiles[0].profiles[0]);
    let text = |index: i32| &*tables.string_table[index as usize];
    let firsts = [
        tables.mapping_table[0].encoded_len(),
        tables.location_table[0].encoded_len(),
        tables.function_table[0].encoded_len(),
        tables.attribute_table[0].encoded_len(),
        tables.stack_table[0].encoded_len(),
        text(0).len(),
    ];
    assert_eq!(firsts, [0; 6]);
    let ty = profile.sample_type.unwrap();
    assert_eq!((text(ty.type_strindex), text(ty.unit_strindex), profile.period), ("cpu", "nanoseconds", 2_000_000));
    assert_eq!(Vec::from_iter(profile.samples.iter().map(|sample| &*sample.values)), [[4_000_000], [2_000_000]]);

    let sample = &profile.samples[0];
    let top =
        tables.location_table[tables.stack_table[sample.stack_index as usize].location_indices[0] as usize].lines[0];
    let function = tables.function_table[top.function_index as usize];
    assert_eq!(
        (text(function.name_strindex), text(function.filename_strindex), top.line),
        ("a.App$In.work", "a/App.java", 14)
    );
    assert_eq!(tables.link_table[sample.link_index as usize].span_id, (-2i64).to_be_bytes());
    let thread = tables.attribute_table[sample.attribute_indices[0] as usize].clone();
    assert_eq!(
        (text(thread.key_strindex), thread.value.unwrap().value),
        ("thread.name", Some(Value::StringValue("main".into())))
    );
}

#[cfg(feature = "firefox")]
#[test]
fn firefox_keeps_threads_times_and_weights() {
    let threads = |options: &[&str], recording: &[u8]| {
        serde_json::from_slice::<serde_json::Value>(&exported(options, recording)).unwrap()["threads"].take()
    };
    let cpu = threads(&["firefox"], &traced());
    let track = |at: usize| json!([cpu[at]["name"], cpu[at]["samples"]["timeDeltas"], cpu[at]["samples"]["weight"]]);
    assert_eq!([track(0), track(1)], [json!(["main", [2.0], [2]]), json!(["other", [2000.0], [1]])]);

    let wait = |chunk: Chunk, _| chunk.event("jdk.ThreadPark", "A.a", json!({"duration": "PT0.0004S"}));
    let huge = Chunk::of_jvm(0).event("jdk.ObjectAllocationSample", "A.a", json!({"weight": 5_000_000_000u64}));
    let recording = (0..5).fold(huge, wait).bytes();
    for (kind, unit, total) in [("alloc", "bytes", 5_000_000_000), ("lock", "tracing-ms", 2)] {
        let samples = &threads(&["firefox", "--kind", kind], &recording)[0]["samples"];
        let sum: i64 = samples["weight"].as_array().unwrap().iter().map(|weight| weight.as_i64().unwrap()).sum();
        assert_eq!((&samples["weightType"], sum), (&json!(unit), total));
    }
}

#[cfg(feature = "firefox")]
#[test]
fn firefox_scales_tracks_by_cpu_time_only_where_there_is_some() {
    let profile = |kind, recording: &[u8]| {
        serde_json::from_slice::<serde_json::Value>(&exported(&["firefox", "--kind", kind], recording)).unwrap()
    };
    let cpu = profile("cpu", &traced());
    assert_eq!(cpu["meta"]["sampleUnits"]["threadCPUDelta"], "µs");
    assert_eq!(cpu["threads"][0]["samples"]["threadCPUDelta"], json!([4000]));

    let recording = Chunk::of_profiler(0).samples(1, "A.a").event("datadog.MethodSample", "A.b", json!({})).bytes();
    for (kind, product) in [("cpu", "Java: CPU"), ("wall", "Java: Wall clock")] {
        let meta = profile(kind, &recording)["meta"].take();
        assert_eq!((meta.get("sampleUnits"), &meta["product"]), (None, &json!(product)));
    }
}

#[cfg(feature = "otlp")]
#[test]
fn otlp_has_one_stack_and_sample_however_the_frames_ran() {
    use opentelemetry_proto::tonic::profiles::v1development::ProfilesData;

    let sample = |ty| {
        let method = json!({"type": {"name": "jdk/proxy1/$Proxy7$In"}, "name": "run", "descriptor": "()V"});
        json!({"stackTrace": {"frames": [{"method": method, "lineNumber": 3, "type": ty}]}})
    };
    let add = |chunk: Chunk, ty| chunk.event("jdk.ExecutionSample", "", sample(ty));
    let recording = ["Interpreted", "Inlined", "Inlined"].into_iter().fold(Chunk::of_jvm(0), add).bytes();
    let data = ProfilesData::decode(&exported(&["otlp"], &recording)[..]).unwrap();
    let (tables, profile) = (data.dictionary.unwrap(), &data.resource_profiles[0].scope_profiles[0].profiles[0]);
    assert_eq!(Vec::from_iter(profile.samples.iter().map(|sample| &*sample.values)), [[3]]);
    assert_eq!(tables.stack_table.len(), 2);
    assert_eq!(tables.string_table[tables.function_table[1].filename_strindex as usize], "jdk/proxy1/$Proxy7.java");
}

#[test]
fn a_damaged_recording_gives_what_can_be_read() {
    let recording = [traced(), b"FLR\0 and nothing".into()].concat();
    let run = run_with(&["convert", "--to", "collapsed", "-"], &recording);
    assert_eq!((run.status, run.out.lines().count(), run.err.lines().count()), (1, 2, 1), "{}", run.err);
}

#[test]
fn a_failure_leaves_the_output_alone() {
    let folder = Folder::new();
    let (input, output) = (folder.save("in.jfr", &traced()), folder.save("out", b"kept"));
    let failed = run(&["convert", "--to", "pprof", "--kind", "lock", &input, "--output", &output]);
    assert_eq!((failed.status, std::fs::read(output).unwrap()), (1, b"kept".into()));
    assert!(run(&["convert", "--to", "pprof", &input, "--output", &input]).err.ends_with("it is also an input\n"));
    assert_eq!(run(&["convert", "--to", "pprof", "--lines", &input]).status, 2);
}

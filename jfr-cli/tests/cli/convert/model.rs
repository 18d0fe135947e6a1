//! Which events count for which kind of profile, and what they weigh.

use serde_json::json;

use super::fixture::{Chunk, Folder, joined};
use crate::{output_for, run, run_with};

fn totals(options: &str, recording: &[u8]) -> String {
    let options = Vec::from_iter(options.split_whitespace());
    output_for(&[&["convert", "--to", "collapsed", "--plain", "--weight", "total"], &options[..]].concat(), recording)
}

fn datadog_setting(chunk: Chunk, name: &str, nanos: &str) -> Chunk {
    chunk.event("datadog.ProfilerSetting", "", json!({"name": name, "value": nanos, "unit": "ns"}))
}

#[test]
fn datadogs_weights_count_intervals_and_objects() {
    let config = json!({"cpuInterval": "PT0.001S", "wallInterval": "PT0.05S"});
    let recording = datadog_setting(Chunk::of_profiler(0), "cpuInterval", "1500000")
        .event("datadog.DatadogProfilerConfig", "", config)
        .event("datadog.ExecutionSample", "A.run memcpy", json!({"weight": 3}))
        .event("datadog.MethodSample", "A.wait", json!({"weight": 2}))
        .event("datadog.ObjectSample", "A.make", json!({"objectClass": {"name": "[[I"}, "size": 24, "weight": 2.5}))
        .bytes();
    assert_eq!(totals("", &recording), "A.run;memcpy 4500000\n");
    assert_eq!(totals("--kind wall", &recording), "A.wait 100000000\n");
    assert_eq!(totals("--kind alloc", &recording), "A.make;int[][] 60\n");
    assert_eq!(output_for(&["convert", "--to", "collapsed"], &recording), "A.run_[j];memcpy 3\n");
}

#[test]
fn the_jdks_period_holds_until_it_changes() {
    let first =
        Chunk::of_jvm(0).setting("period", "20 ms").samples(2, "A.a").setting("period", "10 ms").samples(1, "A.b");
    let recording = joined(&[first, Chunk::of_jvm(5).samples(3, "A.c")]);
    assert_eq!(totals("", &recording), "A.a 40000000\nA.b 10000000\nA.c 30000000\n");
}

#[test]
fn samples_are_only_counted_where_no_time_is_known() {
    assert_eq!(totals("", &Chunk::of_jvm(0).samples(2, "A.a").bytes()), "A.a 2\n");
    let misses = Chunk::of_profiler(0).setting("event", "cache-misses").setting("interval", "1000").samples(2, "A.a");
    assert_eq!(totals("", &misses.bytes()), "A.a 2\n");
}

#[test]
fn async_profilers_wall_samples_are_never_cpu_time() {
    let sample = |chunk: Chunk, stack, state| chunk.event("jdk.ExecutionSample", stack, json!({"state": state}));
    let both = || Chunk::of_profiler(0).setting("event", "cpu").setting("interval", "0").setting("wall", "70");

    let unbatched = sample(sample(both(), "A.cpu", "STATE_DEFAULT"), "A.wall", "STATE_RUNNABLE").bytes();
    assert_eq!([totals("", &unbatched), totals("--kind wall", &unbatched)], ["A.cpu 10000000\n", "A.wall 70\n"]);

    let batched = both().samples(1, "A.cpu").event("profiler.WallClockSample", "A.wall", json!({"samples": 3})).bytes();
    assert_eq!([totals("", &batched), totals("--kind wall", &batched)], ["A.cpu 10000000\n", "A.wall 210\n"]);

    // Only the first chunk has the settings.
    let first = Chunk::of_profiler(0).setting("event", "wall").setting("interval", "9");
    let only = joined(&[first, Chunk::of_profiler(1).samples(2, "A.wall")]);
    assert_eq!(totals("--kind wall", &only), "A.wall 18\n");
    let refused = run_with(&["convert", "--to", "collapsed", "--kind", "cpu", "-"], &only);
    assert_eq!((refused.status, &*refused.err), (1, "jfrtool: (standard input): no cpu samples; --kind can be wall\n"));
    let default = run_with(&["convert", "--to", "collapsed", "-"], &only);
    assert!(default.out == "A.wall_[j] 2\n" && default.err.contains("wall-clock samples are used"), "{}", default.err);

    // Without that chunk, a sleeping thread tells.
    let later = sample(Chunk::of_profiler(1).samples(2, "A.wall"), "A.wall", "STATE_SLEEPING").bytes();
    assert_eq!(totals("--kind wall", &later), "A.wall 3\n");
    assert_eq!(run_with(&["convert", "--to", "collapsed", "--kind", "cpu", "-"], &later).status, 1);

    let first = Chunk::of_profiler(0).setting("event", "cpu").setting("interval", "9");
    assert_eq!(totals("--from 1s", &joined(&[first, Chunk::of_profiler(2).samples(2, "A.cpu")])), "A.cpu 18\n");
}

#[test]
fn of_two_samplers_in_one_chunk_the_better_counts() {
    let recording = Chunk::of_jvm(0)
        .samples(2, "A.old")
        .event("jdk.NativeMethodSample", "A.native", json!({}))
        .event("jdk.CPUTimeSample", "A.new", json!({"samplingPeriod": "PT0.004S"}))
        .event("jdk.ObjectAllocationSample", "A.sampled", json!({"weight": 900}))
        .event("jdk.ObjectAllocationInNewTLAB", "A.inside", json!({"allocationSize": 16, "tlabSize": 512}))
        .event("jdk.ObjectAllocationOutsideTLAB", "A.outside", json!({"allocationSize": 400}))
        .bytes();
    assert_eq!(totals("", &recording), "A.new 4000000\n");
    assert_eq!(totals("--events ExecutionSample", &recording), "A.old 2\n");
    assert_eq!(totals("--kind native-method", &recording), "A.native 1\n");
    assert_eq!(totals("--kind alloc", &recording), "A.sampled 900\n");
    assert_eq!(totals("--kind alloc --events *TLAB", &recording), "A.inside 512\nA.outside 400\n");
}

#[test]
fn a_profiler_replaces_the_jvms_recorder_only_in_its_own_process_and_time() {
    let lock = |chunk: Chunk, ty, stack| chunk.event(ty, stack, json!({"duration": "PT0.000001S"}));
    let jvm = |second, pid| {
        let chunk = Chunk::of_jvm(second).process(pid, 5000).samples(1, "A.jvm").at(second + 9);
        lock(lock(chunk, "jdk.ThreadPark", "A.jvmPark"), "jdk.JavaMonitorEnter", "A.jvmEnter")
    };
    let profiler = || {
        let chunk = Chunk::of_profiler(0).process(7, 5040).event("datadog.ExecutionSample", "A.own", json!({}));
        lock(chunk.at(10), "jdk.ThreadPark", "A.ownPark")
    };
    let upload = joined(&[jvm(0, 7), profiler()]);
    assert_eq!(totals("", &upload), "A.own 1\n");
    assert_eq!(totals("--kind lock", &upload), "A.jvmEnter 1000\nA.ownPark 1000\n");
    assert_eq!(totals("", &joined(&[profiler(), jvm(9, 7)])), "A.jvm 1\nA.own 1\n");
    assert_eq!(totals("", &joined(&[profiler(), jvm(0, 8)])), "A.jvm 1\nA.own 1\n");

    let folder = Folder::new();
    let files = [folder.save("a.jfr", &jvm(0, 7).bytes()), folder.save("b.jfr", &profiler().bytes())];
    assert_eq!(run(&["convert", "--to", "collapsed", "--plain", &files[0], &files[1]]).out, "A.own 1\n");
}

#[test]
fn only_the_last_snapshot_of_each_process_is_live() {
    let snapshot = |second, pid, stack| {
        let object = || json!({"size": 10, "weight": 2.0});
        let chunk = Chunk::of_profiler(second).process(pid, 0);
        chunk.event("datadog.HeapLiveObject", stack, object()).event("datadog.HeapLiveObject", stack, object())
    };
    let recording = joined(&[snapshot(9, 1, "A.last"), snapshot(0, 1, "A.first"), snapshot(2, 2, "A.other")]);
    assert_eq!(totals("--kind live", &recording), "A.last 40\nA.other 40\n");
    assert_eq!(totals("--kind live --until 03:00:01", &recording), "A.first 40\n");

    let old = |chunk: Chunk, stack| chunk.event("jdk.OldObjectSample", stack, json!({"objectSize": 8}));
    let twice = old(old(old(Chunk::of_jvm(0), "A.gone").at(1), "A.kept").at(1), "A.kept");
    assert_eq!(totals("--kind live", &twice.bytes()), "A.kept 16\n");
}

#[test]
fn a_block_leaks_unless_its_own_process_frees_it_later() {
    for (malloc, free) in
        [("datadog.NativeMemoryAllocation", "datadog.NativeMemoryFree"), ("profiler.Malloc", "profiler.Free")]
    {
        let allocate = |chunk: Chunk, stack, address: u64| {
            let mut values = json!({"address": address, "size": 30});
            if malloc.starts_with("datadog") {
                (values["size"], values["weight"]) = (20.into(), 1.5.into());
            }
            chunk.event(malloc, stack, values)
        };
        let release = |chunk: Chunk, address: u64| chunk.event(free, "", json!({"address": address}));
        let first = allocate(allocate(Chunk::of_profiler(0).process(1, 0), "A.freed", 16), "A.kept", 32);
        // Threads write their buffers in any order.
        let second = release(allocate(Chunk::of_profiler(5).at(7), "A.reused", 16).at(6), 16);
        let recording = joined(&[first, second, release(Chunk::of_profiler(8).process(2, 0), 32)]);
        assert_eq!(totals("--kind native-alloc", &recording), "A.freed 30\nA.kept 30\nA.reused 30\n");
        assert_eq!(totals("--kind native-leak", &recording), "A.kept 30\nA.reused 30\n");
        assert_eq!(totals("--kind native-leak --until 2s", &recording), "A.kept 30\n");
    }
}

#[test]
fn options_choose_samples() {
    let sample = |chunk: Chunk, stack, state, span: i64, root| {
        chunk.event("datadog.ExecutionSample", stack, json!({"state": state, "spanId": span, "localRootSpanId": root}))
    };
    let first = sample(Chunk::of_profiler(0).thread("http-1"), "a/A.run a/A.parse", "RUNNABLE", -2, 10);
    let first = sample(first.at(3).thread("timer"), "a/A.run a/A.sleep", "STATE_SLEEPING", 0, 0);
    // A request's endpoint is known only when it ends.
    let endpoint = json!({"endpoint": "GET /users/7", "localRootSpanId": 10});
    let recording = joined(&[first, Chunk::of_profiler(5).event("datadog.Endpoint", "", endpoint)]);
    let parse = "--thread x,http-*|--state runnable|--until 1s|--span -2|--span 18446744073709551614|--span 0xA|\
                 --endpoint GET?/users/*|--include A.pa|--include a/A.parse|--exclude sl*p|--include run --exclude sleep";
    for options in parse.split('|') {
        assert_eq!(totals(options, &recording), "a.A.run;a.A.parse 1\n", "{options}");
    }
    for options in ["--from 1s", "--state Sleeping", "--thread timer"] {
        assert_eq!(totals(options, &recording), "a.A.run;a.A.sleep 1\n", "{options}");
    }
    let none = run_with(&["convert", "--to", "pprof", "--thread", "timer", "--span", "10", "-"], &recording);
    assert_eq!((none.status, &*none.out), (1, ""));
    assert!(none.err.ends_with("no cpu sample passes --thread and --span\n"), "{}", none.err);
}

#[test]
fn an_endpoint_names_only_the_spans_of_its_own_process() {
    let serving = |pid: i64, stack, endpoint| {
        let chunk = Chunk::of_profiler(pid as u32).process(pid, 5000);
        let sample = chunk.event("datadog.ExecutionSample", stack, json!({"localRootSpanId": 1}));
        sample.event("datadog.Endpoint", "", json!({"endpoint": endpoint, "localRootSpanId": 1}))
    };
    let unnamed = Chunk::of_profiler(3).process(3, 5000);
    let unnamed = unnamed.event("datadog.ExecutionSample", "C.run", json!({"localRootSpanId": 1}));
    let recording = joined(&[serving(1, "A.run", "/a"), serving(2, "B.run", "/b"), unnamed]);
    assert_eq!(["/a", "/b"].map(|name| totals(&format!("--endpoint {name}"), &recording)), ["A.run 1\n", "B.run 1\n"]);
}

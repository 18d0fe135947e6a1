//! CPU samples and their stacks.

use jfr_testdata::jdk;

use crate::recording::{Recording, assert_share, weight};
use crate::{Jvm, assert_near, fixtures};

#[test]
fn stacks_are_whole_in_stubs_adapters_and_deoptimisation() {
    for jdk in jdk::all() {
        let recording = Jvm::new(jdk).record("cpu=500us", "Stubs 2");
        let samples: Vec<_> = recording.of("ExecutionSample").filter(|sample| sample.thread == "stubs").collect();
        assert_share(&samples, 0.99, |sample| !sample.stack.is_truncated);
        // A stack may be cut, but none may have a frame too many or too few.
        assert_share(&recording.under("Stubs.step"), 1.0, |sample| {
            let phases = sample.stack.frames.iter().filter(|frame| frame.starts_with("Stubs.phase")).count();
            sample.stack.is_truncated
                || phases <= 1 && sample.stack.frames.ends_with(&["Stubs.step".into(), "Stubs.run".into()])
        });
        assert_share(&recording.under("Stubs.neverCompiled"), 1.0, |sample| {
            sample.has("Stubs.phaseInterpreter") || sample.stack.is_truncated
        });
    }
}

#[test]
fn shares_lines_and_inlined_frames_are_right() {
    let source = std::fs::read_to_string(jfr_testdata::path("java/agent/CpuSplit.java")).unwrap();
    let line_of = |code: &str| source.lines().position(|line| line.contains(code)).map(|index| index as u32 + 1);
    for jdk in [&jdk::all()[0], jdk::newest()] {
        let recording = Jvm::new(jdk).record("cpu=1ms", "CpuSplit 2.5");
        // The program times only this, and not its printing.
        let total = weight(recording.under("CpuSplit.burn"));
        assert_near(total, recording.figure("cpu_ms"), 0.1);
        for method in ["sixty", "thirty", "ten"] {
            let share = weight(recording.under(&format!("CpuSplit.{method}"))) / total;
            assert!((share - recording.figure(method)).abs() < 0.04, "{method}: {share}");
        }
        assert_share(&recording.under("CpuSplit.sixty"), 1.0, |sample| {
            sample.stack.lines.last() == Some(&line_of("a += sixty"))
        });
        // No safepoint lies in these two, so a biased sampler never sees them.
        assert_share(&recording.under("CpuSplit.mix"), 0.9, |sample| {
            let at = sample.stack.frames.iter().position(|frame| frame == "CpuSplit.mix").unwrap();
            (sample.stack.kinds[at].as_str(), sample.stack.lines[at + 1]) == ("Inlined", line_of("x = mix(x)"))
        });
        assert!(
            recording
                .of("ExecutionSample")
                .any(|sample| sample.thread.contains("Compiler") && sample.has("CompileBroker::compiler_thread_loop"))
        );
    }
}

#[test]
fn timers_stand_in_where_perf_is_denied() {
    let recording = Jvm::newest().preload("deny_perf").record("cpu=1ms", "Cases burn 1500");
    assert_near(weight(recording.under("Helper.burn")), 1500.0, 0.1);
    assert_eq!(recording.counter("threads_on_perf"), 0.0);
    assert!(recording.of("DatadogProfilerConfig").all(|config| config.text("cpuEngine") == "timer"));
}

#[test]
fn threads_that_live_less_than_an_interval_have_their_share() {
    let recording = Jvm::newest().record("cpu=10ms", "Cases shortThreads");
    let sampled = 10.0 * weight(recording.of("ExecutionSample").filter(|sample| sample.thread == "short"));
    // A timer fires only at the kernel's ticks, which such a thread often does not live to see.
    let least = if recording.counter("threads_on_perf") > 0.0 { 0.7 } else { 0.05 };
    assert!((least..1.3).contains(&(sampled / recording.figure("cpu_ms"))), "{sampled} ms; {}", recording.printed);
}

#[test]
fn names_outlive_their_classes() {
    for jdk in [&jdk::all()[0], jdk::newest()] {
        let recording = Jvm::new(jdk).record("cpu=1ms", "Churn 1.5");
        assert!(recording.figure("unloaded") > 0.0);
        assert_share(&recording.under("Churn$Payload.work"), 0.99, |sample| {
            sample.has("Churn$Payload.run") && sample.has("Churn.loadAndRun")
        });
        assert_eq!(recording.counter("truncated_unloaded_method"), 0.0);
    }
}

const NATIVE: [&str; 4] = ["helper_inner", "helper_outer", "Java_Helper_spin", "Helper.spin"];

fn assert_native_frames(recording: &Recording) {
    assert_share(&recording.under("Helper.spin"), 0.9, |sample| {
        sample.stack.frames.starts_with(&NATIVE.map(Into::into))
    });
    assert_share(&recording.under("Helper.spin"), 0.99, |sample| {
        sample.has("Helper.callBack") && sample.has("Cases.main")
    });
}

#[test]
fn native_frames_come_from_dwarf_sframe_or_frame_pointers() {
    for (library, mode) in [("helper", "vm"), ("helper-sframe", "dwarf"), ("helper-fp", "fp")] {
        let helper = format!("-Dhelper={}", fixtures::native(library).display());
        assert_native_frames(
            &Jvm::newest().flags(&[&helper]).record(&format!("cpu=1ms,cstack={mode}"), "Cases inNative"),
        );
    }
}

#[test]
fn native_frames_without_rules_are_not_guessed() {
    let helper = format!("-Dhelper={}", fixtures::native("helper-fp").display());
    let recording = Jvm::newest().flags(&[&helper]).record("cpu=1ms", "Cases inNative");
    assert_share(&recording.under("helper_inner"), 1.0, |sample| {
        sample.has("[native code]") && sample.has("Cases.main")
    });
    assert!(recording.counter("native_gaps") > 0.0);
}

#[test]
fn a_library_loaded_under_cstack_no_unwinds_later() {
    let mut jvm = Jvm::newest().agent("");
    jvm.run("Cases loadedEarlier first.jfr second.jfr");
    let [first, second] = ["first.jfr", "second.jfr"].map(|name| Recording::read(&jvm.file(name)));
    assert_share(&first.under("Helper.spin"), 1.0, |sample| sample.stack.frames[0] == "Helper.spin");
    assert_eq!(first.counter("memory_native_symbols_bytes"), 0.0);
    assert_native_frames(&second);
    assert_eq!(first.counter("memory_unwind_bytes"), second.counter("memory_unwind_bytes"));
}

#[test]
fn the_depth_limit_counts_inlined_frames_and_is_marked() {
    let recording = Jvm::newest().record("cpu=1ms,jstackdepth=30,cstack=no", "DeepStack 0.3 100");
    assert_share(&recording.under("DeepStack.leaf"), 1.0, |sample| {
        sample.stack.frames.len() <= 30 && sample.stack.is_truncated
    });
    assert_share(&recording.under("DeepStack.leaf"), 0.98, |sample| sample.stack.frames.len() == 30);
}

#[test]
fn a_thread_has_the_name_that_it_was_given_last() {
    let recording = Jvm::newest().record("cpu=1ms", "Cases renamed");
    assert_eq!(recording.under("Cases.renamed").last().unwrap().thread, "second name €");
}

#[test]
fn the_jdk_finds_its_own_events_under_its_schema() {
    let mut jvm = Jvm::newest().agent("start,cpu=1ms,wall=10ms,memory=64k,nativemem=64k,lock,schema=jdk,file=out.jfr");
    jvm.run("Allocs 0.5");
    let recording = Recording::read(&jvm.file("out.jfr"));
    for kind in [
        "ExecutionSample",
        "WallClockSample",
        "ObjectAllocationSample",
        "LiveObject",
        "Malloc",
        "Free",
        "ActiveSetting",
    ] {
        assert!(recording.of(kind).next().is_some(), "{kind}");
    }
    for (view, method) in [("hot-methods", "Allocs."), ("allocation-by-site", "Allocs.small")] {
        assert!(
            jdk::succeed(crate::since(21)[0].jfr(&["view", view], &jvm.file("out.jfr"))).contains(method),
            "{view}"
        );
    }
}

//! The frozen frames of virtual threads. Each case of `Frozen.java` has exactly one right stack.

use std::process::Command;

use jfr_testdata::jdk::{self, Jdk};

use crate::recording::{Recording, Sample, assert_share};
use crate::{Jvm, since};

const CASES: [&str; 4] = ["plain", "wide", "deoptimised", "nested"];
const ROOT: &str = "jdk.internal.vm.Continuation.enter";

/// The program's own methods and the continuations' edges, from `burn` outward, with runs counted.
fn outline(sample: &Sample) -> String {
    let frames = sample.stack.frames.iter().skip_while(|frame| *frame != "Frozen.burn");
    let is_told = |frame: &&String| {
        (frame.starts_with("Frozen.") || frame.starts_with("Wide.") || *frame == ROOT) && !frame.contains("lambda$")
    };
    let names: Vec<&str> = frames
        .filter(is_told)
        .map(|frame| if frame == ROOT { "|" } else { frame.trim_start_matches("Frozen.") })
        .collect();
    let run = |run: &[&str]| if run.len() == 1 { run[0].into() } else { format!("{}*{}", run[0], run.len()) };
    names.chunk_by(|a, b| a == b).map(run).collect::<Vec<_>>().join(" ")
}

fn truth(case: &str) -> &'static str {
    match case {
        "plain" => "burn resume descend*40 turn root |",
        "wide" => "burn resume Wide.call*5 Wide.enter descend*40 turn root |",
        "deoptimised" => "burn resume dependent*40 turn root |",
        "nested" => "burn descend*20 | nest descend*40 turn root |",
        _ => panic!("{case} is not one of the virtual threads"),
    }
}

/// No stack is wrong, and at least this share of each case's is whole.
fn assert_exact(recording: &Recording, whole: f64) {
    // During a collection, a sample cannot tell which virtual thread it is of.
    let samples: Vec<_> =
        recording.under("Frozen.burn").into_iter().filter(|sample| sample.carrier.is_some()).collect();
    assert_share(&samples, 1.0, |sample| {
        let (outline, truth) = (outline(sample), truth(&sample.thread));
        let start =
            outline.rsplit_once('*').filter(|(_, count)| !count.contains(' ')).map_or(&outline[..], |(start, _)| start);
        if sample.stack.is_truncated {
            truth.starts_with(start)
        } else {
            outline == truth && sample.stack.frames.last().unwrap() == ROOT
        }
    });
    for case in CASES {
        let own: Vec<_> = in_java(recording).into_iter().filter(|sample| sample.thread == case).collect();
        assert_share(&own, whole, |sample| {
            !sample.stack.is_truncated && sample.carrier.as_ref().unwrap().starts_with("ForkJoinPool")
        });
    }
}

/// The others were stopping for a collection.
fn in_java(recording: &Recording) -> Vec<&Sample> {
    recording.under("Frozen.burn").into_iter().filter(|sample| sample.stack.frames[0] == "Helper.compute").collect()
}

fn frozen(jvm: Jvm, options: &str, seconds: f64) -> Recording {
    jvm.record(options, &format!("Frozen {seconds} {}", CASES.join(" ")))
}

#[test]
fn frozen_callers_are_exact_in_each_tier_and_heap_layout() {
    for jdk in since(21) {
        let compact =
            if jdk.version >= 25 { "-XX:+UseCompactObjectHeaders" } else { "-XX:-UseCompressedClassPointers" };
        for (flags, seconds) in [
            (&["-XX:+UseG1GC"][..], 2.5),
            (&["-XX:+UseParallelGC", "-XX:TieredStopAtLevel=1", compact], 1.0),
            (&["-XX:+UseSerialGC", "-Xint", "-XX:-UseCompressedOops"], 1.0),
        ] {
            assert_exact(&frozen(Jvm::new(jdk).flags(flags), "cpu=500us", seconds), 0.97);
        }
    }
}

#[test]
fn under_a_concurrent_collector_every_cut_stack_says_so() {
    for collector in ["-XX:+UseZGC", "-XX:+UseShenandoahGC"] {
        let recording = frozen(Jvm::newest().flags(&[collector]), "cpu=500us", 1.0);
        assert_exact(&recording, 0.0);
        assert!(recording.counter("truncated_frozen_frames") > 0.0);
    }
}

#[test]
fn in_a_native_method_the_heap_is_not_read() {
    let recording = Jvm::newest().record("cpu=500us", "Frozen 1 native");
    let descents = |sample: &Sample| sample.stack.frames.iter().filter(|frame| *frame == "Frozen.descend").count();
    assert_share(&recording.under("helper_inner"), 1.0, |sample| {
        sample.stack.is_truncated == (descents(sample) < 40 || !sample.has(ROOT))
    });
    assert_share(&recording.under("helper_inner"), 0.5, |sample| {
        sample.stack.is_truncated && sample.thread == "native"
    });
}

#[test]
fn the_depth_limit_holds_for_frozen_frames() {
    let recording = frozen(Jvm::newest(), "cpu=500us,jstackdepth=25", 1.0);
    assert_exact(&recording, 0.0);
    assert_share(&in_java(&recording), 0.97, |sample| sample.stack.frames.len() == 25 && sample.stack.is_truncated);
}

#[test]
fn the_carrier_follows_once() {
    for jdk in since(21) {
        let recording = frozen(Jvm::new(jdk), "cpu=500us,carrier", 1.0);
        let count =
            |sample: &Sample, method: &str| sample.stack.frames.iter().filter(|frame| frame.ends_with(method)).count();
        assert_share(&recording.under("Frozen.root"), 1.0, |sample| {
            sample.stack.is_truncated
                || ["VirtualThread.runContinuation", "ForkJoinWorkerThread.run"]
                    .iter()
                    .all(|method| count(sample, method) == 1)
        });
        assert_share(&in_java(&recording), 0.97, |sample| !sample.stack.is_truncated);
    }
}

#[test]
fn a_stripped_libjvm_is_enough() {
    let (original, copy) = (since(21)[0], tempfile::tempdir().unwrap());
    let jdk = Jdk { version: original.version, home: copy.path().join("jdk") };
    jdk::succeed(Command::new("cp").arg("-rL").arg(&original.home).arg(&jdk.home).output().unwrap());
    jdk::succeed(Command::new("strip").arg(jdk.home.join("lib/server/libjvm.so")).output().unwrap());
    let mut jvm = Jvm::new(&jdk);
    // Where the JDK's own libraries look for theirs.
    jvm.command.env("LD_LIBRARY_PATH", original.home.join(".."));
    let recording = frozen(jvm, "cpu=500us", 1.0);
    assert_exact(&recording, 0.97);
    recording.under("[libjvm.so]");
}

#[test]
#[ignore = "takes ten minutes; scripts/chaos runs it"]
fn ten_minutes_of_collections_give_no_wrong_stack() {
    let collectors = ["-XX:+UseG1GC", "-XX:+UseParallelGC", "-XX:+UseSerialGC"];
    for (jdk, collector) in
        since(21).into_iter().flat_map(|jdk| collectors.map(|collector| (jdk, collector))).cycle().take(12)
    {
        let recording = frozen(Jvm::new(jdk).flags(&[collector]), "cpu=1ms", 50.0);
        assert_exact(&recording, 0.99);
        println!("JDK {} {collector}: {} samples", jdk.version, recording.under("Frozen.burn").len());
    }
}

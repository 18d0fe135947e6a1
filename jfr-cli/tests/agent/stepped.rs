//! The stack at every single instruction, where a timer would find a wrong one only now and then.

use jfr_testdata::jdk::{self, Jdk};

use crate::recording::{Recording, Sample, assert_share};
use crate::{Jvm, since};

fn record(jdk: &Jdk, program: &str) -> Recording {
    let commands = ["quiet", "dontinline,Stepped*::*", "exclude,Stepped*::*slow"];
    let mut jvm = Jvm::new(jdk).flags(&["-Xbatch"]);
    jvm.command.args(commands.map(|command| format!("-XX:CompileCommand={command}")));
    jvm.record("cpu=10ms", program)
}

/// The program's own methods, outermost first.
fn methods(sample: &Sample) -> Vec<&str> {
    let own = sample.stack.frames.iter().rev().filter(|frame| frame.starts_with("Stepped"));
    own.map(|frame| frame.split_once('.').unwrap().1).collect()
}

fn may_call(caller: &str, callee: &str) -> bool {
    match (caller, callee) {
        ("main", "prepare" | "begin" | "end" | "run" | "finish") | ("finish", "<init>" | "run") => true,
        _ => callee.rsplit_once('_').is_some_and(|(parent, _)| parent == caller),
    }
}

/// The samples from the first step on. No frame of theirs is wrong, and at least this share has them all.
fn steps(recording: &Recording, whole: f64) -> Vec<&Sample> {
    let all = recording.of("ExecutionSample").filter(|sample| sample.thread == "main");
    let mut steps: Vec<_> = all.skip_while(|sample| !sample.has("Stepped.begin")).collect();
    steps.truncate(steps.iter().rposition(|sample| sample.has("Stepped.end")).unwrap());
    assert!(steps.len() > 20_000, "only {} steps", steps.len());
    assert_share(&steps, whole, |sample| !sample.stack.is_truncated);
    assert_share(&steps, 1.0, |sample| {
        let methods = methods(sample);
        (sample.stack.is_truncated || methods.first() == Some(&"main"))
            && methods.windows(2).all(|pair| may_call(pair[0], pair[1]))
    });
    steps
}

#[test]
fn no_instruction_has_a_frame_too_many_or_too_few() {
    for jdk in jdk::all() {
        let recording = record(jdk, "Stepped");
        let steps = steps(&recording, 0.99);
        let whole: Vec<_> = steps.iter().filter(|sample| !sample.stack.is_truncated).collect();
        // One instruction enters or leaves at most one method. Between `end` and `begin` there are no steps.
        let mut is_stepping = false;
        let leaps: Vec<_> = whole
            .windows(2)
            .filter(|pair| {
                let [before, after] = [pair[0], pair[1]].map(|sample| methods(sample));
                is_stepping = before.contains(&"begin") || is_stepping && !before.contains(&"end");
                let is_near = |long: &[&str], short: &[&str]| long.starts_with(short) && long.len() <= short.len() + 1;
                is_stepping && !is_near(&before, &after) && !is_near(&after, &before)
            })
            .collect();
        let lost = recording.counter("lost_buffers_full") + recording.counter("lost_file_slow");
        assert!(leaps.len() as f64 <= lost, "JDK {}: {:#?}", jdk.version, leaps[0]);
    }
}

#[test]
fn no_instruction_that_freezes_or_thaws_has_a_wrong_frame() {
    for jdk in since(21) {
        steps(&record(jdk, "SteppedYield"), 0.9);
    }
}

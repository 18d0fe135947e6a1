//! `snapshot`, and the golden file of `testdata/java/Demo.java`.

use jfr_core::schema::TypeDef;
use jfr_core::write::{Frame, Options};
use jfr_testdata::assemble::{Chunk, stack};
use jfr_testdata::{fields, jdk};

use crate::{output_for, run, run_with, text};

const DEMO: [&str; 5] = ["snapshot", "--events", "demo.*,datadog.*", "--check", "golden/demo.golden"];

#[test]
fn every_jdk_records_the_demo_as_the_golden_file_has_it() {
    let folder = tempfile::tempdir().unwrap();
    let fresh = folder.path().join("fresh.jfr");
    jdk::newest().run(&[], "Demo", [&fresh]);
    for file in jfr_testdata::RECORDINGS.into_iter().chain([text(&fresh)]) {
        let run = run(&[&DEMO[..], &[file]].concat());
        assert_eq!((run.status, run.out.as_str(), run.err.as_str()), (0, "", ""), "{file}");
    }
}

#[test]
fn two_runs_with_threads_and_lambdas_give_the_same_text() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = ["1.jfr", "2.jfr"].map(|name| {
        let file = folder.path().join(name);
        jdk::newest().run(&[], "Racing", [&file]);
        run(&["snapshot", text(&file)]).out
    });
    assert_eq!(first.matches("\n  Racing$Step ").count(), 12, "{first}");
    assert_eq!(first, second);
}

#[test]
fn a_change_is_a_small_diff_until_the_golden_file_is_updated() {
    let folder = tempfile::tempdir().unwrap();
    let golden = folder.path().join("run.golden");
    let recording = |second, size: i64| {
        let mut chunk = Chunk::at(second);
        chunk.probe("long size", fields![size]);
        chunk.bytes()
    };
    let check =
        |more: &[&str], input: &[u8]| run_with(&[&["snapshot", "-", "--check", text(&golden)], more].concat(), input);

    assert!(check(&[], &recording(0, 1)).err.contains("--update creates it"));
    assert_eq!(check(&["--update"], &recording(0, 1)).status, 0);
    std::fs::write(&golden, std::fs::read_to_string(&golden).unwrap().replace('\n', "\r\n")).unwrap();
    assert_eq!(check(&[], &recording(500, 1)).status, 0);

    let differs = check(&[], &recording(0, 2));
    let changed: Vec<_> = differs.out.lines().skip(2).filter(|line| line.starts_with(['+', '-'])).collect();
    assert_eq!((differs.status, changed), (1, vec!["-  test.Probe size=1", "+  test.Probe size=2"]));

    assert_eq!(check(&["--update"], &recording(0, 2)).status, 0);
    assert_eq!(check(&[], &recording(0, 2)).status, 0);
    let ignoring = |size| output_for(&["snapshot", "--ignore", "Probe.size"], &recording(0, size));
    assert_eq!(ignoring(1), ignoring(2));
}

#[test]
fn the_shape_is_the_same_whatever_was_sampled() {
    let mut other = Chunk::at(0);
    other.pool("StackTrace")[0].1 = stack(&[]);
    let [one, other] = [Chunk::at(0).bytes(), [other.bytes(), Chunk::at(1).bytes()].concat()];
    assert_ne!(output_for(&["snapshot"], &one), output_for(&["snapshot"], &other));
    assert_eq!(output_for(&["snapshot", "--shape"], &one), output_for(&["snapshot", "--shape"], &other));
}

#[test]
fn lines_are_sorted_and_counted_by_their_whole_text_across_chunks() {
    let chunk = |stacks: &[&[(&str, i32)]]| {
        let mut writer = Options::default().open(Vec::new()).unwrap();
        let ty = writer.define(TypeDef::event("app.Call").stack_trace()).unwrap();
        let (class, now) = (writer.class("A").unwrap(), writer.now());
        for stack in stacks {
            let methods: Vec<_> = stack.iter().map(|(name, _)| writer.method(&class, name, "()V").unwrap()).collect();
            let frames: Vec<_> =
                methods.iter().zip(*stack).map(|(method, (_, line))| Frame::new(method, *line)).collect();
            let stack = writer.stack(&frames, false).unwrap();
            writer.event(&ty).put(now).put(&stack).commit().unwrap();
        }
        writer.finish().unwrap()
    };
    let first = chunk(&[&[("b", 1)], &[("a", 12)], &[("a", 1), ("z", 1)]]);
    let second = chunk(&[&[("a", 1), ("z", 1)], &[("a", 1)], &[]]);
    let text = output_for(&["snapshot"], &[first, second].concat()).replace("\n    at ", " < ");
    let lines: Vec<_> = text.lines().skip_while(|line| *line != "no thread (sorted)").skip(1).map(str::trim).collect();
    let stacks = ["app.Call", "app.Call < A.a():1", "2x app.Call < A.a():1 < A.z():1", "app.Call < A.a():12"];
    assert_eq!(lines, [&stacks[..], &["app.Call < A.b():1"]].concat());
}

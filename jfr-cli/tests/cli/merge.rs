//! `merge` and `slice`

use std::path::{Path, PathBuf};

use jfr_testdata::assemble::{Chunk, split};
use jfr_testdata::jdk::{self, Jdk, succeed};
use jfr_testdata::{RECORDINGS, fields};

use crate::{run, run_with, text};

/// The events of these types with their whole stacks, as a JDK's own tool prints them, in no particular order.
pub fn printed_by(jdk: &Jdk, file: &Path, events: &str) -> Vec<String> {
    let printed = succeed(jdk.jfr(&["print", "--stack-depth", "64", "--events", events], file));
    let mut events: Vec<String> = printed.split("\n}\n").map(|event| event.trim().into()).collect();
    events.retain(|event| !event.is_empty());
    events.sort();
    events
}

/// Two recordings that give the same ids to other things, on different clocks.
fn strangers(folder: &Path) -> [PathBuf; 2] {
    let mut second = Chunk::at(5);
    (second.start_ticks, second.ticks_per_second) = (4_000_000_000, 2_000_000_000);
    second.constant("Symbol", 2, "remove");
    second.constant("Thread", 1, fields!["os-worker", 501i64, "worker", 2i64]);
    second.ty("Note").set("name", "other.Note");
    [("a.jfr", Chunk::at(0)), ("b.jfr", second)].map(|(name, chunk)| {
        std::fs::write(folder.join(name), chunk.bytes()).unwrap();
        folder.join(name)
    })
}

fn each_alone(jdk: &Jdk, files: &[PathBuf], events: &str) -> Vec<String> {
    let mut all: Vec<String> = files.iter().flat_map(|file| printed_by(jdk, file, events)).collect();
    all.sort();
    all
}

#[test]
fn every_jdk_reads_a_merge_as_it_reads_its_parts() {
    let folder = tempfile::tempdir().unwrap();
    let (files, output) = (strangers(folder.path()), folder.path().join("out.jfr"));
    let merged = run(&["merge", text(&files[1]), text(&files[0]), "--output", text(&output)]);
    assert!(merged.out.ends_with("6 event(s) from 2 recording(s)\n"), "{}", merged.err);
    assert_eq!(run(&["validate", "--strict", text(&output)]).status, 0);
    for jdk in jdk::all() {
        assert_eq!(printed_by(jdk, &output, "*"), each_alone(jdk, &files, "*"), "JDK {}", jdk.version);
    }
    // The earlier recording comes first.
    assert_eq!(run(&["print", text(&output)]).out, run(&["print", text(&files[0]), text(&files[1])]).out);
}

#[test]
fn the_recordings_of_five_jvms_merge() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.jfr");
    let merged = run(&[&["merge", "--output", text(&output)][..], &RECORDINGS].concat());
    assert!(merged.status == 0 && merged.err.contains("have different fields"), "{}", merged.err);
    let expected = each_alone(jdk::newest(), &RECORDINGS.map(jfr_testdata::path), "demo.*,datadog.*");
    assert_eq!((printed_by(jdk::newest(), &output, "demo.*,datadog.*"), expected.len()), (expected.clone(), 35));
}

#[test]
fn a_recording_that_is_given_twice_is_pointed_out() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.jfr");
    let merged = run_with(&["merge", "jdk25.jfr", "-", "-o", text(&output)], &jfr_testdata::read("jdk25.jfr"));
    assert!(merged.out.contains("116 event(s)") && merged.err.contains("there twice"), "{}", merged.err);
    assert_eq!(run(&["validate", text(&output)]).status, 0);
}

#[test]
fn no_input_is_replaced_and_no_part_is_left() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = strangers(folder.path());
    let output = folder.path().join("out.jfr");
    for (inputs, output, message) in [
        ([text(&first), text(&second)], &second, "it is also an input"),
        ([text(&first), "missing.jfr"], &output, "missing.jfr: "),
        ([text(&first), "Cargo.toml"], &output, "not a Flight Recorder file"),
    ] {
        let refused = run(&["merge", inputs[0], inputs[1], "-o", text(output)]);
        assert!(refused.status == 1 && refused.err.contains(message), "{}", refused.err);
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn a_slice_has_the_events_that_start_in_its_range() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in.jfr", "out.jfr"].map(|name| folder.path().join(name));
    std::fs::write(&input, [0, 1, 2, 3].map(|second| Chunk::at(second).bytes()).concat()).unwrap();
    // A sample, a call and a note start 1, 2 and 3 ms into each second.
    for [from, to] in [["1002ms", "2002ms"], ["08:00:01.002", "2027-01-15T08:00:02.002Z"]] {
        let sliced = run(&["slice", "--from", from, "--to", to, text(&input), "--output", text(&output)]);
        assert!(sliced.out.ends_with("3 of 12 event(s)\n"), "{}{}", sliced.out, sliced.err);
    }
    assert_eq!(split(&std::fs::read(&output).unwrap()).len(), 2);
    let first = jfr_core::Reader::open(&output).unwrap().next().unwrap().unwrap();
    assert_eq!(first.header().start_nanos, 1_800_000_001_002_000_000);
    for jdk in jdk::all() {
        let mut expected = printed_by(jdk, &input, "*");
        expected.retain(|event| [":01.002", ":01.003", ":02.001"].iter().any(|time| event.contains(time)));
        assert_eq!((printed_by(jdk, &output, "*"), 3), (expected.clone(), expected.len()), "JDK {}", jdk.version);
    }

    std::fs::remove_file(&output).unwrap();
    let empty = run(&["slice", "--from", "1h", text(&input), "--output", text(&output)]);
    assert!(empty.status == 1 && empty.err.contains("from 2027-01-15T08:00Z to") && !output.exists(), "{}", empty.err);
}

//! `repair`

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use jfr_testdata::assemble::{Chunk, patched};
use jfr_testdata::jdk::{self, succeed};
use jfr_testdata::{defects, read};

use crate::{Run, output_for, run, run_with, text, values};

fn repair(damaged: &[u8]) -> (Run, Option<Vec<u8>>) {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.jfr");
    (run_with(&["repair", "-", "--output", text(&output)], damaged), std::fs::read(output).ok())
}

#[test]
fn every_defect_gives_a_valid_recording_or_none() {
    let mut saved = 0;
    for defect in defects::all() {
        match repair(&defect.bytes) {
            (Run { status: 0, .. }, Some(recording)) => {
                let verdict = run_with(&["validate", "-"], &recording);
                assert_eq!(verdict.status, 0, "{}: {}", defect.finding, verdict.out);
                saved += 1;
            }
            (Run { status: 1, err, .. }, None) => assert!(err.contains("nothing can be saved"), "{err}"),
            (run, _) => panic!("{}: {} {}", defect.finding, run.status, run.err),
        }
    }
    assert!(saved * 4 > defects::all().len() * 3, "{saved}");
}

#[test]
fn a_sound_recording_keeps_every_value() {
    for name in jfr_testdata::RECORDINGS {
        let (report, recording) = repair(&read(name));
        assert!(report.out.ends_with("58 event(s) saved\n") && !report.out.contains("dropped"), "{}", report.out);
        assert_eq!(output_for(&["print", "--jsonl"], &recording.unwrap()), run(&["print", "--jsonl", name]).out);
    }
}

#[test]
fn chunks_around_a_damaged_one_are_saved() {
    let [first, second, third, fourth] = [0, 1, 2, 3].map(|second| Chunk::at(second).bytes());
    let expected = output_for(&["print", "--jsonl"], &[&first[..], &third].concat());
    let (report, recording) = repair(&[&first[..], &patched(second, 0, &[0; 200]), &third, &fourth[..40]].concat());
    assert_eq!(report.out.matches("damage: ").count(), 2, "{}", report.out);
    assert_eq!(output_for(&["print", "--jsonl"], &recording.unwrap()), expected);
}

#[test]
fn the_repository_of_a_killed_jvm() {
    for jdk in jdk::all().iter().filter(|jdk| jdk.version >= 17) {
        let folder = tempfile::tempdir().unwrap();
        let [repository, output] = ["repository", "out.jfr"].map(|name| folder.path().join(name));
        let mut java = jdk.command("java");
        java.arg(format!("-XX:FlightRecorderOptions:repository={}", text(&repository)));
        let mut jvm = java.arg(jfr_testdata::path("java/Doomed.java")).stdout(Stdio::piped()).spawn().unwrap();
        assert_eq!(BufReader::new(jvm.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "flushed");
        jvm.kill().and_then(|()| jvm.wait()).unwrap();

        let report = run(&["repair", text(&repository), "--output", text(&output)]);
        assert_eq!(report.status, 0, "{}", report.err);
        assert_eq!(run(&["validate", "--strict", text(&output)]).status, 0);
        for reader in jdk::all() {
            let printed = succeed(reader.jfr(&["print"], &output));
            assert_eq!(values(&printed, "number"), ["0", "1", "2"], "JDK {} on {}", reader.version, jdk.version);
        }
    }
}

#[test]
fn an_event_type_named_like_a_well_known_struct_is_renamed() {
    let mut chunk = Chunk::at(0);
    chunk.declare_event("jdk.types.OldObject", "long startTime, long size");
    chunk.event("OldObject", jfr_testdata::fields![1_000, 7]);
    let recording = repair(&chunk.bytes()).1.unwrap();
    output_for(&["validate"], &recording);
    assert_eq!(values(&output_for(&["print", "--events", "OldObject_"], &recording), "size"), ["7"]);
}

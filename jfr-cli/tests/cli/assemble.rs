//! `assemble` and `disassemble`

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use jfr_testdata::assemble::{Chunk, patched};
use jfr_testdata::jdk::{self, succeed};
use tempfile::TempDir;

use crate::{run, run_with, text, values};

fn twelve_chunks() -> Vec<u8> {
    (0..12).flat_map(|second| Chunk::at(second).bytes()).collect()
}

/// The names and contents of a folder's files, which are then deleted.
fn take_files(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let files = paths.iter().map(|path| (text(path).into(), fs::read(path).unwrap())).collect();
    paths.iter().for_each(|path| fs::remove_file(path).unwrap());
    files
}

#[test]
fn parts_and_messages_are_the_jdks_and_join_to_the_same_bytes() {
    let (folder, parts) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let [input, joined] = ["in.jfr", "joined.jfr"].map(|name| folder.path().join(name));
    fs::write(&input, twelve_chunks()).unwrap();
    let two_and_a_half = (twelve_chunks().len() * 5 / 24).to_string();
    for (limit, count) in [(&["--max-size", "9999999"][..], 0), (&[], 3), (&["--max-size", &two_and_a_half], 6)] {
        let arguments = [&["disassemble", "--output", text(parts.path())], limit].concat();
        let ours = (run(&[&arguments[..], &[text(&input)]].concat()).out, take_files(parts.path()));
        assert_eq!(ours.1.len(), count);
        assert_eq!(ours, (succeed(jdk::newest().jfr(&arguments, &input)), take_files(parts.path())));
    }

    run(&["disassemble", "--max-chunks", "1", "--output", text(parts.path()), text(&input)]);
    assert!(parts.path().join("in_00.jfr").exists());
    let theirs = succeed(jdk::newest().jfr(&["assemble", text(parts.path())], &joined));
    assert_eq!(run(&["assemble", text(parts.path()), text(&joined)]).status, 1);
    fs::remove_file(&joined).unwrap();
    assert_eq!(run(&["assemble", text(parts.path()), text(&joined)]).out, theirs);
    assert!(fs::read(&joined).unwrap() == twelve_chunks());
}

#[test]
fn disassemble_writes_all_parts_or_none() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("recording_2.jfr"), "mine").unwrap();
    let whole = twelve_chunks();
    for (limit, recording, message) in [
        (["--max-chunks", "5"], &whole[..], "exists already"),
        (["--max-chunks", "6"], &whole[..whole.len() - 9], "cut short"),
        (["--max-chunks", "12"], &whole, "has 12 chunk(s)"),
        (["--max-size", "ten"], &whole, "no size"),
    ] {
        let refused = run_with(&["disassemble", limit[0], limit[1], "--output", text(folder.path()), "-"], recording);
        assert!(refused.status == 1 && refused.err.contains(message), "{}", refused.err);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn assemble_checks_its_inputs() {
    let sound = Chunk::at(1).bytes();
    for (second, status, message) in [
        (b"some notes".to_vec(), 1, "2.jfr: offset 0: not a Flight Recorder file"),
        (sound[..sound.len() - 9].to_vec(), 1, "jfrtool repair"),
        (Vec::new(), 0, "never flushed"),
        (patched(patched(sound[..68].to_vec(), 8, &[0; 24]), 64, &[1]), 0, "never flushed"),
        ([patched(sound.clone(), 64, &[7]), vec![40, 1, 2]].concat(), 0, "at its last flush, 3 bytes before"),
    ] {
        let (folder, output) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        fs::write(folder.path().join("1.jfr"), Chunk::at(0).bytes()).unwrap();
        fs::write(folder.path().join("2.jfr"), second).unwrap();
        let assembled = run(&["assemble", text(folder.path()), text(&output.path().join("out.jfr"))]);
        assert!(assembled.status == status && assembled.err.contains(message), "{}", assembled.err);
        let written = take_files(output.path());
        assert_eq!(written.len(), usize::from(status == 0));
        written.iter().for_each(|(_, bytes)| assert_eq!(run_with(&["validate", "--strict", "-"], bytes).status, 0));
    }
}

#[test]
fn every_jdk_reads_the_assembled_repository_of_a_killed_jvm() {
    for jdk in jdk::all().iter().filter(|jdk| jdk.version >= 17) {
        let folder = TempDir::new().unwrap();
        let [base, output] = ["repository", "out.jfr"].map(|name| folder.path().join(name));
        let mut java = jdk.command("java");
        java.arg(format!("-XX:FlightRecorderOptions:repository={}", text(&base)));
        let mut jvm = java.arg(jfr_testdata::path("java/Doomed.java")).stdout(Stdio::piped()).spawn().unwrap();
        assert_eq!(BufReader::new(jvm.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "flushed");
        jvm.kill().and_then(|()| jvm.wait()).unwrap();

        let repository = base.read_dir().unwrap().next().unwrap().unwrap().path();
        let assembled = run(&["assemble", text(&repository), text(&output)]);
        assert!(assembled.status == 0 && assembled.err.contains("unfinished"), "{}", assembled.err);
        for reader in jdk::all().iter().filter(|reader| reader.version >= jdk.version) {
            let printed = succeed(reader.jfr(&["print"], &output));
            assert_eq!(values(&printed, "number"), ["0", "1", "2"], "JDK {} on {}", reader.version, jdk.version);
            assert_eq!(printed.matches("Doomed.main(String[])").count(), 3);
        }
    }
}

//! What the agent must not do to its program, and what it leaves when things go wrong.

use std::process::Stdio;
use std::time::{Duration, Instant};

use jfr_testdata::jdk;

use crate::Jvm;
use crate::recording::{Recording, assert_valid};

#[test]
fn the_handlers_do_not_allocate() {
    let watched = |jvm: Jvm, program| {
        let recording = jvm.preload("watch_handlers").record("cpu=200us,wall=1ms,attributes=tenant", program);
        assert!(recording.figure("signals") > 100.0);
        recording.figure("allocations")
    };
    assert_eq!(
        watched(Jvm::newest(), "Chaos 2 - threads unload deoptimise overflow dlopen upcall scopes virtual"),
        0.0
    );
    let mut allocating = Jvm::newest();
    allocating.command.env("WATCH_ALLOCATE", "1");
    assert!(watched(allocating, "Cases burn 500") > 0.0);
}

#[test]
fn a_crash_of_the_program_still_reaches_hotspot() {
    let mut jvm = Jvm::newest().flags(&["-XX:-CreateCoredumpOnCrash"]).agent("start,file=out.jfr");
    let report = String::from_utf8(jvm.output("Cases crash").stdout).unwrap();
    assert!(report.contains("SIGSEGV") && report.contains("Java_Helper_crash"), "{report}");
}

#[test]
fn the_programs_own_sigprof_reaches_its_handler() {
    assert_eq!(Jvm::newest().agent("").run("Cases ownSigprof out.jfr"), "received=2\n");
}

#[test]
fn a_killed_jvm_leaves_a_recording() {
    let mut jvm = Jvm::newest().agent("start,cpu=1ms,file=out.jfr");
    let mut child = jvm.command.args(["Cases", "burn", "60000"]).spawn().unwrap();
    let (start, file) = (Instant::now(), jvm.file("out.jfr"));
    let has_samples = || {
        crate::jfrtool().arg("print").arg(&file).output().unwrap().stdout.windows(11).any(|text| text == b"Helper.burn")
    };
    while !has_samples() && start.elapsed() < Duration::from_secs(30) {
        std::thread::sleep(Duration::from_millis(100));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    Recording::read(&file).under("Helper.burn");
    assert!(jdk::succeed(jdk::newest().jfr(&["print"], &file)).contains("Helper.burn"));
}

#[test]
fn a_recording_without_samples_is_valid_and_tells_nothing_of_the_program() {
    for jdk in jdk::all() {
        let mut jvm = Jvm::new(jdk).flags(&["-Dtoken=s3cr3t"]).agent("start,cpu=1000d,file=s3cr3t-%p.jfr");
        jvm.command.env("TOKEN", "s3cr3t");
        jvm.run("Cases exit 0 s3cr3t");
        let file = std::fs::read_dir(&jvm.folder).unwrap().next().unwrap().unwrap().path();
        assert_eq!(Recording::read(&file).of("ExecutionSample").count(), 0);
        assert!(!std::fs::read(&file).unwrap().windows(6).any(|text| text == b"s3cr3t"));
        jdk::succeed(jdk.jfr(&["print"], &file));
    }
}

#[test]
fn a_mistake_stops_the_jvm_with_its_cause() {
    for (options, cause) in [
        ("start,cpu=soon", "bad option `cpu=soon`: expected a number"),
        ("start,file=/no/such/folder.jfr", "cannot write /no/such/folder.jfr: No such file"),
        ("start,attributes=weight", "bad option `attributes`"),
    ] {
        let output = Jvm::newest().agent(options).output("Cases exit 0");
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && message.starts_with(&format!("jfrtool agent: {cause}")), "{message}");
    }
}

#[test]
fn a_full_disk_stops_the_recording_and_not_the_program() {
    let output = Jvm::newest()
        .agent("start,cpu=1ms,wall=1ms,memory,lock,nativemem,chunksize=64k,file=/dev/full")
        .output("Stubs 1");
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(
        message.starts_with("jfrtool agent: the recording to /dev/full has stopped: ")
            && message.contains("No space left"),
        "{message}"
    );
    assert!(jdk::succeed(output).starts_with("phases="));
}

#[test]
fn a_recorder_that_is_far_behind_ends_its_file_and_counts_what_it_drops() {
    let recording =
        Jvm::newest().preload("slow_disk").record("memory=1k:a,allocrate=1000000", "Pitfalls endlessStacks");
    assert!(recording.counter("lost_file_slow") > 1000.0 && recording.of("ObjectSample").count() > 100);
}

#[test]
fn each_chunk_and_each_file_of_a_loop_stands_alone() {
    let recording = Jvm::newest().record("cpu=1ms,chunktime=1s", "CpuSplit 2.3");
    assert!(recording.chunks >= 3 && recording.of("DatadogProfilerConfig").count() >= recording.chunks);

    let mut jvm = Jvm::newest().agent("start,cpu=1ms,wall=10ms,memory=16k,loop=1s,file=app-%t.jfr");
    jvm.command.stdout(Stdio::null());
    jvm.run("Allocs 2.5");
    let files: Vec<_> = std::fs::read_dir(&jvm.folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() >= 3 && files.iter().all(|file| file.extension().unwrap() == "jfr"), "{files:?}");
    files.iter().for_each(|file| assert_valid(file));
    let with_samples =
        |file: &&std::path::PathBuf| Recording::read(file).of("MethodSample").any(|sample| sample.thread == "main");
    assert!(files.iter().filter(with_samples).count() >= 3);
}

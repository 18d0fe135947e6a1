//! The agent in real JVMs. The programs are in `testdata/java/agent`, and their native code in `testdata/native`.
#![cfg(agent)]

mod chaos;
mod cpu;
mod fixtures;
mod memory;
mod pitfalls;
mod record;
mod recording;
mod safety;
mod scopes;
mod stepped;
mod virtual_threads;
mod waits;

use std::path::PathBuf;
use std::process::{Command, Output};

use jfr_testdata::jdk::{self, Jdk};
use recording::Recording;
use tempfile::TempDir;

fn jfrtool() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jfrtool"));
    command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

fn since(version: u32) -> Vec<&'static Jdk> {
    let jdks: Vec<_> = jdk::all().iter().filter(|jdk| jdk.version >= version).collect();
    assert!(!jdks.is_empty(), "this test needs JDK {version} or later");
    jdks
}

/// One JVM, with a folder to work in.
struct Jvm {
    command: Command,
    folder: TempDir,
}

impl Jvm {
    fn new(jdk: &Jdk) -> Self {
        let (mut command, folder) = (jdk.command("java"), TempDir::new().unwrap());
        command.current_dir(&folder).args(fixtures::java_options(jdk));
        Self { command, folder }
    }

    fn newest() -> Self {
        Self::new(jdk::newest())
    }

    fn flags(mut self, flags: &[&str]) -> Self {
        self.command.args(flags);
        self
    }

    fn preload(mut self, library: &str) -> Self {
        self.command.env("LD_PRELOAD", fixtures::native(library));
        self
    }

    fn agent(self, options: &str) -> Self {
        self.flags(&[&format!("-agentpath:{}={options}", fixtures::agent().display())])
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn output(&mut self, program: &str) -> Output {
        self.command.args(program.split(' ')).output().unwrap()
    }

    /// The output of a program that must succeed without a word on standard error.
    fn run(&mut self, program: &str) -> String {
        let output = self.output(program);
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{:?}", self.command);
        jdk::succeed(output)
    }

    /// Profiles a program. The recording must be strictly valid.
    fn record(self, options: &str, program: &str) -> Recording {
        let mut jvm = self.agent(&format!("start,file=out.jfr,{options}"));
        let printed = jvm.run(program);
        Recording::read(&jvm.file("out.jfr")).with_output(printed)
    }
}

#[track_caller]
fn assert_near(value: f64, truth: f64, tolerance: f64) {
    assert!((value / truth - 1.0).abs() <= tolerance, "{value} is not within {tolerance} of {truth}");
}

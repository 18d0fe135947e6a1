//! The real binary, run as users run it.

mod alike;
mod assemble;
mod configure;
mod convert;
mod diff;
mod drift;
mod dump;
mod explain;
mod flame;
mod help;
mod jdks;
mod merge;
mod metadata;
mod print;
mod process;
mod query;
mod repair;
mod scrub;
mod snapshot;
mod summary;
mod validate;
mod view;
mod write;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

struct Run {
    status: i32,
    out: String,
    err: String,
}

/// In `testdata/`.
fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jfrtool"));
    command.args(arguments).current_dir(jfr_testdata::path(""));
    command
}

fn run_with(arguments: &[&str], input: &[u8]) -> Run {
    let mut child =
        command(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { status: output.status.code().unwrap(), out, err }
}

fn run(arguments: &[&str]) -> Run {
    run_with(arguments, &[])
}

/// The output of a run that must succeed without a complaint.
fn output_for(arguments: &[&str], input: &[u8]) -> String {
    let Run { status, out, err } = run_with(&[arguments, &["-"]].concat(), input);
    assert_eq!((status, err.as_str()), (0, ""));
    out
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// The value of a field in each event of the text format that has it.
fn values<'a>(printed: &'a str, field: &str) -> Vec<&'a str> {
    printed.lines().filter_map(|line| line.strip_prefix("  ")?.strip_prefix(field)?.strip_prefix(" = ")).collect()
}

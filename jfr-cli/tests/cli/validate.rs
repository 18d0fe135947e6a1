use jfr_testdata::assemble::Chunk;
use jfr_testdata::fields;

use crate::{run, run_with};

#[test]
fn a_finding_says_what_where_who_and_how() {
    let mut chunk = Chunk::at(0);
    chunk.pool("String");
    let run = run_with(&["validate", "-"], &chunk.bytes());
    assert_eq!(run.status, 1);
    insta::assert_snapshot!(run.out, @r"
    error[pool-empty]: java.lang.String: the pool has no entries
      at: (standard input), chunk 0, offset 1713
      readers: rejected by JDK 17, 21, 25
      fix: Leave an empty pool out, and do not count it in the checkpoint's pool count.

    (standard input): invalid, 1 error (1 chunk, 3 events, 15 constants)
    ");
}

#[test]
fn warnings_fail_only_when_strict() {
    let mut chunk = Chunk::at(0);
    chunk.probe("Thread* owner", fields![2]);
    assert_eq!(run_with(&["validate", "-"], &chunk.bytes()).status, 0);
    assert_eq!(run_with(&["validate", "-", "--strict"], &chunk.bytes()).status, 1);
    assert_eq!(run_with(&["validate", "--strict", "-"], &Chunk::at(0).bytes()).status, 0);
}

#[test]
fn the_worst_file_decides_and_all_are_checked() {
    assert_eq!(run(&["validate", "Cargo.toml", "jdk8.jfr"]).status, 1);
    let run = run(&["validate", "missing.jfr", "Cargo.toml", "jdk8.jfr"]);
    assert_eq!(run.status, 2);
    assert!(run.out.contains("\nCargo.toml: invalid, 1 error") && run.out.contains("\njdk8.jfr: valid"), "{}", run.out);
    assert!(run.err.starts_with("jfrtool: missing.jfr: "), "{}", run.err);
}

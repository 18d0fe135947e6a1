use jfr_testdata::assemble::{Chunk, START};
use jfr_testdata::fields;

use crate::{output_for, run, run_with};

fn counts(table: &str) -> Vec<String> {
    let rows = table.lines().filter(|row| row.starts_with(" test."));
    rows.map(|row| row.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn each_chunk_names_its_own_ids() {
    let mut other = Chunk::at(1);
    other.ty("Note").set("name", "test.other.Note");
    other.ty("Call").set("id", 900);
    let table = output_for(&["summary"], &[Chunk::at(0).bytes(), other.bytes()].concat());
    assert_eq!(counts(&table), ["test.Call 2", "test.Sample 2", "test.Note 1", "test.other.Note 1"]);
    assert!(
        table.starts_with("\n Version: 2.1\n Chunks: 2\n Start: 2027-01-15 08:00:00 (UTC)\n Duration: 2 s\n"),
        "{table}"
    );
}

#[test]
fn two_types_of_one_name_keep_their_rows() {
    let bytes = [0, 1].map(|second| {
        let mut chunk = Chunk::at(second);
        chunk.declare_event("test.Note", START).set("id", 5 - second);
        (0..3).for_each(|_| chunk.event(&(5 - second).to_string(), fields![1]));
        chunk.bytes()
    });
    assert_eq!(
        counts(&output_for(&["summary"], &bytes.concat())),
        ["test.Note 6", "test.Call 2", "test.Note 2", "test.Sample 2"]
    );
}

#[test]
fn damage_is_told_after_the_table() {
    let run = run_with(&["summary", "-"], &[Chunk::at(0).bytes(), vec![0; 512]].concat());
    assert_eq!((run.status, counts(&run.out).len()), (1, 3));
    assert!(run.err.contains("512 bytes belong to no chunk"), "{}", run.err);
}

#[test]
fn several_files_are_named() {
    let out = run(&["summary", "jdk8.jfr", "jdk25.jfr"]).out;
    let heads: Vec<_> = out.lines().filter(|line| line.starts_with(" File") || line.starts_with(" Version")).collect();
    assert_eq!(heads, [" File: jdk8.jfr", " Version: 2.0", " File: jdk25.jfr", " Version: 2.1"]);
}

use jfr_testdata::assemble::{Chunk, Record, patched};
use jfr_testdata::{RECORDINGS, defects};

use crate::{output_for, run_with};

#[test]
fn the_sizes_add_up_to_the_file_however_broken() {
    let defects =
        defects::all().into_iter().map(|defect| defect.bytes).filter(|bytes| !bytes.starts_with(&[0x1f, 0x8b]));
    for bytes in RECORDINGS.map(jfr_testdata::read).into_iter().chain(defects) {
        let run = run_with(&["dump", "-"], &bytes);
        assert!(run.status < 2 && run.out.ends_with(&format!(" {} in all\n", bytes.len())), "{}{}", run.out, run.err);
    }
}

#[test]
fn the_overview_has_the_header_and_each_type_and_pool() {
    let out = output_for(&["dump"], &Chunk::at(0).bytes());
    for line in ["| version: 2.1\n", " 7  pool   jdk.types.Symbol\n", " 1  event  test.Note\n", "1 on the chain, 0 off"]
    {
        assert!(out.contains(line), "{line} in {out}");
    }
}

#[test]
fn records_are_listed_around_damage_and_without_metadata() {
    let mut chunk = Chunk::at(0);
    chunk.records.insert(3, Record::Bytes(vec![0; 3]));
    let run = run_with(&["dump", "--records", "-"], &chunk.bytes());
    let names: Vec<&str> = run.out.lines().skip(2).map(|line| &line[25..]).collect();
    let expected =
        ["(header)", "(metadata)", "(checkpoint)", "test.Sample", "(in no record)", "test.Call", "test.Note"];
    assert_eq!((run.status, &names[..]), (1, &expected[..]));

    let run = run_with(&["dump", "--records", "-"], &patched(Chunk::at(0).bytes(), 75, &[9]));
    assert!(run.out.contains("unreadable\n") && run.out.matches("(unknown type ").count() == 3, "{}", run.out);
}

#[test]
fn the_chain_is_shown_with_its_pools() {
    let mut chunk = Chunk::at(1);
    chunk.checkpoint();
    chunk.constant("Symbol", 8, "late");
    let out = output_for(&["dump", "--checkpoints", "--chunk", "1"], &[Chunk::at(0).bytes(), chunk.bytes()].concat());
    let lines: Vec<&str> = out.lines().collect();
    let older = lines[1].rsplit(' ').next().unwrap();
    assert!(
        lines[0].starts_with("chunk 1 ") && lines[2].ends_with(" 9 bytes        1 entries  jdk.types.Symbol"),
        "{out}"
    );
    assert!(
        lines[3].starts_with(&format!("  checkpoint at {older},")) && lines[3].ends_with("ends the chain"),
        "{out}"
    );
}

#[test]
fn a_constant_and_an_offset_show_their_bytes() {
    let bytes = Chunk::at(0).bytes();
    let out = output_for(&["dump", "--constant", "Method:2"], &bytes);
    let name = out.lines().find(|line| line.ends_with(r#"| 04 | name: constant 4 of jdk.types.Symbol, "run""#));
    let (offset, meaning) = name.unwrap_or_else(|| panic!("{out}")).split_once(" | 04 ").unwrap();
    let out = output_for(&["dump", "--at", offset.trim()], &bytes);
    assert!(out.lines().any(|line| line.starts_with('>') && line.ends_with(meaning)), "{out}");
    assert!(out.contains("bytes: (checkpoint)\n") && out.contains("| constant 2 of jdk.types.Method\n"), "{out}");
}

#[test]
fn what_is_not_there_is_an_error() {
    for (options, complaint) in [
        (["--constant", "Method:9"], "jdk.types.Method has no constant 9"),
        (["--constant", "Metod:1"], "did you mean 'jdk.types.Method'?"),
        (["--at", "0x10000"], "offset 65536 lies past the end"),
        (["--chunk", "1"], "no such chunk"),
    ] {
        let run = run_with(&["dump", options[0], options[1], "-"], &Chunk::at(0).bytes());
        assert!(run.status == 1 && run.out.is_empty() && run.err.contains(complaint), "{options:?}: {}", run.err);
    }
}

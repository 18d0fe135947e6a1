//! `metadata` and `version`

use jfr_testdata::assemble::Chunk;
use jfr_testdata::jdk::{self, succeed};

use crate::configure::with_jdk;
use crate::{command, output_for, run};

#[test]
fn types_are_printed_as_the_jdk_prints_them() {
    for (name, options) in [
        ("jdk8.jfr", &[][..]),
        ("jdk25.jfr", &[]),
        ("jdk21.jfr", &["--ids"]),
        ("jdk17.jfr", &["--categories", "JVM", "--events", "*GC*,Request"]),
    ] {
        let arguments = [&["metadata"], options].concat();
        let theirs = succeed(jdk::newest().jfr(&arguments, &jfr_testdata::path(name)));
        let ours = run(&[&arguments[..], &[name]].concat()).out;
        assert_eq!(ours.lines().zip(theirs.lines()).find(|(a, b)| a != b), None, "{name}");
        assert!(ours.len() == theirs.len() && ours.contains("class GCHeapSummary"), "{name}");
    }
}

#[test]
fn without_a_file_the_types_are_those_of_the_installed_jdk() {
    for jdk in jdk::all() {
        let ours = succeed(with_jdk(jdk, &["metadata", "--events", "CPULoad,FileRead"]).output().unwrap());
        assert_eq!(ours.matches("extends jdk.jfr.Event").count(), 2, "JDK {}", jdk.version);
        if jdk.version >= 21 {
            let theirs = jdk.command("jfr").args(["metadata", "--events", "CPULoad,FileRead"]).output();
            assert_eq!(ours, succeed(theirs.unwrap()));
        }
    }
    let without = command(&["metadata"]).env_clear().output().unwrap();
    assert!(without.status.code() == Some(1) && String::from_utf8_lossy(&without.stderr).contains("JAVA_HOME"));
}

#[test]
fn a_later_chunks_type_is_shown_though_its_id_is_taken() {
    let mut second = Chunk::at(1);
    second.ty("Note").set("name", "test.Memo");
    let printed = output_for(&["metadata"], &[Chunk::at(0).bytes(), second.bytes()].concat());
    assert_eq!(["class Note ", "class Memo ", "class Call "].map(|head| printed.matches(head).count()), [1; 3]);
}

#[test]
fn version_is_the_same_as_the_option() {
    assert_eq!(
        [run(&["version"]).out, run(&["--version"]).out],
        [concat!("jfrtool ", env!("CARGO_PKG_VERSION"), "\n"); 2]
    );
}

//! `validate --schema`

use jfr_testdata::assemble::Chunk;
use jfr_testdata::fields;

use crate::{output_for, run, run_with, text};

#[test]
fn a_recording_agrees_with_its_own_schema() {
    for name in jfr_testdata::RECORDINGS {
        let schema = run(&["metadata", "--schema", name]).out;
        let verdict = run_with(&["validate", "--schema", "-", name], schema.as_bytes());
        assert_eq!(verdict.status, 0, "{name}: {}", verdict.out);
    }
}

#[test]
fn fields_and_types_that_differ_are_named() {
    let recording = |second, declared: &str| {
        let mut chunk = Chunk::at(second);
        chunk.probe(declared, fields![1, 2]);
        chunk.bytes()
    };
    let folder = tempfile::tempdir().unwrap();
    let schema = folder.path().join("types.xml");
    std::fs::write(&schema, output_for(&["metadata", "--schema"], &recording(0, "long a, long b"))).unwrap();
    let drift = |input: &[u8]| {
        let verdict = run_with(&["validate", "--format", "json", "--schema", text(&schema), "-"], input);
        let report: serde_json::Value = serde_json::from_str(&verdict.out).unwrap();
        let findings = report["files"][0]["findings"].as_array().unwrap().iter();
        let lines: Vec<_> = findings
            .filter(|finding| finding["rule"] == "schema-drift")
            .map(|finding| ["subject", "message"].map(|key| finding[key].as_str().unwrap()).join(": "))
            .collect();
        assert!(lines.is_empty() || verdict.status == 1);
        lines
    };
    assert_eq!(drift(&recording(0, "long b, long a")), [""; 0]);
    assert_eq!(drift(&[Chunk::at(0).bytes(), recording(1, "long a, long b")].concat()), [""; 0]);
    assert_eq!(drift(&Chunk::at(0).bytes()), ["test.Probe: no chunk declares it"]);
    assert_eq!(
        drift(&recording(0, "int a, long c")),
        [
            r#"test.Probe.a: it has type="int", and the schema type="long""#,
            "test.Probe.b: the recording lacks this field",
            "test.Probe.c: the schema lacks this field",
        ]
    );
}

//! `metadata --schema` and `write`.

use std::path::Path;

use crate::{Run, output_for, run, run_with, text};

const SCHEMA: &str = r#"<Metadata>
  <Event name="app.Call" thread="true" duration="true">
    <Field name="path" type="string"/>
    <Field name="status" type="short"/>
  </Event>
</Metadata>
"#;

const CALL: &str = r#"{"type":"app.Call","values":{"startTime":"2027-01-02T03:04:05.006Z","duration":"PT0.25S","path":"/å","status":200}}"#;

fn write(folder: &Path, schema: &[u8], events: &[u8]) -> (Run, Option<Vec<u8>>) {
    let [types, output] = ["types.xml", "out.jfr"].map(|name| folder.join(name));
    std::fs::write(&types, schema).unwrap();
    let run = run_with(&["write", "--schema", text(&types), "-", "--output", text(&output)], events);
    (run, std::fs::read(output).ok())
}

#[test]
fn a_recording_survives_as_text() {
    for name in jfr_testdata::RECORDINGS.into_iter().chain(["contexts.jfr"]) {
        let folder = tempfile::tempdir().unwrap();
        let (schema, lines) = (run(&["metadata", "--schema", name]).out, run(&["print", "--jsonl", name]).out);
        let (run, recording) = write(folder.path(), schema.as_bytes(), lines.as_bytes());
        assert_eq!((run.status, run.err.as_str()), (0, ""), "{name}");
        let recording = recording.unwrap();
        output_for(&["validate", "--strict"], &recording);
        let again = output_for(&["print", "--jsonl"], &recording);
        // Readers convert ticks in floating point, which blurs a time three centuries before its chunk.
        let differs = |(a, b): &(&str, &str)| a != b && !b.starts_with("\"tick\":\"1734");
        assert_eq!(again.split(',').zip(lines.split(',')).find(differs), None, "{name}");
        assert_eq!(again.len(), lines.len());
    }
}

#[test]
fn text_as_people_save_it_gives_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let events = format!("{CALL}\n{CALL}\n");
    let clean = write(folder.path(), SCHEMA.as_bytes(), events.as_bytes()).1.unwrap();
    assert_eq!(crate::values(&output_for(&["print"], &clean), "path"), ["\"/å\""; 2]);
    let ways: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.replace("200}", "200.0}").into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\n{}", text.replace('\n', " \n\n\t\n")).into(),
        |text| text.trim_end().into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for save in ways {
        let (run, recording) = write(folder.path(), &save(SCHEMA), &save(&events));
        assert_eq!((run.status, run.err.as_str(), recording.as_ref()), (0, "", Some(&clean)));
    }
}

#[test]
fn a_mistake_names_its_line_and_leaves_no_file() {
    for (from, to, message) in [
        ("200", "70000", "status: expected short, found 70000"),
        ("app.Call", "app.Cal", "app.Cal"),
        ("path", "pth", "pth"),
        ("PT0.25S", "soon", "duration"),
        ("}}", "}", "EOF"),
    ] {
        let (folder, events) = (tempfile::tempdir().unwrap(), format!("{CALL}\n\n{}\n", CALL.replace(from, to)));
        let (run, recording) = write(folder.path(), SCHEMA.as_bytes(), events.as_bytes());
        assert!(run.status != 0 && run.err.contains("line 3") && run.err.contains(message), "{}", run.err);
        assert_eq!((recording, folder.path().read_dir().unwrap().count()), (None, 1));
    }
}

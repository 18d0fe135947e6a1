use jfr_testdata::assemble::{Chunk, Record, SECOND, START, V, stack};
use jfr_testdata::{RECORDINGS, defects, fields};
use serde_json::{Value, json};

use crate::{output_for, run, run_with, values};

fn golden(name: &str, printed: &str) {
    insta::with_settings!({snapshot_path => jfr_testdata::path("golden"), prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, printed);
    });
}

fn json_events(document: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(document).unwrap()["recording"]["events"].as_array().unwrap().clone()
}

#[test]
fn golden_files() {
    let bytes = jfr_testdata::read("jdk25.jfr");
    golden("text", &output_for(&["print"], &bytes));
    golden("exact", &output_for(&["print", "--exact", "--events", "Numbers,Times"], &bytes));
    golden("json", &output_for(&["print", "--json", "--stack-depth", "1", "--events", "Request"], &bytes));
    golden("xml", &output_for(&["print", "--xml", "--stack-depth", "1", "--events", "Request"], &bytes));
    golden("contexts", &output_for(&["print"], &jfr_testdata::read("contexts.jfr")));
}

#[test]
fn filters_on_every_jdks_recording() {
    for name in RECORDINGS {
        let bytes = jfr_testdata::read(name);
        assert_eq!(
            values(&output_for(&["print", "--events", "datadog.*"], &bytes), "spanId"),
            ["2248", "617", "1500200", "0"]
        );
        assert_eq!(values(&output_for(&["print", "--categories", " WS ,"], &bytes), "status"), ["200", "500", "200"]);
    }
}

#[test]
fn a_filter_that_matches_nothing_gets_a_hint() {
    let hint = |arguments: &[&str]| {
        let run = run(&[&["print", "jdk25.jfr"], arguments].concat());
        assert_eq!(run.status, 0);
        run.err
    };
    assert_eq!(
        hint(&["--events", "Request,cpuload"]),
        "jfrtool: --events 'cpuload' matches no event type; did you mean 'jdk.CPULoad'?\n"
    );
    assert_eq!(hint(&["--categories=Xyz"]), "jfrtool: --categories 'Xyz' matches no event type\n");
    assert_eq!(
        hint(&["--events", "Request", "--categories", "GC"]),
        "jfrtool: the filters together match no event type\n"
    );
    assert_eq!(hint(&["--events", "jdk.CPULoad"]), "");
}

#[test]
fn json_lines_are_the_json_events_with_whole_stacks() {
    let mut chunk = Chunk::at(0);
    chunk.constant("StackTrace", 1, stack(&[1; 9]));
    chunk.probe("String text, double nan", fields!["a/\n\"😀", f64::NAN]);
    let lines: Vec<Value> = output_for(&["print", "--jsonl"], &chunk.bytes())
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(lines, json_events(&output_for(&["print", "--json", "--stack-depth", "99"], &chunk.bytes())));
    assert_eq!(lines[0]["values"]["stackTrace"]["frames"].as_array().unwrap().len(), 9);
    assert_eq!(lines[3]["values"], json!({"startTime": "2027-01-15T08:00:00.004Z", "text": "a/\n\"😀", "nan": null}));
}

#[test]
fn several_files_make_one_document() {
    let arguments = |format| ["print", "jdk8.jfr", format, "missing.jfr", "jdk25.jfr", "--events", "Request"];
    let json = run(&arguments("--json"));
    assert_eq!((json.status, json_events(&json.out).len()), (1, 6));
    assert!(json.err.starts_with("jfrtool: missing.jfr: No such file"), "{}", json.err);

    let xml = run(&arguments("--xml")).out;
    let mut reader = quick_xml::Reader::from_str(&xml);
    let tags = std::iter::from_fn(|| {
        Some(reader.read_event().unwrap()).filter(|event| *event != quick_xml::events::Event::Eof)
    });
    assert_eq!(
        tags.filter(|event| matches!(event, quick_xml::events::Event::Start(tag) if tag.starts_with("event "))).count(),
        6
    );
    assert_eq!(xml.matches("<recording").count(), 1);
}

#[test]
fn text_is_ordered_across_chunks_and_json_within_them() {
    let chunk = |second, notes: &[(i64, &str)]| {
        let mut chunk = Chunk::at(second);
        chunk.records.truncate(2);
        notes.iter().for_each(|&(time, text)| chunk.event("Note", fields![time, text]));
        chunk.bytes()
    };
    let bytes =
        [chunk(0, &[(3 * SECOND, "e"), (5, "a"), (SECOND, "b"), (SECOND, "c")]), chunk(1, &[(SECOND, "d")])].concat();
    assert_eq!(values(&output_for(&["print"], &bytes), "text").concat().replace('"', ""), "abcde");
    let in_json = json_events(&output_for(&["print", "--json"], &bytes));
    assert_eq!(in_json.iter().map(|event| event["values"]["text"].as_str().unwrap()).collect::<String>(), "abced");
}

#[test]
fn many_batches_keep_their_order_and_contexts() {
    let mut chunk = Chunk::at(0);
    chunk.declare("jdk.jfr.Contextual", "").set("superType", "java.lang.annotation.Annotation");
    chunk.declare_event("test.Scope", &format!("{START}, long duration, Thread* eventThread, int id @Contextual"));
    chunk.records.truncate(2);
    for nth in (0..30_000).rev() {
        chunk.event("Call", fields![10 * nth + 5, 0, 1, nth]);
        chunk
            .records
            .extend((nth % 2 == 0).then(|| Record::Event { ty: "Scope".into(), values: fields![10 * nth, 9, 1, nth] }));
    }
    let printed = output_for(&["print", "--events", "Call"], &chunk.bytes());
    let numbers = |field| values(&printed, field).into_iter().map(|number| number.parse::<i32>().unwrap());
    assert!(numbers("status").eq(0..30_000));
    assert!(numbers("Context: Scope.id").eq((0..30_000).step_by(2)));
}

#[test]
fn it_prints_where_the_jdk_crashes() {
    let mut chunk = Chunk::at(0);
    chunk.pool("String");
    chunk.constant("StackTrace", 1, stack(&[0, 1, 2]));
    chunk.constant("Method", 2, fields![0, 4, 0, 1, false]);
    chunk.constant("ClassLoader", 1, fields![0, 0]);
    let times = V::Array(vec![1500.into(), i64::MIN.into()]);
    chunk.probe("long[] waits @Timespan=MILLISECONDS, Thread*[] threads, Class* class", fields![times, 1, 1, 1]);
    golden("jdk-crashes", &output_for(&["print", "--events", "Sample,Probe"], &chunk.bytes()));
}

#[test]
fn a_damaged_file_prints_the_rest_and_fails() {
    let whole = [Chunk::at(0).bytes(), Chunk::at(1).bytes()].concat();
    let run = run_with(&["print", "--json", "-"], &whole[..whole.len() - 1]);
    assert_eq!((run.status, json_events(&run.out).len()), (1, 5));
    assert!(
        run.err.starts_with("jfrtool: (standard input): chunk 1, offset ") && run.err.contains("cut short"),
        "{}",
        run.err
    );
}

#[test]
fn every_defect_ends_in_a_whole_document_or_none() {
    for defect in defects::all() {
        let run = run_with(&["print", "--json", "-"], &defect.bytes);
        assert_eq!(run.status, i32::from(!run.err.is_empty()), "{}: {}", defect.finding, run.err);
        assert!(
            if run.out.is_empty() { run.status == 1 } else { serde_json::from_str::<Value>(&run.out).is_ok() },
            "{}",
            defect.finding
        );
        assert!(run_with(&["print", "-"], &defect.bytes).status <= 1, "{}", defect.finding);
    }
}

#[test]
fn references_that_loop_end_and_those_that_explode_are_refused() {
    let linked = |count: i64, next: fn(i64) -> V| {
        let mut chunk = Chunk::at(0);
        chunk.declare("test.Link", "Link* left, Link* right");
        chunk.pool("Link").extend((1..=count).map(|id| (id, next(id))));
        chunk.probe("Link* first", fields![1]);
        run_with(&["print", "--jsonl", "--events", "Probe", "-"], &chunk.bytes())
    };
    let looped = linked(2, |id| fields![3 - id, id]);
    assert!(looped.out.contains(r#""first":{"left":{"left":null,"right":null},"right":null}"#), "{}", looped.out);
    for (run, cause) in
        [(linked(5000, |id| fields![id + 1, 0]), "1024 deep"), (linked(60, |id| fields![id + 1, id + 1]), "64 MiB")]
    {
        assert!(run.status == 1 && run.out.is_empty() && run.err.contains(cause), "{}", run.err);
    }
}

#[test]
fn a_wrong_command_line_exits_with_2() {
    for arguments in [&["--json", "--xml"][..], &["--stack-depth", "-1"], &["--event", "GC"]] {
        assert_eq!(run(&[&["print", "jdk25.jfr"], arguments].concat()).status, 2, "{arguments:?}");
    }
}

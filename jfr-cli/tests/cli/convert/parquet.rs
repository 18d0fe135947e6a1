//! `convert --to parquet`

use std::collections::BTreeSet;
use std::fs::{self, File};

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use serde_json::{Value, json};

use super::fixture::{Chunk, Folder, joined, written};
use crate::{command, run};

fn convert(arguments: &[&str], dataset: &str) {
    let run = run(&[&["convert", "--to", "parquet", "--output", dataset], arguments].concat());
    assert_eq!((run.status, &*run.out, &*run.err), (0, "", ""));
}

fn as_json(field: &Field) -> Value {
    match field {
        Field::Null => Value::Null,
        Field::Bool(value) => (*value).into(),
        Field::Long(value) => (*value).into(),
        Field::TimestampMicros(value) => format!("{value} µs").into(),
        Field::Float(value) => (*value).into(),
        Field::Str(value) => value.as_str().into(),
        Field::Group(row) => row.get_column_iter().map(|(name, field)| (name, as_json(field))).collect(),
        Field::ListInternal(list) => list.elements().iter().map(as_json).collect(),
        other => panic!("{other:?}"),
    }
}

fn rows(dataset: &str, table: &str) -> Vec<Value> {
    let mut rows = Vec::new();
    for entry in fs::read_dir(format!("{dataset}/{table}")).unwrap() {
        let file = SerializedFileReader::new(File::open(entry.unwrap().path()).unwrap()).unwrap();
        rows.extend(file.get_row_iter(None).unwrap().map(|row| as_json(&Field::Group(row.unwrap()))));
    }
    rows
}

fn ids(dataset: &str, table: &str) -> BTreeSet<i64> {
    let rows = rows(dataset, table);
    let ids: BTreeSet<_> = rows.iter().map(|row| row["id"].as_i64().unwrap()).collect();
    assert_eq!(ids.len(), rows.len(), "{table} repeats a key");
    ids
}

fn files(dataset: &str) -> BTreeSet<std::path::PathBuf> {
    walkdir::WalkDir::new(dataset).into_iter().map(|entry| entry.unwrap().into_path()).collect()
}

#[test]
fn fields_become_typed_columns() {
    let schema = r#"<Metadata>
      <Type name="app.Node"><Field name="size" type="int"/><Field name="next" type="app.Node"/></Type>
      <Event name="app.Call" duration="true" thread="true" stackTrace="true">
        <Field name="path" type="string"/><Field name="Path" type="char"/><Field name="chunkId" type="ubyte"/>
        <Field name="ok" type="boolean"/><Field name="load" type="float"/><Field name="handler" type="Class"/>
        <Field name="node" type="app.Node"/><Field name="limit" type="long" contentType="millis"/>
      </Event></Metadata>"#;
    let frame = json!({"method": {"type": {"name": "a/App"}, "name": "run", "descriptor": "()V"}, "lineNumber": 7, "type": "Inlined"});
    let values = json!({"startTime": "2027-01-02T03:04:05.006007Z", "duration": "PT0.25S", "path": "/å", "Path": "x",
        "chunkId": 200, "ok": true, "load": 0.5, "handler": {"name": "[La/App;"}, "limit": "PT2S",
        "node": {"size": 1, "next": {"size": 2}}, "stackTrace": {"truncated": true, "frames": [frame]},
        "eventThread": {"javaName": "main", "javaThreadId": 1, "osThreadId": 9}});
    let bare = json!({"startTime": "2027-01-02T03:04:06Z", "stackTrace": {"frames": []}});
    let lines = [values, bare].map(|values| json!({"type": "app.Call", "values": values}).to_string()).join("\n");
    let folder = Folder::new();
    let dataset = folder.path("out");
    convert(&[&folder.save("a.jfr", &written(schema, &lines))], &dataset);

    let [calls, stacks, methods, chunks] =
        ["events/app.Call", "stacks", "methods", "chunks"].map(|name| rows(&dataset, name));
    // Users' datasets hold keys, so they must never change. That of the stack covers the method's.
    let (method, stack) = (&methods[0]["id"], 9_047_361_066_023_033_669_i64);
    let expected = json!({"chunkId": chunks[0]["id"], "startTime": "1798859045006007 µs", "duration": 250_000_000,
        "eventThread": {"name": "main", "javaThreadId": 1, "osThreadId": 9}, "stackTrace": stack, "path": "/å",
        "Path_5": "x", "chunkId_6": 200, "ok": true, "load": 0.5, "handler": "a.App[]", "limit": 2_000_000_000,
        "node": {"size": 1, "next": r#"{"next":null,"size":2}"#}});
    assert_eq!(calls[0], expected);
    assert_eq!(["eventThread", "path", "handler", "node"].map(|name| calls[1][name].is_null()), [true; 4]);
    let frames = json!([{"method": method, "line": 7, "type": "Inlined"}]);
    assert_eq!(stacks[0], json!({"id": stack, "truncated": true, "topMethod": method, "frames": frames}));
    assert_eq!((&stacks[1]["frames"], &stacks[1]["topMethod"]), (&json!([]), &Value::Null));
    assert_eq!((methods.len(), &methods[0]["fullName"]), (1, &json!("a.App.run")));
}

#[test]
fn every_event_of_each_jdk_is_a_row() {
    let folder = Folder::new();
    let dataset = folder.path("out");
    convert(&jfr_testdata::RECORDINGS, &dataset);
    let mut expected = std::collections::BTreeMap::<String, usize>::new();
    for line in run(&[&["print", "--jsonl", "--stack-depth", "0"], &jfr_testdata::RECORDINGS[..]].concat()).out.lines()
    {
        *expected.entry(line.split('"').nth(3).unwrap().into()).or_default() += 1;
    }
    assert!(expected.len() > 3);
    for (name, count) in expected {
        let files = fs::read_dir(format!("{dataset}/events/{name}")).unwrap();
        let files = files.map(|entry| SerializedFileReader::new(File::open(entry.unwrap().path()).unwrap()).unwrap());
        assert_eq!(
            files.map(|file| file.metadata().file_metadata().num_rows() as usize).sum::<usize>(),
            count,
            "{name}"
        );
    }
}

#[test]
fn conversions_form_one_dataset_without_duplicates() {
    let chunk = |second, own| Chunk::of_jvm(second).process(1, 0).samples(2, "A.run A.shared").samples(1, own);
    let folder = Folder::new();
    let a = folder.save("in/a.jfr", &joined(&[chunk(0, "A.a"), chunk(1, "A.b")]));
    let b = folder.save("in/b.jfr", &joined(&[chunk(1, "A.b"), chunk(2, "A.c")]));

    let stepwise = folder.path("stepwise");
    convert(&[&a, "--events", "JVMInformation"], &stepwise);
    convert(&[&a], &stepwise);
    convert(&[&b], &stepwise);
    let before = files(&stepwise);
    convert(&[&folder.path("in")], &stepwise);
    assert_eq!(files(&stepwise), before);

    let racing = folder.path("racing");
    let start = |file| command(&["convert", "--to", "parquet", file, "--output", &racing]).spawn().unwrap();
    for mut child in [&*a, &b, &a, &b, &b].map(start) {
        assert!(child.wait().unwrap().success());
    }
    for dataset in [&stepwise, &racing] {
        let samples = rows(dataset, "events/jdk.ExecutionSample");
        assert_eq!((samples.len(), rows(dataset, "events/jdk.JVMInformation").len()), (9, 3));
        assert_eq!(ids(dataset, "stacks"), samples.iter().map(|row| row["stackTrace"].as_i64().unwrap()).collect());
        assert_eq!(["stacks", "methods", "chunks", "contents"].map(|table| ids(dataset, table).len()), [4, 5, 3, 6]);
    }
    assert_eq!(ids(&stepwise, "stacks"), ids(&racing, "stacks"));
}

#[test]
fn half_a_batch_is_taken_back() {
    let folder = Folder::new();
    let (dataset, file) = (folder.path("out"), folder.save("a.jfr", &Chunk::of_jvm(0).samples(2, "A.a").bytes()));
    convert(&[&file], &dataset);
    // As if that conversion had been killed before its last file.
    let last = fs::read_dir(format!("{dataset}/events/jdk.ExecutionSample")).unwrap().next().unwrap().unwrap();
    fs::remove_file(last.path()).unwrap();
    folder.save("out/.pending", &last.file_name().as_encoded_bytes()[..16]);
    convert(&[&file], &dataset);
    assert_eq!((rows(&dataset, "events/jdk.ExecutionSample").len(), ids(&dataset, "stacks").len()), (2, 1));

    // A file stands where a table's folder must go.
    let blocked = folder.save("blocked/events", b"");
    let failed = run(&["convert", "--to", "parquet", &file, "--output", &folder.path("blocked")]);
    assert!(failed.status == 1 && failed.err.contains("cannot write"), "{}", failed.err);
    let left = files(&folder.path("blocked")).into_iter().filter(|path| path.is_file() && !path.ends_with(".lock"));
    assert_eq!(Vec::from_iter(left), [std::path::Path::new(&blocked)]);
}

#[test]
fn options_for_samples_are_refused() {
    let refused =
        run(&["convert", "--to", "parquet", "jdk25.jfr", "--output", &Folder::new().path("out"), "--from", "1s"]);
    assert!(refused.status == 2 && refused.err.contains("--from chooses samples"), "{}", refused.err);
}

#[test]
fn long_texts_that_repeat_are_stored_once() {
    let mut random = fastrand::Rng::with_seed(1);
    let names = [(); 3].map(|()| String::from_iter((0..600_000).map(|_| random.alphabetic())));
    let mut writer = jfr_core::write::Options::default().open(Vec::new()).unwrap();
    let ty = jfr_core::schema::TypeDef::event("app.Load");
    let ty = writer.define(ty.field(jfr_core::schema::FieldDef::reference("loaded", "java.lang.Class"))).unwrap();
    let (classes, now) = (names.each_ref().map(|name| writer.class(name.as_str()).unwrap()), writer.now());
    (0..60).for_each(|nth| writer.event(&ty).put(now).put(&classes[nth % 3]).commit().unwrap());

    let folder = Folder::new();
    let dataset = folder.path("dataset");
    convert(&[&folder.save("in.jfr", &writer.finish().unwrap())], &dataset);
    let bytes: u64 = files(&dataset).iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!(bytes < 2_500_000, "{bytes}");
    let loaded = rows(&dataset, "events/app.Load");
    assert!(loaded.iter().map(|row| row["loaded"].as_str().unwrap()).eq(names.iter().cycle().take(60)));
}

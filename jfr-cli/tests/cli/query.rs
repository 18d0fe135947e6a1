use jfr_core::model::Timestamp;
use jfr_core::schema::Schema;
use jfr_core::write::Options;
use jfr_testdata::defects;
use serde_json::{Value, json};

use crate::{command, output_for, run, run_with, values};

const TYPES: &str = r#"<Metadata>
  <Type name="app.Peer"><Field name="host" type="string"/><Field name="port" type="int"/></Type>
  <Event name="app.Call" label="Call" duration="true" thread="true" stackTrace="true">
    <Field name="path" type="string"/>
    <Field name="size" type="long" contentType="bytes"/>
    <Field name="id" type="ulong"/>
    <Field name="load" type="float" contentType="percentage"/>
    <Field name="peer" type="app.Peer" struct="true"/>
  </Event>
  <Event name="app.Note"><Field name="path" type="string"/><Field name="size" type="string"/></Event>
  <Event name="app.Unused"/>
</Metadata>"#;

/// 2027-01-15T08:00:00Z
const START: i128 = 1_800_000_000_000_000_000;

/// One chunk of ten seconds, in a zone two hours east. An event starts at the millisecond in its `at`.
pub fn recording(schemas: &[&Schema], events: &[(&str, Value)]) -> Vec<u8> {
    let options = Options::default().event_time(Timestamp::from_nanos(START)).utc_offset_seconds(7200);
    let mut writer = options.open(Vec::new()).unwrap();
    for schema in schemas.iter().copied().chain([&Schema::from_xml(TYPES).unwrap()]) {
        writer.register(schema).unwrap();
    }
    for (name, event) in events.iter().cloned().chain([("app.Note", json!({"at": 10_000, "size": "large"}))]) {
        let mut fields = event.as_object().unwrap().clone();
        let at = fields.remove("at").map_or(0, |at| at.as_u64().unwrap());
        fields.insert("startTime".into(), format!("2027-01-15T08:00:{:02}.{:03}Z", at / 1000, at % 1000).into());
        let ty = writer.event_type(name).unwrap();
        writer.write(&ty, &fields).unwrap();
    }
    writer.finish().unwrap()
}

pub fn thread(name: &str, id: u64) -> Value {
    json!({"javaName": name, "osName": name, "javaThreadId": id, "osThreadId": 100 + id})
}

/// Of methods of `app.Main`, innermost first.
pub fn stack(methods: &[&str]) -> Value {
    let frame = |name| json!({"method": {"type": {"name": "app/Main"}, "name": name, "descriptor": "(I)V"}, "lineNumber": 7, "type": "Interpreted"});
    json!({"truncated": false, "frames": methods.iter().map(frame).collect::<Vec<_>>()})
}

fn call(at: u64, millis: u64, path: Option<&str>, size: u64, methods: &[&str]) -> (&'static str, Value) {
    let event = json!({
        "at": at, "duration": millis * 1_000_000, "path": path, "size": size, "id": u64::MAX - at, "load": 0.1,
        "eventThread": thread(["even", "odd"][at as usize / 1000 % 2], 1 + at / 1000 % 2),
        "stackTrace": stack(methods), "peer": {"host": "db", "port": 5432},
    });
    ("app.Call", event)
}

/// Not in the order of their times.
fn calls() -> [(&'static str, Value); 5] {
    [
        call(2000, 30, Some("/b"), 4096, &["parse", "serve"]),
        call(0, 10, Some("/a"), 1024, &["read", "serve"]),
        call(1000, 20, Some("/a"), 2048, &["read", "poll"]),
        call(4000, 100, None, 0, &["read", "serve"]),
        call(3000, 40, Some("/a"), 8192, &["parse", "serve"]),
    ]
}

/// The rows as CSV, without the headings and quotes, and with ` | ` between them.
pub fn rows_of(arguments: &[&str], bytes: &[u8]) -> String {
    let csv = output_for(&[arguments, &["--format", "csv"]].concat(), bytes).replace('"', "");
    csv.lines().skip(1).collect::<Vec<_>>().join(" | ")
}

/// The answer must be the same if each event has a chunk, and so ids, of its own.
fn rows(query: &str) -> String {
    let whole = rows_of(&["query", query], &recording(&[], &calls()));
    let apart = calls().map(|call| recording(&[], &[call])).concat();
    assert_eq!(rows_of(&["query", query], &apart), whole, "{query}");
    whole
}

#[test]
fn conditions() {
    for (condition, sizes) in [
        ("duration > 20ms", "4096 | 8192 | 0"),
        ("0.02s >= duration", "1024 | 2048"),
        ("size BETWEEN 2kB AND 4 KiB", "2048 | 4096"),
        ("path != '/a'", "4096"),
        ("NOT path == \"/a\" OR path IS NULL", "4096 | 0"),
        ("path NOT IN ('/b', '/c') && thread = 'odd'", "2048 | 8192"),
        ("path = '/b' OR size = 0 AND duration < 1s", "4096 | 0"),
        ("eventThread.javaThreadId = 2 AND peer.port = 5432 AND load < 11%", "2048 | 8192"),
        ("stackTrace.topFrame LIKE '%.pars_(int)'", "4096 | 8192"),
        ("stackTrace CONTAINS 'poll' OR stackTrace.frames.method.name LIKE 'x*'", "2048"),
        ("id = 18446744073709551615", "1024"),
        ("size / duration > 200000", "8192"),
        ("startTime >= 3s", "8192 | 0"),
        ("endTime > '2027-01-15T09:00:03.02+01:00'", "8192 | 0"),
        ("-size + 2 * 1024 > 0 AND `size` > 0", "1024"),
    ] {
        assert_eq!(rows(&format!("SELECT size FROM Call WHERE {condition}")), sizes, "{condition}");
    }
}

#[test]
fn aggregates() {
    for (columns, expected) in [
        (
            "COUNT(*), COUNT(path), COUNT(DISTINCT path), COUNT(DISTINCT stackTrace), COUNT(* WHERE size > 2kB)",
            "5,4,2,3,2",
        ),
        ("SUM(size), AVG(size), MIN(path), MAX(duration) / 1ms", "15360,3072.0,/a,100.0"),
        ("MEDIAN(duration), P25(duration), PERCENTILE(duration, 75), P999(size)", "30000000,15000000,70000000,8192.0"),
        ("FIRST(size), LAST(size), LAST(path), DIFF(size), DIFF(startTime)", "1024,0,/a,-1024,4000000000"),
        ("STDDEV(duration), SUM(size WHERE path = '/c'), MAX(load)", "31622776,,0.1"),
        ("SET(path)", "/a | /b"),
        ("SET(stackTrace WHERE size = 0)", "app.Main.read(int) | app.Main.serve(int)"),
    ] {
        assert_eq!(rows(&format!("select {columns} from app.Call")), expected, "{columns}");
    }
    assert_eq!(rows("SELECT COUNT(*), P90(size) FROM Call WHERE size < 0"), "0,");
}

#[test]
fn groups_and_order() {
    for (query, expected) in [
        ("SELECT path, COUNT(*) FROM Call GROUP BY path", ",1 | /a,3 | /b,1"),
        ("SELECT path, COUNT(*) n FROM Call GROUP BY 1 ORDER BY n DESC, path DESC LIMIT 2", "/a,3 | /b,1"),
        ("SELECT thread, SUM(size) AS size FROM Call GROUP BY thread HAVING size > 5kB", "odd,10240"),
        (
            "SELECT stackTrace.topFrame, SHARE(COUNT(*)) FROM Call GROUP BY 1",
            "app.Main.parse(int),0.4 | app.Main.read(int),0.6",
        ),
        ("SELECT COUNT(*) FROM Call GROUP BY BUCKET(startTime, 2s)", "2 | 2 | 1"),
        ("SELECT path FROM Call GROUP BY path HAVING MAX(size) = HIGHEST(MAX(size))", "/a"),
        ("SELECT COALESCE(path, 'none') FROM Call ORDER BY duration DESC LIMIT 2", "none | /a"),
        ("SELECT size FROM app.* WHERE size > 4kB OR Note.size = 'small'", "8192"),
        ("SELECT size FROM Call LIMIT 0", ""),
    ] {
        assert_eq!(rows(query), expected, "{query}");
    }
}

#[test]
fn a_limit_finds_the_same_rows_among_many() {
    let sizes = (0..120_000_u64).map(|number| number * 7919 % 120_011);
    let events: Vec<_> = sizes.clone().map(|size| ("app.Call", json!({"size": size}))).collect();
    let bytes = recording(&[], &events).repeat(2);
    let most = sizes.clone().max().unwrap();
    assert_eq!(
        rows_of(&["query", "SELECT size FROM Call ORDER BY 1 DESC LIMIT 2"], &bytes),
        format!("{most} | {most}")
    );
    assert_eq!(rows_of(&["query", "SELECT size FROM Call LIMIT 3"], &bytes), "0 | 7919 | 15838");
    let total = rows_of(&["query", "SELECT SUM(size), COUNT(DISTINCT size) FROM Call"], &bytes);
    assert_eq!(total, format!("{},120000", 2 * sizes.sum::<u64>()));
}

#[test]
fn a_renamed_thread_stays_one_group() {
    let chunk = |name, at| recording(&[], &[("app.Call", json!({"at": at, "eventThread": thread(name, 1)}))]);
    let bytes = [chunk("before", 0), chunk("after", 1)].concat();
    assert_eq!(rows_of(&["query", "SELECT thread, COUNT(*) FROM Call GROUP BY 1"], &bytes), "after,2");
    assert_eq!(rows_of(&["query", "SELECT thread FROM Call"], &bytes), "before | after");
}

#[test]
fn a_wildcard_has_the_fields_of_every_chunk() {
    let later =
        Schema::from_xml(r#"<Metadata><Event name="later.Note"><Field name="extra" type="int"/></Event></Metadata>"#);
    let bytes = [recording(&[], &[]), recording(&[&later.unwrap()], &[("later.Note", json!({"extra": 7}))])].concat();
    let table: Value =
        serde_json::from_str(&output_for(&["query", "--format=json", "SELECT * FROM Note"], &bytes)).unwrap();
    let note = json!({"startTime": "2027-01-15T08:00:10.000000000Z", "path": null, "size": "large", "extra": null});
    let new = json!({"startTime": "2027-01-15T08:00:00.000000000Z", "path": null, "size": null, "extra": 7});
    assert_eq!(table, json!([new, note, note]));
}

#[test]
fn the_three_formats() {
    let bytes = recording(&[], &calls());
    let answer = |format| {
        let query = "SELECT path, duration AS took, size, id, load, stackTrace [lines 2] FROM Call WHERE size = 1kB";
        output_for(&["query", query, "--format", format], &bytes)
    };
    assert_eq!(
        answer("table"),
        "\
path    took   size                         id   load stackTrace         \n\
---- ------- ------ -------------------------- ------ -------------------\n\
/a   10.0 ms 1.0 kB 18,446,744,073,709,551,615 10.00% app.Main.read(int) \n\
\x20                                                     app.Main.serve(int)\n"
    );
    let frames = ["app.Main.read(int)", "app.Main.serve(int)"];
    assert_eq!(
        serde_json::from_str::<Value>(&answer("JSON")).unwrap(),
        json!([{"path": "/a", "took": 10_000_000, "size": 1024, "id": u64::MAX, "load": 0.1, "stackTrace": frames}])
    );
    assert_eq!(
        answer("csv"),
        "\"path\",\"took\",\"size\",\"id\",\"load\",\"stackTrace\"\n\
         \"/a\",10000000,1024,18446744073709551615,0.1,\"app.Main.read(int)\napp.Main.serve(int)\"\n"
    );
}

#[test]
fn text_stays_text_in_a_spreadsheet() {
    for (text, cell) in [
        ("=1+1", "\"'=1+1\""),
        (" \t@SUM(A1)", "\" \t'@SUM(A1)\""),
        ("-2", "\"'-2\""),
        ("a;+b\n\"=c\",d", "\"a;'+b\n'\"\"=c\"\",d\""),
        ("a=b", "\"a=b\""),
    ] {
        let bytes = recording(&[], &[("app.Call", json!({"path": text, "size": -2}))]);
        let csv = output_for(&["query", "--format", "csv", "SELECT path AS '=x', size FROM Call"], &bytes);
        assert_eq!(csv, format!("\"'=x\",\"size\"\n{cell},-2\n"));
    }
}

#[test]
fn a_mistake_is_shown_at_its_place() {
    let bytes = recording(&[], &calls());
    let deep = format!("SELECT {}1 FROM Call", "(".repeat(500));
    let long = format!("SELECT 1{} FROM Call", "+1".repeat(500));
    for (query, place, message) in [
        ("SELECT pth FROM Call", "pth", "there is no field 'pth'; did you mean 'path'?"),
        (
            "SELECT 'é', thread.javaNmae FROM Call",
            "javaNmae",
            "'thread' has no field 'javaNmae'; did you mean 'javaName'?",
        ),
        ("SELECT peer FROM Call", "peer", "has fields of its own, so name one of them; there are host, port"),
        ("SELECT size FROM Cal", "Cal", "there is no event type 'Cal'; did you mean 'app.Call'?"),
        ("SELECT size FORM Call", "FORM", "expected FROM, found 'FORM'"),
        ("SELECT size FROM Call WERE size > 1", "WERE", "did you mean 'WHERE'?"),
        ("SELECT size FROM Call WHERE duration > 20", "20", "a time needs a unit"),
        ("SELECT size FROM Call WHERE size > 20ms", "20ms", "cannot compare a number with a span of time"),
        ("SELECT size FROM Call WHERE path = NULL", "NULL", "IS NULL"),
        ("SELECT size FROM Call WHERE startTime > 'noon'", "'noon'", "expected an offset"),
        ("SELECT size FROM Call WHERE size", "size", "expected a condition, but this is a number"),
        ("SELECT size FROM Call WHERE COUNT(*) > 1", "COUNT(*)", "an aggregate cannot stand here"),
        ("SELECT SUM(path) FROM Call", "path", "but this is text"),
        ("SELECT CUONT(*) FROM Call", "CUONT", "did you mean 'COUNT'?"),
        ("SELECT path, COUNT(*) FROM Call", "path", "add it to GROUP BY"),
        ("SELECT path\r\nFROM Call ORDER BY 2\r\n", "2", "line 2, column 20: no column has this name or number"),
        ("SELECT SUM(weight) FROM profile.cpu, profile.wall", "weight", "there is no field 'weight'"),
        ("SHOW FIELDS Cal", "Cal", "did you mean 'app.Call'?"),
        (&deep, "(", "nested too deeply"),
        (&long, "1", "nested too deeply"),
    ] {
        let run = run_with(&["query", query, "-"], &bytes);
        let [first, line, carets] = run.err.lines().collect::<Vec<_>>()[..] else { panic!("{query}: {}", run.err) };
        let marked: String =
            line.chars().zip(carets.chars()).filter(|(_, mark)| *mark == '^').map(|(c, _)| c).collect();
        assert!(first.contains(message), "{query}: {first}");
        assert_eq!((run.status, &*run.out, &*marked), (2, "", place), "{query}");
    }
}

#[test]
fn types_and_fields_are_listed() {
    let bytes = recording(&[], &calls());
    assert_eq!(rows_of(&["query", "show events"], &bytes), "app.Call,5 | app.Note,1 | app.Unused,0");
    assert!(rows_of(&["query", "SHOW EVENTS;", "--to", "2s"], &bytes).starts_with("app.Call,2 | app.Note,0"));
    assert!(rows_of(&["query", "SHOW FIELDS Note"], &bytes).ends_with("app.Note,size,String,"));
}

#[test]
fn print_takes_the_same_conditions_and_times() {
    let bytes = calls().map(|call| recording(&[], &[call])).concat();
    let sizes = |arguments: &[&str]| values(&output_for(&[&["print"], arguments].concat(), &bytes), "size").join(", ");
    assert_eq!(sizes(&["--where", "duration > 20ms AND path = '/a'"]), "8.0 kB");
    assert_eq!(sizes(&["--from", "1s", "--to", "3s"]), "2.0 kB, 4.0 kB");
    // In the recording's zone, as `print` shows times.
    assert_eq!(
        sizes(&["--events", "Call", "--from", "10:00:02", "--where", "startTime < '10:00:04'"]),
        "4.0 kB, 8.0 kB"
    );
    assert_eq!(output_for(&["print", "--jsonl", "--where", "size = 0"], &bytes).lines().count(), 1);

    for (arguments, status, message) in [
        (
            &["--where", "durations > 1s"][..],
            2,
            "--where, column 1: there is no field 'durations'; did you mean 'duration'?",
        ),
        (&["--where", "size >"], 2, "expected a field or a value, but the text ends"),
        (&["--from", "30"], 2, "needs a unit"),
        (&["--from", "2s", "--to", "1s"], 1, "--to is earlier than --from"),
    ] {
        let run = run_with(&[&["print", "-"], arguments].concat(), &bytes);
        assert!(run.err.contains(message), "{}", run.err);
        assert_eq!((run.status, &*run.out), (status, ""));
    }
}

#[test]
fn tables_show_and_take_times_in_the_readers_zone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, recording(&[], &calls())).unwrap();
    let mut query = command(&["query", "--from", "3:00:04", "SELECT startTime FROM Call", crate::text(file.path())]);
    let out = query.env("TZ", "EST5").output().unwrap().stdout;
    assert_eq!(String::from_utf8(out).unwrap(), "startTime   \n------------\n03:00:04.000\n");
}

#[test]
fn files_count_as_one_and_a_missing_one_is_reported() {
    let run = run(&["query", "--format=csv", "SELECT COUNT(*) FROM Request", "jdk8.jfr", "missing.jfr", "jdk25.jfr"]);
    assert_eq!((run.status, &*run.out), (1, "\"COUNT(*)\"\n6\n"));
    assert!(run.err.contains("missing.jfr"));
}

#[test]
fn no_defect_stops_a_query() {
    let all: Vec<u8> = defects::all().into_iter().flat_map(|defect| defect.bytes).collect();
    for query in
        ["SELECT * FROM *", "SELECT eventType.name, SET(stackTrace), MAX(endTime), FIRST(thread) FROM * GROUP BY 1"]
    {
        let run = run_with(&["query", "--format=json", query, "-"], &all);
        assert_eq!(run.status, 1, "{}", run.err);
        assert!(serde_json::from_str::<Vec<Value>>(&run.out).unwrap().len() > 1);
    }
}

/// A chunk of `count` events whose `size` runs through 0 to 999 in no order, and whose `path` counts them from `first`.
pub fn many(first: u64, count: u64, extra_field: &str) -> Vec<u8> {
    use jfr_core::schema::{FieldDef, TypeDef};
    use jfr_core::write::Frame;

    let mut writer = Options::default().event_time(Timestamp::from_nanos(START)).open(Vec::new()).unwrap();
    let ty = TypeDef::event("app.Many").stack_trace().field(FieldDef::long("size")).field(FieldDef::string("path"));
    let ty = writer.define(ty.field(FieldDef::long(extra_field))).unwrap();
    let (class, now) = (writer.class("A").unwrap(), writer.now());
    let stacks = ["even", "odd"].map(|name| {
        let method = writer.method(&class, name, "()V").unwrap();
        writer.stack(&[Frame::new(&method, 1)], false).unwrap()
    });
    for nth in first..first + count {
        let event = writer.event(&ty).put(now).put(&stacks[nth as usize % 2]).put(nth * 7 % 1000);
        event.put(&*format!("/{nth:06}")).put(5).commit().unwrap();
    }
    writer.finish().unwrap()
}

#[test]
fn a_result_that_outgrows_memory_keeps_its_values_and_order() {
    // A chunk that spills, between two that do not and that have another field.
    let bytes = [many(0, 10, "a"), many(10, 250_000, "b"), many(250_010, 10, "a")].concat();
    let line = |nth: u64| {
        let (method, extra) =
            (["even", "odd"][nth as usize % 2], if (10..250_010).contains(&nth) { ",5" } else { "5," });
        format!(r#"2027-01-15T08:00:00.000000000Z,"A.{method}()",{},"/{nth:06}",{extra}"#, nth * 7 % 1000)
    };
    let mut order: Vec<u64> = (0..250_020).collect();
    order.sort_by_key(|nth| (nth % 2, std::cmp::Reverse(nth * 7 % 1000)));
    let expected = Vec::from_iter(order.into_iter().map(line));

    let folder = crate::convert::fixture::Folder::new();
    let file = folder.save("many.jfr", &bytes);
    // Without a folder for the temporary file, the rows stay in memory.
    for (limit, temporary) in [(250_020, ""), (200_000, ""), (250_020, "missing")] {
        let query = format!("SELECT * FROM Many ORDER BY stackTrace, size DESC LIMIT {limit}");
        let mut command = command(&["query", "--format", "csv", &query, &file]);
        let csv = String::from_utf8(command.env("TMPDIR", folder.path(temporary)).output().unwrap().stdout).unwrap();
        assert!(csv.lines().skip(1).eq(&expected[..limit]), "{}", &csv[..csv.len().min(400)]);
    }

    let table = run(&["view", "Many", &file]).out;
    let paths =
        table.lines().filter_map(|line| line.split_once('/')).map(|(_, rest)| rest[..6].parse::<u64>().unwrap());
    assert!(paths.take(250_020).eq(0..250_020));
}

#[test]
fn an_offset_among_samples_counts_from_the_start_of_each_file() {
    use crate::convert::fixture::{Chunk, Folder};

    let folder = Folder::new();
    let file = |name, start| {
        let chunk = Chunk::of_jvm(start).samples(1, "A.a").at(start + 3).samples(2, "A.b").at(start + 5);
        folder.save(name, &chunk.samples(4, "A.c").bytes())
    };
    let (first, second) = (file("1.jfr", 0), file("2.jfr", 20));
    let query = "SELECT COUNT(*) AS n FROM profile.cpu WHERE startTime > 4s";
    assert_eq!(run(&["query", "--format", "csv", query, &first, &second]).out, "\"n\"\n8\n");
    assert_eq!(run(&["query", "--format", "csv", "--from", "2s", query, &first]).out, "\"n\"\n4\n");
}

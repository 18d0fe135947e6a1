use jfr_core::schema::Schema;
use jfr_testdata::jdk::{self, succeed};
use serde_json::{Value, json};

use crate::query::{recording, rows_of, stack, thread};
use crate::{command, output_for, run, run_with, text};

/// By their titles. `docs/view.md` says why.
const DIFFERENT: [&str; 5] = [
    "Active Settings",
    "Blocked by System.gc()",
    "Contention by Monitor Address",
    "JDK Agents",
    "Recording Information",
];
/// Which of the rows that tie are within the limit is up to a hash table in the JDK.
const LIMITED: [&str; 3] = ["Java Methods that Execute the Most", "Allocation by", "Longest"];

/// The lines of each table or form of an output, in no order. A title is followed by an empty line and headings, or
/// by its underline.
fn sections(output: &str) -> Vec<(&str, Vec<&str>)> {
    let lines: Vec<&str> = output.lines().collect();
    let is_rule =
        |at: usize| lines.get(at).is_some_and(|line| line.starts_with('-') && line.trim_matches(['-', ' ']).is_empty());
    let is_title = |&at: &usize| {
        let is_table = lines.get(at + 1) == Some(&"")
            && (3..6).any(|down| is_rule(at + down) && !lines[at + 2..at + down].contains(&""));
        let is_form = is_rule(at + 1) && lines.get(at + 2) == Some(&"");
        at > 0
            && lines[at - 1].is_empty()
            && !lines[at].is_empty()
            && (is_table || is_form || lines[at].starts_with("No events"))
    };
    let starts: Vec<usize> = [0].into_iter().chain((0..lines.len()).filter(is_title)).chain([lines.len()]).collect();
    let section = |ends: &[usize]| {
        let (title, mut body) = (lines[ends[0]].trim(), lines[ends[0]..ends[1]].to_vec());
        if DIFFERENT.iter().any(|different| title.contains(different)) {
            return None;
        }
        if LIMITED.iter().any(|limited| title.starts_with(limited)) {
            body.iter_mut().for_each(|line| *line = line.rsplit(' ').next().unwrap());
        }
        body.sort_unstable();
        Some((title, body))
    };
    starts.windows(2).filter_map(section).collect()
}

#[test]
fn fresh_recordings_give_the_jdks_tables() {
    const COMMANDS: [&[&str]; 4] = [
        &["view", "all-views"],
        &["view", "--width", "100", "--truncate", "beginning", "all-events"],
        &["view", "--width", "70", "--cell-height", "3", "InitialSystemProperty"],
        &["view", "types"],
    ];
    let (folder, reference) = (tempfile::tempdir().unwrap(), jdk::newest());
    for jdk in jdk::all().iter().filter(|jdk| jdk.version >= reference.version.min(17)) {
        let file = folder.path().join(format!("varied{}.jfr", jdk.version));
        jdk.run(&["-Xmx200m", "-XX:NativeMemoryTracking=summary"], "Varied", [&file]);
        let ours =
            |arguments: &[&str]| succeed(command(arguments).arg(&file).env("TZ", "America/St_Johns").output().unwrap());
        if reference.version < 25 {
            // Older tools have other views or none, so only the events can be compared.
            let count =
                succeed(reference.jfr(&["print", "--events", "jdk.FileWrite"], &file)).matches("startTime").count();
            assert_eq!(ours(&["view", "--format", "csv", "jdk.FileWrite"]).matches("Z,").count(), count);
            continue;
        }
        for arguments in COMMANDS {
            let (ours, theirs) = (ours(arguments), succeed(reference.jfr(arguments, &file)));
            let (ours, theirs) = (sections(&ours), sections(&theirs));
            assert_eq!(ours.iter().zip(&theirs).find(|(a, b)| a != b), None, "{arguments:?} on JDK {}", jdk.version);
            assert_eq!(ours.len(), theirs.len());
            assert!(ours.len() > 60 || !arguments.iter().any(|word| word.starts_with("all-")));
        }
    }
}

#[test]
fn each_view_is_listed_and_the_query_that_it_shows_can_be_run() {
    let all: Value = serde_json::from_str(&run(&["view", "--format", "json", "all-views", "jdk25.jfr"]).out).unwrap();
    let help = run(&["view", "--help"]).out;
    assert_eq!(all.as_object().unwrap().keys().filter(|name| help.contains(*name)).count(), 83);

    let bytes = samples(&[("jdk.ExecutionSample", sample("a", json!({})))]);
    let verbose = output_for(&["view", "--verbose", "HOT-METHODS"], &bytes);
    assert!(verbose.contains("\n(stackTrace.topFrame) "), "{verbose}");
    let query = &verbose[verbose.find("SELECT").unwrap()..];
    assert_eq!(rows_of(&["query", query], &bytes), "app.Main.a(int),1,1.0");
}

fn samples(events: &[(&str, Value)]) -> Vec<u8> {
    recording(&[Schema::jdk(), Schema::datadog()], events)
}

fn sample(method: &str, mut fields: Value) -> Value {
    fields["stackTrace"] = stack(&[method, "main"]);
    fields
}

fn intervals() -> (&'static str, Value) {
    ("datadog.DatadogProfilerConfig", json!({"cpuInterval": 10, "wallInterval": 50}))
}

#[test]
fn a_mixed_file_counts_each_sample_once_and_cpu_apart_from_wall_time() {
    // The built-in schema also declares async-profiler's events, which does not make the chunk a profiler's.
    let jvm = recording(
        &[Schema::jdk()],
        &[
            ("jdk.ExecutionSample", sample("seenByTheJvm", json!({}))),
            ("jdk.ObjectAllocationSample", sample("seenByTheJvm", json!({"weight": 1000}))),
            ("jdk.JavaMonitorEnter", sample("lock", json!({"duration": 5, "eventThread": thread("main", 1)}))),
        ],
    );
    let object =
        |method, size, weight| sample(method, json!({"objectClass": {"name": "[B"}, "size": size, "weight": weight}));
    let profiler = samples(&[
        intervals(),
        ("datadog.ExecutionSample", sample("light", json!({"weight": 1}))),
        ("datadog.ExecutionSample", sample("heavy", json!({"weight": 3, "at": 5000}))),
        ("datadog.MethodSample", sample("sleep", json!({"weight": 9}))),
        ("datadog.ObjectSample", object("few", 100, 1.0)),
        ("datadog.ObjectSample", object("many", 10, 30.0)),
        ("datadog.HeapLiveObject", object("leak", 10, 2.5)),
        ("jdk.JavaMonitorEnter", sample("lock", json!({"duration": 5, "eventThread": thread("main", 1)}))),
        ("jdk.ThreadPark", sample("park", json!({"duration": 7, "eventThread": thread("main", 1)}))),
    ]);
    let mixed = [&*jvm, &profiler].concat();
    for (view, expected) in [
        ("hot-methods", "app.Main.heavy(int),3,0.75 | app.Main.light(int),1,0.25"),
        ("wall-clock-hot-methods", "app.Main.sleep(int),9,1.0"),
        ("allocation-by-site", "app.Main.many(int),0.75 | app.Main.few(int),0.25"),
        ("allocation-by-class", "byte[],1.0"),
        ("memory-leaks-by-site", "app.Main.leak(int),1,25,1.0"),
        ("contention-by-thread", "main,1,5,5,5"),
    ] {
        assert_eq!(rows_of(&["view", view], &mixed), expected, "{view}");
    }
    assert_eq!(rows_of(&["view", "--to", "1s", "hot-methods"], &mixed), "app.Main.light(int),1,1.0");
    assert_eq!(rows_of(&["view", "hot-methods"], &jvm), "app.Main.seenByTheJvm(int),1,1.0");
    let query = "SELECT COUNT(*), SUM(cpuTime), SUM(wallTime) FROM profile.cpu, profile.wall";
    assert_eq!(rows_of(&["query", query], &mixed), "3,40000000,450000000");
}

#[test]
fn hot_methods_of_a_wall_clock_profile_say_so() {
    let shown = output_for(&["view", "hot-methods"], &samples(&[("datadog.MethodSample", sample("sleep", json!({})))]));
    assert!(shown.contains("(Wall Clock)") && shown.contains("app.Main.sleep(int)"), "{shown}");
}

#[test]
fn endpoints_get_the_samples_of_their_spans() {
    let request =
        |name, root| ("datadog.Endpoint", json!({"endpoint": name, "localRootSpanId": root, "duration": 100 * root}));
    let taken = |ty, root, weight| (ty, sample("work", json!({"localRootSpanId": root, "weight": weight})));
    let cpu = "datadog.ExecutionSample";
    // A request's endpoint is written when it ends, which may be a chunk later.
    let bytes = [
        samples(&[
            intervals(),
            taken(cpu, 1, 1),
            taken(cpu, 2, 2),
            taken(cpu, 3, 1),
            taken(cpu, 0, 9),
            taken("datadog.MethodSample", 3, 2),
        ]),
        samples(&[request("GET /a", 1), request("GET /a", 2), request("GET /b", 3), request("GET /idle", 4)]),
    ];
    assert_eq!(
        rows_of(&["view", "endpoints"], &bytes.concat()),
        "GET /a,2,150,,30000000,0.75, | GET /b,1,300,100000000,10000000,0.25, | GET /idle,1,400,,,,"
    );
}

#[test]
fn scopes_set_wall_against_cpu_time() {
    let scope =
        |name, wall: i64, cpu: i64| ("datadog.Scope", json!({"operationName": name, "duration": wall, "cpuTime": cpu}));
    let bytes =
        samples(&[scope("db", 100, 25), scope("db", 300, i64::MIN), scope("parse", 50, 50), scope("io", 9, i64::MIN)]);
    assert_eq!(
        rows_of(&["view", "scopes"], &bytes),
        "db,2,200,300,300,400,25,0.25 | parse,1,50,50,50,50,50,1.0 | io,1,9,9,9,9,,"
    );
    assert!(output_for(&["view", "all-views"], &bytes).contains("25.00%"));
    assert_eq!(run(&["view", "scopes", "jdk25.jfr"]).out, "\nNo events found for 'Scopes by Operation'.\n");
}

#[test]
fn where_the_jdk_is_wrong() {
    let types = r#"<Metadata>
      <Event name="jdk.SystemGC" id="777" duration="true" stackTrace="true"><Field name="invokedConcurrent" type="boolean"/></Event>
      <Event name="jdk.JavaAgent"><Field name="name" type="string"/></Event>
      <Event name="jdk.IntFlag"><Field name="name" type="string"/><Field name="value" type="int"/></Event>
      <Event name="jdk.IntFlagChanged"><Field name="name" type="string"/><Field name="newValue" type="int"/></Event>
      <Event name="app.FileRead"><Field name="path" type="string"/></Event>
    </Metadata>"#;
    let blocked = |address| {
        ("jdk.JavaMonitorEnter", json!({"address": address, "duration": address, "monitorClass": {"name": "Lock"}}))
    };
    let setting = |at, name, value| ("jdk.ActiveSetting", json!({"at": at, "id": 777, "name": name, "value": value}));
    let bytes = recording(
        &[Schema::jdk(), &Schema::from_xml(types).unwrap()],
        &[
            ("jdk.SystemGC", json!({"stackTrace": stack(&["z", "a"])})),
            ("jdk.JavaAgent", json!({"name": "one"})),
            ("jdk.JavaAgent", json!({"name": "two"})),
            ("jdk.IntFlag", json!({"name": "Flag", "value": 1})),
            ("jdk.IntFlagChanged", json!({"at": 1, "name": "Flag", "newValue": 2})),
            ("app.FileRead", json!({"path": "not the JDK's"})),
            blocked(1),
            blocked(2),
            setting(2, "enabled", "true"),
            setting(1, "enabled", "false"),
            setting(1, "period", "1 s"),
        ],
    );
    for (view, expected) in [
        ("contention-by-address", "2,Lock,0,2 | 1,Lock,0,1"),
        ("jdk-agents", ",,one, | ,,two,"),
        ("jvm-flags", "Flag,2"),
        ("active-settings", "jdk.SystemGC,true,,,1 s,,"),
    ] {
        assert_eq!(rows_of(&["view", view], &bytes), expected, "{view}");
    }
    let shown = output_for(&["view", "blocked-by-system-gc"], &bytes);
    assert!(shown.find("Main.z").unwrap() < shown.find("Main.a").unwrap());
    assert!(rows_of(&["view", "events-by-name"], &bytes).contains("app.FileRead,1 | app.Note,1"));
    assert!(
        output_for(&["view", "file-reads-by-path"], &bytes).ends_with("Missing event found for file-reads-by-path\n")
    );
}

#[test]
fn a_view_without_rows_names_the_first_type_that_is_not_declared() {
    let missing = |ty: &str, view: &str| {
        format!(
            "Can't find event type named '{ty}'. 'SHOW EVENTS' will list available event types.\n\
             Missing event found for {view}\n"
        )
    };
    let types = r#"<Metadata>
      <Event name="jdk.GCPhasePause" label="Pause" duration="true"><Field name="name" type="string"/></Event>
      <Event name="jdk.GCPhasePauseLevel1" duration="true"><Field name="name" type="string"/></Event>
    </Metadata>"#;
    let schemas = [Schema::jdk(), &Schema::from_xml(types).unwrap()];
    let idle = recording(&schemas, &[]);
    for (view, ty) in [
        ("gc", "GarbageCollection"),
        ("gc-pause-phases", "GCPhasePauseLevel2"),
        ("latencies-by-type", "JavaMonitorWait"),
    ] {
        assert_eq!(output_for(&["view", view], &idle), missing(ty, view));
    }
    let json = run_with(&["view", "--format", "json", "gc-pause-phases", "-"], &idle);
    assert_eq!((json.status, serde_json::from_str::<Value>(&json.out).unwrap()), (0, json!([])));
    assert!(json.err.contains("'GCPhasePauseLevel2'"), "{}", json.err);

    let paused = recording(&schemas, &[("jdk.GCPhasePause", json!({"name": "Young", "duration": 5}))]);
    assert!(output_for(&["view", "gc-pause-phases"], &paused).contains("Young"));
}

#[test]
fn a_profilers_recording_is_not_said_to_lack_the_jdks_type() {
    let idle = recording(&[Schema::datadog()], &[]);
    assert_eq!(
        output_for(&["view", "hot-methods"], &idle),
        "\nNo events found for 'Java Methods that Execute the Most'.\n"
    );
    let object = ("datadog.ObjectSample", sample("early", json!({"size": 8, "weight": 1.0})));
    assert_eq!(
        output_for(&["view", "--from", "5s", "allocation-by-site"], &recording(&[Schema::datadog()], &[object])),
        "\nNo events found for 'Allocation by Site'.\n"
    );
}

#[test]
fn a_field_that_none_of_several_types_has_is_null() {
    let types = r#"<Metadata>
      <Event name="jdk.ThreadStart" thread="true"/>
      <Event name="jdk.ThreadEnd" thread="true"/>
    </Metadata>"#;
    let event = |ty, at| (ty, json!({"at": at, "eventThread": thread("main", 1)}));
    let bytes =
        recording(&[&Schema::from_xml(types).unwrap()], &[event("jdk.ThreadStart", 0), event("jdk.ThreadEnd", 2)]);
    assert_eq!(rows_of(&["view", "thread-start"], &bytes), "2027-01-15T08:00:00.000000000Z,,main,2000000");
    let shown = output_for(&["view", "recording"], &bytes);
    assert!(shown.contains("Event Count: 3") && shown.contains("Dump Reason: N/A"), "{shown}");
}

#[test]
fn any_width_and_height_keep_the_columns_straight() {
    let bytes = recording(&[], &[("app.Call", json!({"path": "é😀\n".repeat(9), "stackTrace": stack(&["😀", "b"])}))]);
    for (width, height, mode) in
        [(20, 1, "end"), (31, 2, "beginning"), (42, 1, "beginning"), (63, 3, "end"), (64, 9, "end")]
    {
        let (width, height) = (width.to_string(), height.to_string());
        let shown =
            output_for(&["view", "--width", &width, "--cell-height", &height, "--truncate", mode, "Call"], &bytes);
        let widths: Vec<usize> = shown.lines().skip(3).map(|line| line.encode_utf16().count()).collect();
        assert!(widths.len() > 2 && widths.iter().all(|width| *width == widths[0]), "{shown}");
    }
    assert_eq!(output_for(&["view", "--width", "19", "Call"], &bytes), "\nToo many columns to fit width.\n");
}

#[test]
fn exit_codes() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, status, message) in [
        (&["hot-method", "jdk25.jfr"][..], 1, "no view or event type 'hot-method'; did you mean 'hot-methods'?"),
        (&["Reqest", "jdk25.jfr"], 1, "did you mean 'demo.Request'?"),
        (&["gc", "missing.jfr"], 1, "missing.jfr"),
        (&["gc", text(folder.path())], 1, "holds no recording"),
        (&["--truncate", "middle", "gc", "jdk25.jfr"], 2, "beginning"),
        (&["--format", "csv", "all-views", "jdk25.jfr"], 2, "CSV holds one table"),
    ] {
        let run = run(&[&["view"], arguments].concat());
        assert!(run.err.contains(message), "{}", run.err);
        assert_eq!((run.status, &*run.out), (status, ""));
    }

    // The JDK says nothing of a chunk that is cut short.
    let whole = jfr_testdata::read("jdk25.jfr");
    let run = run_with(&["view", "Request", "-"], &[&whole, &whole[..100]].concat());
    assert!(run.status == 1 && run.out.contains("/checkout") && !run.err.is_empty());
}

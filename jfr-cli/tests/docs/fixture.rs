//! The files that the examples name.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::LazyLock;

use flate2::Compression;
use flate2::write::GzEncoder;
use jfr_testdata::jdk::{self, succeed};
use serde_json::json;
use tempfile::TempDir;

use crate::{JFRTOOL, markdown};

/// Each event type with its category, and its fields as `name:type[:unit]`.
const TYPES: [(&str, &str, &str); 9] = [
    ("app.Request", "App", "path:string"),
    ("datadog.ExecutionSample", "Datadog", "weight:long"),
    ("datadog.ObjectSample", "Datadog", "objectClass:Class size:long:bytes weight:float"),
    ("jdk.CPULoad", "Processor", "machineTotal:float:percentage"),
    ("jdk.GarbageCollection", "GC", "gcId:int"),
    ("jdk.InitialEnvironmentVariable", "Operating System", "key:string value:string"),
    ("jdk.JavaMonitorEnter", "Java Application", "monitorClass:Class"),
    ("jdk.SocketRead", "Java Application", "host:string bytesRead:long:bytes"),
    ("jdk.ThreadStart", "Java Application", "thread:Thread"),
];

/// The names that the examples give to a sound recording.
const NAMES: [&str; 10] = [
    "recording.jfr",
    "run.jfr",
    "profile.jfr",
    "before.jfr",
    "after.jfr",
    "monday.jfr",
    "recordings/a.jfr",
    "build/recordings/a.jfr",
    "main/a.jfr",
    "branch/a.jfr",
];

static FILES: LazyLock<Vec<(&str, Vec<u8>)>> = LazyLock::new(|| {
    let (recording, golden) = recording();
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(&recording).unwrap();
    let packed = packer.finish().unwrap();
    let others = [
        ("recording.jfr.gz", packed.clone()),
        ("tuesday.jfr.gz", packed),
        ("broken.jfr", [&recording, &b"stray"[..]].concat()),
        ("repository/2027_01_02_10_00_00.jfr", recording.clone()),
        ("run.golden", golden.into()),
        ("Store.java", fs::read(markdown::root().join("docs/tour/Store.java")).unwrap()),
        ("app.jar", jar()),
    ];
    NAMES.map(|name| (name, recording.clone())).into_iter().chain(others).collect()
});

/// A new folder with all of them, which also passes for the root of a checkout.
pub fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in FILES.iter() {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    for name in ["docs", "testdata"] {
        symlink(markdown::root().join(name), folder.path().join(name)).unwrap();
    }
    folder
}

/// Three minutes from 10:14, a chunk each, with an event of each type in each second; and its `app.*` snapshot.
fn recording() -> (Vec<u8>, String) {
    let (mut schema, mut minutes) = (String::from("<Metadata>"), [const { String::new() }; 3]);
    for (name, category, fields) in TYPES {
        schema +=
            &format!(r#"<Event name="{name}" category="{category}" duration="true" thread="true" stackTrace="true">"#);
        for field in fields.split(' ').map(|field| Vec::from_iter(field.split(':'))) {
            let unit = field.get(2).map(|unit| format!(r#" contentType="{unit}""#)).unwrap_or_default();
            schema += &format!(r#"<Field name="{}" type="{}"{unit}/>"#, field[0], field[1]);
        }
        schema += "</Event>";
    }
    let method = json!({"type": {"name": "app/Logger"}, "name": "log", "descriptor": "()V"});
    for (second, (name, ..)) in (0..180).flat_map(|second| TYPES.map(|ty| (second, ty))) {
        let mut values = json!({
            "startTime": format!("2027-01-02T10:{}:{:02}Z", 14 + second / 60, second % 60),
            "duration": "PT0.03S",
            "eventThread": {"javaName": (["http-1", "worker-1"][second % 2]), "javaThreadId": 1 + second % 2},
            "stackTrace": {"frames": [{"method": method, "lineNumber": 7, "type": "JIT compiled"}]},
        });
        if name.starts_with("datadog.") {
            values["weight"] = 1.into();
        }
        if name == "datadog.ObjectSample" {
            values["size"] = 4096.into();
        }
        minutes[second / 60] += &format!("{}\n", json!({"type": name, "values": values}));
    }
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("types.xml"), schema + "</Metadata>").unwrap();
    let run = |line: &str| succeed(Command::new(JFRTOOL).args(line.split(' ')).current_dir(&folder).output().unwrap());
    for (minute, events) in minutes.iter().enumerate() {
        fs::write(folder.path().join("events.jsonl"), events).unwrap();
        run(&format!("write --schema types.xml events.jsonl --output {minute}.jfr"));
    }
    run("merge 0.jfr 1.jfr 2.jfr --output out.jfr");
    (fs::read(folder.path().join("out.jfr")).unwrap(), run("snapshot --events app.* out.jfr"))
}

fn jar() -> Vec<u8> {
    let folder = TempDir::new().unwrap();
    let run = |program, arguments: &[&str]| {
        succeed(jdk::newest().command(program).args(arguments).current_dir(&folder).output().unwrap())
    };
    run("javac", &["-d", ".", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/docs/App.java")]);
    run("jar", &["cfe", "app.jar", "App", "App.class"]);
    fs::read(folder.path().join("app.jar")).unwrap()
}

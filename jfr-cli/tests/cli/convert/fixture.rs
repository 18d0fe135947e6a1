//! Recordings with known samples, in the shapes that each producer writes.

use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{run_with, text};

/// Each type with its fields after `startTime`, `eventThread` and `stackTrace`.
const TYPES: [(&str, &str); 23] = [
    ("jdk.ExecutionSample", "state:ThreadState"),
    ("jdk.NativeMethodSample", "state:ThreadState"),
    ("jdk.CPUTimeSample", "samplingPeriod:long:nanos"),
    ("jdk.ObjectAllocationSample", "objectClass:Class weight:long"),
    ("jdk.ObjectAllocationInNewTLAB", "objectClass:Class allocationSize:long tlabSize:long"),
    ("jdk.ObjectAllocationOutsideTLAB", "objectClass:Class allocationSize:long"),
    ("jdk.OldObjectSample", "objectSize:long"),
    ("jdk.JavaMonitorEnter", "monitorClass:Class"),
    ("jdk.ThreadPark", "parkedClass:Class"),
    ("jdk.ActiveSetting", "id:long name:string value:string"),
    ("jdk.JVMInformation", "jvmStartTime:long pid:long"),
    ("datadog.ExecutionSample", "state:ThreadState weight:long spanId:long localRootSpanId:long"),
    ("datadog.MethodSample", "state:ThreadState weight:long spanId:long localRootSpanId:long"),
    ("datadog.ObjectSample", "objectClass:Class size:long weight:float"),
    ("datadog.HeapLiveObject", "objectClass:Class size:long weight:float"),
    ("datadog.NativeMemoryAllocation", "address:long size:long weight:float"),
    ("datadog.NativeMemoryFree", "address:long"),
    ("datadog.Endpoint", "endpoint:string localRootSpanId:long"),
    ("datadog.ProfilerSetting", "name:string value:string unit:string"),
    ("datadog.DatadogProfilerConfig", "cpuInterval:long:millis wallInterval:long:millis"),
    ("profiler.WallClockSample", "state:ThreadState samples:int"),
    ("profiler.Malloc", "address:long size:long"),
    ("profiler.Free", "address:long"),
];

/// The type id of `jdk.ExecutionSample` in settings.
const SAMPLE_ID: usize = 100;

/// One chunk. Its events are a millisecond apart.
pub struct Chunk {
    is_profiler: bool,
    millis: u32,
    thread: String,
    lines: String,
}

impl Chunk {
    /// Written by the JVM's own recorder, from this second on.
    pub fn of_jvm(second: u32) -> Self {
        Self { is_profiler: false, millis: second * 1000, thread: "main".into(), lines: String::new() }
    }

    pub fn of_profiler(second: u32) -> Self {
        Self { is_profiler: true, ..Self::of_jvm(second) }
    }

    pub fn at(self, second: u32) -> Self {
        Self { millis: second * 1000, ..self }
    }

    pub fn thread(self, name: &str) -> Self {
        Self { thread: name.into(), ..self }
    }

    /// `stack` has frames such as `a/App.run:12` from the root on, with spaces between them. Native ones have no dot.
    pub fn event(mut self, ty: &str, stack: &str, mut values: Value) -> Self {
        let frame = |frame: &str| {
            let (name, line) = frame.split_once(':').map_or((frame, 0), |(name, line)| (name, line.parse().unwrap()));
            let (class, name) = name.rsplit_once('.').unwrap_or(("", name));
            let ty = if class.is_empty() { "Native" } else { "JIT compiled" };
            let method = json!({"type": {"name": class}, "name": name, "descriptor": "()V"});
            json!({"method": method, "lineNumber": line, "type": ty})
        };
        let (minute, millis) = (self.millis / 60_000, self.millis % 60_000);
        values["startTime"] = format!("2027-01-02T03:{minute:02}:{:02}.{:03}Z", millis / 1000, millis % 1000).into();
        let id = self.thread.len();
        values["eventThread"] = json!({"javaName": self.thread, "javaThreadId": id, "osThreadId": 100 + id});
        if !stack.is_empty() {
            values["stackTrace"] = json!({"truncated": false, "frames": Vec::from_iter(stack.rsplit(' ').map(frame))});
        }
        self.lines += &format!("{}\n", json!({"type": ty, "values": values}));
        self.millis += 1;
        self
    }

    pub fn samples(self, count: usize, stack: &str) -> Self {
        (0..count).fold(self, |chunk, _| chunk.event("jdk.ExecutionSample", stack, json!({"state": "STATE_RUNNABLE"})))
    }

    pub fn setting(self, name: &str, value: &str) -> Self {
        self.event("jdk.ActiveSetting", "", json!({"id": SAMPLE_ID, "name": name, "value": value}))
    }

    pub fn process(self, pid: i64, start_millis: i64) -> Self {
        self.event("jdk.JVMInformation", "", json!({"pid": pid, "jvmStartTime": start_millis}))
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut schema = String::from("<Metadata>");
        if self.is_profiler {
            schema += r#"<Type name="profiler.types.LogLevel"><Field name="name" type="string"/></Type>"#;
        }
        let types = TYPES.iter().filter(|(name, _)| self.is_profiler || name.starts_with("jdk."));
        for ((name, fields), id) in types.zip(SAMPLE_ID..) {
            schema += &format!(r#"<Event name="{name}" id="{id}" duration="true" thread="true" stackTrace="true">"#);
            for field in fields.split(' ').map(|field| Vec::from_iter(field.split(':'))) {
                let unit = field.get(2).map(|unit| format!(r#" contentType="{unit}""#)).unwrap_or_default();
                schema += &format!(r#"<Field name="{}" type="{}"{unit}/>"#, field[0], field[1]);
            }
            schema += "</Event>";
        }
        written(&(schema + "</Metadata>"), &self.lines)
    }
}

/// What `jfrtool write` makes of a schema and events.
pub fn written(schema: &str, lines: &str) -> Vec<u8> {
    let folder = Folder::new();
    let (schema, output) = (folder.save("types.xml", schema.as_bytes()), folder.path("out.jfr"));
    let run = run_with(&["write", "--schema", &schema, "-", "--output", &output], lines.as_bytes());
    assert_eq!((run.status, run.err.as_str()), (0, ""));
    std::fs::read(output).unwrap()
}

pub fn joined(chunks: &[Chunk]) -> Vec<u8> {
    chunks.iter().flat_map(Chunk::bytes).collect()
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        text(&self.0.path().join(name)).into()
    }

    /// Returns the path.
    pub fn save(&self, name: &str, bytes: &[u8]) -> String {
        let path = PathBuf::from(self.path(name));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
        self.path(name)
    }
}

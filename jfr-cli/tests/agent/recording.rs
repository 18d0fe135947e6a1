//! A recording as the tests look at it.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use jfr_core::{Event, Reader};

#[derive(Debug, Default)]
pub struct Stack {
    /// `Class.method`, or the name of a native function; innermost first.
    pub frames: Vec<String>,
    pub lines: Vec<Option<u32>>,
    pub kinds: Vec<String>,
    pub is_truncated: bool,
}

#[derive(Debug)]
pub struct Sample {
    /// The type's name without its prefix.
    pub kind: String,
    pub thread: String,
    /// Only for a virtual thread.
    pub carrier: Option<String>,
    pub stack: Rc<Stack>,
    pub nanos: f64,
    /// Numbers, texts, and the names of classes and threads.
    pub fields: HashMap<String, String>,
}

impl Sample {
    pub fn has(&self, frame: &str) -> bool {
        self.stack.frames.iter().any(|own| own == frame)
    }

    pub fn text(&self, field: &str) -> &str {
        self.fields.get(field).map_or("", String::as_str)
    }

    #[track_caller]
    pub fn number(&self, field: &str) -> f64 {
        self.text(field).parse().unwrap_or_else(|_| panic!("no {field} in {self:?}"))
    }

    pub fn bytes(&self) -> f64 {
        self.number("size") * self.number("weight")
    }
}

pub struct Recording {
    pub samples: Vec<Sample>,
    pub chunks: usize,
    pub printed: String,
}

#[track_caller]
pub fn assert_valid(path: &Path) {
    let verdict = crate::jfrtool().args(["validate", "--strict"]).arg(path).output().unwrap();
    assert!(
        verdict.status.success(),
        "{}{}",
        String::from_utf8_lossy(&verdict.stdout),
        String::from_utf8_lossy(&verdict.stderr)
    );
}

impl Recording {
    #[track_caller]
    pub fn read(path: &Path) -> Self {
        assert_valid(path);
        let mut recording = Self { samples: Vec::new(), chunks: 0, printed: String::new() };
        for chunk in Reader::open(path).unwrap().map(Result::unwrap) {
            let mut stacks = HashMap::new();
            for event in chunk.events().map(Result::unwrap) {
                let id = event.ty().field("stackTrace").and_then(|field| event.reference(field));
                recording
                    .samples
                    .push(sample(&event, Rc::clone(stacks.entry(id).or_insert_with(|| stack(&event).into()))));
            }
            recording.chunks += 1;
        }
        recording
    }

    pub fn with_output(self, printed: String) -> Self {
        Self { printed, ..self }
    }

    pub fn of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Sample> + Clone {
        self.samples.iter().filter(move |sample| sample.kind == kind)
    }

    /// The CPU samples with a frame, of which there must be some.
    #[track_caller]
    pub fn under(&self, frame: &str) -> Vec<&Sample> {
        let samples: Vec<_> = self.of("ExecutionSample").filter(|sample| sample.has(frame)).collect();
        assert!(!samples.is_empty(), "no sample has {frame}");
        samples
    }

    /// The last value of one of the agent's counters.
    pub fn counter(&self, name: &str) -> f64 {
        self.of("ProfilerCounter")
            .filter(|counter| counter.text("name") == name)
            .last()
            .map_or(0.0, |counter| counter.number("count"))
    }

    /// A number that the program printed as `name=value`.
    #[track_caller]
    pub fn figure(&self, name: &str) -> f64 {
        let value = self.printed.split_whitespace().find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        value.unwrap_or_else(|| panic!("no {name} in {}", self.printed)).parse().unwrap()
    }
}

pub fn weight<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> f64 {
    samples.into_iter().map(|sample| sample.number("weight")).sum()
}

/// Asserts that at least this share of the samples is good, and shows one that is not.
#[track_caller]
pub fn assert_share(samples: &[&Sample], least: f64, is_good: impl Fn(&Sample) -> bool) {
    let bad: Vec<_> = samples.iter().filter(|sample| !is_good(sample)).collect();
    assert!(
        !samples.is_empty() && bad.len() as f64 <= (1.0 - least) * samples.len() as f64,
        "{} of {} are like {:?}",
        bad.len(),
        samples.len(),
        bad.first()
    );
}

fn stack(event: &Event<'_>) -> Stack {
    let Some(trace) = event.stack_trace() else { return Stack::default() };
    let name = |method: jfr_core::read::Method<'_>| {
        format!("{}.{}", method.class().unwrap().java_name().unwrap(), method.name().unwrap())
    };
    Stack {
        frames: trace.frames().map(|frame| name(frame.method().unwrap()).trim_start_matches('.').into()).collect(),
        lines: trace.frames().map(|frame| frame.line()).collect(),
        kinds: trace.frames().map(|frame| frame.kind().unwrap().to_string()).collect(),
        is_truncated: trace.is_truncated(),
    }
}

fn sample(event: &Event<'_>, stack: Rc<Stack>) -> Sample {
    let text = |name: &str| {
        let value = event.get(name)?;
        let inner = |field| event.get_path(&format!("{name}.{field}"))?.as_text();
        let text = value.as_text().or_else(|| inner("name")).or_else(|| inner("javaName")).map(|text| text.to_string());
        text.or_else(|| Some(value.as_i64()?.to_string())).or_else(|| Some(value.as_f64()?.to_string()))
    };
    let thread = event.thread();
    Sample {
        kind: event.ty().simple_name().into(),
        thread: thread.and_then(|thread| thread.name()).map(|name| name.to_string()).unwrap_or_default(),
        carrier: thread.filter(|thread| thread.is_virtual()).map(|thread| thread.os_name().unwrap().to_string()),
        stack,
        nanos: event.duration().as_nanos() as f64,
        fields: event
            .ty()
            .fields()
            .iter()
            .filter_map(|field| Some((field.name().into(), text(field.name())?)))
            .collect(),
    }
}

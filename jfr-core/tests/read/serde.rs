use std::time::{Duration, SystemTime};

use jfr_core::model::{ConstantId, Timespan, Timestamp};
use jfr_testdata::assemble::Chunk;
use jfr_testdata::fields;
use serde::Deserialize;

use crate::only_chunk;

#[test]
fn nested_structs_borrow_and_follow_references() {
    #[derive(Deserialize)]
    struct Sample<'a> {
        start_time: SystemTime,
        #[serde(rename = "eventThread")]
        thread: ConstantId,
        #[serde(borrow)]
        stack_trace: Option<Stack<'a>>,
        absent: Option<u8>,
    }
    #[derive(Deserialize)]
    struct Stack<'a> {
        #[serde(borrow)]
        frames: Vec<Frame<'a>>,
    }
    #[derive(Deserialize)]
    struct Frame<'a> {
        #[serde(alias = "line")]
        line_number: u32,
        #[serde(borrow)]
        method: Method<'a>,
        r#type: Kind,
    }
    #[derive(Deserialize)]
    struct Method<'a> {
        name: &'a str,
    }
    #[derive(Deserialize, Debug, PartialEq, Clone, Copy)]
    enum Kind {
        Inlined,
    }

    let chunk = only_chunk(Chunk::at(0).bytes());
    let sample: Sample = chunk.events_as("test.Sample").next().unwrap().unwrap();
    assert_eq!(sample.start_time, SystemTime::UNIX_EPOCH + Duration::from_millis(1_800_000_000_001));
    assert_eq!((sample.thread, sample.absent), (ConstantId(1), None));
    let frames: Vec<_> =
        sample.stack_trace.unwrap().frames.iter().map(|f| (f.method.name, f.line_number, f.r#type)).collect();
    assert_eq!(frames, [("add", 10, Kind::Inlined), ("run", 20, Kind::Inlined)]);
}

#[test]
fn times_and_unsigned_numbers() {
    #[derive(Deserialize, Debug, PartialEq)]
    struct Probe {
        start_time: Timestamp,
        wait: Duration,
        back: Timespan,
        never: Option<Duration>,
        all_ones: u64,
    }
    let mut chunk = Chunk::at(0);
    let declared = "long wait @Timespan=SECONDS, int back @Timespan=MILLISECONDS, long never @Timespan=TICKS, long allOnes @Unsigned";
    chunk.probe(declared, fields![3, -2, i64::MIN, -1i64]);
    let expected = Probe {
        start_time: Timestamp::from_nanos(1_800_000_000_004_000_000),
        wait: Duration::from_secs(3),
        back: Timespan::from_nanos(-2_000_000),
        never: None,
        all_ones: u64::MAX,
    };
    assert_eq!(only_chunk(chunk.bytes()).events_as::<Probe>("test.Probe").next().unwrap().unwrap(), expected);
}

#[test]
fn a_mismatch_names_the_type_and_the_field() {
    #[derive(Deserialize, Debug)]
    #[expect(dead_code)]
    struct Note {
        text: i32,
    }
    let error =
        only_chunk(Chunk::at(0).bytes()).events_as::<Note>("test.Note").next().unwrap().unwrap_err().to_string();
    assert!(
        error.starts_with("chunk 0, offset ")
            && error.ends_with("test.Note: text: invalid type: string \"hello\", expected i32"),
        "{error}"
    );
}

#[test]
fn a_loop_of_constants_ends_in_null() {
    let mut chunk = Chunk::at(0);
    chunk.constant("ClassLoader", 1, fields![1, 7]);
    chunk.probe("Class* class", fields![1]);
    let probe: serde_json::Value = only_chunk(chunk.bytes()).events_as("test.Probe").next().unwrap().unwrap();
    assert_eq!(probe["class"]["classLoader"], serde_json::json!({"type": null, "name": "app"}));
}

#[test]
fn an_endless_chain_of_constants_is_refused() {
    let mut chunk = Chunk::at(0);
    chunk.declare("test.Link", "Link* next, int other");
    chunk.pool("Link").extend((1..5000i64).map(|id| (id, fields![id + 1, 0])));
    chunk.probe("Link* first", fields![1]);
    let error = only_chunk(chunk.bytes()).events_as::<serde_json::Value>("test.Probe").next().unwrap().unwrap_err();
    assert!(matches!(error.kind(), jfr_core::ErrorKind::Limit(_)), "{error}");
}

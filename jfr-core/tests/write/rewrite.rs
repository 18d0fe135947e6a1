//! The rewrite pass.

use std::fmt::Write;
use std::sync::Arc;

use jfr_core::model::{Field, Metadata, Ticks, Type, Unit};
use jfr_core::rewrite::{Edit, Filter, Outcome, Replacement, Replacer, Rewriter};
use jfr_core::schema::TypeDef;
use jfr_core::write::{ClassInfo, Frame};
use jfr_core::{Chunk, Event, Object, Reader, Value};
use jfr_testdata::assemble::{Chunk as Assembled, V, raw};
use jfr_testdata::fields;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{define_sample, each_event, options, sample, samples};

fn rewrite(recording: &[u8], edit: impl Edit) -> (Vec<u8>, Outcome) {
    let mut rewriter = Rewriter::new(Vec::new(), edit);
    Reader::from_bytes(recording.to_vec()).unwrap().for_each(|chunk| rewriter.add(&chunk.unwrap()).unwrap());
    rewriter.finish().unwrap()
}

fn three_samples() -> Vec<u8> {
    let mut writer = options().open(Vec::new()).unwrap();
    let ty = define_sample(&mut writer).unwrap();
    [1001, 2002, 3003].into_iter().for_each(|number| sample(&mut writer, &ty, number).unwrap());
    writer.finish().unwrap()
}

fn mentions(recording: &[u8], text: &str) -> bool {
    recording.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn the_constants_of_dropped_events_are_gone() {
    struct Odd;
    impl Edit for Odd {
        fn filter<'a>(&'a self, _: &'a Chunk) -> Option<Filter<'a>> {
            Some(Box::new(|event| event.get("number").unwrap().as_i64().unwrap() % 2 == 1))
        }
    }
    let (recording, outcome) = rewrite(&three_samples(), Odd);
    assert_eq!((samples(&recording), outcome.events), (vec![1001, 3003], 2));
    assert!(mentions(&recording, "m1001") && !mentions(&recording, "m2002"));
}

#[test]
fn values_in_constants_can_be_replaced() {
    struct Hide;
    impl Edit for Hide {
        fn replacer(&self, _: &Metadata, _: &Field) -> Option<Replacer> {
            Some(Arc::new(|value| Some(Replacement::Text(value.as_text()?.to_string().replace("shop", "hidden")))))
        }
    }
    let (recording, _) = rewrite(&three_samples(), Hide);
    assert_eq!(samples(&recording), [1001, 2002, 3003]);
    assert!(mentions(&recording, "hidden/Cart") && !mentions(&recording, "shop"));
}

#[test]
fn chunks_of_five_jvms_become_one_recording_on_one_clock() {
    struct Requests;
    impl Edit for Requests {
        fn keeps_type(&self, ty: &Type) -> bool {
            ty.name() == "demo.Request"
        }
    }
    let describe = |event: Event<'_>| {
        let thread = event.thread().unwrap().name().unwrap().to_string();
        (event.start_time(), event.duration(), thread, event.stack_trace().unwrap().frames().count())
    };
    let joined = jfr_testdata::RECORDINGS.map(jfr_testdata::read).concat();
    let mut expected = Vec::new();
    for chunk in Reader::from_bytes(joined.clone()).unwrap() {
        expected.extend(chunk.unwrap().events().of_types(|ty| Requests.keeps_type(ty)).map(|e| describe(e.unwrap())));
    }
    assert_eq!(expected.len(), 15);
    assert_eq!(each_event(&rewrite(&joined, Requests).0, describe), expected);
}

/// Every value, with times as times and without ids.
fn spell(object: Object<'_>, out: &mut String) {
    for (field, value) in object.fields() {
        match (value, field.unit()) {
            (Value::Object(inner), _) => spell(inner, out),
            (Value::Array(array), _) => array.iter().for_each(|item| spell(item.as_object().unwrap(), out)),
            (_, Some(Unit::Timestamp(_))) => write!(out, "{:?} ", object.timestamp(field)).unwrap(),
            (_, Some(Unit::Timespan(_))) => write!(out, "{:?} ", object.timespan(field)).unwrap(),
            _ => write!(out, "{value:?} ").unwrap(),
        }
    }
}

fn spelled(recording: &[u8]) -> Vec<String> {
    let chunks: Vec<Chunk> = Reader::from_bytes(recording.to_vec()).unwrap().map(Result::unwrap).collect();
    let spelled = |event: Event<'_>| {
        let mut out = format!("{} ", event.name());
        spell(*event, &mut out);
        out
    };
    chunks.iter().flat_map(Chunk::events).map(|event| spelled(event.unwrap())).collect()
}

/// A replacer for numbers, though it changes none, sends every event value by value through the encoder.
struct Decoding;

impl Edit for Decoding {
    fn replacer(&self, _: &Metadata, _: &Field) -> Option<Replacer> {
        Some(Arc::new(|_| None))
    }
}

#[track_caller]
fn assert_values_stay(recording: &[u8]) {
    for (rewritten, outcome) in [rewrite(recording, ()), rewrite(recording, Decoding)] {
        crate::chunks(&rewritten);
        assert_eq!(spelled(&rewritten), spelled(recording));
        assert_eq!((outcome.dropped.len(), outcome.mended.len()), (0, 0), "{outcome:?}");
    }
}

/// Few ids with many meanings, and the encodings at which a fast path could stumble.
fn arbitrary_chunk(second: i64) -> impl Strategy<Value = Vec<u8>> {
    let id = || select(vec![0, 1, 2, 127, 128, 1 << 20, 1 << 43, 1 << 57, -2]);
    let line = select(vec![&[7u8][..], &[0xff, 0xff, 0xff, 0xff, 0x0f], &[0xff; 9], &[0x87, 0x80, 0]]);
    let text = select(vec![&[0u8][..], &[1], &[3, 0], &[2, 1], &[2, 9], &[4, 1, 0xe9, 1], &[5, 1, 0xe9], &[3, 1, 65]]);
    let clock = (select(vec![1_000_000_000, 2_500_000_000]), select(vec![0, 150, 77_000_000]));
    let events = vec((0..3usize, line, text), 1..6);
    ((id(), id(), id(), id()), 2..5i64, clock, events).prop_map(
        move |((stack, method, kind, thread), name, clock, events)| {
            let mut chunk = Assembled::at(second);
            (chunk.ticks_per_second, chunk.start_ticks) = (clock.0, chunk.start_ticks + clock.1);
            chunk.constant("String", 1, format!("pooled {name}").as_str());
            chunk.constant("FrameType", kind, ["Interpreted", "Native"][name as usize % 2]);
            chunk.constant("Thread", thread, fields!["os", 600 + name, "other", name]);
            chunk.constant("Method", method, fields![1i64, name, 5i64, 1, false]);
            for (nth, (choice, line, text)) in (1..).zip(&events) {
                let frames = vec![fields![method, raw(line), 3, kind], fields![method, 4, raw(line), kind]];
                chunk.constant("StackTrace", stack, fields![false, V::Array(frames)]);
                let start = chunk.start_ticks + 1000 * nth;
                chunk.event("Sample", fields![start, [thread, 1, 99][*choice], [stack, 99, 1][*choice]]);
                chunk.event("Call", fields![start, 2500 * nth, thread, raw(line)]);
                chunk.event("Note", fields![start, raw(text)]);
            }
            chunk.bytes()
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

    #[test]
    fn values_stay_whether_bytes_are_kept_patched_or_decoded(chunks in [0, 1, 2].map(arbitrary_chunk)) {
        assert_values_stay(&chunks.concat());
    }
}

#[test]
fn chunks_that_threads_share_keep_their_events_in_order() {
    let large = |first: i64| {
        let mut writer = options().open(Vec::new()).unwrap();
        let ty = define_sample(&mut writer).unwrap();
        (first..first + 30_000).for_each(|number| sample(&mut writer, &ty, number).unwrap());
        writer.finish().unwrap()
    };
    let joined = [large(0), large(30_000)].concat();
    let rewritten = rewrite(&joined, ()).0;
    assert!(joined.len() > 2 << 20);
    assert_eq!(samples(&rewritten), (0..60_000).collect::<Vec<_>>());
    assert!(rewritten == rewrite(&joined, ()).0);
}

#[test]
fn a_garbled_event_brings_in_no_constant() {
    struct Strict;
    impl Edit for Strict {
        fn keeps_doubtful(&self, _: &Event<'_>) -> bool {
            false
        }
    }
    let mut chunk = Assembled::at(0);
    chunk.constant("Thread", 2, fields!["os", 600i64, "private", 2i64]);
    chunk.event("Sample", fields![5i64, 2i64, 1i64, raw(&[9])]);
    chunk.event("Note", fields![6i64, "x".repeat(100).as_str()]);
    let (rewritten, outcome) = rewrite(&chunk.bytes(), Strict);
    assert_eq!((outcome.events, mentions(&rewritten, "private")), (4, false));
}

#[test]
fn a_string_that_is_declared_as_pooled_gets_its_tag() {
    let mut chunk = Assembled::at(0);
    chunk.constant("String", 1, "pooled");
    chunk.probe("String* text", fields![1i64]);
    chunk.event("Note", fields![6i64, "x".repeat(100).as_str()]);
    assert_values_stay(&chunk.bytes());
}

/// A file for each list, with a sample whose frames have those methods. Each gives ids in the order of its frames.
fn files_with(stacks: &[&[(ClassInfo<'_>, &str, &str)]]) -> Vec<u8> {
    let file = |methods: &&[(ClassInfo<'_>, &str, &str)]| {
        let mut writer = options().open(Vec::new()).unwrap();
        let ty = writer.define(TypeDef::event("app.Sample").stack_trace()).unwrap();
        let mut method = |&(class, name, descriptor): &(ClassInfo<'_>, &str, &str)| {
            let class = writer.class(class).unwrap();
            writer.method(&class, name, descriptor).unwrap()
        };
        let methods: Vec<_> = methods.iter().map(&mut method).collect();
        let stack = writer.stack(&Vec::from_iter(methods.iter().map(|method| Frame::new(method, 1))), false).unwrap();
        writer.event(&ty).put(Ticks(5)).put(&stack).commit().unwrap();
        writer.finish().unwrap()
    };
    stacks.iter().flat_map(file).collect()
}

#[test]
fn a_method_of_an_earlier_chunk_stands_only_for_its_equals() {
    let class = |name, loader, modifiers| ClassInfo { name, loader, modifiers };
    let usual = (class("a/A", Some("app"), 1), "run", "()V");
    let others = [
        (class("a/B", Some("app"), 1), "run", "()V"),
        (class("a/A", Some("web"), 1), "run", "()V"),
        (class("a/A", None, 1), "run", "()V"),
        (class("a/A", Some("app"), 0), "run", "()V"),
        (usual.0, "ran", "()V"),
        (usual.0, "run", "()I"),
        (usual.0, "", "()V"),
    ];
    for other in others {
        assert_values_stay(&files_with(&[&[usual], &[other], &[other, usual], &[usual, other]]));
    }
}

#[test]
fn equal_methods_of_small_chunks_share_an_id() {
    let [a, b] = ["a", "b"].map(|name| (ClassInfo::from("a/A"), name, "()V"));
    let ids = each_event(&rewrite(&files_with(&[&[a, b], &[b, a]]), ()).0, |event| {
        Vec::from_iter(event.stack_trace().unwrap().frames().map(|frame| frame.method().unwrap().id().unwrap().0))
    });
    assert_eq!(ids, [[1, 2], [2, 1]]);
}

#[test]
fn a_mend_counts_in_each_chunk_that_needs_it() {
    let broken = |second| {
        let mut chunk = Assembled::at(second);
        chunk.constant("Method", 1, fields![1i64, 2i64, 2i64, 1, false]);
        chunk.bytes()
    };
    let mended =
        |chunks| rewrite(&(0..chunks).flat_map(broken).collect::<Vec<_>>(), ()).1.mended.into_values().sum::<u64>();
    assert_eq!([1, 3].map(mended), [1, 3]);
}

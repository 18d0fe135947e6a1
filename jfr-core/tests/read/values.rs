use jfr_core::model::{Timespan, Timestamp, TimestampUnit, Unit};
use jfr_core::read::Stored;
use jfr_core::{Event, Reader, Value};
use jfr_testdata::assemble::{Chunk, SECOND, V, raw, stack};
use jfr_testdata::{RECORDINGS, fields};

use crate::only_chunk;

fn probe(edit: impl FnOnce(&mut Chunk), check: impl FnOnce(Event<'_>)) {
    let mut chunk = Chunk::at(0);
    edit(&mut chunk);
    check(only_chunk(chunk.bytes()).events().last().unwrap().unwrap());
}

fn texts(event: Event<'_>) -> Vec<Option<String>> {
    event.fields().skip(1).map(|(_, value)| value.as_text().map(|text| text.to_string())).collect()
}

#[test]
fn typed_views_in_both_integer_encodings() {
    for fixed_width in [false, true] {
        let chunk = only_chunk(Chunk { fixed_width, ..Chunk::at(0) }.bytes());
        let [sample, call, note] = chunk.events().map(Result::unwrap).collect::<Vec<_>>()[..] else { panic!() };
        let thread = sample.thread().unwrap();
        assert_eq!(
            (thread.name().unwrap().to_string(), thread.java_id(), thread.os_id()),
            ("main".into(), Some(1), Some(500))
        );
        let frames = sample.stack_trace().unwrap().frames().map(|frame| {
            let method = frame.method().unwrap();
            let class = method.class().unwrap();
            let (loader, line) = (class.loader().unwrap().name().unwrap(), frame.line().unwrap());
            format!(
                "{loader} {}.{}:{line} {}",
                class.java_name().unwrap(),
                method.name().unwrap(),
                frame.kind().unwrap()
            )
        });
        assert_eq!(frames.collect::<Vec<_>>(), ["app shop.Cart.add:10 Inlined", "app shop.Cart.run:20 Inlined"]);
        assert_eq!(call.start_time(), Timestamp::from_nanos(1_800_000_000_002_000_000));
        assert_eq!((call.duration(), note.duration()), (Timespan::from_nanos(500_000), Timespan::ZERO));
        assert_eq!(call.get_path("eventThread.osName").unwrap().as_text().unwrap(), "os-main");
        assert!(call.get("missing").is_none());
    }
}

#[test]
fn every_string_encoding() {
    let edit = |c: &mut Chunk| {
        c.constant("String", 9, "pooled");
        let chars = raw(&[4, 3, 0xe5, 1, 0xbd, 0xb0, 3, 0x80, 0xbc, 3]);
        let values = fields![raw(&[0]), "", raw(&[2, 9]), "å€", chars, raw(&[5, 2, 0xc3, 0xa5]), 9];
        c.probe("String a, String b, String c, String d, String e, String f, String* g", values);
    };
    let expected = [None, Some(""), Some("pooled"), Some("å€"), Some("å😀"), Some("Ã¥"), Some("pooled")];
    probe(edit, |event| assert_eq!(texts(event), expected.map(|text| text.map(String::from))));
}

#[test]
fn malformed_utf8_is_replaced_as_java_does_it() {
    let modified_emoji = raw(&[3, 8, 0xed, 0xa0, 0xbd, 0xed, 0xb8, 0x80, 0xc0, 0x80]);
    probe(|c| c.probe("String text", modified_emoji), |event| assert_eq!(texts(event), [Some("\u{fffd}".repeat(4))]));
}

#[test]
fn integers_keep_their_low_bits() {
    let values = fields![raw(&[0x80]), -2i64, -3, -4i64, i64::MIN, 0x20ac, -1];
    let edit = |c: &mut Chunk| c.probe("byte a, short b, int c, int d, long e, char f, int g @Unsigned", values);
    probe(edit, |event| {
        let numbers: Vec<_> =
            event.fields().skip(1).map(|(field, value)| value.as_integer_of(field).unwrap()).collect();
        assert_eq!(numbers, [-128, -2, -3, -4, i64::MIN, 0x20ac, u32::MAX.into()]);
    });
}

#[test]
fn arrays_and_nested_structs() {
    let edit = |c: &mut Chunk| {
        c.declare("test.Pair", "String key, double[] values");
        let pair = |key: &str, value: f64| fields![key, V::Array(vec![value.into()])];
        c.probe(
            "Pair[] pairs, Thread*[] threads, int last",
            fields![V::Array(vec![pair("a", 1.5), pair("b", 2.5)]), 2, 1, 0, 7],
        );
    };
    probe(edit, |event| {
        let second = event.get("pairs").unwrap().as_array().unwrap().iter().nth(1).unwrap().as_object().unwrap();
        assert_eq!(second.get("values").unwrap().as_array().unwrap().iter().next().unwrap().as_f64(), Some(2.5));
        let threads = event.get("threads").unwrap().as_array().unwrap();
        assert_eq!(threads.iter().map(|thread| thread.is_null()).collect::<Vec<_>>(), [false, true]);
        assert_eq!(event.get("last").unwrap().as_i64(), Some(7));
    });
}

#[test]
fn a_simple_type_that_stands_for_itself_is_null() {
    let edit = |c: &mut Chunk| {
        c.declare("test.Loop", "Loop* next").set("simpleType", true);
        c.constant("Loop", 1, 1);
        c.probe("Loop* start", fields![1]);
    };
    probe(edit, |event| assert!(matches!(event.get("start"), Some(Value::Null))));
}

#[test]
fn of_repeated_ids_the_oldest_checkpoint_wins() {
    let edit = |c: &mut Chunk| {
        c.checkpoint();
        c.constant("Symbol", 2, "newer");
        c.constant("Symbol", i64::MIN, "only here");
        c.probe("Symbol* a, Symbol* b", fields![2, i64::MIN]);
    };
    probe(edit, |event| assert_eq!(texts(event), [Some("add".into()), Some("only here".into())]));
}

#[test]
fn joined_chunks_keep_their_own_types_constants_and_clock() {
    let mut other = Chunk::at(0);
    (other.start_nanos, other.ticks_per_second) = (5 * SECOND, SECOND / 1000);
    let ids = ["Sample", "Note"].map(|name| other.ty(name).get("id").unwrap().to_owned());
    other.ty("Sample").set("id", &ids[1]);
    other.ty("Note").set("id", &ids[0]);
    other.constant("StackTrace", 1, stack(&[2]));

    let mut reader = Reader::from_bytes([Chunk::at(0).bytes(), other.bytes()].concat()).unwrap();
    let samples = reader.map_chunks(|chunk| {
        let sample = chunk.events().of_types(|ty| ty.name() == "test.Sample").next().unwrap().unwrap();
        let top = sample.stack_trace().unwrap().frames().next().unwrap().method().unwrap().name().unwrap();
        (top.to_string(), sample.start_time().as_nanos())
    });
    let expected = [("add".to_owned(), 1_800_000_000_001_000_000), ("run".to_owned(), 6_000_000_000)];
    assert_eq!(samples.collect::<Result<Vec<_>, _>>().unwrap(), expected);
}

#[test]
fn the_metadata_of_every_jdk() {
    for name in RECORDINGS {
        let chunk = only_chunk(jfr_testdata::read(name));
        let request = chunk.metadata().type_by_name("demo.Request").unwrap();
        assert_eq!((request.label(), request.categories()), (Some("Request"), vec!["Demo", "Web Server"]), "{name}");
        assert_eq!(request.fields()[0].unit(), Some(Unit::Timestamp(TimestampUnit::Ticks)));
        assert!(request.field("responseSize").unwrap().is_unsigned());
        assert!(request.settings().iter().any(|setting| &*setting.name == "threshold"));
        assert_eq!(chunk.metadata().region().utc_offset_seconds(), 19_800);
    }
}

#[test]
fn passing_over_elements_and_picking_fields_agree_with_reading_them_all() {
    for fixed_width in [false, true] {
        let mut chunk = Chunk { fixed_width, ..Chunk::at(0) };
        chunk.constant("StackTrace", 1, stack(&[1; 40]));
        let chunk = only_chunk(chunk.bytes());
        let frames = chunk.events().next().unwrap().unwrap().get_path("stackTrace.frames").unwrap().as_array().unwrap();
        let shown: Vec<String> = frames.iter().map(|frame| format!("{frame:?}")).collect();
        for step in [1, 3, 39, 40, 99] {
            let stepped = frames.iter().step_by(step).map(|frame| format!("{frame:?}"));
            assert!(stepped.eq(shown.iter().step_by(step).cloned()), "{step}");
        }

        for event in chunk.events().map(Result::unwrap) {
            let (mut picker, count) = (event.picker(), event.ty().fields().len());
            for index in (0..count).chain((0..count).rev()) {
                let (field, stored) = picker.pick(index).unwrap();
                let picked = match stored {
                    Stored::Value(value) => value,
                    Stored::Reference(ty, id) => chunk.constant(ty, id),
                };
                assert_eq!(format!("{picked:?}"), format!("{:?}", event.value(field)));
            }
            assert!(picker.pick(count).is_none());
        }
    }
}

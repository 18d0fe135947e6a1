//! Mistakes are errors that leave no trace in the file.

use jfr_core::model::{TimespanUnit, Unit};
use jfr_core::schema::{FieldDef, Kind, TypeDef};
use jfr_core::write::{EventType, Frame, Writer};
use serde_json::json;

use crate::{define_sample, options, sample, samples, stack};

type Attempt = fn(&mut Writer<Vec<u8>>, &EventType) -> jfr_core::Result<()>;

fn other() -> Writer<Vec<u8>> {
    options().open(Vec::new()).unwrap()
}

#[track_caller]
fn assert_refused(message: &str, attempt: impl FnOnce(&mut Writer<Vec<u8>>, &EventType) -> jfr_core::Result<()>) {
    let mut writer = other();
    let ty = define_sample(&mut writer).unwrap();
    sample(&mut writer, &ty, 1).unwrap();
    let error = attempt(&mut writer, &ty).expect_err(message).to_string();
    assert!(error.contains(message), "{error:?} lacks {message:?}");
    sample(&mut writer, &ty, 2).unwrap();
    assert_eq!(samples(&writer.finish().unwrap()), [1, 2]);
}

#[test]
fn values_that_do_not_fit() {
    let attempts: [(&str, Attempt); 10] = [
        ("number: expected long, found \"ten\"", |w, ty| w.event(ty).put(0).put(()).put("ten").commit()),
        ("number: expected long, found 1.5", |w, ty| w.event(ty).put(0).put(()).put(1.5).commit()),
        ("found 18446744073709551615", |w, ty| w.event(ty).put(0).put(()).put(u64::MAX).commit()),
        ("2 values were given for 3 fields", |w, ty| w.event(ty).put(0).put(()).commit()),
        ("4 values were given for 3 fields", |w, ty| w.event(ty).put(0).put(()).put(1).put(2).commit()),
        ("stackTrace: expected jdk.types.StackTrace", |w, ty| {
            let class = w.class("a.B")?;
            w.event(ty).put(0).put(&class).put(1).commit()
        }),
        ("numbr", |w, ty| w.write(ty, &json!({"startTime": 0, "numbr": 1}))),
        ("startTime: it is missing", |w, ty| w.write(ty, &json!({"number": 1}))),
        ("descriptor", |w, _| w.class("a.B").and_then(|class| w.method(&class, "run", "(L")).map(drop)),
        ("array", |w, _| w.class("[Q").map(drop)),
    ];
    attempts.into_iter().for_each(|(message, attempt)| assert_refused(message, attempt));
}

#[test]
fn handles_and_types_of_another_writer() {
    let attempts: [Attempt; 5] = [
        |w, ty| w.event(ty).put(0).put(&stack(&mut other(), "m1")?).put(1).commit(),
        |w, _| w.event(&define_sample(&mut other())?).put(0).put(()).put(1).commit(),
        |w, _| w.method(&other().class("shop.Cart")?, "run", "()V").map(drop),
        |w, ty| w.write(ty, &std::collections::BTreeMap::from([("stackTrace", stack(&mut other(), "m1")?)])),
        |w, _| {
            let mut other = other();
            let class = other.class("shop.Cart")?;
            w.stack(&[Frame::new(&other.method(&class, "run", "()V")?, 1)], false).map(drop)
        },
    ];
    attempts.into_iter().for_each(|attempt| assert_refused("another writer", attempt));
}

#[test]
fn types_that_a_reader_rejects() {
    let event = || TypeDef::event("a.B");
    let in_millis = FieldDef::long("startTime").unit(Unit::Timespan(TimespanUnit::Millis));
    let types = [
        ("my-app.Event", TypeDef::event("my-app.Event")),
        ("app.new.Event", TypeDef::event("app.new.Event")),
        ("app..Event", TypeDef::event("app..Event")),
        ("startTime", TypeDef::new(Kind::Event, "a.B").field(FieldDef::long("size"))),
        ("startTime", TypeDef::new(Kind::Event, "a.B").field(in_millis)),
        ("duration", event().thread().duration()),
        ("size", event().field(FieldDef::long("size")).field(FieldDef::int("size"))),
        ("a.Missing", event().field(FieldDef::reference("held", "a.Missing"))),
        ("stackTrace", event().field(FieldDef::long("stackTrace"))),
        ("id", TypeDef::event("jdk.ActiveSetting").field(FieldDef::char("id"))),
        ("simple", TypeDef::new(Kind::Simple, "jdk.types.ThreadGroup").field(FieldDef::string("name"))),
        ("that of a struct", TypeDef::event("jdk.types.OldObject")),
        ("test.Sample", TypeDef::event("test.Sample")),
    ];
    for (message, ty) in types {
        assert_refused(message, |writer, _| writer.define(ty).map(drop));
    }
}

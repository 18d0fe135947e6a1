//! The writer, schemas and the rewrite pass through their public interfaces.

mod failure;
mod jdks;
mod layout;
mod refusals;
mod rewrite;
mod rotation;
mod round_trip;
mod schema;

use jfr_core::model::Timestamp;
use jfr_core::schema::{FieldDef, TypeDef};
use jfr_core::source::Source;
use jfr_core::write::{EventType, Frame, Handle, Options, Sink, Writer, kind};
use jfr_core::{Chunk, Event, Reader};

const START: Timestamp = Timestamp::from_nanos(1_800_000_000_000_000_000);

/// Events give the time, so the same calls give the same bytes.
fn options() -> Options {
    Options::default().event_time(START)
}

/// The chunks of a recording that must pass `validate --strict`.
#[track_caller]
fn chunks(recording: &[u8]) -> Vec<Chunk> {
    let report = jfr_validate::validate(Source::from_bytes(recording.to_vec()).unwrap()).unwrap();
    assert!(report.findings.is_empty(), "{:#?}", report.findings);
    Reader::from_bytes(recording.to_vec()).unwrap().collect::<Result<_, _>>().unwrap()
}

#[track_caller]
fn each_event<T>(recording: &[u8], mut read: impl FnMut(Event<'_>) -> T) -> Vec<T> {
    chunks(recording).iter().flat_map(Chunk::events).map(|event| read(event.unwrap())).collect()
}

fn define_sample(writer: &mut Writer<impl Sink>) -> jfr_core::Result<EventType> {
    writer.define(TypeDef::event("test.Sample").stack_trace().field(FieldDef::long("number")))
}

fn stack(writer: &mut Writer<impl Sink>, method: &str) -> jfr_core::Result<Handle<kind::StackTrace>> {
    let class = writer.class("shop.Cart")?;
    let method = writer.method(&class, method, "()V")?;
    writer.stack(&[Frame::new(&method, 7)], false)
}

/// An event whose method is named after its number, so that a reference to the wrong constant shows.
fn sample(writer: &mut Writer<impl Sink>, ty: &EventType, number: i64) -> jfr_core::Result<()> {
    let stack = stack(writer, &format!("m{number}"))?;
    writer.event(ty).put(number).put(&stack).put(number).commit()
}

#[track_caller]
fn samples(recording: &[u8]) -> Vec<i64> {
    each_event(recording, |event| {
        let number = event.get("number").unwrap().as_i64().unwrap();
        let method = event.stack_trace().unwrap().frames().next().unwrap().method().unwrap();
        assert_eq!(method.name().unwrap().to_string(), format!("m{number}"));
        number
    })
}

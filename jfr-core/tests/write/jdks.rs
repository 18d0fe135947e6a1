//! The real JDKs show what was written.

use std::time::Duration;

use jfr_core::model::{DataUnit, Ticks, Unit};
use jfr_core::schema::{FieldDef, Kind, Schema, TypeDef};
use jfr_core::write::{Frame, FrameKind, ThreadInfo, Writer};
use jfr_testdata::jdk::{self, succeed};
use serde_json::json;

use crate::options;

/// Three chunks that share their constants. The last is only flushed.
fn record(writer: &mut Writer) -> jfr_core::Result<()> {
    writer.register(Schema::jdk())?;
    let point = TypeDef::new(Kind::Struct, "app.Point").field(FieldDef::float("x")).field(FieldDef::string("tag"));
    writer.register(&[point].into_iter().collect())?;
    let call = TypeDef::event("app.Call").duration().thread().stack_trace().field(FieldDef::string("path"));
    let call = writer.define(call.field(FieldDef::long("size").unit(Unit::Data(DataUnit::Bytes))))?;
    let sample = writer.event_type("jdk.ExecutionSample")?;

    let thread = writer.thread(&ThreadInfo::java("worker-1", 12, 4711))?;
    let class = writer.class("com.shop.Cart")?;
    let (add, run) = (writer.method(&class, "add", "(Ljava/lang/String;I)V")?, writer.method(&class, "run", "()V")?);
    let inlined = Frame { kind: FrameKind::Inlined, ..Frame::new(&add, 42) };
    let (stack, path) = (writer.stack(&[inlined, Frame::new(&run, 7)], false)?, writer.string("/cart/å")?);
    for second in 0..3 {
        let now = Ticks(second * 1_000_000_000);
        writer.rotate()?;
        writer.event(&sample).put(now).put(&thread).put(&stack).put("STATE_RUNNABLE").commit()?;
        let took = Duration::from_millis(250);
        writer.event(&call).put(now).put(took).put(&thread).put(&stack).put(&path).put(512).commit()?;
        writer.flush()?;
        // A type that comes after a flush.
        let moved = writer.define(TypeDef::event("app.Moved").field(FieldDef::reference("to", "app.Point")))?;
        writer.write(&moved, &json!({"startTime": now.0, "to": {"x": 1.5, "tag": "home"}}))?;
    }
    writer.flush()
}

#[test]
fn every_jdk_prints_a_flushed_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.jfr");
    let mut writer = options().create(&path).unwrap();
    record(&mut writer).unwrap();

    for jdk in jdk::all() {
        let printed = succeed(jdk.jfr(&["print"], &path));
        let expected = [
            ("eventThread = \"worker-1\" (javaThreadId = 12)", 3),
            ("com.shop.Cart.add(String, int) line: 42", 6),
            ("com.shop.Cart.run() line: 7", 6),
            ("state = \"STATE_RUNNABLE\"", 3),
            ("path = \"/cart/å\"", 3),
            ("size = 512 bytes", 3),
            ("duration = 250", 3),
            ("x = 1.5", 3),
            ("tag = \"home\"", 3),
            (":00:02.000", 3),
        ];
        for (text, times) in expected {
            assert_eq!(printed.matches(text).count(), times, "JDK {}: {text} in {printed}", jdk.version);
        }
        if jdk.version >= 21 {
            let view = succeed(jdk.jfr(&["view", "hot-methods"], &path));
            let row = view.lines().find(|line| line.starts_with("com.shop.Cart.add")).expect(&view);
            assert!(row.split_whitespace().rev().take(2).eq(["100.00%", "3"]), "{row}");
        }
    }
}

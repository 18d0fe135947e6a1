//! Any sequence of calls, right or wrong, leaves a recording without findings that holds the accepted events.
#![no_main]

use arbitrary::{Result, Unstructured};
use jfr_core::Reader;
use jfr_core::model::{Ticks, TimespanUnit, Timestamp, TimestampUnit, Unit};
use jfr_core::schema::{FieldDef, Kind, TypeDef};
use jfr_core::source::Source;
use jfr_core::write::{ClassInfo, EventType, Frame, Options, Writer};
use serde_json::{Map, Value};

const TYPES: [&str; 18] = [
    "long",
    "int",
    "short",
    "byte",
    "char",
    "boolean",
    "float",
    "double",
    "java.lang.String",
    "java.lang.Thread",
    "java.lang.Class",
    "jdk.types.StackTrace",
    "jdk.types.Method",
    "jdk.types.Symbol",
    "jdk.types.StackFrame",
    "a.A",
    "a.B",
    "jdk.types.ClassLoader",
];
const FIELDS: [&str; 16] = [
    "a",
    "b",
    "duration",
    "eventThread",
    "stackTrace",
    "name",
    "type",
    "frames",
    "method",
    "descriptor",
    "package",
    "classLoader",
    "id",
    "startTime",
    "a.b",
    "javaThreadId",
];
const UNITS: [Unit; 4] =
    [Unit::Timespan(TimespanUnit::Millis), Unit::Timestamp(TimestampUnit::Ticks), Unit::Percentage, Unit::Address];

fn word<'a>(input: &mut Unstructured<'a>, usual: &[&'a str]) -> Result<&'a str> {
    if input.ratio(1, 8)? { input.arbitrary() } else { input.choose(usual).copied() }
}

fn with_fields(input: &mut Unstructured<'_>, mut ty: TypeDef) -> Result<TypeDef> {
    for _ in 0..input.int_in_range(0..=5)? {
        let mut field = FieldDef::inline(word(input, &FIELDS)?, *input.choose(&TYPES)?);
        (field.pooled, field.array) = (input.arbitrary()?, input.ratio(1, 10)?);
        if input.ratio(1, 5)? {
            field = field.unit(*input.choose(&UNITS)?);
        }
        ty = ty.field(if input.ratio(1, 8)? { field.unsigned() } else { field });
    }
    Ok(ty)
}

fn value(input: &mut Unstructured<'_>, depth: usize) -> Result<Value> {
    Ok(match input.int_in_range(0..=if depth < 4 { 7 } else { 5 })? {
        0 => Value::Null,
        1 => input.arbitrary::<bool>()?.into(),
        2 => input.arbitrary::<i8>()?.into(),
        3 => input.arbitrary::<i64>()?.into(),
        4 => input.arbitrary::<f64>()?.into(),
        5 => word(input, &["()V", "[B", "a/B", "a", "PT1.5S", "2027-01-02T03:04Z"])?.into(),
        6 => (0..input.int_in_range(0..=2)?).map(|_| value(input, depth + 1)).collect::<Result<Vec<_>>>()?.into(),
        _ => {
            let entry = |_| Ok((input.choose(&FIELDS)?.to_string(), value(input, depth + 1)?));
            (0..depth % 3 + 1).map(entry).collect::<Result<Map<_, _>>>()?.into()
        }
    })
}

/// Returns whether an event was accepted.
fn step(input: &mut Unstructured<'_>, writer: &mut Writer<Vec<u8>>, types: &mut Vec<EventType>) -> Result<bool> {
    match input.int_in_range(0..=7)? {
        0 => {
            let kind = *input.choose(&[Kind::Struct, Kind::Simple])?;
            let ty = TypeDef::new(kind, *input.choose(&TYPES[9..])?);
            let _ = writer.register(&[with_fields(input, ty)?].into_iter().collect());
        }
        1 => {
            let ty = TypeDef::event(word(input, &["e.One", "e.Two", "e.Three", "jdk.ActiveSetting"])?);
            types.extend(writer.define(with_fields(input, ty)?));
        }
        2 => if input.arbitrary()? { writer.flush() } else { writer.rotate() }.unwrap(),
        3 => {
            let class = writer.class(ClassInfo { name: input.arbitrary()?, loader: input.arbitrary()?, modifiers: 0 });
            let (name, descriptor, line) = (input.arbitrary()?, word(input, &["()V"])?, input.arbitrary()?);
            let method = class.and_then(|class| writer.method(&class, name, descriptor));
            let stack = method.and_then(|method| writer.stack(&[Frame::new(&method, line)], false));
            if let (Ok(stack), Ok(ty)) = (stack, writer.define(TypeDef::event("e.Sample").stack_trace())) {
                return Ok(writer.event(&ty).put(Ticks(input.arbitrary()?)).put(&stack).commit().is_ok());
            }
        }
        _ if !types.is_empty() => {
            let ty = input.choose(types)?;
            let mut event = Map::from_iter([("startTime".into(), input.arbitrary::<i32>()?.into())]);
            for field in &ty.definition().fields[1..] {
                event.extend(if input.arbitrary()? { Some((field.name.clone(), value(input, 0)?)) } else { None });
            }
            return Ok(writer.write(ty, &event).is_ok());
        }
        _ => {}
    }
    Ok(false)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = Options::default().event_time(Timestamp::from_nanos(1 << 60)).chunk_size(bytes.len() * 8);
    let (mut input, mut writer) = (Unstructured::new(bytes), options.open(Vec::new()).unwrap());
    let (mut types, mut accepted) = (Vec::new(), 0);
    while !input.is_empty() {
        accepted += usize::from(step(&mut input, &mut writer, &mut types).unwrap_or(false));
    }
    let recording = writer.finish().unwrap();
    let report = jfr_validate::validate(Source::from_bytes(recording.clone()).unwrap()).unwrap();
    assert!(report.findings.is_empty(), "{:#?}", report.findings);
    let read =
        Reader::from_bytes(recording).unwrap().map(|chunk| chunk.unwrap().events().map(|event| event.unwrap()).count());
    assert_eq!(read.sum::<usize>(), accepted);
});

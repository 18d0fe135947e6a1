//! Random schemas, events, flushes and rotations come back exactly.

use jfr_core::Value;
use jfr_core::model::Ticks;
use jfr_core::schema::{FieldDef, Kind, Schema, TypeDef};
use jfr_core::write::{Sink, Stream, Writer};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

use crate::{each_event, options};

const PRIMITIVES: [&str; 9] =
    ["boolean", "byte", "char", "short", "int", "long", "float", "double", "java.lang.String"];

#[derive(Debug, Clone)]
enum Shape {
    Primitive(&'static str),
    PooledText,
    Struct { pooled: bool, fields: Vec<Shape> },
}

#[derive(Debug, Clone)]
enum Step {
    Event(usize, Json),
    Flush,
    Rotate,
}

fn shape() -> impl Strategy<Value = Shape> {
    let leaf = prop_oneof![9 => select(&PRIMITIVES[..]).prop_map(Shape::Primitive), 1 => Just(Shape::PooledText)];
    leaf.prop_recursive(3, 12, 3, |inner| {
        (any::<bool>(), vec(inner, 1..4)).prop_map(|(pooled, fields)| Shape::Struct { pooled, fields })
    })
}

fn or_null(value: impl Strategy<Value = Json> + 'static) -> BoxedStrategy<Json> {
    prop_oneof![5 => value, 1 => Just(Json::Null)].boxed()
}

fn value(shape: &Shape) -> BoxedStrategy<Json> {
    match shape {
        Shape::Primitive("boolean") => any::<bool>().prop_map_into().boxed(),
        Shape::Primitive("byte") => any::<i8>().prop_map_into().boxed(),
        Shape::Primitive("char") => "[\\x00-\\x{d7ff}]".prop_map_into().boxed(),
        Shape::Primitive("short") => any::<i16>().prop_map_into().boxed(),
        Shape::Primitive("int") => (any::<i32>(), 0..32).prop_map(|(bits, shift)| json!(bits >> shift)).boxed(),
        Shape::Primitive("long") => (any::<i64>(), 0..64).prop_map(|(bits, shift)| json!(bits >> shift)).boxed(),
        Shape::Primitive("float") => any::<f32>().prop_map(|real| json!(f64::from(real))).boxed(),
        Shape::Primitive("double") => any::<f64>().prop_map_into().boxed(),
        Shape::Primitive(_) | Shape::PooledText => or_null("[ab]{0,2}|.{0,200}".prop_map_into()),
        Shape::Struct { pooled: true, fields } => or_null(object(fields)),
        Shape::Struct { pooled: false, fields } => object(fields),
    }
}

fn object(fields: &[Shape]) -> BoxedStrategy<Json> {
    let named = |values: Vec<Json>| (0..).zip(values).map(|(nth, value)| (format!("f{nth}"), value)).collect();
    fields.iter().map(value).collect::<Vec<_>>().prop_map(named).boxed()
}

fn script() -> impl Strategy<Value = (Vec<Vec<Shape>>, Vec<Step>)> {
    vec(vec(shape(), 0..6), 1..4).prop_flat_map(|types| {
        let objects: Vec<_> = types.iter().map(|fields| object(fields)).collect();
        let event = (0..types.len())
            .prop_flat_map(move |ty| objects[ty].clone().prop_map(move |fields| Step::Event(ty, fields)));
        (Just(types), vec(prop_oneof![8 => event, 1 => Just(Step::Flush), 1 => Just(Step::Rotate)], 0..40))
    })
}

fn declare(mut ty: TypeDef, fields: &[Shape], schema: &mut Vec<TypeDef>) {
    for (nth, shape) in fields.iter().enumerate() {
        let name = format!("f{nth}");
        ty.fields.push(match shape {
            Shape::Primitive(primitive) => FieldDef::inline(name, *primitive),
            Shape::PooledText => FieldDef::reference(name, "java.lang.String"),
            Shape::Struct { pooled, fields } => {
                let held = format!("{}_{nth}", ty.name);
                declare(TypeDef::new(Kind::Struct, &held), fields, schema);
                if *pooled { FieldDef::reference(name, held) } else { FieldDef::inline(name, held) }
            }
        });
    }
    schema.push(ty);
}

fn to_json(value: Value<'_>) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Boolean(truth) => json!(truth),
        Value::Char(unit) => json!(String::from_utf16(&[unit]).unwrap()),
        Value::Float(_) | Value::Double(_) => json!(value.as_f64()),
        Value::String(text) => json!(text.to_string()),
        Value::Object(object) => object.fields().map(|(field, value)| (field.name(), to_json(value))).collect(),
        _ => json!(value.as_i64().unwrap()),
    }
}

/// Returns the sink, and each event as it must be read.
fn play<S: Sink>(mut writer: Writer<S>, types: &[Vec<Shape>], steps: &[Step]) -> (S, Vec<(String, Json)>) {
    let mut expected = Vec::new();
    for (time, step) in (0..).zip(steps) {
        match step {
            Step::Flush => writer.flush().unwrap(),
            Step::Rotate => writer.rotate().unwrap(),
            Step::Event(nth, fields) => {
                // Types come when they are first needed, and by way of XML.
                let (name, mut schema) = (format!("test.E{nth}"), Vec::new());
                declare(TypeDef::event(&name), &types[*nth], &mut schema);
                let xml = schema.into_iter().collect::<Schema>().to_xml();
                writer.register(&Schema::from_xml(&xml).unwrap()).unwrap();

                let (ty, mut fields) = (writer.event_type(&name).unwrap(), fields.clone());
                fields["startTime"] = json!(Ticks(time * 1000).0);
                writer.write(&ty, &fields).unwrap();
                expected.push((name, fields));
            }
        }
    }
    (writer.finish().unwrap(), expected)
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_is_written_is_read(
        (types, steps) in script(),
        buffer in select(&[0, 100, 1 << 20][..]),
        chunk in select(&[1, 3000, 1 << 20][..]),
    ) {
        let options = options().buffer_size(buffer).chunk_size(chunk);
        let (file, expected) = play(options.clone().open(Vec::new()).unwrap(), &types, &steps);
        let (Stream(piped), _) = play(options.open(Stream(Vec::new())).unwrap(), &types, &steps);
        for recording in [file, piped] {
            let read = each_event(&recording, |event| (event.name().to_owned(), to_json(Value::Object(*event))));
            prop_assert_eq!(&read, &expected);
        }
    }

    #[test]
    fn the_builder_writes_what_serde_writes(values in any::<(i64, u64, i32, i16, i8, bool, f64, Option<String>)>()) {
        let fields = [FieldDef::long("a"), FieldDef::long("b").unsigned(), FieldDef::int("c"), FieldDef::short("d")];
        let more = [FieldDef::byte("e"), FieldDef::boolean("f"), FieldDef::double("g"), FieldDef::string("h")];
        let ty = fields.into_iter().chain(more).fold(TypeDef::event("test.All"), TypeDef::field);
        let (a, b, c, d, e, f, g, h) = values;
        let [built, serialized] = [true, false].map(|build| {
            let mut writer = options().open(Vec::new()).unwrap();
            let ty = writer.define(ty.clone()).unwrap();
            if build {
                writer.event(&ty).put(Ticks(5)).put(a).put(b).put(c).put(d).put(e).put(f).put(g).put(h.as_ref()).commit()
            } else {
                writer.write(&ty, &json!({"start_time": 5, "a": a, "b": b, "c": c, "d": d, "e": e, "f": f, "g": g, "h": h}))
            }
            .unwrap();
            writer.finish().unwrap()
        });
        prop_assert_eq!(built, serialized);
    }
}

#[test]
fn the_builder_takes_any_number_of_integers_and_handles() {
    for (fields, is_cloned) in (0..40).flat_map(|fields| [(fields, false), (fields, true)]) {
        let mut writer = options().open(Vec::new()).unwrap();
        let _clone = is_cloned.then(|| writer.clone());
        let field = |nth| match nth % 4 {
            3 => FieldDef::reference(format!("f{nth}"), "java.lang.Class"),
            _ => FieldDef::long(format!("f{nth}")),
        };
        let ty = writer.define((0..fields).map(field).fold(TypeDef::event("test.Wide"), TypeDef::field)).unwrap();
        let classes: Vec<_> = (0..fields).map(|nth| writer.class(&*format!("C{nth}")).unwrap()).collect();
        drop(writer.event(&ty).put(Ticks(-1)).put(7));
        for _ in 0..2 {
            let event = (0..fields).fold(writer.event(&ty).put(Ticks(1)), |event, nth| match nth % 4 {
                3 => event.put(&classes[nth]),
                _ => event.put(-(nth as i64)),
            });
            event.commit().unwrap();
        }
        let shown = |value: Value<'_>| to_json(value.as_object().map_or(value, |class| class.get("name").unwrap()));
        let read = each_event(&writer.finish().unwrap(), |event| {
            event.fields().skip(1).map(|(_, value)| shown(value)).collect::<Vec<_>>()
        });
        let expected = (0..fields as i64).map(|nth| if nth % 4 == 3 { json!(format!("C{nth}")) } else { json!(-nth) });
        assert_eq!(read, vec![expected.collect::<Vec<_>>(); 2]);
    }
}

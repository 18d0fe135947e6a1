//! Schemas as XML, and from recordings.

use jfr_core::Reader;
use jfr_core::rewrite::{Edit, Rewriter};
use jfr_core::schema::{Schema, TypeDef};
use jfr_testdata::assemble::Chunk as Assembled;
use jfr_testdata::fields;

use crate::{chunks, each_event, options};

#[test]
fn the_built_in_schemas_register_together_and_survive_xml() {
    let mut writer = options().open(Vec::new()).unwrap();
    for schema in [Schema::well_known(), Schema::jdk(), Schema::datadog()] {
        writer.register(schema).unwrap();
        assert_eq!(&Schema::from_xml(&schema.to_xml()).unwrap(), schema);
    }
    for name in ["jdk.ExecutionSample", "jdk.ObjectAllocationSample", "datadog.MethodSample", "datadog.ObjectSample"] {
        writer.write(&writer.clone().event_type(name).unwrap(), &serde_json::json!({"startTime": 0})).unwrap();
    }
    assert_eq!(chunks(&writer.finish().unwrap())[0].events().count(), 4);
}

/// XML does not keep the order of annotations.
fn sorted(mut ty: TypeDef) -> TypeDef {
    let of_fields = ty.fields.iter_mut().map(|field| &mut field.annotations);
    let of_settings = ty.settings.iter_mut().map(|setting| &mut setting.annotations);
    for annotations in of_fields.chain(of_settings).chain([&mut ty.annotations]) {
        annotations.sort_by(|a, b| a.type_name.cmp(&b.type_name));
    }
    ty
}

#[test]
fn the_types_of_every_jdk_survive_xml() {
    for name in jfr_testdata::RECORDINGS {
        let chunk = Reader::open(jfr_testdata::path(name)).unwrap().next().unwrap().unwrap();
        let schema = Schema::from_metadata(chunk.metadata());
        assert!(schema.get("demo.Request").is_some());
        let read = Schema::from_xml(&schema.to_xml()).unwrap();
        assert_eq!(read.types.len(), schema.types.len());
        read.types.into_iter().zip(schema.types).for_each(|(a, b)| assert_eq!(sorted(a), sorted(b), "{name}"));
    }
}

#[test]
fn a_number_that_is_renamed_keeps_its_width() {
    const LARGE: i64 = 1 << 40 | 7;
    struct Unchanged;
    impl Edit for Unchanged {}

    let mut assembled = Assembled::at(0);
    assembled.probe("int duration @Timespan=TICKS, long stackTrace", fields![5, LARGE]);
    let chunk = Reader::from_bytes(assembled.bytes()).unwrap().next().unwrap().unwrap();
    let schema = Schema::from_metadata(chunk.metadata());
    let fields = schema.get("test.Probe").unwrap().fields.iter().map(|field| (&*field.name, &*field.type_name));
    assert_eq!(fields.collect::<Vec<_>>(), [("startTime", "long"), ("duration", "long"), ("stackTrace_", "long")]);

    let mut rewriter = Rewriter::new(Vec::new(), Unchanged);
    rewriter.add(&chunk).unwrap();
    let values = each_event(&rewriter.finish().unwrap().0, |event| event.get("stackTrace_")?.as_i64());
    assert_eq!(values, [None, None, None, Some(LARGE)]);
}

#[test]
fn errors_name_line_and_column() {
    let error = |body: &str| {
        let schema = Schema::from_xml(&format!("<Metadata>\r\n  <Event name='a.B'>\r\n{body}</Event></Metadata>"));
        schema.and_then(|schema| options().open(Vec::new())?.register(&schema)).unwrap_err().to_string()
    };
    for (body, place, word) in [
        ("   <Field name='x' type='lung'/>", "line 3, column 4", "lung"),
        ("<Field name='é' type='long'/><Feld/>", "line 3, column 30", "Feld"),
        ("\n<Field type='long'/>", "line 4, column 1", "name"),
        ("<Field name='x' type='long' lable='X'/>", "line 3, column", "lable"),
        ("<Field name='x' type='long'>", "line 3, column 29", "Field"),
    ] {
        let message = error(body);
        assert!(message.contains(place) && message.contains(word), "{body}: {message}");
    }
}

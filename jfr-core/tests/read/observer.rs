//! An observer hears the values that dynamic reading gives.

use jfr_core::model::{ChunkOffset, ConstantId, Field};
use jfr_core::read::{Observer, Stored};
use jfr_core::{Reader, Value};

/// Numbers, ids and the lengths of arrays, in order.
#[derive(Default)]
struct Heard(Vec<String>);

impl Observer<'_> for Heard {
    fn array(&mut self, _: &Field, len: usize) {
        self.0.push(format!("[{len}]"));
    }

    fn primitive(&mut self, _: Option<&Field>, value: Value<'_>) {
        self.0.push(format!("{value:?}"));
    }

    fn reference(&mut self, _: &Field, id: ConstantId, _: ChunkOffset) {
        self.0.push(format!("#{id}"));
    }
}

fn read(value: Value<'_>, into: &mut Vec<String>) {
    match value {
        Value::Null | Value::String(_) => {}
        Value::Object(object) => object.stored_fields().for_each(|stored| match stored {
            Stored::Reference(_, id) => into.push(format!("#{id}")),
            Stored::Value(value) => read(value, into),
        }),
        Value::Array(array) => {
            into.push(format!("[{}]", array.len()));
            array.iter().for_each(|element| read(element, into));
        }
        number => into.push(format!("{number:?}")),
    }
}

#[test]
fn events_and_stacks_have_the_same_numbers_either_way() {
    for name in ["jdk21.jfr", "jdk25.jfr"] {
        let chunk = Reader::open(jfr_testdata::path(name)).unwrap().next().unwrap().unwrap();
        let (mut heard, mut expected) = (Heard::default(), Vec::new());
        chunk.observe_events(chunk.segments(), &mut heard).unwrap();
        chunk.events().for_each(|event| read(Value::Object(*event.unwrap()), &mut expected));

        let stacks = chunk.metadata().type_by_name("jdk.types.StackTrace").unwrap();
        let constants = chunk.pools()[stacks.index()].constants();
        chunk.observe_constants(stacks, constants, &mut heard);
        constants.iter().for_each(|stack| read(chunk.value_of(stacks.index(), stack), &mut expected));
        assert!(!constants.is_empty() && expected.len() > 300);
        assert_eq!(heard.0, expected, "{name}");
    }
}

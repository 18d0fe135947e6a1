//! The rewrite pass.

use std::sync::Arc;

use jfr_core::model::{Field, Metadata, Type};
use jfr_core::rewrite::{Edit, Filter, Outcome, Replacement, Replacer, Rewriter};
use jfr_core::{Chunk, Event, Reader};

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

//! The screen is a shortcut past the observer, so it must never pass what the observer would object to.

use jfr_core::model::{ChunkOffset, ConstantId, Field};
use jfr_core::read::{Observer, Screen, StoredString};
use jfr_core::{Chunk, Reader};
use jfr_testdata::assemble::{self, V, raw};
use jfr_testdata::fields;
use proptest::prelude::*;

struct Objector<'a> {
    chunk: &'a Chunk,
    in_constant: bool,
    objects: bool,
}

fn may_be_null(field: &Field) -> bool {
    field.name() != "method"
}

impl<'a> Observer<'a> for Objector<'a> {
    fn reference(&mut self, field: &'a Field, id: ConstantId, _: ChunkOffset) {
        self.objects |= self.chunk.pools()[field.ty()].get(id).is_none() && !(id.0 == 0 && may_be_null(field));
    }

    fn string(&mut self, _: Option<&'a Field>, string: StoredString<'a>, _: ChunkOffset) {
        self.objects |= match string {
            StoredString::Text(text) => text.is_empty() || text.is_malformed(),
            StoredString::Pooled(id) => {
                self.in_constant || self.chunk.pools()[self.chunk.metadata().string_type().unwrap()].get(id).is_none()
            }
            _ => false,
        };
    }

    fn overflow(&mut self, _: &'a Field, _: u64, _: ChunkOffset) {
        self.objects = true;
    }
}

/// Returns how many values the screen passed.
fn assert_sound(chunk: &Chunk) -> usize {
    let (screen, mut doubted, mut passed) = (Screen::new(chunk, may_be_null), Vec::new(), 0);
    chunk.segments().iter().for_each(|segment| screen.events(segment, &mut |_, record| doubted.push(record.start)));
    for record in chunk.records().filter(|record| !doubted.contains(&record.start)) {
        let Some(ty) = chunk.metadata().event_type(record.type_id) else { continue };
        let mut objector = Objector { chunk, in_constant: false, objects: false };
        assert!(matches!(chunk.observe_event(ty, record, &mut objector), Ok(0)) && !objector.objects, "{record:?}");
        passed += 1;
    }
    for ty in chunk.metadata().types() {
        let constants = chunk.pools()[ty.index()].constants();
        screen.constants(ty, constants, &mut |constant| doubted.push(constant.start));
        for constant in constants.iter().filter(|constant| !doubted.contains(&constant.start)) {
            let mut objector = Objector { chunk, in_constant: true, objects: false };
            chunk.observe_constant(ty, constant, &mut objector);
            assert!(!objector.objects, "{constant:?}");
            passed += 1;
        }
    }
    passed
}

/// Runs of like events and long stacks, with varints of every length.
fn varied() -> Vec<u8> {
    let mut chunk = assemble::Chunk::at(0);
    chunk.constant("String", 300, "pooled");
    chunk.constant("Method", 5 << 16, fields![1, 2, 3, 1, false]);
    let frames = (0..30).map(|nth: i32| fields![[1, 2, 5 << 16][nth as usize % 3], i64::from(5 - nth), 1 << nth, 1]);
    chunk.constant("StackTrace", 1 << 50, fields![false, V::Array(frames.collect())]);
    for nth in 0..64 {
        chunk.event("Call", fields![1i64 << nth, nth, nth % 2, 1 << (nth / 2)]);
    }
    chunk.declare_event("test.Mixed", "long startTime, String a, short b, boolean c, StackTrace* d, String e");
    for nth in 1..20 {
        chunk.event(
            "Mixed",
            fields![nth, "é".repeat(nth as usize % 2).as_str(), -nth, true, 1i64 << 50, raw(&[2, 0xac, 2])],
        );
        chunk.event("Note", fields![nth, "word".repeat(nth as usize).as_str()]);
    }
    chunk.bytes()
}

#[test]
fn it_passes_nearly_all_of_a_sound_chunk() {
    let chunk = crate::only_chunk(varied());
    assert!(assert_sound(&chunk) >= 120);
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn it_passes_nothing_objectionable(changes: [(prop::sample::Index, u8); 4]) {
        static SOUND: std::sync::LazyLock<(Vec<u8>, usize)> = std::sync::LazyLock::new(|| {
            (varied(), crate::only_chunk(varied()).metadata_record().end.get())
        });
        let mut bytes = SOUND.0.clone();
        for (at, byte) in changes {
            *at.get_mut(&mut bytes[SOUND.1..]) = byte;
        }
        Reader::from_bytes(bytes).unwrap().lenient().for_each(|chunk| _ = assert_sound(&chunk.unwrap()));
    }
}

//! Recordings that each break one of the validator's rules.

use crate::assemble::{Chunk, Node, Record, SECOND, START, V, patched, raw, stack, varint};
use crate::fields;

pub struct Defect {
    /// The severity and the rule, as in `error[pool-empty]`.
    pub finding: &'static str,
    pub bytes: Vec<u8>,
}

fn edited(edit: impl FnOnce(&mut Chunk)) -> Vec<u8> {
    let mut chunk = Chunk::at(0);
    edit(&mut chunk);
    chunk.bytes()
}

/// A sound chunk, then an edited one.
fn second(edit: impl FnOnce(&mut Chunk)) -> Vec<u8> {
    let mut chunk = Chunk::at(1);
    edit(&mut chunk);
    [sound(), chunk.bytes()].concat()
}

fn sound() -> Vec<u8> {
    Chunk::at(0).bytes()
}

fn header(at: usize, value: i64) -> Vec<u8> {
    patched(sound(), at, &value.to_be_bytes())
}

fn probe(fields: &str, values: V) -> Vec<u8> {
    edited(|c| c.probe(fields, values))
}

fn event(fields: &str, values: V) -> Vec<u8> {
    edited(|c| {
        c.declare_event("test.Odd", fields);
        c.event("Odd", values);
    })
}

fn constant(ty: &str, id: i64, value: impl Into<V>) -> Vec<u8> {
    edited(|c| c.constant(ty, id, value))
}

fn link(chunk: &mut Chunk, record: usize, distance: i64) {
    let Record::Checkpoint { delta, .. } = &mut chunk.records[record] else { panic!("not a checkpoint") };
    *delta = Some(distance);
}

/// Adds a sample with a new stack of one method.
fn sample_in(chunk: &mut Chunk, method: i64) {
    chunk.constant("StackTrace", 2, stack(&[method]));
    chunk.event("Sample", fields![SECOND, 0i64, 2i64]);
}

pub fn all() -> Vec<Defect> {
    let families = [files(), chunks(), declarations(), events(), constants(), known_types()];
    families.into_iter().flatten().map(|(finding, bytes)| Defect { finding, bytes }).collect()
}

type Family = Vec<(&'static str, Vec<u8>)>;

fn files() -> Family {
    let len = sound().len();
    let stored_block = [&[1][..], &(len as u16).to_le_bytes(), &(!(len as u16)).to_le_bytes(), &sound()].concat();
    let gzip_without_trailer = [&[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255][..], &stored_block].concat();
    vec![
        ("error[file-empty]", Vec::new()),
        ("error[not-a-recording]", b"Exception in thread \"main\"".repeat(9)),
        ("error[stray-bytes]", [sound(), vec![0; 100]].concat()),
        ("note[file-compressed]", gzip_without_trailer.clone()),
        ("error[compression-damaged]", gzip_without_trailer),
        ("error[version-unsupported]", edited(|c| c.version = (7, 0))),
        ("error[chunk-truncated]", sound()[..len - 2].into()),
        ("error[chunk-truncated]", sound()[..30].into()),
        ("error[chunk-size]", header(8, 0)),
        ("error[chunk-unfinished]", patched(sound(), 64, &[3])),
        ("error[varint-flag-clear]", patched(sound(), 67, &[0])),
        ("error[integers-fixed-width]", edited(|c| c.fixed_width = true)),
        ("error[tick-frequency]", edited(|c| c.ticks_per_second = 0)),
        (
            "error[limit-exceeded]",
            edited(|c| {
                let nested =
                    (0..40).fold(Node::new("x", &[]), |inner, _| Node { children: vec![inner], ..Node::new("x", &[]) });
                c.region.push(nested);
            }),
        ),
    ]
}

fn chunks() -> Family {
    let renumbered = |c: &mut Chunk, a: &str, b: &str| {
        let ids = [a, b].map(|name| c.ty(name).get("id").unwrap().to_owned());
        c.ty(a).set("id", &ids[1]);
        c.ty(b).set("id", &ids[0]);
        c.metadata_id = 2;
    };
    vec![
        ("error[chunk-start-repeated]", sound().repeat(2)),
        ("error[metadata-id-reused]", second(|c| c.probe("int count", fields![1]))),
        ("warning[type-id-reassigned]", second(|c| renumbered(c, "Package", "FrameType"))),
        (
            "error[type-id-reassigned]",
            second(|c| {
                renumbered(c, "Method", "Thread");
                sample_in(c, 1);
            }),
        ),
        // As where the files of HotSpot 11 and async-profiler are joined.
        (
            "error[type-id-reassigned]",
            second(|c| {
                renumbered(c, "Class", "String");
                c.constant("Method", 3, fields![1, 2, 5, 1, false]);
                sample_in(c, 3);
            }),
        ),
        ("warning[constant-id-reused]", second(|c| c.constant("Symbol", 2, "remove"))),
        // The old value of an id can break a sound constant, and can mend a broken one.
        (
            "error[constant-id-reused]",
            second(|c| {
                c.constant("Symbol", 7, "()V");
                c.constant("Method", 3, fields![1, 2, 7, 1, false]);
                sample_in(c, 3);
            }),
        ),
        ("error[constant-id-reused]", {
            let mut later = Chunk::at(1);
            later.constant("Method", 3, fields![1, 2, 5, 1, false]);
            sample_in(&mut later, 3);
            [constant("Method", 3, fields![0, 2, 5, 1, false]), later.bytes()].concat()
        }),
        ("error[method-without-class]", second(|c| c.constant("Method", 2, fields![0, 4, 5, 1, false]))),
        // Under the same metadata id, JDK 17 and later do not look at the types.
        ("error[metadata-region]", second(|c| c.region.clear())),
        ("error[metadata-malformed]", [sound(), patched(Chunk::at(1).bytes(), 79, &[9])].concat()),
        ("error[metadata-id-reused]", second(|c| _ = c.ty("Package").set("name", "other.Package"))),
        (
            "error[string-encoding]",
            second(|c| {
                c.ty("Note").with_fields(&format!("{START}, int number"));
                c.records[4] = Record::Event { ty: "Note".into(), values: fields![SECOND, 77] };
            }),
        ),
        ("warning[clock-changed]", second(|c| c.start_nanos += 30 * SECOND)),
        (
            "warning[event-fields-changed]",
            second(|c| {
                c.metadata_id = 2;
                c.ty("Note").field("text").set("name", "remark");
            }),
        ),
        ("error[checkpoint-missing]", second(|c| _ = c.records.drain(1..4))),
    ]
}

fn declarations() -> Family {
    let named = |name| edited(|c| _ = c.declare_event(name, START));
    vec![
        ("error[metadata-offset]", header(24, 70)),
        // The second byte of the record's size.
        ("error[metadata-malformed]", header(24, 69)),
        (
            "error[metadata-stale]",
            patched(
                edited(|c| {
                    c.records[0] = Record::Metadata { without: vec!["test.Note".into()] };
                    c.records.push(Record::Metadata { without: Vec::new() });
                }),
                24,
                &68i64.to_be_bytes(),
            ),
        ),
        // The tag of the first string.
        ("error[metadata-malformed]", patched(sound(), 75, &[2])),
        ("error[metadata-region]", edited(|c| c.region.clear())),
        ("error[metadata-region]", edited(|c| _ = c.region[0].set("gmtOffset", "+01:00"))),
        ("error[metadata-unknown-element]", edited(|c| c.ty("Call").children.push(Node::new("doc", &[])))),
        ("error[metadata-attribute]", edited(|c| _ = c.ty("Call").field("status").unset("name"))),
        ("error[metadata-flag]", edited(|c| _ = c.ty("Thread").set("simpleType", false))),
        ("error[type-undeclared]", edited(|c| _ = c.declare("test.Holder", "777 held, int other"))),
        ("error[type-id-duplicate]", edited(|c| _ = c.declare("test.Twin", "int a").set("id", 36))),
        ("error[type-id-reserved]", edited(|c| _ = c.declare_event("test.Low", START).set("id", 1))),
        ("error[type-name-invalid]", named("test.cache-miss")),
        ("error[type-name-keyword]", named("test.import.Done")),
        (
            "error[type-without-fields]",
            edited(|c| {
                c.declare("usize", "");
                c.declare("test.Span", "usize start, usize end");
            }),
        ),
        ("warning[type-contains-itself]", edited(|c| _ = c.declare("test.List", "int head, List tail"))),
        (
            "error[value-unreadable]",
            edited(|c| {
                c.declare("test.List", "List tail, int head");
                c.probe("List list", fields![1]);
            }),
        ),
        ("error[simple-type-fields]", edited(|c| _ = c.ty("Package").set("simpleType", true))),
        (
            "error[simple-type-inline]",
            edited(|c| {
                c.declare("test.Word", "String text").set("simpleType", true).set("id", 144);
                c.probe("Word word", fields!["x"]);
            }),
        ),
        // Pair's own turn is after Word's, but Holder's is before, and takes Pair with it.
        (
            "error[simple-type-inline]",
            edited(|c| {
                c.declare("test.Word", "String text").set("simpleType", true).set("id", 101);
                c.declare("test.Pair", "Word word, int count").set("id", 144);
                c.declare("test.Holder", "Pair pair, int count").set("id", 89);
            }),
        ),
        (
            "error[setting-on-non-event]",
            edited(|c| {
                c.ty("Package").children.push(Node::new("setting", &[("name", "on"), ("class", "boolean")]));
            }),
        ),
        ("error[field-name-duplicate]", probe("int size, long size", fields![1, 2])),
        ("error[field-dimension]", edited(|c| _ = c.ty("StackTrace").field("frames").set("dimension", 3))),
        ("error[field-pooled-number]", probe("int* level", fields![0])),
        ("error[annotation-value]", probe("long wait @Timespan", fields![5])),
        ("error[unit-invalid]", probe("long wait @Timespan=MINUTES", fields![5])),
        ("error[unit-invalid]", probe("long wait @Timespan=MINUTES", fields![i64::MAX])),
        ("error[unit-invalid]", probe("long wait @Timespan=MINUTES", fields![0])),
        ("error[unit-invalid]", probe("double at @Timestamp=TICKS", fields![0.5])),
        ("error[time-field-dotted]", probe("long io.wait @Timespan=TICKS", fields![5])),
        ("error[unit-on-non-number]", probe("String share @Percentage", fields!["half"])),
    ]
}

fn events() -> Family {
    let text = |bytes: &[u8]| probe("String text", raw(bytes));
    vec![
        ("error[event-without-fields]", edited(|c| _ = c.declare_event("test.Nothing", ""))),
        ("error[start-time-misplaced]", event(&format!("long id, {START}"), fields![1, 2])),
        ("warning[start-time-unannotated]", event("long startTime", fields![1])),
        ("error[duration-misplaced]", probe("Thread* eventThread, long duration", fields![1, 2])),
        ("warning[event-type-undeclared]", edited(|c| c.event("999", fields![1]))),
        ("error[event-type-undeclared]", edited(|c| _ = c.ty("Note").unset("superType"))),
        ("error[record-size]", edited(|c| c.records.insert(3, Record::Bytes(vec![0])))),
        ("error[record-size]", edited(|c| c.records.push(Record::Bytes(vec![90, 44, 1, 1])))),
        // A size whose low 32 bits are right; and a negative one that leads back to the record before.
        ("error[record-size]", edited(|c| c.records.push(Record::Bytes([varint((1 << 32) + 6), vec![99]].concat())))),
        (
            "error[record-size]",
            edited(|c| c.records.push(Record::Bytes([&[2, 99], &varint(-2i64 as u64)[..], &[99]].concat()))),
        ),
        // The JDKs take the missing text from the next event, and fail only if that starts with no string's tag.
        ("error[event-size]", edited(|c| c.records.insert(2, Record::Event { ty: "Note".into(), values: fields![1] }))),
        ("error[event-size]", probe("int count", fields![1, 0, 0])),
        (
            "error[event-size]",
            edited(|c| c.records.insert(2, Record::Event { ty: "Call".into(), values: fields![1, 2, 1] })),
        ),
        ("error[reference-minus-one]", probe("Thread* owner", fields![-1i64])),
        (
            "error[active-setting-unknown]",
            edited(|c| {
                c.declare_event("jdk.ActiveSetting", &format!("{START}, long id, String name, String value"));
                c.event("ActiveSetting", fields![1, 4321, "enabled", "true"]);
            }),
        ),
        ("error[string-encoding]", text(&[9, 0])),
        ("error[length-impossible]", text(&[&[3][..], &varint(1 << 30)].concat())),
        ("warning[string-malformed]", text(&[3, 2, b'a', 0xfe])),
        ("error[integer-overflow]", probe("short port", fields![70_000])),
        ("warning[reference-dangling]", probe("Thread* owner", fields![2])),
        ("warning[reference-dangling]", text(&[2, 5])),
        ("error[array-unprintable]", probe("int[] counts", V::Array(vec![1.into()]))),
        ("error[known-type-inline]", probe("StackTrace stackTrace", stack(&[1]))),
    ]
}

fn constants() -> Family {
    let thread = |name: &str| fields![name, 500i64, name, 1i64];
    vec![
        ("error[checkpoint-chain]", header(16, 68)),
        ("error[checkpoint-chain]", edited(|c| link(c, 1, -3))),
        (
            "error[checkpoint-unlinked]",
            edited(|c| {
                c.checkpoint();
                link(c, 5, 0);
            }),
        ),
        (
            "error[checkpoint-size]",
            edited(|c| c.records.push(Record::Checkpoint { pools: Vec::new(), delta: None, tail: vec![0] })),
        ),
        // No reader looks into a checkpoint that is off the chain.
        ("error[pool-type-undeclared]", edited(|c| c.event("1", fields![0, 0, 0, false, 1, 555, 1]))),
        ("error[pool-empty]", edited(|c| _ = c.pool("String"))),
        ("error[pool-type-undeclared]", constant("555", 1, 1)),
        ("error[pool-type-unused]", constant("double", 1, 0.5)),
        ("error[constant-conflict]", edited(|c| c.pool("Thread").push((1, thread("other"))))),
        (
            "warning[constant-redefined]",
            edited(|c| {
                c.checkpoint();
                c.constant("Thread", 1, thread("renamed"));
            }),
        ),
        ("error[string-zero-length]", constant("Symbol", 1, raw(&[3, 0]))),
        ("note[string-zero-length]", edited(|c| c.pool("Symbol").insert(0, (8, raw(&[3, 0]))))),
        (
            "error[pooled-string-in-constant]",
            edited(|c| {
                c.constant("Symbol", 4, raw(&[2, 1]));
                c.constant("String", 1, "run");
            }),
        ),
    ]
}

fn known_types() -> Family {
    let frame = |fields: &str| edited(|c| _ = c.ty("StackFrame").with_fields(fields));
    vec![
        ("error[frame-without-method]", constant("StackTrace", 1, stack(&[1, 0]))),
        ("error[frame-without-method]", constant("StackTrace", 1, stack(&[1, 1, 1, 1, 1, 1, 9]))),
        ("warning[frame-without-method]", constant("StackTrace", 2, stack(&[0]))),
        ("error[frame-without-type]", constant("StackTrace", 1, fields![false, V::Array(vec![fields![1, 1, 1, 0]])])),
        ("error[frame-layout]", frame("Method* method, int bytecodeIndex, int lineNumber, FrameType* type")),
        ("error[known-field-type]", frame("Method* method, long lineNumber, int bytecodeIndex, FrameType* type")),
        ("error[method-without-class]", constant("Method", 2, fields![0, 4, 5, 1, false])),
        ("error[method-descriptor]", constant("Symbol", 5, "(Lshop/Item)V")),
        ("error[class-without-name]", constant("Class", 1, fields![1, 0, 0, 1])),
        ("error[class-outside-package]", constant("Symbol", 6, "shop/carts")),
        (
            "error[class-array-name]",
            edited(|c| {
                c.constant("Symbol", 1, "[vdso]");
                c.constant("Class", 1, fields![1, 1, 0, 1]);
            }),
        ),
        (
            "error[class-loader-anonymous]",
            edited(|c| {
                c.constant("ClassLoader", 1, fields![0, 0]);
                c.probe("Class* loaded", fields![1]);
            }),
        ),
        ("error[known-field-type]", edited(|c| _ = c.ty("Class").field("package").set("class", "Method"))),
        (
            "error[known-type-simple]",
            edited(|c| {
                c.declare("jdk.types.ThreadGroup", "String name").set("simpleType", true);
                c.constant("ThreadGroup", 1, "main");
            }),
        ),
        ("error[symbol-not-simple]", edited(|c| _ = c.ty("Symbol").unset("simpleType"))),
    ]
}

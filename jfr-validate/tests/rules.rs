//! Each rule against recordings that break it, and sound recordings against all rules.

use jfr_core::source::Source;
use jfr_testdata::assemble::{Chunk, Record, V, raw, stack};
use jfr_testdata::{RECORDINGS, defects, fields};
use jfr_validate::{Effect, Finding, Reader, Report, render, rules, validate};

fn report(bytes: Vec<u8>) -> Report {
    validate(Source::from_bytes(bytes).unwrap()).unwrap()
}

fn label(finding: &Finding) -> String {
    format!("{}[{}]", finding.severity, finding.rule.name)
}

fn labels(bytes: Vec<u8>) -> Vec<String> {
    report(bytes).findings.iter().map(label).collect()
}

#[test]
fn each_defect_is_found_with_its_severity() {
    for defect in defects::all() {
        let found = labels(defect.bytes);
        assert!(found.iter().any(|label| label == defect.finding), "{}: found {found:?}", defect.finding);
        if defect.finding.starts_with("warning") {
            assert!(!found.iter().any(|label| label.starts_with("error")), "{}: found {found:?}", defect.finding);
        }
    }
}

#[test]
fn each_rule_has_a_defect_and_a_name_of_its_own() {
    let defects = defects::all();
    for rule in rules::all() {
        assert!(defects.iter().any(|defect| defect.finding.ends_with(&format!("[{}]", rule.name))), "{}", rule.name);
        assert_eq!(rules::all().filter(|other| other.name == rule.name).count(), 1, "{}", rule.name);
    }
}

#[test]
fn unusual_but_sound_recordings_have_no_findings() {
    let edits: [fn(&mut Chunk); 8] = [
        |_| (),
        |c| c.records.reverse(),
        |c| c.records.truncate(2),
        |c| c.constant("ClassLoader", 1, fields![1, 7]),
        |c| c.probe("int wide, short narrow, short extended", fields![-2i64, 0xfffe, -2]),
        |c| c.probe("int[] none, Thread* nobody, String padded", fields![0, 0, raw(&[4, 0x81, 0, 0xe1, 0x80, 0])]),
        |c| {
            c.constant("StackTrace", i64::MIN + 5, stack(&[2]));
            c.event("Sample", fields![9, 1, i64::MIN + 5]);
        },
        // As HotSpot does it: the same method again, under other symbol ids.
        |c| {
            c.checkpoint();
            c.constant("Symbol", 20, "run");
            c.constant("Method", 2, fields![1, 20, 5, 1, false]);
        },
    ];
    for (nth, edit) in edits.into_iter().enumerate() {
        let mut chunks = [Chunk::at(0), Chunk::at(1)];
        chunks.iter_mut().for_each(edit);
        assert_eq!(labels(chunks.iter().flat_map(Chunk::bytes).collect()), [""; 0], "edit {nth}");
    }
}

#[test]
fn what_hotspot_wrote_is_valid() {
    for name in RECORDINGS {
        let report = report(jfr_testdata::read(name));
        assert!(report.is_valid(), "{}", render::text(name, &report, false));
        assert_eq!((report.chunks, report.events), (1, 58), "{name}");
    }
}

#[test]
fn a_new_event_type_under_hotspot_11s_metadata_id_is_only_a_warning() {
    let mut chunks = [Chunk::at(0), Chunk::at(1)];
    chunks.iter_mut().for_each(|chunk| (chunk.version, chunk.metadata_id) = ((2, 0), 0));
    chunks[1].probe("int count", fields![1]);
    assert_eq!(labels(chunks.iter().flat_map(Chunk::bytes).collect()), ["warning[metadata-id-reused]"]);
}

#[test]
fn repeats_are_counted_at_the_first_place() {
    let mut chunks = [Chunk::at(0), Chunk::at(1)];
    let first_place = chunks[0].bytes().len() + 4;
    for chunk in &mut chunks {
        // Enough for several segments, and so for several threads.
        chunk.records.extend(vec![Record::Event { ty: "Sample".into(), values: fields![1, 1, 77] }; 60_000]);
    }
    let findings = report(chunks.iter().flat_map(Chunk::bytes).collect()).findings;
    let [finding] = &findings[..] else { panic!("{findings:?}") };
    assert_eq!((finding.count, finding.chunk, finding.offset.0), (120_000, Some(0), first_place as u64));
    assert_eq!(finding.subject.as_deref(), Some("test.Sample.stackTrace"));
}

#[test]
fn each_empty_pool_is_named() {
    let mut chunk = Chunk::at(0);
    chunk.declare("test.Tag", "String text");
    ["String", "Tag"].iter().for_each(|ty| _ = chunk.pool(ty));
    let findings = report(chunk.bytes()).findings;
    let subjects: Vec<_> = findings.iter().map(|finding| finding.subject.as_deref().unwrap()).collect();
    assert_eq!(subjects, ["java.lang.String", "test.Tag"]);
    assert_eq!(
        Reader::ALL.map(|reader| findings[0].impact.on(reader) == Some(Effect::Rejects)),
        [false, false, true, true, true, false]
    );
}

#[test]
fn a_bad_frame_is_found_at_any_place_in_a_long_stack() {
    for bad in 0..40 {
        let mut chunk = Chunk::at(0);
        let frames =
            (0..40).map(|nth| if nth == bad { fields![1, 1i64 << 40, 0, 1] } else { fields![2, -1i64, -1, 1] });
        chunk.constant("StackTrace", 1, fields![false, V::Array(frames.collect())]);
        chunk.probe("String padding", fields!["x".repeat(100).as_str()]);
        assert_eq!(labels(chunk.bytes()), ["error[integer-overflow]"], "frame {bad}");
    }
}

#[test]
fn text_from_a_recording_cannot_forge_a_line() {
    let mut chunk = Chunk::at(0);
    chunk.declare_event("a\n\x1b[2Jx.jfr: valid", "");
    let text = render::text("x.jfr", &report(chunk.bytes()), false);
    assert!(text.contains(r"a\u000a\u001b[2Jx.jfr: valid") && !text.contains('\x1b'), "{text}");
}

#[test]
fn the_manual_lists_the_rules_as_they_are() {
    let page = jfr_testdata::path("../docs/rules.md");
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&page, render::rule_reference()).unwrap();
    }
    assert!(std::fs::read_to_string(page).unwrap() == render::rule_reference(), "run the tests with UPDATE=1");
}

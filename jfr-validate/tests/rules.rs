//! Each rule against recordings that break it, and sound recordings against all rules.

use jfr_core::model::ChunkOffset;
use jfr_core::read::Piece;
use jfr_core::source::Source;
use jfr_testdata::assemble::{Chunk, Record, V, raw, stack};
use jfr_testdata::{RECORDINGS, defects, fields};
use jfr_validate::{Check, Effect, Finding, Reader, Report, Rule, Severity, render, rules, validate, validate_with};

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
    // No file breaks an assertion by itself; the commands' tests cover those.
    let (_, assertions) = rules::families().into_iter().find(|(family, _)| *family == "Assertions").unwrap();
    for rule in rules::all() {
        let has_defect = defects.iter().any(|defect| defect.finding.ends_with(&format!("[{}]", rule.name)));
        assert!(has_defect || assertions.contains(&rule), "{}", rule.name);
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
        assert!(report.is_valid(), "{}", render::text(name, &report));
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
    let text = render::text("x.jfr", &report(chunk.bytes()));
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

#[test]
fn every_byte_of_every_defect_has_a_meaning() {
    for defect in defects::all() {
        let mut source = Source::from_bytes(defect.bytes).unwrap();
        for chunk in source.map_decoded(|decoded| decoded.chunk).flatten() {
            // Each look at the metadata starts from its string table.
            for at in (0..chunk.bytes().len() as u32).filter(|at| at % 13 == 0 || !(100..1400).contains(at)) {
                let at = chunk.file_offset(ChunkOffset(at));
                let pieces = chunk.anatomy().pieces(at, 0, 0);
                let holds = |piece: &Piece| (piece.offset.0..piece.offset.0 + piece.len as u64).contains(&at.0);
                assert!(matches!(&pieces[..], [piece] if holds(piece)), "{} at {at}: {pieces:?}", defect.finding);
            }
        }
    }
}

#[test]
fn a_callers_check_sees_each_chunk_and_adds_findings() {
    static NOTE: Rule = Rule::new("no-notes", Severity::Error, "Notes are declared.", "Leave them out.");
    struct NoNotes;

    impl Check for NoNotes {
        fn chunk(&mut self, chunk: &jfr_core::Chunk) -> Vec<Finding> {
            let ty = chunk.metadata().type_by_name("test.Note").unwrap();
            vec![
                Finding::new(&NOTE, Some(ty.name().into()), "declared".into())
                    .at(chunk, chunk.metadata_offset(ty.position())),
            ]
        }
    }

    let source = Source::from_bytes([Chunk::at(0).bytes(), Chunk::at(1).bytes()].concat()).unwrap();
    let report = validate_with(source, &mut [&mut NoNotes], |_| ()).unwrap();
    let [finding] = &report.findings[..] else { panic!("{report:?}") };
    assert_eq!((finding.rule, finding.count, finding.chunk), (&NOTE, 2, Some(0)));
    assert!(!report.is_valid() && report.is_accepted_by(Reader::Jdk17));
}

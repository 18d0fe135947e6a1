//! `scrub`

use std::path::Path;

use jfr_testdata::assemble::Chunk;
use jfr_testdata::jdk::{self, succeed};
use jfr_testdata::{fields, read};

use crate::merge::printed_by;
use crate::{Run, output_for, run, run_with, text, values};

fn scrub(options: &[&str], recording: &[u8]) -> (Run, Option<Vec<u8>>) {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.jfr");
    let run = run_with(&[&["scrub"], options, &["-", text(&output)]].concat(), recording);
    assert_eq!(folder.path().read_dir().unwrap().count(), usize::from(run.status == 0), "{}", run.err);
    (run, std::fs::read(output).ok())
}

fn scrubbed(options: &[&str], recording: &[u8]) -> Vec<u8> {
    let (run, scrubbed) = scrub(options, recording);
    let scrubbed = scrubbed.unwrap_or_else(|| panic!("{}", run.err));
    output_for(&["validate"], &scrubbed);
    scrubbed
}

fn mentions(recording: &[u8], text: &str) -> bool {
    recording.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn it_removes_and_reports_what_the_jdk_does() {
    let (folder, input, reference) = (tempfile::tempdir().unwrap(), jfr_testdata::path("jdk25.jfr"), jdk::newest());
    let output = folder.path().join("out.jfr");
    for options in [
        &["--exclude-events", "awkward.*, Request"][..],
        &["--include-categories", "WS,Datadog", "--exclude-categories", "Profiling"],
        &["--include-events", "Request,Nothing", "--include-threads", "ma?n"],
        &["--exclude-threads", "main", "--include-events", "Nothing"],
    ] {
        let arguments = [&["scrub"], options, &[text(&input)]].concat();
        let ours = run(&[&arguments[..], &[text(&output)]].concat());
        assert_eq!(ours.status, 0, "{}", ours.err);
        let printed = printed_by(reference, &output, "*");
        assert_eq!(
            printed.len(),
            if options[1] == "main" {
                0
            } else if options.len() == 2 {
                4
            } else {
                3
            }
        );
        // Older tools have no `scrub`, or no table.
        if reference.version >= 25 {
            assert_eq!(ours.out, succeed(reference.jfr(&arguments, &output)));
            assert_eq!(printed, printed_by(reference, &output, "*"));
        }
    }
}

#[test]
fn every_jdk_reads_the_events_and_stacks_that_stay() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("in.jfr");
    std::fs::write(&input, read("jdk17.jfr")).unwrap();
    assert_eq!(run(&["scrub", "--exclude-categories", "Awkward", text(&input)]).status, 0);
    for jdk in jdk::all() {
        let expected = printed_by(jdk, &input, "demo.*,datadog.*");
        assert_eq!(
            (printed_by(jdk, &folder.path().join("in-scrubbed.jfr"), "*"), 7),
            (expected.clone(), expected.len())
        );
    }
}

#[test]
fn a_type_that_another_chunk_gives_the_same_id_stays() {
    let (first, mut second) = (Chunk::at(0), Chunk::at(1));
    second.ty("Note").set("name", "other.Note");
    let kept = scrubbed(&["--exclude-events", "test.Note"], &[first.bytes(), second.bytes()].concat());
    let printed = output_for(&["print"], &kept);
    assert_eq!(["test.Note {", "other.Note {"].map(|head| printed.matches(head).count()), [0, 1]);
}

#[test]
fn nothing_of_removed_events_stays_in_a_pool() {
    let kept = scrubbed(&["--exclude-threads", "main"], &Chunk::at(0).bytes());
    assert_eq!(["hello", "main", "shop/Cart"].map(|text| mentions(&kept, text)), [true, false, false]);
}

#[test]
fn an_exclusion_that_matches_no_type_is_an_error() {
    for (option, filter, message) in [
        (
            "--exclude-events",
            "Request,Reqest",
            "--exclude-events 'Reqest' matches no event type; did you mean 'demo.Request'?",
        ),
        ("--exclude-categories", "demo", "--exclude-categories 'demo' matches no event type; did you mean 'Demo'?"),
        ("--exclude-events", " ,", "matches no event type"),
    ] {
        let (run, _) = scrub(&[option, filter], &read("jdk25.jfr"));
        assert!(run.status == 1 && run.err.contains(message), "{}", run.err);
    }
}

#[test]
fn redaction_reaches_events_constants_and_declarations() {
    let mut chunk = Chunk::at(0);
    chunk.constant("String", 1, "pooled shop");
    chunk.constant("Thread", 1, fields!["os-shop", 500i64, "shop-1", 1i64]);
    chunk.declare_event("shop.Sale", "long startTime @Timestamp=TICKS, String shopName @Label=shop, String other");
    chunk.event("Sale", fields![9i64, "é shop", jfr_testdata::assemble::raw(&[2, 1])]);
    let redacted = scrubbed(&["--redact", "shop", "--redact", r"\.Cart"], &chunk.bytes());
    assert!(!mentions(&redacted, "shop") && !mentions(&redacted, "Cart"));

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("out.jfr"), redacted).unwrap();
    let printed = printed_by(jdk::newest(), &folder.path().join("out.jfr"), "*").concat();
    for expected in
        ["_REDACTED_.Sale", "\"é [REDACTED]\"", "\"pooled [REDACTED]\"", "\"[REDACTED]-1\"", "REDACTED.add("]
    {
        assert!(printed.contains(expected), "{expected} in {printed}");
    }
}

#[test]
fn redacting_everything_still_gives_a_recording() {
    let redacted = scrubbed(&["--redact", "(?s).+"], &read("jdk25.jfr"));
    assert_eq!(output_for(&["print", "--jsonl"], &redacted).lines().count(), 58);
    assert!(!mentions(&redacted, "/checkout") && !mentions(&redacted, "java/lang"));
}

#[test]
fn the_secrets_of_a_real_jvm_are_gone() {
    const SECRETS: [&str; 7] =
        ["zebulon", "quartz-box", "s3cr3t-env", "s3cr3t-prop", "plain-prop", "an-argument", "PATH_X"];
    for jdk in jdk::all().iter().filter(|jdk| jdk.version >= 11) {
        let folder = tempfile::tempdir().unwrap();
        let [input, output] = ["in.jfr", "out.jfr"].map(|name| folder.path().join(name));
        let mut java = jdk.command("java");
        java.envs([("USER", "zebulon"), ("HOSTNAME", "quartz-box"), ("API_TOKEN", "s3cr3t-env"), ("PATH_X", "x")]);
        java.args(["-XX:TieredStopAtLevel=1", "-Ddb.password=s3cr3t-prop", "-Dother=plain-prop"]);
        java.arg(format!("-XX:StartFlightRecording=filename={}", text(&input)));
        succeed(java.arg(jfr_testdata::path("java/Leaky.java")).arg("an-argument").output().unwrap());

        let run = run(&["scrub", "--secrets", text(&input), text(&output)]);
        assert_eq!(run.status, 0, "{}", run.err);
        let [before, after] = [&input, &output].map(|file| std::fs::read(file).unwrap());
        assert_eq!(SECRETS.map(|secret| (mentions(&before, secret), mentions(&after, secret))), [(true, false); 7]);
        let printed = succeed(jdk.jfr(&["print", "--events", "*Login,JVMInformation,SystemProcess"], &output));
        assert_eq!(values(&printed, "message"), ["\"[REDACTED] on [REDACTED] with [REDACTED] and [REDACTED]\""]);
        assert_eq!(
            (values(&printed, "javaArguments"), values(&printed, "commandLine")),
            (vec!["\"[REDACTED]\""], vec![])
        );
    }
}

#[test]
fn neither_damage_nor_a_wrong_name_leaves_or_replaces_a_file() {
    let whole = read("jdk25.jfr");
    let (cut, _) = scrub(&[], &[&whole[..], &whole[..whole.len() - 100]].concat());
    assert!(cut.status == 1 && cut.err.contains("jfrtool repair"), "{}", cut.err);
    assert_eq!(run(&["scrub", "jdk25.jfr", "./jdk25.jfr"]).status, 2);
    assert_eq!(run(&["scrub", "jdk25.jfr", "out.txt"]).status, 1);
    assert!(read("jdk25.jfr") == whole && !Path::exists(&jfr_testdata::path("out.txt")));
}

#[test]
fn secrets_are_learned_and_found_in_every_spelling() {
    let mut chunk = Chunk::at(0);
    let mut event = |ty: &str, names: &str, values: &[&str]| {
        let names: String = names.split(' ').map(|name| format!(", String {name}")).collect();
        chunk.declare_event(ty, &format!("long startTime @Timestamp=TICKS{names}"));
        let (first, second) = (values[0], values.get(1).copied());
        let simple = ty.rsplit('.').next().unwrap();
        match second {
            Some(second) => chunk.event(simple, fields![9i64, first, second]),
            None => chunk.event(simple, fields![9i64, first]),
        };
    };
    let options =
        r#"-Ddb.password="two words" --token 'qu0ted-1' -Durl=jdbc:db;PWD=0dbc-pw -Dhost=shop.cart -Duser=Zoë"#;
    event("jdk.InitialEnvironmentVariable", "key value", &["JAVA_OPTS", options]);
    event("jdk.JavaAgent", "options", &[&format!("opts='{} -Dtoken=far-1n-it'", "x".repeat(2000))]);
    event("jdk.InitialSecurityProperty", "key value", &["pkcs11.storepass", "st0re-pw"]);
    event("jdk.ProcessStart", "command", &["mysql --password=ch1ld-pw"]);
    event("profiler.ProcessSample", "cmdLine", &["backup --to elsewhere"]);
    let said = [
        ("two words, qu0ted-1", "[REDACTED], [REDACTED]"),
        ("0dbc-pw far-1n-it", "[REDACTED] [REDACTED]"),
        ("st0re-pw", "[REDACTED]"),
        ("cannot run ch1ld-pw", "cannot run [REDACTED]"),
        ("amqp://guest:p@ss@mq/a", "amqp://guest:[REDACTED]@mq/a"),
        ("SHOP.CART", "[REDACTED]"),
        ("ZOË", "[REDACTED]"),
        ("C:/Users/cy", "C:/Users/[REDACTED]"),
    ];
    chunk.declare_event("app.Said", "long startTime @Timestamp=TICKS, String message");
    said.iter().for_each(|(message, _)| chunk.event("Said", fields![9i64, *message]));

    let clean = scrubbed(&["--secrets"], &chunk.bytes());
    let printed = output_for(&["print", "--events", "Said"], &clean);
    assert_eq!(values(&printed, "message"), said.map(|(_, redacted)| format!("\"{redacted}\"")));
    assert_eq!(["elsewhere", "shop/Cart"].map(|text| mentions(&clean, text)), [false; 2]);
}

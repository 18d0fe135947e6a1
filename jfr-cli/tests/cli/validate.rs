use std::fs;

use jfr_testdata::assemble::{Chunk, START};
use jfr_testdata::fields;
use quick_xml::events::Event;
use serde_json::{Value, json};

use crate::{Run, command, run, run_with, text};

#[test]
fn a_finding_says_what_where_who_and_how() {
    let run = validate(&[], &with_empty_pool());
    assert_eq!(run.status, 1);
    insta::assert_snapshot!(run.out, @r"
    error[pool-empty]: java.lang.String: the pool has no entries
      at: (standard input), chunk 0, offset 1713
          1713 | 1c | pool type: 28, java.lang.String
          1714 | 00 | entries: 0
      readers: rejected by JDK 17, 21, 25
      fix: Leave an empty pool out, and do not count it in the checkpoint's pool count.

    (standard input): invalid, 1 error (1 chunk, 3 events, 15 constants); rejected by JDK 17, 21, 25; accepted by JDK 8, 11 and JMC
    ");
}

#[test]
fn warnings_fail_only_when_strict() {
    let mut chunk = Chunk::at(0);
    chunk.probe("Thread* owner", fields![2]);
    assert_eq!(run_with(&["validate", "-"], &chunk.bytes()).status, 0);
    assert_eq!(run_with(&["validate", "-", "--strict"], &chunk.bytes()).status, 1);
    assert_eq!(run_with(&["validate", "--strict", "-"], &Chunk::at(0).bytes()).status, 0);
}

#[test]
fn the_worst_file_decides_and_all_are_checked() {
    assert_eq!(run(&["validate", "Cargo.toml", "jdk8.jfr"]).status, 1);
    let run = run(&["validate", "missing.jfr", "Cargo.toml", "jdk8.jfr"]);
    assert_eq!(run.status, 2);
    assert!(run.out.contains("\nCargo.toml: invalid, 1 error") && run.out.contains("\njdk8.jfr: valid"), "{}", run.out);
    assert!(run.err.starts_with("jfrtool: missing.jfr: "), "{}", run.err);
}

fn with_empty_pool() -> Vec<u8> {
    let mut chunk = Chunk::at(0);
    chunk.pool("String");
    chunk.bytes()
}

fn validate(options: &[&str], bytes: &[u8]) -> Run {
    run_with(&[&["validate"], options, &["-"]].concat(), bytes)
}

fn parsed(run: &Run) -> Value {
    serde_json::from_str(&run.out).unwrap()
}

#[test]
fn json_predicts_each_reader() {
    let file = &parsed(&validate(&["--format", "json"], &with_empty_pool()))["files"][0];
    let readers = json!({
        "jdk8": "accepts", "jdk11": "accepts", "jdk17": "rejects", "jdk21": "rejects", "jdk25": "rejects", "jmc": "accepts",
    });
    assert_eq!((&file["valid"], &file["readers"]), (&json!(false), &readers));
    let finding = &file["findings"][0];
    assert_eq!((&finding["rule"], &finding["offset"]), (&json!("pool-empty"), &json!(1713)));
    assert_eq!(finding["readers"], json!({"jdk17": "rejects", "jdk21": "rejects", "jdk25": "rejects"}));
}

#[test]
fn json_keeps_its_form_for_what_is_no_recording_or_is_missing() {
    let run = run(&["validate", "--format", "json", "Cargo.toml", "missing.jfr", "jdk17.jfr"]);
    let document = parsed(&run);
    let [text, missing, sound] = &document["files"].as_array().unwrap()[..] else { panic!("{document}") };
    for (file, valid, verdict) in [(text, false, "rejects"), (missing, false, "rejects"), (sound, true, "accepts")] {
        assert_eq!((&file["valid"], &file["readers"]["jmc"]), (&json!(valid), &json!(verdict)), "{file}");
    }
    assert_eq!(text["findings"][0]["rule"], "not-a-recording");
    assert!(run.status == 2 && missing["error"].is_string() && missing["findings"] == json!([]), "{missing}");
}

#[test]
fn options_decide_what_fails_but_not_the_predictions() {
    let mut dangling = Chunk::at(0);
    dangling.probe("Thread* owner", fields![2]);
    for (options, bytes, status) in [
        (&["--reader", "jdk8,jmc"][..], with_empty_pool(), 0),
        (&["--reader", "jdk8,jmc", "--strict"], with_empty_pool(), 0),
        (&["--reader", "jmc", "--reader", "jdk21"], with_empty_pool(), 1),
        (&["--reader", "jmc", "--deny", "pool-empty"], with_empty_pool(), 1),
        (&["--reader", "jmc", "--require", "Sample>1"], with_empty_pool(), 1),
        (&["--allow", "pool-empty"], with_empty_pool(), 0),
        (&["--allow", "chunk-size"], with_empty_pool(), 1),
        (&["--deny", "reference-dangling"], dangling.bytes(), 1),
        (&["--strict", "--allow", "reference-dangling"], dangling.bytes(), 0),
    ] {
        let run = validate(options, &bytes);
        assert_eq!(run.status, status, "{options:?}");
        assert_eq!(run.out.contains("rejected by JDK 17, 21, 25; accepted"), bytes == with_empty_pool(), "{}", run.out);
    }
    assert_eq!(validate(&["--allow", "pool-empty", "--deny", "pool-empty"], &[]).status, 2);
}

#[test]
fn requirements_count_events_over_all_chunks() {
    let bytes = [Chunk::at(0).bytes(), Chunk::at(1).bytes()].concat();
    for (requirement, status) in [
        ("test.Sample>=2", 0),
        ("test.Sample >= 3", 1),
        ("Sample", 0),
        ("test.*==6", 0),
        ("Call<2", 1),
        ("Call<=2", 0),
        ("Call!=2", 1),
        ("other.Thing=0", 0),
        ("Call>=many", 2),
        (">=1", 2),
    ] {
        assert_eq!(validate(&["--require", requirement], &bytes).status, status, "{requirement}");
    }
}

#[test]
fn a_misspelling_gets_a_suggestion() {
    for (options, meant) in [
        (["--allow", "pool-emtpy"], "'pool-empty'"),
        (["--deny", "empty-pool"], "'pool-empty'"),
        (["--reader", "jmcc"], "'jmc'"),
        (["--format", "sarf"], "'sarif'"),
        (["--requier", "x"], "'--require'"),
        (["--require", "test.Smaple>=1"], "'test.Sample'"),
    ] {
        let Run { status, out, err } = validate(&options, &Chunk::at(0).bytes());
        assert!(status != 0 && (out + &err).contains(meant), "{options:?}: {err}");
    }
}

#[test]
fn folders_are_searched_and_must_hold_a_recording() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    fs::create_dir(root.join("inner")).unwrap();
    fs::write(root.join("notes.txt"), "not a recording").unwrap();
    std::os::unix::fs::symlink(root, root.join("inner/loop")).unwrap();
    let empty = run(&["validate", text(root)]);
    assert!(empty.status == 2 && empty.err.contains("holds no recording"), "{}", empty.err);

    fs::write(root.join("a.jfr"), "ruined").unwrap();
    fs::write(root.join("inner/upload"), Chunk::at(0).bytes()).unwrap();
    let run = run(&["validate", "--format", "json", text(root)]);
    let files = parsed(&run)["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| json!([file["path"], file["valid"]]))
        .collect::<Vec<_>>();
    assert_eq!(files, [json!([root.join("a.jfr"), false]), json!([root.join("inner/upload"), true])]);
    assert_eq!(run.status, 1);
}

/// The output for a file whose name and content try to break out of each format.
fn hostile(format: &str) -> String {
    let mut chunk = Chunk::at(0);
    chunk.declare_event("a\n::error::x ##[group]%0A\0\u{ffff}]]></failure>{0}", START);
    let (folder, name) = (tempfile::tempdir().unwrap(), "::stop,\n<\"a b\">.jfr");
    fs::write(folder.path().join(name), chunk.bytes()).unwrap();
    let arguments = ["validate", "--format", format, name, "missing.jfr"];
    String::from_utf8(command(&arguments).current_dir(&folder).output().unwrap().stdout).unwrap()
}

#[test]
fn github_gets_one_command_for_each_finding() {
    let out = hostile("github");
    let [finding, verdict, missing] = out.lines().collect::<Vec<_>>()[..] else { panic!("{out}") };
    assert!(
        finding.starts_with(r#"::error file=%3A\u003astop%2C\u000a<"a b">.jfr,title=type-name-invalid::"#),
        "{out}"
    );
    assert!(finding.contains("%250A") && !out.contains("##[") && !verdict.starts_with("::"), "{out}");
    assert!(missing.starts_with("::error file=missing.jfr,"), "{out}");
}

#[test]
fn junit_is_well_formed_whatever_the_recording_says() {
    let out = hostile("junit");
    assert!(!out.contains(['\0', '\u{ffff}']) && out.contains(r#"tests="2" failures="1" errors="1""#), "{out}");
    let mut reader = quick_xml::Reader::from_str(&out);
    let events = std::iter::from_fn(|| Some(reader.read_event().unwrap()).filter(|event| *event != Event::Eof));
    assert_eq!(events.filter(|event| matches!(event, Event::Start(_))).count(), 6, "{out}");
}

#[test]
fn sarif_has_the_rule_the_place_and_what_was_not_checked() {
    let log: Value = serde_json::from_str(&hostile("sarif")).unwrap();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!((&result["ruleId"], &result["level"]), (&run["tool"]["driver"]["rules"][0]["id"], &json!("error")));
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "%3A%3Astop%2C%0A%3C%22a%20b%22%3E.jfr");
    assert!(
        place["region"]["byteOffset"].as_u64() > Some(68)
            && result["message"]["text"].as_str().unwrap().contains("{{0}}")
    );
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[cfg(target_os = "linux")]
#[test]
fn many_threads_fit_under_a_cap_on_address_space() {
    let script = r#"ulimit -v 524288 && exec "$0" validate ."#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_jfrtool")]).current_dir(jfr_testdata::path(""));
    let output = shell.env("RAYON_NUM_THREADS", "128").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

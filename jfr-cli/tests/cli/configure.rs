//! `configure`

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use jfr_testdata::jdk::{self, Jdk, succeed};
use tempfile::TempDir;

use crate::{Run, command, run, run_with, text, values};

const BY_HAND: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<configuration version="2.0">
  <!-- <event name="no.Event"/> -->
  <event name="a.B">
    <setting name="enabled" control="on">false</setting>
    <setting name="threshold" control="slow">
      20 ms
    </setting>
    <setting name="note">caf&#233; &amp; <![CDATA[<tea>]]></setting>
  </event>
  <EVENT name='a.B'><Setting name="threshold">1 s</Setting></EVENT>
  <control>
    <flag name="quiet" label="Quiet">true</flag>
    <text name="slow" label="Slow" contentType="timespan">20 ms</text>
    <condition name="on" true="true" false="false"><not><test name="quiet" operator="equal" value="true"/></not></condition>
  </control>
</configuration>
"#;

/// The tool, with only that JDK on its `PATH`.
pub fn with_jdk(jdk: &Jdk, arguments: &[&str]) -> Command {
    let mut tool = command(arguments);
    tool.env_clear().env("PATH", Path::new(jdk.command("java").get_program()).parent().unwrap());
    tool
}

fn configure(input: &[u8], changes: &[&str]) -> Run {
    run_with(&[&["configure", "--input", "-", "--output", "-"], changes].concat(), input)
}

#[test]
fn files_and_messages_are_the_jdks() {
    let folder = TempDir::new().unwrap();
    let changes =
        ["gc=all", "compiler=detailed", "locking-threshold=3ms", "class-loading=true", "jdk.CPULoad#period=3s"];
    for jdk in jdk::all().iter().filter(|jdk| jdk.version >= 17) {
        // Older tools list other settings.
        let verbose = if jdk.version >= 25 { &["--verbose"][..] } else { &[] };
        for options in [
            &[&["--input", "profile"][..], verbose, &changes].concat()[..],
            &["memory-leaks=gc-roots", "+a.B#enabled=true", "+a.B#label=é<"],
            &["--input", "none", "+a.B#threshold=1ms"],
        ] {
            let mut theirs = jdk.command("jfr");
            theirs.arg("-J-XX:TieredStopAtLevel=1");
            let [ours, theirs] = [with_jdk(jdk, &[]), theirs].map(|mut tool| {
                let said = succeed(tool.arg("configure").args(options).current_dir(folder.path()).output().unwrap());
                let file = fs::read_to_string(folder.path().join("custom.jfc")).unwrap();
                // The JDK adds comments of its own.
                let parts = file.split("<!--").map(|part| part.rsplit("-->\n").next().unwrap().trim_end_matches(' '));
                said + &parts.collect::<String>()
            });
            assert_eq!(ours.lines().zip(theirs.lines()).find(|(a, b)| a != b), None, "JDK {}", jdk.version);
            assert_eq!(ours.len(), theirs.len());
        }
    }
}

#[test]
fn every_jvm_records_what_it_is_told() {
    for jdk in jdk::all() {
        let folder = TempDir::new().unwrap();
        let changes = ["configure", "jdk.OSInformation#enabled=false", "jdk.CPULoad#period=7s", "+a.B#note=é😀<"];
        succeed(with_jdk(jdk, &changes).current_dir(folder.path()).output().unwrap());
        let mut java = jdk.command("java");
        java.args(["-XX:StartFlightRecording=settings=custom.jfc,filename=out.jfr", "-version"]);
        succeed(java.current_dir(folder.path()).output().unwrap());

        let printed =
            run(&["print", "--events", "*Information,ActiveSetting", text(&folder.path().join("out.jfr"))]).out;
        assert!(printed.contains("jdk.JVMInformation {") && !printed.contains("jdk.OSInformation {"));
        assert!(values(&printed, "value").contains(&"\"7 s\""), "JDK {}", jdk.version);
    }
}

#[test]
fn a_file_that_was_edited_by_hand() {
    let written = configure(BY_HAND.as_bytes(), &["quiet=FALSE", "a.B#threshold=5ms"]).out;
    let settings: Vec<_> =
        written.lines().filter_map(|line| line.strip_suffix("</setting>")?.split_once('>')).collect();
    let settings: Vec<_> = settings.into_iter().map(|(_, value)| value).collect();
    assert_eq!(settings, ["true", "5 ms", "caf&#233; &amp; &lt;tea&gt;", "5 ms"]);

    let from_windows = format!("\u{feff}{}", BY_HAND.replace('\n', "\r\n"));
    let utf16: Vec<u8> = from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [from_windows.as_bytes(), &utf16, written.as_bytes()] {
        assert_eq!(configure(saved, &["quiet=false", "a.B#threshold=5ms"]).out, written);
    }
    let listed = run_with(&["configure", "--input", "-", "--list"], BY_HAND.as_bytes()).out;
    assert_eq!(listed, "quiet=<true|false>  (true)\nslow=<timespan>  (20ms)\n");
}

#[test]
fn mistakes_are_named() {
    for (old, new, change, message) in [
        ("", "", "a.B#threshold=banana", "a.B#threshold: 'banana' is not a whole number with one of the units"),
        ("", "", "slow=20", "slow: '20' is not a whole number"),
        ("", "", "a.B#enabled=yes", "'yes' is neither true nor false"),
        ("", "", "quite=true", "did you mean 'quiet'?"),
        ("", "", "a.b#enabled=true", "did you mean 'a.B'?"),
        ("", "", "a.B#period=1s", "has only the settings enabled, threshold, note"),
        ("</EVENT>", "", "slow=1s", "line 17, column 1: "),
        ("2.0", "1.0", "slow=1s", "line 2, column 1: the version is 1.0"),
        (" name='a.B'", "", "slow=1s", "line 11, column 3: <event> lacks the attribute `name`"),
        ("&amp;", "&nbsp;", "slow=1s", "line 9, column 36: &nbsp; is not known"),
        (r#"test name="quiet""#, r#"test name="on""#, "slow=1s", "the condition 'on' depends on itself"),
    ] {
        let refused = configure(BY_HAND.replacen(old, new, 1).as_bytes(), &[change]);
        assert!(refused.status == 1 && refused.out.is_empty() && refused.err.contains(message), "{}", refused.err);
    }
    assert_eq!([&["configure"][..], &["configure", "gc"]].map(|arguments| run(arguments).status), [2, 2]);
}

#[test]
fn the_wizard_asks_until_it_understands() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("in.jfc"), BY_HAND).unwrap();
    let interview = |answers: &str| {
        fs::write(folder.path().join("answers"), answers).unwrap();
        let mut tool = command(&["configure", "--interactive", "--input", "in.jfc"]);
        tool.current_dir(folder.path()).stdin(File::open(folder.path().join("answers")).unwrap()).output().unwrap()
    };
    assert!(succeed(interview("\nq\n")).ends_with("Using default: Yes\n\nSlow: 20 ms  (default)\n\nAbort.\n"));
    assert!(String::from_utf8_lossy(&interview("\n\nin.jfc\n").stderr).contains("it is also an input"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);

    let said = succeed(interview("maybe\r\nn\r\nsoon\r\n9us\r\nout\r\nout.jfc\r\n"));
    assert!(said.contains("Not a valid choice.\nUsing: No\n") && said.contains("Using: 9 us\n"), "{said}");
    let expected = configure(BY_HAND.as_bytes(), &["quiet=false", "slow=9us"]).out;
    assert_eq!(fs::read_to_string(folder.path().join("out.jfc")).unwrap(), expected);
}

//! Against the real JDKs: what each records must validate, and print as JDK 25's `jfr` prints it.

use std::path::Path;

use jfr_testdata::assemble::split;
use jfr_testdata::jdk::{self, succeed};

use crate::{run, text};

const COMMANDS: [&[&str]; 6] = [
    &["summary"],
    &["print"],
    &["print", "--exact", "--stack-depth", "64", "--categories", "Awkward,Profiling,Java App*"],
    &["print", "--json", "--stack-depth", "1"],
    &["print", "--xml", "--stack-depth", "2", "--events", "awkward.*,Old?bjectSample"],
    &["print", "--stack-depth", "0", "--categories", "JVM", "--events", "*Sample"],
];

/// The JDK leaves the order of events that end together to a heap.
fn events_in_any_order(printed: &str) -> Vec<&str> {
    let mut events: Vec<&str> = printed.split("\n}\n\n").collect();
    events.sort_unstable();
    events
}

fn assert_same(arguments: &[&str], file: &Path) {
    let reference = jdk::newest();
    let (theirs, ours) = (succeed(reference.jfr(arguments, file)), run(&[arguments, &[text(file)]].concat()));
    let context = format!("{arguments:?} on {file:?}");
    assert_eq!(ours.status, 0, "{context}: {}", ours.err);
    if reference.version < 25 {
        // Older tools format values differently, so only the events can be compared. The golden files have the rest.
        let starts = |text: &str| text.matches("startTime").count();
        return assert_eq!(starts(&ours.out), starts(&theirs), "{context}");
    }
    let unordered = arguments[0] == "print" && !arguments.iter().any(|word| ["--json", "--xml"].contains(word));
    let [ours, theirs] =
        [&ours.out, &theirs].map(|text| if unordered { events_in_any_order(text) } else { text.split('\n').collect() });
    assert_eq!(ours.iter().zip(&theirs).find(|(a, b)| a != b), None, "{context}");
    assert_eq!(ours.len(), theirs.len(), "{context}");
}

#[test]
fn fresh_recordings_of_every_event_validate_and_print_as_the_jdk_does() {
    let folder = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for jdk in jdk::all() {
            let file = folder.path().join(format!("busy{}.jfr", jdk.version));
            scope.spawn(move || {
                jdk.run(&["-Xmx256m"], "Busy", [&file]);
                let verdict = run(&["validate", text(&file)]);
                assert_eq!(verdict.status, 0, "{}", verdict.out);

                // The JDK misreads later chunks of a file, so each is compared alone.
                let bytes = std::fs::read(&file).unwrap();
                let chunks = split(&bytes);
                assert!(chunks.len() >= 3);
                for (chunk, commands) in [(chunks[0], &COMMANDS[..]), (chunks[chunks.len() - 1], &COMMANDS[..4])] {
                    std::fs::write(&file, chunk).unwrap();
                    commands.iter().for_each(|arguments| assert_same(arguments, &file));
                }
            });
        }
    });
}

#[test]
fn the_recordings_behind_the_golden_files_print_as_the_jdk_does() {
    COMMANDS.iter().for_each(|arguments| assert_same(arguments, &jfr_testdata::path("jdk25.jfr")));
}

#[test]
fn contexts_are_the_jdks_across_chunks() {
    let file = jfr_testdata::path("contexts.jfr");
    let contexts = |text: &str| -> Vec<String> {
        let shown = |line: &&str| line.contains("number") || (jdk::newest().version >= 25 && line.contains("Context"));
        text.lines().filter(shown).map(String::from).collect()
    };
    let arguments = ["print", "--events", "Step"];
    let ours = run(&[&arguments[..], &[text(&file)]].concat()).out;
    assert_eq!(contexts(&ours), contexts(&succeed(jdk::newest().jfr(&arguments, &file))));
    assert_eq!(ours.matches("Context: Trace.name = \"outer\"").count(), 3);
}

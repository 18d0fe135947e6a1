//! What all commands do in one way.

use std::fs;

use jfr_testdata::assemble::Chunk;
use tempfile::TempDir;

use crate::{run, text};

fn run_on(line: &str, path: &str) -> crate::Run {
    run(&Vec::from_iter(line.split(' ').chain([path])))
}

#[test]
fn a_command_that_takes_several_recordings_takes_a_folder() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("a.jfr");
    fs::copy(jfr_testdata::path("jdk25.jfr"), &file).unwrap();
    for line in ["validate", "print", "summary", "metadata", "view types", "convert --to collapsed"] {
        let (of_folder, of_file) = (run_on(line, text(folder.path())), run_on(line, text(&file)));
        assert_eq!((of_folder.status, of_folder.out.is_empty()), (0, false), "{line}: {}", of_folder.err);
        assert!(of_folder.out == of_file.out, "{line}");
    }
    for line in ["dump", "snapshot"] {
        assert!(run_on(line, text(folder.path())).err.ends_with("takes a recording, not a folder\n"), "{line}");
    }
}

#[test]
fn files_that_are_read_side_by_side_give_what_each_gives_alone() {
    let folder = TempDir::new().unwrap();
    // Large chunks, a smaller one that gets their buffer, a file of two, and a cut one.
    let [large, larger, small] = [300_000, 400_000, 30_000].map(|events| crate::query::many(0, events, "a"));
    assert!(large.len() > 4 << 20);
    let contents = [&large[..], &larger, &small, &[&small[..], &large].concat(), &large[..large.len() - 9]];
    let files = (0..).zip(contents).map(|(nth, bytes)| {
        let file = folder.path().join(format!("{nth}.jfr"));
        fs::write(&file, bytes).map(|()| file).unwrap()
    });
    let files: Vec<_> = files.collect();
    for line in ["validate", "print --stack-depth 0"] {
        let (together, alone) = (run_on(line, text(folder.path())), files.iter().map(|file| run_on(line, text(file))));
        let (out, err): (String, String) = alone.map(|run| (run.out, run.err)).unzip();
        assert!(together.out == out, "{line}");
        assert_eq!((together.status, together.err), (1, err), "{line}");
    }
}

#[test]
fn a_range_of_time_ends_with_to_or_until() {
    for line in ["print", "view types", "flame --output -"] {
        let [all, to, until] =
            ["", " --to 10ms", " --until 10ms"].map(|end| run_on(&format!("{line}{end}"), "jdk25.jfr"));
        assert!(to.status != 2 && (to.status, &to.out) == (until.status, &until.out) && to.out != all.out, "{line}");
    }
}

#[test]
fn choices_have_any_letter_case() {
    for line in
        ["validate --format JSON --reader JDK17", "view --format CSV types", "convert --to Collapsed --kind CPU"]
    {
        let (mixed, lower) = (run_on(line, "jdk25.jfr"), run_on(&line.to_lowercase(), "jdk25.jfr"));
        assert_eq!((mixed.status, mixed.out), (0, lower.out), "{line}");
    }
}

#[test]
fn damage_is_reported_once_though_the_file_is_read_twice() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("a.jfr");
    fs::write(&file, [jfr_testdata::read("jdk25.jfr"), b"stray".into()].concat()).unwrap();
    for view in ["hot-methods", "all-events", "all-views"] {
        let viewed = run(&["view", view, text(&file)]);
        assert_eq!((viewed.status, viewed.err.matches("5 bytes belong to no chunk").count()), (1, 1), "{view}");
        let piped = crate::run_with(&["view", view, "-"], &fs::read(&file).unwrap());
        assert!(
            piped.err.starts_with("jfrtool: (standard input): ") && piped.err.lines().count() == 1,
            "{}",
            piped.err
        );
    }
}

#[test]
fn a_missing_file_is_not_said_to_lack_samples() {
    let converted = run(&["convert", "--to", "collapsed", "missing.jfr", "--output", "-"]);
    assert!(converted.err.contains("No such file") && !converted.err.contains("summary"), "{}", converted.err);
}

#[test]
fn assemble_takes_its_output_as_a_flag_too() {
    let (repository, folder) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    fs::write(repository.path().join("a.jfr"), Chunk::at(0).bytes()).unwrap();
    let output = folder.path().join("joined.jfr");
    assert_eq!(run(&["assemble", text(repository.path())]).status, 2);
    assert_eq!(run(&["assemble", text(repository.path()), "--output", text(&output)]).status, 0);
    assert_eq!(fs::read(output).unwrap(), Chunk::at(0).bytes());
}

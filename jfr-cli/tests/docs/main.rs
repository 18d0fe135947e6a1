//! The examples in the Markdown files and in `--help`, run as they stand. A block's first word says how:
//!
//! | Block | Is |
//! |---|---|
//! | `sh` | Commands. Each must succeed, unless it ends in `# exits with N`. |
//! | `console` | Commands after `$ `, each with its output, where `...` is any lines. With `varies`, numbers do not count. |
//! | `yaml` | A CI job, whose `- run:` steps are commands |
//! | `sql` | A query on each line |
//! | `java` | Statements, which must compile |
//! | `rust` | A program or its statements, built outside the workspace from the packaged crates |
//! | `xml NAME`, `json NAME` | A file for the page's later commands |
//! | `text` | Nothing to run. In a synopsis, the command and its flags must exist. |
#![cfg(unix)]

mod fixture;
mod markdown;
mod packages;
mod shell;

use std::fs;
use std::process::Command;

use jfr_testdata::jdk::succeed;
use markdown::{Block, Page};
use rayon::prelude::*;
use regex::Regex;
use shell::Shell;

const JFRTOOL: &str = env!("CARGO_BIN_EXE_jfrtool");

#[test]
fn every_example_in_the_docs_works() {
    let ran = markdown::pages().into_iter().map(|page| {
        let shell = Shell::new(&page.name);
        page.blocks.iter().for_each(|block| try_block(&page, block, &shell));
        shell.commands_run()
    });
    assert!(ran.sum::<usize>() >= 60);
}

fn try_block(page: &Page, Block { info, text }: &Block, shell: &Shell) {
    match Vec::from_iter(info.split(' '))[..] {
        ["sh"] => shell.run_all(text),
        ["console"] => shell.replay(text, false),
        ["console", "varies"] => shell.replay(text, true),
        ["yaml"] => {
            assert_eq!(text.matches("run:").count(), text.matches("- run: ").count(), "{}", page.name);
            text.lines().filter_map(|line| line.trim().strip_prefix("- run: ")).for_each(|step| shell.run_all(step));
        }
        // `scripts/consumers duckdb spark` runs these, since it installs those engines.
        ["sql" | "python"] if page.name == "docs/fleets.md" => {}
        ["sql"] => text.lines().for_each(|query| shell.run_all(&format!("jfrtool query \"{query}\" recording.jfr"))),
        ["java"] => {
            let given = "long traceId, long spanId, long localRootSpanId, String tenant";
            shell.save("Example.java", &format!("class Example {{ void run({given}) {{\n{text}}} }}"));
            shell.run_all("javac -cp $(jfrtool agent --jar) Example.java");
        }
        // See `packages`.
        ["rust"] => {}
        ["xml" | "json", name] => shell.save(name, text),
        ["json"] => assert!(serde_json::from_str::<serde_json::Value>(text).unwrap().is_object()),
        ["text"] => text.split("jfrtool ").skip(1).filter(|_| text.starts_with("jfrtool ")).for_each(check_synopsis),
        _ => panic!("{}: nothing runs a block marked '{info}'; see the top of {}", page.name, file!()),
    }
}

fn check_synopsis(synopsis: &str) {
    let help = help(&[synopsis.split(' ').next().unwrap()]);
    for flag in Regex::new("--[a-z-]+").unwrap().find_iter(synopsis) {
        assert!(help.contains(&format!(" {}", flag.as_str())), "{} in: {synopsis}", flag.as_str());
    }
}

/// As a narrow terminal shows it, so that an example fails if it is folded there.
fn help(command: &[&str]) -> String {
    succeed(Command::new(JFRTOOL).args(command).arg("--help").env("COLUMNS", "80").output().unwrap())
}

#[test]
fn every_help_has_an_example_that_works() {
    let listing = help(&[]);
    let listing = listing.split_once("Commands:").unwrap().1.split_once("Options:").unwrap().0;
    let names = Regex::new(r"(?m)^  ([a-z]+) ").unwrap();
    let names = Vec::from_iter(names.captures_iter(listing).map(|line| line.extract::<1>().1[0]));
    assert!(names.len() > 20);
    let commands = names.iter().filter(|name| **name != "help").map(|name| vec![*name]).chain([vec![]]);
    Vec::from_iter(commands).into_par_iter().for_each(|command| {
        let (help, name) = (help(&command), format!("jfrtool {}", command.concat()));
        let examples = Regex::new(r"\nExamples?:\n").unwrap().split(&help).nth(1).unwrap_or_default();
        assert!(examples.contains(&name), "{name} has no example");
        assert!(examples.lines().all(|line| line.starts_with("  ")), "an example is too long for a line:\n{examples}");
        Shell::new(&name).run_all(examples);
    });
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (pages, root) = (markdown::pages(), fs::canonicalize(markdown::root()).unwrap());
    for page in &pages {
        for link in &page.links {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let own = root.join(&page.name);
            let target = if file.is_empty() { own } else { own.with_file_name(file) };
            let target = fs::canonicalize(target).unwrap_or_else(|error| panic!("{}: {link}: {error}", page.name));
            let has_anchor = |other: &Page| root.join(&other.name) == target && other.anchors.contains(anchor);
            assert!(anchor.is_empty() || pages.iter().any(has_anchor), "{}: {link}", page.name);
        }
    }
}

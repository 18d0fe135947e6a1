//! Runs the docs' commands, in a folder that has the files which they name.

use std::cell::Cell;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs, mem};

use jfr_testdata::jdk;
use regex::Regex;
use tempfile::TempDir;

use crate::{JFRTOOL, fixture, markdown};

/// What stands in the docs, and what runs in its place.
const REPLACED: [(&str, &str); 3] = [
    ("cargo run --release --", "jfrtool"),
    ("/tmp/2027_01_02_10_00_00_4711", "repository"),
    (
        "jfrtool record --pid 4711 --duration 30s",
        "coproc { exec java -jar app.jar wait; }; read -u ${COPROC[0]}; jfrtool record --pid $COPROC_PID --duration 0.3s",
    ),
];

/// Commands that are not run here, by their start.
const ELSEWHERE: [&str; 9] = [
    // scripts/check-install does these.
    "cargo install ",
    "tar -xzf jfrtool-",
    // scripts/consumers does these.
    "go tool pprof ",
    "spark-submit ",
    // Builds, tests and studies that take minutes.
    "cargo ",
    "time cargo ",
    "scripts/",
    // These need the user's own project, and a schema that is not ours to keep.
    "./gradlew ",
    "python3 -m jsonschema ",
];

pub struct Shell {
    /// Where the commands are from.
    source: String,
    folder: TempDir,
    commands_run: Cell<usize>,
}

impl Shell {
    pub fn new(source: &str) -> Self {
        Self { source: source.into(), folder: fixture::folder(), commands_run: Cell::new(0) }
    }

    pub fn commands_run(&self) -> usize {
        self.commands_run.get()
    }

    pub fn save(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    pub fn run_all(&self, script: &str) {
        let mut command = String::new();
        for line in script.lines() {
            command.extend([line, "\n"]);
            if !line.ends_with('\\') && command.matches('"').count().is_multiple_of(2) {
                self.run(mem::take(&mut command).trim());
            }
        }
        assert_eq!(command, "", "{}", self.source);
    }

    pub fn replay(&self, transcript: &str, numbers_vary: bool) {
        assert!(transcript.starts_with("$ "), "{}: {transcript}", self.source);
        for step in transcript[2..].split("\n$ ") {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            let printed = self.run(command).expect("a transcript's commands are run here");
            let line = |line: &str| if line == "..." { r"(.*\n)*".into() } else { regex::escape(line) + r"\n" };
            let pattern = format!("^{}$", String::from_iter(tidied(shown, numbers_vary).lines().map(line)));
            let is_alike = Regex::new(&pattern).unwrap().is_match(&tidied(&printed, numbers_vary));
            assert!(is_alike, "{}: {command}\nshows:\n{shown}\nbut prints:\n{printed}", self.source);
        }
    }

    /// What the command printed, standard error first, unless it is run elsewhere.
    fn run(&self, written: &str) -> Option<String> {
        let command = REPLACED.iter().fold(written.to_owned(), |command, (from, to)| command.replace(from, to));
        assert_eq!(command.contains("--pid"), command.contains("$COPROC_PID"), "a test attaches only to its own JVM");
        if command.starts_with("scripts/") {
            assert!(markdown::root().join(command.split(' ').next().unwrap()).is_file(), "{}: {command}", self.source);
        }
        if ELSEWHERE.iter().any(|start| command.starts_with(start)) {
            return None;
        }
        let first = [Path::new(JFRTOOL).parent().unwrap().into(), jdk::newest().home.join("bin")];
        let path = env::join_paths(first.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
        let mut bash = Command::new("bash");
        // Without the `exit`, bash would give way to the last program, and a coprocess would lose its input.
        bash.args(["-o", "pipefail", "-c", &format!("{command}\nexit")]).current_dir(&self.folder).stdin(Stdio::null());
        bash.env_clear().env("PATH", path).env("HOME", self.folder.path()).env("TZ", "UTC").env("LC_ALL", "C.UTF-8");
        let output = bash.output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        let status = written.split_once("# exits with ").map_or(0, |(_, status)| status.parse().unwrap());
        assert_eq!(output.status.code(), Some(status), "{}: {written}\n{printed}", self.source);
        self.commands_run.set(self.commands_run.get() + 1);
        Some(printed)
    }
}

/// Without the blank lines, and the widths of columns.
fn tidied(text: &str, numbers_vary: bool) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d[\d.,]*( ([mun]?s|[kM]B)\b)?|---+").unwrap());
    let text = if numbers_vary { VARYING.replace_all(text, "#") } else { text.into() };
    let lines = text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    lines.filter(|line| !line.is_empty()).map(|line| line + "\n").collect()
}

//! The real JDKs, as `scripts/jdks` finds or installs them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use tempfile::TempDir;

pub struct Jdk {
    pub version: u32,
    pub home: PathBuf,
}

/// Oldest first. Without any JDK, the test fails.
pub fn all() -> &'static [Jdk] {
    static JDKS: LazyLock<Vec<Jdk>> = LazyLock::new(|| {
        let homes = succeed(Command::new(crate::path("../scripts/jdks")).output().unwrap());
        homes.lines().map(|home| Jdk::at(home.into())).collect()
    });
    &JDKS
}

pub fn newest() -> &'static Jdk {
    all().last().unwrap()
}

/// The standard output of a program that must succeed.
pub fn succeed(output: Output) -> String {
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

impl Jdk {
    fn at(home: PathBuf) -> Self {
        let output = Command::new(home.join("bin/javac")).arg("-version").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let number = text.split("javac ").nth(1).unwrap().trim_start_matches("1.");
        Self { version: number.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap(), home }
    }

    /// One of the JDK's programs, in an English locale and an otherwise empty environment.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.home.join("bin").join(program));
        command.env_clear().env("LC_ALL", "C.UTF-8").env("TZ", "America/St_Johns");
        command
    }

    pub fn jfr(&self, arguments: &[&str], file: &Path) -> Output {
        self.command("jfr")
            .args(["-J-XX:TieredStopAtLevel=1", "-J-Dfile.encoding=UTF-8"])
            .args(arguments)
            .arg(file)
            .output()
            .unwrap()
    }

    /// Compiles a program in `testdata/java` and runs it.
    pub fn run(&self, options: &[&str], class: &str, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        let (sources, classes) = (crate::path("java"), TempDir::new().unwrap());
        let mut javac = self.command("javac");
        javac.arg("-nowarn").arg("-sourcepath").arg(&sources).arg("-d").arg(classes.path());
        succeed(javac.arg(sources.join(format!("{class}.java"))).output().unwrap());
        let mut java = self.command("java");
        succeed(java.args(options).arg("-cp").arg(classes.path()).arg(class).args(arguments).output().unwrap())
    }
}

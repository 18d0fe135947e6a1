//! What the real `jfr print` does with a file.

use std::path::PathBuf;

use crate::jdk::Jdk;

/// `None` if the JDK prints the file, and otherwise why it does not.
pub type Refusal = Option<String>;

/// One for each file. They share a JVM, except that one that hangs ends it.
pub fn refusals(jdk: &Jdk, files: &[PathBuf]) -> Vec<Refusal> {
    let options = [
        "-Xmx512m",
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "--add-opens=jdk.jfr/jdk.jfr.internal.tool=ALL-UNNAMED",
    ];
    // JDK 8 has no modules to open.
    let options = &options[..options.len() - usize::from(jdk.version == 8)];
    let mut refusals = Vec::new();
    while refusals.len() < files.len() {
        let printed = jdk.run(options, "Verdicts", &files[refusals.len()..]);
        assert!(!printed.is_empty(), "JDK {} gave no verdict", jdk.version);
        refusals.extend(printed.lines().map(|line| (line != "accepts").then(|| line.replacen("rejects ", "", 1))));
    }
    refusals
}

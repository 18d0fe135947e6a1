//! What the tests of all crates share. It does not use `jfr-core`, so that it can judge it.

pub mod assemble;
pub mod defects;
pub mod jdk;
pub mod verdicts;

use std::path::{Path, PathBuf};

/// A file in `testdata/`.
pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// The bytes of a file in `testdata/`.
pub fn read(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap()
}

/// What `java/Demo.java` recorded on each JDK.
pub const RECORDINGS: [&str; 5] = ["jdk8.jfr", "jdk11.jfr", "jdk17.jfr", "jdk21.jfr", "jdk25.jfr"];

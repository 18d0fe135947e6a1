//! The Rust examples, in a crate outside the workspace that has only the packaged libraries.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use jfr_testdata::jdk::succeed;

use crate::{JFRTOOL, fixture, markdown};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn cargo(folder: &Path, arguments: &[&str]) {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments).current_dir(folder).env("CARGO_TARGET_DIR", scratch().join("target"));
    succeed(cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").output().unwrap());
}

/// It stays between runs, so that the dependencies are built once.
fn scratch() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside")
}

/// Returns the crate's folder. It has no programs yet.
fn outside_crate() -> PathBuf {
    // Building the examples verifies the packages.
    let package = ["package", "--locked", "--allow-dirty", "--no-verify", "-p", "jfr-core", "-p", "jfr-validate"];
    cargo(&markdown::root(), &package);
    let folder = scratch().join("crate");
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    fs::create_dir_all(folder.join("src/bin")).unwrap();
    for name in ["jfr-core", "jfr-validate"] {
        // With the archive's fixed times, cargo would miss a change.
        let archive = scratch().join(format!("target/package/{name}-{VERSION}.crate"));
        succeed(Command::new("tar").arg("-xmzf").arg(archive).current_dir(&folder).output().unwrap());
        for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
            assert!(folder.join(format!("{name}-{VERSION}/{file}")).is_file(), "{name} lacks {file}");
        }
    }
    let manifest = format!(
        r#"
        [workspace]
        exclude = ["jfr-core-{VERSION}", "jfr-validate-{VERSION}"]

        [package]
        name = "outside"
        edition = "2024"

        [features]
        default = ["jfr-validate/default"]

        [dependencies]
        jfr-core = {{ version = "{VERSION}", default-features = false }}
        jfr-validate = {{ version = "{VERSION}", default-features = false }}
        serde = {{ version = "1", features = ["derive"] }}

        [patch.crates-io]
        jfr-core.path = "jfr-core-{VERSION}"
        jfr-validate.path = "jfr-validate-{VERSION}"
        "#
    );
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::copy(markdown::root().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    folder
}

/// Each example as a whole program, with a name.
fn programs() -> Vec<(String, String)> {
    let mut programs = Vec::new();
    for page in markdown::pages() {
        for (nth, block) in page.blocks.into_iter().filter(|block| block.info == "rust").enumerate() {
            let source = match block.text {
                whole if whole.contains("fn main()") => whole,
                body => format!("fn main() -> Result<(), Box<dyn std::error::Error>> {{\n{body}Ok(())\n}}"),
            };
            programs.push((format!("{}-{nth}", page.name.to_lowercase().replace(['/', '.'], "-")), source));
        }
    }
    programs
}

#[test]
fn the_rust_examples_work_with_the_packaged_crates() {
    let (outside, programs) = (outside_crate(), programs());
    let save = |name: &str, source: &str| fs::write(outside.join(format!("src/bin/{name}.rs")), source).unwrap();
    let program = |name: &str| Command::new(scratch().join("target/debug").join(name));
    programs.iter().for_each(|(name, source)| save(name, source));
    save(
        "open",
        r#"fn main() { print!("{:?}", jfr_core::Reader::open("recording.jfr.gz").map(drop).map_err(|e| e.to_string())) }"#,
    );
    cargo(&outside, &["build"]);

    let mut written = 0;
    for (name, _) in &programs {
        let folder = fixture::folder();
        let files = || BTreeSet::from_iter(folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path()));
        let before = files();
        succeed(program(name).current_dir(&folder).output().unwrap());
        for recording in files().difference(&before) {
            succeed(Command::new(JFRTOOL).args(["validate", "--strict"]).arg(recording).output().unwrap());
            written += 1;
        }
    }
    assert!(programs.len() >= 4 && written >= 1);

    let folder = fixture::folder();
    let open_gzip = || succeed(program("open").current_dir(&folder).output().unwrap());
    assert_eq!(open_gzip(), "Ok(())");
    cargo(&outside, &["build", "--no-default-features", "--bin", "open"]);
    assert!(open_gzip().contains("reading gzip needs the feature `compression`"));
}

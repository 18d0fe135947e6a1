//! The installed JDK, for the two things that only it has: its presets and its own event types.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

pub const HOW_TO_FIND: &str = "set JAVA_HOME, or put a JDK's `java` on the PATH";

pub struct Jdk {
    home: PathBuf,
}

impl Jdk {
    /// By `JAVA_HOME`, or else the first on the `PATH` that has a flight recorder.
    pub fn find() -> Option<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let on_path = env::split_paths(&path)
            .filter_map(|folder| Some(launcher(&folder).canonicalize().ok()?.parent()?.parent()?.to_owned()));
        let homes =
            env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from).into_iter().chain(on_path);
        // JDK 8 keeps its run-time part in a folder of its own.
        homes.flat_map(|home| [home.join("jre"), home]).map(|home| Self { home }).find(|jdk| jdk.presets().is_dir())
    }

    fn presets(&self) -> PathBuf {
        self.home.join("lib/jfr")
    }

    /// The file of a preset such as `default` or `profile.jfc`.
    pub fn preset(&self, name: &str) -> Option<PathBuf> {
        let file = format!("{}.jfc", name.strip_suffix(".jfc").unwrap_or(name));
        Some(self.presets().join(file)).filter(|path| !name.contains(std::path::is_separator) && path.is_file())
    }

    /// Has a JVM write a recording without events into `folder`. It declares every type that the JDK has.
    pub fn record_nothing(&self, folder: &Path) -> anyhow::Result<PathBuf> {
        let (launcher, recording) = (launcher(&self.home.join("bin")), folder.join("types.jfr"));
        // The preset `none` is younger than JDK 8's recorder.
        std::fs::write(folder.join("empty.jfc"), r#"<configuration version="2.0"/>"#)?;
        let mut java = Command::new(std::path::absolute(&launcher)?);
        // These may start agents, or recordings of their own.
        ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"]
            .into_iter()
            .for_each(|name| _ = java.env_remove(name));
        java.args(["-XX:StartFlightRecording=settings=empty.jfc,filename=types.jfr", "-version"]);
        let ran = java.current_dir(folder).stdin(Stdio::null()).output();
        let ran = ran.with_context(|| format!("cannot run {}", launcher.display()))?;
        let said = String::from_utf8_lossy(if ran.stderr.is_empty() { &ran.stdout } else { &ran.stderr });
        ensure!(recording.is_file(), "{} made no recording: {}", launcher.display(), said.trim());
        Ok(recording)
    }
}

fn launcher(folder: &Path) -> PathBuf {
    folder.join("java").with_extension(env::consts::EXE_EXTENSION)
}

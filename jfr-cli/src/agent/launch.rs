//! Runs a command so that each JVM that it starts loads the agent.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, bail, ensure};
use tempfile::{NamedTempFile, TempPath};

use super::{Outcome, Plan, install, reported, signals};

pub fn launch(plan: &Plan, command: &[OsString]) -> anyhow::Result<Outcome> {
    let (program, arguments) = command.split_first().context("there is no command")?;
    let (library, report) = (install::library()?, NamedTempFile::new()?);
    ensure!(
        !library.as_os_str().as_encoded_bytes().contains(&b'='),
        "{}: a JVM cannot load a path with `=`",
        library.display()
    );
    // With `keep`, the first JVM takes the name, and each later one adds its process id.
    let agent = format!("-agentpath:{}={},keep", library.display(), plan.start(&plan.output, report.path())?);
    let mut options = OsString::from(format!("'{}'", agent.replace('\'', "'\"'\"'")));
    if let Some(own) = std::env::var_os("JAVA_TOOL_OPTIONS") {
        options.extend([" ".into(), own]);
    }

    let earlier =
        Earlier::set_aside(&plan.output).with_context(|| format!("cannot write {}", plan.output.display()))?;
    signals::catch();
    let child = Command::new(program).args(arguments).env("JAVA_TOOL_OPTIONS", options).spawn();
    let status = child.and_then(|mut child| {
        signals::pass_to(child.id());
        child.wait()
    });
    signals::release();
    drop(earlier);
    let status = status.with_context(|| format!("cannot run {}", program.display()))?;

    // The last file of a loop keeps its working name if the JVM is killed.
    let existing =
        |path: &str| [path.into(), format!("{path}.part").into()].into_iter().find(|path: &PathBuf| path.exists());
    let files = reported(&fs::read_to_string(report.path())?, "file").filter_map(existing).collect();
    Ok(Outcome { files, warnings: Vec::new(), status: Some(status) })
}

/// An earlier file of the output's name. It comes back if no JVM writes a new one.
struct Earlier<'a>(Option<TempPath>, &'a Path);

impl<'a> Earlier<'a> {
    fn set_aside(output: &'a Path) -> anyhow::Result<Self> {
        let aside = NamedTempFile::new_in(output.parent().unwrap_or(output))
            .map_err(|error| std::io::Error::from(error.kind()))?;
        match fs::metadata(output) {
            Err(_) => return Ok(Self(None, output)),
            Ok(status) if !status.is_file() => bail!("it is not a regular file"),
            Ok(_) => ensure!(File::open(output)?.try_lock().is_ok(), "another JVM is recording to it"),
        }
        fs::rename(output, aside.path())?;
        Ok(Self(Some(aside.into_temp_path()), output))
    }
}

impl Drop for Earlier<'_> {
    fn drop(&mut self) {
        let _ = self.0.take().map(|aside| aside.persist_noclobber(self.1));
    }
}

/// Ends as the command did.
pub fn exit_like(status: ExitStatus) -> ! {
    status.signal().inspect(|signal| signals::die_of(*signal));
    std::process::exit(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}

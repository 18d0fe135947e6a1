//! Runs the embedded agent: in a command that is started here, or in a JVM that runs already.

#[cfg(agent)]
mod attach;
#[cfg(agent)]
mod install;
#[cfg(agent)]
mod launch;
#[cfg(agent)]
mod signals;

pub mod account;

use std::path::PathBuf;
use std::process::ExitStatus;

#[cfg(not(agent))]
pub use unsupported::*;
#[cfg(agent)]
pub use {attach::attach, install::jar, install::library, launch::exit_like, launch::launch};

/// A recording to be made.
#[cfg_attr(not(agent), allow(dead_code, reason = "only the agent reads it"))]
pub struct Plan {
    /// The agent's options, without the action and the file.
    pub options: Vec<String>,
    /// An absolute path. Its last part may have `%p` and `%t`.
    pub output: PathBuf,
    pub is_looping: bool,
}

/// What came of it.
#[derive(Default)]
pub struct Outcome {
    pub files: Vec<PathBuf>,
    /// What went wrong in a JVM whose own messages the user does not see.
    pub warnings: Vec<String>,
    /// The command's.
    pub status: Option<ExitStatus>,
}

#[cfg(agent)]
impl Plan {
    /// The options that start a recording to `file`, and have the agent tell `report` what it does.
    fn start(&self, file: &std::path::Path, report: &std::path::Path) -> anyhow::Result<String> {
        let name = escaped(file.file_name().unwrap_or_default().as_ref())?.replace("%%p", "%p").replace("%%t", "%t");
        let folder = escaped(file.parent().unwrap_or(file))?;
        let options: String = self.options.iter().map(|option| format!("{option},")).collect();
        Ok(format!("start,{options}file={}/{name},report={}", folder.trim_end_matches('/'), escaped(report)?))
    }
}

/// A path as the agent's options take it.
#[cfg(agent)]
fn escaped(path: &std::path::Path) -> anyhow::Result<String> {
    let text = path.to_str().filter(|text| !text.contains('\n'));
    let text =
        text.ok_or_else(|| anyhow::anyhow!("{}: the agent needs a path in UTF-8, on one line", path.display()))?;
    Ok(text.replace('%', "%%").replace(',', "%c"))
}

/// The lines of one kind in the agent's report.
#[cfg(agent)]
fn reported<'a>(report: &'a str, kind: &'a str) -> impl Iterator<Item = &'a str> {
    report.lines().filter_map(move |line| line.strip_prefix(kind)?.strip_prefix(' '))
}

#[cfg(not(agent))]
mod unsupported {
    use super::{ExitStatus, Outcome, PathBuf, Plan};

    pub fn library() -> anyhow::Result<PathBuf> {
        anyhow::bail!("this build has no agent: that needs Linux with glibc on x86-64, and the feature `agent`")
    }

    pub use library as jar;

    pub fn launch(_: &Plan, _: &[std::ffi::OsString]) -> anyhow::Result<Outcome> {
        library().map(|_| Outcome::default())
    }

    pub fn attach(_: &Plan, _: i32, _: Option<std::time::Duration>) -> anyhow::Result<Outcome> {
        library().map(|_| Outcome::default())
    }

    pub fn exit_like(status: ExitStatus) -> ! {
        std::process::exit(status.code().unwrap_or(1))
    }
}

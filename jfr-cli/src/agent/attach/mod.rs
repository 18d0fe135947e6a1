//! Records a JVM that runs already.

mod jvm;

use std::fs::{File, Permissions};
use std::io::{Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use jvm::Jvm;

use super::{Outcome, Plan, escaped, install, reported, signals};
use crate::files::Staged;

/// If this process is killed, the agent stops by itself this long after the duration.
const GRACE: Duration = Duration::from_secs(10);

/// Records until the duration is over, a signal comes or the JVM ends.
pub fn attach(plan: &Plan, pid: i32, duration: Option<Duration>) -> anyhow::Result<Outcome> {
    record(plan, pid, duration).with_context(|| format!("process {pid}"))
}

fn record(plan: &Plan, pid: i32, duration: Option<Duration>) -> anyhow::Result<Outcome> {
    let jvm = Jvm::find(pid)?;
    let mut visit = Visit::new(&jvm)?;
    // A JVM of another user or in a container writes to its own /tmp, and the file is fetched from there.
    let remote = if jvm.is_neighbour() {
        None
    } else {
        ensure!(!plan.is_looping, "--loop needs a JVM of the same user that sees the same files");
        Some((Staged::create(&plan.output, &[])?, visit.create("recording.jfr")?))
    };
    let file = remote.as_ref().map_or(&plan.output, |(_, (_, path))| path);
    let timeout = duration.map_or(String::new(), |duration| format!(",timeout={}ms", (duration + GRACE).as_millis()));

    signals::catch();
    visit.ask(&(plan.start(file, &visit.report.1)? + &timeout))?;
    let start = Instant::now();
    while duration.is_none_or(|duration| start.elapsed() < duration) && !signals::has_come() && jvm.is_alive() {
        std::thread::sleep(
            duration.unwrap_or(Duration::MAX).saturating_sub(start.elapsed()).min(Duration::from_millis(50)),
        );
    }
    signals::release();
    let stopped = visit.ask(&format!("stop,report={}", escaped(&visit.report.1)?));
    let failure =
        stopped.err().filter(|_| jvm.is_alive()).map(|error| format!("the recording could not be stopped: {error:#}"));

    visit.read()?;
    let files = match remote {
        Some((staged, (mut recording, _))) => {
            std::io::copy(&mut recording, &mut staged.file()?)?;
            staged.publish()?;
            vec![plan.output.clone()]
        }
        None => reported(&visit.lines, "file").map(PathBuf::from).filter(|path| path.exists()).collect(),
    };
    Ok(Outcome {
        files,
        warnings: reported(&visit.lines, "warning").map(Into::into).chain(failure).collect(),
        status: None,
    })
}

/// A folder in the JVM's `/tmp`. It stays this user's, and files are read only through descriptors that were opened first.
struct Visit<'a> {
    jvm: &'a Jvm,
    folder: tempfile::TempDir,
    library: PathBuf,
    report: (File, PathBuf),
    lines: String,
}

impl<'a> Visit<'a> {
    fn new(jvm: &'a Jvm) -> anyhow::Result<Self> {
        let folder =
            tempfile::Builder::new().prefix("jfrtool-").tempdir_in(jvm.tmp()).context("cannot write to its /tmp")?;
        std::fs::set_permissions(&folder, Permissions::from_mode(0o711))?;
        let report = create(jvm, folder.path(), "report")?;
        // The loader knows a library by its path, even if the file has gone.
        let library = match jvm.mapped(install::LIBRARY_NAME)? {
            Some(loaded) => loaded,
            None if jvm.is_neighbour() => install::library()?,
            None => {
                let (mut file, path) = create(jvm, folder.path(), install::LIBRARY_NAME)?;
                file.write_all(install::LIBRARY).map(|()| path)?
            }
        };
        Ok(Self { jvm, folder, library, report, lines: String::new() })
    }

    fn create(&self, name: &str) -> anyhow::Result<(File, PathBuf)> {
        create(self.jvm, self.folder.path(), name)
    }

    /// Gives the lines that the agent has added to its report.
    fn read(&mut self) -> anyhow::Result<&str> {
        let before = self.lines.len();
        self.report.0.seek(std::io::SeekFrom::Start(before as u64))?;
        (&self.report.0).take(16 << 20).read_to_string(&mut self.lines)?;
        Ok(&self.lines[before..])
    }

    fn ask(&mut self, options: &str) -> anyhow::Result<()> {
        let answer = self.jvm.load(&self.library, options)?;
        let lines = self.read()?;
        match (reported(lines, "error").next(), reported(lines, "done").next()) {
            (Some(cause), _) => bail!("{cause}"),
            (None, Some(_)) => Ok(()),
            (None, None) => bail!("it did not load the agent: {answer}"),
        }
    }
}

/// A file for the JVM alone, and its path as the JVM sees it.
fn create(jvm: &Jvm, folder: &Path, name: &str) -> anyhow::Result<(File, PathBuf)> {
    let file = jvm.create(&folder.join(name))?;
    file.set_permissions(Permissions::from_mode(0o600))?;
    Ok((file, Path::new("/tmp").join(folder.file_name().unwrap_or_default()).join(name)))
}

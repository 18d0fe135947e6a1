//! The files of a recording: their names, and who may write them.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::options::Options;

/// A file that is open and empty.
pub struct Target {
    pub file: File,
    /// Where it is now.
    pub path: PathBuf,
    /// Where it goes when it is finished, if that is elsewhere.
    finished: Option<PathBuf>,
}

impl Target {
    /// # Errors
    /// With the path and the cause.
    pub fn create(options: &Options) -> Result<Self, String> {
        let usual = if options.file_time.is_some() { "profile-%p-%t.jfr" } else { "profile-%p.jfr" };
        let wanted = expand(options.file.as_deref().unwrap_or(usual))?;
        let is_looping = options.file_time.is_some();
        let target = (0..1000).map(|attempt| numbered(&wanted, attempt)).find_map(|path| {
            // Whoever collects the files of a loop is to see only finished ones.
            let (path, finished) =
                if is_looping { (path.with_added_extension("part"), Some(path)) } else { (path, None) };
            if finished.as_ref().is_some_and(|finished| finished.exists()) {
                return None;
            }
            claim(&path, options.keep || is_looping)
                .map(|file| file.map(|file| Self { file, path, finished }))
                .transpose()
        });
        let target = target.unwrap_or_else(|| Err(io::ErrorKind::AlreadyExists.into()));
        let target = target.map_err(|error| format!("cannot write {}: {error}", wanted.display()))?;
        report(options, &format!("file {}", target.finished.as_ref().unwrap_or(&target.path).display()));
        Ok(target)
    }

    pub fn len(&self) -> u64 {
        self.file.metadata().map_or(0, |status| status.len())
    }

    /// Gives the file its final name. An empty one is no recording, and is removed.
    pub fn finish(self) -> io::Result<()> {
        if self.file.metadata()?.is_file() && self.len() == 0 {
            return fs::remove_file(&self.path);
        }
        self.finished.map_or(Ok(()), |finished| fs::rename(&self.path, finished))
    }

    /// Copies it to a path that is never seen half written.
    pub fn copy_to(&self, path: &Path) -> io::Result<()> {
        let part = path.with_added_extension(format!("{}.part", std::process::id()));
        if fs::canonicalize(path).is_ok_and(|path| fs::canonicalize(&self.path).is_ok_and(|own| own == path)) {
            return Err(io::Error::other("it is the recording itself"));
        }
        let copied = File::create_new(&part).and_then(|mut copy| io::copy(&mut File::open(&self.path)?, &mut copy));
        copied.and_then(|_| fs::rename(&part, path)).inspect_err(|_| _ = fs::remove_file(&part))
    }
}

/// Opens and empties a file, unless another JVM is writing it, or it exists and is to be kept.
fn claim(path: &Path, keep: bool) -> io::Result<Option<File>> {
    // Opening a pipe must not wait for its reader.
    let file =
        match OpenOptions::new().write(true).create(true).create_new(keep).custom_flags(libc::O_NONBLOCK).open(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(None),
            opened => opened?,
        };
    rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::empty())?;
    if file.metadata()?.is_file() {
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Ok(None);
        }
        file.set_len(0)?;
    }
    Ok(Some(file))
}

/// `app.jfr`, then `app-PID.jfr`, `app-PID-2.jfr` and so on.
fn numbered(path: &Path, attempt: u32) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    match attempt {
        0 => return path.into(),
        1 => name.push(format!("-{}", std::process::id())),
        _ => name.push(format!("-{}-{attempt}", std::process::id())),
    }
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}

/// The absolute path for a pattern.
///
/// # Errors
/// If a `%` is followed by something unknown, or a variable is not set.
pub fn expand(pattern: &str) -> Result<PathBuf, String> {
    let (mut path, mut rest) = (std::ffi::OsString::new(), pattern);
    while let Some((before, after)) = rest.split_once('%') {
        path.push(before);
        let (code, after) = after.split_at_checked(1).unwrap_or_default();
        rest = after;
        match (code, after.split_once('}')) {
            ("%", _) => path.push("%"),
            ("c", _) => path.push(","),
            ("p", _) => path.push(std::process::id().to_string()),
            ("t", _) => path.push(crate::os::clock::utc_time()),
            ("{", Some((name, after))) => {
                path.push(std::env::var_os(name).ok_or_else(|| format!("{pattern}: the variable {name} is not set"))?);
                rest = after;
            }
            _ => return Err(format!("{pattern}: after % comes p, t, c (a comma), {{VARIABLE}} or another %")),
        }
    }
    path.push(rest);
    std::path::absolute(path).map_err(|error| format!("{pattern}: {error}"))
}

/// Adds a line to the file by which `jfrtool record` learns what the agent did.
pub fn report(options: &Options, line: &str) {
    if let Some(Ok(path)) = options.report.as_deref().map(expand) {
        let _ = OpenOptions::new()
            .append(true)
            .open(path)
            .and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create(folder: &Path, options: &str) -> Target {
        Target::create(&Options::parse(&options.replace('@', folder.to_str().unwrap())).unwrap()).unwrap()
    }

    #[test]
    fn a_file_that_is_being_written_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let mut first = create(folder.path(), "file=@/a%c%%.jfr");
        first.file.write_all(b"data").unwrap();
        let second = create(folder.path(), "file=@/a%c%%.jfr");
        assert_eq!(first.path, folder.path().join("a,%.jfr"));
        assert_eq!(second.path, folder.path().join(format!("a,%-{}.jfr", std::process::id())));
        assert_eq!(first.len(), 4);
    }

    #[test]
    fn keep_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a"), "old").unwrap();
        assert_eq!(
            create(folder.path(), "file=@/a,keep").path,
            folder.path().join(format!("a-{}", std::process::id()))
        );
        assert_eq!(fs::read(folder.path().join("a")).unwrap(), b"old");
    }

    #[test]
    fn a_bad_pattern_is_refused() {
        assert!(expand("a%x").unwrap_err().contains("after %"));
        assert!(expand("a%").is_err());
        assert!(expand("%{JFRTOOL_NOT_SET}").unwrap_err().contains("JFRTOOL_NOT_SET is not set"));
    }
}

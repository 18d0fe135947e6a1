//! Puts the embedded library and jar where a JVM can load them, and where no other user can replace them.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

pub const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/agent.so"));
/// Each build has its own name, so that a JVM can tell whether it has this one.
pub const LIBRARY_NAME: &str = concat!("libjfrtool-", env!("AGENT_BUILD"), ".so");

pub fn library() -> anyhow::Result<PathBuf> {
    install(LIBRARY_NAME, LIBRARY)
}

pub fn jar() -> anyhow::Result<PathBuf> {
    install(concat!("jfrtool-", env!("AGENT_BUILD"), ".jar"), include_bytes!(concat!(env!("OUT_DIR"), "/jfrtool.jar")))
}

fn install(name: &str, content: &[u8]) -> anyhow::Result<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let in_cache =
        cache.context("there is no home folder").and_then(|cache| put(&cache.join("jfrtool/agent"), name, content));
    // A container often has no home that can be written.
    let temporary = std::env::temp_dir().join(format!("jfrtool-{}", rustix::process::geteuid().as_raw()));
    in_cache
        .or_else(|first| put(&temporary, name, content).with_context(|| format!("cannot install the agent: {first:#}")))
}

fn put(folder: &Path, name: &str, content: &[u8]) -> anyhow::Result<PathBuf> {
    let put = || {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let folder = fs::canonicalize(folder)?;
        check_private(&folder)?;
        let path = folder.join(name);
        if !fs::symlink_metadata(&path).is_ok_and(|status| status.is_file() && is_trusted(&status))
            || fs::read(&path)? != content
        {
            // A running JVM may have the old file mapped, so it is replaced and never written to.
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(content)?;
            file.persist(&path)?;
        }
        anyhow::Ok(path)
    };
    put().with_context(|| folder.display().to_string())
}

fn is_trusted(status: &fs::Metadata) -> bool {
    [0, rustix::process::geteuid().as_raw()].contains(&status.uid()) && status.mode() & 0o022 == 0
}

/// Whoever can write a folder on the way can replace all below it, unless that folder is sticky, as /tmp is.
fn check_private(folder: &Path) -> anyhow::Result<()> {
    for step in folder.ancestors() {
        let status = fs::metadata(step)?;
        let is_sticky = step != folder && status.uid() == 0 && status.mode() & 0o1000 != 0;
        ensure!(is_trusted(&status) || is_sticky, "another user can write to {}", step.display());
    }
    Ok(())
}

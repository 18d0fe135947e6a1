//! Text that people have written, and output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use jfr_core::schema::Schema;
use tempfile::NamedTempFile;

use crate::input::Input;
use crate::output::Stdout;

/// A schema is refused beyond this; all of the JDK's types take 200 KB.
const SCHEMA_BYTES: u64 = 64 << 20;

/// UTF-8, or UTF-16 after a byte order mark, as PowerShell saves it.
pub fn open_text(input: &Input) -> io::Result<impl BufRead + use<>> {
    let bytes: Box<dyn Read> = match input {
        Input::File(path) => Box::new(File::open(path)?),
        Input::Stdin => Box::new(io::stdin()),
    };
    Ok(BufReader::with_capacity(
        1 << 16,
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes),
    ))
}

pub fn read_schema(input: &Input) -> anyhow::Result<Schema> {
    let read = || {
        let mut bytes = Vec::new();
        if open_text(input)?.take(SCHEMA_BYTES).read_to_end(&mut bytes)? as u64 == SCHEMA_BYTES {
            bail!("the schema is larger than {} MiB", SCHEMA_BYTES >> 20);
        }
        Ok(Schema::from_xml(utf8(&bytes, 1)?)?)
    };
    read().with_context(|| input.to_string())
}

/// `line` is that of the first byte.
pub fn utf8(bytes: &[u8], line: usize) -> anyhow::Result<&str> {
    str::from_utf8(bytes).map_err(|error| {
        let before = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        anyhow::anyhow!("line {}, column {column}: the text is not UTF-8", line + before.matches('\n').count())
    })
}

/// A file that takes its name only when it is complete.
pub struct Staged {
    file: NamedTempFile,
    /// `None` for standard output.
    target: Option<PathBuf>,
    /// A device or a pipe is written to, not replaced.
    replaces: bool,
}

impl Staged {
    /// `path` may be `-`. It must be none of the `inputs`.
    pub fn create(path: &Path, inputs: &[&Input]) -> anyhow::Result<Self> {
        let create = || {
            if path == Path::new("-") {
                if Stdout::open()?.is_terminal() {
                    bail!("a recording is not for a terminal");
                }
                return Ok(Self { file: NamedTempFile::new()?, target: None, replaces: false });
            }
            // Through a link, the file that it points to is replaced.
            let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
            if inputs
                .iter()
                .any(|input| matches!(input, Input::File(own) if fs::canonicalize(own).is_ok_and(|own| own == target)))
            {
                bail!("it is also an input");
            }
            let existing = fs::metadata(&target).ok();
            if existing.as_ref().is_some_and(|status| !status.is_file()) {
                return Ok(Self { file: NamedTempFile::new()?, target: Some(target), replaces: false });
            }
            let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            let file = tempfile::Builder::new()
                .prefix(".jfrtool-")
                .make_in(folder, |path| File::options().read(true).write(true).create_new(true).open(path))?;
            existing.map(|status| file.as_file().set_permissions(status.permissions())).transpose()?;
            Ok(Self { file, target: Some(target), replaces: true })
        };
        create().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn file(&self) -> io::Result<File> {
        self.file.as_file().try_clone()
    }

    pub fn publish(mut self) -> anyhow::Result<()> {
        let name = self.target.as_deref().unwrap_or(Path::new("the output")).display().to_string();
        let published = self.file.rewind().and_then(|()| match &self.target {
            None => io::copy(&mut self.file, &mut Stdout::open()?).map(drop),
            Some(target) if !self.replaces => io::copy(&mut self.file, &mut File::create(target)?).map(drop),
            Some(target) => self.file.persist(target).map(drop).map_err(|failure| failure.error),
        });
        published.with_context(|| format!("cannot write {name}"))
    }
}

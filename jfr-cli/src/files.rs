//! Text that people have written, names of files, and output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use jfr_core::schema::Schema;
use jfr_core::source::Source;
use tempfile::{NamedTempFile, TempPath};

use crate::input::Input;
use crate::output::Stdout;

/// A schema is refused beyond this; all of the JDK's types take 200 KB.
const SCHEMA_BYTES: u64 = 64 << 20;

/// Starts the name of what is still being written.
pub const STAGING_PREFIX: &str = ".jfrtool-";

/// UTF-8, or UTF-16 after a byte order mark, as PowerShell saves it.
pub fn open_text(input: &Input) -> io::Result<impl BufRead + use<>> {
    let bytes: Box<dyn Read> = match input.path() {
        Some(path) => Box::new(File::open(path)?),
        None => Box::new(io::stdin()),
    };
    Ok(BufReader::with_capacity(
        1 << 16,
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes),
    ))
}

/// All of a text that is shorter than `most` bytes.
pub fn read_text(input: &Input, most: u64) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    if open_text(input)?.take(most).read_to_end(&mut bytes)? as u64 == most {
        bail!("the file is larger than {} MiB", most >> 20);
    }
    Ok(utf8(&bytes, 1)?.into())
}

pub fn read_schema(input: &Input) -> anyhow::Result<Schema> {
    read_text(input, SCHEMA_BYTES).and_then(|text| Ok(Schema::from_xml(&text)?)).with_context(|| input.to_string())
}

/// `line` is that of the first byte.
pub fn utf8(bytes: &[u8], line: usize) -> anyhow::Result<&str> {
    str::from_utf8(bytes).map_err(|error| {
        let before = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        anyhow::anyhow!("line {}, column {column}: the text is not UTF-8", line + before.matches('\n').count())
    })
}

/// In any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// As in the JDK, so that an argument in the wrong place replaces no other kind of file. `-` and devices pass.
pub fn require_extension(output: &Path, extension: &str) -> anyhow::Result<()> {
    let is_device = fs::metadata(output).is_ok_and(|status| !status.is_file() && !status.is_dir());
    if !has_extension(output, extension) && output != Path::new("-") && !is_device {
        bail!("cannot write {}: its name must end with .{extension}", output.display());
    }
    Ok(())
}

/// A recording's name without `.jfr` and the ending of its compression.
pub fn stem(path: &Path) -> String {
    let mut name = PathBuf::from(path.file_name().unwrap_or_default());
    for extensions in [&["gz", "zip", "lz4", "zst"][..], &["jfr"]] {
        if extensions.iter().any(|extension| has_extension(&name, extension)) {
            name.set_extension("");
        }
    }
    name.to_string_lossy().into_owned()
}

/// Absolute and without links, if it exists.
pub fn resolved(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.into())
}

/// Whether writing to `output` would replace one of the inputs.
pub fn is_among(output: &Path, inputs: &[&Input]) -> bool {
    let Ok(output) = fs::canonicalize(output) else { return false };
    inputs.iter().any(|input| match input {
        Input::File(path) | Input::Found { path, .. } => resolved(path) == output,
        Input::Copy { of, .. } => is_among(&output, &[of]),
        Input::Stdin => resolved(Path::new("/dev/stdin")) == output && output.is_file(),
    })
}

/// Copies of the inputs that can be read only once. They last as long as it does.
#[derive(Default)]
pub struct Spool(Vec<TempPath>);

impl Spool {
    /// The input itself, or a copy if it is a pipe.
    pub fn rereadable(&mut self, input: &Input) -> anyhow::Result<Input> {
        let mut copy = |from: &mut dyn Read| {
            let (mut file, path) = NamedTempFile::new()?.into_parts();
            io::copy(from, &mut file)?;
            let copy = Input::Copy { path: path.to_path_buf(), of: Box::new(input.clone()) };
            self.0.push(path);
            Ok(copy)
        };
        let copied: io::Result<Input> = match input {
            Input::Stdin => copy(&mut io::stdin()),
            Input::File(path) if is_pipe(path) => File::open(path).and_then(|mut pipe| copy(&mut pipe)),
            _ => Ok(input.clone()),
        };
        copied.with_context(|| format!("cannot keep a copy of {input}"))
    }
}

/// Not any device: `/dev/zero` would fill the disk.
fn is_pipe(path: &Path) -> bool {
    #[cfg(unix)]
    return fs::metadata(path).is_ok_and(|status| std::os::unix::fs::FileTypeExt::is_fifo(&status.file_type()));
    #[cfg(not(unix))]
    path.to_string_lossy().starts_with(r"\\.\pipe\")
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
            if is_among(path, inputs) {
                bail!("it is also an input");
            }
            // Through a link, the file that it points to is replaced.
            let target = resolved(path);
            let existing = fs::metadata(&target).ok();
            if existing.as_ref().is_some_and(|status| !status.is_file()) {
                return Ok(Self { file: NamedTempFile::new()?, target: Some(target), replaces: false });
            }
            let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            let file = tempfile::Builder::new()
                .prefix(STAGING_PREFIX)
                .make_in(folder, |path| File::options().read(true).write(true).create_new(true).open(path))?;
            existing.map(|status| file.as_file().set_permissions(status.permissions())).transpose()?;
            Ok(Self { file, target: Some(target), replaces: true })
        };
        create().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn file(&self) -> io::Result<File> {
        self.file.as_file().try_clone()
    }

    /// The recording that has been written to it.
    pub fn reopen(&self) -> jfr_core::Result<Source> {
        Source::open(self.file.path())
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

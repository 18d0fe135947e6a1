//! Profiles and events in other tools' formats.

pub mod collapsed;
#[cfg(feature = "firefox")]
pub mod firefox;
pub mod flame;
mod gzip;
#[cfg(feature = "otlp")]
pub mod otlp;
#[cfg(feature = "parquet")]
pub mod parquet;
pub mod pprof;
mod protobuf;
mod symbols;

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, ensure};

use crate::files::Staged;
use crate::input::Input;
use crate::output::{CANNOT_WRITE, Stdout};

/// Where an export goes. It is opened before the work starts, so that a wrong path is told at once.
pub enum Destination {
    Stdout(Stdout),
    File(Staged, String),
}

impl Destination {
    /// `path` may be `-`. A terminal only takes what `is_text`.
    pub fn open(path: &Path, inputs: &[Input], is_text: bool) -> anyhow::Result<Self> {
        if path == Path::new("-") {
            let out = Stdout::open().context(CANNOT_WRITE)?;
            ensure!(is_text || !out.is_terminal(), "this format is not for a terminal; name a file with --output");
            return Ok(Self::Stdout(out));
        }
        ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
        Ok(Self::File(Staged::create(path, &Vec::from_iter(inputs))?, format!("cannot write {}", path.display())))
    }

    /// A file appears only if `write` succeeds.
    pub fn write(self, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> anyhow::Result<()> {
        let buffered = |out: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(256 << 10, out);
            write(&mut out).and_then(|()| out.flush())
        };
        match self {
            Self::Stdout(mut out) => buffered(&mut out).context(CANNOT_WRITE),
            Self::File(staged, failure) => {
                staged.file().and_then(|mut file| buffered(&mut file)).context(failure)?;
                staged.publish()
            }
        }
    }
}

/// Seven bits a byte, low bits first, as Protocol Buffers and the flame page read them.
#[inline]
fn push_varint(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

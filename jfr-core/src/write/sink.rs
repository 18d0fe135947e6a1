//! Where a recording goes.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

/// The destination of a [`Writer`](super::Writer). It starts out empty.
pub trait Sink: Send + 'static {
    /// Adds bytes at the end.
    ///
    /// # Errors
    /// After any error of a sink, the writer takes it back to the last flush and writes no more.
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Whether [`patch`](Self::patch) and [`truncate`](Self::truncate) work. If not, it gets whole chunks.
    fn can_seek(&mut self) -> bool {
        true
    }

    /// Replaces bytes that were appended before.
    ///
    /// # Errors
    /// As for [`append`](Self::append).
    fn patch(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()>;

    /// Drops all after the first `len` bytes.
    ///
    /// # Errors
    /// As for [`append`](Self::append).
    fn truncate(&mut self, len: u64) -> io::Result<()>;
}

impl Sink for File {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes)
    }

    /// A pipe or a device cannot, and offsets would be wrong in a file that has content already.
    fn can_seek(&mut self) -> bool {
        self.metadata().is_ok_and(|status| status.is_file() && status.len() == 0)
    }

    fn patch(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.seek(SeekFrom::Start(offset))?;
        self.write_all(bytes)?;
        if self.stream_position()? != offset + bytes.len() as u64 {
            return Err(io::Error::other("the file is open for appending, so its header cannot be updated"));
        }
        self.seek(SeekFrom::End(0)).map(drop)
    }

    fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }
}

impl Sink for Vec<u8> {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes)
    }

    fn can_seek(&mut self) -> bool {
        self.is_empty()
    }

    fn patch(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn truncate(&mut self, len: u64) -> io::Result<()> {
        Vec::truncate(self, len as usize);
        Ok(())
    }
}

/// A sink that cannot seek, such as a pipe or a compressor. Each chunk is built in memory, and each flush ends one.
pub struct Stream<W>(pub W);

impl<W: Write + Send + 'static> Sink for Stream<W> {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)?;
        self.0.flush()
    }

    fn can_seek(&mut self) -> bool {
        false
    }

    fn patch(&mut self, _: u64, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::NotSeekable.into())
    }

    fn truncate(&mut self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::NotSeekable.into())
    }
}

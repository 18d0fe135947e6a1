//! Whole chunks as they stand, for `assemble` and `disassemble`.

use jfr_core::model::{ChunkHeader, ChunkState};
use jfr_core::source::Source;
use jfr_core::{Chunk, Error, ErrorKind};

use super::pass;

/// What a chunk from a JVM's repository is good for.
pub enum Part {
    /// It is whole, or was made so by giving up what followed its last flush: so many bytes.
    Whole(Box<Chunk>, Option<usize>),
    /// Its JVM died before the first flush, so nothing says what its events mean.
    Unflushed,
}

impl Part {
    pub fn new(chunk: Result<Chunk, Vec<Error>>, header: Option<ChunkHeader>) -> Result<Self, Error> {
        match chunk {
            _ if header.is_some_and(|header| header.metadata_offset == 0) => Ok(Self::Unflushed),
            Err(problems) if *problems[0].kind() == ErrorKind::Empty => Ok(Self::Unflushed),
            Err(mut problems) => Err(problems.remove(0)),
            Ok(chunk) if chunk.header().state == ChunkState::FINISHED => Ok(Self::Whole(sound(chunk)?, None)),
            Ok(chunk) => finish(&chunk),
        }
    }
}

/// At each flush the JVM brings the header up to date, all but the state.
fn finish(chunk: &Chunk) -> Result<Part, Error> {
    let flushed = usize::try_from(chunk.header().size).unwrap_or(0).clamp(ChunkHeader::SIZE, chunk.bytes().len());
    let mut bytes = chunk.bytes()[..flushed].to_vec();
    bytes[ChunkHeader::STATE_AT] = ChunkState::FINISHED.0;
    let raw = Source::from_bytes(bytes)?.next().unwrap_or(Err(ErrorKind::Empty.into()))?;
    Ok(Part::Whole(sound(pass::decode(raw)?)?, Some(chunk.bytes().len() - flushed)))
}

fn sound(chunk: Chunk) -> Result<Box<Chunk>, Error> {
    chunk.pools();
    let damage = chunk.problems().find(|problem| !pass::is_passable(problem)).cloned();
    damage.map_or(Ok(Box::new(chunk)), Err)
}

/// Divides chunks of these sizes into files, and gives the number of chunks in each. A chunk is never split.
pub fn divide(sizes: &[u64], most_chunks: u64, most_bytes: u64) -> Vec<u64> {
    let (mut files, mut bytes): (Vec<u64>, u64) = (Vec::new(), 0);
    for &size in sizes {
        match files.last_mut().filter(|chunks| **chunks < most_chunks && bytes + size <= most_bytes) {
            Some(chunks) => (*chunks, bytes) = (*chunks + 1, bytes + size),
            None => {
                files.push(1);
                bytes = size;
            }
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_limit_ends_a_file() {
        assert_eq!(divide(&[1; 7], 3, u64::MAX), [3, 3, 1]);
        assert_eq!(divide(&[4, 6, 1, 20, 1, 1, 1], 2, 10), [2, 1, 1, 2, 1]);
    }
}

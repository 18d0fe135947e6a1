//! gzip on every thread. The blocks are packed apart, but form one member, since some readers stop after the first.

use std::io::{self, Write};

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use rayon::prelude::*;

/// Deflate, with no name and no time.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// An empty block that is marked as the last.
const LAST_BLOCK: [u8; 2] = [3, 0];

/// Some of the content, packed.
pub struct Block {
    packed: Vec<u8>,
    crc: Crc,
}

impl Block {
    pub fn of(content: &[u8]) -> Self {
        let mut encoder = DeflateEncoder::new(Vec::with_capacity(content.len() / 4), Compression::fast());
        // A flush ends on a whole byte without ending the stream, so another block can follow.
        encoder.write_all(content).and_then(|()| encoder.flush()).expect("a vector takes everything");
        let mut crc = Crc::new();
        crc.update(content);
        Self { packed: std::mem::take(encoder.get_mut()), crc }
    }

    pub fn all_of(content: &[u8]) -> Vec<Self> {
        content.par_chunks(512 << 10).map(Self::of).collect()
    }
}

pub fn write(out: &mut dyn Write, blocks: impl IntoIterator<Item = Block>) -> io::Result<()> {
    let mut crc = Crc::new();
    out.write_all(&HEADER)?;
    for block in blocks {
        crc.combine(&block.crc);
        out.write_all(&block.packed)?;
    }
    out.write_all(&[&LAST_BLOCK[..], &crc.sum().to_le_bytes(), &crc.amount().to_le_bytes()].concat())
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn blocks_form_one_member() {
        for length in [0, 1, 300_000] {
            let content: Vec<u8> = (0..length).flat_map(|n: u32| (n * 7).to_le_bytes()).collect();
            let (mut packed, mut unpacked) = (Vec::new(), Vec::new());
            write(&mut packed, Block::all_of(&content)).unwrap();
            flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut unpacked).unwrap();
            assert!(unpacked == content);
        }
    }
}

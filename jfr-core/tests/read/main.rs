//! The reader through its public interface.

mod damage;
mod input;
mod observer;
mod screen;
mod serde;
mod values;

use jfr_core::{Chunk, Reader};
use proptest::test_runner::{Config, RngSeed};

fn only_chunk(bytes: Vec<u8>) -> Chunk {
    let mut chunks: Vec<Chunk> = Reader::from_bytes(bytes).unwrap().collect::<Result<_, _>>().unwrap();
    assert_eq!(chunks.len(), 1);
    chunks.remove(0)
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

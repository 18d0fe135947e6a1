//! The little of Protocol Buffers that is written by hand. Stacks are most of a profile, and prost would measure each of
//! their numbers three times, on one thread.

use super::push_varint;
use crate::profile::FrameId;

/// A field's key: its number, and whether a length or a varint follows.
pub const fn key(number: u8, has_length: bool) -> u8 {
    number << 3 | if has_length { 2 } else { 0 }
}

#[inline]
pub fn push_number(message: &mut Vec<u8>, key: u8, number: u64) {
    message.push(key);
    push_varint(message, number);
}

#[inline]
pub fn push_bytes(message: &mut Vec<u8>, key: u8, content: &[u8]) {
    push_number(message, key, content.len() as u64);
    message.extend_from_slice(content);
}

/// The number of each frame's location: a varint in the low bytes of a word, and its length in the highest.
pub struct LocationNumbers {
    by_frame: Vec<u64>,
    no_stack: u64,
}

impl LocationNumbers {
    /// The arguments are those of [`Symbols`](super::symbols::Symbols).
    pub fn new(frames: Vec<u32>, no_stack: u32) -> Self {
        let mut bytes = Vec::new();
        let mut varint = |number: u32| {
            bytes.clear();
            push_varint(&mut bytes, number.into());
            bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)) | (bytes.len() as u64) << 56
        };
        Self { no_stack: varint(no_stack), by_frame: frames.into_iter().map(varint).collect() }
    }

    /// The content of a packed field.
    #[inline]
    pub fn packed<'a>(&self, stack: &[FrameId], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        // Whole words are copied and then overwritten in part, since the lengths cannot be predicted.
        scratch.resize(scratch.len().max((stack.len() + 1) * size_of::<u64>()), 0);
        let put = |length: usize, varint: u64| {
            scratch[length..length + 8].copy_from_slice(&varint.to_le_bytes());
            length + (varint >> 56) as usize
        };
        let own = stack.iter().map(|frame| self.by_frame[frame.index()]);
        let length = own.chain(stack.is_empty().then_some(self.no_stack)).fold(0, put);
        &scratch[..length]
    }
}

//! The format's variable-length integers, a word or a vector at a time.
//!
//! Seven bits a byte, low bits first, with the top bit set when more follows; a ninth byte holds eight bits and always
//! ends the number. Bytes past the end of the input read as zero, so callers check their position afterwards.

use wide::i8x16;

/// 64 bytes, and room to load any varint that starts in them as a word.
pub(crate) const WINDOW: usize = 64 + 9;

const TOP_BITS: u64 = 0x8080_8080_8080_8080;

/// `N` bytes from `at`, padded with zeros.
#[inline(always)]
pub(crate) fn load<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    #[cold]
    fn padded<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
        std::array::from_fn(|index| bytes.get(at + index).copied().unwrap_or(0))
    }
    match bytes.get(at..at + N).and_then(<[u8]>::first_chunk) {
        Some(window) => *window,
        None => padded(bytes, at),
    }
}

/// Joins the low seven bits of each byte.
#[inline(always)]
pub(crate) fn pack(word: u64) -> u64 {
    let pairs = (word & 0x007f_007f_007f_007f) | (word & 0x7f00_7f00_7f00_7f00) >> 1;
    let quads = (pairs & 0x0000_3fff_0000_3fff) | (pairs & 0x3fff_0000_3fff_0000) >> 2;
    (quads & 0x0fff_ffff) | (quads >> 32) << 28
}

/// The varint at `at`, and its length.
#[inline(always)]
pub(crate) fn decode(bytes: &[u8], at: usize) -> (u64, usize) {
    decode_with(bytes, at, pack)
}

/// Like [`decode`], where most numbers take one byte: the next field then need not wait for this one's length.
#[inline(always)]
pub(crate) fn decode_short(bytes: &[u8], at: usize) -> (u64, usize) {
    match bytes.get(at) {
        Some(&byte) if byte < 0x80 => (byte.into(), 1),
        _ => decode(bytes, at),
    }
}

/// Like [`decode`], with the processor's own way to [`pack`].
#[inline(always)]
pub(crate) fn decode_with(bytes: &[u8], at: usize, pack: impl Fn(u64) -> u64) -> (u64, usize) {
    let word = u64::from_le_bytes(load(bytes, at));
    let ends = !word & TOP_BITS;
    if ends == 0 {
        return (pack(word) | u64::from(load::<1>(bytes, at + 8)[0]) << 56, 9);
    }
    (pack(word & (ends ^ (ends - 1))), ends.trailing_zeros() as usize / 8 + 1)
}

/// The top bit of each byte: set where a varint is continued.
#[inline(always)]
pub(crate) fn top_bits<const N: usize>(window: &[u8; N]) -> u64 {
    let mut bits = 0;
    for (lane, bytes) in window.as_chunks::<16>().0.iter().enumerate() {
        bits |= u64::from(i8x16::from_array(bytes.map(u8::cast_signed)).to_bitmask()) << (16 * lane);
    }
    bits
}

/// From the [`top_bits`] of bytes that start with a varint: one bit for each byte that ends one.
#[inline(always)]
pub(crate) fn ends(continued: u64) -> u64 {
    let mut ends = !continued;
    // Each run of eight continued bytes is ended by the ninth, whatever its top bit.
    let mut runs = continued & continued >> 1;
    runs &= runs >> 2;
    runs &= runs >> 4;
    while runs != 0 {
        let ninth = (runs & runs.wrapping_neg()) << 8;
        ends |= ninth;
        runs &= !(ninth ^ ninth.wrapping_sub(1));
    }
    ends
}

/// Whether `count` varints surely end within the `len` bytes from `at`. It is quick because it need not find where.
#[inline(always)]
pub(crate) fn surely_within(bytes: &[u8], at: usize, len: usize, count: usize) -> bool {
    let last_bytes = !top_bits::<32>(&load(bytes, at)) & ((1 << len.min(32)) - 1);
    (last_bytes as u32).count_ones() as usize >= count
}

/// Like [`skip`], for the few varints of one struct.
#[inline(always)]
pub(crate) fn skip_few(bytes: &[u8], at: usize, count: usize, limit: usize) -> usize {
    let mut ends = ends(top_bits::<32>(&load(bytes, at))) as u32;
    for _ in 1..count.min(33) {
        ends &= ends.wrapping_sub(1);
    }
    if ends == 0 { skip(bytes, at, count, limit) } else { at + ends.trailing_zeros() as usize + 1 }
}

/// The position after `count` varints from `at`, or some position past `limit`.
#[inline(never)]
pub(crate) fn skip(bytes: &[u8], mut at: usize, mut count: usize, limit: usize) -> usize {
    while count > 0 && at <= limit {
        let ends = ends(top_bits::<64>(&load(bytes, at)));
        let present = ends.count_ones() as usize;
        if count < present {
            return at + nth_set_bit(ends, count - 1) + 1;
        }
        count -= present;
        at += 64 - ends.leading_zeros() as usize;
    }
    at
}

/// Counts from 0. Sums the bits of each byte side by side to find the right byte without a branch.
#[inline(always)]
fn nth_set_bit(bits: u64, n: usize) -> usize {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let pairs = bits - (bits >> 1 & 0x5555_5555_5555_5555);
    let nibbles = (pairs & 0x3333_3333_3333_3333) + (pairs >> 2 & 0x3333_3333_3333_3333);
    let sums = ((nibbles + (nibbles >> 4)) & 0x0f0f_0f0f_0f0f_0f0f).wrapping_mul(ONES);
    let beyond = ((sums | TOP_BITS) - (n as u64 + 1) * ONES) & TOP_BITS;
    let shift = beyond.trailing_zeros() & 56;
    let mut byte = bits >> shift;
    for _ in usize::from(((sums << 8) >> shift) as u8)..n {
        byte &= byte - 1;
    }
    (shift + byte.trailing_zeros()) as usize
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The definition, a byte at a time.
    fn plainly(bytes: &[u8], at: usize) -> (u64, usize) {
        let mut value = 0;
        for index in 0..8 {
            let byte = bytes.get(at + index).copied().unwrap_or(0);
            value |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                return (value, index + 1);
            }
        }
        (value | u64::from(bytes.get(at + 8).copied().unwrap_or(0)) << 56, 9)
    }

    fn mostly_continued() -> impl Strategy<Value = Vec<u8>> {
        (1..20u32)
            .prop_flat_map(|weight| prop::collection::vec(prop_oneof![2 => 0..128u8, weight => 128..=255u8], 0..300))
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn decoding_and_skipping_follow_the_definition(bytes in mostly_continued()) {
            let (mut at, mut count) = (0, 0);
            while at < bytes.len() {
                prop_assert_eq!(decode(&bytes, at), plainly(&bytes, at));
                at += plainly(&bytes, at).1;
                count += 1;
                prop_assert_eq!(skip(&bytes, 0, count, bytes.len()), at);
                prop_assert_eq!(skip_few(&bytes, 0, count, bytes.len()), at);
                prop_assert!(!surely_within(&bytes, 0, at - 1, count));
            }
            prop_assert!(skip(&bytes, 0, usize::MAX, bytes.len()) > bytes.len());
        }
    }
}

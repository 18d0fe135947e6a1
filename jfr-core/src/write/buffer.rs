//! Bytes under construction, and the format's encodings of primitives.

use std::ops::Range;

/// Like a `Vec`, but with zeroed room past its end, so that a varint is stored as a whole word.
#[derive(Default)]
pub(crate) struct Buffer {
    room: Vec<u8>,
    len: usize,
}

/// The bytes of a varint, and how many of them count.
///
/// A field's numbers mostly have one length. Branching on it lets the next field go ahead before this one is worked out.
#[inline(always)]
pub(crate) fn varint(value: u64) -> ([u8; 9], usize) {
    let of_len = |len: usize| {
        // Each step moves the upper half of every group of bits up, by adding a multiple of it.
        let low = value & (u64::MAX >> (64 - 7 * len.min(8)));
        let quads = low + (low & 0x00ff_ffff_f000_0000) * 15;
        let pairs = quads + (quads & 0x0fff_c000_0fff_c000) * 3;
        let spread = pairs + (pairs & 0x3f80_3f80_3f80_3f80);
        let continued = 0x8080_8080_8080_8080_u64.unbounded_shr(72 - 8 * len as u32);
        let mut bytes = [if len == 9 { (value >> 56) as u8 } else { 0 }; 9];
        bytes[..8].copy_from_slice(&(spread | continued).to_le_bytes());
        (bytes, len)
    };
    match value {
        0..0x80 => of_len(1),
        0x80..0x4000 => of_len(2),
        0x4000..0x20_0000 => of_len(3),
        0x20_0000..0x1000_0000 => of_len(4),
        0x1000_0000..0x8_0000_0000 => of_len(5),
        0x8_0000_0000..0x400_0000_0000 => of_len(6),
        0x400_0000_0000..0x2_0000_0000_0000 => of_len(7),
        0x2_0000_0000_0000..0x100_0000_0000_0000 => of_len(8),
        _ => of_len(9),
    }
}

/// A varint of fixed width, for a number that is patched in later. It holds any size that a record can have.
pub(super) fn padded(value: u64) -> [u8; 5] {
    debug_assert!(value < 1 << 35);
    std::array::from_fn(|nth| (value >> (7 * nth)) as u8 & 0x7f | u8::from(nth < 4) << 7)
}

impl Buffer {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Takes it back to an earlier length, or on to one that [`store`](Self::store) has reached.
    #[inline(always)]
    pub fn set_len(&mut self, len: usize) {
        self.len = len;
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[u8] {
        &self.room[..self.len]
    }

    /// Makes room for so many bytes past its end.
    #[inline(always)]
    pub fn reserve(&mut self, more: usize) {
        if self.len + more > self.room.len() {
            self.grow(self.len + more);
        }
    }

    /// Writes into reserved room without changing the length, which a caller in a hurry keeps in a register.
    #[inline(always)]
    pub fn store<const N: usize>(&mut self, at: usize, bytes: [u8; N]) {
        self.room[at..at + N].copy_from_slice(&bytes);
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        self.room.resize(len.max(64) + len / 2, 0);
    }

    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        self.reserve(1);
        self.store(self.len, [byte]);
        self.len += 1;
    }

    #[inline(always)]
    pub fn extend(&mut self, bytes: &[u8]) {
        let end = self.len + bytes.len();
        self.reserve(bytes.len());
        self.room[self.len..end].copy_from_slice(bytes);
        self.len = end;
    }

    /// Appends bytes that `other` has stored.
    #[inline(always)]
    pub fn append(&mut self, other: &Self, at: usize, len: usize) {
        self.extend_short::<48>(other.room.get(at..).unwrap_or_default(), len);
    }

    /// Appends the first `len` bytes, which are mostly no more than `N`: a copy of constant length needs no call.
    #[inline(always)]
    pub fn extend_short<const N: usize>(&mut self, stored: &[u8], len: usize) {
        match stored.first_chunk::<N>() {
            Some(short) if len <= N => self.put(*short, len),
            _ => self.extend(&stored[..len]),
        }
    }

    /// Appends a copy of some of its own bytes.
    pub fn repeat(&mut self, range: Range<usize>) {
        let end = self.len + range.len();
        self.reserve(range.len());
        self.room.copy_within(range, self.len);
        self.len = end;
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.room.copy_within(range.end..self.len, range.start);
        self.len -= range.len();
    }

    #[inline(always)]
    pub fn varint(&mut self, value: u64) {
        self.encoded(varint(value));
    }

    #[inline(always)]
    pub fn encoded(&mut self, (bytes, len): ([u8; 9], usize)) {
        self.put(bytes, len);
    }

    /// Appends the first `len` of the bytes.
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, bytes: [u8; N], len: usize) {
        let at = self.len;
        match self.room.get_mut(at..).and_then(<[u8]>::first_chunk_mut) {
            Some(room) => *room = bytes,
            None => {
                self.grow(at + N);
                self.store(at, bytes);
            }
        }
        self.len = at + len;
    }

    /// Puts a varint in place of the one byte at `at`.
    #[inline(always)]
    pub fn patch(&mut self, at: usize, value: u64) {
        if value < 0x80 { self.room[at] = value as u8 } else { self.widen(at, value) }
    }

    fn widen(&mut self, at: usize, value: u64) {
        let ((bytes, len), end) = (varint(value), self.len);
        self.extend(&bytes[1..len]);
        self.room.copy_within(at + 1..end, at + len);
        self.room[at..at + len].copy_from_slice(&bytes[..len]);
    }

    /// Makes the byte at `start` the size of the rest as a record, which counts the size's own bytes.
    #[inline(always)]
    pub fn patch_size(&mut self, start: usize) {
        let mut size = (self.len - start) as u64;
        if size >= 0x80 {
            let rest = size - 1;
            size = rest + varint(rest + varint(rest).1 as u64).1 as u64;
        }
        self.patch(start, size);
    }

    #[inline]
    pub fn string(&mut self, text: &str) {
        // Not as zero bytes of UTF-8, which JDK 17 and later can take for null.
        if text.is_empty() {
            return self.push(1);
        }
        self.push(3);
        self.varint(text.len() as u64);
        self.extend(text.as_bytes());
    }

    /// For text with an unpaired surrogate, which UTF-8 cannot hold.
    pub fn chars(&mut self, units: &[u16]) {
        self.push(4);
        self.varint(units.len() as u64);
        units.iter().for_each(|&unit| self.varint(unit.into()));
    }

    /// Empties it, and gives back the memory that one outsized item made it take.
    #[inline(always)]
    pub fn reset(&mut self, most: usize) {
        self.len = 0;
        if self.room.len() > most {
            self.room = Vec::new();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn varints_of_every_length() {
        for value in (0..64).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit, u64::MAX >> bit]) {
            let (bytes, len) = varint(value);
            assert_eq!(bytes[..len], jfr_testdata::assemble::varint(value), "{value}");
        }
        assert_eq!(padded((1 << 28) + 1), [0x81, 0x80, 0x80, 0x80, 1]);
    }

    #[test]
    fn a_records_size_counts_itself_where_it_gains_a_byte() {
        for len in (120..135).chain(16_375..16_390) {
            let mut buffer = Buffer::default();
            buffer.extend(&vec![7; len]);
            buffer.patch_size(0);
            let size = jfr_testdata::assemble::varint(buffer.len() as u64);
            assert_eq!(buffer.as_slice(), [size, vec![7; len - 1]].concat(), "{len}");
        }
    }
}

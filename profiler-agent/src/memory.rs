//! Addresses that may be junk, and reads that may fail. Runs anywhere.

use std::ops::{Add, Range, Sub};

/// The size of a pointer.
pub const WORD: usize = size_of::<usize>();

/// An address in the profiled process. Its arithmetic wraps, since junk must not cause a panic.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Addr(pub usize);

impl Addr {
    /// The null pointer.
    pub const NULL: Self = Self(0);

    /// The address that lies `count` words further.
    #[inline(always)]
    #[must_use]
    pub fn words(self, count: isize) -> Self {
        self.offset(count.wrapping_mul(WORD as isize))
    }

    /// The address that lies `bytes` further.
    #[inline(always)]
    #[must_use]
    pub fn offset(self, bytes: isize) -> Self {
        Self(self.0.wrapping_add_signed(bytes))
    }

    /// `None` for null.
    #[inline(always)]
    pub fn non_null(self) -> Option<Self> {
        (self != Self::NULL).then_some(self)
    }

    /// Whether a pointer could be stored here.
    #[inline(always)]
    pub fn is_aligned(self) -> bool {
        self.0.is_multiple_of(WORD)
    }
}

impl Add<usize> for Addr {
    type Output = Self;

    #[inline(always)]
    fn add(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

impl Sub<usize> for Addr {
    type Output = Self;

    #[inline(always)]
    fn sub(self, bytes: usize) -> Self {
        Self(self.0.wrapping_sub(bytes))
    }
}

impl Sub for Addr {
    type Output = usize;

    #[inline(always)]
    fn sub(self, other: Self) -> usize {
        self.0.wrapping_sub(other.0)
    }
}

/// A range of addresses.
pub type Region = Range<Addr>;

/// The memory of a process: the live one, or a saved or invented one. Numbers are naturally aligned and little-endian.
pub trait Memory {
    /// The word at an address, or `None` if it cannot be read.
    fn word(&self, address: Addr) -> Option<usize>;

    /// A pointer, which may be null.
    #[inline(always)]
    fn pointer(&self, address: Addr) -> Option<Addr> {
        self.word(address).map(Addr)
    }

    /// The end of a chain of pointers, each at an offset in what the last one points to. `None` if one is null.
    #[inline(always)]
    fn follow(&self, start: Addr, offsets: &[usize]) -> Option<Addr> {
        offsets.iter().try_fold(start, |at, &offset| self.pointer(at + offset)?.non_null())
    }

    /// Four bytes.
    #[inline(always)]
    fn i32(&self, address: Addr) -> Option<i32> {
        // The aligned word around them never reaches into another page.
        let within = address.0 % WORD;
        Some((self.word(address - within)? >> (8 * within)) as i32)
    }

    /// Two bytes.
    #[inline(always)]
    fn u16(&self, address: Addr) -> Option<u16> {
        self.i32(address).map(|bits| bits as u16)
    }

    /// One byte.
    #[inline(always)]
    fn u8(&self, address: Addr) -> Option<u8> {
        self.i32(address).map(|bits| bits as u8)
    }

    /// Fills a buffer.
    fn bytes(&self, mut address: Addr, mut buffer: &mut [u8]) -> Option<()> {
        while !buffer.is_empty() {
            let within = address.0 % WORD;
            let word = self.word(address - within)?.to_le_bytes();
            let (now, later) = buffer.split_at_mut(buffer.len().min(WORD - within));
            now.iter_mut().zip(&word[within..]).for_each(|(to, from)| *to = *from);
            (address, buffer) = (address + now.len(), later);
        }
        Some(())
    }

    /// A C string of at most 4,096 bytes. It allocates.
    fn c_string(&self, address: Addr) -> Option<String> {
        let bytes = (0..4096).map(|at| self.u8(address + at)).take_while(|byte| *byte != Some(0));
        Some(String::from_utf8_lossy(&bytes.collect::<Option<Vec<u8>>>()?).into_owned())
    }
}

/// Memory that is a few blocks of bytes, for tests and fuzzers.
#[derive(Debug, Clone, Default)]
pub struct Saved(pub Vec<(Addr, Vec<u8>)>);

impl Saved {
    /// Overwrites bytes of a block, if one holds them all.
    pub fn put(&mut self, address: Addr, bytes: &[u8]) -> Option<()> {
        let mut blocks = self.0.iter_mut();
        let place = blocks.find_map(|(start, block)| block.get_mut(address - *start..)?.get_mut(..bytes.len()))?;
        place.copy_from_slice(bytes);
        Some(())
    }
}

impl Memory for Saved {
    fn word(&self, address: Addr) -> Option<usize> {
        let bytes = self.0.iter().find_map(|(start, block)| block.get(address - *start..)?.first_chunk());
        bytes.copied().map(usize::from_le_bytes)
    }
}

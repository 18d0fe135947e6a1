//! Recognises stack frames by their bytes. A large profile has millions of frames, and nearly all repeat.
//!
//! Nothing is decoded here. Bytes that equal those of a frame that the decoder has read are the same frame.

use foldhash::HashMap;

use super::FrameId;

/// A frame's bytes, padded with zeros.
type Bytes = u128;

/// A frame of at most [`SHORT`] bytes, which take the first two fields. Four fit a cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Slot(u64, u32, Option<FrameId>);

const SHORT: usize = 12;
const FEWEST_SLOTS: usize = 1 << 8;
const MOST_SLOTS: usize = 1 << 17;

/// By the number of bytes to keep. Past 16, no bytes are a frame.
static MASKS: [Bytes; 34] = {
    let (mut masks, mut length) = ([0; 34], 1);
    while length <= 16 {
        masks[length] = Bytes::MAX >> (128 - 8 * length);
        length += 1;
    }
    masks
};

/// For frames that consist of a fixed number of varints.
pub(super) struct KnownFrames {
    varints: usize,
    all: HashMap<Bytes, FrameId>,
    /// A short cut without probing. Frames that collide here only lose it, so its hash needs no seed.
    slots: Vec<Slot>,
}

/// The bytes that `varints` varints take at the start of `window`, and their number, which is over 16 if they do not end.
#[inline(always)]
fn measure(window: &[u8; 16], varints: usize) -> (Bytes, usize) {
    // The product gathers the top bit of each byte.
    let top_bits = |word: u64| ((word & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081) >> 56) as u32;
    let window = Bytes::from_le_bytes(*window);
    let ends = !(top_bits(window as u64) | top_bits((window >> 64) as u64) << 8);
    let length = (1..varints).fold(ends, |ends, _| ends & ends.wrapping_sub(1)).trailing_zeros() as usize + 1;
    (window & MASKS[length], length)
}

#[inline(always)]
fn slot_of(bytes: Bytes, slots: usize) -> usize {
    let mixed = (bytes as u64 ^ ((bytes >> 64) as u64) << 20).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed >> (64 - MOST_SLOTS.ilog2())) as usize & (slots - 1)
}

impl KnownFrames {
    pub fn new(varints: usize) -> Self {
        Self { varints, all: HashMap::default(), slots: vec![Slot::default(); FEWEST_SLOTS] }
    }

    /// Fills `frames` from the start of `bytes` up to the first that is new. Returns the number of frames and of bytes.
    pub fn recognise(&mut self, bytes: &[u8], frames: &mut [FrameId]) -> (usize, usize) {
        // Every known producer's frames have four fields, and a constant unrolls the loop.
        if self.varints == 4 { self.run(bytes, frames, 4) } else { self.run(bytes, frames, self.varints) }
    }

    #[inline(always)]
    fn run(&mut self, bytes: &[u8], frames: &mut [FrameId], varints: usize) -> (usize, usize) {
        let (mut rest, slots) = (bytes, &mut self.slots[..]);
        for (done, frame) in frames.iter_mut().enumerate() {
            let Some(window) = rest.first_chunk() else { return (done, bytes.len() - rest.len()) };
            let (own, length) = measure(window, varints);
            let slot = &mut slots[slot_of(own, slots.len())];
            *frame = match *slot {
                Slot(low, high, Some(id)) if low == own as u64 && high == (own >> 64) as u32 && length <= SHORT => id,
                _ => match Self::look_up(&self.all, own, length, slot) {
                    Some(id) => id,
                    None => return (done, bytes.len() - rest.len()),
                },
            };
            rest = &rest[length..];
        }
        (frames.len(), bytes.len() - rest.len())
    }

    #[cold]
    fn look_up(all: &HashMap<Bytes, FrameId>, own: Bytes, length: usize, slot: &mut Slot) -> Option<FrameId> {
        let id = *all.get(&own).filter(|_| length <= 16)?;
        if length <= SHORT {
            *slot = Slot(own as u64, (own >> 64) as u32, Some(id));
        }
        Some(id)
    }

    /// Remembers the frame at the start of `bytes`, if it can be recognised. `length` is its true one, where known.
    pub fn learn(&mut self, bytes: &[u8], length: Option<usize>, id: FrameId) {
        let Some((own, measured)) = bytes.first_chunk().map(|window| measure(window, self.varints)) else { return };
        // The ninth byte of a varint ends it whatever its top bit, which `measure` does not know.
        let has_no_ninth = || bytes[..measured].split(|byte| *byte < 0x80).all(|run| run.len() < 8);
        if measured <= 16 && length.map_or_else(has_no_ninth, |length| length == measured) {
            self.all.insert(own, id);
            if self.all.len() * 2 > self.slots.len() && self.slots.len() < MOST_SLOTS {
                // Each frame's place is now its old one, or that one in the new half.
                self.slots.extend_from_within(..);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_and_equal_frames_are_recognised() {
        let padded = |frames: &[&[u8]]| [&frames.concat()[..], &[0xff; 16]].concat();
        let long = [&[0x81; 7][..], &[1], &[0x82; 5], &[2]].concat();
        // The decoder ends the first varint at its ninth byte.
        let ninth = [&[0x83; 9][..], &[3]].concat();
        let mut known = KnownFrames::new(2);
        for (id, frame) in [&[0x81, 1, 0][..], &[0, 0], &long, &ninth].into_iter().enumerate() {
            known.learn(&padded(&[frame, &[4, 4]]), (id % 2 == 0).then_some(frame.len()), FrameId::new(id));
        }
        let mut frames = [FrameId::new(9); 6];
        for _ in 0..2 {
            let bytes = padded(&[&long, &[0, 0], &[0x81, 1, 0], &[0, 0], &ninth, &[4, 4]]);
            assert_eq!(known.recognise(&bytes, &mut frames), (4, 21));
            assert_eq!(frames.map(FrameId::index), [2, 1, 0, 1, 9, 9]);
        }
        for unknown in [&[0x81, 1, 1][..], &[0x80, 0, 0], &[]] {
            assert_eq!(known.recognise(&padded(&[unknown]), &mut frames), (0, 0));
        }
    }
}

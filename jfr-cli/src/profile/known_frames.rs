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

/// How many bytes are looked at in one go.
const WINDOW: usize = 64;
/// Each must end in the window, and leave room to load it from there.
const FRAMES_IN_WINDOW: usize = 4;

/// By the number of bytes to keep.
static MASKS: [Bytes; 17] = {
    let (mut masks, mut length) = ([0; 17], 1);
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

/// A bit for each byte that ends a varint. Finding them for several frames at once keeps each frame from waiting for
/// the one before it.
#[inline(always)]
fn ends_in(window: &[u8; WINDOW]) -> u64 {
    // The product gathers the top bit of each byte.
    let ends =
        |word: &[u8; 8]| (!u64::from_le_bytes(*word) & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081) >> 56;
    window.as_chunks().0.iter().enumerate().fold(0, |all, (at, word)| all | ends(word) << (8 * at))
}

/// The frame that starts at `start` in the window, and its length, if that is at most 16. Takes its `ends` away.
#[inline(always)]
fn take_frame(window: &[u8; WINDOW], start: usize, ends: &mut u64, varints: usize) -> Option<(Bytes, usize)> {
    let last = (1..varints).fold(*ends, |ends, _| ends & ends.wrapping_sub(1));
    *ends = last & last.wrapping_sub(1);
    let length = last.trailing_zeros() as usize + 1 - start;
    Some((Bytes::from_le_bytes(*window.get(start..)?.first_chunk()?) & MASKS.get(length)?, length))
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
        let (mut done, mut at, slots) = (0, 0, &mut self.slots[..]);
        for frames in frames.chunks_mut(FRAMES_IN_WINDOW) {
            let Some(window) = bytes[at..].first_chunk() else { break };
            let (mut ends, mut start) = (ends_in(window), 0);
            for frame in frames {
                let Some((own, length)) = take_frame(window, start, &mut ends, varints) else {
                    return (done, at + start);
                };
                let slot = &mut slots[slot_of(own, slots.len())];
                *frame = match *slot {
                    Slot(low, high, Some(id)) if low == own as u64 && high == (own >> 64) as u32 && length <= SHORT => {
                        id
                    }
                    _ => match Self::look_up(&self.all, own, length, slot) {
                        Some(id) => id,
                        None => return (done, at + start),
                    },
                };
                (done, start) = (done + 1, start + length);
            }
            at += start;
        }
        (done, at)
    }

    #[cold]
    fn look_up(all: &HashMap<Bytes, FrameId>, own: Bytes, length: usize, slot: &mut Slot) -> Option<FrameId> {
        let id = *all.get(&own)?;
        if length <= SHORT {
            *slot = Slot(own as u64, (own >> 64) as u32, Some(id));
        }
        Some(id)
    }

    /// Remembers the frame at the start of `bytes`, if it can be recognised. `length` is its true one, where known.
    pub fn learn(&mut self, bytes: &[u8], length: Option<usize>, id: FrameId) {
        let first = bytes.first_chunk().and_then(|window| take_frame(window, 0, &mut ends_in(window), self.varints));
        let Some((own, measured)) = first else { return };
        // The ninth byte of a varint ends it whatever its top bit, which `ends_in` does not know.
        let has_no_ninth = || bytes[..measured].split(|byte| *byte < 0x80).all(|run| run.len() < 8);
        if length.map_or_else(has_no_ninth, |length| length == measured) {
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
        let padded = |frames: &[&[u8]]| [&frames.concat()[..], &[0xff; WINDOW]].concat();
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

//! One frame as the walker notes it, in one word. Names and inlined frames are found later. Runs anywhere.

use crate::memory::Addr;

/// A frame that the walker has passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// An address within an instruction of a library.
    Native(Addr),
    /// An address within an instruction of generated code that is no method.
    Stub(Addr),
    /// Native frames that could not be walked, before the newest Java frame.
    Gap,
    /// A compiled method.
    Compiled {
        /// The low [`ID_BITS`](Self::ID_BITS) of its compile id.
        id: u32,
        /// The return address, or one more than the interrupted one, from the start of the code cache.
        offset: u32,
        #[allow(missing_docs, reason = "see the type")]
        spot: Spot,
    },
    /// An interpreted method, with the low bits of its bytecode pointer. A method has less than 64 KiB of bytecode.
    Interpreted(Addr, u16),
    /// A method and its bytecode index.
    Located {
        #[allow(missing_docs, reason = "see the variant")]
        method: Addr,
        #[allow(missing_docs, reason = "see the variant")]
        bci: u16,
        /// Whether it is known to be interpreted.
        is_interpreted: bool,
    },
}

/// What is known of a place in a compiled method. The reader of the steps must check it, and drop the rest if it is wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spot {
    /// Nothing.
    Any,
    /// HotSpot has a scope for just this address, as it has for each call of Java.
    Call,
    /// The frame looked so. To [make sure](super::has_shape) is far quicker outside the handler, which finds every cache cold.
    Presumed(Shape),
}

/// How much of its frame a compiled method has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// All.
    Whole,
    /// Only the return address, as on its way in or out.
    Bare,
}

const TAG: u32 = 60;
const ADDRESS: u64 = (1 << 47) - 1;

impl Step {
    /// How much of a compile id is kept.
    pub const ID_BITS: u32 = (1 << 27) - 1;

    /// As one word.
    #[inline(always)]
    pub fn pack(self) -> u64 {
        let method = |Addr(method): Addr, low: u16| (method as u64 & ADDRESS) >> 3 << 16 | u64::from(low);
        let (tag, rest) = match self {
            Self::Native(pc) => (0, pc.0 as u64 & ADDRESS),
            Self::Stub(pc) => (1, pc.0 as u64 & ADDRESS),
            Self::Compiled { id, offset, spot } => {
                let tag = match spot {
                    Spot::Any => 2,
                    Spot::Call => 3,
                    Spot::Presumed(shape) => 8 + shape as u64,
                };
                (tag, u64::from(id & Self::ID_BITS) << 32 | u64::from(offset))
            }
            Self::Interpreted(address, pointer) => (4, method(address, pointer)),
            Self::Located { method: address, bci, is_interpreted } => {
                (6 + u64::from(is_interpreted), method(address, bci))
            }
            Self::Gap => (5, 0),
        };
        tag << TAG | rest
    }

    /// The reverse of [`pack`](Self::pack).
    pub fn unpack(word: u64) -> Self {
        let (pc, method) = (Addr((word & ADDRESS) as usize), Addr((word >> 16 << 3 & ADDRESS) as usize));
        let compiled = |spot| Self::Compiled { id: (word >> 32) as u32 & Self::ID_BITS, offset: word as u32, spot };
        match word >> TAG {
            0 => Self::Native(pc),
            1 => Self::Stub(pc),

            2 => compiled(Spot::Any),
            3 => compiled(Spot::Call),
            4 => Self::Interpreted(method, word as u16),
            tag @ (6 | 7) => Self::Located { method, bci: word as u16, is_interpreted: tag == 7 },
            8 => compiled(Spot::Presumed(Shape::Whole)),
            9 => compiled(Spot::Presumed(Shape::Bare)),
            _ => Self::Gap,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_survives_packing() {
        let high = Addr(0x7fff_ffff_fff8);
        for step in [
            Step::Native(high + 7),
            Step::Stub(high + 1),
            Step::Gap,
            Step::Compiled { id: Step::ID_BITS, offset: u32::MAX, spot: Spot::Call },
            Step::Compiled { id: 1, offset: 2, spot: Spot::Any },
            Step::Compiled { id: 1, offset: 2, spot: Spot::Presumed(Shape::Whole) },
            Step::Compiled { id: 1, offset: 2, spot: Spot::Presumed(Shape::Bare) },
            Step::Interpreted(high, u16::MAX),
            Step::Located { method: high, bci: 7, is_interpreted: true },
            Step::Located { method: Addr(8), bci: 0, is_interpreted: false },
        ] {
            assert_eq!(Step::unpack(step.pack()), step);
        }
    }
}

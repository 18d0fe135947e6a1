//! The instructions that make screening fast, chosen once per task, with equivalents for every processor.
//!
//! All of the crate's `unsafe` is here.
#![allow(unsafe_code)]

use super::varint;

/// Operations on 64 bytes, or on one bit for each of them.
pub(super) trait Cpu: Copy {
    /// Spreads the low bits of `bits`, in order, over the set bits of `mask`.
    fn deposit(self, bits: u64, mask: u64) -> u64;

    /// The top bit of each byte.
    fn top_bits(self, window: &[u8; 64]) -> u64;

    /// Joins the low seven bits of each byte.
    fn pack(self, word: u64) -> u64;
}

/// Work that is compiled once for each [`Cpu`]. `run` must be `#[inline(always)]` for that to take effect.
pub(super) trait Task {
    fn run(self, cpu: impl Cpu);
}

pub(super) fn dispatch(task: impl Task) {
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = x86::Bmi2::detect() {
        return cpu.run(task);
    }
    task.run(Portable);
}

#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Cpu for Portable {
    #[inline(always)]
    fn deposit(self, mut bits: u64, mut mask: u64) -> u64 {
        let mut spread = 0;
        while bits != 0 && mask != 0 {
            spread |= mask & mask.wrapping_neg() & (bits & 1).wrapping_neg();
            (bits, mask) = (bits >> 1, mask & (mask - 1));
        }
        spread
    }

    #[inline(always)]
    fn top_bits(self, window: &[u8; 64]) -> u64 {
        varint::top_bits(window)
    }

    #[inline(always)]
    fn pack(self, word: u64) -> u64 {
        varint::pack(word)
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__cpuid, _mm256_loadu_si256, _mm256_movemask_epi8, _pdep_u64, _pext_u64};
    use std::sync::LazyLock;

    use super::{Cpu, Task};

    /// Proof that the processor has AVX2, BMI1, BMI2, LZCNT and POPCNT: only `detect` makes one.
    #[derive(Clone, Copy)]
    pub struct Bmi2(());

    impl Bmi2 {
        pub fn detect() -> Option<Self> {
            static USABLE: LazyLock<bool> = LazyLock::new(|| {
                is_x86_feature_detected!("avx2")
                    && is_x86_feature_detected!("bmi1")
                    && is_x86_feature_detected!("bmi2")
                    && is_x86_feature_detected!("lzcnt")
                    && is_x86_feature_detected!("popcnt")
                    && !deposits_slowly()
            });
            USABLE.then_some(Self(()))
        }

        pub fn run(self, task: impl Task) {
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
            fn compiled(cpu: Bmi2, task: impl Task) {
                task.run(cpu);
            }
            // SAFETY: `self` proves that the processor has these features.
            unsafe { compiled(self, task) }
        }
    }

    /// AMD's families 15h to 18h, up to Zen 2, run `pdep` in microcode. No other maker uses these numbers.
    fn deposits_slowly() -> bool {
        let signature = __cpuid(1).eax;
        signature >> 8 & 0xf == 0xf && (0x6..=0x9).contains(&(signature >> 20 & 0xff))
    }

    impl Cpu for Bmi2 {
        #[inline(always)]
        fn deposit(self, bits: u64, mask: u64) -> u64 {
            // SAFETY: `self` proves BMI2.
            unsafe { _pdep_u64(bits, mask) }
        }

        #[inline(always)]
        fn top_bits(self, window: &[u8; 64]) -> u64 {
            let (low, high) = (window.as_ptr().cast(), window[32..].as_ptr().cast());
            // SAFETY: `self` proves AVX2, and each load reads 32 of the window's bytes, at any alignment.
            let (low, high) = unsafe {
                (_mm256_movemask_epi8(_mm256_loadu_si256(low)), _mm256_movemask_epi8(_mm256_loadu_si256(high)))
            };
            u64::from(low.cast_unsigned()) | u64::from(high.cast_unsigned()) << 32
        }

        #[inline(always)]
        fn pack(self, word: u64) -> u64 {
            // SAFETY: `self` proves BMI2.
            unsafe { _pext_u64(word, 0x7f7f_7f7f_7f7f_7f7f) }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    struct Compare(u64, u64, [u8; 64]);

    impl Task for Compare {
        fn run(self, cpu: impl Cpu) {
            assert_eq!(cpu.deposit(self.0, self.1), Portable.deposit(self.0, self.1));
            assert_eq!(cpu.pack(self.0), Portable.pack(self.0));
            assert_eq!(cpu.top_bits(&self.2), Portable.top_bits(&self.2));
        }
    }

    #[test]
    fn portable_deposit() {
        assert_eq!(Portable.deposit(0b101, 0b1101_0000), 0b1001_0000);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn this_processor_agrees_with_the_portable_code(bits: u64, mask: u64, window: [u8; 64]) {
            dispatch(Compare(bits, mask, window));
        }
    }
}

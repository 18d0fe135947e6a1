//! The kinds of profile, and their units.

use std::fmt;

use clap::ValueEnum;
use jfr_core::model::{DataUnit, Timespan};

use crate::java::quantity;

/// What a profile measures. Samples of different kinds are never added.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, ValueEnum)]
pub enum Kind {
    /// Time on a processor
    Cpu,
    /// Elapsed time, whether running or waiting
    Wall,
    /// Bytes allocated on the Java heap
    #[value(alias = "allocation")]
    Alloc,
    /// Bytes still on the Java heap at the last snapshot
    Live,
    /// Time spent blocked on monitors, or parked
    #[value(alias = "locks")]
    Lock,
    /// Bytes allocated with malloc and its relatives
    #[value(alias = "nativemem")]
    NativeAlloc,
    /// Those of them that were never freed
    NativeLeak,
    /// Time spent blocked on native locks
    NativeLock,
    /// The JDK's samples of threads in native methods, whether running or waiting
    NativeMethod,
}

impl Kind {
    pub fn all() -> Vec<Self> {
        Self::value_variants().to_vec()
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Cpu => "CPU",
            Self::Wall => "Wall clock",
            Self::Alloc => "Allocation",
            Self::Live => "Live heap",
            Self::Lock => "Locks",
            Self::NativeAlloc => "Native allocation",
            Self::NativeLeak => "Native memory not freed",
            Self::NativeLock => "Native locks",
            Self::NativeMethod => "Native methods",
        }
    }

    pub fn unit(self) -> Unit {
        match self {
            Self::Cpu | Self::Wall | Self::Lock | Self::NativeLock => Unit::Nanoseconds,
            Self::Alloc | Self::Live | Self::NativeAlloc | Self::NativeLeak => Unit::Bytes,
            // The JDK samples one such thread in each period, so a sample stands for no known time.
            Self::NativeMethod => Unit::Samples,
        }
    }

    /// Whether samples are taken by a timer, so that people think of them by their number.
    pub fn is_timed(self) -> bool {
        matches!(self, Self::Cpu | Self::Wall | Self::NativeMethod)
    }
}

/// As on the command line.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("no kind is skipped").get_name())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Nanoseconds,
    Bytes,
    Samples,
}

impl Unit {
    /// An amount for people to read.
    pub fn show(self, amount: u64) -> String {
        let mut text = Vec::new();
        match self {
            Self::Nanoseconds => quantity::timespan(&mut text, Timespan::from_nanos(amount.into())),
            Self::Bytes => {
                quantity::data(&mut text, amount.try_into().unwrap_or(i64::MAX), DataUnit::Bytes, false, false)
            }
            Self::Samples => return format!("{amount} sample{}", if amount == 1 { "" } else { "s" }),
        }
        String::from_utf8_lossy(&text).into()
    }

    /// As pprof and OTLP spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nanoseconds => "nanoseconds",
            Self::Bytes => "bytes",
            Self::Samples => "count",
        }
    }
}

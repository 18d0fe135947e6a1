//! Puts a chunk on the output's clock, whose ticks are nanoseconds.

use crate::model::{ChunkHeader, Clock};

const NANOS: i64 = 1_000_000_000;

/// Each chunk of a JVM reads the two clocks anew, so their origins differ a little. JDK 25 ignores that, and a reader that
/// does not finds the difference in the header.
const SKEW: u64 = 500_000;

#[derive(Clone, Copy)]
pub(super) struct Timing {
    /// Gives the chunk's times less the skew.
    pub clock: Clock,
    /// When the output's ticks are 0, in nanoseconds since the epoch.
    pub origin: i64,
    /// How much later the header says that they were.
    pub skew: i64,
    /// Whether lengths of time can stay as they are.
    pub keeps_spans: bool,
    /// Whether points in time can too.
    pub keeps_instants: bool,
}

impl Timing {
    pub fn new(header: &ChunkHeader, origin: i64) -> Self {
        let near =
            own_origin(header).and_then(|own| own.checked_sub(origin)).filter(|skew| skew.unsigned_abs() <= SKEW);
        let (skew, frequency) = (near.unwrap_or(0), frequency(header));
        let clock = Clock::new(header.start_nanos.wrapping_sub(skew), header.start_ticks, frequency);
        Self { clock, origin, skew, keeps_spans: frequency == NANOS, keeps_instants: near.is_some() }
    }
}

/// For an output that starts with this chunk: the one that lets it keep its ticks.
pub(super) fn origin_for(header: &ChunkHeader) -> i64 {
    own_origin(header).unwrap_or(header.start_nanos)
}

/// Unless it is so far off that the ticks of other chunks could overflow.
fn own_origin(header: &ChunkHeader) -> Option<i64> {
    let is_usable = frequency(header) == NANOS && (0..1 << 62).contains(&header.start_ticks.0);
    header.start_nanos.checked_sub(header.start_ticks.0).filter(|_| is_usable)
}

fn frequency(header: &ChunkHeader) -> i64 {
    if header.ticks_per_second > 0 { header.ticks_per_second } else { NANOS }
}

//! Saves what can be saved of damaged recordings, as one that every reader accepts.

use jfr_core::model::{ChunkOffset, Field};
use jfr_core::read::Observer;
use jfr_core::rewrite::{Edit, Outcome, Rewriter};
use jfr_core::source::Source;
use jfr_core::write::Sink;
use jfr_core::{Error, ErrorKind, Event, Result};

/// A repair in progress.
///
/// ```
/// use jfr_core::source::Source;
/// use jfr_validate::repair::Repair;
///
/// let mut damaged = std::fs::read("../testdata/jdk25.jfr")?;
/// damaged.extend(b"trailing text");
/// let mut repair = Repair::new(Vec::new());
/// repair.add(Source::from_bytes(damaged)?, |lost| println!("{lost}"), |_| ())?;
/// let (recording, outcome) = repair.finish()?;
/// assert_eq!(outcome.events, 58);
/// assert!(jfr_validate::validate(Source::from_bytes(recording)?)?.is_valid());
/// # Ok::<(), jfr_core::Error>(())
/// ```
pub struct Repair<S: Sink> {
    rewriter: Rewriter<S>,
    sifter: Sifter,
}

impl<S: Sink> Repair<S> {
    /// The result goes to `sink`.
    pub fn new(sink: S) -> Self {
        Self { rewriter: Rewriter::new(sink), sifter: Sifter::default() }
    }

    /// Adds all that can be read of `source`. `damage` is told what is wrong with it, and `progress` each time so many
    /// more bytes of the input as stored are done.
    ///
    /// # Errors
    /// If the system fails to deliver the input or to take the output.
    pub fn add(
        &mut self,
        mut source: Source,
        mut damage: impl FnMut(&Error),
        mut progress: impl FnMut(u64),
    ) -> Result<()> {
        let indexed = source.map_decoded(|decoded| (decoded.chunk.inspect(|chunk| _ = chunk.pools()), decoded.stored));
        for (chunk, stored) in indexed {
            match chunk {
                Ok(chunk) => {
                    chunk.problems().for_each(&mut damage);
                    self.rewriter.add(&chunk, &mut self.sifter)?;
                }
                Err(mut problems) if matches!(problems[0].kind(), ErrorKind::Io { .. }) => {
                    return Err(problems.remove(0));
                }
                Err(problems) => problems.iter().for_each(&mut damage),
            }
            progress(stored);
        }
        Ok(())
    }

    /// Ends the recording, and gives the sink back.
    ///
    /// # Errors
    /// If the sink fails.
    pub fn finish(self) -> Result<(S, Outcome)> {
        let (sink, mut outcome) = self.rewriter.finish()?;
        let garbled = self.sifter.garbled;
        outcome.dropped.extend(
            (garbled > 0)
                .then(|| ("their bytes do not fit their type, so their values would be wrong".into(), garbled)),
        );
        Ok((sink, outcome))
    }
}

/// Leaves out the events that decode, but not to what their writer meant.
#[derive(Default)]
struct Sifter {
    overflowed: bool,
    garbled: u64,
}

impl<'a> Observer<'a> for Sifter {
    fn overflow(&mut self, _: &'a Field, _: u64, _: ChunkOffset) {
        self.overflowed = true;
    }
}

impl Edit for Sifter {
    fn keeps_event(&mut self, event: &Event<'_>) -> bool {
        let (chunk, record) = (event.chunk(), event.record());
        let is_padding =
            |unused| chunk.bytes()[record.end.get() - unused..record.end.get()].iter().all(|byte| *byte == 0);
        let fits = chunk.observe_event(event.ty(), record, self).is_ok_and(is_padding);
        let sound = !std::mem::take(&mut self.overflowed) && fits;
        self.garbled += u64::from(!sound);
        sound
    }
}

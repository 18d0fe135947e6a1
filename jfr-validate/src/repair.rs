//! Saves what can be saved of damaged recordings, as one that every reader accepts.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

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
    garbled: Arc<AtomicU64>,
}

impl<S: Sink> Repair<S> {
    /// The result goes to `sink`.
    pub fn new(sink: S) -> Self {
        let garbled = Arc::default();
        Self { rewriter: Rewriter::new(sink, Sifter(Arc::clone(&garbled))), garbled }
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
        let surveyor = self.rewriter.surveyor();
        let surveys =
            source.map_decoded(move |decoded| (decoded.chunk.map(|chunk| surveyor.survey(chunk)), decoded.stored));
        for (survey, stored) in surveys {
            match survey {
                Ok(survey) => {
                    survey.chunk().problems().for_each(&mut damage);
                    self.rewriter.write(&survey)?;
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
        let garbled = self.garbled.load(Ordering::Relaxed);
        outcome.dropped.extend(
            (garbled > 0)
                .then(|| ("their bytes do not fit their type, so their values would be wrong".into(), garbled)),
        );
        Ok((sink, outcome))
    }
}

/// Leaves out the events that decode, but not to what their writer meant, and counts them.
struct Sifter(Arc<AtomicU64>);

struct Overflowed(bool);

impl<'a> Observer<'a> for Overflowed {
    fn overflow(&mut self, _: &'a Field, _: u64, _: ChunkOffset) {
        self.0 = true;
    }
}

impl Edit for Sifter {
    fn keeps_doubtful(&self, event: &Event<'_>) -> bool {
        let (chunk, record, mut overflowed) = (event.chunk(), event.record(), Overflowed(false));
        let is_padding =
            |unused| chunk.bytes()[record.end.get() - unused..record.end.get()].iter().all(|byte| *byte == 0);
        let sound = chunk.observe_event(event.ty(), record, &mut overflowed).is_ok_and(is_padding) && !overflowed.0;
        self.0.fetch_add(u64::from(!sound), Ordering::Relaxed);
        sound
    }
}

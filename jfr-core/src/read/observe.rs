//! Decodes events and constants for an [`Observer`].

use super::cpu::{self, Cpu, Portable, Task};
use super::cursor::Cursor;
use super::recent::Recent;
use super::walk::Walker;
use super::{Constant, Observer, Record, Segment};
use crate::model::Type;
use crate::{Chunk, Result};

impl Chunk {
    /// Decodes the events in some of this chunk's [segments](Self::segments) for an observer, in file order.
    ///
    /// ```
    /// use jfr_core::{Reader, Value, model::Field, read::Observer};
    ///
    /// struct Bytes(i64);
    ///
    /// impl Observer<'_> for Bytes {
    ///     fn primitive(&mut self, field: Option<&Field>, value: Value<'_>) {
    ///         if field.is_some_and(|field| field.name() == "bytesRead") {
    ///             self.0 += value.as_i64().unwrap_or(0);
    ///         }
    ///     }
    /// }
    ///
    /// # fn main() -> jfr_core::Result<()> { fn sum() -> jfr_core::Result<i64> {
    /// let mut read = Bytes(0);
    /// for chunk in Reader::open("recording.jfr")? {
    ///     let chunk = chunk?;
    ///     chunk.observe_events(chunk.segments(), &mut read)?;
    /// }
    /// # Ok(read.0) } Ok(()) }
    /// ```
    ///
    /// # Errors
    /// At the first event that cannot be read, of which the observer may have seen a part.
    pub fn observe_events<'a>(&'a self, segments: &[Segment], observer: &mut impl Observer<'a>) -> Result<()> {
        let mut outcome = Ok(());
        cpu::dispatch(Events { chunk: self, segments, observer, outcome: &mut outcome });
        outcome
    }

    /// Decodes entries of `ty`'s pool for an observer.
    pub fn observe_constants<'a>(&'a self, ty: &'a Type, constants: &[Constant], observer: &mut impl Observer<'a>) {
        cpu::dispatch(Constants { chunk: self, ty, constants, observer });
    }

    /// Decodes a record as an event of type `ty` for an observer, and returns the number of bytes left over.
    ///
    /// # Errors
    /// If the fields cannot be read within the record.
    #[inline(always)]
    pub fn observe_event<'a>(
        &'a self,
        ty: &'a Type,
        record: Record,
        observer: &mut impl Observer<'a>,
    ) -> Result<usize> {
        self.walk(Portable, ty, self.payload(record), observer)
    }

    /// Decodes an entry of `ty`'s pool for an observer.
    #[inline(always)]
    pub fn observe_constant<'a>(&'a self, ty: &'a Type, constant: &Constant, observer: &mut impl Observer<'a>) {
        self.walk_constant(Portable, ty, constant, observer);
    }

    #[inline(always)]
    fn walk_constant<'a>(&'a self, cpu: impl Cpu, ty: &'a Type, constant: &Constant, observer: &mut impl Observer<'a>) {
        let cursor = Cursor { end: constant.end.get().min(self.bytes().len()), ..self.cursor(constant.start.get()) };
        // It was read once to find its end, so it cannot fail now.
        let _ = self.walk(cpu, ty, cursor, observer);
    }

    #[inline(always)]
    fn walk<'a>(
        &'a self,
        cpu: impl Cpu,
        ty: &'a Type,
        cursor: Cursor<'a>,
        observer: &mut impl Observer<'a>,
    ) -> Result<usize> {
        let mut walker = Walker { metadata: self.metadata(), cursor, observer, cpu };
        walker.value(ty).map_err(|fault| self.place.fault(fault, ty))?;
        Ok(walker.cursor.end - walker.cursor.at)
    }
}

struct Events<'a, 'r, O> {
    chunk: &'a Chunk,
    segments: &'r [Segment],
    observer: &'r mut O,
    outcome: &'r mut Result<()>,
}

impl<'a, O: Observer<'a>> Task for Events<'a, '_, O> {
    #[inline(always)]
    fn run(self, cpu: impl Cpu) {
        let (Self { chunk, segments, observer, outcome }, mut types) = (self, Recent::<_, 16>::default());
        for segment in segments {
            for record in chunk.records_in(segment) {
                if let Some(ty) = types.get(record.type_id, |id| chunk.metadata().event_type(id))
                    && observer.event(ty, record)
                    && let Err(error) = chunk.walk(cpu, ty, chunk.payload(record), observer)
                {
                    return *outcome = Err(error);
                }
            }
        }
    }
}

struct Constants<'a, 'r, O> {
    chunk: &'a Chunk,
    ty: &'a Type,
    constants: &'r [Constant],
    observer: &'r mut O,
}

impl<'a, O: Observer<'a>> Task for Constants<'a, '_, O> {
    #[inline(always)]
    fn run(self, cpu: impl Cpu) {
        for constant in self.constants {
            self.observer.constant(constant);
            self.chunk.walk_constant(cpu, self.ty, constant, self.observer);
        }
    }
}

//! Collects what could not be read in one chunk.

use super::cursor::Fault;
use crate::limits;
use crate::model::{FileOffset, Type};
use crate::source::Place;
use crate::{Error, ErrorKind};

impl Place {
    /// An error at a position in this chunk.
    #[cold]
    pub fn error(&self, kind: ErrorKind, at: usize) -> Error {
        Error::new(kind).in_chunk(self.index).at(FileOffset(self.offset.0 + at as u64))
    }

    /// A value of `ty` that cannot be read.
    #[cold]
    pub fn fault(&self, fault: Fault, ty: &Type) -> Error {
        self.error(fault.kind.into(), fault.at).about(ty.name())
    }
}

pub(super) struct Problems {
    pub place: Place,
    pub list: Vec<Error>,
}

impl Problems {
    pub fn new(place: Place) -> Self {
        Self { place, list: Vec::new() }
    }

    pub fn report(&mut self, kind: ErrorKind, at: usize) {
        self.push(self.place.error(kind, at));
    }

    pub fn push(&mut self, error: Error) {
        if self.list.len() < limits::PROBLEMS_PER_CHUNK {
            self.list.push(error);
        }
    }
}

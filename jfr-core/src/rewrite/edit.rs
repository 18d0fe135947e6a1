//! What the caller of a rewrite decides.

use std::ops::Range;
use std::sync::Arc;

use crate::model::{Field, Metadata, Timestamp, Type};
use crate::{Chunk, Event, Value};

/// Says of each event whether it is kept. Each is used by one thread, for a part of one chunk.
pub type Filter<'a> = Box<dyn FnMut(&Event<'a>) -> bool + 'a>;

/// Says what to write in place of a value that is no struct, array or null. For a value in a constant, it is asked about
/// once per chunk at most, and not once per use. Fields that are treated alike should share one.
pub type Replacer = Arc<dyn Fn(Value<'_>) -> Option<Replacement> + Send + Sync>;

/// What to keep and what to change. By default, and for `()`, all is kept as it is. What it leaves alone is not decoded.
#[allow(unused_variables, reason = "the defaults look at nothing")]
pub trait Edit: Send + Sync + 'static {
    /// Whether events of this type may be kept.
    fn keeps_type(&self, ty: &Type) -> bool {
        true
    }

    /// Chooses among the events of the types that are kept.
    fn filter<'a>(&'a self, chunk: &'a Chunk) -> Option<Filter<'a>> {
        None
    }

    /// Has the last word on an event that may be garbled. It is asked at least of those that leave bytes of their record
    /// unused, or hold a number too wide for its field.
    fn keeps_doubtful(&self, event: &Event<'_>) -> bool {
        true
    }

    /// Changes the values of a field. The value of a simple type, such as a symbol, counts as that of the field that
    /// refers to it.
    fn replacer(&self, metadata: &Metadata, field: &Field) -> Option<Replacer> {
        None
    }

    /// Changes a name, label or description in the declaration of a type that is not the JDK's.
    fn reword(&self, text: &str) -> Option<String> {
        None
    }

    /// The time that the output covers. Chunks are cut to it, and left out if none of their events is kept.
    fn period(&self) -> Option<Range<Timestamp>> {
        None
    }
}

impl Edit for () {}

/// A new value for a field.
#[derive(Debug, Clone, PartialEq)]
pub enum Replacement {
    /// Null.
    Null,
    /// A number in the field's unit; ticks are those of the chunk that is read. A string gets its digits.
    Integer(i64),
    /// A string.
    Text(String),
}

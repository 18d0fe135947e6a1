//! The one writer. It streams, and it cannot make a file that a real reader rejects.
//!
//! ```
//! use jfr_core::schema::{FieldDef, TypeDef};
//! use jfr_core::write::{Frame, ThreadInfo, Writer};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("app.jfr");
//! let mut writer = Writer::create(&path)?;
//! let sample = writer.define(TypeDef::event("app.Sample").thread().stack_trace().field(FieldDef::long("weight")))?;
//!
//! let thread = writer.thread(&ThreadInfo::java("main", 1, 4711))?;
//! let class = writer.class("com.example.App")?;
//! let method = writer.method(&class, "run", "()V")?;
//! let stack = writer.stack(&[Frame::new(&method, 42)], false)?;
//!
//! // Field by field, in the type's order. Nothing is allocated.
//! let now = writer.now();
//! writer.event(&sample).put(now).put(&thread).put(&stack).put(1).commit()?;
//!
//! // Or by name, from a struct. Without a `startTime`, it is now.
//! #[derive(serde::Serialize)]
//! struct Sample {
//!     weight: i64,
//! }
//! writer.write(&sample, &Sample { weight: 2 })?;
//! writer.finish()?;
//!
//! assert_eq!(jfr_core::Reader::open(&path)?.next().unwrap()?.events().count(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod buffer;
mod builder;
mod bulk;
mod constant;
mod datum;
mod encoder;
mod iso;
mod known;
mod lane;
mod metadata;
mod options;
mod output;
mod recording;
mod registry;
mod ser;
mod shared;
mod sink;
mod writer;

pub(crate) use buffer::{Buffer, varint};
pub use builder::EventBuilder;
pub(crate) use constant::Constant;
pub use constant::{Handle, kind};
pub use datum::Datum;
pub(crate) use datum::Scalar;
pub(crate) use encoder::{Encoder, Open, in_field, refusal};
pub use iso::parse_timestamp;
pub use known::{ClassInfo, Frame, FrameKind, MethodInfo, ThreadInfo};
pub use options::Options;
pub use registry::EventType;
pub(crate) use registry::{FieldInfo, Holds, Registry, Scope, TypeInfo};
pub use sink::{Sink, Stream};
pub(crate) use writer::Local;
pub use writer::Writer;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No caller's code runs under the writer's locks, except a sink's; and its panic leaves the recording marked as failed.
#[inline(always)]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! A typed model of Java Flight Recorder files, with a fast, strict reader, a streaming [writer](mod@write) and a
//! [`rewrite`] pass.
//!
//! ```
//! use jfr_core::Reader;
//! use jfr_core::model::Timespan;
//!
//! #[derive(serde::Deserialize)]
//! struct Request<'a> {
//!     duration: Timespan,
//!     path: &'a str,
//!     response_size: u64,
//! }
//!
//! let (mut requests, mut samples) = (0, 0);
//! for chunk in Reader::open("../testdata/jdk25.jfr")? {
//!     let chunk = chunk?;
//!
//!     // Into your own struct.
//!     for request in chunk.events_as::<Request>("demo.Request") {
//!         let request = request?;
//!         println!("{}: {} bytes in {} ns", request.path, request.response_size, request.duration.as_nanos());
//!         requests += 1;
//!     }
//!
//!     // Or as dynamic values and typed views, which copy nothing.
//!     for event in chunk.events().of_types(|ty| ty.simple_name() == "ExecutionSample") {
//!         let event = event?;
//!         let top = event.stack_trace().and_then(|stack| stack.frames().next()?.method()?.name());
//!         println!("{:?} in {top:?}", event.get_path("eventThread.javaName"));
//!         samples += 1;
//!     }
//! }
//! assert_eq!((requests, samples), (3, 4));
//! # Ok::<(), jfr_core::Error>(())
//! ```
//!
//! # What it promises
//!
//! - Formats 1.0, 2.0 and 2.1 from any producer are decoded from their metadata, never from an assumed layout.
//! - Types, constants and the clock belong to their [`Chunk`]. Nothing is carried from one chunk to the next, so mixed
//!   and joined files come out right.
//! - No input makes it panic or hang. Damage is an [`Error`] with its place; the caps are in [`limits`].
//! - Memory follows the chunks that the caller holds, not the file.
//!
//! # What the caller must do
//!
//! - Never compare ids or ticks from different chunks.
//! - Bound any recursion over [`Value`]s: constants may refer to one another in a loop.
//!
//! # Features
//!
//! `compression`, on by default, reads gzip, zip, lz4 and zstd, and needs a C compiler. Without it, such input is an error.

mod error;
pub mod limits;
pub mod model;
pub mod parallel;
pub mod read;
pub mod rewrite;
pub mod schema;
pub mod source;
pub mod write;

pub use error::{Error, ErrorKind, Result};
pub use read::{Chunk, Event, Object, Reader, Text, Value};

/// Property tests give the same result on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

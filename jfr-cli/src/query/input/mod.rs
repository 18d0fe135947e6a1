//! Where a query's values come from: the events of a chunk, or the samples of a profile.

pub mod binding;
pub mod events;
mod names;
pub mod path;
pub mod samples;

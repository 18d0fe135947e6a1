//! The engine under `view` and `query`.

pub mod time;

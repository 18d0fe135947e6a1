//! The engine under `view` and `query`.

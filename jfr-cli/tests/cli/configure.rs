//! `jfrtool configure`.

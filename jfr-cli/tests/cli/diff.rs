//! `jfrtool diff`.

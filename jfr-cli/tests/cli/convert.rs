//! `jfrtool convert`.

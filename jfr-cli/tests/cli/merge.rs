//! `jfrtool merge`.

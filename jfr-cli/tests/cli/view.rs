//! `jfrtool view`.

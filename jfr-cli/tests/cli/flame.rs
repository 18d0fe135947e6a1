//! `jfrtool flame`.

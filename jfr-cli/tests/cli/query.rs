//! `jfrtool query`.

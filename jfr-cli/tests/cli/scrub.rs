//! `jfrtool scrub`.

//! `jfrtool assemble`.

//! `jfrtool metadata`.

//! `.jfc` files, which tell a JVM what to record, and the installed JDK that has the usual ones.

pub mod jdk;
pub mod wizard;

mod settings;

pub use settings::{Configuration, Control};

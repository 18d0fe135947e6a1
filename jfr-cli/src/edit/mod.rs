//! What the commands that make one recording of others share, and the parts of `scrub`.

mod clues;
pub mod parts;
pub mod pass;
pub mod redact;
pub mod report;
pub mod scrubber;
pub mod search;
pub mod secrets;
pub mod selection;
pub mod several;

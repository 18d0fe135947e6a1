//! Edits of recordings, on the rewrite pass.

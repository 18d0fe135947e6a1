//! Profiles in other formats.

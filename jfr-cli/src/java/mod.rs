//! Values written the way Java writes them in an English locale. Everything appends to a byte buffer.

pub mod number;
pub mod quantity;
pub mod signature;
pub mod time;

//! Lets the writer look at what it has just encoded, with the decoder's own primitives.

use super::cursor::{Cursor, Integers};
use super::{StoredString, plan, varint};
use crate::model::Primitive;

#[inline(always)]
pub(crate) fn varint_at(bytes: &[u8], at: usize) -> u64 {
    varint::decode(bytes, at).0
}

/// Moves `at` past a primitive, and gives its number if it is a varint, or its string.
pub(crate) fn primitive_at<'a>(
    bytes: &'a [u8],
    at: &mut usize,
    primitive: Primitive,
) -> (u64, Option<StoredString<'a>>) {
    let mut cursor = Cursor::new(bytes, *at, Integers::Varint);
    let value = match primitive {
        Primitive::String => (0, cursor.string().ok()),
        _ if plan::is_varint(primitive) => (cursor.long(), None),
        _ => {
            cursor.at += plan::width(primitive);
            (0, None)
        }
    };
    *at = cursor.at;
    value
}

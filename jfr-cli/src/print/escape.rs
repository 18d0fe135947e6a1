//! Strings as each format writes them. Like the JDK, the escapes stand for UTF-16 units, not characters.

use std::borrow::Cow;
use std::io::Write;

use jfr_core::Text;

use crate::java::number;

/// Unescaped. Java's encoder turns an unpaired surrogate into `?`.
#[inline]
pub fn plain(out: &mut Vec<u8>, text: Text<'_>) {
    match text.as_ascii() {
        Some(ascii) => out.extend_from_slice(ascii),
        None => match exactly(text) {
            Some(decoded) => out.extend_from_slice(decoded.as_bytes()),
            None => plain_units(out, &text.to_utf16()),
        },
    }
}

/// Unless it may have an unpaired surrogate.
fn exactly(text: Text<'_>) -> Option<Cow<'_, str>> {
    Some(text.to_str()).filter(|decoded| text.is_bytes() || !decoded.contains("\u{fffd}"))
}

pub fn plain_units(out: &mut Vec<u8>, units: &[u16]) {
    for decoded in char::decode_utf16(units.iter().copied()) {
        out.extend_from_slice(decoded.unwrap_or('?').encode_utf8(&mut [0; 4]).as_bytes());
    }
}

/// The inside of a JSON string. `SLASH` escapes `/` too, as the JDK does.
#[inline]
pub fn json<const SLASH: bool>(out: &mut Vec<u8>, text: Text<'_>) {
    let special = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\') | (SLASH & (byte == b'/'));
    escaped(out, text, special, json_unit::<SLASH>);
}

pub fn json_unit<const SLASH: bool>(out: &mut Vec<u8>, unit: u16) {
    match u8::try_from(unit) {
        Ok(0x08) => out.extend_from_slice(b"\\b"),
        Ok(0x0c) => out.extend_from_slice(b"\\f"),
        Ok(b'\n') => out.extend_from_slice(b"\\n"),
        Ok(b'\r') => out.extend_from_slice(b"\\r"),
        Ok(b'\t') => out.extend_from_slice(b"\\t"),
        Ok(b'/') if SLASH => out.extend_from_slice(b"\\/"),
        Ok(byte @ (b'"' | b'\\')) => out.extend_from_slice(&[b'\\', byte]),
        Ok(byte @ b' '..=0x7f) => out.push(byte),
        // Writing to memory does not fail.
        _ => drop(write!(out, "\\u{unit:04x}")),
    }
}

#[inline]
pub fn xml(out: &mut Vec<u8>, text: Text<'_>) {
    let special = |byte: u8| (byte == b'"') | (byte == b'&') | (byte == b'\'') | (byte == b'<') | (byte == b'>');
    escaped(out, text, special, xml_unit);
}

pub fn xml_unit(out: &mut Vec<u8>, unit: u16) {
    match u8::try_from(unit) {
        Ok(b'"') => out.extend_from_slice(b"&quot;"),
        Ok(b'&') => out.extend_from_slice(b"&amp;"),
        Ok(b'\'') => out.extend_from_slice(b"&apos;"),
        Ok(b'<') => out.extend_from_slice(b"&lt;"),
        Ok(b'>') => out.extend_from_slice(b"&gt;"),
        Ok(byte @ 0..=0x7f) => out.push(byte),
        _ => {
            out.extend_from_slice(b"&#");
            number::integer(out, unit);
            out.push(b';');
        }
    }
}

#[inline(always)]
fn escaped(out: &mut Vec<u8>, text: Text<'_>, special: impl Fn(u8) -> bool, write_unit: impl Fn(&mut Vec<u8>, u16)) {
    if let Some(ascii) = text.as_ascii() {
        return escaped_ascii(out, ascii, &special, &write_unit);
    }
    let Some(decoded) = exactly(text) else {
        return text.to_utf16().into_iter().for_each(|unit| write_unit(out, unit));
    };
    let mut rest = &*decoded;
    while !rest.is_empty() {
        let (ascii, others) = rest.split_at(rest.bytes().take_while(u8::is_ascii).count());
        escaped_ascii(out, ascii.as_bytes(), &special, &write_unit);
        let (others, after) = others.split_at(others.bytes().take_while(|byte| !byte.is_ascii()).count());
        others.encode_utf16().for_each(|unit| write_unit(out, unit));
        rest = after;
    }
}

#[inline(always)]
fn escaped_ascii(
    out: &mut Vec<u8>,
    ascii: &[u8],
    special: impl Fn(u8) -> bool,
    write_unit: impl Fn(&mut Vec<u8>, u16),
) {
    for block in ascii.chunks(32) {
        // Without an early exit, this test compiles to vector instructions.
        if block.iter().fold(false, |any, &byte| any | special(byte)) {
            block.iter().for_each(|&byte| if special(byte) { write_unit(out, byte.into()) } else { out.push(byte) });
        } else {
            out.extend_from_slice(block);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_text_are_escaped_as_their_units_are() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in 0..200 {
            let pieces = ["a", "\"", "/", "<", "\n", "é", "\u{fffd}", "😀", "a run of plain text that fills a block"];
            let text: String = (0..len % 20).map(|_| random.choice(pieces).unwrap()).collect();
            let (mut by_runs, mut by_units) = (Vec::new(), Vec::new());
            json::<true>(&mut by_runs, text.as_str().into());
            xml(&mut by_runs, text.as_str().into());
            text.encode_utf16().for_each(|unit| json_unit::<true>(&mut by_units, unit));
            text.encode_utf16().for_each(|unit| xml_unit(&mut by_units, unit));
            assert_eq!(by_runs, by_units, "{text}");
        }
    }
}

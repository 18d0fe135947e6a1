//! Any bytes print as UTF-8 in every format, and as well-formed JSON.
#![no_main]

use jfr_cli::print::{Document, Format, Options, TypeFilter};
use jfr_core::source::Source;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let formats =
        [Format::Text { exact: false }, Format::Text { exact: true }, Format::Json, Format::JsonLines, Format::Xml];
    let format = formats[bytes.iter().map(|byte| usize::from(*byte)).sum::<usize>() % formats.len()];
    let Ok(source) = Source::from_bytes(bytes.to_vec()) else { return };
    let mut out = Vec::new();
    let mut document = Document::new(Options { format, stack_depth: 5, filter: TypeFilter::default() }, &mut out);
    document.print(source, |_| ()).unwrap();
    document.finish().unwrap();
    let text = String::from_utf8(out).unwrap();
    if matches!(format, Format::Json | Format::JsonLines) {
        serde_json::Deserializer::from_str(&text)
            .into_iter::<Box<serde_json::value::RawValue>>()
            .for_each(|value| drop(value.unwrap()));
    }
});

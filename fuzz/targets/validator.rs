//! The validator answers for any bytes, and what it passes without a warning, the strict reader reads.
#![no_main]

use jfr_core::Reader;
use jfr_core::source::Source;
use jfr_validate::{Severity, validate};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(report) = Source::from_bytes(bytes.to_vec()).and_then(validate) else { return };
    if report.is_valid() && report.count(Severity::Warning) == 0 {
        for chunk in Reader::from_bytes(bytes.to_vec()).unwrap() {
            chunk.unwrap().events().for_each(|event| _ = event.unwrap());
        }
    }
});

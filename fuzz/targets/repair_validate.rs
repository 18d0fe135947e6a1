//! Whatever goes into a repair, what comes out is valid and has the events that were counted.
#![no_main]

use jfr_core::source::Source;
use jfr_validate::repair::Repair;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(source) = Source::from_bytes(bytes.to_vec()) else { return };
    let mut repair = Repair::new(Vec::new());
    if repair.add(source, |_| (), |_| ()).is_ok() {
        let (repaired, outcome) = repair.finish().unwrap();
        let report = jfr_validate::validate(Source::from_bytes(repaired).unwrap()).unwrap();
        assert!(report.is_valid() && report.events == outcome.events, "{:#?}", report.findings);
    }
});

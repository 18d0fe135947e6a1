//! The predictions for each assembled defect, against what the real JDKs do with it.

use std::path::PathBuf;

use jfr_core::source::Source;
use jfr_testdata::verdicts::refusals;
use jfr_testdata::{defects, jdk};
use jfr_validate::{Reader, validate};

#[test]
fn each_jdk_does_with_each_defect_what_is_predicted() {
    let folder = tempfile::tempdir().unwrap();
    let reports = defects::all()
        .into_iter()
        .map(|defect| (validate(Source::from_bytes(defect.bytes.clone()).unwrap()).unwrap(), defect));
    // A compressed file is judged by its content, which the JDK does not get to see, and one past a limit in part.
    let cases: Vec<_> =
        reports.filter(|(report, defect)| !report.compressed && defect.finding != "error[limit-exceeded]").collect();
    let files: Vec<PathBuf> = (0..cases.len()).map(|nth| folder.path().join(format!("{nth}.jfr"))).collect();
    files.iter().zip(&cases).for_each(|(file, (_, defect))| std::fs::write(file, &defect.bytes).unwrap());

    let misses = |jdk: &jdk::Jdk| {
        // A JDK between two that are predicted is held to the older.
        let version = |reader: &Reader| reader.name().strip_prefix("jdk").map(|digits| digits.parse::<u32>().unwrap());
        let reader =
            Reader::ALL.into_iter().rfind(|reader| version(reader).is_some_and(|own| own <= jdk.version)).unwrap();
        let outcomes = cases.iter().zip(refusals(jdk, &files)).enumerate();
        let wrong = outcomes.filter(|(_, ((report, _), refusal))| report.is_accepted_by(reader) != refusal.is_none());
        Vec::from_iter(
            wrong.map(|(nth, ((_, defect), refusal))| {
                format!("JDK {}, {nth} {}: {refusal:?}", jdk.version, defect.finding)
            }),
        )
    };
    let misses: Vec<String> = std::thread::scope(|scope| {
        let runs: Vec<_> = jdk::all().iter().map(|jdk| scope.spawn(|| misses(jdk))).collect();
        runs.into_iter().flat_map(|run| run.join().unwrap()).collect()
    });
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

//! Changes real recordings at random, and compares the predictions with what the real JDKs do.
//!
//! Usage: `mutations FOLDER SEED COUNT JDK[,JDK]... RECORDING...`. The changed files and the JDKs' verdicts are kept in
//! FOLDER, so a second run asks the JDKs nothing. It fails if a file passes that a JDK rejects, or if fewer than 99% of
//! a JDK's verdicts are predicted.

use std::collections::HashMap;
use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use fastrand::Rng;
use jfr_core::model::{ChunkHeader, ChunkOffset};
use jfr_core::source::Source;
use jfr_testdata::jdk::{self, Jdk};
use jfr_testdata::verdicts::{Refusal, refusals};
use jfr_validate::{Reader, Report, validate};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each gets an equal share of the changes; by bytes alone, nearly all would fall into a small file's metadata.
const PARTS: [&str; 5] = ["metadata", "checkpoint", "event", "header", "anywhere"];

struct Original {
    name: String,
    /// Unpacked.
    bytes: Vec<u8>,
    /// By position in `PARTS`.
    parts: [Vec<Range<usize>>; PARTS.len()],
}

impl Original {
    fn read(path: &str) -> Result<Self> {
        let name = Path::new(path).file_name().unwrap_or_default().display().to_string();
        let (mut bytes, mut parts) = (Vec::new(), PARTS.map(|_| Vec::new()));
        for chunk in jfr_core::Reader::open(path)? {
            let chunk = chunk?;
            let place = |offset: ChunkOffset| bytes.len() + offset.get();
            for record in chunk.records() {
                parts[record.type_id.0.min(2) as usize].push(place(record.start)..place(record.end));
            }
            parts[3].push(bytes.len()..bytes.len() + ChunkHeader::SIZE);
            bytes.extend(chunk.bytes());
        }
        parts[4].push(0..bytes.len());
        Ok(Self { name, bytes, parts })
    }

    /// The changed bytes, and what was done.
    fn change(&self, random: &mut Rng) -> (Vec<u8>, String) {
        let present: Vec<usize> = (0..PARTS.len()).filter(|&part| !self.parts[part].is_empty()).collect();
        let part = present[random.usize(..present.len())];
        let places = self.parts[part].iter().cloned().flatten();
        let at = places.clone().nth(random.usize(..places.count())).expect("the place is among those counted");
        let mut bytes = self.bytes.clone();
        let run = at..bytes.len().min(at + random.usize(1..=4));
        let noise: Vec<u8> = run.clone().map(|_| random.u8(..)).collect();
        let (kind, range, with) = match random.u8(..20) {
            0..7 => ("byte", at..at + 1, vec![bytes[at] ^ random.u8(1..)]),
            7..14 => ("bit", at..at + 1, vec![bytes[at] ^ 1 << random.u8(..8)]),
            14..17 => ("bytes", run, noise),
            17 => ("insertion", at..at, noise),
            18 => ("deletion", run, Vec::new()),
            _ => ("cut", at..bytes.len(), Vec::new()),
        };
        bytes.splice(range, with);
        (bytes, format!("{}, {kind} at {at} ({})", self.name, PARTS[part]))
    }
}

struct Changed {
    /// Named after its content, so that a kept verdict cannot be another file's.
    path: PathBuf,
    what: String,
    report: Report,
}

fn main() -> Result<ExitCode> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, seed, count, versions, recordings @ ..] = &arguments[..] else {
        return Err("usage: mutations FOLDER SEED COUNT JDK[,JDK]... RECORDING...".into());
    };
    let originals = recordings.iter().map(|path| Original::read(path)).collect::<Result<Vec<_>>>()?;
    let (folder, mut random) = (Path::new(folder), Rng::with_seed(seed.parse()?));
    fs::create_dir_all(folder)?;

    let mut files = Vec::new();
    for original in originals.iter().cycle().take(count.parse()?) {
        let (bytes, what) = original.change(&mut random);
        let path = folder.join(format!("{:016x}.jfr", BuildHasherDefault::<DefaultHasher>::new().hash_one(&bytes)));
        if !path.exists() {
            fs::write(&path, &bytes)?;
        }
        files.push(Changed { path, what, report: validate(Source::from_bytes(bytes)?)? });
    }
    let mut holds = !files.is_empty();
    for version in versions.split(',') {
        let jdk = jdk::all().iter().find(|jdk| jdk.version.to_string() == version).ok_or("that JDK is missing")?;
        let reader = Reader::ALL.into_iter().find(|reader| reader.name() == format!("jdk{version}"));
        holds &= compare(reader.ok_or("that JDK is not predicted")?, &files, &verdicts(jdk, folder, &files)?);
    }
    Ok(if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Asks the JDK about the files that it has not seen, and keeps the answers.
fn verdicts(jdk: &Jdk, folder: &Path, files: &[Changed]) -> Result<HashMap<PathBuf, Refusal>> {
    let store = folder.join(format!("jdk{}.tsv", jdk.version));
    let mut table = if store.exists() { fs::read_to_string(&store)? } else { String::new() };
    let parse = |table: &str| -> HashMap<PathBuf, Refusal> {
        let rows = table.lines().filter_map(|line| line.split_once('\t'));
        rows.map(|(name, why)| (folder.join(name), (!why.is_empty()).then(|| why.into()))).collect()
    };
    let known = parse(&table);
    let new: Vec<PathBuf> =
        files.iter().map(|file| file.path.clone()).filter(|path| !known.contains_key(path)).collect();
    for batch in new.chunks(1000) {
        for (path, refusal) in batch.iter().zip(refusals(jdk, batch)) {
            writeln!(table, "{}\t{}", path.strip_prefix(folder)?.display(), refusal.unwrap_or_default())?;
        }
        fs::write(&store, &table)?;
    }
    Ok(parse(&table))
}

/// Prints each miss and the totals, and returns whether those are good enough.
fn compare(reader: Reader, files: &[Changed], verdicts: &HashMap<PathBuf, Refusal>) -> bool {
    let (mut rejected, mut wrong, mut passed) = (0, 0, 0);
    for Changed { path, what, report } in files {
        let refusal = &verdicts[path];
        rejected += usize::from(refusal.is_some());
        if report.is_accepted_by(reader) != refusal.is_none() {
            let missed = refusal.is_some() && report.is_valid();
            (wrong, passed) = (wrong + 1, passed + usize::from(missed));
            let harmful = report.findings.iter().filter(|finding| finding.impact.on(reader).is_some());
            let rules: Vec<&str> = harmful.map(|finding| finding.rule.name).take(5).collect();
            let (label, real) = (if missed { "PASSED" } else { "wrong" }, refusal.as_deref().unwrap_or("accepts"));
            println!("{label} {} {}: {what}: {rules:?}: {real}", reader.name(), path.display());
        }
    }
    let right = 100.0 * (files.len() - wrong) as f64 / files.len() as f64;
    println!(
        "{}: {} files, {rejected} rejected; {wrong} predicted wrongly ({right:.2}% right); {passed} rejected but passed",
        reader.name(),
        files.len()
    );
    passed == 0 && right >= 99.0
}

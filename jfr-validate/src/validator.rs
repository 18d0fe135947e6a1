//! Runs the rules over a source: each chunk on its own in parallel, then against its predecessors in order.

use jfr_core::read::Stretch;
use jfr_core::source::{Decoded, Source};
use jfr_core::{Chunk, Error, ErrorKind};

use crate::findings::Findings;
use crate::replay::{self, Derailment, Derailments};
use crate::rules::compare::Fingerprints;
use crate::rules::{chunks, constants, events, file, known, metadata, usage, values};
use crate::{Finding, Impact, Readers, Report};

/// A caller's own check of one recording, such as an assertion on its content.
pub trait Check {
    /// Sees each readable chunk, in file order. It has its header, metadata, tallies and constants, but no events.
    fn chunk(&mut self, chunk: &Chunk) -> Vec<Finding>;

    /// Called after the last chunk.
    fn finish(&mut self) -> Vec<Finding> {
        Vec::new()
    }
}

/// Decodes all of `source` and judges it.
///
/// # Errors
/// Only if the system fails to deliver the input. Whatever is wrong with its bytes is a finding.
pub fn validate(source: Source) -> Result<Report, Error> {
    validate_with(source, &mut [], |_| ())
}

/// Like [`validate`], with further `checks`, and tells `progress` each time so many more bytes of the input as stored
/// are done. Findings of one rule and subject are counted together, those of `checks` too.
///
/// # Errors
/// As for [`validate`].
pub fn validate_with(
    mut source: Source,
    checks: &mut [&mut dyn Check],
    mut progress: impl FnMut(u64),
) -> Result<Report, Error> {
    let mut findings = Findings::default();
    let mut report = Report { compressed: source.container().is_some(), ..Report::default() };
    let mut history = chunks::History::default();
    let mut derailments = Derailments::default();

    file::check_container(source.container(), &mut findings);

    for checked in source.map_decoded(check) {
        let Checked { chunk, mut judged, damaged, stored } = checked?;
        let carried = history.carried_into(chunk.as_ref().map(|(chunk, _)| chunk));
        let mut bytes = damaged;
        if let Some((chunk, prints)) = chunk {
            report.count_in(&chunk);
            checks.iter_mut().flat_map(|check| check.chunk(&chunk)).for_each(|finding| _ = findings.push(finding));
            let stretch = carried.as_ref().and_then(|_| chunk.stretch());
            let clashes = history.check(chunk, prints, &judged.suspects, &mut judged.findings);
            bytes = bytes.or(stretch.filter(|_| clashes));
        }
        if let Some(chunk) = carried.zip(bytes).and_then(|((id, types), bytes)| bytes.decode_with(id, &types)) {
            judged.defer_to(judge(&chunk).0);
        }
        findings.merge(judged.findings);
        judged.derailments.into_iter().for_each(|derailment| derailments.add(derailment));
        progress(stored);
    }
    checks.iter_mut().flat_map(|check| check.finish()).for_each(|finding| _ = findings.push(finding));
    report.findings = findings.into_list();
    derailments.charge(source.position().0, &mut report.findings);
    Ok(report.concluded())
}

struct Checked {
    chunk: Option<(Chunk, Fingerprints)>,
    judged: Judged,
    /// The bytes, if they have errors.
    damaged: Option<Stretch>,
    stored: u64,
}

#[derive(Default)]
struct Judged {
    findings: Findings,
    derailments: Vec<Derailment>,
    suspects: Vec<usage::Suspect>,
}

impl Judged {
    /// When a metadata id repeats, JDK 17 and later keep the types that they have. What they then do is decided by
    /// `carried`, the judgement of the same bytes under those types.
    fn defer_to(&mut self, carried: Self) {
        const CARRYING: Readers = Readers::JDK_17_UP;
        let has = |findings: &Findings, finding: &Finding| {
            findings.iter().any(|other| (other.rule, other.offset) == (finding.rule, finding.offset))
        };
        self.findings.revise(|finding| {
            if [&chunks::METADATA_ID, &chunks::TYPE_ID].contains(&finding.rule) {
                finding.impact = finding.impact.survived_by(CARRYING);
            } else if !chunks::RULES.contains(&finding.rule) && !has(&carried.findings, finding) {
                finding.impact = finding.impact.only(CARRYING.others());
            }
        });
        self.derailments.retain(|derailment| derailment.readers != CARRYING);
        self.derailments.extend(carried.derailments.into_iter().filter(|derailment| derailment.readers == CARRYING));

        for mut finding in carried.findings.into_list() {
            finding.impact = finding.impact.only(CARRYING);
            if finding.impact != Impact::NONE && !has(&self.findings, &finding) {
                finding.message += "; that is with the types of an earlier chunk, whose metadata id this one repeats";
                self.findings.push(finding);
            }
        }
    }
}

fn check(Decoded { chunk, header, unread, stored, .. }: Decoded) -> Result<Checked, Error> {
    match chunk {
        Ok(chunk) => {
            let (judged, prints) = judge(&chunk);
            let damaged = judged.findings.has_errors().then(|| chunk.stretch()).flatten();
            Ok(Checked { chunk: Some((chunk.without_events(), prints)), judged, damaged, stored })
        }
        Err(problems) => {
            let mut judged = Judged::default();
            for problem in problems {
                if matches!(problem.kind(), ErrorKind::Io { .. }) {
                    return Err(problem);
                }
                file::judge(&problem, header.as_ref(), &mut judged.findings);
            }
            unread.as_ref().inspect(|bytes| judged.findings.show_bytes(bytes.anatomy()));
            Ok(Checked { chunk: None, judged, damaged: unread, stored })
        }
    }
}

fn judge(chunk: &Chunk) -> (Judged, Fingerprints) {
    let mut found = Findings::default();
    // A small file is one chunk, so its stages run side by side too.
    let (_, declared) = rayon::join(|| chunk.pools(), || metadata::Declared::of(chunk.metadata()));
    let mut in_values = Findings::default();
    let ((prints, mut suspects), more_suspects) = rayon::join(
        || {
            let prints = Fingerprints::of(chunk);
            constants::check((chunk, &prints), &mut found);
            (prints, known::suspects(chunk))
        },
        || {
            events::check(chunk, &mut in_values);
            values::check(chunk, &mut in_values)
        },
    );
    found.merge(in_values);
    suspects.extend(more_suspects);

    file::check_problems(chunk, &mut found);
    file::check_header(chunk, &mut found);
    let present = usage::types_present(chunk);
    declared.report(chunk, &present, &mut found);
    if !suspects.is_empty() || declared.has_traps(&present) {
        usage::check(chunk, &declared, &suspects, &mut found);
    }
    let derailments = replay::settle(chunk, &mut found);
    found.show_bytes(chunk.anatomy());
    (Judged { findings: found, derailments, suspects }, prints)
}

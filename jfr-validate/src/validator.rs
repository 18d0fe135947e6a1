//! Runs the rules over a source: each chunk on its own in parallel, then against its predecessors in order.

use std::sync::Arc;

use jfr_core::source::{Decoded, Source};
use jfr_core::{Chunk, Error, ErrorKind};

use crate::Report;
use crate::findings::Findings;
use crate::rules::compare::Fingerprints;
use crate::rules::{chunks, constants, events, file, known, metadata, usage, values};

/// Decodes all of `source` and judges it.
///
/// # Errors
/// Only if the system fails to deliver the input. Whatever is wrong with its bytes is a finding.
pub fn validate(source: Source) -> Result<Report, Error> {
    validate_with_progress(source, |_| ())
}

/// Like [`validate`], and tells `progress` each time so many more bytes of the input as stored are done.
///
/// # Errors
/// As for [`validate`].
pub fn validate_with_progress(mut source: Source, mut progress: impl FnMut(u64)) -> Result<Report, Error> {
    let mut findings = Findings::default();
    let mut report = Report::default();
    let mut history = chunks::History::default();
    let declarations = Arc::new(metadata::Cache::default());
    file::check_container(source.container(), &mut findings);

    for checked in source.map_decoded(move |decoded| check(decoded, &declarations)) {
        let Checked { chunk, found, stored } = checked?;
        findings.merge(found);
        if let Some((chunk, prints)) = chunk {
            report.chunks += 1;
            report.events +=
                chunk.tallies().iter().filter(|tally| tally.type_id.is_event()).map(|tally| tally.count).sum::<u64>();
            let pools = chunk.metadata().types().iter().map(|ty| &chunk.pools()[ty.index()]);
            report.constants += pools.map(|pool| pool.constants().len() as u64).sum::<u64>();
            findings.merge(history.check(chunk, prints));
        }
        progress(stored);
    }
    Ok(Report { findings: findings.into_sorted(), ..report })
}

struct Checked {
    chunk: Option<(Chunk, Fingerprints)>,
    found: Findings,
    stored: u64,
}

fn check(Decoded { chunk, header, stored, .. }: Decoded, declarations: &metadata::Cache) -> Result<Checked, Error> {
    let mut found = Findings::default();
    let chunk = match chunk {
        Ok(chunk) => chunk,
        Err(problems) => {
            for problem in problems {
                if matches!(problem.kind(), ErrorKind::Io { .. }) {
                    return Err(problem);
                }
                file::judge(&problem, header.as_ref(), &mut found);
            }
            return Ok(Checked { chunk: None, found, stored });
        }
    };
    // A small file is one chunk, so its stages run side by side too.
    let (_, declared) = rayon::join(|| chunk.pools(), || declarations.of(chunk.metadata()));
    let mut in_values = Findings::default();
    let ((prints, mut suspects), more_suspects) = rayon::join(
        || {
            let prints = Fingerprints::of(&chunk);
            constants::check((&chunk, &prints), &mut found);
            (prints, known::suspects(&chunk))
        },
        || {
            events::check(&chunk, &mut in_values);
            values::check(&chunk, &mut in_values)
        },
    );
    found.merge(in_values);
    suspects.extend(more_suspects);

    chunk.problems().for_each(|problem| file::judge(problem, Some(chunk.header()), &mut found));
    file::check_header(&chunk, &mut found);
    let present = usage::types_present(&chunk);
    declared.report(&chunk, &present, &mut found);
    if !suspects.is_empty() || declared.has_traps(&present) {
        usage::check(&chunk, &declared, &suspects, &mut found);
    }
    Ok(Checked { chunk: Some((chunk.without_events(), prints)), found, stored })
}

//! Settles what the JDKs do after a damaged event. None checks an event's bounds, so that depends on the bytes after it.
//!
//! This runs only for a chunk with such a finding.

use jfr_core::Chunk;
use jfr_core::model::ChunkOffset;
use jfr_core::read::{Ending, Stride};

use crate::findings::Findings;
use crate::rules::{constants, events, values};
use crate::{Effect, Finding, Readers, Severity};

const STRIDES: [(Stride, Readers); 3] = [
    (Stride::ByFieldsOrIntSize, Readers::JDK_8),
    (Stride::ByFields, Readers::JDK_11),
    (Stride::BySize, Readers::JDK_17_UP),
];

/// A failure that a finding leads to.
pub(crate) struct Derailment {
    cause: Finding,
    pub readers: Readers,
    effect: Effect,
    /// The readers get through if the input is this long.
    harmless_from: u64,
    remark: String,
}

/// Leaves the findings about events without their guess at which JDKs fail, and returns the failures that do occur.
pub(crate) fn settle(chunk: &Chunk, findings: &mut Findings) -> Vec<Derailment> {
    let is_cause = |finding: &Finding| {
        let about_values = [&values::STRING_ENCODING, &values::LENGTH].contains(&finding.rule);
        [&events::RECORD_SIZE, &events::EVENT_SIZE, &events::UNDECLARED].contains(&finding.rule)
            || (about_values && constants::checkpoint_at(chunk, finding.offset).is_none())
    };
    if !chunk.has_varints() || !findings.iter().any(is_cause) {
        return Vec::new();
    }
    findings.revise(|finding| {
        if is_cause(finding) {
            finding.impact = finding.impact.survived_by(Readers::JDK);
        }
    });
    let mut causes: Vec<&Finding> = findings.iter().filter(|finding| is_cause(finding)).collect();
    causes.sort_by_key(|finding| finding.offset);

    let derailment = |(stride, readers)| {
        let (ending, record) = chunk.read_trustingly(stride);
        let at = chunk.file_offset(record);
        let (effect, harmless_from, what) = match ending {
            Ending::Leaves { reach } if reach <= chunk.bytes().len() as u64 => return None,
            Ending::Leaves { reach } => {
                (Effect::Rejects, chunk.file_offset(ChunkOffset(0)).0.saturating_add(reach), "leaves the file from")
            }
            Ending::Fails(_) => (Effect::Rejects, u64::MAX, "fails at"),
            Ending::Loops => (Effect::Hangs, u64::MAX, "keeps coming back to"),
        };
        let cause = causes[causes.partition_point(|cause| cause.offset <= at).saturating_sub(1)].clone();
        let remark =
            if at <= cause.offset { String::new() } else { format!("; a reader that goes on {what} offset {at}") };
        Some(Derailment { cause, readers, effect, harmless_from, remark })
    };
    STRIDES.into_iter().filter_map(derailment).collect()
}

/// For each group of readers, the failure that is surest to occur.
#[derive(Default)]
pub(crate) struct Derailments(Vec<Derailment>);

impl Derailments {
    pub fn add(&mut self, new: Derailment) {
        match self.0.iter_mut().find(|known| known.readers == new.readers) {
            Some(known) if known.harmless_from < new.harmless_from => *known = new,
            Some(_) => {}
            None => self.0.push(new),
        }
    }

    /// Charges each failure to the finding that counts its cause, now that the input's length is known.
    pub fn charge(self, input_len: u64, findings: &mut [Finding]) {
        for Derailment { cause, readers, effect, remark, .. } in
            self.0.into_iter().filter(|derailment| input_len < derailment.harmless_from)
        {
            let alike = findings.iter_mut().filter(|finding| finding.rule == cause.rule);
            let nearest =
                |finding: &&mut Finding| (finding.subject != cause.subject, finding.offset.0.abs_diff(cause.offset.0));
            if let Some(finding) = alike.min_by_key(nearest) {
                (finding.severity, finding.impact) = (Severity::Error, finding.impact.with(effect, readers));
                if !finding.message.contains(&remark) {
                    finding.message += &remark;
                }
            }
        }
    }
}

//! The pass over every event and constant. Nearly all of the validator's time is spent here.

use jfr_core::model::{ChunkOffset, ConstantId, Field, Known, Metadata, Role, Type};
use jfr_core::read::{Observer, Pools, Segment, StoredString};
use jfr_core::{Chunk, ErrorKind};
use rayon::prelude::*;

use super::{events, file};
use crate::Readers;
use crate::findings::{Findings, Subject};

rules! {
    STRING_ENCODING = "string-encoding", Error, [Rejects: ALL],
        "A string's tag is not 0 to 5.",
        "Start each string with its tag; if you do, an earlier field does not match the metadata.";
    LENGTH = "length-impossible", Error, [Rejects: ALL],
        "A string or array claims more items than its record can hold.",
        "Count bytes for UTF-8 and elements for arrays; if you do, an earlier field does not match the metadata.";
    UNREADABLE = "value-unreadable", Error, [Rejects: ALL],
        "A value's type is undeclared, has no fields or contains itself.",
        "Mend the declaration that another finding names.";
    UTF8 = "string-malformed", Warning, [Misreads: ALL],
        "A UTF-8 string is malformed. HotSpot writes such names for threads and methods with an emoji.",
        "Convert the JVM's modified UTF-8 to standard UTF-8, and cut strings only between characters.";
    ZERO_LENGTH = "string-zero-length", Note, [],
        "The empty string is written as bytes of length 0. JDK 17 and later show null if it is their first such string.",
        "Write the empty string as the single byte 1.";
    OVERFLOW = "integer-overflow", Error, [Misreads: ALL],
        "An integer does not fit its field, and loses its high bits.",
        "Declare the field as a long, or keep the value in range.";
    DANGLING = "reference-dangling", Warning, [Misreads: ALL],
        "A reference names a constant that is not in its chunk, and reads as null. HotSpot 8 writes some.",
        "Write every constant that a chunk uses into that chunk, and use 0 for null.";
    STRING_IN_CONSTANT = "pooled-string-in-constant", Error, [Rejects: JDK_8_11, Misreads: JMC],
        "A string inside a constant refers to the string pool.",
        "Write strings inside constants inline.";
}

/// Constants per parallel task.
const BATCH: usize = 4096;

/// Returns whether something was seen that harms a reader if an event uses it; `usage` finds that out.
pub(crate) fn check(chunk: &Chunk, findings: &mut Findings) -> bool {
    let pools = chunk.pools();
    let batches: Vec<_> = (chunk.metadata().types().iter())
        .flat_map(|ty| pools[ty.index()].constants().chunks(BATCH).map(move |batch| (ty, batch)))
        .collect();
    let in_constants = batches.into_par_iter().fold(
        || Checker::new(chunk, true),
        |mut checker, (ty, batch)| {
            batch.iter().for_each(|constant| chunk.observe_constant(ty, constant, &mut checker));
            checker
        },
    );
    let in_events = chunk.segments().par_iter().fold(
        || Checker::new(chunk, false),
        |mut checker, segment| {
            checker.events(segment);
            checker
        },
    );
    let mut suspicious = false;
    for checker in in_constants.chain(in_events).collect::<Vec<_>>() {
        findings.merge(checker.findings);
        suspicious |= checker.suspicious;
    }
    suspicious
}

struct Checker<'a> {
    chunk: &'a Chunk,
    metadata: &'a Metadata,
    pools: &'a Pools,
    in_constant: bool,
    findings: Findings,
    suspicious: bool,
}

impl<'a> Checker<'a> {
    fn new(chunk: &'a Chunk, in_constant: bool) -> Self {
        let (metadata, pools) = (&**chunk.metadata(), chunk.pools());
        Self { chunk, metadata, pools, in_constant, findings: Findings::default(), suspicious: false }
    }

    fn events(&mut self, segment: &Segment) {
        let chunk = self.chunk;
        for record in chunk.records_in(segment) {
            if let Some(ty) = self.metadata.event_type(record.type_id) {
                match chunk.observe_event(ty, record, self) {
                    Ok(0) => {}
                    outcome => self.misfit(ty, record.start, outcome),
                }
            }
        }
    }

    #[cold]
    fn misfit(&mut self, ty: &Type, at: ChunkOffset, outcome: jfr_core::Result<usize>) {
        let rule = &events::EVENT_SIZE;
        match outcome {
            Ok(unused) => {
                let message = || format!("the event has {unused} byte(s) after its last field");
                self.findings.add(self.chunk, rule.with(rule.impact.only(Readers::JDK_8_11)), ty, at, message);
            }
            Err(error) if *error.kind() == ErrorKind::Overrun => {
                self.findings.add(self.chunk, rule, ty, at, || "the event ends before its last field does".into());
            }
            Err(error) => file::judge(&error, None, &mut self.findings),
        }
    }

    #[cold]
    fn missing(&mut self, field: &Field, id: ConstantId, at: ChunkOffset) {
        self.suspicious |= self.metadata[field.owner()].known() == Some(Known::StackFrame);
        if id != ConstantId::NULL {
            let message = || format!("constant {id} is not in the pool of {}", self.metadata[field.ty()].name());
            self.findings.add(self.chunk, &DANGLING, field, at, message);
        }
    }

    fn subject(&self, field: Option<&Field>) -> Subject {
        field.map(Subject::from).or(self.metadata.string_type().map(Subject::Type)).unwrap_or(Subject::Chunk)
    }
}

impl<'a> Observer<'a> for Checker<'a> {
    #[inline(always)]
    fn reference(&mut self, field: &'a Field, id: ConstantId, at: ChunkOffset) {
        let may_be_null = || !matches!(field.role(), Some(Role::Method | Role::Type));
        if !(id == ConstantId::NULL && may_be_null()) && self.pools[field.ty()].position(id).is_none() {
            self.missing(field, id, at);
        }
    }

    #[inline(always)]
    fn string(&mut self, field: Option<&'a Field>, string: StoredString<'a>, at: ChunkOffset) {
        let is_pooled = |id| self.metadata.string_type().is_some_and(|ty| self.pools[ty].position(id).is_some());
        let (rule, complaint) = match string {
            StoredString::Text(text) if text.is_malformed() => (&UTF8, "is not valid UTF-8"),
            StoredString::Text(text) if text.is_empty() && text.is_bytes() => (&ZERO_LENGTH, "has length 0"),
            StoredString::Pooled(_) if self.in_constant => (&STRING_IN_CONSTANT, "refers to the string pool"),
            StoredString::Pooled(id) if id != ConstantId::NULL && !is_pooled(id) => {
                (&DANGLING, "is not in the string pool")
            }
            _ => return,
        };
        let subject = self.subject(field);
        self.findings.add(self.chunk, rule, subject, at, || format!("the string {complaint}"));
    }

    #[inline(always)]
    fn array(&mut self, field: &'a Field, len: usize, _: ChunkOffset) {
        self.suspicious |=
            len > 0 && (field.is_pooled() || self.metadata[field.ty()].known() != Some(Known::StackFrame));
    }

    fn overflow(&mut self, field: &'a Field, value: u64, at: ChunkOffset) {
        let message = || format!("{} does not fit a {}", value as i64, self.metadata[field.ty()].name());
        self.findings.add(self.chunk, &OVERFLOW, field, at, message);
    }
}

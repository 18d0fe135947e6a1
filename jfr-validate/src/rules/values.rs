//! The pass over every event and constant. The screen passes nearly all; the rest are decoded value by value.

use jfr_core::model::{ChunkOffset, ConstantId, Field, Known, Metadata, Role, Type};
use jfr_core::read::{Constant, Observer, Pools, Record, Screen, StoredString};
use jfr_core::{Chunk, ErrorKind, Object};
use rayon::prelude::*;

use super::usage::Suspect;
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
        "The first UTF-8 string among the constants has length 0, which JDK 17 and later show as null. It is an error \
         if it is the name of a class that an event shows.",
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

/// Returns the constants with a frame that lacks its method or type, and the classes whose name the JDK loses.
pub(crate) fn check(chunk: &Chunk, findings: &mut Findings) -> Vec<Suspect> {
    let pools = chunk.pools();
    let batches: Vec<_> = (chunk.metadata().types().iter())
        .flat_map(|ty| pools[ty.index()].constants().chunks(BATCH).map(move |batch| (ty, batch)))
        .collect();
    let screen = Screen::new(chunk, may_be_null);
    let in_constants = batches.into_par_iter().fold(
        || Checker::new(chunk, true),
        |mut checker, (ty, batch)| {
            screen.constants(ty, batch, &mut |constant| checker.constant(ty, constant));
            checker
        },
    );
    let in_events = chunk.segments().par_iter().fold(
        || Checker::new(chunk, false),
        |mut checker, segment| {
            screen.events(segment, &mut |ty, record| checker.event(ty, record));
            checker
        },
    );
    let (mut suspects, mut zero_length) = (Vec::new(), false);
    for checker in in_constants.chain(in_events).collect::<Vec<_>>() {
        findings.merge(checker.findings);
        suspects.extend(checker.suspects);
        zero_length |= checker.zero_length;
    }
    if zero_length {
        suspects.extend(check_first_utf8(chunk, findings));
    }
    suspects
}

/// A frame needs its method and its type.
fn may_be_null(field: &Field) -> bool {
    !matches!(field.role(), Some(Role::Method | Role::Type))
}

/// The JDK answers a string of the same bytes as the last with the last, and starts with none. Returns the classes that
/// are named by a string that it loses so.
fn check_first_utf8(chunk: &Chunk, findings: &mut Findings) -> Vec<Suspect> {
    let Some((ty, constant, at)) = lost_string(chunk) else { return Vec::new() };
    findings.add(chunk, &ZERO_LENGTH, ty, at, || "the string has length 0".into());
    let classes = chunk.metadata().types().iter().filter(|ty| ty.known() == Some(Known::Class));
    let classes = classes.flat_map(|ty| chunk.pools()[ty.index()].in_force().map(|(_, class)| (ty.index(), *class)));
    let is_named = |(class, entry): &Suspect| {
        chunk.value_of(*class, entry).as_object().is_some_and(|class| is_named_by(class, (ty.index(), *constant)))
    };
    classes.filter(is_named).collect()
}

pub(super) fn is_named_by(class: Object<'_>, (ty, symbol): Suspect) -> bool {
    class.ty().field_in(Role::Name).is_some_and(|name| name.ty() == ty && class.reference(name) == Some(symbol.id))
}

/// The constant whose string JDK 17 and later read as null, and where that string is.
pub(super) fn lost_string(chunk: &Chunk) -> Option<(&Type, &Constant, ChunkOffset)> {
    struct First(Option<(bool, ChunkOffset)>);

    impl<'a> Observer<'a> for First {
        fn string(&mut self, _: Option<&'a Field>, string: StoredString<'a>, at: ChunkOffset) {
            if let StoredString::Text(text) = string
                && text.is_bytes()
            {
                self.0.get_or_insert((text.is_empty(), at));
            }
        }
    }

    let (pools, mut first) = (chunk.pools(), First(None));
    for section in pools.checkpoints().iter().filter(|checkpoint| checkpoint.linked).flat_map(|linked| &linked.pools) {
        let ty = &chunk.metadata()[section.ty];
        if !chunk.metadata().may_hold_text(ty) {
            continue;
        }
        for constant in &pools[section.ty].constants()[section.constants.clone()] {
            chunk.observe_constant(ty, constant, &mut first);
            if let Some((is_empty, at)) = first.0 {
                return is_empty.then_some((ty, constant, at));
            }
        }
    }
    None
}

struct Checker<'a> {
    chunk: &'a Chunk,
    metadata: &'a Metadata,
    pools: &'a Pools,
    in_constant: bool,
    findings: Findings,
    suspects: Vec<Suspect>,
    broken_frame: bool,
    zero_length: bool,
}

impl<'a> Checker<'a> {
    fn new(chunk: &'a Chunk, in_constant: bool) -> Self {
        let (metadata, pools) = (&**chunk.metadata(), chunk.pools());
        Self {
            chunk,
            metadata,
            pools,
            in_constant,
            findings: Findings::default(),
            suspects: Vec::new(),
            broken_frame: false,
            zero_length: false,
        }
    }

    fn constant(&mut self, ty: &'a Type, constant: &Constant) {
        self.chunk.observe_constant(ty, constant, self);
        if std::mem::take(&mut self.broken_frame) {
            self.suspects.push((ty.index(), *constant));
        }
    }

    fn event(&mut self, ty: &'a Type, record: Record) {
        let (rule, at) = (&events::EVENT_SIZE, record.start);
        match self.chunk.observe_event(ty, record, self) {
            Ok(0) => {}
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

    fn missing(&mut self, field: &Field, id: ConstantId, at: ChunkOffset) {
        self.broken_frame |= self.metadata[field.owner()].known() == Some(Known::StackFrame);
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
    fn reference(&mut self, field: &'a Field, id: ConstantId, at: ChunkOffset) {
        if !(id == ConstantId::NULL && may_be_null(field)) && self.pools[field.ty()].position(id).is_none() {
            self.missing(field, id, at);
        }
    }

    fn string(&mut self, field: Option<&'a Field>, string: StoredString<'a>, at: ChunkOffset) {
        let is_pooled = |id| self.metadata.string_type().is_some_and(|ty| self.pools[ty].position(id).is_some());
        let (rule, complaint) = match string {
            StoredString::Text(text) if text.is_malformed() => (&UTF8, "is not valid UTF-8"),
            StoredString::Text(text) if text.is_empty() => return self.zero_length = true,
            StoredString::Pooled(_) if self.in_constant => (&STRING_IN_CONSTANT, "refers to the string pool"),
            StoredString::Pooled(id) if id != ConstantId::NULL && !is_pooled(id) => {
                (&DANGLING, "is not in the string pool")
            }
            _ => return,
        };
        let subject = self.subject(field);
        self.findings.add(self.chunk, rule, subject, at, || format!("the string {complaint}"));
    }

    fn overflow(&mut self, field: &'a Field, value: u64, at: ChunkOffset) {
        let message = || format!("{} does not fit a {}", value as i64, self.metadata[field.ty()].name());
        self.findings.add(self.chunk, &OVERFLOW, field, at, message);
    }
}

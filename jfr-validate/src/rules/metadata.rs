//! The metadata record, and the verdict on a set of declarations, which is reached once for as long as they repeat.

use std::sync::{Arc, Mutex, PoisonError};

use jfr_core::Chunk;
use jfr_core::model::{Field, Metadata, TypeIndex};
use jfr_core::read::{Flaw, FlawKind};

use super::{annotations, events, known, types};
use crate::findings::{Breach, Findings, Subject, finding};
use crate::{Effect, Impact, Readers, Rule};

rules! {
    OFFSET = "metadata-offset", Error, [Rejects: ALL],
        "The header's metadata offset does not lead to a metadata record.",
        "Write the metadata early, and patch its distance from the chunk's start into the header.";
    STALE = "metadata-stale", Error, [Misreads: ALL],
        "The header names an older metadata record, so events of the newer types are dropped.",
        "Repeat every type in each metadata record, and point the header at the newest.";
    MALFORMED = "metadata-malformed", Error, [Rejects: ALL],
        "The metadata's string table or element tree cannot be read.",
        "Write the strings inline, then a root element whose children are `metadata` and `region`.";
    REGION = "metadata-region", Error, [Rejects: JDK],
        "The `region` element is missing, or its offsets are not decimal.",
        "Give the root a `region` child whose `gmtOffset` is a decimal number of milliseconds.";
    UNKNOWN_ELEMENT = "metadata-unknown-element", Error, [Rejects: JMC],
        "An element is of an unknown kind, or stands in the wrong parent.",
        "Put extra information in attributes or annotations.";
    ATTRIBUTE = "metadata-attribute", Error, [Rejects: ALL],
        "A name or id is missing, or a number is not decimal.",
        "Give each class a `name` and a decimal `id`, and each field and setting a `name` and a decimal `class`.";
    FLAG = "metadata-flag", Error, [Rejects: JDK],
        "`simpleType` or `constantPool` is present but not \"true\"; the JDK takes any value for true.",
        "Write \"true\", or leave the attribute out.";
    UNDECLARED = "type-undeclared", Error, [Rejects: ALL],
        "A field, setting or annotation names a type id that is not declared.",
        "Declare every type that is used, primitives and annotations included.";
    DUPLICATE_ID = "type-id-duplicate", Error, [Rejects: JDK, Misreads: JMC],
        "Two types have the same id.",
        "Give each type an id of its own.";
}

/// What is wrong with one set of declarations.
pub(crate) struct Declared {
    pub metadata: Arc<Metadata>,
    defects: Vec<Defect>,
    /// By field serial: a defect that shows only when a value is printed.
    traps: Vec<Option<(&'static Rule, String)>>,
    /// The types whose values must be looked at to know whether they harm a reader.
    trapped: Vec<TypeIndex>,
}

struct Defect {
    breach: Breach,
    subject: Subject,
    /// Dormant in a chunk without values of the subject's type.
    on_use: bool,
    message: String,
}

impl Declared {
    /// The latest few verdicts are kept, since chunks share their metadata, and so do the files of one run.
    pub fn of(metadata: &Arc<Metadata>) -> Arc<Self> {
        const KEPT: usize = 4;
        static LATEST: Mutex<Vec<Arc<Declared>>> = Mutex::new(Vec::new());
        let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = latest.iter().find(|known| Arc::ptr_eq(&known.metadata, metadata)) {
            return Arc::clone(known);
        }
        latest.truncate(KEPT - 1);
        latest.insert(0, Arc::new(Self::new(metadata)));
        Arc::clone(&latest[0])
    }

    fn new(metadata: &Arc<Metadata>) -> Self {
        let traps = vec![None; metadata.field_count()];
        let mut declared = Self { metadata: Arc::clone(metadata), defects: Vec::new(), traps, trapped: Vec::new() };
        types::check(metadata, &mut declared);
        annotations::check(metadata, &mut declared);
        events::check_declarations(metadata, &mut declared);
        known::check_declarations(metadata, &mut declared);
        declared
    }

    /// A defect that harms readers even if nothing uses it.
    pub fn always(&mut self, breach: impl Into<Breach>, subject: impl Into<Subject>, message: String) {
        self.defects.push(Defect { breach: breach.into(), subject: subject.into(), on_use: false, message });
    }

    /// A defect that harms readers in a chunk with values of the type.
    pub fn on_use(&mut self, breach: impl Into<Breach>, subject: impl Into<Subject>, message: String) {
        self.defects.push(Defect { breach: breach.into(), subject: subject.into(), on_use: true, message });
    }

    /// A defect that harms readers when they print the field.
    pub fn on_print(&mut self, rule: &'static Rule, field: &Field, message: String) {
        self.traps[field.serial()] = Some((rule, message));
        self.look_at(field.owner());
    }

    /// Values of this type are not laid out as usual, so the quick checks do not cover them.
    pub fn look_at(&mut self, ty: TypeIndex) {
        self.trapped.push(ty);
    }

    pub fn trap(&self, field: &Field) -> Option<&(&'static Rule, String)> {
        self.traps[field.serial()].as_ref()
    }

    pub fn has_traps(&self, present: &[bool]) -> bool {
        self.trapped.iter().any(|ty| present[ty.get()])
    }

    pub fn report(&self, chunk: &Chunk, present: &[bool], findings: &mut Findings) {
        for flaw in self.metadata.flaws() {
            let at = chunk.file_offset(chunk.metadata_offset(flaw.position));
            findings.push(finding(judge(flaw), Some(chunk.index()), at, flaw.type_name.clone(), flaw.kind.to_string()));
        }
        for defect in &self.defects {
            let (ty, position) = match defect.subject {
                Subject::Type(ty) => (Some(ty), self.metadata[ty].position()),
                Subject::Field(ty, index) => (Some(ty), self.metadata[ty].fields()[index].position()),
                Subject::Chunk => (None, 0),
            };
            let dormant = defect.on_use && !ty.is_some_and(|ty| present[ty.get()]);
            let breach = if dormant { defect.breach.rule.dormant() } else { defect.breach };
            let message =
                || format!("{}{}", defect.message, if dormant { "; the chunk has no such value" } else { "" });
            findings.add(chunk, breach, defect.subject, chunk.metadata_offset(position), message);
        }
    }
}

fn judge(flaw: &Flaw) -> Breach {
    match &flaw.kind {
        FlawKind::NoRegion => (&REGION).into(),
        FlawKind::NotANumber { element, .. } if element == "region" => (&REGION).into(),
        FlawKind::UnknownElement { .. } => (&UNKNOWN_ELEMENT).into(),
        FlawKind::MissingAttribute { .. } | FlawKind::NotANumber { .. } => (&ATTRIBUTE).into(),
        // The JDK's reading is the same as ours unless the value is "false"; JMC's is not.
        FlawKind::FlagNotTrue { value, .. } if !value.eq_ignore_ascii_case("false") => {
            FLAG.with(Impact::NONE.with(Effect::Rejects, Readers::JMC))
        }
        FlawKind::FlagNotTrue { attribute: "constantPool", .. } => {
            FLAG.with(FLAG.impact.with(Effect::Misreads, Readers::JDK_17_UP))
        }
        FlawKind::FlagNotTrue { .. } => (&FLAG).into(),
        FlawKind::DuplicateTypeId(_) => (&DUPLICATE_ID).into(),
        FlawKind::UndeclaredType { .. } => (&UNDECLARED).into(),
    }
}

//! Event types, and events as a whole.

use jfr_core::Chunk;
use jfr_core::model::{ConstantId, Encoding, Field, Metadata, Primitive, Role, Type, TypeId, Unit, names};

use super::metadata::Declared;
use crate::Effect::{FailsOnUse, Rejects};
use crate::findings::{Breach, Findings, excerpt};
use crate::{Readers, Rule};

rules! {
    NO_FIELDS = "event-without-fields", Error, [Rejects: JDK_17_UP],
        "An event type has no fields.",
        "Declare `startTime` as the first field of every event type.";
    START_TIME = "start-time-misplaced", Error, [Misreads: JDK],
        "An event type's first field is not the long `startTime`. The JDK goes by position.",
        "Declare `startTime` first, as a long with @Timestamp(\"TICKS\").";
    START_UNANNOTATED = "start-time-unannotated", Warning, [Misreads: ALL],
        "The start time has no @Timestamp, so it shows as a plain number.",
        "Annotate `startTime` with @Timestamp(\"TICKS\").";
    DURATION = "duration-misplaced", Error, [Misreads: JDK],
        "A field named `duration` is not a long in second place. The JDK goes by position.",
        "Declare `duration` right after `startTime`, as a long, or give the field another name.";
    UNDECLARED = "event-type-undeclared", Warning, [Misreads: ALL],
        "Events have a type id that is not declared as an event type, and are dropped. It is an error if the id \
         belongs to another kind of type.",
        "Declare the type in the chunk's metadata, with superType=\"jdk.jfr.Event\".";
    RECORD_SIZE = "record-size", Error, [Rejects: ALL],
        "A record's size is impossible: too small for its own head, or reaching past the chunk or over other records.",
        "Count the size field, the type id and the payload in the size, and write each record in one piece.";
    EVENT_SIZE = "event-size", Error, [Rejects: JDK_8_11, Misreads: JDK_17_UP, Misreads: JMC],
        "An event's fields do not take exactly the bytes that its size gives them.",
        "Write the fields that the metadata declares, in its order, and compute the size from what was written.";
    MINUS_ONE = "reference-minus-one", Error, [FailsOnUse: JDK_17_UP],
        "The first event of a type refers to constant -1, which the JDK uses as a mark of its own.",
        "Use 0 for null, and never give a constant the id -1.";
    ACTIVE_SETTING = "active-setting-unknown", Error, [Rejects: JMC],
        "A jdk.ActiveSetting names an event type that is not declared.",
        "Write settings only for event types in the chunk's metadata.";
}

fn is_long(field: &Field) -> bool {
    field.primitive() == Some(Primitive::Long)
}

pub(super) fn check_declarations(metadata: &Metadata, declared: &mut Declared) {
    for ty in metadata.event_types() {
        let duration = ty.field_in(Role::Duration);
        let Some(first) = ty.fields().first().filter(|_| ty.fields().len() > usize::from(duration.is_some())) else {
            declared.always(&NO_FIELDS, ty, "the event type has no start time".into());
            continue;
        };
        if !is_long(first) || ty.field_in(Role::StartTime).is_some_and(|start| start.index() != 0) {
            let message = format!("the first field is {}", describe(metadata, first));
            declared.on_use(misplaced(&START_TIME, metadata, first), ty, message);
        } else if !matches!(first.unit(), Some(Unit::Timestamp(_))) {
            declared.on_use(&START_UNANNOTATED, first, "the event's first field has no @Timestamp".into());
        }
        if let (Some(duration), Some(second)) = (duration, ty.fields().get(1))
            && (duration.index() != 1 || !is_long(duration))
        {
            let message = format!("the second field is {}", describe(metadata, second));
            declared.on_use(misplaced(&DURATION, metadata, second), duration, message);
        }
    }
}

fn describe(metadata: &Metadata, field: &Field) -> String {
    format!("`{}`, of type {}", excerpt(field.name()), excerpt(metadata[field.ty()].name()))
}

/// JDK 8 and 11 cast the field in that place to a long. Later ones read a long there, and then cannot show it as a
/// struct.
fn misplaced(rule: &'static Rule, metadata: &Metadata, in_place: &Field) -> Breach {
    let held = &metadata[in_place.ty()];
    let is_struct = !held.fields().is_empty() && !held.is_simple();
    let impact = rule.impact.with(Rejects, Readers::JDK_8_11.when(!is_long(in_place)));
    rule.with(impact.with(FailsOnUse, Readers::JDK_17_UP.when(is_struct)))
}

pub(crate) fn check(chunk: &Chunk, findings: &mut Findings) {
    let firsts = chunk.tallies().iter().filter(|tally| tally.type_id.is_event());
    for event in firsts.filter_map(|tally| chunk.event(chunk.record_at(tally.first)?).ok()) {
        for field in
            event.ty().fields().iter().take(MOST_FIELDS).filter(|field| field.encoding() == Encoding::Reference)
        {
            if event.reference(field) == Some(ConstantId(u64::MAX)) {
                findings.add(chunk, &MINUS_ONE, field, event.record().start, || "the reference is -1".into());
            }
        }
    }

    let is_setting = |ty: &Type| names::is_active_setting(ty.name());
    for event in chunk.events().of_types(is_setting).flatten() {
        let id = event.get("id").and_then(|id| id.as_u64()).map(TypeId);
        if let Some(id) = id.filter(|id| !chunk.metadata().type_by_id(*id).is_some_and(Type::is_event)) {
            let message = || format!("the setting is for type id {id}, which is no event type");
            findings.add(chunk, &ACTIVE_SETTING, event.ty(), event.record().start, message);
        }
    }
}

/// Reaching a field skips those before it, which must not become quadratic.
const MOST_FIELDS: usize = 256;

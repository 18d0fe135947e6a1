//! Declarations of types and fields.

use std::cell::LazyCell;

use foldhash::HashSet;
use jfr_core::model::names::{continues_identifier, is_identifier, is_keyword, starts_identifier};
use jfr_core::model::{Encoding, Field, Known, Metadata, Type, TypeKind};

use super::metadata::Declared;
use super::order::Turns;
use super::usage;
use crate::Effect::Rejects;
use crate::findings::excerpt;
use crate::{Impact, Readers};

rules! {
    RESERVED_ID = "type-id-reserved", Error, [Misreads: ALL],
        "An event type has id 0 or 1, the ids of metadata and checkpoints.",
        "Number types from 2 up.";
    NAME = "type-name-invalid", Error, [Rejects: JDK],
        "A type's name is not a dotted Java identifier.",
        "Use letters, digits, `_` and `$`, with dots between the parts, and put free text in a @Label.";
    KEYWORD = "type-name-keyword", Error, [Rejects: JDK_21_UP],
        "A part of an event type's name is a Java keyword.",
        "Rename that part, such as `native` to `nativecode`.";
    FIELDLESS = "type-without-fields", Error, [Rejects: JDK],
        "A field holds a type that has no fields and is no Java primitive.",
        "Use boolean, byte, char, short, int, long, float, double or java.lang.String.";
    CYCLE = "type-contains-itself", Error, [Rejects: ALL],
        "A struct contains itself inline.",
        "Make the field that closes the loop a reference, with constantPool=\"true\".";
    SIMPLE_FIELDS = "simple-type-fields", Error, [Rejects: JDK],
        "A simple type does not have exactly one field.",
        "Leave `simpleType` out, or declare one field.";
    SIMPLE_INLINE = "simple-type-inline", Error, [Rejects: JDK],
        "A simple type is held inline. Whether a JDK copes depends on the hash order of the type ids.",
        "Refer to it with constantPool=\"true\", or declare the field with the type that it wraps.";
    SETTING = "setting-on-non-event", Error, [Rejects: JDK],
        "A type that is not an event type has a setting.",
        "Declare settings on event types only.";
    FIELD_NAME = "field-name-duplicate", Error, [Misreads: ALL],
        "Two fields of a type have the same name.",
        "Give each field a name of its own.";
    DIMENSION = "field-dimension", Error, [Rejects: JMC, Misreads: JDK],
        "A field's dimension is neither 0 nor 1.",
        "Write an array of arrays as an array of structs that hold an array.";
    POOLED_NUMBER = "field-pooled-number", Error, [Rejects: JMC],
        "A number is stored in a constant pool.",
        "Write numbers inline.";
}

pub(super) fn check(metadata: &Metadata, declared: &mut Declared) {
    // JMC prepares only the types that some event type leads to.
    let in_events = usage::closure(metadata, metadata.event_types(), |_| true);
    let mut names = HashSet::default();
    let mut has_fieldless = false;
    let turns = LazyCell::new(|| Turns::of(metadata));

    for ty in metadata.types().iter().filter(|ty| ty.kind() != TypeKind::Undeclared) {
        check_name(ty, declared);
        if ty.is_event() && !ty.id().is_event() {
            declared.always(&RESERVED_ID, ty, format!("the event type has id {}", ty.id()));
        }
        if ty.is_marked_simple() && !ty.is_event() && ty.fields().len() != 1 {
            declared.on_use(&SIMPLE_FIELDS, ty, format!("the simple type has {} fields", ty.fields().len()));
        }
        if !ty.is_event() && !ty.settings().is_empty() {
            declared.always(&SETTING, ty, "the type has settings but is not an event type".into());
        }
        names.clear();
        for field in ty.fields() {
            if !names.insert(field.name()) {
                declared.on_use(&FIELD_NAME, field, "an earlier field has the same name".into());
            }
            let held = &metadata[field.ty()];
            if field.encoding() == Encoding::Inline && held.is_simple() {
                let breach = match turns.too_late(held, ty) {
                    Readers::NONE => SIMPLE_INLINE.dormant(),
                    readers => SIMPLE_INLINE.with(SIMPLE_INLINE.impact.only(readers)),
                };
                declared.always(breach, field, format!("the simple type {} is held inline", excerpt(held.name())));
            }
            has_fieldless |= check_field(metadata, field, in_events[ty.index().get()], declared);
        }
    }
    // A type that is unreadable for no other reason lies on a loop, or holds one that does.
    for ty in metadata.types().iter().filter(|ty| !has_fieldless && !ty.is_readable() && !ty.fields().is_empty()) {
        declared.on_use(&CYCLE, ty, "its values would never end".into());
    }
}

/// Returns whether the field holds inline a type without fields.
fn check_field(metadata: &Metadata, field: &Field, in_events: bool, declared: &mut Declared) -> bool {
    let (owner, held) = (&metadata[field.owner()], &metadata[field.ty()]);
    if field.dimension() > 1 {
        let negative = Readers::JDK.when(field.dimension().cast_signed() < 0);
        let message = format!("the dimension is {}", field.dimension().cast_signed());
        declared.always(DIMENSION.with(DIMENSION.impact.with(Rejects, negative)), field, message);
    }
    if field.is_pooled() && matches!(held.kind(), TypeKind::Primitive(primitive) if primitive.is_number()) {
        let breach = if in_events { (&POOLED_NUMBER).into() } else { POOLED_NUMBER.dormant() };
        declared.always(breach, field, format!("the {} is a reference into a pool", held.name()));
    }
    if in_events
        && field.is_array()
        && !(owner.known() == Some(Known::StackTrace) && usage::holds_frames(metadata, field))
    {
        declared.look_at(owner.index());
    }
    if field.encoding() != Encoding::Inline {
        return false;
    }
    if held.fields().is_empty() && held.kind() != TypeKind::Undeclared {
        let breach = FIELDLESS.with(FIELDLESS.impact.with(Rejects, Readers::JMC.when(in_events)));
        declared.always(breach, field, format!("its type {} has no fields", excerpt(held.name())));
    }
    held.fields().is_empty()
}

/// Up to JDK 17, every type's name is checked, but loosely; from 21 on, only an event type's, but part by part.
fn check_name(ty: &Type, declared: &mut Declared) {
    let name = ty.name();
    let loosely = name.starts_with(starts_identifier) && name.chars().all(|c| c == '.' || continues_identifier(c));
    let strictly = name.split('.').all(is_identifier);
    let refusing = Readers::JDK_8_TO_17.when(!loosely) | Readers::JDK_21_UP.when(ty.is_event() && !strictly);
    if refusing != Readers::NONE {
        declared.always(NAME.with(Impact::NONE.with(Rejects, refusing)), ty, "the name is not a Java type name".into());
    } else if let Some(keyword) = name.split('.').find(|part| ty.is_event() && is_keyword(part)) {
        declared.always(&KEYWORD, ty, format!("`{keyword}` is a Java keyword"));
    }
}

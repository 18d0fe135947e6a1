//! Annotations, and the units that they give.

use jfr_core::model::{Annotation, Encoding, Field, Metadata, Primitive, TimestampUnit, TypeKind, Unit};

use super::metadata::Declared;
use crate::findings::{Subject, excerpt};
use crate::{Effect, Readers};

rules! {
    VALUE = "annotation-value", Error, [Rejects: JDK],
        "An annotation lacks a value that its type declares, or the value is not of the declared type.",
        "Give one attribute for each field of the annotation's type; an array's are `value-0`, `value-1` and so on.";
    UNIT = "unit-invalid", Error, [FailsOnUse: JDK],
        "A time annotation has an unknown unit or is not on an integer, or a unit's type does not declare `value`.",
        "On an integer field, use @Timestamp with TICKS or MILLISECONDS_SINCE_EPOCH, or @Timespan with TICKS, \
         NANOSECONDS, MILLISECONDS or SECONDS, and declare their String field `value`.";
    DOTTED_NAME = "time-field-dotted", Error, [FailsOnUse: JDK],
        "The name of a field with a time annotation has a dot in it, which the JDK takes for a path.",
        "Name the field like a Java field, and put free text in a @Label.";
    UNIT_ON_TEXT = "unit-on-non-number", Error, [Rejects: JMC],
        "A unit annotation is on a field that is not a number.",
        "Take the annotation off, or make the field a number.";
}

/// JMC needs the `value` of these.
const READ_BY_JMC: [&str; 5] =
    [Annotation::LABEL, Annotation::DESCRIPTION, Annotation::TIMESPAN, Annotation::TIMESTAMP, Annotation::DATA_AMOUNT];

pub(super) fn check(metadata: &Metadata, declared: &mut Declared) {
    for ty in metadata.types() {
        let of_settings = ty.settings().iter().flat_map(|setting| &setting.annotations);
        for annotation in ty.annotations().iter().chain(of_settings) {
            check_values(metadata, annotation, ty.into(), declared);
        }
        for field in ty.fields() {
            field
                .annotations()
                .iter()
                .for_each(|annotation| check_values(metadata, annotation, field.into(), declared));
            check_unit(metadata, field, declared);
        }
    }
}

fn check_values(metadata: &Metadata, annotation: &Annotation, subject: Subject, declared: &mut Declared) {
    let complaint = |element: &Field| {
        let Some(primitive) = primitive_of(metadata, element) else { return Some("is of no primitive type".into()) };
        let malformed = |value: &&str| !primitive.accepts(value);
        let value = match element.is_array() {
            true if primitive == Primitive::String => None,
            true => annotation.array(element.name()).into_iter().find(malformed),
            false => match annotation.get(element.name()) {
                // Java reads a missing boolean as false.
                None if primitive != Primitive::Boolean => return Some("is missing".into()),
                value => value.filter(malformed),
            },
        };
        value.map(|value| format!("is {:?}, which is no {}", excerpt(value), primitive.name()))
    };
    let elements = metadata[annotation.ty()].fields().iter().take(2 * annotation.values().count() + 16);
    if let Some((element, complaint)) = elements.filter_map(|element| Some((element, complaint(element)?))).next() {
        let jmc = Readers::JMC.when(READ_BY_JMC.contains(&annotation.name()) && annotation.value().is_none());
        let message = format!("`{}` of @{} {complaint}", excerpt(element.name()), excerpt(annotation.name()));
        declared.always(VALUE.with(VALUE.impact.with(Effect::Rejects, jmc)), subject, message);
    }
}

/// The primitive that a field holds, also through a reference or a simple type.
fn primitive_of(metadata: &Metadata, field: &Field) -> Option<Primitive> {
    let ty = &metadata[field.ty()];
    let ty = if ty.is_simple() { &metadata[ty.fields()[0].ty()] } else { ty };
    if let TypeKind::Primitive(primitive) = ty.kind() { Some(primitive) } else { None }
}

fn check_unit(metadata: &Metadata, field: &Field, declared: &mut Declared) {
    let primitive = primitive_of(metadata, field);
    let is_number = matches!(field.encoding(), Encoding::Primitive(primitive) if primitive.is_number());
    if field.unit().is_some() && !is_number && !primitive.is_some_and(Primitive::is_number) {
        let message = format!("the field has a unit, but its type is {}", excerpt(metadata[field.ty()].name()));
        declared.always(&UNIT_ON_TEXT, field, message);
    }

    let time = field.annotation(Annotation::TIMESPAN).or_else(|| field.annotation(Annotation::TIMESTAMP));
    if time.is_some() && field.name().find('.').is_some_and(|dot| dot > 0) {
        return declared.on_print(&DOTTED_NAME, field, "the field's name has a dot in it".into());
    }
    let amount = || field.annotation(Annotation::DATA_AMOUNT).filter(|_| field.has_content_type());
    let Some(annotation) = time.or_else(amount) else { return };
    let known_unit = match field.unit() {
        Some(Unit::Timespan(_)) => true,
        Some(Unit::Timestamp(unit)) => unit != TimestampUnit::EpochNanos && annotation.name() == Annotation::TIMESTAMP,
        _ => time.is_none(),
    };
    let is_integer =
        !field.is_array() && primitive.is_some_and(|primitive| primitive.is_integer() || primitive == Primitive::Char);
    let complaint = if time.is_some() && !is_integer {
        "is on a field that is not an integer".into()
    } else if metadata[annotation.ty()].field("value").is_none() {
        "is declared without its field `value`".into()
    } else if !known_unit {
        format!("has the unit {:?}, which the JDK does not know", excerpt(annotation.value().unwrap_or_default()))
    } else {
        return;
    };
    declared.on_print(&UNIT, field, format!("@{} {complaint}", annotation.name()));
}

//! Refuses every definition on which one of the real readers would stumble.

use foldhash::{HashMap, HashSet};

use super::{AnnotationDef, FieldDef, Kind, Place, Schema, TypeDef};
use crate::model::{Annotation, Known, Primitive, Role, TimestampUnit, TypeId, Unit, names};
use crate::{Error, ErrorKind, Result, limits};

/// Finds a type by its name.
pub(crate) type Lookup<'l, 'a> = &'l dyn Fn(&str) -> Option<&'a TypeDef>;

type Verdict = Result<(), String>;

pub(super) const FRAME_FIELDS: [Role; 4] = [Role::Method, Role::LineNumber, Role::BytecodeIndex, Role::Type];

pub(crate) fn invalid(place: Place, subject: &str, message: impl std::fmt::Display) -> Error {
    ErrorKind::Schema(format!("{place}{subject}: {message}")).into()
}

/// Checks `types`, and returns them with the well-known types that they need and `registered` lacks.
pub(crate) fn resolve<'a>(types: &'a [TypeDef], registered: Lookup<'_, 'a>) -> Result<Vec<&'a TypeDef>> {
    complete(types.iter().collect(), &[], registered)
}

/// Like [`resolve`], where `events` may share their names, as the classes of different loaders do.
pub(crate) fn resolve_with_namesakes<'a>(others: Vec<&'a TypeDef>, events: &[&'a TypeDef]) -> Result<Vec<&'a TypeDef>> {
    complete(others, events, &|_| None)
}

fn complete<'a>(
    mut all: Vec<&'a TypeDef>,
    unnamed: &[&'a TypeDef],
    registered: Lookup<'_, 'a>,
) -> Result<Vec<&'a TypeDef>> {
    let mut by_name = HashMap::default();
    for &ty in &all {
        if by_name.insert(ty.name.as_str(), ty).is_some() {
            return Err(invalid(ty.place, &ty.name, "the type is defined twice"));
        }
    }
    all.extend(unnamed);
    let mut next = 0;
    while let Some(&ty) = all.get(next) {
        next += 1;
        for name in ty.uses().filter(|name| registered(name).is_none()) {
            if !by_name.contains_key(name)
                && let Some(known) = Schema::well_known().get(name)
            {
                by_name.insert(name, known);
                all.push(known);
            }
        }
    }
    let lookup = |name: &str| by_name.get(name).copied().or_else(|| registered(name));
    all.iter().try_for_each(|ty| check(ty, &lookup))?;
    Ok(all)
}

pub(super) fn check(ty: &TypeDef, lookup: Lookup<'_, '_>) -> Result<()> {
    let mut seen = HashSet::default();
    for field in &ty.fields {
        let unique = require(seen.insert(&field.name), || "another field has the same name".into());
        let place = if field.place.0.is_some() { field.place } else { ty.place };
        let outcome = unique.and_then(|()| check_field(ty, field, lookup));
        outcome.map_err(|message| invalid(place, &format!("{}.{}", ty.name, field.name), message))?;
    }
    check_type(ty, lookup).map_err(|message| invalid(ty.place, &ty.name, message))
}

fn require(holds: bool, message: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(message()) }
}

pub(super) fn is_writable(id: TypeId) -> bool {
    id.is_event() && id.0 < 1 << 62
}

pub(super) fn is_defined(type_name: &str, lookup: Lookup<'_, '_>) -> bool {
    Primitive::named(type_name).is_some() || lookup(type_name).is_some()
}

pub(super) fn is_tickstamp(unit: Option<Unit>) -> bool {
    unit == Some(Unit::Timestamp(TimestampUnit::Ticks))
}

fn check_type(ty: &TypeDef, lookup: Lookup<'_, '_>) -> Verdict {
    require(Primitive::named(&ty.name).is_none(), || "the name is that of a primitive".into())?;
    require(ty.known() == Known::of(&ty.name), || "readers take the name for that of a struct".into())?;
    for part in ty.name.split('.') {
        require(names::is_identifier(part), || {
            format!("{part:?} is not a Java identifier, so the JDK rejects the name")
        })?;
        let reserved = ty.kind == Kind::Event && names::is_keyword(part);
        require(!reserved, || format!("`{part}` is a Java keyword, so JDK 21 and later reject the name"))?;
    }
    require(ty.id.is_none_or(is_writable), || "the id is not between 2 and 2^62".into())?;
    require(ty.kind == Kind::Event || ty.settings.is_empty(), || "only an event type can have settings".into())?;
    for setting in &ty.settings {
        require(is_defined(&setting.type_name, lookup), || {
            format!("the type {} of a setting is not defined", setting.type_name)
        })?;
    }
    let mut annotations = ty.annotations.iter().chain(ty.settings.iter().flat_map(|setting| &setting.annotations));
    annotations.try_for_each(|annotation| check_annotation(annotation, lookup))?;

    match ty.kind {
        Kind::Event => require(ty.field_named(Role::StartTime.name()).is_some(), || "it has no `startTime`".into())?,
        Kind::Simple => require(ty.fields.len() == 1, || "a simple type has exactly one field".into())?,
        _ => {}
    }
    let needed: &[Role] = match ty.known() {
        Some(known) if ty.kind == Kind::Simple && known.has_java_class() => return Err("it cannot be simple".into()),
        Some(Known::StackFrame) => &FRAME_FIELDS,
        Some(Known::StackTrace) => &[Role::Truncated, Role::Frames],
        Some(Known::Method) => &[Role::Type, Role::Name, Role::Descriptor],
        Some(Known::Class) => &[Role::Name],
        Some(Known::Symbol | Known::FrameType) => {
            return require(ty.kind == Kind::Simple, || "it must be simple".into());
        }
        _ => &[],
    };
    for role in needed {
        require(ty.field_named(role.name()).is_some(), || format!("readers need its field `{}`", role.name()))?;
    }
    let mut room = limits::WRITTEN_FIELDS;
    count_fields(ty, lookup, 0, &mut room)
}

/// Counts the fields, and those of the structs that they hold inline.
fn count_fields(ty: &TypeDef, lookup: Lookup<'_, '_>, depth: usize, room: &mut usize) -> Verdict {
    require(depth < limits::INLINE_DEPTH / 2, || "it contains itself inline, or its structs nest too deeply".into())?;
    *room = room
        .checked_sub(ty.fields.len())
        .ok_or_else(|| format!("it has more than {} fields", limits::WRITTEN_FIELDS))?;
    let mut held = ty.fields.iter().filter(|field| !field.pooled).filter_map(|field| lookup(&field.type_name));
    held.try_for_each(|held| count_fields(held, lookup, depth + 1, room))
}

fn check_field(owner: &TypeDef, field: &FieldDef, lookup: Lookup<'_, '_>) -> Verdict {
    require(!field.name.is_empty(), || "a field needs a name".into())?;
    let is_time = field.measures().is_some_and(Unit::is_time);
    require(!(is_time && field.name.contains('.')), || {
        "the JDK fails on a time whose field has a dot in its name".into()
    })?;
    for annotation in &field.annotations {
        check_annotation(annotation, lookup).and_then(|()| check_unit(field, annotation))?;
    }
    let held = lookup(&field.type_name);
    match (field.primitive(), held) {
        (Some(primitive), _) => {
            require(!field.pooled || primitive == Primitive::String, || "JMC rejects a pooled number".into())?;
        }
        (None, None) => return Err(format!("the type {} is not defined", field.type_name)),
        (None, Some(held)) => {
            let has_values = matches!(held.kind, Kind::Struct | Kind::Simple) && !held.fields.is_empty();
            require(has_values, || format!("{} is not a struct with fields", held.name))?;
            require(matches!(owner.kind, Kind::Event | Kind::Struct), || "it must be of a primitive type".into())?;
            let wrong = must_be_pooled(held).filter(|pooled| *pooled != field.pooled);
            require(wrong.is_none(), || {
                format!("readers need {} {}", held.name, if field.pooled { "inline" } else { "pooled" })
            })?;
        }
    }
    require(owner.kind != Kind::Simple || !(field.pooled || field.array), || "it must be a plain value".into())?;
    require(!loops_back(owner, field, lookup), || "the JDK fails if a class leads to methods".into())?;
    match expected(owner, field, held) {
        Some((false, wanted)) => Err(format!("readers need it to be {wanted}")),
        _ => Ok(()),
    }
}

/// Whether a class's field leads to methods. The JDK cuts such a loop with a null, and a method needs its class.
pub(super) fn loops_back(owner: &TypeDef, field: &FieldDef, lookup: Lookup<'_, '_>) -> bool {
    if owner.known() != Some(Known::Class) {
        return false;
    }
    let (mut seen, mut unvisited) = (HashSet::from_iter([&owner.name]), vec![&field.type_name]);
    while let Some(name) = unvisited.pop() {
        let held = lookup(name).filter(|_| seen.insert(name));
        if held.and_then(TypeDef::known) == Some(Known::Method) {
            return true;
        }
        unvisited.extend(held.iter().flat_map(|held| &held.fields).map(|field| &field.type_name));
    }
    false
}

/// `None` where readers take both.
pub(super) fn must_be_pooled(held: &TypeDef) -> Option<bool> {
    match held.known() {
        Some(known) => Some(known != Known::StackFrame),
        None => (held.kind == Kind::Simple).then_some(true),
    }
}

/// For a field that readers know by its name or place: whether it is as they expect, and what that is.
pub(super) fn expected(owner: &TypeDef, field: &FieldDef, held: Option<&TypeDef>) -> Option<(bool, &'static str)> {
    let at = |position: usize| owner.fields.get(position).is_some_and(|own| own.name == field.name);
    let refers = |known| field.pooled && !field.array && held.and_then(TypeDef::known) == Some(known);
    let wraps_text = held.is_some_and(|held| {
        held.kind == Kind::Simple && held.fields.iter().all(|only| only.is_plain(Primitive::String))
    });
    let text = (!field.array && (field.primitive() == Some(Primitive::String) || wraps_text), "a string or a Symbol");
    let (long, int) = (field.is_plain(Primitive::Long), field.is_plain(Primitive::Int));
    let role = Role::of(&field.name);

    if owner.names_type_in(field) {
        return Some((long || int, "a long or an int"));
    }
    if owner.kind == Kind::Event {
        let ticks = is_tickstamp(field.measures());
        return Some(match role? {
            Role::StartTime => (at(0) && long && ticks, "the first field, a long with contentType tickstamp"),
            Role::Duration => (at(1) && long, "the second field, right after startTime, and a long"),
            Role::EventThread => (refers(Known::Thread), "a Thread"),
            Role::StackTrace => (refers(Known::StackTrace), "a StackTrace"),
            _ => return None,
        });
    }
    Some(match (owner.known()?, role) {
        (Known::StackTrace, Some(Role::Frames)) => {
            (field.array && held.and_then(TypeDef::known) == Some(Known::StackFrame), "an array of StackFrame")
        }
        (Known::StackFrame, Some(Role::Method)) => (at(0) && refers(Known::Method), "the first field, a Method"),
        (Known::StackFrame, Some(Role::LineNumber)) => (at(1) && int, "the second field, an int"),
        (Known::StackFrame, Some(Role::BytecodeIndex)) => (at(2) && int, "the third field, an int"),
        (Known::StackFrame, Some(Role::Type)) => (at(3) && text.0, "the fourth field, a FrameType"),
        (Known::Method | Known::ClassLoader | Known::OldObject, Some(Role::Type)) => (refers(Known::Class), "a Class"),
        (Known::Class, Some(Role::ClassLoader)) => (refers(Known::ClassLoader), "a ClassLoader"),
        (Known::Class, Some(Role::Package)) => (refers(Known::Package), "a Package"),
        (Known::Thread, Some(Role::Group)) => (refers(Known::ThreadGroup), "a ThreadGroup"),
        (Known::Thread, Some(Role::JavaThreadId | Role::OsThreadId)) => (long, "a long"),
        (Known::Method | Known::Class, Some(Role::Modifiers)) => (int, "an int"),
        (_, Some(Role::Truncated | Role::Hidden | Role::Virtual)) => (field.is_plain(Primitive::Boolean), "a boolean"),
        (_, Some(Role::Name | Role::Descriptor | Role::OsName | Role::JavaName))
        | (Known::Symbol | Known::FrameType, _) => text,
        _ => (!field.array && (field.pooled || field.primitive().is_some()), "a primitive or a reference"),
    })
}

pub(super) fn check_annotation(annotation: &AnnotationDef, lookup: Lookup<'_, '_>) -> Verdict {
    let name = &annotation.type_name;
    let ty = lookup(name).filter(|ty| ty.kind == Kind::Annotation);
    let ty = ty.ok_or_else(|| format!("{name} is not defined as an annotation type"))?;
    // A type may redefine one of the JDK's annotations, but readers still ask for its elements.
    let usual = Schema::well_known().get(name).into_iter().flat_map(|usual| &usual.fields);
    for element in usual {
        require(ty.has_field_like(element), || format!("{name} lacks its usual `{}`", element.name))?;
    }
    for element in ty.fields.iter().filter(|element| !element.array) {
        require(annotation.get(&element.name).is_some(), || format!("@{name} lacks its `{}`", element.name))?;
    }
    annotation.values.iter().try_for_each(|(key, value)| {
        let item_of = key.rsplit_once('-').filter(|(_, index)| index.parse::<u32>().is_ok()).map(|(array, _)| array);
        let element = ty.field_named(item_of.unwrap_or(key)).filter(|element| element.array == item_of.is_some());
        let primitive =
            element.filter(|_| key != "class").ok_or_else(|| format!("@{name} has no `{key}`"))?.primitive();
        require(primitive.is_some_and(|primitive| primitive.accepts(value)), || {
            format!("{value:?} does not fit `{key}` of @{name}")
        })
    })
}

pub(super) fn check_unit(field: &FieldDef, annotation: &AnnotationDef) -> Verdict {
    let name = annotation.type_name.as_str();
    let alone = Unit::from_values(|wanted| (wanted == name).then(|| annotation.get("value")));
    let primitive = field.primitive().filter(|_| !field.array);
    match name {
        Annotation::TIMESPAN | Annotation::TIMESTAMP => {
            let known = alone.is_some_and(|unit| unit != Unit::Timestamp(TimestampUnit::EpochNanos));
            require(known, || format!("the JDK does not know the unit of @{name}"))?;
            require(primitive.is_some_and(Primitive::is_integer), || format!("@{name} needs an integer"))
        }
        Annotation::UNSIGNED => require(!field.array, || format!("the JDK fails on @{name} arrays")),
        _ => require(alone.is_none() || primitive.is_some_and(Primitive::is_number), || {
            format!("@{name} needs a number")
        }),
    }
}

//! Finds what a path such as `stackTrace.topFrame.lineNumber` means in an event type.

use foldhash::HashSet;
use jfr_core::limits;
use jfr_core::model::names::is_active_setting;
use jfr_core::model::{Annotation, Field, Known, Metadata, Primitive, Role, Type, TypeKind, Unit};

use crate::query::cell::Family;
use crate::query::shape::Shape;

/// How a path's value is read from an event.
#[derive(Debug, Clone, Default)]
pub enum Access {
    #[default]
    Absent,
    TypeName,
    TypeLabel,
    EndTime,
    /// The event's field with this index, and the way on from its value.
    Field(usize, Vec<Step>),
}

#[derive(Debug, Clone, Copy)]
pub enum Step {
    Field(usize),
    /// The innermost such frame of a stack.
    Frame(Top),
    /// The label of the event type with this id.
    TypeLabel,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Top {
    Any,
    /// One that is not of the JDK's core.
    Application,
    /// One that is not a constructor.
    NotInit,
}

pub const TOPS: [(&str, Top); 3] =
    [("topFrame", Top::Any), ("topApplicationFrame", Top::Application), ("topNotInitFrame", Top::NotInit)];

/// What every event has beside its fields.
const IMPLIED: [&str; 4] = ["eventType.name", "eventType.label", "endTime", "thread"];

/// Why a path has no value in a type.
#[derive(Debug, Clone)]
pub struct Dead {
    /// Where in the path the name stands that is unknown. At its end, the path leads to a struct and no further.
    pub at: usize,
    /// The names that could stand there.
    pub choices: Vec<String>,
}

/// Whether values of the type are shown by a name, and not by their fields.
fn is_named(ty: &Type) -> bool {
    ty.known().is_some_and(Known::has_java_class)
}

/// The type that a field's values stand for, and whether there is a list of them.
fn value_type<'a>(metadata: &'a Metadata, field: &'a Field) -> (&'a Type, bool) {
    let (mut ty, mut is_list) = (&metadata[field.ty()], field.is_array());
    for _ in 0..limits::INLINE_DEPTH {
        let Some(only) = ty.fields().first().filter(|_| ty.is_simple()) else { break };
        (ty, is_list) = (&metadata[only.ty()], is_list || only.is_array());
    }
    (ty, is_list)
}

fn is_struct(ty: &Type) -> bool {
    !ty.fields().is_empty() && !is_named(ty) && !ty.is_simple()
}

pub fn resolve(metadata: &Metadata, event: &Type, path: &str) -> Result<(Access, Shape), Dead> {
    let first = path.split('.').next().unwrap_or_default();
    if event.field(first).is_some() {
        return follow(metadata, event, path);
    }
    // With the name of an event type before it, a path has a value only in that type.
    let own =
        [event.name(), event.simple_name()].into_iter().find_map(|name| path.strip_prefix(name)?.strip_prefix('.'));
    let rest = own.unwrap_or(path);
    let thread = event.field_in(Role::SampledThread).or(event.field_in(Role::EventThread));
    let found = match (rest, thread.filter(|_| event.field("thread").is_none())) {
        ("eventType.name", _) => Ok((Access::TypeName, Shape::of(Family::Text, "Event Type"))),
        ("eventType.label", _) => Ok((Access::TypeLabel, Shape::of(Family::Text, "Event Type"))),
        ("endTime", _) if event.field(rest).is_none() => Ok((Access::EndTime, Shape::of(Family::Time, "End Time"))),
        (_, Some(thread)) if rest == "thread" || rest.starts_with("thread.") => {
            let real = rest.replacen("thread", thread.name(), 1);
            let shift = |dead: Dead| Dead { at: (dead.at + rest.len()).saturating_sub(real.len()), ..dead };
            follow(metadata, event, &real).map_err(shift)
        }
        _ => follow(metadata, event, rest),
    };
    found.map_err(|dead| Dead { at: dead.at + path.len() - rest.len(), ..dead })
}

fn follow(metadata: &Metadata, event: &Type, path: &str) -> Result<(Access, Shape), Dead> {
    let (mut ty, mut lists, mut at) = (event, 0, 0);
    let (mut steps, mut last) = (Vec::new(), None);
    for name in path.split('.') {
        let frames = ty.field_in(Role::Frames).filter(|_| ty.known() == Some(Known::StackTrace));
        let top = TOPS.iter().find(|(known, _)| *known == name).zip(frames);
        let (field, step) = match (ty.field(name), top) {
            (Some(field), _) => (field, Step::Field(field.index())),
            (_, Some(((_, top), frames))) => (frames, Step::Frame(*top)),
            _ => return Err(Dead { at, choices: choices(ty) }),
        };
        let (next, is_list) = value_type(metadata, field);
        lists += usize::from(is_list && matches!(step, Step::Field(_)));
        // Lists of lists could multiply without bound, and reading a path recurses.
        if lists > 1 || steps.len() > limits::INLINE_DEPTH {
            return Err(Dead { at, choices: Vec::new() });
        }
        (ty, last, at) = (next, Some(field), at + name.len() + 1);
        steps.push(step);
    }
    let (Some(field), Some(&Step::Field(first)), false) = (last, steps.first(), is_struct(ty)) else {
        return Err(Dead { at: path.len(), choices: choices(ty) });
    };
    let mut shape = shape(field, ty, label(metadata, field, event.field_in(Role::Duration).is_some()));
    if lists > 0 {
        shape.families = vec![Family::List];
    }
    if path == "id" && is_active_setting(event.name()) {
        steps.push(Step::TypeLabel);
        shape = Shape::of(Family::Text, "Event Type");
    }
    Ok((Access::Field(first, steps.split_off(1)), shape))
}

fn choices(ty: &Type) -> Vec<String> {
    let tops = TOPS.iter().map(|(name, _)| *name).filter(|_| ty.known() == Some(Known::StackTrace));
    let implied = IMPLIED.into_iter().filter(|_| ty.is_event());
    ty.fields().iter().map(Field::name).chain(tops).chain(implied).map(String::from).collect()
}

fn shape(field: &Field, ty: &Type, label: &str) -> Shape {
    let family = match (ty.kind(), field.unit()) {
        (TypeKind::Primitive(primitive), Some(Unit::Timestamp(_))) if primitive.is_integer() => Family::Time,
        (TypeKind::Primitive(primitive), Some(Unit::Timespan(_))) if primitive.is_integer() => Family::Span,
        (TypeKind::Primitive(primitive), _) if primitive.is_number() => Family::Number,
        (TypeKind::Primitive(Primitive::Boolean), _) => Family::Bool,
        _ if ty.known() == Some(Known::StackTrace) => Family::List,
        _ => Family::Text,
    };
    let unit = field.unit().filter(|unit| family == Family::Number && !unit.is_time());
    Shape { unit, is_single: ty.kind() == TypeKind::Primitive(Primitive::Float), ..Shape::of(family, label) }
}

/// The heading that `jfr view` gives a field.
fn label<'a>(metadata: &Metadata, field: &'a Field, has_duration: bool) -> &'a str {
    match (field.annotation(Annotation::LABEL).and_then(Annotation::value), field.name()) {
        _ if metadata[field.ty()].known() == Some(Known::StackFrame) => "Method",
        (None, name) => name,
        (_, "gcId") => "GC ID",
        (_, "compilerId") => "Compiler ID",
        (_, "startTime") if !has_duration => "Time",
        (Some(label), _) => label,
    }
}

/// The paths that `*` stands for, with their headings: each field, or the fields of the struct in it.
pub fn wildcard(metadata: &Metadata, event: &Type, each_struct_once: bool) -> Vec<(String, String)> {
    let (mut paths, mut seen) = (Vec::new(), HashSet::default());
    for field in event.fields() {
        let (outer, (ty, _)) =
            (label(metadata, field, event.field_in(Role::Duration).is_some()), value_type(metadata, field));
        if !is_struct(ty) {
            paths.push((field.name().into(), outer.into()));
        } else if seen.insert(ty.index()) || !each_struct_once {
            let inner = |inner: &Field| {
                (format!("{}.{}", field.name(), inner.name()), format!("{outer} : {}", label(metadata, inner, false)))
            };
            paths.extend(ty.fields().iter().map(inner));
        }
        if paths.len() > MOST_COLUMNS {
            break;
        }
    }
    paths
}

/// Of `*`.
pub const MOST_COLUMNS: usize = 4096;

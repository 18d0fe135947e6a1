//! Turns a recording's types into ones that every reader accepts, changing as little as it can.

use foldhash::{HashMap, HashSet};

use super::check::{self, FRAME_FIELDS, is_tickstamp};
use super::wording::{self, Reword};
use super::{AnnotationDef, FieldDef, Kind, Schema, SettingDef, TypeDef};
use crate::model::{Annotation, Known, Metadata, Primitive, Role, Type, TypeKind, Unit, names};

/// Real damage settles in two or three. What has not by then is refused when it is registered.
const ROUNDS: usize = 16;

pub(crate) struct Mended {
    /// By type index; none for primitives and for types beyond mending.
    pub types: Vec<Option<TypeDef>>,
}

impl Mended {
    pub fn new(metadata: &Metadata, reword: Reword<'_>) -> Self {
        let mut types: Vec<Option<TypeDef>> = metadata.types().iter().map(|ty| define(metadata, ty, reword)).collect();
        // Fields find their types by name, so only event types may share one.
        let mut names = HashSet::default();
        for ty in &mut types {
            ty.take_if(|ty| ty.kind != Kind::Event && !names.insert(ty.name.clone()));
        }
        for ty in types.iter_mut().flatten() {
            mend_layout(ty);
        }
        revise(&mut types, |ty, lookup| {
            mend_members(ty, lookup);
            true
        });
        // Leaving a type out leaves out the fields that hold it, which may undo their own type.
        let mut rounds = 0..ROUNDS;
        while rounds.next().is_some()
            && revise(&mut types, |ty, lookup| {
                ty.fields.retain(|field| check::is_defined(&field.type_name, lookup));
                mend_annotations(ty, lookup);
                check::check(ty, lookup).is_ok()
            })
        {}
        Self { types }
    }

    /// The name that a field of `ty` has after mending. `nth` is its position, which tells namesakes apart.
    pub fn field_name(ty: &Type, nth: usize, reword: Reword<'_>) -> String {
        let name = ty.fields()[nth].name();
        let first = ty.fields()[..nth.min(crate::limits::WRITTEN_FIELDS)].iter().all(|earlier| earlier.name() != name);
        // The JDK takes an event's first field for its start, whatever its name.
        if nth == 0 && ty.is_event() && ty.field_in(Role::StartTime).is_none() && is_tickstamp(ty.fields()[0].unit()) {
            return Role::StartTime.name().into();
        }
        let reworded = wording::field_name(ty, &ty.fields()[nth], reword);
        let name = reworded.as_deref().unwrap_or(name);
        let name =
            if ty.fields()[nth].unit().is_some_and(Unit::is_time) { name.replace('.', "_") } else { name.into() };
        if first && reworded.is_none() && !name.is_empty() { name } else { format!("{name}_{nth}") }
    }
}

/// Applies `keep` to each type, against the types as they were. Returns whether one was left out.
fn revise(types: &mut [Option<TypeDef>], keep: impl Fn(&mut TypeDef, check::Lookup<'_, '_>) -> bool) -> bool {
    let held = types.iter().flatten().filter(|ty| ty.kind != Kind::Event);
    let before: HashMap<String, TypeDef> = held.map(|ty| (ty.name.clone(), ty.clone())).collect();
    let lookup = |name: &str| before.get(name).or_else(|| Schema::well_known().get(name));
    types.iter_mut().fold(false, |dropped, ty| ty.take_if(|ty| !keep(ty, &lookup)).is_some() | dropped)
}

fn define(metadata: &Metadata, ty: &Type, reword: Reword<'_>) -> Option<TypeDef> {
    let wraps_primitive = matches!(ty.fields(), [only] if only.primitive().is_some());
    let usual = Schema::well_known().get(ty.name()).map(|usual| usual.kind);
    let kind = match ty.kind() {
        TypeKind::Primitive(_) | TypeKind::Undeclared => return None,
        _ if usual == Some(Kind::Annotation) => Kind::Annotation,
        TypeKind::Event => Kind::Event,
        TypeKind::Annotation => Kind::Annotation,
        TypeKind::Setting => Kind::Setting,
        TypeKind::Struct if wraps_primitive && ty.known().is_some_and(Known::has_java_class) => Kind::Struct,
        TypeKind::Struct
            if wraps_primitive && (ty.is_simple() || matches!(ty.known(), Some(Known::Symbol | Known::FrameType))) =>
        {
            Kind::Simple
        }
        TypeKind::Struct if ty.is_simple() || !(ty.is_readable() || ty.fields().is_empty()) => return None,
        TypeKind::Struct => Kind::Struct,
    };
    let type_name = |ty: &Type| type_name(ty, reword);
    let text = |text: &str| wording::text(ty, text, reword).unwrap_or_else(|| text.into());
    let annotations = |annotations: &[Annotation]| {
        let renamed = |annotation: &Annotation| {
            let held = &metadata[annotation.ty()];
            let value = |value| if wording::is_prose(held) { text(value) } else { value.into() };
            let values = annotation.values().map(|(key, own)| (key.into(), value(own))).collect();
            AnnotationDef { type_name: type_name(held), values }
        };
        annotations.iter().map(renamed).collect()
    };
    let fields = ty.fields().iter().map(|field| FieldDef {
        pooled: field.is_pooled(),
        array: field.is_array(),
        annotations: annotations(field.annotations()),
        ..FieldDef::inline(Mended::field_name(ty, field.index(), reword), type_name(&metadata[field.ty()]))
    });
    let settings = ty.settings().iter().filter(|_| kind == Kind::Event).map(|setting| SettingDef {
        name: text(&setting.name),
        type_name: type_name(&metadata[setting.ty]),
        default_value: setting.default_value.as_deref().map(text),
        annotations: annotations(&setting.annotations),
    });
    Some(TypeDef {
        id: Some(ty.id()).filter(|id| kind == Kind::Event && check::is_writable(*id)),
        fields: fields.collect(),
        settings: settings.collect(),
        annotations: annotations(ty.annotations()),
        ..TypeDef::new(kind, type_name(ty))
    })
}

/// With `_` for what no Java name may hold, and after a well-known struct's name on another kind of type.
fn type_name(ty: &Type, reword: Reword<'_>) -> String {
    let part = |part: &str| {
        let mut part: String = part.chars().map(|c| if names::continues_identifier(c) { c } else { '_' }).collect();
        while !names::is_identifier(&part) || (ty.is_event() && names::is_keyword(&part)) {
            part.insert(0, '_');
        }
        part
    };
    let is_impostor = ty.known().is_some() && !matches!(ty.kind(), TypeKind::Struct);
    let reworded = wording::text(ty, ty.name(), reword);
    reworded.as_deref().unwrap_or(ty.name()).split('.').map(part).collect::<Vec<_>>().join(".")
        + if is_impostor { "_" } else { "" }
}

/// Gives the types that readers know by name the fields that they look for, in their places.
fn mend_layout(ty: &mut TypeDef) {
    let usual = |known: Known| Schema::well_known().get(known.name());
    match (ty.kind, ty.known()) {
        (Kind::Event, _) => {
            ty.put_times_first();
            if let Some(start) = ty
                .fields
                .first_mut()
                .filter(|first| first.name == Role::StartTime.name() && !is_tickstamp(first.measures()))
            {
                start.annotations = FieldDef::start_time().annotations;
            }
        }
        (Kind::Annotation, _) => {
            if let Some(usual) = Schema::well_known().get(&ty.name) {
                ty.fields.retain(|own| usual.has_field_like(own));
                if ty.fields.len() != usual.fields.len() {
                    ty.fields.clone_from(&usual.fields);
                }
            }
        }
        (_, Some(Known::StackFrame)) => {
            let missing = usual(Known::StackFrame)
                .into_iter()
                .flat_map(|usual| &usual.fields)
                .filter(|field| ty.field_named(&field.name).is_none());
            ty.fields.extend(missing.cloned().collect::<Vec<_>>());
            ty.put_first(&FRAME_FIELDS);
        }
        _ => {}
    }
}

fn mend_members(ty: &mut TypeDef, lookup: check::Lookup<'_, '_>) {
    let is_as_expected = |ty: &TypeDef, field: &FieldDef| {
        check::expected(ty, field, lookup(&field.type_name)).is_none_or(|(as_expected, _)| as_expected)
    };
    ty.fields = ty.fields.iter().filter(|field| !check::loops_back(ty, field, lookup)).cloned().collect();
    for nth in 0..ty.fields.len() {
        let held = lookup(&ty.fields[nth].type_name);
        let field = &mut ty.fields[nth];
        field.pooled = match field.primitive() {
            Some(primitive) => field.pooled && primitive == Primitive::String,
            None => held.and_then(check::must_be_pooled).unwrap_or(field.pooled),
        };
        // A well-known number of another width gets the width that readers expect.
        if field.primitive().is_some_and(Primitive::is_integer) && !is_as_expected(ty, &ty.fields[nth]) {
            let resized = [Primitive::Long, Primitive::Int]
                .map(|width| FieldDef { type_name: width.name().into(), ..ty.fields[nth].clone() });
            if let Some(resized) = resized.into_iter().find(|resized| is_as_expected(ty, resized)) {
                ty.fields[nth] = resized;
            }
        }
    }
    // Under another name, a field that is not what readers take it for does no harm.
    for nth in (0..ty.fields.len()).rev() {
        if !is_as_expected(ty, &ty.fields[nth]) {
            ty.fields[nth].name.push('_');
        }
    }
    ty.fields.retain(|field| lookup(&field.type_name).is_none_or(|held| !held.fields.is_empty()));
}

fn mend_annotations(ty: &mut TypeDef, lookup: check::Lookup<'_, '_>) {
    let mend = |annotation: &mut AnnotationDef| {
        let ty = lookup(&annotation.type_name);
        let declared = |key: &str| ty.is_some_and(|ty| ty.field_named(key.split('-').next().unwrap_or(key)).is_some());
        annotation.values.retain(|(key, _)| declared(key));
        check::check_annotation(annotation, lookup).is_ok()
    };
    ty.annotations.retain_mut(mend);
    ty.settings.retain(|setting| check::is_defined(&setting.type_name, lookup));
    ty.settings.iter_mut().for_each(|setting| setting.annotations.retain_mut(mend));
    for field in &mut ty.fields {
        let mut annotations = std::mem::take(&mut field.annotations);
        annotations.retain_mut(|annotation| mend(annotation) && check::check_unit(field, annotation).is_ok());
        field.annotations = annotations;
    }
}

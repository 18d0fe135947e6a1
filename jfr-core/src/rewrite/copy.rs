//! Copies values of one chunk into the writer's encoder one by one, and mends them.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;

use super::Replacement;
use super::compile::Link;
use super::digest::is_word;
use super::plan::Plan;
use crate::model::{
    ChunkOffset, Clock, ConstantId, Field, Known, Role, TimespanUnit, TimestampUnit, TypeId, Unit, names,
    parameter_types,
};
use crate::read::{Array, ClassLoader, Stored};
use crate::write::{Constant, Encoder, FieldInfo, Holds, Open, Scalar, in_field, refusal};
use crate::{Chunk, Event, Object, Result, Text, Value, limits};

/// What async-profiler writes where it knows no descriptor.
const NO_DESCRIPTOR: &str = "()L;";

const NO_METHOD: &str = "unknown";
const NO_FRAME_TYPE: &str = "Unknown";

/// The texts that a rewrite puts where readers need one and the input has none that they can use.
pub const STAND_INS: [&str; 3] = [NO_DESCRIPTOR, NO_METHOD, NO_FRAME_TYPE];

/// Constants whose ids matter. Held here, by serial, they are never interned twice.
#[derive(Default)]
pub(super) struct Identities {
    /// `jfr print` shows a class loader's id, so loaders also keep the one that they had.
    loaders: HashMap<u64, Constant>,
    /// `jfr view` groups by a class's id. Methods and words keep theirs so that what refers to them needs no change.
    code: HashMap<u64, Constant>,
}

impl Identities {
    /// Only a program that makes classes without end has more. They are forgotten then, so that memory stays flat.
    const CODE: usize = 200_000;
}

pub(super) struct Copier<'a> {
    pub mended: BTreeMap<&'static str, u64>,
    /// References to nothing, which became null.
    pub dangling: u64,
    clock: Clock,
    chunk: &'a Chunk,
    plan: &'a Plan,
    identities: &'a mut Identities,
    /// By type index and position: what a constant became, and for which field, as an edit may treat fields differently.
    copied: Vec<Vec<Option<(Constant, usize)>>>,
    /// The constants that are being copied, outermost first.
    open: Vec<ChunkOffset>,
    /// A loop is cut where it closes, so what lies on one depends on where it was entered and cannot be reused.
    cuts: usize,
    /// What may be spent on that before it is reused all the same.
    patience: usize,
    /// Where the event lies that is being copied, unless it is a constant.
    current: Option<Range<usize>>,
    /// The fields of the structs that are being copied.
    stack: Vec<Stored<'a>>,
}

impl<'a> Copier<'a> {
    pub fn new(chunk: &'a Chunk, plan: &'a Plan, clock: Clock, identities: &'a mut Identities) -> Self {
        let mut mended = BTreeMap::new();
        if chunk.header().ticks_per_second <= 0 {
            mended.insert("a chunk's clock has no frequency, so its ticks were taken for nanoseconds", 1);
        }
        if identities.code.len() > Identities::CODE {
            identities.code.clear();
        }
        let (copied, patience) = (vec![Vec::new(); chunk.metadata().types().len()], chunk.bytes().len());
        let (open, cuts, current, stack) = Default::default();
        Self { mended, dangling: 0, clock, chunk, plan, identities, copied, open, cuts, patience, current, stack }
    }

    pub fn event(&mut self, encoder: &mut Encoder<'_>, event: &Event<'a>) -> Result<()> {
        self.begin(Some(event.record().start.get()..event.record().end.get()));
        let mut open = encoder.begin(&encoder.types[self.plan.target(event.ty()).unwrap_or(0)], false)?;
        self.fields(encoder, &mut open, **event)?;
        encoder.end(open, true)
    }

    /// Writes only the field of a link, as it refers to one constant.
    pub fn linked(&mut self, encoder: &mut Encoder<'_>, link: &Link, id: ConstantId) -> Result<()> {
        self.begin(None);
        let owner = &self.chunk.metadata()[link.owner];
        let to = &encoder.types[self.plan.target(owner).ok_or_else(|| refusal("its type is left out"))?];
        self.stored(
            encoder,
            &owner.fields()[link.position],
            &to.fields[link.position],
            Stored::Reference(link.pool, id),
        )
    }

    fn begin(&mut self, current: Option<Range<usize>>) {
        self.open.clear();
        self.stack.clear();
        self.current = current;
    }

    fn mend(&mut self, what: &'static str) {
        *self.mended.entry(what).or_default() += 1;
    }

    fn fields<'t>(&mut self, encoder: &mut Encoder<'t>, open: &mut Open<'t>, object: Object<'a>) -> Result<()> {
        let form = self.plan.shape.forms[object.ty().index().get()].as_ref();
        let form = form.filter(|_| self.plan.target(object.ty()) == Some(open.ty.index));
        let form = form.ok_or_else(|| refusal("two types share its type's name"))?;
        let is_class = open.ty.known == Some(Known::Class);
        let base = self.stack.len();
        self.stack.extend(object.stored_fields());
        for (position, source) in form.sources.iter().enumerate() {
            let to = encoder.begin_field(open, position);
            let copied = match *source {
                None => self.absent(encoder, to),
                Some(_) if is_class && to.role == Some(Role::Package) && self.lies_outside_package(object) => {
                    self.mend("a class lost a package that it was not in");
                    self.absent(encoder, to)
                }
                Some(source) => self.stored(encoder, &object.ty().fields()[source], to, self.stack[base + source]),
            };
            copied.map_err(|error| in_field(error, to))?;
            encoder.end_field(to);
        }
        self.stack.truncate(base);
        Ok(())
    }

    #[inline]
    fn stored(&mut self, encoder: &mut Encoder<'_>, from: &'a Field, to: &FieldInfo, stored: Stored<'a>) -> Result<()> {
        let (ty, id) = match stored {
            Stored::Value(value) => return self.value(encoder, from, to, value),
            Stored::Reference(ty, id) => (ty, id),
        };
        let pool = &self.chunk.pools()[ty];
        let Some(position) = pool.position(id) else {
            self.dangling += u64::from(id.0 != 0);
            return self.absent(encoder, to);
        };
        let asker = if self.chunk.metadata()[ty].is_simple() { from.serial() } else { 0 };
        if let Some(Some((constant, _))) =
            self.copied[ty.get()].get(position).filter(|known| known.as_ref().is_some_and(|known| known.1 == asker))
        {
            encoder.reference(constant.clone());
            return Ok(());
        }
        let (cuts, references) = (self.cuts, encoder.scratch.references.len());
        // Events need no change if their strings, states and the like keep their ids.
        let held = &self.chunk.metadata()[ty];
        let is_word = is_word(held);
        let wishes = (is_word || held.fields().is_empty()) && (id.0 != 0 || to.required);
        encoder.scratch.wish = wishes.then_some(id.0);
        self.value(encoder, from, to, self.chunk.constant(ty, id))?;
        encoder.scratch.wish = None;
        if is_word && let Some(constant) = encoder.scratch.references.get(references) {
            self.identities.code.insert(constant.serial, constant.clone());
        }
        self.patience = self.patience.saturating_sub(usize::from(cuts != self.cuts));
        if let (Holds::Pooled(_), Some(constant)) = (to.holds, encoder.scratch.references.get(references))
            && (cuts == self.cuts || self.patience == 0)
        {
            self.copied[ty.get()].resize(pool.constants().len(), None);
            self.copied[ty.get()][position] = Some((constant.clone(), asker));
        }
        Ok(())
    }

    #[inline]
    fn value(&mut self, encoder: &mut Encoder<'_>, from: &'a Field, to: &FieldInfo, value: Value<'a>) -> Result<()> {
        match value {
            Value::Null => self.absent(encoder, to),
            Value::Object(object) => self.object(encoder, to, object),
            Value::Array(array) => self.array(encoder, to, array),
            _ => match self.replace(from, value) {
                None => self.scalar(encoder, from, to, value),
                Some(Replacement::Null) => self.absent(encoder, to),
                Some(Replacement::Integer(number)) if value.as_text().is_some() => {
                    self.text(encoder, to, number.to_string().as_str().into())
                }
                Some(Replacement::Integer(number)) => self.scalar(encoder, from, to, Value::Long(number)),
                Some(Replacement::Text(text)) => self.text(encoder, to, text.as_str().into()),
            },
        }
    }

    fn object(&mut self, encoder: &mut Encoder<'_>, to: &FieldInfo, object: Object<'a>) -> Result<()> {
        let loader = ClassLoader::of(Value::Object(object));
        if loader.is_some_and(|loader| loader.name().is_none() && loader.class().is_none()) {
            self.mend("a class loader without a name or a type became null");
            return self.absent(encoder, to);
        }
        if object.id().is_some() && (self.open.contains(&object.offset()) || self.open.len() >= limits::WRITTEN_DEPTH) {
            self.cuts += 1;
            self.mend("a loop or an endless chain of constants was cut with a null, as the JDK shows it");
            return self.absent(encoder, to);
        }
        let mut open = encoder.begin_in(to)?;
        let depth = self.open.len();
        self.open.extend(object.id().map(|_| object.offset()));
        self.fields(encoder, &mut open, object)?;
        self.open.truncate(depth);
        let id = object.id().map(|id| id.0);
        let (held, wish) = match open.ty.known.filter(|_| matches!(to.holds, Holds::Pooled(_))) {
            Some(Known::ClassLoader) => (&mut self.identities.loaders, id),
            Some(Known::Method | Known::Class) => (&mut self.identities.code, id),
            // Virtual threads are too many to hold.
            Some(Known::Thread) => return encoder.intern(open, true, id).map(|thread| encoder.reference(thread)),
            _ => return encoder.end(open, true),
        };
        let constant = encoder.intern(open, true, wish)?;
        encoder.reference(held.entry(constant.serial).or_insert(constant).clone());
        Ok(())
    }

    fn array(&mut self, encoder: &mut Encoder<'_>, to: &FieldInfo, array: Array<'a>) -> Result<()> {
        let mut open = encoder.begin_array(to)?;
        if to.frames {
            for frame in array.iter().filter_map(|frame| frame.as_object()) {
                self.object(encoder, to, frame)?;
                open.len += 1;
            }
        } else if !array.is_empty() {
            self.mend("an array was emptied, since `jfr print` fails on one with elements");
        }
        encoder.end_array(to, open)
    }

    /// Null where readers allow it, and otherwise a mark that says the value is unknown.
    fn absent(&mut self, encoder: &mut Encoder<'_>, to: &FieldInfo) -> Result<()> {
        let is_struct = matches!(to.holds, Holds::Pooled(held) if matches!(encoder.types[held].known, Some(Known::Method | Known::Class)));
        let (what, mark) = match to.role.filter(|_| to.required) {
            None => return encoder.omitted(to, true),
            Some(role) if is_struct => {
                self.mend(if role == Role::Method {
                    "a frame's missing method became `unknown`"
                } else {
                    "a method's missing class got an empty name"
                });
                return unknown(encoder, to);
            }
            Some(Role::Descriptor) => ("a missing or malformed descriptor became `()L;`", NO_DESCRIPTOR),
            Some(Role::Type) => ("a frame's missing type became `Unknown`", NO_FRAME_TYPE),
            Some(_) => ("a class's missing name became empty", ""),
        };
        self.mend(what);
        encoder.scalar(to, Scalar::Text(mark))
    }

    #[inline]
    fn scalar(&mut self, encoder: &mut Encoder<'_>, from: &Field, to: &FieldInfo, value: Value<'_>) -> Result<()> {
        let scalar = match (value, value.as_integer_of(from)) {
            (Value::String(text), _) => return self.text(encoder, to, text),
            (Value::Boolean(value), _) => Scalar::Boolean(value),
            (Value::Char(unit), _) => Scalar::Char(unit.into()),
            (_, None) => Scalar::Real(value.as_f64().unwrap_or_default()),
            (_, Some(id)) if to.names_type => Scalar::Unsigned(
                self.plan.new_id(TypeId(id as u64)).ok_or_else(|| refusal("it names no event type"))?.0,
            ),
            (_, Some(number)) => match (to.unit, from.unit()) {
                (Some(Unit::Timestamp(TimestampUnit::Ticks)), read) => {
                    let unit = if let Some(Unit::Timestamp(unit)) = read { unit } else { TimestampUnit::Ticks };
                    self.clock.timestamp(number, unit).map_or(Scalar::Null, Scalar::Timestamp)
                }
                (Some(Unit::Timespan(unit @ TimespanUnit::Ticks)), _) => {
                    self.clock.timespan(number, unit).map_or(Scalar::Null, Scalar::Timespan)
                }
                _ if encoder.is_unsigned(to) => Scalar::Unsigned(value.as_u64().unwrap_or_default()),
                _ => Scalar::Signed(value.as_i64().unwrap_or_default()),
            },
        };
        encoder.scalar(to, scalar)
    }

    fn text(&mut self, encoder: &mut Encoder<'_>, to: &FieldInfo, text: Text<'_>) -> Result<()> {
        let decoded = text.to_str();
        match to.role.filter(|_| to.required) {
            Some(Role::Descriptor) if parameter_types(&decoded).is_none() => self.absent(encoder, to),
            Some(Role::Name) if names::is_false_array(&decoded) => {
                self.mend("a class that is no array lost the brackets around its name");
                encoder.scalar(to, Scalar::Text(decoded.trim_start_matches('[').trim_end_matches(']')))
            }
            _ => {
                let is_lossy = !text.is_bytes() && decoded.contains(char::REPLACEMENT_CHARACTER);
                let units = is_lossy.then(|| text.to_utf16());
                let scalar = units.as_deref().map_or(Scalar::Text(&decoded), Scalar::Chars);
                if self.is_pooled(text) { encoder.pooled_text(to, scalar) } else { encoder.scalar(to, scalar) }
            }
        }
    }

    /// A string that its writer found worth pooling lies outside of the event.
    fn is_pooled(&self, text: Text<'_>) -> bool {
        let Some(current) = &self.current else { return true };
        let offset = |ascii: &[u8]| ascii.as_ptr().addr().wrapping_sub(self.chunk.bytes().as_ptr().addr());
        text.as_ascii().map(offset).is_some_and(|at| at < self.chunk.bytes().len() && !current.contains(&at))
    }

    fn replace(&self, field: &Field, value: Value<'_>) -> Option<Replacement> {
        self.plan.shape.replacers[field.serial()].as_ref()?(value)
    }

    /// By the names that are written.
    fn lies_outside_package(&self, class: Object<'a>) -> bool {
        let name = |object: Object<'a>| {
            let field = object.ty().field_in(Role::Name)?;
            let value = Some(object.value(field)).filter(|value| !value.is_null())?;
            match self.replace(field, value) {
                None => Some(value.as_text()?.to_str()),
                Some(Replacement::Text(text)) => Some(text.into()),
                Some(Replacement::Integer(number)) => Some(number.to_string().into()),
                Some(Replacement::Null) => None,
            }
        };
        let Some(package) = class.get_role(Role::Package).as_object().and_then(name) else { return false };
        let name = name(class).unwrap_or_default();
        names::is_false_array(&name) || names::is_outside_package(&name, &package)
    }
}

/// A method or a class that says it is not known.
fn unknown(encoder: &mut Encoder<'_>, to: &FieldInfo) -> Result<()> {
    let mut open = encoder.begin_in(to)?;
    for position in 0..open.ty.fields.len() {
        let is_method = open.ty.known == Some(Known::Method);
        let field = encoder.begin_field(&mut open, position);
        match field.role {
            Some(Role::Type) if is_method => unknown(encoder, field),
            Some(Role::Descriptor) if is_method => encoder.scalar(field, Scalar::Text(NO_DESCRIPTOR)),
            Some(Role::Name) => encoder.scalar(field, Scalar::Text(if is_method { NO_METHOD } else { "" })),
            _ => encoder.omitted(field, true),
        }?;
    }
    encoder.end(open, true)
}

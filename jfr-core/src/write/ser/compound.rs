//! Structs, maps and sequences.

use serde::ser::{self, Serialize};

use super::{Serializer, Target};
use crate::model::{Timespan, Timestamp, names};
use crate::write::datum::Scalar;
use crate::write::encoder::{Open, OpenArray, in_field, refusal};
use crate::write::{Encoder, FieldInfo, Holds};
use crate::{Error, Result};

pub(super) struct Members<'e, 't> {
    outer: Serializer<'e, 't>,
    state: State<'t>,
    /// Whether numbers may be left out.
    defaults: bool,
    /// In a map, the field that the last key named.
    keyed: Option<usize>,
}

enum State<'t> {
    Fields(Open<'t>),
    /// The standard library writes its times as seconds and nanoseconds.
    Time {
        is_point: bool,
        nanos: i128,
    },
}

impl<'e, 't> Members<'e, 't> {
    #[inline(always)]
    pub fn begin(outer: Serializer<'e, 't>, name: &str, is_map: bool) -> Result<Self> {
        let state = match outer.target {
            Target::Root(ty, ref constant) => State::Fields(outer.encoder.begin(ty, constant.is_some())?),
            Target::Field(field) if field.array => return Err(refusal("expected an array, found a struct")),
            Target::Field(FieldInfo { holds: Holds::Primitive(_), .. })
                if matches!(name, "Duration" | "SystemTime") =>
            {
                State::Time { is_point: name == "SystemTime", nanos: 0 }
            }
            Target::Field(field) | Target::Element(field) => State::Fields(outer.encoder.begin_in(field)?),
            Target::Part(_) => return Err(refusal("a key must be text")),
        };
        Ok(Self { defaults: is_map || outer.lenient, outer, state, keyed: None })
    }

    #[inline(always)]
    fn value(&mut self, position: Option<usize>, value: &(impl Serialize + ?Sized)) -> Result<()> {
        let (State::Fields(open), Some(position)) = (&mut self.state, position) else { return Ok(()) };
        let Serializer { encoder, lenient, .. } = &mut self.outer;
        let field = encoder.begin_field(open, position);
        let serializer = Serializer { encoder, target: Target::Field(field), lenient: *lenient, time: None };
        value.serialize(serializer).map_err(|error| in_field(error, field))?;
        encoder.end_field(field);
        Ok(())
    }

    fn part(
        &mut self,
        value: &(impl Serialize + ?Sized),
        take: &mut dyn FnMut(Scalar<'_>) -> Result<()>,
    ) -> Result<()> {
        value.serialize(Serializer {
            encoder: self.outer.encoder,
            target: Target::Part(take),
            lenient: false,
            time: None,
        })
    }

    #[inline(always)]
    fn finish(self) -> Result<()> {
        let Self { outer, state, defaults, .. } = self;
        match (state, outer.target) {
            (State::Fields(open), Target::Root(_, Some(constant))) => {
                outer.encoder.intern(open, defaults, None).map(|made| *constant = Some(made))
            }
            (State::Fields(open), _) => outer.encoder.end(open, defaults),
            (State::Time { is_point: true, nanos }, target) => {
                Serializer { target, ..outer }.scalar(Scalar::Timestamp(Timestamp::from_nanos(nanos)))
            }
            (State::Time { nanos, .. }, target) => {
                Serializer { target, ..outer }.scalar(Scalar::Timespan(Timespan::from_nanos(nanos)))
            }
        }
    }
}

/// Fields mostly come in their type's order, so the one that is `next` is tried first.
#[inline(always)]
fn position(fields: &[FieldInfo], next: usize, key: &str, lenient: bool) -> Result<Option<usize>> {
    match fields.get(next) {
        Some(field) if *field.name == *key || field.snake_name.as_deref() == Some(key) => Ok(Some(next)),
        _ => search(fields, key, lenient),
    }
}

fn search(fields: &[FieldInfo], key: &str, lenient: bool) -> Result<Option<usize>> {
    let exact = fields.iter().position(|field| *field.name == *key);
    match exact.or_else(|| fields.iter().position(|field| names::are_alike(&field.name, key))) {
        None if !lenient => {
            let known: Vec<&str> = fields.iter().take(40).map(|field| &*field.name).collect();
            Err(refusal(format_args!("there is no field {key:?}, only {}", known.join(", "))))
        }
        found => Ok(found),
    }
}

impl ser::SerializeStruct for Members<'_, '_> {
    type Ok = ();
    type Error = Error;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &'static str, value: &T) -> Result<()> {
        if let State::Fields(open) = &self.state {
            let position = position(&open.ty.fields, self.outer.encoder.next_position(open), key, self.outer.lenient)?;
            return self.value(position, value);
        }
        let mut part = 0;
        self.part(value, &mut |scalar| {
            part = match scalar {
                Scalar::Signed(number) => number.into(),
                Scalar::Unsigned(number) => number.into(),
                _ => return Err(refusal("expected a time, found a struct")),
            };
            Ok(())
        })?;
        if let State::Time { nanos, .. } = &mut self.state {
            *nanos += if key.starts_with("secs") { part * 1_000_000_000i128 } else { part };
        }
        Ok(())
    }

    #[inline(always)]
    fn end(self) -> Result<()> {
        self.finish()
    }
}

impl ser::SerializeMap for Members<'_, '_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        let State::Fields(open) = &self.state else { return Ok(()) };
        let (fields, next, lenient) = (&open.ty.fields, self.outer.encoder.next_position(open), self.outer.lenient);
        let mut keyed = None;
        self.part(key, &mut |scalar| match scalar {
            Scalar::Text(key) => position(fields, next, key, lenient).map(|position| keyed = position),
            _ => Err(refusal("a key must be text")),
        })?;
        self.keyed = keyed;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.value(self.keyed, value)
    }

    fn end(self) -> Result<()> {
        self.finish()
    }
}

pub(super) struct Elements<'e, 't> {
    encoder: &'e mut Encoder<'t>,
    field: &'t FieldInfo,
    array: OpenArray,
    lenient: bool,
}

impl<'e, 't> Elements<'e, 't> {
    pub fn begin(Serializer { encoder, target, lenient, .. }: Serializer<'e, 't>) -> Result<Self> {
        let Target::Field(field) = target else { return Err(refusal("an array is out of place")) };
        Ok(Self { array: encoder.begin_array(field)?, encoder, field, lenient })
    }
}

impl ser::SerializeSeq for Elements<'_, '_> {
    type Ok = ();
    type Error = Error;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.array.len += 1;
        value.serialize(Serializer {
            encoder: self.encoder,
            target: Target::Element(self.field),
            lenient: self.lenient,
            time: None,
        })
    }

    fn end(self) -> Result<()> {
        self.encoder.end_array(self.field, self.array)
    }
}

impl ser::SerializeTuple for Elements<'_, '_> {
    type Ok = ();
    type Error = Error;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        ser::SerializeSeq::serialize_element(self, value)
    }

    fn end(self) -> Result<()> {
        ser::SerializeSeq::end(self)
    }
}

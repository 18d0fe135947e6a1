//! serde: the user's structs and maps into events and constants.

mod compound;

use std::cell::Cell;

use serde::ser::{self, Impossible, Serialize};

use super::datum::Scalar;
use super::encoder::refusal;
use super::{Constant, Encoder, FieldInfo, Handle, TypeInfo};
use crate::model::{Ticks, Timespan, Timestamp};
use crate::schema::Kind;
use crate::{Error, Result};
use compound::{Elements, Members};

const HANDLE: &str = "jfr_core::Handle";

thread_local! {
    /// serde passes only plain data, so a handle goes around it, from its `serialize` to the serializer's next call.
    static PASSING: Cell<Option<Constant>> = const { Cell::new(None) };
}

/// Any other serializer gets the id.
impl<K> Serialize for Handle<K> {
    fn serialize<S: ser::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        PASSING.set(Some(self.0.clone()));
        let outcome = serializer.serialize_newtype_struct(HANDLE, &self.0.id);
        PASSING.take();
        outcome
    }
}

/// Encodes `value` as a `ty`: in place, or if `pooled` as a constant, which is returned.
pub(super) fn fill<'t>(
    encoder: &mut Encoder<'t>,
    ty: &'t TypeInfo,
    pooled: bool,
    lenient: bool,
    value: &(impl Serialize + ?Sized),
) -> Result<Option<Constant>> {
    let mut constant = None;
    value.serialize(Serializer {
        encoder,
        target: Target::Root(ty, pooled.then_some(&mut constant)),
        lenient,
        time: None,
    })?;
    Ok(constant)
}

/// What the next value is for.
enum Target<'e, 't> {
    /// An event; or a constant, which goes where the option points.
    Root(&'t TypeInfo, Option<&'e mut Option<Constant>>),
    Field(&'t FieldInfo),
    Element(&'t FieldInfo),
    /// The key of a map's entry, or a part of a `Duration` or a `SystemTime`.
    Part(&'e mut dyn FnMut(Scalar<'_>) -> Result<()>),
}

struct Serializer<'e, 't> {
    encoder: &'e mut Encoder<'t>,
    target: Target<'e, 't>,
    /// Whether fields that the type lacks are left out.
    lenient: bool,
    /// What the next integer stands for.
    time: Option<fn(i128) -> Scalar<'static>>,
}

impl<'e, 't> Serializer<'e, 't> {
    #[inline(always)]
    fn scalar(self, value: Scalar<'_>) -> Result<()> {
        match self.target {
            Target::Field(field) => self.encoder.field(field, value),
            Target::Element(field) => self.encoder.scalar(field, value),
            Target::Part(take) => take(value),
            Target::Root(ty, Some(constant)) if ty.def.kind == Kind::Simple => {
                self.encoder.simple(ty, value).map(|simple| *constant = Some(simple))
            }
            Target::Root(..) => Err(refusal(format_args!("expected a struct or a map, found {}", value.describe()))),
        }
    }

    #[inline(always)]
    fn integer(self, value: i128) -> Result<()> {
        let scalar = match (self.time, i64::try_from(value)) {
            (Some(time), _) => time(value),
            (None, Ok(value)) => Scalar::Signed(value),
            (None, Err(_)) => {
                Scalar::Unsigned(value.try_into().map_err(|_| refusal(format_args!("{value} does not fit 64 bits")))?)
            }
        };
        self.scalar(scalar)
    }
}

macro_rules! scalars {
    ($($method:ident($value:ident: $ty:ty) => $call:ident($argument:expr);)*) => {$(
        #[inline(always)]
        fn $method(self, $value: $ty) -> Result<()> {
            self.$call($argument)
        }
    )*};
}

fn no_variants<T>() -> Result<T> {
    Err(refusal("an enum's variant must have no fields"))
}

impl<'e, 't> ser::Serializer for Serializer<'e, 't> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Elements<'e, 't>;
    type SerializeTuple = Elements<'e, 't>;
    type SerializeTupleStruct = Impossible<(), Error>;
    type SerializeTupleVariant = Impossible<(), Error>;
    type SerializeMap = Members<'e, 't>;
    type SerializeStruct = Members<'e, 't>;
    type SerializeStructVariant = Impossible<(), Error>;

    scalars! {
        serialize_bool(value: bool) => scalar(Scalar::Boolean(value));
        serialize_i8(value: i8) => integer(value.into());
        serialize_i16(value: i16) => integer(value.into());
        serialize_i32(value: i32) => integer(value.into());
        serialize_i64(value: i64) => integer(value.into());
        serialize_i128(value: i128) => integer(value);
        serialize_u8(value: u8) => integer(value.into());
        serialize_u16(value: u16) => integer(value.into());
        serialize_u32(value: u32) => integer(value.into());
        serialize_u64(value: u64) => integer(value.into());
        serialize_f32(value: f32) => scalar(Scalar::Real(value.into()));
        serialize_f64(value: f64) => scalar(Scalar::Real(value));
        serialize_char(value: char) => scalar(Scalar::Char(value.into()));
        serialize_str(value: &str) => scalar(Scalar::Text(value));
        serialize_unit_struct(_name: &'static str) => scalar(Scalar::Null);
    }

    /// Bytes are text in which surrogates may stand alone (WTF-8), as in a Java string.
    fn serialize_bytes(self, mut bytes: &[u8]) -> Result<()> {
        if let Ok(text) = str::from_utf8(bytes) {
            return self.scalar(Scalar::Text(text));
        }
        let mut units = Vec::new();
        while let Some(piece) = bytes.utf8_chunks().next() {
            units.extend(piece.valid().encode_utf16());
            bytes = match &bytes[piece.valid().len()..] {
                [0xed, high @ 0xa0..=0xbf, low @ 0x80..=0xbf, rest @ ..] => {
                    units.push(0xd000 | u16::from(high & 0x3f) << 6 | u16::from(low & 0x3f));
                    rest
                }
                [] => break,
                _ => return Err(refusal("the bytes are not text")),
            };
        }
        self.scalar(Scalar::Chars(&units))
    }

    #[inline(always)]
    fn serialize_none(self) -> Result<()> {
        self.scalar(Scalar::Null)
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<()> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<()> {
        self.scalar(Scalar::Null)
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result<()> {
        self.scalar(Scalar::Text(variant))
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &'static str, value: &T) -> Result<()> {
        let time: fn(i128) -> Scalar<'static> = match name {
            HANDLE if let Some(constant) = PASSING.take() => return self.scalar(Scalar::Constant(&constant)),
            Ticks::SERDE_NAME => |ticks| Scalar::Ticks(ticks as i64),
            Timestamp::SERDE_NAME => |nanos| Scalar::Timestamp(Timestamp::from_nanos(nanos)),
            Timespan::SERDE_NAME => |nanos| Scalar::Timespan(Timespan::from_nanos(nanos)),
            _ => return value.serialize(self),
        };
        value.serialize(Self { time: Some(time), ..self })
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Elements<'e, 't>> {
        Elements::begin(self)
    }

    fn serialize_tuple(self, _: usize) -> Result<Elements<'e, 't>> {
        Elements::begin(self)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Members<'e, 't>> {
        Members::begin(self, "", true)
    }

    #[inline(always)]
    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Members<'e, 't>> {
        Members::begin(self, name, false)
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Self::SerializeTupleStruct> {
        Err(refusal("a struct's fields must have names"))
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        _: &T,
    ) -> Result<()> {
        no_variants()
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        _: usize,
    ) -> Result<Self::SerializeTupleVariant> {
        no_variants()
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        _: usize,
    ) -> Result<Self::SerializeStructVariant> {
        no_variants()
    }
}

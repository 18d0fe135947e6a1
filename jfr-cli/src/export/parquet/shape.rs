//! The columns for an event type's fields.

use std::sync::Arc;

use foldhash::HashSet;
use jfr_core::model::{
    Field, Known, Metadata, Primitive, TimespanUnit, TimestampUnit, Type, TypeIndex, TypeKind, Unit,
};
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{self, SchemaDescPtr, SchemaDescriptor, TypePtr};

/// Structs inside one another. Deeper ones become JSON.
const MOST_LEVELS: usize = 4;
/// Once a table is this wide, further structs become JSON. Types that refer to each other many times over would
/// otherwise have millions of columns.
const MOST_COLUMNS: usize = 1000;

const CHUNK_COLUMN: &str = "chunkId";

/// How a field is stored.
pub enum Shape<'a> {
    Boolean,
    /// Integers of every width, so that a field that is widened in a later JDK stays one column.
    Integer(&'a Field),
    Timestamp(&'a Field, TimestampUnit),
    Timespan(&'a Field, TimespanUnit),
    Float,
    Double,
    Text,
    /// Its name.
    Class,
    /// Its key.
    Method,
    /// Its key.
    Stack,
    /// A struct of the name and the two ids, whichever fields the producer gives threads.
    Thread,
    /// An array, or a struct that holds its own type or lies too deep.
    Json,
    Struct(Vec<Shape<'a>>),
}

impl Shape<'_> {
    pub fn width(&self) -> usize {
        match self {
            Self::Thread => 3,
            Self::Struct(fields) => fields.iter().map(Self::width).sum(),
            _ => 1,
        }
    }
}

/// An event type as a table. Its first column is the chunk's key.
pub struct Layout<'a> {
    pub schema: SchemaDescPtr,
    pub fields: Vec<Shape<'a>>,
}

impl<'a> Layout<'a> {
    pub fn of(metadata: &'a Metadata, ty: &'a Type) -> Result<Self> {
        let mut builder = Builder { metadata, path: Vec::new(), columns: 0 };
        let (fields, mut columns) = builder.fields(ty, &[CHUNK_COLUMN])?;
        columns.insert(0, column(CHUNK_COLUMN, Physical::INT64, None)?);
        let root = types::Type::group_type_builder("event").with_fields(columns).build()?;
        Ok(Self { schema: Arc::new(SchemaDescriptor::new(Arc::new(root))), fields })
    }
}

struct Builder<'a> {
    metadata: &'a Metadata,
    /// The structs that are being laid out.
    path: Vec<TypeIndex>,
    columns: usize,
}

impl<'a> Builder<'a> {
    fn fields(&mut self, ty: &'a Type, taken: &[&str]) -> Result<(Vec<Shape<'a>>, Vec<TypePtr>)> {
        // Engines ignore the case of names.
        let mut taken: HashSet<String> = taken.iter().map(|name| name.to_lowercase()).collect();
        let lay_out = |field: &'a Field| {
            let mut name = field.name().to_owned();
            while name.is_empty() || !taken.insert(name.to_lowercase()) {
                name = format!("{name}_{}", field.index());
            }
            self.field(&name, field)
        };
        ty.fields().iter().map(lay_out).collect()
    }

    fn field(&mut self, name: &str, field: &'a Field) -> Result<(Shape<'a>, TypePtr)> {
        // A simple type stands for its one field, which may be of a simple type again, or of itself.
        let inner = |field: &&'a Field| {
            let ty = &self.metadata[field.ty()];
            ty.fields().first().filter(|_| ty.is_simple() && !field.is_array())
        };
        let stored = std::iter::successors(Some(field), inner).take(MOST_LEVELS).last().unwrap_or(field);
        let ty = &self.metadata[stored.ty()];
        self.columns += 1;
        let shape = match (ty.kind(), ty.known()) {
            _ if stored.is_array() || ty.is_simple() => Shape::Json,
            (TypeKind::Primitive(primitive), _) => match (primitive, field.unit()) {
                (Primitive::Boolean, _) => Shape::Boolean,
                (Primitive::Float, _) => Shape::Float,
                (Primitive::Double, _) => Shape::Double,
                (Primitive::String | Primitive::Char, _) => Shape::Text,
                (_, Some(Unit::Timestamp(unit))) => Shape::Timestamp(field, unit),
                (_, Some(Unit::Timespan(unit))) => Shape::Timespan(field, unit),
                // Readers take these for ticks even where the producer does not say so.
                _ if self.path.is_empty() && name == "startTime" => Shape::Timestamp(field, TimestampUnit::Ticks),
                _ if self.path.is_empty() && name == "duration" => Shape::Timespan(field, TimespanUnit::Ticks),
                _ => Shape::Integer(field),
            },
            (_, Some(Known::Class)) => Shape::Class,
            (_, Some(Known::Method)) => Shape::Method,
            (_, Some(Known::StackTrace)) => Shape::Stack,
            (_, Some(Known::Thread)) => Shape::Thread,
            _ if ty.fields().is_empty() || self.path.contains(&ty.index()) => Shape::Json,
            _ if self.path.len() >= MOST_LEVELS || self.columns > MOST_COLUMNS => Shape::Json,
            _ => {
                self.path.push(ty.index());
                let (fields, columns) = self.fields(ty, &[])?;
                self.path.pop();
                return Ok((Shape::Struct(fields), group(name, columns)?));
            }
        };
        let (long, text) = (
            |name| column(name, Physical::INT64, None),
            |name| column(name, Physical::BYTE_ARRAY, Some(LogicalType::String)),
        );
        let column = match shape {
            Shape::Boolean => column(name, Physical::BOOLEAN, None),
            Shape::Float => column(name, Physical::FLOAT, None),
            Shape::Double => column(name, Physical::DOUBLE, None),
            // Spark's timestamps have microseconds, and it refuses finer ones.
            Shape::Timestamp(..) => column(name, Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS))),
            Shape::Integer(_) | Shape::Timespan(..) | Shape::Method | Shape::Stack => long(name),
            Shape::Thread => group(name, vec![text("name")?, long("javaThreadId")?, long("osThreadId")?]),
            Shape::Text | Shape::Class | Shape::Json | Shape::Struct(_) => text(name),
        };
        Ok((shape, column?))
    }
}

fn column(name: &str, physical: Physical, logical: Option<LogicalType>) -> Result<TypePtr> {
    let builder = types::Type::primitive_type_builder(name, physical).with_logical_type(logical);
    builder.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
}

fn group(name: &str, columns: Vec<TypePtr>) -> Result<TypePtr> {
    types::Type::group_type_builder(name)
        .with_fields(columns)
        .with_repetition(Repetition::OPTIONAL)
        .build()
        .map(Arc::new)
}

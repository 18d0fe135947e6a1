//! What a recording describes, apart from how its bytes are read.

mod annotation;
mod descriptor;
mod header;
mod ids;
mod metadata;
mod named;
pub mod names;
pub mod quantity;
mod role;
mod time;
mod unit;

pub use annotation::Annotation;
pub(crate) use annotation::Words;
pub use descriptor::{BaseType, JavaType, parameter_types};
pub use header::{ChunkHeader, ChunkState, Version};
pub use ids::{ChunkOffset, ConstantId, FileOffset, Ticks, TypeId, TypeIndex};
pub use metadata::{Encoding, Field, Metadata, Primitive, Region, Setting, Type, TypeKind};
pub(crate) use named::named;
pub(crate) use role::Roles;
pub use role::{Known, Role};
pub use time::{Clock, Timespan, Timestamp};
pub use unit::{DataUnit, TimespanUnit, TimestampUnit, Unit};

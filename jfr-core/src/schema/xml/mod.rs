//! The XML form of a schema; `docs/schemas.md` describes it.

mod parse;
mod print;

pub(super) use parse::parse;
pub(super) use print::{print, shape};

use super::Kind;
use crate::model::{Annotation, DataUnit, TimespanUnit, TimestampUnit, Unit};

const ELEMENTS: [(&str, Kind); 4] = [
    ("Event", Kind::Event),
    ("Type", Kind::Struct),
    ("AnnotationType", Kind::Annotation),
    ("SettingType", Kind::Setting),
];

/// Attributes that stand for an annotation with one value.
const TEXTS: [(&str, &str); 2] = [("label", Annotation::LABEL), ("description", Annotation::DESCRIPTION)];

const CONTENT_TYPES: [(&str, Unit); 14] = [
    ("tickstamp", Unit::Timestamp(TimestampUnit::Ticks)),
    ("epochmillis", Unit::Timestamp(TimestampUnit::EpochMillis)),
    ("tickspan", Unit::Timespan(TimespanUnit::Ticks)),
    ("nanos", Unit::Timespan(TimespanUnit::Nanos)),
    ("micros", Unit::Timespan(TimespanUnit::Micros)),
    ("millis", Unit::Timespan(TimespanUnit::Millis)),
    ("seconds", Unit::Timespan(TimespanUnit::Seconds)),
    ("bytes", Unit::Data(DataUnit::Bytes)),
    ("bits", Unit::Data(DataUnit::Bits)),
    ("bytes-per-second", Unit::DataRate(DataUnit::Bytes)),
    ("bits-per-second", Unit::DataRate(DataUnit::Bits)),
    ("percentage", Unit::Percentage),
    ("address", Unit::Address),
    ("hertz", Unit::Frequency),
];

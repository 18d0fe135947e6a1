//! Builds a recording from what `print --jsonl` prints.

mod constants;

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::io::{BufRead, Read};

use anyhow::{Context, anyhow, bail};
use foldhash::HashMap;
use jfr_core::model::{Timestamp, names};
use jfr_core::schema::{Kind, Schema};
use jfr_core::write::{EventType, Options, Writer, parse_timestamp};
use jfr_core::{ErrorKind, limits};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde::ser::{Error as _, Serializer};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::files::utf8;
use crate::output::CANNOT_WRITE;
use constants::Constants;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"type": "app.Event", "values": {...}}"#)]
struct Line<'a> {
    #[serde(borrow)]
    r#type: &'a RawValue,
    #[serde(borrow)]
    values: &'a RawValue,
}

/// A [`Line`] that is parsed in one go.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UsualLine<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    values: Entries<'a>,
}

pub struct Importer<'s> {
    schema: &'s Schema,
    file: Option<File>,
    /// The clock and the time zone are those of the first event, so the writer starts with it.
    writer: Option<Writer>,
    types: HashMap<String, EventType>,
    constants: Constants<'s>,
}

impl<'s> Importer<'s> {
    pub fn new(schema: &'s Schema, file: File) -> Self {
        Self { schema, file: Some(file), writer: None, types: HashMap::default(), constants: Constants::new(schema) }
    }

    /// `progress` gets the bytes of each line.
    pub fn read(&mut self, mut text: impl BufRead, progress: impl Fn(u64)) -> anyhow::Result<()> {
        let mut bytes = Vec::new();
        for number in 1.. {
            bytes.clear();
            match text.by_ref().take(limits::WRITTEN_BYTES as u64).read_until(b'\n', &mut bytes)? {
                0 => break,
                limits::WRITTEN_BYTES => bail!("line {number} is longer than 1 GiB"),
                len => progress(len as u64),
            }
            // Files that were joined have a byte order mark where each began.
            let text = utf8(&bytes, number)?.trim_start_matches('\u{feff}');
            if self.usual_line(text).is_none() {
                self.line(text, number)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        self.writer(None)?;
        self.writer.map(Writer::finish).transpose().context(CANNOT_WRITE).map(drop)
    }

    /// Takes one sound event of a type that has come before. A refusal leaves no trace, so [`line`](Self::line) can find
    /// the place of the mistake.
    fn usual_line(&mut self, text: &str) -> Option<()> {
        let line: UsualLine<'_> = serde_json::from_str(text).ok()?;
        let (writer, ty) = (self.writer.as_mut()?, self.types.get(line.r#type)?);
        let event = self.constants.object(writer, ty.definition(), line.values, 0)?;
        writer.write(ty, &event).ok()
    }

    /// It holds any number of events: none if it is blank, and all if lines end in a carriage return alone.
    fn line(&mut self, text: &str, number: usize) -> anyhow::Result<()> {
        for line in serde_json::Deserializer::from_str(text).into_iter::<Line<'_>>() {
            let line = line.map_err(|error| {
                let message = error.to_string();
                let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
                let hint = if error.is_eof() {
                    "; each event must stand on one line, as `print --jsonl` writes it"
                } else {
                    ""
                };
                let column = if error.line() > 1 { text.trim_end().len() } else { error.column().saturating_sub(1) };
                anyhow!(
                    "line {number}, column {}: {cause}{hint}",
                    text[..text.floor_char_boundary(column)].chars().count() + 1
                )
            })?;
            let at = Cell::new(line.r#type);
            self.event(&line, &at).with_context(|| {
                let offset = at.get().get().as_ptr().addr() - text.as_ptr().addr();
                format!("line {number}, column {}", text[..offset].chars().count() + 1)
            })?;
        }
        Ok(())
    }

    /// `at` is left on the value that was being read when an error came.
    fn event<'a>(&mut self, line: &Line<'a>, at: &Cell<&'a RawValue>) -> anyhow::Result<()> {
        let name: Cow<'_, str> =
            serde_json::from_str(line.r#type.get()).map_err(|_| anyhow!("the type must be a string"))?;
        self.writer(Some(line.values))?;
        let Some(writer) = &mut self.writer else { bail!(CANNOT_WRITE) };
        if !self.types.contains_key(&*name) {
            let ty = writer.event_type(&name).map_err(|_| unknown_type(self.schema, &name))?;
            self.types.insert(name.to_string(), ty);
        }
        writer.write(&self.types[&*name], &Json { raw: line.values, at, depth: 0 }).map_err(|error| {
            match error.kind() {
                ErrorKind::Io { .. } => anyhow!(error).context(CANNOT_WRITE),
                _ => error.into(),
            }
        })
    }

    fn writer(&mut self, first: Option<&RawValue>) -> anyhow::Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        let Entries(entries) = first.and_then(|values| serde_json::from_str(values.get()).ok()).unwrap_or_default();
        let start = entries.iter().find(|(key, _)| names::are_alike(key, "startTime"));
        let start = start.and_then(|(_, time)| parse_timestamp(&serde_json::from_str::<String>(time.get()).ok()?));
        let (start, offset) =
            start.filter(|(time, _)| i64::try_from(time.as_nanos()).is_ok()).unwrap_or((Timestamp::from_nanos(0), 0));
        let writer =
            Options::default().event_time(start).utc_offset_seconds(offset).open(file).context(CANNOT_WRITE)?;
        Ok(self.writer.insert(writer).register(self.schema)?)
    }
}

fn unknown_type(schema: &Schema, name: &str) -> anyhow::Error {
    let names = schema.types.iter().filter(|ty| ty.kind == Kind::Event).map(|ty| ty.name.as_str());
    anyhow!("the schema has no event type {name:?}{}", crate::filter::suggestion(name, names))
}

/// JSON that is parsed a level at a time as it is serialized. A tree of `serde_json::Value` could hold neither the
/// unpaired surrogates of Java's strings nor the long chains of a leak's path.
struct Json<'a, 'c> {
    raw: &'a RawValue,
    at: &'c Cell<&'a RawValue>,
    depth: usize,
}

impl Serialize for Json<'_, '_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.raw.get();
        let inner = |raw| Self { raw, at: self.at, depth: self.depth + 1 };
        self.at.set(self.raw);
        match text.as_bytes()[0] {
            _ if self.depth > 2 * limits::WRITTEN_DEPTH => Err(S::Error::custom("values nest too deeply")),
            b'{' => {
                let Entries(entries) = serde_json::from_str(text).map_err(S::Error::custom)?;
                let mut map = serializer.serialize_map(None)?;
                for (key, raw) in entries {
                    self.at.set(raw);
                    serde::ser::SerializeMap::serialize_entry(&mut map, &key, &inner(raw))?;
                }
                self.at.set(self.raw);
                serde::ser::SerializeMap::end(map)
            }
            b'[' => serializer.collect_seq(
                serde_json::from_str::<Vec<&RawValue>>(text).map_err(S::Error::custom)?.into_iter().map(inner),
            ),
            b'"' if !text.contains('\\') => serializer.serialize_str(&text[1..text.len() - 1]),
            b'"' => serializer.serialize_bytes(
                &serde_json::Deserializer::from_str(text).deserialize_bytes(Wtf8).map_err(S::Error::custom)?,
            ),
            b'n' => serializer.serialize_none(),
            b't' | b'f' => serializer.serialize_bool(text == "true"),
            _ => match (text.parse::<i128>(), text.parse::<f64>()) {
                (Ok(integer), _) if text != "-0" && (i64::MIN.into()..=u64::MAX.into()).contains(&integer) => {
                    serializer.serialize_i128(integer)
                }
                (_, Ok(real)) if real.is_finite() => serializer.serialize_f64(real),
                _ => Err(S::Error::custom(format_args!("{text} is too large for a double"))),
            },
        }
    }
}

#[derive(Default)]
struct Entries<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'de: 'a, 'a> Deserialize<'de> for Entries<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

        while let Some((Key(key), value)) = map.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }
}

/// Asked for bytes, `serde_json` keeps unpaired surrogates.
struct Wtf8;

impl Visitor<'_> for Wtf8 {
    type Value = Vec<u8>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
        Ok(bytes.into())
    }
}

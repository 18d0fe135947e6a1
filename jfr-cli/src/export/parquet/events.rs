//! One chunk's events as row groups.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use jfr_core::model::{ChunkHeader, ConstantId, Type};
use jfr_core::read::{self, Segment, Stored};
use jfr_core::{Chunk, Error, Event, Value};
use parquet::errors::Result;
use parquet::schema::types::SchemaDescPtr;

use super::key_of;
use super::keyed::{KeyedStacks, StackKeys};
use super::rows::{Cell, RowGroup, Rows, Texts, timestamp};
use super::shape::{Layout, Shape};
use crate::filter::TypeFilter;
use crate::profile::tables::class_name;
use crate::profile::{Thread, shares};

/// A row group ends at this many cells, which bounds a worker's memory.
const GROUP_CELLS: usize = 1 << 20;
/// A smaller chunk is converted by one thread.
const LEAST_SHARE_BYTES: usize = 16 << 20;
/// Of the structs and arrays in one JSON text. Constants can refer to one another without end.
const JSON_CONTAINERS: usize = 1000;
const JSON_LEVELS: usize = 32;

/// The events of one type in one chunk.
pub struct Piece {
    /// Of the chunk and the type together.
    pub key: i64,
    pub name: String,
    pub schema: SchemaDescPtr,
    pub groups: Vec<RowGroup>,
}

pub struct Converted {
    pub key: i64,
    pub header: ChunkHeader,
    pub pieces: Vec<Piece>,
    pub stacks: Vec<KeyedStacks>,
}

impl Converted {
    /// Leaves out the pieces whose keys are `present`.
    pub fn of(chunk: &Chunk, filter: &TypeFilter, present: &HashSet<i64>, damage: &mut Vec<Error>) -> Result<Self> {
        // Not the whole header: the JDK flags a chunk as the last one in some dumps and not in others.
        let (header, metadata) = (*chunk.header(), chunk.metadata());
        let body = key_of(chunk.bytes().get(ChunkHeader::SIZE..).unwrap_or_default());
        let key = key_of([body, header.start().as_nanos() as i64].map(i64::to_le_bytes).as_flattened());

        let mut names = HashSet::default();
        let mut piece_key = |ty: &Type| {
            // Two class loaders can each declare a type of the same name.
            let twin = if names.insert(ty.name().to_owned()) { 0 } else { ty.id().0 };
            key_of(&[&key.to_le_bytes(), &twin.to_le_bytes(), ty.name().as_bytes()].concat())
        };
        let types = chunk.tallies().iter().filter_map(|tally| metadata.event_type(tally.type_id));
        let types =
            types.map(|ty| (piece_key(ty), ty)).filter(|(key, ty)| filter.accepts(ty) && !present.contains(key));
        let (mut pieces, mut layouts, mut places) = (Vec::new(), Vec::new(), vec![None; metadata.types().len()]);
        for (key, ty) in types {
            let layout = Layout::of(metadata, ty)?;
            places[ty.index().get()] = Some(pieces.len());
            pieces.push(Piece { key, name: ty.name().into(), schema: layout.schema.clone(), groups: Vec::new() });
            layouts.push(layout);
        }

        let wanted = (chunk.bytes().len() / LEAST_SHARE_BYTES) as u64;
        let shares = shares::map(chunk, wanted, |segments| convert(chunk, key, segments, &layouts, &places));
        let mut stacks = Vec::new();
        for share in shares {
            let share = share?;
            pieces.iter_mut().zip(share.groups).for_each(|(piece, groups)| piece.groups.extend(groups));
            stacks.push(share.stacks);
            damage.extend(share.damage);
        }
        pieces.retain(|piece| !piece.groups.is_empty());
        Ok(Self { key, header, pieces, stacks })
    }

    pub fn memory(&self) -> usize {
        let events: usize = self.pieces.iter().flat_map(|piece| &piece.groups).map(RowGroup::memory).sum();
        size_of::<Self>() + events + self.stacks.iter().map(KeyedStacks::memory).sum::<usize>()
    }
}

/// What one thread makes of its share of a chunk.
struct Share {
    /// By piece.
    groups: Vec<Vec<RowGroup>>,
    stacks: KeyedStacks,
    damage: Vec<Error>,
}

fn convert<'a>(
    chunk: &'a Chunk,
    key: i64,
    segments: &'a [Segment],
    layouts: &[Layout<'a>],
    places: &[Option<usize>],
) -> Result<Share> {
    let mut rows: Vec<_> = layouts.iter().map(|layout| Rows::new(&layout.schema)).collect();
    let mut groups: Vec<Vec<_>> = layouts.iter().map(|_| Vec::new()).collect();
    let mut filler = Filler {
        chunk,
        stacks: StackKeys::default(),
        constants: HashMap::default(),
        cells: Vec::new(),
        texts: Texts::default(),
    };
    let mut damage = Vec::new();
    for event in chunk.events_in(segments).of_types(|ty| places[ty.index().get()].is_some()) {
        match event {
            Ok(event) => {
                let Some(place) = places[event.ty().index().get()] else { continue };
                let (rows, layout) = (&mut rows[place], &layouts[place]);
                filler.add(&event, key, layout, rows);
                if rows.len() * rows.columns.len() >= GROUP_CELLS {
                    groups[place].push(std::mem::replace(rows, Rows::new(&layout.schema)).encode()?);
                }
            }
            Err(error) => shares::note_damage(&mut damage, error),
        }
    }
    for (rows, groups) in rows.into_iter().zip(&mut groups).filter(|(rows, _)| rows.len() > 0) {
        groups.push(rows.encode()?);
    }
    Ok(Share { groups, stacks: filler.stacks.finish(), damage })
}

struct Filler<'a> {
    chunk: &'a Chunk,
    stacks: StackKeys<'a>,
    /// Where in `cells` each constant's are, by the field that referred to it.
    constants: HashMap<(usize, ConstantId), Range<usize>>,
    cells: Vec<Cell>,
    texts: Texts,
}

impl<'a> Filler<'a> {
    fn add(&mut self, event: &Event<'a>, key: i64, layout: &Layout<'a>, rows: &mut Rows) {
        let mut columns = rows.columns.iter_mut();
        let mut push = |cell| columns.next().into_iter().zip([cell]).for_each(|(column, cell)| column.push(cell));
        push(Cell::Long(key));
        for ((field, shape), stored) in event.ty().fields().iter().zip(&layout.fields).zip(event.stored_fields()) {
            let start = self.cells.len();
            match stored {
                Stored::Value(value) => {
                    self.fill(shape, value, 0);
                    self.cells.drain(start..).for_each(&mut push);
                }
                Stored::Reference(ty, id) => {
                    let range = self.constants.get(&(field.serial(), id)).cloned().unwrap_or_else(|| {
                        self.fill(shape, self.chunk.constant(ty, id), 0);
                        self.constants.insert((field.serial(), id), start..self.cells.len());
                        start..self.cells.len()
                    });
                    self.cells[range].iter().cloned().for_each(&mut push);
                }
            }
        }
    }

    /// Appends the cells of a value that lies inside `level` structs.
    fn fill(&mut self, shape: &Shape<'a>, value: Value<'a>, level: i16) {
        let clock = self.chunk.clock();
        let clamped = |nanos: i128| Cell::Long(nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        let cell = match (shape, value) {
            (_, Value::Null) => None,
            (Shape::Boolean, _) => value.as_bool().map(Cell::Boolean),
            (Shape::Integer(field), _) => value.as_integer_of(field).map(Cell::Long),
            (Shape::Timestamp(field, unit), _) => {
                let time = value.as_integer_of(field).and_then(|number| clock.timestamp(number, *unit));
                time.and_then(timestamp)
            }
            (Shape::Timespan(field, unit), _) => {
                let span = value.as_integer_of(field).and_then(|number| clock.timespan(number, *unit));
                span.map(|span| clamped(span.as_nanos()))
            }
            (Shape::Float, Value::Float(number)) => Some(Cell::Float(number)),
            (Shape::Double, Value::Double(number)) => Some(Cell::Double(number)),
            (Shape::Text, Value::String(text)) => Some(self.texts.cell(&text.to_str())),
            (Shape::Text, Value::Char(unit)) => Some((&*String::from_utf16_lossy(&[unit])).into()),
            (Shape::Class, _) => class_name(value).map(|name| (&*name).into()),
            (Shape::Method, _) => read::Method::of(value).map(|method| Cell::Long(self.stacks.method(method))),
            (Shape::Stack, _) => read::StackTrace::of(value).map(|stack| Cell::Long(self.stacks.stack(stack))),
            (Shape::Thread, _) if let Some(thread) = read::Thread::of(value).map(Thread::of) => {
                let ids = [thread.java_id, thread.os_id].map(|id| id.map_or(Cell::Null(level + 1), Cell::Long));
                return self.cells.extend([(&*thread.name).into()].into_iter().chain(ids));
            }
            (Shape::Json, _) => Some((&*json(value, 0, &mut { JSON_CONTAINERS }).to_string()).into()),
            (Shape::Struct(shapes), Value::Object(object)) => {
                return shapes
                    .iter()
                    .zip(object.fields())
                    .for_each(|(shape, (_, value))| self.fill(shape, value, level + 1));
            }
            _ => None,
        };
        match cell {
            Some(cell) => self.cells.push(cell),
            None => self.cells.extend(std::iter::repeat_n(Cell::Null(level), shape.width())),
        }
    }
}

/// What lies too deep, or beyond the `containers` that are left, is null.
fn json(value: Value<'_>, level: usize, containers: &mut usize) -> serde_json::Value {
    if let Some(name) = class_name(value) {
        return name.into();
    }
    if matches!(value, Value::Object(_) | Value::Array(_)) {
        if level >= JSON_LEVELS || *containers == 0 {
            return serde_json::Value::Null;
        }
        *containers -= 1;
    }
    match value {
        Value::Null => serde_json::Value::Null,
        Value::Boolean(value) => value.into(),
        Value::Float(number) => number.into(),
        Value::Double(number) => number.into(),
        Value::Char(unit) => String::from_utf16_lossy(&[unit]).into(),
        Value::String(text) => text.to_str().into(),
        Value::Object(object) => {
            object.fields().map(|(field, value)| (field.name(), json(value, level + 1, containers))).collect()
        }
        Value::Array(array) => array.iter().map(|value| json(value, level + 1, containers)).collect(),
        Value::Byte(_) | Value::Short(_) | Value::Int(_) | Value::Long(_) => value.as_i64().into(),
    }
}

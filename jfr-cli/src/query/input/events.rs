//! Reads the values of paths from events. Only what is asked for is decoded, and what follows from a constant only once.

use foldhash::HashMap;
use jfr_core::model::{ConstantId, Field, Role, TimespanUnit, TypeId, TypeIndex, Unit};
use jfr_core::read::{Frame, Picker, StackTrace, Stored};
use jfr_core::{Chunk, Event, Value};

use super::binding::Binding;
use super::names::Names;
use super::path::{Access, Step, Top};
use crate::query::cell::Cell;
use crate::query::eval::Leaves;
use crate::query::gather::Record;
use crate::query::lexicon::Lexicon;
use crate::query::plan::Plan;

/// One thread's state for one chunk. Its cells belong to one lexicon.
pub struct EventReader<'a> {
    chunk: &'a Chunk,
    binding: &'a Binding,
    plan: &'a Plan,
    names: Names,
    /// What a path makes of a constant.
    followed: HashMap<(u32, TypeIndex, ConstantId), Cell>,
    /// By type index: its name and its label.
    types: Vec<[Cell; 2]>,
    /// For each path, the value and the number of the event that it was last read from.
    latest: Vec<(u64, Cell)>,
    events: u64,
}

/// An event that is being read.
pub struct Reading<'r, 'a> {
    reader: &'r mut EventReader<'a>,
    event: &'r Event<'a>,
    accesses: &'a [Access],
    picker: Picker<'a>,
    end: Option<i64>,
}

impl<'a> EventReader<'a> {
    pub fn new(chunk: &'a Chunk, binding: &'a Binding, plan: &'a Plan) -> Self {
        Self {
            chunk,
            binding,
            plan,
            names: Names::default(),
            followed: HashMap::default(),
            types: vec![[Cell::Null; 2]; chunk.metadata().types().len()],
            latest: vec![(0, Cell::Null); plan.paths.len() + binding.catalog.wildcard.len()],
            events: 0,
        }
    }

    #[inline(always)]
    pub fn read<'r>(&'r mut self, event: &'r Event<'a>) -> Reading<'r, 'a> {
        self.events += 1;
        let accesses = self.binding.accesses[event.ty().index().get()].as_deref().unwrap_or_default();
        Reading { reader: self, event, accesses, picker: event.picker(), end: None }
    }

    /// Where a type has no label, its name stands in.
    #[inline]
    fn type_text(&mut self, ty: TypeIndex, label: bool, lexicon: &mut Lexicon) -> Cell {
        let cell = &mut self.types[ty.get()][usize::from(label)];
        if cell.is_null() {
            let ty = &self.chunk.metadata()[ty];
            *cell = lexicon.intern_text(ty.label().filter(|_| label).unwrap_or(ty.name()));
        }
        *cell
    }

    /// Follows the path with this index from an event's field.
    fn start(
        &mut self,
        path: usize,
        field: &'a Field,
        value: Value<'a>,
        steps: &[Step],
        lexicon: &mut Lexicon,
    ) -> Cell {
        self.names.depth = self.plan.dialect.frames.filter(|_| path >= self.plan.paths.len());
        self.follow(field, value, steps, lexicon)
    }

    /// `value` is that of `field`.
    #[inline(never)]
    fn follow(&mut self, field: &'a Field, value: Value<'a>, steps: &[Step], lexicon: &mut Lexicon) -> Cell {
        match (value, steps) {
            (Value::Array(array), _) => {
                let elements = array.iter().filter(|element| element.as_array().is_none());
                let cells: Vec<Cell> = elements.map(|element| self.follow(field, element, steps, lexicon)).collect();
                lexicon.intern_list(cells)
            }
            (Value::Object(object), []) => self.names.cell(object, lexicon),
            (Value::Object(object), [Step::Field(index), rest @ ..]) => match object.ty().fields().get(*index) {
                Some(field) => self.follow(field, object.value(field), rest, lexicon),
                None => Cell::Null,
            },
            (_, [Step::Frame(top), rest @ ..]) => {
                let frame = StackTrace::of(value).and_then(|stack| stack.frames().find(|frame| is_wanted(frame, *top)));
                frame.map_or(Cell::Null, |frame| self.follow(field, Value::Object(*frame), rest, lexicon))
            }
            (_, [Step::TypeLabel]) => {
                let ty = value.as_u64().and_then(|id| self.chunk.metadata().event_type(TypeId(id)));
                ty.map_or(Cell::Null, |ty| self.type_text(ty.index(), true, lexicon))
            }
            (Value::String(text), []) => lexicon.intern_text(&text.to_str()),
            (Value::Char(unit), []) => lexicon.intern_text(&String::from_utf16_lossy(&[unit])),
            (Value::Boolean(truth), []) => Cell::Bool(truth),
            (Value::Float(number), []) => Cell::real(number.into()),
            (Value::Double(number), []) => Cell::real(number),
            (_, []) => self.integer(field, value),
            _ => Cell::Null,
        }
    }

    #[inline(always)]
    fn integer(&self, field: &Field, value: Value<'_>) -> Cell {
        let (Some(number), clock) = (value.as_integer_of(field), self.chunk.clock()) else { return Cell::Null };
        match field.unit() {
            Some(Unit::Timespan(unit)) => {
                clock.timespan(number, unit).map_or(Cell::Null, |span| Cell::span(span.as_nanos()))
            }
            Some(Unit::Timestamp(unit)) => {
                clock.timestamp(number, unit).map_or(Cell::Null, |time| Cell::time(time.as_nanos()))
            }
            _ if field.is_unsigned() && !self.plan.dialect.mimics_jdk => Cell::whole(number.cast_unsigned().into()),
            // The JDK's way to say that there is no value.
            _ if matches!(value, Value::Long(i64::MIN) | Value::Int(i32::MIN)) => Cell::Null,
            _ => value.as_i64().map_or(Cell::Null, Cell::Whole),
        }
    }
}

fn is_wanted(frame: &Frame<'_>, top: Top) -> bool {
    frame.is_java()
        && match top {
            Top::Any => true,
            Top::NotInit => frame.method().and_then(|method| method.name()).is_none_or(|name| name != "<init>"),
            Top::Application => {
                let loader = frame.method().and_then(|method| method.class()?.loader());
                loader.is_some_and(|loader| loader.name().is_none_or(|name| name != "bootstrap"))
            }
        }
}

impl Reading<'_, '_> {
    #[inline(never)]
    fn decode(&mut self, index: usize, lexicon: &mut Lexicon) -> Cell {
        let reader = &mut *self.reader;
        match self.accesses.get(index).unwrap_or(&Access::Absent) {
            Access::Absent => Cell::Null,
            Access::TypeName => reader.type_text(self.event.ty().index(), false, lexicon),
            Access::TypeLabel => reader.type_text(self.event.ty().index(), true, lexicon),
            Access::EndTime => Cell::Time(self.end()),
            Access::Field(first, steps) => match self.picker.pick(*first) {
                None => Cell::Null,
                Some((field, Stored::Value(value @ (Value::Long(_) | Value::Int(_))))) if steps.is_empty() => {
                    reader.integer(field, value)
                }
                Some((field, Stored::Value(value))) => reader.start(index, field, value, steps, lexicon),
                Some((field, Stored::Reference(ty, id))) => {
                    // A unit belongs to the field, so a pooled number may differ from one event type to the next.
                    let key = (index as u32, ty, id);
                    reader.followed.get(&key).copied().filter(|_| field.unit().is_none()).unwrap_or_else(|| {
                        let cell = reader.start(index, field, reader.chunk.constant(ty, id), steps, lexicon);
                        reader.followed.extend(field.unit().is_none().then_some((key, cell)));
                        cell
                    })
                }
            },
        }
    }
}

impl Leaves for Reading<'_, '_> {
    #[inline(always)]
    fn leaf(&mut self, index: usize, lexicon: &mut Lexicon) -> Cell {
        let (event, cell) = self.reader.latest[index];
        if event == self.reader.events {
            return cell;
        }
        let cell = self.decode(index, lexicon);
        self.reader.latest[index] = (self.reader.events, cell);
        cell
    }
}

impl Record for Reading<'_, '_> {
    #[inline]
    fn end(&mut self) -> i64 {
        let event = self.event;
        *self.end.get_or_insert_with(|| match event.ty().field_in(Role::Duration).and_then(Field::unit) {
            // Adding ticks first gives the JDK's nanosecond.
            None | Some(Unit::Timespan(TimespanUnit::Ticks)) => event.chunk().clock().epoch_nanos(event.end_ticks()),
            Some(_) => (event.start_time().as_nanos() + event.duration().as_nanos()).try_into().unwrap_or(i64::MAX),
        })
    }
}

//! Classes, methods, threads and stacks as cells. They are equal across chunks if their names are, whatever their ids.

use foldhash::HashMap;
use jfr_core::model::{ChunkOffset, ConstantId, Known, Role};
use jfr_core::read::{Class, ClassLoader, Frame, Method, StackTrace, Thread, ThreadGroup};
use jfr_core::{Object, Value};

use crate::java::signature::parameters;
use crate::profile::{self, tables::source_name};
use crate::query::cell::Cell;
use crate::query::lexicon::{Kind, Lexicon, Member};

pub fn class(stored: &str, lexicon: &mut Lexicon) -> Cell {
    lexicon.intern(Kind::Class, &source_name(stored), &[])
}

pub fn method(method: &profile::Method, lexicon: &mut Lexicon) -> Cell {
    if method.is_native {
        return lexicon.intern_text(&method.full_name());
    }
    let mut text = format!("{}.{}", method.class().replace('/', "."), method.name()).into_bytes();
    parameters(&mut text, Some(method.descriptor()));
    let descriptor = lexicon.intern_text(method.descriptor());
    let descriptor = lexicon.member(descriptor);
    lexicon.intern(Kind::Method, &String::from_utf8_lossy(&text), &[descriptor])
}

pub fn thread(name: &str, ids: [Option<i64>; 2], lexicon: &mut Lexicon) -> Cell {
    if ids.iter().all(|id| id.is_none_or(|id| id == 0)) {
        return lexicon.intern_text(name);
    }
    let identity = lexicon.intern_list(ids.map(|id| id.map_or(Cell::Null, Cell::Whole)));
    let identity = lexicon.member(identity);
    lexicon.intern(Kind::Thread, name, &[identity])
}

/// Remembers the cells of one chunk's constants.
#[derive(Default)]
pub struct Names {
    by_offset: HashMap<ChunkOffset, Cell>,
    /// By the frame's type and the method's id, which saves looking the method up.
    methods: HashMap<(usize, ConstantId), Member>,
    frames: Vec<Member>,
    /// How many frames of the next stack are wanted, if not all.
    pub depth: Option<usize>,
}

impl Names {
    /// Null unless the object is of a well-known type.
    pub fn cell(&mut self, object: Object<'_>, lexicon: &mut Lexicon) -> Cell {
        if let Some(frame) = Frame::of(Value::Object(object)) {
            return frame.method().map_or(Cell::Null, |method| self.cell(*method, lexicon));
        }
        if let Some(stack) = StackTrace::of(Value::Object(object)) {
            return self.stack(stack, lexicon).unwrap_or_default();
        }
        // An inline struct may start where its first field does.
        let key = object.id().map(|_| object.offset());
        if let Some(&cell) = key.and_then(|key| self.by_offset.get(&key)) {
            return cell;
        }
        let cell = Self::name(object, lexicon).unwrap_or_default();
        self.by_offset.extend(key.map(|key| (key, cell)));
        cell
    }

    fn name(object: Object<'_>, lexicon: &mut Lexicon) -> Option<Cell> {
        let value = Value::Object(object);
        Some(match object.ty().known()? {
            Known::Class => class(&Class::of(value)?.name()?.to_str(), lexicon),
            Known::Method => method(&profile::Method::of(Method::of(value)), lexicon),
            Known::ThreadGroup => lexicon.intern_text(&ThreadGroup::of(value)?.name()?.to_str()),
            Known::Thread => {
                let found = Thread::of(value)?;
                thread(&found.name().or(found.java_name())?.to_str(), [found.java_id(), found.os_id()], lexicon)
            }
            Known::ClassLoader => {
                // Nothing but its id tells a loader from the others of its class.
                let id = lexicon.member(Cell::whole(object.id().unwrap_or_default().0.into()));
                let name = ClassLoader::of(value)?.class()?.name()?;
                lexicon.intern(Kind::Class, &source_name(&name.to_str()), &[id])
            }
            _ => return None,
        })
    }

    fn stack(&mut self, stack: StackTrace<'_>, lexicon: &mut Lexicon) -> Option<Cell> {
        self.frames.clear();
        for frame in stack.frames().take(self.depth.unwrap_or(usize::MAX)) {
            let id = frame.ty().field_in(Role::Method).and_then(|field| frame.reference(field));
            let key = id.map(|id| (frame.ty().index().get(), id));
            let member = key.and_then(|key| self.methods.get(&key).copied()).unwrap_or_else(|| {
                let method = self.cell(*frame, lexicon);
                let member = lexicon.member(method);
                self.methods.extend(key.map(|key| (key, member)));
                member
            });
            self.frames.push(member);
        }
        (!self.frames.is_empty()).then(|| lexicon.intern(Kind::Stack, "", &self.frames))
    }
}

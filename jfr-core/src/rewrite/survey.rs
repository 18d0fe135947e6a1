//! The first pass over a chunk: which events stay, which of them are plain, and which constants those lead to.

use std::borrow::Borrow;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use rayon::prelude::*;

use super::Edit;
use super::compile::{Link, Parts, Program, Stacks};
use super::digest::{self, Digest, Digester};
use super::program::{self, Memo, Reference, Visitor};
use super::shape::Shape;
use crate::Chunk;
use crate::model::{ChunkOffset, ConstantId, Metadata, TypeIndex};
use crate::read::{Constant, Pool, Segment, Text};

/// The kinds of metadata that are remembered.
pub(super) const SHAPES: usize = 4;

/// The output of a larger chunk may have to be split, which only interned constants allow.
const PATCHED_BYTES: usize = 1 << 30;

/// The stacks that one task looks through, used or not.
const STACKS: usize = 1024;

static HASHER: LazyLock<foldhash::quality::RandomState> = LazyLock::new(Default::default);

/// Prepares chunks for one [`Rewriter`](super::Rewriter), on any thread.
#[derive(Clone)]
pub struct Surveyor(Arc<Shared>);

type LazyShape = Arc<OnceLock<Arc<Shape>>>;

struct Shared {
    edit: Box<dyn Edit>,
    /// The latest last. Threads that meet a new kind of metadata together wait for one of them.
    shapes: Mutex<Vec<(Arc<Metadata>, LazyShape)>>,
}

/// A chunk that is ready to be [written](super::Rewriter::write).
pub struct Survey<C = Chunk> {
    chunk: C,
    pub(super) shape: Arc<Shape>,
    /// For each segment.
    pub(super) events: Vec<Kept>,
    /// The plain stacks that plain events refer to.
    pub(super) stacks: Vec<Portion>,
    /// By link: the other constants that plain values refer to.
    pub(super) marked: Vec<Vec<Marked>>,
}

pub(super) struct Marked {
    pub position: usize,
    /// If it may be known from an earlier chunk.
    pub digest: Option<Digest>,
}

/// What stays of one segment.
#[derive(Default)]
pub(super) struct Kept {
    pub runs: Vec<Run>,
    /// How many of the events are plain, and what is in those.
    pub plain: u64,
    pub parts: Parts,
    /// The events that the filter took out.
    pub removed: HashMap<TypeIndex, u64>,
}

/// Some constants of one pool, and what is in them.
pub(super) struct Portion {
    pub positions: Vec<u32>,
    /// Of the bytes of each.
    pub hashes: Vec<u64>,
    pub parts: Parts,
}

/// Neighbouring records.
#[derive(Clone)]
pub(super) struct Run {
    pub place: Range<ChunkOffset>,
    pub plain: bool,
}

impl Surveyor {
    pub(super) fn new(edit: impl Edit) -> Self {
        Self(Arc::new(Shared { edit: Box::new(edit), shapes: Mutex::default() }))
    }

    pub(super) fn edit(&self) -> &dyn Edit {
        &*self.0.edit
    }

    /// Goes over a chunk, or a reference to one. It uses the thread pool.
    pub fn survey<C: Borrow<Chunk>>(&self, held: C) -> Survey<C> {
        let chunk: &Chunk = held.borrow();
        let shape = self.shape(chunk.metadata());
        let pools = chunk.pools();
        let pools = shape.programs.links.iter().map(|link| pools[link.pool].constants());
        let marks: Vec<Vec<_>> = pools.map(|pool| pool.iter().map(|_| AtomicBool::new(false)).collect()).collect();
        let marker = || Marker::new(chunk, &shape, &marks);
        let segments = chunk.segments().par_iter();
        let events = segments.map_init(marker, |marker, segment| self.events(&shape, segment, marker)).collect();
        let stacks = shape.programs.stacks.as_ref().map_or(Vec::new(), |stacks| {
            let portions = marks[stacks.link].par_chunks(STACKS).enumerate();
            portions
                .map_init(marker, |marker, (nth, marks)| plain_stacks(stacks, nth * STACKS, marks, marker))
                .collect()
        });
        let mut digester = Digester::new(chunk);
        let marked = |(link, marks): (&Link, &Vec<AtomicBool>)| {
            let (ty, recurs) = (link.pool, digest::recurs(&shape.metadata[link.pool]));
            let positions = (0..marks.len()).filter(|&position| marks[position].load(Ordering::Relaxed));
            let marked = |position| Marked { position, digest: recurs.then(|| digester.of(ty, position)).flatten() };
            positions.map(marked).collect()
        };
        let marked = shape.programs.links.iter().zip(&marks).map(marked).collect();
        Survey { chunk: held, shape, events, stacks, marked }
    }

    fn shape(&self, metadata: &Arc<Metadata>) -> Arc<Shape> {
        let mut shapes = self.0.shapes.lock().unwrap_or_else(PoisonError::into_inner);
        let known = shapes.iter().position(|(known, _)| Arc::ptr_eq(known, metadata));
        let shape = known.map_or_else(Arc::default, |position| shapes.remove(position).1);
        shapes.push((Arc::clone(metadata), Arc::clone(&shape)));
        if shapes.len() > SHAPES {
            shapes.remove(0);
        }
        drop(shapes);
        Arc::clone(shape.get_or_init(|| Arc::new(Shape::new(metadata, self.edit()))))
    }

    fn events<'a>(&'a self, shape: &Shape, segment: &Segment, marker: &mut Marker<'a>) -> Kept {
        let chunk = marker.chunk;
        let can_patch = chunk.has_varints() && chunk.bytes().len() <= PATCHED_BYTES;
        let (mut kept, mut filter) = (Kept::default(), self.edit().filter(chunk));
        for record in chunk.records_in(segment) {
            let Some(ty) = shape.metadata.by_id.get(record.type_id.0).filter(|ty| shape.wanted[*ty]) else { continue };
            if filter.as_mut().is_some_and(|keeps| chunk.event(record).is_ok_and(|event| !keeps(&event))) {
                *kept.removed.entry(TypeIndex::new(ty)).or_default() += 1;
                continue;
            }
            let program = shape.programs.events[ty].as_ref().filter(|_| can_patch);
            let plain = program.is_some_and(|program| marker.marks(program, record.payload..record.end));
            kept.plain += u64::from(plain);
            match kept.runs.last_mut() {
                Some(last) if last.place.end == record.start && last.plain == plain => last.place.end = record.end,
                _ => kept.runs.push(Run { place: record.start..record.end, plain }),
            }
        }
        Kept { parts: std::mem::take(&mut marker.parts), ..kept }
    }
}

/// Those that are plain lose their marks, so that the copier gets only the others.
fn plain_stacks(stacks: &Stacks, first: usize, marks: &[AtomicBool], marker: &mut Marker<'_>) -> Portion {
    let constants = marker.links[stacks.link].pool.constants();
    let mut plain = Vec::new();
    for (position, mark) in (first..).zip(marks).filter(|(_, mark)| mark.load(Ordering::Relaxed)) {
        if marker.marks(&stacks.program, constants[position].start..constants[position].end) {
            mark.store(false, Ordering::Relaxed);
            plain.push(position as u32);
        }
    }
    let bytes = |stack: &Constant| &marker.bytes[stack.start.get()..stack.end.get()];
    let hashes = plain.iter().map(|&position| HASHER.hash_one(bytes(&constants[position as usize]))).collect();
    Portion { positions: plain, hashes, parts: std::mem::take(&mut marker.parts) }
}

impl<C: Borrow<Chunk>> Survey<C> {
    /// The chunk. Its [problems](Chunk::problems) include those of its checkpoints.
    pub fn chunk(&self) -> &Chunk {
        self.chunk.borrow()
    }
}

struct Marker<'a> {
    chunk: &'a Chunk,
    bytes: &'a [u8],
    links: Vec<Marks<'a>>,
    /// What is in the values since this was last taken.
    parts: Parts,
    /// The references that need nothing more.
    seen: Memo<()>,
    /// Set only if the value turns out plain: a garbled one must not bring in what nothing else leads to.
    pending: Vec<(&'a AtomicBool, Reference)>,
}

struct Marks<'a> {
    pool: &'a Pool,
    marks: &'a [AtomicBool],
    required: bool,
    /// A null string has a tag of its own, and no id.
    is_text: bool,
}

impl<'a> Marker<'a> {
    fn new(chunk: &'a Chunk, shape: &Shape, marks: &'a [Vec<AtomicBool>]) -> Self {
        let links = shape.programs.links.iter().zip(marks);
        let links = links.map(|(link, marks)| Marks {
            pool: &chunk.pools()[link.pool],
            marks,
            required: link.required,
            is_text: Some(link.pool) == shape.metadata.string_type(),
        });
        Self {
            chunk,
            bytes: chunk.bytes(),
            links: links.collect(),
            parts: Parts::default(),
            seen: Memo::new(chunk),
            pending: Vec::new(),
        }
    }

    /// Marks what the value refers to if it is plain, and says whether it is.
    #[inline(always)]
    fn marks(&mut self, program: &Program, place: Range<ChunkOffset>) -> bool {
        let end = place.end.get();
        let plain = program::run(&program.ops, self.bytes, place.start.get(), end, self) == Some(end);
        if plain {
            self.parts.add(program.parts);
            self.pending.iter().for_each(|(mark, _)| mark.store(true, Ordering::Relaxed));
        } else {
            self.pending.iter().for_each(|(_, reference)| self.seen.forget(*reference));
        }
        self.pending.clear();
        plain
    }

    #[inline(never)]
    fn meet(&mut self, reference: Reference) -> Option<()> {
        if self.mark(reference)? {
            self.seen.set(reference, ());
        }
        Some(())
    }

    /// Says whether the reference is sound, unless it makes its value irregular.
    #[inline(always)]
    fn mark(&mut self, reference: Reference) -> Option<bool> {
        let Marks { pool, marks, required, is_text } = self.links[usize::from(reference.link)];
        let id = reference.id(self.bytes);
        match pool.position(id).map(|position| &marks[position]) {
            Some(mark) if !mark.load(Ordering::Relaxed) => self.pending.push((mark, reference)),
            None if required => return None,
            None if id != ConstantId::NULL || is_text => {
                self.parts.add(Parts::OTHER);
                return Some(false);
            }
            _ => {}
        }
        Some(true)
    }
}

impl Visitor for Marker<'_> {
    const TRUSTS: bool = false;

    #[inline(always)]
    fn reference(&mut self, _: Range<usize>, reference: Reference) -> Option<()> {
        self.seen.get(reference).or_else(|| self.meet(reference))
    }

    #[inline(always)]
    fn method(&mut self, _: Range<usize>, reference: Reference) -> Option<()> {
        self.mark(reference).map(drop)
    }

    fn text(&mut self, place: Range<usize>, _: Text<'_>, _: Option<u32>) {
        // The empty string has a tag of its own, which takes one byte.
        if place.len() > 1 {
            self.parts.add(Parts::OTHER);
        }
    }
}

//! Compiles the types that are written as they are read into [programs](super::program).

use foldhash::HashMap;

use super::Replacer;
use super::program::{LinkId, Op};
use super::shape::Form;
use crate::model::{
    Encoding, Field, Known, Metadata, Primitive, Role, TimespanUnit, TimestampUnit, Type, TypeIndex, Unit,
};
use crate::schema::{FieldDef, TypeDef};

/// Larger types are left to the copier.
const OPS: usize = 512;
const DEPTH: usize = 8;
/// Each link has a table as long as its pool. HotSpot's types need about 40.
const LINKS: usize = 256;

#[derive(Default)]
pub(super) struct Programs {
    /// By type index.
    pub events: Vec<Option<Program>>,
    /// Stacks are most of the constants and seldom repeat, so they are patched like events and not interned.
    pub stacks: Option<Stacks>,
    pub links: Vec<Link>,
}

pub(super) struct Stacks {
    /// By which events refer to them.
    pub link: usize,
    pub program: Program,
}

/// A set of the things in a value that a rewrite may have to change.
#[derive(Clone, Copy, Default)]
pub(super) struct Parts(u64);

impl Parts {
    /// What always has to.
    pub const OTHER: Self = Self(1);
    pub const INSTANTS: Self = Self(2);
    pub const SPANS: Self = Self(4);

    /// The references by one link. The last bit serves all that are left.
    pub fn link(link: usize) -> Self {
        Self(8 << link.min(60))
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

pub(super) struct Program {
    pub ops: Box<[Op]>,
    pub parts: Parts,
    /// Those that follow so many change nothing.
    changing: usize,
}

impl Program {
    /// Enough for a value whose end is known.
    #[inline(always)]
    pub fn changing(&self) -> &[Op] {
        &self.ops[..self.changing]
    }
}

/// The references to one pool from all fields that make the same of its constants.
pub(super) struct Link {
    pub pool: TypeIndex,
    /// One of those fields.
    pub owner: TypeIndex,
    pub position: usize,
    /// Whether a null needs mending.
    pub required: bool,
}

/// All that the copier's treatment of a constant depends on.
#[derive(PartialEq, Eq, Hash)]
struct Treatment {
    pool: TypeIndex,
    in_stack: bool,
    required_as: Option<&'static str>,
    replacer: usize,
}

pub(super) struct Compiler<'a> {
    metadata: &'a Metadata,
    forms: &'a [Option<Form>],
    replacers: &'a [Option<Replacer>],
    treatments: HashMap<Treatment, LinkId>,
    links: Vec<Link>,
    in_stack: bool,
    room: usize,
}

impl<'a> Compiler<'a> {
    pub fn new(metadata: &'a Metadata, forms: &'a [Option<Form>], replacers: &'a [Option<Replacer>]) -> Self {
        let (treatments, links) = Default::default();
        Self { metadata, forms, replacers, treatments, links, in_stack: false, room: 0 }
    }

    pub fn finish(mut self) -> Programs {
        let types = self.metadata.types();
        let events = types.iter().map(|ty| ty.is_event().then(|| self.program(ty)).flatten()).collect();
        let to_stacks = self.links.iter().position(|link| self.metadata[link.pool].known() == Some(Known::StackTrace));
        self.in_stack = true;
        let stacks = to_stacks.and_then(|link| {
            let ty = &self.metadata[self.links[link].pool];
            Some(Stacks { link, program: self.program(ty).filter(|_| !ty.is_simple())? })
        });
        Programs { events, stacks, links: self.links }
    }

    fn program(&mut self, ty: &Type) -> Option<Program> {
        let mut ops = Vec::new();
        self.room = OPS;
        self.structure(ty, 0, &mut ops)?;
        let is_kept = |op: &&Op| matches!(op, Op::Long | Op::Narrow(_) | Op::Bytes(_) | Op::NoElements);
        let has_frames = ops.iter().any(|op| matches!(op, Op::Frames(_)));
        let changing = ops.len() - ops.iter().rev().take_while(is_kept).filter(|_| !has_frames).count();
        let mut parts = Parts::default();
        ops.iter().for_each(|op| match *op {
            Op::Instant => parts.add(Parts::INSTANTS),
            Op::Span => parts.add(Parts::SPANS),
            // A string that is declared as pooled gets a tag before its id.
            Op::Reference(link) if self.metadata[self.links[usize::from(link)].pool].fields().is_empty() => {
                parts.add(Parts::OTHER)
            }
            Op::Reference(link) | Op::Text(link) => parts.add(Parts::link(link.into())),
            Op::EditedText(..) => parts.add(Parts::OTHER),
            _ => {}
        });
        Some(Program { ops: ops.into(), parts, changing })
    }

    fn structure(&mut self, ty: &Type, depth: usize, ops: &mut Vec<Op>) -> Option<()> {
        let Form { def, sources, .. } = self.forms[ty.index().get()].as_ref()?;
        let in_order = sources.iter().copied().eq((0..ty.fields().len()).map(Some));
        (in_order && ty.is_readable() && depth < DEPTH).then_some(())?;
        for (from, to) in ty.fields().iter().zip(&def.fields) {
            self.room = self.room.checked_sub(1)?;
            (from.is_array() == to.array && !def.names_type_in(to)).then_some(())?;
            if !from.is_array() {
                self.element(from, def, to, depth, ops)?;
            } else if def.holds_frames_in(to) {
                let mut frame = Vec::new();
                (from.encoding() == Encoding::Inline).then_some(())?;
                self.element(from, def, to, depth, &mut frame)?;
                ops.push(Op::Frames(frame.len() as u16));
                ops.append(&mut frame);
            } else {
                ops.push(Op::NoElements);
            }
        }
        Some(())
    }

    fn element(&mut self, from: &Field, owner: &TypeDef, to: &FieldDef, depth: usize, ops: &mut Vec<Op>) -> Option<()> {
        let (held, required) = (&self.metadata[from.ty()], owner.requires(to));
        let is_replaced = self.replacers[from.serial()].is_some();
        let is_text = to.primitive() == Some(Primitive::String);
        // A constant's strings cannot refer to the pool.
        (!(is_text && (required || self.in_stack))).then_some(())?;
        let op = match from.encoding() {
            Encoding::Reference if to.pooled => Op::Reference(self.link(from, from.ty(), required)?),
            Encoding::Inline if !to.pooled && !held.is_simple() && held.known().is_none_or(is_inline) => {
                return self.structure(held, depth + 1, ops);
            }
            Encoding::Primitive(Primitive::String) if is_text => {
                let link = self.link(from, self.metadata.string_type()?, false)?;
                if is_replaced { Op::EditedText(link, from.serial() as u32) } else { Op::Text(link) }
            }
            Encoding::Primitive(primitive) if to.primitive() == Some(primitive) && !is_replaced => {
                number(primitive, from.unit(), to.measures())?
            }
            _ => return None,
        };
        ops.push(op);
        Some(())
    }

    fn link(&mut self, from: &Field, pool: TypeIndex, required: bool) -> Option<LinkId> {
        let held = &self.metadata[pool];
        // A pooled number is converted by the annotations of each field that refers to it.
        (!held.is_simple() || held.fields()[0].primitive() == Some(Primitive::String)).then_some(())?;
        let replacer = self.replacers[from.serial()].as_ref().filter(|_| held.is_simple() || held.fields().is_empty());
        let treatment = Treatment {
            pool,
            in_stack: self.in_stack,
            required_as: from.role().filter(|_| required).map(Role::name),
            replacer: replacer.map_or(0, |replacer| Replacer::as_ptr(replacer).addr()),
        };
        (self.links.len() < LINKS || self.treatments.contains_key(&treatment)).then_some(())?;
        Some(*self.treatments.entry(treatment).or_insert_with(|| {
            self.links.push(Link { pool, owner: from.owner(), position: from.index(), required });
            self.links.len() as LinkId - 1
        }))
    }
}

fn is_inline(known: Known) -> bool {
    known == Known::StackFrame
}

fn number(primitive: Primitive, read: Option<Unit>, written: Option<Unit>) -> Option<Op> {
    let is_long = primitive == Primitive::Long && read == written;
    Some(match (primitive, written) {
        (_, Some(Unit::Timestamp(TimestampUnit::Ticks))) => is_long.then_some(Op::Instant)?,
        (_, Some(Unit::Timespan(TimespanUnit::Ticks))) => is_long.then_some(Op::Span)?,
        (Primitive::Long, _) => Op::Long,
        (Primitive::Int, _) => Op::Narrow(32),
        (Primitive::Short | Primitive::Char, _) => Op::Narrow(16),
        (Primitive::Float, _) => Op::Bytes(4),
        (Primitive::Double, _) => Op::Bytes(8),
        (Primitive::Boolean | Primitive::Byte | Primitive::String, _) => Op::Bytes(1),
    })
}

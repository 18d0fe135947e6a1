//! The types of a recording, compiled for encoding. A type keeps its id and its place for good.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::{HashMap, HashSet};

use super::buffer::varint;
use crate::Result;
use crate::model::{Annotation, Known, Primitive, Role, TypeId, Unit};
use crate::schema::{FieldDef, Kind, TypeDef, check};

/// An event type of one recording.
#[derive(Clone)]
pub struct EventType {
    pub(crate) info: Arc<TypeInfo>,
    /// The fields that hold one value each, with inline structs spread out.
    pub(super) slots: Arc<[FieldInfo]>,
    /// Those of the first slots, where one instruction reaches them.
    codes: [u64; 16],
}

impl EventType {
    /// A slot's code; 0, which no value fits, if there is no such slot.
    #[inline(always)]
    pub(super) fn code(&self, slot: usize) -> u64 {
        self.codes.get(slot).or_else(|| self.slots.get(slot).map(|slot| &slot.code)).map_or(0, |code| *code)
    }

    /// Its definition.
    pub fn definition(&self) -> &TypeDef {
        &self.info.def
    }

    /// Its id, by which a `jdk.ActiveSetting` names it.
    pub fn id(&self) -> TypeId {
        self.info.id
    }
}

impl std::fmt::Debug for EventType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "EventType({})", self.info.def.name)
    }
}

pub(crate) struct TypeInfo {
    pub def: TypeDef,
    pub id: TypeId,
    pub index: usize,
    /// Unique among the types of all writers, so that one comparison checks a handle.
    pub tag: u64,
    pub known: Option<Known>,
    pub fields: Vec<FieldInfo>,
    /// The id as a varint, and that varint's length.
    pub encoded_id: ([u8; 9], usize),
    /// The index of each type in `def.uses()`.
    uses: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holds {
    Primitive(Primitive),
    Pooled(usize),
    Inline(usize),
}

#[derive(Clone)]
pub(crate) struct FieldInfo {
    /// For the builder's fast path: the tag of the handles that it takes, or a primitive's [`code`].
    pub code: u64,
    pub holds: Holds,
    pub name: Arc<str>,
    /// The name as a Rust field would have it, where that differs and no other field has it.
    pub snake_name: Option<Arc<str>>,
    pub role: Option<Role>,
    pub array: bool,
    /// Whether it is an array that may have elements.
    pub frames: bool,
    /// Whether its strings are pooled where the format allows it.
    pub pools_text: bool,
    /// Whether readers fail on a null.
    pub required: bool,
    /// Whether it must hold an event type's id.
    pub names_type: bool,
    pub unit: Option<Unit>,
    pub unsigned: bool,
}

/// Below every tag.
pub(super) const fn code(primitive: Primitive, unsigned: bool) -> u64 {
    1 + 2 * primitive as u64 + unsigned as u64
}

/// The types that one metadata record declares.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub by_name: HashMap<String, usize>,
    pub declared: Vec<usize>,
}

pub(crate) struct Registry {
    /// The primitives come first, in their own order.
    pub types: Arc<Vec<Arc<TypeInfo>>>,
    pub scope: Scope,
    /// The metadata id: it changes whenever the scope does.
    pub version: u64,
    pub writer: u64,
    ids: HashSet<TypeId>,
    /// Event types get the ids that take one byte.
    next_ids: [u64; 2],
    /// The latest types of each name, in any scope.
    history: HashMap<String, Vec<usize>>,
}

impl Registry {
    const HISTORY: usize = 8;

    pub fn new() -> Self {
        static WRITERS: AtomicU64 = AtomicU64::new(1);
        let (types, scope, ids, history) = Default::default();
        let writer = WRITERS.fetch_add(1, Ordering::Relaxed);
        let mut registry = Self { types, scope, version: 0, writer, ids, next_ids: [1 << 16, 2], history };
        let primitives = Primitive::ALL.map(|primitive| TypeDef::new(Kind::Struct, primitive.name()));
        registry.add(&primitives.each_ref(), vec![None; primitives.len()]);
        registry
    }

    pub fn named(&self, name: &str) -> Option<&Arc<TypeInfo>> {
        self.scope.by_name.get(name).map(|&index| &self.types[index])
    }

    pub fn event_type(&self, index: usize) -> EventType {
        fn spread(types: &[Arc<TypeInfo>], ty: &TypeInfo, slots: &mut Vec<FieldInfo>) {
            for field in &ty.fields {
                match field.holds {
                    Holds::Inline(held) if !field.array => spread(types, &types[held], slots),
                    _ => slots.push(field.clone()),
                }
            }
        }
        let mut slots = Vec::new();
        spread(&self.types, &self.types[index], &mut slots);
        let codes = std::array::from_fn(|nth| slots.get(nth).map_or(0, |slot| slot.code));
        EventType { info: Arc::clone(&self.types[index]), slots: slots.into(), codes }
    }

    pub fn declares_event(&self, id: TypeId) -> bool {
        self.scope.declared.iter().map(|&index| &self.types[index]).any(|ty| ty.id == id && ty.def.kind == Kind::Event)
    }

    /// Adds types to the scope: all of them, or on an error none.
    pub fn register(&mut self, defs: &[TypeDef]) -> Result<()> {
        let types = Arc::clone(&self.types);
        let registered = |name: &str| self.scope.by_name.get(name).map(|&index| &types[index].def);
        let mut new = Vec::new();
        for def in check::resolve(defs, &registered)? {
            match registered(&def.name) {
                None => new.push(def),
                Some(earlier) if same(earlier, def) => {}
                Some(_) => {
                    return Err(check::invalid(
                        def.place,
                        &def.name,
                        "it is registered already, with another definition",
                    ));
                }
            }
        }
        if !new.is_empty() {
            self.add(&new, vec![None; new.len()]);
        }
        Ok(())
    }

    /// Starts a scope of only these types, and returns the index of each. A type that is as before keeps its id; event
    /// types may share a name. The chunk must have ended.
    pub fn replace(&mut self, defs: &[&TypeDef]) -> Result<Vec<usize>> {
        let (events, others): (Vec<&TypeDef>, Vec<&TypeDef>) =
            defs.iter().copied().partition(|def| def.kind == Kind::Event);
        let all = check::resolve_with_namesakes(others, &events)?;
        // Namesakes stay apart, and each gets its own earlier self before another can take it.
        let (mut kept, mut claimed) = (vec![None; all.len()], HashSet::default());
        for by_id in [true, false] {
            for (def, kept) in all.iter().zip(&mut kept).filter(|(_, kept)| kept.is_none()) {
                let earlier = self.history.get(&def.name).into_iter().flatten().rev().map(|&index| &self.types[index]);
                let mut alike = earlier.filter(|old| (!by_id || def.id == Some(old.id)) && same(&old.def, def));
                *kept = alike.find(|old| claimed.insert(old.index)).map(|old| old.index);
            }
        }

        // A type is as before only if the types that it uses are.
        let held = all.iter().zip(0..).filter(|(def, _)| def.kind != Kind::Event);
        let positions: HashMap<&str, usize> = held.map(|(def, position)| (def.name.as_str(), position)).collect();
        let mut users = vec![Vec::new(); all.len()];
        let mut changed: Vec<usize> = (0..all.len()).filter(|&position| kept[position].is_none()).collect();
        for (position, index) in kept.iter().enumerate().filter_map(|(position, index)| Some((position, (*index)?))) {
            for (name, &old) in all[position].uses().zip(&self.types[index].uses) {
                let Some(&used) = positions.get(name) else { continue };
                users[used].push(position);
                changed.extend((kept[used] != Some(old)).then_some(position));
            }
        }
        while let Some(position) = changed.pop() {
            kept[position] = None;
            changed.append(&mut users[position]);
        }

        self.scope.declared.truncate(Primitive::ALL.len());
        self.scope.by_name.retain(|_, index| *index < Primitive::ALL.len());
        let indexes = self.add(&all, kept);
        let by_address: HashMap<*const TypeDef, usize> =
            all.iter().map(|def| std::ptr::from_ref(*def)).zip(indexes).collect();
        Ok(defs.iter().map(|def| by_address[&std::ptr::from_ref(*def)]).collect())
    }

    /// Goes back to a scope that [`replace`](Self::replace) made.
    pub fn restore(&mut self, scope: Scope) {
        (self.scope, self.version) = (scope, self.version + 1);
    }

    /// `kept` has the index of each type that exists already.
    fn add(&mut self, defs: &[&TypeDef], kept: Vec<Option<usize>>) -> Vec<usize> {
        let mut fresh = self.types.len()..;
        let indexes: Vec<usize> = kept.iter().filter_map(|kept| kept.or_else(|| fresh.next())).collect();
        let new = || defs.iter().zip(&kept).filter(|(_, kept)| kept.is_none()).map(|(def, _)| *def);
        let wishes: Vec<_> =
            new().map(|def| def.id.filter(|id| def.kind == Kind::Event && self.ids.insert(*id))).collect();

        // What fields refer to is never an event type, even one of the same name.
        for events in [true, false] {
            let named = defs.iter().zip(&indexes).filter(|(def, _)| (def.kind == Kind::Event) == events);
            self.scope.by_name.extend(named.map(|(def, &index)| (def.name.clone(), index)));
        }
        self.scope.declared.extend(&indexes);
        self.scope.declared.sort_unstable();
        self.scope.declared.dedup();
        for (def, wish) in new().zip(wishes) {
            let id = wish.unwrap_or_else(|| self.free_id(def.kind));
            let info = self.compile(def, id);
            let history = self.history.entry(def.name.clone()).or_default();
            history.drain(..history.len().saturating_sub(Self::HISTORY));
            history.push(info.index);
            Arc::make_mut(&mut self.types).push(Arc::new(info));
        }
        self.version += 1;
        indexes
    }

    fn free_id(&mut self, kind: Kind) -> TypeId {
        let next = &mut self.next_ids[usize::from(kind == Kind::Event)];
        while !self.ids.insert(TypeId(*next)) {
            *next += 1;
        }
        TypeId(*next)
    }

    fn tag(&self, index: usize) -> u64 {
        self.writer << 32 | index as u64
    }

    fn compile(&self, def: &TypeDef, id: TypeId) -> TypeInfo {
        let index = self.types.len();
        TypeInfo {
            def: def.clone(),
            id,
            index,
            tag: self.tag(index),
            known: def.known(),
            fields: def.fields.iter().map(|field| self.compile_field(def, field)).collect(),
            encoded_id: varint(id.0),
            uses: def.uses().map(|name| self.scope.by_name[name]).collect(),
        }
    }

    fn compile_field(&self, owner: &TypeDef, field: &FieldDef) -> FieldInfo {
        let (held, role) = (self.scope.by_name[&field.type_name], Role::of(&field.name));
        let unsigned = field.annotation(Annotation::UNSIGNED).is_some();
        let (holds, code) = match field.primitive() {
            Some(primitive) => (Holds::Primitive(primitive), code(primitive, unsigned)),
            None if field.pooled => (Holds::Pooled(held), self.tag(held)),
            None => (Holds::Inline(held), 0),
        };
        let names_type = owner.names_type_in(field);
        let snake_name: String = field
            .name
            .chars()
            .flat_map(|c| [c.is_ascii_uppercase().then_some('_'), Some(c.to_ascii_lowercase())])
            .flatten()
            .collect();
        FieldInfo {
            names_type,
            snake_name: owner.field_named(&snake_name).is_none().then(|| snake_name.into()),
            code: if field.array || names_type { 0 } else { code },
            holds,
            name: field.name.as_str().into(),
            role,
            array: field.array,
            frames: owner.holds_frames_in(field),
            pools_text: field.pooled && field.primitive().is_some(),
            required: owner.requires(field),
            unit: field.measures(),
            unsigned,
        }
    }
}

impl TypeInfo {
    /// The ids of the types that it uses, in the order of `def.uses()`.
    pub fn used_ids<'a>(&'a self, types: &'a [Arc<TypeInfo>]) -> impl Iterator<Item = (&'a str, TypeId)> {
        self.def.uses().zip(&self.uses).map(|(name, &index)| (name, types[index].id))
    }
}

/// The id that a type would like is no part of what it is.
fn same(a: &TypeDef, b: &TypeDef) -> bool {
    (&a.name, a.kind, &a.fields, &a.settings, &a.annotations)
        == (&b.name, b.kind, &b.fields, &b.settings, &b.annotations)
}

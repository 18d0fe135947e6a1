//! Interned constants. They are counted references: a handle stays good across chunks, and what no one holds is freed.

use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use foldhash::HashSet;
use hashbrown::HashTable;

use super::buffer::varint;
use super::{TypeInfo, lock};
use crate::limits;
use crate::model::{ConstantId, Known};

/// What a [`Handle`] stands for.
#[allow(missing_docs, reason = "named after the types")]
pub mod kind {
    pub enum Thread {}
    pub enum Class {}
    pub enum Method {}
    pub enum StackTrace {}
    pub enum String {}
    /// A constant of any type; its use is checked when it is written.
    pub enum Any {}
}

/// A constant of one recording. It can be used from any clone of its writer, in any chunk, for as long as it is held.
#[repr(transparent)]
pub struct Handle<K = kind::Any>(pub(crate) Constant, PhantomData<fn() -> K>);

impl<K> Handle<K> {
    pub(crate) fn new(constant: Constant) -> Self {
        Self(constant, PhantomData)
    }

    /// Its id in the file.
    pub fn id(&self) -> ConstantId {
        ConstantId(self.0.id)
    }
}

impl<K> Clone for Handle<K> {
    fn clone(&self) -> Self {
        Self::new(self.0.clone())
    }
}

impl<K> PartialEq for Handle<K> {
    fn eq(&self, other: &Self) -> bool {
        self.0.is(&other.0)
    }
}

impl<K> Eq for Handle<K> {}

impl<K> std::fmt::Debug for Handle<K> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Handle({})", self.0.id)
    }
}

#[derive(Clone)]
pub(crate) struct Constant(Arc<Entry>);

pub(crate) struct Entry {
    /// That of its type.
    pub tag: u64,
    pub id: u64,
    /// The id as a varint, and that varint's length.
    pub encoded: ([u8; 9], usize),
    /// Unique in the recording.
    pub serial: u64,
    /// The number of the last chunk that has it. It changes only under the recording's lock.
    pub written_in: AtomicU64,
    pub bytes: Box<[u8]>,
    pub references: Box<[Constant]>,
    /// At least its bytes and those of all that it leads to.
    pub reach: usize,
    pub depth: usize,
    wish: Option<u64>,
}

impl Deref for Constant {
    type Target = Entry;

    #[inline(always)]
    fn deref(&self) -> &Entry {
        &self.0
    }
}

impl Constant {
    #[inline(always)]
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The index of its type.
    #[inline(always)]
    pub fn ty(&self) -> usize {
        self.tag as u32 as usize
    }

    fn weight(&self) -> usize {
        2 * size_of::<Entry>() + self.bytes.len() + size_of_val(&*self.references)
    }
}

/// Finds a constant by its bytes. Threads meet on a lock only if their constants hash to the same shard.
#[derive(Default)]
pub(crate) struct Interner {
    shards: [Mutex<Shard>; 16],
    hasher: foldhash::quality::RandomState,
    serials: AtomicU64,
    ids: Mutex<Vec<Ids>>,
}

#[derive(Default)]
struct Shard {
    /// With their hashes. Weak, so that a stack that goes takes its methods and their symbols along.
    table: HashTable<(u64, Weak<Entry>)>,
    /// The entries that the last sweep left.
    alive: usize,
    /// The newest constants, which stay even if no one holds them, in case they come again.
    recent: Vec<Constant>,
    weight: usize,
}

/// The ids of one pool. None is ever given twice.
#[derive(Default, Clone)]
struct Ids {
    last: u64,
    wished: HashSet<u64>,
}

impl Ids {
    /// Beyond so many granted wishes, every id below the highest counts as taken, so that memory stays flat.
    const WISHES: usize = 1 << 20;

    const SPARE: u64 = 1 << 56;

    fn is_taken(&self, id: u64) -> bool {
        (1..=self.last).contains(&id) || self.wished.contains(&id)
    }

    fn claim(&mut self, id: u64) -> bool {
        (self.last + 1..Self::SPARE).contains(&id) && self.wished.insert(id)
    }

    fn next(&mut self) -> u64 {
        self.last = (self.last + 1..).find(|id| !self.wished.contains(id)).unwrap_or_default();
        self.last
    }

    fn bounded(&mut self) -> &mut Self {
        if self.wished.len() > Self::WISHES {
            self.last = std::mem::take(&mut self.wished).into_iter().fold(self.last, u64::max);
            self.wished.insert(0);
        }
        self
    }
}

impl Interner {
    /// The most that a shard's recent constants weigh.
    const SHARD_BYTES: usize = 2 << 20;

    /// Frees the constants that no one holds.
    pub fn forget_unused(&self) {
        self.shards.iter().for_each(|shard| lock(shard).forget_recent());
        self.shards.iter().for_each(|shard| lock(shard).sweep());
    }

    /// `references` runs only for a new constant, and may refuse it. `wish` is an id that it would like.
    #[inline]
    pub fn intern(
        &self,
        ty: &TypeInfo,
        bytes: &[u8],
        wish: Option<u64>,
        references: impl FnOnce() -> Result<Vec<Constant>, String>,
    ) -> Result<Constant, String> {
        // Equal constants that wish for different ids stay apart, except classes: the JDK groups methods by their class's id.
        let apart = wish.filter(|_| ty.known != Some(Known::Class));
        let hash = self.hasher.hash_one((ty.tag ^ apart.unwrap_or(0) << 8, bytes));
        let mut shard = lock(&self.shards[(hash >> 32) as usize % self.shards.len()]);
        let mut candidates = shard.table.iter_hash(hash).filter_map(|(_, known)| known.upgrade());
        if let Some(known) =
            candidates.find(|known| (known.tag, known.wish) == (ty.tag, apart) && *known.bytes == *bytes)
        {
            return Ok(Constant(known));
        }
        let references = references()?;
        let reach = references.iter().fold(bytes.len() + 9, |sum, reference| sum.saturating_add(reference.reach));
        let depth = references.iter().map(|reference| reference.depth + 1).max().unwrap_or(0);
        if reach > limits::WRITTEN_BYTES || depth > limits::WRITTEN_DEPTH {
            return Err(format!(
                "it leads to more than 1 GiB of constants, or more than {} in a row",
                limits::WRITTEN_DEPTH
            ));
        }
        let (id, serial) = (self.next_id(ty, wish), self.serials.fetch_add(1, Ordering::Relaxed) + 1);
        let (bytes, references, written_in) = (bytes.into(), references.into(), AtomicU64::new(0));
        let entry = Entry {
            tag: ty.tag,
            id,
            encoded: varint(id),
            serial,
            written_in,
            bytes,
            references,
            reach,
            depth,
            wish: apart,
        };
        Ok(shard.insert(hash, Constant(Arc::new(entry))))
    }

    fn with_ids<T>(&self, ty: usize, work: impl FnOnce(&mut Ids) -> T) -> T {
        let mut pools = lock(&self.ids);
        if pools.len() <= ty {
            pools.resize(ty + 1, Ids::default());
        }
        work(pools[ty].bounded())
    }

    pub fn is_taken(&self, ty: usize, id: u64) -> bool {
        self.with_ids(ty, |ids| ids.is_taken(id))
    }

    /// Takes an id for a constant that is not interned, if it is free.
    pub fn claim_id(&self, ty: usize, id: u64) -> bool {
        self.with_ids(ty, |ids| ids.claim(id))
    }

    /// Likewise, any that is.
    pub fn fresh_id(&self, ty: usize) -> u64 {
        self.with_ids(ty, Ids::next)
    }

    fn next_id(&self, ty: &TypeInfo, wish: Option<u64>) -> u64 {
        self.with_ids(ty.index, |ids| match wish {
            Some(id) if ids.claim(id) => id,
            // HotSpot's interpreted frames have it. A frame's type is never null, so it cannot be mistaken for that.
            Some(0) if ty.known == Some(Known::FrameType) && ids.wished.insert(0) => 0,
            // Far from the ids that other loaders will wish for.
            Some(_) if ty.known == Some(Known::ClassLoader) => {
                Ids::SPARE + self.serials.fetch_add(1, Ordering::Relaxed)
            }
            _ => ids.next(),
        })
    }
}

impl Shard {
    fn forget_recent(&mut self) {
        self.recent.clear();
        self.weight = 0;
    }

    fn sweep(&mut self) {
        self.table.retain(|(_, known)| known.strong_count() > 0);
        self.alive = self.table.len();
    }

    fn insert(&mut self, hash: u64, constant: Constant) -> Constant {
        if self.weight > Interner::SHARD_BYTES {
            self.forget_recent();
            if self.table.len() > 2 * self.alive {
                self.sweep();
            }
        }
        self.weight += constant.weight();
        self.recent.push(constant.clone());
        self.table.insert_unique(hash, (hash, Arc::downgrade(&constant.0)), |(hash, _)| *hash);
        constant
    }
}

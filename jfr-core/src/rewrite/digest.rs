//! Digests of constants by all that they lead to. Chunks and files repeat their methods under any ids, and a digest lets
//! the threads do most of the work of finding that out.

use std::hash::{BuildHasher, Hasher};
use std::num::NonZeroU128;
use std::sync::LazyLock;

use foldhash::quality::RandomState;

use crate::model::{ChunkOffset, ConstantId, Field, Known, Type, TypeIndex, Unit};
use crate::read::{Observer, StoredString};
use crate::{Chunk, Value};

/// Two hashes with secret seeds: wide enough to stand for the content itself.
pub(super) type Digest = NonZeroU128;

static HASHERS: LazyLock<[RandomState; 2]> = LazyLock::new(Default::default);

/// A method's class has a loader, whose class has a package, and so on, but not for long.
const DEPTH: usize = 24;

/// Methods, classes and words such as a thread's state: a program has only so many.
pub(super) fn recurs(ty: &Type) -> bool {
    matches!(ty.known(), Some(Known::Method | Known::Class)) || is_word(ty)
}

/// A symbol is none, as its id must not tell classes apart.
pub(super) fn is_word(ty: &Type) -> bool {
    ty.is_simple() && ty.known() != Some(Known::Symbol)
}

pub(super) struct Digester<'a> {
    chunk: &'a Chunk,
    /// By type index and position, once begun.
    done: Vec<Vec<Option<Option<Digest>>>>,
}

impl<'a> Digester<'a> {
    pub fn new(chunk: &'a Chunk) -> Self {
        Self { chunk, done: vec![Vec::new(); chunk.metadata().types().len()] }
    }

    /// None if what the constant becomes depends on more than its content: on its chunk's clock, or on where a loop is
    /// entered.
    pub fn of(&mut self, ty: TypeIndex, position: usize) -> Option<Digest> {
        self.at_depth(ty, position, 0)
    }

    fn at_depth(&mut self, ty: TypeIndex, position: usize, depth: usize) -> Option<Digest> {
        let (chunk, done) = (self.chunk, &mut self.done[ty.get()]);
        let (ty, constants) = (&chunk.metadata()[ty], chunk.pools()[ty].constants());
        done.resize(constants.len(), None);
        if let Some(known) = done[position] {
            return known;
        }
        // That is what a loop finds when it comes back.
        done[position] = Some(None);
        (depth < DEPTH).then_some(())?;

        let hashers = HASHERS.each_ref().map(RandomState::build_hasher);
        let mut content = Content { digester: self, depth, hashers, is_plain: true };
        // Equal loaders and threads stay apart if their ids differ.
        if matches!(ty.known(), Some(Known::ClassLoader | Known::Thread)) {
            content.add(constants[position].id.0.into());
        }
        chunk.observe_constant(ty, &constants[position], &mut content);
        let [low, high] = content.hashers.map(|hasher| u128::from(hasher.finish()));
        let digest = Digest::new(high << 64 | low).filter(|_| content.is_plain);
        self.done[ty.index().get()][position] = Some(digest);
        digest
    }
}

struct Content<'a, 'd, H> {
    digester: &'d mut Digester<'a>,
    depth: usize,
    hashers: [H; 2],
    is_plain: bool,
}

impl<H: Hasher> Content<'_, '_, H> {
    #[inline]
    fn add(&mut self, bits: u128) {
        self.hashers.iter_mut().for_each(|hasher| hasher.write_u128(bits));
    }
}

impl<'a, H: Hasher> Observer<'a> for Content<'a, '_, H> {
    fn array(&mut self, _: &'a Field, _: usize) {
        self.is_plain = false;
    }

    fn primitive(&mut self, field: Option<&'a Field>, value: Value<'a>) {
        // A pooled number takes its unit from the field that refers to it.
        let is_own = |field: &&Field| !self.digester.chunk.metadata()[field.owner()].is_simple();
        let is_timeless = field.filter(is_own).is_some_and(|field| !field.unit().is_some_and(Unit::is_time));
        match value.as_u64().or(value.as_bool().map(u64::from)) {
            Some(bits) if is_timeless => self.add(bits.into()),
            _ => self.is_plain = false,
        }
    }

    fn reference(&mut self, field: &'a Field, id: ConstantId, _: ChunkOffset) {
        let held = match self.digester.chunk.pools()[field.ty()].position(id) {
            Some(position) => self.digester.at_depth(field.ty(), position, self.depth + 1).map(Digest::get),
            None => (id == ConstantId::NULL).then_some(0),
        };
        self.is_plain &= held.is_some();
        self.add(held.unwrap_or(0));
    }

    fn string(&mut self, _: Option<&'a Field>, string: StoredString<'a>, _: ChunkOffset) {
        match string {
            StoredString::Null => self.add(0),
            StoredString::Empty => self.add(1),
            StoredString::Pooled(_) => self.is_plain = false,
            StoredString::Text(text) => {
                let (encoding, bytes) = text.stored();
                self.add((bytes.len() as u128) << 64 | (2 + u128::from(encoding)));
                self.hashers.iter_mut().for_each(|hasher| hasher.write(bytes));
            }
        }
    }
}

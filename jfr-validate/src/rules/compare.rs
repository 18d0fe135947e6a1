//! Whether two constants mean the same. HotSpot repeats constants with other symbol ids, so bytes alone do not say.

use std::hash::{BuildHasher, Hasher};
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use jfr_core::model::{Primitive, Type, TypeIndex, TypeKind};
use jfr_core::read::{Constant, Stored};
use jfr_core::{Chunk, Value};

/// What lies deeper, or costs more than the budget, counts as equal.
const DEPTH: usize = 8;

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// A fingerprint of each constant that refers to texts, in which those stand for their bytes. Equal fingerprints
/// settle nearly every comparison without a look-up. By type index, then by position in the pool.
pub(crate) struct Fingerprints(Vec<Vec<u64>>);

/// One side of a comparison.
pub(crate) type Side<'a> = (&'a Chunk, &'a Fingerprints);

impl Fingerprints {
    pub fn of(chunk: &Chunk) -> Self {
        let types = chunk.metadata().types();
        let constants = |ty: &Type| chunk.pools()[ty.index()].constants();
        let is_text = |ty: &Type| ty.is_simple() || ty.kind() == TypeKind::Primitive(Primitive::String);
        let mut texts = vec![Vec::new(); types.len()];
        let mut prints = vec![Vec::new(); types.len()];

        for ty in types.iter().filter(|ty| !is_text(ty) && !constants(ty).is_empty()) {
            let referred = ty.fields().iter().filter(|field| field.is_pooled()).map(|field| &types[field.ty().get()]);
            let mut any = false;
            for text in referred.filter(|ty| is_text(ty)) {
                any = true;
                if texts[text.index().get()].is_empty() {
                    texts[text.index().get()] =
                        constants(text).iter().map(|text| HASHER.hash_one(bytes(chunk, text))).collect();
                }
            }
            if any {
                prints[ty.index().get()] =
                    constants(ty).iter().map(|constant| print(chunk, ty, constant, &texts)).collect();
            }
        }
        Self(prints)
    }
}

#[inline]
fn print(chunk: &Chunk, ty: &Type, constant: &Constant, texts: &[Vec<u64>]) -> u64 {
    let Value::Object(object) = chunk.value_of(ty.index(), constant) else { return 0 };
    let mut print = HASHER.build_hasher();
    for stored in object.stored_fields() {
        let word = match stored {
            Stored::Reference(ty, id) if texts[ty.get()].is_empty() => id.0,
            Stored::Reference(ty, id) => chunk.pools()[ty].position(id).map_or(0, |position| texts[ty.get()][position]),
            Stored::Value(Value::Boolean(value)) => value.into(),
            // Any other kind of value makes the fingerprint one of all the bytes.
            Stored::Value(value) => value.as_u64().unwrap_or_else(|| HASHER.hash_one(bytes(chunk, constant))),
        };
        print.write_u64(word);
    }
    print.finish()
}

fn bytes<'a>(chunk: &'a Chunk, constant: &Constant) -> &'a [u8] {
    &chunk.bytes()[constant.start.get()..constant.end.get()]
}

pub(super) struct Comparison<'a> {
    sides: [Side<'a>; 2],
    budget: usize,
}

impl<'a> Comparison<'a> {
    pub fn new(first: Side<'a>, second: Side<'a>) -> Self {
        Self { sides: [first, second], budget: 4 * (first.0.bytes().len() + second.0.bytes().len()) }
    }

    /// Takes a pool and a position in it on each side. Equal ids count as equal values: if those differ, that is found
    /// in their own pool.
    pub fn same(&mut self, places: [(TypeIndex, usize); 2]) -> bool {
        let [a, b] = [0, 1].map(|side| self.sides[side].1.0[places[side].0.get()].get(places[side].1));
        if a.is_some() && a == b {
            return true;
        }
        let [a, b] = [0, 1].map(|side| {
            let (chunk, (ty, position)) = (self.sides[side].0, places[side]);
            (chunk, ty, &chunk.pools()[ty].constants()[position])
        });
        bytes(a.0, a.2) == bytes(b.0, b.2) || self.values(a.0.value_of(a.1, a.2), b.0.value_of(b.1, b.2), 0)
    }

    fn values(&mut self, a: Value<'a>, b: Value<'a>, depth: usize) -> bool {
        self.budget = self.budget.saturating_sub(1 + a.as_text().map_or(0, |text| text.stored_len() / 16));
        if self.budget == 0 || depth > DEPTH {
            return true;
        }
        let most = self.budget;
        match (a, b) {
            (Value::Null, Value::Null) => true,
            (Value::Boolean(a), Value::Boolean(b)) => a == b,
            (Value::String(a), Value::String(b)) => a == b,
            (Value::Object(a), Value::Object(b)) if depth > 0 && a.id().is_some() && a.id() == b.id() => true,
            (Value::Object(a), Value::Object(b)) => {
                let (a, b) = (a.fields(), b.fields());
                a.len() == b.len() && a.zip(b).take(most).all(|((_, a), (_, b))| self.values(a, b, depth + 1))
            }
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).take(most).all(|(a, b)| self.values(a, b, depth + 1))
            }
            _ => {
                let bits = |value: Value<'_>| value.as_f64().map(f64::to_bits);
                a.as_i64() == b.as_i64() && bits(a).is_some() && bits(a) == bits(b)
            }
        }
    }
}

//! Whether two constants mean the same. HotSpot repeats constants with other symbol ids, so bytes alone do not say.

use jfr_core::model::TypeIndex;
use jfr_core::read::Constant;
use jfr_core::{Chunk, Object, Value};

/// What lies deeper, or costs more than the budget, counts as equal.
const DEPTH: usize = 8;

pub(super) struct Comparison<'a> {
    chunks: [&'a Chunk; 2],
    budget: usize,
}

impl<'a> Comparison<'a> {
    pub fn new(first: &'a Chunk, second: &'a Chunk) -> Self {
        Self { chunks: [first, second], budget: 4 * (first.bytes().len() + second.bytes().len()) }
    }

    /// Equal ids count as equal values: if those differ, that is found in their own pool.
    pub fn same(&mut self, first: (TypeIndex, &Constant), second: (TypeIndex, &Constant)) -> bool {
        let [a, b] = self.chunks;
        let bytes = |chunk: &'a Chunk, constant: &Constant| &chunk.bytes()[constant.start.get()..constant.end.get()];
        bytes(a, first.1) == bytes(b, second.1)
            || self.values(a.value_of(first.0, first.1), b.value_of(second.0, second.1), 0)
    }

    fn values(&mut self, a: Value<'a>, b: Value<'a>, depth: usize) -> bool {
        self.budget = self.budget.saturating_sub(1);
        if self.budget == 0 || depth > DEPTH {
            return true;
        }
        match (a, b) {
            (Value::Null, Value::Null) => true,
            (Value::Boolean(a), Value::Boolean(b)) => a == b,
            (Value::String(a), Value::String(b)) => {
                self.budget = self.budget.saturating_sub(a.stored_len() / 8);
                a == b
            }
            (Value::Object(a), Value::Object(b)) => {
                (depth > 0 && a.id().is_some() && a.id() == b.id()) || self.objects(a, b, depth)
            }
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).take(self.budget).all(|(a, b)| self.values(a, b, depth + 1))
            }
            _ => {
                a.as_i64() == b.as_i64()
                    && a.as_f64().is_some()
                    && a.as_f64().map(f64::to_bits) == b.as_f64().map(f64::to_bits)
            }
        }
    }

    fn objects(&mut self, a: Object<'a>, b: Object<'a>, depth: usize) -> bool {
        a.fields().len() == b.fields().len()
            && a.fields().zip(b.fields()).take(self.budget).all(|((_, a), (_, b))| self.values(a, b, depth + 1))
    }
}

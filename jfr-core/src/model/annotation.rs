//! Annotations.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::TypeIndex;

/// The strings and attributes of one metadata record. Its thousands of annotations point into it and own nothing.
pub(crate) struct Words {
    pub strings: Vec<Arc<str>>,
    /// Keys and values, as indexes into `strings`.
    pub attributes: Vec<(u32, u32)>,
}

impl Words {
    #[inline]
    pub fn attributes(&self, range: Range<u32>) -> impl Iterator<Item = (&Arc<str>, &Arc<str>)> {
        let pairs = self.attributes[range.start as usize..range.end as usize].iter();
        pairs.map(|&(key, value)| (&self.strings[key as usize], &self.strings[value as usize]))
    }
}

/// An annotation on a type, a field or a setting. All its values are text.
pub struct Annotation {
    pub(crate) ty: TypeIndex,
    pub(crate) name: Arc<str>,
    pub(crate) words: Arc<Words>,
    pub(crate) attributes: Range<u32>,
}

#[allow(missing_docs, reason = "the full names of the JDK's annotations")]
impl Annotation {
    pub const CATEGORY: &str = "jdk.jfr.Category";
    pub const CONTENT_TYPE: &str = "jdk.jfr.ContentType";
    pub const CONTEXTUAL: &str = "jdk.jfr.Contextual";
    pub const DATA_AMOUNT: &str = "jdk.jfr.DataAmount";
    pub const DESCRIPTION: &str = "jdk.jfr.Description";
    pub const FREQUENCY: &str = "jdk.jfr.Frequency";
    pub const LABEL: &str = "jdk.jfr.Label";
    pub const MEMORY_ADDRESS: &str = "jdk.jfr.MemoryAddress";
    pub const PERCENTAGE: &str = "jdk.jfr.Percentage";
    pub const TIMESPAN: &str = "jdk.jfr.Timespan";
    pub const TIMESTAMP: &str = "jdk.jfr.Timestamp";
    pub const UNSIGNED: &str = "jdk.jfr.Unsigned";
}

impl Annotation {
    /// The annotation's type.
    pub fn ty(&self) -> TypeIndex {
        self.ty
    }

    /// The full name of its type.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Each key and value. An array `value` has the keys `value-0`, `value-1` and so on.
    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.words.attributes(self.attributes.clone());
        all.map(|(key, value)| (&**key, &**value)).filter(|(key, _)| *key != "class")
    }

    /// The value of one element.
    pub fn get(&self, element: &str) -> Option<&str> {
        self.values().find(|(key, _)| *key == element).map(|(_, value)| value)
    }

    /// The element named `value`.
    pub fn value(&self) -> Option<&str> {
        self.get("value")
    }

    /// The items of an array element, up to the first one that is missing.
    pub fn array(&self, element: &str) -> Vec<&str> {
        let mut items = vec![None; self.attributes.len()];
        for (key, value) in self.values() {
            let index = key.strip_prefix(element).and_then(|rest| rest.strip_prefix('-')?.parse::<usize>().ok());
            if let Some(slot) = index.and_then(|index| items.get_mut(index)) {
                slot.get_or_insert(value);
            }
        }
        items.into_iter().map_while(|item| item).collect()
    }
}

impl fmt::Debug for Annotation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{} ", self.name)?;
        f.debug_map().entries(self.values()).finish()
    }
}

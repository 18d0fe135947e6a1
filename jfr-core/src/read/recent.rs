//! Looking a type up takes three loads in a row, and a few types make up most records.

use crate::model::TypeId;

/// For each residue of the type id, the id last seen and what was found for it. Metadata gets the default.
pub(super) struct Recent<T, const SLOTS: usize>([(TypeId, T); SLOTS]);

impl<T: Copy + Default, const SLOTS: usize> Default for Recent<T, SLOTS> {
    fn default() -> Self {
        Self([(TypeId::METADATA, T::default()); _])
    }
}

impl<T: Copy, const SLOTS: usize> Recent<T, SLOTS> {
    #[inline(always)]
    pub fn get(&mut self, id: TypeId, find: impl FnOnce(TypeId) -> T) -> T {
        let slot = &mut self.0[id.0 as usize % SLOTS];
        if slot.0 != id {
            *slot = (id, find(id));
        }
        slot.1
    }
}

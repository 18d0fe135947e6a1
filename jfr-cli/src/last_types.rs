//! Chunks in a row mostly share their types, so the work on those is done only where they change.

use std::sync::Arc;

use jfr_core::model::Metadata;

#[derive(Default)]
pub struct LastTypes(Option<Arc<Metadata>>);

impl LastTypes {
    /// Whether there has been a chunk.
    pub fn exist(&self) -> bool {
        self.0.is_some()
    }

    /// Takes the next chunk's, and says whether they are others than those before.
    pub fn change_to(&mut self, types: &Arc<Metadata>) -> bool {
        self.0.replace(Arc::clone(types)).is_none_or(|last| !Arc::ptr_eq(&last, types))
    }
}

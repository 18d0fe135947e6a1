//! The options of `scrub` as an edit.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jfr_core::Chunk;
use jfr_core::model::{Field, Known, Metadata, Primitive, Type, TypeKind};
use jfr_core::rewrite::{Edit, Filter, Replacement, Replacer};

use super::clues::Clues;
use super::redact::{Kind, MARK, Redactor};
use super::secrets;
use super::selection::Selection;

#[derive(Clone)]
pub struct Scrubber {
    pub selection: Arc<Selection>,
    pub(super) redactor: Arc<Redactor>,
    pub(super) clues: Arc<Clues>,
    secrets: bool,
    has_redacted: Arc<AtomicBool>,
    /// For plain text and for symbols.
    replacers: [Replacer; 2],
}

impl Scrubber {
    pub fn new(selection: Selection, redactor: Redactor, secrets: bool) -> Self {
        let (redactor, has_redacted) = (Arc::new(redactor), Arc::new(AtomicBool::new(false)));
        let clues = Arc::new(Clues::of(&redactor));
        let replacers = [Kind::Plain, Kind::Symbol].map(|kind| -> Replacer {
            let (redactor, clues, has_redacted) =
                (Arc::clone(&redactor), Arc::clone(&clues), Arc::clone(&has_redacted));
            Arc::new(move |value| {
                let text = value.as_text().filter(|text| clues.point_to(*text))?;
                noted(&has_redacted, redactor.redact(&text.to_str(), kind)).map(Replacement::Text)
            })
        });
        Self { selection: Arc::new(selection), redactor, clues, secrets, has_redacted, replacers }
    }

    pub fn has_redacted(&self) -> bool {
        self.has_redacted.load(Ordering::Relaxed)
    }

    /// Whether all of the field's text is to go.
    pub fn blanks(&self, metadata: &Metadata, field: &Field) -> bool {
        self.secrets && secrets::blanks(metadata, field)
    }
}

/// It writes the flag only once, so that threads do not fight over it.
fn noted(flag: &AtomicBool, redacted: Option<String>) -> Option<String> {
    if redacted.is_some() && !flag.load(Ordering::Relaxed) {
        flag.store(true, Ordering::Relaxed);
    }
    redacted
}

/// The kind of the text that a value of this type is or holds.
pub fn kind_of(ty: &Type) -> Kind {
    if ty.known() == Some(Known::Symbol) { Kind::Symbol } else { Kind::Plain }
}

impl Edit for Scrubber {
    fn keeps_type(&self, ty: &Type) -> bool {
        self.selection.keeps_type(ty) && !(self.secrets && secrets::removes(ty))
    }

    fn filter<'a>(&'a self, _: &'a Chunk) -> Option<Filter<'a>> {
        self.selection.filter()
    }

    fn replacer(&self, metadata: &Metadata, field: &Field) -> Option<Replacer> {
        if self.blanks(metadata, field) {
            return Some(Arc::new(|value| (!value.as_text()?.is_empty()).then(|| Replacement::Text(MARK.into()))));
        }
        let held = &metadata[field.ty()];
        let may_be_text = held.kind() == TypeKind::Primitive(Primitive::String) || held.is_simple();
        let is_symbol = [held, &metadata[field.owner()]].map(kind_of).contains(&Kind::Symbol);
        (may_be_text && !self.redactor.is_empty()).then(|| Arc::clone(&self.replacers[usize::from(is_symbol)]))
    }

    fn reword(&self, text: &str) -> Option<String> {
        noted(&self.has_redacted, self.redactor.redact(text, Kind::Plain))
    }
}

//! The text in declarations that a program chose itself, and that no reader relies on.

use std::cell::RefCell;

use super::Mended;
use crate::model::{Annotation, Field, Metadata, Type, TypeKind};

/// Gives new text for some of it.
pub(crate) type Reword<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The names, labels and descriptions in the types that are not the JDK's: all that a rewrite offers to
/// [`Edit::reword`](crate::rewrite::Edit::reword).
pub fn own_words(metadata: &Metadata) -> Vec<String> {
    let words = RefCell::new(Vec::new());
    if metadata.types().iter().any(is_own) {
        Mended::new(metadata, &|word| {
            words.borrow_mut().push(word.into());
            None
        });
    }
    words.into_inner()
}

fn is_own(ty: &Type) -> bool {
    let is_jdks = ["jdk.", "java.", "com.oracle.jdk.", "com.oracle.jfr."].iter().any(|own| ty.name().starts_with(own));
    !is_jdks && !matches!(ty.kind(), TypeKind::Primitive(_))
}

/// For text anywhere in the declaration of `ty`.
pub(super) fn text(ty: &Type, text: &str, reword: Reword<'_>) -> Option<String> {
    is_own(ty).then(|| reword(text)).flatten()
}

/// Readers know some fields by name, and an annotation finds its values by name.
pub(super) fn field_name(ty: &Type, field: &Field, reword: Reword<'_>) -> Option<String> {
    (field.role().is_none() && ty.kind() != TypeKind::Annotation).then(|| text(ty, field.name(), reword)).flatten()
}

/// Whether the values of an annotation of this type are free text, unlike a unit.
pub(super) fn is_prose(ty: &Type) -> bool {
    is_own(ty)
        || [Annotation::LABEL, Annotation::DESCRIPTION, Annotation::CATEGORY, "jdk.jfr.Name"].contains(&ty.name())
}

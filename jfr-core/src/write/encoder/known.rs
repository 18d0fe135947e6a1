//! What readers require of a method, a class and a loader, checked once when the constant is new.

use std::sync::Arc;

use crate::model::{Known, Primitive, Role, names, parameter_types};
use crate::read::{StoredString, Text, primitive_at};
use crate::schema::Kind;
use crate::write::{Constant, Holds, TypeInfo};

pub(super) fn check<'a>(
    types: &'a [Arc<TypeInfo>],
    ty: &'a TypeInfo,
    bytes: &'a [u8],
    references: &'a [Constant],
) -> Result<(), String> {
    let constant = Encoded { types, ty, bytes, references };
    let text = |constant: Encoded<'a>, role| constant.text(role).map(|text| text.to_str());
    let complaint = match ty.known {
        Some(Known::Method) => {
            let descriptor = text(constant, Role::Descriptor).unwrap_or_default();
            let sound = parameter_types(&descriptor).is_some();
            (!sound).then(|| format!("{descriptor:?} is not a method descriptor; use \"()V\" where there is none"))
        }
        Some(Known::Class) => {
            let package =
                constant.follow(Role::Package).and_then(|package| text(package, Role::Name)).unwrap_or_default();
            match text(constant, Role::Name) {
                None => Some("readers fail on a class without a name".into()),
                Some(name) if names::is_false_array(&name) => {
                    Some(format!("JMC takes the class {name:?} for an array, and fails"))
                }
                Some(name) => names::is_outside_package(&name, &package)
                    .then(|| format!("the class {name:?} is not in its package, {package:?}")),
            }
        }
        Some(Known::ClassLoader) if constant.text(Role::Name).is_none() && constant.follow(Role::Type).is_none() => {
            Some("the JDK fails on a class loader with neither a name nor a type".into())
        }
        _ => None,
    };
    complaint.map_or(Ok(()), Err)
}

/// A constant of a well-known type, whose fields are all primitives and references.
#[derive(Clone, Copy)]
struct Encoded<'a> {
    types: &'a [Arc<TypeInfo>],
    ty: &'a TypeInfo,
    bytes: &'a [u8],
    references: &'a [Constant],
}

impl<'a> Encoded<'a> {
    /// What the field holds, with its number or its text. The one field of a simple type has every role.
    fn field(self, role: Role) -> Option<(Holds, u64, Option<StoredString<'a>>)> {
        let mut at = 0;
        self.ty.fields.iter().find_map(|field| {
            let primitive = if let Holds::Primitive(primitive) = field.holds { primitive } else { Primitive::Long };
            let (number, string) = primitive_at(self.bytes, &mut at, primitive);
            (field.role == Some(role) || self.ty.def.kind == Kind::Simple).then_some((field.holds, number, string))
        })
    }

    fn follow(self, role: Role) -> Option<Self> {
        let (Holds::Pooled(held), id, _) = self.field(role)? else { return None };
        let found = self.references.iter().find(|reference| (reference.ty(), reference.id) == (held, id))?;
        Some(Self { types: self.types, ty: &self.types[held], bytes: &found.bytes, references: &found.references })
    }

    fn text(self, role: Role) -> Option<Text<'a>> {
        match self.field(role)? {
            (_, _, Some(StoredString::Text(text))) => Some(text),
            (_, _, Some(StoredString::Empty)) => Some("".into()),
            _ => self.follow(role)?.text(role),
        }
    }
}

//! Types and parameters as they stand in Java source.

use jfr_core::model::{BaseType, JavaType, parameter_types};

/// The type's name without brackets.
pub fn base_name(ty: JavaType<'_>) -> &str {
    match ty.base {
        BaseType::Primitive(name) | BaseType::Class(name) => name,
        BaseType::Unknown(_) => "<unknown-descriptor-type>",
    }
}

/// Such as `(String, int[])`, or `(N/A)` without a well-formed descriptor.
pub fn parameters(out: &mut Vec<u8>, descriptor: Option<&str>) {
    let mut push = |text: &str| out.extend_from_slice(text.as_bytes());
    push("(");
    match descriptor.and_then(parameter_types) {
        Some(parameters) => {
            for (index, parameter) in parameters.enumerate() {
                push(if index > 0 { ", " } else { "" });
                push(base_name(parameter).rsplit(['/', '.']).next().unwrap_or_default());
                (0..parameter.dimensions).for_each(|_| push("[]"));
            }
        }
        None => push("N/A"),
    }
    push(")");
}

//! JVM type and method descriptors, such as `[Ljava/lang/String;` and `(IJ)V`.

use nom::branch::alt;
use nom::bytes::complete::take_while;
use nom::character::complete::{anychar, char};
use nom::combinator::{all_consuming, verify};
use nom::multi::many0_count;
use nom::sequence::delimited;
use nom::{IResult, Input, Parser};

/// A Java type without its array brackets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BaseType<'a> {
    /// A primitive, by its keyword.
    Primitive(&'static str),
    /// A class, by its name as written.
    Class(&'a str),
    /// A letter that stands for no type.
    Unknown(char),
}

/// One type in a descriptor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JavaType<'a> {
    /// The element type.
    pub base: BaseType<'a>,
    /// The number of array dimensions.
    pub dimensions: usize,
}

impl<'a> JavaType<'a> {
    /// The types in a run of field descriptors; `None` if the last one is unfinished.
    pub fn parse_all(mut descriptors: &'a str) -> Option<impl Iterator<Item = Self>> {
        all_consuming(many0_count(java_type)).parse(descriptors).ok()?;
        Some(std::iter::from_fn(move || {
            let ty;
            (descriptors, ty) = java_type(descriptors).ok()?;
            Some(ty)
        }))
    }
}

/// The parameter types of a method descriptor; `None` if it has no `)` or a parameter is unfinished.
pub fn parameter_types(descriptor: &str) -> Option<impl Iterator<Item = JavaType<'_>>> {
    let mut opening = descriptor[..descriptor.bytes().rposition(|byte| byte == b')')?].chars();
    opening.next()?;
    JavaType::parse_all(opening.as_str())
}

#[inline(always)]
fn java_type(input: &str) -> IResult<&str, JavaType<'_>> {
    let class = delimited(char('L'), class_name, char(';')).map(BaseType::Class);
    let letter = verify(anychar, |c| *c != 'L').map(primitive);
    (take_while(|c| c == '['), alt((class, letter)))
        .map(|(brackets, base): (&str, _)| JavaType { base, dimensions: brackets.len() })
        .parse(input)
}

/// `take_until` would prepare a search for a long pattern each time.
#[inline(always)]
fn class_name(input: &str) -> IResult<&str, &str> {
    Ok(input.take_split(memchr::memchr(b';', input.as_bytes()).unwrap_or(input.len())))
}

fn primitive<'a>(letter: char) -> BaseType<'a> {
    BaseType::Primitive(match letter {
        'B' => "byte",
        'C' => "char",
        'D' => "double",
        'F' => "float",
        'I' => "int",
        'J' => "long",
        'S' => "short",
        'Z' => "boolean",
        other => return BaseType::Unknown(other),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_of_a_method() {
        let expected = [
            JavaType { base: BaseType::Primitive("int"), dimensions: 0 },
            JavaType { base: BaseType::Class("java/lang/String"), dimensions: 2 },
            JavaType { base: BaseType::Unknown('k'), dimensions: 0 },
        ];
        assert_eq!(parameter_types("(I[[Ljava/lang/String;k)V").unwrap().collect::<Vec<_>>(), expected);
        assert_eq!(parameter_types("()L;").unwrap().count(), 0);
    }

    #[test]
    fn unfinished_descriptors_are_refused() {
        for descriptor in ["", ")", "(I", "(Ljava/lang/String)V", "([)V"] {
            assert!(parameter_types(descriptor).is_none(), "{descriptor}");
        }
    }
}

//! What readers require of names, and the patterns by which users select them.

use super::{BaseType, JavaType};

const KEYWORDS: &str = "_ abstract assert boolean break byte case catch char class const continue default do double \
    else enum extends false final finally float for goto if implements import instanceof int interface long native \
    new null package private protected public return short static strictfp super switch synchronized this throw \
    throws transient true try void volatile while";

/// Whether Java reserves the word.
pub fn is_keyword(word: &str) -> bool {
    static ALL: std::sync::LazyLock<Vec<&str>> = std::sync::LazyLock::new(|| KEYWORDS.split(' ').collect());
    ALL.binary_search(&word).is_ok()
}

/// Whether it has the form of a Java identifier. It may still be a keyword.
pub fn is_identifier(word: &str) -> bool {
    word.starts_with(starts_identifier) && word.chars().all(continues_identifier)
}

/// `Character.isJavaIdentifierStart`
pub fn starts_identifier(c: char) -> bool {
    c.is_alphabetic() || matches!(c, '_' | '$' | '\u{a2}'..='\u{a5}' | '\u{20a0}'..='\u{20c0}')
}

/// `Character.isJavaIdentifierPart`. Java lets identifiers hold the control characters that are not white space.
pub fn continues_identifier(c: char) -> bool {
    let ignored = matches!(c, '\0'..='\x08' | '\x0e'..='\x1b' | '\x7f'..='\u{9f}' | '\u{ad}');
    let digit = c.is_ascii_digit() || (c > '\u{ff}' && c.is_numeric());
    starts_identifier(c) || ignored || digit || ('\u{300}'..='\u{36f}').contains(&c)
}

/// Whether a class's name starts with `[` without being an array's descriptor, on which JMC fails.
pub fn is_false_array(class: &str) -> bool {
    let first = || JavaType::parse_all(class).and_then(|mut types| types.next());
    class.starts_with('[') && first().is_none_or(|ty| matches!(ty.base, BaseType::Unknown(_)))
}

/// Whether JMC fails when it cuts the package's name off the class's.
pub fn is_outside_package(class: &str, package: &str) -> bool {
    !class.starts_with('[') && !package.is_empty() && package.len() >= class.len()
}

/// Whether two names of a field differ only in style, as `start_time` and `startTime` do.
pub fn are_alike(a: &str, b: &str) -> bool {
    let letters = |name| str::bytes(name).filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase());
    letters(a).eq(letters(b))
}

/// The part of a name after the last dot.
pub fn simple_name(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// Whether the pattern [`matches()`] a type's full or simple name, as the JDK's `--events` does.
pub fn names_type(pattern: &str, name: &str) -> bool {
    matches(pattern, name) || matches(pattern, simple_name(name))
}

/// Whether all of `text` fits a pattern in which `*` stands for any text and `?` for one character.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    // On a mismatch only the latest `*` takes one more character, which keeps the search out of exponential time.
    let mut retry = None;
    loop {
        let wanted = pattern.next();
        if wanted == Some('*') {
            retry = Some((pattern.clone(), text.clone()));
            continue;
        }
        match (wanted, text.next()) {
            (None, None) => return true,
            (Some(wanted), Some(found)) if wanted == '?' || wanted == found => {}
            _ => {
                let Some((after_star, taken)) = &mut retry else { return false };
                if taken.next().is_none() {
                    return false;
                }
                (pattern, text) = (after_star.clone(), taken.clone());
            }
        }
    }
}

/// Whether events of this type name another event type by its id.
pub fn is_active_setting(type_name: &str) -> bool {
    matches!(type_name, "jdk.ActiveSetting" | "com.oracle.jdk.ActiveSetting")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_keyword_is_found() {
        assert!(KEYWORDS.split(' ').all(is_keyword) && !is_keyword("record"));
    }

    #[test]
    fn wildcards() {
        for (pattern, text, expected) in [
            ("datadog.*", "datadog.ExecutionSample", true),
            ("*Sample", "ExecutionSample", true),
            ("*a*e", "ExecutionSample", true),
            ("G?", "GC", true),
            ("G?", "G", false),
            ("gc", "GC", false),
            ("[G]C", "GC", false),
            ("Sample", "ExecutionSample", false),
            ("*a*a*a*a*a*a*a*a*a*a*a*a*b", &"a".repeat(200), false),
        ] {
            assert_eq!(matches(pattern, text), expected, "{pattern} on {text}");
        }
    }
}

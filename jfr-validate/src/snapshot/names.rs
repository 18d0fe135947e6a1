//! Takes out of names and texts what changes from run to run.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::Regex;

/// Texts of which a match holds one, the pattern, and its replacement. Each pattern's first group stays.
static GENERATED: LazyLock<[(&[&str], Regex, &str); 4]> = LazyLock::new(|| {
    [
        // Lambdas and other hidden classes: `$$Lambda$7/0x0008.123`, `$$Lambda+0x0008/123`, `LambdaForm$MH/0x0008`.
        (
            &["$$", "LambdaForm$"][..],
            r"(\$\$Lambda|LambdaForm\$[A-Z]+|\$\$InjectedInvoker)(\$\d+)?([./+](0x[0-9a-fA-F]+|\d+))*",
            "$1",
        ),
        (&["$Proxy", "proxy", "Accessor"], r"(\$Proxy|jdk[./]proxy|Generated\w*Accessor)\d+", "${1}#"),
        (&["0x"], r"(0x)[0-9a-fA-F]{8,}([./]\d+)?", "${1}#"),
        // `Object.toString`, after a class's name.
        (&["@"], r"([A-Z][\w$#]*;?@|\[[A-Z]@)[0-9a-f]{5,8}\b", "${1}#"),
    ]
    .map(|(clues, pattern, replacement)| (clues, Regex::new(pattern).expect("the pattern is well formed"), replacement))
});

pub(super) fn normalized(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for (clues, pattern, replacement) in GENERATED.iter() {
        if clues.iter().any(|clue| text.contains(clue))
            && let Cow::Owned(changed) = pattern.replace_all(&text, *replacement)
        {
            text = changed.into();
        }
    }
    text
}

/// With `#` for each number: which thread of a pool gets a task is chance.
pub(super) fn without_numbers(name: &str) -> String {
    let mut masked: Vec<char> = name.chars().map(|c| if c.is_ascii_digit() { '#' } else { c }).collect();
    masked.dedup_by(|a, b| (*a, *b) == ('#', '#'));
    masked.into_iter().collect()
}

/// One line of plain text, the same under every version of Unicode.
pub(super) fn escaped(text: &str) -> Cow<'_, str> {
    if text.bytes().fold(true, |all, byte| all & (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\')) {
        return text.into();
    }
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '"' | '\\' | '\u{2028}' | '\u{2029}') {
            line.extend(c.escape_default())
        } else {
            line.push(c)
        }
    }
    line.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_names_of_every_jdk() {
        for (text, expected) in [
            ("App$$Lambda$1/303563356", "App$$Lambda"),
            ("App$$Lambda$14+0x0000000800c01200.1831932724", "App$$Lambda"),
            ("App$$Lambda.0x00007f3a4c000a00.run", "App$$Lambda.run"),
            ("java.lang.invoke.LambdaForm$DMH/0x0000000800c04000", "java.lang.invoke.LambdaForm$DMH"),
            ("jdk.proxy2.$Proxy17 and GeneratedMethodAccessor3", "jdk.proxy#.$Proxy# and GeneratedMethodAccessor#"),
            ("lock java.lang.Object@1b6d3586 at 0x00007ffe12345678", "lock java.lang.Object@# at 0x#"),
            ("lambda$main$0, App$1, 0xCAFE, bob@beefed.org", "lambda$main$0, App$1, 0xCAFE, bob@beefed.org"),
        ] {
            assert_eq!(normalized(text), expected);
        }
    }
}

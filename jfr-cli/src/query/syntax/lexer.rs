//! Cuts a query into tokens, and reads numbers with their units.

use jfr_core::model::quantity::{parse_bytes, parse_span};

use jfr_core::model::names::{continues_identifier, starts_identifier};

use super::{Literal, Mistake, Span};

#[derive(Debug, Clone, PartialEq)]
pub enum Token<'a> {
    /// A keyword, or names with dots between them.
    Word(&'a str),
    /// A name in backticks.
    Quoted(String),
    Literal(Literal),
    Symbol(&'static str),
    End,
}

/// The longer of two that start alike stands first.
const SYMBOLS: [&str; 22] = [
    "<=", ">=", "<>", "!=", "==", "&&", "||", "=", "<", ">", "!", "+", "-", "*", "/", "?", "(", ")", "[", "]", ",", ";",
];

pub fn tokens(text: &str) -> Result<Vec<(Token<'_>, Span)>, Mistake> {
    let (mut tokens, mut end) = (Vec::new(), 0);
    loop {
        let rest = skip_blanks(&text[end..]);
        let start = text.len() - rest.len();
        let Some(first) = rest.chars().next() else {
            tokens.push((Token::End, end..end));
            return Ok(tokens);
        };
        let (token, len) = match first {
            '\'' | '"' | '`' => quoted(rest, first),
            '0'..='9' => number(rest),
            '.' if rest[1..].starts_with(|c: char| c.is_ascii_digit()) => number(rest),
            // A pattern such as `*.Sample` has a word that starts with a dot.
            _ if starts_identifier(first) || first == '.' => {
                let len = run(rest, |c| c == '.' || (continues_identifier(c) && !c.is_control()));
                (Ok(Token::Word(&rest[..len])), len)
            }
            _ => match SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
                Some(symbol) => (Ok(Token::Symbol(symbol)), symbol.len()),
                None if "‘’“”".contains(first) => (Err("text takes straight quotes".into()), first.len_utf8()),
                None => (Err(format!("unexpected '{first}'; text takes quotes")), first.len_utf8()),
            },
        };
        end = start + len;
        tokens.push((token.map_err(|message| Mistake::new(message, &(start..end)))?, start..end));
    }
}

/// A token or what is wrong with it, and its length.
type Lexed<'a> = (Result<Token<'a>, String>, usize);

fn run(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

/// White space, a byte order mark, and comments from `--` to the line's end.
fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if !text.starts_with("--") {
            return text;
        }
        text = &text[run(text, |c| c != '\n' && c != '\r')..];
    }
}

/// As in SQL, a doubled quote stands for itself.
fn quoted(text: &str, quote: char) -> Lexed<'_> {
    let (mut content, mut rest) = (String::new(), &text[1..]);
    while let Some((part, after)) = rest.split_once(quote) {
        content.push_str(part);
        let Some(after) = after.strip_prefix(quote) else {
            let token = if quote == '`' { Token::Quoted(content) } else { Token::Literal(Literal::Text(content)) };
            return (Ok(token), text.len() - after.len());
        };
        content.push(quote);
        rest = after;
    }
    (Err(format!("the closing {quote} is missing")), text.len())
}

fn number(text: &str) -> Lexed<'_> {
    let word = |text| run(text, |c| c.is_alphanumeric() || matches!(c, '.' | '%'));
    let mut len = word(text);
    let (bare, after) = text.split_at(len);
    let unit = after.trim_start_matches(' ');
    let unit_end = text.len() - unit.len() + word(unit);
    let unit = &unit[..word(unit)];
    let is_date = len == 4 && matches!(after.as_bytes(), [b'-', _, _, b'-', ..]);
    if after.starts_with(':') || is_date {
        return (Err("a time takes quotes, as in '10:15:30'".into()), run(text, |c| !c.is_whitespace()));
    }
    if bare.ends_with(['e', 'E']) && !bare.contains(['x', 'X']) && after.starts_with(['+', '-']) {
        len += 1 + word(&after[1..]);
    } else if bare.parse::<f64>().is_ok() && is_unit(unit) {
        len = unit_end;
    }
    let message = || {
        format!(
            "cannot read '{}' as a number; the units are ns, us, ms, s, m, h, d, B, kB, MB, GB, TB and %",
            &text[..len]
        )
    };
    (quantity(&text[..len]).map(Token::Literal).ok_or_else(message), len)
}

fn quantity(text: &str) -> Option<Literal> {
    let (digits, unit) = text.split_at(run(text, |c| c.is_ascii_digit() || c == '.'));
    let whole = |number: u64| Literal::Whole(number.into());
    let real = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite()).map(Literal::Real);
    if let Some(hex) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        u64::from_str_radix(hex, 16).ok().map(whole)
    } else if let Some(bytes) = bytes(text) {
        Some(whole(bytes))
    } else if unit.trim_start() == "%" {
        real(&format!("{digits}e-2"))
    } else {
        let span = || parse_span(text)?.as_nanos().try_into().ok().map(Literal::Nanos);
        text.parse().ok().map(whole).or_else(|| real(text)).or_else(span)
    }
}

fn is_unit(word: &str) -> bool {
    let one = format!("1 {word}");
    word == "%" || parse_span(&one).is_some() || bytes(&one).is_some()
}

/// Here a size needs its `B`, since `m` is minutes.
fn bytes(text: &str) -> Option<u64> {
    parse_bytes(text).filter(|_| text.contains(['b', 'B']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_units() {
        for (text, expected) in [
            ("0", Literal::Whole(0)),
            ("0xFFFFFFFFFFFFFFFe", Literal::Whole((u64::MAX - 1).into())),
            ("1.5e-3", Literal::Real(0.0015)),
            ("7 %", Literal::Real(0.07)),
            ("1.5kB", Literal::Whole(1536)),
            ("2 MiB", Literal::Whole(2 << 20)),
            ("20 ms", Literal::Nanos(20_000_000)),
            ("1m30s", Literal::Nanos(90_000_000_000)),
            ("'it''s' -- why", Literal::Text("it's".into())),
        ] {
            let found: Vec<_> = tokens(text).unwrap().into_iter().map(|(token, _)| token).collect();
            assert_eq!(found, [Token::Literal(expected), Token::End], "{text}");
        }
        for wrong in ["20xs", "1.2.3", "1e999", "999999d", "10:15", "2027-01-02", "'open", "#"] {
            assert_eq!(tokens(wrong).unwrap_err().span, 0..wrong.len(), "{wrong}");
        }
    }
}

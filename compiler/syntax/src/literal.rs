//! The values of literal tokens.

use dashu_int::IBig;

use super::ast::Literal;
use super::lexer::{quote_len, radix};
use super::token::LiteralKind;
use super::{Result, refuse};
use crate::source::{SourceFile, Span};

pub fn value(source: &SourceFile, kind: LiteralKind, span: Span) -> Result<Literal> {
    let text = source.slice(span);
    let without_suffix = || &text[..text.len() - 1];
    let number = match kind {
        LiteralKind::None => return Ok(Literal::None),
        LiteralKind::True => return Ok(Literal::Bool(true)),
        LiteralKind::False => return Ok(Literal::Bool(false)),
        LiteralKind::EmptyTopos => return Ok(Literal::EmptyTopos),
        LiteralKind::Decimal => return Ok(Literal::Decimal(without_suffix().to_owned())),
        LiteralKind::Str => return quoted(source, span).map(Literal::Str),
        LiteralKind::Bytes => return quoted(source, Span { start: span.start + 1, ..span }).map(Literal::Bytes),
        LiteralKind::Float => text.parse().ok().map(Literal::Float),
        LiteralKind::Imaginary => without_suffix().parse().ok().map(Literal::Imaginary),
        LiteralKind::Int => {
            let (digits, radix) = radix(text.as_bytes()).map_or((text, 10), |radix| (&text[2..], radix));
            IBig::from_str_radix(digits, radix).ok().map(Literal::Int)
        }
    };
    Ok(number.expect("the lexer takes only the digits of a number"))
}

/// A run of text between the fields of an f-string.
pub fn fstring_text(source: &SourceFile, span: Span) -> Result<String> {
    unescape(source, span, false)
}

fn quoted<T: Decoded>(source: &SourceFile, span: Span) -> Result<T> {
    let quote = quote_len(source.slice(span).as_bytes()) as u32;
    unescape(source, Span::new(span.file, span.start + quote, span.end - quote), quote == 3)
}

/// What the text of a literal is decoded into.
trait Decoded: Default {
    /// Whether `\u` and `\U` are decoded, or left as written.
    const UNICODE_ESCAPES: bool;

    fn push_text(&mut self, text: &str);
    fn push_escaped(&mut self, character: char);
}

impl Decoded for String {
    const UNICODE_ESCAPES: bool = true;

    fn push_text(&mut self, text: &str) {
        self.push_str(text);
    }

    fn push_escaped(&mut self, character: char) {
        self.push(character);
    }
}

impl Decoded for Vec<u8> {
    const UNICODE_ESCAPES: bool = false;

    fn push_text(&mut self, text: &str) {
        self.extend_from_slice(text.as_bytes());
    }

    fn push_escaped(&mut self, character: char) {
        self.push(character as u8);
    }
}

fn unescape<T: Decoded>(source: &SourceFile, span: Span, keep_unknown: bool) -> Result<T> {
    let mut decoded = T::default();
    let mut rest = source.slice(span);
    while let Some(backslash) = rest.find('\\') {
        decoded.push_text(&rest[..backslash]);
        rest = &rest[backslash..];
        let letter = rest[1..].chars().next().unwrap_or('\n');
        let escape = escape(letter, rest);
        let len = escape.map_or(1 + letter.len_utf8(), |(_, len)| len);
        let start = span.end - rest.len() as u32;
        let place = Span::new(span.file, start, start + len as u32);
        match escape {
            Some(_) if matches!(letter, 'u' | 'U') && !T::UNICODE_ESCAPES => decoded.push_text(&rest[..len]),
            Some((code, _)) => match char::from_u32(code) {
                Some(character) => decoded.push_escaped(character),
                None => {
                    let hint = r"write the whole code point, up to `\U0010FFFF`; `chr` makes a lone surrogate";
                    return refuse(format!("`{}` is not a Unicode character", &rest[..len]), place, hint);
                }
            },
            None if keep_unknown && letter != '\n' => decoded.push_text(&rest[..len]),
            None => return invalid_escape(letter, place),
        }
        rest = &rest[len..];
    }
    decoded.push_text(rest);
    Ok(decoded)
}

/// The code and the length of the escape that `text` starts with; `letter` follows its backslash.
fn escape(letter: char, text: &str) -> Option<(u32, usize)> {
    let character = match letter {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        '0' => '\0',
        'b' => '\x08',
        'f' => '\x0c',
        'v' => '\x0b',
        '\\' | '\'' | '"' => letter,
        _ => {
            let len = 2 + hex_digits(letter)?;
            let code = text.get(2..len)?.chars().try_fold(0, |code, digit| Some(code * 16 + digit.to_digit(16)?))?;
            return Some((code, len));
        }
    };
    Some((character.into(), 2))
}

fn hex_digits(letter: char) -> Option<usize> {
    match letter {
        'x' => Some(2),
        'u' => Some(4),
        'U' => Some(8),
        _ => None,
    }
}

fn invalid_escape<T>(letter: char, span: Span) -> Result<T> {
    match (letter, hex_digits(letter)) {
        (_, Some(digits)) => refuse(
            format!("`\\{letter}` must be followed by {digits} hexadecimal digits"),
            span,
            r"a backslash is written `\\`",
        ),
        ('\n', _) => refuse("a backslash cannot end a line", span, "a string may hold line breaks as they are"),
        ('{', _) => refuse("unknown escape `\\{`", span, r#"in an f-string, a literal brace is `{"{"}`"#),
        _ => refuse(format!("unknown escape `\\{}`", letter.escape_debug()), span, r"a backslash is written `\\`"),
    }
}

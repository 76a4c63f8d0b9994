//! Cuts source text into tokens and pairs its brackets. Every word is a `Name` here.

use super::ast::{BinaryOp, CompareOp, Conversion};
use super::token::{Lexeme, LiteralKind, RawLexeme, Token};
use super::unbalanced::{misaligned_braces, runaway_string};
use super::{MAX_NESTING, MAX_SOURCE_BYTES, Result, nested_too_deeply, refuse};
use crate::source::{SourceFile, Span};

/// The tokens of a file. Its brackets, f-strings and their fields are balanced.
pub fn lex(source: &SourceFile) -> Result<Vec<RawLexeme>> {
    if source.text.len() > MAX_SOURCE_BYTES {
        let message = format!("the file is too large: the limit is {} MiB", MAX_SOURCE_BYTES >> 20);
        return refuse(message, Span::new(source.id, 0, 0), "split it into modules, or read its data from a file");
    }
    let mut lexer = Lexer { source, at: 0, follows_line_break: false, open: Vec::new(), tokens: Vec::new() };
    match lexer.run() {
        Ok(()) => Ok(lexer.tokens),
        Err(_) if let Some(quote) = runaway_string(source, &lexer.tokens) => unclosed_string(quote),
        // Its words may be anything, such as an apostrophe.
        Err(error) if let Some(opening) = foreign_comment(source, error.span) => refuse(
            format!("`{}` does not start a comment", source.slice(opening)),
            opening,
            "a comment starts with `#`",
        ),
        Err(error) => Err(error),
    }
}

/// The `//` or `/*` that starts the line of `span`.
fn foreign_comment(source: &SourceFile, span: Span) -> Option<Span> {
    let line = source.line_range(source.position(span.start).line);
    let code = source.text[line.clone()].trim_start_matches([' ', '\t']);
    let start = (line.end - code.len()) as u32;
    (code.starts_with("//") || code.starts_with("/*")).then(|| Span::new(source.id, start, start + 2))
}

fn unclosed_string<T>(quote: Span) -> Result<T> {
    refuse("this string is never closed", quote, "add its closing quote; a quote within a string needs a backslash")
}

struct Lexer<'a> {
    source: &'a SourceFile,
    at: usize,
    follows_line_break: bool,
    /// The indices of the brackets that are still open.
    open: Vec<usize>,
    tokens: Vec<RawLexeme>,
}

impl<'a> Lexer<'a> {
    fn run(&mut self) -> Result<()> {
        loop {
            match self.innermost() {
                Some(opener) if opener.token == Token::FStringStart => self.fstring_text(opener)?,
                innermost => {
                    self.skip_blanks();
                    match innermost {
                        None if self.rest().is_empty() => return Ok(()),
                        Some(opener) if self.rest().is_empty() => return self.never_closed(opener),
                        Some(opener) if opener.token == Token::FieldStart && self.at_field_tail() => {
                            self.field_tail()?
                        }
                        _ => self.token()?,
                    }
                }
            }
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.source.text.as_bytes()[self.at..]
    }

    fn innermost(&self) -> Option<Lexeme> {
        self.open.last().map(|&index| self.tokens[index].lexeme)
    }

    fn span(&self, len: usize) -> Span {
        Span::new(self.source.id, self.at as u32, (self.at + len) as u32)
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.rest() {
                [b' ' | b'\t' | b'\x0c', ..] => self.at += 1,
                [b'\n', ..] => {
                    self.follows_line_break = true;
                    self.at += 1;
                }
                comment @ [b'#', ..] => self.at += count(comment, |byte| byte != b'\n'),
                _ => return,
            }
        }
    }

    /// Makes a token of the next `len` bytes.
    fn push(&mut self, token: Token, len: usize) -> Result<()> {
        let span = self.span(len);
        let index = self.tokens.len();
        if token.opens_bracket() {
            if self.open.len() == MAX_NESTING {
                return nested_too_deeply(MAX_NESTING, "levels", span);
            }
            self.open.push(index);
        } else if token.closes_bracket() {
            self.close(token, span)?;
        }
        self.tokens.push(RawLexeme {
            lexeme: Lexeme { token, start: span.start, end: span.end },
            follows_line_break: std::mem::take(&mut self.follows_line_break),
            partner: index as u32,
        });
        self.at += len;
        Ok(())
    }

    fn close(&mut self, closer: Token, span: Span) -> Result<()> {
        let found = self.source.slice(span);
        let Some(index) = self.open.pop() else {
            return refuse(format!("this `{found}` closes nothing"), span, "remove it, or open it earlier");
        };
        let opener = self.tokens[index].lexeme;
        let (wanted, wanted_text) = closer_of(opener.token);
        if closer != wanted {
            let at = self.source.position(opener.start);
            let text = opener.text(&self.source.text);
            let hint = format!("the `{text}` at line {}, column {} is still open", at.line, at.column);
            return refuse(format!("expected `{wanted_text}`, found `{found}`"), span, hint);
        }
        self.tokens[index].partner = self.tokens.len() as u32;
        Ok(())
    }

    fn never_closed<T>(&self, opener: Lexeme) -> Result<T> {
        let span = Span::new(self.source.id, opener.start, opener.end);
        match opener.token {
            Token::FieldStart => refuse(
                "this f-string field is never closed",
                span,
                r#"close it with `}`; a literal brace is written `{"{"}`"#,
            ),
            Token::FStringStart => unclosed_string(span),
            _ => {
                let hint = match misaligned_braces(self.source, &self.tokens, opener.start) {
                    Some((opened, closed)) if opener.token == Token::LeftBrace => format!(
                        "by the indentation, the `{{` on line {opened} lacks its `}}`, and took the one on line {closed}"
                    ),
                    _ => format!("add its `{}`", closer_of(opener.token).1),
                };
                refuse(format!("this `{}` is never closed", self.source.slice(span)), span, hint)
            }
        }
    }

    fn token(&mut self) -> Result<()> {
        let rest = self.rest();
        let (token, len) = match rest {
            [b'f' | b'F', b'"' | b'\'', ..] => (Token::FStringStart, 1 + quote_len(&rest[1..])),
            [b'b' | b'B', b'"' | b'\'', ..] => (Token::Literal(LiteralKind::Bytes), self.string_len(1)?),
            [b'"' | b'\'', ..] => (Token::Literal(LiteralKind::Str), self.string_len(0)?),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                (Token::Name, count(rest, |byte| byte.is_ascii_alphanumeric() || byte == b'_'))
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(rest),
            _ => match punctuation(rest) {
                Some(found) => found,
                None => return self.stray_character(),
            },
        };
        self.push(token, len)
    }

    fn stray_character(&self) -> Result<()> {
        let character = self.source.text[self.at..].chars().next().unwrap_or_default();
        let span = self.span(character.len_utf8());
        let message = format!("unexpected character `{}`", character.escape_debug()).replace(r"`\\`", r"`\`");
        let hint = match character {
            '!' => "negation is written `not`",
            '?' => "a conditional is written `if condition { a } else { b }`",
            '\\' => "to continue a statement, end the line with an operator or put it in parentheses",
            '`' | '“' | '”' | '‘' | '’' => "strings are quoted with `\"` or `'`",
            _ if character.is_alphanumeric() => "names are made of ASCII letters, digits and `_`",
            '–' | '—' | '−' => "it only looks like a minus sign; type `-`",
            '\0' => "the file may not be text, or be saved as UTF-16; save it as UTF-8",
            _ if character.is_whitespace() || character.escape_debug().len() > 1 => {
                "it is invisible, and often comes with pasted text; delete it, or type a plain space"
            }
            _ => "remove it, or put it in a string",
        };
        refuse(message, span, hint)
    }

    /// The length of the string whose quote comes after `prefix` bytes.
    fn string_len(&self, prefix: usize) -> Result<usize> {
        let rest = self.rest();
        let quote = &rest[prefix..prefix + quote_len(&rest[prefix..])];
        let opening = prefix + quote.len();
        match (find_unescaped(&rest[opening..], |text| text.starts_with(quote)), self.innermost()) {
            (Some(len), _) => Ok(opening + len + quote.len()),
            // The quote was meant to end the f-string.
            (None, Some(opener)) if opener.token == Token::FieldStart => self.never_closed(opener),
            (None, _) => unclosed_string(self.span(opening)),
        }
    }

    /// Reads the text of an f-string up to its next field or its end.
    fn fstring_text(&mut self, opener: Lexeme) -> Result<()> {
        let quote = &opener.text(&self.source.text).as_bytes()[1..];
        let Some(len) = find_unescaped(self.rest(), |text| text[0] == b'{' || text.starts_with(quote)) else {
            return self.never_closed(opener);
        };
        if len > 0 {
            self.push(Token::FStringText, len)?;
        }
        match self.rest() {
            [b'{', ..] => self.push(Token::FieldStart, 1),
            _ => self.push(Token::FStringEnd, quote.len()),
        }
    }

    fn at_field_tail(&self) -> bool {
        match self.rest() {
            [b'=' | b'!', b'=', ..] | [b'=', b'>', ..] => false,
            rest => matches!(rest, [b'=' | b'!' | b':' | b'}', ..]),
        }
    }

    /// Reads what follows the expression of a field: `=!r:spec}`.
    fn field_tail(&mut self) -> Result<()> {
        if self.rest().starts_with(b"=") {
            self.push(Token::Echo, 1)?;
            self.skip_blanks();
        }
        if let [b'!', after @ ..] = self.rest() {
            let blanks = count(after, |byte| byte == b' ');
            let conversion = match after.get(blanks) {
                Some(b'r') => Conversion::Repr,
                Some(b's') => Conversion::Str,
                Some(b'a') => Conversion::Ascii,
                _ => {
                    return refuse(
                        "expected `r`, `s` or `a` after `!`",
                        self.span(1),
                        "write `{value!r}`; negation is written `not`",
                    );
                }
            };
            self.push(Token::Conversion(conversion), blanks + 2)?;
            self.skip_blanks();
        }
        if let [b':', after @ ..] = self.rest() {
            let len = count(after, |byte| byte != b'}');
            if len == 0 {
                return refuse(
                    "expected a format specification after `:`",
                    self.span(1),
                    "write one, as in `{value:.2f}`, or remove the `:`",
                );
            }
            self.at += 1;
            self.push(Token::Spec, len)?;
        }
        match (self.rest(), self.innermost()) {
            ([], Some(opener)) => self.never_closed(opener),
            ([b'}', ..], _) => self.push(Token::FieldEnd, 1),
            _ => refuse(
                "expected `}` to end this f-string field",
                self.span(0),
                "a field is written `{value=!r:spec}`, in that order",
            ),
        }
    }
}

fn closer_of(opener: Token) -> (Token, &'static str) {
    match opener {
        Token::LeftParen => (Token::RightParen, ")"),
        Token::LeftBracket | Token::DotBracket => (Token::RightBracket, "]"),
        Token::LeftBrace => (Token::RightBrace, "}"),
        Token::FieldStart => (Token::FieldEnd, "}"),
        _ => (Token::FStringEnd, "\""),
    }
}

/// How many leading bytes satisfy `test`.
fn count(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take_while(|&&byte| test(byte)).count()
}

/// 3 if `text` starts with a triple quote, or else 1.
pub fn quote_len(text: &[u8]) -> usize {
    if text.starts_with(b"\"\"\"") || text.starts_with(b"'''") { 3 } else { 1 }
}

/// The first offset, outside an escape, whose remaining text satisfies `stops`.
fn find_unescaped(text: &[u8], stops: impl Fn(&[u8]) -> bool) -> Option<usize> {
    let mut at = 0;
    while at < text.len() {
        if stops(&text[at..]) {
            return Some(at);
        }
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    None
}

/// The radix that the prefix of an integer announces.
pub fn radix(text: &[u8]) -> Option<u32> {
    match text {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'b' | b'B', ..] => Some(2),
        _ => None,
    }
}

fn number(text: &[u8]) -> (Token, usize) {
    let digits = |from: usize, radix: u32| count(&text[from..], |byte| char::from(byte).is_digit(radix));
    if let Some(len @ 1..) = radix(text).map(|radix| digits(2, radix)) {
        return (Token::Literal(LiteralKind::Int), 2 + len);
    }
    let whole = digits(0, 10);
    let len = match text[whole..] {
        [b'.', b'0'..=b'9', ..] => whole + 1 + digits(whole + 1, 10),
        _ => whole,
    };
    let (kind, len) = match text[len..] {
        [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => {
            (LiteralKind::Float, len + 2 + digits(len + 2, 10))
        }
        [b'd' | b'D', ..] if whole > 0 => (LiteralKind::Decimal, len + 1),
        [b'j' | b'J', ..] if whole > 0 => (LiteralKind::Imaginary, len + 1),
        _ if len > whole => (LiteralKind::Float, len),
        _ => (LiteralKind::Int, len),
    };
    (Token::Literal(kind), len)
}

fn punctuation(text: &[u8]) -> Option<(Token, usize)> {
    Some(match text {
        [b'~', b'[', b']', ..] => (Token::Literal(LiteralKind::EmptyTopos), 3),
        [b'~', b'~', ..] => (Token::NdRecurse, 2),
        [b'~', b'>', ..] => (Token::NdMap, 2),
        [b'.', b'[', ..] => (Token::DotBracket, 2),
        [b'*', b'*', ..] => (Token::StarStar, 2),
        [b'/', b'/', ..] => (Token::Division(BinaryOp::FloorDiv), 2),
        [b'<', b'<', ..] => (Token::Shift(BinaryOp::Shl), 2),
        [b'>', b'>', ..] => (Token::Shift(BinaryOp::Shr), 2),
        [b'<', b'=', ..] => (Token::Compare(CompareOp::Le), 2),
        [b'>', b'=', ..] => (Token::Compare(CompareOp::Ge), 2),
        [b'=', b'=', ..] => (Token::Compare(CompareOp::Eq), 2),
        [b'!', b'=', ..] => (Token::Compare(CompareOp::Ne), 2),
        [b'?', b'?', ..] => (Token::Coalesce, 2),
        [b'=', b'>', ..] => (Token::FatArrow, 2),
        [b'-', b'>', ..] => (Token::Arrow, 2),
        [b'/', ..] => (Token::Division(BinaryOp::Div), 1),
        [b'%', ..] => (Token::Division(BinaryOp::Mod), 1),
        [b'<', ..] => (Token::Compare(CompareOp::Lt), 1),
        [b'>', ..] => (Token::Compare(CompareOp::Gt), 1),
        [b'+', ..] => (Token::Plus, 1),
        [b'-', ..] => (Token::Minus, 1),
        [b'*', ..] => (Token::Star, 1),
        [b'&', ..] => (Token::Ampersand, 1),
        [b'^', ..] => (Token::Caret, 1),
        [b'|', ..] => (Token::Pipe, 1),
        [b'~', ..] => (Token::Tilde, 1),
        [b'=', ..] => (Token::Equals, 1),
        [b'(', ..] => (Token::LeftParen, 1),
        [b')', ..] => (Token::RightParen, 1),
        [b'[', ..] => (Token::LeftBracket, 1),
        [b']', ..] => (Token::RightBracket, 1),
        [b'{', ..] => (Token::LeftBrace, 1),
        [b'}', ..] => (Token::RightBrace, 1),
        [b',', ..] => (Token::Comma, 1),
        [b';', ..] => (Token::Semicolon, 1),
        [b':', ..] => (Token::Colon, 1),
        [b'.', ..] => (Token::Dot, 1),
        [b'@', ..] => (Token::At, 1),
        _ => return None,
    })
}

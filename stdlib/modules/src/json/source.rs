//! The text of a document, between Python and the parser: what only Python accepts is written as JSON has it,
//! and the parser's faults get Python's words and positions.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use catnipc_runtime::core::error::Detail;
use catnipc_runtime::types::number;
use catnipc_runtime::{CodePoint, Error, Text, TextBuf, Value};
use jiter::{JiterError, JiterErrorType, JsonErrorType};

use super::DECODE_ERROR;

/// How many bytes longer the escape of a control character is than the character.
const WIDENING: usize = r"\u0000".len() - 1;
/// The parser refuses an integer with more digits than this, whatever the program's limit.
const MOST_DIGITS: usize = 4300;

pub(super) struct Source<'a> {
    given: &'a Text,
    /// Where the document starts in `given`.
    start: usize,
    /// What the parser reads, and what positions refer to.
    pub text: Cow<'a, str>,
    /// Where a control character became an escape.
    widened: Vec<usize>,
    /// Whether it holds lone surrogates, as they are or as escapes. The parser refuses those, so `text` has other
    /// characters of the same length in their place, and the strings must come from [`Source::string_from`].
    pub has_surrogates: bool,
}

/// The UTF-16 unit of the `\uXXXX` at `at`.
fn unit_at(text: &[u8], at: usize) -> Option<u32> {
    let digits = text.get(at..at + 6)?.strip_prefix(br"\u")?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
}

/// The code point of the `\uXXXX` at `at`, or of the surrogate pair that it starts, and the length of its escapes.
fn code_point_at(text: &[u8], at: usize) -> Option<(CodePoint, usize)> {
    let (code, length) = match unit_at(text, at)? {
        high @ 0xd800..0xdc00 if let Some(low @ 0xdc00..0xe000) = unit_at(text, at + 6) => {
            (0x10000 + ((high & 0x3ff) << 10 | low & 0x3ff), 12)
        }
        unit => (unit, 6),
    };
    Some((CodePoint::new(code)?, length))
}

/// The positions of the backslashes that start an escape.
fn escapes(text: &[u8]) -> impl Iterator<Item = usize> {
    let mut free = 0;
    memchr::memchr_iter(b'\\', text).filter(move |&at| (at >= free).then(|| free = at + 2).is_some())
}

/// The character of `\n` and its like.
fn unescaped(letter: u8) -> char {
    match letter {
        b'b' => '\x08',
        b'f' => '\x0c',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => letter.into(),
    }
}

fn is_about(fault: &JiterError, kind: JsonErrorType) -> bool {
    fault.error_type == JiterErrorType::JsonError(kind)
}

impl<'a> Source<'a> {
    pub fn new(given: &'a Text, part: Range<usize>, allows_controls: bool) -> Source<'a> {
        let (start, part) = (part.start, &given[part]);
        let (text, has_surrogates) =
            part.to_str().map_or_else(|_| (part.classified(), true), |text| (text.into(), false));
        let mut source = Source { given, start, text, widened: Vec::new(), has_surrogates };
        source.hide_escaped_surrogates(part.as_bytes());
        if allows_controls {
            source.escape_controls();
        }
        source
    }

    fn hide_escaped_surrogates(&mut self, document: &[u8]) {
        let mut read = 0;
        for at in escapes(document) {
            let Some((point, length)) = code_point_at(document, at).filter(|_| at >= read) else { continue };
            read = at + length;
            if point.is_surrogate() {
                self.text.to_mut().replace_range(at..read, r"\uffff");
                self.has_surrogates = true;
            }
        }
    }

    /// The first string from `at` on, which the parser has found to be well formed.
    #[cold]
    pub fn string_from(&self, at: usize) -> Value {
        let (_, mut rest) = self.given[self.given_position(at)..].split_once('"').unwrap_or_default();
        let mut string = TextBuf::new();
        while let Some(end) = memchr::memchr2(b'"', b'\\', rest.as_bytes()) {
            string.push_text(&rest[..end]);
            let (point, length) = match rest.as_bytes()[end..] {
                [b'\\', b'u', ..] => code_point_at(rest.as_bytes(), end).expect("the parser has checked it"),
                [b'\\', letter, ..] => (unescaped(letter).into(), 2),
                _ => break,
            };
            string.push(point);
            rest = &rest[end + length..];
        }
        string.into()
    }

    fn escape_controls(&mut self) {
        let (mut out, mut is_in_string, mut is_escaped) = (String::with_capacity(self.text.len()), false, false);
        for character in self.text.chars() {
            if is_in_string && !is_escaped && character < ' ' {
                self.widened.push(out.len());
                let _ = write!(out, r"\u{:04x}", u32::from(character));
            } else {
                out.push(character);
            }
            is_in_string ^= character == '"' && !is_escaped;
            is_escaped = character == '\\' && !is_escaped;
        }
        self.text = out.into();
    }

    pub fn given_position(&self, at: usize) -> usize {
        self.start + at - WIDENING * self.widened.partition_point(|&escape| escape + WIDENING < at)
    }

    /// `at` counts bytes; the message counts characters.
    #[cold]
    pub fn error(&self, problem: &str, at: usize) -> Error {
        let given = self.given.classified();
        let before = &given[..given.floor_char_boundary(self.given_position(at))];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        let position = before.chars().count();
        Error::new(&DECODE_ERROR, format!("{problem}: line {line} column {column} (char {position})")).with_details([
            ("msg", Detail::Text(problem.into())),
            ("doc", Detail::Text(self.given.to_owned())),
            ("pos", Detail::Int(position as i64)),
        ])
    }

    /// Returns the bytes for the parser. If the program allows integers that the parser does not, spaces replace all
    /// but the last digits of each, and [`Source::integer_ending_at`] gives it whole.
    pub fn with_short_integers(&self) -> Cow<'_, [u8]> {
        let (text, mut bytes) = (self.text.as_bytes(), Cow::from(self.text.as_bytes()));
        if (1..=MOST_DIGITS).contains(&number::digit_limit::get()) {
            return bytes;
        }
        let (mut at, mut is_in_string) = (0, false);
        while let Some(&byte) = text.get(at) {
            let is_numeric =
                |byte: &&u8| !is_in_string && matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
            let token = &text[at..][..text[at..].iter().take_while(is_numeric).count()];
            let digits = token.strip_prefix(b"-").unwrap_or(token);
            if digits.len() > MOST_DIGITS && digits[0] != b'0' && digits.iter().all(u8::is_ascii_digit) {
                let (blank, kept) = bytes.to_mut()[at..][..token.len()].split_at_mut(token.len() - MOST_DIGITS);
                blank.fill(b' ');
                kept[0] = b'1';
            }
            is_in_string ^= byte == b'"';
            at += if byte == b'\\' { 2 } else { token.len().max(1) };
        }
        bytes
    }

    pub fn integer_ending_at(&self, end: usize) -> &str {
        let before = self.text[..end].trim_end_matches(|last: char| last.is_ascii_digit());
        &self.text[before.strip_suffix('-').unwrap_or(before).len()..end]
    }

    #[cold]
    pub fn no_value(&self, at: usize) -> Error {
        self.error("Expecting value", at)
    }

    #[cold]
    pub fn unexpected_after_value(&self, depth: usize, at: usize) -> Error {
        self.error(if depth == 0 { "Extra data" } else { "Expecting ',' delimiter" }, at)
    }

    /// What the parser got through between `from` and its fault.
    fn passed(&self, from: usize, fault: &JiterError) -> &str {
        &self.text[from..self.text.floor_char_boundary(fault.index)]
    }

    /// Python reads the longest numeral that there is, and finds fault with what follows it.
    #[cold]
    pub fn bad_number(&self, start: usize, depth: usize, fault: &JiterError) -> Error {
        if is_about(fault, JsonErrorType::NumberOutOfRange) {
            let rest = &self.text[start + 1..];
            let length = rest.bytes().take_while(u8::is_ascii_digit).count();
            if let Err(too_long) = number::parse_int(&self.text[start..=start + length], 10) {
                return too_long;
            }
        }
        match self.passed(start, fault).trim_end_matches(|last: char| !last.is_ascii_digit()) {
            "" => self.no_value(start),
            numeral => self.unexpected_after_value(depth, start + numeral.len()),
        }
    }

    #[cold]
    pub fn bad_string(&self, quote: usize, fault: &JiterError) -> Error {
        for at in escapes(self.passed(quote, fault).as_bytes()).map(|at| quote + at) {
            match self.text.as_bytes().get(at + 1) {
                None | Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => {}
                Some(b'u') if unit_at(self.text.as_bytes(), at).is_some() => {}
                Some(b'u') => return self.error(r"Invalid \uXXXX escape", at + 1),
                Some(_) => return self.error(r"Invalid \escape", at),
            }
        }
        if is_about(fault, JsonErrorType::ControlCharacterWhileParsingString) {
            self.error("Invalid control character at", fault.index)
        } else {
            self.error("Unterminated string starting at", quote)
        }
    }

    /// A fault on the way from `from`, which is the opening bracket or the end of an item, to the next item.
    #[cold]
    pub fn bad_array(&self, from: usize, fault: &JiterError) -> Error {
        self.bad_separator("array", from, fault).unwrap_or_else(|| self.no_value(fault.index))
    }

    /// The error for a fault in an object, on the way to the next colon.
    #[cold]
    pub fn bad_object(&self, from: usize, fault: &JiterError) -> Error {
        let lacks_colon =
            is_about(fault, JsonErrorType::ExpectedColon) || is_about(fault, JsonErrorType::EofWhileParsingObject);
        self.bad_separator("object", from, fault).unwrap_or_else(|| match self.passed(from, fault).find('"') {
            None => self.error("Expecting property name enclosed in double quotes", fault.index),
            Some(_) if lacks_colon => self.error("Expecting ':' delimiter", fault.index),
            Some(quote) => self.bad_string(from + quote, fault),
        })
    }

    fn bad_separator(&self, kind: &str, from: usize, fault: &JiterError) -> Option<Error> {
        match self.passed(from, fault).find([',', '[', '{']) {
            None => Some(self.unexpected_after_value(1, fault.index)),
            Some(comma) => is_about(fault, JsonErrorType::TrailingComma)
                .then(|| self.error(&format!("Illegal trailing comma before end of {kind}"), from + comma)),
        }
    }
}

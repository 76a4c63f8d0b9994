//! What patterns and replacement templates are both read with: a cursor, escapes and positioned errors.

use catnipc_runtime::core::error::Detail;
use catnipc_runtime::{CodePoint, Error, Piece, Result, Text, TextBuf, Value, concat_text};

use super::ERROR;

pub(super) struct Scanner {
    characters: Vec<CodePoint>,
    pub at: usize,
}

/// The character of `\n` and its like.
pub(super) fn control(letter: char) -> Option<char> {
    "abfnrtv".chars().zip("\x07\x08\x0c\n\r\t\x0b".chars()).find(|pair| pair.0 == letter).map(|pair| pair.1)
}

/// The number that a name of ASCII digits is.
pub(super) fn as_number(name: &str) -> Option<usize> {
    name.bytes().all(|byte| byte.is_ascii_digit()).then(|| name.parse().unwrap_or(usize::MAX))
}

/// What a backslash and digits stand for.
pub(super) enum Numbered {
    Character(char),
    Group(usize),
}

impl Scanner {
    pub fn new(text: &Text) -> Scanner {
        Scanner { characters: text.code_points().collect(), at: 0 }
    }

    /// What this and the methods that take give is only for telling syntax. [`Scanner::taken`] gives a literal.
    pub fn peek(&self) -> Option<char> {
        self.characters.get(self.at).map(|next| next.classified())
    }

    /// The code point that was taken last.
    pub fn taken(&self) -> CodePoint {
        self.characters[self.at - 1]
    }

    pub fn next_if(&mut self, test: impl FnOnce(char) -> bool) -> Option<char> {
        self.peek().filter(|&next| test(next)).inspect(|_| self.at += 1)
    }

    pub fn take(&mut self) -> Option<char> {
        self.next_if(|_| true)
    }

    pub fn eat(&mut self, expected: char) -> bool {
        self.next_if(|next| next == expected).is_some()
    }

    /// Takes up to `most` digits.
    pub fn digits(&mut self, most: usize, radix: u32) -> String {
        (0..most).map_while(|_| self.next_if(|next| next.is_digit(radix))).collect()
    }

    pub fn since(&self, start: usize) -> TextBuf {
        self.characters[start..self.at].iter().collect()
    }

    #[cold]
    pub fn error(&self, problem: impl Piece, at: usize) -> Error {
        let problem = concat_text![problem];
        let mut message = concat_text![problem.as_text(), format!(" at position {at}")];
        if self.characters.contains(&'\n'.into()) {
            let mut lines = self.characters[..at].split(|&character| character == '\n');
            let (line, column) = (lines.clone().count(), lines.next_back().map_or(0, <[CodePoint]>::len) + 1);
            message.push(format!(" (line {line}, column {column})"));
        }
        Error::new(&ERROR, message).with_details([
            ("msg", Detail::Text(problem)),
            ("pattern", Detail::Text(self.characters.iter().collect())),
            ("pos", Detail::Int(at as i64)),
        ])
    }

    /// The character after a backslash.
    pub fn escaped(&mut self) -> Result<char> {
        self.take().ok_or_else(|| self.error("bad escape (end of pattern)", self.at - 1))
    }

    pub fn bad_escape(&self, start: usize) -> Error {
        self.error(concat_text!["bad escape ", self.since(start)], start)
    }

    /// Reads a group's name and its `terminator`.
    pub fn name(&mut self, terminator: char) -> Result<String> {
        let start = self.at;
        while self.next_if(|next| next != terminator).is_some() {}
        match self.since(start) {
            name if name.is_empty() => Err(self.error("missing group name", start)),
            name if self.eat(terminator) => name.to_str().map(String::from).map_err(|_| self.bad_name(&name, start)),
            _ => Err(self.error(format!("missing {terminator}, unterminated name"), start)),
        }
    }

    pub fn bad_name(&self, name: impl Piece, start: usize) -> Error {
        self.error(format!("bad character in group name {:?}", Value::from(concat_text![name])), start)
    }

    /// Reads the octal escape whose backslash is at `start`.
    pub fn octal(&mut self, start: usize) -> Result<char> {
        self.at = start + 1;
        u8::from_str_radix(&self.digits(3, 8), 8).map(char::from).map_err(|_| {
            self.error(format!("octal escape value {} outside of range 0-0o377", self.since(start).escaped()), start)
        })
    }

    /// Reads the digits after the backslash at `start`: a zero or three octal digits make a character.
    pub fn numbered(&mut self, start: usize) -> Result<Numbered> {
        self.at = start + 1;
        if self.peek() == Some('0') || self.digits(3, 8).len() == 3 {
            return self.octal(start).map(Numbered::Character);
        }
        self.at = start + 1;
        Ok(Numbered::Group(as_number(&self.digits(2, 10)).unwrap_or_default()))
    }
}

//! Reading JSON, with the hooks and the messages of Python's decoder.

use catnipc_runtime::dict::Dict;
use catnipc_runtime::{Error, Items, Keywords, Result, Tuple, Value, call, compare, context, number};

use super::{DECODE_ERROR, refuse_keyword};

/// As deep as Python's decoder and encoder go.
pub(super) const DEEPEST: usize = 10_000;
const REMEMBERED_KEYS: usize = 128;

#[derive(Default)]
struct Decoder<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    allows_controls: bool,
    object_hook: Option<&'a Value>,
    pairs_hook: Option<&'a Value>,
    parse_float: Option<&'a Value>,
    parse_int: Option<&'a Value>,
    parse_constant: Option<&'a Value>,
    /// The last string that had escapes, without them.
    unescaped: String,
    /// Recent keys, so that the records of an array share theirs. It is empty for a short document.
    keys: Vec<Value>,
}

pub(super) fn document(text: &str, keywords: Keywords) -> Result<Value> {
    let mut decoder = Decoder { text, ..Decoder::default() };
    for (name, value) in keywords.iter() {
        let hook = Some(value).filter(|hook| !hook.is_none());
        match name.text() {
            "object_hook" => decoder.object_hook = hook,
            "object_pairs_hook" => decoder.pairs_hook = hook,
            "parse_float" => decoder.parse_float = hook,
            "parse_int" => decoder.parse_int = hook,
            "parse_constant" => decoder.parse_constant = hook,
            "strict" => decoder.allows_controls = !compare::truth(value),
            other => refuse_keyword("JSONDecoder", other, value)?,
        }
    }
    if text.len() > 8 * REMEMBERED_KEYS {
        decoder.keys.resize(REMEMBERED_KEYS, Value::NONE);
    }
    let value = decoder.value()?;
    if decoder.next_token().is_some() { Err(decoder.error("Extra data")) } else { Ok(value) }
}

/// `at` counts bytes; the message counts characters.
#[cold]
pub(super) fn error(problem: &str, text: &str, at: usize) -> Error {
    let before = &text[..text.floor_char_boundary(at)];
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
    Error::new(&DECODE_ERROR, format!("{problem}: line {line} column {column} (char {})", before.chars().count()))
}

impl<'a> Decoder<'a> {
    fn error(&self, problem: &str) -> Error {
        error(problem, self.text, self.at)
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// Skips white space, and gives the byte that follows it.
    #[inline(always)]
    fn next_token(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    fn value(&mut self) -> Result<Value> {
        match self.next_token() {
            Some(b'"') => Ok(self.string()?.unwrap_or(&self.unescaped).into()),
            Some(b'{') => self.nested("object", Decoder::object),
            Some(b'[') => self.nested("array", Decoder::array),
            Some(b'n') => self.word("null", Value::NONE),
            Some(b't') => self.word("true", Value::TRUE),
            Some(b'f') => self.word("false", Value::FALSE),
            Some(b'N') => self.constant("NaN", f64::NAN),
            Some(b'I') => self.constant("Infinity", f64::INFINITY),
            _ if matches!(self.rest(), [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..]) => self.number(),
            _ => self.constant("-Infinity", f64::NEG_INFINITY),
        }
    }

    #[inline(always)]
    fn word(&mut self, word: &str, value: Value) -> Result<Value> {
        if !self.rest().starts_with(word.as_bytes()) {
            return Err(self.error("Expecting value"));
        }
        self.at += word.len();
        Ok(value)
    }

    fn constant(&mut self, word: &str, meaning: f64) -> Result<Value> {
        let value = self.word(word, meaning.into())?;
        self.parse_constant.map_or(Ok(value), |hook| call::callback(hook, &[word.into()]))
    }

    fn number(&mut self) -> Result<Value> {
        let start = self.at;
        self.at += usize::from(self.rest()[0] == b'-');
        if self.rest()[0] == b'0' {
            self.at += 1
        } else {
            self.skip_digits(0)
        }
        let end_of_integer = self.at;
        if let [b'.', b'0'..=b'9', ..] = self.rest() {
            self.skip_digits(1);
        }
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = self.rest() {
            self.skip_digits(2);
        }
        let (numeral, is_integer) = (&self.text[start..self.at], self.at == end_of_integer);
        let value = match if is_integer { self.parse_int } else { self.parse_float } {
            Some(hook) => Some(call::callback(hook, &[numeral.into()])?),
            None if is_integer => number::parse_int(numeral, 10)?,
            None => numeral.parse::<f64>().ok().map(Value::from),
        };
        value.ok_or_else(|| error("Expecting value", self.text, start))
    }

    /// Skips `lead` bytes, then any digits.
    #[inline(always)]
    fn skip_digits(&mut self, lead: usize) {
        self.at += lead;
        self.at += self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
    }

    /// Reads a string. One that has escapes gives `None`, and is left in `unescaped`.
    #[inline]
    fn string(&mut self) -> Result<Option<&'a str>> {
        let (text, quote) = (self.text, self.at);
        self.at += 1;
        self.unescaped.clear();
        loop {
            let start = self.at;
            self.at += plain_length(self.rest());
            let run = &text[start..self.at];
            match *self.rest() {
                [b'"', ..] => {
                    self.at += 1;
                    if start == quote + 1 {
                        return Ok(Some(run));
                    }
                    self.unescaped.push_str(run);
                    return Ok(None);
                }
                [] | [b'\\'] => return Err(error("Unterminated string starting at", text, quote)),
                [b'\\', letter, ..] => {
                    let character = self.escape(letter)?;
                    self.unescaped.push_str(run);
                    self.unescaped.push(character);
                }
                _ if self.allows_controls => {
                    self.at += 1;
                    self.unescaped.push_str(&text[start..self.at]);
                }
                _ => return Err(self.error("Invalid control character at")),
            }
        }
    }

    fn escape(&mut self, letter: u8) -> Result<char> {
        let character = match letter {
            b'"' | b'\\' | b'/' => char::from(letter),
            b'b' => '\x08',
            b'f' => '\x0c',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => return self.unicode_escape(),
            _ => return Err(self.error("Invalid \\escape")),
        };
        self.at += 2;
        Ok(character)
    }

    fn unicode_escape(&mut self) -> Result<char> {
        let unit = |escape: &[u8]| {
            let digits = escape.strip_prefix(b"\\u")?.get(..4)?;
            digits.iter().try_fold(0, |code, &digit| Some(code << 4 | char::from(digit).to_digit(16)?))
        };
        let mut code = unit(self.rest()).ok_or_else(|| error("Invalid \\uXXXX escape", self.text, self.at + 1))?;
        self.at += 6;
        if let (0xd800..0xdc00, Some(low @ 0xdc00..0xe000)) = (code, unit(self.rest())) {
            code = 0x10000 + ((code - 0xd800) << 10 | (low - 0xdc00));
            self.at += 6;
        }
        Ok(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    #[inline(always)]
    fn nested(&mut self, kind: &str, read: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        if self.depth == DEEPEST || context::check_stack().is_err() {
            return Err(Error::recursion(format!(
                "maximum recursion depth exceeded while decoding a JSON {kind} from a unicode string"
            )));
        }
        self.at += 1;
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    /// Calls `read` for each member of an array or an object, and passes its `closer`.
    #[inline(always)]
    fn members(&mut self, kind: &str, closer: u8, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.next_token() != Some(closer) {
            loop {
                read(self)?;
                match self.next_token() {
                    Some(b',') => self.at += 1,
                    Some(byte) if byte == closer => break,
                    _ => return Err(self.error("Expecting ',' delimiter")),
                }
                let comma = self.at - 1;
                if self.next_token() == Some(closer) {
                    return Err(error(&format!("Illegal trailing comma before end of {kind}"), self.text, comma));
                }
            }
        }
        self.at += 1;
        Ok(())
    }

    fn array(&mut self) -> Result<Value> {
        let mut items = Items::default();
        self.members("array", b']', |this| this.value().map(|item| items.push(item)))?;
        Ok(items.into())
    }

    fn object(&mut self) -> Result<Value> {
        if let Some(hook) = self.pairs_hook {
            let mut pairs = Vec::new();
            self.members("object", b'}', |this| {
                pairs.push(Tuple::of([this.key()?, this.value()?]));
                Ok(())
            })?;
            return call::callback(hook, &[pairs.into()]);
        }
        let dict = Dict::default();
        self.members("object", b'}', |this| dict.insert(&this.key()?, this.value()?))?;
        match self.object_hook {
            Some(hook) => call::callback(hook, &[dict.into()]),
            None => Ok(dict.into()),
        }
    }

    /// Reads a key and its colon.
    fn key(&mut self) -> Result<Value> {
        if self.next_token() != Some(b'"') {
            return Err(self.error("Expecting property name enclosed in double quotes"));
        }
        let text = self.string()?.unwrap_or(&self.unescaped);
        let slot = text.bytes().fold(0, |hash: usize, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        let key = match self.keys.get_mut(slot % REMEMBERED_KEYS) {
            Some(known) if known.as_str() == Some(text) => known.clone(),
            Some(other) => {
                *other = text.into();
                other.clone()
            }
            None => text.into(),
        };
        if self.next_token() != Some(b':') {
            return Err(self.error("Expecting ':' delimiter"));
        }
        self.at += 1;
        Ok(key)
    }
}

/// How many bytes come before a quote, a backslash or a control character.
#[inline(always)]
fn plain_length(text: &[u8]) -> usize {
    text.iter().position(|&byte| matches!(byte, b'"' | b'\\' | ..b' ')).unwrap_or(text.len())
}

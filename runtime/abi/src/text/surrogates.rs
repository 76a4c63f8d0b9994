//! What becomes of a text's surrogates where only UTF-8 or bytes can go, and where they come from.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::{self, Write};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use super::{CodePoint, Text, TextBuf};

/// `surrogateescape` (PEP 383) stands this plus a byte for each byte that it cannot decode.
const ESCAPE_BASE: u32 = 0xdc00;

/// A run of surrogates that UTF-8 cannot encode. It prints as the message of Python's `UnicodeEncodeError`.
#[derive(Debug)]
pub struct Unencodable {
    first: CodePoint,
    /// In code points.
    positions: Range<usize>,
}

impl Unencodable {
    /// The run that starts at the offset `at`.
    #[cold]
    fn at(text: &Text, at: usize) -> Unencodable {
        let start = text[..at].code_points().count();
        let mut run = text[at..].code_points().take_while(|point| point.is_surrogate());
        let first = run.next().expect("a surrogate starts there");
        Unencodable { first, positions: start..start + 1 + run.count() }
    }
}

impl fmt::Display for Unencodable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("'utf-8' codec can't encode ")?;
        match (self.positions.start, self.positions.end - 1) {
            (first, last) if first == last => write!(f, "character '\\u{:04x}' in position {first}", self.first.0)?,
            (first, last) => write!(f, "characters in position {first}-{last}")?,
        }
        f.write_str(": surrogates not allowed")
    }
}

impl Text {
    /// The offset of the first surrogate.
    #[inline]
    pub fn find_surrogate(&self) -> Option<usize> {
        // The byte 0xED starts the surrogates, and the 2,048 code points before them.
        memchr::memchr_iter(0xed, &self.0).find(|&at| self.0[at + 1] >= 0xa0)
    }

    /// The text as UTF-8. This reads all of it, whereas a string of the runtime knows whether it has a surrogate.
    #[inline]
    pub fn to_str(&self) -> Result<&str, Unencodable> {
        match self.find_surrogate() {
            // SAFETY: generalised UTF-8 without surrogates is UTF-8.
            None => Ok(unsafe { str::from_utf8_unchecked(&self.0) }),
            Some(at) => Err(Unencodable::at(self, at)),
        }
    }

    /// Each run of UTF-8, which may be empty, with the surrogate that ends it. Only the last run may have none.
    pub fn chunks(&self) -> impl Iterator<Item = (&str, Option<CodePoint>)> {
        let mut rest = self;
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let (valid, after) = rest.split_at(rest.find_surrogate().unwrap_or(rest.len()));
            let mut after = after.code_points();
            let surrogate = after.next();
            rest = after.as_text();
            // SAFETY: generalised UTF-8 without surrogates is UTF-8.
            Some((unsafe { str::from_utf8_unchecked(&valid.0) }, surrogate))
        })
    }

    /// The text with each run of UTF-8 converted, and its surrogates kept.
    pub fn map_utf8(&self, convert: impl Fn(&str) -> String) -> TextBuf {
        if let Ok(whole) = self.to_str() {
            return convert(whole).into();
        }
        let mut converted = TextBuf::with_capacity(self.len());
        for (valid, surrogate) in self.chunks() {
            converted.push_str(&convert(valid));
            converted.extend(surrogate);
        }
        converted
    }

    /// The text for a person to read, with each surrogate as `\ud800`: Python's `backslashreplace`.
    pub fn escaped(&self) -> Cow<'_, str> {
        self.with_surrogates_as(|surrogate, out| _ = write!(out, "\\u{:04x}", surrogate.0))
    }

    /// The text for a parser to read, with each code point as [`CodePoint::classified`] gives it. Offsets are the same
    /// in both, so whatever is kept can be cut from the text itself.
    pub fn classified(&self) -> Cow<'_, str> {
        self.with_surrogates_as(|surrogate, out| out.push(surrogate.classified()))
    }

    fn with_surrogates_as(&self, write: fn(CodePoint, &mut String)) -> Cow<'_, str> {
        let mut out = String::new();
        for (valid, surrogate) in self.chunks() {
            if valid.len() == self.len() {
                return valid.into();
            }
            out.push_str(valid);
            surrogate.into_iter().for_each(|surrogate| write(surrogate, &mut out));
        }
        out.into()
    }

    /// `os.fsdecode`: a name, an argument or a variable that the system gave, decoded with `surrogateescape`.
    pub fn from_os<T: AsRef<OsStr> + ?Sized>(name: &T) -> Cow<'_, Text> {
        Text::from_os_bytes(name.as_ref().as_bytes())
    }

    /// See [`Text::from_os`].
    pub fn from_os_bytes(bytes: &[u8]) -> Cow<'_, Text> {
        if let Ok(valid) = str::from_utf8(bytes) {
            return Text::new(valid).into();
        }
        let mut text = TextBuf::new();
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|&byte| CodePoint(ESCAPE_BASE + u32::from(byte))));
        }
        text.into()
    }

    /// `os.fsencode`: the reverse of [`Text::from_os`]. It refuses a surrogate that stands for no byte.
    pub fn to_os(&self) -> Result<Cow<'_, OsStr>, Unencodable> {
        let (mut bytes, mut at) = (Vec::new(), 0);
        for (valid, surrogate) in self.chunks() {
            if valid.len() == self.len() {
                return Ok(OsStr::new(valid).into());
            }
            bytes.extend_from_slice(valid.as_bytes());
            at += valid.len();
            if let Some(surrogate) = surrogate {
                match surrogate.0.wrapping_sub(ESCAPE_BASE) {
                    byte @ 0x80..=0xff => bytes.push(byte as u8),
                    _ => return Err(Unencodable::at(self, at)),
                }
                at += surrogate.len_utf8();
            }
        }
        Ok(OsStr::from_bytes(&bytes).to_owned().into())
    }
}

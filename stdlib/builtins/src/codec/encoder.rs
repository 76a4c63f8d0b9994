//! From text to bytes.

use std::borrow::Cow;

use catnipc_runtime::core::heap;
use catnipc_runtime::{CodePoint, Error, Result, Text};

use super::errors::{self, Substitute};
use super::{Codec, Errors};

/// More than any code takes, or any substitute: the longest is the name of a character.
const LONGEST_CODE_BYTES: usize = 128;

/// An incremental encoder. Once it has written a byte order mark, `codec` is [that of what follows](Codec::continued),
/// which is also the one to start with in the middle of a stream.
#[derive(Clone, Copy)]
pub struct Encoder {
    pub codec: Codec,
    pub errors: Errors,
}

impl Encoder {
    #[inline]
    pub fn encode<'a>(&mut self, text: &'a Text) -> Result<Cow<'a, [u8]>> {
        let is_unchanged = match self.codec {
            Codec::Utf8 => text.find_surrogate().is_none(),
            codec => codec.extends_ascii() && text.is_ascii(),
        };
        if is_unchanged { Ok(text.as_bytes().into()) } else { self.convert(text).map(Cow::from) }
    }

    fn convert(&mut self, text: &Text) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        heap::reserve_exact(&mut out, self.codec.mark().len() + text.len())?;
        out.extend_from_slice(self.codec.mark());
        let codec = self.codec.continued();
        if codec == Codec::Utf8 && text.find_surrogate().is_none() {
            out.extend_from_slice(text.as_bytes());
        } else {
            for (at, point) in text.code_point_indices() {
                heap::reserve(&mut out, LONGEST_CODE_BYTES)?;
                if !write(codec, point, &mut out) && !self.substitute(point, &mut out)? {
                    return Err(self.refusal(text, at));
                }
            }
        }
        self.codec = codec;
        Ok(out)
    }

    /// Writes what the error handler gives for `point`, which has no code. Returns whether it gives anything usable.
    fn substitute(self, point: CodePoint, out: &mut Vec<u8>) -> Result<bool> {
        let codec = self.codec.continued();
        match (self.errors.substitute(point)?, codec) {
            (Some(Substitute::Ascii(text)), _) => text.chars().for_each(|it| _ = write(codec, it.into(), out)),
            (Some(Substitute::Byte(byte)), _) if !codec.is_wide() => out.push(byte),
            (Some(Substitute::Itself), Codec::Utf8) => out.extend_from_slice(point.encode(&mut [0; 4]).as_bytes()),
            (Some(Substitute::Itself), Codec::Wide(form)) => form.write(point.into(), out),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The error for the code point at the offset `at`. Some of Python's codecs blame its neighbours too.
    #[cold]
    fn refusal(self, text: &Text, at: usize) -> Error {
        let codec = self.codec.continued();
        let has_no_code = |point: &CodePoint| !write(codec, *point, &mut Vec::new());
        let before = || text[..at].code_points().rev().take_while(has_no_code).count();
        let onwards = || text[at..].code_points().take_while(has_no_code).count();
        let position = text[..at].code_points().count();
        let bad = match codec {
            Codec::Wide(_) | Codec::Multibyte(_) => position..position + 1,
            Codec::Page(_) => position - before()..position + onwards(),
            _ => position..position + onwards(),
        };
        errors::unencodable(self.codec.name(), text, bad, codec.limitation())
    }
}

/// Appends the code of `point`, and returns whether it has one. `codec` writes no byte order mark.
#[inline]
fn write(codec: Codec, point: CodePoint, out: &mut Vec<u8>) -> bool {
    let number = u32::from(point);
    match codec {
        _ if point.is_surrogate() => return false,
        Codec::Wide(form) => form.write(number, out),
        _ if point.is_ascii() => out.push(number as u8),
        Codec::Utf8 => out.extend_from_slice(point.encode(&mut [0; 4]).as_bytes()),
        Codec::Latin1 if number <= 0xff => out.push(number as u8),
        Codec::Page(page) if let Some(byte) = page.byte_of(number) => out.push(byte),
        Codec::Multibyte(codec) => return codec.write(number, out),
        _ => return false,
    }
    true
}

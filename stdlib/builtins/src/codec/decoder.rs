//! From bytes to text, a chunk at a time.

use std::str::Utf8Error;

use catnipc_runtime::core::heap;
use catnipc_runtime::{CodePoint, Result, TextBuf};

use super::errors::Undecodable;
use super::{Codec, Errors, Fault, Step, unicode};

/// Some bytes of a stream.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub data: &'a [u8],
    /// How many bytes of the stream come before these. The position in an error's message counts them.
    pub offset: u64,
    /// Whether the stream ends with these, so that an unfinished code is an error.
    pub is_last: bool,
}

/// An incremental decoder. It holds back no bytes, so its value and a byte offset are all that `tell` must remember.
///
/// At the start of a stream, `codec` is the one that was named. Reading a byte order mark replaces it by the codec of
/// what follows. To resume in the middle of a stream, use that one, or else [`Codec::continued`].
#[derive(Clone, Copy)]
pub struct Decoder {
    pub codec: Codec,
    pub errors: Errors,
}

impl Decoder {
    /// The most bytes that one character takes in any codec.
    pub const LONGEST_CODE: usize = 8;

    /// Appends the text of `chunk` to `out`, and returns how many bytes that used. The next chunk must start with the
    /// others: they are an unfinished code, or what follows the first `limit` characters.
    ///
    /// An error handler's replacement is never cut, so it may exceed `limit`. If the codec
    /// [extends ASCII](Codec::extends_ascii), a chunk that ends a line has no unfinished code.
    pub fn decode(&mut self, chunk: Chunk, limit: usize, out: &mut TextBuf) -> Result<usize> {
        let (declared, wanted) = (self.codec, self.codec.mark());
        if wanted.is_empty() {
            return self.decode_from(chunk, 0, limit, out);
        }
        let may_be_mark = chunk.data.len() < wanted.len() && (declared.is_wide() || wanted.starts_with(chunk.data));
        if limit == 0 || chunk.data.is_empty() || may_be_mark && !chunk.is_last {
            return Ok(0);
        }
        let (codec, mark) = declared.read_mark(chunk.data);
        let continued = Decoder { codec, ..*self };
        if declared.is_wide() && mark == 0 && !may_be_mark {
            // As in Python, a fault in the bytes themselves is reported first, and no handler excuses the missing mark.
            continued.decode_from(chunk, 0, usize::MAX, &mut TextBuf::new())?;
            let reason = "Stream does not start with BOM";
            return Err(Undecodable { encoding: declared.name(), chunk, bad: 0..wanted.len(), reason }.into());
        }
        let used = continued.decode_from(chunk, mark, limit, out)?;
        *self = continued;
        Ok(used)
    }

    /// Decodes all of `data` after `start`, where any byte order mark has ended.
    pub(super) fn decode_whole(self, data: &[u8], mut start: usize) -> Result<TextBuf> {
        const STEP_CHARACTERS: usize = 1 << 16;
        heap::check_size(data.len(), 1)?;
        let mut out = TextBuf::with_capacity(data.len());
        while start < data.len() {
            heap::reserve(&mut out, Decoder::LONGEST_CODE * STEP_CHARACTERS.min(data.len() - start))?;
            start = self.decode_from(Chunk { data, offset: 0, is_last: true }, start, STEP_CHARACTERS, &mut out)?;
        }
        Ok(out)
    }

    fn decode_from(self, chunk: Chunk, mut at: usize, mut limit: usize, out: &mut TextBuf) -> Result<usize> {
        loop {
            let (used, stop) = self.decode_valid(&chunk.data[at..], &mut limit, out);
            at += used;
            let ends_line = || chunk.data[at..].iter().any(|byte| b"\r\n".contains(byte));
            let (length, reason) = match stop {
                Some(Fault::Illegal(length, reason)) => (length, reason),
                Some(Fault::Unfinished(length, reason)) if chunk.is_last => (length, reason),
                // No code goes on past a line ending, and the reader of that line must not wait for more.
                Some(Fault::Unfinished(..)) if self.codec.extends_ascii() && ends_line() => {
                    (1, self.codec.limitation())
                }
                Some(Fault::Unpaired(surrogate)) if chunk.is_last => {
                    out.extend(CodePoint::new(surrogate));
                    (at, limit) = (at + 2, limit - 1);
                    continue;
                }
                _ => return Ok(at),
            };
            let (before, encoding) = (out.len(), self.codec.name());
            at = self.errors.recover(Undecodable { encoding, chunk, bad: at..at + length, reason }, out)?;
            limit = limit.saturating_sub(out[before..].code_points().count());
        }
    }

    /// Decodes `data` up to its first fault, or until `limit` runs out. Returns the bytes used, and that fault.
    fn decode_valid(self, data: &[u8], limit: &mut usize, out: &mut TextBuf) -> (usize, Option<Fault>) {
        let plain = self.plain_prefix(&data[..data.len().min(*limit)]);
        out.push_str(plain);
        // A byte gives at most four characters, as `\xff`, so a limit beyond that needs no count.
        *limit -= if *limit / 4 > data.len() { 0 } else { plain.chars().count() };
        let (start, passes_surrogates) = (plain.len(), self.errors == Errors::SurrogatePass);
        let unmapped = || Fault::Illegal(1, self.codec.limitation());
        match self.codec {
            Codec::Utf8 => each_code(data, start, limit, out, |rest| unicode::utf8_step(rest, passes_surrogates)),
            Codec::Wide(form) => each_code(data, start, limit, out, |rest| form.step(rest, passes_surrogates)),
            Codec::Multibyte(codec) => each_code(data, start, limit, out, |rest| codec.step(rest)),
            codec => each_code(data, start, limit, out, |rest| match (codec, rest[0]) {
                (_, byte @ ..0x80) | (Codec::Latin1, byte) => Ok((byte.into(), 1)),
                (Codec::Page(page), byte) => Ok((page.point_of(byte).ok_or_else(unmapped)?, 1)),
                _ => Err(unmapped()),
            }),
        }
    }

    /// A start of `data` that is its own decoding.
    fn plain_prefix(self, data: &[u8]) -> &str {
        let valid = |error: Utf8Error| str::from_utf8(&data[..error.valid_up_to()]).unwrap_or_default();
        let may_be_plain = self.codec == Codec::Utf8 || self.codec.extends_ascii() && data.is_ascii();
        if may_be_plain { str::from_utf8(data).unwrap_or_else(valid) } else { "" }
    }
}

/// [`Decoder::decode_valid`] from the index `at`, as a loop that is compiled for each kind of codec.
#[inline(always)]
fn each_code(
    data: &[u8],
    mut at: usize,
    limit: &mut usize,
    out: &mut TextBuf,
    step: impl Fn(&[u8]) -> Step,
) -> (usize, Option<Fault>) {
    while at < data.len() && *limit > 0 {
        match step(&data[at..]) {
            Ok((point, length)) => {
                match char::from_u32(point) {
                    Some(character) => out.push(character),
                    None => out.extend(CodePoint::new(point)),
                }
                (at, *limit) = (at + length, *limit - 1);
            }
            Err(fault) => return (at, Some(fault)),
        }
    }
    (at, None)
}

#[cfg(test)]
mod tests {
    use super::super::lookup::{self, TABLES, Tables};
    use super::*;

    /// Feeds `data` in pieces of random sizes, and asks for random numbers of characters.
    fn piecemeal(mut decoder: Decoder, data: &[u8], random: &mut fastrand::Rng) -> Result<TextBuf> {
        let (mut out, mut start, mut end) = (TextBuf::new(), 0, 0);
        while start < data.len() {
            end = data.len().min(end + random.usize(..4));
            let chunk = Chunk { data: &data[start..end], offset: start as u64, is_last: end == data.len() };
            let (limit, before) = (random.usize(1..5), out.code_points().count());
            start += decoder.decode(chunk, limit, &mut out)?;
            let may_exceed = matches!(decoder.errors, Errors::BackslashReplace | Errors::SurrogateEscape);
            assert!(may_exceed || out.code_points().count() <= before + limit);
        }
        Ok(out)
    }

    #[test]
    fn the_text_and_the_errors_do_not_depend_on_where_chunks_end() {
        use Errors::*;
        let linked = TABLES.iter().flat_map(|tables| if let Tables::Codecs(rows) = tables { *rows } else { &[] });
        let mut random = fastrand::Rng::with_seed(1);
        for &(names, codec) in lookup::BUILT_IN.iter().chain(linked) {
            for errors in [Strict, Ignore, Replace, BackslashReplace, SurrogateEscape, SurrogatePass].repeat(20) {
                let points = [0x61, 0xe9, 0x44f, 0x4e02, 0x65e5, 0xb620, 0xd800, 0xdc80, 0xfeff, 0x1f408];
                let text: TextBuf = (0..8).filter_map(|_| CodePoint::new(random.choice(points)?)).collect();
                let handler = if codec.is_wide() || codec == Codec::Utf8 { SurrogatePass } else { Ignore };
                let mut data = codec.encode(&text, handler).unwrap().into_owned();
                if random.bool() {
                    data.insert(random.usize(codec.mark().len()..=data.len()), random.u8(0x20..));
                }
                let mut whole = TextBuf::new();
                let (decoder, chunk) = (Decoder { codec, errors }, Chunk { data: &data, offset: 0, is_last: true });
                let whole = { decoder }.decode(chunk, usize::MAX, &mut whole).map(|_| whole);
                let [whole, pieces] =
                    [whole, piecemeal(decoder, &data, &mut random)].map(|it| it.map_err(|e| e.to_string()));
                assert_eq!(whole, pieces, "{names}: {data:x?}");
            }
        }
    }
}

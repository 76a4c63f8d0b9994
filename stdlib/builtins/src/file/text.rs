//! Text over a stream of bytes: characters, and the ends of lines.

use std::borrow::Cow;

use catnipc_runtime::core::sync::cell::Cell;
use catnipc_runtime::{Error, Result, Str, TextBuf, Trace, Value, concat_text};
use memchr::{memchr, memchr2};

use super::stream::Stream;
use crate::codec::{Chunk, Codec, Decoder, Encoder, Errors};

/// The `newline` argument of `open`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Newline {
    /// `\n`, `\r` and `\r\n` end lines, and are read as `\n`.
    Translated,
    /// `\n`, `\r` and `\r\n` end lines, and are read unchanged.
    Any,
    /// Only this ends a line, and `\n` is written as this.
    Only(&'static str),
}

impl Newline {
    pub fn parse(argument: Option<&str>) -> Result<Newline> {
        match argument {
            None => Ok(Newline::Translated),
            Some("") => Ok(Newline::Any),
            Some(text) => {
                let known = ["\n", "\r", "\r\n"].into_iter().find(|&ending| ending == text);
                known.map(Newline::Only).ok_or_else(|| Error::value(format!("illegal newline value: {text}")))
            }
        }
    }
}

/// How far a read goes, if the file or the limit does not stop it first.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Line,
    All,
}

#[derive(Trace)]
#[trace(skip)]
pub(super) struct Text {
    /// The name of the codec, as it was given.
    pub encoding: String,
    /// The name of the error handler.
    pub errors: String,
    codec: Codec,
    /// The codec past the start of the file, which a byte order mark can choose.
    continued: Cell<Codec>,
    handler: Errors,
    newline: Newline,
    /// Whether the file was opened or sought since the last read or write.
    pub has_moved: Cell<bool>,
    /// Whether each line is sent as soon as it is written.
    pub is_line_buffered: bool,
}

impl Text {
    pub fn new(encoding: Option<&str>, errors: Option<&str>, newline: Newline) -> Result<Text> {
        let (encoding, errors) = (encoding.unwrap_or("UTF-8"), errors.unwrap_or("strict"));
        let codec = Codec::named(encoding)?;
        Ok(Text {
            encoding: encoding.to_owned(),
            errors: errors.to_owned(),
            codec,
            continued: Cell::new(codec.continued()),
            handler: Errors::named(errors),
            newline,
            has_moved: Cell::new(true),
            is_line_buffered: false,
        })
    }

    /// The codec for what comes next: only the start of a file has a byte order mark.
    fn codec(&self, stream: &mut Stream) -> Codec {
        match self.has_moved.take().then(|| stream.position().unwrap_or(0)) {
            Some(0) => self.codec,
            Some(_) => self.continued.get().continued(),
            None => self.continued.get(),
        }
    }

    /// `limit` counts characters.
    pub fn read(&self, stream: &mut Stream, extent: Extent, limit: Option<usize>) -> Result<Value> {
        let (mut decoder, mut data) = (Decoder { codec: self.codec(stream), errors: self.handler }, Vec::new());
        let mut text = TextBuf::new();
        let outcome = match (limit, extent) {
            (None, Extent::Line) if decoder.codec.extends_ascii() => match self.buffered_line(stream, decoder.codec) {
                Some(line) => return Ok(line),
                None => self.read_line(stream, &mut data),
            },
            (None, Extent::All) => stream.read_until(usize::MAX, |_| None, &mut data).map(drop),
            _ => self.read_characters(stream, &mut decoder, extent, limit.unwrap_or(usize::MAX), &mut text),
        };
        let outcome = outcome.and_then(|()| decode(stream, &mut decoder, &data, true, &mut text));
        self.continued.set(decoder.codec);
        outcome?;
        Ok(if self.newline == Newline::Translated && text.contains('\r') {
            text.replace("\r\n", "\n").replace('\r', "\n").into()
        } else {
            text.into()
        })
    }

    /// The next line, straight from the buffer, if all of it is there and it ends in `\n` or `\r\n`.
    #[inline]
    fn buffered_line(&self, stream: &mut Stream, codec: Codec) -> Option<Value> {
        let ahead = stream.buffered();
        let end = memchr2(b'\n', b'\r', ahead)?;
        let length = match (&ahead[end..], self.newline) {
            (_, Newline::Only(ending)) if ending != "\n" => return None,
            ([b'\n', ..], _) => end + 1,
            ([b'\r', b'\n', ..], _) => end + 2,
            _ => return None,
        };
        let is_as_read = length == end + 1 || self.newline != Newline::Translated;
        let line = is_as_read.then(|| Str::from_ascii(&ahead[..length])).flatten().or_else(|| {
            let line = codec.unchanged(&ahead[..length])?;
            Some(if is_as_read { line.into() } else { concat_text!(line[..end], "\n").into() })
        })?;
        stream.skip(length);
        Some(line)
    }

    fn read_line(&self, stream: &mut Stream, data: &mut Vec<u8>) -> Result<()> {
        if let Newline::Only(ending) = self.newline {
            let find = |ahead: &[u8]| memchr(ending.as_bytes()[ending.len() - 1], ahead);
            while stream.read_until(usize::MAX, find, data)?.is_some() && !data.ends_with(ending.as_bytes()) {}
        } else if stream.read_until(usize::MAX, |ahead| memchr2(b'\n', b'\r', ahead), data)? == Some(b'\r') {
            data.extend(stream.next_if(|byte| byte == b'\n')?);
        }
        Ok(())
    }

    /// Reads a byte at a time, since a byte that looks like a line ending may be part of any character.
    fn read_characters(
        &self,
        stream: &mut Stream,
        decoder: &mut Decoder,
        extent: Extent,
        mut limit: usize,
        text: &mut TextBuf,
    ) -> Result<()> {
        let mut pending = Vec::new();
        while limit > 0 || !pending.is_empty() {
            let (byte, before) = (stream.next_if(|_| true)?, text.len());
            pending.extend(byte);
            let used = decode(stream, decoder, &pending, byte.is_none(), text)?;
            pending.drain(..used);
            limit = limit.saturating_sub(text[before..].code_points().count());
            let mut has_line_feed = false;
            if text[before..].ends_with('\r') && !matches!(self.newline, Newline::Only(_)) {
                let line_feed = decoder.codec.encode("\n".into(), Errors::Strict)?;
                has_line_feed = stream.peek()?.starts_with(&line_feed);
                if has_line_feed && self.newline == Newline::Translated {
                    stream.skip(line_feed.len());
                    has_line_feed = false;
                }
            }
            let ends_line = match self.newline {
                Newline::Only(ending) => text.ends_with(ending),
                _ => text.ends_with('\n') || text[before..].ends_with('\r') && !has_line_feed,
            };
            if byte.is_none() || extent == Extent::Line && ends_line {
                break;
            }
        }
        Ok(())
    }

    pub fn write(&self, stream: &mut Stream, text: &str) -> Result<()> {
        let translated = match self.newline {
            Newline::Only(ending) if ending != "\n" => Cow::Owned(text.replace('\n', ending)),
            _ => Cow::Borrowed(text),
        };
        let mut encoder = Encoder { codec: self.codec(stream), errors: self.handler };
        let encoded = encoder.encode((&*translated).into())?;
        self.continued.set(encoder.codec);
        stream.write(&encoded)?;
        if self.is_line_buffered && text.contains(['\n', '\r']) { stream.flush() } else { Ok(()) }
    }
}

/// Decodes the bytes that were last taken from `stream`, and returns how many it used.
fn decode(stream: &mut Stream, decoder: &mut Decoder, data: &[u8], is_last: bool, out: &mut TextBuf) -> Result<usize> {
    decoder.decode(Chunk { data, offset: 0, is_last }, usize::MAX, out).or_else(|_| {
        // Finding the position takes a system call, so only an error pays for it.
        let offset = stream.position().unwrap_or(0).saturating_sub(data.len() as u64);
        decoder.decode(Chunk { data, offset, is_last }, usize::MAX, out)
    })
}

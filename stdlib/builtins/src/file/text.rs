//! Text over a stream of bytes: characters, and the ends of lines.

use std::borrow::Cow;

use catnipc_runtime::core::sync::cell::Cell;
use catnipc_runtime::protocol::text;
use catnipc_runtime::{Error, Result, Str, Trace, Value};
use memchr::{memchr, memchr2};

use super::stream::Stream;
use crate::codec::{Codec, Errors};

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
        let is_at_start = self.has_moved.take() && stream.position().unwrap_or(0) == 0;
        if is_at_start { self.codec } else { self.continued.get() }
    }

    /// `limit` counts characters.
    pub fn read(&self, stream: &mut Stream, extent: Extent, limit: Option<usize>) -> Result<Value> {
        let (codec, mut data) = (self.codec(stream), Vec::new());
        match (limit, extent) {
            _ if codec.is_utf16() => self.read_utf16(stream, codec, extent, limit.unwrap_or(usize::MAX), &mut data)?,
            (Some(limit), _) => {
                let has_mark = codec == Codec::Utf8Sig && stream.peek()?.starts_with("\u{feff}".as_bytes());
                self.read_characters(stream, extent, limit + usize::from(has_mark), &mut data)?;
            }
            (None, Extent::Line) => match self.buffered_line(stream, codec)? {
                Some(line) => return Ok(line),
                None => self.read_line(stream, &mut data)?,
            },
            (None, Extent::All) => drop(stream.read_until(usize::MAX, |_| None, &mut data)?),
        }
        let text = codec.decode(&data, &self.handler)?;
        Ok(if self.newline == Newline::Translated && text.contains('\r') {
            text.replace("\r\n", "\n").replace('\r', "\n").into()
        } else {
            Value::from(&*text)
        })
    }

    /// The next line, straight from the buffer, if all of it is there and it ends in `\n` or `\r\n`.
    #[inline]
    fn buffered_line(&self, stream: &mut Stream, codec: Codec) -> Result<Option<Value>> {
        let ahead = stream.buffered();
        let Some(end) = memchr2(b'\n', b'\r', ahead) else { return Ok(None) };
        let length = match (&ahead[end..], self.newline) {
            (_, Newline::Only(ending)) if ending != "\n" => return Ok(None),
            ([b'\n', ..], _) => end + 1,
            ([b'\r', b'\n', ..], _) => end + 2,
            _ => return Ok(None),
        };
        let is_as_read = length == end + 1 || self.newline != Newline::Translated;
        let line = match is_as_read.then(|| Str::from_ascii(&ahead[..length])).flatten() {
            Some(line) => Ok(line),
            None => codec.decode(&ahead[..length], &self.handler).and_then(|line| {
                let parts = if is_as_read { [&line, ""] } else { [line.trim_end_matches(['\r', '\n']), "\n"] };
                text::build(|out| {
                    out.extend(parts);
                    Ok(())
                })
            }),
        };
        stream.skip(length);
        line.map(Some)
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

    fn read_characters(&self, stream: &mut Stream, extent: Extent, limit: usize, data: &mut Vec<u8>) -> Result<()> {
        for _ in 0..limit {
            let Some(first) = stream.next_if(|_| true)? else { break };
            data.push(first);
            if self.codec.continued() == Codec::Utf8 {
                // The leading ones of a first byte count the bytes of its character.
                for _ in 1..first.leading_ones() {
                    data.extend(stream.next_if(|byte| byte.leading_ones() == 1)?);
                }
            }
            if first == b'\r' && self.newline == Newline::Translated {
                data.extend(stream.next_if(|byte| byte == b'\n')?);
            }
            if extent == Extent::Line && self.ends_line(stream, data)? {
                break;
            }
        }
        Ok(())
    }

    /// Here a byte that looks like a line ending may be half of any character.
    fn read_utf16(
        &self,
        stream: &mut Stream,
        codec: Codec,
        extent: Extent,
        limit: usize,
        data: &mut Vec<u8>,
    ) -> Result<()> {
        const CR: u16 = b'\r' as u16;
        const LF: u16 = b'\n' as u16;
        let (codec, mark) = codec.byte_order(stream.peek()?);
        self.continued.set(codec);
        stream.read_until(mark, |_| None, data)?;
        let mut previous = None;
        for _ in 0..limit {
            let start = data.len();
            stream.read_until(2, |_| None, data)?;
            let Some(unit) = codec.first_unit(&data[start..]) else { break };
            let (is_paired, ends_line) = match (unit, self.newline) {
                (0xd800..0xdc00, _) => (true, false),
                (_, Newline::Only("\r\n")) => (false, (previous, unit) == (Some(CR), LF)),
                (_, Newline::Only(ending)) => (false, ending.encode_utf16().eq([unit])),
                (CR, newline) => {
                    let has_line_feed = codec.first_unit(stream.peek()?) == Some(LF);
                    let is_translated = newline == Newline::Translated;
                    (has_line_feed && is_translated, !has_line_feed || is_translated)
                }
                _ => (false, unit == LF),
            };
            if is_paired {
                stream.read_until(2, |_| None, data)?;
            }
            if ends_line && extent == Extent::Line {
                break;
            }
            previous = Some(unit);
        }
        Ok(())
    }

    fn ends_line(&self, stream: &mut Stream, data: &[u8]) -> Result<bool> {
        Ok(match (self.newline, data.last()) {
            (Newline::Only(ending), _) => data.ends_with(ending.as_bytes()),
            (Newline::Any, Some(b'\r')) => stream.peek()?.first() != Some(&b'\n'),
            (_, last) => matches!(last, Some(b'\n' | b'\r')),
        })
    }

    pub fn write(&self, stream: &mut Stream, text: &str) -> Result<()> {
        let translated = match self.newline {
            Newline::Only(ending) if ending != "\n" => Cow::Owned(text.replace('\n', ending)),
            _ => Cow::Borrowed(text),
        };
        let encoded = self.codec(stream).encode(&translated, &self.handler)?;
        stream.write(&encoded)?;
        if self.is_line_buffered && text.contains(['\n', '\r']) { stream.flush() } else { Ok(()) }
    }
}

//! Text over a stream of bytes: characters, and the ends of lines.

use std::borrow::Cow;

use catnipc_runtime::core::heap;
use catnipc_runtime::core::sync::cell::Cell;
use catnipc_runtime::host::console;
use catnipc_runtime::{Error, Result, Str, Text, TextBuf, Trace, Tuple, Value, concat_text};
use memchr::{memchr, memchr2, memchr2_iter};

use super::stream::Stream;
use super::system::Console;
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

    /// The argument that [`Newline::parse`] takes.
    pub fn argument(self) -> Option<&'static str> {
        match self {
            Newline::Translated => None,
            Newline::Any => Some(""),
            Newline::Only(ending) => Some(ending),
        }
    }

    /// Whether all three kinds of ending end a line.
    pub fn is_universal(self) -> bool {
        !matches!(self, Newline::Only(_))
    }

    /// `text` with the endings that are written.
    #[inline]
    pub fn written(self, text: &Text) -> Cow<'_, Text> {
        match self {
            Newline::Only(ending) if ending != "\n" => text.replace('\n', ending).into(),
            _ => text.into(),
        }
    }
}

/// How far a read goes, if the file or the limit does not stop it first.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Line,
    All,
}

/// The kinds of line ending that have been read, one bit each.
#[derive(Clone, Copy, Default, Trace)]
#[trace(skip)]
pub(super) struct Endings(pub u8);

impl Endings {
    const ALL: [&str; 3] = ["\r", "\n", "\r\n"];
    const RETURN: u8 = 1;
    const LINE_FEED: u8 = 2;
    const BOTH: u8 = 4;

    /// Adds the endings in `text`.
    pub fn and(self, text: &[u8]) -> Endings {
        if memchr(b'\r', text).is_none() {
            return Endings(self.0 | memchr(b'\n', text).map_or(0, |_| Endings::LINE_FEED));
        }
        let kind = |at: usize| match text[at..] {
            [b'\r', b'\n', ..] => Endings::BOTH,
            [b'\r', ..] => Endings::RETURN,
            _ if text[..at].ends_with(b"\r") => Endings::BOTH,
            _ => Endings::LINE_FEED,
        };
        Endings(memchr2_iter(b'\r', b'\n', text).map(kind).fold(self.0, |all, kind| all | kind))
    }

    /// The attribute `newlines`: `None`, one ending, or a tuple of several.
    pub fn to_value(self) -> Value {
        let seen = Endings::ALL.into_iter().enumerate().filter(|(bit, _)| self.0 >> bit & 1 != 0);
        let mut seen: Vec<Value> = seen.map(|(_, ending)| ending.into()).collect();
        if seen.len() > 1 { Tuple::from_vec(seen) } else { seen.pop().unwrap_or_default() }
    }
}

/// What a program chooses for a text file.
#[derive(Clone)]
pub(super) struct Settings {
    /// The name of the codec, as it was given.
    pub encoding: String,
    /// The name of the error handler.
    pub errors: String,
    pub newline: Newline,
    /// Whether each line is sent as soon as it is written.
    pub is_line_buffered: bool,
    /// It changes nothing, since text is never held back from the stream.
    pub writes_through: bool,
}

impl Settings {
    pub fn new(encoding: Option<&str>, errors: Option<&str>, newline: Newline) -> Settings {
        let encoding = encoding.filter(|&name| name != "locale").unwrap_or("UTF-8").to_owned();
        let errors = errors.unwrap_or("strict").to_owned();
        Settings { encoding, errors, newline, is_line_buffered: false, writes_through: false }
    }
}

/// The state of a text file. It holds no text, so the position of the stream is that of the file.
#[derive(Trace)]
#[trace(skip)]
pub(super) struct TextLayer {
    pub settings: Settings,
    codec: Codec,
    /// The codec past the start of the file, which a byte order mark can choose.
    continued: Cell<Codec>,
    handler: Errors,
    /// Whether the file was opened or sought since the last read or write.
    pub has_moved: Cell<bool>,
    /// Whether the last read stopped short of the end, after which Python refuses to change the encoding.
    pub is_reading: Cell<bool>,
    pub endings: Cell<Endings>,
}

impl TextLayer {
    pub fn new(settings: Settings) -> Result<TextLayer> {
        let codec = Codec::named(&settings.encoding)?;
        Ok(TextLayer {
            codec,
            continued: Cell::new(codec.continued()),
            handler: Errors::named(&settings.errors),
            settings,
            has_moved: Cell::new(true),
            is_reading: Cell::new(false),
            endings: Cell::default(),
        })
    }

    /// The codec for what comes next: only the start of a file has a byte order mark.
    #[inline]
    fn codec(&self, stream: &mut Stream) -> Codec {
        if self.codec.extends_ascii() {
            return self.codec;
        }
        match self.has_moved.take().then(|| stream.offset()) {
            Some(0) => self.codec,
            Some(_) => self.continued.get().continued(),
            None => self.continued.get(),
        }
    }

    /// `limit` counts characters.
    pub fn read(&self, stream: &mut Stream, extent: Extent, limit: Option<usize>) -> Result<Value> {
        let (mut decoder, mut data) = (Decoder { codec: self.codec(stream), errors: self.handler }, Vec::new());
        let mut text = TextBuf::new();
        self.is_reading.set(true);
        let outcome = match (limit, extent) {
            (None, Extent::Line) if decoder.codec.extends_ascii() => match self.buffered_line(stream, decoder.codec) {
                Some(line) => return Ok(line),
                None => self.read_line(stream, &mut data),
            },
            (None, Extent::All) => stream.read_until(usize::MAX, |_| None, &mut data).map(drop),
            _ => self.read_characters(stream, &mut decoder, extent, limit.unwrap_or(usize::MAX), &mut text),
        };
        // Bytes that are already text need no copy, which matters when they are a whole file.
        let unchanged = decoder.codec.unchanged(&data).filter(|_| text.is_empty());
        let undecoded = if unchanged.is_some() { &[] } else { &data[..] };
        let outcome = outcome.and_then(|()| heap::reserve(&mut text, undecoded.len()));
        let outcome = outcome.and_then(|()| decode(stream, &mut decoder, undecoded, true, &mut text));
        self.continued.set(decoder.codec);
        outcome?;
        let text = unchanged.unwrap_or(&text);
        self.is_reading.set(!text.is_empty() && (limit.is_some() || extent == Extent::Line));
        if self.settings.newline.is_universal() {
            self.endings.update(|seen| seen.and(text.as_bytes()));
        }
        Str::check_room(text.len())?;
        Ok(if self.settings.newline == Newline::Translated {
            with_line_feeds(text).as_ref().into()
        } else {
            text.into()
        })
    }

    /// The next line, straight from the buffer, if all of it is there and it ends in `\n` or `\r\n`.
    #[inline]
    fn buffered_line(&self, stream: &mut Stream, codec: Codec) -> Option<Value> {
        let ahead = stream.buffered();
        let end = memchr2(b'\n', b'\r', ahead)?;
        let length = match (&ahead[end..], self.settings.newline) {
            (_, Newline::Only(ending)) if ending != "\n" => return None,
            ([b'\n', ..], _) => end + 1,
            ([b'\r', b'\n', ..], _) => end + 2,
            _ => return None,
        };
        let is_as_read = length == end + 1 || self.settings.newline != Newline::Translated;
        let line = is_as_read.then(|| Str::from_ascii(&ahead[..length])).flatten().or_else(|| {
            let line = codec.unchanged(&ahead[..length])?;
            Some(if is_as_read { line.into() } else { concat_text!(line[..end], "\n").into() })
        })?;
        stream.skip(length);
        if self.settings.newline.is_universal() {
            self.endings
                .update(|seen| Endings(seen.0 | if length == end + 1 { Endings::LINE_FEED } else { Endings::BOTH }));
        }
        Some(line)
    }

    fn read_line(&self, stream: &mut Stream, data: &mut Vec<u8>) -> Result<()> {
        if let Newline::Only(ending) = self.settings.newline {
            let find = |ahead: &[u8]| memchr(ending.as_bytes()[ending.len() - 1], ahead);
            while stream.read_until(usize::MAX, find, data)?.is_some() && !data.ends_with(ending.as_bytes()) {}
        } else if stream.read_until(usize::MAX, |ahead| memchr2(b'\n', b'\r', ahead), data)? == Some(b'\r') {
            data.extend(stream.next_if(|byte| byte == b'\n')?);
        }
        Ok(())
    }

    /// Decodes at once the buffered bytes that come before any line ending, and returns how many characters they gave.
    /// It gives up at an error, which the caller finds again.
    fn read_run(
        stream: &mut Stream,
        mut decoder: Decoder,
        extent: Extent,
        limit: usize,
        text: &mut TextBuf,
    ) -> Option<usize> {
        let (ahead, before) = (stream.buffered(), text.len());
        let ahead = &ahead[..ahead.len().min(limit.saturating_mul(Decoder::LONGEST_CODE))];
        let end = if extent == Extent::Line { memchr2(b'\n', b'\r', ahead) } else { memchr(b'\r', ahead) };
        let chunk = Chunk { data: &ahead[..end.unwrap_or(ahead.len())], offset: 0, is_last: false };
        let used = decoder.decode(chunk, limit, text).inspect_err(|_| text.truncate(before)).ok()?;
        stream.skip(used);
        Some(text[before..].code_points().count())
    }

    /// A byte that looks like a line ending may be part of any character, so around one this reads a byte at a time.
    fn read_characters(
        &self,
        stream: &mut Stream,
        decoder: &mut Decoder,
        extent: Extent,
        mut limit: usize,
        text: &mut TextBuf,
    ) -> Result<()> {
        let (mut pending, mut reads_runs) = (Vec::new(), true);
        while limit > 0 || !pending.is_empty() {
            if reads_runs && pending.is_empty() && decoder.codec == decoder.codec.continued() {
                let count = Self::read_run(stream, *decoder, extent, limit, text);
                (limit, reads_runs) = (limit.saturating_sub(count.unwrap_or(0)), count.is_some());
                if limit == 0 {
                    break;
                }
            }
            let (byte, before) = (stream.next_if(|_| true)?, text.len());
            pending.extend(byte);
            let used = decode(stream, decoder, &pending, byte.is_none(), text)?;
            pending.drain(..used);
            limit = limit.saturating_sub(text[before..].code_points().count());
            let mut has_line_feed = false;
            if text[before..].ends_with('\r') && self.settings.newline.is_universal() {
                let line_feed = decoder.codec.encode("\n".into(), Errors::Strict)?;
                has_line_feed = stream.peek()?.starts_with(&line_feed);
                if has_line_feed && self.settings.newline == Newline::Translated {
                    stream.skip(line_feed.len());
                    text.push('\n');
                    has_line_feed = false;
                }
            }
            let ends_line = match self.settings.newline {
                Newline::Only(ending) => text.ends_with(ending),
                _ => text.ends_with('\n') || text[before..].ends_with('\r') && !has_line_feed,
            };
            if byte.is_none() || extent == Extent::Line && ends_line {
                break;
            }
        }
        Ok(())
    }

    #[inline]
    pub fn write(&self, stream: &mut Stream, text: &Text) -> Result<()> {
        let mut encoder = Encoder { codec: self.codec(stream), errors: self.handler };
        let translated = self.settings.newline.written(text);
        let encoded = encoder.encode(&translated)?;
        self.continued.set(encoder.codec);
        self.is_reading.set(false);
        stream.write(&encoded)?;
        if self.flushes_after(text) { stream.flush() } else { Ok(()) }
    }

    /// Writes to standard output or error, unless that would change the file, which other threads may be using.
    pub fn write_to_console(&self, write: Console, text: &Text) -> Option<Result<()>> {
        self.codec.extends_ascii().then(|| {
            write(&self.codec.encode(&self.settings.newline.written(text), self.handler)?)?;
            if self.flushes_after(text) { console::flush() } else { Ok(()) }
        })
    }

    fn flushes_after(&self, text: &Text) -> bool {
        self.settings.is_line_buffered && memchr2(b'\n', b'\r', text.as_bytes()).is_some()
    }
}

/// `text` with each line ending as `\n`.
pub(super) fn with_line_feeds(text: &Text) -> Cow<'_, Text> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

/// Decodes the bytes that were last taken from `stream`, and returns how many it used.
fn decode(stream: &mut Stream, decoder: &mut Decoder, data: &[u8], is_last: bool, out: &mut TextBuf) -> Result<usize> {
    decoder.decode(Chunk { data, offset: 0, is_last }, usize::MAX, out).or_else(|_| {
        // Finding the position takes a system call, so only an error pays for it.
        let offset = stream.offset().saturating_sub(data.len() as u64);
        decoder.decode(Chunk { data, offset, is_last }, usize::MAX, out)
    })
}

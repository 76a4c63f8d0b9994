//! Files, as `open` returns them: their methods and attributes.
//!
//! A [`File`] is one layer, of text or of bytes, over a `Stream`, which buffers a `Source`.

mod assigned;
pub mod memory;
mod mode;
mod open;
mod shared;
mod source;
pub mod standard;
mod stream;
pub mod string_io;
pub mod system;
mod text;
pub mod wrapper;

use std::io::{self, SeekFrom};
use std::sync::Arc;

use catnipc_runtime::core::error::{ExceptionClass, OS_ERROR};
use catnipc_runtime::core::heap;
use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::core::sync::cell::{Cell, RefMut, SharedRefCell};
use catnipc_runtime::host::console;
use catnipc_runtime::protocol::text::{self as printing, type_name};
use catnipc_runtime::protocol::{attribute, call, foreign, index, iter};
use catnipc_runtime::types::bytes;
use catnipc_runtime::{Args, Builtin, Error, Name, Object, OrNone, Rest, Result, TextBuf, Trace, Value, builtins};
use rustix::io::Errno;

use self::assigned::Assigned;
use self::mode::Mode;
pub use self::open::{open, over_pipe};
use self::shared::Shared;
use self::stream::Stream;
use self::text::{Extent, TextLayer};
use self::wrapper::reconfigure;
use crate::buffer::Buffer;
use crate::iterators::next;
use crate::memory_view::MemoryView;
use crate::methods::joined;

/// It is both a `ValueError` and an `OSError`. Handlers compare names, so one chain serves for the two.
pub static UNSUPPORTED_OPERATION: ExceptionClass = ExceptionClass {
    name: "UnsupportedOperation",
    parent: Some(&ExceptionClass { name: "ValueError", parent: Some(&OS_ERROR) }),
};

/// Which of Python's types a file has.
#[derive(Trace)]
enum Layer {
    /// `FileIO`: each read and write is one call of the system.
    Raw,
    Buffered,
    /// `BytesIO`.
    Memory,
    /// The cell is borrowed only after the stream has been taken, or for a moment.
    Text(Box<SharedRefCell<TextLayer>>),
}

#[derive(Trace)]
pub struct File {
    shared: Arc<Shared>,
    #[trace(skip)]
    mode: Mode,
    layer: Layer,
    /// The path or the descriptor. A file in memory has none.
    name: Option<Value>,
    /// The mode that `open` was given for a text file.
    text_mode: Option<String>,
    /// The `buffer` of a text file or the `raw` of a buffered one, once it has been asked for.
    below: SharedRefCell<Option<Value>>,
    /// Whether the program made it over `below`, which then closes when this is dropped, as in Python.
    is_wrapper: bool,
    is_detached: Cell<bool>,
    assigned: Assigned,
}

static COMMON_METHODS: &[Builtin] = builtins![
    read(file, size) [changes(file), io, keeps_nothing],
    readline(file, size) [changes(file), io, keeps_nothing],
    readlines(file, hint) [changes(file), io, keeps_nothing],
    write(file, data) [changes(file), io],
    writelines(file, lines) [changes(file), io],
    seek(file, offset, whence) [changes(file), io],
    tell(file) [io],
    truncate(file, size) [changes(file), io],
    flush(file) [changes(file), io],
    close(file) [changes(file), io],
    detach(file) [changes(file), io],
    readable(file) [io],
    writable(file) [io],
    seekable(file) [io],
    fileno(file) [io],
    isatty(file) [io],
    enter as "__enter__"(file) [io, flow(Flow::Entered)],
    exit as "__exit__"(file, details) [changes(file), io],
    enter as "__iter__"(file) [io],
    next as "__next__"(file) [changes(file), io, keeps_nothing],
];

/// A table of methods, which has those of `$base` and some more.
macro_rules! extending {
    ($base:expr, $($row:tt)*) => {{
        const OWN: &[Builtin] = builtins![$($row)*];
        &joined::<_, { $base.len() + OWN.len() }>($base, OWN)
    }};
}
use extending;

pub(crate) static TEXT_METHODS: &[Builtin] = extending![
    COMMON_METHODS,
    reconfigure(file; ; encoding, errors, newline, line_buffering, write_through) [changes(file), io],
];

static BINARY_METHODS: &[Builtin] = extending![
    COMMON_METHODS,
    read1(file, size) [changes(file), io, keeps_nothing],
    readinto(file, buffer) [changes(file), changes(buffer), io],
    readinto1(file, buffer) [changes(file), changes(buffer), io],
];

pub(crate) static BUFFERED_METHODS: &[Builtin] = extending![BINARY_METHODS, peek(file, size) [changes(file), io]];

pub(crate) static RAW_METHODS: &[Builtin] = extending![
    COMMON_METHODS,
    readall(file) [changes(file), io],
    readinto(file, buffer) [changes(file), changes(buffer), io],
];

fn unsupported(message: &str) -> Error {
    Error::new(&UNSUPPORTED_OPERATION, message)
}

/// A negative size means no limit.
fn limit(size: Option<i64>) -> Option<usize> {
    usize::try_from(size?).ok()
}

fn offset_from_start(offset: i64) -> Result<u64> {
    u64::try_from(offset).map_err(|_| io::Error::from(Errno::INVAL).into())
}

impl File {
    fn new(shared: Arc<Shared>, mode: Mode, layer: Layer) -> File {
        let (below, is_detached, assigned) = Default::default();
        File { shared, mode, layer, name: None, text_mode: None, below, is_wrapper: false, is_detached, assigned }
    }

    fn named(mut self, name: Option<Value>) -> File {
        self.name = name;
        self
    }

    #[inline]
    fn text(&self) -> Option<&SharedRefCell<TextLayer>> {
        if let Layer::Text(text) = &self.layer { Some(text) } else { None }
    }

    #[inline]
    fn check_attached(&self) -> Result<()> {
        match (self.is_detached.peek(), &self.layer) {
            (false, _) => Ok(()),
            (true, Layer::Text(_)) => Err(Error::value("underlying buffer has been detached")),
            (true, _) => Err(Error::value("raw stream has been detached")),
        }
    }

    /// `action` is what a buffered file says that it cannot do once closed.
    #[inline]
    fn stream_for(&self, action: &str) -> Result<RefMut<'_, Stream>> {
        self.check_attached()?;
        RefMut::filter_map(self.shared.take()?, Option::as_mut).map_err(|_| {
            Error::value(match self.layer {
                Layer::Text(_) | Layer::Memory => "I/O operation on closed file.".to_owned(),
                Layer::Raw => "I/O operation on closed file".to_owned(),
                Layer::Buffered => format!("{action} closed file"),
            })
        })
    }

    /// The stream, for a question that a text file passes down.
    fn stream(&self) -> Result<RefMut<'_, Stream>> {
        self.check_attached()?;
        let end = if self.name.is_none() { "." } else { "" };
        let closed = |_| Error::value(format!("I/O operation on closed file{end}"));
        RefMut::filter_map(self.shared.take()?, Option::as_mut).map_err(closed)
    }

    #[inline]
    fn read(&self, extent: Extent, limit: Option<usize>) -> Result<Value> {
        let mut stream = self.reader(if extent == Extent::Line { "readline of" } else { "read of" })?;
        match self.text() {
            Some(text) => text.borrow().read(&mut stream, extent, limit),
            None => self.read_bytes(&mut stream, extent, limit),
        }
    }

    fn read_bytes(&self, stream: &mut Stream, extent: Extent, limit: Option<usize>) -> Result<Value> {
        let (mut data, most) = (Vec::new(), limit.unwrap_or(usize::MAX));
        let outcome = match (extent, &self.layer, limit) {
            (Extent::Line, ..) => stream.read_until(most, |ahead| memchr::memchr(b'\n', ahead), &mut data).map(drop),
            (Extent::All, Layer::Raw, Some(limit)) => stream.read_once(limit, &mut data).map(drop),
            (Extent::All, Layer::Raw, None) => stream.read_to_end(&mut data),
            (Extent::All, ..) => stream.read_until(most, |_| None, &mut data).map(drop),
        };
        // A descriptor that does not block gives what it has. If it has nothing yet, `read` gives `None`.
        match outcome {
            Err(error) if !error.is_caught_by("BlockingIOError") => Err(error),
            Err(_) if data.is_empty() && extent == Extent::All => Ok(Value::NONE),
            _ => Ok(bytes::from_vec(data)),
        }
    }

    #[inline]
    fn reader(&self, action: &str) -> Result<RefMut<'_, Stream>> {
        if self.mode.reads() { self.stream_for(action) } else { Err(self.refusal("readable", "reading", "read")) }
    }

    #[inline]
    fn writer(&self) -> Result<RefMut<'_, Stream>> {
        if self.mode.writes() { self.stream_for("write to") } else { Err(self.refusal("writable", "writing", "write")) }
    }

    /// The error for what the mode forbids. Only a buffered file does not say first that it is closed.
    #[cold]
    fn refusal(&self, ability: &str, purpose: &str, method: &str) -> Error {
        let message = match self.layer {
            Layer::Text(_) => format!("not {ability}"),
            Layer::Raw => format!("File not open for {purpose}"),
            Layer::Buffered | Layer::Memory => return unsupported(method),
        };
        self.stream_for(method).err().unwrap_or_else(|| unsupported(&message))
    }

    /// Explains the failure of a seek on a pipe as Python's layers do.
    #[cold]
    fn unless_unseekable(&self, stream: &mut Stream, error: Error) -> Error {
        match (&self.layer, stream.source.is_seekable()) {
            (Layer::Text(_), Ok(false)) => unsupported("underlying stream is not seekable"),
            (Layer::Buffered, Ok(false)) => unsupported("File or stream is not seekable."),
            _ => error,
        }
    }

    #[inline]
    fn console_of_worker(&self) -> Option<system::Console> {
        self.shared.console_of_worker().filter(|_| self.mode.writes() && !self.is_detached.peek())
    }

    /// The file of the next layer down, which has the same stream.
    fn below(&self) -> Value {
        let layer = if self.text().is_some() { Layer::Buffered } else { Layer::Raw };
        let make = || Value::object(File::new(self.shared.clone(), self.mode, layer).named(self.name.clone()));
        self.below.get_or_make(make)
    }

    fn name(&self) -> Option<Value> {
        let of_buffer = || attribute::get(Name::of("name"), &self.below()).ok();
        if self.is_wrapper { of_buffer() } else { self.assigned.get(Name::of("name")).or_else(|| self.name.clone()) }
    }

    fn own_attribute(&self, name: &str) -> Option<Value> {
        Some(match (name, &self.layer) {
            ("closed", _) => self.shared.is_closed().into(),
            ("name", _) => self.name()?,
            ("mode", Layer::Raw | Layer::Buffered) => self.mode.binary_name().into(),
            ("mode", _) => self.text_mode.as_deref()?.into(),
            ("buffer", Layer::Text(_)) | ("raw", Layer::Buffered) if self.is_detached.peek() => Value::NONE,
            ("buffer", Layer::Text(_)) | ("raw", Layer::Buffered) => self.below(),
            ("closefd", Layer::Raw) => self.closes_descriptor().into(),
            (_, Layer::Text(text)) => {
                let text = text.borrow();
                match name {
                    "encoding" => text.settings.encoding.as_str().into(),
                    "errors" => text.settings.errors.as_str().into(),
                    "line_buffering" => text.settings.is_line_buffered.into(),
                    "write_through" => text.settings.writes_through.into(),
                    "newlines" => text.endings.peek().to_value(),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn closes_descriptor(&self) -> bool {
        self.shared.glance(|stream| Some(stream.source.system()?.descriptor.is_owned())).unwrap_or(true)
    }
}

impl Drop for File {
    fn drop(&mut self) {
        if self.is_wrapper && !self.is_detached.peek() {
            self.shared.close_unasked();
        }
    }
}

/// The descriptor that an argument stands for: an integer, or an object with the method `fileno`.
pub fn descriptor_of(file: &Value) -> Result<i32> {
    let number = match attribute::get(Name::of("fileno"), file) {
        Ok(method) => call::call(&method, Args::new(&[]))?.as_int().ok_or("fileno() returned a non-integer"),
        Err(_) => file.plain().as_int().ok_or("argument must be an int, or have a fileno() method."),
    };
    match number.map_err(Error::type_error)? {
        number @ ..0 => Err(Error::value(format!("file descriptor cannot be a negative integer ({number})"))),
        number => number.try_into().map_err(|_| Error::overflow("Python int too large to convert to C int")),
    }
}

/// The length of a string or of bytes.
fn length(data: &Value) -> usize {
    data.as_string().map_or_else(|| bytes::as_bytes(data).map_or(0, <[u8]>::len), |text| text.char_count())
}

fn read(file: &File, OrNone(size): OrNone<i64>) -> Result<Value> {
    file.read(Extent::All, limit(size))
}

fn readall(file: &File) -> Result<Value> {
    file.read(Extent::All, None)
}

fn readline(file: &File, OrNone(size): OrNone<i64>) -> Result<Value> {
    file.read(Extent::Line, limit(size))
}

/// As in Python, it returns what one system call reads, whatever the size.
fn peek(file: &File, _size: Option<i64>) -> Result<Value> {
    file.reader("peek of")?.peek().map(bytes::from_slice)
}

/// It waits only for the first bytes, which suits a pipe.
fn read1(file: &File, OrNone(size): OrNone<i64>) -> Result<Value> {
    if matches!(file.layer, Layer::Memory) || size == Some(0) {
        return file.read(Extent::All, limit(size));
    }
    let available = file.reader("read of")?.peek()?.len();
    file.read(Extent::All, Some(limit(size).map_or(available, |size| size.min(available))))
}

fn readinto(file: &File, buffer: &Value) -> Result<Option<usize>> {
    fill(buffer, |room| file.read(Extent::All, Some(room)))
}

fn readinto1(file: &File, buffer: &Value) -> Result<Option<usize>> {
    fill(buffer, |room| read1(file, OrNone(Some(room as i64))))
}

/// Copies what `read` gives to the start of a writable buffer, which may be Python's, and returns the count.
fn fill(buffer: &Value, read: impl FnOnce(usize) -> Result<Value>) -> Result<Option<usize>> {
    let view = foreign::apply("writable_bytes", &[buffer]).transpose()?;
    let own = MemoryView::of(buffer);
    let room = match (&view, own.as_ref().and_then(MemoryView::room)) {
        (Some(view), _) => index::length(view)?,
        (None, Some(room)) => room,
        (None, None) => {
            let kind = type_name(buffer);
            return Err(Error::type_error(format!(
                "readinto() argument must be read-write bytes-like object, not {kind}"
            )));
        }
    };
    let data = read(room)?;
    let Some(new) = bytes::as_bytes(&data) else { return Ok(None) };
    if let Some(view) = &view {
        index::set_item(view, &index::make_slice(&Value::NONE, &new.len().into(), &Value::NONE), &data)?;
    } else if let Some(own) = own {
        own.write(new)?;
    }
    Ok(Some(new.len()))
}

fn readlines(file: &File, OrNone(hint): OrNone<i64>) -> Result<Vec<Value>> {
    // `BytesIO` stops once it has reached the hint, and the others once they have passed it.
    let hint = limit(hint).filter(|&hint| hint > 0).map(|hint| hint - usize::from(matches!(file.layer, Layer::Memory)));
    lines_within(file, hint)
}

/// Reads lines until their total length passes `hint`.
fn lines_within(file: &impl Object, hint: Option<usize>) -> Result<Vec<Value>> {
    let (mut lines, mut total) = (Vec::new(), 0);
    while total <= hint.unwrap_or(usize::MAX)
        && let Some(line) = file.next_item()?
    {
        total += length(&line);
        heap::try_push(&mut lines, line)?;
    }
    Ok(lines)
}

fn write(file: &File, data: &Value) -> Result<usize> {
    let Some(text) = file.text() else { return write_bytes(file, data) };
    let refuse = || Error::type_error(format!("write() argument must be str, not {}", type_name(data)));
    let string = foreign::plain_text(data).as_string().ok_or_else(refuse)?;
    let by_worker =
        file.console_of_worker().and_then(|console| text.borrow().write_to_console(console, string.as_text()));
    by_worker.unwrap_or_else(|| {
        let mut stream = file.writer()?;
        text.borrow().write(&mut stream, string.as_text())
    })?;
    Ok(string.char_count())
}

fn write_bytes(file: &File, data: &Value) -> Result<usize> {
    // Python may be asked for the data, and the stream must not be taken meanwhile.
    let data = Buffer::require(data);
    let (mut stream, mut data) = (file.writer()?, data?);
    // A bytearray must not stay borrowed: it may be this file's own memory, or a signal handler may change it.
    if !data.is_fixed() && (matches!(file.layer, Layer::Memory) || !stream.has_room_for(&data)) {
        data = Buffer::Copied(bytes::from_slice(&data));
    }
    stream.write(&data)?;
    if matches!(file.layer, Layer::Raw) {
        stream.flush()?;
    }
    Ok(data.len())
}

fn writelines(file: &File, lines: &Value) -> Result<()> {
    file.stream_for("write to")?;
    iter::for_each(lines, |line| write(file, &line).map(drop))
}

fn seek(file: &File, offset: i64, whence: Option<i64>) -> Result<u64> {
    let mut stream = file.stream_for("seek of")?;
    let to = match (whence.unwrap_or(0), &file.layer) {
        (0, Layer::Text(_)) if offset < 0 => return Err(Error::value(format!("negative seek position {offset}"))),
        (0, Layer::Memory) if offset < 0 => return Err(Error::value(format!("negative seek value {offset}"))),
        (1, Layer::Text(_)) if offset != 0 => return Err(unsupported("can't do nonzero cur-relative seeks")),
        (2, Layer::Text(_)) if offset != 0 => return Err(unsupported("can't do nonzero end-relative seeks")),
        (0, _) => SeekFrom::Start(offset_from_start(offset)?),
        (1, _) => SeekFrom::Current(offset),
        (2, _) => SeekFrom::End(offset),
        (other, Layer::Buffered) => return Err(Error::value(format!("whence value {other} unsupported"))),
        (_, Layer::Raw) => return Err(io::Error::from(Errno::INVAL).into()),
        (other, _) => return Err(Error::value(format!("invalid whence ({other}, should be 0, 1 or 2)"))),
    };
    let reached = stream.seek(to).map_err(|error| file.unless_unseekable(&mut stream, error))?;
    if let Some(text) = file.text() {
        let text = text.borrow();
        text.has_moved.set(true);
        text.is_reading.set(false);
    }
    Ok(reached)
}

fn tell(file: &File) -> Result<u64> {
    let mut stream = file.stream_for("I/O operation on")?;
    stream
        .position()
        .map_err(|error| if file.text().is_some() { file.unless_unseekable(&mut stream, error) } else { error })
}

fn truncate(file: &File, OrNone(size): OrNone<i64>) -> Result<u64> {
    let mut stream = file.stream_for("truncate of")?;
    match (&file.layer, size) {
        (Layer::Raw, _) if !file.mode.writes() => return Err(unsupported("File not open for writing")),
        _ if !file.mode.writes() => return Err(unsupported("truncate")),
        (Layer::Memory, Some(size @ ..0)) => return Err(Error::value(format!("negative size value {size}"))),
        _ => {}
    }
    let size = size.map_or_else(|| stream.position(), offset_from_start)?;
    stream.truncate(size).map(|()| size)
}

fn flush(file: &File) -> Result<()> {
    if file.console_of_worker().is_some() {
        return console::flush();
    }
    file.stream_for("flush of")?.flush()
}

fn close(file: &File) -> Result<()> {
    file.check_attached()?;
    let stream = file.shared.take()?.take();
    standard::note_change(file);
    stream.map_or(Ok(()), Stream::close)
}

fn detach(file: &File) -> Result<Value> {
    if matches!(file.layer, Layer::Raw | Layer::Memory) {
        return Err(unsupported("detach"));
    }
    flush(file)?;
    let below = file.below();
    file.is_detached.set(true);
    drop(file.below.take());
    standard::note_change(file);
    Ok(below)
}

fn readable(file: &File) -> Result<bool> {
    file.stream().map(|_| file.mode.reads())
}

fn writable(file: &File) -> Result<bool> {
    file.stream().map(|_| file.mode.writes())
}

fn seekable(file: &File) -> Result<bool> {
    file.stream()?.source.is_seekable()
}

fn fileno(file: &File) -> Result<i64> {
    file.stream()?.source.descriptor()
}

fn isatty(file: &File) -> Result<bool> {
    file.stream()?.source.is_terminal()
}

fn enter(file: Value) -> Result<Value> {
    if let Some(file) = file.downcast::<File>() {
        file.check_attached()?;
        if file.shared.is_closed() {
            return Err(Error::value("I/O operation on closed file."));
        }
    }
    Ok(file)
}

fn exit(file: &File, _details: Rest) -> Result<()> {
    close(file)
}

/// The attributes that some file has.
const ATTRIBUTES: [&str; 11] = [
    "buffer",
    "closed",
    "closefd",
    "encoding",
    "errors",
    "line_buffering",
    "mode",
    "name",
    "newlines",
    "raw",
    "write_through",
];

impl Object for File {
    fn type_name(&self) -> &str {
        match (&self.layer, self.mode.reads(), self.mode.writes()) {
            (Layer::Text(_), ..) => "TextIOWrapper",
            (Layer::Memory, ..) => "BytesIO",
            (Layer::Raw, ..) => "FileIO",
            (Layer::Buffered, true, true) => "BufferedRandom",
            (Layer::Buffered, true, false) => "BufferedReader",
            (Layer::Buffered, false, _) => "BufferedWriter",
        }
    }

    fn clear(&self) {
        self.assigned.clear();
    }

    fn write_repr(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<_io.", self.type_name()]);
        let shown: &[&str] = match self.layer {
            Layer::Text(_) => &["name", "mode", "encoding"],
            Layer::Buffered => &["name"],
            Layer::Raw if self.shared.is_closed() => {
                out.push_str(" [closed]");
                &[]
            }
            Layer::Raw => &["name", "mode", "closefd"],
            Layer::Memory => {
                out.push_str(&address(this));
                &[]
            }
        };
        for &name in shown {
            if let Some(Ok(value)) = self.attribute(this, Name::of(name)) {
                out.extend([" ", name, "="]);
                printing::write_container(this, "...", out, |out| printing::write_repr(&value, out))?;
            }
        }
        out.push('>');
        Ok(())
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        Ok(Some(self.read(Extent::Line, None)?).filter(|line| length(line) > 0))
    }

    fn methods(&self) -> &'static [Builtin] {
        match self.layer {
            Layer::Text(_) => TEXT_METHODS,
            Layer::Buffered => BUFFERED_METHODS,
            Layer::Raw => RAW_METHODS,
            Layer::Memory => memory::METHODS,
        }
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        if let ("closed" | "name", Err(error)) = (name.text(), self.check_attached()) {
            return Some(Err(error));
        }
        self.assigned.get(name).or_else(|| self.own_attribute(name.text())).map(Ok)
    }

    fn set_attribute(&self, name: Name, value: &Value) -> Option<Result<()>> {
        let is_free = match (name.text(), &self.layer) {
            ("mode", Layer::Text(_)) | ("name", Layer::Raw | Layer::Memory) => true,
            ("name", _) => false,
            (text, _) => self.own_attribute(text).is_none() && self.methods().iter().all(|method| method.name != text),
        };
        is_free.then(|| self.assigned.set(name, value.clone())).map(Ok)
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        let own = ATTRIBUTES.into_iter().filter(|name| self.own_attribute(name).is_some());
        own.map(TextBuf::from).chain(self.assigned.names()).collect()
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        matches!(self.layer, Layer::Memory).then(|| memory::serialize(self, to))?
    }
}

/// How Python shows an object that has no printed form of its own, after its type.
fn address(object: &Value) -> String {
    format!(" object at {:#x}", object.word() >> catnipc_abi::layout::TAG_BITS)
}

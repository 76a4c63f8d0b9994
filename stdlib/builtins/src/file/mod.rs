//! Files, as `open` returns them: their methods and attributes.

mod open;
mod source;
mod stream;
mod text;

use std::io::{self, SeekFrom};

use catnipc_runtime::core::error::{ExceptionClass, OS_ERROR};
use catnipc_runtime::core::sync::cell::RefMut;
use catnipc_runtime::protocol::text::{repr, type_name};
use catnipc_runtime::protocol::{foreign, iter};
use catnipc_runtime::types::bytes::{self, ByteArray};
use catnipc_runtime::{Builtin, Error, Name, Object, OrNone, Rest, Result, TextBuf, Trace, Value, builtins};

use self::open::Mode;
pub use self::open::{next_input_line, open, over_pipe, standard};
pub use self::stream::Standard;
use self::stream::{Shared, Stream};
use self::text::{Extent, Text};
use crate::buffer::Buffer;
use crate::iterators::next;
use crate::methods::joined;

/// It is both a `ValueError` and an `OSError`. Handlers compare names, so one chain serves for the two.
static UNSUPPORTED_OPERATION: ExceptionClass = ExceptionClass {
    name: "UnsupportedOperation",
    parent: Some(&ExceptionClass { name: "ValueError", parent: Some(&OS_ERROR) }),
};

/// The number of `EINVAL`.
const INVALID_ARGUMENT: i32 = 22;

#[derive(Trace)]
pub struct File {
    stream: Shared,
    /// A string or an integer.
    name: Value,
    #[trace(skip)]
    mode: Mode,
    mode_name: String,
    /// A binary file has none.
    text: Option<Text>,
}

pub(crate) static METHODS: &[Builtin] = builtins![
    read(file, size) [changes(file), io],
    readline(file, size) [changes(file), io],
    readlines(file, hint) [changes(file), io],
    write(file, data) [changes(file), io],
    writelines(file, lines) [changes(file), io],
    seek(file, offset, whence) [changes(file), io],
    tell(file) [io],
    truncate(file, size) [changes(file), io],
    flush(file) [changes(file), io],
    close(file) [changes(file), io],
    readable(file) [io],
    writable(file) [io],
    seekable(file) [io],
    fileno(file) [io],
    isatty(file) [io],
    enter as "__enter__"(file) [io],
    exit as "__exit__"(file, details) [changes(file), io],
    enter as "__iter__"(file) [io],
    next as "__next__"(file) [changes(file), io],
];

pub(crate) static BINARY_METHODS: &[Builtin] = {
    const OWN: &[Builtin] = builtins![
        peek(file, size) [changes(file), io],
        read1(file, size) [changes(file), io],
        readinto(file, buffer) [changes(file), changes(buffer), io],
    ];
    &joined::<_, { METHODS.len() + OWN.len() }>(METHODS, OWN)
};

fn unsupported(message: &str) -> Error {
    Error::new(&UNSUPPORTED_OPERATION, message)
}

/// A negative size means no limit.
fn limit(size: Option<i64>) -> Option<usize> {
    usize::try_from(size?).ok()
}

fn offset_from_start(offset: i64) -> Result<u64> {
    u64::try_from(offset).map_err(|_| io::Error::from_raw_os_error(INVALID_ARGUMENT).into())
}

impl File {
    /// `action` is what a binary file says that it cannot do once closed.
    #[inline]
    fn stream_for(&self, action: &str) -> Result<RefMut<'_, Stream>> {
        RefMut::filter_map(self.stream.borrow_mut(), Option::as_mut).map_err(|_| {
            Error::value(match self.text {
                Some(_) => "I/O operation on closed file.".to_owned(),
                None => format!("{action} closed file"),
            })
        })
    }

    fn stream(&self) -> Result<RefMut<'_, Stream>> {
        let closed = |_| Error::value("I/O operation on closed file");
        RefMut::filter_map(self.stream.borrow_mut(), Option::as_mut).map_err(closed)
    }

    fn read(&self, extent: Extent, limit: Option<usize>) -> Result<Value> {
        let mut stream = self.reader(if extent == Extent::Line { "readline of" } else { "read of" })?;
        if let Some(text) = &self.text {
            return text.read(&mut stream, extent, limit);
        }
        let mut data = Vec::new();
        let find = |ahead: &[u8]| if extent == Extent::Line { memchr::memchr(b'\n', ahead) } else { None };
        stream.read_until(limit.unwrap_or(usize::MAX), find, &mut data)?;
        Ok(bytes::from_vec(data))
    }

    /// For an ND worker, the way to write to `sys.stdout` or `sys.stderr`, which need not wait for the others.
    #[inline]
    fn console_of_reader(&self) -> Option<stream::Console> {
        let is_standard = self.stream.is_shared()
            && matches!(self.name.as_text().map(|name| name.as_bytes()), Some(b"<stdout>" | b"<stderr>"));
        is_standard.then(|| self.stream.borrow().as_ref()?.console()).flatten()
    }

    #[inline]
    fn reader(&self, action: &str) -> Result<RefMut<'_, Stream>> {
        if self.mode.reads() { self.stream_for(action) } else { Err(self.refusal("not readable", "read")) }
    }

    fn writer(&self) -> Result<RefMut<'_, Stream>> {
        if self.mode.writes() { self.stream_for("write to") } else { Err(self.refusal("not writable", "write")) }
    }

    /// The error for what the mode forbids. A text file says first that it is closed.
    fn refusal(&self, of_text: &str, of_binary: &str) -> Error {
        match self.text {
            Some(_) => self.stream_for(of_binary).err().unwrap_or_else(|| unsupported(of_text)),
            None => unsupported(of_binary),
        }
    }
}

/// The length of a string or of bytes.
fn length(data: &Value) -> usize {
    data.as_string().map_or_else(|| bytes::as_bytes(data).map_or(0, <[u8]>::len), |text| text.char_count())
}

fn read(file: &File, OrNone(size): OrNone<i64>) -> Result<Value> {
    file.read(Extent::All, limit(size))
}

fn readline(file: &File, OrNone(size): OrNone<i64>) -> Result<Value> {
    file.read(Extent::Line, limit(size))
}

/// As in Python, it returns what one system call reads, whatever the size.
fn peek(file: &File, _size: Option<i64>) -> Result<Value> {
    file.reader("peek of")?.peek().map(bytes::from_slice)
}

/// It waits only for the first bytes, which suits a pipe.
fn read1(file: &File, size: Option<i64>) -> Result<Value> {
    let available = if size == Some(0) { 0 } else { file.reader("read of")?.peek()?.len() };
    file.read(Extent::All, Some(limit(size).map_or(available, |size| size.min(available))))
}

fn readinto(file: &File, buffer: &ByteArray) -> Result<usize> {
    let room = buffer.data().len();
    let read = file.read(Extent::All, Some(room))?;
    let read = bytes::require(&read)?;
    buffer.edit(|data| drop(data.splice(..read.len().min(data.len()), read.iter().copied())));
    Ok(read.len())
}

fn readlines(file: &File, OrNone(hint): OrNone<i64>) -> Result<Vec<Value>> {
    let hint = limit(hint).filter(|&hint| hint > 0).unwrap_or(usize::MAX);
    let (mut lines, mut total) = (Vec::new(), 0);
    while total <= hint
        && let Some(line) = file.next_item()?
    {
        total += length(&line);
        lines.push(line);
    }
    Ok(lines)
}

fn write(file: &File, data: &Value) -> Result<usize> {
    let Some(text) = &file.text else {
        // Python may be asked for the data, and the stream must not be borrowed meanwhile.
        let data = Buffer::require(data);
        let (mut stream, data) = (file.writer()?, data?);
        return stream.write(&data).map(|()| data.len());
    };
    let refuse = || Error::type_error(format!("write() argument must be str, not {}", type_name(data)));
    let string = foreign::plain_text(data).as_string().ok_or_else(refuse)?;
    if let Some(console) = file.console_of_reader() {
        return console(string.to_str()?.as_bytes()).map(|()| string.char_count());
    }
    text.write(&mut *file.writer()?, string.to_str()?).map(|()| string.char_count())
}

fn writelines(file: &File, lines: &Value) -> Result<()> {
    file.stream_for("write to")?;
    iter::for_each(lines, |line| write(file, &line).map(drop))
}

fn seek(file: &File, offset: i64, whence: Option<i64>) -> Result<u64> {
    let mut stream = file.stream_for("seek of")?;
    let is_text = file.text.as_ref().inspect(|text| text.has_moved.set(true)).is_some();
    stream.seek(match whence.unwrap_or(0) {
        0 if is_text && offset < 0 => return Err(Error::value(format!("negative seek position {offset}"))),
        1 if is_text && offset != 0 => return Err(unsupported("can't do nonzero cur-relative seeks")),
        2 if is_text && offset != 0 => return Err(unsupported("can't do nonzero end-relative seeks")),
        0 => SeekFrom::Start(offset_from_start(offset)?),
        1 => SeekFrom::Current(offset),
        2 => SeekFrom::End(offset),
        other if is_text => return Err(Error::value(format!("invalid whence ({other}, should be 0, 1 or 2)"))),
        other => return Err(Error::value(format!("whence value {other} unsupported"))),
    })
}

fn tell(file: &File) -> Result<u64> {
    file.stream_for("I/O operation on")?.position()
}

fn truncate(file: &File, OrNone(size): OrNone<i64>) -> Result<u64> {
    let mut stream = file.stream_for("truncate of")?;
    if !file.mode.writes() {
        return Err(unsupported("truncate"));
    }
    let size = size.map_or_else(|| stream.position(), offset_from_start)?;
    stream.truncate(size).map(|()| size)
}

fn flush(file: &File) -> Result<()> {
    if file.console_of_reader().is_some() {
        return catnipc_runtime::host::console::flush();
    }
    file.stream_for("flush of")?.flush()
}

fn close(file: &File) -> Result<()> {
    file.stream.take().map_or(Ok(()), |mut stream| stream.flush())
}

fn readable(file: &File) -> Result<bool> {
    file.stream().map(|_| file.mode.reads())
}

fn writable(file: &File) -> Result<bool> {
    file.stream().map(|_| file.mode.writes())
}

fn seekable(file: &File) -> Result<bool> {
    Ok(file.stream()?.is_seekable())
}

fn fileno(file: &File) -> Result<i32> {
    Ok(file.stream()?.descriptor())
}

fn isatty(file: &File) -> Result<bool> {
    Ok(file.stream()?.is_terminal())
}

fn enter(file: Value) -> Result<Value> {
    file.downcast::<File>().map(|file| file.stream_for("I/O operation on")).transpose()?;
    Ok(file)
}

fn exit(file: &File, _details: Rest) -> Result<()> {
    close(file)
}

impl Object for File {
    fn type_name(&self) -> &str {
        match (&self.text, self.mode.reads(), self.mode.writes()) {
            (Some(_), ..) => "TextIOWrapper",
            (None, true, true) => "BufferedRandom",
            (None, true, false) => "BufferedReader",
            (None, false, _) => "BufferedWriter",
        }
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<_io.", self.type_name(), " name=", &repr(&self.name)?]);
        if let Some(text) = &self.text {
            out.extend([" mode='", &self.mode_name, "' encoding='", &text.encoding, "'"]);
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
        if self.text.is_some() { METHODS } else { BINARY_METHODS }
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(Ok(match (name.text(), &self.text) {
            ("name", _) => self.name.clone(),
            ("mode", _) => self.mode_name.as_str().into(),
            ("closed", _) => self.stream.borrow().is_none().into(),
            ("encoding", Some(text)) => text.encoding.as_str().into(),
            ("errors", Some(text)) => text.errors.as_str().into(),
            ("buffer", Some(_)) => Value::object(File {
                stream: self.stream.clone(),
                name: self.name.clone(),
                mode: self.mode,
                mode_name: self.mode.binary_name(),
                text: None,
            }),
            _ => return None,
        }))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        let of_text: &[&str] = if self.text.is_some() { &["buffer", "encoding", "errors"] } else { &[] };
        ["closed", "mode", "name"].iter().chain(of_text).map(|&name| name.into()).collect()
    }
}

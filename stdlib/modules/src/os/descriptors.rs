//! Files by their descriptors.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::{IntoRawFd, RawFd};

use catnipc_builtins::buffer::Buffer;
use catnipc_builtins::file::{self, system};
use catnipc_builtins::filesystem::{Concerning, PathText};
use catnipc_runtime::core::{heap, interrupt};
use catnipc_runtime::host::console;
use catnipc_runtime::protocol::text;
use catnipc_runtime::sys::descriptor::Descriptor;
use catnipc_runtime::types::{bytes, number};
use catnipc_runtime::{Error, FromValue, Member, OrNone, Place, Result, Tuple, Value, members};
use rustix::fs::{OFlags, SeekFrom};
use rustix::io::Errno;

/// An argument that is the number of a descriptor.
pub(super) struct Number(RawFd);

impl FromValue<'_> for Number {
    const IS_COPIED: bool = true;

    fn from_value(value: &Value, _: Place) -> Result<Number> {
        let too_large = |_| Error::overflow("Python int too large to convert to C int");
        RawFd::try_from(number::to_i64(value)?).map(Number).map_err(too_large)
    }
}

impl Number {
    pub fn lent(&self) -> Descriptor {
        Descriptor::lent(self.0)
    }
}

macro_rules! flags {
    ($($name:literal = $flag:ident),* $(,)?) => { members![$($name: value OFlags::$flag.bits()),*] };
}

pub(super) static FLAGS: &[Member] = flags![
    "O_ACCMODE" = ACCMODE,
    "O_APPEND" = APPEND,
    "O_CLOEXEC" = CLOEXEC,
    "O_CREAT" = CREATE,
    "O_DIRECTORY" = DIRECTORY,
    "O_EXCL" = EXCL,
    "O_NOCTTY" = NOCTTY,
    "O_NOFOLLOW" = NOFOLLOW,
    "O_NONBLOCK" = NONBLOCK,
    "O_PATH" = PATH,
    "O_RDONLY" = RDONLY,
    "O_RDWR" = RDWR,
    "O_SYNC" = SYNC,
    "O_TMPFILE" = TMPFILE,
    "O_TRUNC" = TRUNC,
    "O_WRONLY" = WRONLY,
];

fn checked<T>(outcome: rustix::io::Result<T>) -> Result<T> {
    Ok(outcome.map_err(io::Error::from)?)
}

pub(super) fn open(path: PathText, flags: i64, mode: Option<i64>, OrNone(folder): OrNone<Number>) -> Result<RawFd> {
    let (folder, flags) = (folder.as_ref().map(Number::lent), OFlags::from_bits_retain(flags as u32));
    let opened = system::open(folder.as_ref(), path.to_system()?.as_ref(), flags, mode.unwrap_or(0o777) as u32)?;
    Ok(opened.concerning(&path)?.into_raw_fd())
}

#[expect(clippy::too_many_arguments, reason = "they are Python's")]
pub(super) fn fdopen(
    descriptor: &Value,
    mode: Option<&str>,
    buffering: Option<i64>,
    encoding: OrNone<&str>,
    errors: OrNone<&str>,
    newline: OrNone<&str>,
    closefd: Option<bool>,
    opener: OrNone<&Value>,
) -> Result<Value> {
    if descriptor.plain().as_int().is_none() {
        let kind = text::type_name(descriptor);
        return Err(Error::type_error(format!("invalid fd type (<class '{kind}'>, expected integer)")));
    }
    file::open(descriptor, mode, buffering, encoding, errors, newline, closefd, opener)
}

// Any descriptor may lead to standard output, so what has been printed goes there before one is written, replaced or
// closed.

pub(super) fn close(descriptor: Number) -> Result<()> {
    console::flush_quietly();
    Ok(Descriptor::owned(descriptor.0).close()?)
}

pub(super) fn write(descriptor: Number, data: Buffer) -> Result<usize> {
    // A signal handler may change a bytearray.
    let data = if data.is_fixed() { data } else { Buffer::Copied(bytes::from_slice(&{ data })) };
    let (descriptor, data) = (descriptor.lent(), &*data);
    Ok(interrupt::retry(|| (&*descriptor).write(data))??)
}

pub(super) fn dup2(descriptor: Number, target: Number, inheritable: Option<bool>) -> Result<RawFd> {
    console::flush_quietly();
    Ok(descriptor.lent().copy_to(target.0, inheritable.unwrap_or(true))?)
}

pub(super) fn dup(descriptor: Number) -> Result<RawFd> {
    Ok(heap::with_descriptors(|| Ok(rustix::io::fcntl_dupfd_cloexec(&*descriptor.lent(), 0)?))?.into_raw_fd())
}

pub(super) fn read(descriptor: Number, length: i64) -> Result<Value> {
    let length = checked(usize::try_from(length).map_err(|_| Errno::INVAL))?;
    heap::check_size(length, 1)?;
    let mut data = vec![0; length];
    let count = system::read(&descriptor.lent(), &mut data)?;
    data.truncate(count);
    Ok(bytes::from_vec(data))
}

pub(super) fn pipe() -> Result<Value> {
    let (reader, writer) = heap::with_descriptors(io::pipe)?;
    Ok(Tuple::from_slice(&[reader.into_raw_fd().into(), writer.into_raw_fd().into()]))
}

pub(super) fn lseek(descriptor: Number, position: i64, whence: i64) -> Result<u64> {
    // The system judges a negative position.
    let to = match whence {
        0 => SeekFrom::Start(position as u64),
        1 => SeekFrom::Current(position),
        2 => SeekFrom::End(position),
        3 => SeekFrom::Data(position as u64),
        4 => SeekFrom::Hole(position as u64),
        _ => return checked(Err(Errno::INVAL)),
    };
    checked(rustix::fs::seek(&*descriptor.lent(), to))
}

pub(super) fn ftruncate(descriptor: Number, length: i64) -> Result<()> {
    checked(rustix::fs::ftruncate(&*descriptor.lent(), length as u64))
}

/// `file` is a descriptor, or has the method `fileno`.
fn synchronise(file: &Value, call: fn(&File) -> io::Result<()>) -> Result<()> {
    let descriptor = Descriptor::lent(file::descriptor_of(file)?);
    Ok(interrupt::retry(|| call(&descriptor))??)
}

pub(super) fn fsync(file: &Value) -> Result<()> {
    synchronise(file, File::sync_all)
}

pub(super) fn fdatasync(file: &Value) -> Result<()> {
    synchronise(file, File::sync_data)
}

pub(super) fn isatty(descriptor: Number) -> bool {
    descriptor.lent().is_terminal()
}

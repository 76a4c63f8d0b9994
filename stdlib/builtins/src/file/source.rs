//! Where the bytes of a stream come from and go to.

use std::io::SeekFrom;
use std::os::fd::AsRawFd;

use catnipc_runtime::host::standard::Standard;
use catnipc_runtime::protocol::{attribute, compare};
use catnipc_runtime::types::{bytes, number};
use catnipc_runtime::{Args, Error, Name, Result, Trace, Value};

use super::memory::Memory;
use super::system::SystemFile;
use super::unsupported;
use crate::buffer::Buffer;

#[derive(Trace)]
pub(super) enum Source {
    System(#[trace(skip)] SystemFile),
    Memory(Memory),
    /// A value of the program's that has the methods of a binary file.
    Object(Value),
}

pub(super) fn ask(object: &Value, method: &str, arguments: &[Value]) -> Result<Value> {
    attribute::call_method(Name::of(method), Args::new(&[std::slice::from_ref(object), arguments].concat()))
}

fn read_object(object: &Value, buffer: &mut [u8]) -> Result<usize> {
    let method = if attribute::get(Name::of("read1"), object).is_ok() { "read1" } else { "read" };
    let answer = ask(object, method, &[buffer.len().into()])?;
    let data = Buffer::require(&answer)?;
    let too_long = || Error::value(format!("{method}() returned more bytes than were asked for"));
    buffer.get_mut(..data.len()).ok_or_else(too_long)?.copy_from_slice(&data);
    Ok(data.len())
}

impl Source {
    pub fn system(&self) -> Option<&SystemFile> {
        if let Source::System(file) = self { Some(file) } else { None }
    }

    /// Reads once, and returns the count: zero at the end.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        match self {
            Source::System(file) => file.read(buffer),
            Source::Memory(memory) => Ok(memory.read(buffer)),
            Source::Object(object) => read_object(object, buffer),
        }
    }

    /// Writes some of `data`, and returns how much.
    pub fn write(&mut self, data: &[u8]) -> Result<usize> {
        match self {
            Source::System(file) => file.write(data),
            Source::Memory(memory) => memory.write(data).map(|()| data.len()),
            Source::Object(object) => ask(object, "write", &[bytes::from_slice(data)]).map(|_| data.len()),
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        match self {
            Source::System(file) => file.flush(),
            Source::Memory(_) => Ok(()),
            Source::Object(object) => ask(object, "flush", &[]).map(drop),
        }
    }

    pub fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        match self {
            Source::System(file) => Ok(file.seek(to)?),
            Source::Memory(memory) => memory.seek(to),
            Source::Object(object) => {
                let reached = match to {
                    SeekFrom::Start(offset) => ask(object, "seek", &[offset.into(), 0.into()]),
                    SeekFrom::Current(0) => ask(object, "tell", &[]),
                    SeekFrom::Current(step) => ask(object, "seek", &[step.into(), 1.into()]),
                    SeekFrom::End(step) => ask(object, "seek", &[step.into(), 2.into()]),
                };
                Ok(number::to_i64(&reached?)?.max(0).unsigned_abs())
            }
        }
    }

    pub fn truncate(&mut self, size: u64) -> Result<()> {
        match self {
            Source::System(file) => file.descriptor.set_len(size)?,
            Source::Memory(memory) => memory.truncate(size)?,
            Source::Object(object) => drop(ask(object, "truncate", &[size.into()])?),
        }
        Ok(())
    }

    pub fn close(&mut self) -> Result<()> {
        match self {
            Source::System(file) => Ok(file.descriptor.close()?),
            Source::Memory(_) => Ok(()),
            Source::Object(object) => ask(object, "close", &[]).map(drop),
        }
    }

    /// Whether closing it runs no user code, and leaves the standard streams alone.
    pub fn closes_quietly(&self) -> bool {
        match self {
            Source::System(file) => file.descriptor.as_raw_fd() > Standard::Error as i32,
            Source::Memory(_) => true,
            Source::Object(_) => false,
        }
    }

    pub fn is_seekable(&mut self) -> Result<bool> {
        match self {
            Source::System(file) => Ok(file.seek(SeekFrom::Current(0)).is_ok()),
            Source::Memory(_) => Ok(true),
            Source::Object(object) => compare::truth(&ask(object, "seekable", &[])?),
        }
    }

    pub fn is_terminal(&self) -> Result<bool> {
        match self {
            Source::System(file) => Ok(file.is_terminal()),
            Source::Memory(_) => Ok(false),
            Source::Object(object) => compare::truth(&ask(object, "isatty", &[])?),
        }
    }

    pub fn descriptor(&self) -> Result<i64> {
        match self {
            Source::System(file) => Ok(file.descriptor.as_raw_fd().into()),
            Source::Memory(_) => Err(unsupported("fileno")),
            Source::Object(object) => number::to_i64(&ask(object, "fileno", &[])?),
        }
    }
}

//! `io.BytesIO`: a binary file in memory.

use std::io::SeekFrom;

use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::core::{heap, twin};
use catnipc_runtime::types::bytes::{self, ByteArray};
use catnipc_runtime::{Builtin, Error, OrNone, Result, Trace, Value, builtins};

use super::mode::Mode;
use super::shared::Shared;
use super::source::Source;
use super::stream::Stream;
use super::{BINARY_METHODS, File, Layer, extending};
use crate::buffer::Buffer;
use crate::memory_view::memoryview;
use crate::methods::joined;
use crate::type_object::{TypeObject, constructor};

/// Reading memory again costs little, so little is read in advance.
const CHUNK_BYTES: usize = 256;

pub static BYTES_IO: TypeObject =
    TypeObject::new("_io.BytesIO", constructor!(bytes_io as "BytesIO"(; initial_bytes) [pure]), |value| {
        value.downcast::<File>().is_some_and(|file| matches!(file.layer, Layer::Memory))
    })
    .with_methods(METHODS);

pub(crate) static METHODS: &[Builtin] = extending![
 BINARY_METHODS,
        getvalue(file) [io],
        getbuffer(file) [changes(file), io],
        copy as "__copy__"(file) [io],
];

#[derive(Trace)]
pub(super) struct Memory {
    /// A `bytearray`, which `getbuffer` shows.
    array: Value,
    /// It may be past the end, and is at most `i64::MAX`.
    position: usize,
}

impl Memory {
    fn array(&self) -> &ByteArray {
        self.array.downcast().expect("only a bytearray is stored")
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> usize {
        let data = self.array().data();
        let rest = data.get(self.position..).unwrap_or_default();
        let count = rest.len().min(buffer.len());
        buffer[..count].copy_from_slice(&rest[..count]);
        drop(data);
        self.position += count;
        count
    }

    /// A gap between the end and the position is filled with zeros.
    pub fn write(&mut self, new: &[u8]) -> Result<()> {
        let (start, end) = (self.position, self.position + new.len());
        self.array().edit(|data| -> Result<()> {
            heap::reserve(data, end.saturating_sub(data.len()))?;
            data.resize(data.len().max(start), 0);
            let (over, beyond) = new.split_at(new.len().min(data.len() - start));
            data[start..start + over.len()].copy_from_slice(over);
            data.extend_from_slice(beyond);
            Ok(())
        })?;
        self.position = end;
        Ok(())
    }

    /// A step back stops at the start.
    pub fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        let reached = match to {
            SeekFrom::Start(offset) => i64::try_from(offset).ok(),
            SeekFrom::Current(step) => step.checked_add_unsigned(self.position as u64),
            SeekFrom::End(step) => step.checked_add_unsigned(self.array().data().len() as u64),
        };
        self.position = reached.ok_or_else(|| Error::overflow("new position too large"))?.max(0) as usize;
        Ok(self.position as u64)
    }

    pub fn truncate(&mut self, size: u64) -> Result<()> {
        self.array().splice(size as usize..twin::ALL.end, &[])
    }
}

fn holding(data: Vec<u8>, position: usize) -> File {
    let source = Source::Memory(Memory { array: ByteArray::of(data), position });
    File::new(Shared::new(Stream::new(source, CHUNK_BYTES, 0)), Mode::UPDATE, Layer::Memory)
}

fn bytes_io(OrNone(initial): OrNone<Buffer>) -> Value {
    Value::object(holding(initial.map(|data| data.to_vec()).unwrap_or_default(), 0))
}

/// The `bytearray` of a file in memory, and its position.
fn contents(file: &File) -> Result<(Value, usize)> {
    let stream = file.stream()?;
    match &stream.source {
        Source::Memory(memory) => Ok((memory.array.clone(), memory.position - stream.buffered().len())),
        _ => Err(Error::type_error("expected a BytesIO")),
    }
}

fn getvalue(file: &File) -> Result<Value> {
    Ok(bytes::from_slice(&bytes::require(&contents(file)?.0)?))
}

fn getbuffer(file: &File) -> Result<Value> {
    let (array, _) = contents(file)?;
    // What is read in advance would miss a change through the view.
    let mut stream = file.stream()?;
    stream.unread()?;
    stream.chunk = 1;
    memoryview(&array)
}

fn copy(file: &File) -> Result<Value> {
    let (array, position) = contents(file)?;
    let copy = holding(bytes::require(&array)?.to_vec(), position);
    copy.assigned.copy_from(&file.assigned);
    Ok(Value::object(copy))
}

/// A process worker returns a copy of a file in memory.
pub(super) fn serialize(file: &File, to: &mut Serializer) -> Option<Rebuild> {
    let (array, position) = contents(file).ok()?;
    to.put_bytes(&bytes::data(&array)?).put(&position);
    Some(|from| Ok(Value::object(holding(from.take_bytes().to_vec(), from.take()))))
}

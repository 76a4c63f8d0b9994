//! How an object describes its parts, so that a forked worker can send it to its parent.
#![allow(unsafe_code)]

pub(crate) mod data;

pub use data::Serialize;

use crate::{Object, Result, Value};

/// Makes an object from what its `pack` put, taken in the same order. The values may still be empty.
pub type Rebuild = fn(&mut Deserializer) -> Result<Value>;

/// Gives an object its contents, once every list, instance and closure has its own.
pub type Fill = fn(&Value, &mut Deserializer) -> Result<()>;

/// The object that a [`Fill`] is given.
pub fn rebuilt<T: Object>(this: &Value) -> &T {
    this.downcast().expect("an object is rebuilt as its own type")
}

/// The parts of one object.
#[derive(Default)]
pub struct Serializer {
    pub(crate) bytes: Vec<u8>,
    pub(crate) values: Vec<Value>,
    pub(crate) contents: Option<(Fill, Box<Serializer>)>,
}

pub struct Deserializer<'a> {
    pub(crate) bytes: &'a [u8],
    values: std::vec::IntoIter<Value>,
}

impl Serializer {
    pub fn put<T: Serialize>(&mut self, part: &T) -> &mut Serializer {
        part.pack(self);
        self
    }

    /// As a `Vec<u8>`, but at once.
    pub fn put_bytes(&mut self, data: &[u8]) -> &mut Serializer {
        self.put(&data.len()).bytes.extend_from_slice(data);
        self
    }

    /// Where to put the contents of a container, which may lead back to it. They are for `fill`, and then the
    /// container itself must be rebuilt without any value.
    pub fn contents(&mut self, fill: Fill) -> &mut Serializer {
        &mut self.contents.insert((fill, Box::default())).1
    }

    pub(crate) fn into_parts(self) -> (Vec<u8>, Vec<Value>) {
        (self.bytes, self.values)
    }
}

impl<'a> Deserializer<'a> {
    pub(crate) fn new(bytes: &'a [u8], values: Vec<Value>) -> Deserializer<'a> {
        Deserializer { bytes, values: values.into_iter() }
    }

    pub fn take<T: Serialize>(&mut self) -> T {
        T::unpack(self)
    }

    pub fn take_bytes(&mut self) -> &'a [u8] {
        let len = self.take();
        self.next_bytes(len)
    }

    /// The values that have not been taken.
    pub fn rest(&mut self) -> impl Iterator<Item = Value> {
        self.values.by_ref()
    }

    /// The bytes that have not been taken.
    pub(crate) fn into_bytes(self) -> &'a [u8] {
        self.bytes
    }

    #[inline]
    fn next_bytes(&mut self, len: usize) -> &'a [u8] {
        self.bytes.split_off(..len).expect("no more is taken than was put")
    }
}

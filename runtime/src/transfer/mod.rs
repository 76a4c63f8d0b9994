//! Sends values from a forked worker to the process that it was forked from.
//!
//! The two have the same code at the same addresses, so a message may point at a function or a static. It is
//! good for nothing else: bytes that are to be stored are the business of `freeze`.
//!
//! A message is a program for a stack machine, so neither end recurses. Whatever can change is made empty and
//! filled afterwards, which lets its contents refer back to it. An [`Object`] takes part through
//! [`Object::pack`], most often by [`packs!`](crate::packs).
#![allow(unsafe_code)]

mod decode;
mod drained;
mod encode;
mod portable;

pub(crate) use decode::decode;
pub(crate) use encode::encode;
pub use portable::Portable;

use crate::{Object, Result, Value};

/// Makes an object from what its `pack` put, taken in the same order. The values may still be empty.
pub type Rebuild = fn(&mut Unpacker) -> Result<Value>;

/// Gives an object its contents, once every list, instance and closure has its own.
pub type Fill = fn(&Value, &mut Unpacker) -> Result<()>;

/// The object that a [`Fill`] is given.
pub fn rebuilt<T: Object>(this: &Value) -> &T {
    this.downcast().expect("an object is rebuilt as its own type")
}

/// The parts of one object.
#[derive(Default)]
pub struct Packer {
    bytes: Vec<u8>,
    values: Vec<Value>,
    contents: Option<(Fill, Box<Packer>)>,
}

pub struct Unpacker<'a> {
    bytes: &'a [u8],
    values: std::vec::IntoIter<Value>,
}

impl Packer {
    pub fn put<T: Portable>(&mut self, part: &T) -> &mut Packer {
        part.pack(self);
        self
    }

    /// As a `Vec<u8>`, but at once.
    pub fn put_bytes(&mut self, data: &[u8]) -> &mut Packer {
        self.put(&data.len()).bytes.extend_from_slice(data);
        self
    }

    /// Where to put the contents of a container, which may lead back to it. They are for `fill`, and then the
    /// container itself must be rebuilt without any value.
    pub fn contents(&mut self, fill: Fill) -> &mut Packer {
        &mut self.contents.insert((fill, Box::default())).1
    }

    pub(crate) fn into_parts(self) -> (Vec<u8>, Vec<Value>) {
        (self.bytes, self.values)
    }
}

impl<'a> Unpacker<'a> {
    pub(crate) fn new(bytes: &'a [u8], values: Vec<Value>) -> Unpacker<'a> {
        Unpacker { bytes, values: values.into_iter() }
    }

    pub fn take<T: Portable>(&mut self) -> T {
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

/// An instruction of a message. Its operands follow it.
#[derive(Clone, Copy)]
enum Code {
    /// Each of these pushes a value.
    Word,
    Int,
    Big,
    Str,
    Ints,
    Floats,
    Bools,
    EmptyList,
    EmptyClosure,
    /// The next of the objects that the receiver has too.
    Inherited,
    /// The value that a `Keep` numbered.
    Kept,
    /// Numbers the value on top.
    Keep,
    /// Replaces the struct type on top.
    EmptyInstance,
    /// Each of these pops a number of values.
    Tuple,
    Object,
    Discard,
    /// These two put them into the value below.
    Fill,
    FillObject,
}

crate::portable! {
    enum Code {
        Word, Int, Big, Str, Ints, Floats, Bools, EmptyList, EmptyClosure, Inherited, Kept, Keep,
        EmptyInstance, Tuple, Object, Discard, Fill, FillObject
    }
}

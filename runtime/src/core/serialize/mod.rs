//! How an object describes its parts, so that a forked worker can send it to its parent.
#![allow(unsafe_code)]

mod address;
pub(crate) mod data;
mod seal;

use std::io::{self, Read, Write};
use std::slice;

pub use address::Constant;
pub use data::Serialize;
pub use seal::choose_key;

use self::address::Address;
use crate::{Object, Result, Value};

/// Makes an object from what its `serialize` put, taken in the same order. Containers among the values may still be
/// empty.
pub type Rebuild = fn(&mut Deserializer) -> Result<Value>;

/// Fills a rebuilt container, once every list, instance and closure has been filled.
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
    addresses: Vec<Address>,
    pub(crate) contents: Option<(Fill, Box<Serializer>)>,
}

pub struct Deserializer<'a> {
    pub(crate) bytes: &'a [u8],
    values: std::vec::IntoIter<Value>,
    addresses: &'a [Address],
}

impl Serializer {
    pub fn put<T: Serialize>(&mut self, part: &T) -> &mut Serializer {
        part.serialize(self);
        self
    }

    /// Puts bytes in one copy, for [`Deserializer::take_bytes`].
    pub fn put_bytes(&mut self, data: &[u8]) -> &mut Serializer {
        self.put(&data.len()).bytes.extend_from_slice(data);
        self
    }

    /// Returns the serializer for a container's contents, which may refer back to the container. `fill` reads them
    /// later, and the container itself must be rebuilt without any value.
    pub fn contents(&mut self, fill: Fill) -> &mut Serializer {
        &mut self.contents.insert((fill, Box::default())).1
    }

    /// Appends all of `part` but its values, for [`Deserializer::take_nested`].
    pub(crate) fn put_nested(&mut self, part: &Serializer) {
        self.put_bytes(&part.bytes).put(&(part.addresses.len() as u32)).addresses.extend(&part.addresses);
    }

    /// Whether it refers to something that another process may not have.
    pub(crate) fn has_dangling_address(&self) -> bool {
        self.addresses.iter().any(Address::is_dangling)
    }

    /// Moves the values into a deserializer of what was put.
    pub(crate) fn read(&mut self) -> Deserializer<'_> {
        let values = std::mem::take(&mut self.values).into_iter();
        Deserializer { bytes: &self.bytes, values, addresses: &self.addresses }
    }

    /// Sends all but the values to another fork of this process, for [`Serializer::receive`].
    pub(crate) fn send(&self, pipe: &mut impl Write) -> io::Result<()> {
        // SAFETY: an `Address` is two words, with no padding.
        let addresses = unsafe { slice::from_raw_parts(self.addresses.as_ptr().cast(), size_of_val(&*self.addresses)) };
        pipe.write_all(&[&self.bytes.len().to_ne_bytes(), &self.addresses.len().to_ne_bytes(), addresses].concat())?;
        pipe.write_all(&self.bytes)
    }

    /// # Safety
    /// What comes next in `pipe` is from [`Serializer::send`] in a fork of this process, or is a first part of that.
    pub(crate) unsafe fn receive(pipe: &mut impl Read) -> io::Result<Serializer> {
        let mut lengths = [[0; size_of::<usize>()]; 2];
        pipe.read_exact(lengths.as_flattened_mut())?;
        let [byte_count, address_count] = lengths.map(usize::from_ne_bytes);
        let (mut addresses, mut bytes) = (vec![0; address_count * size_of::<Address>()], vec![0; byte_count]);
        pipe.read_exact(&mut addresses)?;
        pipe.read_exact(&mut bytes)?;
        // SAFETY: the caller vouches that these are the bytes of addresses, which a fork does not change.
        let read = |bytes: &[u8]| unsafe { bytes.as_ptr().cast::<Address>().read_unaligned() };
        let addresses = addresses.chunks_exact(size_of::<Address>()).map(read).collect();
        Ok(Serializer { bytes, addresses, ..Serializer::default() })
    }
}

impl<'a> Deserializer<'a> {
    /// A deserializer of what [`Serializer::put_nested`] appended, whose values are `values`.
    pub(crate) fn take_nested(&mut self, values: Vec<Value>) -> Deserializer<'a> {
        let (bytes, count) = (self.take_bytes(), self.take::<u32>() as usize);
        let addresses = self.addresses.split_off(..count).expect("no more is taken than was put");
        Deserializer { bytes, values: values.into_iter(), addresses }
    }

    pub fn take<T: Serialize>(&mut self) -> T {
        T::deserialize(self)
    }

    pub fn take_bytes(&mut self) -> &'a [u8] {
        let len = self.take();
        self.next_bytes(len)
    }

    /// The values that have not been taken.
    pub fn rest(&mut self) -> impl Iterator<Item = Value> {
        self.values.by_ref()
    }

    #[inline]
    fn next_bytes(&mut self, len: usize) -> &'a [u8] {
        self.bytes.split_off(..len).expect("no more is taken than was put")
    }
}

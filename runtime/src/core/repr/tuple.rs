//! Tuples, which hold their items in the object itself.
#![allow(unsafe_code)]

use std::ops::Deref;
use std::slice;

use catnipc_abi::layout::{TAG_BITS, TypeId, offset};
use smallvec::SmallVec;

use crate::Value;
use crate::core::heap::{self, Header};

#[repr(C)]
pub struct Tuple {
    header: Header,
    len: u64,
}

impl Tuple {
    /// A tuple whose slots `fill` writes, all of them and without allocating.
    #[inline(always)]
    fn build(len: usize, fill: impl FnOnce(*mut Value)) -> Value {
        let object = heap::allocate(TypeId::TUPLE, 2 + len);
        // SAFETY: the block has room for the length and the items, which complete the object.
        unsafe {
            (*object).at::<u64>(offset::TUPLE_LEN).write((len as u64) << TAG_BITS);
            fill((*object).at(offset::TUPLE_ITEMS));
            Value::adopting(object)
        }
    }

    #[inline]
    pub fn of<const N: usize>(items: [Value; N]) -> Value {
        // SAFETY: there are `N` slots.
        Tuple::build(N, |slots| unsafe { slots.cast::<[Value; N]>().write(items) })
    }

    #[inline]
    pub fn from_slice(items: &[Value]) -> Value {
        Tuple::build(items.len(), |slots| {
            // SAFETY: there is a slot for each item.
            items.iter().enumerate().for_each(|(at, item)| unsafe { slots.add(at).write(item.clone()) })
        })
    }

    /// A tuple of what `item` gives for each position.
    #[inline]
    pub fn from_fn(len: usize, mut item: impl FnMut(usize) -> Value) -> Value {
        // Making an item may allocate, so all are made before the tuple.
        let mut items = SmallVec::<[Value; 8]>::new();
        (0..len).for_each(|at| items.push(item(at)));
        Tuple::build(len, |slots| {
            // SAFETY: there is a slot for each item.
            items.drain(..).enumerate().for_each(|(at, item)| unsafe { slots.add(at).write(item) })
        })
    }

    pub fn from_vec(items: Vec<Value>) -> Value {
        Tuple::build(items.len(), |slots| {
            // SAFETY: there is a slot for each item.
            items.into_iter().enumerate().for_each(|(at, item)| unsafe { slots.add(at).write(item) })
        })
    }

    pub fn to_value(&self) -> Value {
        Value::retaining(&self.header)
    }
}

impl Deref for Tuple {
    type Target = [Value];

    #[inline(always)]
    fn deref(&self) -> &[Value] {
        // SAFETY: `build` wrote that many items, and nothing changes them.
        unsafe { slice::from_raw_parts(self.header.at(offset::TUPLE_ITEMS), (self.len >> TAG_BITS) as usize) }
    }
}

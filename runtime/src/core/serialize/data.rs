//! [`Serialize`]: the Rust data that objects are made of, and macros for the types that combine them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use catnipc_abi::ids::{CheckId, DeclarationId, FunctionId, LocationId, ModuleId};
use catnipc_abi::layout::TypeId;
use dashu_int::{IBig, UBig};

use super::{Deserializer, Serializer};
use crate::core::call::Arguments;
use crate::core::sync::cell::{Cell, SharedRefCell};
use crate::{CodePoint, Name, Text, TextBuf, Value};

/// Data that a process worker can send. `deserialize` must take exactly what `serialize` put, as the same types.
pub trait Serialize: Sized {
    fn serialize(&self, to: &mut Serializer);
    fn deserialize(from: &mut Deserializer) -> Self;
}

/// Implements [`Serialize`] for a struct from its fields, or for an enum from its variants.
#[macro_export]
macro_rules! serialize_data {
    (struct $type:ty { $($field:tt),* }) => {
        #[allow(unused_variables, clippy::init_numbered_fields)]
        impl $crate::core::serialize::Serialize for $type {
            fn serialize(&self, to: &mut $crate::core::serialize::Serializer) {
                $(to.put(&self.$field);)*
            }

            fn deserialize(from: &mut $crate::core::serialize::Deserializer) -> Self {
                Self { $($field: from.take()),* }
            }
        }
    };
    (enum $type:ty { $($variant:ident $(($($field:ident),*))?),* }) => {
        impl $crate::core::serialize::Serialize for $type {
            #[inline]
            fn serialize(&self, to: &mut $crate::core::serialize::Serializer) {
                enum Tag { $($variant),* }
                match self {
                    $(Self::$variant $(($($field),*))? => _ = to.put(&(Tag::$variant as u8)) $($(.put($field))*)?,)*
                }
            }

            #[inline]
            fn deserialize(from: &mut $crate::core::serialize::Deserializer) -> Self {
                enum Tag { $($variant),* }
                match from.take::<u8>() {
                    $(tag if tag == Tag::$variant as u8 => {
                        $($(let $field = from.take();)*)?
                        Self::$variant $(($($field),*))?
                    })*
                    _ => unreachable!("only a variant's tag is put"),
                }
            }
        }
    };
}

/// Writes [`Object::serialize`](crate::Object::serialize) for a struct from its fields, or, given `self`, for a type
/// that is [`Serialize`].
#[macro_export]
macro_rules! serialize_fields {
    (self) => {
        fn serialize(&self, to: &mut $crate::core::serialize::Serializer) -> Option<$crate::core::serialize::Rebuild> {
            to.put(self);
            Some(|from| Ok($crate::Value::object(from.take::<Self>())))
        }
    };
    ($($field:tt),*) => {
        #[allow(unused_variables, clippy::init_numbered_fields)]
        fn serialize(&self, to: &mut $crate::core::serialize::Serializer) -> Option<$crate::core::serialize::Rebuild> {
            $(to.put(&self.$field);)*
            Some(|from| Ok($crate::Value::object(Self { $($field: from.take()),* })))
        }
    };
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Serialize for $type {
            #[inline]
            fn serialize(&self, to: &mut Serializer) {
                to.bytes.extend_from_slice(&self.to_ne_bytes());
            }

            #[inline]
            fn deserialize(from: &mut Deserializer) -> Self {
                Self::from_ne_bytes(from.next_bytes(size_of::<Self>()).try_into().expect("that many were taken"))
            }
        }
    )*};
}
numbers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, f64);

/// Types that travel as another: the conversion there, and the one back.
macro_rules! converted {
    ($([$($generics:tt)*] $type:ty: |$this:ident, $to:ident| $serialize:expr, |$from:ident| $deserialize:expr;)*) => {$(
        impl<$($generics)*> Serialize for $type {
            #[inline]
            fn serialize(&self, $to: &mut Serializer) {
                let $this = self;
                $serialize;
            }

            #[inline]
            fn deserialize($from: &mut Deserializer) -> Self {
                $deserialize
            }
        }
    )*};
}

fn put_all<T: Serialize>(items: &[T], to: &mut Serializer) {
    to.put(&items.len());
    items.iter().for_each(|item| item.serialize(to));
}

fn take_str<'a>(from: &mut Deserializer<'a>) -> &'a str {
    str::from_utf8(from.take_bytes()).expect("a string was put")
}

pub fn take_text<'a>(from: &mut Deserializer<'a>) -> &'a Text {
    Text::from_bytes(from.take_bytes()).expect("a text was put")
}

macro_rules! ids {
    ($($id:ident),*) => {
        converted! { $([] $id: |id, to| to.put(&id.as_u32()), |from| $id::from_u32(from.take());)* }
    };
}
ids!(CheckId, DeclarationId, FunctionId, LocationId, ModuleId);

converted! {
    [] TypeId: |id, to| to.put(&id.as_u16()), |from| TypeId::from_u16(from.take());
    [] Value: |value, to| to.values.push(value.clone()), |from| from.values.next().expect("a value was put");
    [] bool: |truth, to| to.put(&u8::from(*truth)), |from| from.take::<u8>() != 0;
    [] char: |letter, to| to.put(&u32::from(*letter)), |from| char::from_u32(from.take()).unwrap_or_default();
    [] String: |text, to| to.put_bytes(text.as_bytes()), |from| take_str(from).to_owned();
    [] CodePoint: |point, to| to.put(&u32::from(*point)), |from| CodePoint::new(from.take()).expect("a code point was put");
    [] TextBuf: |text, to| to.put_bytes(text.as_bytes()), |from| take_text(from).to_owned();
    [] Cow<'static, str>: |text, to| to.put_bytes(text.as_bytes()), |from| from.take::<String>().into();
    // A name that was first met in the worker has another number here, or none yet.
    [] Name: |name, to| to.put_bytes(name.exact().as_bytes()), |from| Name::of_text(take_text(from));
    [] &'static str: |text, to| to.put_bytes(text.as_bytes()), |from| from.take::<Name>().text();
    [] IBig: |n, to| to.put_bytes(&n.to_le_bytes()), |from| IBig::from_le_bytes(from.take_bytes());
    [] UBig: |n, to| to.put_bytes(&n.to_le_bytes()), |from| UBig::from_le_bytes(from.take_bytes());
    [] Range<usize>: |range, to| to.put(&range.start).put(&range.end), |from| from.take()..from.take();
    [] Arguments: |items, to| put_all(items, to), |from| from.take::<Vec<_>>().into();
    [T: Serialize] Vec<T>: |items, to| put_all(items, to), |from| (0..from.take::<usize>()).map(|_| from.take()).collect();
    [T: Serialize, const N: usize] [T; N]: |items, to| items.iter().for_each(|item| item.serialize(to)), |from| std::array::from_fn(|_| from.take());
    [T: Serialize] Arc<[T]>: |items, to| put_all(items, to), |from| from.take::<Vec<_>>().into();
    [T: Serialize] Box<[T]>: |items, to| put_all(items, to), |from| from.take::<Vec<_>>().into();
    [T: Serialize] Box<T>: |boxed, to| to.put::<T>(boxed), |from| Box::new(from.take());
    [T: Serialize + Copy] Cell<T>: |cell, to| to.put(&cell.peek()), |from| Cell::new(from.take());
    [T: Serialize] SharedRefCell<T>: |cell, to| to.put::<T>(&cell.borrow()), |from| SharedRefCell::new(from.take());
    [A: Serialize, B: Serialize] (A, B): |pair, to| to.put(&pair.0).put(&pair.1), |from| (from.take(), from.take());
    [T: Serialize] Option<T>: |option, to| {
        to.put(&option.is_some());
        option.iter().for_each(|part| part.serialize(to))
    }, |from| from.take::<bool>().then(|| from.take());
}

//! Sends values from a forked worker to the process that it was forked from.
//!
//! The two have the same code at the same addresses, so a message may point at a function or a static. That makes it
//! useless for storage, which is the job of `freeze`.
//!
//! A message is a program for a stack machine, so neither end recurses. Each mutable container is made empty and filled
//! afterwards, which lets its contents refer back to it. An object takes part through
//! [`Object::serialize`](crate::Object::serialize), most often by [`serialize_fields!`](crate::serialize_fields).

mod decode;
mod drained;
mod encode;
pub mod sealed;

pub(crate) use decode::decode;
pub(crate) use encode::encode;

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

crate::serialize_data! {
    enum Code {
        Word, Int, Big, Str, Ints, Floats, Bools, EmptyList, EmptyClosure, Inherited, Kept, Keep,
        EmptyInstance, Tuple, Object, Discard, Fill, FillObject
    }
}

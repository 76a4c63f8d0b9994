//! [`Value`], the one word that represents any Catnip value, and [`View`], which takes it apart safely.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr;

use catnipc_abi::layout::{self, TAG_BITS, TypeId, flag, offset, tag, word};
use catnipc_abi::value_type::Type;
use dashu_int::IBig;

use crate::core::heap::{self, Header};
use crate::core::{object, sync};
use crate::{Closure, Instance, List, Object, Str, Text, Tuple};

/// A Catnip value. If it is on the heap, this owns one reference to it.
#[repr(transparent)]
pub struct Value(u64, PhantomData<*const ()>);

/// What a value is, with its contents borrowed.
#[derive(Clone, Copy)]
pub enum View<'a> {
    None,
    Bool(bool),
    /// Any integer that fits 64 bits.
    Int(i64),
    /// An integer that does not fit 64 bits.
    Big(&'a IBig),
    Float(f64),
    Str(&'a Str),
    List(&'a List),
    Tuple(&'a Tuple),
    Closure(&'a Closure),
    Instance(&'a Instance),
    /// An enum variant or a union variant without payload, by its number in the program.
    Variant(u32),
    /// `~[]`.
    Topos,
    /// Everything else: dicts, sets, ranges, bytes, decimals, iterators, types, modules.
    Object(&'a dyn Object),
}

impl Value {
    /// Returns the one kind of [`Type`] that the value has.
    pub fn kind(&self) -> Type {
        if self.is_unset() {
            return Type::UNSET;
        }
        match self.view() {
            View::None => Type::NONE,
            View::Bool(_) => Type::BOOL,
            View::Int(_) | View::Big(_) => Type::INT,
            View::Float(_) => Type::FLOAT,
            View::Str(_) => Type::STR,
            View::List(_) => Type::LIST,
            View::Tuple(_) => Type::TUPLE,
            View::Closure(_) => Type::CLOSURE,
            View::Instance(_) => Type::INSTANCE,
            View::Variant(_) => Type::VARIANT,
            View::Object(_) if self.type_id() == TypeId::DICT => Type::DICT,
            View::Object(_) if self.type_id() == TypeId::SET => Type::SET,
            View::Object(_) | View::Topos => Type::OTHER,
        }
    }

    pub const NONE: Value = Value(word::NONE, PhantomData);
    pub const TRUE: Value = Value(word::TRUE, PhantomData);
    pub const FALSE: Value = Value(word::FALSE, PhantomData);
    pub const TOPOS: Value = Value(word::TOPOS, PhantomData);
    /// See [`word::UNSET`].
    pub const UNSET: Value = Value(word::UNSET, PhantomData);

    /// # Safety
    /// `word` encodes a value, and the result takes over a reference to its object.
    #[inline(always)]
    pub unsafe fn from_word(word: u64) -> Value {
        Value(word, PhantomData)
    }

    /// Returns the encoding. The caller takes over the value's reference.
    #[inline(always)]
    pub fn into_word(self) -> u64 {
        ManuallyDrop::new(self).0
    }

    /// The encoding. Two values are the same object exactly when their words are equal.
    #[inline(always)]
    pub fn word(&self) -> u64 {
        self.0
    }

    /// # Safety
    /// `object` is fully built, and the result takes over a reference to it.
    #[inline(always)]
    pub(crate) unsafe fn adopting(object: *mut Header) -> Value {
        Value(Value::word_at(object.addr()), PhantomData)
    }

    /// The word of the object at an address.
    #[inline(always)]
    pub(crate) fn word_at(address: usize) -> u64 {
        (address as u64) << TAG_BITS | u64::from(tag::HEAP)
    }

    #[inline(always)]
    pub(crate) fn retaining(object: &Header) -> Value {
        object.retain();
        // SAFETY: a `&Header` is only ever made from a live object, which has just been retained.
        unsafe { Value::adopting(object.at(0)) }
    }

    /// The value of a word that is well formed and refers to no object.
    pub fn immediate(word: u64) -> Option<Value> {
        let value = ManuallyDrop::new(Value(word, PhantomData));
        let is_valid = match value.tag() {
            tag::INT | tag::SPECIAL | tag::VARIANT => true,
            tag::BOOL => word == word::TRUE || word == word::FALSE,
            // Generated code could turn a NaN that has a payload into a pointer, by negating it.
            tag::FLOAT.. => layout::float(value.float_bits()) == word,
            _ => false,
        };
        is_valid.then(|| ManuallyDrop::into_inner(value))
    }

    pub fn variant(id: u32) -> Value {
        Value(layout::variant(id), PhantomData)
    }

    #[inline(always)]
    fn tag(&self) -> u16 {
        self.0 as u16
    }

    #[inline(always)]
    pub(crate) fn header(&self) -> Option<&Header> {
        // SAFETY: a word with this tag is the address of an object, which `self` keeps alive.
        (self.tag() == tag::HEAP).then(|| unsafe { &*ptr::with_exposed_provenance((self.0 >> TAG_BITS) as usize) })
    }

    /// The object's type id, or [`TypeId::FREE`] for a value that is not on the heap.
    #[inline(always)]
    pub fn type_id(&self) -> TypeId {
        self.header().map_or(TypeId::FREE, |header| header.type_id.get())
    }

    /// Whether this is the only reference to its object, which may then be changed unseen.
    #[inline]
    pub fn is_unique(&self) -> bool {
        self.has_references(1)
    }

    /// Whether its object has exactly that many references, which are all of this thread.
    #[inline]
    pub(crate) fn has_references(&self, count: u32) -> bool {
        self.header().is_some_and(|header| header.refcount.get() == sync::refcount_bias() + count) && !self.has_twin()
    }

    /// Whether an object of Python stands for the value: see [`twin`](crate::core::twin).
    #[inline(always)]
    pub fn has_twin(&self) -> bool {
        self.header().is_some_and(|header| header.has_flag(flag::TWINNED))
    }

    /// Whether the running thread may change the value without [`Value::write_barrier`].
    #[inline(always)]
    pub fn is_writable(&self) -> bool {
        self.header().is_none_or(Header::is_writable)
    }

    /// Upgrades the program lock if the object is shared. Call it before a read that a write depends on. Other threads
    /// may change any shared object meanwhile.
    #[inline(always)]
    pub fn write_barrier(&self) {
        self.header().into_iter().for_each(Header::write_barrier);
    }

    /// Whether its object has at most one reference besides this one. The caller has the exclusive lock.
    #[inline]
    pub fn has_one_other_holder(&self) -> bool {
        self.header().is_some_and(|header| header.refcount.get() <= 2) && !self.has_twin()
    }

    /// # Safety
    /// Every type id in `type_ids` is that of objects laid out as `T` from `offset` on.
    #[inline(always)]
    unsafe fn part<T>(&self, type_ids: impl std::ops::RangeBounds<TypeId>, offset: i32) -> Option<&T> {
        let header = self.header().filter(|header| type_ids.contains(&header.type_id.get()))?;
        // SAFETY: the caller vouches for the layout, and `self` keeps the object alive.
        Some(unsafe { &*header.at(offset) })
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        let Some(header) = self.header() else {
            return match self.tag() {
                tag::INT => View::Int(self.0 as i64 >> TAG_BITS),
                tag::BOOL => View::Bool(self.0 == word::TRUE),
                tag::SPECIAL if self.0 == word::TOPOS => View::Topos,
                tag::SPECIAL => View::None,
                tag::VARIANT => View::Variant((self.0 >> TAG_BITS) as u32),
                _ => View::Float(self.float_bits()),
            };
        };
        // SAFETY: each type id is written only by the constructor of the type that it is read as.
        unsafe {
            match header.type_id.get() {
                TypeId::STR => View::Str(&*header.at(0)),
                TypeId::WIDE_INT => View::Int(*header.at(offset::WIDE_INT)),
                TypeId::BIG_INT => View::Big(&*header.at(offset::FIELDS)),
                TypeId::LIST_INT
                | TypeId::LIST_FLOAT
                | TypeId::LIST_NUMBER
                | TypeId::LIST_BOOL
                | TypeId::LIST_ANY
                | TypeId::LIST_FORWARDED => View::List(&*header.at(0)),
                TypeId::TUPLE => View::Tuple(&*header.at(0)),
                TypeId::CLOSURE => View::Closure(&*header.at(0)),
                type_id if type_id >= TypeId::INSTANCE => View::Instance(&*header.at(0)),
                _ => View::Object(&*object::payload(header)),
            }
        }
    }

    #[inline(always)]
    fn float_bits(&self) -> f64 {
        f64::from_bits(self.0.wrapping_sub(tag::FLOAT.into()).rotate_right(TAG_BITS))
    }

    #[inline(always)]
    pub fn is_none(&self) -> bool {
        self.0 == word::NONE
    }

    #[inline(always)]
    pub fn is_unset(&self) -> bool {
        self.0 == word::UNSET
    }

    /// Identity, as containers try it before `==`.
    #[inline(always)]
    pub fn is(&self, other: &Value) -> bool {
        self.0 == other.0
    }

    #[inline(always)]
    pub fn as_bool(&self) -> Option<bool> {
        (self.tag() == tag::BOOL).then_some(self.0 == word::TRUE)
    }

    /// An integer of at most 48 bits: the cheapest test, for fast paths.
    #[inline(always)]
    pub fn as_small_int(&self) -> Option<i64> {
        (self.tag() == tag::INT).then_some(self.0 as i64 >> TAG_BITS)
    }

    /// An integer that fits 64 bits. A bool is not one.
    #[inline(always)]
    pub fn as_int(&self) -> Option<i64> {
        // SAFETY: `From<i64>` lays this type id out.
        self.as_small_int()
            .or_else(|| unsafe { self.part(TypeId::WIDE_INT..=TypeId::WIDE_INT, offset::WIDE_INT) }.copied())
    }

    /// An integer that does not fit 64 bits.
    #[inline]
    pub fn as_big(&self) -> Option<&IBig> {
        // SAFETY: `From<IBig>` lays this type id out.
        unsafe { self.part(TypeId::BIG_INT..=TypeId::BIG_INT, offset::FIELDS) }
    }

    /// The digits of a big integer that nothing else refers to, for arithmetic in place.
    #[inline]
    pub fn try_into_big(self) -> Result<IBig, Value> {
        match self.header() {
            Some(header) if self.as_big().is_some() && self.is_unique() => {
                // SAFETY: the type id holds an `IBig`, and no other reference can see it go.
                Ok(std::mem::take(unsafe { &mut *header.at(offset::FIELDS) }))
            }
            _ => Err(self),
        }
    }

    /// A float. An integer is not one.
    #[inline(always)]
    pub fn as_float(&self) -> Option<f64> {
        (self.tag() >= tag::FLOAT).then(|| self.float_bits())
    }

    #[inline(always)]
    pub fn as_string(&self) -> Option<&Str> {
        // SAFETY: only `Str` writes this type id.
        unsafe { self.part(TypeId::STR..=TypeId::STR, 0) }
    }

    #[inline(always)]
    pub fn as_text(&self) -> Option<&Text> {
        self.as_string().map(Str::as_text)
    }

    #[inline(always)]
    pub fn as_list(&self) -> Option<&List> {
        // SAFETY: only `List` writes these classes.
        unsafe { self.part(TypeId::LIST_INT..=TypeId::LIST_FORWARDED, 0) }
    }

    #[inline(always)]
    pub fn as_tuple(&self) -> Option<&Tuple> {
        // SAFETY: only `Tuple` writes this type id.
        unsafe { self.part(TypeId::TUPLE..=TypeId::TUPLE, 0) }
    }

    #[inline(always)]
    pub fn as_closure(&self) -> Option<&Closure> {
        // SAFETY: only `Closure` writes this type id.
        unsafe { self.part(TypeId::CLOSURE..=TypeId::CLOSURE, 0) }
    }

    #[inline(always)]
    pub fn as_instance(&self) -> Option<&Instance> {
        // SAFETY: only `Instance`, and generated code that follows its layout, write these classes.
        unsafe { self.part(TypeId::INSTANCE.., 0) }
    }
}

impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Value {
        if let Some(header) = self.header() {
            header.retain();
        }
        Value(self.0, PhantomData)
    }
}

impl Drop for Value {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(header) = self.header().filter(|header| !header.release_spare()) {
            // SAFETY: the value gives up its reference.
            unsafe { heap::release_last(header.at(0)) };
        }
    }
}

impl Default for Value {
    fn default() -> Value {
        Value::NONE
    }
}

/// A new object of `type_id` that holds `contents` after its header.
#[inline]
fn boxed<T>(type_id: TypeId, contents: T) -> Value {
    let object = heap::allocate(type_id, 1 + size_of::<T>().div_ceil(size_of::<u64>()));
    // SAFETY: the block has room for `T`, which completes the object.
    unsafe {
        object.add(1).cast::<T>().write(contents);
        Value::adopting(object)
    }
}

impl From<i64> for Value {
    #[inline(always)]
    fn from(n: i64) -> Value {
        #[inline(never)]
        fn wide(n: i64) -> Value {
            boxed(TypeId::WIDE_INT, n)
        }
        layout::small_int(n).map_or_else(|| wide(n), |word| Value(word, PhantomData))
    }
}

impl From<IBig> for Value {
    /// Each integer has one form, the smallest that holds it.
    #[inline]
    fn from(n: IBig) -> Value {
        if let Ok(small) = i64::try_from(&n) {
            return small.into();
        }
        heap::collect_if_due();
        let is_long = u64::try_from(&n).is_err();
        let big = boxed(TypeId::BIG_INT, n);
        big.header().filter(|_| is_long).inspect(|header| header.set_flag(layout::flag::LONG));
        big
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Value {
            #[inline]
            fn from(n: $integer) -> Value {
                i64::try_from(i128::from(n)).map_or_else(|_| IBig::from(n).into(), Value::from)
            }
        }
    )*};
}
from_integers!(u8, i32, u32, u64, i128);

impl From<usize> for Value {
    #[inline]
    fn from(n: usize) -> Value {
        Value::from(n as u64)
    }
}

impl From<f64> for Value {
    #[inline(always)]
    fn from(x: f64) -> Value {
        Value(layout::float(x), PhantomData)
    }
}

impl From<bool> for Value {
    #[inline(always)]
    fn from(truth: bool) -> Value {
        if truth { Value::TRUE } else { Value::FALSE }
    }
}

impl From<()> for Value {
    fn from((): ()) -> Value {
        Value::NONE
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::NONE, T::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_take_their_smallest_form() {
        for n in [0, -1, (1 << 47) - 1, 1 << 47, -(1 << 47), -(1 << 47) - 1, i64::MAX, i64::MIN] {
            let value = Value::from(IBig::from(n));
            assert_eq!(value.as_int(), Some(n));
            assert_eq!(value.as_small_int().is_some(), (-(1 << 47)..1 << 47).contains(&n));
        }
        assert_eq!(Value::from(u64::MAX).as_big(), Some(&IBig::from(u64::MAX)));
    }

    #[test]
    fn only_well_formed_words_are_immediate_values() {
        let nan_with_payload = 0x7ffa_0000_0000_0008_u64.rotate_left(TAG_BITS) + u64::from(tag::FLOAT);
        for word in [8 << TAG_BITS | u64::from(tag::HEAP), 2 << TAG_BITS | word::FALSE, 5, nan_with_payload] {
            assert!(Value::immediate(word).is_none());
        }
        for value in [Value::TRUE, Value::NONE, (-3).into(), f64::NAN.into(), (-0.0).into(), Value::variant(9)] {
            assert!(Value::immediate(value.word()).is_some_and(|same| same.is(&value)));
        }
    }

    #[test]
    fn floats_keep_their_bits_and_no_nan_reads_as_a_pointer() {
        for x in [0.0, -0.0, 1.5, f64::MIN_POSITIVE / 2.0, f64::NEG_INFINITY, f64::NAN, -f64::NAN] {
            assert_eq!(Value::from(x).as_float().map(f64::to_bits), Some(x.to_bits()));
        }
        for top in 0xfff8..=0xffff_u64 {
            assert!(Value::from(f64::from_bits(top << 48 | 8)).as_float().is_some_and(f64::is_nan));
        }
    }

    #[test]
    fn an_unsigned_integer_is_laid_out_as_generated_code_makes_it() {
        for n in [1 << 63, u64::MAX] {
            let big = (IBig::from(n) << 200) >> 200;
            // SAFETY: an `IBig` is three words with no padding, and this one owns no memory.
            let words: [u64; 3] = unsafe { std::mem::transmute::<IBig, _>(big) };
            assert_eq!(words, [n, layout::UNSIGNED_TAIL[0], layout::UNSIGNED_TAIL[1]]);
        }
        assert_eq!(offset::FIELDS, offset::WIDE_INT);
    }
}

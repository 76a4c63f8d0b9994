//! [`Object`]: how a Rust type becomes a kind of Catnip value.
#![allow(unsafe_code)]

use std::any::Any;
use std::borrow::Cow;
use std::fmt::Write;

use catnipc_abi::layout::{TypeId, flag, offset};
use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};

use crate::core::delegation::Recipe;
use crate::core::foreign::Foreign;
use crate::core::heap::{self, Header};
use crate::core::serialize::{Rebuild, Serializer};
use crate::sys::fork;
use crate::{Args, Builtin, Name, Result, Text, TextBuf, Trace, Value};

/// The parameter of a method that only this crate may call or override. Its module is private.
pub struct Sealed;

/// A kind of value that generated code reaches only through the runtime.
///
/// `this` is the value that contains `self`. A method that returns `None` declines, and the caller raises the usual
/// error or asks the other operand. No borrow of a `SharedRefCell` may be kept while user code runs.
#[allow(unused_variables)]
pub trait Object: Any + Trace {
    /// A type id that belongs to this type alone, which makes its downcast one comparison.
    /// Only the runtime can override it, since no other crate can name the parameter's type:
    ///
    /// ```compile_fail,E0603
    /// use catnipc_runtime::core::object::Sealed;
    /// ```
    ///
    /// ```compile_fail,E0050
    /// #[derive(catnipc_runtime::Trace)]
    /// struct Impostor;
    ///
    /// impl catnipc_runtime::Object for Impostor {
    ///     fn header_type_id() -> catnipc_abi::layout::TypeId {
    ///         catnipc_abi::layout::TypeId::DICT
    ///     }
    ///
    ///     fn type_name(&self) -> &str {
    ///         "impostor"
    ///     }
    /// }
    /// ```
    fn header_type_id(_: Sealed) -> TypeId
    where
        Self: Sized,
    {
        TypeId::OBJECT
    }

    /// The name in error messages.
    fn type_name(&self) -> &str;

    /// The result of `typeof`: by default the name in lower case, without its module.
    fn type_of(&self) -> Cow<'_, str> {
        let name =
            if self.is_callable() { "function" } else { self.type_name().rsplit('.').next().unwrap_or_default() };
        if name.contains(char::is_uppercase) { name.to_lowercase().into() } else { name.into() }
    }

    /// The dict, tuple, number, string or bytes inside a value whose type derives from one, such as a `Counter` or
    /// `signal.SIGINT`.
    fn base(&self) -> Option<&Value> {
        None
    }

    /// `isinstance(value, this)`, for a class that is no type object, such as an enumeration.
    fn has_instance(&self, value: &Value) -> Option<bool> {
        None
    }

    fn foreign(&self) -> Option<&dyn Foreign> {
        None
    }

    /// How to make the object that Python gets for this one, if Python's library has the same type. That counterpart also
    /// supplies what this one lacks.
    fn counterpart(&self, this: &Value) -> Option<Result<Recipe>> {
        None
    }

    /// Drops the values that were stored after creation, which breaks a cycle. The collector calls it on garbage.
    fn clear(&self) {}

    fn write_repr(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        let _ = write!(out, "<{} object>", self.type_name());
        Ok(())
    }

    fn write_str(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        self.write_repr(this, out)
    }

    /// `format(this, spec)`, for a spec that is not empty.
    fn write_formatted(&self, spec: &Text, out: &mut TextBuf) -> Option<Result<()>> {
        None
    }

    /// It must run no user code, so a type whose [`Object::length`] can, by comparing keys for example, overrides it.
    fn truth(&self) -> bool {
        !matches!(self.length(), Some(Ok(0)))
    }

    fn length(&self) -> Option<Result<usize>> {
        None
    }

    /// `None` hashes by identity.
    fn hash(&self) -> Option<Result<i64>> {
        None
    }

    /// `this == other`. When both operands decline, identity decides.
    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        None
    }

    /// `this op other`, for `<`, `<=`, `>` and `>=`. A right operand is asked with the mirror of `op`.
    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        None
    }

    /// `left op right`, where one of the two holds `self`. The left operand is asked first.
    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        None
    }

    fn unary(&self, op: UnaryOp) -> Option<Result<Value>> {
        None
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        None
    }

    fn set_item(&self, key: &Value, item: &Value) -> Option<Result<()>> {
        None
    }

    /// `None` falls back on iteration.
    fn contains(&self, item: &Value) -> Option<Result<bool>> {
        None
    }

    /// An iterator over the items. An iterator returns itself.
    fn iterate(&self, this: &Value) -> Option<Result<Value>> {
        self.is_iterator().then(|| Ok(this.clone()))
    }

    fn is_iterator(&self) -> bool {
        false
    }

    /// The next item of an iterator.
    fn next_item(&self) -> Result<Option<Value>> {
        Ok(None)
    }

    fn is_callable(&self) -> bool {
        false
    }

    fn call(&self, this: &Value, args: Args) -> Option<Result<Value>> {
        None
    }

    /// The methods, if the library does not list them for this type. Each takes `this` first.
    fn methods(&self) -> &'static [Builtin] {
        &[]
    }

    /// One of [`Object::attribute`] that is simply stored, and that is read with no search among the methods.
    fn field(&self, name: Name) -> Option<&Value> {
        None
    }

    /// The dict that holds its pairs, if its stores, `in`, `get`, and reads of keys that are there are that dict's own.
    fn backing_dict(&self) -> Option<&Value> {
        None
    }

    /// The method `append` of a queue.
    fn enqueue(&self, item: &Value) -> Option<Result<()>> {
        None
    }

    /// The method `popleft` of a queue that is not empty.
    fn dequeue(&self) -> Option<Value> {
        None
    }

    /// An attribute that is not one of [`Object::methods`].
    fn attribute(&self, this: &Value, name: Name) -> Option<Result<Value>> {
        None
    }

    fn set_attribute(&self, name: Name, value: &Value) -> Option<Result<()>> {
        None
    }

    /// How many attributes it stores, if a program can add to them.
    fn added_attributes(&self) -> usize {
        0
    }

    /// Whether it stores this very value as the attribute, so that [`Object::set_attribute`] is sure to replace that.
    fn stores_attribute(&self, name: Name, value: &Value) -> bool {
        false
    }

    /// The names that [`Object::attribute`] knows, for `dir`.
    fn attribute_names(&self) -> Vec<TextBuf> {
        Vec::new()
    }

    /// Writes the object's parts, so that a process worker can return it, and returns the function that rebuilds it.
    ///
    /// If this declines, an object that the worker's parent has too comes back as itself, and an iterator as its
    /// remaining items. Any other is a `TypeError`.
    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        None
    }
}

/// The offset of the Rust value. Before it comes a wide pointer to it, which carries its vtable.
pub(crate) const PAYLOAD: i32 = offset::FIELDS + size_of::<*mut dyn Object>() as i32;

/// # Safety
/// `header` starts an object made by [`Value::object`].
#[inline(always)]
pub(crate) unsafe fn payload(header: &Header) -> *mut dyn Object {
    // SAFETY: `Value::object` wrote the pointer there.
    unsafe { header.at::<*mut dyn Object>(offset::FIELDS).read() }
}

/// The [`flag::GENERATION`] of an object that is made now.
#[inline(always)]
fn generation() -> u8 {
    let shift = flag::GENERATION.trailing_zeros();
    (fork::depth().min((flag::GENERATION >> shift).into()) << shift) as u8
}

impl Value {
    /// Whether this [`Object`] is known to have existed when the running process worker was forked.
    pub(crate) fn is_inherited(&self) -> bool {
        self.header().is_some_and(|header| header.flags() & flag::GENERATION < generation())
    }

    /// The word of the value whose contents these are. It means nothing if they are in no value.
    #[inline(always)]
    pub fn word_of<T: Object>(contents: &T) -> u64 {
        Value::word_at(std::ptr::from_ref(contents).addr().wrapping_sub(PAYLOAD as usize))
    }

    pub fn object<T: Object>(contents: T) -> Value {
        const { assert!(align_of::<T>() <= align_of::<u64>(), "box a field that needs more alignment") };
        assert!(T::header_type_id(Sealed).is_rust_object());
        heap::collect_if_due();
        let object =
            heap::allocate(T::header_type_id(Sealed), (PAYLOAD as usize + size_of::<T>()).div_ceil(size_of::<u64>()));
        // SAFETY: the block has room for the pointer and the payload, which complete the object.
        unsafe {
            (*object).flip_flag(generation());
            let payload = (*object).at::<T>(PAYLOAD);
            payload.write(contents);
            (*object).at::<*mut dyn Object>(offset::FIELDS).write(payload);
            Value::adopting(object)
        }
    }

    #[inline(always)]
    pub fn as_object(&self) -> Option<&dyn Object> {
        let header = self.header().filter(|header| header.type_id.get().is_rust_object())?;
        // SAFETY: only `Value::object` writes these classes, and `self` keeps the object alive.
        Some(unsafe { &*payload(header) })
    }

    /// The value's [`Object::base`] if it has one, or else the value itself. Code that accepts any dict, tuple, number or
    /// string calls this first.
    #[inline(always)]
    pub fn plain(&self) -> &Value {
        if self.type_id() == TypeId::OBJECT { self.as_object().and_then(Object::base).unwrap_or(self) } else { self }
    }

    #[inline(always)]
    pub fn downcast<T: Object>(&self) -> Option<&T> {
        let header = self.header().filter(|header| header.type_id.get() == T::header_type_id(Sealed))?;
        if T::header_type_id(Sealed) == TypeId::OBJECT {
            return (self.as_object()? as &dyn Any).downcast_ref();
        }
        debug_assert!((self.as_object()? as &dyn Any).is::<T>());
        // SAFETY: only this crate can choose a type id other than `OBJECT`, and it gives each to one type.
        Some(unsafe { &*header.at(PAYLOAD) })
    }
}

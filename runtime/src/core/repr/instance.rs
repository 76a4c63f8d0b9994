//! The storage of a struct instance. What its fields mean is in [`crate::types::structs`].
#![allow(unsafe_code)]

use catnipc_abi::layout::{TypeId, flag, offset};

use crate::Value;
use crate::core::heap::{self, Header};
use crate::core::program::assert_interpreted;

#[repr(C)]
pub struct Instance {
    header: Header,
}

/// How an instance knows its type.
#[derive(Clone, Copy)]
pub enum Typed<'a> {
    /// By a class from [`TypeId::FIRST_STRUCT`] up, whose type lasts as long as the program.
    ById(TypeId),
    /// By a reference to the type, for a declaration that runs a second time.
    ByValue(&'a Value),
}

#[allow(clippy::new_ret_no_self)]
impl Instance {
    /// Makes an instance, for the VM. Panics in a compiled program, whose code trusts the number of fields.
    #[inline]
    pub fn new_interpreted(typed: Typed, fields: &[Value]) -> Value {
        assert_interpreted();
        Instance::new(typed, fields)
    }

    #[inline]
    pub(crate) fn new(typed: Typed, fields: &[Value]) -> Value {
        let (type_id, own_type) = match typed {
            Typed::ById(type_id) => (type_id, None),
            Typed::ByValue(value) => (TypeId::INSTANCE, Some(value)),
        };
        assert!(own_type.is_some() || type_id >= TypeId::FIRST_STRUCT);
        let object = heap::allocate(type_id, 1 + usize::from(own_type.is_some()) + fields.len());
        // SAFETY: the block has a slot for each value, and at least one; all of them are written.
        unsafe {
            let slots = (*object).at::<Value>(offset::FIELDS);
            slots.write(Value::NONE);
            own_type.into_iter().chain(fields).enumerate().for_each(|(at, value)| slots.add(at).write(value.clone()));
            Value::adopting(object)
        }
    }

    #[inline(always)]
    pub fn typed(&self) -> Typed<'_> {
        match self.header.type_id.get() {
            // SAFETY: this class holds its type in the first slot, which is never stored to.
            TypeId::INSTANCE => Typed::ByValue(unsafe { &*self.header.at(offset::FIELDS) }),
            type_id => Typed::ById(type_id),
        }
    }

    #[inline(always)]
    fn first_field(&self) -> usize {
        usize::from(self.header.type_id.get() == TypeId::INSTANCE)
    }

    /// The number of slots for fields. A struct with no field still has one.
    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.header.words() - 1 - self.first_field()
    }

    #[inline(always)]
    fn slot(&self, index: usize) -> *mut Value {
        assert!(index < self.capacity());
        self.header.at::<Value>(offset::FIELDS).wrapping_add(self.first_field() + index)
    }

    #[inline(always)]
    pub fn field(&self, index: usize) -> Value {
        // SAFETY: the slot is within the object, and holds a value.
        unsafe { (*self.slot(index)).clone() }
    }

    /// Writes a field, with no test of its annotation or of frozenness.
    #[inline(always)]
    pub(crate) fn store(&self, index: usize, value: Value) {
        self.header.write_barrier();
        // SAFETY: the slot is within the object, and no reference to it is ever lent.
        drop(unsafe { self.slot(index).replace(value) });
    }

    #[inline]
    pub fn is_frozen(&self) -> bool {
        self.header.has_flag(flag::FROZEN)
    }

    pub fn freeze(&self) {
        self.header.set_flag(flag::FROZEN);
    }

    /// Undoes [`Instance::freeze`]. The caller has the exclusive lock.
    pub(crate) fn thaw(&self) {
        if self.is_frozen() {
            self.header.flip_flag(flag::FROZEN);
        }
    }

    pub fn to_value(&self) -> Value {
        Value::retaining(&self.header)
    }
}

//! References to constants, and function pointers. They travel beside the bytes of a message, each with its type, so
//! that safe code cannot make one from a number or take one as another type.

use std::any::TypeId;
use std::ptr;

use catnipc_abi::metadata::Declaration;

use super::{Deserializer, Fill, Rebuild, Serialize, Serializer};
use crate::core::error::ExceptionClass;
use crate::core::program::try_program;
use crate::sys::memory;
use crate::{Args, Result, Value};

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Address {
    /// A function, because that is smaller than a `TypeId`.
    type_id: fn() -> TypeId,
    /// Zero if the receiver may have nothing there.
    target: usize,
}

impl Address {
    fn of<T: 'static>(target: usize) -> Address {
        Address { type_id: TypeId::of::<T>, target }
    }

    pub(super) fn is_dangling(&self) -> bool {
        self.target == 0
    }
}

/// The next address of a message, which must have been put as a `T`.
fn take_address<T: 'static>(from: &mut Deserializer) -> *const () {
    let address = from.addresses.split_off_first().expect("an address was put");
    assert!((address.type_id)() == TypeId::of::<T>(), "an address is taken as the type that it was put as");
    assert!(!address.is_dangling(), "only a reference to a constant can leave its process");
    ptr::with_exposed_provenance(address.target)
}

/// Whether every fork of this process has the same data at `address`. What is leaked as the program runs may be
/// missing.
fn is_in_every_fork(address: *const ()) -> bool {
    memory::is_constant(address.addr())
        || try_program().is_some_and(|program| program.metadata.declarations.as_ptr_range().contains(&address.cast()))
}

/// A type whose values are constant statics or parts of the program metadata, so that a reference to one can be sent.
/// Sending any other reference is refused at run time.
pub trait Constant: Sync + 'static {}

impl Constant for ExceptionClass {}
impl Constant for Declaration {}

impl<T: Constant> Serialize for &'static T {
    fn serialize(&self, to: &mut Serializer) {
        let target = ptr::from_ref(*self);
        let is_valid = size_of::<T>() == 0 || is_in_every_fork(target.cast());
        to.addresses.push(Address::of::<Self>(if is_valid { target.expose_provenance() } else { 0 }));
    }

    fn deserialize(from: &mut Deserializer) -> Self {
        // SAFETY: only `serialize` records an address under this type, and only that of a `T` which every fork has.
        unsafe { &*take_address::<Self>(from).cast() }
    }
}

macro_rules! functions {
    ($($type:ty),*) => {$(
        impl Serialize for $type {
            fn serialize(&self, to: &mut Serializer) {
                to.addresses.push(Address::of::<Self>(*self as usize));
            }

            fn deserialize(from: &mut Deserializer) -> Self {
                // SAFETY: only `serialize` records an address under this type, and a fork moves no code.
                unsafe { std::mem::transmute::<*const (), Self>(take_address::<Self>(from)) }
            }
        }
    )*};
}
functions!(Rebuild, Fill, fn(Args) -> Result<Value>);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::error::KEY_ERROR;

    impl Constant for String {}
    impl Constant for u64 {}

    fn round_trip<T: Serialize>(sent: &impl Serialize) -> T {
        let mut message = Serializer::default();
        message.put(sent);
        message.read().take()
    }

    #[test]
    fn a_static_arrives_as_itself() {
        assert!(ptr::eq(round_trip::<&ExceptionClass>(&&KEY_ERROR), &KEY_ERROR));
    }

    #[test]
    fn a_builtin_from_a_table_made_at_run_time_arrives_as_one_copy() {
        crate::core::program::install_empty(&crate::core::library::EMPTY);
        let sent = &*Box::leak(Box::new(crate::Builtin::unlinked("seven").with_call(|_| Ok(7.into()))));
        let received: &crate::Builtin = round_trip(&sent);
        assert_eq!((received.name, (received.call)(Args::new(&[])).unwrap().as_int()), ("seven", Some(7)));
        assert!(!ptr::eq(received, sent) && ptr::eq(received, round_trip::<&crate::Builtin>(&sent)));
    }

    #[test]
    #[should_panic = "an address was put"]
    fn a_number_cannot_be_taken_as_a_function() {
        round_trip::<Rebuild>(&0x4141_usize);
    }

    #[test]
    #[should_panic = "the type that it was put as"]
    fn a_reference_cannot_be_taken_as_another_type() {
        round_trip::<&String>(&&KEY_ERROR);
    }

    #[test]
    #[should_panic = "only a reference to a constant"]
    fn leaked_memory_cannot_be_sent() {
        round_trip::<&u64>(&&*Box::leak(Box::new(7_u64)));
    }

    #[test]
    #[should_panic = "only a reference to a constant"]
    fn a_static_that_is_filled_at_run_time_cannot_be_sent() {
        static LATE: std::sync::OnceLock<String> = std::sync::OnceLock::new();
        round_trip::<&String>(&LATE.get_or_init(|| "only in the worker".into()));
    }
}

//! State that belongs to a program, and so to all of its threads.

use std::any::TypeId;
use std::ops::Deref;
use std::ptr;

use super::program_lock::{lock, shared_state};
use crate::core::sync::cell::{SharedRefCell, without_owner};

/// Declares state of the running program, as `thread_local!` declares state of a thread. It is made on first use, and
/// never dropped. It must start with no value in it, and change only through a [`cell`](crate::core::sync::cell) or a
/// lock.
#[macro_export]
macro_rules! program_local {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $initial:expr;)*) => {$(
        $(#[$attribute])*
        $visibility static $name: $crate::core::sync::ProgramLocal<$type> = $crate::core::sync::ProgramLocal::new(|| {
            ::std::thread_local! {
                static FOUND: $crate::core::sync::cell::PerThread<Option<&'static $type>> = const { $crate::core::sync::cell::PerThread::new(None) };
            }
            FOUND.get().unwrap_or_else(|| $crate::core::sync::ProgramLocal::find(&FOUND, || $initial))
        });
    )*};
}

pub struct ProgramLocal<T: 'static>(fn() -> &'static T);

impl<T> ProgramLocal<T> {
    #[doc(hidden)]
    pub const fn new(get: fn() -> &'static T) -> Self {
        ProgramLocal(get)
    }

    /// Finds or makes the state. The closure type of `initial` is unique to each declaration, and so serves as its key.
    #[doc(hidden)]
    #[cold]
    #[inline(never)]
    pub fn find<F: FnOnce() -> T + 'static>(
        found: &'static std::thread::LocalKey<std::cell::Cell<Option<&'static T>>>,
        initial: F,
    ) -> &'static T {
        let key = TypeId::of::<F>();
        let address = address_of(key, None).unwrap_or_else(|| {
            let made = Box::into_raw(Box::new(without_owner(initial))).expose_provenance();
            address_of(key, Some(made)).unwrap_or(made)
        });
        // SAFETY: what is listed under the type of `initial` was made by it, and is never freed.
        let state = unsafe { &*ptr::with_exposed_provenance(address) };
        found.set(Some(state));
        state
    }

    #[inline(always)]
    pub fn get_static(&self) -> &'static T {
        (self.0)()
    }

    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&T) -> R) -> R {
        work(self)
    }
}

/// Returns the address that is recorded under `key`. If there is none, it records `offered`.
fn address_of(key: TypeId, offered: Option<usize>) -> Option<usize> {
    let mut locals = lock(&shared_state().locals);
    let listed = locals.iter().find(|&&(own, _)| own == key).map(|&(_, address)| address);
    locals.extend(offered.filter(|_| listed.is_none()).map(|address| (key, address)));
    listed
}

impl<T> Deref for ProgramLocal<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        (self.0)()
    }
}

impl<T> ProgramLocal<SharedRefCell<T>> {
    #[inline(always)]
    pub fn with_borrow<R>(&self, work: impl FnOnce(&T) -> R) -> R {
        work(&self.borrow())
    }

    #[inline(always)]
    pub fn with_borrow_mut<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.borrow_mut())
    }

    pub fn set(&self, contents: T) {
        self.replace(contents);
    }
}

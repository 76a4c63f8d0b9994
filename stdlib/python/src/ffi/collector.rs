//! What Python's cycle collector knows of an object.

use std::ffi::{c_int, c_void};

use super::api::Object;
use super::gil::Gil;
use super::object::Py;

/// The numbers of two slots of a type, in the stable ABI.
const TRAVERSE: c_int = 71;
const FINALIZE: c_int = 80;

type Visit = unsafe extern "C" fn(Object, *mut c_void) -> c_int;
type Traverse = unsafe extern "C" fn(Object, Visit, *mut c_void) -> c_int;

impl Gil<'_> {
    /// Whether the object may be part of a cycle.
    pub fn is_tracked(self, object: &Py) -> bool {
        // SAFETY: it takes any live object.
        unsafe { (self.api.PyObject_GC_IsTracked)(object.raw()) != 0 }
    }

    /// The tracked objects that `object` refers to, each as often as it does. It runs no Python code.
    pub fn referents(self, object: &Py) -> Vec<Py> {
        unsafe extern "C" fn visit(referent: Object, found: *mut c_void) -> c_int {
            // SAFETY: the pointer is to the vector below, which nothing else is using.
            unsafe { (*found.cast::<Vec<Object>>()).push(referent) };
            0
        }
        let mut found = Vec::<Object>::new();
        // SAFETY: a tracked object can be traversed, by a function of that type, and keeps its referents alive.
        unsafe {
            let slot = (self.api.PyType_GetSlot)(self.raw_type(object), TRAVERSE);
            if self.is_tracked(object) && !slot.is_null() {
                std::mem::transmute::<*mut c_void, Traverse>(slot)(object.raw(), visit, (&raw mut found).cast());
            }
            found.retain(|&referent| !referent.is_null() && (self.api.PyObject_GC_IsTracked)(referent) != 0);
            found.into_iter().map(|referent| self.retain(referent)).collect()
        }
    }

    /// Whether a tracked object has a `__del__` that has not run.
    pub fn awaits_finalizer(self, object: &Py) -> bool {
        // SAFETY: each call takes any live object, or its type.
        unsafe {
            !(self.api.PyType_GetSlot)(self.raw_type(object), FINALIZE).is_null()
                && (self.api.PyObject_GC_IsFinalized)(object.raw()) == 0
        }
    }

    /// Runs the `__del__` of a tracked object, as the collector does: once at most.
    pub fn finalize_once(self, object: &Py) {
        // SAFETY: it takes any live object.
        unsafe { (self.api.PyObject_CallFinalizer)(object.raw()) };
    }

    /// Runs Python's collector, unless the program has turned it off.
    pub fn collect(self) {
        // SAFETY: the GIL is held.
        unsafe { (self.api.PyGC_Collect)() };
    }
}

//! The Python objects that stand for Catnip values: functions, and capsules for the rest. Each holds a
//! *handle*, which is a number.

use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{ptr, slice};

use foldhash::HashMap;

use super::api::{Header, Object, api};
use super::gil::{Gil, assuming_gil};
use super::object::{Py, Raised};
use crate::callback;

const FAST_CALL_WITH_KEYWORDS: c_int = 0x80 | 0x02;

/// A function of integers that Python can call at any moment, since it gets no value and needs no program lock.
pub type Hook = fn(Gil, &[i64]) -> bool;

/// `PyMethodDef`.
#[repr(C)]
struct MethodDefinition {
    name: *const c_char,
    function: unsafe extern "C" fn(Object, *const Py, usize, Object) -> Object,
    flags: c_int,
    documentation: *const c_char,
}

/// `PyModuleDef`.
#[repr(C)]
pub(super) struct ModuleDefinition {
    header: Header,
    reserved: [usize; 3],
    name: *const c_char,
    documentation: *const c_char,
    state_size: usize,
    methods: *const c_void,
    pub slots: *const c_void,
    collector: [usize; 2],
    free: Option<unsafe extern "C" fn(Object)>,
}

impl ModuleDefinition {
    pub(super) fn new(name: *const c_char) -> ModuleDefinition {
        ModuleDefinition {
            // A refcount that never reaches zero.
            header: Header { refcount: i32::MAX as isize / 2, kind: ptr::null_mut() },
            reserved: [0; 3],
            name,
            documentation: ptr::null(),
            state_size: 0,
            methods: ptr::null(),
            slots: ptr::null(),
            collector: [0; 2],
            free: None,
        }
    }
}

/// The handles whose objects Python has freed, which it may do on any thread.
static DEAD: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static HAS_DEAD: AtomicBool = AtomicBool::new(false);

fn bury(handle: usize) {
    DEAD.lock().unwrap_or_else(PoisonError::into_inner).push(handle);
    HAS_DEAD.store(true, Ordering::Release);
}

pub fn is_buried(handle: usize) -> bool {
    HAS_DEAD.load(Ordering::Acquire) && DEAD.lock().unwrap_or_else(PoisonError::into_inner).contains(&handle)
}

#[inline]
pub fn take_dead_handles() -> Option<Vec<usize>> {
    HAS_DEAD.load(Ordering::Acquire).then(|| {
        HAS_DEAD.store(false, Ordering::Relaxed);
        std::mem::take(&mut *DEAD.lock().unwrap_or_else(PoisonError::into_inner))
    })
}

pub(super) fn leaked_text(text: &str) -> *const c_char {
    CString::new(text).unwrap_or_default().into_raw()
}

/// The address of a method definition that is never freed, as Python requires.
fn method_definition(name: &str) -> usize {
    static DEFINITIONS: Mutex<Option<HashMap<String, usize>>> = Mutex::new(None);
    let mut definitions = DEFINITIONS.lock().unwrap_or_else(PoisonError::into_inner);
    *definitions.get_or_insert_default().entry(name.into()).or_insert_with(|| {
        let name = leaked_text(name);
        let definition = MethodDefinition { name, function: call, flags: FAST_CALL_WITH_KEYWORDS, documentation: name };
        Box::into_raw(Box::new(definition)).expose_provenance()
    })
}

/// What Python calls for every Catnip function.
unsafe extern "C" fn call(holder: Object, arguments: *const Py, positional: usize, keywords: Object) -> Object {
    // SAFETY: Python holds the GIL, and lends a tuple of names or null, and an argument for each position and name.
    // The holder is the one that `Gil::function` made.
    unsafe {
        assuming_gil(|gil| {
            let names = if keywords.is_null() { Vec::new() } else { gil.items(&gil.retain(keywords)) };
            let count = positional + names.len();
            let arguments = if count == 0 { &[] } else { slice::from_raw_parts(arguments, count) };
            callback::call(gil, *(gil.api.PyModule_GetState)(holder), arguments, &names)
                .map_or_else(|raised| gil.raise(raised), Py::into_raw)
        })
    }
}

impl Gil<'_> {
    /// Sets Python's current exception, and returns the null pointer that signals it.
    #[cold]
    pub(super) fn raise(self, Raised(exception): Raised) -> Object {
        // SAFETY: both are live.
        unsafe { (self.api.PyErr_SetObject)(self.type_of(&exception).raw(), exception.raw()) };
        ptr::null_mut()
    }

    /// A built-in function of `module`, which hands `handle` to [`callback::call`].
    pub fn function(self, name: &str, module: &Py, handle: usize) -> Result<Py, Raised> {
        unsafe extern "C" fn free(holder: Object) {
            // SAFETY: Python calls it with a holder, before it frees the state.
            bury(unsafe { *(api().PyModule_GetState)(holder) });
        }
        const STABLE_ABI: c_int = 3;
        // Python shows and pickles a function whose `self` is a module as a plain one, so a module holds the handle.
        static HOLDER: OnceLock<usize> = OnceLock::new();
        let holder = *HOLDER.get_or_init(|| {
            let plain = ModuleDefinition::new(c"catnip".as_ptr());
            let definition = ModuleDefinition { state_size: size_of::<usize>(), free: Some(free), ..plain };
            Box::into_raw(Box::new(definition)).expose_provenance()
        });
        let definition = ptr::with_exposed_provenance(method_definition(name));
        // SAFETY: both definitions last for ever, and the state has room for the handle.
        unsafe {
            let holder = self.own((self.api.PyModule_Create2)(ptr::with_exposed_provenance_mut(holder), STABLE_ABI))?;
            (self.api.PyModule_GetState)(holder.raw()).write(handle);
            self.own((self.api.PyCFunction_NewEx)(definition, holder.raw(), module.raw()))
        }
    }

    pub fn hook(self, hook: Hook, module: &Py) -> Result<Py, Raised> {
        unsafe extern "C" fn call(address: Object, arguments: *const Py, count: usize, _: Object) -> Object {
            // SAFETY: Python holds the GIL, and lends that many arguments. The `self` is the address of a hook.
            unsafe {
                assuming_gil(|gil| {
                    let address = gil.as_int(&gil.retain(address)).unwrap_or_default() as usize;
                    let hook = std::mem::transmute::<*const (), Hook>(ptr::with_exposed_provenance(address));
                    let numbers = Vec::from_iter((0..count).filter_map(|at| gil.as_int(&*arguments.add(at))));
                    gil.bool(hook(gil, &numbers)).into_raw()
                })
            }
        }
        let (name, flags) = (c"hook".as_ptr(), FAST_CALL_WITH_KEYWORDS);
        let definition = Box::into_raw(Box::new(MethodDefinition { name, function: call, flags, documentation: name }));
        let address = self.int((hook as *const ()).expose_provenance() as i64)?;
        // SAFETY: the definition lasts for ever.
        unsafe { self.own((self.api.PyCFunction_NewEx)(definition.cast(), address.raw(), module.raw())) }
    }

    /// The handle of what [`Gil::function`] made.
    pub fn function_handle(self, object: &Py) -> Option<usize> {
        let (api, raw) = (self.api, object.raw());
        // SAFETY: it is a built-in function, and only ours have that code, with a holder for their `self`.
        unsafe {
            let is_ours = (*raw).kind == api.PyCFunction_Type && (api.PyCFunction_GetFunction)(raw) == call as _;
            is_ours.then(|| *(api.PyModule_GetState)((api.PyCFunction_GetSelf)(raw)))
        }
    }

    pub fn capsule(self, handle: usize) -> Result<Py, Raised> {
        unsafe extern "C" fn free(capsule: Object) {
            // SAFETY: Python calls it with one of our capsules.
            bury(unsafe { (api().PyCapsule_GetPointer)(capsule, ptr::null()) }.addr() - 1);
        }
        // SAFETY: Python only keeps the pointer, which must not be null.
        unsafe { self.own((self.api.PyCapsule_New)(ptr::without_provenance_mut(handle + 1), ptr::null(), free)) }
    }

    pub fn capsule_handle(self, capsule: &Py) -> Result<usize, Raised> {
        // SAFETY: it checks the type.
        let pointer = unsafe { (self.api.PyCapsule_GetPointer)(capsule.raw(), ptr::null()) };
        pointer.addr().checked_sub(1).ok_or_else(|| self.raised())
    }
}

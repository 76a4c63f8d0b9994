//! Python on the program's large stacks.
//!
//! Up to 3.13, Python counts its nested calls, and any stack will do. From 3.14 on, it compares the stack pointer with
//! limits in its thread state, which it takes from the stack that the system gave the thread. The runtime reports each
//! change of stack, and each step of a deep recursion, and the limits follow. A crossing therefore has nothing to do.
#![expect(clippy::disallowed_types, reason = "the cell belongs to one thread, and holds no value of the program")]

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::{mem, ptr};

use catnipc_runtime::core::depth;
use catnipc_runtime::sys::stack::{self, PROVIDER_NAME, Provider};
use libloading::os::unix::Library;

use super::api::{Api, Object};

type ThreadState = *mut c_void;

/// How the limits are set. Neither way needs the GIL, since only the thread itself reads them.
enum Setter {
    Functions {
        set: unsafe extern "C" fn(ThreadState, usize, usize) -> c_int,
        reset: unsafe extern "C" fn(ThreadState),
    },
    /// Python 3.14.0 has no function that takes a stack, so its [`Limits`] are written.
    Fields { initialize: unsafe extern "C" fn(ThreadState) },
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Limits {
    top: usize,
    /// Below this, Python raises `RecursionError`.
    soft: usize,
    /// Below this, Python aborts.
    hard: usize,
}

/// Where [`Limits`] lie in a thread state of 3.14.0, on every 64-bit target.
const LIMITS_OFFSET: usize = 0x340;
/// The distances from the hard limit to the soft one that the builds of 3.14.0 have.
const MARGINS: [usize; 2] = [16 << 10, 32 << 10];

struct Functions {
    setter: Setter,
    attached_state: unsafe extern "C" fn() -> ThreadState,
    own_state: unsafe extern "C" fn() -> ThreadState,
    is_finalizing: unsafe extern "C" fn() -> c_int,
    ensure: unsafe extern "C" fn() -> c_int,
}

static FUNCTIONS: OnceLock<Functions> = OnceLock::new();

thread_local! {
    /// The limits of the thread's own stack, which are slow to find.
    static SYSTEM_LIMITS: Cell<Option<Limits>> = const { Cell::new(None) };
}

impl Functions {
    /// `None` for a Python that counts its calls.
    fn of(library: &Library, api: &Api) -> Option<Functions> {
        // SAFETY: each type is the one that Python's headers give to that symbol.
        unsafe {
            let set = library.get(b"PyUnstable_ThreadState_SetStackProtection\0");
            let setter = match (set, library.get(b"PyUnstable_ThreadState_ResetStackProtection\0")) {
                (Ok(set), Ok(reset)) => Setter::Functions { set: *set, reset: *reset },
                _ => Setter::Fields { initialize: *library.get(b"_Py_InitializeRecursionLimits\0").ok()? },
            };
            Some(Functions {
                setter,
                attached_state: *library.get(b"PyThreadState_GetUnchecked\0").ok()?,
                own_state: *library.get(b"PyGILState_GetThisThreadState\0").ok()?,
                is_finalizing: *library.get(b"Py_IsFinalizing\0").ok()?,
                ensure: api.PyGILState_Ensure,
            })
        }
    }

    fn thread_state(&self) -> Option<ThreadState> {
        // SAFETY: these may be called at any time, with or without the GIL.
        let state = unsafe {
            match (self.attached_state)() {
                // As Python ends, it frees the states of its daemon threads.
                state if state.is_null() && (self.is_finalizing)() == 0 => (self.own_state)(),
                state => state,
            }
        };
        (!state.is_null()).then_some(state)
    }
}

/// Has Python's limits follow the program's stacks from now on, if it has such limits. Returns whether it has.
pub(super) fn watch(library: &Library, api: &mut Api) -> bool {
    let Some(functions) = Functions::of(library, api) else { return false };
    FUNCTIONS.get_or_init(|| functions);
    api.PyGILState_Ensure = ensure;
    depth::watch_foreign_range(follow);
    true
}

/// `PyGILState_Ensure`, which may make a thread state whose limits are those of the thread's own stack.
unsafe extern "C" fn ensure() -> c_int {
    // SAFETY: the caller's contract is the same.
    let previous = unsafe { (FUNCTIONS.get().expect("`watch` has found them").ensure)() };
    depth::report_foreign_range();
    previous
}

fn follow(range: Option<Range<usize>>) {
    let Some((functions, state)) = FUNCTIONS.get().and_then(|it| Some((it, it.thread_state()?))) else { return };
    // SAFETY: the state is this thread's. A range is part of the stack that it runs on, and more than Python's least.
    unsafe {
        match (&functions.setter, range) {
            (Setter::Functions { set, .. }, Some(range)) => _ = set(state, range.start, range.len()),
            (Setter::Functions { reset, .. }, None) => reset(state),
            (&Setter::Fields { initialize }, range) => write_limits(state, initialize, range),
        }
    }
}

/// # Safety
/// `state` is this thread's, in Python 3.14.0, and `initialize` gives it the limits of the thread's own stack.
unsafe fn write_limits(state: ThreadState, initialize: unsafe extern "C" fn(ThreadState), range: Option<Range<usize>>) {
    // SAFETY: a thread state is larger than that offset, and nothing is written unless the limits are seen there.
    unsafe {
        let place = state.byte_add(LIMITS_OFFSET).cast::<Limits>();
        let system = SYSTEM_LIMITS.get().unwrap_or_else(|| {
            initialize(state);
            place.read()
        });
        SYSTEM_LIMITS.set(Some(system));
        let margin = system.soft.wrapping_sub(system.hard);
        if system.top > system.soft && MARGINS.contains(&margin) {
            let of = |Range { start, end }| Limits { top: end, soft: start + 2 * margin, hard: start + margin };
            place.write(range.map_or(system, of));
        }
    }
}

/// `Py_InitializeEx`, without signal handlers. It makes the first thread state and uses it at once, so there is no
/// moment in which to set its limits.
///
/// # Safety
/// Python has not started.
pub(super) unsafe fn start_python(library: &Library, api: &mut Api) {
    let has_limits = watch(library, api);
    // SAFETY: the caller vouches for it.
    let start = || unsafe { (api.Py_InitializeEx)(0) };
    if has_limits {
        stack::on_system_stack(start)
    } else {
        start()
    }
    depth::report_foreign_range();
}

/// Makes the programs that meet in one Python share each thread's large stack. `sys` has the first one's provider.
///
/// # Safety
/// This thread holds the GIL.
pub(super) unsafe fn share(library: &Library, api: &Api) -> Result<(), libloading::Error> {
    unsafe extern "C" fn keep(_: Object) {}
    let name = PROVIDER_NAME.as_ptr();
    // SAFETY: the types are those of the stable ABI. Only this function makes a capsule of that name, and the code of
    // a program is never unloaded.
    unsafe {
        let get = library.get::<unsafe extern "C" fn(*const c_char) -> Object>(b"PySys_GetObject\0")?;
        let set = library.get::<unsafe extern "C" fn(*const c_char, Object) -> c_int>(b"PySys_SetObject\0")?;
        let clear_error = library.get::<unsafe extern "C" fn()>(b"PyErr_Clear\0")?;
        let known = get(name);
        let offered = if known.is_null() { ptr::null_mut() } else { (api.PyCapsule_GetPointer)(known, name) };
        clear_error();
        let provider = stack::choose_provider(mem::transmute::<*mut c_void, Option<Provider>>(offered));
        let capsule = (api.PyCapsule_New)(provider as *mut c_void, name, keep);
        if capsule.is_null() || set(name, capsule) < 0 {
            // The next program will have stacks of its own.
            clear_error();
        }
        (api.Py_DecRef)(capsule);
    }
    Ok(())
}

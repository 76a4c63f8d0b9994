//! [`Gil`]: the proof that this thread may touch Python's objects.

use std::ffi::c_void;
use std::io;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

use catnipc_runtime::core::interrupt::alarm;
use catnipc_runtime::core::sync::cell::PerThread;

use super::api::{Api, api};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Free,
    Held,
    /// The GIL is held while Catnip code runs, which has no [`Gil`] token and may release it.
    Lent,
    /// Catnip code has released the GIL. This is Python's thread state, with which to take it again.
    Returned(NonNull<c_void>),
}

thread_local! {
    static STATE: PerThread<State> = const { PerThread::new(State::Free) };
}

static HAS_ENDED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub struct Gil<'a> {
    pub(super) api: &'static Api,
    scope: PhantomData<(&'a (), *const ())>,
}

#[inline]
pub(super) fn is_held() -> bool {
    STATE.get() == State::Held
}

/// Runs `work`, which must run no Python code, if this thread has the GIL already.
#[inline]
pub(super) fn if_at_hand<T>(work: impl FnOnce(Gil) -> T) -> Option<T> {
    matches!(STATE.get(), State::Held | State::Lent).then(|| work(Gil { api: api(), scope: PhantomData }))
}

/// Takes the GIL, which this thread does not have. Returns `false` once Python has ended.
#[inline(never)]
fn take() -> bool {
    let is_running = !HAS_ENDED.load(Ordering::Relaxed);
    if is_running {
        // SAFETY: Python is running. The state that it makes for an ND worker is kept, since making one is slow.
        unsafe {
            match NonNull::new((api().PyGILState_GetThisThreadState)()) {
                Some(thread) => (api().PyEval_RestoreThread)(thread),
                None => _ = (api().PyGILState_Ensure)(),
            }
        }
    }
    is_running
}

/// Runs `work` with the GIL, which it takes unless the thread has it. Returns `None` once Python has ended.
pub fn with_gil<T>(work: impl FnOnce(Gil) -> T) -> Option<T> {
    let is_taken = !matches!(STATE.get(), State::Held | State::Lent);
    if is_taken && !take() {
        return None;
    }
    // SAFETY: the GIL is held.
    let result = unsafe { assuming_gil(work) };
    if is_taken {
        // SAFETY: the GIL is still held, and nothing else on this thread counts on it.
        unsafe { (api().PyEval_SaveThread)() };
    }
    Some(result)
}

/// Like [`with_gil`], for a thread that has the program lock. The GIL stays lent to it afterwards, until it waits or its
/// time slice ends. Otherwise each item of a shared list could cost it a whole time slice of a busy thread.
#[inline(always)]
pub fn with_lasting_gil<T>(work: impl FnOnce(Gil) -> T) -> Option<T> {
    let outer = STATE.get();
    if !matches!(outer, State::Held | State::Lent) {
        take().then(|| STATE.set(State::Lent))?;
    }
    // SAFETY: the GIL is held.
    let result = unsafe { assuming_gil(work) };
    if outer != State::Held {
        alarm::set();
    }
    Some(result)
}

/// # Safety
/// This thread holds the GIL.
#[inline(always)]
pub(super) unsafe fn assuming_gil<T>(work: impl FnOnce(Gil) -> T) -> T {
    STATE.with(|state| {
        let outer = state.replace(State::Held);
        let result = work(Gil { api: api(), scope: PhantomData });
        state.set(outer);
        result
    })
}

/// Gives up the GIL if it is only lent: see [`Gil::lent`].
pub fn return_lent_gil() {
    if STATE.get() == State::Lent {
        alarm::cancel();
        // SAFETY: the GIL is held, and `lent` takes it again before any proof is used.
        STATE.set(State::Returned(unsafe { (api().PyEval_SaveThread)() }));
    }
}

pub fn end_time_slice() {
    alarm::cancel();
    return_lent_gil();
}

impl Gil<'_> {
    /// Runs `work`, which must not use this proof, and keeps the GIL until `work` is about to wait.
    /// Giving it up for every call would cost a short one a whole time slice of any busy thread.
    #[inline]
    pub fn lent<T>(self, work: impl FnOnce() -> T) -> T {
        self.lent_in_the_end(|lend| {
            lend();
            work()
        })
    }

    /// Runs `work`, which may use this proof until it calls its argument. The rest of it runs as in [`Gil::lent`].
    #[inline(always)]
    pub fn lent_in_the_end<T>(self, work: impl FnOnce(fn()) -> T) -> T {
        let result = work(|| STATE.set(State::Lent));
        if let State::Returned(thread) = STATE.replace(State::Held) {
            // SAFETY: the state is this thread's, which does not hold the GIL.
            unsafe { (self.api.PyEval_RestoreThread)(thread) };
        }
        result
    }

    /// Lets Python's other threads run during `work`, which must not use this proof.
    pub fn released<T>(self, work: impl FnOnce() -> T) -> T {
        self.lent(|| {
            return_lent_gil();
            work()
        })
    }
}

/// Forks as Python's `os.fork` does, so that the child has the GIL and none of the other threads.
pub fn guard_fork(fork: fn() -> io::Result<i32>) -> io::Result<i32> {
    // SAFETY: the GIL is held, and each process makes the call that is meant for it.
    let forked = with_gil(|Gil { api, .. }| unsafe {
        (api.PyOS_BeforeFork)();
        let child = fork();
        if matches!(child, Ok(0)) {
            (api.PyOS_AfterFork_Child)()
        } else {
            (api.PyOS_AfterFork_Parent)()
        }
        child
    });
    // The parent is about to wait for its workers.
    return_lent_gil();
    forked.unwrap_or_else(fork)
}

/// Ends the Python that [`super::load`] started.
pub fn finalize() {
    return_lent_gil();
    if !HAS_ENDED.swap(true, Ordering::Relaxed) {
        // SAFETY: Python is running. From here on, only a call from Python gets the GIL.
        unsafe {
            (api().PyGILState_Ensure)();
            (api().Py_FinalizeEx)();
        }
    }
}

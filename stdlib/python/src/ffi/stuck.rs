//! Entering Python in the copy of a process that a signal has caught in a step that cannot be interrupted.

use super::api::api;
use super::gil::{Gil, assuming_gil};

/// Runs `work` with the GIL, whether the step had kept it or released it. It never returns if another thread had it.
/// Only [`catnipc_runtime::host::termination`]'s copy calls it, which is thrown away whatever happens there.
pub fn interrupting(work: fn(Gil)) {
    // SAFETY: Python is running, and the thread then has the GIL. The step may have left an object half changed, so
    // this may crash, but only in the copy.
    unsafe {
        if (api().Py_IsInitialized)() != 0 {
            (api().PyGILState_Ensure)();
            assuming_gil(work);
        }
    }
}

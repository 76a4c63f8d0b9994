//! What a fork needs of the bridge, whether it makes a process worker or is one of Python's. `files.py` is the other
//! half.

use catnipc_runtime::Result;
use catnipc_runtime::core::serialize;
use catnipc_runtime::host::fork_hooks;

use super::ffi::{Gil, Hook};
use super::glue::{ask, glue};
use super::{apply, interpreter, lock_order};

pub fn share(gil: Gil) -> Result<()> {
    fork_hooks::flush_with(|| apply("flush_files", &[]).map(drop));
    fork_hooks::start_with(|| apply("inherit_files", &[]).map(drop));
    fork_hooks::end_with(|| apply("finish_files", &[]).map(drop));
    let hooks: [Hook; 2] = [before_fork, after_fork];
    let [before, after] = hooks.map(|hook| gil.hook(hook, &glue().module_name));
    ask(gil, "around_fork", [&before?, &after?])?;
    serialize::choose_key();
    ask(gil, "prepare_pickling", [&gil.bool(interpreter::is_embedded())])?;
    Ok(())
}

fn before_fork(gil: Gil, _: &[i64]) -> bool {
    gil.lent(|| lock_order::admit_python().lock_for_fork());
    true
}

fn after_fork(_: Gil, _: &[i64]) -> bool {
    lock_order::admit_python().unlock_after_fork();
    true
}

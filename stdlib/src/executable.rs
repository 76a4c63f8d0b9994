//! The entry point and the allocator of a compiled program.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, OsString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::slice;
use std::sync::atomic::{AtomicPtr, Ordering};

use catnipc_abi::metadata::Metadata;
use catnipc_python::extension;
use catnipc_runtime::Value;
use catnipc_runtime::core::program::{Executable, Program, program};
use catnipc_runtime::host::run;
use catnipc_runtime::protocol::constant;

use crate::linked;

#[cfg(not(feature = "visible-objects"))]
#[global_allocator]
static ALLOCATOR: catnipc_runtime::core::heap::Allocator = catnipc_runtime::core::heap::Allocator;

static GLOBALS: AtomicPtr<Value> = AtomicPtr::new(std::ptr::null_mut());

fn global(number: u32) -> Value {
    assert!(number < catnipc_runtime::core::program::program().metadata.global_count);
    // SAFETY: `catnip_main` stored the table, which has that many values, before it installed the program.
    unsafe { (*GLOBALS.load(Ordering::Relaxed).add(number as usize)).clone() }
}

fn set_global(number: u32, value: Value) {
    assert!(number < catnipc_runtime::core::program::program().metadata.global_count);
    // SAFETY: as in `global`. The old value is not released, since code may have borrowed it.
    unsafe { GLOBALS.load(Ordering::Relaxed).add(number as usize).write(value) }
}

/// What the generated `main` calls.
///
/// # Safety
/// `argc` and `argv` are those of `main`, and the compiler laid out `executable`.
#[unsafe(no_mangle)]
unsafe extern "C" fn catnip_main(argc: c_int, argv: *const *const c_char, executable: &Executable) -> c_int {
    // Rust's own start does the same for the `catnipc` command.
    catnipc_runtime::sys::descriptor::reserve_standard();
    // SAFETY: the caller vouches for the arguments and the tables, which only this thread uses at the start and the end.
    unsafe {
        let words = slice::from_raw_parts(argv, argc as usize).iter();
        install(executable, |_| words.map(|&word| OsStr::from_bytes(CStr::from_ptr(word).to_bytes()).into()).collect());
        let status = run::on_large_stack(|| {
            make_constants(executable);
            run::run_main(|| {
                let metadata = &program().metadata;
                slice::from_raw_parts_mut(executable.globals, metadata.global_count as usize).fill(Value::UNSET);
                slice::from_raw_parts_mut(executable.constants, metadata.constants.len()).fill(Value::UNSET);
            })
        });
        status.into()
    }
}

#[derive(Clone, Copy)]
struct Tables(&'static Executable);

// SAFETY: the tables are written only by a thread that holds the program lock exclusively.
unsafe impl Sync for Tables {}
// SAFETY: the tables are statics, which belong to no thread.
unsafe impl Send for Tables {}

/// What the generated `PyInit_NAME` calls. It passes on two registers that mean nothing, as `main` does its arguments.
///
/// # Safety
/// The compiler laid out `executable`.
#[unsafe(no_mangle)]
unsafe extern "C" fn catnip_python_init(_: c_int, _: usize, executable: &'static Executable) -> *mut c_void {
    catnipc_runtime::core::heap::become_guest();
    let tables = Tables(executable);
    // SAFETY: the caller vouches for the tables, and `define` runs each closure once, in this order.
    unsafe {
        extension::define(
            || install(executable, |metadata| Vec::from_iter(metadata.python_module.as_ref().map(OsString::from))),
            move || make_constants({ tables }.0),
        )
    }
}

/// Makes `executable` the program of this thread.
///
/// # Safety
/// The compiler laid it out.
unsafe fn install(executable: &Executable, arguments: impl FnOnce(&Metadata) -> Vec<OsString>) {
    // SAFETY: the metadata gives the length of each table, and the tables last as long as the process.
    unsafe {
        let metadata = Metadata::from_bytes(slice::from_raw_parts(executable.metadata, executable.metadata_len));
        let metadata = metadata.expect("the compiler embeds the runtime that reads its metadata");
        GLOBALS.store(executable.globals, Ordering::Relaxed);
        Program {
            library: linked::library(slice::from_raw_parts(executable.link_units.cast(), executable.link_unit_count)),
            arguments: arguments(&metadata),
            invoke: executable.invoke,
            global,
            set_global,
            entries: slice::from_raw_parts(executable.entries, metadata.functions.len()),
            metadata,
        }
        .install();
    }
}

/// # Safety
/// `executable` is installed, and none of its code has run.
unsafe fn make_constants(executable: &Executable) {
    for (at, value) in constant::all().into_iter().enumerate() {
        // SAFETY: the table has a place for each constant, which starts unset.
        unsafe { executable.constants.add(at).write(value) };
    }
}

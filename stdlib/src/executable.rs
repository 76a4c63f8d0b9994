//! The entry point and the allocator of a compiled program.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::slice;
use std::sync::atomic::{AtomicPtr, Ordering};

use catnipc_runtime::image::Image;
use catnipc_runtime::program::{Executable, Program};
use catnipc_runtime::{Value, run};

use crate::parts::linked;

#[cfg(not(feature = "visible-objects"))]
#[global_allocator]
static ALLOCATOR: catnipc_runtime::heap::Allocator<mimalloc::MiMalloc> =
    catnipc_runtime::heap::Allocator(mimalloc::MiMalloc);

static GLOBALS: AtomicPtr<Value> = AtomicPtr::new(std::ptr::null_mut());

fn global(number: u32) -> Value {
    assert!(number < catnipc_runtime::program::program().image.global_count);
    // SAFETY: `catnip_main` stored the table, which has that many values, before it installed the program.
    unsafe { (*GLOBALS.load(Ordering::Relaxed).add(number as usize)).clone() }
}

/// What the generated `main` calls.
///
/// # Safety
/// `argc` and `argv` are those of `main`, and the compiler laid out `executable`.
#[unsafe(no_mangle)]
unsafe extern "C" fn catnip_main(argc: c_int, argv: *const *const c_char, executable: &Executable) -> c_int {
    // SAFETY: the image gives the length of each table, and the tables last as long as the process.
    // The constants and the globals start as unset values, and only this thread uses them.
    unsafe {
        let image = Image::from_bytes(slice::from_raw_parts(executable.image, executable.image_len));
        let image = image.expect("the compiler embeds the runtime that reads its images");
        let (constants, globals) = (image.constants.len(), image.global_count as usize);
        let words = slice::from_raw_parts(argv, argc as usize).iter();
        GLOBALS.store(executable.globals, Ordering::Relaxed);
        Program {
            library: linked::library(slice::from_raw_parts(executable.parts.cast(), executable.part_count)),
            modules: slice::from_raw_parts(executable.modules, executable.module_count).to_vec(),
            arguments: words.map(|&word| CStr::from_ptr(word).to_string_lossy().into_owned()).collect(),
            invoke: executable.invoke,
            global,
            entries: slice::from_raw_parts(executable.entries, image.functions.len()),
            image,
        }
        .install();
        let status = run::on_large_stack(|| {
            for (at, constant) in catnipc_runtime::program::program().image.constants.iter().enumerate() {
                executable.constants.add(at).write(constant.to_value());
            }
            run::run_main(|| {
                slice::from_raw_parts_mut(executable.globals, globals).fill(Value::UNSET);
                slice::from_raw_parts_mut(executable.constants, constants).fill(Value::UNSET);
            })
        });
        status.into()
    }
}

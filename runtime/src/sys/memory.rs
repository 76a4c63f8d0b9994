//! What the system says of memory: how much there is, and which of it is constant.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::{ptr, slice};

/// Whether `address` is in the constant data of the executable or library that contains the runtime. What lies
/// there is the same in every fork of the process.
pub(crate) fn is_constant(address: usize) -> bool {
    static SEGMENTS: OnceLock<Vec<Range<usize>>> = OnceLock::new();
    let segments = SEGMENTS.get_or_init(|| {
        let mut segments = Vec::new();
        // SAFETY: the callback is given the type of data that it expects.
        unsafe { libc::dl_iterate_phdr(Some(find_constant_segments), ptr::from_mut(&mut segments).cast()) };
        segments
    });
    segments.iter().any(|segment| segment.contains(&address))
}

/// # Safety
/// `object` comes from `dl_iterate_phdr`, and `found` points to a `Vec<Range<usize>>`.
unsafe extern "C" fn find_constant_segments(object: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
    // SAFETY: the loader gives the number of program headers, and the caller vouches for the rest.
    let (base, headers, found) = unsafe {
        let headers = slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
        ((*object).dlpi_addr, headers, &mut *found.cast::<Vec<Range<usize>>>())
    };
    let extent = |header: &libc::Elf64_Phdr| {
        let start = (base + header.p_vaddr) as usize;
        start..start + header.p_memsz as usize
    };
    let own_code = (is_constant as *const ()).addr();
    if !headers.iter().any(|header| header.p_type == libc::PT_LOAD && extent(header).contains(&own_code)) {
        return 0;
    }
    // Constants that contain addresses are in the RELRO segment. Without one, they lie among the variables.
    let has_relro = headers.iter().any(|header| header.p_type == libc::PT_GNU_RELRO);
    let is_wanted = |header: &&libc::Elf64_Phdr| match header.p_type {
        libc::PT_LOAD => header.p_flags & libc::PF_W == 0 || !has_relro,
        other => other == libc::PT_GNU_RELRO,
    };
    found.extend(headers.iter().filter(is_wanted).map(extent));
    1
}

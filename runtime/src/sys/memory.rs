//! Memory and descriptors: how much there is, which memory is constant, and mappings that forks share.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::{io, slice};

/// The sizes of the process, in bytes.
struct Usage {
    mapped: usize,
    resident: usize,
    data: usize,
}

/// It does not allocate.
fn usage() -> Option<Usage> {
    let mut buffer = [0; 160];
    let length = File::open("/proc/self/statm").ok()?.read(&mut buffer).ok()?;
    // SAFETY: `sysconf` only reads system settings.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let field = |at| {
        let digits = buffer[..length].split(u8::is_ascii_whitespace).nth(at)?;
        Some(str::from_utf8(digits).ok()?.parse::<usize>().ok()? * page)
    };
    Some(Usage { mapped: field(0)?, resident: field(1)?, data: field(5)? })
}

pub(crate) fn resident_bytes() -> Option<usize> {
    usage().map(|usage| usage.resident)
}

fn limit(resource: libc::__rlimit_resource_t) -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is ours to write.
    unsafe { libc::getrlimit(resource, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
}

/// How many file descriptors the process may have.
pub(crate) fn descriptor_limit() -> usize {
    limit(libc::RLIMIT_NOFILE).unwrap_or(usize::MAX)
}

/// How many more bytes `ulimit -v` and `ulimit -d` let the process map, as of the first call; `None` if they set no
/// limit. It does not allocate.
pub(crate) fn address_space() -> Option<usize> {
    static BYTES: OnceLock<Option<usize>> = OnceLock::new();
    *BYTES.get_or_init(|| {
        let room = |resource, used: fn(Usage) -> usize| Some(limit(resource)?.saturating_sub(usage().map_or(0, used)));
        [room(libc::RLIMIT_AS, |it| it.mapped), room(libc::RLIMIT_DATA, |it| it.data)].into_iter().flatten().min()
    })
}

/// Stops `malloc` from reserving 64 MiB of address space for each thread.
pub(crate) fn share_one_malloc_arena() {
    // SAFETY: it only changes a setting.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
}

/// Returns the free pages of `malloc` to the system.
pub(crate) fn trim_malloc() {
    // SAFETY: it touches no block that is in use.
    unsafe { libc::malloc_trim(0) };
}

/// # Safety
/// `block` is allocated, and comes from `malloc`.
pub(crate) unsafe fn malloc_usable_size(block: *mut u8) -> usize {
    // SAFETY: the caller's contract is the same.
    unsafe { libc::malloc_usable_size(block.cast()) }
}

/// Whether a call has failed because the process, or the system, has no file descriptor left.
pub(crate) fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

/// Whether the system would grant a further mapping of `bytes`.
#[cold]
pub(crate) fn can_map(bytes: usize) -> bool {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: an anonymous mapping at an address of the system's choice touches nothing of ours.
    unsafe {
        let trial = libc::mmap(ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
        trial != libc::MAP_FAILED && libc::munmap(trial, bytes) == 0
    }
}

/// The memory of the machine, or of the container if that has less.
pub(crate) fn usable_bytes() -> usize {
    static BYTES: OnceLock<usize> = OnceLock::new();
    *BYTES.get_or_init(|| {
        // SAFETY: `sysconf` only reads system settings.
        let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let allowed = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok();
        allowed.and_then(|text| text.trim().parse().ok()).map_or(physical, |allowed| physical.min(allowed))
    })
}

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

/// A `T` that forks share with this process instead of copying it. It must hold no pointer.
pub(crate) struct SharedMemory<T>(NonNull<T>);

impl<T: Sync> SharedMemory<T> {
    pub fn new(contents: T) -> io::Result<SharedMemory<T>> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: an anonymous mapping at an address of the system's choice touches nothing of ours.
        let start = unsafe { libc::mmap(ptr::null_mut(), size_of::<T>(), access, flags, -1, 0) };
        let place = NonNull::new(start.cast::<T>()).filter(|_| start != libc::MAP_FAILED);
        let place = place.ok_or_else(io::Error::last_os_error)?;
        // SAFETY: the mapping is page-aligned, and as large as a `T`.
        unsafe { place.write(contents) };
        Ok(SharedMemory(place))
    }
}

impl<T> std::ops::Deref for SharedMemory<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: `new` wrote a `T`, which stays mapped until the drop, and which being `Sync` others may share.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Drop for SharedMemory<T> {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and no reference to it is left.
        unsafe { libc::munmap(self.0.as_ptr().cast(), size_of::<T>()) };
    }
}

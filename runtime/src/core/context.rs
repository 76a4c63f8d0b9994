//! The per-thread state that generated code reaches through its pinned register.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::offset_of;
use std::ptr;
use std::sync::atomic::AtomicI32;

use catnipc_abi::layout::{MAX_BLOCK_WORDS, word};

use crate::core::heap::Header;
use crate::core::sync::Pending;
use crate::{Error, Result};

/// The most values that optimised code can hand over to its generic twin.
pub const FRAME_STATE_WORDS: usize = 256;

#[repr(C)]
pub struct Context {
    /// Zeroes, which stand in for the object of a value that has none: its class is that of no value.
    no_object: [u64; 3],
    /// A function that starts below this address raises `RecursionError`.
    pub(crate) stack_limit: Cell<usize>,
    /// Where a call that preserves every register leaves its result.
    result: Cell<u64>,
    /// The loop at which optimised code is to resume; zero at all other times.
    resume: Cell<u64>,
    /// The thread's copy of [`crate::core::sync::floor`].
    pub(crate) floor: Cell<u64>,
    /// The table of what a reader has yet to add to the counts of shared objects.
    pub(crate) pending: Cell<*const Pending>,
    /// What marks a reader's own cells. Zero marks those of no reader.
    pub(crate) stamp: Cell<u32>,
    /// The flag of the shared cell that a reader has borrowed last, or null.
    pub(crate) last_borrow: Cell<*const AtomicI32>,
    /// The free cells of each size, in words.
    pub(crate) free: [Cell<*mut Header>; MAX_BLOCK_WORDS + 1],
    /// The strings of one ASCII character, which indexing and iteration give out.
    pub(crate) characters: [Cell<u64>; 128],
    /// Values on their way between a function's optimised code and its generic twin.
    pub(crate) transfer: [Cell<u64>; FRAME_STATE_WORDS],
    /// How many objects are being freed, one within the other.
    pub(crate) free_depth: Cell<u32>,
    /// Whether objects too deep to be freed at once are waiting.
    pub(crate) has_deferred: Cell<bool>,
}

impl Context {
    pub const STACK_LIMIT: i32 = offset_of!(Context, stack_limit) as i32;
    pub const RESULT: i32 = offset_of!(Context, result) as i32;
    pub const RESUME: i32 = offset_of!(Context, resume) as i32;
    pub const FLOOR: i32 = offset_of!(Context, floor) as i32;
    pub const PENDING: i32 = offset_of!(Context, pending) as i32;
    pub const FREE: i32 = offset_of!(Context, free) as i32;
    pub const CHARACTERS: i32 = offset_of!(Context, characters) as i32;
    pub const FRAME_STATE: i32 = offset_of!(Context, transfer) as i32;
}

thread_local! {
    static CONTEXT: Context = const {
        Context {
            no_object: [0; 3],
            stack_limit: Cell::new(0),
            result: Cell::new(0),
            resume: Cell::new(0),
            floor: Cell::new(0),
            pending: Cell::new(ptr::null()),
            stamp: Cell::new(0),
            last_borrow: Cell::new(ptr::null()),
            free: [const { Cell::new(ptr::null_mut()) }; MAX_BLOCK_WORDS + 1],
            characters: [const { Cell::new(word::UNSET) }; 128],
            transfer: [const { Cell::new(0) }; FRAME_STATE_WORDS],
            free_depth: Cell::new(0),
            has_deferred: Cell::new(false),
        }
    };
}

#[inline(always)]
pub(crate) fn context() -> &'static Context {
    // SAFETY: the context has no destructor, so it lasts as long as its thread, and it is not
    // `Sync`, so the reference cannot leave the thread.
    CONTEXT.with(|context| unsafe { &*ptr::from_ref(context) })
}

/// Raises `RecursionError` when the stack is nearly full. Whatever recurses on users' data calls it.
#[inline]
pub fn check_stack() -> Result<()> {
    let here = 0u8;
    if ptr::from_ref(&here).addr() < context().stack_limit.get() { Err(Error::stack_exhausted()) } else { Ok(()) }
}

//! The per-thread state that generated code reaches through its pinned register.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::offset_of;
use std::ptr;

use catnipc_abi::layout::{MAX_BLOCK_WORDS, word};

use crate::Result;
use crate::core::depth;
use crate::core::heap::{self, Header};
use crate::core::interrupt::Interrupts;
use crate::core::repr::positions::Indexed;
use crate::core::sync::DeferredRefcount;
use crate::sys::stack;

/// The most values in a frame state, which optimised code passes to its baseline version when it deoptimises.
pub const FRAME_STATE_WORDS: usize = 256;

/// The least room above the stack limit with which a call from foreign code starts.
const CALLBACK_BYTES: usize = 256 << 10;

#[repr(C)]
pub struct Context {
    /// Zeroes, which generated code reads as the header of a value that is not on the heap. No object has that type id.
    no_object: [u64; 3],
    /// The stack limit, which is its first word, and the requests that raise it.
    pub(crate) interrupts: Interrupts,
    /// Where a preserve-all stub leaves its result, and a staged call its closure.
    pub(crate) result: Cell<u64>,
    /// The loop at which on-stack replacement is to enter optimised code; zero at all other times.
    resume: Cell<u64>,
    /// The thread's copy of [`crate::core::sync::refcount_bias`].
    pub(crate) refcount_bias: Cell<u64>,
    /// The table of the thread's deferred refcount updates to shared objects.
    pub(crate) deferred_refcounts: Cell<*const DeferredRefcount>,
    /// The owner id of the cells that the thread makes under the shared lock. Zero marks a shared cell.
    pub(crate) owner_id: Cell<u32>,
    /// The address of the shared cell that the thread has borrowed last under the shared lock, or zero.
    pub(crate) last_borrow: Cell<usize>,
    /// The free list of blocks of each size, in words.
    pub(crate) free: [Cell<*mut Header>; MAX_BLOCK_WORDS + 1],
    /// The strings of one ASCII character, which indexing and iteration give out.
    pub(crate) characters: [Cell<u64>; 128],
    /// The positions of the characters of strings that have lately been indexed.
    pub(crate) indexed: [Indexed; Indexed::ENTRIES],
    /// The frame state on its way between a function's optimised code and its baseline version, or the
    /// parameters of a staged call.
    pub(crate) frame_state: [Cell<u64>; FRAME_STATE_WORDS],
    /// How many objects are being freed, one within the other.
    pub(crate) free_depth: Cell<u32>,
    /// Whether objects too deep to be freed at once are waiting.
    pub(crate) has_deferred: Cell<bool>,
}

impl Context {
    pub const STACK_LIMIT: i32 = offset_of!(Context, interrupts) as i32;
    pub const RESULT: i32 = offset_of!(Context, result) as i32;
    pub const RESUME: i32 = offset_of!(Context, resume) as i32;
    pub const REFCOUNT_BIAS: i32 = offset_of!(Context, refcount_bias) as i32;
    pub const DEFERRED_REFCOUNTS: i32 = offset_of!(Context, deferred_refcounts) as i32;
    pub const FREE: i32 = offset_of!(Context, free) as i32;
    pub const CHARACTERS: i32 = offset_of!(Context, characters) as i32;
    pub const INDEXED: i32 = offset_of!(Context, indexed) as i32;
    pub const FRAME_STATE: i32 = offset_of!(Context, frame_state) as i32;
}

thread_local! {
    static CONTEXT: Context = const {
        Context {
            no_object: [0; 3],
            interrupts: Interrupts::new(),
            result: Cell::new(0),
            resume: Cell::new(0),
            refcount_bias: Cell::new(0),
            deferred_refcounts: Cell::new(ptr::null()),
            owner_id: Cell::new(0),
            last_borrow: Cell::new(0),
            free: [const { Cell::new(ptr::null_mut()) }; MAX_BLOCK_WORDS + 1],
            characters: [const { Cell::new(word::UNSET) }; 128],
            indexed: [const { Indexed::new() }; _],
            frame_state: [const { Cell::new(0) }; FRAME_STATE_WORDS],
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

/// Runs `work` on this thread, on a stack deep enough for a million nested calls, unless it is on one already.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    let outer_limit = context().interrupts.true_stack_limit();
    // Foreign code that calls back from near the limit gets a step for that call only. If the step lasted, so would
    // the room that comes with it, and a recursion of that code would never reach its own limit.
    if stack::is_above(outer_limit + CALLBACK_BYTES) || depth::are_callbacks_too_deep() && stack::is_above(0) {
        let result = depth::as_callback(work);
        // A caller further out may forget the steps that `work` has taken.
        if context().interrupts.true_stack_limit() != outer_limit {
            context().interrupts.set_stack_limit(outer_limit);
        }
        return result;
    }
    let stepped = || {
        depth::take_step();
        work()
    };
    let result = stack::enter(stepped, depth::report_foreign_range);
    context().interrupts.set_stack_limit(outer_limit);
    result.unwrap_or_else(|| heap::out_of_memory()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Raises `RecursionError` when the stack is nearly full. Whatever recurses on users' data calls it.
#[inline]
pub fn check_stack() -> Result<()> {
    let here = 0u8;
    let limit = context().interrupts.true_stack_limit();
    if ptr::from_ref(&here).addr() < limit { depth::deepen() } else { Ok(()) }
}

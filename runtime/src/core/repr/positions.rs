//! Where the characters of a long string that is not ASCII start.
//!
//! Such a string first gets the position of one character in `STRIDE`. Once it has been indexed so often that a
//! position for every character costs little more, it gets those, and generated code finds them through the context.

use std::cell::{Cell, RefCell};
use std::mem::{ManuallyDrop, offset_of};

use foldhash::HashMap;

use crate::Text;
use crate::core::context::context;

pub(super) const STRIDE: usize = 32;
/// A string gets all its positions once it has had a lookup for this many characters.
const CHARACTERS_PER_LOOKUP: usize = 16;

#[derive(Default)]
struct Positions {
    sparse: Vec<u32>,
    /// Those of all the characters that the string had when they were found, and then that of its end.
    dense: Vec<u32>,
    lookups: usize,
}

thread_local! {
    /// By the string's address.
    static POSITIONS: ManuallyDrop<RefCell<HashMap<usize, Positions>>> = ManuallyDrop::default();
}

/// An entry of the context's direct-mapped cache of dense positions.
#[repr(C)]
pub struct Indexed {
    string: Cell<usize>,
    positions: Cell<usize>,
    count: Cell<usize>,
}

impl Indexed {
    pub const ENTRIES: usize = 16;
    /// The top bits of a string's address times this are the number of its entry.
    pub const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    pub const SHIFT: u32 = u64::BITS - Indexed::ENTRIES.ilog2();
    pub const STRING: i32 = offset_of!(Indexed, string) as i32;
    pub const POSITIONS: i32 = offset_of!(Indexed, positions) as i32;
    pub const COUNT: i32 = offset_of!(Indexed, count) as i32;

    pub(crate) const fn new() -> Indexed {
        Indexed { string: Cell::new(0), positions: Cell::new(0), count: Cell::new(0) }
    }

    fn of(address: usize) -> &'static Indexed {
        &context().indexed[((address as u64).wrapping_mul(Indexed::MULTIPLIER) >> Indexed::SHIFT) as usize]
    }
}

/// Where the character at `index` starts, among the `count` of the string at `address`.
pub(super) fn find(address: usize, text: &Text, count: usize, index: usize) -> usize {
    POSITIONS.with(|table| {
        let mut table = table.borrow_mut();
        // Appending leaves earlier positions true, so they are only ever extended.
        let Positions { sparse, dense, lookups } = table.entry(address).or_default();
        *lookups += 1;
        let missing = count + 1 - dense.len();
        if missing > 0 && *lookups * CHARACTERS_PER_LOOKUP >= missing && dense.try_reserve(missing).is_ok() {
            let last = dense.pop().unwrap_or(0) as usize;
            let further = text[last..].code_point_indices().map(|(at, _)| last + at);
            dense.extend(further.chain([text.len()]).map(|at| at as u32));
            *lookups = 0;
        }
        if let Some(&position) = dense.get(index) {
            let entry = Indexed::of(address);
            entry.string.set(address);
            entry.positions.set(dense.as_ptr().expose_provenance());
            entry.count.set(dense.len());
            return position as usize;
        }
        let stride = index / STRIDE;
        if stride >= sparse.len() {
            let last = sparse.pop().unwrap_or(0) as usize;
            let further = text[last..].code_point_indices().step_by(STRIDE).take(stride + 1 - sparse.len());
            sparse.extend(further.map(|(at, _)| (last + at) as u32));
        }
        let start = sparse[stride] as usize;
        start + text[start..].offset_after(index % STRIDE)
    })
}

pub(crate) fn forget(address: usize) {
    Indexed::of(address).string.set(0);
    POSITIONS.with(|table| table.borrow_mut().remove(&address));
}

pub(crate) fn forget_all() {
    POSITIONS.with(|table| {
        if !table.borrow().is_empty() {
            context().indexed.iter().for_each(|entry| entry.string.set(0));
            table.borrow_mut().clear();
        }
    });
}

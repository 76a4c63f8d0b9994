//! Keeps the copies of Python's large strings, bytes, tuples and frozen sets for as long as Python holds the originals.
//!
//! A value holds its twin, and not the other way round. So the copy that `box.text[i]` makes would be freed at once, and
//! made again for the next index.

use std::sync::atomic::{AtomicBool, Ordering};

use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::types::bytes;
use catnipc_runtime::types::set::Set;
use catnipc_runtime::{Value, View, program_local};
use foldhash::HashSet;

use super::ffi::{Gil, Py};
use super::twins;

/// Sizes count words. A smaller value is copied in about the time of a few crossings.
const LEAST_SIZE: usize = 64;
/// The memory of a value of this size is worth giving back at once.
const HUGE: usize = 1 << 17;
const MOST_WATCHED: usize = 8;
const MOST_SEEN: usize = 1 << 20;
/// How many levels of tuples are measured.
const DEPTH: usize = 3;

struct Entry {
    value: Value,
    size: usize,
    /// Whether it holds only numbers and text, so that nothing can tell when it is freed.
    is_plain: bool,
}

#[derive(Default)]
struct Retained {
    /// The addresses of the objects that have been copied once. Most are never read again.
    seen: HashSet<usize>,
    /// The latest that are huge or not plain. Each is released as soon as Python drops it.
    watched: Vec<Entry>,
    /// Plain ones. Those that Python has dropped are released once the sum of the sizes has doubled.
    others: Vec<Entry>,
    size_of_others: usize,
    size_after_sweep: usize,
}

program_local! {
    static RETAINED: SharedRefCell<Retained> = {
        release_at_exit(|| drop(RETAINED.take()));
        SharedRefCell::default()
    };
}

/// Spares each crossing a look at the table.
static IS_WATCHING: AtomicBool = AtomicBool::new(false);
static HAS_COLLECTED: AtomicBool = AtomicBool::new(false);

/// The size of a value, and whether it is plain.
fn measure(value: &Value, depth: usize) -> (usize, bool) {
    let add = |(size, is_plain): (usize, bool), item: &Value| {
        let (more, is_item_plain) = measure(item, depth - 1);
        (size + more, is_plain && is_item_plain)
    };
    match value.view() {
        View::None | View::Bool(_) | View::Int(_) | View::Big(_) | View::Float(_) => (1, true),
        View::Str(string) => (1 + string.as_text().len() / size_of::<Value>(), true),
        View::Tuple(items) if depth > 0 => items.iter().fold((1, true), add),
        _ if let Some(data) = bytes::as_bytes(value) => (1 + data.len() / size_of::<Value>(), true),
        _ if let Some(set) = value.downcast::<Set>().filter(|set| depth > 0 && set.is_frozen()) => {
            set.iter().fold((1, true), |sum, item| add(sum, &item))
        }
        _ => (1, false),
    }
}

/// Records that `value`, or its base, has just been copied from its twin, which Python goes on holding.
pub fn note_copy(gil: Gil, value: &Value, twin: &Py) {
    let (size, is_plain) = measure(value.plain(), DEPTH);
    if size < LEAST_SIZE {
        return;
    }
    let entry = Entry { value: value.clone(), size, is_plain: is_plain && value.plain().is(value) };
    // Values are dropped only once the table is free again.
    let _released = RETAINED.with_borrow_mut(|retained| {
        if retained.seen.len() >= MOST_SEEN {
            retained.seen.clear();
        }
        if retained.seen.insert(twin.address()) { vec![entry] } else { retained.add(gil, entry) }
    });
}

impl Retained {
    /// Returns the entries that it has no more room for.
    fn add(&mut self, gil: Gil, mut entry: Entry) -> Vec<Entry> {
        if !entry.is_plain || entry.size >= HUGE {
            IS_WATCHING.store(true, Ordering::Relaxed);
            self.watched.push(entry);
            if self.watched.len() <= MOST_WATCHED {
                return Vec::new();
            }
            entry = self.watched.remove(0);
        }
        if !entry.is_plain {
            return vec![entry];
        }
        self.size_of_others += entry.size;
        self.others.push(entry);
        if self.size_of_others < HUGE.max(2 * self.size_after_sweep) {
            return Vec::new();
        }
        let dead = self.others.extract_if(.., |entry| !twins::is_held_by_python(gil, &entry.value)).collect();
        self.size_of_others = self.others.iter().map(|entry| entry.size).sum();
        self.size_after_sweep = self.size_of_others;
        dead
    }
}

/// A value that is not plain may be part of a cycle, so it is released after each collection, in time for the next.
pub fn note_collection() {
    HAS_COLLECTED.store(true, Ordering::Relaxed);
}

/// Releases the watched values whose twins Python has dropped.
#[inline]
pub fn release_dead(gil: Gil) {
    if IS_WATCHING.load(Ordering::Relaxed) {
        release_watched(gil);
    }
}

fn release_watched(gil: Gil) {
    let has_collected = HAS_COLLECTED.swap(false, Ordering::Relaxed);
    let is_due = |entry: &mut Entry| has_collected && !entry.is_plain || !twins::is_held_by_python(gil, &entry.value);
    let _released: Vec<Entry> = RETAINED.with_borrow_mut(|Retained { watched, .. }| {
        let released = watched.extract_if(.., is_due).collect();
        IS_WATCHING.store(!watched.is_empty(), Ordering::Relaxed);
        released
    });
}

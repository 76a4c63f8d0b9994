//! Gives a container its contents back once Python has let go of its twin, so that the program's loops are fast again.
//!
//! What the container holds stays in Python, so this costs no more than its length. The container may then move again at
//! once, so it waits until its forwarded uses have cost as much. Optimised code cannot forward, and asks sooner.

use std::time::{Duration, Instant};

use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::set::Set;
use catnipc_runtime::{List, Result, Value, program_local};
use foldhash::{HashMap, HashSet};

use super::ffi::{Exact, Gil, Py};
use super::moving::Container;
use super::to_catnip::{self, Owner};
use super::twins;

/// How much can be taken back for the cost of forwarding one use.
const ITEMS_PER_USE: usize = 4;
const BYTES_PER_USE: usize = 256;

/// A list that is shorter than this can move to and fro at each crossing.
const LONG_LIST: usize = 64;
/// A few times the cost of moving an item there and back.
const LEAST_STAY_PER_ITEM: Duration = Duration::from_nanos(100);
const MOST_REMEMBERED: usize = 4096;

/// Finds the long lists that would spend most of their time moving, if optimised code could always have them.
#[derive(Default)]
struct History {
    /// By its word, how long a list that was reclaimed must stay for that to have paid.
    stays: HashMap<u64, Instant>,
    /// The addresses of the twins of those that have not stayed so long.
    restless: HashSet<usize>,
}

impl History {
    fn add_restless(&mut self, twin: &Py) {
        if self.restless.len() >= MOST_REMEMBERED {
            self.restless.clear();
        }
        self.restless.insert(twin.address());
    }

    fn add_stay(&mut self, list: &Value, len: usize) {
        if self.stays.len() >= MOST_REMEMBERED {
            self.stays.clear();
        }
        self.stays.insert(list.word(), Instant::now() + LEAST_STAY_PER_ITEM.saturating_mul(len as u32));
    }
}

program_local! {
    static HISTORY: SharedRefCell<History> = SharedRefCell::default();
}

/// Records that a list is moving to `twin`.
#[inline]
pub fn note_move(value: &Value, list: &List, twin: &Py) {
    if list.stored_len() < LONG_LIST {
        return;
    }
    let mut history = HISTORY.borrow_mut();
    history.restless.remove(&twin.address());
    if history.stays.remove(&value.word()).is_some_and(|end| Instant::now() < end) {
        history.add_restless(twin);
    }
}

/// Takes back the items of a list for optimised code, unless that could run user code or is unlikely to pay.
pub fn reclaim(gil: Gil, value: &Value) -> Result<()> {
    let twin = twins::object_at(gil, value.word())?;
    let len = gil.len(&twin)?;
    let is_long = len >= LONG_LIST;
    if gil.references(&twin) != 2 || is_long && HISTORY.borrow().restless.contains(&twin.address()) {
        return Ok(());
    }
    if !gil.items(&twin).iter().all(|item| converts_quietly(gil, item)) {
        // The next guard must not search a long one again.
        is_long.then(|| HISTORY.borrow_mut().add_restless(&twin));
    } else if take_back(gil, value, twin)? && is_long {
        HISTORY.borrow_mut().add_stay(value, len);
    }
    Ok(())
}

/// Whether converting an object runs no Python code.
fn converts_quietly(gil: Gil, object: &Py) -> bool {
    let is_quiet = |object: &Py| match gil.exact(object) {
        Exact::Int => gil.as_int(object).is_some(),
        Exact::Tuple | Exact::Other => twins::value_of(gil, object).is_some(),
        _ => true,
    };
    is_quiet(object) || gil.exact(object) == Exact::Tuple && gil.items(object).iter().all(is_quiet)
}

/// Takes back the contents of the container that has this word, if its `uses` have cost as much. Nothing else holds its
/// twin.
#[inline(never)]
pub fn take_back_if_due(gil: Gil, word: u64, uses: usize) -> Result<bool> {
    let twin = twins::object_at(gil, word)?;
    let Some(value) = twins::value_at(word) else { return Ok(false) };
    let per_use =
        if matches!(Container::of(&value), Some(Container::Bytes(_))) { BYTES_PER_USE } else { ITEMS_PER_USE };
    if uses.saturating_mul(per_use) < gil.len(&twin)? {
        return Ok(false);
    }
    twins::forget_uses(word);
    take_back(gil, &value, twin)
}

/// Returns whether it has.
fn take_back(gil: Gil, value: &Value, twin: Py) -> Result<bool> {
    let Some(container) = Container::of(value) else { return Ok(false) };
    let (parts, key_stride) = match container {
        Container::Dict(_) if gil.exact(&twin) != Exact::Dict => return Ok(false),
        Container::Dict(_) => (gil.items(&twin), Some(2)),
        Container::Set(_) => (gil.items(&gil.to_tuple(&twin)?), Some(1)),
        Container::List(_) | Container::Bytes(_) => (gil.items(&twin), None),
    };
    if key_stride.is_some_and(|stride| !parts.iter().step_by(stride).all(|key| is_plain_key(gil, key))) {
        return Ok(false);
    }
    let values = to_catnip::all(gil, &parts, Owner::Dying)?;
    // A conversion may have run a finaliser, which could reach the container.
    let is_unchanged = matches!(container, Container::Set(_) | Container::Bytes(_)) || gil.has_items(&twin, &parts);
    if !is_unchanged || gil.references(&twin) != 2 {
        return Ok(false);
    }
    match container {
        Container::List(list) => list.stop_forwarding(values.into_iter().collect()),
        Container::Dict(dict) => {
            let mut values = values.into_iter();
            dict.stop_forwarding(Dict::from_pairs(std::iter::from_fn(|| values.next().zip(values.next())))?);
        }
        Container::Set(set) => set.stop_forwarding(Set::of(&values.into(), false)?),
        Container::Bytes(array) => array.stop_forwarding(gil.buffer(&twin)?.as_ref().to_vec()),
    }
    // The twin is freed here and now, since the containers within it count as Python's for as long as it lasts.
    twins::remove(value);
    Ok(true)
}

/// Whether both sides tell a key from the same others, with no user code. Python tells one NaN from another.
fn is_plain_key(gil: Gil, key: &Py) -> bool {
    let is_scalar = |key: &Py| match gil.exact(key) {
        Exact::None | Exact::Bool(_) | Exact::Int | Exact::Str | Exact::Bytes => true,
        _ => gil.as_float(key).is_some_and(|x| !x.is_nan()),
    };
    is_scalar(key) || gil.exact(key) == Exact::Tuple && gil.items(key).iter().all(is_scalar)
}

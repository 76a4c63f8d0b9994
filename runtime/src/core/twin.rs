//! Twins: the one Python object that stands for a value, for as long as either side holds it.
//!
//! A list, a dict, a set or a byte array that has a twin keeps nothing itself. Its contents are in the twin, and it
//! *forwards* each use there. The bridge has the table of twins, and the runtime reaches it through [`Bridge`].

use std::ops::Range;
use std::sync::OnceLock;

use catnipc_abi::layout::{TypeId, flag};

use crate::core::heap::Header;
use crate::core::{interrupt, sync};
use crate::{Result, Value};

/// How a twin depends on its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Tie {
    /// It needs nothing of the value: it is an equal object, or has the contents.
    Independent,
    /// It is a proxy, so the value must last as long as it does.
    Proxy,
}

/// What the runtime asks of the bridge. The caller has the exclusive lock.
pub trait Bridge: Sync {
    /// Gives up the twin of a value to which nothing on this side refers. The value is freed unless it is still tied.
    fn abandon(&self, value: &Value);

    /// Tells that the collector has run. It has left the cycles that pass through Python.
    fn note_collection(&self);

    /// Counts `uses` of a container, and returns whether it still forwards. One that Python no longer holds takes its
    /// contents back, once the uses have cost as much as that does. A count of zero never has that effect.
    fn count_uses(&self, container: Forwarded, uses: usize) -> bool;

    /// Has a list take its items back now, if that is worth it. It runs no user code.
    fn reclaim(&self, list: &Value);

    fn len(&self, container: Forwarded) -> Result<usize>;

    /// The item at an index of a list, or under a key of a dict.
    fn get(&self, container: Forwarded, key: &Value) -> Result<Option<Value>>;

    /// `container[key] = item`.
    fn set(&self, container: Forwarded, key: &Value, item: &Value) -> Result<()>;

    fn append(&self, container: Forwarded, item: &Value) -> Result<()>;

    /// `container[range] = items`.
    fn splice(&self, container: Forwarded, range: Range<usize>, items: &Value) -> Result<()>;

    fn contains(&self, container: Forwarded, item: &Value) -> Result<bool>;

    /// The items of a set, those of a list within `range`, or each key of a dict and then its value.
    fn contents(&self, container: Forwarded, range: Range<usize>) -> Result<Vec<Value>>;

    /// The bytes of a byte array, whose length is fixed for as long as the result lasts.
    fn bytes(&self, container: Forwarded) -> Result<Box<dyn AsRef<[u8]>>>;

    /// Calls a method of the twin.
    fn call(&self, container: Forwarded, method: &'static str, arguments: &[&Value]) -> Result<Value>;
}

static BRIDGE: OnceLock<&'static dyn Bridge> = OnceLock::new();

/// It is called before the first [`tie`].
pub fn install(bridge: &'static dyn Bridge) {
    BRIDGE.get_or_init(|| bridge);
}

pub(crate) fn bridge() -> &'static dyn Bridge {
    *BRIDGE.get().expect("only the bridge makes twins")
}

pub(crate) fn note_collection() {
    BRIDGE.get().filter(|_| !sync::has_shared_lock()).inspect(|bridge| bridge.note_collection());
}

pub(crate) fn has_bridge() -> bool {
    BRIDGE.get().is_some()
}

/// Records that a value on the heap has a twin.
#[inline]
pub fn tie(value: &Value, tie: Tie) {
    if let Some(header) = value.header().filter(|header| !header.has_flag(flag::TWINNED)) {
        header.write_barrier();
        header.flip_flag(if tie == Tie::Proxy { flag::TWINNED | flag::PROXIED } else { flag::TWINNED });
    }
}

#[inline]
pub fn has_proxy(value: &Value) -> bool {
    value.type_id() != TypeId::STR && value.header().is_some_and(|header| header.has_flag(flag::PROXIED))
}

#[inline]
pub fn untie(value: &Value) {
    if let Some(header) = value.header() {
        let flags = if value.type_id() == TypeId::STR { flag::TWINNED } else { flag::TWINNED | flag::PROXIED };
        header.write_barrier();
        header.flip_flag(header.flags() & flags);
    }
}

/// Lets the bridge decide on an object whose refcount has reached zero, and returns whether it stays alive. One that
/// does has no count while only its proxy refers to it.
#[cold]
pub(crate) fn survives(object: &Header) -> bool {
    let value = std::mem::ManuallyDrop::new(Value::retaining(object));
    bridge().abandon(&value);
    object.refcount.set(object.refcount.get() - 1);
    object.has_flag(flag::TWINNED)
}

/// What optimised code tries before it gives up on a value that is not the list that it expects.
pub(crate) fn reclaim(value: &Value) {
    if value.type_id() == TypeId::LIST_FORWARDED && !sync::has_shared_lock() {
        bridge().reclaim(value);
    }
}

/// Marks a new string as the copy of one of Python's. Short strings have no twins, so it has lost its identity.
#[inline]
pub fn mark_copied(string: &Value) {
    if let Some(header) = string.header().filter(|_| string.type_id() == TypeId::STR) {
        header.set_flag(flag::COPIED);
    }
}

/// `left is right`, in a program that meets Python. A string that was copied from there is any string that it equals.
pub(crate) fn is_same(left: &Value, right: &Value) -> bool {
    let is_copy = |value: &Value| value.header().is_some_and(|header| header.has_flag(flag::COPIED));
    match (left.as_text(), right.as_text()) {
        (Some(first), Some(second)) if is_copy(left) || is_copy(right) => first == second,
        _ => left.is(right),
    }
}

/// A container whose contents are in its twin. This is the word of its value.
#[derive(Clone, Copy)]
pub struct Forwarded(pub u64);

impl Forwarded {
    /// Takes the exclusive lock, and counts `uses`. Returns `None` if the container has its contents back.
    #[cold]
    #[inline(never)]
    pub(crate) fn after_uses(word: u64, uses: usize) -> Option<Forwarded> {
        sync::exclusive();
        Some(Forwarded(word)).filter(|&container| bridge().count_uses(container, uses))
    }

    #[inline(never)]
    pub(crate) fn len(self) -> usize {
        or_raise_later(bridge().len(self))
    }

    #[inline(never)]
    pub(crate) fn contents(self, range: Range<usize>) -> Vec<Value> {
        or_raise_later(bridge().contents(self, range))
    }

    #[inline(never)]
    pub fn call(self, method: &'static str, arguments: &[&Value]) -> Result<Value> {
        bridge().call(self, method, arguments)
    }

    /// Calls a method for an operation that cannot fail.
    #[inline(never)]
    pub(crate) fn run(self, method: &'static str, arguments: &[&Value]) -> Value {
        or_raise_later(self.call(method, arguments))
    }

    /// Calls a method that takes an item out, unless the container is empty.
    #[inline(never)]
    pub(crate) fn take_one(self, method: &'static str) -> Option<Value> {
        or_raise_later((self.len() > 0).then(|| self.call(method, &[])).transpose())
    }
}

/// A value that serves for now, if an operation that cannot fail on this side has failed in Python. That takes a signal
/// or a lack of memory. The error is raised at the next poll.
pub fn or_raise_later<T: Default>(outcome: Result<T>) -> T {
    outcome.unwrap_or_else(|error| {
        interrupt::raise_later(error);
        T::default()
    })
}

/// The whole of a container, for [`Bridge::contents`].
pub const ALL: Range<usize> = 0..isize::MAX as usize;

/// The uses that count for reading a whole container.
pub(crate) const EVERY_ITEM: usize = usize::MAX;

//! The table of twins: the one Python object of a value, and the one value of a Python object.
//!
//! A value holds its twin. A *proxy* is a twin that needs its value too, and a count each way would keep both for ever.
//! So when the program drops such a value, it stays allocated with no count, and holds the proxy only weakly. It is freed
//! when the proxy is, and holds the proxy again if it comes back.
//!
//! No value is made or dropped while the table is borrowed, since that may free one that has a twin.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;

use catnipc_runtime::core::heap;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::core::twin::{self, Tie};
use catnipc_runtime::{Object, Result, Trace, Value, program_local};
use foldhash::HashMap;

use super::ffi::{Gil, Py};
use super::object::PythonObject;
use super::{handles, lock_order};

/// An uncounted reference to a value that has a twin. It is dropped when the value loses that.
pub struct Tied(u64);

impl Tied {
    #[inline]
    pub fn value(&self) -> Value {
        // SAFETY: a value with a twin is not freed before `remove` has run. Only the clone is owned here.
        Value::clone(&ManuallyDrop::new(unsafe { Value::from_word(self.0) }))
    }
}

struct Twin {
    address: usize,
    /// `None` while only Python holds a proxy.
    object: Option<Py>,
    proxy: Option<Proxy>,
    /// How often a container has forwarded a use.
    uses: usize,
}

struct Proxy {
    handle: usize,
    weak: Py,
}

#[derive(Default)]
struct Table {
    /// By the word of the value.
    twins: HashMap<u64, Twin>,
    /// By the address of the object. That of a proxy may be out of date for a moment, once the proxy is freed.
    values: HashMap<usize, Tied>,
    proxies: usize,
}

program_local! {
    static TABLE: SharedRefCell<Table> = SharedRefCell::default();
}

/// Whether an object leads back to the value whose twin it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    BothWays,
    /// The object may be the twin of other values too.
    ToPython,
}

#[inline]
fn insert(value: &Value, object: Py, proxy: Option<Proxy>, link: Link) {
    twin::tie(value, if proxy.is_some() { Tie::Proxy } else { Tie::Independent });
    let address = object.address();
    TABLE.with_borrow_mut(|table| {
        table.proxies += usize::from(proxy.is_some());
        table.twins.insert(value.word(), Twin { address, object: Some(object), proxy, uses: 0 });
        if link == Link::BothWays {
            table.values.insert(address, Tied(value.word()));
        }
    });
}

/// Makes `object`, which does not refer to `value`, its twin. A value that is not on the heap needs none.
#[inline]
pub fn add(gil: Gil, value: &Value, object: &Py, link: Link) {
    if value.type_id() != catnipc_abi::layout::TypeId::FREE && !value.has_twin() {
        insert(value, gil.share(object), None, link);
    }
}

/// The twin of `value`, which `make` builds if there is none. If what it builds keeps the handle, that is a proxy.
pub fn find_or_make(gil: Gil, value: &Value, make: impl FnOnce(usize) -> Result<Py>) -> Result<Py> {
    if let Some(object) = object_of(gil, value) {
        return Ok(object);
    }
    heap::note_foreign_growth();
    let handle = handles::add(value.clone());
    let object = make(handle)?;
    if !handles::is_kept(handle, value) {
        // What Python holds too, such as a class or a cached pattern, has its own way back.
        add(gil, value, &object, if gil.references(&object) == 1 { Link::BothWays } else { Link::ToPython });
    } else if !value.has_twin()
        && value.type_id() != catnipc_abi::layout::TypeId::FREE
        && let Ok(weak) = gil.weak_reference(&object)
    {
        insert(value, gil.share(&object), Some(Proxy { handle, weak }), Link::BothWays);
        handles::give_to_twin(handle, Tied(value.word()));
    }
    Ok(object)
}

#[inline]
pub fn object_of(gil: Gil, value: &Value) -> Option<Py> {
    value.has_twin().then(|| held_at(gil, value.word()).or_else(|| revive(gil, value)))?
}

/// The twin of the value that has this word, which is not a proxy. It fails once Python has begun to end.
#[inline]
pub fn object_at(gil: Gil, word: u64) -> Result<Py> {
    held_at(gil, word).ok_or_else(lock_order::ended)
}

#[inline]
fn held_at(gil: Gil, word: u64) -> Option<Py> {
    TABLE.with_borrow(|table| Some(gil.share(table.twins.get(&word)?.object.as_ref()?)))
}

/// Has a value hold its proxy again. If Python has begun to free that, the value loses it.
fn revive(gil: Gil, value: &Value) -> Option<Py> {
    let proxy = TABLE.with_borrow_mut(|table| {
        let twin = table.twins.get_mut(&value.word())?;
        twin.object = gil.upgrade(&twin.proxy.as_ref()?.weak);
        twin.object.as_ref().map(|proxy| gil.share(proxy))
    });
    if proxy.is_none() {
        remove(value);
    }
    proxy
}

#[inline]
pub fn value_of(gil: Gil, object: &Py) -> Option<Value> {
    let value = TABLE.with_borrow(|table| table.values.get(&object.address()).map(Tied::value))?;
    (!twin::has_proxy(&value) || object_of(gil, &value)?.address() == object.address()).then_some(value)
}

/// Whether an object may be the proxy of a value.
#[inline]
pub fn is_proxy(object: &Py) -> bool {
    let value = TABLE.with_borrow(|table| table.values.get(&object.address()).map(Tied::value));
    value.is_some_and(|value| twin::has_proxy(&value))
}

/// The value that has this word, if it has a twin.
pub fn value_at(word: u64) -> Option<Value> {
    TABLE.with_borrow(|table| table.twins.contains_key(&word).then(|| Tied(word).value()))
}

/// Adds to the uses of a container. Returns their sum if nothing else holds its twin.
#[inline]
pub fn count_uses(gil: Gil, word: u64, uses: usize) -> Option<usize> {
    TABLE.with_borrow_mut(|table| {
        let twin = table.twins.get_mut(&word)?;
        twin.uses = twin.uses.saturating_add(uses);
        (gil.references(twin.object.as_ref()?) == 1).then_some(twin.uses)
    })
}

/// Whether anything but `value` holds its twin, which is not a proxy.
pub fn is_held_by_python(gil: Gil, value: &Value) -> bool {
    let references = |table: &Table| Some(gil.references(table.twins.get(&value.word())?.object.as_ref()?));
    TABLE.with_borrow(references).is_some_and(|count| count > 1)
}

pub fn forget_uses(word: u64) {
    TABLE.with_borrow_mut(|table| table.twins.get_mut(&word).map(|twin| twin.uses = 0));
}

/// Takes a value's twin from it. A proxy that Python still has goes on to own the value.
#[inline]
pub fn remove(value: &Value) {
    let removed = TABLE.with_borrow_mut(|table| {
        let twin = table.twins.remove(&value.word())?;
        table.proxies -= usize::from(twin.proxy.is_some());
        if let std::collections::hash_map::Entry::Occupied(back) = table.values.entry(twin.address)
            && back.get().0 == value.word()
        {
            back.remove();
        }
        Some(twin)
    });
    let Some(Twin { object, proxy, .. }) = removed else { return };
    if let Some(Proxy { handle, weak }) = proxy {
        handles::take_from_twin(handle, value);
        weak.release_quietly();
    }
    twin::untie(value);
    // A value may die anywhere, even within the collector, where no finaliser must call back.
    object.into_iter().for_each(Py::release_quietly);
}

/// Gives up the twin of a value that the program no longer uses. A proxy keeps the value for as long as it lasts.
#[inline]
pub fn abandon(value: &Value) {
    if !twin::has_proxy(value) {
        return remove(value);
    }
    let proxy = TABLE.with_borrow_mut(|table| table.twins.get_mut(&value.word())?.object.take());
    proxy.into_iter().for_each(Py::release_quietly);
}

pub fn has_proxies() -> bool {
    TABLE.with_borrow(|table| table.proxies != 0)
}

/// How a value and its twin refer to each other.
pub struct Edges {
    pub twin: Py,
    pub holds_twin: bool,
    pub is_proxy: bool,
}

pub fn edges(gil: Gil, value: &Value) -> Option<Edges> {
    TABLE.with_borrow(|table| {
        let Twin { object, proxy, .. } = table.twins.get(&value.word())?;
        let twin = object.as_ref().map(|object| gil.share(object)).or_else(|| gil.upgrade(&proxy.as_ref()?.weak))?;
        Some(Edges { twin, holds_twin: object.is_some(), is_proxy: proxy.is_some() })
    })
}

/// Gives up the twins of the values that pass `test`, so that Python can finalise them as it ends.
pub fn remove_all(test: impl Fn(&Value) -> bool) {
    let values: Vec<Value> = TABLE.with_borrow(|table| table.twins.keys().map(|&word| Tied(word).value()).collect());
    values.iter().filter(|value| test(value)).for_each(remove);
}

// SAFETY: it visits the base, which it owns. `stand_in` is filled only under the exclusive program lock.
unsafe impl Trace for PythonObject {
    fn trace(&self, visit: &mut dyn FnMut(&Value)) {
        self.base().into_iter().for_each(visit);
    }
}

//! What a container does through its twin. Each operation is one step for Python's other threads.
//!
//! The program lock is kept meanwhile, since these run no user code but the hashing of keys and finalisers.

use std::ops::Range;

use catnipc_runtime::core::twin::{Bridge, Forwarded, or_raise_later};
use catnipc_runtime::host::console;
use catnipc_runtime::{Name, Result, Value};
use smallvec::SmallVec;

use super::ffi::{Exact, Gil, Py};
use super::glue::ask;
use super::lock_order::with_both;
use super::to_catnip::{self, Owner, adopt, to_catnip};
use super::to_python::{key_to_python, to_python};
use super::{cycles, handles, interpreter, retained, strings, taking_back, twins};

pub struct Forwarder;

#[inline(always)]
fn with_twin<T>(container: Forwarded, work: impl FnOnce(Gil, Py) -> Result<T>) -> Result<T> {
    with_both(|gil| work(gil, twins::object_at(gil, container.0)?))
}

/// Like [`with_twin`], for a change that may free an item, and so run its finaliser.
#[inline(always)]
fn change<T>(container: Forwarded, work: impl FnOnce(Gil, Py) -> Result<T>) -> Result<T> {
    with_twin(container, |gil, twin| {
        if interpreter::is_embedded() {
            console::flush()?;
        }
        let outcome = work(gil, twin);
        handles::release_dead();
        retained::release_dead(gil);
        outcome
    })
}

impl Bridge for Forwarder {
    fn abandon(&self, value: &Value) {
        twins::abandon(value);
    }

    fn note_collection(&self) {
        retained::note_collection();
        cycles::request_search();
    }

    fn count_uses(&self, container: Forwarded, uses: usize) -> bool {
        let take_back = |gil: Gil| {
            let total = twins::count_uses(gil, container.0, uses);
            total.map_or(Ok(false), |total| taking_back::take_back_if_due(gil, container.0, total))
        };
        uses == 0 || !or_raise_later(with_both(take_back))
    }

    fn reclaim(&self, list: &Value) {
        or_raise_later(with_both(|gil| taking_back::reclaim(gil, list)));
    }

    fn len(&self, container: Forwarded) -> Result<usize> {
        with_twin(container, |gil, twin| Ok(gil.len(&twin)?))
    }

    fn get(&self, container: Forwarded, key: &Value) -> Result<Option<Value>> {
        with_twin(container, |gil, twin| {
            let item = match gil.exact(&twin) {
                Exact::List => key.as_int().map_or(Ok(None), |index| gil.list_item(&twin, index as usize))?,
                _ => gil.dict_item(&twin, &key_to_python(gil, key)?)?,
            };
            item.map(|item| to_catnip(gil, &item)).transpose()
        })
    }

    fn set(&self, container: Forwarded, key: &Value, item: &Value) -> Result<()> {
        change(container, |gil, twin| Ok(gil.set_item(&twin, &to_python(gil, key)?, &to_python(gil, item)?)?))
    }

    fn append(&self, container: Forwarded, item: &Value) -> Result<()> {
        with_twin(container, |gil, twin| Ok(gil.append(&twin, &to_python(gil, item)?)?))
    }

    fn splice(&self, container: Forwarded, range: Range<usize>, items: &Value) -> Result<()> {
        change(container, |gil, twin| Ok(gil.set_slice(&twin, range, &to_python(gil, items)?)?))
    }

    fn contains(&self, container: Forwarded, item: &Value) -> Result<bool> {
        with_twin(container, |gil, twin| Ok(gil.contains(&twin, &key_to_python(gil, item)?)?))
    }

    fn contents(&self, container: Forwarded, range: Range<usize>) -> Result<Vec<Value>> {
        with_twin(container, |gil, twin| {
            let parts = match gil.exact(&twin) {
                Exact::List => gil.get_slice(&twin, range)?,
                Exact::Dict => twin,
                _ => ask(gil, "contents", [&twin])?,
            };
            to_catnip::all(gil, &gil.items(&parts), Owner::Lasting)
        })
    }

    fn bytes(&self, container: Forwarded) -> Result<Box<dyn AsRef<[u8]>>> {
        with_twin(container, |gil, twin| Ok(Box::new(gil.buffer(&twin)?) as _))
    }

    fn call(&self, container: Forwarded, method: &'static str, arguments: &[&Value]) -> Result<Value> {
        change(container, |gil, twin| {
            let mut objects = SmallVec::<[Py; 4]>::from_iter([twin]);
            for argument in arguments {
                objects.push(to_python(gil, argument)?);
            }
            adopt(gil, gil.call_method(&strings::of_name(gil, Name::of(method))?, &objects)?)
        })
    }
}

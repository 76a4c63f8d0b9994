//! Moves the contents of a list, a dict, a set or a byte array to Python, with all the containers within it, and back.
//!
//! A move first builds every twin, and only then do the containers give up their contents. So one that fails loses
//! nothing.

use catnipc_abi::layout::TypeId;
use catnipc_runtime::core::context::check_stack;
use catnipc_runtime::protocol::{attribute, text};
use catnipc_runtime::types::bytes::ByteArray;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::set::Set;
use catnipc_runtime::{List, Name, Result, Value};

use super::ffi::{Exact, Gil, Py};
use super::glue::ask;
use super::to_catnip::{self, Owner};
use super::to_python::to_python;
use super::twins::{self, Link};

/// Taking an item back costs about this many times less than forwarding a use does.
const ITEMS_PER_USE: usize = 4;
const BYTES_PER_USE: usize = 256;

/// A value that can forward to a twin.
#[derive(Clone, Copy)]
pub enum Container<'a> {
    List(&'a List),
    /// A dict, or that within a `Counter`, a `defaultdict` or an `OrderedDict`.
    Dict(&'a Dict),
    Set(&'a Set),
    Bytes(&'a ByteArray),
}

impl<'a> Container<'a> {
    #[inline]
    pub fn of(value: &'a Value) -> Option<Container<'a>> {
        let list = value.as_list().map(Container::List);
        list.or_else(|| value.plain().downcast().map(Container::Dict))
            .or_else(|| value.downcast::<Set>().filter(|set| !set.is_frozen()).map(Container::Set))
            .or_else(|| value.downcast().map(Container::Bytes))
    }

    fn start_forwarding(self) {
        match self {
            Container::List(list) => drop(list.start_forwarding()),
            Container::Dict(dict) => drop(dict.start_forwarding()),
            Container::Set(set) => set.start_forwarding(),
            Container::Bytes(array) => array.start_forwarding(),
        }
    }
}

/// Makes an empty container forward to one of Python's.
pub fn forward_to(gil: Gil, object: &Py, empty: Value) -> Value {
    catnipc_runtime::core::heap::note_foreign_growth();
    twins::add(gil, &empty, object, Link::BothWays);
    Container::of(&empty).into_iter().for_each(Container::start_forwarding);
    empty
}

/// Returns the twin of a container that has none yet.
pub fn to_twin(gil: Gil, value: &Value, container: Container) -> Result<Py> {
    let mut moving = Move { gil, containers: Vec::new() };
    let outcome = moving.build(value, container, true);
    for value in &moving.containers {
        match (&outcome, Container::of(value)) {
            (Ok(object), Some(container)) => {
                if !value.plain().is(value) {
                    let twin = twins::object_of(gil, value).unwrap_or_else(|| gil.share(object));
                    twins::remove(value.plain());
                    twins::add(gil, value.plain(), &twin, Link::ToPython);
                }
                container.start_forwarding();
            }
            _ => twins::remove(value),
        }
    }
    outcome
}

struct Move<'a> {
    gil: Gil<'a>,
    /// Those that have been given a twin.
    containers: Vec<Value>,
}

impl Move<'_> {
    /// Converts the copy of an item. One that only its container holds will be freed, and so needs no twin.
    #[inline]
    fn item(&mut self, item: Value) -> Result<Py> {
        if item.type_id() <= TypeId::LAST_SCALAR || item.has_twin() {
            return to_python(self.gil, &item);
        }
        let is_kept = !item.has_one_other_holder() || !item.plain().is(&item);
        match (Container::of(&item), item.as_tuple()) {
            (Some(container), _) if !is_kept || item.plain().is(&item) => self.build(&item, container, is_kept),
            (_, Some(items)) if !is_kept => {
                check_stack()?;
                Ok(self.gil.tuple(&self.items(items.iter().cloned())?)?)
            }
            _ => to_python(self.gil, &item),
        }
    }

    fn items(&mut self, items: impl Iterator<Item = Value>) -> Result<smallvec::SmallVec<[Py; 8]>> {
        items.map(|item| self.item(item)).collect()
    }

    /// Makes a container of Python's with the same contents, which is the twin of `value` if that `is_kept`.
    fn build(&mut self, value: &Value, container: Container, is_kept: bool) -> Result<Py> {
        check_stack()?;
        let gil = self.gil;
        let object = match container {
            Container::List(list) if !is_kept => return Ok(gil.list(self.items(list.iter())?.into_iter())?),
            Container::List(_) => gil.list(std::iter::empty())?,
            Container::Dict(_) if value.type_id() == TypeId::DICT => gil.dict()?,
            Container::Dict(_) => {
                let factory = attribute::get(Name::of("default_factory"), value).unwrap_or_default();
                ask(gil, "empty_dict", [&gil.str(text::type_name(value))?, &to_python(gil, &factory)?])?
            }
            // Its items can be hashed, and so cannot lead back to it.
            Container::Set(set) => gil.set(&gil.tuple(&self.items(set.iter())?)?, false)?,
            Container::Bytes(array) => gil.byte_array(&array.data())?,
        };
        if is_kept {
            twins::add(gil, value, &object, Link::BothWays);
            self.containers.push(value.clone());
        }
        match container {
            Container::List(list) => list
                .iter()
                .try_for_each(|item| Ok::<_, catnipc_runtime::Error>(gil.append(&object, &self.item(item)?)?))?,
            Container::Dict(dict) => {
                for (key, item) in dict.iter() {
                    gil.set_item(&object, &self.item(key)?, &self.item(item)?)?;
                }
            }
            Container::Set(_) | Container::Bytes(_) => {}
        }
        Ok(object)
    }
}

/// Gives a container its contents back, if its `uses` have cost as much. Nothing else holds its twin. What the container
/// holds stays in Python, so this never costs more than the length.
#[inline(never)]
pub fn take_back_if_due(gil: Gil, word: u64, uses: usize) -> Result<bool> {
    let object = twins::object_at(gil, word)?;
    let Some(value) = twins::value_at(word) else { return Ok(false) };
    let Some(container) = Container::of(&value) else { return Ok(false) };
    let per_use = if matches!(container, Container::Bytes(_)) { BYTES_PER_USE } else { ITEMS_PER_USE };
    if uses.saturating_mul(per_use) < gil.len(&object)? {
        return Ok(false);
    }
    twins::forget_uses(word);
    let has_moved = take_back(gil, &object, container)?;
    if has_moved {
        drop(object);
        twins::remove(&value);
        // The containers within it count as Python's for as long as the twin lasts.
        crate::release_dropped(gil);
    }
    Ok(has_moved)
}

fn take_back(gil: Gil, object: &Py, container: Container) -> Result<bool> {
    let parts = match container {
        Container::Dict(_) if gil.exact(object) != Exact::Dict => return Ok(false),
        Container::Set(_) => gil.items(&gil.to_tuple(object)?),
        _ => gil.items(object),
    };
    let are_keys_plain = match container {
        Container::Dict(_) => parts.iter().step_by(2).all(|key| is_plain_key(gil, key)),
        Container::Set(_) => parts.iter().all(|key| is_plain_key(gil, key)),
        Container::List(_) | Container::Bytes(_) => true,
    };
    if !are_keys_plain {
        return Ok(false);
    }
    let values = to_catnip::all(gil, &parts, Owner::Dying)?;
    // A conversion may have run a finaliser, which could reach the container.
    let is_unchanged = matches!(container, Container::Set(_) | Container::Bytes(_)) || gil.has_items(object, &parts);
    if !is_unchanged || gil.references(object) != 2 {
        return Ok(false);
    }
    match container {
        Container::List(list) => list.stop_forwarding(values.into_iter().collect()),
        Container::Dict(dict) => {
            let mut values = values.into_iter();
            dict.stop_forwarding(Dict::from_pairs(std::iter::from_fn(|| values.next().zip(values.next())))?);
        }
        Container::Set(set) => set.stop_forwarding(Set::of(&values.into(), false)?),
        Container::Bytes(array) => array.stop_forwarding(gil.buffer(object)?.as_ref().to_vec()),
    }
    Ok(true)
}

/// Whether both sides tell a key from the same others, with no user code. Python tells one NaN from another.
pub fn is_plain_key(gil: Gil, key: &Py) -> bool {
    let is_scalar = |key: &Py| match gil.exact(key) {
        Exact::None | Exact::Bool(_) | Exact::Int | Exact::Str | Exact::Bytes => true,
        _ => gil.as_float(key).is_some_and(|x| !x.is_nan()),
    };
    is_scalar(key) || gil.exact(key) == Exact::Tuple && gil.items(key).iter().all(is_scalar)
}

//! Moves the contents of a list, a dict, a set or a byte array to Python, with all the containers within it.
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
use smallvec::SmallVec;

use super::ffi::{Gil, Py};
use super::glue::ask;
use super::taking_back;
use super::to_python::to_python;
use super::twins::{self, Link};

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

    fn items(&mut self, items: impl Iterator<Item = Value>) -> Result<SmallVec<[Py; 8]>> {
        items.map(|item| self.item(item)).collect()
    }

    /// Makes a container of Python's with the same contents, which is the twin of `value` if that `is_kept`.
    fn build(&mut self, value: &Value, container: Container, is_kept: bool) -> Result<Py> {
        check_stack()?;
        let gil = self.gil;
        let object = match container {
            Container::List(list) => {
                // The items of one that is kept come later, since they may lead back to it.
                let items = if is_kept { SmallVec::new() } else { self.items(list.iter())? };
                let object = gil.list(items.into_iter())?;
                taking_back::note_move(value, list, &object);
                object
            }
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
            Container::List(list) if is_kept => {
                for item in list.iter() {
                    gil.append(&object, &self.item(item)?)?;
                }
            }
            Container::Dict(dict) => {
                for (key, item) in dict.iter() {
                    gil.set_item(&object, &self.item(key)?, &self.item(item)?)?;
                }
            }
            Container::List(_) | Container::Set(_) | Container::Bytes(_) => {}
        }
        Ok(object)
    }
}

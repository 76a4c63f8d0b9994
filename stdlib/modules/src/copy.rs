//! `copy`: shallow and deep copies.
//!
//! An object with no way to copy itself is shared if nothing can change it, and is refused otherwise.

use std::collections::HashMap;
use std::slice;

use catnipc_builtins::named_tuple;
use catnipc_runtime::core::context::check_stack;
use catnipc_runtime::core::delegation;
use catnipc_runtime::core::program::program;
use catnipc_runtime::protocol::{index, text};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::set::Set;
use catnipc_runtime::types::structs;
use catnipc_runtime::{Args, Error, Keywords, Name, Result, Tuple, Value, View, builtins, library_module};

library_module! {
    copy,
    functions: builtins![
        copy(; x) [needs(&["__copy__", "copy"]), flow(Flow::First)],
        deepcopy(; x) [needs(&["__copy__", "copy"]), flow(Flow::DeepCopy)],
        replace(obj, changes) [needs(&["__replace__"])],
    ],
}

/// The `__copy__` of an object that nothing can change.
pub(super) fn itself(object: Value) -> Value {
    object
}

/// Calls the library's method `name` of `value`, if it has one.
fn try_method(value: &Value, name: &str, keywords: Keywords) -> Option<Result<Value>> {
    let method = (program().library.methods)(value).iter().find(|method| method.name == name)?;
    Some((method.call)(Args { positional: slice::from_ref(value), keywords }))
}

fn copy(x: &Value) -> Result<Value> {
    if let Some(instance) = x.as_instance() {
        return Ok(structs::shallow_copy(instance));
    }
    delegation::decline_foreign(x)?;
    let copied = ["__copy__", "copy"].into_iter().find_map(|name| try_method(x, name, Keywords::default()));
    let is_shared = |object: &dyn catnipc_runtime::Object| {
        x.plain().as_tuple().is_some() || object.is_callable() || object.hash().is_some_and(|hash| hash.is_ok())
    };
    copied.unwrap_or_else(|| match x.as_object() {
        Some(object) if !is_shared(object) => {
            Err(Error::type_error(format!("cannot pickle '{}' object", text::type_name(x))))
        }
        _ => Ok(x.clone()),
    })
}

fn replace(object: &Value, changes: Keywords) -> Result<Value> {
    try_method(object, "__replace__", changes).unwrap_or_else(|| {
        Err(Error::type_error(format!("replace() does not support {} objects", text::type_name(object))).declined())
    })
}

fn deepcopy(x: &Value) -> Result<Value> {
    Copier::default().deep(x)
}

#[derive(Default)]
struct Copier {
    /// By the word of the original, which is held so that no other object takes its place.
    copies: HashMap<u64, (Value, Value)>,
}

impl Copier {
    fn deep(&mut self, x: &Value) -> Result<Value> {
        if !matches!(x.view(), View::List(_) | View::Tuple(_) | View::Instance(_) | View::Object(_)) {
            return Ok(x.clone());
        }
        if let Some((_, copied)) = self.copies.get(&x.word()) {
            return Ok(copied.clone());
        }
        check_stack()?;
        // Python then copies the whole, so that one memo serves its objects and ours.
        delegation::decline_foreign(x)?;
        if let Some(built) = self.rebuilt(x)? {
            // A cycle may have come back to it while its items were copied.
            return Ok(self.copies.entry(x.word()).or_insert((x.clone(), built)).1.clone());
        }
        if let Some(instance) = x.as_instance() {
            // Every instance has at least one slot, so the copy is always recorded.
            return structs::copy_with(instance, |copied, field| {
                self.copies.entry(x.word()).or_insert_with(|| (x.clone(), copied.clone()));
                self.deep(field)
            });
        }
        let copied = copy(x)?;
        if !copied.is(x) {
            self.copies.insert(x.word(), (x.clone(), copied.clone()));
            self.deepen(&copied)?;
        }
        Ok(copied)
    }

    fn all(&mut self, items: impl Iterator<Item = Value>) -> Result<Vec<Value>> {
        items.map(|item| self.deep(&item)).collect()
    }

    /// The copy of what is not filled afterwards: a tuple or a set.
    fn rebuilt(&mut self, x: &Value) -> Result<Option<Value>> {
        if let Some(set) = x.downcast::<Set>() {
            return Ok(Some(Set::of(&self.all(set.iter())?.into(), set.is_frozen())?.into()));
        }
        let Some(tuple) = x.plain().as_tuple() else { return Ok(None) };
        let items = self.all(tuple.iter().cloned())?;
        Ok(Some(match named_tuple::type_of(x) {
            _ if items.iter().zip(tuple.iter()).all(|(new, old)| new.is(old)) => x.clone(),
            Some(kind) => named_tuple::make(kind, &Tuple::from_vec(items))?,
            None => Tuple::from_vec(items),
        }))
    }

    /// Replaces what a shallow copy holds with deep copies.
    fn deepen(&mut self, copied: &Value) -> Result<()> {
        let part = |name| copied.as_object()?.attribute(copied, Name::of(name))?.ok();
        if let Some(dict) = copied.plain().downcast::<Dict>() {
            let pairs: Vec<_> = dict.iter().collect();
            dict.remove_all();
            for (key, value) in pairs {
                dict.insert(&self.deep(&key)?, self.deep(&value)?)?;
            }
        } else if let Some(contents) = part("__dict__").or_else(|| part("maps")) {
            // A namespace and a chain of maps keep all that they hold in one container.
            self.deepen(&contents)?;
        } else if let Some(len) = index::try_length(copied) {
            for at in (0..len?).map(Value::from) {
                let item = index::get_item(copied, &at)?;
                let deep = self.deep(&item)?;
                if !deep.is(&item) {
                    index::set_item(copied, &at, &deep)?;
                }
            }
        }
        Ok(())
    }
}

//! The contents of a mutable container, on either side, as one flat sequence. A dict's keys and values alternate in it,
//! and a bytearray is one `bytes`.

use catnipc_runtime::types::bytes::{self, ByteArray};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::set::Set;
use catnipc_runtime::{Result, Value};

use super::ffi::{Gil, Py};
use super::glue::ask;

/// Identity, except that equal integers are the same: a list boxes a wide integer anew each time that it is read.
pub fn is_same(left: &Value, right: &Value) -> bool {
    left.is(right) || left.as_int().is_some_and(|n| right.as_int() == Some(n))
}

fn is_list_or_dict(value: &Value) -> bool {
    value.as_list().is_some() || value.plain().downcast::<Dict>().is_some()
}

pub fn of_value(value: &Value) -> Vec<Value> {
    if let Some(list) = value.as_list() {
        list.to_vec()
    } else if let Some(dict) = value.plain().downcast::<Dict>() {
        dict.iter().flat_map(<[Value; 2]>::from).collect()
    } else if let Some(set) = value.downcast::<Set>() {
        set.iter().collect()
    } else {
        bytes::data(value).map(|data| bytes::from_slice(&data)).into_iter().collect()
    }
}

/// Here and below, `like` is the container's Catnip side.
pub fn of_object(gil: Gil, object: &Py, like: &Value) -> Result<Vec<Py>> {
    Ok(if is_list_or_dict(like) { gil.items(object) } else { gil.items(&ask(gil, "contents", [object])?) })
}

pub fn value_has(value: &Value, contents: &[Value]) -> bool {
    if let Some(list) = value.as_list() {
        list.len() == contents.len() && list.iter().zip(contents).all(|(item, known)| is_same(&item, known))
    } else if let Some(dict) = value.plain().downcast::<Dict>() {
        let mut entries = dict.iter().zip(contents.chunks_exact(2));
        2 * dict.len() == contents.len() && entries.all(|((key, item), known)| key.is(&known[0]) && item.is(&known[1]))
    } else if value.downcast::<Set>().is_some() {
        // The two sides order a set differently, and looking an item up could run the user's code.
        let [now, known] = [&of_value(value)[..], contents].map(|items| {
            let mut words: Vec<_> = items.iter().map(Value::word).collect();
            words.sort_unstable();
            words
        });
        now == known
    } else {
        bytes::data(value).as_deref() == contents.first().and_then(bytes::as_bytes)
    }
}

pub fn object_has(gil: Gil, object: &Py, like: &Value, contents: &[Py]) -> Result<bool> {
    if is_list_or_dict(like) {
        return Ok(gil.has_items(object, contents));
    }
    let now = ask(gil, "contents", [object])?;
    Ok(match (like.downcast::<ByteArray>(), contents) {
        (Some(_), [known]) => gil.as_bytes(&gil.items(&now)[0])? == gil.as_bytes(known)?,
        _ => gil.has_items(&now, contents),
    })
}

/// Replaces the contents of `value`.
pub fn fill_value(value: &Value, contents: &[Value]) -> Result<()> {
    if let Some(list) = value.as_list() {
        list.replace(contents.iter().cloned().collect());
    } else if let Some(dict) = value.plain().downcast::<Dict>() {
        if !dict.is_empty() {
            dict.remove_all();
        }
        contents.chunks_exact(2).try_for_each(|entry| dict.insert(&entry[0], entry[1].clone()))?;
    } else if let Some(set) = value.downcast::<Set>() {
        set.remove_all();
        contents.iter().try_for_each(|item| set.add(item))?;
    } else if let Some((array, data)) = value.downcast::<ByteArray>().zip(contents.first().and_then(bytes::as_bytes)) {
        array.edit(|own| data.clone_into(own));
    }
    Ok(())
}

/// Fills `object`, which is empty.
pub fn fill_object(gil: Gil, object: &Py, like: &Value, contents: &[Py]) -> Result<()> {
    if like.as_list().is_some() {
        contents.iter().try_for_each(|item| gil.append(object, item))?;
    } else if like.plain().downcast::<Dict>().is_some() {
        contents.chunks_exact(2).try_for_each(|entry| gil.set_item(object, &entry[0], &entry[1]))?;
    } else {
        ask(gil, "fill", [object, &gil.tuple(contents)?])?;
    }
    Ok(())
}

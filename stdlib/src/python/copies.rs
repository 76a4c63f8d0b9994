//! The mutable containers that one call has copied across. Each is copied once, so sharing and cycles
//! survive, and what the callee does to a copy is then done to its original.

use std::sync::atomic::{AtomicBool, Ordering};

use catnipc_runtime::bytes::{self, ByteArray};
use catnipc_runtime::cell::RefCell;
use catnipc_runtime::dict::Dict;
use catnipc_runtime::set::Set;
use catnipc_runtime::{Result, Value, program_local, run};
use foldhash::HashMap;

use super::ffi::{Exact, Gil, Py};
use super::glue::ask;

/// Up to this many pairs, a search is quicker than a table.
const FEW_PAIRS: usize = 8;
/// For how many operations on Python the copy of a result is watched, which covers `p.items.append(q.x)`.
/// Watching it for good would make each operation cost as much as the copy is long.
const WATCHED_OPERATIONS: u32 = 16;

/// A container on both sides, with the contents that each had when they last agreed.
/// A dict's are its keys and values in turn, and a bytearray's are one `bytes`.
struct Pair {
    value: Value,
    object: Py,
    values: Vec<Value>,
    objects: Vec<Py>,
}

/// The places of the pairs after the first few, by the word of the value and by the address of the object.
type Places = (HashMap<u64, usize>, HashMap<usize, usize>);

#[derive(Default)]
pub struct Copies {
    pairs: Vec<Pair>,
    places: Option<Box<Places>>,
    /// Whether new pairs keep their contents.
    is_watching: bool,
}

program_local! {
    /// The copies of recent results that Python also holds, with how many more operations each is watched for.
    static RECENT: RefCell<Vec<(Copies, u32)>> = {
        run::release_at_exit(|| drop(RECENT.take()));
        RefCell::default()
    };
}
static HAS_RECENT: AtomicBool = AtomicBool::new(false);

impl Copies {
    #[inline]
    pub fn watched() -> Copies {
        Copies { is_watching: true, ..Copies::default() }
    }

    pub(super) fn object_of(&self, value: &Value) -> Option<&Py> {
        let first = self.pairs.iter().take(FEW_PAIRS).find(|pair| pair.value.is(value));
        Some(&first.or_else(|| Some(&self.pairs[*self.places.as_ref()?.0.get(&value.word())?]))?.object)
    }

    pub(super) fn value_of(&self, object: &Py) -> Option<&Value> {
        let first = self.pairs.iter().take(FEW_PAIRS).find(|pair| pair.object.address() == object.address());
        Some(&first.or_else(|| Some(&self.pairs[*self.places.as_ref()?.1.get(&object.address())?]))?.value)
    }

    fn add(&mut self, gil: Gil, value: &Value, object: &Py) -> usize {
        let at = self.pairs.len();
        if at >= FEW_PAIRS {
            let (by_word, by_address) = &mut **self.places.get_or_insert_default();
            by_word.insert(value.word(), at);
            by_address.insert(object.address(), at);
        }
        self.pairs.push(Pair { value: value.clone(), object: gil.share(object), values: vec![], objects: vec![] });
        at
    }

    fn agree(&mut self, at: usize, values: Vec<Value>, objects: Vec<Py>) {
        if self.is_watching {
            (self.pairs[at].values, self.pairs[at].objects) = (values, objects);
        }
    }

    /// Fills the empty `object` from `value`.
    pub(super) fn copy_to_python(&mut self, gil: Gil, value: &Value, object: Py) -> Result<Py> {
        let (at, values) = (self.add(gil, value, &object), catnip_contents(value));
        let objects = self.all_to_python(gil, &values)?;
        fill_python(gil, value, &object, &objects)?;
        self.agree(at, values, objects);
        Ok(object)
    }

    /// Fills the empty `value` from `object`.
    pub(super) fn copy_to_catnip(&mut self, gil: Gil, object: &Py, value: Value) -> Result<Value> {
        let (at, objects) = (self.add(gil, &value, object), python_contents(gil, object, &value)?);
        let values = self.all_to_catnip(gil, &objects)?;
        fill_catnip(&value, &values)?;
        self.agree(at, values, objects);
        Ok(value)
    }

    /// Does to the values what Python has done to their copies. Items that stayed in place are kept as they are.
    pub fn update_catnip(&mut self, gil: Gil) -> Result<()> {
        self.is_watching = false;
        for at in 0..self.pairs.len() {
            let Pair { value, object, objects: known, .. } = &self.pairs[at];
            let (value, objects) = (value.clone(), python_contents(gil, object, value)?);
            if are_same_objects(&objects, known) {
                continue;
            }
            let mut values = Vec::with_capacity(objects.len());
            for (place, object) in objects.iter().enumerate() {
                let pair = &self.pairs[at];
                values.push(match pair.objects.get(place) {
                    Some(known) if known.address() == object.address() => pair.values[place].clone(),
                    _ => self.to_catnip(gil, object)?,
                });
            }
            fill_catnip(&value, &values)?;
        }
        Ok(())
    }

    /// Does to the objects what Catnip code has done to their copies, unless Python has changed them too.
    #[inline]
    pub fn update_python(&mut self, gil: Gil) -> Result<()> {
        (0..self.pairs.len()).try_for_each(|at| self.update_object(gil, at))
    }

    fn update_object(&mut self, gil: Gil, at: usize) -> Result<()> {
        let Pair { value, object, values: known, objects: known_objects } = &self.pairs[at];
        if has_contents(value, known) {
            return Ok(());
        }
        let is_bytes = value.downcast::<ByteArray>().is_some();
        if !is_bytes && !are_same_objects(&python_contents(gil, object, value)?, known_objects) {
            return Ok(());
        }
        let (value, object, values) = (value.clone(), gil.share(object), catnip_contents(value));
        let mut objects = Vec::with_capacity(values.len());
        for (place, item) in values.iter().enumerate() {
            let pair = &self.pairs[at];
            objects.push(match pair.values.get(place) {
                Some(known) if is_same(known, item) => gil.share(&pair.objects[place]),
                _ => self.to_python(gil, item)?,
            });
        }
        gil.call(&gil.attribute(&object, "clear")?, [], None)?;
        fill_python(gil, &value, &object, &objects)?;
        self.agree(at, values, objects);
        Ok(())
    }

    /// The last use of these copies, for what a function gives to Python.
    #[inline]
    pub fn result_to_python(mut self, gil: Gil, result: &Value) -> Result<Py> {
        self.is_watching = false;
        self.to_python(gil, result)
    }

    /// The last use of these copies, for what Python gives.
    pub fn result_to_catnip(mut self, gil: Gil, result: Py) -> Result<Value> {
        let may_be_mutable = matches!(gil.exact(&result), Exact::List | Exact::Dict | Exact::Other);
        if !may_be_mutable || !gil.is_shared(&result) || self.value_of(&result).is_some() {
            return self.to_catnip(gil, &result);
        }
        let mut copies = Copies::watched();
        let value = copies.to_catnip(gil, &result)?;
        if !copies.pairs.is_empty() {
            RECENT.with_borrow_mut(|recent| recent.push((copies, WATCHED_OPERATIONS)));
            HAS_RECENT.store(true, Ordering::Relaxed);
        }
        Ok(value)
    }
}

/// Does to Python's containers what the program has done to its copies of recent results.
#[inline]
pub fn update_originals(gil: Gil) -> Result<()> {
    if HAS_RECENT.load(Ordering::Relaxed) { update_recent(gil) } else { Ok(()) }
}

fn update_recent(gil: Gil) -> Result<()> {
    HAS_RECENT.store(false, Ordering::Relaxed);
    for (mut copies, remaining) in RECENT.take() {
        copies.update_python(gil)?;
        if remaining > 1 {
            RECENT.with_borrow_mut(|recent| recent.push((copies, remaining - 1)));
            HAS_RECENT.store(true, Ordering::Relaxed);
        }
    }
    Ok(())
}

pub fn forget_recent() {
    drop(RECENT.take());
}

fn are_same_objects(left: &[Py], right: &[Py]) -> bool {
    left.iter().map(Py::address).eq(right.iter().map(Py::address))
}

/// A list boxes a wide integer anew each time that it is read.
fn is_same(left: &Value, right: &Value) -> bool {
    left.is(right) || left.as_int().is_some_and(|n| right.as_int() == Some(n))
}

fn has_contents(value: &Value, contents: &[Value]) -> bool {
    if let Some(list) = value.as_list() {
        list.len() == contents.len() && list.iter().zip(contents).all(|(item, known)| is_same(&item, known))
    } else if let Some(dict) = value.plain().downcast::<Dict>() {
        let mut entries = dict.iter().zip(contents.chunks_exact(2));
        2 * dict.len() == contents.len() && entries.all(|((key, item), known)| key.is(&known[0]) && item.is(&known[1]))
    } else if let Some(set) = value.downcast::<Set>() {
        // The two sides order a set differently.
        set.len() == contents.len() && contents.iter().all(|item| set.has(item).unwrap_or(false))
    } else {
        bytes::data(value).as_deref() == contents.first().and_then(bytes::as_bytes)
    }
}

fn catnip_contents(value: &Value) -> Vec<Value> {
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

/// `like` is the container's Catnip side.
fn python_contents(gil: Gil, object: &Py, like: &Value) -> Result<Vec<Py>> {
    if like.as_list().is_some() || like.plain().downcast::<Dict>().is_some() {
        return Ok(gil.items(object));
    }
    Ok(gil.items(&ask(gil, "contents", [object])?))
}

fn fill_catnip(value: &Value, contents: &[Value]) -> Result<()> {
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

fn fill_python(gil: Gil, like: &Value, object: &Py, contents: &[Py]) -> Result<()> {
    if like.as_list().is_some() {
        contents.iter().try_for_each(|item| gil.append(object, item))?;
    } else if like.plain().downcast::<Dict>().is_some() {
        contents.chunks_exact(2).try_for_each(|entry| gil.set_item(object, &entry[0], &entry[1]))?;
    } else {
        ask(gil, "fill", [object, &gil.tuple(contents)?])?;
    }
    Ok(())
}

//! Mutable containers that have been copied across. Each is copied once, so sharing and cycles
//! survive, and what is done to either side can then be done to the other.

use catnipc_runtime::types::bytes;
use catnipc_runtime::{Result, Value};
use foldhash::HashMap;

use super::contents;
use super::ffi::{Gil, Py};

/// Up to this many pairs, a search is quicker than a table.
const FEW_PAIRS: usize = 8;

/// A container on both sides, with the [`contents`] that each had when they last agreed.
pub struct Pair {
    pub value: Value,
    pub object: Py,
    values: Vec<Value>,
    objects: Vec<Py>,
}

/// The places of the pairs after the first few, by the word of the value and by the address of the object.
type Places = (HashMap<u64, usize>, HashMap<usize, usize>);

#[derive(Default)]
pub struct Copies {
    /// A container comes before those that were found in it.
    pairs: Vec<Pair>,
    places: Option<Box<Places>>,
    /// Whether new pairs keep a snapshot of their contents, so that changes can be found.
    is_watching: bool,
}

impl Copies {
    #[inline]
    pub fn watched() -> Copies {
        Copies { is_watching: true, ..Copies::default() }
    }

    #[inline]
    pub fn unwatched(self) -> Copies {
        Copies { is_watching: false, ..self }
    }

    #[inline]
    pub fn first(&self) -> Option<&Pair> {
        self.pairs.first()
    }

    /// The cost of looking for changes, in items of a list.
    pub fn weight(&self) -> usize {
        const OF_A_PAIR: usize = 4;
        const BYTES_IN_AN_ITEM: usize = 64;
        let of_bytes = |pair: &Pair| bytes::data(&pair.value).map_or(0, |data| data.len() / BYTES_IN_AN_ITEM);
        self.pairs.iter().map(|pair| OF_A_PAIR + pair.values.len() + of_bytes(pair)).sum()
    }

    pub fn object_of(&self, value: &Value) -> Option<&Py> {
        let first = self.pairs.iter().take(FEW_PAIRS).find(|pair| pair.value.is(value));
        Some(&first.or_else(|| Some(&self.pairs[*self.places.as_ref()?.0.get(&value.word())?]))?.object)
    }

    pub fn value_of(&self, object: &Py) -> Option<&Value> {
        let first = self.pairs.iter().take(FEW_PAIRS).find(|pair| pair.object.address() == object.address());
        Some(&first.or_else(|| Some(&self.pairs[*self.places.as_ref()?.1.get(&object.address())?]))?.value)
    }

    fn push(&mut self, pair: Pair) -> usize {
        let at = self.pairs.len();
        if at >= FEW_PAIRS {
            let (by_word, by_address) = &mut **self.places.get_or_insert_default();
            by_word.insert(pair.value.word(), at);
            by_address.insert(pair.object.address(), at);
        }
        self.pairs.push(pair);
        at
    }

    fn add(&mut self, gil: Gil, value: &Value, object: &Py) -> usize {
        self.push(Pair { value: value.clone(), object: gil.share(object), values: vec![], objects: vec![] })
    }

    pub fn append(&mut self, other: Copies) {
        other.pairs.into_iter().for_each(|pair| _ = self.push(pair));
    }

    /// Drops the pairs that are not needed. Each is dropped before the next is tested, so a container that only it
    /// referred to is then seen to be unused.
    pub fn retain(&mut self, is_needed: impl FnMut(&Pair) -> bool) {
        let count = self.pairs.len();
        self.pairs.retain(is_needed);
        if self.pairs.len() < count && self.places.take().is_some() {
            std::mem::take(&mut self.pairs).into_iter().for_each(|pair| _ = self.push(pair));
        }
    }

    fn agree(&mut self, at: usize, values: Vec<Value>, objects: Vec<Py>) {
        if self.is_watching {
            (self.pairs[at].values, self.pairs[at].objects) = (values, objects);
        }
    }

    /// Fills the empty `object` from `value`.
    pub fn copy_to_python(&mut self, gil: Gil, value: &Value, object: Py) -> Result<Py> {
        let (at, values) = (self.add(gil, value, &object), contents::of_value(value));
        let objects = self.all_to_python(gil, &values)?;
        contents::fill_object(gil, &object, value, &objects)?;
        self.agree(at, values, objects);
        Ok(object)
    }

    /// Fills the empty `value` from `object`.
    pub fn copy_to_catnip(&mut self, gil: Gil, object: &Py, value: Value) -> Result<Value> {
        let (at, objects) = (self.add(gil, &value, object), contents::of_object(gil, object, &value)?);
        let values = self.all_to_catnip(gil, &objects)?;
        contents::fill_value(&value, &values)?;
        self.agree(at, values, objects);
        Ok(value)
    }

    /// Applies Python's changes to the Catnip side of each pair. Items that stayed in place are not converted again.
    pub fn update_catnip(&mut self, gil: Gil) -> Result<()> {
        (0..self.pairs.len()).try_for_each(|at| self.update_value(gil, at))
    }

    fn update_value(&mut self, gil: Gil, at: usize) -> Result<()> {
        let Pair { value, object, objects: known, .. } = &self.pairs[at];
        if contents::object_has(gil, object, value, known)? {
            return Ok(());
        }
        let (value, objects) = (value.clone(), contents::of_object(gil, object, value)?);
        let mut values = Vec::with_capacity(objects.len());
        for (place, object) in objects.iter().enumerate() {
            let pair = &self.pairs[at];
            values.push(match pair.objects.get(place) {
                Some(known) if known.address() == object.address() => pair.values[place].clone(),
                _ => self.to_catnip(gil, object)?,
            });
        }
        contents::fill_value(&value, &values)?;
        self.agree(at, values, objects);
        Ok(())
    }

    /// Applies Catnip's changes to the Python side of each pair, unless Python has changed that too.
    #[inline]
    pub fn update_python(&mut self, gil: Gil) -> Result<()> {
        (0..self.pairs.len()).try_for_each(|at| self.update_object(gil, at))
    }

    fn update_object(&mut self, gil: Gil, at: usize) -> Result<()> {
        let Pair { value, object, values: known, objects: known_objects } = &self.pairs[at];
        if contents::value_has(value, known) || !contents::object_has(gil, object, value, known_objects)? {
            return Ok(());
        }
        let (value, object, values) = (value.clone(), gil.share(object), contents::of_value(value));
        let mut objects = Vec::with_capacity(values.len());
        for (place, item) in values.iter().enumerate() {
            let pair = &self.pairs[at];
            objects.push(match pair.values.get(place) {
                Some(known) if contents::is_same(known, item) => gil.share(&pair.objects[place]),
                _ => self.to_python(gil, item)?,
            });
        }
        gil.call(&gil.attribute(&object, "clear")?, [], None)?;
        contents::fill_object(gil, &object, &value, &objects)?;
        self.agree(at, values, objects);
        Ok(())
    }
}

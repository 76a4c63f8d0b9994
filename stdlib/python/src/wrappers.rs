//! The one value of each Python object that the program holds, so that `is` keeps its meaning.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::sync::{Mutex, PoisonError};

use catnipc_runtime::{Result, Trace, Value};
use foldhash::HashMap;

use super::ffi::{Gil, Py};
use super::object::PythonObject;

/// By the object's address: the object, and the word of its value. The word is a weak reference.
type Table = HashMap<usize, (Py, u64)>;

static TABLE: Mutex<Option<Table>> = Mutex::new(None);

fn with_table<T>(work: impl FnOnce(&mut Table) -> T) -> T {
    work(TABLE.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default())
}

/// An object's place in the table, which its value owns.
pub struct Entry(usize);

pub fn find(object: &Py) -> Option<Value> {
    let word = with_table(|table| table.get(&object.address()).map(|&(_, word)| word))?;
    // SAFETY: a value drops its entry as it dies, so this one is live. Only the clone is owned here.
    Some(Value::clone(&ManuallyDrop::new(unsafe { Value::from_word(word) })))
}

/// The value of `object`, which `make` builds around the entry if there is none.
pub fn find_or_add<T: catnipc_runtime::Object>(object: Py, make: impl FnOnce(Entry) -> T) -> Value {
    find(&object).unwrap_or_else(|| {
        catnipc_runtime::core::heap::note_foreign_growth();
        let value = Value::object(make(Entry(object.address())));
        with_table(|table| table.insert(object.address(), (object, value.word())));
        value
    })
}

/// The objects that the program holds and that are instances of one of `classes`.
pub fn instances_of(gil: Gil, classes: &[Py]) -> Vec<Py> {
    let is_wanted = |object: &&Py| classes.iter().any(|class| gil.is_instance(object, class));
    with_table(|table| table.values().map(|(object, _)| object).filter(is_wanted).map(|it| gil.share(it)).collect())
}

/// Gives up every object, so that Python can finalise them as it ends.
pub fn release_all(_: Gil) {
    drop(with_table(std::mem::take));
}

impl Entry {
    pub fn object(&self, gil: Gil) -> Result<Py> {
        let object = with_table(|table| table.get(&self.0).map(|(object, _)| gil.share(object)));
        object.ok_or_else(crate::lock_order::ended)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        // A value may die anywhere, even within the collector, where no finaliser must call back.
        if let Some((object, _)) = with_table(|table| table.remove(&self.0)) {
            object.release_later();
        }
    }
}

// SAFETY: it visits nothing. `stand_in` is filled only under the exclusive program lock, by `lock_order::with_both`.
unsafe impl Trace for PythonObject {
    fn trace(&self, _: &mut dyn FnMut(&Value)) {}
}

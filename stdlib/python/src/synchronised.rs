//! Synchronised copies: containers that both sides still refer to after a call, as after `items = basket.items`.
//!
//! Neither side reports a change, so each crossing between Catnip and Python compares the copies with a snapshot. To
//! bound that cost, only a few items stay synchronised *permanently*. The others are *temporary*: they are compared for
//! some crossings, and once more when either side drops them.

use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};

use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::{Result, Value, program_local};

use super::copies::{Copies, Pair};
use super::ffi::{Gil, Py};

/// The most items in the permanent copies. Comparing this many costs about as much as a few calls.
const MOST_PERMANENT_ITEMS: usize = 256;
/// For how many crossings a temporary copy is compared, which covers `p.items.append(q.x)`.
const TEMPORARY_CROSSINGS: u32 = 16;
const MOST_TEMPORARY: usize = 32;

struct Table {
    /// These include every container that they reach, so all of them become temporary together.
    permanent: Copies,
    /// Each with the crossings that it has left, the oldest first.
    temporary: Vec<(Copies, u32)>,
}

impl Default for Table {
    fn default() -> Table {
        Table { permanent: Copies::watched(), temporary: Vec::new() }
    }
}

program_local! {
    static TABLE: SharedRefCell<Table> = {
        release_at_exit(forget);
        SharedRefCell::default()
    };
}
static HAS_COPIES: AtomicBool = AtomicBool::new(false);

#[inline]
fn has_copies() -> bool {
    HAS_COPIES.load(Ordering::Relaxed)
}

#[inline]
pub fn object_of(gil: Gil, value: &Value) -> Option<Py> {
    has_copies().then(|| TABLE.with_borrow(|table| Some(gil.share(table.permanent.object_of(value)?))))?
}

#[inline]
pub fn value_of(object: &Py) -> Option<Value> {
    has_copies().then(|| TABLE.with_borrow(|table| table.permanent.value_of(object).cloned()))?
}

/// Keeps synchronising those copies of a finished call that Python still refers to.
pub fn keep(gil: Gil, mut copies: Copies) {
    copies.retain(|pair| gil.is_shared(&pair.object));
    if copies.first().is_some() {
        edit(|table| match copies.weight() <= MOST_PERMANENT_ITEMS {
            true => table.permanent.append(copies),
            false => table.temporary.push((copies, TEMPORARY_CROSSINGS)),
        });
    }
}

/// Applies the program's changes to Python's side of the copies.
#[inline]
pub fn update_python(gil: Gil) -> Result<()> {
    if has_copies() { edit(|table| table.update_python(gil)) } else { Ok(()) }
}

/// Applies Python's changes to the program's side of the copies.
#[inline]
pub fn update_catnip(gil: Gil) -> Result<()> {
    if has_copies() { edit(|table| table.update_catnip(gil)) } else { Ok(()) }
}

pub fn forget() {
    HAS_COPIES.store(false, Ordering::Relaxed);
    drop(TABLE.take());
}

/// Takes the table out of its cell while `work` runs, since hashing a key or freeing an object may cross again.
#[cold]
fn edit<T>(work: impl FnOnce(&mut Table) -> T) -> T {
    HAS_COPIES.store(false, Ordering::Relaxed);
    let mut table = TABLE.take();
    let result = work(&mut table);
    if table.permanent.weight() > MOST_PERMANENT_ITEMS {
        table.temporary.push((mem::replace(&mut table.permanent, Copies::watched()), TEMPORARY_CROSSINGS));
    }
    table.temporary.retain(|(copies, _)| copies.first().is_some());
    table.temporary.drain(..table.temporary.len().saturating_sub(MOST_TEMPORARY));
    let made_meanwhile = TABLE.take();
    table.permanent.append(made_meanwhile.permanent);
    table.temporary.extend(made_meanwhile.temporary);
    HAS_COPIES.store(table.permanent.first().is_some() || !table.temporary.is_empty(), Ordering::Relaxed);
    TABLE.set(table);
    result
}

impl Table {
    fn update_python(&mut self, gil: Gil) -> Result<()> {
        let is_used = |pair: &Pair| !pair.value.is_unique();
        for (copies, crossings) in &mut self.temporary {
            if *crossings > 0 {
                *crossings -= 1;
                copies.update_python(gil)?;
                copies.retain(is_used);
            } else if !copies.first().is_some_and(|pair| is_used(pair) && gil.is_shared(&pair.object)) {
                mem::take(copies).update_python(gil)?;
            }
        }
        self.permanent.update_python(gil)?;
        self.permanent.retain(is_used);
        Ok(())
    }

    fn update_catnip(&mut self, gil: Gil) -> Result<()> {
        let temporary = self.temporary.iter_mut().filter(|(_, crossings)| *crossings > 0).map(|(copies, _)| copies);
        for copies in temporary.chain([&mut self.permanent]) {
            copies.update_catnip(gil)?;
            copies.retain(|pair| gil.is_shared(&pair.object));
        }
        Ok(())
    }
}

//! The copies that outlast a call, because both sides still hold them, as after `items = basket.items`.
//!
//! Neither side tells of a change, so each crossing compares them with what they were. To bound that cost, only
//! a few items stay *linked* for good. The others are *fading*: compared for a while, and once more at their end.

use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};

use catnipc_runtime::core::sync::cell::RefCell;
use catnipc_runtime::host::run;
use catnipc_runtime::{Result, Value, program_local};

use super::copies::{Copies, Pair};
use super::ffi::{Gil, Py};

/// Comparing this many items costs about as much as a few calls.
const MOST_LINKED_ITEMS: usize = 256;
/// For how many crossings a fading copy is compared, which covers `p.items.append(q.x)`.
const FADING_CROSSINGS: u32 = 16;
const MOST_FADING: usize = 32;

struct Links {
    /// They hold every container that they reach, so all of them fade together.
    linked: Copies,
    /// Each with the crossings that it has left, the oldest first.
    fading: Vec<(Copies, u32)>,
}

impl Default for Links {
    fn default() -> Links {
        Links { linked: Copies::watched(), fading: Vec::new() }
    }
}

program_local! {
    static LINKS: RefCell<Links> = {
        run::release_at_exit(forget);
        RefCell::default()
    };
}
static HAS_LINKS: AtomicBool = AtomicBool::new(false);

#[inline]
fn has_links() -> bool {
    HAS_LINKS.load(Ordering::Relaxed)
}

#[inline]
pub fn object_of(gil: Gil, value: &Value) -> Option<Py> {
    has_links().then(|| LINKS.with_borrow(|links| Some(gil.share(links.linked.object_of(value)?))))?
}

#[inline]
pub fn value_of(object: &Py) -> Option<Value> {
    has_links().then(|| LINKS.with_borrow(|links| links.linked.value_of(object).cloned()))?
}

/// Takes over those copies of a finished call that Python holds.
pub fn keep(gil: Gil, mut copies: Copies) {
    copies.retain(|pair| gil.is_shared(&pair.object));
    if copies.first().is_some() {
        edit(|links| match copies.weight() <= MOST_LINKED_ITEMS {
            true => links.linked.append(copies),
            false => links.fading.push((copies, FADING_CROSSINGS)),
        });
    }
}

/// Does to Python's containers what the program has done to their copies.
#[inline]
pub fn update_python(gil: Gil) -> Result<()> {
    if has_links() { edit(|links| links.update_python(gil)) } else { Ok(()) }
}

/// Does to the program's containers what Python has done to their copies.
#[inline]
pub fn update_catnip(gil: Gil) -> Result<()> {
    if has_links() { edit(|links| links.update_catnip(gil)) } else { Ok(()) }
}

pub fn forget() {
    HAS_LINKS.store(false, Ordering::Relaxed);
    drop(LINKS.take());
}

/// The links are out of their cell meanwhile, since hashing a key or freeing an object may cross again.
#[cold]
fn edit<T>(work: impl FnOnce(&mut Links) -> T) -> T {
    HAS_LINKS.store(false, Ordering::Relaxed);
    let mut links = LINKS.take();
    let result = work(&mut links);
    if links.linked.weight() > MOST_LINKED_ITEMS {
        links.fading.push((mem::replace(&mut links.linked, Copies::watched()), FADING_CROSSINGS));
    }
    links.fading.retain(|(copies, _)| copies.first().is_some());
    links.fading.drain(..links.fading.len().saturating_sub(MOST_FADING));
    let made_meanwhile = LINKS.take();
    links.linked.append(made_meanwhile.linked);
    links.fading.extend(made_meanwhile.fading);
    HAS_LINKS.store(links.linked.first().is_some() || !links.fading.is_empty(), Ordering::Relaxed);
    LINKS.set(links);
    result
}

impl Links {
    fn update_python(&mut self, gil: Gil) -> Result<()> {
        let is_held = |pair: &Pair| !pair.value.is_unique();
        for (copies, crossings) in &mut self.fading {
            if *crossings > 0 {
                *crossings -= 1;
                copies.update_python(gil)?;
                copies.retain(is_held);
            } else if !copies.first().is_some_and(|pair| is_held(pair) && gil.is_shared(&pair.object)) {
                mem::take(copies).update_python(gil)?;
            }
        }
        self.linked.update_python(gil)?;
        self.linked.retain(is_held);
        Ok(())
    }

    fn update_catnip(&mut self, gil: Gil) -> Result<()> {
        let fading = self.fading.iter_mut().filter(|(_, crossings)| *crossings > 0).map(|(copies, _)| copies);
        for copies in fading.chain([&mut self.linked]) {
            copies.update_catnip(gil)?;
            copies.retain(|pair| gil.is_shared(&pair.object));
        }
        Ok(())
    }
}

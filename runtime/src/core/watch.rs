//! Remembers that a long container satisfies an annotation, so that checking it again takes constant time.
//!
//! A container that has passed two checks becomes *watched*: it gets the annotation of its items as a [`Rule`], and so do
//! the containers within it. Each store to a watched container tests what is stored. If that breaks a rule, the container
//! is forgotten. Nothing records which containers hold it, so if any watched one does, they are all forgotten.
//!
//! The rules are found by address, and the mark on a container tells that those at its address are its own. So freeing
//! it needs no step.

use std::ptr;
use std::sync::atomic::{AtomicU8, Ordering};

use catnipc_abi::ids::ModuleId;
use catnipc_abi::layout::{TypeId, flag};
use catnipc_abi::metadata::Annotation;
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::core::sync;
use crate::core::sync::cell::SharedRefCell;
use crate::{Name, Value, program_local};

/// A container with fewer items than this is checked in full, unless a watched one holds it.
pub(crate) const LONG: usize = 16;
/// How many stores are tested, beyond one for each item that is watched, before a check has to make use of that.
const SPARE_STORES: usize = 1024;

/// Where the names in an annotation are looked up.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Scope {
    pub(crate) module: ModuleId,
    /// These hide the module's types, and accept everything.
    pub(crate) type_params: &'static [Name],
}

/// Whether a value satisfies an annotation, and will until a rule is broken. It runs no user code.
pub(crate) type Vouch = fn(Scope, &'static Annotation, &Value) -> bool;

/// What holds of everything in a container.
#[derive(Clone, Copy)]
pub(crate) enum Rule {
    /// The last argument is for the items or the values, and the first for any keys.
    Annotated {
        scope: Scope,
        arguments: &'static [Annotation],
        vouch: Vouch,
    },
    TypeId(TypeId),
}

impl Rule {
    fn is(&self, other: &Rule) -> bool {
        match (self, other) {
            (Rule::Annotated { scope, arguments, .. }, Rule::Annotated { scope: other, arguments: others, .. }) => {
                scope == other && arguments == others
            }
            (Rule::TypeId(own), Rule::TypeId(other)) => own == other,
            _ => false,
        }
    }

    pub(crate) fn admits(self, key: Option<&Value>, item: &Value) -> bool {
        match self {
            Rule::Annotated { scope, arguments, vouch } => {
                key.is_none_or(|key| vouch(scope, &arguments[0], key))
                    && vouch(scope, &arguments[arguments.len() - 1], item)
            }
            Rule::TypeId(type_id) => item.type_id() == type_id,
        }
    }
}

/// The flags [`flag::CHECKED`] and [`flag::WATCHED`], for a container that cannot reach its header.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct Mark(AtomicU8);

impl Mark {
    #[inline(always)]
    pub(crate) fn get(&self) -> u8 {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn set(&self, flags: u8) {
        self.0.store(flags, Ordering::Relaxed);
    }
}

struct Watched {
    rules: SmallVec<[Rule; 1]>,
    /// Whether the rule of another container relies on these.
    is_nested: bool,
}

#[derive(Default)]
struct Watches {
    by_address: HashMap<usize, Watched>,
    items: usize,
    stores_since_check: usize,
}

program_local! {
    static WATCHES: SharedRefCell<Watches> = SharedRefCell::default();
}

pub(crate) fn forget_all() {
    WATCHES.take();
}

pub(crate) trait Watchable: Sized {
    /// Its [`flag::CHECKED`] and [`flag::WATCHED`].
    fn mark(&self) -> u8;

    fn set_mark(&self, flags: u8);

    /// The number of its items if they all keep `rule`, and no store can break that without [`Watchable::note_store`].
    fn count_if_all_keep(&self, rule: Rule) -> Option<usize>;

    #[inline(always)]
    fn is_watched(&self) -> bool {
        self.mark() & flag::WATCHED != 0
    }

    /// Whether it is known to keep `rule`. The caller has to check it otherwise.
    #[inline]
    fn is_known_to_keep(&self, rule: Rule) -> bool {
        let is_known = has_rule(self, rule);
        if is_known && !sync::has_shared_lock() {
            WATCHES.borrow_mut().stores_since_check = 0;
        }
        is_known
    }

    /// Notes that a check of all its items has passed. Most containers are checked once, so it waits for a second.
    fn note_passed(&self, rule: Rule) {
        match self.mark() {
            _ if sync::has_shared_lock() => {}
            0 => self.set_mark(flag::CHECKED),
            _ => _ = watch(self, rule),
        }
    }

    /// Watches it for the sake of a container that holds it, and returns whether it keeps `rule`.
    fn watch_as_nested(&self, rule: Rule) -> bool {
        let keeps = has_rule(self, rule) || watch(self, rule);
        if keeps && let Some(watched) = WATCHES.borrow_mut().by_address.get_mut(&address(self)) {
            watched.is_nested = true;
        }
        keeps
    }

    /// Tests what is stored in it. The caller has run its write barrier, and has no borrow of any container.
    #[inline(always)]
    fn note_store(&self, key: Option<&Value>, item: &Value) {
        if self.is_watched() {
            test_store(self, key, item);
        }
    }

    /// Drops its rules, ahead of a change that is not tested.
    #[inline]
    fn forget_rules(&self) {
        if self.is_watched() {
            self.set_mark(0);
            let watched = WATCHES.borrow_mut().by_address.remove(&address(self));
            if watched.is_some_and(|watched| watched.is_nested) {
                forget_all();
            }
        }
    }
}

fn address(container: &impl Watchable) -> usize {
    ptr::from_ref(container).addr()
}

#[inline]
fn has_rule(container: &impl Watchable, rule: Rule) -> bool {
    let has_it = |watched: &Watched| watched.rules.iter().any(|known| known.is(&rule));
    container.is_watched() && WATCHES.borrow().by_address.get(&address(container)).is_some_and(has_it)
}

fn watch(container: &impl Watchable, rule: Rule) -> bool {
    let Some(count) = container.count_if_all_keep(rule) else { return false };
    let mut watches = WATCHES.borrow_mut();
    if watches.by_address.try_reserve(1).is_err() {
        return false;
    }
    if !container.is_watched() {
        watches.by_address.remove(&address(container));
        container.set_mark(flag::WATCHED);
    }
    watches.items = watches.items.saturating_add(count);
    let unwatched = || Watched { rules: SmallVec::new(), is_nested: false };
    watches.by_address.entry(address(container)).or_insert_with(unwatched).rules.push(rule);
    true
}

#[cold]
#[inline(never)]
fn test_store(container: &impl Watchable, key: Option<&Value>, item: &Value) {
    let is_in_vain = WATCHES.with_borrow_mut(|watches| {
        watches.stores_since_check += 1;
        watches.stores_since_check > watches.items.saturating_add(SPARE_STORES)
    });
    if is_in_vain {
        forget_all();
    }
    // An item that leads back to the container may give it more rules, which the item must keep too.
    for at in 0.. {
        let rule = WATCHES.borrow().by_address.get(&address(container)).map(|watched| watched.rules.get(at).copied());
        match rule {
            Some(None) => return,
            Some(Some(rule)) if rule.admits(key, item) => {}
            _ => return container.forget_rules(),
        }
    }
}

//! The cycle collector, by trial deletion. It walks the pages to find its candidates, so a decrement records nothing.
//!
//! Subtracting the references between objects from their refcounts leaves a refcount only on the objects that are
//! referred to from outside the heap. Whatever cannot be reached from those is garbage.
//!
//! Plain garbage is freed where the sweep finds it, since its references have been subtracted already. What only Rust can
//! drop gets its references back, with all that it leads to, and is emptied to break its cycles.
//!
//! A value that has a proxy in Python is a root too. The bridge finds the cycles through those, with
//! [`held_only_by_python`].

use std::cell::Cell;

use catnipc_abi::layout::{THREAD_LOCAL, TypeId, flag};

use super::allocator::fallibly;
use super::release::{self, slots};
use super::{HEAP, Header, Heap, PAGE, Page, WORD, growth, limits, shortage};
use crate::core::context::context;
use crate::core::sync::{self, refcount_bias};
use crate::core::{object, twin};
use crate::{List, Value};

/// How many objects the collector's lists have room for from the start, so that it makes progress without more memory.
const FIRST_ROOM: usize = 1024;

thread_local! {
    static IS_COLLECTING: Cell<bool> = const { Cell::new(false) };
}

/// Whether the collector looks at `object`. Under the shared lock it sees only thread-local objects, and under the
/// exclusive lock only shared ones.
#[inline(always)]
fn can_hold_values(object: &Header) -> bool {
    object.type_id.get() >= TypeId::LIST_ANY && object.refcount.get() & THREAD_LOCAL == refcount_bias()
}

/// Calls `visit` on each object held by `object` that may itself be part of a cycle. Returns how many values it holds.
#[inline(always)]
fn for_each_child(object: &Header, mut visit: impl FnMut(&Header)) -> usize {
    let mut visit = |value: &Value| {
        if let Some(child) = value.header().filter(|child| can_hold_values(child)) {
            visit(child);
        }
    };
    if !object.type_id.get().is_rust_object() {
        // SAFETY: visiting stores into no object's slots.
        let held = unsafe { held_in_words(object) };
        for value in held {
            visit(value);
        }
        return held.len();
    }
    let mut count = 0;
    // SAFETY: the class says what the object holds.
    unsafe { (*object::payload(object)).trace(&mut |value| (count += 1, visit(value)).1) };
    count
}

/// The values of a list, a tuple, a closure or an instance.
///
/// # Safety
/// `object` is one of those, and the slice is not kept across a store to it.
#[inline(always)]
unsafe fn held_in_words(object: &Header) -> &[Value] {
    // SAFETY: the class says what the object holds.
    unsafe { if object.type_id.get() >= TypeId::TUPLE { slots(object) } else { (*object.at::<List>(0)).boxed_items() } }
}

#[inline(always)]
fn for_each_container(heap: &Heap, mut visit: impl FnMut(&Header)) {
    let others = heap.lent.iter().map(|&(block, _)| block).chain(heap.large.iter().copied());
    for page in &heap.pages {
        for_each_among(page.blocks(), &mut visit);
    }
    for_each_among(others, &mut visit);
}

#[inline(always)]
fn for_each_among(blocks: impl Iterator<Item = *mut Header>, visit: &mut impl FnMut(&Header)) {
    for block in blocks {
        // SAFETY: each block of the heap starts with a header. That of a free one tells that it holds no values.
        let object = unsafe { &*block };
        if can_hold_values(object) {
            visit(object);
        }
    }
}

/// A reference to each [`Object`](crate::Object) that is alive.
pub(crate) fn rust_objects() -> Vec<Value> {
    let mut found = Vec::new();
    let visit = |object: &Header| found.extend(object.type_id.get().is_rust_object().then(|| Value::retaining(object)));
    HEAP.with(|heap| for_each_container(&heap.borrow(), visit));
    found
}

/// Whether `items` has room for one more, or could be given it. The collector runs when memory is short, too.
#[inline(always)]
fn has_room<T>(items: &mut Vec<T>) -> bool {
    items.len() < items.capacity() || fallibly(|| items.try_reserve(1)).is_ok()
}

/// The search for what is reachable. It restores the references that marked objects hold.
struct Marker {
    pending: Vec<*const Header>,
    /// Whether there has been room to follow every reference. An object that was left out has a refcount now.
    is_complete: bool,
    /// How many objects are not marked.
    unmarked: usize,
    /// How many values the marked ones hold.
    references: usize,
}

impl Marker {
    /// Marks what is referred to from outside the heap, or has one of `root_flags`, and what that leads to.
    fn after_search(heap: &Heap, root_flags: u8) -> Marker {
        let mut unmarked = 0;
        for_each_container(heap, |object| {
            unmarked += 1;
            for_each_child(object, |child| child.refcount.set(child.refcount.get() - 1));
        });
        let mut marker = Marker { pending: Vec::with_capacity(FIRST_ROOM), is_complete: true, unmarked, references: 0 };
        marker.mark_from(heap, |object| object.has_flag(root_flags), |_| {});
        marker
    }

    /// Marks the objects that have a refcount or pass `is_root`, and what they lead to. Each is given to `note`.
    #[inline(always)]
    fn mark_from(&mut self, heap: &Heap, is_root: impl Fn(&Header) -> bool, mut note: impl FnMut(&Header)) {
        self.is_complete = false;
        while self.unmarked > 0 && !std::mem::replace(&mut self.is_complete, true) {
            for_each_container(heap, |root| {
                if !root.has_flag(flag::REACHABLE) && (root.refcount.get() != refcount_bias() || is_root(root)) {
                    self.mark(root, &mut note);
                }
            });
        }
    }

    #[inline(never)]
    fn mark(&mut self, root: &Header, note: &mut impl FnMut(&Header)) {
        let Marker { pending, is_complete, unmarked, references } = self;
        root.flip_flag(flag::REACHABLE);
        pending.push(root);
        while let Some(object) = pending.pop() {
            // SAFETY: nothing is freed during the search.
            let object = unsafe { &*object };
            *unmarked -= 1;
            note(object);
            *references += for_each_child(object, |child| {
                child.refcount.set(child.refcount.get() + 1);
                if child.has_flag(flag::REACHABLE) {
                    return;
                }
                if pending.len() < pending.capacity() || *is_complete && has_room(pending) {
                    child.flip_flag(flag::REACHABLE);
                    pending.push(child);
                } else {
                    *is_complete = false;
                }
            });
        }
    }
}

/// Objects that only cycles keep alive, with their references.
struct Garbage {
    objects: Vec<*const Header>,
    /// Whether there was room to list them all.
    is_complete: bool,
}

impl Garbage {
    /// Marks and lists the unmarked objects that pass `is_root`, and the others that they lead to.
    #[inline(always)]
    fn marked_from(heap: &Heap, marker: &mut Marker, is_root: impl Fn(&Header) -> bool) -> Garbage {
        let mut garbage = Garbage { objects: Vec::with_capacity(FIRST_ROOM), is_complete: true };
        marker.mark_from(heap, is_root, |object| {
            garbage.is_complete = garbage.is_complete && has_room(&mut garbage.objects);
            garbage.objects.extend(garbage.is_complete.then_some(std::ptr::from_ref(object)));
        });
        garbage
    }

    /// # Safety
    /// None of the objects has been freed.
    unsafe fn retained(self) -> Vec<Value> {
        // SAFETY: the caller's contract is the same.
        self.objects.into_iter().map(|object| Value::retaining(unsafe { &*object })).collect()
    }
}

/// Whether freeing `object` is no more than releasing its values and returning its block to a free list.
#[inline(always)]
fn is_plain(object: &Header) -> bool {
    let type_id = object.type_id.get();
    (type_id >= TypeId::TUPLE || type_id == TypeId::LIST_ANY) && object.is_block() && !object.has_flag(flag::TWINNED)
}

/// Clears the marks, and frees each unmarked object, which is plain. What those release waits, if it is not as simple.
fn free_unmarked(heap: &Heap) {
    for_each_container(heap, |object| {
        if object.has_flag(flag::REACHABLE) {
            return object.flip_flag(flag::REACHABLE);
        }
        assert!(is_plain(object), "what is not plain has been marked");
        // SAFETY: only unmarked objects refer to this one. Nothing is allocated meanwhile, so a block that one of those
        // refers to is still in its page, and reads as free if it has gone before.
        unsafe {
            for child in held_in_words(object).iter().filter_map(Value::header) {
                if !can_hold_values(child) && child.type_id.get() != TypeId::FREE {
                    release::release_unobserved(child);
                }
            }
            release::free_emptied(object);
        }
    });
}

/// The objects that nothing leads to but proxies and garbage, or `None` if memory is too short to list them. The caller
/// has the exclusive lock.
pub fn held_only_by_python() -> Option<Vec<Value>> {
    let garbage = HEAP.with(|heap| {
        let heap = &heap.borrow();
        let garbage = Garbage::marked_from(heap, &mut Marker::after_search(heap, 0), |_| true);
        free_unmarked(heap);
        garbage
    });
    // SAFETY: every object was marked, so none has been freed.
    garbage.is_complete.then(|| unsafe { garbage.retained() })
}

/// Calls `visit` on the word of each value that `holder` holds and that may itself hold others.
pub fn for_each_held(holder: &Value, mut visit: impl FnMut(u64)) {
    if let Some(header) = holder.header().filter(|header| can_hold_values(header)) {
        for_each_child(header, |child| visit(Value::word_at(std::ptr::from_ref(child).addr())));
    }
}

/// Breaks the cycles through `value`. Every cycle passes through something mutable, so emptying those is enough.
fn clear(value: &Value) {
    if let Some(list) = value.as_list() {
        // What a list forwards to is Python's, which may still use it.
        list.take_stored();
    } else if let Some(object) = value.as_object() {
        object.clear();
    } else if let Some(closure) = value.as_closure() {
        (0..closure.capture_count()).for_each(|at| closure.set_capture(at, Value::NONE));
    } else if let Some(instance) = value.as_instance() {
        (0..instance.capacity()).for_each(|field| instance.store(field, Value::NONE));
    }
}

/// Returns empty pages to the library allocator, and puts the free lists back in address order.
fn sweep(heap: &mut Heap) {
    if heap.may_have_lent {
        return;
    }
    context().free.iter().for_each(|list| list.set(std::ptr::null_mut()));
    heap.pages = std::mem::take(&mut heap.pages).into_iter().filter_map(Page::unless_empty).collect();
    heap.lent.iter().for_each(|&(block, words)| super::link_free_blocks(std::iter::once(block), words));
    heap.pages.iter().rev().for_each(Page::link_free_blocks);
}

/// Frees every garbage cycle, unless memory is too short to list them all. The next collection is then due at once.
pub fn collect() {
    growth::allow(isize::MAX / 2);
    let was_collecting = IS_COLLECTING.replace(true);
    let (garbage, found_any, references) = HEAP.with(|heap| {
        let heap = &heap.borrow();
        let mut marker = Marker::after_search(heap, flag::PROXIED);
        let (found_any, references) = (marker.unmarked > 0, marker.references);
        let garbage = Garbage::marked_from(heap, &mut marker, |object| !is_plain(object));
        free_unmarked(heap);
        (garbage, found_any, references)
    });
    let is_complete = garbage.is_complete;
    // SAFETY: the listed objects were marked, so they have not been freed.
    let garbage = unsafe { garbage.retained() };
    release::destroy_deferred_if_outermost();
    garbage.iter().for_each(clear);
    drop(garbage);
    let walked = HEAP.with(|heap| {
        let heap = &mut heap.borrow_mut();
        sweep(heap);
        heap.pages.len() * PAGE.size() + (heap.lent.len() + heap.large.len()) * 4 * WORD
    });
    IS_COLLECTING.set(was_collecting);
    limits::forget_fit();
    shortage::top_up();
    growth::restart_foreign_growth(found_any);
    growth::allow(if is_complete { growth::allowance_after(walked.max(references * WORD), found_any) } else { 0 });
    twin::note_collection();
}

/// Collects, unless the thread is without the program lock or is freeing objects. Returns whether it has.
pub(super) fn collect_if_safe() -> bool {
    let is_safe = sync::may_allocate() && context().free_depth.get() == 0 && !IS_COLLECTING.get();
    if is_safe {
        collect();
    }
    is_safe
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tuple;
    use crate::core::heap::live_objects;

    fn list_holding_itself() -> Value {
        let value = List::new();
        value.as_list().unwrap().push(Tuple::of([value.clone(), Value::from("some text")]));
        value
    }

    #[test]
    fn frees_cycles_and_keeps_what_is_held() {
        let kept = list_holding_itself();
        drop(list_holding_itself());
        assert_eq!(live_objects(), 6);
        collect();
        assert_eq!(live_objects(), 3);
        assert_eq!(kept.as_list().unwrap().len(), 1);
        drop(kept);
        collect();
        assert_eq!(live_objects(), 0);
    }

    /// Random graphs of each kind of holder, with leaves that the dead share with the living.
    #[test]
    fn frees_exactly_what_cannot_be_reached() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let lists = Vec::from_iter((0..12).map(|_| List::new()));
            let leaves = [Value::from("short text"), "long ".repeat(100).into(), List::of([1.into()])];
            let mut edges = Vec::new();
            for _ in 0..random.usize(..20) {
                let (from, to) = (random.usize(..lists.len()), random.usize(..lists.len()));
                let pair = [lists[to].clone(), random.choice(&leaves).unwrap().clone()];
                let holder = match random.u8(..4) {
                    0 => Tuple::of(pair),
                    1 => Tuple::from_vec(pair.iter().cycle().take(40).cloned().collect()),
                    2 => crate::protocol::index::make_slice(&pair[0], &pair[1], &Value::NONE),
                    _ => List::from_slice(&pair),
                };
                lists[from].as_list().unwrap().push(holder);
                edges.push((from, to));
            }
            let mut reached = vec![0];
            while let Some(&(_, to)) = edges.iter().find(|(from, to)| reached.contains(from) && !reached.contains(to)) {
                reached.push(to);
            }
            let kept = lists[0].clone();
            drop(lists);
            collect();
            let holders = edges.iter().filter(|(from, _)| reached.contains(from)).count();
            assert_eq!(live_objects(), reached.len() + holders + leaves.len());
            drop((kept, leaves));
            collect();
            assert_eq!(live_objects(), 0);
        }
    }

    #[test]
    fn frees_a_long_chain_in_bounded_stack() {
        let chain = (0..1_000_000).fold(Value::NONE, |rest, _| Tuple::of([rest]));
        drop(chain);
        assert_eq!(live_objects(), 0);
    }
}

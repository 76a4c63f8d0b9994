//! The cycle collector, by trial deletion. It walks the pages to find its candidates, so a decrement records nothing.
//!
//! Subtracting the references between objects from their refcounts leaves a refcount only on the objects that are
//! referred to from outside the heap. Whatever cannot be reached from those is garbage.
//!
//! A value that has a proxy in Python is a root too. The bridge finds the cycles through those, with
//! [`held_only_by_python`].

use std::cell::Cell;

use catnipc_abi::layout::{THREAD_LOCAL, TypeId, flag};

use super::allocator::fallibly;
use super::growth::{self, LEAST_ALLOWANCE};
use super::release::slots;
use super::{HEAP, Header, Heap, PAGE, WORD, limits, shortage};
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

/// Calls `visit` on each object held by `object` that may itself be part of a cycle.
#[inline(always)]
fn for_each_child(object: &Header, mut visit: impl FnMut(&Header)) {
    let mut visit = |value: &Value| {
        if let Some(child) = value.header().filter(|child| can_hold_values(child)) {
            visit(child);
        }
    };
    // SAFETY: the class says what the object holds, and visiting stores into no object's slots.
    unsafe {
        match object.type_id.get() {
            TypeId::LIST_ANY => (*object.at::<List>(0)).boxed_items().iter().for_each(visit),
            TypeId::LIST_FORWARDED => {}
            type_id if type_id.is_rust_object() => (*object::payload(object)).trace(&mut visit),
            _ => slots(object).iter().for_each(visit),
        }
    }
}

fn for_each_container(heap: &Heap, visit: impl FnMut(&Header)) {
    // SAFETY: the heap lists only objects that are allocated.
    heap.objects().map(|object| unsafe { &*object }).filter(|object| can_hold_values(object)).for_each(visit);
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

/// Marks what the objects with a refcount lead to, restores the references that those hold, and adds their number to
/// `references`. Returns `false` if it has had no room to follow some. Those have a refcount now, so another call does.
/// An object that has one of `root_flags` needs no refcount.
fn mark(heap: &Heap, root_flags: u8, references: &mut usize) -> bool {
    let (mut pending, mut is_complete) = (Vec::<*const Header>::with_capacity(FIRST_ROOM), true);
    for_each_container(heap, |root| {
        if root.refcount.get() == refcount_bias() && !root.has_flag(root_flags) || root.has_flag(flag::REACHABLE) {
            return;
        }
        root.flip_flag(flag::REACHABLE);
        pending.push(root);
        while let Some(object) = pending.pop() {
            // SAFETY: nothing is freed during the search.
            let object = unsafe { &*object };
            if object.type_id.get() == TypeId::LIST_ANY {
                // SAFETY: a header of this class starts a list.
                *references += unsafe { (*object.at::<List>(0)).len() };
            }
            for_each_child(object, |child| {
                *references += 1;
                child.refcount.set(child.refcount.get() + 1);
                if child.has_flag(flag::REACHABLE) {
                    return;
                }
                if pending.len() < pending.capacity() || is_complete && has_room(&mut pending) {
                    child.flip_flag(flag::REACHABLE);
                    pending.push(child);
                } else {
                    is_complete = false;
                }
            });
        }
    });
    is_complete
}

struct Search {
    /// Objects that only cycles keep alive.
    garbage: Vec<Value>,
    /// Whether there was room to list them all.
    is_complete: bool,
    /// How many references were followed.
    references: usize,
}

fn find_garbage(heap: &Heap, root_flags: u8) -> Search {
    let (mut garbage, mut is_complete, mut references) = (Vec::with_capacity(FIRST_ROOM), true, 0);
    for_each_container(heap, |object| for_each_child(object, |child| child.refcount.set(child.refcount.get() - 1)));
    while !mark(heap, root_flags, &mut references) {}
    for_each_container(heap, |object| {
        if object.has_flag(flag::REACHABLE) {
            return object.flip_flag(flag::REACHABLE);
        }
        for_each_child(object, |child| child.refcount.set(child.refcount.get() + 1));
        is_complete = is_complete && has_room(&mut garbage);
        if is_complete {
            garbage.push(Value::retaining(object));
        }
    });
    Search { garbage, is_complete, references }
}

/// The objects that nothing leads to but proxies and garbage, or `None` if memory is too short to list them. The caller
/// has the exclusive lock.
pub fn held_only_by_python() -> Option<Vec<Value>> {
    let search = HEAP.with(|heap| find_garbage(&heap.borrow(), 0));
    search.is_complete.then_some(search.garbage)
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
    heap.pages = std::mem::take(&mut heap.pages).into_iter().filter_map(super::Page::unless_empty).collect();
    heap.lent.iter().for_each(|&(block, words)| super::link_free_blocks(std::iter::once(block), words));
    heap.pages.iter().rev().for_each(super::Page::link_free_blocks);
}

/// Frees every garbage cycle, unless memory is too short to list them all. The next collection is then due at once.
pub fn collect() {
    growth::allow(isize::MAX / 2);
    let was_collecting = IS_COLLECTING.replace(true);
    let Search { garbage, is_complete, references } = HEAP.with(|heap| find_garbage(&heap.borrow(), flag::PROXIED));
    let found_any = !garbage.is_empty();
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
    // Allowing growth in proportion to the work keeps the total cost linear. More is allowed while no garbage is found.
    let work = walked.max(references * WORD);
    let allowance = if found_any { work } else { 3 * work };
    growth::allow(if is_complete { allowance.max(LEAST_ALLOWANCE) as isize } else { 0 });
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

    #[test]
    fn frees_a_long_chain_in_bounded_stack() {
        let chain = (0..1_000_000).fold(Value::NONE, |rest, _| Tuple::of([rest]));
        drop(chain);
        assert_eq!(live_objects(), 0);
    }
}

//! The cycle collector, by trial deletion. It walks the pages to find its candidates, so a decrement records nothing.
//!
//! Subtracting the references between objects from their refcounts leaves a refcount only on the objects that are
//! referred to from outside the heap. Whatever cannot be reached from those is garbage.

use catnipc_abi::layout::{THREAD_LOCAL, TypeId, flag};

use super::release::slots;
use super::{ALLOWANCE, FIRST_COLLECTION_BYTES, HEAP, Header, Heap, PAGE, WORD};
use crate::core::context::context;
use crate::core::object;
use crate::core::sync::refcount_bias;
use crate::{List, Value};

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

/// The objects that only cycles keep alive, and how many references the search followed.
fn find_garbage(heap: &Heap) -> (Vec<Value>, usize) {
    let mut references = 0;
    for_each_container(heap, |object| for_each_child(object, |child| child.refcount.set(child.refcount.get() - 1)));

    let mut pending: Vec<*const Header> = Vec::new();
    for_each_container(heap, |root| {
        if root.refcount.get() == refcount_bias() || root.has_flag(flag::REACHABLE) {
            return;
        }
        root.flip_flag(flag::REACHABLE);
        pending.push(root);
        while let Some(object) = pending.pop() {
            // SAFETY: nothing is freed during the search.
            let object = unsafe { &*object };
            if object.type_id.get() == TypeId::LIST_ANY {
                // SAFETY: a header of this class starts a list.
                references += unsafe { (*object.at::<List>(0)).len() };
            }
            for_each_child(object, |child| {
                references += 1;
                child.refcount.set(child.refcount.get() + 1);
                if !child.has_flag(flag::REACHABLE) {
                    child.flip_flag(flag::REACHABLE);
                    pending.push(child);
                }
            });
        }
    });

    let mut garbage = Vec::new();
    for_each_container(heap, |object| {
        if object.has_flag(flag::REACHABLE) {
            object.flip_flag(flag::REACHABLE);
        } else {
            for_each_child(object, |child| child.refcount.set(child.refcount.get() + 1));
            garbage.push(Value::retaining(object));
        }
    });
    (garbage, references)
}

/// Breaks the cycles through `value`. Every cycle passes through something mutable, so emptying those is enough.
fn clear(value: &Value) {
    if let Some(list) = value.as_list() {
        list.clear();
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

/// Frees every garbage cycle.
pub(crate) fn collect() {
    ALLOWANCE.set(isize::MAX);
    let (garbage, references) = HEAP.with(|heap| find_garbage(&heap.borrow()));
    let found_any = !garbage.is_empty();
    garbage.iter().for_each(clear);
    drop(garbage);
    let pages = HEAP.with(|heap| {
        sweep(&mut heap.borrow_mut());
        heap.borrow().pages.len() + heap.borrow().lent.len() / (PAGE.size() / (4 * WORD))
    });
    // Allowing growth in proportion to the work keeps the total cost linear. More is allowed while no garbage is found.
    let work = (pages * PAGE.size()).max(references * WORD);
    let allowance = if found_any { work } else { 3 * work };
    ALLOWANCE.set(allowance.max(FIRST_COLLECTION_BYTES) as isize);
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

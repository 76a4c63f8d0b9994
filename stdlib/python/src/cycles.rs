//! Frees the cycles that pass through both heaps, which neither collector can see whole.
//!
//! Each has a proxy in it. After a collection, this searches the values that only proxies lead to, and the objects that
//! their twins lead to, as one graph. An object with more references than that graph explains is held from outside.
//! What cannot be reached from such an object is garbage, and its values give up their twins, which breaks each cycle.

use std::sync::atomic::{AtomicBool, Ordering};

use catnipc_runtime::core::heap;
use catnipc_runtime::core::interrupt::{self, Request};
use catnipc_runtime::{Result, Value};
use foldhash::{HashMap, HashSet};

use super::ffi::{Gil, Py};
use super::glue::ask;
use super::lock_order::with_finalizers;
use super::{release_dropped, twins};

static IS_DUE: AtomicBool = AtomicBool::new(false);
static IS_SEARCHING: AtomicBool = AtomicBool::new(false);

/// The search waits for a poll, since it needs the GIL and runs finalisers.
pub fn request_search() {
    if twins::has_proxies() && !IS_SEARCHING.load(Ordering::Relaxed) {
        IS_DUE.store(true, Ordering::Relaxed);
        interrupt::request(Request::Finalize);
    }
}

#[inline]
pub fn collect_if_due(gil: Gil) -> Result<()> {
    if !IS_DUE.load(Ordering::Relaxed) {
        return Ok(());
    }
    IS_DUE.store(false, Ordering::Relaxed);
    IS_SEARCHING.store(true, Ordering::Relaxed);
    let outcome = collect(gil);
    IS_SEARCHING.store(false, Ordering::Relaxed);
    outcome
}

#[cold]
fn collect(gil: Gil) -> Result<()> {
    let mut graph = Graph::search(gil)?;
    // A finaliser that can reach a value runs while that is whole. It may store what it finds, so the search is repeated.
    let due = graph.awaiting_finalizers(gil);
    if !due.is_empty() {
        with_finalizers(gil, |gil| due.iter().for_each(|object| gil.finalize_once(object)));
        drop(graph);
        release_dropped(gil);
        graph = Graph::search(gil)?;
    }
    let references = graph.nodes.iter().map(|node| 1 + node.successors.len()).sum();
    let garbage: Vec<Value> = graph.into_garbage();
    let has_garbage = !garbage.is_empty();
    if has_garbage {
        let edges = garbage.iter().filter_map(|value| twins::edges(gil, value)).filter(|edges| edges.is_proxy);
        let proxies: Vec<Py> = edges.filter_map(|edges| gil.weak_reference(&edges.twin).ok()).collect();
        garbage.iter().for_each(twins::abandon);
        drop(garbage);
        release_dropped(gil);
        // A cycle within Python may still hold a proxy, whose value a weak reference must not find half freed.
        if proxies.iter().any(|proxy| gil.upgrade(proxy).is_some()) {
            with_finalizers(gil, |gil| gil.collect());
            release_dropped(gil);
        }
        heap::collect();
        release_dropped(gil);
    }
    heap::note_foreign_search(references, has_garbage);
    Ok(())
}

enum Subject {
    Value(Value),
    Object(Py),
}

struct Node {
    subject: Subject,
    successors: Vec<usize>,
    /// How many of an object's references come from the graph.
    explained: u32,
    is_proxy: bool,
    is_live: bool,
}

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    /// The numbers of the objects' nodes, by address.
    objects: HashMap<usize, usize>,
}

impl Graph {
    fn search(gil: Gil) -> Result<Graph> {
        let mut graph = Graph::default();
        // The glue runs first, since other threads may run with it.
        let [lasting, borrowers] =
            [ask(gil, "lasting_objects", [])?, ask(gil, "borrowing_types", [])?].map(|objects| gil.items(&objects));
        let values = heap::held_only_by_python().unwrap_or_default();
        if graph.add_values(gil, values) {
            graph.add_referents(gil, &lasting.iter().map(Py::address).collect(), &borrowers);
            graph.mark_live(gil);
        } else {
            graph.nodes.clear();
        }
        Ok(graph)
    }

    fn add(&mut self, subject: Subject) -> usize {
        self.nodes.push(Node { subject, successors: Vec::new(), explained: 1, is_proxy: false, is_live: false });
        self.nodes.len() - 1
    }

    fn number_of(&mut self, object: Py) -> usize {
        let address = object.address();
        self.objects.get(&address).copied().unwrap_or_else(|| {
            self.objects.insert(address, self.nodes.len());
            self.add(Subject::Object(object))
        })
    }

    fn add_reference(&mut self, from: usize, to: usize) {
        self.nodes[from].successors.push(to);
        self.nodes[to].explained += 1;
    }

    /// Adds the values and their twins. Returns whether any of those is a proxy.
    fn add_values(&mut self, gil: Gil, values: Vec<Value>) -> bool {
        let numbers: HashMap<u64, usize> = values.iter().map(Value::word).zip(0..).collect();
        values.iter().for_each(|value| _ = self.add(Subject::Value(value.clone())));
        let mut has_proxy = false;
        for (number, value) in values.iter().enumerate() {
            heap::for_each_held(value, |held| self.nodes[number].successors.extend(numbers.get(&held)));
            let Some(edges) = twins::edges(gil, value) else { continue };
            let twin = self.number_of(edges.twin);
            if edges.holds_twin {
                self.add_reference(number, twin);
            }
            if edges.is_proxy {
                self.nodes[twin].successors.push(number);
                (self.nodes[twin].is_proxy, has_proxy) = (true, true);
            }
        }
        has_proxy
    }

    /// Adds what the objects lead to, but for those at the addresses `lasting`, which lead to most of Python.
    /// Objects of the types `borrowers` may report a reference that has no count, beside one that has.
    fn add_referents(&mut self, gil: Gil, lasting: &HashSet<usize>, borrowers: &[Py]) {
        let mut number = 0;
        while let Some(node) = self.nodes.get(number) {
            if let Subject::Object(object) = &node.subject
                && !lasting.contains(&object.address())
            {
                let mut referents = gil.referents(object);
                if borrowers.iter().any(|kind| gil.is_instance(object, kind)) {
                    referents.sort_unstable_by_key(Py::address);
                    referents.dedup_by_key(|referent| referent.address());
                }
                for referent in referents {
                    let referent = self.number_of(referent);
                    self.add_reference(number, referent);
                }
            }
            number += 1;
        }
    }

    fn mark_live(&mut self, gil: Gil) {
        let is_held =
            |node: &Node| matches!(&node.subject, Subject::Object(it) if gil.references(it) != node.explained);
        let mut pending: Vec<usize> = (0..self.nodes.len()).filter(|&number| is_held(&self.nodes[number])).collect();
        while let Some(number) = pending.pop() {
            if !std::mem::replace(&mut self.nodes[number].is_live, true) {
                pending.extend(&self.nodes[number].successors);
            }
        }
    }

    /// The garbage that leads to a proxy, and has a finaliser to run.
    fn awaiting_finalizers(&self, gil: Gil) -> Vec<&Py> {
        let garbage = || self.nodes.iter().enumerate().filter(|(_, node)| !node.is_live);
        let mut predecessors = HashMap::<usize, Vec<usize>>::default();
        for (number, node) in garbage() {
            node.successors.iter().for_each(|&successor| predecessors.entry(successor).or_default().push(number));
        }
        let mut pending: Vec<usize> = garbage().filter(|(_, node)| node.is_proxy).map(|(number, _)| number).collect();
        let mut found = HashSet::default();
        while let Some(number) = pending.pop() {
            if found.insert(number) {
                pending.extend(predecessors.remove(&number).into_iter().flatten());
            }
        }
        // A wrapper comes before what it wraps.
        let objects =
            garbage().filter(|(number, _)| found.contains(number)).filter_map(|(_, node)| match &node.subject {
                Subject::Object(object) => Some(object),
                Subject::Value(_) => None,
            });
        objects.filter(|object| gil.awaits_finalizer(object)).collect()
    }

    /// The values that are garbage and have twins.
    fn into_garbage(self) -> Vec<Value> {
        let garbage = self.nodes.into_iter().filter(|node| !node.is_live).filter_map(|node| match node.subject {
            Subject::Value(value) => Some(value).filter(Value::has_twin),
            Subject::Object(_) => None,
        });
        garbage.collect()
    }
}

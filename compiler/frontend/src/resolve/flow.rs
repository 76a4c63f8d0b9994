//! Knows which locals are sure to be set at the place being walked.
//!
//! A read of such a local needs no fallback, so it makes no capture and keeps no global alive.

use cranelift_entity::EntitySet;
use foldhash::HashMap;

use super::Resolver;
use crate::hir::LocalId;

#[derive(Default)]
pub(super) struct Flow {
    set: EntitySet<LocalId>,
    /// The members of `set`, in order of arrival.
    trail: Vec<LocalId>,
    /// Control cannot get here from the start of the innermost branch.
    has_left: bool,
    /// How many branches are open.
    pub depth: usize,
}

/// The locals that a branch is sure to set, or `None` if it never reaches its end.
pub(super) struct Outcome(Option<Vec<LocalId>>);

impl Flow {
    pub fn is_set(&self, local: LocalId) -> bool {
        self.set.contains(local)
    }

    pub fn set(&mut self, local: LocalId) {
        if self.set.insert(local) {
            self.trail.push(local);
        }
    }

    /// Notes a `return`, `raise`, `break` or `continue`.
    pub fn leave(&mut self) {
        self.has_left = true;
    }

    /// Goes on from the end of one of these branches.
    pub fn join(&mut self, outcomes: Vec<Outcome>) {
        let reached: Vec<Vec<LocalId>> = outcomes.into_iter().filter_map(|Outcome(locals)| locals).collect();
        self.has_left |= reached.is_empty();
        let mut counts = HashMap::<LocalId, usize>::default();
        for &local in reached.iter().flatten() {
            let count = counts.entry(local).or_default();
            *count += 1;
            if *count == reached.len() {
                self.set(local);
            }
        }
    }
}

impl Resolver<'_, '_> {
    /// Walks one of several branches. What it sets counts only once it is [joined](Flow::join).
    pub(super) fn branch<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> (T, Outcome) {
        let flow = &mut self.frame().flow;
        let (start, had_left) = (flow.trail.len(), std::mem::take(&mut flow.has_left));
        flow.depth += 1;
        let result = walk(self);
        let flow = &mut self.frame().flow;
        flow.depth -= 1;
        let locals = flow.trail.split_off(start);
        for &local in &locals {
            flow.set.remove(local);
        }
        let has_left = std::mem::replace(&mut flow.has_left, had_left);
        (result, Outcome((!has_left).then_some(locals)))
    }

    /// Walks code that may be skipped or cut short.
    pub(super) fn optional<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.branch(walk).0
    }
}

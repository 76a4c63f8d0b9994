//! Where a function that several threads may run asks to be the writer: see [`catnipc_runtime::threads`].
//!
//! The runtime claims an object as it changes it, which keeps memory safe. That is too late for
//! `counts[k] = counts[k] + 1`, whose read would be stale. So a function that changes a place also claims it
//! wherever it reads it. A place that is only written, as in `results.append(work())`, waits until the write.

use catnipc_runtime::operations::Operation;
use catnipc_runtime::threads::is_changing_method;
use foldhash::{HashMap, HashSet};

use super::Lowering;
use crate::hir::{self, Expr, ExprKind, Target, Variable};
use crate::ssa::Val;

/// A variable, and the attributes that lead from it to an object.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Place<'h>(Variable, Vec<&'h str>);

impl<'h> Place<'h> {
    fn read_by(expr: &'h Expr) -> Option<Place<'h>> {
        match &expr.kind {
            ExprKind::Read(read) => Some(Place(read.chain[0], Vec::new())),
            ExprKind::Attribute { object, name } => {
                Place::read_by(object).map(|Place(variable, names)| Place(variable, [names, vec![name]].concat()))
            }
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Changes<'h> {
    /// The places whose objects, or the items of those, are changed.
    objects: HashSet<Place<'h>>,
    /// How often each variable is assigned.
    assignments: HashMap<Variable, usize>,
    /// The expressions that only lead to what is being changed.
    leads: HashSet<*const Expr>,
}

fn for_each_variable(target: &Target, visit: &mut impl FnMut(Variable)) {
    match target {
        Target::Variable(variable) => visit(*variable),
        Target::Unpack { slots, .. } => slots.iter().for_each(|slot| for_each_variable(slot, visit)),
    }
}

fn contains(expr: &Expr, test: &impl Fn(&Expr) -> bool) -> bool {
    let mut is_found = test(expr);
    expr.for_each_child(|child| is_found = is_found || contains(child, test));
    is_found
}

/// The place that holds `object`, or the container that it is an item of.
fn holder_of(object: &Expr) -> Option<(&Expr, Place<'_>)> {
    match (Place::read_by(object), &object.kind) {
        (Some(place), _) => Some((object, place)),
        (None, ExprKind::Index { object, .. } | ExprKind::Attribute { object, .. }) => holder_of(object),
        _ => None,
    }
}

impl<'h> Changes<'h> {
    pub(super) fn of(function: &'h hir::Function, program: &hir::Program) -> Changes<'h> {
        let mut changes = Changes::default();
        changes.assignments.extend(function.params.iter().map(|param| (Variable::Local(param.local), 1)));
        changes.scan(&function.body, program);
        // In `items = list(items); items.sort()`, what is read first is not what is changed.
        let is_reused =
            |variable| matches!(variable, Variable::Local(_)) && changes.assignments.get(&variable) > Some(&1);
        changes.objects.retain(|place| !is_reused(place.0));
        changes
    }

    fn scan(&mut self, expr: &'h Expr, program: &hir::Program) {
        match &expr.kind {
            ExprKind::Assign { target, .. } => {
                for_each_variable(target, &mut |variable| *self.assignments.entry(variable).or_default() += 1);
            }
            ExprKind::SetIndex { object, .. } | ExprKind::SetAttribute { object, .. } => self.note_change(object),
            // A struct's method of such a name claims what it does change.
            ExprKind::MethodCall(call) if is_changing_method(&call.name) && !program.declares_method(&call.name) => {
                self.note_change(&call.receiver);
            }
            _ => {}
        }
        expr.for_each_child(|child| self.scan(child, program));
    }

    fn note_change(&mut self, object: &'h Expr) {
        if let Some((lead, place)) = holder_of(object) {
            self.objects.insert(place);
            self.leads.insert(lead);
        }
    }

    fn is_changed_object(&self, expr: &Expr) -> bool {
        !self.leads.contains(&std::ptr::from_ref(expr))
            && Place::read_by(expr).is_some_and(|place| self.objects.contains(&place))
    }
}

/// Whether `expr` gives a global or a capture, or a part of one, a value that it works out from that and a call.
fn updates_around_a_call(expr: &Expr) -> bool {
    let (variable, value) = match &expr.kind {
        ExprKind::Assign { target: Target::Variable(variable), value } => (Some(*variable), value),
        ExprKind::SetIndex { object, value, .. } | ExprKind::SetAttribute { object, value, .. } => {
            (holder_of(object).map(|(_, place)| place.0), value)
        }
        _ => return false,
    };
    let Some(variable @ (Variable::Global(_) | Variable::Cell(_))) = variable else { return false };
    contains(value, &|part| matches!(&part.kind, ExprKind::Read(read) if read.chain.contains(&variable)))
        && contains(value, &|part| matches!(part.kind, ExprKind::Call(_) | ExprKind::MethodCall(_)))
}

fn starts_by_reading(expr: &Expr, variable: Variable) -> bool {
    match &expr.kind {
        ExprKind::Binary { left, .. } => starts_by_reading(left, variable),
        ExprKind::Read(read) => read.chain.contains(&variable),
        _ => false,
    }
}

impl Lowering<'_, '_> {
    /// The value of `expr`, with the claims that it needs.
    pub(super) fn claimed_value(&mut self, expr: &Expr) -> Val {
        let Some(changes) = &self.changes else { return self.value_here(expr) };
        let is_changed_object = changes.is_changed_object(expr);
        match &expr.kind {
            ExprKind::Read(read) => {
                let assigned = read.chain.iter().filter(|variable| changes.assignments.contains_key(variable));
                Vec::from_iter(assigned).into_iter().for_each(|&variable| self.claim_variable(variable));
            }
            // It adds to the program's tables of types.
            ExprKind::Declare(_) => _ = self.run(Operation::ClaimAll, 0, &[]),
            _ => {}
        }
        let is_held = updates_around_a_call(expr);
        if is_held {
            self.run(Operation::Hold, 0, &[]);
        }
        let value = match &expr.kind {
            // The read has claimed the variable. With nothing before the store, `text = text + more` appends in place.
            ExprKind::Assign { target: Target::Variable(variable), value } if starts_by_reading(value, *variable) => {
                let value = self.value(value);
                let changes = self.changes.take();
                self.store(*variable, value);
                self.changes = changes;
                value
            }
            _ => self.value_here(expr),
        };
        if is_held {
            self.run(Operation::LetGo, 0, &[]);
        }
        if is_changed_object {
            self.claim(value);
        }
        value
    }

    pub(super) fn claim(&mut self, object: Val) {
        if self.changes.is_some() {
            self.run(Operation::Claim, 0, &[object]);
        }
    }

    pub(super) fn claim_variable(&mut self, variable: Variable) {
        match variable {
            Variable::Cell(_) => self.claim(self.closure),
            Variable::Global(_) if self.changes.is_some() => _ = self.run(Operation::ClaimAll, 0, &[]),
            _ => {}
        }
    }
}

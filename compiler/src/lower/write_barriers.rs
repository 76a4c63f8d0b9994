//! Where a function that several threads may run asks to be the writer: see [`catnipc_runtime::core::sync`].
//!
//! The runtime claims an object as it changes it, which keeps memory safe. That is too late for
//! `counts[k] = counts[k] + 1`, whose read would be stale. So a function that changes a place also claims it
//! wherever it reads it. A place that is only written, as in `results.append(work())`, waits until the write.

use std::ptr;

use catnipc_frontend::hir::{self, Expr, ExprKind, Target, Variable};
use catnipc_runtime::operations::Operation;
use foldhash::{HashMap, HashSet};

use super::Lowering;
use super::variable::builtin_read_by;
use crate::ssa::Val;

/// Whether a library module's function of that name changes its first argument.
fn changes_argument(call: &hir::MethodCall, program: &hir::Program) -> bool {
    program.catalogue.members_named(&call.name).any(|function| function.needs_write_barrier())
}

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

/// What a function changes. Its expressions are known by their addresses.
#[derive(Default)]
pub(super) struct Changes<'h> {
    /// The places whose objects, or the items of those, are changed, and the claim that each needs.
    objects: HashMap<Place<'h>, Operation>,
    /// How often each variable is assigned.
    assignments: HashMap<Variable, usize>,
    /// The expressions that only lead to what is being changed.
    leads: HashSet<*const Expr>,
    /// Those that give the object of an update: an assignment whose value reads what it replaces.
    updated: HashSet<*const Expr>,
    /// The calls that an update makes beside that read, as in `total = total + fetch()`.
    held: HashSet<*const Expr>,
}

fn for_each_variable(target: &Target, visit: &mut impl FnMut(Variable)) {
    match target {
        Target::Variable(variable) => visit(*variable),
        Target::Unpack { slots, .. } => slots.iter().for_each(|slot| for_each_variable(slot, visit)),
    }
}

fn contains(expr: &Expr, test: &dyn Fn(&Expr) -> bool) -> bool {
    let mut is_found = test(expr);
    expr.for_each_child(|child| is_found = is_found || contains(child, test));
    is_found
}

/// Whether two expressions go the same way from one variable, whatever their keys and arguments.
fn is_same_path(a: &Expr, b: &Expr) -> bool {
    match (&a.kind, &b.kind) {
        (ExprKind::Read(a), ExprKind::Read(b)) => a == b,
        (ExprKind::Index { object: a, .. }, ExprKind::Index { object: b, .. }) => is_same_path(a, b),
        (ExprKind::Attribute { object: a, name }, ExprKind::Attribute { object: b, name: other }) => {
            name == other && is_same_path(a, b)
        }
        (ExprKind::MethodCall(a), ExprKind::MethodCall(b)) => {
            a.name == b.name && is_same_path(&a.receiver, &b.receiver)
        }
        (ExprKind::Call(a), ExprKind::Call(b)) => is_same_path(&a.callee, &b.callee),
        _ => false,
    }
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
        // In `items = [*items]; items.sort()`, what is read first is not what is changed.
        let is_reused =
            |variable| matches!(variable, Variable::Local(_)) && changes.assignments.get(&variable) > Some(&1);
        changes.objects.retain(|place, _| !is_reused(place.0));
        changes
    }

    fn scan(&mut self, expr: &'h Expr, program: &hir::Program) {
        match &expr.kind {
            ExprKind::Assign { target, value } => for_each_variable(target, &mut |variable| {
                *self.assignments.entry(variable).or_default() += 1;
                let is_read =
                    |part: &Expr| matches!(&part.kind, ExprKind::Read(read) if read.chain.contains(&variable));
                if !matches!(variable, Variable::Local(_)) && contains(value, &is_read) {
                    self.pin_calls(value, &is_read, program);
                }
            }),
            ExprKind::SetIndex { object, value, .. } => {
                self.note_store(object, value, &|part| is_same_path(part, object), program);
            }
            ExprKind::SetAttribute { object, name, value } => {
                let is_read = |part: &Expr| matches!(&part.kind, ExprKind::Attribute { object: own, name: read } if read == name && is_same_path(own, object));
                self.note_store(object, value, &is_read, program);
            }
            // A struct's method of such a name claims what it does change.
            ExprKind::MethodCall(call)
                if program.catalogue.methods_named(&call.name).any(|it| it.needs_write_barrier())
                    && !changes_argument(call, program) =>
            {
                self.note_change(&call.receiver, Operation::ContainerWriteBarrier);
            }
            ExprKind::MethodCall(call) if changes_argument(call, program) => {
                call.args
                    .positional
                    .iter()
                    .take(1)
                    .for_each(|list| self.note_change(list, Operation::ContainerWriteBarrier));
            }
            _ => {}
        }
        expr.for_each_child(|child| self.scan(child, program));
    }

    fn note_store(&mut self, object: &'h Expr, value: &Expr, is_read: &dyn Fn(&Expr) -> bool, program: &hir::Program) {
        self.note_change(object, Operation::WriteBarrier);
        if contains(value, is_read) {
            self.updated.insert(object);
            self.pin_calls(value, is_read, program);
        }
    }

    fn note_change(&mut self, object: &'h Expr, write_barrier: Operation) {
        if let Some((lead, place)) = holder_of(object) {
            let known = self.objects.entry(place).or_insert(write_barrier);
            if write_barrier == Operation::WriteBarrier {
                *known = write_barrier;
            }
            self.leads.insert(lead);
        }
    }

    /// A call that takes the old value, as in `rows[i] = fetch(rows[i])`, is a conversion, whose waits may overlap.
    fn pin_calls(&mut self, expr: &Expr, is_read: &dyn Fn(&Expr) -> bool, program: &hir::Program) {
        let may_wait = match &expr.kind {
            ExprKind::Call(call) => builtin_read_by(program, &call.callee).is_none(),
            ExprKind::MethodCall(_) | ExprKind::Broadcast { .. } => true,
            _ => false,
        };
        if may_wait && !contains(expr, is_read) {
            self.held.insert(expr);
        } else {
            expr.for_each_child(|child| self.pin_calls(child, is_read, program));
        }
    }

    /// How to claim the value of `expr`, if that must be done.
    fn barrier_of(&self, expr: &Expr) -> Option<Operation> {
        if self.updated.contains(&ptr::from_ref(expr)) {
            return Some(Operation::WriteBarrier);
        }
        self.objects.get(&Place::read_by(expr)?).copied().filter(|_| !self.leads.contains(&ptr::from_ref(expr)))
    }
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
    pub(super) fn value_behind_barrier(&mut self, expr: &Expr) -> Val {
        let Some(changes) = &self.changes else { return self.value_here(expr) };
        let write_barrier = changes.barrier_of(expr);
        let value = match &expr.kind {
            _ if changes.held.contains(&ptr::from_ref(expr)) => {
                self.run(Operation::PinLock, &[]);
                self.protected(|this| this.value_here(expr), |this| _ = this.run(Operation::UnpinLock, &[]), None)
            }
            ExprKind::Read(read) => {
                let assigned = read.chain.iter().filter(|variable| changes.assignments.contains_key(variable));
                Vec::from_iter(assigned).into_iter().for_each(|&variable| self.variable_barrier(variable));
                self.value_here(expr)
            }
            // It adds to the program's tables of types.
            ExprKind::Declare(_) => {
                self.run(Operation::UpgradeLock, &[]);
                self.value_here(expr)
            }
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
        write_barrier.into_iter().for_each(|write_barrier| _ = self.run(write_barrier, &[value]));
        value
    }

    pub(super) fn write_barrier(&mut self, object: Val) {
        if self.changes.is_some() {
            self.run(Operation::WriteBarrier, &[object]);
        }
    }

    pub(super) fn variable_barrier(&mut self, variable: Variable) {
        match variable {
            Variable::Cell(_) => self.write_barrier(self.closure),
            Variable::Global(_) if self.changes.is_some() => _ = self.run(Operation::UpgradeLock, &[]),
            _ => {}
        }
    }
}

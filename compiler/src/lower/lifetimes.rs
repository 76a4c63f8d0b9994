//! How long a variable keeps its value alive: until it is assigned again, or its scope ends.
//!
//! Both back ends release a value after its last use. That is too early only for a value that has a finaliser, so a
//! program that may have one is lowered twice. The first lowering makes a [`Survey`], from which an analysis finds the
//! [`Lifetimes`] that matter. The second gives each such variable a *hold*: one more reference, which `Keep` uses where
//! the variable lets go. `Hold` takes no reference to a number or a string, so those still change in place.
//!
//! ```text
//! f = open(name)        v1 = Call open, name;  v2 = Hold v1
//! n = f.fileno()        v3 = CallMethod[fileno] v1
//! os.write(n, data)     Call write, v3, data;  Keep v2;  Finalize
//! ```

use catnipc_abi::ids::CallShapeId;
use catnipc_frontend::hir::{self, BinaryOp, ExprKind, FunctionId, GlobalId, LocalId, Variable};
use catnipc_runtime::operations::Operation;
use catnipc_syntax::source::Span;
use cranelift_entity::SecondaryMap;
use foldhash::HashSet;

use super::Lowering;
use crate::analysis::finalizers::{Finalizers, TailArguments};
use crate::ssa::{Block, Const, Op, Program, Repr, Terminator, Val, Var};

/// What keeps a value alive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    /// A local, a capture, or the running closure.
    Variable(FunctionId, Variable),
    Global(GlobalId),
    /// An expression, while its value is used. A loop uses its iterable to the end.
    Expression(Span),
}

/// What the lowering of one function has met.
#[derive(Clone, Default)]
pub(super) struct Survey {
    values: Vec<(Holder, Val)>,
    /// Each with the block that it ends.
    tail_calls: Vec<(Span, Block)>,
}

#[derive(Default)]
pub(super) struct Lifetimes {
    /// Those whose value may have a finaliser.
    holders: HashSet<Holder>,
    /// Those from whose value the arguments of a tail call are computed.
    sources_of_arguments: HashSet<Holder>,
    /// Those whose value is such an argument.
    passed_on: HashSet<Holder>,
    looping_tail_calls: HashSet<Span>,
}

impl Lifetimes {
    pub(super) fn of(program: &Program, surveys: &SecondaryMap<FunctionId, Survey>) -> Lifetimes {
        let (finalizers, mut lifetimes) = (Finalizers::of(program), Lifetimes::default());
        let looping = finalizers.looping_tail_calls(program);
        for (id, func) in &program.functions {
            let arguments = TailArguments::of(func);
            for &(holder, value) in surveys[id].values.iter().filter(|&&(_, value)| finalizers.may_have(id, value)) {
                lifetimes.holders.insert(holder);
                lifetimes.sources_of_arguments.extend(arguments.sources.contains(value).then_some(holder));
                lifetimes.passed_on.extend(arguments.passed_on.contains(value).then_some(holder));
            }
            let calls = surveys[id].tail_calls.iter().filter(|&&(_, block)| looping.contains(&(id, block)));
            lifetimes.looping_tail_calls.extend(calls.map(|&(span, _)| span));
        }
        lifetimes
    }

    pub(super) fn is_held(&self, holder: Holder) -> bool {
        self.holders.contains(&holder)
    }

    pub(super) fn matter(&self) -> bool {
        !self.holders.is_empty()
    }
}

impl Lowering<'_, '_> {
    pub(super) fn holder(&self, variable: Variable) -> Holder {
        match variable {
            Variable::Global(global) => Holder::Global(global),
            _ => Holder::Variable(self.id, variable),
        }
    }

    /// Notes that `holder` has `value`, and returns whether any of its values may have a finaliser. If so, the statement
    /// may drop one.
    pub(super) fn survey(&mut self, holder: Holder, value: Val) -> bool {
        self.shared.surveys[self.id].values.push((holder, value));
        let may_have_finalizer = self.shared.lifetimes.holders.contains(&holder);
        if may_have_finalizer {
            self.b.note_drop();
        }
        may_have_finalizer
    }

    /// Notes that an exception arrives here. On its way it has ended scopes, and calls.
    pub(super) fn note_unwinding(&mut self) {
        if self.shared.lifetimes.matter() {
            self.b.note_drop();
        }
    }

    /// Lowers a statement or a block, once what was dropped before it is finalised.
    pub(super) fn statement(&mut self, statement: &hir::Expr) -> Val {
        self.b.finalize_dropped();
        self.value(statement)
    }

    /// Makes `holder` keep `value` alive in place of its last one, if that may have a finaliser.
    pub(super) fn hold(&mut self, holder: Holder, value: Val) {
        if self.survey(holder, value) {
            let new = self.run(Operation::Hold, &[value]);
            self.replace_hold(holder, new);
        }
    }

    fn replace_hold(&mut self, holder: Holder, new: Val) {
        // A global outlives the top level: other modules, threads and exit functions run after it.
        if let Holder::Global(global) = holder {
            self.b.emit(Op::StoreGlobal(global), &[new]);
            return;
        }
        let hold = match self.holds.get(&holder) {
            Some(&hold) => {
                self.keep(&[hold]);
                hold
            }
            None => self.open_hold(holder),
        };
        self.b.write(hold, new);
    }

    /// Notes that the variables that `is_ending` accepts let go of their values once `expr` has its own. Where that joins
    /// a container to one of them, it lets go just before, so that `items = items + [x]` appends in place.
    pub(super) fn note_last_additions(&mut self, expr: &hir::Expr, is_ending: &impl Fn(&Self, Variable) -> bool) {
        match &expr.kind {
            ExprKind::Binary { op: BinaryOp::Add | BinaryOp::BitOr, left, .. } => match &left.kind {
                ExprKind::Read(read) => {
                    let variable = read.single().filter(|&it| is_ending(self, it));
                    self.last_additions.extend(variable.map(|variable| (expr.span, variable)));
                }
                // If the right operand raised, a handler would find that the variable had let go.
                _ if self.b.handler.is_none() => self.note_last_additions(left, is_ending),
                _ => {}
            },
            ExprKind::If { branches, otherwise } => {
                let bodies = branches.iter().map(|branch| &branch.body).chain([&**otherwise]);
                bodies.for_each(|body| self.note_last_additions(body, is_ending));
            }
            ExprKind::Match { arms, .. } => arms.iter().for_each(|arm| self.note_last_additions(&arm.body, is_ending)),
            ExprKind::Sequence(steps) if let Some(last) = steps.last() => self.note_last_additions(last, is_ending),
            _ => {}
        }
    }

    /// Ends the hold that [`Lowering::note_last_additions`] has noted for the operator at `span`, if it grows a container.
    pub(super) fn before_operator(&mut self, span: Span, op: BinaryOp, [left, right]: [Val; 2]) {
        if let Some(variable) = self.last_additions.remove(&span).filter(|&variable| self.has_hold(variable)) {
            // The right operand may have assigned the variable.
            let current = self.load(variable);
            let new = self.run_with(Operation::HoldUnlessJoined, op, &[current, left, right]);
            self.replace_hold(self.holder(variable), new);
        }
    }

    /// Notes that the function returns the value of `expr`.
    pub(super) fn note_result(&mut self, expr: &hir::Expr) {
        if self.enclosing.is_empty() {
            self.note_last_additions(expr, &|_, variable| matches!(variable, Variable::Local(_)));
        }
    }

    fn has_hold(&self, variable: Variable) -> bool {
        match variable {
            Variable::Global(global) => {
                self.is_only_a_variable(global) && self.shared.lifetimes.holders.contains(&Holder::Global(global))
            }
            _ => self.holds.contains_key(&self.holder(variable)),
        }
    }

    fn open_hold(&mut self, holder: Holder) -> Var {
        let (hold, nothing) = (self.b.variable(Repr::Boxed), self.b.constant(Const::UNSET));
        self.b.write(hold, nothing);
        self.holds.insert(holder, hold);
        hold
    }

    /// Lowers the body of a scope, at whose end the `declared` locals let go of their values.
    pub(super) fn within_scope(&mut self, declared: &[LocalId], body: impl FnOnce(&mut Self) -> Val) -> Val {
        let outer = self.holds.len();
        // In a loop, a variable may have a value before the text that declares it.
        for &local in declared {
            let holder = self.holder(Variable::Local(local));
            if self.shared.lifetimes.holders.contains(&holder) {
                self.open_hold(holder);
            }
        }
        let inner = outer..self.holds.len();
        let value = body(self);
        let ending: Vec<Var> = self.holds.drain(inner).map(|(_, hold)| hold).collect();
        self.let_go(&ending);
        value
    }

    /// Ends the hold that `holder` has, if it has one.
    pub(super) fn end_hold(&mut self, holder: Holder) {
        let hold = self.holds.shift_remove(&holder);
        self.let_go(hold.as_slice());
    }

    fn let_go(&mut self, holds: &[Var]) {
        if !holds.is_empty() {
            self.keep(holds);
            self.b.note_drop();
        }
    }

    fn keep(&mut self, holds: &[Var]) {
        let values: Vec<Val> = holds.iter().map(|&hold| self.b.read(hold)).collect();
        let values = Vec::from_iter(values.into_iter().filter(|&value| self.b.func.as_constant(value).is_none()));
        if !values.is_empty() {
            self.run(Operation::Keep, &values);
        }
    }

    /// Keeps every variable's value alive up to a jump, which may leave any scope.
    pub(super) fn before_jump(&mut self) {
        self.let_go(&Vec::from_iter(self.holds.values().copied()));
    }

    /// Ends an iteration. A loop that is never left would otherwise have no use of what is held around it.
    pub(super) fn before_next_iteration(&mut self) {
        self.b.finalize_dropped();
        self.keep(&Vec::from_iter(self.holds.values().copied()));
        self.run(Operation::Poll, &[]);
    }

    pub(super) fn leave_function(&mut self, terminator: Terminator) -> Block {
        // A handler would need the values that are dropped here.
        let handler = self.b.handler.take();
        self.before_jump();
        self.b.finalize_dropped();
        let last = self.b.current();
        self.b.terminate(terminator);
        self.b.handler = handler;
        last
    }

    /// Whether a call in tail position is made as any other, so that the variables outlive it. A call that cannot lead
    /// back to this function adds a bounded number of frames.
    pub(super) fn keeps_frame(&self, call: Span) -> bool {
        !self.holds.is_empty() && !self.shared.lifetimes.looping_tail_calls.contains(&call)
    }

    /// Makes a tail call, and passes the variables' values to the runtime, which holds them until the chain of tail calls
    /// returns or proves to be a loop. `callee` is the variable that is called.
    pub(super) fn tail_call(&mut self, call: Span, callee: Option<Variable>, shape: CallShapeId, operands: &[Val]) {
        let is_to_itself = callee == Some(Variable::SelfClosure);
        let is_named = is_to_itself || matches!(callee, Some(Variable::Global(_)));
        let tail_call = |this: &mut Self, callee| {
            let args = [callee].into_iter().chain(operands[1..].iter().copied()).collect();
            let block = this.leave_function(Terminator::TailCallValue { shape, args, location: this.b.location });
            this.shared.surveys[this.id].tail_calls.push((call, block));
        };
        let outlives = |holder: &Holder| !is_to_itself || self.outlives_round(holder);
        let holds: Vec<Var> = self.holds.iter().filter(|(holder, _)| outlives(holder)).map(|(_, &hold)| hold).collect();
        if !holds.is_empty() {
            let is_named = self.b.constant(Const::boxed_bool(is_named));
            let parts: Vec<Val> =
                [operands[0], is_named].into_iter().chain(holds.iter().map(|&hold| self.b.read(hold))).collect();
            let holding = self.run_with(Operation::Holding, self.id, &parts);
            self.if_set(holding, tail_call);
        }
        tail_call(self, operands[0]);
    }

    /// A call of a function to itself starts the next round of a loop. That needs only a variable of this round from
    /// which its arguments are computed, as `folder` is in `again(folder.name)`.
    pub(super) fn outlives_round(&self, holder: &Holder) -> bool {
        let &Holder::Variable(_, Variable::Local(local)) = holder else { return false };
        let Lifetimes { sources_of_arguments, passed_on, .. } = &self.shared.lifetimes;
        // The next round holds such a parameter by itself.
        let is_handed_on = passed_on.contains(holder) && self.source.params.iter().any(|param| param.local == local);
        sources_of_arguments.contains(holder) && !is_handed_on
    }
}

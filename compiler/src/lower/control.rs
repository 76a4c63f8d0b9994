//! Branches, `while`, exceptions, and the ways out through `finally` and `with`.

use catnipc_frontend::hir::{self, CompareOp, Expr, ExprKind, Literal, LogicalOp, UnaryOp, Variable};
use catnipc_runtime::operations::Operation;

use super::{Join, Lowering};
use crate::ssa::{Block, Const, Op, Repr, Terminator, Val, Var};

pub(super) enum Enclosing {
    Loop { on_break: Block, on_continue: Block },
    Cleanup(Cleanup),
}

/// A `finally` block, or the end of a `with`. Its code exists once: `number` records how control entered it, and so
/// where control goes afterwards.
pub(super) struct Cleanup {
    /// The start of the cleanup code. Its value is the region's result, the value being returned or the exception.
    entry: Join,
    number: Var,
    ways: Vec<Way>,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Normal,
    Break,
    Continue,
    Return,
    Raise,
}

/// Takes the exception, and returns whether it is suppressed.
pub(super) type OnException<'a, L> = &'a dyn Fn(&mut L, Val) -> Val;

impl Lowering<'_, '_> {
    /// Goes to one block or the other, by the truth of `condition`.
    pub(super) fn branch_on(&mut self, condition: &Expr, then: Block, otherwise: Block) {
        match &condition.kind {
            ExprKind::Unary { op: UnaryOp::Not, operand } => self.branch_on(operand, otherwise, then),
            ExprKind::Logical { op: op @ (LogicalOp::And | LogicalOp::Or), left, right } => {
                let undecided = self.b.block();
                let (if_true, if_false) =
                    if *op == LogicalOp::And { (undecided, otherwise) } else { (then, undecided) };
                self.branch_on(left, if_true, if_false);
                self.b.switch_to(undecided);
                self.branch_on(right, then, otherwise);
            }
            _ => {
                let truth = self.truth(condition);
                self.b.branch(truth, then, otherwise);
            }
        }
    }

    /// Continues if `condition` is true, and otherwise branches to `elsewhere`.
    pub(super) fn require(&mut self, condition: &Expr, elsewhere: Block) {
        let next = self.b.block();
        self.branch_on(condition, next, elsewhere);
        self.b.switch_to(next);
    }

    /// The truth of `expr`, as an unboxed bool.
    pub(super) fn truth(&mut self, expr: &Expr) -> Val {
        match &expr.kind {
            ExprKind::Unary { op: UnaryOp::Not, operand } => {
                let truth = self.truth(operand);
                self.b.emit(Op::Not, &[truth])
            }
            ExprKind::Compare { op: op @ (CompareOp::Is | CompareOp::IsNot), left, right } => {
                let operands = [self.value(left), self.value(right)];
                let is_constant =
                    |operand: &Expr| matches!(operand.kind, ExprKind::Literal(Literal::None | Literal::Bool(_)));
                let may_be_copied =
                    self.shared.tables.metadata.meets_python() && !is_constant(left) && !is_constant(right);
                let same = self.run(if may_be_copied { Operation::SameOrCopied } else { Operation::Same }, &operands);
                if *op == CompareOp::Is { same } else { self.b.emit(Op::Not, &[same]) }
            }
            ExprKind::Logical { op: op @ (LogicalOp::And | LogicalOp::Or), left, right } => {
                let (result, done) = (self.b.variable(Repr::Bool), self.b.block());
                let decisive = *op == LogicalOp::Or;
                let (left, constant) = (self.truth(left), self.b.constant(Const::Bool(decisive)));
                self.b.write(result, constant);
                self.b.branch_if(left, decisive, done);
                let right = self.truth(right);
                self.b.write(result, right);
                self.b.continue_at(done);
                self.b.read(result)
            }
            _ => {
                let value = self.value(expr);
                self.b.emit(self.shared.tables.truth(), &[value])
            }
        }
    }

    pub(super) fn coalesce(&mut self, left: &Expr, right: &Expr) -> Val {
        let (left, join, is_none) = (self.value(left), self.join(), self.b.block());
        self.branch_if_same(left, Const::NONE, is_none);
        self.arrive(join, left);
        self.b.switch_to(is_none);
        let right = self.value(right);
        self.conclude(join, right)
    }

    pub(super) fn if_chain(&mut self, branches: &[hir::Branch], otherwise: &Expr) -> Val {
        let join = self.join();
        for branch in branches {
            let next = self.b.block();
            self.require(&branch.condition, next);
            let value = self.statement(&branch.body);
            self.arrive(join, value);
            self.b.switch_to(next);
        }
        let value = self.statement(otherwise);
        self.conclude(join, value)
    }

    /// Lowers a loop. `begin_iteration` is given the block after the loop; `end_iteration` also runs after `continue`.
    pub(super) fn repeatedly(
        &mut self,
        body: &Expr,
        begin_iteration: impl FnOnce(&mut Self, Block),
        end_iteration: impl FnOnce(&mut Self),
    ) -> Val {
        let (done, header, on_continue, none) = (self.join(), self.b.loop_header(), self.b.block(), self.none());
        self.b.write(done.value, none);
        self.b.finalize_dropped();
        self.b.continue_at(header);
        self.repetition += 1;
        begin_iteration(self, done.block);
        self.enclosing.push(Enclosing::Loop { on_break: done.block, on_continue });
        let value = self.statement(body);
        self.enclosing.pop();
        self.repetition -= 1;
        self.b.write(done.value, value);
        self.b.continue_at(on_continue);
        end_iteration(self);
        self.before_next_iteration();
        self.b.jump(header);
        self.resume_at(done)
    }

    pub(super) fn while_loop(&mut self, condition: &Expr, body: &Expr) -> Val {
        self.repeatedly(body, |this, done| this.require(condition, done), |_| {})
    }

    pub(super) fn repeat(&mut self, operand: &Expr) -> Val {
        let header = self.b.loop_header();
        self.b.continue_at(header);
        self.repetition += 1;
        let again = self.value(operand);
        self.repetition -= 1;
        self.before_next_iteration();
        self.branch_if_same(again, Const::boxed_bool(true), header);
        self.none()
    }

    pub(super) fn break_loop(&mut self) -> Val {
        let none = self.none();
        self.leave(Way::Break, none)
    }

    pub(super) fn continue_loop(&mut self) -> Val {
        let none = self.none();
        self.leave(Way::Continue, none)
    }

    pub(super) fn return_value(&mut self, value: &Expr) -> Val {
        self.note_result(value);
        let value = self.value(value);
        self.leave(Way::Return, value)
    }

    /// Breaks, continues or returns, through each cleanup on the way.
    fn leave(&mut self, way: Way, value: Val) -> Val {
        let stops_it = |enclosing: &Enclosing| way != Way::Return || matches!(enclosing, Enclosing::Cleanup(_));
        match self.enclosing.iter().rposition(stops_it) {
            None => _ = self.leave_function(Terminator::Return(value)),
            Some(at) => {
                self.before_jump();
                match self.enclosing[at] {
                    Enclosing::Loop { on_break, on_continue } => {
                        self.b.jump(if way == Way::Break { on_break } else { on_continue })
                    }
                    Enclosing::Cleanup(_) => self.enter_cleanup(at, way, value),
                }
            }
        }
        self.none()
    }

    fn enter_cleanup(&mut self, at: usize, way: Way, value: Val) {
        let number = self.int(way as i64);
        let Enclosing::Cleanup(cleanup) = &mut self.enclosing[at] else {
            unreachable!("the caller found a cleanup there")
        };
        if self.b.is_live() && !cleanup.ways.contains(&way) {
            cleanup.ways.push(way);
        }
        self.b.write(cleanup.number, number);
        let entry = cleanup.entry;
        self.arrive(entry, value);
    }

    /// Runs `body`, and sends its exceptions to the block that is returned beside its value.
    fn guarded(&mut self, body: impl FnOnce(&mut Self) -> Val) -> (Val, Block) {
        let handler = self.b.block();
        let outer = self.b.handler.replace(handler);
        let value = body(self);
        self.b.handler = outer;
        (value, handler)
    }

    fn catch(&mut self) -> Val {
        self.note_unwinding();
        self.run(Operation::Catch, &[])
    }

    /// Runs `body`, then `cleanup` however that ends. If there is an `on_exception`, it takes the place of `cleanup`
    /// for an exception, and returns whether that is suppressed.
    pub(super) fn protected(
        &mut self,
        body: impl FnOnce(&mut Self) -> Val,
        cleanup: impl FnOnce(&mut Self),
        on_exception: Option<OnException<Self>>,
    ) -> Val {
        let (entry, number, done, at) = (self.join(), self.b.variable(Repr::Boxed), self.join(), self.enclosing.len());
        self.enclosing.push(Enclosing::Cleanup(Cleanup { entry, number, ways: Vec::new() }));
        let (value, handler) = self.guarded(body);
        self.enter_cleanup(at, Way::Normal, value);

        self.b.switch_to(handler);
        let caught = self.catch();
        if let Some(on_exception) = on_exception {
            let (suppressed, none) = (on_exception(self, caught), self.none());
            self.b.write(done.value, none);
            self.b.branch_if(suppressed, true, done.block);
            self.reraise(caught);
        } else {
            self.enter_cleanup(at, Way::Raise, caught);
        }

        let Some(Enclosing::Cleanup(Cleanup { ways, .. })) = self.enclosing.pop() else {
            unreachable!("it was pushed above")
        };
        let (value, number) = (self.resume_at(entry), self.b.read(number));
        cleanup(self);
        for (at, &way) in ways.iter().enumerate() {
            let other = self.b.block();
            if at + 1 < ways.len() {
                let expected = self.int(way as i64);
                let is_this_way = self.run(Operation::Same, &[number, expected]);
                self.b.branch_if(is_this_way, false, other);
            }
            match way {
                Way::Normal => self.arrive(done, value),
                Way::Raise => self.reraise(value),
                _ => _ = self.leave(way, value),
            }
            self.b.switch_to(other);
        }
        self.resume_at(done)
    }

    /// Raises `caught` again. It has no location, since the traceback already has this function.
    fn reraise(&mut self, caught: Val) {
        let location = self.b.location.take();
        self.fail(Op::runtime(Operation::Reraise), &[caught]);
        self.b.location = location;
    }

    pub(super) fn raise(&mut self, value: Option<&Expr>) -> Val {
        match (value.map(|value| self.value(value)), self.caught) {
            (Some(value), _) => self.fail(Op::runtime(Operation::Raise), &[value]),
            (None, Some(caught)) => {
                self.reraise(caught);
                self.none()
            }
            (None, None) => {
                let nothing = self.b.constant(Const::UNSET);
                self.fail(Op::runtime(Operation::Reraise), &[nothing])
            }
        }
    }

    pub(super) fn fail_with(&mut self, class: &str, message: &str) -> Val {
        let (class, message) = (self.shared.tables.name(class), self.string(message));
        self.fail(Op::Runtime(Operation::RaiseClass, class.into()), &[message])
    }

    pub(super) fn attempt(&mut self, attempt: &hir::Try) -> Val {
        match &attempt.finally {
            Some(finally) => self.protected(|this| this.handled(attempt), |this| _ = this.statement(finally), None),
            None => self.handled(attempt),
        }
    }

    fn handled(&mut self, attempt: &hir::Try) -> Val {
        if attempt.handlers.is_empty() {
            return self.value(&attempt.body);
        }
        let join = self.join();
        let (value, landing) = self.guarded(|this| this.value(&attempt.body));
        self.arrive(join, value);
        self.b.switch_to(landing);
        let caught = self.catch();
        let outer = self.caught.replace(caught);
        for handler in &attempt.handlers {
            let (body, next) = (self.b.block(), self.b.block());
            if handler.classes.is_empty() {
                let matches = self.run(Operation::CaughtByAny, &[caught]);
                self.b.branch_if(matches, true, body);
            }
            for class in &handler.classes {
                let matches = self.run_named(Operation::CaughtBy, class, &[caught]);
                self.b.branch_if(matches, true, body);
            }
            self.b.jump(next);
            self.b.switch_to(body);
            if let Some(binding) = handler.binding {
                let message = self.run(Operation::CaughtMessage, &[caught]);
                self.store(binding, message);
            }
            let value = self.statement(&handler.body);
            self.arrive(join, value);
            self.b.switch_to(next);
        }
        self.caught = outer;
        self.reraise(caught);
        self.resume_at(join)
    }

    pub(super) fn with(&mut self, with: &hir::With) -> Val {
        let manager = self.value(&with.manager);
        let (enter, exit) = (self.shape(Some("__enter__"), []), self.shape(Some("__exit__"), []));
        let entered = self.run_with(Operation::CallMethod, enter, &[manager]);
        self.store(with.variable, entered);
        let none = self.none();
        self.protected(
            |this| this.statement(&with.body),
            |this| _ = this.run_with(Operation::CallMethod, exit, &[manager, none, none, none]),
            Some(&|this, caught| this.run(Operation::ExitContext, &[manager, caught])),
        )
    }

    pub(super) fn scope(&mut self, scope: &hir::Scope) -> Val {
        let unset = self.b.constant(Const::UNSET);
        scope.locals.iter().for_each(|&local| self.store(Variable::Local(local), unset));
        let body = |this: &mut Self| this.within_scope(&scope.declared, |this| this.value(&scope.body));
        if scope.globals.is_empty() {
            return body(self);
        }
        let unset_globals =
            |this: &mut Self| scope.globals.iter().for_each(|&global| this.store(Variable::Global(global), unset));
        self.protected(body, unset_globals, None)
    }
}

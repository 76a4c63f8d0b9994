//! `for` loops. `range`, `enumerate` and `zip` in a header make no object: they become counters.

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::immediate::Immediate;
use catnipc_frontend::hir::{self, BinaryOp, CompareOp, Expr, ExprKind};
use catnipc_runtime::operations::Operation;

use super::Lowering;
use super::lifetimes::Holder;
use super::variable::intrinsic_read_by;
use crate::ssa::{Block, Const, Op, Repr, Val, Var};

/// The state of a loop's iteration.
enum Cursor {
    /// An iterable that has been evaluated, and that [`Lowering::open`] turns into `Items`.
    Unopened(Val, Holder),
    Items {
        holder: Holder,
        source: Val,
        iteration: Var,
    },
    /// A counter, which is endless if it has no bound. `rises` is an unboxed bool.
    Counter {
        next: Var,
        step: Val,
        bound: Option<Val>,
        rises: Val,
    },
    /// Yields a tuple of the items of each part, until one of them ends.
    Together(Vec<Cursor>),
}

impl Lowering<'_, '_> {
    pub(super) fn for_loop(&mut self, for_loop: &hir::For) -> Val {
        let cursor = self.cursor(&for_loop.iterable);
        let cursor = self.open(cursor);
        let begin_iteration = |this: &mut Self, done| {
            let item = this.item(&cursor, done);
            this.assign(&for_loop.target, item);
        };
        let value = self.repeatedly(&for_loop.body, begin_iteration, |this| this.advance(&cursor));
        self.close(&cursor);
        value
    }

    /// The intrinsic that `expr` calls, and its arguments, if they are all positional.
    fn builtin_call<'e>(&self, expr: &'e Expr) -> Option<(Intrinsic, &'e [Expr])> {
        let ExprKind::Call(call) = &expr.kind else { return None };
        intrinsic_read_by(self.shared.hir, &call.callee)
            .filter(|_| call.args.keywords.is_empty())
            .map(|intrinsic| (intrinsic, &call.args.positional[..]))
    }

    fn cursor(&mut self, iterable: &Expr) -> Cursor {
        match self.builtin_call(iterable) {
            Some((Intrinsic::Range, args @ ([_] | [_, _] | [_, _, _]))) => self.range(args),
            Some((Intrinsic::Reversed, [inner]))
                if let Some((Intrinsic::Range, args @ ([_] | [_, _]))) = self.builtin_call(inner) =>
            {
                let [start, stop, step] = self.range_arguments(args);
                let [first, bound] =
                    [stop, start].map(|end| self.run_with(Operation::Binary, BinaryOp::Sub, &[end, step]));
                let down = self.int(-1);
                self.counter(first, down, Some(bound))
            }
            Some((Intrinsic::Enumerate, [items, start @ ..])) if start.len() <= 1 => {
                let items = self.cursor(items);
                let start = start.first().map(|start| self.value(start)).unwrap_or_else(|| self.int(0));
                let (start, one) = (self.run(Operation::RangeBound, &[start]), self.int(1));
                Cursor::Together(vec![self.counter(start, one, None), self.open(items)])
            }
            Some((Intrinsic::Zip, parts @ [_, ..])) => {
                let parts: Vec<Cursor> = parts.iter().map(|part| self.cursor(part)).collect();
                Cursor::Together(parts.into_iter().map(|part| self.open(part)).collect())
            }
            _ => Cursor::Unopened(self.value(iterable), Holder::Expression(iterable.span)),
        }
    }

    fn open(&mut self, cursor: Cursor) -> Cursor {
        let Cursor::Unopened(iterable, holder) = cursor else { return cursor };
        let (iteration, zero) = (self.b.variable(Repr::Int), self.b.constant(Const::Int(0)));
        let source = self.run(Operation::LoopSource, &[iterable]);
        self.b.write(iteration, zero);
        self.hold(holder, source);
        Cursor::Items { holder, source, iteration }
    }

    fn close(&mut self, cursor: &Cursor) {
        match cursor {
            Cursor::Items { holder, .. } => self.end_hold(*holder),
            Cursor::Together(parts) => parts.iter().for_each(|part| self.close(part)),
            Cursor::Unopened(..) | Cursor::Counter { .. } => {}
        }
    }

    fn range_arguments(&mut self, args: &[Expr]) -> [Val; 3] {
        let values: Vec<Val> = args.iter().map(|arg| self.value(arg)).collect();
        let checks = [Operation::RangeBound, Operation::RangeBound, Operation::RangeStep];
        let checked: Vec<Val> =
            values.into_iter().zip(checks).map(|(value, check)| self.run(check, &[value])).collect();
        match checked[..] {
            [stop] => [self.int(0), stop, self.int(1)],
            [start, stop] => [start, stop, self.int(1)],
            _ => [checked[0], checked[1], checked[2]],
        }
    }

    fn range(&mut self, args: &[Expr]) -> Cursor {
        let [start, stop, step] = self.range_arguments(args);
        self.counter(start, step, Some(stop))
    }

    fn counter(&mut self, first: Val, step: Val, bound: Option<Val>) -> Cursor {
        let known_step = self.b.func.as_constant(step).and_then(|step| self.shared.tables.scalar(step)?.as_int());
        let rises = match known_step {
            Some(step) => self.b.constant(Const::Bool(step > 0)),
            None => {
                let zero = self.int(0);
                self.holds(CompareOp::Gt, step, zero)
            }
        };
        let next = self.b.variable(Repr::Boxed);
        self.b.write(next, first);
        Cursor::Counter { next, step, bound, rises }
    }

    /// The truth of a comparison of two integers, as an unboxed bool.
    fn holds(&mut self, op: CompareOp, left: Val, right: Val) -> Val {
        let result = self.run_with(Operation::Compare, op, &[left, right]);
        self.run(Operation::Truth, &[result])
    }

    /// Returns the item of the current iteration. If there is none left, control goes to `done`.
    fn item(&mut self, cursor: &Cursor, done: Block) -> Val {
        match *cursor {
            Cursor::Unopened(..) => unreachable!("a loop opens its cursor first"),
            Cursor::Items { source, iteration, .. } => {
                let iteration = self.b.read(iteration);
                let item = self.run(Operation::LoopItem, &[source, iteration]);
                self.present_or_branch(item, done)
            }
            Cursor::Counter { next, bound, rises, .. } => {
                let item = self.b.read(next);
                if let Some(bound) = bound {
                    let [up, down, body] = [(); 3].map(|()| self.b.block());
                    self.b.branch(rises, up, down);
                    for (block, op) in [(up, CompareOp::Lt), (down, CompareOp::Gt)] {
                        self.b.switch_to(block);
                        let goes_on = self.holds(op, item, bound);
                        self.b.branch(goes_on, body, done);
                    }
                    self.b.switch_to(body);
                }
                item
            }
            Cursor::Together(ref parts) => {
                let items: Vec<Val> = parts.iter().map(|part| self.item(part, done)).collect();
                self.run(Operation::MakeTuple, &items)
            }
        }
    }

    fn advance(&mut self, cursor: &Cursor) {
        let (variable, op, step) = match *cursor {
            Cursor::Unopened(..) => unreachable!("a loop opens its cursor first"),
            Cursor::Items { iteration, .. } => (iteration, Op::NextIteration, None),
            Cursor::Counter { next, step, .. } => {
                (next, Op::Runtime(Operation::Binary, Immediate::Binary(BinaryOp::Add)), Some(step))
            }
            Cursor::Together(ref parts) => return parts.iter().for_each(|part| self.advance(part)),
        };
        let operands: Vec<Val> = [self.b.read(variable)].into_iter().chain(step).collect();
        let next = self.b.emit(op, &operands);
        self.b.write(variable, next);
    }
}

//! The paths through one function as it is written, with the reads and writes of variables along them.
//!
//! SSA would not do: it has no variables left, and lowering has already dropped the dead code. Where this graph is
//! not exact it has too many edges, which can hide a warning but never make one.

use catnipc_syntax::source::{Sources, Span};

use crate::hir::*;

#[derive(Default)]
pub(super) struct Graph {
    pub blocks: Vec<Block>,
    /// The block that ends the function, by a value or by an exception.
    pub exit: usize,
    /// Variables that only dead code reads. That code is the thing to report.
    pub read_by_dead_code: Vec<Variable>,
    /// Whether it calls `globals()`.
    pub lists_globals: bool,
    /// The start of each stretch of dead code.
    pub unreachable: Vec<Span>,
    /// Where the function can end with no value, in order.
    pub without_value: Vec<Span>,
}

#[derive(Default)]
pub(super) struct Block {
    pub predecessors: Vec<usize>,
    pub events: Vec<Event>,
}

pub(super) enum Event {
    Read(Variable),
    Write(Write),
}

pub(super) struct Write {
    pub variable: Variable,
    pub span: Span,
    /// Whether filling the variable is all that the assignment is for.
    pub is_only_a_store: bool,
    pub is_definition: bool,
}

/// What becomes of the value of an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Dropped,
    Used,
    Returned,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Break,
    Continue,
    Return,
    Raise,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Construct {
    Function,
    Loop,
    Handlers,
    Finally,
}

impl Construct {
    fn stops(self, jump: Jump) -> bool {
        match self {
            Construct::Function | Construct::Finally => true,
            Construct::Loop => matches!(jump, Jump::Break | Jump::Continue),
            Construct::Handlers => jump == Jump::Raise,
        }
    }
}

/// The jumps that a construct has stopped, with the block that each comes from.
type Jumps = Vec<(Jump, usize)>;

struct Builder<'a> {
    graph: Graph,
    sources: &'a Sources,
    /// There is none in dead code.
    current: Option<usize>,
    is_dead_code_reported: bool,
    around: Vec<(Construct, Jumps)>,
}

impl Graph {
    pub fn of(function: &Function, sources: &Sources) -> Graph {
        let graph = Graph { blocks: vec![Block::default()], ..Graph::default() };
        let mut builder = Builder { graph, sources, current: Some(0), is_dead_code_reported: false, around: vec![] };
        let jumps = builder.within(Construct::Function, |this| {
            function.params.iter().flat_map(|param| &param.default).for_each(|default| this.perhaps(default));
            this.expr(&function.body, Fate::Returned);
        });
        let predecessors = jumps.into_iter().map(|(_, block)| block).chain(builder.current).collect();
        builder.graph.exit = builder.graph.blocks.len();
        builder.graph.blocks.push(Block { predecessors, events: Vec::new() });
        builder.graph
    }
}

impl Builder<'_> {
    fn expr(&mut self, expr: &Expr, fate: Fate) {
        let span = expr.span;
        if matches!(expr.kind, ExprKind::Literal(Literal::None)) && self.sources[span.file].slice(span) != "None" {
            // Not written: a missing `else`, an empty block, a bare `return` or a pragma.
            return self.gives_nothing(span, fate);
        }
        if self.current.is_none() && !std::mem::replace(&mut self.is_dead_code_reported, true) {
            self.graph.unreachable.push(expr.whole_span());
        }
        // A loop's value is that of an iteration, but there may be none.
        let in_loop = if fate == Fate::Dropped { Fate::Dropped } else { Fate::Used };
        match &expr.kind {
            ExprKind::Read(read) => read.chain.iter().for_each(|&variable| self.read(variable)),
            ExprKind::Variables { globals, named } => {
                self.graph.lists_globals |= globals;
                named.iter().for_each(|&(_, variable)| self.read(variable));
            }
            ExprKind::Assign { value, target } => self.assign(value, target, span, fate),
            ExprKind::Sequence(steps) => self.sequence(steps, span, fate),
            ExprKind::Scope(scope) => self.expr(&scope.body, fate),
            ExprKind::Logical { left, right, .. } => {
                self.expr(left, Fate::Used);
                self.perhaps(right);
            }
            ExprKind::If { branches, otherwise } => self.conditional(branches, otherwise, fate),
            ExprKind::Match { subject, arms } => self.selection(subject, arms, fate),
            ExprKind::While { condition, body } => self.repetition(Some(condition), body, in_loop),
            ExprKind::For(each) => {
                self.expr(&each.iterable, Fate::Used);
                self.repetition(None, &each.body, in_loop);
            }
            ExprKind::Repeat(body) => self.repetition(None, body, Fate::Used),
            ExprKind::Try(attempt) => self.attempt(attempt, fate),
            ExprKind::With(with) => {
                self.expr(&with.manager, Fate::Used);
                self.with_body(&with.body, fate);
            }
            ExprKind::Break => self.jump(Jump::Break),
            ExprKind::Continue => self.jump(Jump::Continue),
            ExprKind::Return(value) => {
                self.expr(value, Fate::Returned);
                self.jump(Jump::Return);
            }
            _ => expr.for_each_child(|child| self.expr(child, Fate::Used)),
        }
        match expr.kind {
            ExprKind::Raise(_) => self.jump(Jump::Raise),
            ExprKind::While { .. }
            | ExprKind::For(_)
            | ExprKind::SetAttribute { .. }
            | ExprKind::SetIndex { .. }
            | ExprKind::Declare(_) => self.gives_nothing(span, fate),
            _ => {}
        }
    }

    fn gives_nothing(&mut self, span: Span, fate: Fate) {
        if fate == Fate::Returned && self.current.is_some() {
            self.graph.without_value.push(span);
        }
    }

    fn read(&mut self, variable: Variable) {
        match self.current {
            Some(block) => self.graph.blocks[block].events.push(Event::Read(variable)),
            None => self.graph.read_by_dead_code.push(variable),
        }
    }

    fn assign(&mut self, value: &Expr, target: &Target, span: Span, fate: Fate) {
        self.expr(value, Fate::Used);
        let Some(block) = self.current else { return };
        // An unpacking has to name the items that it does not want, and a decorator may be there for its effect.
        let is_decorated = self.sources[span.file].slice(span).starts_with('@');
        let is_only_a_store = fate == Fate::Dropped && matches!(target, Target::Variable(_)) && !is_decorated;
        let is_definition = is_decorated || matches!(value.kind, ExprKind::Lambda(_));
        target.for_each_variable(&mut |variable| {
            self.graph.blocks[block].events.push(Event::Write(Write {
                variable,
                span,
                is_only_a_store,
                is_definition,
            }));
        });
        self.may_raise();
    }

    fn sequence(&mut self, steps: &[Expr], span: Span, fate: Fate) {
        let Some((last, others)) = steps.split_last() else { return };
        // The stores of `a = b = value` are steps within one statement, whose value they share.
        let is_chain = matches!(last.kind, ExprKind::Read(_))
            && others.iter().any(|step| step.span == last.span && matches!(step.kind, ExprKind::Assign { .. }))
            && last.span.end == span.end;
        let shared = if is_chain && fate != Fate::Dropped { Fate::Used } else { Fate::Dropped };
        others.iter().for_each(|step| self.expr(step, shared));
        self.expr(last, fate);
    }

    /// The blocks from which the true and the false outcome of a test go on.
    fn test(&mut self, condition: &Expr) -> (Option<usize>, Option<usize>) {
        self.expr(condition, Fate::Used);
        match condition.kind {
            ExprKind::Literal(Literal::Bool(true)) => (self.current, None),
            ExprKind::Literal(Literal::Bool(false)) => (None, self.current),
            _ => (self.current, self.current),
        }
    }

    fn perhaps(&mut self, expr: &Expr) {
        let skipped = self.current;
        self.start([skipped]);
        self.expr(expr, Fate::Used);
        self.start([skipped, self.current]);
    }

    fn conditional(&mut self, branches: &[Branch], otherwise: &Expr, fate: Fate) {
        let mut ends = Vec::new();
        for branch in branches {
            let (taken, skipped) = self.test(&branch.condition);
            self.start([taken]);
            self.expr(&branch.body, fate);
            ends.push(self.current);
            self.start([skipped]);
        }
        self.expr(otherwise, fate);
        self.start(ends.into_iter().chain([self.current]));
    }

    fn selection(&mut self, subject: &Expr, arms: &[Arm], fate: Fate) {
        self.expr(subject, Fate::Used);
        let mut ends = Vec::new();
        for arm in arms {
            for pattern in &arm.alternatives {
                pattern.for_each_expr(&mut |expr| self.perhaps(expr));
            }
            let always_fits = arm.alternatives.iter().any(|it| matches!(it, Pattern::Wildcard | Pattern::Capture(_)));
            let unfit = self.current.filter(|_| !always_fits);
            self.start([self.current]);
            let (taken, skipped) = arm.guard.as_ref().map_or((self.current, None), |guard| self.test(guard));
            self.start([taken]);
            self.expr(&arm.body, fate);
            ends.push(self.current);
            self.start([unfit, skipped]);
        }
        self.start(ends);
    }

    fn repetition(&mut self, condition: Option<&Expr>, body: &Expr, fate: Fate) {
        self.start([self.current]);
        let head = self.current;
        let (again, done) = condition.map_or((head, head), |condition| self.test(condition));
        self.start([again]);
        let jumps = self.within(Construct::Loop, |this| this.expr(body, fate));
        let origins = |kind| jumps.iter().filter(move |(jump, _)| *jump == kind).map(|&(_, block)| block);
        if let Some(head) = head {
            self.graph.blocks[head].predecessors.extend(origins(Jump::Continue).chain(self.current));
        }
        self.start(origins(Jump::Break).map(Some).chain([done]));
    }

    fn attempt(&mut self, attempt: &Try, fate: Fate) {
        let Some(finally) = &attempt.finally else { return self.handled(attempt, fate) };
        let without_value = self.graph.without_value.len();
        let jumps = self.within(Construct::Finally, |this| this.handled(attempt, fate));
        let (completes, pending) = (self.current.is_some(), without_value..self.graph.without_value.len());
        self.start(jumps.iter().map(|&(_, block)| Some(block)).chain([self.current]));
        self.expr(finally, Fate::Dropped);
        let Some(end) = self.current else { return drop(self.graph.without_value.drain(pending)) };
        for kind in [Jump::Break, Jump::Continue, Jump::Return, Jump::Raise] {
            if jumps.iter().any(|(jump, _)| *jump == kind) {
                self.send(kind, end);
            }
        }
        self.start([completes.then_some(end)]);
    }

    fn handled(&mut self, attempt: &Try, fate: Fate) {
        let raised = self.protected(&attempt.body, fate);
        let mut ends = vec![self.current];
        for handler in &attempt.handlers {
            self.start([raised]);
            self.expr(&handler.body, fate);
            ends.push(self.current);
        }
        self.start(ends);
    }

    /// A manager may swallow an exception. That is too rare to count as a way to give no value.
    fn with_body(&mut self, body: &Expr, fate: Fate) {
        let raised = self.protected(body, fate);
        self.start([self.current, raised]);
    }

    /// Gives the block that the exceptions of `body` reach. They may go further out from there.
    fn protected(&mut self, body: &Expr, fate: Fate) -> Option<usize> {
        let jumps = self.within(Construct::Handlers, |this| {
            this.may_raise();
            this.expr(body, fate);
        });
        let end = self.current;
        self.start(jumps.into_iter().map(|(_, block)| Some(block)));
        let raised = std::mem::replace(&mut self.current, end);
        raised.inspect(|&block| self.send(Jump::Raise, block))
    }

    /// Notes that a handler can see the variables as they are now.
    fn may_raise(&mut self) {
        let is_caught = self.around.iter().any(|(it, _)| matches!(it, Construct::Handlers | Construct::Finally));
        if let Some(block) = self.current.filter(|_| is_caught) {
            self.send(Jump::Raise, block);
            self.start([self.current]);
        }
    }

    fn within(&mut self, construct: Construct, walk: impl FnOnce(&mut Self)) -> Jumps {
        self.around.push((construct, Jumps::new()));
        walk(self);
        self.around.pop().map(|(_, jumps)| jumps).unwrap_or_default()
    }

    fn jump(&mut self, jump: Jump) {
        if let Some(block) = self.current.take() {
            self.send(jump, block);
        }
    }

    fn send(&mut self, jump: Jump, from: usize) {
        if let Some((_, jumps)) = self.around.iter_mut().rfind(|(construct, _)| construct.stops(jump)) {
            jumps.push((jump, from));
        }
    }

    /// Goes on in a new block, or in dead code if none of the blocks before it can be reached.
    fn start(&mut self, predecessors: impl IntoIterator<Item = Option<usize>>) {
        let predecessors: Vec<_> = predecessors.into_iter().flatten().collect();
        self.current = (!predecessors.is_empty()).then_some(self.graph.blocks.len());
        if self.current.is_some() {
            self.graph.blocks.push(Block { predecessors, events: Vec::new() });
            self.is_dead_code_reported = false;
        }
    }
}

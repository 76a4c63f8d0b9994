//! Groups of definitions: how local functions find each other whatever their order.
//!
//! A member that uses the name of another has a capture for it. When that other is defined, it stores
//! itself in the capture of the member's latest closure, which a temporary holds.

use catnipc_syntax::visit::{self, Visitor};

use super::*;

pub(super) struct Group<'a> {
    names: HashSet<&'a str>,
    members: Vec<Member<'a>>,
    /// How many branches are open around its scope.
    depth: usize,
}

/// Where a definition stands.
#[derive(Clone, Copy)]
pub(super) struct Membership {
    /// An index into `Resolver::groups`.
    pub group: usize,
    /// The outermost loop around it within the group's scope.
    pub in_loop: Option<Span>,
}

struct Member<'a> {
    name: &'a str,
    function: FunctionId,
    in_loop: Option<Span>,
    /// It is in no branch or loop of the group's scope.
    always_runs: bool,
    captures: Vec<(&'a str, CaptureId)>,
}

/// What a definition does besides assigning its name.
#[derive(Default)]
pub(super) struct Links {
    /// Where it keeps its latest closure.
    latest: Option<LocalId>,
    /// The latest closures of other definitions of its name, which it supersedes.
    superseded: Vec<LocalId>,
    patches: Vec<SetCapture>,
}

impl Group<'_> {
    pub fn defines(&self, name: &str) -> bool {
        self.names.contains(name)
    }
}

impl<'a> Resolver<'a, '_> {
    /// Opens a scope, other than a loop, whose definitions are those of `body`.
    pub(super) fn open_group(&mut self, body: &'a ast::Block) {
        let mut defined = Defined::default();
        defined.block(body);
        let group = self.groups.len();
        let depth = self.frame().flow.depth;
        self.groups.push(Group { names: defined.names, members: Vec::new(), depth });
        self.frame().open_scope(Some(Membership { group, in_loop: None }));
    }

    pub(super) fn join_group(&mut self, membership: Membership, name: &'a str, lambda: Frame<'a>) {
        let Frame { function, member_captures: captures, .. } = lambda;
        let always_runs = self.frame().flow.depth == self.groups[membership.group].depth;
        let member = Member { name, function, in_loop: membership.in_loop, always_runs, captures };
        self.groups[membership.group].members.push(member);
    }

    /// Closes the scope of the last `open_group`.
    pub(super) fn close_group(&mut self) -> ClosedScope {
        let Group { members, .. } = self.groups.pop().expect("groups are opened and closed in pairs");
        let mut closed = self.frame().close_scope();
        let order = Order::of(&members);
        for (position, member) in members.iter().enumerate() {
            let mut patched = None;
            for &(name, capture) in &member.captures {
                for definition in order.while_latest(position, name) {
                    let (closure, value) = (self.latest(member.function), self.latest(definition));
                    let patch = SetCapture { closure, function: member.function, capture, value };
                    self.links.entry(definition).or_default().patches.push(patch);
                    self.loader.program.functions[member.function].captures[capture].is_stored = true;
                    patched = Some(closure);
                }
            }
            if let Some(closure) = patched {
                self.frame().facts[closure].is_found_unset = true;
                closed.to_unset.push(closure);
                for definition in order.while_latest(position, member.name) {
                    self.links.entry(definition).or_default().superseded.push(closure);
                }
            }
        }
        closed
    }

    fn latest(&mut self, function: FunctionId) -> LocalId {
        let frame = self.frames.last_mut().expect("a group is within a function");
        let Function { name, span, .. } = &self.loader.program.functions[function];
        let links = self.links.entry(function).or_default();
        *links.latest.get_or_insert_with(|| frame.temporary(&format!("<latest {name}>"), *span))
    }
}

/// The order in which the definitions of a group can run. A position is an index into `members`.
struct Order<'m, 'a> {
    members: &'m [Member<'a>],
    /// The positions of the definitions of each name, in increasing order.
    positions: HashMap<&'a str, Vec<usize>>,
    /// For each member, the position from which another of its name is sure to have superseded it.
    ends: Vec<usize>,
}

impl<'m, 'a> Order<'m, 'a> {
    fn of(members: &'m [Member<'a>]) -> Self {
        let mut positions = HashMap::<&str, Vec<usize>>::default();
        let mut ends = vec![members.len(); members.len()];
        for (position, member) in members.iter().enumerate() {
            positions.entry(member.name).or_default().push(position);
        }
        for namesakes in positions.values() {
            for pair in namesakes.windows(2).rev() {
                ends[pair[0]] = if members[pair[1]].always_runs { pair[1] } else { ends[pair[1]] };
            }
        }
        Self { members, positions, ends }
    }

    /// The other definitions of `name` that can run while the member at `position` is the latest of its name.
    fn while_latest(&self, position: usize, name: &str) -> impl Iterator<Item = FunctionId> {
        let candidates = self.positions.get(name).map_or(&[][..], Vec::as_slice);
        let in_loop = self.members[position].in_loop;
        let shares_loop = |other: usize| in_loop.is_some() && self.members[other].in_loop == in_loop;
        let first = candidates.partition_point(|&other| other <= position && !shares_loop(other));
        let reached = candidates[first..].iter().take_while(move |&&other| other < self.ends[position]);
        reached.filter(move |&&other| other != position).map(|&other| self.members[other].function)
    }
}

impl Links {
    /// Adds the links to the assignment that a definition has been so far.
    pub fn apply(self, definition: Expr) -> Expr {
        let span = definition.span;
        let body = match self.latest.map(Variable::Local) {
            Some(latest) => {
                let mut steps = vec![assign(latest, definition)];
                steps.extend(self.patches.into_iter().map(|patch| Expr::new(ExprKind::SetCapture(patch), span)));
                steps.push(load(latest, span));
                sequence(steps, span)
            }
            None => definition,
        };
        scope(ClosedScope { declared: Vec::new(), to_unset: self.superseded }, body)
    }
}

/// Collects the names that a scope defines, in its branches and loops too but not in other scopes.
#[derive(Default)]
struct Defined<'a> {
    names: HashSet<&'a str>,
}

impl<'a> Visitor<'a> for Defined<'a> {
    fn stmt(&mut self, stmt: &'a ast::Stmt) {
        match &stmt.kind {
            ast::StmtKind::Try(_) | ast::StmtKind::With { .. } => return,
            ast::StmtKind::Assign(assign) => self.names.extend(assign.as_definition().map(|(name, _)| &*name.text)),
            _ => {}
        }
        visit::walk_stmt(self, stmt);
    }

    fn expr(&mut self, expr: &'a ast::Expr) {
        if !matches!(expr.kind, ast::ExprKind::Block(_)) {
            visit::walk_expr(self, expr);
        }
    }

    fn lambda(&mut self, _: &'a ast::Lambda) {}
}

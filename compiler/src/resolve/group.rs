//! Groups of definitions: how local functions find each other whatever their order.
//!
//! A member that uses the name of another has a cell for it. When that other is defined, it stores
//! itself in the cell of the member's latest closure, which a temporary holds.

use super::*;
use crate::syntax::visit::{self, Visitor};

pub(super) struct Group<'a> {
    names: HashSet<&'a str>,
    members: Vec<Member<'a>>,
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
    cells: Vec<(&'a str, CellId)>,
}

/// What a definition does besides assigning its name.
#[derive(Default)]
pub(super) struct Links {
    /// Where it keeps its latest closure.
    latest: Option<LocalId>,
    /// The latest closures of other definitions of its name, which it supersedes.
    superseded: Vec<LocalId>,
    patches: Vec<SetCell>,
}

/// The name and the lambda, if `assign` is a definition.
pub(super) fn as_definition(assign: &ast::Assign) -> Option<(&ast::Name, &ast::Lambda)> {
    match (&assign.decorators[..], &assign.targets[..], &assign.value.kind) {
        ([], [ast::Target::Binder(ast::Binder::Name(name))], ast::ExprKind::Lambda(lambda)) => Some((name, lambda)),
        _ => None,
    }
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
        self.groups.push(Group { names: defined.names, members: Vec::new() });
        self.frame().open_scope(Some(Membership { group, in_loop: None }));
    }

    pub(super) fn join_group(&mut self, membership: Membership, name: &'a str, lambda: Frame<'a>) {
        let member =
            Member { name, function: lambda.function, in_loop: membership.in_loop, cells: lambda.member_cells };
        self.groups[membership.group].members.push(member);
    }

    /// Closes the scope of the last `open_group`, and returns the locals that it may have to unset.
    pub(super) fn close_group(&mut self) -> Vec<LocalId> {
        let Group { members, .. } = self.groups.pop().expect("groups are opened and closed in pairs");
        let mut locals = self.frame().close_scope();
        let mut definitions = HashMap::<&str, Vec<usize>>::default();
        for (position, member) in members.iter().enumerate() {
            definitions.entry(member.name).or_default().push(position);
        }
        // The definitions of `name` that can run once the member at `position` exists.
        let later = |position: usize, name: &str| {
            let candidates = definitions.get(name).map_or(&[][..], Vec::as_slice);
            let in_loop = members[position].in_loop;
            let first = candidates.partition_point(|&other| {
                other <= position && (in_loop.is_none() || members[other].in_loop != in_loop)
            });
            candidates[first..].iter().filter(move |&&other| other != position).map(|&other| members[other].function)
        };
        for (position, member) in members.iter().enumerate() {
            let mut patched = None;
            for &(name, cell) in &member.cells {
                for definition in later(position, name) {
                    let (closure, value) = (self.latest(member.function), self.latest(definition));
                    let patch = SetCell { closure, function: member.function, cell, value };
                    self.links.entry(definition).or_default().patches.push(patch);
                    self.loader.program.functions[member.function].cells[cell].is_stored = true;
                    patched = Some(closure);
                }
            }
            if let Some(closure) = patched {
                self.frame().facts[closure].is_found_unset = true;
                locals.push(closure);
                for definition in later(position, member.name) {
                    self.links.entry(definition).or_default().superseded.push(closure);
                }
            }
        }
        locals
    }

    fn latest(&mut self, function: FunctionId) -> LocalId {
        let frame = self.frames.last_mut().expect("a group is within a function");
        let Function { name, span, .. } = &self.loader.program.functions[function];
        let links = self.links.entry(function).or_default();
        *links.latest.get_or_insert_with(|| frame.temporary(&format!("<latest {name}>"), *span))
    }
}

impl Links {
    /// Adds the links to the assignment that a definition has been so far.
    pub fn apply(self, definition: Expr) -> Expr {
        let span = definition.span;
        let body = match self.latest.map(Variable::Local) {
            Some(latest) => {
                let mut steps = vec![assign(latest, definition)];
                steps.extend(self.patches.into_iter().map(|patch| Expr::new(ExprKind::SetCell(patch), span)));
                steps.push(load(latest, span));
                sequence(steps, span)
            }
            None => definition,
        };
        scope(self.superseded, body)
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
            ast::StmtKind::Assign(assign) => self.names.extend(as_definition(assign).map(|(name, _)| &*name.text)),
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

//! Where each name of a file is bound and used.

use catnipc_syntax::ast::*;
use catnipc_syntax::source::Span;
use catnipc_syntax::visit::{self, Visitor};
use foldhash::{HashMap, HashSet};

#[derive(Default)]
pub struct NameUsage<'ast> {
    names: HashMap<&'ast str, Uses<'ast>>,
    /// By the span of their function; `None` is the top level.
    assignments: HashMap<Option<Span>, Assignments<'ast>>,
}

/// What the whole file does with a name, regardless of scopes.
#[derive(Default)]
struct Uses<'ast> {
    /// How many times it is bound as a variable or a parameter.
    bindings: usize,
    declares_type: bool,
    /// The lambda of `name = lambda`.
    definition: Option<&'ast Lambda>,
    /// Whether it is read other than to be called.
    escapes: bool,
    /// Where a function assigns it after reading it, which changes a variable of outer code.
    outer_writes: Vec<u32>,
}

/// The variables that one function assigns, without those of the functions within it.
#[derive(Default)]
pub struct Assignments<'ast> {
    /// In the order of the text.
    targets: Vec<&'ast Name>,
    counts: HashMap<&'ast str, usize>,
}

impl<'ast> Assignments<'ast> {
    pub fn count(&self, name: &str) -> usize {
        self.counts.get(name).copied().unwrap_or(0)
    }

    pub fn within(&self, span: Span) -> &[&'ast Name] {
        let before = |offset| self.targets.partition_point(|name| name.span.start < offset);
        &self.targets[before(span.start)..before(span.end)]
    }
}

impl<'ast> NameUsage<'ast> {
    pub fn of(file: &'ast File) -> Self {
        let mut counter = Counter::default();
        counter.block(&file.body);
        counter.finish_function(None, Function::default());
        counter.name_usage.names.values_mut().for_each(|uses| uses.outer_writes.sort_unstable());
        counter.name_usage
    }

    /// The lambda that every call of `name` reaches.
    pub fn unique_function(&self, name: &str) -> Option<&'ast Lambda> {
        self.names.get(name).filter(|uses| uses.bindings == 1 && !uses.declares_type && !uses.escapes)?.definition
    }

    /// Whether `name` is never a variable, and is read only to be called.
    pub fn is_only_called(&self, name: &str) -> bool {
        self.names.get(name).is_none_or(|uses| uses.bindings == 0 && !uses.escapes)
    }

    /// Whether a function written within `span` may assign a variable `name` that is not its own.
    pub fn has_outer_write(&self, name: &str, span: Span) -> bool {
        self.names.get(name).is_some_and(|Uses { outer_writes, .. }| {
            let first = outer_writes.partition_point(|&offset| offset < span.start);
            outer_writes.get(first).is_some_and(|&offset| offset < span.end)
        })
    }

    /// The assignments of a function, or of the top level.
    pub fn assignments(&self, function: Option<&Lambda>) -> &Assignments<'ast> {
        &self.assignments[&function.map(|lambda| lambda.span)]
    }
}

#[derive(Default)]
struct Counter<'ast> {
    name_usage: NameUsage<'ast>,
    function: Function<'ast>,
}

/// The function being walked.
#[derive(Default)]
struct Function<'ast> {
    is_lambda: bool,
    assignments: Assignments<'ast>,
    /// The names that are surely local here, in order of declaration.
    locals: indexmap::IndexSet<&'ast str, foldhash::fast::RandomState>,
    outer_reads: HashSet<&'ast str>,
}

impl<'ast> Counter<'ast> {
    fn uses(&mut self, name: &'ast str) -> &mut Uses<'ast> {
        self.name_usage.names.entry(name).or_default()
    }

    fn read(&mut self, name: &'ast str) {
        if self.function.is_lambda && !self.function.locals.contains(name) {
            self.function.outer_reads.insert(name);
        }
    }

    fn assign(&mut self, name: &'ast Name) {
        let text = name.text.as_str();
        self.uses(text).bindings += 1;
        self.function.assignments.targets.push(name);
        *self.function.assignments.counts.entry(text).or_default() += 1;
        if self.function.outer_reads.contains(text) {
            self.uses(text).outer_writes.push(name.span.start);
        } else {
            self.function.locals.insert(text);
        }
    }

    fn finish_function(&mut self, span: Option<Span>, outer: Function<'ast>) {
        let mut assignments = std::mem::replace(&mut self.function, outer).assignments;
        assignments.targets.sort_by_key(|name| name.span.start);
        self.name_usage.assignments.insert(span, assignments);
    }
}

impl<'ast> Visitor<'ast> for Counter<'ast> {
    fn block(&mut self, block: &'ast Block) {
        let outer = self.function.locals.len();
        block.stmts.iter().for_each(|stmt| self.stmt(stmt));
        self.function.locals.truncate(outer);
    }

    fn stmt(&mut self, stmt: &'ast Stmt) {
        visit::walk_stmt(self, stmt);
        match &stmt.kind {
            StmtKind::Assign(assign) if let Some((name, lambda)) = assign.as_definition() => {
                self.uses(&name.text).definition = Some(lambda);
            }
            StmtKind::Try(Try { handlers, .. }) => {
                handlers.iter().flat_map(|handler| &handler.binding).for_each(|name| self.assign(name));
            }
            StmtKind::With { items, .. } => items.iter().for_each(|item| self.assign(&item.name)),
            StmtKind::Struct(Struct { name, .. })
            | StmtKind::Enum(Enum { name, .. })
            | StmtKind::Union(Union { name, .. }) => self.uses(&name.text).declares_type = true,
            _ => {}
        }
    }

    fn expr(&mut self, expr: &'ast Expr) {
        match &expr.kind {
            ExprKind::Name(name) => {
                self.uses(name).escapes = true;
                self.read(name);
            }
            ExprKind::Call { callee, args } if let ExprKind::Name(name) = &callee.kind => {
                self.read(name);
                visit::walk_args(self, args);
            }
            _ => visit::walk_expr(self, expr),
        }
    }

    fn lambda(&mut self, lambda: &'ast Lambda) {
        let outer = std::mem::replace(&mut self.function, Function { is_lambda: true, ..Function::default() });
        for name in lambda.params.iter().map(|param| &param.name).chain(&lambda.rest) {
            self.uses(&name.text).bindings += 1;
            self.function.locals.insert(&name.text);
        }
        visit::walk_lambda(self, lambda);
        self.finish_function(Some(lambda.span), outer);
    }

    fn binder(&mut self, binder: &'ast Binder) {
        match binder {
            Binder::Name(name) | Binder::Star(name) => self.assign(name),
            Binder::Unpack { .. } => visit::walk_binder(self, binder),
        }
    }

    fn pattern(&mut self, pattern: &'ast Pattern) {
        match &pattern.kind {
            PatternKind::Capture(name) | PatternKind::Star(name) => self.assign(name),
            PatternKind::Struct { fields, .. } => fields.iter().for_each(|name| self.assign(name)),
            _ => visit::walk_pattern(self, pattern),
        }
    }
}

//! Assignments whose value no path reads.

use catnipc_syntax::ast;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::{Sources, Span};
use catnipc_syntax::visit::{self, Visitor};
use foldhash::{HashMap, HashSet};

use super::flow::{Event, Graph, Write};
use crate::hir::*;

/// Liveness may visit each block for each variable. Past this many pairs, it is left out for variables that are read.
const MAX_VISITS: usize = 10_000_000;

pub(super) struct Finder<'a> {
    program: &'a Program,
    sources: &'a Sources,
    /// The variables of each function that a closure copies.
    captured: HashSet<(FunctionId, Variable)>,
    /// Every scope within a function, sorted.
    scopes: Vec<Span>,
    /// The modules whose globals others may read.
    libraries: HashSet<ModuleId>,
}

/// How a block treats one variable.
struct Passage<'a> {
    block: usize,
    starts_with_read: bool,
    /// The write that nothing follows in the block.
    last_write: Option<&'a Write>,
    has_write: bool,
}

#[derive(Default)]
struct Usage<'a> {
    /// In the order of the blocks.
    passages: Vec<Passage<'a>>,
    writes: Vec<&'a Write>,
    /// The writes that another follows in their own block.
    overwritten: Vec<&'a Write>,
    is_read: bool,
}

impl<'a> Finder<'a> {
    pub fn new(program: &'a Program, trees: &[(ModuleId, ast::File)], sources: &'a Sources) -> Self {
        let captured = program.functions.values().flat_map(|function| {
            function.captures.values().filter_map(|capture| match capture.source {
                CaptureSource::Copy(variable) => Some((function.parent?, variable)),
                _ => None,
            })
        });
        let mut scopes = Scopes(Vec::new());
        trees.iter().for_each(|(_, tree)| scopes.block(&tree.body));
        scopes.0.sort();
        let libraries = trees.iter().filter(|(id, tree)| is_library(program, *id, tree)).map(|&(id, _)| id).collect();
        Finder { program, sources, captured: captured.collect(), scopes: scopes.0, libraries }
    }

    pub fn in_function(&self, id: FunctionId, graph: &Graph) -> Vec<Diagnostic> {
        let mut usages = usages(graph);
        graph.read_by_dead_code.iter().for_each(|variable| drop(usages.remove(variable)));
        let is_huge = usages.len() * graph.blocks.len() > MAX_VISITS;
        let mut found = Vec::new();
        for (&variable, usage) in &usages {
            let Some(name) = self.private_name(id, variable, graph) else { continue };
            // Even the main file may be imported one day, and its functions are what for.
            let is_exported = matches!(variable, Variable::Global(_))
                && (self.libraries.contains(&self.program.functions[id].module)
                    || usage.writes.iter().any(|write| write.is_definition));
            if is_huge && (usage.is_read || is_exported) {
                continue;
            }
            let dead = dead_writes(usage, graph, is_exported).into_iter();
            let dead = dead.filter(|write| write.is_only_a_store && !write.span.range().is_empty());
            found.extend(
                dead.filter(|write| !self.is_declaration(write, usage))
                    .map(|write| self.diagnostic(name, write.span, usage.is_read || is_exported)),
            );
        }
        found
    }

    /// The name of a variable that only this function reads, unless the name says that it is unused on purpose.
    fn private_name(&self, id: FunctionId, variable: Variable, graph: &Graph) -> Option<&'a str> {
        let function = &self.program.functions[id];
        let name = match variable {
            Variable::Local(local) => &Some(&function.locals[local]).filter(|local| !local.is_temporary)?.name,
            Variable::Global(global) if function.parent.is_none() && !graph.lists_globals => {
                &Some(&self.program.globals[global]).filter(|global| !global.read_by_function)?.name
            }
            _ => return None,
        };
        (!name.starts_with('_') && !self.captured.contains(&(id, variable))).then_some(name.as_str())
    }

    /// Whether it is a first assignment, without which one in an inner scope would make a variable of its own.
    fn is_declaration(&self, write: &Write, usage: &Usage) -> bool {
        let later_scopes = &self.scopes[self.scopes.partition_point(|scope| *scope <= write.span)..];
        let is_in_later_scope = |other: &&Write| {
            let mut started = later_scopes.iter().take_while(|scope| **scope <= other.span);
            started.any(|scope| other.span.end <= scope.end)
        };
        usage.is_read
            && usage.writes.iter().all(|other| other.span >= write.span)
            && usage.writes.iter().any(is_in_later_scope)
    }

    fn diagnostic(&self, name: &str, statement: Span, is_read: bool) -> Diagnostic {
        if self.sources[statement.file].slice(statement).starts_with("import(") {
            return Diagnostic::warning(
                "unused",
                format!("this import of `{name}` is never used"),
                statement,
                "remove it",
            );
        }
        let span = Span { end: statement.end.min(statement.start + name.len() as u32), ..statement };
        if is_read {
            Diagnostic::warning(
                "unused",
                format!("the value assigned to `{name}` here is never read"),
                span,
                "remove the assignment, or use the value before the next",
            )
        } else {
            Diagnostic::warning(
                "unused",
                format!("`{name}` is assigned but never read"),
                span,
                format!("remove it, or name it `_{name}`"),
            )
        }
    }
}

/// Whether a module is imported, speaks of its exports, or does nothing but define things.
fn is_library(program: &Program, id: ModuleId, tree: &ast::File) -> bool {
    use ast::StmtKind::*;
    let module = &program.modules[id];
    let defines = |stmt: &ast::Stmt| match &stmt.kind {
        Assign(assign) => matches!(assign.value.kind, ast::ExprKind::Lambda(_)),
        kind => matches!(kind, Struct(_) | Trait(_) | Enum(_) | Union(_)),
    };
    let only_defines = tree
        .body
        .stmts
        .iter()
        .skip_while(|stmt| !defines(stmt))
        .map(|stmt| defines(stmt) || matches!(stmt.kind, Assign(_) | Pragma(_)));
    id != Program::MAIN
        || module.meta.is_some()
        || module.bound.iter().any(|&global| program.globals[global].name == "__all__")
        || only_defines.reduce(|all, next| all && next).unwrap_or(false)
}

fn usages(graph: &Graph) -> HashMap<Variable, Usage<'_>> {
    let mut usages = HashMap::<Variable, Usage>::default();
    for (block, data) in graph.blocks.iter().enumerate() {
        for event in &data.events {
            let (variable, write) = match event {
                Event::Read(variable) => (*variable, None),
                Event::Write(write) => (write.variable, Some(write)),
            };
            let usage = usages.entry(variable).or_default();
            usage.is_read |= write.is_none();
            usage.writes.extend(write);
            match usage.passages.last_mut().filter(|passage| passage.block == block) {
                Some(passage) => {
                    usage.overwritten.extend(write.and(passage.last_write));
                    passage.last_write = write;
                    passage.has_write |= write.is_some();
                }
                None => usage.passages.push(Passage {
                    block,
                    starts_with_read: write.is_none(),
                    last_write: write,
                    has_write: write.is_some(),
                }),
            }
        }
    }
    usages
}

/// Liveness: walks back from each read until a write is met.
fn dead_writes<'a>(usage: &Usage<'a>, graph: &Graph, is_read_at_exit: bool) -> Vec<&'a Write> {
    let reads = usage.passages.iter().filter(|passage| passage.starts_with_read).map(|passage| passage.block);
    let mut live_on_entry: Vec<_> = reads.chain(is_read_at_exit.then_some(graph.exit)).collect();
    let mut live_on_exit = HashSet::default();
    while let Some(block) = live_on_entry.pop() {
        for &before in &graph.blocks[block].predecessors {
            let passage = usage.passages.binary_search_by_key(&before, |passage| passage.block);
            if live_on_exit.insert(before) && !passage.is_ok_and(|index| usage.passages[index].has_write) {
                live_on_entry.push(before);
            }
        }
    }
    let unread = usage.passages.iter().filter(|passage| !live_on_exit.contains(&passage.block));
    unread.filter_map(|passage| passage.last_write).chain(usage.overwritten.iter().copied()).collect()
}

struct Scopes(Vec<Span>);

impl<'a> Visitor<'a> for Scopes {
    fn stmt(&mut self, stmt: &'a ast::Stmt) {
        use ast::StmtKind::*;
        if matches!(stmt.kind, While { .. } | For { .. } | Try(_) | With { .. }) {
            self.0.push(stmt.span);
        }
        visit::walk_stmt(self, stmt);
    }

    fn expr(&mut self, expr: &'a ast::Expr) {
        if matches!(expr.kind, ast::ExprKind::Block(_)) {
            self.0.push(expr.span);
        }
        visit::walk_expr(self, expr);
    }
}

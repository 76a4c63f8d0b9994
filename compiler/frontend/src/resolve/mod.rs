//! Turns syntax trees into the resolved tree: binds names, removes sugar and follows imports.
//!
//! Each file is walked once, in the order of evaluation. What depends on text further on is resolved
//! by a second walk, in `finish`.

mod assign;
mod chain;
mod computed_import;
mod control;
mod declaration;
mod expr;
mod finish;
mod flow;
mod frame;
mod function;
mod group;
mod import;
mod loader;
mod names;
mod pattern;
mod request;
mod tail;
mod wild;

use foldhash::{HashMap, HashSet};

use self::frame::{ClosedScope, Frame};
use self::group::{Group, Links};
use self::loader::Loader;
pub(crate) use self::loader::program;
pub use self::request::{Analysis, Request};
use catnipc_syntax::ast;
use catnipc_syntax::source::Span;

use crate::hir::*;

/// The state of the walk over one file.
struct Resolver<'a, 'r> {
    loader: &'a mut Loader<'r>,
    module: ModuleId,
    /// The top level, then each function around the place being walked.
    frames: Vec<Frame<'a>>,
    /// The functions whose walk is over.
    finished: Vec<FunctionId>,
    /// The builtins, and the globals declared so far. An inner scope of the top level assigns these.
    declared: HashSet<String>,
    /// Whether a function calls `globals()`, and so reads them all.
    function_lists_globals: bool,
    groups: Vec<Group<'a>>,
    /// What each definition must do for the other members of its group.
    links: HashMap<FunctionId, Links>,
    /// The capture of each definition that assigns its own name.
    self_captures: HashMap<FunctionId, CaptureId>,
    callbacks: Vec<Callback<'a>>,
    /// The calls of function-typed parameters, with an index into `callbacks`.
    callback_calls: HashMap<Span, usize>,
    pragmas: Vec<&'a ast::Pragma>,
    /// What [`Module::imports`] lists.
    imported: HashSet<(String, ImportTarget)>,
}

/// A function-typed parameter. Its results are checked only if nothing assigns it.
struct Callback<'a> {
    result: &'a Type,
    is_assigned: bool,
}

/// Fills in the top level of `module`, and adds what it contains to the program.
fn resolve_module(loader: &mut Loader, module: ModuleId, file: &ast::File) {
    let preludes = if module == Program::MAIN { loader.request.preludes } else { &[] };
    let top_level = loader.program.modules[module].top_level;
    let catalogue = loader.program.catalogue;
    let mut resolver = Resolver {
        loader,
        module,
        frames: vec![Frame::new(top_level)],
        finished: Vec::new(),
        declared: catalogue.global_names().map(str::to_owned).collect(),
        function_lists_globals: false,
        groups: Vec::new(),
        links: HashMap::default(),
        self_captures: HashMap::default(),
        callbacks: Vec::new(),
        callback_calls: HashMap::default(),
        pragmas: Vec::new(),
        imported: HashSet::default(),
    };
    let span = file.body.span;
    let start = Span::new(span.file, 0, 0);
    resolver.frame().open_scope(None);
    let mut steps: Vec<Expr> = preludes.iter().map(|prelude| resolver.prelude(prelude, start)).collect();
    // Later phases reason about the top level one statement at a time, so the list stays flat.
    match resolver.statements(&file.body) {
        Expr { kind: ExprKind::Sequence(statements), .. } => steps.extend(statements),
        only => steps.push(only),
    }
    if let Some(meta) = resolver.loader.existing_global(module, "META") {
        resolver.loader.program.modules[module].meta = Some(meta);
        resolver.count_store(meta);
        steps.insert(0, assign(Variable::Global(meta), Expr::new(ExprKind::Meta, start)));
    }
    resolver.finish(sequence(steps, span));
}

impl<'a> Resolver<'a, '_> {
    fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("the top level stays until the walk is over")
    }

    fn in_function(&self) -> bool {
        self.frames.len() > 1
    }
}

fn sequence(mut steps: Vec<Expr>, span: Span) -> Expr {
    match steps.len() {
        0 | 1 => steps.pop().unwrap_or(Expr::none(span)),
        _ => Expr::new(ExprKind::Sequence(steps), span),
    }
}

fn assign(variable: Variable, value: Expr) -> Expr {
    let span = value.span;
    Expr::new(ExprKind::Assign { value: Box::new(value), target: Target::Variable(variable) }, span)
}

/// Reads a variable that is known to be set.
fn load(variable: Variable, span: Span) -> Expr {
    Expr::new(ExprKind::Read(Read::of(variable)), span)
}

/// `body`, in a scope that has these variables.
fn scope(ClosedScope { declared, to_unset }: ClosedScope, body: Expr) -> Expr {
    if declared.is_empty() && to_unset.is_empty() {
        return body;
    }
    let span = body.span;
    Expr::new(ExprKind::Scope(Box::new(Scope { declared, locals: to_unset, globals: Vec::new(), body })), span)
}

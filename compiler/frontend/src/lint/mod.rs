//! The warnings of `catnipc check`. They come from the resolved tree before any pass, so no level changes them.

mod arguments;
mod flow;
mod imports;
mod inferred_kinds;
mod library_types;
mod members;
mod traps;
mod type_names;
mod undefined;
mod unused;

use catnipc_abi::metadata::Hint;
use catnipc_syntax::diagnostic::{Diagnostic, Severity};
use catnipc_syntax::source::{Sources, Span};
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use self::inferred_kinds::InferredKinds;
use crate::Analysis;
use crate::hir::{Expr, ExprKind, Function, FunctionId, Program, Type, TypeKind};

/// A suggestion costs a look at every name, and no one reads so many.
const MAX_HINTS: usize = 100;

/// Adds the warnings of a program that has no error, and drops the warnings and hints that its pragmas switch off.
pub fn run(analysis: &mut Analysis) {
    let Analysis { sources, diagnostics, trees, program: Some(program) } = analysis else { return };
    let unused = unused::Finder::new(program, trees, sources);
    let methods = program.declarations.values().flat_map(|declaration| &declaration.methods);
    let bodiless: HashSet<_> = methods.filter(|method| method.is_abstract).map(|method| method.function).collect();
    for (id, function) in program.functions.iter().filter(|(id, _)| !bodiless.contains(id)) {
        let graph = flow::Graph::of(function, sources);
        diagnostics.extend(unused.in_function(id, &graph));
        diagnostics.extend(graph.unreachable.iter().map(|&span| unreachable(span)));
        diagnostics.extend(graph.without_value.iter().filter_map(|&span| {
            let result = function.result.as_ref().filter(|result| !admits_none(result))?;
            Some(missing_return(function, sources[span.file].slice(result.span), span))
        }));
    }
    let types = program.declarations.values().map(|declaration| declaration.name.as_str()).collect();
    for (_, tree) in trees.iter() {
        diagnostics.extend(traps::in_file(tree, &sources[tree.body.span.file], program.catalogue));
        diagnostics.extend(type_names::in_file(tree, &types, &program.catalogue.exception_classes));
    }
    diagnostics.extend(undefined::names(program, sources));
    let inferred_kinds = InferredKinds::of(program);
    let mut members = members::Finder::new(program, sources, &inferred_kinds);
    diagnostics.extend(members.elsewhere());
    diagnostics.extend(arguments::dropped(program, sources, &inferred_kinds));
    finish(program, members, diagnostics);
}

/// Leaves only the errors, and the warnings that every build shows: those about imports.
pub fn run_for_build(Analysis { sources, diagnostics, program, .. }: &mut Analysis) {
    diagnostics.retain(Diagnostic::is_error);
    if let Some(program) = program {
        finish(program, members::Finder::new(program, sources, &InferredKinds::of(program)), diagnostics);
        diagnostics.retain(|found| found.severity != Severity::Hint);
    }
}

/// The members of library modules that the program takes from Python, as in `os.getlogin`.
pub(crate) fn python_members(program: &Program, sources: &Sources) -> IndexSet<String> {
    if program.modules.values().flat_map(|module| &module.imports).all(|(_, target)| target.file().is_some()) {
        return IndexSet::new();
    }
    members::Finder::new(program, sources, &InferredKinds::of(program)).taken_from_python()
}

fn from_python(spec: &str, span: Span) -> Diagnostic {
    let (message, hint) = (format!("`{spec}` needs Python when the program runs"), "CATNIP_PYTHON chooses which");
    Diagnostic { severity: Severity::Hint, ..Diagnostic::warning("python-import", message, span, hint) }
}

/// What to suggest if the program ends on a name or a module that does not exist.
pub(crate) fn run_time_hints(program: &Program) -> Vec<Hint> {
    undefined::hints(program).chain(imports::hints(program)).collect()
}

fn finish(program: &Program, mut members: members::Finder, diagnostics: &mut Vec<Diagnostic>) {
    diagnostics.extend(imports::failing(program));
    diagnostics.extend(members.in_library());
    let settings: HashMap<_, _> = program.modules.values().map(|module| (module.file, &module.settings)).collect();
    diagnostics.retain(|found| settings[&found.span.file].warns(found.code));
    diagnostics.sort_by_key(|diagnostic| diagnostic.span);
    diagnostics.dedup();
}

/// Visits every expression, but for the body of a `try` that names the class `unless_caught`: its author expects it.
fn walk<'a>(program: &'a Program, unless_caught: Option<&str>, mut visit: impl FnMut(FunctionId, &'a Expr)) {
    fn descend<'a>(expr: &'a Expr, unless_caught: Option<&str>, visit: &mut impl FnMut(&'a Expr)) {
        visit(expr);
        if let ExprKind::Try(attempt) = &expr.kind
            && attempt.handlers.iter().flat_map(|it| &it.classes).any(|it| Some(it.as_str()) == unless_caught)
        {
            let others = attempt.handlers.iter().map(|handler| &handler.body).chain(&attempt.finally);
            return others.for_each(|other| descend(other, unless_caught, visit));
        }
        expr.for_each_child(|child| descend(child, unless_caught, visit));
    }
    for (id, function) in program.functions.iter() {
        function.for_each_root(|root| descend(root, unless_caught, &mut |expr| visit(id, expr)));
    }
}

fn unreachable(span: Span) -> Diagnostic {
    Diagnostic::warning("unreachable", "this code can never run", span, "remove it, or move it before what skips it")
}

fn missing_return(function: &Function, result: &str, span: Span) -> Diagnostic {
    let message =
        format!("`{}` is declared to return `{result}`, but a path through here gives no value", function.name);
    Diagnostic::warning("missing-return", message, span, "give a value on every path, or add `None` to the annotation")
}

fn admits_none(annotation: &Type) -> bool {
    match &annotation.kind {
        TypeKind::Named { name, .. } => ["None", "Any", "object"].contains(&name.as_str()),
        TypeKind::Union(members) => members.iter().any(admits_none),
        TypeKind::Function { .. } => false,
    }
}

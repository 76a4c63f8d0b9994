//! The warnings of `catnipc check`. They come from the resolved tree before any pass, so no level changes them.

mod flow;
mod missing;
mod undefined;
mod unused;

use foldhash::HashSet;

use crate::diagnostic::Diagnostic;
use crate::frontend::Analysis;
use crate::hir::{Function, Program, Type, TypeKind};
use crate::source::Span;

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
    diagnostics.extend(undefined::names(program));
    finish(program, diagnostics);
}

/// Leaves only the errors, and the warnings that every build shows: those about what an import lacks.
pub fn run_for_build(analysis: &mut Analysis) {
    analysis.diagnostics.retain(Diagnostic::is_error);
    if let Some(program) = &analysis.program {
        finish(program, &mut analysis.diagnostics);
    }
}

fn finish(program: &Program, diagnostics: &mut Vec<Diagnostic>) {
    diagnostics.extend(missing::imports(program));
    diagnostics.retain(|found| {
        let module = program.modules.values().find(|module| module.file == found.span.file);
        module.is_none_or(|module| module.settings.warns(found.code))
    });
    diagnostics.sort_by_key(|diagnostic| diagnostic.span);
    diagnostics.dedup();
}

fn unreachable(span: Span) -> Diagnostic {
    Diagnostic::warning("unreachable", "this code can never run", span)
}

fn missing_return(function: &Function, result: &str, span: Span) -> Diagnostic {
    let message =
        format!("`{}` is declared to return `{result}`, but a path through here gives no value", function.name);
    Diagnostic::warning("missing-return", message, span)
        .with_hint("give a value on every path, or add `None` to the annotation")
}

fn admits_none(annotation: &Type) -> bool {
    match &annotation.kind {
        TypeKind::Named { name, .. } => ["None", "Any", "object"].contains(&name.as_str()),
        TypeKind::Union(members) => members.iter().any(admits_none),
        TypeKind::Function { .. } => false,
    }
}

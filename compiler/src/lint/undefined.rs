//! Names that nothing defines. Reading one is an error only when the read runs, so this is a warning.

use foldhash::HashSet;

use crate::diagnostic::Diagnostic;
use crate::hir::*;
use crate::source::Span;
use crate::suggest::did_you_mean;

/// A hint costs a look at every name, and no one reads so many.
const MAX_HINTS: usize = 100;

/// Reports the first use of each such name in each function.
pub(super) fn names(program: &Program) -> Vec<Diagnostic> {
    let mut reads = Vec::new();
    for function in program.functions.values() {
        function.for_each_root(|root| collect(program, root, &mut |global, span| reads.push((function, global, span))));
    }
    // A call of `import` that is not followed at compile time may bind any name.
    let imports = reads.iter().map(|&(_, global, _)| &program.globals[global]).filter(|global| global.name == "import");
    let open_modules: HashSet<_> = imports.map(|global| global.module).collect();
    let builtins: HashSet<_> = catnipc_stdlib::globals::names().collect();

    let mut seen = HashSet::default();
    let mut found = Vec::new();
    for (function, id, span) in reads {
        let global = &program.globals[id];
        let is_builtin = global.namespace == Namespace::Value && builtins.contains(global.name.as_str());
        if is_builtin || open_modules.contains(&global.module) || !seen.insert((function.span, id)) {
            continue;
        }
        let kind = if global.namespace == Namespace::Trait { "trait" } else { "name" };
        let warning = Diagnostic::warning("undefined", format!("{kind} `{}` is not defined", global.name), span);
        let hint = (found.len() < MAX_HINTS).then(|| hint(program, function, global)).flatten();
        found.push(Diagnostic { hint, ..warning });
    }
    found
}

/// Visits the uses of globals that nothing assigns.
fn collect(program: &Program, expr: &Expr, visit: &mut impl FnMut(GlobalId, Span)) {
    let mut mention = |global: GlobalId, span| {
        if program.globals[global].assignment_sites == 0 {
            visit(global, span);
        }
    };
    match &expr.kind {
        ExprKind::Read(read) => {
            if let Some(Variable::Global(global)) = read.single() {
                mention(global, expr.span);
            }
        }
        ExprKind::Declare(declare) => {
            let Declaration { kind, span, .. } = &program.declarations[declare.declaration];
            if let DeclarationKind::Struct { traits, .. } | DeclarationKind::Trait { parents: traits } = kind {
                traits.iter().for_each(|&global| mention(global, *span));
            }
        }
        // Its author knows that the name may be missing.
        ExprKind::Try(attempt) if attempt.handlers.iter().flat_map(|it| &it.classes).any(|it| it == "NameError") => {
            let others = attempt.handlers.iter().map(|handler| &handler.body).chain(&attempt.finally);
            return others.for_each(|other| collect(program, other, visit));
        }
        _ => {}
    }
    expr.for_each_child(|child| collect(program, child, visit));
}

fn hint(program: &Program, function: &Function, missing: &Global) -> Option<String> {
    let globals = program.globals.values().filter(|global| {
        global.module == missing.module && global.namespace == missing.namespace && global.assignment_sites > 0
    });
    let globals = globals.map(|global| global.name.as_str());
    if missing.namespace == Namespace::Trait {
        return did_you_mean(&missing.name, globals);
    }
    let functions = std::iter::successors(Some(function), |inner| Some(&program.functions[inner.parent?]));
    let locals = functions.flat_map(|function| function.locals.values()).filter(|local| !local.is_temporary);
    let locals = locals.map(|local| local.name.as_str());
    if locals.clone().any(|name| name == missing.name) {
        return Some(
            "the variable of that name is assigned later, or within a loop, block or `try` that has ended".into(),
        );
    }
    did_you_mean(
        &missing.name,
        locals.chain(globals).chain(catnipc_stdlib::globals::names().map(|name| -> &str { name })),
    )
}

//! Names that nothing defines. Reading one is an error only when the read runs, so this is a warning.

use catnipc_abi::metadata::Hint;
use catnipc_abi::suggest::did_you_mean;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::{Sources, Span};
use foldhash::HashSet;

use super::{MAX_HINTS, walk};
use crate::hir::*;

pub(super) fn names(program: &Program, sources: &Sources) -> Vec<Diagnostic> {
    let uses = first_uses(program, Some("NameError")).into_iter().enumerate();
    let warnings = uses.map(|(count, (function, global, span))| {
        let file = &sources[span.file];
        let (kind, span) = match global.namespace {
            Namespace::Value => ("name", span),
            // It is written after the name of what it is given to.
            Namespace::Trait => {
                ("trait", file.find_word(Span::new(span.file, span.end, file.text.len() as u32), &global.name))
            }
        };
        let hint = (count < MAX_HINTS).then(|| hint(program, function, global)).flatten();
        let hint = hint.as_deref().unwrap_or("define it, or import it, before this runs");
        Diagnostic::warning("undefined", format!("{kind} `{}` is not defined", global.name), span, hint)
    });
    warnings.collect()
}

/// For the report of an uncaught `NameError`.
pub(super) fn hints(program: &Program) -> impl Iterator<Item = Hint> {
    first_uses(program, None).into_iter().take(MAX_HINTS).filter_map(|(function, global, _)| {
        Some(Hint { function, message: global.name.clone(), text: hint(program, function, global)? })
    })
}

/// The first use in each function of each global that nothing assigns.
fn first_uses<'a>(program: &'a Program, unless_caught: Option<&str>) -> Vec<(FunctionId, &'a Global, Span)> {
    let builtins: HashSet<_> = program.catalogue.global_names().collect();
    let (mut uses, mut seen) = (Vec::new(), HashSet::default());
    walk(program, unless_caught, |function, expr| {
        let mut mention = |id: GlobalId, span| {
            let global = &program.globals[id];
            if global.assignment_sites > 0 {
                return;
            }
            let is_builtin = global.namespace == Namespace::Value && builtins.contains(global.name.as_str());
            uses.extend((!is_builtin && seen.insert((function, id))).then_some((function, global, span)));
        };
        match &expr.kind {
            ExprKind::Read(read) if let Some(Variable::Global(global)) = read.single() => mention(global, expr.span),
            ExprKind::Declare(declare) => {
                let Declaration { kind, span, .. } = &program.declarations[declare.declaration];
                if let DeclarationKind::Struct { traits, .. } | DeclarationKind::Trait { parents: traits } = kind {
                    traits.iter().for_each(|&global| mention(global, *span));
                }
            }
            _ => {}
        }
    });
    uses
}

fn hint(program: &Program, function: FunctionId, missing: &Global) -> Option<String> {
    let name = missing.name.as_str();
    let globals = program.globals.values().filter(|global| {
        global.module == missing.module && global.namespace == missing.namespace && global.assignment_sites > 0
    });
    let globals = globals.map(|global| global.name.as_str());
    if missing.namespace == Namespace::Trait {
        return did_you_mean(name, globals);
    }
    let functions = std::iter::successors(Some(function), |&inner| program.functions[inner].parent);
    let locals = functions.flat_map(|id| program.functions[id].locals.values()).filter(|local| !local.is_temporary);
    let locals = locals.map(|local| local.name.as_str());
    if locals.clone().any(|local| local == name) {
        return Some(
            "the variable of that name is assigned later, or within a loop, block or `try` that has ended".into(),
        );
    }
    if program.catalogue.module(name).is_some() {
        return Some(format!("import it first: `import(\"{name}\")`"));
    }
    let builtins =
        program.catalogue.global_names().chain(["True", "False", "None", "typeof"]).map(|name| -> &str { name });
    let nearest = || did_you_mean(name, locals.chain(globals).chain(builtins));
    foreign_name(name).map(str::to_owned).or_else(nearest).or_else(|| library_function(program, name))
}

fn library_function(program: &Program, name: &str) -> Option<String> {
    let mut owners =
        program.catalogue.modules.iter().filter(|module| module.functions().any(|function| function == name));
    Some(format!("import it first: `import(\"{}\", \"{name}\")`", owners.next()?.name))
}

/// What stands for a builtin or a keyword of another language.
fn foreign_name(name: &str) -> Option<&'static str> {
    Some(match name {
        "null" | "nil" | "undefined" => "write `None`",
        "pass" => "remove it: a block may be empty",
        "type" => "`typeof(value)` gives the name of a type",
        "exit" | "quit" => "write `import(\"sys\").exit(status)`",
        "assert" => "write `if not condition { raise ValueError(\"...\") }`",
        "self" | "this" => "a method takes its instance as its first parameter: `name(self) => { ... }`",
        "super" => "`super` is not called, and works only directly in a method: `super.name(arguments)`",
        "typeof" => "`typeof` is called with one argument; to pass it, write `(value) => { typeof(value) }`",
        "__name__" => "`META.main` is true in the main file",
        "__file__" => "write `META.file`",
        "Decimal" => "a decimal is written `1.50d`",
        _ => return None,
    })
}

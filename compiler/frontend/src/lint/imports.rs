//! Imports that will fail. A program may mean to catch the error, so these are warnings.
//! Those that are left to Python get a hint.

use catnipc_abi::import::{Protocol, Refusal};
use catnipc_abi::metadata::Hint;
use catnipc_abi::suggest::did_you_mean;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::Span;

use super::inferred_kinds::imported;
use super::{from_python, walk};
use crate::hir::*;
use crate::python;

pub(super) fn failing(program: &Program) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    walk(program, None, |function, expr| {
        let Function { module, parent, .. } = program.functions[function];
        match &expr.kind {
            ExprKind::Import(import) if imported(program, import).is_none() => {
                let (importer, spec) = (&program.modules[module], &import.spec);
                let is_meant =
                    import.target == ImportTarget::External(Protocol::Python) || !is_slip(program, importer, spec);
                found.push(match python::is_module(program, spec, import.target) && is_meant {
                    true => from_python(spec, expr.span),
                    false => missing_module(program, importer, spec, expr.span),
                });
            }
            // A function may import its own module once that has loaded, which the main file never has.
            ExprKind::Import(import)
                if import.target.file() == Some(module) && (module == Program::MAIN || parent.is_none()) =>
            {
                found.push(self_import(program, &import.spec, expr.span));
            }
            ExprKind::Fail { class, message } => {
                let hint =
                    r#"a module has a dotted name: `import("geo")`, `import("lib.geo")`, `import(".geo", "area")`"#;
                let message = format!("this import raises `{class}`: {message}");
                found.push(Diagnostic::warning("missing-module", message, expr.span, hint));
            }
            _ => {}
        }
    });
    found
}

/// For the report of an uncaught `ModuleNotFoundError`.
pub(super) fn hints(program: &Program) -> Vec<Hint> {
    let mut hints = Vec::new();
    walk(program, None, |function, expr| {
        if let ExprKind::Import(import) = &expr.kind
            && imported(program, import).is_none()
            && let Some(text) =
                nearest_module(program, &program.modules[program.functions[function].module], &import.spec)
        {
            hints.push(Hint { function, message: Refusal::module_not_found(&import.spec).message, text });
        }
    });
    hints
}

fn nearest_module(program: &Program, importer: &Module, spec: &str) -> Option<String> {
    let files = importer.similar_files.get(spec).map(String::as_str);
    did_you_mean(spec, program.catalogue.modules.iter().map(|module| module.name).chain(files))
}

/// Whether a spec is one slip away from a module. Packages such as `httpx` are named after one on purpose, but not by
/// adding or dropping the `s` of a plural.
fn is_slip(program: &Program, importer: &Module, spec: &str) -> bool {
    let is_near = |name: &str| match spec.strip_prefix(name).or(name.strip_prefix(spec)) {
        Some(ending) => ending == "s",
        None => strsim::osa_distance(spec, name) == 1 && !spec.contains(name) && !name.contains(spec),
    };
    let files = importer.similar_files.get(spec).map(String::as_str);
    spec.len() > 3 && program.catalogue.modules.iter().map(|module| module.name).chain(files).any(is_near)
}

fn missing_module(program: &Program, importer: &Module, spec: &str, span: Span) -> Diagnostic {
    let message = match program.catalogue.module(spec) {
        Some(_) => format!("this protocol does not admit the library module `{spec}`"),
        None => format!("`{spec}` is neither a file nor a module of the library"),
    };
    let hint = nearest_module(program, importer, spec);
    let hint = hint.unwrap_or_else(|| format!("importing it raises `{}`", Refusal::module_not_found(spec).class));
    Diagnostic::warning("missing-module", message, span, hint)
}

fn self_import(program: &Program, spec: &str, span: Span) -> Diagnostic {
    let hint = match program.catalogue.module(spec) {
        Some(_) => format!("it hides the library module `{spec}`; rename the file"),
        None => "remove the import, or rename the file if it hides another module".to_owned(),
    };
    Diagnostic::warning("self-import", "this file imports itself, which raises `ImportError`", span, hint)
}

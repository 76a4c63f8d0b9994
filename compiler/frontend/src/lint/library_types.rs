//! Members that a type of the library lacks, such as `datetime.date.strptime`.

use catnipc_abi::descriptor::EntryKind;
use catnipc_abi::suggest;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::Sources;
use foldhash::{HashMap, HashSet};

use super::inferred_kinds::{InferredKind, InferredKinds, imported};
use super::walk;
use crate::hir::*;
use crate::python;

/// `added` has the attributes that the program sets on anything, which may be a module.
pub(super) fn missing_members(
    program: &Program,
    sources: &Sources,
    inferred_kinds: &InferredKinds,
    added: &HashSet<&str>,
) -> Vec<Diagnostic> {
    let mut selected = HashMap::default();
    walk(program, None, |_, expr| {
        if let ExprKind::Import(import) = &expr.kind
            && let (ImportForm::Names(names), Some(module)) = (&import.form, imported(program, import))
        {
            let stored_once = names.iter().filter(|&&(_, global)| program.globals[global].assignment_sites == 1);
            selected.extend(stored_once.map(|(name, global)| (*global, (module, name))));
        }
    });
    let shared = python::shared_members(program);
    let (mut found, mut seen) = (Vec::new(), HashSet::default());
    walk(program, None, |function, expr| {
        let (owner, member) = match &expr.kind {
            ExprKind::Attribute { object, name } => (&**object, name),
            ExprKind::MethodCall(call) => (&call.receiver, &call.name),
            _ => return,
        };
        let origin = match &owner.kind {
            ExprKind::Attribute { object, name } => {
                inferred_kinds.of_expression(function, object).map(|module| (module, name))
            }
            ExprKind::Read(read) if let Some(Variable::Global(global)) = read.single() => {
                selected.get(&global).copied()
            }
            _ => None,
        };
        if let Some((InferredKind::Library(module), kind)) = origin
            && !added.contains(&**kind)
            && !shared.contains(&format!("{module}.{kind}"))
            && seen.insert((module, kind, member))
            && let Some(EntryKind::Type { functions, constants }) =
                program.catalogue.module(module).and_then(|module| Some(&module.member(kind)?.kind))
            && !functions.iter().chain(constants).any(|known| known == member)
        {
            found.push(Diagnostic::warning(
                "missing-member",
                format!("the library type `{module}.{kind}` has no member `{member}`"),
                sources[expr.span.file].find_word(expr.span, member),
                suggest::for_attribute(member, functions).unwrap_or_else(|| format!("`dir({kind})` lists what it has")),
            ));
        }
    });
    found
}

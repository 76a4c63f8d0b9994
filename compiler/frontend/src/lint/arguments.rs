//! Arguments that no parameter takes. A call never fails on them: it drops them without a word.

use catnipc_abi::suggest::did_you_mean;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::{Sources, Span};

use super::inferred_kinds::{InferredKind, InferredKinds};
use super::{MAX_HINTS, walk};
use crate::hir::*;

const CODE: &str = "dropped-argument";

pub(super) fn dropped(program: &Program, sources: &Sources, inferred_kinds: &InferredKinds) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    walk(program, None, |function, expr| {
        let ExprKind::Call(call) = &expr.kind else { return };
        let Some(InferredKind::Function(callee)) = inferred_kinds.of_expression(function, &call.callee) else { return };
        let Function { name, params, locals, .. } = &program.functions[callee];
        if let Some(surplus) = call.args.positional.get(params.len())
            && params.last().is_none_or(|last| !last.is_variadic)
        {
            let message = format!("`{name}` takes {} argument(s), so this one is dropped", params.len());
            found.push(Diagnostic::warning(CODE, message, surplus.whole_span(), "remove it, or add a parameter"));
        }
        let names = || params.iter().map(|param| locals[param.local].name.as_str());
        for (keyword, _) in call.args.keywords.iter().filter(|(keyword, _)| names().all(|name| name != keyword)) {
            let message = format!("`{name}` has no parameter `{keyword}`, so this argument is dropped");
            let nearest = (found.len() < MAX_HINTS).then(|| did_you_mean(keyword, names())).flatten();
            let arguments = Span { start: call.callee.span.end.clamp(expr.span.start, expr.span.end), ..expr.span };
            let span = sources[expr.span.file].find_word(arguments, keyword);
            found.push(Diagnostic::warning(
                CODE,
                message,
                span,
                nearest.as_deref().unwrap_or("remove it, or add a parameter"),
            ));
        }
    });
    found
}

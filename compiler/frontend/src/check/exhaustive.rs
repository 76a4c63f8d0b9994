//! I103: a `match` that may find no arm for its subject.

use catnipc_syntax::ast::{Arm, ExprKind, Literal, PatternKind};
use catnipc_syntax::diagnostic::{Diagnostic, Severity};
use catnipc_syntax::source::Span;
use foldhash::HashSet;

use super::declared::{Declared, VariantsType};
use super::ty::Ty;

pub fn check(subject: &Ty<'_>, arms: &[Arm], declared: &Declared<'_>, span: Span) -> Option<Diagnostic> {
    let unguarded = arms.iter().filter(|arm| arm.guard.is_none());
    let patterns: Vec<_> = unguarded.flat_map(|arm| &arm.patterns).map(|pattern| &pattern.kind).collect();
    if patterns.iter().any(|pattern| matches!(pattern, PatternKind::Wildcard | PatternKind::Capture(_))) {
        return None;
    }
    let non_exhaustive = |what: &str, missing: Vec<&str>| {
        (!missing.is_empty()).then(|| format!("Non-exhaustive match on {what}; missing: {}", missing.join(", ")))
    };
    let message = match subject {
        Ty::Bool => non_exhaustive("boolean", missing_booleans(&patterns))?,
        Ty::Variants(name, _) if let Some(declaration) = declared.variants(name) => non_exhaustive(
            &format!("{} '{name}'", declaration.keyword),
            missing_variants(name, declaration, &patterns),
        )?,
        _ => "Match has no wildcard branch; exhaustiveness depends on runtime values".to_owned(),
    };
    let hint = "a value that no arm matches raises RuntimeError; a last arm `_ => { ... }` takes the rest";
    Some(Diagnostic { severity: Severity::Hint, ..Diagnostic::warning("I103", message, span, hint) })
}

fn missing_booleans(patterns: &[&PatternKind]) -> Vec<&'static str> {
    let is_covered = |flag| {
        let literal = ExprKind::Literal(Literal::Bool(flag));
        patterns.iter().any(|pattern| matches!(pattern, PatternKind::Literal(value) if value.kind == literal))
    };
    [(true, "True"), (false, "False")]
        .into_iter()
        .filter(|&(flag, _)| !is_covered(flag))
        .map(|(_, name)| name)
        .collect()
}

fn missing_variants<'ast>(name: &str, declaration: &VariantsType<'ast>, patterns: &[&PatternKind]) -> Vec<&'ast str> {
    // `U.V` matches only a bare variant, and `U.V{f}` only one with a payload.
    let covered: HashSet<_> = (patterns.iter())
        .filter_map(|pattern| match pattern {
            PatternKind::Variant { owner, variant } if owner.text == name => Some((variant.text.as_str(), true)),
            PatternKind::Struct { owner, variant: Some(variant), .. } if owner.text == name => {
                Some((variant.text.as_str(), false))
            }
            _ => None,
        })
        .collect();
    let mut missing: Vec<_> = (declaration.variants.iter())
        .filter(|&(&variant, fields)| !covered.contains(&(variant, fields.is_empty())))
        .map(|(&variant, _)| variant)
        .collect();
    missing.sort_unstable();
    missing
}

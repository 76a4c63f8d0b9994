//! The names, the defaults and the annotations of a function, as Python writes them.

use catnipc_abi::metadata::Signature;
use catnipc_abi::operator::UnaryOp;
use catnipc_frontend::hir::{self, Expr, ExprKind, Literal};
use catnipc_syntax::source::Sources;

pub(super) fn of(hir: &hir::Program, sources: &Sources, function: &hir::Function) -> Signature {
    let annotations = function.params.iter().map(|param| &param.annotation).chain([&function.result]);
    Signature {
        qualified_name: qualified_name(hir, function),
        module: (function.module != hir::Program::MAIN).then(|| hir.modules[function.module].name.clone()),
        digest: function.parent.map_or(0, |_| digest(sources[function.span.file].slice(function.span))),
        defaults: function.params.iter().map(|param| param.default.as_ref().and_then(literal)).collect(),
        annotations: annotations.map(|written| written.as_ref().map(ToString::to_string)).collect(),
    }
}

fn qualified_name(hir: &hir::Program, function: &hir::Function) -> String {
    let parent = |inner: &&hir::Function| Some(&hir.functions[inner.parent?]).filter(|outer| outer.parent.is_some());
    let nest = std::iter::successors(Some(function), parent);
    let mut names: Vec<&str> = nest.map(|each| each.decorated_name.as_deref().unwrap_or(&each.name)).collect();
    names.reverse();
    names.join(".<locals>.")
}

/// FNV-1a. Caches on disk keep it, so it must not vary as the hashers of `std` may.
fn digest(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// `None` for an expression whose value only a call can give.
fn literal(expr: &Expr) -> Option<String> {
    let value = match &expr.kind {
        ExprKind::Literal(value) => value,
        ExprKind::Unary { op: UnaryOp::Neg, operand } => {
            let is_number = matches!(operand.kind, ExprKind::Literal(Literal::Int(_) | Literal::Float(_)));
            return literal(operand).filter(|_| is_number).map(|number| format!("-{number}"));
        }
        _ => return None,
    };
    Some(match value {
        Literal::None => "None".into(),
        Literal::Bool(truth) => if *truth { "True" } else { "False" }.into(),
        Literal::Int(n) => format!("{n:#x}"),
        Literal::Float(x) if x.is_finite() => format!("{x:?}"),
        Literal::Str(text) => format!("'{}'", text.chars().map(escaped).collect::<String>()),
        Literal::Bytes(data) => format!("b'{}'", data.escape_ascii()),
        Literal::Float(_) | Literal::Decimal(_) | Literal::Imaginary(_) | Literal::EmptyTopos => return None,
    })
}

fn escaped(character: char) -> String {
    match character {
        '\0'..' ' | '\'' | '\\' => format!("\\x{:02x}", u32::from(character)),
        _ => character.into(),
    }
}

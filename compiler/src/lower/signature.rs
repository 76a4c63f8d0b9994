//! The defaults and the annotations of a function, as Python writes them, for `inspect.signature`.

use catnipc_abi::metadata::Signature;
use catnipc_abi::operator::UnaryOp;
use catnipc_frontend::hir::{self, Expr, ExprKind, Literal};

pub(super) fn of(function: &hir::Function) -> Signature {
    let annotations = function.params.iter().map(|param| &param.annotation).chain([&function.result]);
    Signature {
        defaults: function.params.iter().map(|param| param.default.as_ref().and_then(literal)).collect(),
        annotations: annotations.map(|written| written.as_ref().map(ToString::to_string)).collect(),
    }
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

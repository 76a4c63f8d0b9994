//! Names of types and of exceptions that silently mean nothing, or not what they seem to.
//!
//! The library and Python have many more, so a name is wrong only if it is close to a known one.

use catnipc_abi::suggest::nearest;
use catnipc_syntax::ast::*;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::Span;
use catnipc_syntax::visit::{self, Visitor};
use foldhash::HashSet;

use super::MAX_HINTS;

/// The built-in types that an annotation checks.
const CHECKED_TYPES: [&str; 9] = ["None", "bool", "dict", "float", "int", "list", "set", "str", "tuple"];

/// `types` are the names that the whole program declares.
pub(super) fn in_file(file: &File, types: &HashSet<&str>, exception_classes: &[&'static str]) -> Vec<Diagnostic> {
    let mut finder = Finder { types, exception_classes, type_params: &[], found: Vec::new() };
    finder.block(&file.body);
    finder.found
}

struct Finder<'a> {
    types: &'a HashSet<&'a str>,
    exception_classes: &'a [&'static str],
    /// The type parameters of the union being walked.
    type_params: &'a [Name],
    found: Vec<Diagnostic>,
}

impl<'a> Finder<'a> {
    fn warn(&mut self, code: &'static str, message: String, span: Span, hint: String) {
        self.found.push(Diagnostic::warning(code, message, span, hint));
    }

    /// The closest of the program's types and of `built_in`.
    fn closest(&self, name: &str, built_in: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        (self.found.len() < MAX_HINTS).then(|| nearest(name, built_in.into_iter().chain(self.types.iter().copied())))?
    }

    fn handler(&mut self, Name { text, span }: &Name) {
        fn stem(name: &str) -> &str {
            name.strip_suffix("Error").unwrap_or(name)
        }
        if self.types.contains(text.as_str()) || self.exception_classes.contains(&text.as_str()) {
            return;
        }
        let is_slip = |known: &&str| stem(known) == stem(text) || nearest(stem(text), [stem(known)]).is_some();
        let hint = match self.closest(text, self.exception_classes.iter().copied()).filter(is_slip) {
            Some(known) => format!("did you mean `{known}`?"),
            None if ["e", "ex", "exc", "err"].contains(&text.as_str()) => {
                format!("write `{text}: Exception => {{ ... }}`")
            }
            None => return,
        };
        let message = format!("no exception is called `{text}`, so this catches nothing");
        self.warn("unknown-exception", message, *span, hint);
    }

    fn raised(&mut self, value: &Expr) {
        if let ExprKind::Name(name) = &value.kind
            && (self.exception_classes.contains(&name.as_str()) || self.types.contains(name.as_str()))
        {
            let message = format!("`{name}` is not called, so this raises a `RuntimeError` that only names it");
            self.warn("raised-class", message, value.span, format!("write `raise {name}(...)`"));
        }
    }

    fn annotated(&mut self, name: &str, span: Span) {
        let is_type_param = self.type_params.iter().any(|param| param.text == name);
        if CHECKED_TYPES.contains(&name) || self.types.contains(name) || is_type_param {
            return;
        }
        let meant = match name {
            "string" | "String" => Some("str"),
            "integer" => Some("int"),
            "boolean" => Some("bool"),
            "double" => Some("float"),
            "nil" | "void" => Some("None"),
            _ => self.closest(name, CHECKED_TYPES),
        };
        if let Some(meant) = meant {
            let message = format!("no type is called `{name}`, so this checks nothing");
            self.warn("unknown-type", message, span, format!("did you mean `{meant}`?"));
        }
    }

    /// `typeof(value) == "name"`.
    fn type_test(&mut self, left: &Expr, right: &Expr) {
        let (ExprKind::Call { callee, .. }, ExprKind::Literal(Literal::Str(name))) = (&left.kind, &right.kind) else {
            return;
        };
        let meant = match name.as_str() {
            "str" => "string",
            "None" | "NoneType" => "nil",
            _ => return,
        };
        if matches!(&callee.kind, ExprKind::Name(callee) if callee == "typeof") && !self.types.contains(name.as_str()) {
            let message = format!("`typeof` never gives \"{name}\"");
            self.warn("unknown-type", message, right.span, format!("it calls that type \"{meant}\""));
        }
    }
}

impl<'a> Visitor<'a> for Finder<'a> {
    fn stmt(&mut self, stmt: &'a Stmt) {
        let outer = self.type_params;
        match &stmt.kind {
            StmtKind::Try(attempt) => attempt.handlers.iter().flat_map(|it| &it.types).for_each(|it| self.handler(it)),
            StmtKind::Raise(Some(value)) => self.raised(value),
            StmtKind::Union(union) => self.type_params = &union.type_params,
            _ => {}
        }
        visit::walk_stmt(self, stmt);
        self.type_params = outer;
    }

    fn expr(&mut self, expr: &'a Expr) {
        if let ExprKind::Compare { first, links } = &expr.kind
            && let [(CompareOp::Eq | CompareOp::Ne, second)] = &links[..]
        {
            self.type_test(first, second);
        }
        visit::walk_expr(self, expr);
    }

    fn annotation(&mut self, annotation: &'a Type) {
        if let TypeKind::Named { name, .. } = &annotation.kind {
            self.annotated(name, annotation.span);
        }
        visit::walk_annotation(self, annotation);
    }
}

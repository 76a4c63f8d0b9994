//! Code that is valid, and silently means something else than it does in Python.

use catnipc_runtime::error::ALL_CLASSES;
use foldhash::HashSet;

use super::MAX_HINTS;
use crate::diagnostic::Diagnostic;
use crate::source::{SourceFile, Span};
use crate::suggest::nearest;
use crate::syntax::ast::*;
use crate::syntax::visit::{self, Visitor};

/// The builtins and methods whose result is converted far more often than it is put in a list of one item.
const ITERABLE_MAKERS: [&str; 12] =
    ["enumerate", "filter", "iter", "map", "range", "reversed", "sorted", "zip", "items", "keys", "split", "values"];

/// `types` are the names that the whole program declares.
pub(super) fn in_file(file: &File, source: &SourceFile, types: &HashSet<&str>) -> Vec<Diagnostic> {
    let mut finder = Finder { source, types, found: Vec::new() };
    finder.block(&file.body);
    finder.found
}

struct Finder<'a> {
    source: &'a SourceFile,
    types: &'a HashSet<&'a str>,
    found: Vec<Diagnostic>,
}

impl Finder<'_> {
    fn warn(&mut self, code: &'static str, message: impl Into<String>, span: Span, hint: impl Into<String>) {
        self.found.push(Diagnostic::warning(code, message, span, hint));
    }

    /// A last statement such as `-n` is the value of its block, unless it is laid out as the rest of a sum.
    fn leading_operator(&mut self, previous: &Stmt, stmt: &Stmt, is_last: bool) {
        let text = self.source.slice(stmt.span);
        let Some(sign) = text.chars().next().filter(|sign| matches!(sign, '+' | '-')) else { return };
        let could_go_on = match &previous.kind {
            StmtKind::Expr(expr) => {
                !matches!(expr.kind, ExprKind::If { .. } | ExprKind::Match { .. } | ExprKind::Block(_))
            }
            kind => matches!(kind, StmtKind::Assign(_) | StmtKind::Return(Some(_))),
        };
        let [first, end, own] =
            [previous.span.start, previous.span.end, stmt.span.start].map(|at| self.source.position(at));
        let is_meant = is_last && sign == '-' && !text[1..].starts_with(' ') && own.column <= first.column;
        if could_go_on && end.line < own.line && !is_meant {
            let message = format!("this line starts with `{sign}`, so it is a statement of its own");
            let hint = format!("to continue the line before, end that one with `{sign}`, or put both in parentheses");
            self.warn("leading-operator", message, Span { end: stmt.span.start + 1, ..stmt.span }, hint);
        }
    }

    fn field_default(&mut self, Param { name, default, .. }: &Param) {
        let Some(default) = default else { return };
        let what = match default.kind {
            ExprKind::Collection { kind: CollectionKind::List, .. } => "list",
            ExprKind::Collection { kind: CollectionKind::Set, .. } => "set",
            ExprKind::Dict(_) => "dict",
            _ => return,
        };
        let message = format!("every instance that takes the default of `{name}` shares this one {what}");
        let hint = format!("make the default `None`, and write in `init`: `self.{name} = self.{name} ?? {what}()`");
        self.warn("mutable-default", message, default.span, hint);
    }

    fn empty_block(&mut self, value: &Expr) {
        if matches!(&value.kind, ExprKind::Block(block) if block.stmts.is_empty()) {
            self.warn(
                "empty-block",
                "`{}` is an empty block, which gives `None`",
                value.span,
                "the empty dict is `dict()`",
            );
        }
    }

    fn handler(&mut self, Name { text, span }: &Name) {
        fn stem(name: &str) -> &str {
            name.strip_suffix("Error").unwrap_or(name)
        }
        let classes = || ALL_CLASSES.iter().map(|class| class.name).chain(self.types.iter().copied());
        if self.types.contains(text.as_str()) || ALL_CLASSES.iter().any(|class| class.name == text) {
            return;
        }
        // The library and Python have many more classes, so a name is wrong only if it is close to a known one.
        let gives_hint = self.found.len() < MAX_HINTS;
        let closest = gives_hint.then(|| nearest(text, classes())).flatten();
        let is_slip = |known: &&str| stem(known) == stem(text) || nearest(stem(text), [stem(known)]).is_some();
        let hint = match closest.filter(is_slip) {
            Some(known) => format!("did you mean `{known}`?"),
            None if ["e", "ex", "exc", "err"].contains(&text.as_str()) => {
                format!("write `{text}: Exception => {{ ... }}`")
            }
            None => return,
        };
        self.warn(
            "unknown-exception",
            format!("no exception is called `{text}`, so this catches nothing"),
            *span,
            hint,
        );
    }

    fn wrapped_iterable(&mut self, items: &[Item], span: Span) {
        let [Item { spread: false, value: Expr { kind: ExprKind::Call { callee, .. }, .. } }] = items else { return };
        let (ExprKind::Name(maker) | ExprKind::Attribute { name: Name { text: maker, .. }, .. }) = &callee.kind else {
            return;
        };
        let keyword = ["list", "tuple", "set"].into_iter().find(|keyword| self.source.slice(span).starts_with(keyword));
        if let Some(keyword) = keyword.filter(|_| ITERABLE_MAKERS.contains(&maker.as_str())) {
            let message = format!("`{keyword}(...)` does not convert: this {keyword} has one item");
            self.warn("wrapped-iterable", message, span, format!("spread the items with a star: `{keyword}(*items)`"));
        }
    }

    fn fallback(&mut self, right: &Expr) {
        let is_value = match &right.kind {
            ExprKind::Literal(literal) => !matches!(literal, Literal::Bool(_)),
            kind => matches!(kind, ExprKind::FString(_) | ExprKind::Collection { .. } | ExprKind::Dict(_)),
        };
        if is_value {
            let hint = "`a ?? b` gives `b` when `a` is `None`; for other false values, write `if a { a } else { b }`";
            self.warn("boolean-or", "`or` gives `True` or `False`, never this value", right.span, hint);
        }
    }

    fn field(&mut self, value: &Expr, spec: Option<&str>) {
        let is_doubled = self.source.text[..value.span.start as usize].ends_with('{');
        if is_doubled && matches!(value.kind, ExprKind::Block(_) | ExprKind::Dict(_)) {
            let message = "doubled braces are not an escape: this is a field, and its value is shown";
            self.warn("f-string", message, value.span, r#"a literal `{` is written `{"{"}`, and a `}` as it is"#);
        } else if spec.is_some_and(|spec| {
            spec.contains('{') && !["{<", "{>", "{^", "{="].iter().any(|fill| spec.starts_with(fill))
        }) {
            let hint = r#"build the specification first: `format(value, f">{width}")`"#;
            self.warn("f-string", "the specification of this field cannot hold another field", value.span, hint);
        }
    }
}

impl<'ast> Visitor<'ast> for Finder<'_> {
    fn block(&mut self, Block { stmts, .. }: &'ast Block) {
        for (at, pair) in stmts.windows(2).enumerate() {
            self.leading_operator(&pair[0], &pair[1], at + 2 == stmts.len());
        }
        stmts.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &'ast Stmt) {
        match &stmt.kind {
            StmtKind::Assign(Assign { value, .. }) | StmtKind::Return(Some(value)) => self.empty_block(value),
            StmtKind::Try(attempt) => attempt.handlers.iter().flat_map(|it| &it.types).for_each(|it| self.handler(it)),
            StmtKind::Struct(Struct { fields, .. }) => {
                fields.iter().for_each(|field| self.field_default(field));
                fields.iter().flat_map(|field| &field.default).for_each(|default| self.empty_block(default));
            }
            _ => {}
        }
        visit::walk_stmt(self, stmt);
    }

    fn expr(&mut self, expr: &'ast Expr) {
        match &expr.kind {
            ExprKind::Collection { items, .. } => self.wrapped_iterable(items, expr.span),
            ExprKind::Logical { op: LogicalOp::Or, right, .. } => self.fallback(right),
            ExprKind::Logical { right, .. } => self.empty_block(right),
            ExprKind::Call { args, .. } => {
                let values = args.positional.iter().chain(args.keywords.iter().map(|(_, value)| value));
                values.for_each(|value| self.empty_block(value));
            }
            ExprKind::FString(parts) => {
                for part in parts {
                    if let FStringPart::Field { value, spec, .. } = part {
                        self.field(value, spec.as_deref());
                    }
                }
            }
            _ => {}
        }
        visit::walk_expr(self, expr);
    }
}

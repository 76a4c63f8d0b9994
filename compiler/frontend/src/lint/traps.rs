//! Code that is valid, and silently means something else than it does in Python.

use catnipc_abi::descriptor::{Catalogue, Intrinsic};
use catnipc_abi::suggest::did_you_mean;
use catnipc_syntax::ast::*;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::{SourceFile, Span};
use catnipc_syntax::visit::{self, Visitor};

/// The longest default that a hint repeats.
const LONGEST_QUOTE: usize = 40;

pub(super) fn in_file(file: &File, source: &SourceFile, catalogue: &Catalogue) -> Vec<Diagnostic> {
    let mut finder = Finder { source, catalogue, found: Vec::new() };
    finder.block(&file.body);
    finder.found
}

struct Finder<'a> {
    source: &'a SourceFile,
    catalogue: &'a Catalogue,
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
        if !is_last && text[1..].starts_with(sign) {
            let message = format!("`{sign}{sign}` changes no variable");
            let span = Span { end: stmt.span.start + 2, ..stmt.span };
            self.warn("increment", message, span, format!("write `n = n {sign} 1`"));
        } else if could_go_on && end.line < own.line && !is_meant {
            let message = format!("this line starts with `{sign}`, so it is a statement of its own");
            let hint = format!("to continue the line before, end that one with `{sign}`, or put both in parentheses");
            self.warn("leading-operator", message, Span { end: stmt.span.start + 1, ..stmt.span }, hint);
        }
    }

    fn field_default(&mut self, Param { name, default, .. }: &Param) {
        let Some(default) = default else { return };
        let Some(what) = container_made_by(default, self.catalogue) else { return };
        let message = format!("every instance that takes the default of `{name}` shares this one {what}");
        let code = Some(self.source.slice(default.span)).filter(|it| it.len() <= LONGEST_QUOTE && !it.contains('\n'));
        let code = code.unwrap_or("...");
        let hint = format!("make the default `None`, and write in `init`: `self.{name} = self.{name} ?? {code}`");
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

    /// `n++` at the end of a line adds the next line, with a sign.
    fn increment(&mut self, left: &Expr) {
        let Some((signs, rest)) = self.source.text[left.span.end as usize..].split_at_checked(2) else { return };
        if matches!(signs, "++" | "--") && rest.trim_start_matches([' ', '\t']).starts_with(['\n', '#']) {
            let between = Span { start: left.span.end, end: left.span.end + 2, ..left.span };
            let message = format!("`{signs}` changes no variable: it joins this line to the next in one sum");
            self.warn("increment", message, between, format!("write `n = n {} 1`", &signs[1..]));
        }
    }

    fn method(&mut self, Method { name, ignored_decorators, .. }: &Method) {
        // A marker is only a promise about speed.
        let catalogue = self.catalogue;
        for Name { text, span } in
            ignored_decorators.iter().filter(|it| catalogue.intrinsic(&it.text) != Some(Intrinsic::Marker))
        {
            let meant = match text.as_str() {
                "staticmethod" | "classmethod" => Some("did you mean `static`?".to_owned()),
                "abstractmethod" => Some("did you mean `abstract`?".to_owned()),
                _ => did_you_mean(text, ["static", "abstract"]),
            };
            let hint = meant.as_deref().unwrap_or("remove it: a method takes only `@static` and `@abstract`");
            self.warn("ignored-decorator", format!("`@{text}` does nothing to a method"), *span, hint);
        }
        if let Some(hint) = instead_of_method(&name.text) {
            self.warn("python-method", format!("Catnip never calls `{}` by itself", name.text), name.span, hint);
        }
    }

    fn wrapped_iterable(&mut self, items: &[Item], span: Span) {
        let [Item { spread: false, value }] = items else { return };
        let Some(maker) = called_name(value) else { return };
        let keyword = ["list", "tuple", "set"].into_iter().find(|keyword| self.source.slice(span).starts_with(keyword));
        if let Some(keyword) = keyword.filter(|_| self.catalogue.all_named(maker).any(|it| it.makes_iterable)) {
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

/// The name of the function or the method, if `expr` is a call.
fn called_name(expr: &Expr) -> Option<&str> {
    let ExprKind::Call { callee, .. } = &expr.kind else { return None };
    match &callee.kind {
        ExprKind::Name(name) | ExprKind::Attribute { name: Name { text: name, .. }, .. } => Some(name),
        _ => None,
    }
}

/// The type of the new container that `expr` gives, if that is plain to see and it can change.
fn container_made_by<'e>(expr: &'e Expr, catalogue: &Catalogue) -> Option<&'e str> {
    match &expr.kind {
        ExprKind::Collection { kind: CollectionKind::List, .. } => Some("list"),
        ExprKind::Collection { kind: CollectionKind::Set, .. } => Some("set"),
        ExprKind::Dict(_) => Some("dict"),
        ExprKind::Binary { op: BinaryOp::Add | BinaryOp::Mul, left, .. } => container_made_by(left, catalogue),
        _ => called_name(expr).filter(|name| catalogue.all_named(name).any(|it| it.makes_container)),
    }
}

/// What takes the place of one of Python's special methods.
fn instead_of_method(name: &str) -> Option<&'static str> {
    Some(match name.strip_prefix("__")?.strip_suffix("__")? {
        "add" | "sub" | "mul" | "truediv" | "floordiv" | "mod" | "pow" | "neg" | "eq" | "ne" | "lt" | "le" | "gt"
        | "ge" | "contains" => "an operator is declared by its symbol: `op +(self, other) => { ... }`",
        "hash" => "name it `op_hash`",
        "str" | "repr" | "len" | "bool" | "iter" | "next" | "call" | "getitem" | "setitem" => {
            "give it an ordinary name, and call it where it is needed"
        }
        _ => return None,
    })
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
            StmtKind::Struct(Struct { fields, methods, .. }) => {
                fields.iter().for_each(|field| self.field_default(field));
                fields.iter().flat_map(|field| &field.default).for_each(|default| self.empty_block(default));
                methods.iter().for_each(|method| self.method(method));
            }
            StmtKind::Trait(Trait { methods, .. }) | StmtKind::Union(Union { methods, .. }) => {
                methods.iter().for_each(|method| self.method(method));
            }
            _ => {}
        }
        visit::walk_stmt(self, stmt);
    }

    fn expr(&mut self, expr: &'ast Expr) {
        match &expr.kind {
            ExprKind::Collection { items, .. } => self.wrapped_iterable(items, expr.span),
            ExprKind::Binary { op: BinaryOp::Add | BinaryOp::Sub, left, .. } => self.increment(left),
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

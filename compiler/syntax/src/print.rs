//! The text form of a syntax tree: Catnip source with one spelling for each construct, and with
//! parentheses around every operation that is an operand, so that the grouping shows.

use std::fmt::{self, Display, Formatter, Result, Write};

use super::ast::*;
use super::token::Token;

impl Display for File {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let mut printer = Printer { out, indent: 0 };
        self.body.stmts.iter().try_for_each(|stmt| {
            printer.stmt(stmt)?;
            printer.text("\n")
        })
    }
}

/// An annotation as messages quote it.
impl Display for Type {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let mut printer = Printer { out, indent: 0 };
        match &self.kind {
            TypeKind::Named { name, args } if args.is_empty() => printer.text(name),
            TypeKind::Named { name, args } => {
                printer.text(name)?;
                printer.bracketed("[", args, "]", Printer::text)
            }
            TypeKind::Union(members) => printer.separated(members, " | ", Printer::text),
            TypeKind::Function { params, result } => {
                printer.bracketed("(", params, ") -> ", Printer::text)?;
                printer.text(result)
            }
        }
    }
}

impl Display for Name {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        out.write_str(&self.text)
    }
}

impl Display for LogicalOp {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        out.write_str(match self {
            Self::And => "and",
            Self::Or => "or",
            Self::Coalesce => "??",
        })
    }
}

impl Display for NdOp {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        out.write_str(match self {
            Self::Recurse => "~~",
            Self::Map => "~>",
        })
    }
}

impl Display for Literal {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match self {
            Self::None => out.write_str("None"),
            Self::Bool(flag) => out.write_str(if *flag { "True" } else { "False" }),
            Self::Int(int) => write!(out, "{int}"),
            Self::Float(float) if float.is_infinite() => out.write_str("1e999"),
            Self::Float(float) => write!(out, "{float:?}"),
            Self::Decimal(digits) => write!(out, "{digits}d"),
            Self::Imaginary(float) => write!(out, "{float}j"),
            Self::Str(text) => write!(out, "\"{}\"", escaped(text, false)),
            Self::Bytes(bytes) => write!(out, "b\"{}\"", bytes.escape_ascii()),
            Self::EmptyTopos => out.write_str("~[]"),
        }
    }
}

fn escaped(text: &str, in_fstring: bool) -> impl Display {
    fmt::from_fn(move |out| {
        text.chars().try_for_each(|character| match character {
            '{' if in_fstring => out.write_str("\\x7b"),
            '"' | '\\' | '\0'..='\x1f' => write!(out, "{}", (character as u8).escape_ascii()),
            _ => out.write_char(character),
        })
    })
}

struct Printer<'a, 'f> {
    out: &'a mut Formatter<'f>,
    indent: usize,
}

impl Printer<'_, '_> {
    fn text(&mut self, text: impl Display) -> Result {
        write!(self.out, "{text}")
    }

    fn separated<I: IntoIterator>(
        &mut self,
        items: I,
        separator: &str,
        mut print: impl FnMut(&mut Self, I::Item) -> Result,
    ) -> Result {
        items.into_iter().enumerate().try_for_each(|(position, item)| {
            self.text(if position == 0 { "" } else { separator })?;
            print(self, item)
        })
    }

    fn bracketed<I: IntoIterator>(
        &mut self,
        open: &str,
        items: I,
        close: &str,
        print: impl FnMut(&mut Self, I::Item) -> Result,
    ) -> Result {
        self.text(open)?;
        self.separated(items, ", ", print)?;
        self.text(close)
    }

    fn new_line(&mut self) -> Result {
        write!(self.out, "\n{:1$}", "", self.indent * 2)
    }

    /// Prints each item on a line of its own, one level further in.
    fn lines<T>(&mut self, items: &[T], mut print: impl FnMut(&mut Self, &T) -> Result) -> Result {
        self.indent += 1;
        for item in items {
            self.new_line()?;
            print(self, item)?;
        }
        self.indent -= 1;
        Ok(())
    }

    fn braces(&mut self, print: impl FnOnce(&mut Self) -> Result) -> Result {
        self.text("{")?;
        print(self)?;
        self.new_line()?;
        self.text("}")
    }

    fn block(&mut self, before: &str, block: &Block) -> Result {
        self.text(before)?;
        if block.stmts.is_empty() { self.text("{}") } else { self.braces(|this| this.lines(&block.stmts, Self::stmt)) }
    }

    fn after(&mut self, before: impl Display, expr: &Expr) -> Result {
        self.text(before)?;
        self.expr(expr)
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result {
        match &stmt.kind {
            StmtKind::Expr(expr) => self.expr(expr),
            StmtKind::Assign(Assign { decorators, targets, value }) => {
                decorators.iter().try_for_each(|name| write!(self.out, "@{name} "))?;
                self.separated(targets, " = ", Self::target)?;
                self.after(" = ", value)
            }
            StmtKind::Break => self.text("break"),
            StmtKind::Continue => self.text("continue"),
            StmtKind::Return(None) => self.text("return"),
            StmtKind::Return(Some(value)) => self.after("return ", value),
            StmtKind::Raise(None) => self.text("raise"),
            StmtKind::Raise(Some(value)) => self.after("raise ", value),
            StmtKind::While { condition, body } => {
                self.after("while ", condition)?;
                self.block(" ", body)
            }
            StmtKind::For { binder, iterable, body } => {
                self.text("for ")?;
                self.binder(binder)?;
                self.after(" in ", iterable)?;
                self.block(" ", body)
            }
            StmtKind::Try(Try { body, handlers, finally }) => {
                self.block("try ", body)?;
                if !handlers.is_empty() {
                    self.text(" except ")?;
                    self.braces(|this| this.lines(handlers, Self::handler))?;
                }
                finally.iter().try_for_each(|block| self.block(" finally ", block))
            }
            StmtKind::With { items, body } => {
                self.bracketed("with ", items, "", |this, item| {
                    this.after(format_args!("{} = ", item.name), &item.value)
                })?;
                self.block(" ", body)
            }
            StmtKind::Pragma(Pragma { args, options }) => {
                self.bracketed("pragma(", args, "", Self::setting)?;
                for (name, setting) in options {
                    write!(self.out, ", {name}=")?;
                    self.setting(setting)?;
                }
                self.text(")")
            }
            StmtKind::Struct(Struct { name, extends, implements, fields, methods }) => {
                write!(self.out, "struct {name}")?;
                self.names(" extends(", extends, ")")?;
                self.names(" implements(", implements, ")")?;
                self.members(fields, Self::param, methods)
            }
            StmtKind::Trait(Trait { name, extends, methods }) => {
                write!(self.out, "trait {name}")?;
                self.names(" extends(", extends, ")")?;
                self.members(&[], Self::param, methods)
            }
            StmtKind::Enum(Enum { name, variants }) => {
                write!(self.out, "enum {name}")?;
                self.members(variants, |this, variant| this.text(variant), &[])
            }
            StmtKind::Union(Union { name, type_params, variants, methods }) => {
                write!(self.out, "union {name}")?;
                self.names("[", type_params, "]")?;
                self.members(variants, Self::variant, methods)
            }
        }
    }

    /// Prints nothing if there are no names.
    fn names(&mut self, open: &str, names: &[Name], close: &str) -> Result {
        if names.is_empty() { Ok(()) } else { self.bracketed(open, names, close, Self::text) }
    }

    fn members<T>(&mut self, data: &[T], print: impl Fn(&mut Self, &T) -> Result, methods: &[Method]) -> Result {
        self.text(" ")?;
        self.braces(|this| {
            this.lines(data, |this, item| print(this, item).and_then(|()| this.text(";")))?;
            this.lines(methods, |this, method| {
                this.text(if method.is_static { "@static " } else { "" })?;
                this.text(if method.is_abstract { "@abstract " } else { "" })?;
                this.text(&method.name)?;
                this.lambda(&method.function)
            })
        })
    }

    fn variant(&mut self, Variant { name, fields }: &Variant) -> Result {
        self.text(name)?;
        if fields.is_empty() { Ok(()) } else { self.bracketed("(", fields, ")", Self::param) }
    }

    fn setting(&mut self, setting: &Setting) -> Result {
        self.text(match &setting.value {
            SettingValue::Str(text) => Literal::Str(text.clone()),
            SettingValue::Int(int) => Literal::Int(int.clone()),
            SettingValue::Bool(flag) => Literal::Bool(*flag),
        })
    }

    fn handler(&mut self, Handler { binding, types, body, .. }: &Handler) -> Result {
        binding.iter().try_for_each(|name| write!(self.out, "{name}: "))?;
        self.text(if types.is_empty() { "_" } else { "" })?;
        self.separated(types, " | ", Self::text)?;
        self.block(" => ", body)
    }

    fn target(&mut self, target: &Target) -> Result {
        match target {
            Target::Binder(binder) => self.binder(binder),
            Target::Attribute { object, name, .. } => {
                self.target_head(object)?;
                write!(self.out, ".{name}")
            }
            Target::Index { object, key, .. } => {
                self.target_head(object)?;
                self.key(key)
            }
        }
    }

    fn target_head(&mut self, object: &Expr) -> Result {
        if matches!(object.kind, ExprKind::Name(_)) { self.expr(object) } else { self.grouped(object) }
    }

    fn binder(&mut self, binder: &Binder) -> Result {
        match binder {
            Binder::Name(name) => self.text(name),
            Binder::Star(name) => write!(self.out, "*{name}"),
            Binder::Unpack { slots, .. } => self.bracketed("(", slots, ")", Self::binder),
        }
    }

    fn param(&mut self, Param { name, annotation, default }: &Param) -> Result {
        self.text(name)?;
        annotation.iter().try_for_each(|annotation| write!(self.out, ": {annotation}"))?;
        default.iter().try_for_each(|default| self.after(" = ", default))
    }

    fn lambda(&mut self, Lambda { params, rest, result, body, .. }: &Lambda) -> Result {
        self.bracketed("(", params, "", Self::param)?;
        let comma = if params.is_empty() { "" } else { ", " };
        rest.iter().try_for_each(|name| write!(self.out, "{comma}*{name}"))?;
        self.text(")")?;
        result.iter().try_for_each(|result| write!(self.out, ": {result}"))?;
        self.block(" => ", body)
    }

    fn grouped(&mut self, expr: &Expr) -> Result {
        self.after("(", expr)?;
        self.text(")")
    }

    fn operand(&mut self, before: impl Display, expr: &Expr) -> Result {
        use ExprKind::*;
        self.text(before)?;
        let stands_alone =
            matches!(expr.kind, Literal(_) | FString(_) | Name(_) | Collection { .. } | Dict(_) | Block(_));
        if stands_alone || expr.before_suffix().is_some() { self.expr(expr) } else { self.grouped(expr) }
    }

    fn expr(&mut self, expr: &Expr) -> Result {
        expr.before_suffix().iter().try_for_each(|inner| self.operand("", inner))?;
        match &expr.kind {
            ExprKind::Literal(literal) => self.text(literal),
            ExprKind::FString(parts) => {
                self.text("f\"")?;
                parts.iter().try_for_each(|part| self.fstring_part(part))?;
                self.text("\"")
            }
            // At the start of a line, these words would read as keywords.
            ExprKind::Name(name) if Token::statement_keyword(name).or(Token::infix_keyword(name)).is_some() => {
                write!(self.out, "({name})")
            }
            ExprKind::Name(name) => self.text(name),
            ExprKind::Collection { kind, items } => {
                let (open, close) = match kind {
                    CollectionKind::List => ("[", "]"),
                    CollectionKind::Tuple => ("tuple(", ")"),
                    CollectionKind::Set => ("set(", ")"),
                };
                self.bracketed(open, items, close, |this, item| {
                    this.after(if item.spread { "*" } else { "" }, &item.value)
                })
            }
            ExprKind::Dict(entries) => self.bracketed("dict(", entries, ")", |this, entry| match entry {
                Entry::Pair { key, value } => this.bracketed("(", [key, value], ")", Self::expr),
                Entry::Spread(mapping) => this.after("**", mapping),
                Entry::Source(source) => this.expr(source),
            }),
            ExprKind::Unary { op: UnaryOp::Not, operand } => self.operand("not ", operand),
            ExprKind::Unary { op: UnaryOp::Invert, operand } => self.operand("~ ", operand),
            ExprKind::Unary { op, operand } => self.operand(op, operand),
            ExprKind::Binary { op, left, right } => self.infix(left, [(op, &**right)]),
            ExprKind::Logical { op, left, right } => self.infix(left, [(op, &**right)]),
            ExprKind::Compare { first, links } => self.infix(first, links.iter().map(|(op, operand)| (op, operand))),
            ExprKind::Attribute { name, .. } => write!(self.out, ".{name}"),
            ExprKind::Index { key, .. } => self.key(key),
            ExprKind::Slice { start, stop, step } => self
                .separated([start, stop, step], ":", |this, bound| bound.iter().try_for_each(|bound| this.expr(bound))),
            ExprKind::Call { args, .. } => self.args(args),
            ExprKind::Broadcast { broadcast, .. } => self.broadcast(broadcast),
            ExprKind::NdCall { op, args } => self.text(op).and_then(|()| self.args(args)),
            ExprKind::NdLift { op, function } => self.after(format_args!("{op} "), function),
            ExprKind::Lambda(lambda) => self.lambda(lambda),
            ExprKind::Block(block) => self.block("", block),
            ExprKind::If { branches, otherwise } => {
                self.text("if ")?;
                self.separated(branches, " elif ", |this, branch| {
                    this.expr(&branch.condition)?;
                    this.block(" ", &branch.body)
                })?;
                otherwise.iter().try_for_each(|block| self.block(" else ", block))
            }
            ExprKind::Match { subject, arms } => {
                self.after("match ", subject)?;
                self.text(" ")?;
                self.braces(|this| this.lines(arms, Self::arm))
            }
        }
    }

    fn infix<'e>(&mut self, first: &Expr, links: impl IntoIterator<Item = (impl Display, &'e Expr)>) -> Result {
        self.operand("", first)?;
        links.into_iter().try_for_each(|(op, operand)| self.operand(format_args!(" {op} "), operand))
    }

    fn key(&mut self, key: &Expr) -> Result {
        match &key.kind {
            // A slice can be written only between square brackets.
            ExprKind::Collection { items, .. }
                if items.iter().any(|item| matches!(item.value.kind, ExprKind::Slice { .. })) =>
            {
                self.bracketed("[", items, "]", |this, item| this.expr(&item.value))
            }
            _ => self.bracketed("[", [key], "]", Self::expr),
        }
    }

    fn args(&mut self, Args { positional, keywords }: &Args) -> Result {
        let all = positional
            .iter()
            .map(|value| (None, value))
            .chain(keywords.iter().map(|(name, value)| (Some(name), value)));
        self.bracketed("(", all, ")", |this, (keyword, value)| {
            keyword.iter().try_for_each(|name| write!(this.out, "{name}="))?;
            this.expr(value)
        })
    }

    fn fstring_part(&mut self, part: &FStringPart) -> Result {
        match part {
            FStringPart::Text(text) => self.text(escaped(text, true)),
            FStringPart::Field { value, conversion, spec } => {
                self.operand("{", value)?;
                self.text(conversion.map_or("", Conversion::symbol))?;
                spec.iter().try_for_each(|spec| write!(self.out, ":{spec}"))?;
                self.text("}")
            }
        }
    }

    fn broadcast(&mut self, broadcast: &Broadcast) -> Result {
        self.text(if matches!(broadcast, Broadcast::Filter(_)) { ".[if " } else { ".[" })?;
        match broadcast {
            Broadcast::Nested(inner) => self.broadcast(inner),
            Broadcast::Nd { op, function } => self.after(format_args!("{op} "), function),
            Broadcast::Map(op) | Broadcast::Filter(op) => match op {
                BroadcastOp::Binary(op, operand) => self.operand(format_args!("{op} "), operand),
                BroadcastOp::Compare(op, operand) => self.operand(format_args!("{op} "), operand),
                BroadcastOp::Logical(op, operand) => self.operand(format_args!("{op} "), operand),
                BroadcastOp::Unary(op) => self.text(op),
                BroadcastOp::Expr(function @ Expr { kind: ExprKind::Lambda(_), .. }) => self.expr(function),
                BroadcastOp::Expr(operand) => self.grouped(operand),
            },
        }?;
        self.text("]")
    }

    fn arm(&mut self, Arm { patterns, guard, body }: &Arm) -> Result {
        self.separated(patterns, " | ", Self::pattern)?;
        guard.iter().try_for_each(|guard| self.after(" if ", guard))?;
        self.block(" => ", body)
    }

    fn pattern(&mut self, pattern: &Pattern) -> Result {
        match &pattern.kind {
            PatternKind::Wildcard => self.text("_"),
            PatternKind::Capture(name) => self.text(name),
            PatternKind::Star(name) => write!(self.out, "*{name}"),
            PatternKind::Literal(value) => self.expr(value),
            PatternKind::Variant { owner, variant } => write!(self.out, "{owner}.{variant}"),
            PatternKind::Struct { owner, variant, fields } => {
                self.separated(std::iter::once(owner).chain(variant), ".", Self::text)?;
                self.names("{", fields, "}")
            }
            PatternKind::Sequence(items) => self.bracketed("(", items, ")", Self::pattern),
        }
    }
}

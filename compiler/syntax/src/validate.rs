//! Refuses the programs that follow the grammar but break a rule of the language, and bounds the
//! depth of the tree.

use foldhash::{HashSet, HashSetExt};

use super::ast::*;
use super::visit::{self, Visitor};
use super::{MAX_CHAIN, MAX_NESTING, Result, nested_too_deeply, refuse};
use crate::source::Span;

/// The attributes that lead into the internals of Python. A program can neither write one after a dot
/// nor give its name to a member.
const SPECIAL_ATTRIBUTES: &[&str] = &[
    "__bases__",
    "__builtins__",
    "__class__",
    "__closure__",
    "__code__",
    "__dict__",
    "__func__",
    "__getattribute__",
    "__globals__",
    "__import__",
    "__init__",
    "__loader__",
    "__module__",
    "__mro__",
    "__new__",
    "__objclass__",
    "__reduce__",
    "__reduce_ex__",
    "__self__",
    "__spec__",
    "__subclasses__",
    "__wrapped__",
];

const LOOP_HINT: &str = "it acts on a loop of the same function; to leave a function, write `return`";

pub fn validate(file: &File) -> Result<()> {
    let mut validator = Validator { outcome: Ok(()), place: Place::default(), depth: Depth::default() };
    validator.block(&file.body);
    validator.outcome
}

struct Validator {
    /// The first mistake.
    outcome: Result<()>,
    place: Place,
    depth: Depth,
}

/// What `return`, `break` and `continue` can leave.
#[derive(Clone, Copy, Default)]
struct Place {
    in_function: bool,
    in_loop: bool,
}

/// The nodes above the one being visited.
#[derive(Clone, Copy, Default)]
struct Depth {
    /// Infix operators that group to the left, and suffixes.
    chained: usize,
    /// The others.
    nested: usize,
}

impl Validator {
    fn check(&mut self, outcome: Result<()>) {
        if self.outcome.is_ok() {
            self.outcome = outcome;
        }
    }

    fn within(&mut self, place: Place, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.place, place);
        walk(self);
        self.place = outer;
    }

    /// Walks the children of a node, unless that would go too deep.
    fn descend(&mut self, chains: bool, span: Span, walk: impl FnOnce(&mut Self)) {
        let outer = self.depth;
        if outer.nested > MAX_NESTING {
            self.check(nested_too_deeply(MAX_NESTING, "levels", span));
        } else if outer.chained > MAX_CHAIN {
            self.check(nested_too_deeply(MAX_CHAIN, "operators or suffixes in a row", span));
        } else if self.outcome.is_ok() {
            *if chains { &mut self.depth.chained } else { &mut self.depth.nested } += 1;
            walk(self);
            self.depth = outer;
        }
    }

    fn check_stmt(&self, stmt: &Stmt) -> Result<()> {
        match &stmt.kind {
            StmtKind::Return(_) if !self.place.in_function => {
                refuse("`return` outside a function", stmt.span, "to end the script, call `import(\"sys\").exit()`")
            }
            StmtKind::Break if !self.place.in_loop => refuse("`break` outside a loop", stmt.span, LOOP_HINT),
            StmtKind::Continue if !self.place.in_loop => refuse("`continue` outside a loop", stmt.span, LOOP_HINT),
            StmtKind::Assign(Assign { decorators, targets, .. }) if !decorators.is_empty() && targets.len() > 1 => {
                refuse(
                    "a chained assignment cannot have a decorator",
                    decorators[0].span,
                    "decorate one name, then assign it to the others",
                )
            }
            StmtKind::Assign(Assign { targets, .. }) => targets.iter().try_for_each(|target| match target {
                Target::Attribute { name, .. } => check_attribute(name),
                _ => Ok(()),
            }),
            StmtKind::Struct(declaration) => check_struct(declaration),
            StmtKind::Trait(declaration) => declaration.methods.iter().try_for_each(check_method),
            StmtKind::Enum(declaration) => check_variants("enum", &declaration.name, declaration.variants.iter()),
            StmtKind::Union(declaration) => check_union(declaration),
            _ => Ok(()),
        }
    }
}

impl<'ast> Visitor<'ast> for Validator {
    fn stmt(&mut self, stmt: &'ast Stmt) {
        self.check(self.check_stmt(stmt));
        let (header, body) = match &stmt.kind {
            StmtKind::While { condition, body } => (condition, body),
            StmtKind::For { binder, iterable, body } => {
                self.binder(binder);
                (iterable, body)
            }
            kind => {
                // Each binding of `with` encloses the next, and each decorator applies to what the next gives.
                let outer = self.depth;
                match kind {
                    StmtKind::With { items, .. } => self.depth.nested += items.len(),
                    StmtKind::Assign(assign) => self.depth.chained += assign.decorators.len(),
                    _ => {}
                }
                visit::walk_stmt(self, stmt);
                self.depth = outer;
                return;
            }
        };
        self.expr(header);
        self.within(Place { in_loop: true, ..self.place }, |this| this.block(body));
    }

    fn expr(&mut self, expr: &'ast Expr) {
        if let ExprKind::Attribute { name, .. } = &expr.kind {
            self.check(check_attribute(name));
        }
        let chains = match expr.kind {
            ExprKind::Binary { op, .. } => op != BinaryOp::Pow,
            ExprKind::Logical { .. } => true,
            _ => expr.before_suffix().is_some(),
        };
        self.descend(chains, expr.span, |this| visit::walk_expr(this, expr));
    }

    fn lambda(&mut self, lambda: &'ast Lambda) {
        self.within(Place::default(), |this| visit::walk_params(this, &lambda.params));
        if let Some(result) = &lambda.result {
            self.annotation(result);
        }
        self.within(Place { in_function: true, in_loop: false }, |this| this.block(&lambda.body));
    }

    fn binder(&mut self, binder: &'ast Binder) {
        if let Binder::Unpack { slots, .. } = binder {
            self.check(at_most_one_star(slots.iter().filter_map(|slot| match slot {
                Binder::Star(name) => Some(name),
                _ => None,
            })));
        }
        visit::walk_binder(self, binder);
    }

    fn pattern(&mut self, pattern: &'ast Pattern) {
        if let PatternKind::Sequence(items) = &pattern.kind {
            self.check(at_most_one_star(items.iter().filter_map(|item| match &item.kind {
                PatternKind::Star(name) => Some(name),
                _ => None,
            })));
        }
        visit::walk_pattern(self, pattern);
    }

    fn annotation(&mut self, annotation: &'ast Type) {
        self.descend(false, annotation.span, |this| visit::walk_annotation(this, annotation));
    }
}

fn at_most_one_star<'a>(mut stars: impl Iterator<Item = &'a Name>) -> Result<()> {
    match stars.nth(1) {
        Some(second) => refuse("only one `*` name can take the remaining items", second.span, "remove this `*`"),
        None => Ok(()),
    }
}

fn check_attribute(name: &Name) -> Result<()> {
    if !SPECIAL_ATTRIBUTES.contains(&name.text.as_str()) {
        return Ok(());
    }
    let message = format!("special attribute `{}` is not accessible from Catnip", name.text);
    let hint = match name.text.as_str() {
        "__init__" => "the method that runs on construction is `init`",
        "__class__" => "`typeof(value)` names the type of a value",
        _ => "`dir(value)` lists the attributes that can be read",
    };
    refuse(message, name.span, hint)
}

/// The members of a type need distinct names that can be read back.
fn check_members<'a>(what: &str, mut names: impl Iterator<Item = &'a Name>) -> Result<()> {
    let mut seen = HashSet::new();
    names.try_for_each(|name| {
        if seen.insert(&name.text) {
            check_attribute(name)
        } else {
            refuse(format!("{what} `{}` is declared twice", name.text), name.span, "rename or remove one of them")
        }
    })
}

fn check_struct(Struct { fields, methods, .. }: &Struct) -> Result<()> {
    check_members("field", fields.iter().map(|field| &field.name))?;
    let mut from_first_default = fields.iter().skip_while(|field| field.default.is_none());
    if let Some(Param { name, .. }) = from_first_default.find(|field| field.default.is_none()) {
        let message = format!("field `{}` has no default, but follows a field that has one", name.text);
        return refuse(message, name.span, "put the fields that have defaults last");
    }
    methods.iter().try_for_each(check_method)
}

fn check_method(Method { name, is_static, is_abstract, function, .. }: &Method) -> Result<()> {
    match function.params.first() {
        _ if name.text == "init" && *is_abstract => {
            refuse("`init` cannot be abstract", name.span, "remove `@abstract`")
        }
        _ if name.text == "init" && *is_static => refuse("`init` cannot be static", name.span, "remove `@static`"),
        Some(first) if *is_static && first.name.text == "self" => refuse(
            format!("static method `{}` cannot take `self`", name.text),
            first.name.span,
            "remove `self`, or `@static`",
        ),
        _ => check_attribute(name),
    }
}

fn check_variants<'a>(keyword: &str, name: &Name, variants: impl ExactSizeIterator<Item = &'a Name>) -> Result<()> {
    if variants.len() == 0 {
        return refuse(
            format!("{keyword} `{}` needs at least one variant", name.text),
            name.span,
            "list them in the braces: `{ first; second }`",
        );
    }
    check_members("variant", variants)
}

fn check_union(Union { name, variants, methods, .. }: &Union) -> Result<()> {
    let variant_names = || variants.iter().map(|variant| &variant.name);
    check_variants("union", name, variant_names())?;
    for variant in variants {
        check_members("field", variant.fields.iter().map(|field| &field.name))?;
    }
    check_members("the name", variant_names().chain(methods.iter().map(|method| &method.name)))?;
    match methods.iter().find(|method| method.name.text == "init") {
        Some(init) => refuse("a union cannot have an `init` method", init.name.span, "rename it, and call it yourself"),
        None => Ok(()),
    }
}

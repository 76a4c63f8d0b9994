//! The abstract syntax tree.
//!
//! Parentheses leave no node. `elif` branches and comparison chains are flat; other operators and
//! suffixes nest to the left. A tree that [`parse`](super::parse) returns is valid and of bounded
//! depth, so later phases may recurse on it.

pub use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use dashu_int::IBig;

use super::parts;
pub use super::parts::{CollectionKind, Conversion, Literal, LogicalOp, NdOp};
use crate::source::Span;

pub type Broadcast = parts::Broadcast<Expr>;
pub type BroadcastOp = parts::BroadcastOp<Expr>;
pub type Entry = parts::Entry<Expr>;
pub type FStringPart = parts::FStringPart<Expr>;
pub type Item = parts::Item<Expr>;

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub body: Block,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub stmts: Vec<Stmt>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    Expr(Expr),
    Assign(Assign),
    Break,
    Continue,
    Return(Option<Expr>),
    Raise(Option<Expr>),
    While { condition: Expr, body: Block },
    For { binder: Binder, iterable: Expr, body: Block },
    Try(Try),
    With { items: Vec<WithItem>, body: Block },
    Pragma(Pragma),
    Struct(Struct),
    Trait(Trait),
    Enum(Enum),
    Union(Union),
}

/// `@decorator a = b = value`. With decorators there is exactly one target.
#[derive(Clone, Debug, PartialEq)]
pub struct Assign {
    /// Outermost first, as written.
    pub decorators: Vec<Name>,
    /// One or more, as written.
    pub targets: Vec<Target>,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Binder(Binder),
    Attribute { object: Expr, name: Name, span: Span },
    Index { object: Expr, key: Expr, span: Span },
}

/// The names bound by an assignment or a `for` loop.
#[derive(Clone, Debug, PartialEq)]
pub enum Binder {
    Name(Name),
    /// `*rest`: only as a slot of `Unpack`, and at most once there.
    Star(Name),
    /// `a, b` or `(a, b)`; `(a)` unpacks one item.
    Unpack {
        slots: Vec<Binder>,
        span: Span,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Try {
    pub body: Block,
    pub handlers: Vec<Handler>,
    pub finally: Option<Block>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Handler {
    pub binding: Option<Name>,
    /// Empty for `_`, which catches everything.
    pub types: Vec<Name>,
    pub body: Block,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WithItem {
    pub name: Name,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pragma {
    /// One or more; the first is the directive.
    pub args: Vec<Setting>,
    pub options: Vec<(Name, Setting)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub value: SettingValue,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SettingValue {
    /// A string, or the `y` of `X.y`.
    Str(String),
    Int(IBig),
    Bool(bool),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Struct {
    pub name: Name,
    pub extends: Vec<Name>,
    pub implements: Vec<Name>,
    pub fields: Vec<Param>,
    pub methods: Vec<Method>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trait {
    pub name: Name,
    pub extends: Vec<Name>,
    pub methods: Vec<Method>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Enum {
    pub name: Name,
    pub variants: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Union {
    pub name: Name,
    pub type_params: Vec<Name>,
    pub variants: Vec<Variant>,
    /// Never static or abstract.
    pub methods: Vec<Method>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub name: Name,
    /// Empty for a bare variant. No field has a default.
    pub fields: Vec<Param>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Method {
    /// For `op +`, the operator's method name: `op_add`.
    pub name: Name,
    pub is_static: bool,
    pub is_abstract: bool,
    /// The decorators other than `@static` and `@abstract`. They have no effect on a method.
    pub ignored_decorators: Vec<Name>,
    /// The body of an abstract method is to be ignored; it is empty if none was written.
    pub function: Lambda,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lambda {
    pub params: Vec<Param>,
    /// The final `*name` parameter.
    pub rest: Option<Name>,
    pub result: Option<Type>,
    pub body: Block,
    pub span: Span,
}

/// A parameter of a function, or a field of a struct or variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    pub name: Name,
    pub annotation: Option<Type>,
    pub default: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    /// `int`, `None`, `dict[str, int]`.
    Named {
        name: String,
        args: Vec<Type>,
    },
    /// Two or more members, none of them a union.
    Union(Vec<Type>),
    Function {
        params: Vec<Type>,
        result: Box<Type>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    FString(Vec<FStringPart>),
    Name(String),
    /// `[a, *b]`, `list(...)`, `tuple(...)` or `set(...)`.
    Collection {
        kind: CollectionKind,
        items: Vec<Item>,
    },
    /// `{k: v}` or `dict(...)`.
    Dict(Vec<Entry>),
    /// Never `Abs`. A sign is not part of a literal: `-1` is a `Unary`.
    Unary {
        op: UnaryOp,
        operand: Box<Expr>,
    },
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Logical {
        op: LogicalOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `first < a <= b`, with one link or more.
    Compare {
        first: Box<Expr>,
        links: Vec<(CompareOp, Expr)>,
    },
    Attribute {
        object: Box<Expr>,
        name: Name,
    },
    /// `v[k]`. The key of `v[a, b]` is a tuple `Collection`; that of `v[a:b]` and `v.[a:b]` a `Slice`.
    Index {
        object: Box<Expr>,
        key: Box<Expr>,
    },
    /// Only as the key of an index, or as an item of such a key.
    Slice {
        start: Option<Box<Expr>>,
        stop: Option<Box<Expr>>,
        step: Option<Box<Expr>>,
    },
    Call {
        callee: Box<Expr>,
        args: Args,
    },
    Broadcast {
        target: Box<Expr>,
        broadcast: Box<Broadcast>,
    },
    /// `~~(args)` or `~>(args)`.
    NdCall {
        op: NdOp,
        args: Args,
    },
    /// `~~ lambda` or `~> operand`.
    NdLift {
        op: NdOp,
        function: Box<Expr>,
    },
    Lambda(Box<Lambda>),
    Block(Block),
    /// The `if` branch, then the `elif` ones.
    If {
        branches: Vec<Branch>,
        otherwise: Option<Block>,
    },
    Match {
        subject: Box<Expr>,
        arms: Vec<Arm>,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Args {
    pub positional: Vec<Expr>,
    /// The keywords in the order written; a name may be repeated.
    pub keywords: Vec<(Name, Expr)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub condition: Expr,
    pub body: Block,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Arm {
    /// One or more alternatives.
    pub patterns: Vec<Pattern>,
    pub guard: Option<Expr>,
    pub body: Block,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PatternKind {
    Wildcard,
    Capture(Name),
    /// A `Literal` or an `FString`.
    Literal(Expr),
    /// `Type.variant`.
    Variant {
        owner: Name,
        variant: Name,
    },
    /// `Type{f, g}` or `Union.Variant{f}`.
    Struct {
        owner: Name,
        variant: Option<Name>,
        fields: Vec<Name>,
    },
    /// `(p, *rest, q)`.
    Sequence(Vec<Pattern>),
    /// `*rest`: only as an item of a `Sequence`, and at most once there.
    Star(Name),
}

impl Assign {
    /// The name and the lambda, if it is a definition: `name = (...) => { ... }`.
    pub fn as_definition(&self) -> Option<(&Name, &Lambda)> {
        match (&self.decorators[..], &self.targets[..], &self.value.kind) {
            ([], [Target::Binder(Binder::Name(name))], ExprKind::Lambda(lambda)) => Some((name, lambda)),
            _ => None,
        }
    }
}

impl Expr {
    /// What the suffix of an attribute, index, call or broadcast applies to.
    pub fn before_suffix(&self) -> Option<&Expr> {
        match &self.kind {
            ExprKind::Attribute { object: inner, .. }
            | ExprKind::Index { object: inner, .. }
            | ExprKind::Call { callee: inner, .. }
            | ExprKind::Broadcast { target: inner, .. } => Some(inner),
            _ => None,
        }
    }
}

//! The nodes of the resolved tree.

pub use catnipc_abi::import::Protocol;
use catnipc_syntax::parts;
use catnipc_syntax::source::Span;
use smallvec::SmallVec;

use super::{
    BinaryOp, CaptureId, CollectionKind, CompareOp, DeclarationId, FunctionId, GlobalId, Literal, LocalId, LogicalOp,
    ModuleId, NdOp, Type, UnaryOp,
};

pub type Broadcast = parts::Broadcast<Expr>;
pub type BroadcastOp = parts::BroadcastOp<Expr>;
pub type Entry = parts::Entry<Expr>;
pub type FStringPart = parts::FStringPart<Expr>;
pub type Item = parts::Item<Expr>;

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    /// In a chain such as `a.b().[c]`, it may leave out the lines before its own link.
    pub span: Span,
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Self {
        Self { kind, span }
    }

    pub fn none(span: Span) -> Self {
        Self::new(ExprKind::Literal(Literal::None), span)
    }

    /// The span from the very start of its chain.
    pub(crate) fn whole_span(&self) -> Span {
        let links = std::iter::successors(Some(self), |link| match &link.kind {
            ExprKind::Attribute { object, .. } | ExprKind::Broadcast { target: object, .. } => Some(object),
            ExprKind::MethodCall(call) => Some(&call.receiver),
            _ => None,
        });
        Span { start: links.fold(self.span.start, |start, link| start.min(link.span.start)), ..self.span }
    }

    /// Moves the expression out, and leaves `None` in its place.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::none(self.span))
    }
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    // Values.
    Literal(Literal),
    FString(Vec<FStringPart>),
    Collection {
        kind: CollectionKind,
        items: Vec<Item>,
    },
    Dict(Vec<Entry>),
    /// A slice object. A missing bound is the literal `None`.
    Slice {
        start: Box<Expr>,
        stop: Box<Expr>,
        step: Box<Expr>,
    },
    /// A new closure, whose captures are filled as [`Capture::source`](super::Capture::source) says.
    Lambda(FunctionId),

    // Variables.
    Read(Read),
    /// Gives `value`, also when it unpacks. All the unpacking is done before the first store.
    Assign {
        value: Box<Expr>,
        target: Target,
    },
    /// Gives `None`.
    SetCapture(SetCapture),
    /// `globals()` or `locals()`: a new dict of those variables that are set, with no fallback on
    /// builtins. With `globals`, it starts with [`Module::bound`](super::Module::bound).
    Variables {
        globals: bool,
        named: Vec<(String, Variable)>,
    },
    /// A new `META` object for this module.
    Meta,

    // Operations.
    Unary {
        op: UnaryOp,
        operand: Box<Expr>,
    },
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Compare {
        op: CompareOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `and` and `or` return a bool.
    Logical {
        op: LogicalOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    TypeOf(Box<Expr>),
    Attribute {
        object: Box<Expr>,
        name: String,
    },
    /// Gives `None`.
    SetAttribute {
        object: Box<Expr>,
        name: String,
        value: Box<Expr>,
    },
    Index {
        object: Box<Expr>,
        key: Box<Expr>,
    },
    /// Gives `None`.
    SetIndex {
        object: Box<Expr>,
        key: Box<Expr>,
        value: Box<Expr>,
    },
    Call(Box<Call>),
    MethodCall(Box<MethodCall>),
    /// `super.name`: the method, bound to `instance`, of the next struct after `declaration` in the
    /// instance's resolution order. `instance` is always a read of a local.
    Super {
        declaration: DeclarationId,
        instance: Box<Expr>,
        name: String,
    },
    Broadcast {
        target: Box<Expr>,
        broadcast: Box<Broadcast>,
    },
    /// `~~(args)` or `~>(args)`, with any number of arguments. `~~ f` is `~~(f)`, and `~> f` is `~>(f)`.
    Nd {
        op: NdOp,
        args: Box<Args>,
    },

    // Control.
    /// Gives the last value. It has one expression only for a block that stands as a statement.
    Sequence(Vec<Expr>),
    Scope(Box<Scope>),
    /// There is one branch or more.
    If {
        branches: Vec<Branch>,
        otherwise: Box<Expr>,
    },
    /// The value of a loop is that of its body in the last iteration that reached its end, or `None`.
    /// A `Break` or `Continue` in its condition or iterable belongs to the loop around it.
    While {
        condition: Box<Expr>,
        body: Box<Expr>,
    },
    For(Box<For>),
    /// Evaluates its operand again for as long as that is `True`, and returns `None`. `Break` and
    /// `Continue` pass through it. It lets a comparison chain run a large operand twice from one copy.
    Repeat(Box<Expr>),
    /// Raises `RuntimeError` if no arm is taken.
    Match {
        subject: Box<Expr>,
        arms: Vec<Arm>,
    },
    Try(Box<Try>),
    With(Box<With>),
    Break,
    Continue,
    Return(Box<Expr>),
    /// Without an operand, raises again the exception of the innermost handler around it.
    Raise(Option<Box<Expr>>),
    /// Raises the builtin exception class of that name: an import that is known to fail.
    Fail {
        class: &'static str,
        message: String,
    },

    // Types and modules.
    /// Gives `None`.
    Declare(Box<Declare>),
    Import(Box<Import>),
    /// `call` asks the builtin `import` what to bind. Each of `globals` receives what the answer has under its
    /// name, if anything. An open import has all the globals of its file, since its names are not literals.
    ComputedImport {
        call: Box<Expr>,
        globals: Vec<GlobalId>,
        is_open: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    Local(LocalId),
    Capture(CaptureId),
    /// The closure that is running. It is always set, and never a target.
    SelfClosure,
    Global(GlobalId),
}

/// Gives the value of the first variable that is set.
///
/// If the last one is not a global, it is sure to be set when it is reached. If it is an unset
/// global, the read returns the builtin of its name, or else raises `NameError`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Read {
    /// Never empty, and only the last can be a global.
    pub chain: SmallVec<[Variable; 2]>,
}

impl Read {
    pub fn of(variable: Variable) -> Self {
        Self { chain: smallvec::smallvec![variable] }
    }

    /// The variable, if there is no fallback.
    pub fn single(&self) -> Option<Variable> {
        match self.chain[..] {
            [variable] => Some(variable),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Target {
    Variable(Variable),
    /// `rest` is the index of the slot that takes a list of what the others leave.
    Unpack {
        slots: Vec<Target>,
        rest: Option<usize>,
    },
}

/// Tells one member of a group of definitions about another: if `closure` is set, stores `value` in
/// its `capture`.
#[derive(Clone, Copy, Debug)]
pub struct SetCapture {
    /// Holds a closure of `function`, or is unset.
    pub closure: LocalId,
    pub function: FunctionId,
    pub capture: CaptureId,
    /// Is set.
    pub value: LocalId,
}

#[derive(Clone, Debug, Default)]
pub struct Args {
    pub positional: Vec<Expr>,
    /// The keywords in the order written; a name may be repeated.
    pub keywords: Vec<(String, Expr)>,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Expr,
    pub args: Args,
    /// For a call of a function-typed parameter: what the result is checked against and converted to.
    pub result_check: Option<Type>,
    /// The callee is a plain name, and the function returns the result at once, whatever `tco` says.
    /// No loop, `try`, `with` or `result_check` is in the way.
    pub is_tail: bool,
}

/// `receiver.name(args)`. The method is looked up after the arguments are evaluated.
#[derive(Clone, Debug)]
pub struct MethodCall {
    pub receiver: Expr,
    pub name: String,
    pub args: Args,
}

/// Gives the value of `body`. A scope that has no variable leaves no node.
#[derive(Clone, Debug)]
pub struct Scope {
    /// The locals that let go of their values when the scope ends.
    pub declared: Vec<LocalId>,
    /// Unset on entry. Only locals that something may find unset are listed.
    pub locals: Vec<LocalId>,
    /// Unset however the scope is left: the variables of a top-level scope that functions use as
    /// globals. Such a variable has no local; it lives in the global.
    pub globals: Vec<GlobalId>,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub condition: Expr,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct For {
    pub iterable: Expr,
    /// Holds only locals.
    pub target: Target,
    pub body: Expr,
}

/// Tries the alternatives in turn. Once one fits, tests the guard, and if that is false goes on to
/// the next arm. Otherwise commits the captures and returns the value of `body`.
#[derive(Clone, Debug)]
pub struct Arm {
    pub alternatives: Vec<Pattern>,
    pub captures: Vec<PatternCapture>,
    pub guard: Option<Expr>,
    pub body: Expr,
}

/// Patterns store to `temporary` as they go, and the guard reads it. Committing copies it to `variable`.
#[derive(Clone, Copy, Debug)]
pub struct PatternCapture {
    pub temporary: LocalId,
    pub variable: Variable,
    /// Some alternative does not bind it. Then `temporary` is unset before each alternative is
    /// tried, and is committed only if it is set.
    pub is_partial: bool,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Wildcard,
    /// Stores to a [`PatternCapture::temporary`].
    Capture(LocalId),
    /// A literal or an f-string, compared by `subject == value`.
    Literal(Expr),
    /// `Type.variant`: reads that attribute of `owner`, and compares it with the subject.
    Variant {
        owner: Expr,
        variant: String,
    },
    /// `Type{f, g}` or `Union.Variant{f}`. `owner` is always a [`Read`], because with a `variant` an
    /// unbound name only fails to match.
    Struct {
        owner: Expr,
        /// How the source spells `owner`.
        owner_name: String,
        variant: Option<String>,
        fields: Vec<(String, LocalId)>,
    },
    /// `rest` is the index of the item, a capture or a wildcard, that takes a list of what the others leave.
    Sequence {
        items: Vec<Pattern>,
        rest: Option<usize>,
    },
}

/// Has a handler, or `finally`, or both.
#[derive(Clone, Debug)]
pub struct Try {
    pub body: Expr,
    pub handlers: Vec<Handler>,
    pub finally: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Handler {
    /// Compared as text with the exception's class and its ancestors. Empty to catch everything.
    pub classes: Vec<String>,
    /// Receives the exception's message.
    pub binding: Option<Variable>,
    pub body: Expr,
}

/// `with variable = manager { body }`.
#[derive(Clone, Debug)]
pub struct With {
    pub manager: Expr,
    pub variable: Variable,
    pub body: Expr,
}

/// Evaluates `defaults`, makes a closure of each method as [`ExprKind::Lambda`] does, reads
/// `parents`, and stores the new type in the global of the declaration.
#[derive(Clone, Debug)]
pub struct Declare {
    pub declaration: DeclarationId,
    pub defaults: Vec<Expr>,
    /// What a struct extends. Each is always a [`Read`], because an unbound one raises `RuntimeError`.
    pub parents: Vec<Expr>,
}

/// A call of `import` whose arguments are all literals. The short form `import("geo")` is an
/// assignment of one.
#[derive(Clone, Debug)]
pub struct Import {
    /// The text as it was written, for messages.
    pub spec: String,
    pub target: ImportTarget,
    pub form: ImportForm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImportTarget {
    File(ModuleId),
    /// No file: the spec, which is absolute, names a module of the standard library or of Python, or none.
    External(Protocol),
}

#[derive(Clone, Debug)]
pub enum ImportForm {
    /// Gives the namespace.
    Namespace,
    /// Copies each attribute to its global, or raises `AttributeError`. Gives `None`.
    Names(Vec<(String, GlobalId)>),
    /// Copies to each of these globals the attribute of its name, if there is one. Gives `None`.
    Wild(Vec<GlobalId>),
}

impl ImportTarget {
    pub fn file(self) -> Option<ModuleId> {
        match self {
            Self::File(module) => Some(module),
            Self::External(_) => None,
        }
    }
}

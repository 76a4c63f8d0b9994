//! The resolved tree IR: the whole program, with every name bound to a variable.
//!
//! No scoping rule is left to apply. Every statement is an [`Expr`] and has a value, and operands
//! are evaluated in the order of their fields.
//!
//! Any variable can be *unset*: locals are when a call starts, globals when the program does. A
//! [`Read`] lists the variables to try in turn. Each [`FunctionId`] but a top level is created by at
//! most one node, in the body of its parent.

mod display;
mod exports;
mod expr;
mod visit;

use std::path::PathBuf;

use catnipc_abi::descriptor::Catalogue;
use catnipc_abi::metadata::Hint;
use cranelift_entity::PrimaryMap;

pub use self::expr::*;
pub use catnipc_abi::ids::{DeclarationId, FunctionId, ModuleId};
use catnipc_syntax::source::{FileId, Span};

use crate::settings::Settings;
pub use catnipc_syntax::ast::{
    BinaryOp, CollectionKind, CompareOp, Conversion, Literal, LogicalOp, NdOp, Type, TypeKind, UnaryOp,
};

ids! {
    /// Indexes [`Program::globals`].
    GlobalId "g";
    /// Indexes [`Function::locals`].
    LocalId "l";
    /// Indexes [`Function::captures`].
    CaptureId "c";
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The main file comes first.
    pub modules: PrimaryMap<ModuleId, Module>,
    /// A function comes after its parent.
    pub functions: PrimaryMap<FunctionId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub declarations: PrimaryMap<DeclarationId, Declaration>,
    /// The name under which Python is to import the main file, which then returns its namespace.
    pub python_module: Option<String>,
    /// Whether it is compiled to a file that outlasts the command.
    pub is_built: bool,
    /// What it takes from Python when it runs: modules, then members of library modules, as in `os.getlogin`.
    pub python_imports: Vec<String>,
    /// What to suggest if it ends on a name or a module that does not exist.
    pub hints: Vec<Hint>,
    pub catalogue: &'static Catalogue,
}

impl Program {
    /// Whether some type declares a method that overloads `op`.
    pub fn declares(&self, op: CompareOp) -> bool {
        let mut methods = self.declarations.values().flat_map(|declaration| &declaration.methods);
        methods.any(|method| Some(method.name.as_str()) == op.method_name())
    }

    pub const MAIN: ModuleId = ModuleId::MAIN;
}

/// One source file.
#[derive(Clone, Debug)]
pub struct Module {
    /// The spec that first led to it, without leading dots; `__main__` for the main file.
    pub name: String,
    pub file: FileId,
    /// The absolute path, for `META.file`. Source that came from no file has none.
    pub path: Option<PathBuf>,
    pub top_level: FunctionId,
    pub settings: Settings,
    /// The value globals that something assigns, `META` apart. Those that are set make up `globals()`;
    /// without those that start with `_`, they are the default exports. `__all__` is among them.
    pub bound: Vec<GlobalId>,
    /// The globals in `bound` that its text shows to be exported if they are set. Others may be exported too.
    pub exports: Vec<GlobalId>,
    /// The global `META`, if the module mentions it. The top level starts by storing [`ExprKind::Meta`] there.
    pub meta: Option<GlobalId>,
    /// For the entry of a package, the names to which `lib.toml` narrows the exports.
    pub include: Option<Vec<String>>,
    /// Each literal spec given to `import` in this file, with what it leads to. A computed spec can
    /// reach only these.
    pub imports: Vec<(String, ImportTarget)>,
    /// For a spec that led to no file, that of a file with nearly its name.
    pub similar_files: foldhash::HashMap<String, String>,
}

/// A variable of a module. A builtin is a global like any other: when it is unset, the builtin of
/// its name is what a read returns.
#[derive(Clone, Debug)]
pub struct Global {
    pub module: ModuleId,
    pub name: String,
    pub namespace: Namespace,
    /// How many places store to it, declarations and imports included. One place may run many times.
    pub assignment_sites: u32,
    /// Whether a function other than the top level may read it, if only as a fallback or by `globals()`.
    pub read_by_function: bool,
    /// Whether a function other than the top level stores to it.
    pub written_by_function: bool,
    /// Whether some [`Scope`] unsets it again.
    pub is_scoped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Value,
    /// Only declarations refer to these.
    Trait,
}

/// A lambda, a method, or the top level of a module.
#[derive(Clone, Debug)]
pub struct Function {
    /// The name of its definition, `Type.method`, `<lambda>` or `<module>`.
    pub name: String,
    /// For a lambda that is decorated, as in `@a name = lambda` or `name = a(lambda)`, that name. Only Python sees it.
    pub decorated_name: Option<String>,
    pub span: Span,
    pub module: ModuleId,
    /// The function that creates its closures. A top level has none.
    pub parent: Option<FunctionId>,
    /// A variadic one comes last. Of two with one name, a keyword argument sets the first.
    pub params: Vec<Param>,
    /// Promises nothing at run time.
    pub result: Option<Type>,
    pub locals: PrimaryMap<LocalId, Local>,
    pub captures: PrimaryMap<CaptureId, Capture>,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Param {
    /// Its name is that of the parameter.
    pub local: LocalId,
    pub annotation: Option<Type>,
    /// Evaluated within the call, once the parameters to its left are stored.
    pub default: Option<Expr>,
    pub is_variadic: bool,
}

#[derive(Clone, Debug)]
pub struct Local {
    /// Not unique. Temporaries have names in angle brackets, or that of the capture they stand for.
    pub name: String,
    pub span: Span,
    /// Made up by the compiler.
    pub is_temporary: bool,
}

/// A variable that belongs to one closure.
#[derive(Clone, Debug)]
pub struct Capture {
    pub name: String,
    pub source: CaptureSource,
    /// Whether an assignment or a [`SetCapture`] can change it after the closure is made.
    pub is_stored: bool,
}

/// What a capture holds when its closure is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureSource {
    /// A variable of the parent, copied as it is: if it is unset, so is the capture, and there is no fallback.
    Copy(Variable),
    /// The new closure itself: for a definition that assigns its own name.
    Itself,
    Unset,
}

/// The part of a `struct`, `trait`, `enum` or `union` statement that never varies. What has to be
/// evaluated is in its [`Declare`] node.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    pub span: Span,
    pub module: ModuleId,
    /// Where the statement stores the type.
    pub global: GlobalId,
    pub kind: DeclarationKind,
    /// Their names differ. An enum has none.
    pub methods: Vec<Method>,
}

#[derive(Clone, Debug)]
pub enum DeclarationKind {
    /// `traits` are globals of [`Namespace::Trait`]. The parents are in [`Declare::parents`].
    Struct {
        fields: Vec<Field>,
        traits: Vec<GlobalId>,
    },
    /// `parents` are globals of [`Namespace::Trait`], read only when a struct implements the trait.
    Trait {
        parents: Vec<GlobalId>,
    },
    Enum {
        variants: Vec<String>,
    },
    Union {
        type_params: Vec<String>,
        variants: Vec<Variant>,
    },
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub annotation: Option<Type>,
    /// An index into [`Declare::defaults`].
    pub default: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub name: String,
    /// Empty for a bare variant. No field has a default.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug)]
pub struct Method {
    /// For `op +`, the operator's method name: `op_add`.
    pub name: String,
    /// The body of an abstract method is `None`.
    pub function: FunctionId,
    pub is_static: bool,
    pub is_abstract: bool,
}

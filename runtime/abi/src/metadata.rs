//! What the runtime knows of a program besides its code. The compiler builds it, the VM reads it as
//! it is, and an executable holds it serialised. Its tables refer to one another by position.

use crate::ids::{CheckId, FunctionId, LocationId, ModuleId};
use crate::layout::TypeId;
use dashu_int::IBig;
use serde::{Deserialize, Serialize};

use crate::Name;
use crate::text::TextBuf;

/// The name of the method of `super` that stands for `super` itself. No declared method can have it.
pub const SUPER_ITSELF: &str = "<super>";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Metadata {
    /// The text of each [`Name`], after those that every program has.
    pub names: Vec<String>,
    pub constants: Vec<Constant>,
    pub functions: Vec<FunctionInfo>,
    /// The first is the main file.
    pub modules: Vec<ModuleInfo>,
    pub locations: Vec<SourceLocation>,
    /// The first is the shape of a call with no keyword.
    pub call_shapes: Vec<CallShape>,
    pub checks: Vec<Check>,
    pub declarations: Vec<Declaration>,
    pub hints: Vec<Hint>,
    /// The keys of dicts that generated code finds by number.
    pub constant_keys: Vec<String>,
    pub global_count: u32,
    /// One for each function, if a file is in process mode. `None` for one that changes the state of the program.
    pub footprint: Vec<Option<Footprint>>,
    /// The modules that come from Python, and the members of library modules that do, as in `os.getlogin`.
    pub python_imports: Vec<String>,
    /// The name under which Python imports the program, if it is built for that.
    pub python_module: Option<String>,
    /// Whether `catnipc build` has written it, so that its user has chosen its folder.
    pub is_built: bool,
    /// If the program meets Python, the globals that a function reads or that a pickle names.
    pub shared_globals: Vec<SharedGlobal>,
    /// If the program meets Python, the numbers of the declarations that are in no function.
    pub top_level_declarations: Vec<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SharedGlobal {
    pub number: u32,
    pub module: ModuleId,
    pub name: String,
    /// Whether one statement of the top level assigns it, and nothing unsets it.
    pub is_assigned_once: bool,
    /// Whether a pickle names its value, a function, by it.
    pub is_definition: bool,
}

impl Metadata {
    pub const MOST_CONSTANT_KEYS: usize = 256;

    /// Whether Python's objects and code can meet the program's.
    pub fn meets_python(&self) -> bool {
        !self.python_imports.is_empty() || self.python_module.is_some()
    }

    /// Whether a member of a library module is taken from Python's module of that name.
    pub fn borrows_member(&self, module: &str, name: &str) -> bool {
        let is_it = |spec: &String| spec.rsplit_once('.') == Some((module, name));
        self.python_imports.iter().any(is_it)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("the metadata holds only sequences of known length")
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Metadata> {
        postcard::from_bytes(bytes).ok()
    }
}

/// A value on the heap that is made once, before the program starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Constant {
    /// In two's complement, least significant byte first.
    Int(Vec<u8>),
    Str(String),
    Bytes(Vec<u8>),
    /// The digits of the literal.
    Decimal(String),
    /// The bits of the imaginary part.
    Imaginary(u64),
    /// The closure of a function that captures nothing and is created at most once.
    Function(FunctionId),
    /// The builtin of that name, as the given module sees it.
    Builtin {
        name: Name,
        module: ModuleId,
    },
    /// A member of a library module.
    Member {
        module: Name,
        name: Name,
    },
    /// The items of a long list of small integers, which a collection literal copies.
    Ints(Vec<i64>),
    /// A dict with these distinct keys, which the dicts of one literal share.
    Record(Vec<String>),
    /// A frozen set of integers and strings, which `in` tests in place of a literal.
    Members(Vec<Constant>),
}

impl Constant {
    pub fn int(n: &IBig) -> Constant {
        Constant::Int(n.to_le_bytes().into())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionInfo {
    pub name: String,
    pub params: Vec<Name>,
    /// Whether each parameter has a default.
    pub has_default: Vec<bool>,
    /// How many parameters, the `*` one apart, have no default.
    pub required: u32,
    /// Whether the last parameter takes the surplus.
    pub variadic: bool,
    /// For each parameter through which the function only reads, what it reads. It is empty on the VM.
    pub only_reads: Vec<Option<Reads>>,
    /// It is empty unless the program meets Python.
    pub signature: Signature,
}

/// What a function does with the struct that it gets for a parameter, and with those that its fields lead to. It changes
/// none of them, and keeps only what it has found in the `exposed` fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reads {
    pub loaded: Vec<Name>,
    /// As a callback, the function needs a private copy only if one of these holds a struct.
    pub exposed: Vec<Name>,
}

impl FunctionInfo {
    pub fn reads(&self, param: usize) -> Option<&Reads> {
        self.only_reads.get(param)?.as_ref()
    }
}

/// What Python is told of a function, in its own syntax.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Signature {
    /// Its `__qualname__`, such as `outer.<locals>.inner`.
    pub qualified_name: String,
    /// The name of its file, unless that is the main one.
    pub module: Option<String>,
    /// A hash of its source text, which is the same in every build.
    pub digest: u64,
    /// The default of each parameter, if that is a literal.
    pub defaults: Vec<Option<String>>,
    /// The annotation of each parameter, then that of the result.
    pub annotations: Vec<Option<String>>,
}

impl FunctionInfo {
    /// Set in the arity of a variadic function, so that no number of arguments equals it.
    pub const VARIADIC: u32 = 1 << 31;

    /// The number of parameters, with [`FunctionInfo::VARIADIC`] if every call needs binding.
    pub fn direct_arity(&self) -> u32 {
        self.params.len() as u32 | if self.variadic { Self::VARIADIC } else { 0 }
    }
}

/// What the code of a function names, and what it may change of the values that it comes by.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Footprint {
    pub globals: Vec<u32>,
    pub functions: Vec<FunctionId>,
    pub type_ids: Vec<TypeId>,
    pub variants: Vec<u32>,
    /// Those that are builtins, or members of the library.
    pub constants: Vec<u32>,
    /// Lists, dicts, sets, instances and modules.
    pub writes_containers: bool,
    pub writes_captures: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModuleInfo {
    /// Its name in messages.
    pub name: String,
    /// The path to show in tracebacks.
    pub shown_path: String,
    /// `META.file`; empty for source that came from no file, or that never names `META`.
    pub absolute_path: TextBuf,
    /// The literal specs of its imports that led to files, with their modules.
    pub imports: Vec<(String, ModuleId)>,
    /// For the entry of a package, the names to which its manifest narrows the exports.
    pub include: Option<Vec<String>>,
    /// The function that runs the file. For an imported one, it returns the namespace.
    pub function: FunctionId,
    pub settings: RunSettings,
}

/// The effective settings of a file that matter at run time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunSettings {
    pub optimize: u8,
    pub tco: bool,
    pub jit: bool,
    pub cache: bool,
    pub debug: bool,
    /// 0 for one per CPU.
    pub nd_workers: u32,
    /// 0 for automatic.
    pub nd_batch_size: u32,
    pub nd_memoize: bool,
}

/// A place where an exception can pass through a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLocation {
    pub module: ModuleId,
    pub function: FunctionId,
    pub line: u32,
    /// The source location of the call that this code was inlined into.
    pub caller: Option<LocationId>,
}

/// What the report suggests if an exception with this message is raised in this function, and not caught.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hint {
    pub function: FunctionId,
    pub message: String,
    pub text: String,
}

/// The keywords of a call, whose values follow its positional arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallShape {
    /// The method, if it is a method call.
    pub method: Option<Name>,
    pub keywords: Vec<Name>,
}

/// An annotation that is tested at run time.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Check {
    pub annotation: Annotation,
    /// As messages show it.
    pub text: String,
    /// The module among whose types names are looked up.
    pub module: ModuleId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Annotation {
    Int,
    Float,
    Str,
    Bool,
    None,
    /// Each container has its type arguments as written; none if it is bare.
    List(Vec<Annotation>),
    Set(Vec<Annotation>),
    Dict(Vec<Annotation>),
    Tuple(Vec<Annotation>),
    Either(Vec<Annotation>),
    Function {
        arity: u32,
    },
    /// A struct, trait, enum, union or type parameter; anything else accepts every value.
    Named {
        name: Name,
        arguments: Vec<Annotation>,
    },
}

impl Annotation {
    /// Whether its check may look at the items of a list, a set or a dict.
    pub fn looks_inside(&self) -> bool {
        match self {
            Annotation::List(parts) | Annotation::Set(parts) | Annotation::Dict(parts) => !parts.is_empty(),
            Annotation::Tuple(parts) | Annotation::Either(parts) | Annotation::Named { arguments: parts, .. } => {
                parts.iter().any(Annotation::looks_inside)
            }
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeclarationKind {
    Struct,
    Trait,
    Enum,
    Union,
}

/// The text of a `struct`, `trait`, `enum` or `union` statement.
///
/// Running it supplies values in this order: one for each of a struct's `parents` (unset if there
/// is no such variable), one for each field that has a default, and one for each method that is not
/// abstract.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub kind: DeclarationKind,
    pub name: Name,
    pub module: ModuleId,
    /// The class that the instances of a struct's first run take.
    pub type_id: Option<TypeId>,
    /// What it `extends`.
    pub parents: Vec<Name>,
    /// What it `implements`.
    pub traits: Vec<Name>,
    pub type_params: Vec<Name>,
    pub fields: Vec<FieldInfo>,
    pub methods: Vec<MethodInfo>,
    pub variants: Vec<VariantInfo>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FieldInfo {
    pub name: Name,
    pub check: Option<CheckId>,
    pub has_default: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MethodInfo {
    pub name: Name,
    pub is_static: bool,
    pub is_abstract: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VariantInfo {
    pub name: Name,
    pub payload: Payload,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Payload {
    /// The variant is [`crate::layout::variant`] of this number. The compiler gives one number to
    /// all the variants of a program that are equal: those of the same type name and own name.
    Bare(u32),
    /// The variant constructs a struct, whose first run takes `type_id`.
    Fields { type_id: Option<TypeId>, fields: Vec<FieldInfo> },
}

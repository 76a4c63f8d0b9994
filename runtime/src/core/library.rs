//! How the library's globals and modules are declared, and what the runtime needs from the library.

use std::any::Any;

pub use catnipc_abi::descriptor::Yielded;
use catnipc_abi::ids::ModuleId;

use crate::{Builtin, Name, Result, Value};

/// What the runtime needs from the standard library, which depends on it.
pub struct Library {
    /// The builtin of a name, as the given module sees it.
    pub global: fn(&str, ModuleId) -> Option<Value>,
    /// The module of a name, if it was linked in.
    pub module: fn(&str) -> Option<&'static LibraryModule>,
    /// The methods of a value that is not a struct instance.
    pub methods: fn(&Value) -> &'static [Builtin],
    /// The methods of the built-in type with the given number.
    pub method_table: fn(usize) -> &'static [Builtin],
    /// An attribute that is not a method, such as `real`, of a number.
    pub attribute: fn(&Value, Name) -> Option<Result<Value>>,
    /// The constructor of a value that is a type of the library.
    pub constructor: fn(&Value) -> Option<&'static Builtin>,
    /// The tables of codecs that were linked in, by number. Only the library knows their type.
    pub codec_tables: fn(usize) -> Option<&'static dyn Any>,
    /// The value of a decimal literal. A program without one need not link the arithmetic of decimals.
    pub decimal_literal: fn(&str) -> Value,
    /// The value of a constant that is a dict or a set, from the string for each key. A program without one need not link
    /// those.
    pub table_literal: TableLiteral,
}

pub type TableLiteral = fn(&catnipc_abi::metadata::Constant, &dyn Fn(&String) -> Value) -> Value;

/// A module of the standard library. [`library_module!`](crate::library_module) declares one.
#[derive(Clone, Copy)]
pub struct LibraryModule {
    pub name: &'static str,
    pub functions: &'static [Builtin],
    /// Its other members.
    pub values: &'static [Member],
    /// The members that its printed form and `dir` leave out, since the language fixes what those show.
    pub unlisted: &'static [&'static str],
    /// The methods of each type whose values it makes, with the type's name. Only the catalogue reads them.
    pub methods: &'static [(&'static str, &'static [Builtin])],
    /// If its functions are methods of one hidden object, what makes that object.
    pub receiver: Option<fn() -> Value>,
    /// Whether `protocol="rs"` admits it.
    pub is_rust: bool,
    pub yields_to_python: Yielded,
}

impl LibraryModule {
    pub const EMPTY: LibraryModule = LibraryModule {
        name: "",
        functions: &[],
        values: &[],
        unlisted: &[],
        methods: &[],
        receiver: None,
        is_rust: false,
        yields_to_python: Yielded::Nothing,
    };
}

/// Declares `pub static MODULE`, a [`LibraryModule`], from its name and those of its fields that are not empty. The
/// name is written without quotes, and may have dots.
///
/// ```
/// use catnipc_runtime::{builtins, library_module, members};
///
/// fn double(n: i64) -> i64 {
///     n * 2
/// }
///
/// library_module!(demo.twice, functions: builtins![double(n) [pure]], values: members!["two": value 2]);
/// assert_eq!((MODULE.name, MODULE.values[0].name), ("demo.twice", "two"));
/// ```
#[macro_export]
macro_rules! library_module {
    ($first:ident $(. $rest:ident)* $(, $field:ident: $value:expr)* $(,)?) => {
        pub static MODULE: $crate::LibraryModule = $crate::LibraryModule {
            name: concat!(stringify!($first) $(, ".", stringify!($rest))*),
            $($field: $value,)*
            ..$crate::LibraryModule::EMPTY
        };
    };
}

/// A global, a member of a module or a constant of a type that is not a plain function.
#[derive(Clone, Copy)]
pub struct Member {
    pub name: &'static str,
    /// Makes its value, for the given module of the program.
    pub make: fn(ModuleId) -> Value,
    pub kind: MemberKind,
}

/// What the catalogue can say of a member without making it.
#[derive(Clone, Copy)]
pub enum MemberKind {
    Value,
    Float(f64),
    /// One of the library's type objects.
    Type(&'static (dyn Any + Sync)),
    /// The full name of a module.
    Submodule(&'static str),
    PerModule,
    /// A function of which each module has its own, and which reads any member of any module.
    Importer,
    /// Its value is kept elsewhere, and `make` is not used.
    Variable(Variable),
}

/// A member of a module that is computed at each read, such as `sys.stdout`.
#[derive(Clone, Copy)]
pub struct Variable {
    pub get: fn() -> Result<Value>,
    /// Without one, an assignment hides the variable.
    pub set: Option<fn(&Value) -> Result<()>>,
}

#[cfg(test)]
pub(crate) static EMPTY: Library = Library {
    global: |_, _| None,
    module: |_| None,
    methods: |_| &[],
    method_table: |_| &[],
    attribute: |_, _| None,
    constructor: |_| None,
    codec_tables: |_| None,
    decimal_literal: |_| Value::NONE,
    table_literal: |_, _| Value::NONE,
};

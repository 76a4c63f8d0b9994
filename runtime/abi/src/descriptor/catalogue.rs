//! [`Catalogue`]: everything that the library has, as the compiler sees it.
//!
//! The `catnipc-stdlib` crate builds it from the library's rows, and the compiler is handed it. So no compiler crate
//! depends on the library.

use std::collections::BTreeSet;
use std::fmt;

use super::{Descriptor, Intrinsic, Reflection};
use crate::value_type::Type;

/// A global, a member of a module, or a method.
#[derive(Debug)]
pub struct Entry {
    pub name: &'static str,
    pub kind: EntryKind,
    /// What calling it does, if it is known to be callable.
    pub descriptor: Option<Descriptor>,
    /// The number of its link unit. A method without one is linked with the type that has it.
    pub link_unit: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub enum EntryKind {
    /// A function or a method that is the same object in every program.
    Function,
    /// A type, with the sorted names of its functions and the names of its other attributes.
    Type { functions: Vec<&'static str>, constants: Vec<&'static str> },
    /// A constant float.
    Float(f64),
    /// Another module of the library, by its full name.
    Submodule(&'static str),
    /// A value of which each module of the program has its own.
    PerModule,
    /// Any other value, which is made when the program runs.
    Value,
}

/// What a program that meets Python anyway takes from Python's module of the same name: what makes state or objects that
/// third-party code shares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Yielded {
    Nothing,
    Members(&'static [&'static str]),
    Module,
}

#[derive(Debug)]
pub struct Module {
    pub name: &'static str,
    /// Whether `protocol="rs"` admits it.
    pub is_rust: bool,
    pub yields_to_python: Yielded,
    pub members: Vec<Entry>,
    pub link_unit: usize,
}

impl Module {
    pub fn member(&self, name: &str) -> Option<&Entry> {
        self.members.iter().find(|member| member.name == name)
    }

    /// The names of the members that are plain functions.
    pub fn functions(&self) -> impl Iterator<Item = &'static str> {
        self.members.iter().filter(|member| member.kind == EntryKind::Function).map(|member| member.name)
    }
}

/// The methods of one type.
#[derive(Debug)]
pub struct MethodTable {
    pub type_name: &'static str,
    /// The kind that speculation gives to values of the type.
    pub receiver: Type,
    pub methods: Vec<Entry>,
}

impl MethodTable {
    pub fn method(&self, name: &str) -> Option<&Descriptor> {
        self.methods.iter().find(|method| method.name == name)?.descriptor.as_ref()
    }
}

pub struct Catalogue {
    pub globals: Vec<Entry>,
    pub modules: Vec<Module>,
    /// The link units of the bridge to Python, which no program can import by name.
    pub bridge: Vec<usize>,
    /// The link units that hold the tables of encodings.
    pub encoding_units: Vec<usize>,
    /// The link units that hold the tables of error handlers.
    pub handler_units: Vec<usize>,
    /// The one of those that an encoding or an error handler of that name needs.
    pub codec_unit: fn(name: &str) -> Option<usize>,
    /// The link unit that makes the values of decimal literals.
    pub decimal_unit: Option<usize>,
    /// The unit that makes the constants that are dicts or sets.
    pub table_unit: Option<usize>,
    /// The methods of every built-in type and every type of a module.
    pub method_tables: Vec<MethodTable>,
    /// The names of the exception classes that the runtime itself has.
    pub exception_classes: Vec<&'static str>,
    /// For a method that is [`Intrinsic::TestCharacter`], a bit for each ASCII character that passes.
    pub ascii_answers: fn(method: &str) -> Option<u128>,
}

/// The catalogue of a library that has nothing.
impl Default for &'static Catalogue {
    fn default() -> &'static Catalogue {
        static EMPTY: Catalogue = Catalogue {
            globals: Vec::new(),
            modules: Vec::new(),
            bridge: Vec::new(),
            encoding_units: Vec::new(),
            handler_units: Vec::new(),
            codec_unit: |_| None,
            decimal_unit: None,
            table_unit: None,
            method_tables: Vec::new(),
            exception_classes: Vec::new(),
            ascii_answers: |_| None,
        };
        &EMPTY
    }
}

impl fmt::Debug for Catalogue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Catalogue").finish_non_exhaustive()
    }
}

impl Catalogue {
    pub fn global(&self, name: &str) -> Option<&Entry> {
        self.globals.iter().find(|global| global.name == name)
    }

    pub fn global_names(&self) -> impl Iterator<Item = &'static str> {
        self.globals.iter().map(|global| global.name)
    }

    /// The descriptor of the global function or type of that name.
    pub fn builtin(&self, name: &str) -> Option<&Descriptor> {
        self.global(name)?.descriptor.as_ref()
    }

    /// The intrinsic that the global of that name is.
    pub fn intrinsic(&self, name: &str) -> Option<Intrinsic> {
        self.builtin(name)?.intrinsic
    }

    pub fn module(&self, name: &str) -> Option<&Module> {
        self.modules.iter().find(|module| module.name == name)
    }

    pub fn methods_of(&self, type_name: &str) -> Option<&MethodTable> {
        self.method_tables.iter().find(|table| table.type_name == type_name)
    }

    /// The methods of that name, of every type of the library.
    pub fn methods_named(&self, name: &str) -> impl Iterator<Item = &Descriptor> {
        self.method_tables.iter().filter_map(move |table| table.method(name))
    }

    /// The callable members of that name, of every module of the library.
    pub fn members_named(&self, name: &str) -> impl Iterator<Item = &Descriptor> {
        self.modules.iter().filter_map(move |module| module.member(name)?.descriptor.as_ref())
    }

    /// Every global, member and method of that name that can be called.
    pub fn all_named(&self, name: &str) -> impl Iterator<Item = &Descriptor> {
        self.builtin(name).into_iter().chain(self.members_named(name)).chain(self.methods_named(name))
    }

    /// Whether a program may come by a value that has a finaliser.
    pub fn reaches_finalizer(&self, usage: &Usage) -> bool {
        let modules = self.modules.iter().flat_map(|module| &module.members);
        let methods = self.method_tables.iter().flat_map(|table| &table.methods);
        let imports_any = self.modules.iter().any(|module| (usage.is_imported)(module.name));
        // A computed name can stand for any member of a module, and for any method of its values.
        let may_give_one = |it: Descriptor| it.is_finalized || it.reflection != Reflection::None && imports_any;
        let mut entries = self.globals.iter().chain(modules).chain(methods);
        usage.meets_python || entries.any(|it| it.descriptor.is_some_and(may_give_one) && (usage.is_named)(it.name))
    }

    /// The symbols of the link units that a program can reach.
    ///
    /// A global is reached if the program names it. A method, or a member of an imported module, is reached if the
    /// program names it, if something that is reached needs it, or if anything can look up a computed name.
    pub fn link_units(&self, usage: &Usage) -> Vec<String> {
        let mut reach =
            Reach { reflects: usage.meets_python, gets_any_function: usage.meets_python, ..Reach::default() };
        if usage.meets_python {
            reach.units.extend(&self.bridge);
        }
        reach.units.extend(self.decimal_unit.filter(|_| usage.has_decimal_literal));
        reach.units.extend(self.table_unit.filter(|_| usage.has_table_literal));
        for global in self.globals.iter().filter(|global| (usage.is_named)(global.name)) {
            reach.add(global);
        }
        loop {
            let before = reach.size();
            let modules: Vec<&Module> = (self.modules.iter())
                .filter(|module| (usage.is_imported)(module.name) || reach.submodules.contains(module.name))
                .collect();
            reach.units.extend(modules.iter().map(|module| module.link_unit));
            let methods = self.method_tables.iter().flat_map(|table| &table.methods);
            for entry in modules.iter().flat_map(|module| &module.members).chain(methods) {
                if reach.reflects || reach.needed.contains(entry.name) || (usage.is_named)(entry.name) {
                    reach.add(entry);
                }
            }
            if reach.size() == before {
                reach.units.extend(self.codec_units(usage.encodings, reach.gets_any_function));
                return reach.units.iter().map(|number| format!("catnip_unit_{number:04}")).collect();
            }
        }
    }

    /// The tables of the encodings and the error handlers that a program can ask for.
    fn codec_units(&self, encodings: &Encodings, gets_any_function: bool) -> Vec<usize> {
        let mut units: Vec<usize> = encodings.literals.iter().filter_map(|name| (self.codec_unit)(name)).collect();
        let may_ask_for_any = encodings.has_escaped || gets_any_function;
        if may_ask_for_any || encodings.computes_encoding {
            units.extend(&self.encoding_units);
        }
        if may_ask_for_any || encodings.computes_errors {
            units.extend(&self.handler_units);
        }
        units
    }
}

/// What a program passes to the library as `encoding` and `errors`.
#[derive(Default)]
pub struct Encodings {
    /// The names that it writes out, of either kind.
    pub literals: Vec<String>,
    pub computes_encoding: bool,
    pub computes_errors: bool,
    /// Whether it uses a function that takes them as a value, so that its calls are unknown.
    pub has_escaped: bool,
}

/// What a program shows of its use of the library.
pub struct Usage<'a> {
    /// Whether the program has that name, as a global or an attribute.
    pub is_named: &'a dyn Fn(&str) -> bool,
    pub is_imported: &'a dyn Fn(&str) -> bool,
    pub encodings: &'a Encodings,
    /// Whether Python can get hold of the program's values, and look up any attribute.
    pub meets_python: bool,
    pub has_decimal_literal: bool,
    pub has_table_literal: bool,
}

/// What [`Catalogue::link_units`] has found so far.
#[derive(Default)]
struct Reach {
    units: BTreeSet<usize>,
    needed: BTreeSet<&'static str>,
    submodules: BTreeSet<&'static str>,
    reflects: bool,
    /// Whether what a computed name finds can reach the program, as it does from `getattr` but not from `hasattr`.
    gets_any_function: bool,
}

impl Reach {
    fn add(&mut self, entry: &Entry) {
        self.units.extend(entry.link_unit);
        if let EntryKind::Submodule(name) = entry.kind {
            self.submodules.insert(name);
        }
        if let Some(descriptor) = &entry.descriptor {
            self.needed.extend(descriptor.needs);
            let reflects = descriptor.reflection != Reflection::None;
            self.reflects |= reflects;
            self.gets_any_function |= reflects && !descriptor.result.is(Type::SCALAR);
        }
    }

    fn size(&self) -> usize {
        self.units.len() + self.needed.len() + self.submodules.len() + usize::from(self.reflects)
    }
}

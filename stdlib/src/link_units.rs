//! The library, cut into numbered link units that an executable links one by one.
//!
//! Each global, each method of a built-in type, each member of a module and each set of tables of a codec is a static
//! with a symbol of its own. The compiler lists those that a program can reach, and the linker drops the others with
//! all that only they use.

use catnipc_builtins::methods::TABLES;
use catnipc_builtins::{codec, globals};
use catnipc_runtime::types::decimal;
use catnipc_runtime::{Builtin, LibraryModule, Member, Value};

/// Where a function or a value belongs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Owner {
    Globals,
    /// An index of [`TABLES`].
    Table(usize),
    /// An index of [`MODULES`].
    Module(usize),
}

#[derive(Clone, Copy)]
pub(crate) enum LinkUnit {
    Function(Owner, Builtin),
    Value(Owner, Member),
    /// A module without its members, and its index in [`MODULES`]. Its members follow it.
    Module(usize, LibraryModule),
    CodecTables(codec::Tables),
    #[cfg_attr(not(feature = "executable"), expect(dead_code, reason = "only an executable looks units up"))]
    DecimalLiterals(fn(&str) -> Value),
    #[cfg_attr(not(feature = "executable"), expect(dead_code, reason = "only an executable looks units up"))]
    TableLiterals(catnipc_runtime::core::library::TableLiteral),
}

const MODULE_COUNT: usize = catnipc_modules::ALL.len() + 1;

/// Every module that a program can import, and then the bridge to Python.
pub(crate) static MODULES: [&LibraryModule; MODULE_COUNT] = {
    let mut all = [&catnipc_python::MODULE; MODULE_COUNT];
    all.split_at_mut(MODULE_COUNT - 1).0.copy_from_slice(catnipc_modules::ALL);
    all
};

/// The unit with the given number, if there are so many. The first are [`codec::TABLES`], under their indexes.
pub(crate) const fn numbered(mut number: usize) -> Option<LinkUnit> {
    /// Returns the unit if `$rows` has it, and otherwise counts past them.
    macro_rules! find_in {
        ($rows:expr, $unit:ident, $owner:expr) => {
            if number < $rows.len() {
                return Some(LinkUnit::$unit($owner, $rows[number]));
            }
            number -= $rows.len();
        };
    }
    if number < codec::TABLES.len() {
        return Some(LinkUnit::CodecTables(codec::TABLES[number]));
    }
    if number == codec::TABLES.len() {
        return Some(LinkUnit::DecimalLiterals(decimal::from_literal));
    }
    if number == codec::TABLES.len() + 1 {
        return Some(LinkUnit::TableLiterals(catnipc_runtime::protocol::constant::table_literal));
    }
    number -= codec::TABLES.len() + 2;
    let mut at = 0;
    while at < globals::FUNCTIONS.len() {
        find_in!(globals::FUNCTIONS[at], Function, Owner::Globals);
        at += 1;
    }
    at = 0;
    while at < globals::VALUES.len() {
        find_in!(globals::VALUES[at], Value, Owner::Globals);
        at += 1;
    }
    at = 0;
    while at < TABLES.len() {
        find_in!(TABLES[at], Function, Owner::Table(at));
        at += 1;
    }
    at = 0;
    while at < MODULES.len() {
        let module = MODULES[at];
        find_in!([LibraryModule { functions: &[], values: &[], methods: &[], ..*module }], Module, at);
        find_in!(module.functions, Function, Owner::Module(at));
        find_in!(module.values, Value, Owner::Module(at));
        at += 1;
    }
    None
}

//! The link units as an executable has them: their symbols, and the library that the linked ones make.
//!
//! A method or a member that was not linked keeps its name, so that `dir`, the printed form of a module and the
//! suggestion for a misspelt name are the same as on the VM. No program can read its value.

use std::sync::OnceLock;

use catnipc_builtins::methods::{self, TABLES};
use catnipc_builtins::type_object;
use catnipc_runtime::core::library::Library;
use catnipc_runtime::{Builtin, LibraryModule, Member, Value};

use crate::link_units::{LinkUnit, MODULES, Owner, numbered};

/// What the symbol of a link unit stands for.
pub(crate) struct Exported {
    unit: Option<LinkUnit>,
    /// Only a module refers to the names of members, so that a program without imports does not carry them.
    member_names: Option<&'static RowNames<MEMBER_NAME_BYTES>>,
}

impl Exported {
    const fn numbered(number: usize) -> Exported {
        let unit = numbered(number);
        Exported { unit, member_names: if let Some(LinkUnit::Module(..)) = unit { Some(&MEMBER_NAMES) } else { None } }
    }
}

/// Exports the hundred units whose numbers start with each of `$hundreds`, a number of two digits.
macro_rules! export_units {
    ($($hundreds:literal $digits:literal),*) => { $(export_units!(@hundred $hundreds $digits: 0 1 2 3 4 5 6 7 8 9);)* };
    (@hundred $hundreds:literal $digits:literal: $($tens:literal)*) => {
        $(export_units!(@ten $hundreds $digits $tens: 0 1 2 3 4 5 6 7 8 9);)*
    };
    (@ten $hundreds:literal $digits:literal $tens:literal: $($ones:literal)*) => {$(
        const _: () = {
            // The symbol is unique because the number is.
            #[allow(unsafe_code)]
            #[unsafe(export_name = concat!("catnip_unit_", $digits, $tens, $ones))]
            static UNIT: Exported = Exported::numbered($hundreds * 100 + $tens * 10 + $ones);
        };
    )*};
}

export_units!(0 "00", 1 "01", 2 "02", 3 "03", 4 "04", 5 "05", 6 "06", 7 "07", 8 "08", 9 "09", 10 "10");
const _: () = assert!(numbered(1100).is_none(), "export more link units");

/// The names of rows without their code: a line for each owner, and a space after each name.
struct RowNames<const N: usize> {
    text: [u8; N],
    end: usize,
}

impl<const N: usize> RowNames<N> {
    const EMPTY: Self = RowNames { text: [b'\n'; N], end: 0 };

    const fn add(&mut self, name: &str) {
        self.text.split_at_mut(self.end).1.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
        self.text[self.end + name.len()] = b' ';
        self.end += name.len() + 1;
    }

    const fn add_line(&mut self, mut functions: &[Builtin], mut values: &[Member]) {
        while let [function, rest @ ..] = functions {
            self.add(function.name);
            functions = rest;
        }
        while let [value, rest @ ..] = values {
            self.add(value.name);
            values = rest;
        }
        self.end += 1;
    }

    fn line(&'static self, number: usize) -> impl Iterator<Item = &'static str> {
        let line = self.text.split(|&byte| byte == b'\n').nth(number).unwrap_or_default();
        str::from_utf8(line).unwrap_or_default().split_ascii_whitespace()
    }
}

static METHOD_NAMES: RowNames<4096> = {
    let (mut names, mut at) = (RowNames::EMPTY, 0);
    while at < TABLES.len() {
        names.add_line(TABLES[at], &[]);
        at += 1;
    }
    names
};

const MEMBER_NAME_BYTES: usize = 6144;

static MEMBER_NAMES: RowNames<MEMBER_NAME_BYTES> = {
    let (mut names, mut at) = (RowNames::EMPTY, 0);
    while at < MODULES.len() {
        names.add_line(MODULES[at].functions, MODULES[at].values);
        at += 1;
    }
    names
};

static UNITS: OnceLock<&'static [&'static Exported]> = OnceLock::new();

fn exported() -> &'static [&'static Exported] {
    UNITS.get().copied().unwrap_or_default()
}

fn units() -> impl Iterator<Item = &'static LinkUnit> {
    exported().iter().filter_map(|exported| exported.unit.as_ref())
}

/// The functions of `owner` under the given names, with a stand-in for each that was not linked.
fn functions(owner: Owner, names: impl Iterator<Item = &'static str>) -> &'static [Builtin] {
    let mut table: Vec<Builtin> = names.map(Builtin::unlinked).collect();
    for unit in units() {
        if let LinkUnit::Function(own, function) = unit
            && *own == owner
            && let Some(row) = table.iter_mut().find(|row| row.name == function.name)
        {
            *row = *function;
        }
    }
    table.leak()
}

/// Each table is put together at its first use, so that a program starts no slower for those that it never uses.
#[inline]
fn method_table(at: usize) -> &'static [Builtin] {
    static LINKED: [OnceLock<&[Builtin]>; TABLES.len()] = [const { OnceLock::new() }; TABLES.len()];
    LINKED[at].get_or_init(|| functions(Owner::Table(at), METHOD_NAMES.line(at)))
}

fn module(name: &str) -> Option<&'static LibraryModule> {
    static LINKED: [OnceLock<&LibraryModule>; MODULES.len()] = [const { OnceLock::new() }; MODULES.len()];
    let (at, module, names) = exported().iter().find_map(|exported| match &exported.unit {
        Some(LinkUnit::Module(at, module)) if module.name == name => Some((*at, module, exported.member_names?)),
        _ => None,
    })?;
    Some(LINKED[at].get_or_init(|| {
        let value = |unit: &LinkUnit| match *unit {
            LinkUnit::Value(Owner::Module(own), value) if own == at => Some(value),
            _ => None,
        };
        let values: &[Member] = units().filter_map(value).collect::<Vec<_>>().leak();
        let others = names.line(at).filter(|&name| values.iter().all(|value| value.name != name));
        Box::leak(Box::new(LibraryModule { functions: functions(Owner::Module(at), others), values, ..*module }))
    }))
}

static LIBRARY: Library = Library {
    global: |name, module| {
        units().find_map(|unit| match unit {
            LinkUnit::Function(Owner::Globals, function) if function.name == name => Some(Value::object(function)),
            LinkUnit::Value(Owner::Globals, value) if value.name == name => Some((value.make)(module)),
            _ => None,
        })
    },
    module,
    methods: |value| methods::among(method_table, value),
    method_table,
    attribute: methods::attribute,
    constructor: type_object::constructor_of,
    codec_tables: |at| {
        Some(units().filter_map(|unit| if let LinkUnit::CodecTables(it) = unit { Some(it) } else { None }).nth(at)?)
    },
    decimal_literal: |digits| {
        let make = units().find_map(|unit| if let LinkUnit::DecimalLiterals(make) = unit { Some(make) } else { None });
        make.expect("a program with a decimal literal links this unit")(digits)
    },
    table_literal: |constant, key| {
        let make = units().find_map(|unit| if let LinkUnit::TableLiterals(make) = unit { Some(make) } else { None });
        make.expect("a program with a constant dict or set links this unit")(constant, key)
    },
};

pub(crate) fn library(units: &'static [&'static Exported]) -> &'static Library {
    UNITS.get_or_init(|| units);
    &LIBRARY
}

//! The parts as an executable has them: their symbols, and the library that the linked ones make.

use std::sync::OnceLock;

use catnipc_builtins::globals::Global;
use catnipc_builtins::methods::{self, TABLES, Tables};
use catnipc_runtime::core::program::Library;
use catnipc_runtime::{Builtin, Error};

use super::{Part, numbered};

/// Exports the ten parts whose numbers start with each of `$tens`.
macro_rules! export_units {
    ($($tens:literal)*) => { $(export_units!(@ten $tens: 0 1 2 3 4 5 6 7 8 9);)* };
    (@ten $tens:literal: $($unit:literal)*) => {$(
        const _: () = {
            // The symbol is unique because the number is.
            #[allow(unsafe_code)]
            #[unsafe(export_name = concat!("catnip_part_", $tens, $unit))]
            static PART: Option<Part> = numbered($tens * 10 + $unit);
        };
    )*};
}

export_units!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
const _: () = assert!(numbered(200).is_none(), "export more parts");

/// The names in [`TABLES`], without their code: a line for each table, and a space after each name.
static METHOD_NAMES: [u8; 4096] = {
    let mut text = [b'\n'; 4096];
    let (mut end, mut table) = (0, 0);
    while table < TABLES.len() {
        let mut rest = TABLES[table];
        while let [Builtin { name, .. }, others @ ..] = rest {
            text.split_at_mut(end).1.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
            text[end + name.len()] = b' ';
            (end, rest) = (end + name.len() + 1, others);
        }
        (end, table) = (end + 1, table + 1);
    }
    text
};

/// Stand for the tables of which the program names no method, so that a misspelt one still gets its suggestion.
fn names_only() -> impl Iterator<Item = &'static [Builtin]> {
    let text = str::from_utf8(&METHOD_NAMES).unwrap_or_default().trim_end_matches('\n');
    let absent = |name| Builtin { name, call: |_| Err(Error::attribute("this method was not linked")) };
    // One allocation, since each size of block costs page faults at the start of every program.
    let mut all = Vec::with_capacity(text.matches(' ').count());
    all.extend(text.split_ascii_whitespace().map(absent));
    let mut rest: &[Builtin] = all.leak();
    text.lines().map_while(move |line| rest.split_off(..line.matches(' ').count()))
}

#[derive(Default)]
struct Linked {
    tables: Tables,
    globals: Vec<&'static Global>,
}

static LINKED: OnceLock<Linked> = OnceLock::new();

static LIBRARY: Library = Library {
    global: |name, module| Some(LINKED.get()?.globals.iter().find(|global| global.name() == name)?.value(module)),
    methods: |value| LINKED.get().map_or(&[], |linked| methods::among(&linked.tables, value)),
    attribute: methods::attribute,
};

pub(crate) fn library(parts: &[&'static Option<Part>]) -> &'static Library {
    LINKED.get_or_init(|| {
        let mut linked = Linked::default();
        for part in parts.iter().copied().flatten() {
            match part {
                &Part::Methods(place, table) => linked.tables[place] = table,
                Part::Global(global) => linked.globals.push(global),
            }
        }
        let tables = linked.tables.iter_mut().zip(names_only());
        tables.filter(|(table, _)| table.is_empty()).for_each(|(table, names)| *table = names);
        linked
    });
    &LIBRARY
}

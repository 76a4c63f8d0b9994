//! Builds the [`Catalogue`] from the library's rows.

use std::any::Any;
use std::sync::LazyLock;

use catnipc_abi::descriptor::{Catalogue, Declared, Descriptor, Entry, EntryKind, MethodTable, Module};
use catnipc_abi::value_type::Type;
use catnipc_builtins::codec::{self, Tables};
use catnipc_builtins::methods::{self, TABLE_TYPES};
use catnipc_builtins::type_object::TypeObject;
use catnipc_runtime::core::error::ALL_CLASSES;
use catnipc_runtime::core::library::MemberKind;
use catnipc_runtime::{Args, Builtin, Member};

use crate::link_units::{LinkUnit, MODULES, Owner, numbered};

/// Everything that the library has, for the compiler.
pub fn catalogue() -> &'static Catalogue {
    static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(build);
    &CATALOGUE
}

fn build() -> Catalogue {
    let (mut globals, mut modules) = (Vec::new(), Vec::<Module>::new());
    let (mut encoding_units, mut handler_units, mut decimal_unit, mut table_unit) =
        (Vec::new(), Vec::new(), None, None);
    let empty_table = |&(type_name, receiver)| MethodTable { type_name, receiver, methods: Vec::new() };
    let mut method_tables: Vec<MethodTable> = TABLE_TYPES.iter().map(empty_table).collect();
    for (number, unit) in (0..).map_while(numbered).enumerate() {
        let (owner, entry) = match unit {
            LinkUnit::Module(at, module) => {
                debug_assert_eq!(at, modules.len());
                modules.push(Module {
                    name: module.name,
                    is_rust: module.is_rust,
                    yields_to_python: module.yields_to_python,
                    members: vec![],
                    link_unit: number,
                });
                continue;
            }
            LinkUnit::DecimalLiterals(_) => {
                decimal_unit = Some(number);
                continue;
            }
            LinkUnit::TableLiterals(_) => {
                table_unit = Some(number);
                continue;
            }
            LinkUnit::CodecTables(tables) => {
                match tables {
                    Tables::Codecs(_) => encoding_units.push(number),
                    Tables::CharacterNames(_) => handler_units.push(number),
                }
                continue;
            }
            LinkUnit::Function(owner @ Owner::Module(at), method) if MODULES[at].receiver.is_some() => {
                let descriptor = Some(method.descriptor().bound_to_shared_receiver());
                (owner, Entry { kind: EntryKind::Value, descriptor, ..function_entry(&method) })
            }
            LinkUnit::Function(owner, function) => (owner, function_entry(&function)),
            LinkUnit::Value(owner, value) => (owner, value_entry(&value)),
        };
        let entries = match owner {
            Owner::Globals => &mut globals,
            Owner::Table(at) => &mut method_tables[at].methods,
            Owner::Module(at) => &mut modules[at].members,
        };
        entries.push(Entry { link_unit: Some(number), ..entry });
    }
    let kind_of = |type_name| {
        let mut members = modules.iter().flat_map(|module| &module.members);
        members.find(|member| member.name == type_name)?.descriptor?.flow.made_kind()
    };
    method_tables.extend(object_methods().map(|(type_name, table)| MethodTable {
        type_name,
        receiver: kind_of(type_name).unwrap_or(Type::OTHER),
        methods: table.iter().map(function_entry).collect(),
    }));
    let bridge = modules.pop().expect("the bridge is the last module");
    Catalogue {
        globals,
        modules,
        bridge: bridge.members.iter().filter_map(|member| member.link_unit).chain([bridge.link_unit]).collect(),
        encoding_units,
        handler_units,
        codec_unit: codec::tables_named,
        decimal_unit,
        table_unit,
        method_tables,
        exception_classes: ALL_CLASSES.iter().map(|class| class.name).collect(),
        ascii_answers,
    }
}

/// The tables of methods that objects carry themselves, each with the name of its type.
pub(crate) fn object_methods() -> impl Iterator<Item = (&'static str, &'static [Builtin])> {
    let of_modules = MODULES.iter().flat_map(|module| module.methods);
    methods::OBJECT_METHODS.iter().chain(of_modules).copied()
}

fn function_entry(function: &Builtin) -> Entry {
    Entry { name: function.name, kind: EntryKind::Function, descriptor: Some(*function.descriptor()), link_unit: None }
}

fn value_entry(value: &Member) -> Entry {
    let (kind, descriptor) = match value.kind {
        MemberKind::Value | MemberKind::Variable(_) => (EntryKind::Value, None),
        MemberKind::Float(x) => (EntryKind::Float(x), None),
        MemberKind::Submodule(name) => (EntryKind::Submodule(name), None),
        MemberKind::PerModule => (EntryKind::PerModule, None),
        MemberKind::Importer => {
            let importer = Declared::new(Descriptor::unknown(value.name, &[], Type::ANY)).program_state().reflects();
            (EntryKind::PerModule, Some(importer.0))
        }
        MemberKind::Type(kind) => {
            let kind: &TypeObject = (kind as &dyn Any).downcast_ref().expect("a `type` row names a type object");
            (type_kind(kind), Some(*kind.construct.descriptor()))
        }
    };
    Entry { name: value.name, kind, descriptor, link_unit: None }
}

fn type_kind(kind: &'static TypeObject) -> EntryKind {
    let rows = kind.lineage().flat_map(|owner| owner.statics.iter().chain(owner.methods.all()));
    let mut functions: Vec<_> = rows.map(|function| function.name).collect();
    functions.sort_unstable();
    functions.dedup();
    let constants = kind.lineage().flat_map(|owner| owner.constants).map(|constant| constant.name);
    EntryKind::Type { functions, constants: constants.chain(TypeObject::NAME_ATTRIBUTES).collect() }
}

fn ascii_answers(name: &str) -> Option<u128> {
    let method = methods::string::METHODS.iter().find(|method| method.name == name)?;
    let answer = |code: u8| (method.call)(Args::new(&[char::from(code).into()])).ok()?.as_bool();
    (0..128).map(|code| Some(u128::from(answer(code)?) << code)).sum()
}

#[cfg(test)]
mod tests {
    use catnipc_abi::descriptor::{Reflection, Usage, UserCode};

    use super::*;

    /// What is linked for a program with these names, of which some may be modules that it imports.
    fn linked(names: &[&str]) -> Vec<String> {
        let is_named = |name: &str| names.contains(&name);
        let usage = Usage {
            is_named: &is_named,
            is_imported: &is_named,
            encodings: &Default::default(),
            meets_python: false,
            has_decimal_literal: false,
            has_table_literal: false,
        };
        let describe = |symbol: String| {
            let (owner, name) = match numbered(symbol["catnip_unit_".len()..].parse().unwrap()).unwrap() {
                LinkUnit::Module(_, module) => return module.name.to_owned(),
                LinkUnit::CodecTables(_) => return "codec tables".to_owned(),
                LinkUnit::DecimalLiterals(_) => return "decimal literals".to_owned(),
                LinkUnit::TableLiterals(_) => return "table literals".to_owned(),
                LinkUnit::Function(owner, function) => (owner, function.name),
                LinkUnit::Value(owner, value) => (owner, value.name),
            };
            match owner {
                Owner::Globals => name.to_owned(),
                Owner::Table(at) => format!("{}.{name}", TABLE_TYPES[at].0),
                Owner::Module(at) => format!("{}.{name}", MODULES[at].name),
            }
        };
        catalogue().link_units(&usage).into_iter().map(describe).collect()
    }

    #[test]
    fn a_program_links_what_it_names_and_what_that_needs() {
        assert_eq!(linked(&["print", "total"]), ["print"]);
        assert_eq!(linked(&["upper"]), ["str.upper", "bytes.upper", "bytearray.upper"]);
        assert_eq!(linked(&["bisect_left"]), [""; 0]);
        assert_eq!(linked(&["heapq", "heappop"]), ["heapq", "heapq.heappop"]);
        assert_eq!(
            linked(&["bisect", "insort"]),
            ["list.insert", "bytearray.insert", "bisect", "bisect.bisect", "bisect.insort"]
        );
        assert_eq!(linked(&["os", "path", "isabs"]), ["os", "os.path", "os.path", "os.path.isabs"]);
    }

    #[test]
    fn a_program_that_reflects_links_every_method_and_every_member_that_it_imports() {
        for reflective in [&["getattr"][..], &["dir"], &["import"], &["format_map"], &["operator", "attrgetter"]] {
            let units = linked(&[reflective, &["heapq"]].concat());
            assert!(
                ["str.upper", "heapq.merge"].iter().all(|unit| units.contains(&unit.to_string())),
                "{reflective:?}"
            );
            assert!(!units.contains(&"bisect".to_owned()));
        }
    }

    #[test]
    fn every_row_declares_its_effects() {
        let catalogue = catalogue();
        let members = catalogue.modules.iter().flat_map(|module| &module.members);
        let methods = catalogue.method_tables.iter().flat_map(|table| &table.methods);
        let is_undeclared = |it: &Descriptor| it.reflection == Reflection::Stores && it.user_code == UserCode::Anything;
        let entries = catalogue.globals.iter().chain(members).chain(methods);
        let undeclared: Vec<_> =
            entries.filter_map(|it| it.descriptor.filter(is_undeclared)).map(|it| it.name).collect();
        assert_eq!(undeclared, [""; 0]);
    }

    #[test]
    fn descriptors_come_from_signatures_and_declarations() {
        let catalogue = catalogue();
        assert_eq!(catalogue.builtin("len").unwrap().result, Type::INT);
        let pop = catalogue.methods_of("list").unwrap().method("pop").unwrap();
        assert!(pop.changes(0) && !pop.changes(1) && !pop.may_run_user_code([Type::LIST, Type::INT], []));
        assert!(catalogue.methods_named("popleft").any(|method| method.changes(0)));
        let shuffle = catalogue.module("random").unwrap().member("shuffle").unwrap().descriptor.unwrap();
        assert!(shuffle.changes(0) && shuffle.changes("x") && shuffle.touches_outside_state());
    }
}

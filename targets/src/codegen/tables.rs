//! The data of an executable: its metadata, and the tables that the runtime is given at the start.

use std::mem::offset_of;

use catnipc_abi::layout::word;
use catnipc_runtime::core::program::Executable;
use cranelift_module::{DataDescription, DataId, Linkage, Module, ModuleError};

use super::symbols::{Routine, Symbols, Table};

const WORD: usize = size_of::<u64>();

fn data(bytes: Vec<u8>) -> DataDescription {
    let mut data = DataDescription::new();
    data.set_align(WORD as u64);
    data.define(bytes.into());
    data
}

/// An empty table still gets a word, so that it has an address of its own.
fn words(count: usize, word: u64) -> DataDescription {
    data(word.to_le_bytes().repeat(count.max(1)))
}

fn point_to_data(module: &impl Module, data: &mut DataDescription, offset: usize, target: DataId) {
    let target = module.declare_data_in_data(target, data);
    data.write_data_addr(offset as u32, target, 0);
}

/// The addresses of statics of the runtime's archive, which are thereby linked.
fn imports(module: &mut impl Module, symbols: &[String]) -> Result<DataDescription, Box<ModuleError>> {
    let mut table = words(symbols.len(), 0);
    for (at, symbol) in symbols.iter().enumerate() {
        let import = module.declare_data(symbol, Linkage::Import, false, false)?;
        point_to_data(module, &mut table, at * WORD, import);
    }
    Ok(table)
}

pub(super) fn define(module: &mut impl Module, symbols: &Symbols) -> Result<(), Box<ModuleError>> {
    let program = symbols.program;
    let metadata = program.tables.finished_metadata();
    let (metadata_bytes, link_units) = (metadata.to_bytes(), program.tables.link_units());

    let mut entries = words(program.functions.len(), 0);
    for (id, _) in program.functions.iter().filter(|(_, func)| !func.is_dead) {
        let entry = module.declare_func_in_data(symbols.id(Routine::Entry(id)), &mut entries);
        entries.write_function_addr(id.as_u32() * WORD as u32, entry);
    }

    let mut fields = vec![0; size_of::<Executable>()];
    for (offset, length) in [
        (offset_of!(Executable, metadata_len), metadata_bytes.len()),
        (offset_of!(Executable, link_unit_count), link_units.len()),
    ] {
        fields[offset..][..WORD].copy_from_slice(&(length as u64).to_le_bytes());
    }
    let mut executable = data(fields);
    let invoke = module.declare_func_in_data(symbols.id(Routine::Invoke), &mut executable);
    executable.write_function_addr(offset_of!(Executable, invoke) as u32, invoke);

    let tables = [
        (Table::Metadata, offset_of!(Executable, metadata), data(metadata_bytes)),
        (Table::Constants, offset_of!(Executable, constants), words(metadata.constants.len(), word::UNSET)),
        (Table::Globals, offset_of!(Executable, globals), words(metadata.global_count as usize, word::UNSET)),
        (Table::Entries, offset_of!(Executable, entries), entries),
        (Table::LinkUnits, offset_of!(Executable, link_units), imports(module, &link_units)?),
    ];
    for (table, offset, contents) in tables {
        module.define_data(symbols.table(table), &contents)?;
        point_to_data(module, &mut executable, offset, symbols.table(table));
    }
    Ok(module.define_data(symbols.table(Table::Executable), &executable)?)
}

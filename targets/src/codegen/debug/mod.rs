//! DWARF for `-g`: the line of each address, the functions and inlined calls around it, and the layout of frames.
//! It describes the same code as a build without it.

mod lines;
mod sections;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use catnipc_abi::ids::{LocationId, ModuleId};
use catnipc_abi::metadata::{Metadata, SourceLocation};
use catnipc_compiler::ssa::FunctionId;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::isa::unwind::UnwindInfo;
use cranelift_object::ObjectProduct;
use foldhash::HashMap;
use gimli::write::{
    Address, AttributeValue, DwarfUnit, FileId, FrameTable, LineProgram, LineString, Range, RangeList, UnitEntryId,
};

pub(super) use self::lines::{Origins, Place, Places, Row};
use super::Compiled;
use super::symbols::{Routine, Symbols};

const ENCODING: gimli::Encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 4, address_size: 8 };

/// What is known of one routine's code.
#[derive(Default)]
pub(super) struct Description {
    pub(super) rows: Vec<Row>,
    pub(super) frame: Option<UnwindInfo>,
}

/// Adds the sections. `compiled` is in the order of [`Symbols::defined`], and `folder` is where relative paths start.
pub(super) fn add(
    product: &mut ObjectProduct,
    symbols: &Symbols,
    compiled: &[Compiled],
    isa: &dyn TargetIsa,
    folder: &Path,
) -> Result<(), String> {
    let mut unit = Unit::new(&symbols.program.tables.metadata, folder);
    let mut frames = FrameTable::default();
    let common = isa.create_systemv_cie().map(|common| frames.add_cie(common));
    let mut ranges = Vec::new();
    for (symbol, (&routine, code)) in symbols.defined.iter().zip(compiled).enumerate() {
        let length = code.bytes.len() as u32;
        if let Routine::Body(function) | Routine::Baseline(function) = routine {
            unit.function(symbols.program.origin(function), symbol, length, &code.description.rows);
            ranges.push(range(symbol, 0, length));
        }
        if let (Some(common), Some(UnwindInfo::SystemV(frame))) = (common, &code.description.frame) {
            frames.add_fde(common, frame.to_fde(address(symbol, 0)));
        }
    }
    unit.set_ranges(unit.dwarf.unit.root(), ranges);
    let routines: Vec<_> = symbols.defined.iter().map(|&each| product.function_symbol(symbols.id(each))).collect();
    sections::write(&mut product.object, &mut unit.dwarf, &frames, &routines)
}

/// `symbol` is a place in [`Symbols::defined`].
fn address(symbol: usize, offset: u32) -> Address {
    Address::Symbol { symbol, addend: offset.into() }
}

fn range(symbol: usize, start: u32, end: u32) -> Range {
    Range::StartLength { begin: address(symbol, start), length: (end - start).into() }
}

/// A part of a routine that a debugger tells from the rest.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    /// An inlined copy of a function, with the location of its call.
    Inlined { function: FunctionId, call: LocationId },
    /// A loop. gdb breaks once for each scope that has a line, so a loop needs a scope apart from its peeled iteration.
    Loop(usize),
}

/// The one compilation unit of a program.
struct Unit<'a> {
    dwarf: DwarfUnit,
    metadata: &'a Metadata,
    /// The DWARF file of each module.
    files: Vec<FileId>,
    /// The first source location of each function, which is that of its definition.
    definitions: HashMap<FunctionId, SourceLocation>,
}

impl<'a> Unit<'a> {
    fn new(metadata: &'a Metadata, folder: &Path) -> Unit<'a> {
        let (folder, main) = (folder.as_os_str().as_bytes(), metadata.modules[ModuleId::MAIN].shown_path.as_bytes());
        let text = |bytes: &[u8]| LineString::String(bytes.into());
        let mut lines = LineProgram::new(ENCODING, Default::default(), text(folder), None, text(main), None);
        let paths = metadata.modules.iter().map(|module| text(module.shown_path.as_bytes()));
        let files = paths.map(|path| lines.add_file(path, lines.default_directory(), None)).collect();

        let mut dwarf = DwarfUnit::new(ENCODING);
        dwarf.unit.line_program = lines;
        let root = dwarf.unit.get_mut(dwarf.unit.root());
        root.set(gimli::DW_AT_producer, AttributeValue::String(concat!("catnipc ", env!("CARGO_PKG_VERSION")).into()));
        // DWARF has no number for Catnip, and debuggers know most about C.
        root.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C99));
        root.set(gimli::DW_AT_name, AttributeValue::String(main.into()));
        root.set(gimli::DW_AT_comp_dir, AttributeValue::String(folder.into()));
        root.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        let definitions = metadata.locations.iter().rev().map(|&location| (location.function, location)).collect();
        Unit { dwarf, metadata, files, definitions }
    }

    fn function(&mut self, function: FunctionId, symbol: usize, length: u32, rows: &[Row]) {
        let Some(&definition) = self.definitions.get(&function) else { return };
        let entry = self.named_entry(self.dwarf.unit.root(), gimli::DW_TAG_subprogram, definition.function);
        self.set_source(entry, [gimli::DW_AT_decl_file, gimli::DW_AT_decl_line], definition);
        let attributes = self.dwarf.unit.get_mut(entry);
        attributes.set(gimli::DW_AT_low_pc, AttributeValue::Address(address(symbol, 0)));
        attributes.set(gimli::DW_AT_high_pc, AttributeValue::Udata(length.into()));

        let lines = &mut self.dwarf.unit.line_program;
        lines.begin_sequence(Some(address(symbol, 0)));
        for row in rows {
            let location = row.place.map_or(definition, |place| self.metadata.locations[place.location]);
            lines.row().address_offset = row.offset.into();
            lines.row().file = self.files[location.module.as_u32() as usize];
            lines.row().line = location.line.into();
            lines.generate_row();
        }
        lines.end_sequence(length.into());
        self.scopes(entry, symbol, length, rows);
    }

    fn scopes(&mut self, function: UnitEntryId, symbol: usize, length: u32, rows: &[Row]) {
        let mut numbers = HashMap::default();
        let mut scopes: Vec<(UnitEntryId, Vec<(u32, u32)>)> = Vec::new();
        let ends = rows.iter().skip(1).map(|next| next.offset).chain([length]);
        for (row, end) in rows.iter().zip(ends) {
            let mut parent = function;
            for scope in row.place.map(|place| self.scopes_around(place)).unwrap_or_default() {
                let number = *numbers.entry((parent, scope)).or_insert_with(|| {
                    scopes.push((self.scope_entry(parent, scope, address(symbol, row.offset)), Vec::new()));
                    scopes.len() - 1
                });
                let (entry, spans) = &mut scopes[number];
                match spans.last_mut() {
                    Some((_, last_end)) if *last_end == row.offset => *last_end = end,
                    _ => spans.push((row.offset, end)),
                }
                parent = *entry;
            }
        }
        for (entry, spans) in scopes {
            self.set_ranges(entry, spans.into_iter().map(|(start, end)| range(symbol, start, end)).collect());
        }
    }

    /// Returns the scopes that contain `place`, the outermost first.
    fn scopes_around(&self, place: Place) -> Vec<Scope> {
        let location = |number: LocationId| self.metadata.locations[number];
        let locations = std::iter::successors(Some(location(place.location)), |inner| inner.caller.map(location));
        let inlined = locations
            .filter_map(|location| Some(Scope::Inlined { function: location.function, call: location.caller? }));
        let mut scopes: Vec<Scope> = place.innermost_loop.map(Scope::Loop).into_iter().chain(inlined).collect();
        scopes.reverse();
        scopes
    }

    fn scope_entry(&mut self, parent: UnitEntryId, scope: Scope, start: Address) -> UnitEntryId {
        match scope {
            Scope::Inlined { function, call } => {
                let entry = self.named_entry(parent, gimli::DW_TAG_inlined_subroutine, function);
                self.set_source(entry, [gimli::DW_AT_call_file, gimli::DW_AT_call_line], self.metadata.locations[call]);
                entry
            }
            Scope::Loop(_) => {
                let entry = self.dwarf.unit.add(parent, gimli::DW_TAG_lexical_block);
                // gdb ignores a block that declares nothing.
                let label = self.dwarf.unit.add(entry, gimli::DW_TAG_label);
                let label = self.dwarf.unit.get_mut(label);
                label.set(gimli::DW_AT_name, AttributeValue::String("<loop>".into()));
                label.set(gimli::DW_AT_low_pc, AttributeValue::Address(start));
                entry
            }
        }
    }

    fn named_entry(&mut self, parent: UnitEntryId, tag: gimli::DwTag, function: FunctionId) -> UnitEntryId {
        let name = self.dwarf.strings.add(self.metadata.functions[function].name.as_bytes());
        let entry = self.dwarf.unit.add(parent, tag);
        self.dwarf.unit.get_mut(entry).set(gimli::DW_AT_name, AttributeValue::StringRef(name));
        entry
    }

    fn set_source(&mut self, entry: UnitEntryId, [file, line]: [gimli::DwAt; 2], location: SourceLocation) {
        let attributes = self.dwarf.unit.get_mut(entry);
        attributes.set(file, AttributeValue::FileIndex(Some(self.files[location.module.as_u32() as usize])));
        attributes.set(line, AttributeValue::Udata(location.line.into()));
    }

    fn set_ranges(&mut self, entry: UnitEntryId, ranges: Vec<Range>) {
        let list = self.dwarf.unit.ranges.add(RangeList(ranges));
        self.dwarf.unit.get_mut(entry).set(gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }
}

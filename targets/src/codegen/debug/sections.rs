//! Puts what gimli writes into an object file, with its relocations.

use foldhash::HashMap;
use gimli::LittleEndian;
use gimli::write::{DwarfUnit, EndianVec, FrameTable, RelocateWriter, Relocation, RelocationTarget, Sections};
use object::write::{Object, SymbolId};
use object::{RelocationEncoding, RelocationFlags, RelocationKind, SectionKind};

#[derive(Clone)]
struct Section {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

/// An address names its symbol by a place in `symbols`.
pub(super) fn write(
    object: &mut Object,
    unit: &mut DwarfUnit,
    frames: &FrameTable,
    symbols: &[SymbolId],
) -> Result<(), String> {
    let mut sections = Sections::new(Section { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
    let written = unit.write(&mut sections).and_then(|()| frames.write_debug_frame(&mut sections.debug_frame));
    written.map_err(|error| format!("cannot write the debugging information: {error}"))?;

    let mut added = HashMap::default();
    sections.for_each(|name, section| {
        if !section.bytes.slice().is_empty() {
            let id = object.add_section(Vec::new(), name.name().into(), SectionKind::Debug);
            object.append_section_data(id, section.bytes.slice(), 1);
            added.insert(name, id);
        }
        Ok::<(), String>(())
    })?;
    sections.for_each(|name, section| {
        section.relocations.iter().try_for_each(|&Relocation { offset, size, target, addend, .. }| {
            let symbol = match target {
                RelocationTarget::Symbol(place) => symbols[place],
                RelocationTarget::Section(name) => object.section_symbol(added[&name]),
            };
            let (kind, encoding) = (RelocationKind::Absolute, RelocationEncoding::Generic);
            let flags = RelocationFlags::Generic { kind, encoding, size: size * 8 };
            let relocation = object::write::Relocation { offset: offset as u64, symbol, addend, flags };
            object.add_relocation(added[&name], relocation).map_err(|error| error.to_string())
        })
    })
}

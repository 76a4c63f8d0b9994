//! Follows the places of the source through Cranelift, to the offsets of their machine code.

use catnipc_abi::ids::LocationId;
use cranelift_codegen::Context;
use cranelift_codegen::ir::{Block, Function, Inst, SourceLoc};
use cranelift_entity::SecondaryMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::codegen) struct Place {
    /// The source location, which includes the calls that were inlined.
    pub location: LocationId,
    /// An index among the routine's loops.
    pub innermost_loop: Option<usize>,
}

/// The code from `offset` up to the next row. Code with no place, such as the prologue and the side exits, is
/// attributed to the function's definition.
pub(in crate::codegen) struct Row {
    pub offset: u32,
    pub place: Option<Place>,
}

/// The places of a routine that is being written.
#[derive(Default)]
pub(in crate::codegen) struct Places(Vec<Option<Place>>);

impl Places {
    /// Returns the mark for the next instructions, which come from `place`.
    pub fn mark(&mut self, place: Option<Place>) -> SourceLoc {
        if self.0.last() != Some(&place) {
            self.0.push(place);
        }
        SourceLoc::new(self.0.len() as u32 - 1)
    }
}

/// The place and the block in which each instruction was written.
pub(in crate::codegen) struct Origins(SecondaryMap<Inst, Option<(Option<Place>, Block)>>);

impl Origins {
    /// Records the origin of each instruction, and replaces its mark with the instruction's own number.
    pub fn take(func: &mut Function, places: &Places) -> Origins {
        let blocks = func.layout.blocks();
        let insts: Vec<_> =
            blocks.flat_map(|block| func.layout.block_insts(block).map(move |inst| (inst, block))).collect();
        let mut origins = SecondaryMap::new();
        for (inst, block) in insts {
            if let Some(&place) = places.0.get(func.srcloc(inst).bits() as usize) {
                origins[inst] = Some((place, block));
                func.set_srcloc(inst, SourceLoc::new(inst.as_u32()));
            }
        }
        Origins(origins)
    }

    /// Returns the rows of the line table. `context` must have been compiled.
    pub fn rows(&self, context: &Context) -> Vec<Row> {
        let loop_of = |block| context.loop_analysis.innermost_loop(block);
        let mut rows = vec![Row { offset: 0, place: None }];
        let spans = context.compiled_code().into_iter().flat_map(|code| code.buffer.get_srclocs_sorted());
        for span in spans.filter(|span| !span.loc.is_default() && span.start < span.end) {
            let inst = Inst::from_u32(span.loc.bits());
            let Some((place, block)) = self.0[inst] else { continue };
            // A breakpoint on what was moved out of a loop would stop once, before it.
            let has_moved = context.func.layout.inst_block(inst).and_then(loop_of) != loop_of(block);
            if !has_moved && rows.last().is_some_and(|last| last.place != place) {
                rows.push(Row { offset: span.start, place });
            }
        }
        rows
    }
}

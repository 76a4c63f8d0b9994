//! Where a function's code goes: its labels, the code on its edges, and the jumps between them.

use catnipc_compiler::ssa::{Block, Function};
use cranelift_entity::{EntityRef, SecondaryMap};

use super::bytecode::{Address, Bytecode, Instruction, Targets};

/// What stands for an address until [`Layout::finish`]. The first labels are those of the blocks.
pub(super) type Label = u32;

/// The code on an edge that is not taken by falling through.
#[derive(Clone)]
struct Detour {
    label: Label,
    code: Vec<Instruction>,
}

pub(super) struct Layout {
    pub entry: Address,
    addresses: Vec<Address>,
    detours: SecondaryMap<Block, Vec<Detour>>,
}

impl Layout {
    pub fn new(code: &Bytecode, func: &Function) -> Layout {
        Layout { entry: code.next_address(), addresses: vec![0; func.blocks.len()], detours: SecondaryMap::new() }
    }

    /// Returns a label that runs `code` and then `block`.
    pub fn way_to(&mut self, block: Block, code: Vec<Instruction>) -> Label {
        if code.is_empty() {
            return block.as_u32();
        }
        let label = self.addresses.len() as Label;
        self.addresses.push(0);
        self.detours[block].push(Detour { label, code });
        label
    }

    /// Starts a block, after the detours that lead to it, of which the last needs no jump.
    pub fn start(&mut self, code: &mut Bytecode, block: Block) {
        self.place_detours(code, block);
        if matches!(code.instructions[self.entry as usize..], [.., Instruction::Jump(to)] if to == block.as_u32()) {
            code.pop();
        }
        self.addresses[block.index()] = code.next_address();
    }

    fn place_detours(&mut self, code: &mut Bytecode, block: Block) {
        for detour in std::mem::take(&mut self.detours[block]) {
            self.addresses[detour.label as usize] = code.next_address();
            jump(code, detour.code, block);
        }
    }

    /// Places the detours of backward edges, turns labels into addresses, and shortens jumps.
    pub fn finish(mut self, code: &mut Bytecode) {
        self.detours.keys().for_each(|block| self.place_detours(code, block));
        let Bytecode { instructions, unwinding, .. } = code;
        let own = self.entry as usize..instructions.len();
        let address = |label: Label| self.addresses[label as usize];
        for at in own.clone() {
            instructions[at] = redirected(instructions[at], address);
            unwinding[at].handler = unwinding[at].handler.map(address);
        }
        // Backwards, so that a chain of forward jumps is already short when it is followed.
        for at in own.rev() {
            let follow = |to: Address| if let Instruction::Jump(next) = instructions[to as usize] { next } else { to };
            instructions[at] = redirected(instructions[at], follow);
            // An instruction that never continues to the next can stand in place of a jump to it.
            if let Instruction::Jump(to) = instructions[at]
                && let mut target = instructions[to as usize]
                && (target.targets_mut().is_some() || matches!(target, Instruction::Return(_)))
            {
                (instructions[at], unwinding[at]) = (target, unwinding[to as usize]);
            }
        }
    }
}

/// Adds the code of an edge, and its jump.
pub(super) fn jump(code: &mut Bytecode, edge: Vec<Instruction>, to: Block) {
    edge.into_iter().chain([Instruction::Jump(to.as_u32())]).for_each(|instruction| code.push(instruction, None));
}

fn redirected(mut instruction: Instruction, map: impl Fn(u32) -> Address) -> Instruction {
    if let Instruction::Jump(to) = &mut instruction {
        *to = map(*to);
    } else if let Some(targets) = instruction.targets_mut() {
        *targets = Targets { then: map(targets.then), otherwise: map(targets.otherwise) };
    }
    instruction
}

//! Gives each value a register when it is defined, and takes it back after the value's last use.
//!
//! In SSA that is enough, if blocks are visited after those that dominate them. A value prefers the
//! register of the block parameter that it flows to, which makes most copies on edges vanish.

use catnipc_compiler::ssa::{Block, Function, Val};
use cranelift_entity::SecondaryMap;

use super::bytecode::Operand;

/// How many block parameters a value is followed through, in search of a register to prefer.
const HINT_STEPS: usize = 6;

pub(super) struct Registers {
    locations: SecondaryMap<Val, Option<Operand>>,
    flows_to: SecondaryMap<Val, Option<Val>>,
    in_use: RegisterSet,
    /// The number of registers that the function needs so far.
    pub count: u32,
}

impl Registers {
    pub fn new(func: &Function, order: &[Block]) -> Registers {
        let mut flows_to = SecondaryMap::new();
        for edge in order.iter().flat_map(|&block| func.blocks[block].terminator.edges()) {
            edge.args.iter().zip(&func.blocks[edge.to].params).for_each(|(&arg, &param)| flows_to[arg] = Some(param));
        }
        let mut locations = SecondaryMap::new();
        func.params().iter().zip(0..).for_each(|(&param, index)| locations[param] = Some(Operand::register(index)));
        Registers { locations, flows_to, in_use: RegisterSet::default(), count: func.params().len() as u32 }
    }

    pub fn location(&self, value: Val) -> Option<Operand> {
        self.locations[value]
    }

    /// Makes `value` stand for a static.
    pub fn alias(&mut self, value: Val, location: Operand) {
        self.locations[value] = Some(location);
    }

    /// Starts from a point where only `live` hold registers.
    pub fn reset(&mut self, live: impl IntoIterator<Item = Val>) {
        self.in_use.0.clear();
        for value in live {
            if let Some(index) = self.register_of(value) {
                self.in_use.set(index, true);
            }
        }
    }

    pub fn free(&mut self, value: Val) {
        if let Some(index) = self.register_of(value) {
            self.in_use.set(index, false);
        }
    }

    /// Assigns a free register to `value`: one that saves a copy to a block parameter or from `source`, or else the
    /// lowest.
    pub fn define(&mut self, value: Val, source: Option<Val>) -> Operand {
        let destinations = std::iter::successors(self.flows_to[value], |&param| self.flows_to[param]).take(HINT_STEPS);
        let mut wishes = destinations.chain(source).filter_map(|other| self.register_of(other));
        let index = wishes.find(|&index| !self.in_use.contains(index)).unwrap_or_else(|| self.in_use.first_absent());
        self.in_use.set(index, true);
        self.count = self.count.max(index + 1);
        *self.locations[value].insert(Operand::register(index))
    }

    fn register_of(&self, value: Val) -> Option<u32> {
        self.locations[value].and_then(|location| location.offset().try_into().ok())
    }
}

#[derive(Default)]
struct RegisterSet(Vec<u64>);

impl RegisterSet {
    fn contains(&self, index: u32) -> bool {
        self.0.get((index / u64::BITS) as usize).is_some_and(|word| word >> (index % u64::BITS) & 1 != 0)
    }

    fn set(&mut self, index: u32, present: bool) {
        let (at, bit) = ((index / u64::BITS) as usize, 1 << (index % u64::BITS));
        self.0.resize(self.0.len().max(at + 1), 0);
        self.0[at] = if present { self.0[at] | bit } else { self.0[at] & !bit };
    }

    fn first_absent(&self) -> u32 {
        let full = self.0.iter().take_while(|&&word| word == u64::MAX).count();
        full as u32 * u64::BITS + self.0.get(full).map_or(0, |word| word.trailing_ones())
    }
}

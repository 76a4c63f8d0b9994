//! Builds SSA from variables, by the method of Braun and others: a read looks back through the blocks, and makes a
//! block parameter where paths meet. [`crate::opt::scalar::simplify_cfg`] later removes the parameters that have only
//! one value.

use catnipc_abi::ids::{LocationId, ModuleId};
use catnipc_runtime::operations::Operation;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Block, Const, Edge, Function, Inst, Op, Repr, Terminator, Val};

/// A variable that can be assigned many times.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(u32);
entity_impl!(Var, "var");

pub struct Builder {
    pub func: Function,
    /// The block that new instructions go to. After a terminator, it is an unreachable one.
    current: Block,
    /// The block that handles an exception; with `None`, the exception propagates out of the function.
    pub handler: Option<Block>,
    /// The source location given to new instructions.
    pub location: Option<LocationId>,
    reprs: PrimaryMap<Var, Repr>,
    definitions: HashMap<(Block, Var), Val>,
    predecessors: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// Blocks that may gain predecessors after they have been entered.
    is_loop_header: SecondaryMap<Block, bool>,
    /// The variables for which each block has a parameter, after its explicit ones.
    merged: SecondaryMap<Block, Vec<Var>>,
    unresolved: Vec<(Block, Var)>,
    /// Whether a finaliser may be waiting, at the end of what each block has so far.
    may_have_dropped: SecondaryMap<Block, bool>,
}

impl Builder {
    pub fn new(module: ModuleId) -> Builder {
        Builder {
            func: Function::new(module),
            current: Function::ENTRY,
            handler: None,
            location: None,
            reprs: PrimaryMap::new(),
            definitions: HashMap::default(),
            predecessors: SecondaryMap::new(),
            is_loop_header: SecondaryMap::new(),
            merged: SecondaryMap::new(),
            unresolved: Vec::new(),
            may_have_dropped: SecondaryMap::new(),
        }
    }

    /// Makes a block, whose predecessors must all be known by the time it is entered.
    pub fn block(&mut self) -> Block {
        self.func.new_block()
    }

    pub fn loop_header(&mut self) -> Block {
        let block = self.block();
        self.is_loop_header[block] = true;
        block
    }

    pub fn switch_to(&mut self, block: Block) {
        self.current = block;
    }

    pub fn current(&self) -> Block {
        self.current
    }

    pub fn is_reached(&self, block: Block) -> bool {
        block == Function::ENTRY || !self.predecessors[block].is_empty()
    }

    pub fn is_live(&self) -> bool {
        self.is_reached(self.current)
    }

    pub fn constant(&mut self, constant: Const) -> Val {
        self.func.constant(constant)
    }

    pub fn variable(&mut self, repr: Repr) -> Var {
        self.reprs.push(repr)
    }

    pub fn write(&mut self, variable: Var, value: Val) {
        debug_assert_eq!(self.reprs[variable], self.func.repr(value));
        self.definitions.insert((self.current, variable), value);
    }

    /// A boxed variable that has not been written is unset.
    pub fn read(&mut self, variable: Var) -> Val {
        self.read_in(self.current, variable)
    }

    fn read_in(&mut self, start: Block, variable: Var) -> Val {
        let (mut block, mut distance) = (start, 0_usize);
        let mut waypoints = SmallVec::<[Block; 4]>::new();
        let value = loop {
            if let Some(&value) = self.definitions.get(&(block, variable)) {
                break value;
            }
            // Remembering the answer at doubling distances keeps both time and space near linear.
            if distance.is_power_of_two() {
                waypoints.push(block);
            }
            match self.predecessors[block][..] {
                [] => break self.undefined(self.reprs[variable]),
                [only] if !self.is_loop_header[block] => (block, distance) = (only, distance + 1),
                _ => {
                    self.merged[block].push(variable);
                    self.unresolved.push((block, variable));
                    waypoints.push(block);
                    break self.func.add_param(block, self.reprs[variable]);
                }
            }
        };
        self.definitions.extend(waypoints.into_iter().map(|block| ((block, variable), value)));
        value
    }

    /// Returns a placeholder for a path on which the variable is never used.
    pub fn undefined(&mut self, repr: Repr) -> Val {
        self.constant(match repr {
            Repr::Boxed => Const::UNSET,
            Repr::Int => Const::Int(0),
            Repr::Float => Const::Float(0),
            Repr::Bool => Const::Bool(false),
        })
    }

    /// Adds an instruction. If it can raise and there is a handler, the block ends with it.
    pub fn append(&mut self, inst: Inst) {
        let handler = self.handler.filter(|_| inst.op.effects().raises);
        if handler.is_some() && self.func.blocks[self.current].insts.iter().any(|inst| inst.op.effects().raises) {
            let next = self.block();
            self.continue_at(next);
        }
        self.func.blocks[self.current].insts.push(Inst { location: self.location, ..inst });
        if let Some(handler) = handler {
            let ok = self.block();
            self.terminate(Terminator::Try { ok: ok.into(), raised: handler.into() });
            self.switch_to(ok);
        }
    }

    /// Adds an instruction other than a direct call. Returns its result, or the constant `None` if it has none.
    pub fn emit(&mut self, op: impl Into<Op>, args: &[Val]) -> Val {
        let op = op.into();
        let result = op.result(|_| Repr::Boxed).map(|repr| self.func.new_value(repr));
        self.append(Inst::new(op, args, result));
        result.unwrap_or_else(|| self.constant(Const::NONE))
    }

    /// Notes that the code here may drop a value that has a finaliser.
    pub fn note_drop(&mut self) {
        self.may_have_dropped[self.current] = true;
    }

    /// Adds a `Finalize`, if some path from the last one has noted a drop. A loop must call it before it goes round.
    pub fn finalize_dropped(&mut self) -> bool {
        let is_needed = std::mem::take(&mut self.may_have_dropped[self.current]);
        if is_needed {
            self.emit(Op::runtime(Operation::Finalize), &[]);
        }
        is_needed
    }

    /// Ends the current block. Its edges have no arguments: variables carry the values.
    pub fn terminate(&mut self, terminator: Terminator) {
        if self.is_live() {
            for edge in terminator.edges() {
                self.predecessors[edge.to].push(self.current);
                self.may_have_dropped[edge.to] |= self.may_have_dropped[self.current];
            }
            self.func.blocks[self.current].terminator = terminator;
        }
        self.current = self.block();
    }

    pub fn jump(&mut self, to: Block) {
        self.terminate(Terminator::Jump(to.into()));
    }

    /// Jumps to `block`, and makes it the current block.
    pub fn continue_at(&mut self, block: Block) {
        self.jump(block);
        self.switch_to(block);
    }

    pub fn branch(&mut self, condition: Val, then: Block, otherwise: Block) {
        self.terminate(Terminator::Branch { condition, then: then.into(), otherwise: otherwise.into() });
    }

    /// Branches to `elsewhere` if `condition` equals `when`, and otherwise continues in a new block.
    pub fn branch_if(&mut self, condition: Val, when: bool, elsewhere: Block) {
        let next = self.block();
        let (then, otherwise) = if when { (elsewhere, next) } else { (next, elsewhere) };
        self.branch(condition, then, otherwise);
        self.switch_to(next);
    }

    pub fn finish(mut self) -> Function {
        while let Some((block, variable)) = self.unresolved.pop() {
            for at in 0..self.predecessors[block].len() {
                self.read_in(self.predecessors[block][at], variable);
            }
        }
        for block in self.func.blocks.keys() {
            let mut terminator = std::mem::take(&mut self.func.blocks[block].terminator);
            for Edge { to, args } in terminator.edges_mut() {
                args.extend((0..self.merged[*to].len()).map(|at| self.read_in(block, self.merged[*to][at])));
            }
            self.func.blocks[block].terminator = terminator;
        }
        self.func
    }
}

//! From SSA to bytecode: one pass over each function, which also gives out the registers.

use catnipc_runtime::operations::Operation;
use catnipc_runtime::operator::{BinaryOp, CompareOp, UnaryOp};
use cranelift_entity::SecondaryMap;
use foldhash::HashSet;
use smallvec::SmallVec;

use super::bytecode::{Address, Bytecode, Instruction, Operand, Operands, Pair, Routine, Static, Targets};
use super::moves::{self, Move};
use super::registers::Registers;
use crate::analysis::flow::Flow;
use crate::analysis::liveness::{LiveSet, Liveness};
use crate::ssa::{Block, Const, Edge, Function, Inst, Op, Program, Replacements, Repr, Terminator, Val};

/// Whether each argument of an instruction is the last use of its value.
type LastUses = SmallVec<[bool; 8]>;

/// The most operands that an instruction without a list stages, when its shortcut does not apply.
const FIXED_OPERANDS: u32 = 3;

pub(super) fn program(program: &Program) -> Bytecode {
    let mut code = Bytecode::default();
    for func in program.functions.values() {
        let routine = function(&mut code, &without_aliases(func.clone()));
        code.routines.push(routine);
    }
    code
}

/// Removes the instructions that give their argument as it is, since the VM boxes everything.
fn without_aliases(mut func: Function) -> Function {
    let mut replacements = Replacements::default();
    for block in func.blocks.values_mut() {
        for alias in block.insts.extract_if(.., |inst| matches!(inst.op, Op::Present | Op::Box)) {
            alias.result.into_iter().for_each(|result| replacements.insert(result, alias.args[0]));
        }
    }
    func.replace_uses(&replacements);
    func
}

fn function(code: &mut Bytecode, func: &Function) -> Routine {
    let flow = Flow::of(func);
    let entry = code.next_address();
    let mut used = SecondaryMap::new();
    for data in flow.order.iter().map(|&block| &func.blocks[block]) {
        let arguments = data.insts.iter().flat_map(|inst| inst.args.iter().copied());
        arguments.chain(data.terminator.uses()).for_each(|value| used[value] = true);
    }
    let mut translator = Translator {
        code,
        func,
        used,
        liveness: &Liveness::of(func, &flow),
        registers: Registers::new(func, &flow.order),
        starts: SecondaryMap::new(),
        jumps: Vec::new(),
        staged: FIXED_OPERANDS,
    };
    flow.order.iter().for_each(|&block| translator.block(block));
    translator.link(entry);
    let Translator { registers, staged, used, .. } = translator;
    let uses_closure = used[func.params()[0]];
    Routine {
        entry,
        params: func.params().len() as u32,
        registers: registers.count,
        reach: registers.count + staged,
        uses_closure,
    }
}

struct Translator<'a> {
    code: &'a mut Bytecode,
    func: &'a Function,
    used: SecondaryMap<Val, bool>,
    liveness: &'a Liveness,
    registers: Registers,
    starts: SecondaryMap<Block, Address>,
    /// The jumps whose targets are not yet filled in.
    jumps: Vec<(Address, Block)>,
    /// The most values that are put above the registers at once.
    staged: u32,
}

impl Translator<'_> {
    fn block(&mut self, block: Block) {
        let data = &self.func.blocks[block];
        // A jump to the next instruction is dropped.
        if self.jumps.pop_if(|&mut (at, to)| to == block && at + 1 == self.code.next_address()).is_some() {
            self.code.pop();
        }
        self.starts[block] = self.code.next_address();

        let at_end = self.liveness.before_terminator(self.func, block);
        let mut live = at_end.clone();
        let lifetimes: Vec<(bool, LastUses)> = (data.insts.iter().rev())
            .map(|inst| (inst.result.is_some_and(|result| live.remove(&result)), self.last_uses(&inst.args, &mut live)))
            .collect();
        if block == Function::ENTRY {
            self.release(data.params[1..].iter().copied().filter(|param| !live.contains(param)));
        }
        self.registers.reset(live);
        let mut last_address = None;
        for (inst, (is_used, last_uses)) in data.insts.iter().zip(lifetimes.into_iter().rev()) {
            let address = self.code.next_address();
            self.inst(inst, is_used, &last_uses);
            last_address = Some(address).filter(|&address| address < self.code.next_address());
        }
        self.terminator(block, &at_end, last_address);
    }

    /// Steps `live` back over a use of `values`. Of several uses of one value, the rightmost is the last.
    fn last_uses(&self, values: &[Val], live: &mut LiveSet) -> LastUses {
        let is_last = |&value: &Val| self.func.as_constant(value).is_none() && live.insert(value);
        let mut marks: LastUses = values.iter().rev().map(is_last).collect();
        marks.reverse();
        marks
    }

    fn operand(&mut self, value: Val) -> Operand {
        match self.func.as_constant(value) {
            Some(constant) => self.code.add_static(Static::Constant(constant)),
            None => self.registers.home(value).expect("a definition comes before its uses"),
        }
    }

    /// The operands for `values`. The registers of those that end here become free.
    fn operands(&mut self, values: &[Val], last_uses: &[bool]) -> SmallVec<[Operand; 4]> {
        let read = |(&value, &is_last): (&Val, &bool)| match is_last {
            true => {
                self.registers.free(value);
                self.operand(value).last()
            }
            false => self.operand(value),
        };
        values.iter().zip(last_uses).map(read).collect()
    }

    fn stage(&mut self, operands: &[Operand]) -> Operands {
        self.staged = self.staged.max(operands.len() as u32);
        self.code.add_list(operands.iter().copied())
    }

    /// Releases those of `values` that may hold an object.
    fn release(&mut self, values: impl Iterator<Item = Val>) {
        let boxed = values.filter(|&value| self.func.repr(value) == Repr::Boxed);
        let operands: Vec<Operand> = boxed.filter_map(|value| self.registers.home(value)).map(Operand::last).collect();
        self.release_operands(&operands);
    }

    fn release_operands(&mut self, operands: &[Operand]) {
        let list = self.code.add_list(operands.iter().copied().filter(|operand| operand.is_last()));
        if list.start < list.end {
            self.code.push(Instruction::Release(list), None);
        }
    }

    fn inst(&mut self, inst: &Inst, is_used: bool, last_uses: &[bool]) {
        use Instruction as I;
        let operands = self.operands(&inst.args, last_uses);
        if !is_used && !inst.op.effects().is_observable() {
            return self.release_operands(&operands);
        }
        let result = match (inst.op, inst.result.filter(|_| is_used)) {
            (Op::FixedGlobal(global), Some(value)) => {
                return self.registers.alias(value, self.code.add_static(Static::Global(global)));
            }
            (_, Some(value)) => self.registers.define(value, None),
            (_, None) => Operand::register(0).last(),
        };
        let instruction = match inst.op {
            Op::Runtime(operation, immediate) => self.operation(operation, immediate, result, &operands),
            Op::CallKnown(function) => {
                I::CallKnown { is_tail: false, function, result, operands: self.stage(&operands) }
            }
            Op::LoadGlobal(global) => I::Move { result, from: self.code.add_static(Static::Global(global)) },
            Op::StoreGlobal(global) => {
                I::StoreGlobal { global: self.code.add_static(Static::Global(global)), from: operands[0] }
            }
            Op::Not => I::Truth { negated: true, result, operand: operands[0] },
            Op::NextTurn => {
                let right = self.code.add_static(Static::Constant(Const::Int(1)));
                I::Add { result, operands: Pair { left: operands[0], right } }
            }
            Op::NewInstance(class) => I::NewInstance { class, result, fields: self.stage(&operands) },
            Op::HasClass(class) => I::HasClass { class, result, operand: operands[0] },
            Op::IsClosureOf(function) => I::IsClosureOf { function, result, operand: operands[0] },
            Op::FixedGlobal(_) | Op::Present | Op::Box => unreachable!("an alias needs no instruction"),
            Op::Machine(_) => unreachable!("the VM runs before specialisation"),
        };
        self.code.push(instruction, inst.site);
    }

    fn operation(&mut self, operation: Operation, immediate: u32, result: Operand, all: &[Operand]) -> Instruction {
        use {Instruction as I, Operation as O};
        let pair = || Pair { left: all[0], right: all[1] };
        // Only the general instructions can discard a result.
        match (operation, !result.is_last()) {
            (O::Call, _) => I::Call { is_tail: false, shape: immediate, result, operands: self.stage(all) },
            (O::SetItem, _) => I::SetItem { operands: pair(), item: all[2] },
            (O::SetCell, _) => I::SetCell { cell: immediate, operands: pair() },
            (O::Binary | O::BinaryInPlace, true) => match BinaryOp::ALL[immediate as usize] {
                BinaryOp::Add => I::Add { result, operands: pair() },
                BinaryOp::Sub => I::Subtract { result, operands: pair() },
                BinaryOp::Mul => I::Multiply { result, operands: pair() },
                op => I::Binary { op, result, operands: pair() },
            },
            (O::Compare, true) => I::Compare { op: CompareOp::ALL[immediate as usize], result, operands: pair() },
            (O::Same, true) => I::Same { result, operands: pair() },
            (O::Truth, true) => I::Truth { negated: false, result, operand: all[0] },
            (O::Unary, true) if immediate == UnaryOp::Not as u32 => I::Truth { negated: true, result, operand: all[0] },
            (O::GetItem, true) => I::GetItem { result, operands: pair() },
            (O::LoopItem, true) => I::LoopItem { result, operands: pair() },
            (O::GetCell, true) => I::GetCell { cell: immediate, result, closure: all[0] },
            _ if let &[operand] = all => I::Apply { operation, immediate, result, operand },
            _ => I::Operate { operation, immediate, result, operands: self.stage(all) },
        }
    }

    /// `last_address` is that of the code for the block's last instruction, if it has any.
    fn terminator(&mut self, block: Block, live: &LiveSet, last_address: Option<Address>) {
        let data = &self.func.blocks[block];
        let edges = data.terminator.edges();
        let mut onward: LiveSet = edges.flat_map(|edge| self.liveness.along(self.func, edge)).collect();
        let last_uses = self.last_uses(data.terminator.operands(), &mut onward);
        let operands = self.operands(data.terminator.operands(), &last_uses);
        let result = Operand::register(0);
        match &data.terminator {
            Terminator::Jump(edge) => self.edge(edge, live.iter().copied()),
            Terminator::Branch { condition, then, otherwise } => {
                let (at, negated) = self.branch(operands[0], self.starts[block]);
                let [then, otherwise] = [then, otherwise].map(|edge| {
                    let start = self.code.next_address();
                    self.edge(edge, live.iter().copied().filter(|value| !last_uses[0] || value != condition));
                    start
                });
                let targets =
                    if negated { Targets { then: otherwise, otherwise: then } } else { Targets { then, otherwise } };
                *self.code.instructions[at as usize].targets_mut().expect("it is a branch") = targets;
            }
            Terminator::Try { ok, raised } => {
                self.edge(ok, live.iter().copied());
                let handler = self.code.next_address();
                let undefined = data.insts.last().and_then(|inst| inst.result);
                self.edge(raised, live.iter().copied().filter(|&value| Some(value) != undefined));
                last_address.into_iter().for_each(|at| self.code.unwinding[at as usize].handler = Some(handler));
            }
            Terminator::Return(_) => self.code.push(Instruction::Return(operands[0]), None),
            &Terminator::TailCall { callee: function, .. } => {
                let operands = self.stage(&operands);
                self.code.push(Instruction::CallKnown { is_tail: true, function, result, operands }, None);
            }
            &Terminator::TailCallValue { shape, site, .. } => {
                let operands = self.stage(&operands);
                self.code.push(Instruction::Call { is_tail: true, shape, result, operands }, site);
                self.code.push(Instruction::Return(result.last()), None);
            }
            Terminator::Unreachable => self.code.push(Instruction::Unreachable, None),
        }
    }

    /// Adds a branch on `condition`, which absorbs the tests since `floor` that serve it alone. Gives
    /// its address, and whether its targets must be swapped.
    fn branch(&mut self, mut condition: Operand, floor: Address) -> (Address, bool) {
        let targets = Targets { then: 0, otherwise: 0 };
        let mut swapped = false;
        let (branch, site) = loop {
            let serves = |result: Operand| result.last() == condition;
            match self.code.instructions[floor as usize..].last().copied() {
                Some(Instruction::Truth { negated, result, operand }) if serves(result) => {
                    self.code.pop();
                    (condition, swapped) = (operand, swapped != negated);
                }
                Some(Instruction::Same { result, operands }) if serves(result) => {
                    break (Instruction::BranchSame { operands, targets }, self.code.pop());
                }
                Some(Instruction::Compare { op, result, operands }) if serves(result) => {
                    break (Instruction::BranchCompare { op, operands, targets }, self.code.pop());
                }
                _ => break (Instruction::BranchTruth { operand: condition, targets }, None),
            }
        };
        self.code.push(branch, site);
        (self.code.next_address() - 1, swapped)
    }

    /// Releases what is `held` and not needed along the edge, passes the arguments, and jumps.
    fn edge(&mut self, edge: &Edge, held: impl Iterator<Item = Val>) {
        let (params, live_in) = (&self.func.blocks[edge.to].params, &self.liveness.live_in[edge.to]);
        let passed: Vec<(Val, Val)> = std::iter::zip(params, &edge.args)
            .filter(|(param, _)| self.used[**param])
            .map(|(&param, &arg)| (param, arg))
            .collect();
        let stays = |value: &Val| live_in.binary_search(value).is_ok();
        let args: HashSet<Val> = passed.iter().map(|&(_, arg)| arg).collect();
        self.release(held.filter(|value| !stays(value) && !args.contains(value)));

        if passed.first().is_some_and(|&(param, _)| self.registers.home(param).is_none()) {
            self.registers.reset(live_in.iter().copied());
            passed.iter().for_each(|&(param, arg)| _ = self.registers.define(param, Some(arg)));
        }
        let moves: Vec<Move> =
            passed.iter().map(|&(param, arg)| Move { to: self.operand(param), from: self.operand(arg) }).collect();
        let survivors: HashSet<Operand> =
            args.into_iter().filter(stays).filter_map(|arg| self.registers.home(arg)).collect();
        let spare = Operand::register(self.registers.count);
        for Move { to, from } in moves::in_order(&moves, spare, |source| survivors.contains(&source)) {
            self.code.push(Instruction::Move { result: to, from }, None);
        }
        self.jumps.push((self.code.next_address(), edge.to));
        self.code.push(Instruction::Jump(0), None);
    }

    /// Fills in the jumps, and shortens the ways that lead through them.
    fn link(&mut self, entry: Address) {
        let Bytecode { instructions, unwinding, .. } = &mut *self.code;
        self.jumps.iter().for_each(|&(at, to)| instructions[at as usize] = Instruction::Jump(self.starts[to]));
        // Backwards, so that a chain of forward jumps is already short when it is followed.
        for at in (entry as usize..instructions.len()).rev() {
            let follow = |to: Address| if let Instruction::Jump(next) = instructions[to as usize] { next } else { to };
            let mut instruction = instructions[at];
            if let Instruction::Jump(to) = instruction {
                let to = follow(to);
                instruction = Instruction::Jump(to);
                let mut target = instructions[to as usize];
                // An instruction that never goes on to the next can stand in place of a jump to it.
                if target.targets_mut().is_some() || matches!(target, Instruction::Return(_)) {
                    (instruction, unwinding[at]) = (target, unwinding[to as usize]);
                }
            }
            if let Some(targets) = instruction.targets_mut() {
                *targets = Targets { then: follow(targets.then), otherwise: follow(targets.otherwise) };
            }
            instructions[at] = instruction;
        }
    }
}

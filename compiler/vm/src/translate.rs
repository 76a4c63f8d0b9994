//! From SSA to bytecode: one pass over each function, which also gives out the registers.

use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::{BinaryOp, UnaryOp};
use catnipc_compiler::opt::growth;
use catnipc_compiler::ssa::flow::Flow;
use catnipc_compiler::ssa::liveness::{LiveSet, Liveness};
use catnipc_compiler::ssa::{
    Block, Const, Edge, Function, Inst, Op, Program, Replacements, Repr, Terminator, Val, Vals,
};
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;
use foldhash::HashSet;
use smallvec::SmallVec;

use super::bytecode::{Address, Bytecode, Instruction, Operand, Operands, Pair, Routine, Static, Targets};
use super::layout::{self, Label, Layout};
use super::moves::{self, Move};
use super::registers::Registers;

/// Whether each argument of an instruction is the last use of its value.
type LastUses = SmallVec<[bool; 8]>;

/// The most operands that an instruction without a list stages, when its shortcut does not apply.
const FIXED_OPERANDS: u32 = 3;

pub(super) fn program(program: &Program) -> Bytecode {
    let mut code = Bytecode::default();
    for (id, func) in &program.functions {
        let mut func = without_aliases(func.clone());
        growth::on_proved_types(&mut func, id, &program.tables);
        let routine = function(&mut code, &func);
        code.routines.push(routine);
    }
    code
}

/// Removes the instructions that give their argument as it is, since the VM boxes everything.
fn without_aliases(mut func: Function) -> Function {
    let mut replacements = Replacements::default();
    for block in func.blocks.values_mut() {
        for alias in block.insts.extract_if(.., |inst| matches!(inst.op, Op::Present | Op::Box)) {
            if let Some(result) = alias.result {
                replacements.insert(result, alias.args[0]);
            }
        }
    }
    func.replace_uses(&replacements);
    func
}

fn function(code: &mut Bytecode, func: &Function) -> Routine {
    let flow = Flow::of(func);
    let layout = Layout::new(code, func);
    let entry = layout.entry;
    code.push(Instruction::Poll, None);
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
        layout,
        staged: FIXED_OPERANDS,
    };
    flow.order.iter().for_each(|&block| translator.block(block));
    let Translator { registers, staged, used, layout, .. } = translator;
    layout.finish(code);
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
    layout: Layout,
    /// The most values that are put above the registers at once.
    staged: u32,
}

impl Translator<'_> {
    fn block(&mut self, block: Block) {
        let data = &self.func.blocks[block];
        self.layout.start(self.code, block);

        let at_end = self.liveness.before_terminator(self.func, block);
        let mut live = at_end.clone();
        let lifetimes: Vec<(bool, LastUses)> = (data.insts.iter().rev())
            .map(|inst| (inst.result.is_some_and(|result| live.remove(&result)), self.last_uses(&inst.args, &mut live)))
            .collect();
        if block == Function::ENTRY {
            let unused = self.release(data.params[1..].iter().copied().filter(|param| !live.contains(param)));
            if let Some(release) = unused {
                self.code.push(release, None);
            }
        }
        self.registers.reset(live);
        let (start, mut last_address) = (self.code.next_address(), None);
        for (at, (inst, (is_used, last_uses))) in data.insts.iter().zip(lifetimes.into_iter().rev()).enumerate() {
            let address = self.code.next_address();
            let ok = match &data.terminator {
                Terminator::Try { ok, .. } if at + 1 == data.insts.len() => Some(ok),
                _ => None,
            };
            let holders = self.holders(inst, &last_uses, ok, &at_end);
            self.inst(inst, is_used, &last_uses, &holders);
            last_address = Some(address).filter(|&address| address < self.code.next_address());
        }
        self.terminator(block, &at_end, start, last_address);
    }

    /// The [`growth::holders`] of `inst`. If it has a handler, `ok` is its normal edge, and `at_end` is live after it.
    fn holders(&self, inst: &Inst, last_uses: &[bool], ok: Option<&Edge>, at_end: &LiveSet) -> Vals {
        let owns = |value| self.registers.location(value).is_some_and(|location| !location.is_static());
        growth::holders(inst, owns, || {
            let mut ending = Vec::from_iter(inst.args.iter().zip(last_uses).filter(|it| *it.1).map(|it| *it.0));
            if let Some(ok) = ok {
                ending.extend(at_end.difference(&self.liveness.along(self.func, ok).collect()));
            }
            ending.retain(|&value| owns(value) && Some(value) != inst.result);
            ending
        })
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
            None => self.registers.location(value).expect("a definition comes before its uses"),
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
    fn release(&mut self, values: impl Iterator<Item = Val>) -> Option<Instruction> {
        let boxed = values.filter(|&value| self.func.repr(value) == Repr::Boxed);
        let operands: Vec<Operand> =
            boxed.filter_map(|value| self.registers.location(value)).map(Operand::last).collect();
        self.release_operands(&operands)
    }

    fn release_operands(&mut self, operands: &[Operand]) -> Option<Instruction> {
        let list = self.code.add_list(operands.iter().copied().filter(|operand| operand.is_last()));
        (list.start < list.end).then_some(Instruction::Release(list))
    }

    fn inst(&mut self, inst: &Inst, is_used: bool, last_uses: &[bool], holders: &[Val]) {
        use Instruction as I;
        let operands = self.operands(&inst.args, last_uses);
        if !is_used && !inst.op.effects().is_observable() || inst.op == Op::runtime(Operation::Keep) {
            if let Some(release) = self.release_operands(&operands) {
                self.code.push(release, None);
            }
            return;
        }
        let result = match (inst.op, inst.result.filter(|_| is_used)) {
            (Op::FixedGlobal(global), Some(value)) => {
                return self.registers.alias(value, self.code.add_static(Static::Global(global)));
            }
            (_, Some(value)) => self.registers.define(value, None),
            (_, None) => Operand::register(0).last(),
        };
        let instruction = match inst.op {
            Op::Runtime(Operation::Grow, growth) => {
                let holders = Vec::from_iter(holders.iter().map(|&holder| self.operand(holder)));
                let operands = self.code.add_list(operands.into_iter().chain(holders));
                I::Grow { growth: growth.encode(), result, operands }
            }
            Op::Runtime(operation, immediate) => self.operation(operation, immediate, result, &operands),
            Op::CallKnown(function) => {
                I::CallKnown { is_tail: false, function, result, operands: self.stage(&operands) }
            }
            Op::LoadGlobal(global) => I::Move { result, from: self.code.add_static(Static::Global(global)) },
            Op::StoreGlobal(global) => {
                I::StoreGlobal { global: self.code.add_static(Static::Global(global)), from: operands[0] }
            }
            Op::Not => I::Truth { negated: true, result, operand: operands[0] },
            Op::NextIteration => {
                let right = self.code.add_static(Static::Constant(Const::Int(1)));
                I::Add { result, operands: Pair { left: operands[0], right } }
            }
            Op::NewInstance(type_id) => I::NewInstance { type_id, result, fields: self.stage(&operands) },
            Op::HasTypeId(type_id) => I::HasTypeId { type_id, result, operand: operands[0] },
            Op::IsClosureOf(function) => I::IsClosureOf { function, result, operand: operands[0] },
            Op::FixedGlobal(_) | Op::Present | Op::Box => unreachable!("an alias needs no instruction"),
            Op::Machine(_) => unreachable!("the VM runs before specialisation"),
        };
        self.code.push(instruction, inst.location);
    }

    fn operation(
        &mut self,
        operation: Operation,
        immediate: Immediate,
        result: Operand,
        all: &[Operand],
    ) -> Instruction {
        use {Instruction as I, Operation as O};
        let pair = || Pair { left: all[0], right: all[1] };
        // Only the general instructions can discard a result, so the others need a used one.
        match (operation, !result.is_last()) {
            (O::Call, _) if let Immediate::Shape(shape) = immediate => {
                I::Call { is_tail: false, shape, result, operands: self.stage(all) }
            }
            (O::CallMethod, _) if let Immediate::Shape(shape) = immediate => {
                let place = self.code.add_static(Static::Constant(Const::NONE));
                I::CallMethod { shape, result, operands: self.stage(&[&[place], all].concat()) }
            }
            (O::Poll | O::Finalize, _) => I::Poll,
            (O::SetItem, _) => I::SetItem { operands: pair(), item: all[2] },
            (O::SetCapture, _) if let Immediate::Number(capture) = immediate => {
                I::SetCapture { capture, operands: pair() }
            }
            (O::Binary | O::BinaryInPlace, true) if let Immediate::Binary(op) = immediate => match op {
                BinaryOp::Add => I::Add { result, operands: pair() },
                BinaryOp::Sub => I::Subtract { result, operands: pair() },
                BinaryOp::Mul => I::Multiply { result, operands: pair() },
                op => I::Binary { op, result, operands: pair() },
            },
            (O::Compare, true) if let Immediate::Compare(op) = immediate => I::Compare { op, result, operands: pair() },
            (O::Same, true) => I::Same { result, operands: pair() },
            (O::Truth, true) => I::Truth { negated: false, result, operand: all[0] },
            (O::Unary, true) if immediate == UnaryOp::Not.into() => I::Truth { negated: true, result, operand: all[0] },
            (O::GetItem, true) => I::GetItem { result, operands: pair() },
            (O::LoopItem, true) => I::LoopItem { result, operands: pair() },
            (O::GetCapture, true) if let Immediate::Number(capture) = immediate => {
                I::GetCapture { capture, result, closure: all[0] }
            }
            _ if let &[operand] = all => I::Apply { operation, immediate: immediate.encode(), result, operand },
            _ => I::Operate { operation, immediate: immediate.encode(), result, operands: self.stage(all) },
        }
    }

    /// The block's code begins at `start`; that of its last instruction, if any, is at `last_address`.
    fn terminator(&mut self, block: Block, live: &LiveSet, start: Address, last_address: Option<Address>) {
        let data = &self.func.blocks[block];
        let edges = data.terminator.edges();
        let mut onward: LiveSet = edges.flat_map(|edge| self.liveness.along(self.func, edge)).collect();
        let last_uses = self.last_uses(data.terminator.operands(), &mut onward);
        let operands = self.operands(data.terminator.operands(), &last_uses);
        let result = Operand::register(0);
        match &data.terminator {
            Terminator::Jump(edge) => self.jump(edge, live),
            Terminator::Branch { condition, then, otherwise } => {
                let released = last_uses[0].then_some(*condition);
                let [then, otherwise] = [then, otherwise].map(|edge| self.way(edge, live, released));
                self.branch(operands[0], Targets { then, otherwise }, start);
            }
            Terminator::Try { ok, raised } => {
                self.jump(ok, live);
                let handler = self.way(raised, live, data.insts.last().and_then(|inst| inst.result));
                if let Some(at) = last_address {
                    self.code.unwinding[at as usize].handler = Some(handler);
                }
            }
            Terminator::Return(_) => self.code.push(Instruction::Return(operands[0]), None),
            &Terminator::TailCall { callee: function, .. } => {
                let operands = self.stage(&operands);
                self.code.push(Instruction::CallKnown { is_tail: true, function, result, operands }, None);
            }
            &Terminator::TailCallValue { shape, location, .. } => {
                let operands = self.stage(&operands);
                self.code.push(Instruction::Call { is_tail: true, shape, result, operands }, location);
                self.code.push(Instruction::Return(result.last()), None);
            }
            Terminator::Unreachable => self.code.push(Instruction::Unreachable, None),
        }
    }

    /// Adds a branch on `condition`, which absorbs the tests since `start` that serve it alone.
    fn branch(&mut self, mut condition: Operand, mut targets: Targets, start: Address) {
        let (branch, location) = loop {
            let serves = |result: Operand| result.last() == condition;
            match self.code.instructions[start as usize..].last().copied() {
                Some(Instruction::Truth { negated, result, operand }) if serves(result) => {
                    self.code.pop();
                    condition = operand;
                    if negated {
                        std::mem::swap(&mut targets.then, &mut targets.otherwise);
                    }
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
        self.code.push(branch, location);
    }

    fn jump(&mut self, edge: &Edge, live: &LiveSet) {
        let code = self.edge(edge, live.iter().copied());
        layout::jump(self.code, code, edge.to);
    }

    /// The label for taking an edge when the registers hold what is `live`, apart from `absent`.
    fn way(&mut self, edge: &Edge, live: &LiveSet, absent: Option<Val>) -> Label {
        let code = self.edge(edge, live.iter().copied().filter(|&value| Some(value) != absent));
        self.layout.way_to(edge.to, code)
    }

    /// The code that releases what is `held` and not needed along an edge, and passes its arguments.
    fn edge(&mut self, edge: &Edge, held: impl Iterator<Item = Val>) -> Vec<Instruction> {
        let (params, live_in) = (&self.func.blocks[edge.to].params, &self.liveness.live_in[edge.to]);
        let passed: Vec<(Val, Val)> = std::iter::zip(params, &edge.args)
            .filter(|(param, _)| self.used[**param])
            .map(|(&param, &arg)| (param, arg))
            .collect();
        let stays = |value: &Val| live_in.binary_search(value).is_ok();
        let args: HashSet<Val> = passed.iter().map(|&(_, arg)| arg).collect();
        let release = self.release(held.filter(|value| !stays(value) && !args.contains(value)));

        if passed.first().is_some_and(|&(param, _)| self.registers.location(param).is_none()) {
            self.registers.reset(live_in.iter().copied());
            passed.iter().for_each(|&(param, arg)| _ = self.registers.define(param, Some(arg)));
        }
        let moves: Vec<Move> =
            passed.iter().map(|&(param, arg)| Move { to: self.operand(param), from: self.operand(arg) }).collect();
        let survivors: HashSet<Operand> =
            args.into_iter().filter(stays).filter_map(|arg| self.registers.location(arg)).collect();
        let spare = Operand::register(self.registers.count);
        let moves = moves::in_order(&moves, spare, |source| survivors.contains(&source));
        release
            .into_iter()
            .chain(moves.into_iter().map(|Move { to, from }| Instruction::Move { result: to, from }))
            .collect()
    }
}

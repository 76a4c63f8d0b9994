//! Sparse conditional constant propagation, by the method of Wegman and Zadeck.
//!
//! Each value starts unreached, and can only fall: to one constant, then to varying. An edge is followed only once
//! control is shown to take it, so a handler that nothing raises to spoils no constant. A value falls at most twice,
//! which makes the pass linear. Proved types decide some tests whose operands vary.
//!
//! ```text
//! x = 2; if x > 1 { y = x * 3 } else { y = f() }; y + 1   becomes   7
//! ```

use catnipc_abi::immediate::Immediate;
use catnipc_abi::value_type::Type;
use catnipc_runtime::Value;
use catnipc_runtime::operations::Operation;
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use crate::analysis::types::{self, Types};
use crate::opt::Context;
use crate::opt::scalar::fold;
use crate::ssa::{Block, Const, Function, Inst, Op, Replacements, Repr, Tables, Terminator, Val};

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let types = context.types(func);
    let mut solver = Solver::new(func, &types, context.tables);
    solver.solve();
    let Solver { facts, reached, .. } = solver;

    let (mut replacements, mut rewrites) = (Replacements::default(), 0);
    // The unboxed bool behind each boxed one.
    let mut behind_box = SecondaryMap::<Val, Option<Val>>::new();
    for block in reached {
        for param in func.blocks[block].params.clone() {
            if let Fact::Constant(constant) = facts[param] {
                replacements.insert(param, func.constant(constant));
                rewrites += 1;
            }
        }
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        insts.retain(|inst| {
            let Some(result) = inst.result else { return true };
            let replacement = match (facts[result], inst.op, &inst.args[..]) {
                (Fact::Constant(constant), ..) => Some(func.constant(constant)),
                (_, Op::Box, &[unboxed]) if func.repr(unboxed) == Repr::Bool => {
                    behind_box[result] = Some(unboxed);
                    None
                }
                (_, Op::Runtime(Operation::Truth | Operation::TryTruth, _), &[boxed]) => {
                    behind_box[replacements.get(boxed)]
                }
                _ => copied_by(inst, &types, context.tables),
            };
            if let Some(replacement) = replacement {
                replacements.insert(result, replacement);
            }
            rewrites += usize::from(replacement.is_some());
            replacement.is_none()
        });
        func.blocks[block].insts = insts;
    }
    func.replace_uses(&replacements);
    rewrites
}

/// The operand that an instruction gives back as it is, because its type already passes the test.
fn copied_by(inst: &Inst, types: &Types, tables: &Tables) -> Option<Val> {
    let passes = match inst.op {
        Op::Present => Type::ANY,
        Op::Runtime(Operation::RangeBound, _) => Type::INT,
        Op::Runtime(Operation::CheckValue, Immediate::Check(check)) => {
            Type::accepted_by(&tables.metadata.checks[check].annotation)
        }
        _ => return None,
    };
    Some(inst.args[0]).filter(|&operand| types.get(operand).is(passes))
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Fact {
    #[default]
    Unreached,
    Constant(Const),
    Varying,
}

/// What must be looked at again when a value falls.
#[derive(Clone, Copy)]
enum User {
    Inst(Block, usize),
    Terminator(Block),
    Param(Val),
}

struct Solver<'a> {
    func: &'a Function,
    types: &'a Types,
    tables: &'a mut Tables,
    facts: SecondaryMap<Val, Fact>,
    /// The users of each value, in the code that has been reached.
    users: SecondaryMap<Val, SmallVec<[User; 2]>>,
    /// The reached blocks, each after those that dominate it.
    reached: Vec<Block>,
    is_reached: EntitySet<Block>,
    is_taken: SecondaryMap<Block, [bool; 2]>,
    fallen: Vec<Val>,
}

impl<'a> Solver<'a> {
    fn new(func: &'a Function, types: &'a Types, tables: &'a mut Tables) -> Self {
        let mut facts = SecondaryMap::new();
        func.values().for_each(|value| facts[value] = func.as_constant(value).map_or(Fact::Unreached, Fact::Constant));
        func.params().iter().for_each(|&param| facts[param] = Fact::Varying);
        Solver {
            func,
            types,
            tables,
            facts,
            users: SecondaryMap::new(),
            reached: vec![Function::ENTRY],
            is_reached: EntitySet::new(),
            is_taken: SecondaryMap::new(),
            fallen: Vec::new(),
        }
    }

    fn solve(&mut self) {
        let mut visited = 0;
        while let Some(&block) = self.reached.get(visited) {
            visited += 1;
            self.visit(block);
            while let Some(value) = self.fallen.pop() {
                for at in 0..self.users[value].len() {
                    match self.users[value][at] {
                        User::Inst(block, at) => self.evaluate(&self.func.blocks[block].insts[at]),
                        User::Terminator(block) => self.follow(block),
                        User::Param(param) => self.lower(param, self.facts[value]),
                    }
                }
            }
        }
    }

    fn visit(&mut self, block: Block) {
        let data = &self.func.blocks[block];
        for (at, inst) in data.insts.iter().enumerate() {
            self.evaluate(inst);
            if inst.result.is_some_and(|result| self.facts[result] != Fact::Varying) {
                inst.args.iter().for_each(|&arg| self.watch(arg, User::Inst(block, at)));
            }
        }
        if let Some(value) = self.decider(block) {
            self.watch(value, User::Terminator(block));
        }
        self.follow(block);
    }

    fn watch(&mut self, value: Val, user: User) {
        if self.facts[value] != Fact::Varying && self.func.as_constant(value).is_none() {
            self.users[value].push(user);
        }
    }

    fn lower(&mut self, value: Val, fact: Fact) {
        let old = self.facts[value];
        let new = if old == Fact::Unreached || old == fact { fact } else { Fact::Varying };
        if new != old {
            self.facts[value] = new;
            self.fallen.push(value);
        }
    }

    /// The value that, if it is a constant, rules out one edge of a block.
    fn decider(&self, block: Block) -> Option<Val> {
        let data = &self.func.blocks[block];
        match data.terminator {
            Terminator::Branch { condition, .. } => Some(condition),
            Terminator::Try { .. } => data.insts.last()?.result,
            _ => None,
        }
    }

    /// Takes each edge of a block that control may take.
    fn follow(&mut self, block: Block) {
        let terminator = &self.func.blocks[block].terminator;
        let only = match (terminator, self.decider(block).map(|value| self.facts[value])) {
            (Terminator::Branch { .. }, Some(Fact::Constant(Const::Bool(false)))) => Some(1),
            (_, Some(Fact::Constant(_))) => Some(0),
            _ => None,
        };
        for (at, edge) in terminator.edges().enumerate() {
            if only.is_some_and(|only| only != at) || std::mem::replace(&mut self.is_taken[block][at], true) {
                continue;
            }
            for (&param, &arg) in self.func.blocks[edge.to].params.iter().zip(&edge.args) {
                self.lower(param, self.facts[arg]);
                self.watch(arg, User::Param(param));
            }
            if self.is_reached.insert(edge.to) {
                self.reached.push(edge.to);
            }
        }
    }

    fn evaluate(&mut self, inst: &Inst) {
        if let Some(result) = inst.result.filter(|&result| self.facts[result] != Fact::Varying) {
            let constant = self.folded(inst, self.func.repr(result)).or_else(|| self.settled_by_types(inst));
            self.lower(result, constant.map_or(Fact::Varying, Fact::Constant));
        }
    }

    fn constant(&self, value: Val) -> Option<Const> {
        if let Fact::Constant(constant) = self.facts[value] { Some(constant) } else { None }
    }

    fn scalar(&self, value: Val) -> Option<Value> {
        self.tables.scalar(self.constant(value)?)
    }

    fn type_of(&self, value: Val) -> Type {
        self.constant(value).map_or(self.types.get(value), |constant| self.tables.type_of(constant))
    }

    fn folded(&mut self, inst: &Inst, repr: Repr) -> Option<Const> {
        let result = match (inst.op, &inst.args[..]) {
            (Op::Present, &[operand]) => return self.constant(operand).filter(|&constant| constant != Const::UNSET),
            (Op::Box, &[unboxed]) => self.scalar(unboxed)?,
            (Op::Not, &[unboxed]) => (!self.scalar(unboxed)?.as_bool()?).into(),
            (Op::Runtime(Operation::Same, _), &[left, right]) if self.constant(left)? == self.constant(right)? => {
                Value::TRUE
            }
            (Op::Runtime(operation, immediate), args) if fold::handles(operation) => {
                let operands: SmallVec<[Value; 2]> = args.iter().map(|&arg| self.scalar(arg)).collect::<Option<_>>()?;
                fold::operation(operation, immediate, &operands)?
            }
            _ => return None,
        };
        if repr == Repr::Bool { result.as_bool().map(Const::Bool) } else { self.tables.of_scalar(&result) }
    }

    fn settled_by_types(&mut self, inst: &Inst) -> Option<Const> {
        let Op::Runtime(operation, _) = inst.op else { return None };
        match (operation, &inst.args[..]) {
            (Operation::Same, &[left, right]) => {
                let (left, right) = (self.type_of(left), self.type_of(right));
                let is_singleton = |kind: Type| kind.is(Type::UNSET | Type::NONE | Type::BOOL);
                let differ = !left.may_be(right) && (is_singleton(left) || is_singleton(right));
                differ.then_some(Const::Bool(false))
            }
            (Operation::Truth | Operation::TryTruth, &[operand]) => {
                self.type_of(operand).is(Type::CLOSURE | Type::INSTANCE | Type::VARIANT).then_some(Const::Bool(true))
            }
            (Operation::TypeOf, &[operand]) => {
                let sample = types::sample(self.type_of(operand))?;
                self.tables.of_scalar(&fold::operation(operation, Immediate::None, &[sample])?)
            }
            (Operation::CheckValue, _) => self.constant(copied_by(inst, self.types, self.tables)?),
            _ => None,
        }
    }
}

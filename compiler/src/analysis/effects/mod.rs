//! Effect summaries: what each function reads and writes, with all that it calls.
//!
//! [`Aliases`] says what each instruction does. A summary adds those up, from callees to callers, until nothing
//! changes. It leaves out what a function does to the objects that it makes, and it records a change to a parameter
//! as such, so that each caller is charged only for the argument that it passes.
//!
//! ```text
//! push = (items, x) => { items.append(x) }      # changes `items`; `x` escapes
//! pair = (x) => { out = []; push(out, x); out } # writes nothing, and returns a new object
//! ```

mod text;

use std::collections::{BTreeSet, VecDeque};

use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use cranelift_entity::{EntitySet, SecondaryMap};

use super::aliases::{self, Access, Aliases, Operand, Part, Place, Position, Step};
use crate::ssa::{FunctionId, Inst, Op, Program, Terminator, Val};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub reads: BTreeSet<Place>,
    /// Without what it writes through its parameters.
    pub writes: BTreeSet<Place>,
    /// One for each parameter, the closure apart.
    pub params: Vec<ParamEffects>,
    /// Whether it runs Python or the top level of a module, which may read and write more than is listed.
    pub runs_unknown_code: bool,
    pub touches_outside: bool,
    pub may_return_old_object: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ParamEffects {
    /// The parts of the argument itself that are written.
    pub changed: BTreeSet<Part>,
    /// Whether the argument may be stored or returned.
    pub escapes: bool,
}

/// Where the object of a value comes from, within one call of a function.
#[derive(Clone, Default, PartialEq)]
pub struct Origin {
    /// The parameters that it may be.
    params: BTreeSet<usize>,
    /// Whether it may be any other object that existed before the call.
    is_old: bool,
}

impl Origin {
    /// That of an object that existed before the call.
    pub fn old() -> Origin {
        Origin { is_old: true, ..Origin::default() }
    }

    /// Whether the object has surely been made during the call.
    pub fn is_new(&self) -> bool {
        !self.is_old && self.params.is_empty()
    }

    fn join(&mut self, other: &Origin) -> bool {
        let before = (self.params.len(), self.is_old);
        self.params.extend(&other.params);
        self.is_old |= other.is_old;
        before != (self.params.len(), self.is_old)
    }
}

pub type Origins = SecondaryMap<Val, Origin>;

pub struct Summaries<'a> {
    program: &'a Program,
    pub aliases: Aliases,
    summaries: SecondaryMap<FunctionId, Summary>,
}

impl std::ops::Index<FunctionId> for Summaries<'_> {
    type Output = Summary;

    fn index(&self, function: FunctionId) -> &Summary {
        &self.summaries[function]
    }
}

impl<'a> Summaries<'a> {
    pub fn of(program: &'a Program) -> Summaries<'a> {
        let mut all = Summaries { program, aliases: Aliases::of(program), summaries: SecondaryMap::new() };
        let mut callers = SecondaryMap::<FunctionId, BTreeSet<FunctionId>>::new();
        for (id, func) in &program.functions {
            all.summaries[id].params = vec![ParamEffects::default(); func.params().len() - 1];
            for callee in all.callees(id) {
                callers[callee].insert(id);
            }
        }
        let mut pending: VecDeque<_> = program.functions.keys().collect();
        let mut is_pending = EntitySet::new();
        is_pending.extend(program.functions.keys());
        while let Some(id) = pending.pop_front() {
            is_pending.remove(id);
            let summary = all.summarise(id);
            if summary != all.summaries[id] {
                all.summaries[id] = summary;
                pending.extend(callers[id].iter().filter(|&&caller| is_pending.insert(caller)));
            }
        }
        all
    }

    pub fn callees(&self, function: FunctionId) -> BTreeSet<FunctionId> {
        let steps = aliases::positions(self.program, function).map(|position| self.aliases.step(position));
        steps.flat_map(|step| &step.calls).map(|call| call.callee).collect()
    }

    /// Returns what the instruction at `position` does, with the functions that it calls.
    pub fn of_instruction(&self, position: Position, origins: &Origins) -> Summary {
        let params = self.summaries[position.function].params.len();
        let mut summary = Summary { params: vec![ParamEffects::default(); params], ..Summary::default() };
        self.add_step(self.aliases.step(position), origins, &mut summary);
        // The caller wants every place, whichever way leads to it.
        for (param, effects) in self.program.functions[position.function].params()[1..].iter().zip(&summary.params) {
            let objects = self.aliases.objects(position.function, *param);
            let places =
                objects.iter().flat_map(|&object| effects.changed.iter().map(move |&part| Place::Part(object, part)));
            summary.writes.extend(places);
        }
        summary
    }

    fn summarise(&self, id: FunctionId) -> Summary {
        let (origins, mut summary) = (self.origins(id), self.summaries[id].clone());
        for position in aliases::positions(self.program, id) {
            let step = self.aliases.step(position);
            self.add_step(step, &origins, &mut summary);
            let data = &self.program.functions[id].blocks[position.block];
            match data.terminator {
                _ if (position.index as usize) < data.insts.len() => {}
                Terminator::Return(result) => {
                    summary.may_return_old_object |= !origins[result].is_new();
                    escape(&origins[result], &mut summary);
                }
                _ => summary.may_return_old_object |= self.may_return_old_object(step),
            }
        }
        summary
    }

    fn add_step(&self, step: &Step, origins: &Origins, summary: &mut Summary) {
        summary.runs_unknown_code |= step.runs_unknown_code;
        summary.touches_outside |= step.touches_outside;
        summary.reads.extend(step.reads_global.map(Place::Global));
        summary.writes.extend(step.writes_global.map(Place::Global));
        for read in step.reads.iter().filter(|read| !is_new(&read.operand, origins)) {
            summary.reads.extend(read.places());
        }
        for Access { operand, part } in &step.writes {
            write(operand, part.unwrap_or(Part::Items), origins, summary);
        }
        for &kept in &step.keeps {
            escape(&origins[kept], summary);
        }
        for call in &step.calls {
            let callee = &self.summaries[call.callee];
            summary.runs_unknown_code |= callee.runs_unknown_code;
            summary.touches_outside |= callee.touches_outside;
            summary.reads.extend(&callee.reads);
            summary.writes.extend(&callee.writes);
            for (argument, effects) in call.arguments.iter().zip(&callee.params) {
                for &part in &effects.changed {
                    write(argument, part, origins, summary);
                }
                if let Some(value) = argument.value.filter(|_| effects.escapes) {
                    escape(&origins[value], summary);
                }
            }
        }
    }

    fn may_return_old_object(&self, step: &Step) -> bool {
        step.may_return_old_object || step.calls.iter().any(|call| self.summaries[call.callee].may_return_old_object)
    }

    pub fn origins(&self, id: FunctionId) -> Origins {
        let (func, mut origins) = (&self.program.functions[id], Origins::new());
        for value in func.values() {
            let kind = func.as_constant(value).map(|constant| self.program.tables.type_of(constant));
            origins[value].is_old = kind.is_some_and(|kind| kind.may_be(Type::OTHER | Type::CLOSURE));
        }
        origins[func.params()[0]].is_old = true;
        for (at, &param) in func.params()[1..].iter().enumerate() {
            origins[param].params.insert(at);
        }
        let positions = Vec::from_iter(aliases::positions(self.program, id));
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &position in &positions {
                let data = &func.blocks[position.block];
                let Some(inst) = data.insts.get(position.index as usize) else {
                    for edge in data.terminator.edges() {
                        for (&param, &arg) in func.blocks[edge.to].params.iter().zip(&edge.args) {
                            let given = origins[arg].clone();
                            has_changed |= origins[param].join(&given);
                        }
                    }
                    continue;
                };
                if let Some(result) = inst.result {
                    origins[result] = match passed_on(inst) {
                        Some(operand) => origins[operand].clone(),
                        None => Origin {
                            is_old: self.may_return_old_object(self.aliases.step(position)),
                            ..Origin::default()
                        },
                    };
                }
            }
        }
        origins
    }
}

/// Returns the operand that an instruction gives back as it is.
fn passed_on(inst: &Inst) -> Option<Val> {
    let passes = matches!(
        inst.op,
        Op::Present | Op::Runtime(Operation::CheckValue | Operation::CheckField | Operation::LoopSource, _)
    );
    inst.args.last().copied().filter(|_| passes)
}

/// Whether an operand is surely an object that the running call has made.
pub fn is_new(operand: &Operand, origins: &Origins) -> bool {
    operand.value.is_some_and(|value| origins[value].is_new())
}

fn write(operand: &Operand, part: Part, origins: &Origins, summary: &mut Summary) {
    if let Some(value) = operand.value {
        for &param in &origins[value].params {
            summary.params[param].changed.insert(part);
        }
    }
    if operand.value.is_none_or(|value| origins[value].is_old) {
        summary.writes.extend(operand.objects.iter().map(|&object| Place::Part(object, part)));
    }
}

fn escape(origin: &Origin, summary: &mut Summary) {
    for &param in &origin.params {
        summary.params[param].escapes = true;
    }
}

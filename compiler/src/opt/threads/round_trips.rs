//! Finds the updates of a container that Python has, such as `rows.update({k: fetch(rows.get(k))})`.
//!
//! Any call of Python may read and write any such container, so the places do not tell an update from two calls that
//! have nothing in common. The text does: a *round trip* looks something up in a container, and stores in a container
//! that is named in the same way. Either may happen within a helper.

use catnipc_abi::immediate::Immediate;
use catnipc_runtime::operations::Operation as O;
use cranelift_entity::SecondaryMap;

use crate::analysis::aliases::{self, Position};
use crate::analysis::effects::Summaries;
use crate::ssa::{Function, FunctionId, Inst, Op, Program, Val};

/// Through how many levels of helpers an access is seen.
const HELPER_LEVELS: usize = 3;
/// The most accesses that a function shows to its callers, which keeps the pass linear.
const MOST_SHOWN: usize = 32;

/// How a function names a container: the loads that lead to it, from one of its values or from a global.
#[derive(Clone, PartialEq)]
struct Path {
    root: Option<Val>,
    loads: Vec<Op>,
}

#[derive(Clone, PartialEq)]
struct Access {
    container: Path,
    stores: bool,
}

/// The accesses of each function that its callers can name: those from a parameter or a global.
#[derive(Default)]
pub(super) struct Helpers(SecondaryMap<FunctionId, Vec<Access>>);

impl Helpers {
    pub fn of(program: &Program, summaries: &Summaries) -> Helpers {
        let mut helpers = Helpers::default();
        for _ in (0..HELPER_LEVELS).filter(|_| program.tables.metadata.meets_python()) {
            for (id, func) in &program.functions {
                let mut shown = Vec::new();
                for (_, access) in helpers.accesses(program, summaries, id) {
                    let is_visible = access.container.root.is_none_or(|root| func.params()[1..].contains(&root));
                    if is_visible && shown.len() < MOST_SHOWN && !shown.contains(&access) {
                        shown.push(access);
                    }
                }
                helpers.0[id] = shown;
            }
        }
        helpers
    }

    /// Returns, for each container that the function stores in, the positions of its lookups and of its stores.
    pub fn round_trips(&self, program: &Program, summaries: &Summaries, id: FunctionId) -> Vec<[Vec<Position>; 2]> {
        if !program.tables.metadata.meets_python() {
            return Vec::new();
        }
        let mut found = foldhash::HashMap::<_, [Vec<Position>; 2]>::default();
        for (position, Access { container, stores }) in self.accesses(program, summaries, id) {
            found.entry((container.root, container.loads)).or_default()[usize::from(stores)].push(position);
        }
        found.into_values().filter(|ends| ends.iter().all(|end| !end.is_empty())).collect()
    }

    fn accesses(&self, program: &Program, summaries: &Summaries, id: FunctionId) -> Vec<(Position, Access)> {
        let (func, mut found) = (&program.functions[id], Vec::new());
        let definitions = func.definitions();
        for position in aliases::positions(program, id) {
            let mut add = |container: Option<Path>, stores| {
                found.extend(container.map(|container| (position, Access { container, stores })));
            };
            if let Some(inst) = func.blocks[position.block].insts.get(position.index as usize) {
                let [looks_up, stores] = uses_container(program, inst);
                for (_, stores) in [(looks_up, false), (stores, true)].into_iter().filter(|&(does, _)| does) {
                    add(path_of(func, &definitions, inst.args[0]), stores);
                }
            }
            for call in &summaries.aliases.step(position).calls {
                let params = &program.functions[call.callee].params()[1..];
                for Access { container, stores } in &self.0[call.callee] {
                    let from_argument = |root| {
                        let argument = call.arguments.get(params.iter().position(|&param| param == root)?)?.value?;
                        let mut path = path_of(func, &definitions, argument)?;
                        path.loads.extend(&container.loads);
                        Some(path)
                    };
                    add(container.root.map_or_else(|| Some(container.clone()), from_argument), *stores);
                }
            }
        }
        found
    }
}

/// Whether an instruction looks something up in its first operand, and whether it stores there. A method is taken to do
/// what the library's methods of that name do.
fn uses_container(program: &Program, inst: &Inst) -> [bool; 2] {
    let tables = &program.tables;
    match inst.op {
        Op::Runtime(O::GetItem, _) => [true, false],
        Op::Runtime(O::SetItem, _) => [false, true],
        Op::Runtime(O::CallMethod, Immediate::Shape(shape)) => {
            let name = tables.metadata.call_shapes[shape].method.map_or("", |name| tables.names.text(name));
            let methods = || tables.catalogue.methods_named(name);
            [methods().next().is_some(), inst.args.len() > 1 && methods().any(|method| method.changes(0))]
        }
        _ => [false, false],
    }
}

/// `None` for what the function has made or been returned, which is most likely its own.
fn path_of(func: &Function, definitions: &SecondaryMap<Val, Option<&Inst>>, mut value: Val) -> Option<Path> {
    let mut loads = Vec::new();
    let root = loop {
        let Some(inst) = definitions[value] else { break Some(value) };
        match inst.op {
            Op::LoadGlobal(global) | Op::FixedGlobal(global) => {
                loads.push(Op::LoadGlobal(global));
                break None;
            }
            Op::Runtime(O::GetAttr | O::GetCapture | O::GetItem, _) => loads.push(inst.op),
            Op::Present => {}
            _ => return None,
        }
        value = inst.args[0];
    };
    loads.reverse();
    root.is_none_or(|root| func.as_constant(root).is_none()).then_some(Path { root, loads })
}

//! What the code of each function can reach and change, by which the runtime tells whether items of a process-mode
//! broadcast can run in the caller unseen. What the code does through other values, the runtime finds in the values.

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::metadata::{Constant, Footprint};
use catnipc_frontend::settings::NdMode;
use catnipc_runtime::operations::{Effect, Operation};
use catnipc_runtime::{Name, Value, View};

use crate::ssa::{Const, Function, Op, Program, Tables, Terminator};

/// One for each function, or none if no file is in process mode. The program has not been specialised.
pub fn of(program: &Program) -> Vec<Option<Footprint>> {
    let is_needed = program.settings.values().any(|settings| settings.nd_mode == NdMode::Process);
    program.functions.values().filter(|_| is_needed).map(|func| of_function(func, &program.tables)).collect()
}

/// `None` if the function changes the state of the whole program.
fn of_function(func: &Function, tables: &Tables) -> Option<Footprint> {
    use Operation as O;
    let changes =
        |name: Name| tables.catalogue.methods_named(tables.names.text(name)).any(|it| it.needs_write_barrier());
    let shape_changes = |shape: CallShapeId| tables.metadata.call_shapes[shape].method.is_some_and(changes);
    let mut footprint = Footprint::default();
    for inst in func.insts() {
        match inst.op {
            Op::StoreGlobal(_) | Op::Machine(_) => return None,
            Op::Runtime(O::Declare | O::ImportFile | O::ImportLibrary | O::Export, _) => return None,
            Op::LoadGlobal(global) | Op::FixedGlobal(global) => footprint.globals.push(global.as_u32()),
            Op::CallKnown(function) => footprint.functions.push(function),
            Op::Runtime(O::MakeClosure, Immediate::Function(function)) => footprint.functions.push(function),
            Op::NewInstance(type_id) => footprint.type_ids.push(type_id),
            Op::Runtime(O::TypeOfId, Immediate::TypeId(type_id)) => footprint.type_ids.push(type_id),
            Op::Runtime(O::SetCapture, _) => footprint.writes_captures = true,
            Op::Runtime(O::SetItem | O::SetAttr | O::ListExtend | O::DictUpdate, _) => {
                footprint.writes_containers = true;
            }
            Op::Runtime(O::GetAttr, Immediate::Name(name)) => footprint.writes_containers |= changes(name),
            Op::Runtime(O::CallMethod, Immediate::Shape(shape)) => footprint.writes_containers |= shape_changes(shape),
            Op::Runtime(operation, _) => footprint.writes_containers |= operation.signature().effect == Effect::Writes,
            Op::Present | Op::Box | Op::Not | Op::NextIteration | Op::HasTypeId(_) | Op::IsClosureOf(_) => {}
        }
    }
    let terminators = || func.blocks.values().map(|block| &block.terminator);
    for terminator in terminators() {
        if let Terminator::TailCall { callee, .. } = terminator {
            footprint.functions.push(*callee);
        }
    }
    let used = func.insts().flat_map(|inst| inst.args.iter().copied()).chain(terminators().flat_map(Terminator::uses));
    for constant in used.filter_map(|value| func.as_constant(value)) {
        match constant {
            Const::Word(word) if let Some(View::Variant(id)) = Value::immediate(word).as_ref().map(Value::view) => {
                footprint.variants.push(id);
            }
            Const::Heap(at) => match tables.metadata.constants[at as usize] {
                Constant::Function(function) => footprint.functions.push(function),
                Constant::Builtin { .. } | Constant::Member { .. } => footprint.constants.push(at),
                _ => {}
            },
            _ => {}
        }
    }
    let Footprint { globals, functions, type_ids, variants, constants, .. } = &mut footprint;
    [globals, variants, constants].into_iter().for_each(make_set);
    make_set(functions);
    make_set(type_ids);
    Some(footprint)
}

fn make_set<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}

//! Replaces lookups by name with loads at fixed offsets and direct calls, where a value's type id is certain.
//!
//! The type id is certain for an instance that has just been allocated, and in code that a passed `HasTypeId` test
//! dominates. A function's own captures become loads and stores in the same way.
//!
//! ```text
//! v1 = NewInstance(Point) x, y
//! v2 = GetAttr[x] v1             becomes   v2 = LoadField[x] v1
//! ```

use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use crate::analysis::facts::Owner;
use crate::opt::Context;
use crate::opt::calls::static_calls;
use crate::ssa::flow::Flow;
use crate::ssa::{Block, Const, Editor, Function, Inst, Machine, Op, Rewriter, Slot, Terminator, Val};

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let (flow, definitions) = (Flow::of(func), func.definitions());
    let mut tests = SecondaryMap::<Val, Vec<(Block, TypeId)>>::new();
    for &block in &flow.order {
        if let Terminator::Branch { condition, then, .. } = &func.blocks[block].terminator
            && let Some(&Inst { op: Op::HasTypeId(type_id), ref args, .. }) = definitions[*condition]
            && flow.predecessors[then.to].len() == 1
        {
            tests[args[0]].push((then.to, type_id));
        }
    }
    Editor::rewrite(func, &mut Layouts { context, flow, tests })
}

struct Layouts<'a, 'c> {
    context: &'a mut Context<'c>,
    flow: Flow,
    /// For each value, the blocks that run only if it has a certain type id.
    tests: SecondaryMap<Val, Vec<(Block, TypeId)>>,
}

impl Layouts<'_, '_> {
    fn type_id_of(&self, editor: &Editor, value: Val) -> Option<TypeId> {
        if let Some((Op::NewInstance(type_id) | Op::Machine(Machine::Narrow(type_id)), _)) = editor.definition(value) {
            return Some(type_id);
        }
        self.tests[value]
            .iter()
            .find(|&&(block, _)| self.flow.dominates(block, editor.origin))
            .map(|&(_, type_id)| type_id)
    }
}

impl Rewriter for Layouts<'_, '_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let (&object, facts) = (inst.args.first()?, self.context.facts);
        match inst.op {
            // `fixed_captures` describes this function's own closure, so this must happen before the code is inlined
            // elsewhere.
            Op::Runtime(Operation::GetCapture, Immediate::Number(capture)) => {
                let fixed = editor.func.fixed_captures.get(capture as usize).is_some_and(|&fixed| fixed);
                Some(editor.emit(Machine::Load(Slot::Capture { index: capture.try_into().ok()?, fixed }), &inst.args))
            }
            Op::Runtime(Operation::SetCapture, Immediate::Number(capture)) => Some(
                editor
                    .emit(Machine::Store(Slot::Capture { index: capture.try_into().ok()?, fixed: false }), &inst.args),
            ),
            Op::Runtime(Operation::GetAttr | Operation::MatchField, Immediate::Name(name)) => {
                let field = facts.field(self.type_id_of(editor, object)?, name)?;
                Some(editor.emit(Machine::Load(field), &inst.args))
            }
            Op::Runtime(Operation::SuperFunction, Immediate::Name(name)) => {
                let Some(Const::Int(declaration)) = editor.func.as_constant(inst.args[1]) else { return None };
                Some(editor.constant(facts.super_method(self.type_id_of(editor, object)?, declaration, name)?.1?))
            }
            Op::HasTypeId(wanted) => {
                self.type_id_of(editor, object).map(|type_id| editor.constant(Const::Bool(type_id == wanted)))
            }
            Op::Runtime(Operation::CallMethod, Immediate::Shape(shape)) => {
                let name = self.context.tables.metadata.call_shapes[shape].method?;
                let (function, closure) = facts.method(Owner::TypeId(self.type_id_of(editor, object)?), name)?;
                Some(static_calls::call_constant(editor, self.context.tables, (function, closure?), &inst.args, shape))
            }
            _ => None,
        }
    }
}

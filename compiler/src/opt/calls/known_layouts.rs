//! Where the class of a value is certain, because it has just been made or tested, its fields are
//! offsets and its methods are known functions. So are a function's own cells.

use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use crate::analysis::facts::Owner;
use crate::opt::Context;
use crate::opt::calls::static_calls;
use crate::ssa::flow::Flow;
use crate::ssa::{Block, Const, Editor, Function, Inst, Machine, Op, Rewriter, Slot, Terminator, Val};

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let (flow, definitions) = (Flow::of(func), func.definitions());
    let mut tests = SecondaryMap::<Val, Vec<(Block, u16)>>::new();
    for &block in &flow.order {
        if let Terminator::Branch { condition, then, .. } = &func.blocks[block].terminator
            && let Some(&Inst { op: Op::HasClass(class), ref args, .. }) = definitions[*condition]
            && flow.predecessors[then.to].len() == 1
        {
            tests[args[0]].push((then.to, class));
        }
    }
    Editor::rewrite(func, &mut Layouts { context, flow, tests })
}

struct Layouts<'a, 'c> {
    context: &'a mut Context<'c>,
    flow: Flow,
    /// The blocks that a value reaches only if it has a class.
    tests: SecondaryMap<Val, Vec<(Block, u16)>>,
}

impl Layouts<'_, '_> {
    fn class_of(&self, editor: &Editor, value: Val) -> Option<u16> {
        if let Some((Op::NewInstance(class), _)) = editor.definition(value) {
            return Some(class);
        }
        self.tests[value].iter().find(|&&(block, _)| self.flow.dominates(block, editor.origin)).map(|&(_, class)| class)
    }
}

impl Rewriter for Layouts<'_, '_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let (&object, facts) = (inst.args.first()?, self.context.facts);
        match inst.op {
            // Only its own function reads a cell. Once that is inlined, it is too late to ask it.
            Op::Runtime(Operation::GetCapture, cell) => {
                let fixed = editor.func.fixed_captures.get(cell as usize).is_some_and(|&fixed| fixed);
                Some(editor.emit(Machine::Load(Slot::Cell { index: cell.try_into().ok()?, fixed }), &inst.args))
            }
            Op::Runtime(Operation::SetCapture, cell) => {
                Some(editor.emit(Machine::Store(Slot::Cell { index: cell.try_into().ok()?, fixed: false }), &inst.args))
            }
            Op::Runtime(Operation::GetAttr | Operation::MatchField, name) => {
                let field = facts.field(self.class_of(editor, object)?, Name(name))?;
                Some(editor.emit(Machine::Load(field), &inst.args))
            }
            Op::Runtime(Operation::SuperFunction, name) => {
                let Some(Const::Int(declaration)) = editor.func.as_constant(inst.args[1]) else { return None };
                Some(editor.constant(facts.super_method(self.class_of(editor, object)?, declaration, Name(name))?.1?))
            }
            Op::HasClass(wanted) => {
                self.class_of(editor, object).map(|class| editor.constant(Const::Bool(class == wanted)))
            }
            Op::Runtime(Operation::CallMethod, shape) => {
                let name = self.context.tables.metadata.call_shapes[shape as usize].method?;
                let (function, closure) = facts.method(Owner::Class(self.class_of(editor, object)?), name)?;
                Some(static_calls::call_constant(editor, self.context.tables, (function, closure?), &inst.args, shape))
            }
            _ => None,
        }
    }
}

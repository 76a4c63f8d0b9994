//! Makes no slice of a list of numbers that goes straight to `sum`, `min` or `max`.
//!
//! ```text
//! sum(xs[i:j])   becomes   the sum of those items where they are, or else the general call
//! ```

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_runtime::operations::Operation as O;
use catnipc_runtime::protocol::arith::reduce::Reduction;
use cranelift_entity::SecondaryMap;

use crate::opt::Context;
use crate::ssa::{Const, Editor, Function, Inst, Op, Repr, Rewriter, Val};

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let (uses, mut rewriter) = (func.use_counts(), Reducer::default());
    for [slice, call] in func.blocks.values().flat_map(|data| data.insts.array_windows()) {
        if let (Op::Runtime(O::GetSlice, _), &[callee, argument]) = (slice.op, &call.args[..])
            && call.op == Op::Runtime(O::Call, CallShapeId::POSITIONAL.into())
            && slice.result == Some(argument)
            && uses[argument] == 1
            && func.as_constant(slice.args[3]) == Some(Const::NONE)
        {
            let builtin = func.as_constant(callee).and_then(|it| context.tables.intrinsic(it));
            rewriter.reductions[argument] = builtin.and_then(Reduction::of);
        }
    }
    if rewriter.reductions.is_empty() { 0 } else { Editor::rewrite(func, &mut rewriter) }
}

#[derive(Default)]
struct Reducer {
    /// By the slice.
    reductions: SecondaryMap<Val, Option<Reduction>>,
    /// The slice that is put off until the next instruction.
    pending: Option<(Inst, Reduction)>,
}

impl Rewriter for Reducer {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let Some((slice, reduction)) = self.pending.take() else {
            self.pending = Some((inst.clone(), self.reductions[inst.result?]?));
            return Some(inst.args[0]);
        };
        let reduced = editor.emit(Op::Runtime(O::ReduceSlice, Immediate::Number(reduction as u32)), &slice.args[..3]);
        let (done, unset) = (editor.join(Repr::Boxed), editor.constant(Const::UNSET));
        let is_declined = editor.emit(Op::runtime(O::Same), &[reduced, unset]);
        let general = editor.split(is_declined, false);
        let result = editor.emit(Op::Present, &[reduced]);
        editor.jump(done, &[result]);
        editor.switch_to(general);
        let items = editor.func.new_value(Repr::Boxed);
        editor.push(Inst { result: Some(items), ..slice });
        let result = editor.emit(inst.op, &[inst.args[0], items]);
        editor.jump(done, &[result]);
        Some(editor.switch_to(done)[0])
    }
}

//! Rewrites a function instruction by instruction, where one may become many, or several blocks.

use catnipc_abi::ids::LocationId;
use cranelift_entity::SecondaryMap;

use super::{Block, Const, Edge, Function, Inst, Op, Replacements, Repr, Terminator, Val, Vals};
use crate::ssa::flow;

pub trait Rewriter {
    /// Emits a replacement for `inst` and returns its result, or returns `None` to keep the instruction.
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val>;

    fn terminator(&mut self, _editor: &mut Editor, _terminator: &Terminator) -> Option<Terminator> {
        None
    }
}

pub struct Editor<'f> {
    pub func: &'f mut Function,
    /// The block of the original function that is being rewritten.
    pub origin: Block,
    /// The edge that an exception from a new instruction takes.
    pub handler: Option<Edge>,
    /// The source location given to new instructions.
    pub location: Option<LocationId>,
    current: Block,
    definitions: SecondaryMap<Val, Option<(Op, Vals)>>,
    originals: SecondaryMap<Val, Option<Val>>,
}

impl Editor<'_> {
    /// Visits each reachable instruction and terminator, and returns how many of them `rewriter` has replaced.
    pub fn rewrite(func: &mut Function, rewriter: &mut impl Rewriter) -> usize {
        let order = flow::reverse_postorder(func);
        let (origin, definitions) = (Function::ENTRY, SecondaryMap::new());
        let mut editor = Editor {
            func,
            origin,
            handler: None,
            location: None,
            current: origin,
            definitions,
            originals: SecondaryMap::new(),
        };
        let (mut replacements, mut rewrites) = (Replacements::default(), 0);
        for block in order {
            (editor.origin, editor.current) = (block, block);
            let insts = std::mem::take(&mut editor.func.blocks[block].insts);
            let mut terminator = std::mem::take(&mut editor.func.blocks[block].terminator);
            let count = insts.len();
            for (at, mut inst) in insts.into_iter().enumerate() {
                inst.args.iter_mut().for_each(|arg| *arg = replacements.get(*arg));
                editor.location = inst.location;
                editor.handler = match &terminator {
                    Terminator::Try { raised, .. } if at + 1 == count => Some(raised.clone()),
                    _ => None,
                };
                let Some(value) = rewriter.inst(&mut editor, &inst) else {
                    editor.append(inst);
                    continue;
                };
                rewrites += 1;
                if let Some(result) = inst.result {
                    replacements.insert(result, value);
                }
                editor.originals[value] = inst.result;
                if let Terminator::Try { ok, .. } = &terminator
                    && at + 1 == count
                {
                    terminator = Terminator::Jump(ok.clone());
                }
            }
            editor.handler = None;
            terminator.map_uses(|value| replacements.get(value));
            let rewritten = rewriter.terminator(&mut editor, &terminator);
            rewrites += usize::from(rewritten.is_some());
            editor.terminate(rewritten.unwrap_or(terminator));
        }
        editor.func.replace_uses(&replacements);
        rewrites
    }

    /// The operation that returns `value`, and its arguments.
    pub fn definition(&self, value: Val) -> Option<(Op, &[Val])> {
        self.definitions[value].as_ref().map(|(op, args)| (*op, &args[..]))
    }

    /// Returns the value that `value` has replaced, or else `value` itself. Analyses made before the rewrite know only
    /// the original.
    pub fn original(&self, value: Val) -> Val {
        self.originals[value].unwrap_or(value)
    }

    /// Whether `value` is the result of the latest instruction, so that nothing has touched it.
    pub fn is_latest(&self, value: Val) -> bool {
        self.func.blocks[self.current].insts.last().is_some_and(|last| last.result == Some(value))
    }

    pub fn constant(&mut self, constant: Const) -> Val {
        self.func.constant(constant)
    }

    fn append(&mut self, inst: Inst) {
        if let Some(result) = inst.result {
            self.definitions[result] = Some((inst.op, inst.args.clone()));
        }
        self.func.blocks[self.current].insts.push(inst);
    }

    /// Adds an instruction. If it can raise and there is a handler, the block ends with it.
    pub fn push(&mut self, inst: Inst) {
        let handler = self.handler.clone().filter(|_| inst.op.effects().raises);
        if handler.is_some() && self.func.blocks[self.current].insts.iter().any(|earlier| earlier.op.effects().raises) {
            let next = self.func.new_block();
            self.terminate(Terminator::Jump(next.into()));
            self.current = next;
        }
        self.append(inst);
        if let Some(raised) = handler {
            let ok = self.func.new_block();
            self.terminate(Terminator::Try { ok: ok.into(), raised });
            self.current = ok;
        }
    }

    /// Adds an operation. Returns its result, or the constant `None` if it has none.
    pub fn emit(&mut self, op: impl Into<Op>, args: &[Val]) -> Val {
        let op = op.into();
        let result = op.result(|_| Repr::Boxed).map(|repr| self.func.new_value(repr));
        self.push(Inst { location: self.location, ..Inst::new(op, args, result) });
        result.unwrap_or_else(|| self.constant(Const::NONE))
    }

    /// A new block with one parameter.
    pub fn join(&mut self, repr: Repr) -> Block {
        let block = self.func.new_block();
        self.func.add_param(block, repr);
        block
    }

    /// Makes `block` the current block, and returns its parameters.
    pub fn switch_to(&mut self, block: Block) -> Vals {
        self.current = block;
        self.func.blocks[block].params[..].into()
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        self.func.blocks[self.current].terminator = terminator;
    }

    pub fn jump(&mut self, to: Block, args: &[Val]) {
        self.terminate(Terminator::Jump(Edge { to, args: args.into() }));
    }

    /// Continues in a new block if `condition` equals `when`, and returns the block that is reached otherwise.
    pub fn split(&mut self, condition: Val, when: bool) -> Block {
        let (next, other) = (self.func.new_block(), self.func.new_block());
        let (then, otherwise) = if when { (next, other) } else { (other, next) };
        self.terminate(Terminator::Branch { condition, then: then.into(), otherwise: otherwise.into() });
        self.current = next;
        other
    }
}

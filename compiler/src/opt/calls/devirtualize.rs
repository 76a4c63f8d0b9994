//! Turns dynamic calls in hot code into direct calls, which can be inlined.
//!
//! It tests the receiver or callee against each speculated struct or closure. The dynamic call stays as the last case,
//! and is marked as unexpected if the tests cover the speculated type.
//!
//! ```text
//! shape.area()   becomes   if shape is a Disc { Disc.area(shape) } else { Unexpected; shape.area() }
//! ```

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use crate::analysis::calls::CallGraph;
use crate::analysis::facts::Owner;
use crate::analysis::facts::{Facts, Known};
use crate::analysis::speculate::{Speculated, SpeculatedTypes, Speculation};
use crate::opt::Context;
use crate::opt::calls::static_calls;
use crate::opt::each_function;
use crate::ssa::flow::{Flow, Loops};
use crate::ssa::{Const, Editor, FunctionId, Inst, Machine, Op, Program, Repr, Rewriter, Terminator, Val};

/// A longer chain of tests would be slower than the runtime's lookup.
const MOST_RECEIVERS: usize = 12;
const MOST_CLOSURES: usize = 3;

pub fn run(program: &mut Program, facts: &Facts) -> usize {
    let graph = CallGraph::of(program);
    let (speculation, cold) = (Speculation::of(program, facts, &graph), graph.cold_functions());
    let mut has_tail_call = SecondaryMap::new();
    for (id, node) in graph.nodes.iter() {
        has_tail_call[id] = node.has_open_tail_call || node.calls.iter().any(|call| call.is_tail);
    }
    let rewrite = |&id: &FunctionId| {
        each_function::apply(program, facts, id, 2, |func, context| {
            let loops = cold[id].then(|| Loops::of(&Flow::of(func)));
            Editor::rewrite(
                func,
                &mut Devirtualizer {
                    context,
                    speculated_types: speculation.of_function(id),
                    loops,
                    has_tail_call: &has_tail_call,
                },
            )
        })
    };
    graph.live.iter().map(rewrite).sum()
}

struct Devirtualizer<'a, 'c> {
    context: &'a mut Context<'c>,
    speculated_types: &'a SpeculatedTypes,
    /// The loops of a cold function, which are its only hot code. `None` if the whole function is hot.
    loops: Option<Loops>,
    has_tail_call: &'a SecondaryMap<FunctionId, bool>,
}

/// A test, and the code that replaces the instruction when the test passes.
type Case<'a> = (Test, Box<dyn Fn(&mut Editor) -> Val + 'a>);

enum Test {
    Is(Owner),
    ClosureOf(FunctionId),
    Constant(Const),
}

/// Writes the tests of `subject`, with `inst` itself as the last resort.
fn dispatch(editor: &mut Editor, inst: &Inst, subject: Val, cases: Vec<Case>, is_complete: bool) -> Option<Val> {
    if cases.is_empty() || cases.len() > MOST_RECEIVERS {
        return None;
    }
    let done = editor.join(Repr::Boxed);
    for (test, action) in cases {
        let applies = match test {
            Test::Is(Owner::TypeId(type_id)) => editor.emit(Op::HasTypeId(type_id), &[subject]),
            Test::Is(Owner::Variant(number)) => {
                let variant = editor.constant(Const::Word(layout::variant(number)));
                editor.emit(Op::runtime(Operation::Same), &[subject, variant])
            }
            Test::Constant(constant) => {
                let constant = editor.constant(constant);
                editor.emit(Op::runtime(Operation::Same), &[subject, constant])
            }
            Test::ClosureOf(function) => editor.emit(Op::IsClosureOf(function), &[subject]),
        };
        let other = editor.split(applies, true);
        let result = action(editor);
        editor.jump(done, &[result]);
        editor.switch_to(other);
    }
    if is_complete {
        editor.emit(Machine::Unexpected, &[]);
    }
    let result = editor.emit(inst.op, &inst.args);
    editor.jump(done, &[result]);
    Some(editor.switch_to(done)[0])
}

impl Devirtualizer<'_, '_> {
    /// Devirtualises a call of the method `name`, whose receiver is the first argument of `inst`.
    fn method(&self, editor: &mut Editor, inst: &Inst, name: Name, shape: CallShapeId) -> Option<Val> {
        let (speculated, tables) = (&self.speculated_types[editor.original(inst.args[0])], &*self.context.tables);
        let case = |owner| -> Option<Case> {
            let (function, closure) = self.context.facts.method(owner, name)?;
            let callee = (function, closure?);
            Some((
                Test::Is(owner),
                Box::new(move |editor| static_calls::call_constant(editor, tables, callee, &inst.args, shape)),
            ))
        };
        let is_operator = !matches!(inst.op, Op::Runtime(Operation::CallMethod, _));
        let cases: Vec<Case> = speculated
            .owners()
            .filter(|owner| !is_operator || matches!(owner, Owner::TypeId(_)))
            .filter_map(case)
            .collect();
        let others = if is_operator { speculated.kinds } else { speculated.kinds - Type::NONE - Type::VARIANT };
        let is_complete = cases.len() == speculated.owners().count() && others - Type::INSTANCE == Type::NOTHING;
        dispatch(editor, inst, inst.args[0], cases, is_complete)
    }

    /// A call of a module's function that Python or `setattr` may have replaced.
    fn module_function(&mut self, editor: &mut Editor, inst: &Inst, shape: CallShapeId) -> Option<Val> {
        let Context { facts, tables, .. } = &mut *self.context;
        let mut plain = tables.metadata.call_shapes[shape].clone();
        let name = plain.method.take()?;
        let expected = match facts.result_of(editor.definition(inst.args[0])?.0, None, tables)? {
            Known::Library(module) => static_calls::library_member(tables, module, name)?,
            Known::Namespace(module) if let Some(Known::Constant(export)) = facts.original_export(module, name) => {
                export
            }
            _ => return None,
        };
        let (shape, arguments) = (tables.call_shape(plain), &inst.args[1..]);
        let member = editor.emit(Op::Runtime(Operation::GetAttr, name.into()), &inst.args[..1]);
        let general = Inst::new(Op::Runtime(Operation::Call, shape.into()), &[&[member], arguments].concat(), None);
        let call = |editor: &mut Editor| match tables.function_of(expected) {
            Some(function) => static_calls::call_constant(editor, tables, (function, expected), arguments, shape),
            None => {
                let callee = editor.constant(expected);
                editor.emit(general.op, &[&[callee], arguments].concat())
            }
        };
        dispatch(editor, &general, member, vec![(Test::Constant(expected), Box::new(call))], true)
    }

    fn operator(&self, editor: &mut Editor, inst: &Inst, method: Option<&str>) -> Option<Val> {
        self.method(editor, inst, self.context.tables.names.find(method?)?, CallShapeId::POSITIONAL)
    }

    /// Returns the functions that a callee is speculated to be, and whether it is speculated to be nothing else.
    fn closures(speculated: &Speculated) -> Option<(Vec<FunctionId>, bool)> {
        let functions: Vec<_> = speculated.functions().collect();
        (1..=MOST_CLOSURES)
            .contains(&functions.len())
            .then(|| (functions, (speculated.kinds - Type::NONE).is(Type::CLOSURE)))
    }

    fn is_hot(&self, editor: &Editor) -> bool {
        self.loops.as_ref().is_none_or(|loops| loops.innermost[editor.origin].is_some())
    }
}

impl Rewriter for Devirtualizer<'_, '_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let Op::Runtime(operation, immediate) = inst.op else { return None };
        let subject = *inst.args.first().filter(|_| self.is_hot(editor))?;
        if let (Operation::CallMethod, Immediate::Shape(shape)) = (operation, immediate)
            && let Some(result) = self.module_function(editor, inst, shape)
        {
            return Some(result);
        }
        let (speculated, tables) = (&self.speculated_types[editor.original(subject)], &*self.context.tables);
        match operation {
            Operation::CallMethod if let Immediate::Shape(shape) = immediate => {
                self.method(editor, inst, tables.metadata.call_shapes[shape].method?, shape)
            }
            Operation::Binary if let Immediate::Binary(op) = immediate => {
                self.operator(editor, inst, Some(op.method_name()))
            }
            Operation::Unary if let Immediate::Unary(op) = immediate => self.operator(editor, inst, op.method_name()),
            Operation::Compare
                if let Immediate::Compare(op) = immediate
                    && (CompareOp::Lt..=CompareOp::Ge).contains(&op) =>
            {
                self.operator(editor, inst, op.method_name())
            }
            Operation::Call if let Immediate::Shape(shape) = immediate => {
                let (functions, is_complete) = Self::closures(speculated)?;
                let case = |function| -> Case {
                    let call = move |editor: &mut Editor| {
                        let operands = static_calls::bound(editor, tables, (function, subject), &inst.args[1..], shape);
                        editor.emit(Op::CallKnown(function), &operands)
                    };
                    (Test::ClosureOf(function), Box::new(call))
                };
                dispatch(editor, inst, subject, functions.into_iter().map(case).collect(), is_complete)
            }
            Operation::SuperFunction if let Immediate::Name(name) = immediate => {
                let Some(Const::Int(declaration)) = editor.func.as_constant(inst.args[1]) else { return None };
                let case = |type_id| -> Option<Case> {
                    let closure = self.context.facts.super_method(type_id, declaration, name)?.1?;
                    Some((Test::Is(Owner::TypeId(type_id)), Box::new(move |editor| editor.constant(closure))))
                };
                dispatch(editor, inst, subject, speculated.type_ids().filter_map(case).collect(), false)
            }
            // If all the structs have the field at one offset, specialisation covers them with a single guard.
            Operation::GetAttr
                if let Immediate::Name(name) = immediate
                    && speculated.common_field(name, self.context.facts).is_none() =>
            {
                let case = |type_id| -> Option<Case> {
                    let field = self.context.facts.field(type_id, name)?;
                    Some((
                        Test::Is(Owner::TypeId(type_id)),
                        Box::new(move |editor| editor.emit(Machine::Load(field), &[subject])),
                    ))
                };
                dispatch(editor, inst, subject, speculated.type_ids().filter_map(case).collect(), !speculated.is_open())
            }
            _ => None,
        }
    }

    /// A tail call to a closure that makes none itself can be a plain call.
    fn terminator(&mut self, editor: &mut Editor, terminator: &Terminator) -> Option<Terminator> {
        let Terminator::TailCallValue { shape, args, .. } = terminator else { return None };
        let (functions, is_complete) =
            Self::closures(&self.speculated_types[editor.original(args[0])]).filter(|_| self.is_hot(editor))?;
        let (plain, chained): (Vec<_>, Vec<_>) =
            functions.into_iter().partition(|&function| !self.has_tail_call[function]);
        editor.location = None;
        for &function in &plain {
            let applies = editor.emit(Op::IsClosureOf(function), &args[..1]);
            let other = editor.split(applies, true);
            let operands = static_calls::bound(editor, self.context.tables, (function, args[0]), &args[1..], *shape);
            let result = editor.emit(Op::CallKnown(function), &operands);
            editor.terminate(Terminator::Return(result));
            editor.switch_to(other);
        }
        if is_complete && chained.is_empty() {
            editor.emit(Machine::Unexpected, &[]);
        }
        (!plain.is_empty()).then(|| terminator.clone())
    }
}

//! Turns dynamic calls in hot code into direct calls, which can be inlined.
//!
//! It tests the receiver or callee against each speculated struct or closure. The dynamic call stays as the last case,
//! and is marked as unexpected if the tests cover the speculated type. A receiver of unknown type is tested against all
//! the structs that have the member, and many structs are told apart by halving the range of their type ids.
//!
//! ```text
//! shape.area()   becomes   if shape is a Disc { Disc.area(shape) } else { Unexpected; shape.area() }
//! ```

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::{self, TypeId};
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
use crate::ssa::{Block, Const, Editor, FunctionId, Inst, Machine, Op, Program, Repr, Rewriter, Terminator, Val};

/// The most tests that are made one after another.
const LONGEST_CHAIN: usize = 8;
/// Each case is code, so more are left to the runtime's lookup.
const MOST_RECEIVERS: usize = 96;

pub fn run(program: &mut Program, facts: &Facts, speculation: &Speculation) -> usize {
    let graph = CallGraph::of(program);
    let cold = graph.cold_functions();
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
                    speculation,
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
    speculation: &'a Speculation,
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
fn dispatch(editor: &mut Editor, inst: &Inst, subject: Val, mut cases: Vec<Case>, is_complete: bool) -> Option<Val> {
    if cases.is_empty() || cases.len() > MOST_RECEIVERS {
        return None;
    }
    cases.sort_by_key(|(test, _)| test.type_id());
    let (done, general) = (editor.join(Repr::Boxed), editor.func.new_block());
    write_cases(editor, subject, &cases, done, general);
    editor.switch_to(general);
    if is_complete {
        editor.emit(Machine::Unexpected, &[]);
    }
    let result = editor.emit(inst.op, &inst.args);
    editor.jump(done, &[result]);
    Some(editor.switch_to(done)[0])
}

/// `cases` are in the order of their type ids, after those that have none.
fn write_cases(editor: &mut Editor, subject: Val, cases: &[Case], done: Block, general: Block) {
    let (lower, upper) = cases.split_at(cases.len() / 2);
    if let Some(middle) = upper[0].0.type_id().filter(|_| cases.len() > LONGEST_CHAIN) {
        let is_below = editor.emit(Machine::HasTypeIdBelow(middle), &[subject]);
        let above = editor.split(is_below, true);
        write_cases(editor, subject, lower, done, general);
        editor.switch_to(above);
        return write_cases(editor, subject, upper, done, general);
    }
    for (test, action) in cases {
        let same = |editor: &mut Editor, constant| {
            let constant = editor.constant(constant);
            editor.emit(Op::runtime(Operation::Same), &[subject, constant])
        };
        let applies = match *test {
            Test::Is(Owner::TypeId(type_id)) => editor.emit(Op::HasTypeId(type_id), &[subject]),
            Test::Is(Owner::Variant(number)) => same(editor, Const::Word(layout::variant(number))),
            Test::Constant(constant) => same(editor, constant),
            Test::ClosureOf(function) => editor.emit(Op::IsClosureOf(function), &[subject]),
        };
        let other = editor.split(applies, true);
        let result = action(editor);
        editor.jump(done, &[result]);
        editor.switch_to(other);
    }
    editor.jump(general, &[]);
}

/// The receiver of a direct call. One of unknown type would make the method's own `self` unknown too.
fn narrowed(editor: &mut Editor, receiver: Val, owner: Owner, speculated: &Speculated) -> Val {
    match owner {
        Owner::TypeId(type_id) if speculated.only_type_id().is_none() => {
            editor.emit(Machine::Narrow(type_id), &[receiver])
        }
        Owner::TypeId(_) => receiver,
        Owner::Variant(number) => editor.constant(Const::Word(layout::variant(number))),
    }
}

impl Test {
    fn type_id(&self) -> Option<TypeId> {
        if let Test::Is(Owner::TypeId(type_id)) = *self { Some(type_id) } else { None }
    }
}

impl Devirtualizer<'_, '_> {
    /// Devirtualises a call of the method `name`, whose receiver is the first argument of `inst`. A function in a
    /// field of that name is called with `plain_shape`.
    fn method(
        &self,
        editor: &mut Editor,
        inst: &Inst,
        name: Name,
        shape: CallShapeId,
        plain_shape: Option<CallShapeId>,
    ) -> Option<Val> {
        let (speculated, tables) = (&self.speculated_types[editor.original(inst.args[0])], &*self.context.tables);
        let (facts, is_operator) = (self.context.facts, !matches!(inst.op, Op::Runtime(Operation::CallMethod, _)));
        let case = |&owner: &Owner| -> Option<Case> {
            if let Some((function, closure)) = facts.method(owner, name) {
                let callee = (function, closure?);
                let call = move |editor: &mut Editor| {
                    let receiver = narrowed(editor, inst.args[0], owner, speculated);
                    static_calls::call_constant(editor, tables, callee, &[&[receiver], &inst.args[1..]].concat(), shape)
                };
                return Some((Test::Is(owner), Box::new(call)));
            }
            let (Owner::TypeId(type_id), Some(plain)) = (owner, plain_shape) else { return None };
            let (field, held) = (facts.field(type_id, name)?, self.speculation.field(type_id, name));
            let call = move |editor: &mut Editor| {
                let callee = editor.emit(Machine::Load(field), &inst.args[..1]);
                let call =
                    Inst::new(Op::Runtime(Operation::Call, plain.into()), &[&[callee], &inst.args[1..]].concat(), None);
                self.call(editor, &call, &held, plain).unwrap_or_else(|| editor.emit(call.op, &call.args))
            };
            Some((Test::Is(owner), Box::new(call)))
        };
        // An operand of unknown type is far more often a number.
        let mut owners = if is_operator { speculated.owners().collect() } else { speculated.owners_of(name, facts) };
        owners.retain(|owner| !is_operator || matches!(owner, Owner::TypeId(_)));
        let cases: Vec<Case> = owners.iter().filter_map(case).collect();
        let others = speculated.kinds - Type::NONE - if is_operator { Type::NOTHING } else { Type::VARIANT };
        // A call on a struct that lacks the method only raises.
        let needs_case = |owner: &&Owner| is_operator || facts.owners_of(name).contains(owner);
        let is_complete = cases.len() == owners.iter().filter(needs_case).count()
            && others - Type::INSTANCE == Type::NOTHING
            && !(is_operator && speculated.hides_objects());
        dispatch(editor, inst, inst.args[0], cases, is_complete)
    }

    /// Devirtualises `call`, whose callee has the type `speculated`.
    fn call(&self, editor: &mut Editor, call: &Inst, speculated: &Speculated, shape: CallShapeId) -> Option<Val> {
        let ((functions, is_complete), callee) = (Self::closures(speculated)?, call.args[0]);
        let case = |function| -> Case {
            let direct = move |editor: &mut Editor| {
                let operands =
                    static_calls::bound(editor, self.context.tables, (function, callee), &call.args[1..], shape);
                editor.emit(Op::CallKnown(function), &operands)
            };
            (Test::ClosureOf(function), Box::new(direct))
        };
        dispatch(editor, call, callee, functions.into_iter().map(case).collect(), is_complete)
    }

    /// A call of a module's function that Python or `setattr` may have replaced.
    fn module_function(&mut self, editor: &mut Editor, inst: &Inst, name: Name, shape: CallShapeId) -> Option<Val> {
        let Context { facts, tables, .. } = &mut *self.context;
        let expected = match facts.result_of(editor.definition(inst.args[0])?.0, None, tables)? {
            Known::Library(module) => static_calls::library_member(tables, module, name)?,
            Known::Namespace(module) if let Some(Known::Constant(export)) = facts.original_export(module, name) => {
                export
            }
            _ => return None,
        };
        let arguments = &inst.args[1..];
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
        self.method(editor, inst, self.context.tables.names.find(method?)?, CallShapeId::POSITIONAL, None)
    }

    /// Returns the functions that a callee is speculated to be, and whether it is speculated to be nothing else.
    fn closures(speculated: &Speculated) -> Option<(Vec<FunctionId>, bool)> {
        let functions: Vec<_> = speculated.functions().collect();
        let is_complete = (speculated.kinds - Type::NONE).is(Type::CLOSURE) && !speculated.hides_objects();
        (1..=LONGEST_CHAIN).contains(&functions.len()).then_some((functions, is_complete))
    }

    fn is_hot(&self, editor: &Editor) -> bool {
        self.loops.as_ref().is_none_or(|loops| loops.innermost[editor.origin].is_some())
    }
}

impl Rewriter for Devirtualizer<'_, '_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        let Op::Runtime(operation, immediate) = inst.op else { return None };
        let subject = *inst.args.first().filter(|_| self.is_hot(editor))?;
        if let (Operation::CallMethod, Immediate::Shape(shape)) = (operation, immediate) {
            let mut plain = self.context.tables.metadata.call_shapes[shape].clone();
            let (name, plain) = (plain.method.take()?, self.context.tables.call_shape(plain));
            return self
                .module_function(editor, inst, name, plain)
                .or_else(|| self.method(editor, inst, name, shape, Some(plain)));
        }
        let speculated = &self.speculated_types[editor.original(subject)];
        match operation {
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
            Operation::Call if let Immediate::Shape(shape) = immediate => self.call(editor, inst, speculated, shape),
            Operation::SuperFunction if let Immediate::Name(name) = immediate => {
                let Some(Const::Int(declaration)) = editor.func.as_constant(inst.args[1]) else { return None };
                let case = |type_id| -> Option<Case> {
                    let closure = self.context.facts.super_method(type_id, declaration, name)?.1?;
                    Some((Test::Is(Owner::TypeId(type_id)), Box::new(move |editor| editor.constant(closure))))
                };
                dispatch(editor, inst, subject, speculated.type_ids().filter_map(case).collect(), false)
            }
            // If all the structs have the field at one offset, specialisation covers them with a single guard.
            Operation::GetAttr | Operation::SetAttr
                if let Immediate::Name(name) = immediate
                    && speculated.common_field(name, self.context.facts).is_none() =>
            {
                let case = |(type_id, field)| -> Case {
                    let access = move |editor: &mut Editor| {
                        if operation == Operation::GetAttr {
                            return editor.emit(Machine::Load(field), &[subject]);
                        }
                        let instance = editor.emit(Machine::Narrow(type_id), &[subject]);
                        editor.emit(inst.op, &[instance, inst.args[1]])
                    };
                    (Test::Is(Owner::TypeId(type_id)), Box::new(access))
                };
                let cases = speculated.fields(name, self.context.facts).map(case).collect();
                dispatch(editor, inst, subject, cases, !speculated.is_open())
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

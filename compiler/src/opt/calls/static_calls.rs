//! Resolves what the whole program makes certain: constant globals, calls of known functions, constructors, variants,
//! members of modules, and patterns on known types.
//!
//! It reads the proved [`Facts`], so it needs no guard. Keywords and defaults are bound at compile time.
//!
//! ```text
//! v1 = FixedGlobal[f]
//! v2 = Call[y=] v1, 1, 2   becomes   v2 = CallKnown[f] f, 1, 2
//! ```

use catnipc_abi::binding::{Source, binding_plan};
use catnipc_abi::descriptor::{EntryKind, Intrinsic};
use catnipc_abi::ids::{CallShapeId, DeclarationId};
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::{self, MAX_BLOCK_WORDS, TypeId};
use catnipc_abi::metadata::{Constant, Declaration, Payload};
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use crate::analysis::facts::{Facts, Known, Owner};
use crate::analysis::namespaces::Namespace;
use crate::opt::Context;
use crate::ssa::{Const, Editor, Function, FunctionId, Inst, Op, Rewriter, Tables, Terminator, Val, Vals};

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let own_closure = (func.params()[0], func.origin.unwrap_or(context.id));
    Editor::rewrite(
        func,
        &mut Resolver { facts: context.facts, tables: context.tables, own_closure, known: SecondaryMap::new() },
    )
}

/// The operands of [`Op::CallKnown`], for a call of `closure` on `args`, keywords last.
pub(crate) fn bound(
    editor: &mut Editor,
    tables: &Tables,
    (function, closure): (FunctionId, Val),
    args: &[Val],
    shape: CallShapeId,
) -> Vals {
    let keywords = &tables.metadata.call_shapes[shape].keywords;
    let positional = args.len() - keywords.len();
    let plan = binding_plan(&tables.metadata.functions[function], positional, keywords);
    let params = plan.map(|source| match source {
        Source::Argument(at) => args[at],
        Source::Surplus(from) => editor.emit(Op::runtime(Operation::MakeList), &args[from..positional]),
        Source::Default => editor.constant(Const::UNSET),
        Source::Missing => editor.constant(Const::NONE),
    });
    [closure].into_iter().chain(params).collect()
}

/// Calls a function whose closure is a constant.
pub(crate) fn call_constant(
    editor: &mut Editor,
    tables: &Tables,
    (function, closure): (FunctionId, Const),
    args: &[Val],
    shape: CallShapeId,
) -> Val {
    let closure = editor.constant(closure);
    let operands = bound(editor, tables, (function, closure), args, shape);
    editor.emit(Op::CallKnown(function), &operands)
}

/// Returns the constant that a member of a library module is, until something replaces it.
pub(crate) fn library_member(tables: &mut Tables, module: Name, name: Name) -> Option<Const> {
    match tables.library_member(module, name)?.kind {
        EntryKind::Function => Some(tables.constant(Constant::Member { module, name })),
        EntryKind::Float(x) => tables.of_scalar(&x.into()),
        _ => None,
    }
}

struct Resolver<'a> {
    facts: &'a Facts,
    tables: &'a mut Tables,
    own_closure: (Val, FunctionId),
    known: SecondaryMap<Val, Option<Known>>,
}

impl Rewriter for Resolver<'_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        use Operation as O;
        let known = |at: usize| inst.args.get(at).and_then(|&arg| self.known(editor, arg));
        let (first, second) = (known(0), known(1));
        match self.facts.result_of(inst.op, first, self.tables) {
            Some(Known::Constant(constant)) => return Some(editor.constant(constant)),
            other => {
                if let Some(result) = inst.result {
                    self.known[result] = other;
                }
            }
        }
        let Op::Runtime(operation, immediate) = inst.op else { return None };

        match (operation, immediate, first, second) {
            (O::Call, Immediate::Shape(shape), ..) => self.call(editor, inst.args[0], &inst.args[1..], shape),
            (O::CallMethod, Immediate::Shape(shape), Some(owner), _) => {
                self.call_member(editor, owner, &inst.args[1..], shape)
            }
            (O::GetAttr | O::ImportName, Immediate::Name(name), Some(owner), _) => {
                self.member(owner, name).map(|member| editor.constant(member))
            }
            (O::MatchStruct, _, _, Some(Known::Type(declaration))) => {
                let type_id = self.uniquely_named(declaration)?.type_id?;
                Some(editor.emit(Op::HasTypeId(type_id), &inst.args[..1]))
            }
            (O::MatchPayload, Immediate::Name(name), _, Some(Known::Type(declaration))) => {
                let type_id = payload_type_id(self.uniquely_named(declaration)?, name)?;
                Some(editor.emit(Op::HasTypeId(type_id), &inst.args[..1]))
            }
            (O::MatchVariant, Immediate::Name(name), _, Some(owner @ Known::Type(_))) => {
                let variant =
                    editor.constant(self.member(owner, name).filter(|member| matches!(member, Const::Word(_)))?);
                Some(editor.emit(Op::runtime(O::Same), &[inst.args[0], variant]))
            }
            _ => None,
        }
    }

    fn terminator(&mut self, editor: &mut Editor, terminator: &Terminator) -> Option<Terminator> {
        let Terminator::TailCallValue { shape, args, location } = terminator else { return None };
        editor.location = *location;
        if let Some(callee) = self.function_of(editor, args[0]) {
            return Some(Terminator::TailCall {
                callee,
                args: bound(editor, self.tables, (callee, args[0]), &args[1..], *shape),
            });
        }
        // Any other callee that is known is no closure, and needs no trampoline.
        self.known(editor, args[0])?;
        let result = self.call(editor, args[0], &args[1..], *shape);
        Some(Terminator::Return(
            result.unwrap_or_else(|| editor.emit(Op::Runtime(Operation::Call, Immediate::Shape(*shape)), args)),
        ))
    }
}

fn payload_type_id(union: &Declaration, name: Name) -> Option<TypeId> {
    match union.variants.iter().find(|variant| variant.name == name)?.payload {
        Payload::Fields { type_id, .. } => type_id,
        Payload::Bare(_) => None,
    }
}

impl Resolver<'_> {
    fn known(&self, editor: &Editor, value: Val) -> Option<Known> {
        editor.func.as_constant(value).map(Known::Constant).or(self.known[value])
    }

    fn declaration(&self, id: DeclarationId) -> &Declaration {
        &self.tables.metadata.declarations[id]
    }

    fn uniquely_named(&self, id: DeclarationId) -> Option<&Declaration> {
        Some(self.declaration(id)).filter(|declaration| self.facts.has_unique_name(declaration))
    }

    fn function_of(&self, editor: &Editor, closure: Val) -> Option<FunctionId> {
        match editor.definition(closure) {
            Some((Op::Runtime(Operation::MakeClosure, Immediate::Function(function)), _)) => Some(function),
            _ if closure == self.own_closure.0 => Some(self.own_closure.1),
            _ => self.tables.function_of(editor.func.as_constant(closure)?),
        }
    }

    /// Returns the attribute `name` of `owner`, if it is a constant.
    fn member(&mut self, owner: Known, name: Name) -> Option<Const> {
        match owner {
            Known::Type(id) => match self.declaration(id).variants.iter().find(|variant| variant.name == name) {
                Some(variant) => {
                    if let Payload::Bare(number) = variant.payload {
                        Some(Const::Word(layout::variant(number)))
                    } else {
                        None
                    }
                }
                None => {
                    self.facts
                        .function(self.facts.shape(Owner::TypeId(self.declaration(id).type_id?))?.static_method(name)?)?
                        .1
                }
            },
            Known::Library(module) if self.facts.is_fixed_member(Namespace::Library(module), name) => {
                library_member(self.tables, module, name)
            }
            _ => None,
        }
    }

    fn call(&mut self, editor: &mut Editor, callee: Val, args: &[Val], shape: CallShapeId) -> Option<Val> {
        if let Some(function) = self.function_of(editor, callee) {
            let operands = bound(editor, self.tables, (function, callee), args, shape);
            return Some(editor.emit(Op::CallKnown(function), &operands));
        }
        match (self.known(editor, callee)?, args) {
            (Known::Type(declaration), _) => {
                self.construct(editor, self.declaration(declaration).type_id?, args, shape)
            }
            (Known::Constant(builtin), &[function])
                if shape == CallShapeId::POSITIONAL && self.function_of(editor, function).is_some() =>
            {
                (self.tables.intrinsic(builtin) == Some(Intrinsic::Marker)).then_some(function)
            }
            (Known::Constant(builtin), &[object, name])
                if shape == CallShapeId::POSITIONAL && self.tables.intrinsic(builtin) == Some(Intrinsic::GetAttr) =>
            {
                let name = self.tables.scalar(editor.func.as_constant(name)?)?;
                Some(editor.emit(
                    Op::Runtime(Operation::GetAttr, self.tables.name(name.as_string()?.as_utf8()?).into()),
                    &[object],
                ))
            }
            _ => None,
        }
    }

    fn call_member(&mut self, editor: &mut Editor, owner: Known, args: &[Val], shape: CallShapeId) -> Option<Val> {
        let mut plain = self.tables.metadata.call_shapes[shape].clone();
        let name = plain.method.take()?;
        let member = match self.facts.result_of(
            Op::Runtime(Operation::GetAttr, Immediate::Name(name)),
            Some(owner),
            self.tables,
        ) {
            Some(Known::Type(declaration)) => {
                return self.construct(editor, self.declaration(declaration).type_id?, args, shape);
            }
            Some(Known::Constant(constant)) => constant,
            _ => match owner {
                Known::Type(union) if let Some(type_id) = payload_type_id(self.declaration(union), name) => {
                    return self.construct(editor, type_id, args, shape);
                }
                _ => self.member(owner, name)?,
            },
        };
        let (callee, shape) = (editor.constant(member), self.tables.call_shape(plain));
        let result = self.call(editor, callee, args, shape);
        Some(result.unwrap_or_else(|| {
            editor.emit(Op::Runtime(Operation::Call, Immediate::Shape(shape)), &[&[callee], args].concat())
        }))
    }

    /// Expands a constructor call. If the arguments do not fit, the call stays for the runtime to refuse.
    fn construct(&mut self, editor: &mut Editor, type_id: TypeId, args: &[Val], shape: CallShapeId) -> Option<Val> {
        let layout = self
            .facts
            .shape(Owner::TypeId(type_id))
            .filter(|layout| !layout.is_abstract() && layout.fields.len() < MAX_BLOCK_WORDS)?;
        let init = match layout.method(Name::INIT).map(|init| self.facts.function(init)) {
            Some(init) => Some(init.and_then(|(function, closure)| Some((function, closure?)))?),
            None => None,
        };
        let keywords = &self.tables.metadata.call_shapes[shape].keywords;
        let (positional, named) = args.split_at(args.len() - keywords.len());
        let mut given: Vec<Option<Val>> = (0..layout.fields.len()).map(|at| positional.get(at).copied()).collect();
        for (&keyword, &value) in keywords.iter().zip(named) {
            if given[layout.field_index(keyword)?].replace(value).is_some() {
                return None;
            }
        }
        let filled = given
            .into_iter()
            .zip(&layout.fields)
            .map(|(value, field)| value.or_else(|| Some(editor.constant(self.facts.default_of(field)?))));
        let mut fields = filled.collect::<Option<Vec<Val>>>().filter(|fields| positional.len() <= fields.len())?;
        for (at, value) in fields.iter_mut().enumerate().filter(|&(at, _)| layout.fields[at].check.is_some()) {
            let index = editor.constant(Const::Int(at as i64));
            *value = editor.emit(Op::Runtime(Operation::CheckField, Immediate::TypeId(type_id)), &[index, *value]);
        }
        let instance = editor.emit(Op::NewInstance(type_id), &fields);
        init.into_iter()
            .for_each(|init| _ = call_constant(editor, self.tables, init, &[instance], CallShapeId::POSITIONAL));
        Some(instance)
    }
}

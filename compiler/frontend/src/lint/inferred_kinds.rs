//! Infers the kind of an expression, from literals and from variables to which only one kind of value is ever assigned.

use foldhash::HashMap;

use super::walk;
use crate::hir::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum InferredKind {
    /// A module of the library, by its name.
    Library(&'static str),
    File(ModuleId),
    Function(FunctionId),
    Type(DeclarationId),
    Instance(DeclarationId),
    /// The `self` of a method: an instance of that struct, or of any that extends it.
    Receiver(DeclarationId),
    Str,
    Dict,
    Collection(CollectionKind),
}

/// A variable, with the function that owns it unless it is a global.
type Place = (Option<FunctionId>, Variable);

pub(super) struct InferredKinds<'a> {
    program: &'a Program,
    /// How many places store to each variable, and what all of them store.
    stores: HashMap<Place, (u32, Option<InferredKind>)>,
}

impl<'a> InferredKinds<'a> {
    pub fn of(program: &'a Program) -> Self {
        // The first survey finds the structs, and the second the variables that hold their instances.
        InferredKinds { program, stores: HashMap::default() }.survey().survey()
    }

    fn survey(&self) -> Self {
        let program = self.program;
        let mut stores = HashMap::<Place, (u32, Option<InferredKind>)>::default();
        let mut store = |function, variable, kind| {
            let (count, common) = stores.entry(place(function, variable)).or_insert((0, kind));
            (*count, *common) = (*count + 1, common.filter(|_| *common == kind));
        };
        let structs = program.declarations.iter().filter(|(_, it)| matches!(it.kind, DeclarationKind::Struct { .. }));
        let methods = structs.flat_map(|(id, it)| it.methods.iter().map(move |method| (method, id)));
        let owners: HashMap<_, _> = methods.filter(|(it, _)| !it.is_static).map(|(it, id)| (it.function, id)).collect();
        for (id, function) in program.functions.iter() {
            let mut receiver = owners.get(&id).copied().map(InferredKind::Receiver);
            function.params.iter().for_each(|param| store(id, Variable::Local(param.local), receiver.take()));
        }
        walk(program, None, |function, expr| {
            let mut unknown = |variable| store(function, variable, None);
            match &expr.kind {
                ExprKind::Assign { value, target: Target::Variable(variable) } => {
                    store(function, *variable, self.of_expression(function, value));
                }
                ExprKind::Declare(declare) => {
                    let global = program.declarations[declare.declaration].global;
                    store(function, Variable::Global(global), Some(InferredKind::Type(declare.declaration)));
                }
                ExprKind::Assign { target, .. } => target.for_each_variable(&mut unknown),
                ExprKind::For(each) => each.target.for_each_variable(&mut unknown),
                ExprKind::With(with) => unknown(with.variable),
                ExprKind::Try(attempt) => attempt.handlers.iter().filter_map(|it| it.binding).for_each(unknown),
                ExprKind::Match { arms, .. } => {
                    arms.iter().flat_map(|it| &it.captures).for_each(|it| unknown(it.variable));
                }
                _ => {}
            }
        });
        InferredKinds { program, stores }
    }

    pub fn of_expression(&self, function: FunctionId, expr: &Expr) -> Option<InferredKind> {
        match &expr.kind {
            ExprKind::Read(read) => self.of_variable(function, read.single()?),
            ExprKind::Literal(Literal::Str(_)) | ExprKind::FString(_) => Some(InferredKind::Str),
            ExprKind::Collection { kind, .. } => Some(InferredKind::Collection(*kind)),
            ExprKind::Dict(_) => Some(InferredKind::Dict),
            ExprKind::Lambda(lambda) => Some(InferredKind::Function(*lambda)),
            ExprKind::Import(import) if matches!(import.form, ImportForm::Namespace) => imported(self.program, import),
            // Only from a variable, or a long chain of suffixes would be followed anew from each link.
            ExprKind::Attribute { object, name } if !matches!(object.kind, ExprKind::Attribute { .. }) => {
                let InferredKind::Library(parent) = self.of_expression(function, object)? else { return None };
                Some(InferredKind::Library(self.program.catalogue.module(&format!("{parent}.{name}"))?.name))
            }
            ExprKind::Call(call) if let ExprKind::Read(callee) = &call.callee.kind => {
                let InferredKind::Type(id) = self.of_variable(function, callee.single()?)? else { return None };
                matches!(self.program.declarations[id].kind, DeclarationKind::Struct { .. })
                    .then_some(InferredKind::Instance(id))
            }
            _ => None,
        }
    }

    fn of_variable(&self, id: FunctionId, variable: Variable) -> Option<InferredKind> {
        let function = &self.program.functions[id];
        let stores = || self.stores.get(&place(id, variable)).copied();
        match variable {
            Variable::Local(_) => stores()?.1,
            // An import may bind it too.
            Variable::Global(global) => {
                stores().filter(|&(count, _)| count >= self.program.globals[global].assignment_sites)?.1
            }
            Variable::Capture(capture) => match function.captures[capture] {
                Capture { source: CaptureSource::Copy(outer), is_stored: false, .. } => {
                    self.of_variable(function.parent?, outer)
                }
                _ => None,
            },
            Variable::SelfClosure => Some(InferredKind::Function(id)),
        }
    }
}

/// The module that an import, of any form, loads.
pub(super) fn imported(program: &Program, import: &Import) -> Option<InferredKind> {
    match import.target {
        ImportTarget::File(module) => Some(InferredKind::File(module)),
        ImportTarget::External(protocol) => {
            let module = program.catalogue.module(&import.spec)?;
            protocol.admits(module.is_rust).then_some(InferredKind::Library(module.name))
        }
    }
}

fn place(function: FunctionId, variable: Variable) -> Place {
    ((!matches!(variable, Variable::Global(_))).then_some(function), variable)
}

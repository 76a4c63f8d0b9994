//! What an expression is sure to give, as far as the variables that only ever hold one kind of thing tell.

use foldhash::HashMap;

use super::walk;
use crate::hir::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Held {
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
    stores: HashMap<Place, (u32, Option<Held>)>,
}

impl<'a> InferredKinds<'a> {
    pub fn of(program: &'a Program) -> Self {
        // The first survey finds the structs, and the second the variables that hold their instances.
        InferredKinds { program, stores: HashMap::default() }.survey().survey()
    }

    fn survey(&self) -> Self {
        let program = self.program;
        let mut stores = HashMap::<Place, (u32, Option<Held>)>::default();
        let mut store = |function, variable, held| {
            let (count, common) = stores.entry(place(function, variable)).or_insert((0, held));
            (*count, *common) = (*count + 1, common.filter(|_| *common == held));
        };
        let structs = program.declarations.iter().filter(|(_, it)| matches!(it.kind, DeclarationKind::Struct { .. }));
        let methods = structs.flat_map(|(id, it)| it.methods.iter().map(move |method| (method, id)));
        let owners: HashMap<_, _> = methods.filter(|(it, _)| !it.is_static).map(|(it, id)| (it.function, id)).collect();
        for (id, function) in program.functions.iter() {
            let mut receiver = owners.get(&id).copied().map(Held::Receiver);
            function.params.iter().for_each(|param| store(id, Variable::Local(param.local), receiver.take()));
        }
        walk(program, None, |function, expr| {
            let mut unknown = |variable| store(function, variable, None);
            match &expr.kind {
                ExprKind::Assign { value, target: Target::Variable(variable) } => {
                    store(function, *variable, self.given_by(function, value));
                }
                ExprKind::Declare(declare) => {
                    let global = program.declarations[declare.declaration].global;
                    store(function, Variable::Global(global), Some(Held::Type(declare.declaration)));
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

    pub fn given_by(&self, function: FunctionId, expr: &Expr) -> Option<Held> {
        match &expr.kind {
            ExprKind::Read(read) => self.held_by(function, read.single()?),
            ExprKind::Literal(Literal::Str(_)) | ExprKind::FString(_) => Some(Held::Str),
            ExprKind::Collection { kind, .. } => Some(Held::Collection(*kind)),
            ExprKind::Dict(_) => Some(Held::Dict),
            ExprKind::Lambda(lambda) => Some(Held::Function(*lambda)),
            ExprKind::Import(import) if matches!(import.form, ImportForm::Namespace) => imported(self.program, import),
            // Only from a variable, or a long chain of suffixes would be followed anew from each link.
            ExprKind::Attribute { object, name } if !matches!(object.kind, ExprKind::Attribute { .. }) => {
                let Held::Library(parent) = self.given_by(function, object)? else { return None };
                Some(Held::Library(self.program.catalogue.module(&format!("{parent}.{name}"))?.name))
            }
            ExprKind::Call(call) if let ExprKind::Read(callee) = &call.callee.kind => {
                let Held::Type(id) = self.held_by(function, callee.single()?)? else { return None };
                matches!(self.program.declarations[id].kind, DeclarationKind::Struct { .. })
                    .then_some(Held::Instance(id))
            }
            _ => None,
        }
    }

    fn held_by(&self, id: FunctionId, variable: Variable) -> Option<Held> {
        let function = &self.program.functions[id];
        let stores = || self.stores.get(&place(id, variable)).copied();
        match variable {
            Variable::Local(_) => stores()?.1,
            // An import may bind it too.
            Variable::Global(global) => {
                stores().filter(|&(count, _)| count >= self.program.globals[global].assignment_sites)?.1
            }
            Variable::Cell(cell) => match function.cells[cell] {
                Cell { source: CaptureSource::Copy(outer), is_stored: false, .. } => {
                    self.held_by(function.parent?, outer)
                }
                _ => None,
            },
            Variable::SelfClosure => Some(Held::Function(id)),
        }
    }
}

/// The module that an import, of any form, loads.
pub(super) fn imported(program: &Program, import: &Import) -> Option<Held> {
    match import.target {
        ImportTarget::File(module) => Some(Held::File(module)),
        ImportTarget::External(protocol) => {
            let module = program.catalogue.module(&import.spec)?;
            protocol.admits(module.is_rust).then_some(Held::Library(module.name))
        }
    }
}

fn place(function: FunctionId, variable: Variable) -> Place {
    ((!matches!(variable, Variable::Global(_))).then_some(function), variable)
}

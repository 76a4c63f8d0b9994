//! Modules, and members of library modules, that do not exist. Using one raises an error that a
//! program may mean to catch, so these are warnings.

use catnipc_runtime::error::MODULE_NOT_FOUND_ERROR;
use catnipc_runtime::module::LibraryModule;
use catnipc_stdlib::modules;
use foldhash::{HashMap, HashSet};

use crate::diagnostic::Diagnostic;
use crate::hir::*;
use crate::source::Span;
use crate::suggest::did_you_mean;
use crate::vm;

type Library = &'static LibraryModule;
/// A variable, with the function that owns it unless it is a global.
type Place = (Option<FunctionId>, Variable);

pub(super) fn imports(program: &Program) -> Vec<Diagnostic> {
    let mut finder = Finder { program, stores: HashMap::default(), added: HashSet::default() };
    let mut found = Vec::new();
    walk(program, |function, expr| {
        finder.note(function, expr);
        if let ExprKind::Import(import) = &expr.kind
            && matches!(import.target, ImportTarget::External(_))
            && library(expr).is_none()
        {
            found.push(missing_module(&import.spec, expr.span));
        }
    });
    let (mut members, mut seen) = (HashMap::default(), HashSet::default());
    walk(program, |function, expr| {
        for (module, name) in finder.uses(function, expr) {
            // Most uses are of functions, whose names cost nothing to learn.
            if module.functions.iter().any(|it| it.name == name) || finder.added.contains(name) {
                continue;
            }
            let known = members.entry(module.name).or_insert_with(|| vm::library_members(module));
            if !known.contains(&name) && seen.insert((function, module.name, name)) {
                let message = format!("the library module `{}` has no member `{name}`", module.name);
                let warning = Diagnostic::warning("missing-member", message, expr.span);
                found.push(Diagnostic { hint: did_you_mean(name, known.iter().copied()), ..warning });
            }
        }
    });
    found
}

fn missing_module(spec: &str, span: Span) -> Diagnostic {
    let message = match modules::find(spec) {
        Some(_) => format!("this protocol does not admit the library module `{spec}`"),
        None => format!("`{spec}` is neither a file nor a module of the library"),
    };
    let others = modules::ALL.iter().map(|module| module.name).filter(|&name| name != spec);
    let hint = did_you_mean(spec, others);
    let hint = hint.unwrap_or_else(|| format!("importing it raises `{}`", MODULE_NOT_FOUND_ERROR.name));
    Diagnostic::warning("missing-module", message, span).with_hint(hint)
}

fn walk<'a>(program: &'a Program, mut visit: impl FnMut(FunctionId, &'a Expr)) {
    fn descend<'a>(expr: &'a Expr, visit: &mut impl FnMut(&'a Expr)) {
        visit(expr);
        expr.for_each_child(|child| descend(child, visit));
    }
    for (id, function) in program.functions.iter() {
        function.for_each_root(|root| descend(root, &mut |expr| visit(id, expr)));
    }
}

/// The library module that `expr` imports, in any form.
fn library(expr: &Expr) -> Option<Library> {
    let ExprKind::Import(import) = &expr.kind else { return None };
    let ImportTarget::External(protocol) = import.target else { return None };
    modules::find(&import.spec).filter(|module| protocol.admits(module.name))
}

/// The library module that `expr` imports and gives.
fn namespace(expr: &Expr) -> Option<Library> {
    library(expr).filter(|_| matches!(&expr.kind, ExprKind::Import(it) if matches!(it.form, ImportForm::Namespace)))
}

fn place(function: FunctionId, variable: Variable) -> Place {
    ((!matches!(variable, Variable::Global(_))).then_some(function), variable)
}

struct Finder<'a> {
    program: &'a Program,
    /// For each store to a variable, the library module that it stores, if it is one.
    stores: HashMap<Place, Vec<Option<Library>>>,
    /// The attributes that the program sets on anything, which may be a module.
    added: HashSet<&'a str>,
}

impl<'a> Finder<'a> {
    fn note(&mut self, function: FunctionId, expr: &'a Expr) {
        let mut store = |variable, module| self.stores.entry(place(function, variable)).or_default().push(module);
        match &expr.kind {
            ExprKind::Assign { value, target: Target::Variable(variable) } => store(*variable, namespace(value)),
            ExprKind::Assign { target, .. } => target.for_each_variable(&mut |variable| store(variable, None)),
            ExprKind::For(each) => each.target.for_each_variable(&mut |variable| store(variable, None)),
            ExprKind::With(with) => store(with.variable, None),
            ExprKind::Try(attempt) => {
                attempt.handlers.iter().filter_map(|it| it.binding).for_each(|it| store(it, None))
            }
            ExprKind::Match { arms, .. } => {
                arms.iter().flat_map(|it| &it.captures).for_each(|it| store(it.variable, None))
            }
            ExprKind::SetAttribute { name, .. } => _ = self.added.insert(name),
            ExprKind::Call(call) => {
                if let ExprKind::Read(read) = &call.callee.kind
                    && let Some(Variable::Global(global)) = read.single()
                    && self.program.globals[global].name == "setattr"
                    && let [_, Expr { kind: ExprKind::Literal(Literal::Str(name)), .. }, _] = &call.args.positional[..]
                {
                    self.added.insert(name);
                }
            }
            _ => {}
        }
    }

    /// The members that `expr` itself takes from a library module.
    fn uses(&self, function: FunctionId, expr: &'a Expr) -> Vec<(Library, &'a str)> {
        let member = |object, name: &'a str| Vec::from_iter(self.module_of(function, object).map(|it| (it, name)));
        match &expr.kind {
            ExprKind::Attribute { object, name } => member(object, name),
            ExprKind::MethodCall(call) => member(&call.receiver, &call.name),
            ExprKind::Import(import) => match (&import.form, library(expr)) {
                (ImportForm::Names(names), Some(module)) => names.iter().map(|(name, _)| (module, &**name)).collect(),
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }

    fn module_of(&self, function: FunctionId, expr: &Expr) -> Option<Library> {
        match &expr.kind {
            ExprKind::Read(read) => self.held_by(function, read.single()?),
            ExprKind::Attribute { object, name } => {
                modules::find(&format!("{}.{name}", self.module_of(function, object)?.name))
            }
            _ => namespace(expr),
        }
    }

    /// The module, if the variable never holds anything else.
    fn held_by(&self, id: FunctionId, variable: Variable) -> Option<Library> {
        let function = &self.program.functions[id];
        let stores = self.stores.get(&place(id, variable)).map_or(&[][..], Vec::as_slice);
        let has_other_source = match variable {
            Variable::Global(global) => self.program.globals[global].assignment_sites as usize > stores.len(),
            Variable::Local(local) => function.params.iter().any(|param| param.local == local),
            Variable::Cell(cell) => match function.cells[cell] {
                Cell { source: CellSource::Copy(outer), is_stored: false, .. } => {
                    return self.held_by(function.parent?, outer);
                }
                _ => true,
            },
            Variable::SelfClosure => true,
        };
        let module = (*stores.first()?)?;
        (!has_other_source && stores.iter().all(|it| it.is_some_and(|it| it.name == module.name))).then_some(module)
    }
}

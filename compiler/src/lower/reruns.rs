//! Finds the top-level statements that may run more than once.
//!
//! A module that raised runs again at its next import. Its earlier statements then bind their globals and declare
//! their types a second time, so no pass may treat those as constants. Two proofs spare most modules:
//!
//! - If every import of a module is at a top level and outside any handler, its failure ends the program.
//! - The definitions that follow the last statement that can fail are reached only by the run that succeeds.

use catnipc_abi::import;
use catnipc_frontend::hir::{self, DeclarationKind, Entry, Expr, ExprKind, GlobalId, ModuleId, Target, Variable};
use cranelift_entity::{EntitySet, SecondaryMap};

pub(super) struct Reruns {
    /// How many statements at the start of each module may run again.
    repeatable: SecondaryMap<ModuleId, usize>,
}

impl Reruns {
    pub(super) fn of(hir: &hir::Program) -> Reruns {
        let mut repeatable = SecondaryMap::new();
        for module in retried_modules(hir).iter() {
            let mut declared = EntitySet::new();
            for (at, statement) in hir.functions[hir.modules[module].top_level].statements().iter().enumerate() {
                if !is_definition(hir, statement, &declared) {
                    repeatable[module] = at + 1;
                }
                if let ExprKind::Declare(declare) = &statement.kind {
                    declared.insert(hir.declarations[declare.declaration].global);
                }
            }
        }
        Reruns { repeatable }
    }

    pub(super) fn runs_once(&self, module: ModuleId, statement: usize) -> bool {
        statement >= self.repeatable[module]
    }
}

/// Returns the modules after whose failure the program may go on, and import them again.
fn retried_modules(hir: &hir::Program) -> EntitySet<ModuleId> {
    // Python may import the main file again.
    let mut pending = Vec::from_iter(hir.python_module.is_some().then_some(ModuleId::MAIN));
    for function in hir.functions.values() {
        function.for_each_root(|root| find_retried(hir, root, function.parent.is_some(), &mut pending));
    }
    let mut retried = EntitySet::new();
    while let Some(module) = pending.pop() {
        if retried.insert(module) {
            pending.extend(hir.modules[module].imports.iter().filter_map(|(_, target)| target.file()));
        }
    }
    retried
}

/// `is_recoverable` tells whether code of the program may run after an exception from `expr`.
fn find_retried(hir: &hir::Program, expr: &Expr, is_recoverable: bool, retried: &mut Vec<ModuleId>) {
    let is_importer =
        |variable: &Variable| matches!(variable, &Variable::Global(id) if hir.globals[id].name == import::BUILTIN);
    match &expr.kind {
        ExprKind::Import(import) if is_recoverable => retried.extend(import.target.file()),
        // As a value, `import` can be called from anywhere on any file.
        ExprKind::Read(read) if read.chain.iter().any(is_importer) => retried.extend(hir.modules.keys().skip(1)),
        _ => {}
    }
    let is_recoverable = is_recoverable || matches!(expr.kind, ExprKind::Try(_) | ExprKind::With(_));
    expr.for_each_child(|child| find_retried(hir, child, is_recoverable, retried));
}

/// Whether `expr` runs no code, and either never fails or fails in every run. `declared` holds the types and traits
/// that earlier statements declare.
fn is_definition(hir: &hir::Program, expr: &Expr, declared: &EntitySet<GlobalId>) -> bool {
    let is_inert = |part: &Expr| is_definition(hir, part, declared);
    let is_declared = |global: GlobalId| declared.contains(global) && hir.globals[global].assignment_sites == 1;
    match &expr.kind {
        ExprKind::Literal(_) | ExprKind::Lambda(_) | ExprKind::Meta => true,
        ExprKind::Read(read) => matches!(read.single(), Some(Variable::Global(global)) if is_declared(global)),
        ExprKind::Assign { target: Target::Variable(_), value } => is_inert(value),
        ExprKind::Collection { items, .. } => items.iter().all(|item| !item.spread && is_inert(&item.value)),
        ExprKind::Dict(entries) => {
            entries.iter().all(|entry| matches!(entry, Entry::Pair { key, value } if is_inert(key) && is_inert(value)))
        }
        ExprKind::Declare(declare) => {
            let traits = match &hir.declarations[declare.declaration].kind {
                DeclarationKind::Struct { traits, .. } | DeclarationKind::Trait { parents: traits } => &traits[..],
                DeclarationKind::Enum { .. } | DeclarationKind::Union { .. } => &[],
            };
            traits.iter().copied().all(is_declared) && declare.parents.iter().chain(&declare.defaults).all(is_inert)
        }
        _ => false,
    }
}

//! What `pickle` and the process pools of Python need to know of a program: its globals and its top-level types.

use catnipc_abi::immediate::Immediate;
use catnipc_abi::metadata::SharedGlobal;
use catnipc_frontend::hir::{self, ExprKind, GlobalId, Target, Variable};
use catnipc_runtime::operations::Operation;

use crate::ssa::{Function, Op};

/// Python's modules that load stored pickles. Such a pickle may name a function that the program never mentions again.
const PICKLE_READERS: [&str; 6] = ["pickle", "_pickle", "shelve", "joblib", "cloudpickle", "dill"];

/// Whether it is a lambda, with or without decorators.
fn is_function(expr: &hir::Expr) -> bool {
    match &expr.kind {
        ExprKind::Lambda(_) => true,
        ExprKind::Call(call) => matches!(&call.args.positional[..], [only] if is_function(only)),
        _ => false,
    }
}

fn is_assigned_once(global: &hir::Global) -> bool {
    global.assignment_sites == 1 && !global.written_by_function && !global.is_scoped
}

/// The globals by whose names a pickle finds functions. They stay in memory.
pub(super) fn definitions(hir: &hir::Program) -> Vec<GlobalId> {
    let reads_pickles = |spec: &String| spec.split('.').next().is_some_and(|name| PICKLE_READERS.contains(&name));
    if hir.python_module.is_none() && !hir.python_imports.iter().any(reads_pickles) {
        return Vec::new();
    }
    let statements = hir.modules.values().flat_map(|module| hir.functions[module.top_level].statements());
    let defined = statements.filter_map(|statement| match &statement.kind {
        ExprKind::Assign { value, target: Target::Variable(Variable::Global(global)) } if is_function(value) => {
            Some(*global)
        }
        _ => None,
    });
    defined.filter(|&global| is_assigned_once(&hir.globals[global])).collect()
}

pub(super) fn describe(hir: &hir::Program, definitions: &[GlobalId]) -> Vec<SharedGlobal> {
    let described = hir.globals.iter().filter_map(|(id, global)| {
        let is_definition = definitions.contains(&id);
        (is_definition || global.read_by_function && global.assignment_sites > 0).then(|| SharedGlobal {
            number: id.as_u32(),
            module: global.module,
            name: global.name.clone(),
            is_assigned_once: is_assigned_once(global),
            is_definition,
        })
    });
    described.collect()
}

/// The numbers of the declarations that these functions run.
pub(super) fn declarations<'a>(functions: impl Iterator<Item = &'a Function>) -> Vec<u32> {
    let declared = functions.flat_map(Function::insts).filter_map(|inst| match inst.op {
        Op::Runtime(Operation::Declare, Immediate::Declaration(declaration)) => Some(declaration.as_u32()),
        _ => None,
    });
    declared.collect()
}

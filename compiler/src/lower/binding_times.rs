//! Finds the globals that are bound once, and surely before a given function can run.
//!
//! Time is counted in top-level statements. A definition or a declaration only puts its functions
//! in a global: they cannot run until something that runs has read that global.

use catnipc_abi::descriptor::Intrinsic;
use catnipc_frontend::hir::{self, DeclarationKind, Expr, ExprKind, FunctionId, GlobalId, Target, Variable};
use cranelift_entity::SecondaryMap;

use super::reruns::Reruns;
use super::variable::intrinsic_read_by;

pub(super) struct BindingTimes {
    /// For a global that is assigned exactly once, by a statement that always does so: the position of that statement.
    bound: SecondaryMap<GlobalId, Option<usize>>,
    /// The first statement during which each function may run.
    exposed: SecondaryMap<FunctionId, usize>,
}

#[derive(Clone, Copy)]
enum Node {
    Function(FunctionId),
    Global(GlobalId),
}

impl BindingTimes {
    pub(super) fn of(hir: &hir::Program, reruns: &Reruns) -> BindingTimes {
        let mut times = BindingTimes { bound: SecondaryMap::new(), exposed: SecondaryMap::with_default(usize::MAX) };
        for (id, module) in hir.modules.iter().filter(|(_, module)| module.settings.optimize >= 2) {
            times.add_module(hir, module, |statement| reruns.runs_once(id, statement));
        }
        times
    }

    fn add_module(&mut self, hir: &hir::Program, module: &hir::Module, runs_once: impl Fn(usize) -> bool) {
        // The functions and globals that a read of each global gives access to.
        let mut holds = SecondaryMap::<GlobalId, Vec<Node>>::new();
        let mut reached = Vec::new();
        for (at, statement) in hir.functions[module.top_level].statements().iter().enumerate() {
            let mut now = Vec::new();
            match &statement.kind {
                ExprKind::Assign { value, target: Target::Variable(Variable::Global(global)) } => {
                    mentioned(
                        hir,
                        module,
                        value,
                        if is_bare_function(hir, value) { &mut holds[*global] } else { &mut now },
                    );
                }
                ExprKind::Declare(declare) => {
                    let held = &mut holds[hir.declarations[declare.declaration].global];
                    declared(&hir.declarations[declare.declaration], held);
                    declare.parents.iter().for_each(|parent| mentioned(hir, module, parent, held));
                    // A trait is found by its name, so it outlives a run that raises.
                    if !runs_once(at)
                        && matches!(hir.declarations[declare.declaration].kind, DeclarationKind::Trait { .. })
                    {
                        now.append(held);
                    }
                    declare.defaults.iter().for_each(|default| mentioned(hir, module, default, &mut now));
                }
                _ => mentioned(hir, module, statement, &mut now),
            }
            reached.push(now);
            hir.surely_stored(statement, &mut |global| {
                if hir.globals[global].assignment_sites == 1 && !hir.globals[global].is_scoped && runs_once(at) {
                    self.bound[global] = Some(at);
                }
            });
        }
        for (at, mut pending) in reached.into_iter().enumerate() {
            while let Some(node) = pending.pop() {
                match node {
                    Node::Global(global) => pending.append(&mut holds[global]),
                    Node::Function(id) if self.exposed[id] == usize::MAX => {
                        self.exposed[id] = at;
                        hir.functions[id].for_each_root(|root| mentioned(hir, module, root, &mut pending));
                    }
                    Node::Function(_) => {}
                }
            }
        }
    }

    /// Whether `global` has its final value whenever `function` runs.
    pub(super) fn is_fixed_for(&self, global: GlobalId, function: FunctionId) -> bool {
        self.is_fixed_at(global, self.exposed[function])
    }

    /// Whether `global` has its final value during a top-level statement.
    pub(super) fn is_fixed_at(&self, global: GlobalId, statement: usize) -> bool {
        self.bound[global].is_some_and(|bound| bound < statement)
    }
}

/// Whether `value` is a lambda that nothing can call while it is being assigned.
fn is_bare_function(hir: &hir::Program, value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Lambda(_) => true,
        ExprKind::Call(call) if let [argument] = &call.args.positional[..] => {
            call.args.keywords.is_empty()
                && intrinsic_read_by(hir, &call.callee) == Some(Intrinsic::Marker)
                && is_bare_function(hir, argument)
        }
        _ => false,
    }
}

fn declared(declaration: &hir::Declaration, nodes: &mut Vec<Node>) {
    nodes.extend(declaration.methods.iter().map(|method| Node::Function(method.function)));
    if let DeclarationKind::Struct { traits, .. } | DeclarationKind::Trait { parents: traits } = &declaration.kind {
        nodes.extend(traits.iter().copied().map(Node::Global));
    }
}

/// Adds the functions that `expr` creates and the globals that it mentions.
fn mentioned(hir: &hir::Program, module: &hir::Module, expr: &Expr, nodes: &mut Vec<Node>) {
    let global =
        |variable: &Variable| if let Variable::Global(global) = variable { Some(Node::Global(*global)) } else { None };
    match &expr.kind {
        ExprKind::Read(read) => nodes.extend(read.chain.iter().filter_map(global)),
        ExprKind::Lambda(function) => nodes.push(Node::Function(*function)),
        ExprKind::Declare(declare) => declared(&hir.declarations[declare.declaration], nodes),
        ExprKind::Variables { .. } => nodes.extend(module.bound.iter().copied().map(Node::Global)),
        _ => {}
    }
    expr.for_each_child(|child| mentioned(hir, module, child, nodes));
}

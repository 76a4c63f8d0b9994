//! Resolves what could not be known until the whole file had been walked.

use cranelift_entity::SecondaryMap;

use super::frame::Facts;
use super::*;
use crate::pragma;

impl Resolver<'_, '_> {
    pub(super) fn finish(mut self, body: Expr) {
        let mut top_level = self.frames.pop().expect("the top level stays until the walk is over");
        let in_globals = self.move_to_globals(&top_level);
        let program = &mut self.loader.program;
        program.functions[top_level.function].locals = std::mem::take(&mut top_level.locals);
        program.functions[top_level.function].body = body;

        let mut settings = pragma::settings(self.pragmas, &mut self.loader.diagnostics);
        self.loader.request.overrides.apply(&mut settings);
        program.modules[self.module].settings = settings;

        let result_checks = self.callback_calls.into_iter().filter_map(|(span, callback)| {
            let Callback { result, is_assigned } = self.callbacks[callback];
            (!is_assigned).then_some((span, result))
        });
        let mut finisher = Finisher {
            function: top_level.function,
            top_level: top_level.function,
            facts: top_level.facts,
            in_globals,
            self_captures: self.self_captures,
            links: self.links,
            result_checks: result_checks.collect(),
        };
        for id in self.finished.into_iter().chain([top_level.function]) {
            finisher.function(id, &mut program.functions[id]);
        }
    }

    /// A variable of an inner top-level scope is also the global of its name. That can be seen only
    /// if a function uses the global; then the variable lives there, and otherwise it stays a local.
    fn move_to_globals(&mut self, top_level: &Frame) -> HashMap<LocalId, GlobalId> {
        let mut moved = HashMap::default();
        for (local, Local { name, .. }) in top_level.locals.iter() {
            let Facts { is_also_global, assignment_sites, .. } = top_level.facts[local];
            if !is_also_global {
                continue;
            }
            let is_used = |&global: &GlobalId| {
                let global = &self.loader.program.globals[global];
                global.read_by_function || global.written_by_function
            };
            let used = self.loader.existing_global(self.module, name).filter(is_used);
            if let Some(id) = used.or_else(|| self.function_lists_globals.then(|| self.global(name))) {
                let global = &mut self.loader.program.globals[id];
                global.assignment_sites += assignment_sites;
                global.is_scoped = true;
                moved.insert(local, id);
            }
        }
        if self.function_lists_globals {
            for global in self.loader.mentioned(self.module).to_vec() {
                self.loader.program.globals[global].read_by_function = true;
            }
        }
        moved
    }
}

struct Finisher<'a> {
    /// The one being rewritten.
    function: FunctionId,
    top_level: FunctionId,
    /// About the locals of the top level.
    facts: SecondaryMap<LocalId, Facts>,
    /// The locals of the top level that live in globals.
    in_globals: HashMap<LocalId, GlobalId>,
    self_captures: HashMap<FunctionId, CaptureId>,
    links: HashMap<FunctionId, Links>,
    /// By the span of the call.
    result_checks: HashMap<Span, &'a Type>,
}

impl Finisher<'_> {
    fn function(&mut self, id: FunctionId, function: &mut Function) {
        self.function = id;
        function.for_each_root_mut(|root| self.expr(root));
        if let Some(parent) = function.parent {
            for capture in function.captures.values_mut() {
                if let CaptureSource::Copy(variable) = &mut capture.source {
                    self.relocate(parent, variable);
                }
            }
            tail::mark(&mut function.body);
        }
    }

    /// Points a variable of `owner` to where it turned out to live.
    fn relocate(&self, owner: FunctionId, variable: &mut Variable) {
        let resolved = match *variable {
            Variable::Local(local) if owner == self.top_level => {
                self.in_globals.get(&local).copied().map(Variable::Global)
            }
            Variable::SelfClosure => self.self_captures.get(&owner).copied().map(Variable::Capture),
            _ => None,
        };
        *variable = resolved.unwrap_or(*variable);
    }

    fn expr(&mut self, expr: &mut Expr) {
        expr.for_each_child_mut(|child| self.expr(child));
        for_each_own_variable(&mut expr.kind, &mut |variable| self.relocate(self.function, variable));
        match &mut expr.kind {
            // A local that has moved to a global would fall back on that same global.
            ExprKind::Read(read) => read.chain.dedup(),
            ExprKind::Call(call) => call.result_check = self.result_checks.get(&expr.span).copied().cloned(),
            ExprKind::Assign { value, .. } => {
                if let ExprKind::Lambda(function) = value.kind
                    && let Some(links) = self.links.remove(&function)
                {
                    *expr = links.apply(expr.take());
                }
            }
            ExprKind::Scope(scope) if self.function == self.top_level => {
                scope.globals.extend(scope.locals.iter().filter_map(|local| self.in_globals.get(local)));
                scope.locals.retain(|local| self.facts[*local].is_found_unset && !self.in_globals.contains_key(local));
                scope.declared.retain(|local| !self.in_globals.contains_key(local));
                if scope.declared.is_empty() && scope.locals.is_empty() && scope.globals.is_empty() {
                    *expr = scope.body.take();
                }
            }
            _ => {}
        }
    }
}

/// Visits the variables that a node names itself, those of `for` apart.
fn for_each_own_variable(kind: &mut ExprKind, visit: &mut impl FnMut(&mut Variable)) {
    match kind {
        ExprKind::Read(read) => read.chain.iter_mut().for_each(visit),
        ExprKind::Assign { target, .. } => target.for_each_variable_mut(visit),
        ExprKind::Variables { named, .. } => named.iter_mut().for_each(|(_, variable)| visit(variable)),
        ExprKind::Match { arms, .. } => {
            arms.iter_mut().flat_map(|arm| &mut arm.captures).for_each(|capture| visit(&mut capture.variable))
        }
        ExprKind::Try(attempt) => attempt.handlers.iter_mut().flat_map(|handler| &mut handler.binding).for_each(visit),
        ExprKind::With(with) => visit(&mut with.variable),
        _ => {}
    }
}

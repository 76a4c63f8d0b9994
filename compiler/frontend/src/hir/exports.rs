//! What the text of a module shows of its globals and its exports. The runtime has the last word; this lets a
//! call into another module be as direct as a call within one.

use super::*;

impl Function {
    /// The statements of a top level.
    pub fn statements(&self) -> &[Expr] {
        match &self.body.kind {
            ExprKind::Sequence(statements) => statements,
            _ => std::slice::from_ref(&self.body),
        }
    }
}

impl Program {
    /// Visits the globals that are set once `statement` has ended.
    pub fn surely_stored(&self, statement: &Expr, visit: &mut impl FnMut(GlobalId)) {
        match &statement.kind {
            ExprKind::Assign { value, target } => {
                self.surely_stored(value, visit);
                target.for_each_variable(&mut |variable| {
                    if let Variable::Global(global) = variable {
                        visit(global);
                    }
                });
            }
            ExprKind::Sequence(parts) => parts.iter().for_each(|part| self.surely_stored(part, visit)),
            ExprKind::Declare(declare) => visit(self.declarations[declare.declaration].global),
            ExprKind::Import(import) => {
                if let ImportForm::Names(names) = &import.form {
                    names.iter().for_each(|&(_, global)| visit(global));
                }
            }
            _ => {}
        }
    }

    /// The globals that `module` exports if they are set when it ends. There are none if it computes which.
    pub(crate) fn evident_exports(&self, id: ModuleId) -> Vec<GlobalId> {
        let module = &self.modules[id];
        let Some(listed) = self.listed_exports(id) else { return Vec::new() };
        let is_exported = |name: &str| {
            listed.as_ref().map_or(!name.starts_with('_'), |listed| listed.contains(&name))
                && module.include.as_ref().is_none_or(|include| include.iter().any(|included| included == name))
        };
        module.bound.iter().copied().filter(|&global| is_exported(&self.globals[global].name)).collect()
    }

    /// The names in `META.exports` or `__all__`, if either exists. It is `None` unless one statement writes them
    /// out, and nothing else can reach them.
    fn listed_exports(&self, id: ModuleId) -> Option<Option<Vec<&str>>> {
        let module = &self.modules[id];
        let all = module.bound.iter().copied().find(|&global| self.globals[global].name == "__all__");
        let mut uses = all.map_or(0, |all| self.globals[all].assignment_sites);
        for function in self.functions.values().filter(|function| function.module == id) {
            function.for_each_root(|root| uses += count_uses(root, module.meta, all));
        }
        // The top level itself stores `META` once.
        uses += module.meta.map_or(0, |meta| self.globals[meta].assignment_sites.saturating_sub(1));
        let listing =
            self.functions[module.top_level].statements().iter().find_map(|statement| match &statement.kind {
                ExprKind::SetAttribute { object, name, value } if name == "exports" && reads(object, module.meta) => {
                    Some(value)
                }
                ExprKind::Assign { value, target: Target::Variable(Variable::Global(global)) }
                    if Some(*global) == all =>
                {
                    Some(value)
                }
                _ => None,
            });
        match (uses, listing) {
            (0, _) => Some(None),
            (1, Some(listing)) => literal_names(listing).map(Some),
            _ => None,
        }
    }
}

fn reads(expr: &Expr, global: Option<GlobalId>) -> bool {
    matches!((&expr.kind, global), (ExprKind::Read(read), Some(global)) if read.chain.contains(&Variable::Global(global)))
}

/// How many places in `expr` can reach `META.exports` or read `__all__`.
fn count_uses(expr: &Expr, meta: Option<GlobalId>, all: Option<GlobalId>) -> u32 {
    let mut uses = match &expr.kind {
        ExprKind::Attribute { object, name } if name != "exports" && reads(object, meta) => return 0,
        ExprKind::SetAttribute { object, name, value } if name != "exports" && reads(object, meta) => {
            return count_uses(value, meta, all);
        }
        ExprKind::Variables { .. } => u32::from(all.is_some()),
        _ => u32::from(reads(expr, meta) || reads(expr, all)),
    };
    expr.for_each_child(|child| uses += count_uses(child, meta, all));
    uses
}

fn literal_names(listing: &Expr) -> Option<Vec<&str>> {
    let ExprKind::Collection { items, .. } = &listing.kind else { return None };
    let names = items.iter().map(|item| match &item.value.kind {
        ExprKind::Literal(Literal::Str(name)) if !item.spread => Some(&**name),
        _ => None,
    });
    names.collect()
}

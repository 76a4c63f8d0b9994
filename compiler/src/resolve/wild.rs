//! Works out which globals each wild import may bind.
//!
//! That depends on all that the imported module binds, its own wild imports included, so the lists
//! are completed when every module has been resolved.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::Loader;
use crate::hir::*;

/// One place that imports with `wild=True`.
pub(super) struct WildImport {
    pub function: FunctionId,
    pub spec: String,
    pub target: ImportTarget,
    /// What it is known so far to bind, if the module sets it.
    pub globals: IndexSet<GlobalId>,
}

impl Loader<'_> {
    /// Adds to `import` the names that its module is known so far to export.
    pub(super) fn bind_exports(&mut self, import: &mut WildImport) {
        let names = match import.target.file() {
            Some(source) => {
                let include = self.program.modules[source].include.as_ref();
                let names = self.bound(source).map(|global| self.program.globals[global].name.clone());
                names.filter(|name| include.is_none_or(|include| include.contains(name))).collect()
            }
            None => {
                let functions = catnipc_stdlib::modules::find(&import.spec).map_or(&[][..], |module| module.functions);
                functions.iter().map(|function| function.name.to_owned()).collect()
            }
        };
        self.bind_names(import, names);
    }

    /// The other members of a module that is not a file are known only at run time, so any name that
    /// the importer mentions may be one.
    fn bind_mentioned(&mut self, import: &mut WildImport) {
        let mentioned = self.mentioned(self.program.functions[import.function].module);
        self.bind_names(import, mentioned.iter().map(|&global| self.program.globals[global].name.clone()).collect());
    }

    fn bind_names(&mut self, import: &mut WildImport, names: Vec<String>) {
        let Function { module, parent, .. } = self.program.functions[import.function];
        for name in names.iter().filter(|&name| !name.starts_with('_') && name != "META") {
            let global = self.global(module, Namespace::Value, name);
            if import.globals.insert(global) {
                self.count_store(global, parent.is_some());
            }
        }
    }

    pub(super) fn complete_wild_imports(&mut self) {
        let mut imports = std::mem::take(&mut self.wild_imports);
        let mut is_growing = true;
        while std::mem::take(&mut is_growing) {
            for import in &mut imports {
                let before = import.globals.len();
                match import.target {
                    ImportTarget::File(_) => self.bind_exports(import),
                    ImportTarget::External(_) => self.bind_mentioned(import),
                }
                is_growing |= import.globals.len() > before;
            }
        }
        let mut by_function: HashMap<FunctionId, BySource> = HashMap::default();
        for WildImport { function, spec, target, globals } in imports {
            by_function.entry(function).or_default().insert((spec, target), globals);
        }
        for (function, by_source) in by_function {
            self.program.functions[function].for_each_root_mut(|root| fill(root, &by_source));
        }
    }
}

type BySource = HashMap<(String, ImportTarget), IndexSet<GlobalId>>;

fn fill(expr: &mut Expr, by_source: &BySource) {
    if let ExprKind::Import(import) = &mut expr.kind
        && let ImportForm::Wild(globals) = &mut import.form
    {
        globals.extend(&by_source[&(import.spec.clone(), import.target)]);
    }
    expr.for_each_child_mut(|child| fill(child, by_source));
}

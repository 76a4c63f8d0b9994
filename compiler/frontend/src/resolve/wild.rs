//! Works out which globals each wild import may bind.
//!
//! That depends on all that the imported module binds, its own wild imports included, so the lists
//! are completed when every module has been resolved.

use std::cmp::Reverse;

use foldhash::HashSet;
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
            None => self.library_functions(&import.spec).map(str::to_owned).collect(),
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

    pub(super) fn complete_wild_imports(&mut self) -> Vec<WildImport> {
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
        imports
    }

    /// Gives each import its globals. Those that the module surely exports are imported by name, so that later
    /// phases know them to be set.
    pub(super) fn fill_wild_imports(&mut self, mut imports: Vec<WildImport>) {
        // A file is numbered after its first importer, and may export what it has itself imported.
        imports.sort_by_key(|import| Reverse(self.program.functions[import.function].module));
        for import in imports {
            let sure = self.sure_exports(&import);
            let named = import.globals.iter().map(|&global| (self.program.globals[global].name.clone(), global));
            let (names, others): (Vec<_>, Vec<_>) = named.partition(|(name, _)| sure.contains(&**name));
            let forms = [ImportForm::Names(names), ImportForm::Wild(others.into_iter().map(|it| it.1).collect())];
            self.program.functions[import.function].for_each_root_mut(|root| fill(root, &import, &forms));
        }
    }

    fn sure_exports(&self, import: &WildImport) -> HashSet<&str> {
        let Some(source) = import.target.file() else {
            return self.library_functions(&import.spec).collect();
        };
        let (module, mut stored) = (&self.program.modules[source], HashSet::default());
        for statement in self.program.functions[module.top_level].statements() {
            self.program.surely_stored(statement, &mut |global| _ = stored.insert(global));
        }
        let globals =
            module.exports.iter().filter(|global| stored.contains(*global)).map(|&it| &self.program.globals[it]);
        globals.filter(|global| !global.is_scoped).map(|global| &*global.name).collect()
    }

    fn library_functions<'a>(&self, spec: &str) -> impl Iterator<Item = &'a str> {
        self.program
            .catalogue
            .module(spec)
            .into_iter()
            .flat_map(|module| module.functions())
            .map(|name| -> &str { name })
    }
}

/// Replaces each place that is `wild`, and is still to be filled, by one import of each form.
fn fill(expr: &mut Expr, wild: &WildImport, forms: &[ImportForm; 2]) {
    let ExprKind::Import(import) = &mut expr.kind else {
        return expr.for_each_child_mut(|child| fill(child, wild, forms));
    };
    let is_unfilled = matches!(&import.form, ImportForm::Wild(globals) if globals.is_empty());
    if !is_unfilled || (&import.spec, import.target) != (&wild.spec, wild.target) {
        return;
    }
    let with = |form: &ImportForm| ExprKind::Import(Box::new(Import { form: form.clone(), ..*import.clone() }));
    expr.kind = match forms {
        [ImportForm::Names(names), only] if names.is_empty() => with(only),
        [only, ImportForm::Wild(others)] if others.is_empty() => with(only),
        both => ExprKind::Sequence(both.iter().map(|form| Expr::new(with(form), expr.span)).collect()),
    };
}

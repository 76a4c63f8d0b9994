//! Calls of `import` that may bind names, and whose arguments are not all literals. The builtin says what
//! to bind when it runs, and the caller stores each name for which it has a global.

use catnipc_abi::import::{BINDINGS_KEYWORD, selections};

use super::import::text;
use super::*;

impl<'a> Resolver<'a, '_> {
    /// `call` is the ordinary call, which stands if it can bind nothing.
    pub(super) fn computed_import(&mut self, mut call: Box<Call>, args: &'a ast::Args, span: Span) -> ExprKind {
        let names = args.positional.get(1..).unwrap_or_default();
        let may_be_wild = args.keywords.iter().any(|(keyword, _)| keyword.text == "wild");
        if (names.is_empty() && !may_be_wild) || self.is_import_rebound() {
            return ExprKind::Call(call);
        }
        let literals: Vec<&str> = names.iter().filter_map(text).collect();
        let aliases = selections(&literals, false).unwrap_or_default();
        let globals = aliases.into_iter().map(|(_, alias)| self.store_to_global(alias)).collect();
        let is_open = names.is_empty() || literals.len() < names.len();
        if is_open {
            let function = self.frame().function;
            self.loader.open_imports.push(function);
        }
        call.args.keywords.push((BINDINGS_KEYWORD.to_owned(), Expr::new(ExprKind::Literal(Literal::None), span)));
        ExprKind::ComputedImport { call: Box::new(Expr::new(ExprKind::Call(call), span)), globals, is_open }
    }
}

impl Loader<'_> {
    /// An import whose names are not known may bind any that its file mentions.
    pub(super) fn complete_open_imports(&mut self) {
        fn fill(expr: &mut Expr, mentioned: &[GlobalId]) {
            if let ExprKind::ComputedImport { globals, is_open: true, .. } = &mut expr.kind {
                *globals = mentioned.to_vec();
            }
            expr.for_each_child_mut(|child| fill(child, mentioned));
        }
        for function in std::mem::take(&mut self.open_imports) {
            let Function { module, parent, .. } = self.program.functions[function];
            let mut mentioned = self.mentioned(module).to_vec();
            mentioned.retain(|&global| !matches!(&*self.program.globals[global].name, "META" | "import"));
            mentioned.iter().for_each(|&global| self.count_store(global, parent.is_some()));
            self.program.functions[function].for_each_root_mut(|root| fill(root, &mentioned));
        }
    }
}

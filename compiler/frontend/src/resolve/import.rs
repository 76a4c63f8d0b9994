//! Calls of `import` whose arguments are literals. They are followed at compile time, but one that
//! cannot succeed fails only when it runs.

use catnipc_abi::import::{self, Refusal, selections};

use super::wild::WildImport;
use super::*;
use crate::prelude::Prelude;
use crate::search::Spec;

/// The literal arguments of an import.
#[derive(Default)]
struct Arguments<'a> {
    spec: &'a str,
    /// Each is `name` or `name:alias`.
    names: Vec<&'a str>,
    wild: bool,
    protocol: Option<&'a str>,
}

impl<'a> Resolver<'a, '_> {
    /// An expression as a whole statement. There, `import("geo")` is short for `geo = import("geo")`.
    pub(super) fn expression_statement(&mut self, expr: &'a ast::Expr) -> Expr {
        let value = self.expr(expr);
        if let ExprKind::Import(_) | ExprKind::Fail { .. } = value.kind
            && let ast::ExprKind::Call { args, .. } = &expr.kind
            && let ([spec], []) = (&args.positional[..], &args.keywords[..])
            && let Some(Ok(Spec { name, .. })) = text(spec).map(Spec::parse)
            && !name.contains('.')
        {
            return assign(self.store(name, spec.span), value);
        }
        value
    }

    pub(super) fn prelude(&mut self, prelude: &'a Prelude, span: Span) -> Expr {
        let arguments = Arguments { spec: &prelude.spec, wild: prelude.name.is_none(), ..Arguments::default() };
        let import = Expr::new(self.import(&arguments, span), span);
        match &prelude.name {
            Some(name) => assign(self.store(name, span), import),
            None => import,
        }
    }

    /// The node for `import(args)`, unless it has to stay an ordinary call.
    pub(super) fn import_call(&mut self, args: &'a ast::Args, span: Span) -> Option<ExprKind> {
        let spec = text(args.positional.first()?)?;
        if let Some(arguments) = literal_arguments(spec, args)
            && !self.is_import_rebound()
        {
            return Some(self.import(&arguments, span));
        }
        // The builtin may yet be called with this spec, so its module has to be in the program. A
        // failure is for the builtin to report.
        self.import_target(spec, None, span).ok();
        None
    }

    pub(super) fn is_import_rebound(&mut self) -> bool {
        match self.lookup(self.frames.len() - 1, "import").read.single() {
            Some(Variable::Global(global)) => self.loader.program.globals[global].assignment_sites > 0,
            _ => true,
        }
    }

    fn import(&mut self, arguments: &Arguments, span: Span) -> ExprKind {
        self.try_import(arguments, span)
            .unwrap_or_else(|error| ExprKind::Fail { class: error.class, message: error.message })
    }

    fn try_import(&mut self, arguments: &Arguments, span: Span) -> Result<ExprKind, Refusal> {
        let names = selections(&arguments.names, arguments.wild)?;
        let target = self.import_target(arguments.spec, arguments.protocol, span)?;
        let form = if arguments.wild {
            self.wild_form(arguments.spec, target)
        } else if names.is_empty() {
            ImportForm::Namespace
        } else {
            ImportForm::Names(
                names.into_iter().map(|(name, alias)| (name.into(), self.store_to_global(alias))).collect(),
            )
        };
        Ok(ExprKind::Import(Box::new(Import { spec: arguments.spec.to_owned(), target, form })))
    }

    fn import_target(&mut self, text: &str, protocol: Option<&str>, span: Span) -> Result<ImportTarget, Refusal> {
        let (spec, scope) = (Spec::parse(text)?, import::Scope::parse(protocol)?);
        let file = if scope.admits_files { self.loader.find(self.module, spec, span) } else { Ok(None) };
        let file = file.map_err(|entry| {
            let message = format!("the entry of package '{text}' does not exist: {}", entry.display());
            Refusal::file_not_found(message)
        })?;
        let target = match file {
            Some(module) => ImportTarget::File(module),
            None => ImportTarget::External(spec.external(scope, || self.loader.has_python_file(self.module, spec))?),
        };
        if self.imported.insert((text.to_owned(), target)) {
            self.loader.program.modules[self.module].imports.push((text.to_owned(), target));
            if scope.admits_files && file.is_none() && self.loader.program.catalogue.module(text).is_none() {
                self.loader.note_similar_file(self.module, text, spec);
            }
        }
        Ok(target)
    }

    /// The list of globals is filled in once every module is known.
    fn wild_form(&mut self, spec: &str, target: ImportTarget) -> ImportForm {
        let mut import =
            WildImport { function: self.frame().function, spec: spec.to_owned(), target, globals: Default::default() };
        // What it binds counts as declared from here on, so a file is resolved out of order.
        if let Some(module) = target.file() {
            self.loader.resolve(module);
        }
        self.loader.bind_exports(&mut import);
        self.declared.extend(import.globals.iter().map(|&global| self.loader.program.globals[global].name.clone()));
        self.loader.wild_imports.push(import);
        ImportForm::Wild(Vec::new())
    }
}

pub(super) fn text(expr: &ast::Expr) -> Option<&str> {
    match &expr.kind {
        ast::ExprKind::Literal(Literal::Str(text)) => Some(text),
        _ => None,
    }
}

fn literal_arguments<'a>(spec: &'a str, args: &'a ast::Args) -> Option<Arguments<'a>> {
    let names = args.positional[1..].iter().map(text).collect::<Option<_>>()?;
    let mut arguments = Arguments { spec, names, ..Arguments::default() };
    for (keyword, value) in &args.keywords {
        match (keyword.text.as_str(), &value.kind) {
            ("wild", ast::ExprKind::Literal(Literal::Bool(wild))) => arguments.wild = *wild,
            ("protocol", ast::ExprKind::Literal(Literal::None)) => arguments.protocol = None,
            ("protocol", _) => arguments.protocol = Some(text(value)?),
            _ => return None,
        }
    }
    Some(arguments)
}

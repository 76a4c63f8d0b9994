//! Reads, parses and resolves each module of a program once, and owns the tables that they share.

use std::path::{Path, PathBuf};

use catnipc_abi::text::Text;
use catnipc_syntax::ast;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::{Sources, Span};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use foldhash::HashMap;

use super::wild::WildImport;
use super::{Analysis, Request};
use crate::hir::*;
use crate::search::{Found, Search, SearchError, Spec};

/// How many modules may wait for one another to be resolved. It bounds the use of the stack.
const MAX_NESTED_MODULES: usize = 32;

pub(super) struct Loader<'r> {
    pub request: Request<'r>,
    pub program: Program,
    pub diagnostics: Vec<Diagnostic>,
    pub wild_imports: Vec<WildImport>,
    /// The functions with an import that computes which names it binds.
    pub open_imports: Vec<FunctionId>,
    pub sources: Sources,
    trees: Vec<(ModuleId, ast::File)>,
    by_path: HashMap<PathBuf, ModuleId>,
    states: SecondaryMap<ModuleId, ModuleState>,
    nested_modules: usize,
}

#[derive(Clone, Default)]
struct ModuleState {
    folder: PathBuf,
    is_started: bool,
    values: HashMap<String, GlobalId>,
    traits: HashMap<String, GlobalId>,
    /// The values of `values`, in order of first mention.
    mentioned: Vec<GlobalId>,
}

/// The program is there even if it has errors, and is then incomplete.
pub fn program(request: Request) -> Analysis {
    let mut loader = Loader {
        request,
        program: Program { catalogue: request.catalogue, ..Program::default() },
        diagnostics: Vec::new(),
        wild_imports: Vec::new(),
        open_imports: Vec::new(),
        sources: Sources::default(),
        trees: Vec::new(),
        by_path: HashMap::default(),
        states: SecondaryMap::new(),
        nested_modules: 0,
    };
    let path = request.path.and_then(|path| request.files.locate(&request.current_dir.join(path)));
    loader.add_module("__main__", request.name, path, request.text);
    let mut next = 0;
    while next < loader.program.modules.len() {
        loader.resolve(ModuleId::from_u32(next as u32));
        next += 1;
    }
    loader.complete_open_imports();
    let wild_imports = loader.complete_wild_imports();
    for module in loader.program.modules.keys() {
        loader.program.modules[module].bound = loader.bound(module).collect();
        loader.program.modules[module].exports = loader.program.evident_exports(module);
    }
    loader.fill_wild_imports(wild_imports);
    let Loader { program, sources, diagnostics, trees, .. } = loader;
    Analysis { sources, diagnostics, trees, program: Some(program) }
}

impl Loader<'_> {
    /// Resolves a module now, unless that has begun or too many modules are waiting.
    pub fn resolve(&mut self, module: ModuleId) {
        if self.states[module].is_started || self.nested_modules == MAX_NESTED_MODULES {
            return;
        }
        self.states[module].is_started = true;
        match catnipc_syntax::parse(&self.sources[self.program.modules[module].file]) {
            Ok(tree) => {
                self.nested_modules += 1;
                super::resolve_module(self, module, &tree);
                self.nested_modules -= 1;
                self.trees.push((module, tree));
            }
            Err(error) => self.diagnostics.push(error),
        }
    }

    /// The module that `importer` means by `spec`, if a file stands for it. The error is the path of
    /// a package's entry that does not exist.
    pub fn find(&mut self, importer: ModuleId, spec: Spec, span: Span) -> Result<Option<ModuleId>, PathBuf> {
        let Request { files, current_dir, search_path, .. } = self.request;
        match (Search { files, current_dir, search_path }).find(spec, &self.states[importer].folder) {
            Ok(found) => Ok(found.and_then(|found| self.open(found, spec, span))),
            Err(SearchError::MissingEntry(path)) => Err(path),
            Err(SearchError::BadManifest { path, reason }) => {
                self.report_unreadable(&path, &reason, span);
                Ok(None)
            }
        }
    }

    /// Whether a Python file stands for a relative spec.
    pub fn has_python_file(&self, importer: ModuleId, spec: Spec) -> bool {
        let Request { files, current_dir, search_path, .. } = self.request;
        Search { files, current_dir, search_path }.has_python_file(spec, &self.states[importer].folder)
    }

    /// Notes the file that `text`, which led to none, may be a misspelling of.
    pub fn note_similar_file(&mut self, importer: ModuleId, text: &str, spec: Spec) {
        let Request { files, current_dir, search_path, .. } = self.request;
        let module = &mut self.program.modules[importer];
        let own = module.path.as_deref();
        let similar = Search { files, current_dir, search_path }.similar(spec, &self.states[importer].folder, own);
        module.similar_files.extend(similar.map(|similar| (text.to_owned(), similar)));
    }

    fn open(&mut self, Found { path, include }: Found, spec: Spec, span: Span) -> Option<ModuleId> {
        let module = match self.by_path.get(&path) {
            Some(&module) => module,
            None => {
                let text = self.request.files.read(&path);
                let text = text.map_err(|error| self.report_unreadable(&path, &error.to_string(), span)).ok()?;
                self.add_module(spec.name, &self.shown(&path), Some(path), &text)
            }
        };
        if include.is_some() {
            self.program.modules[module].include = include;
        }
        Some(module)
    }

    fn report_unreadable(&mut self, path: &Path, reason: &str, span: Span) {
        let message = format!("cannot read {}: {reason}", self.shown(path));
        self.diagnostics.push(Diagnostic::error(
            "ImportError",
            message,
            span,
            "correct that file, which is read as UTF-8 text",
        ));
    }

    fn shown(&self, path: &Path) -> String {
        Text::from_os(path.strip_prefix(self.request.current_dir).unwrap_or(path)).escaped().into_owned()
    }

    fn add_module(&mut self, name: &str, shown: &str, path: Option<PathBuf>, text: &str) -> ModuleId {
        let file = self.sources.add(shown, text);
        let module = self.program.modules.next_key();
        let top_level = self.add_function(module, None, "<module>".into(), Span::new(file, 0, 0));
        self.program.modules.push(Module {
            name: name.to_owned(),
            file,
            path: path.clone(),
            top_level,
            settings: Default::default(),
            bound: Vec::new(),
            meta: None,
            exports: Vec::new(),
            include: None,
            imports: Vec::new(),
            similar_files: HashMap::default(),
        });
        self.states[module].folder = path.as_deref().and_then(Path::parent).unwrap_or(self.request.current_dir).into();
        self.by_path.extend(path.map(|path| (path, module)));
        module
    }

    /// Adds a function that is still empty, so that those within it can name their parent.
    pub fn add_function(
        &mut self,
        module: ModuleId,
        parent: Option<FunctionId>,
        name: String,
        span: Span,
    ) -> FunctionId {
        self.program.functions.push(Function {
            name,
            decorated_name: None,
            span,
            module,
            parent,
            params: Vec::new(),
            result: None,
            locals: PrimaryMap::new(),
            captures: PrimaryMap::new(),
            body: Expr::none(span),
        })
    }

    pub fn global(&mut self, module: ModuleId, namespace: Namespace, name: &str) -> GlobalId {
        let state = &mut self.states[module];
        let table = match namespace {
            Namespace::Value => &mut state.values,
            Namespace::Trait => &mut state.traits,
        };
        if let Some(&global) = table.get(name) {
            return global;
        }
        let global = self.program.globals.push(Global {
            module,
            name: name.to_owned(),
            namespace,
            assignment_sites: 0,
            read_by_function: false,
            written_by_function: false,
            is_scoped: false,
        });
        table.insert(name.to_owned(), global);
        if namespace == Namespace::Value {
            state.mentioned.push(global);
        }
        global
    }

    pub fn existing_global(&self, module: ModuleId, name: &str) -> Option<GlobalId> {
        self.states[module].values.get(name).copied()
    }

    /// The value globals of a module, so far.
    pub fn mentioned(&self, module: ModuleId) -> &[GlobalId] {
        &self.states[module].mentioned
    }

    /// What [`Module::bound`] lists, so far.
    pub fn bound(&self, module: ModuleId) -> impl Iterator<Item = GlobalId> {
        let meta = self.program.modules[module].meta;
        let is_bound =
            move |&global: &GlobalId| self.program.globals[global].assignment_sites > 0 && Some(global) != meta;
        self.mentioned(module).iter().copied().filter(is_bound)
    }

    pub fn count_store(&mut self, global: GlobalId, in_function: bool) {
        let global = &mut self.program.globals[global];
        global.assignment_sites += 1;
        global.written_by_function |= in_function;
    }
}

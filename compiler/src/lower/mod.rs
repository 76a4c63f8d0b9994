//! From the resolved tree to SSA. The meaning of the language's constructs is written here, once,
//! for both back ends.

mod binding_times;
mod broadcast;
mod control;
mod declaration;
mod encodings;
mod expression;
mod iteration;
mod lifetimes;
mod pattern;
mod reruns;
mod shared_globals;
mod signature;
mod spills;
mod variable;

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::metadata::{CallShape, FunctionInfo, ModuleInfo, RunSettings, SourceLocation};
use catnipc_frontend::hir::{self, FunctionId, GlobalId, LocalId};
use catnipc_runtime::Text;
use catnipc_runtime::operations::Operation;
use catnipc_syntax::source::{Sources, Span};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use foldhash::HashMap;
use indexmap::IndexMap;

use self::binding_times::BindingTimes;
use self::control::Enclosing;
use self::lifetimes::{Holder, Lifetimes, Survey};
use self::reruns::Reruns;
use crate::ssa::{self, Block, Builder, Const, Function, Op, Repr, Tables, Terminator, Val, Var};

/// Lowers every function. With `quiet`, the main file does not print its last value.
pub fn program(hir: &hir::Program, sources: &Sources, quiet: bool) -> ssa::Program {
    let (program, surveys) = with_lifetimes(hir, sources, quiet, Lifetimes::default());
    match program.tables.reaches_finalizer().then(|| Lifetimes::of(&program, &surveys)) {
        Some(lifetimes) if lifetimes.matter() => with_lifetimes(hir, sources, quiet, lifetimes).0,
        _ => program,
    }
}

fn with_lifetimes(
    hir: &hir::Program,
    sources: &Sources,
    quiet: bool,
    lifetimes: Lifetimes,
) -> (ssa::Program, SecondaryMap<FunctionId, Survey>) {
    let reruns = Reruns::of(hir);
    let mut shared = Shared {
        hir,
        sources,
        quiet,
        tables: Tables::new(hir.catalogue),
        times: BindingTimes::of(hir, &reruns),
        reruns,
        single_declarations: EntitySet::new(),
        constant_functions: EntitySet::new(),
        builtins: HashMap::default(),
        made_up: Vec::new(),
        lifetimes,
        surveys: SecondaryMap::new(),
        definitions: shared_globals::definitions(hir),
    };
    shared.describe_program();
    let mut functions: PrimaryMap<FunctionId, Function> =
        hir.functions.keys().map(|id| Lowering::new(&mut shared, id).function()).collect();
    for function in shared.made_up {
        functions.push(function);
    }
    if shared.tables.metadata.meets_python() {
        let top_levels = hir.modules.values().map(|module| &functions[module.top_level]);
        shared.tables.metadata.top_level_declarations = shared_globals::declarations(top_levels);
        shared.tables.metadata.shared_globals = shared_globals::describe(hir, &shared.definitions);
    }
    let stored = functions.values().flat_map(Function::insts).filter_map(|inst| match inst.op {
        Op::Runtime(Operation::SetAttr, Immediate::Name(name)) => Some(name),
        _ => None,
    });
    let exports = hir.modules.iter().flat_map(|(id, module)| module.exports.iter().map(move |&global| (id, global)));
    let exports = exports.filter_map(|(id, global)| Some((id, shared.tables.names.find(&hir.globals[global].name)?)));
    let program = ssa::Program {
        stored_names: stored.collect(),
        exported_names: exports.collect(),
        single_declarations: shared.single_declarations,
        functions,
        tables: shared.tables,

        settings: hir.modules.values().map(|module| module.settings.clone()).collect(),
        global_names: hir.globals.values().map(|global| global.name.clone()).collect(),
    };
    (program, shared.surveys)
}

/// What the lowering of each function reads and adds to.
struct Shared<'a> {
    hir: &'a hir::Program,
    sources: &'a Sources,
    quiet: bool,
    tables: Tables,
    times: BindingTimes,
    reruns: Reruns,
    /// See [`shared_globals::definitions`].
    definitions: Vec<GlobalId>,
    single_declarations: EntitySet<hir::DeclarationId>,
    /// The functions whose only closure is a constant. A parent is lowered before its children.
    constant_functions: EntitySet<FunctionId>,
    builtins: HashMap<GlobalId, Option<Const>>,
    /// The functions that lowering generates, which are numbered after those of the source.
    made_up: Vec<Function>,
    lifetimes: Lifetimes,
    surveys: SecondaryMap<FunctionId, Survey>,
}

impl Shared<'_> {
    fn describe_program(&mut self) {
        let hir = self.hir;
        self.tables.metadata.global_count = hir.globals.len() as u32;
        self.tables.metadata.python_imports =
            [hir.python_imports.clone(), catnipc_frontend::python::shared_members(hir)].concat();
        self.tables.overloaded_comparisons = hir::CompareOp::ALL.into_iter().filter(|&op| hir.declares(op)).collect();
        self.tables.encodings = encodings::of(hir);
        self.tables.metadata.python_module = hir.python_module.clone();
        self.tables.metadata.is_built = hir.is_built;
        let meets_python = self.tables.metadata.meets_python();
        for function in hir.functions.values() {
            let fixed = function.params.iter().filter(|param| !param.is_variadic);
            let info = FunctionInfo {
                only_reads: Vec::new(),
                name: function.name.clone(),
                params: function
                    .params
                    .iter()
                    .map(|param| self.tables.name(&function.locals[param.local].name))
                    .collect(),
                has_default: function.params.iter().map(|param| param.default.is_some()).collect(),
                required: fixed.filter(|param| param.default.is_none()).count() as u32,
                variadic: function.params.last().is_some_and(|param| param.is_variadic),
                signature: if meets_python { signature::of(hir, self.sources, function) } else { Default::default() },
            };
            self.tables.metadata.functions.push(info);
        }
        for module in hir.modules.values() {
            let catnipc_frontend::settings::Settings {
                optimize,
                tco,
                jit,
                cache,
                debug,
                nd_workers,
                nd_batch_size,
                nd_memoize,
                ..
            } = module.settings;
            for (spec, _) in module.imports.iter().filter(|(_, target)| target.file().is_none()) {
                let spec = self.tables.name(spec);
                self.tables.imports.insert(spec);
            }
            let files = module.imports.iter().filter_map(|(spec, target)| Some((spec.clone(), target.file()?)));
            // An executable records the folder in which it was built only if the program can observe that.
            let seeks_python_files = !hir.python_imports.is_empty();
            let visible_path =
                module.path.clone().filter(|_| seeks_python_files || self.sources[module.file].text.contains("META"));
            self.tables.metadata.modules.push(ModuleInfo {
                name: module.name.clone(),
                shown_path: self.sources[module.file].path.clone(),
                absolute_path: Text::from_os(&visible_path.unwrap_or_default()).into_owned(),
                imports: files.collect(),
                include: module.include.clone(),
                function: module.top_level,
                settings: RunSettings { optimize, tco, jit, cache, debug, nd_workers, nd_batch_size, nd_memoize },
            });
        }
        self.tables.metadata.hints = hir.hints.clone();
        self.describe_declarations();
    }
}

/// The lowering of one function.
struct Lowering<'a, 'b> {
    shared: &'b mut Shared<'a>,
    id: FunctionId,
    source: &'a hir::Function,
    module: &'a hir::Module,
    b: Builder,
    closure: Val,
    locals: SecondaryMap<LocalId, Option<Var>>,
    /// The globals that the top level keeps as variables.
    own_globals: HashMap<GlobalId, Var>,
    /// The slot of each [spilled](spills) variable, and the frame that has those of the locals.
    spilled: HashMap<hir::Variable, u32>,
    frame: Option<Val>,
    /// The holds of the open scopes, in the order of their declarations.
    holds: IndexMap<Holder, Var>,
    /// The additions whose left operand is a variable that is about to let go of it.
    last_additions: HashMap<Span, hir::Variable>,
    /// The place of the top-level statement that is being lowered.
    statement: usize,
    /// What `break`, `continue` and `return` must pass through, innermost last.
    enclosing: Vec<Enclosing>,
    /// The exception that the innermost handler around this point has caught.
    caught: Option<Val>,
    /// How many loops enclose this point.
    repetition: u32,
}

impl<'a, 'b> Lowering<'a, 'b> {
    fn new(shared: &'b mut Shared<'a>, id: FunctionId) -> Self {
        let source = &shared.hir.functions[id];
        let mut b = Builder::new(source.module);
        let closure = b.func.add_param(Function::ENTRY, Repr::Boxed);
        Lowering {
            module: &shared.hir.modules[source.module],
            shared,
            id,
            source,
            b,
            closure,
            locals: SecondaryMap::new(),
            own_globals: HashMap::default(),
            spilled: HashMap::default(),
            frame: None,
            holds: IndexMap::new(),
            last_additions: HashMap::default(),
            statement: 0,
            enclosing: Vec::new(),
            caught: None,
            repetition: 0,
        }
    }

    fn is_top_level(&self) -> bool {
        self.source.parent.is_none()
    }

    fn function(mut self) -> Function {
        self.locate(self.source.span);
        self.spill();
        let result = if self.is_top_level() {
            self.top_level()
        } else {
            self.hold(self.holder(hir::Variable::SelfClosure), self.closure);
            self.parameters();
            self.note_result(&self.source.body);
            self.statement(&self.source.body)
        };
        self.leave_function(Terminator::Return(result));
        self.b.func.fixed_captures = self
            .source
            .captures
            .values()
            .map(|capture| !capture.is_stored && capture.source != hir::CaptureSource::Itself)
            .collect();
        self.b.finish()
    }

    fn parameters(&mut self) {
        let given: Vec<Val> =
            self.source.params.iter().map(|_| self.b.func.add_param(Function::ENTRY, Repr::Boxed)).collect();
        for (param, mut value) in self.source.params.iter().zip(given) {
            if let Some(default) = &param.default {
                value = self.unless_unset(value, |this| this.value(default));
            }
            if let Some(annotation) = &param.annotation {
                self.locate(annotation.span);
                value = self.checked(value, annotation);
            }
            self.store(hir::Variable::Local(param.local), value);
        }
    }

    fn top_level(&mut self) -> Val {
        let mut last = self.none();
        if !self.shared.reruns.runs_once(self.source.module, 0) {
            self.unset_globals();
        }
        for (at, statement) in self.source.statements().iter().enumerate() {
            self.statement = at;
            last = self.statement(statement);
        }
        self.statement = usize::MAX;
        if self.source.module != hir::Program::MAIN || self.shared.hir.python_module.is_some() {
            return self.namespace();
        }
        if !self.shared.quiet && self.b.func.as_constant(last) != Some(Const::NONE) {
            self.run(Operation::PrintResult, &[last]);
        }
        self.none()
    }

    /// Sets the line that the next instructions report.
    fn locate(&mut self, span: Span) {
        let line = self.shared.sources.position(span).line;
        let location = SourceLocation { module: self.source.module, function: self.id, line, caller: None };
        self.b.location = Some(self.shared.tables.location(location));
    }

    fn run(&mut self, operation: Operation, args: &[Val]) -> Val {
        self.b.emit(Op::runtime(operation), args)
    }

    fn run_with(&mut self, operation: Operation, immediate: impl Into<Immediate>, args: &[Val]) -> Val {
        self.b.emit(Op::Runtime(operation, immediate.into()), args)
    }

    /// Runs an operation whose immediate is a name.
    fn run_named(&mut self, operation: Operation, name: &str, args: &[Val]) -> Val {
        let name = self.shared.tables.name(name);
        self.run_with(operation, name, args)
    }

    /// Runs an operation that always raises.
    fn fail(&mut self, op: Op, args: &[Val]) -> Val {
        self.before_jump();
        self.b.emit(op, args);
        self.b.terminate(Terminator::Unreachable);
        self.none()
    }

    fn none(&mut self) -> Val {
        self.b.constant(Const::NONE)
    }

    fn int(&mut self, n: i64) -> Val {
        let constant = self.shared.tables.int(n);
        self.b.constant(constant)
    }

    fn string(&mut self, text: &str) -> Val {
        let constant = self.shared.tables.string(text);
        self.b.constant(constant)
    }

    fn shape<'n>(&mut self, method: Option<&str>, keywords: impl IntoIterator<Item = &'n str>) -> CallShapeId {
        let tables = &mut self.shared.tables;
        let shape = CallShape {
            method: method.map(|name| tables.name(name)),
            keywords: keywords.into_iter().map(|name| tables.name(name)).collect(),
        };
        tables.call_shape(shape)
    }

    /// Branches to `elsewhere` if `value` is `constant`.
    fn branch_if_same(&mut self, value: Val, constant: Const, elsewhere: Block) {
        let constant = self.b.constant(constant);
        let same = self.run(Operation::Same, &[value, constant]);
        self.b.branch_if(same, true, elsewhere);
    }

    fn join(&mut self) -> Join {
        Join { block: self.b.block(), value: self.b.variable(Repr::Boxed) }
    }

    fn arrive(&mut self, join: Join, value: Val) {
        self.b.write(join.value, value);
        self.b.jump(join.block);
    }

    fn resume_at(&mut self, join: Join) -> Val {
        self.b.switch_to(join.block);
        self.b.read(join.value)
    }

    /// Jumps to `join` with `value`, continues there, and returns the joined value.
    fn conclude(&mut self, join: Join, value: Val) -> Val {
        self.arrive(join, value);
        self.resume_at(join)
    }
}

/// Where the branches of an expression meet, with its value.
#[derive(Clone, Copy)]
struct Join {
    block: Block,
    value: Var,
}

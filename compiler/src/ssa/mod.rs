//! The SSA form that both back ends read: blocks with parameters, values, and operations.
//!
//! Scopes, `match`, `try` and `with` no longer exist here. An exception is an edge ([`Terminator::Try`]); without one,
//! it propagates out of the function. Reference counts appear only with the last pass of native code, `counts`.

mod builder;
mod display;
pub(crate) mod duplication;
mod editor;
pub mod flow;
pub mod liveness;
mod op;
pub(crate) mod ownership;
pub mod tables;
mod vector_loop;
pub mod verify;

use std::cell::Cell;

use catnipc_abi::ids::{CallShapeId, LocationId, ModuleId};
use catnipc_abi::layout::{self, word};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use foldhash::HashMap;
use smallvec::SmallVec;

pub use self::builder::{Builder, Var};
pub use self::editor::{Editor, Rewriter};
pub use self::op::*;
pub use self::tables::Tables;
pub use self::vector_loop::{VectorLoop, VectorStep};
use catnipc_abi::value_type::Type;
pub use catnipc_frontend::hir::{FunctionId, GlobalId};
use catnipc_frontend::settings::Settings;

catnipc_frontend::ids! {
    Block "b";
    /// A block parameter, the result of an instruction, or a constant.
    Val "v";
    SideExitId "x";
}

pub type Vals = SmallVec<[Val; 4]>;

#[derive(Default)]
pub struct Program {
    /// Numbered as in the program metadata.
    pub functions: PrimaryMap<FunctionId, Function>,
    pub tables: Tables,
    /// The effective settings of each module.
    pub settings: PrimaryMap<ModuleId, Settings>,
    pub global_names: PrimaryMap<GlobalId, String>,
    /// The attributes that some statement assigns.
    pub stored_names: foldhash::HashSet<catnipc_runtime::Name>,
    /// The names that the source of each module shows it to export, provided that they are bound when it ends.
    pub exported_names: foldhash::HashSet<(ModuleId, catnipc_runtime::Name)>,
    /// The declarations that run at most once.
    pub single_declarations: cranelift_entity::EntitySet<catnipc_abi::ids::DeclarationId>,
}

impl Program {
    /// Whether any file selects `ND.thread`.
    pub fn has_threads(&self) -> bool {
        self.settings.values().any(|settings| settings.nd_mode == catnipc_frontend::settings::NdMode::Thread)
    }

    /// The function whose closures run the code of `id`.
    pub fn origin(&self, id: FunctionId) -> FunctionId {
        self.functions[id].origin.unwrap_or(id)
    }

    /// Adds a copy of a function, for direct calls alone.
    pub fn add_clone(&mut self, of: FunctionId) -> FunctionId {
        let infos = &mut self.tables.metadata.functions;
        infos.push(infos[of].clone());
        self.functions.push(Function { origin: Some(self.origin(of)), ..self.functions[of].clone() })
    }

    /// Whether the file of a function asks for inference, inlining and specialisation.
    pub fn is_optimised(&self, id: FunctionId) -> bool {
        self.settings[self.functions[id].module].optimize >= 2
    }
}

/// The representation of a value in native code. The VM boxes everything, as [`Op::Box`] would.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Repr {
    Boxed,
    /// An `i64`.
    Int,
    Float,
    Bool,
}

impl Repr {
    /// The type of the values that have this representation.
    pub fn value_type(self) -> Type {
        match self {
            Repr::Boxed => Type::ANY,
            Repr::Int => Type::INT,
            Repr::Float => Type::FLOAT,
            Repr::Bool => Type::BOOL,
        }
    }
}

/// A constant needs no defining instruction, and can be used anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Const {
    /// A value that is not on the heap, by its word.
    Word(u64),
    /// An index into the constants of the program metadata.
    Heap(u32),
    Int(i64),
    /// The bits of an unboxed float.
    Float(u64),
    Bool(bool),
}

impl Const {
    pub const NONE: Const = Const::Word(word::NONE);
    pub const UNSET: Const = Const::Word(word::UNSET);

    pub fn boxed_bool(truth: bool) -> Const {
        Const::Word(if truth { word::TRUE } else { word::FALSE })
    }

    pub fn boxed_float(x: f64) -> Const {
        Const::Word(layout::float(x))
    }

    pub fn repr(self) -> Repr {
        match self {
            Const::Word(_) | Const::Heap(_) => Repr::Boxed,
            Const::Int(_) => Repr::Int,
            Const::Float(_) => Repr::Float,
            Const::Bool(_) => Repr::Bool,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct ValData {
    repr: Repr,
    constant: Option<Const>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub module: ModuleId,
    /// The parameters of [`Function::ENTRY`] are the running closure, then those of the source. A parameter with a
    /// default is unset if the call left it out. No edge leads to the entry block, and blocks that it does not reach
    /// are ignored.
    pub blocks: PrimaryMap<Block, BlockData>,
    values: PrimaryMap<Val, ValData>,
    constants: HashMap<Const, Val>,
    /// Whether each capture of the function's closure is never assigned after the closure is made.
    pub fixed_captures: Vec<bool>,
    /// Whether nothing can call the function, so that it needs no code.
    pub is_dead: bool,
    /// For a clone, the function whose closures it runs. Only direct calls reach a clone.
    pub origin: Option<FunctionId>,
    /// Whether only its loops run often. Specialisation sets this field and the next four.
    pub is_cold: bool,
    pub side_exits: PrimaryMap<SideExitId, SideExit>,
    pub convention: Convention,
    /// The baseline version: the same function without speculation, in which execution resumes when a guard fails.
    pub baseline: Option<Box<Function>>,
    /// For each on-stack replacement (OSR) entry, the representations in which it takes the operands of its
    /// [`Machine::TryOsr`]. Entry 1 comes first.
    pub osr_entries: Vec<Vec<Repr>>,
    pub vector_loops: Vec<VectorLoop>,
    /// Whether the `counts` pass has placed each `Retain` and `Release`.
    pub has_refcounts: bool,
}

/// How [`Machine::CallDirect`] calls a function.
#[derive(Clone, Debug, PartialEq)]
pub struct Convention {
    /// The closure comes first.
    pub params: Vec<Passing>,
    pub result: Repr,
    /// Whether the function may return a pending tail call, which its caller's trampoline must run.
    pub may_trampoline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Owned,
    Borrowed,
    Unboxed(Repr),
    /// The callee never reads the parameter, so it is not passed.
    Unused,
}

impl Passing {
    pub fn repr(self) -> Repr {
        if let Passing::Unboxed(repr) = self { repr } else { Repr::Boxed }
    }
}

/// A deoptimisation: the way from a failed guard to a [`Machine::ResumePoint`] of the baseline version.
#[derive(Clone, Debug, PartialEq)]
pub struct SideExit {
    pub point: u32,
    /// The frame state: one value for each operand of the resume point.
    pub values: Vec<Val>,
    /// The objects of the frame state whose allocation was optimised away. The side exit builds them, inner ones first.
    pub built: Vec<Built>,
}

/// An object or a boxed number, which `op` makes from `parts`. Those of an instance or a tuple may be unboxed.
#[derive(Clone, Debug, PartialEq)]
pub struct Built {
    pub value: Val,
    pub op: Op,
    pub parts: Vals,
}

impl Built {
    /// Whether `op` takes a reference to each part, and boxes those that are unboxed.
    pub fn holds_values(op: Op) -> bool {
        matches!(op, Op::NewInstance(_) | Op::Machine(Machine::NewTuple | Machine::NewClosure(_)) | Op::Box)
    }
}

impl SideExit {
    pub(crate) fn uses(&self) -> impl Iterator<Item = &Val> {
        let parts = self.built.iter().flat_map(|built| &built.parts);
        self.values.iter().chain(parts).filter(|&&value| self.built.iter().all(|built| built.value != value))
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Val>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
}

impl BlockData {
    pub fn is_unexpected(&self) -> bool {
        self.insts.iter().any(|inst| inst.op == Machine::Unexpected.into())
    }
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub args: Vals,
    pub result: Option<Val>,
    /// The source location that an exception from this instruction adds to its traceback.
    pub location: Option<LocationId>,
    /// The side exit that a guard takes when it fails.
    pub side_exit: Option<SideExitId>,
    /// The kinds of operand for which a dynamic operation gets an inline path.
    pub expects: Type,
    /// The references that the function owns at this instruction. An unhandled exception releases them, and a side exit
    /// releases them or passes them to the baseline version.
    pub held: Vec<Val>,
}

impl Inst {
    pub fn new(op: Op, args: &[Val], result: Option<Val>) -> Inst {
        Inst {
            op,
            args: args.into(),
            result,
            location: None,
            side_exit: None,
            expects: Type::NOTHING,
            held: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub to: Block,
    pub args: Vals,
}

impl From<Block> for Edge {
    fn from(to: Block) -> Edge {
        Edge { to, args: Vals::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Terminator {
    Jump(Edge),
    /// The condition is an unboxed bool.
    Branch {
        condition: Val,
        then: Edge,
        otherwise: Edge,
    },
    /// Takes `raised`, with the exception pending, if the block's last instruction raised; that instruction then has no
    /// result. No other instruction of the block can raise.
    Try {
        ok: Edge,
        raised: Edge,
    },
    Return(Val),
    /// Calls a known function in place of this one. It passes the arguments as [`Op::CallKnown`] does, or in
    /// specialised code as [`Machine::CallDirect`] does.
    TailCall {
        callee: FunctionId,
        args: Vals,
    },
    /// Calls `args[0]` on the other arguments, in tail position. A closure runs in place of this function. Any other
    /// callee is called from it, and an exception then reports `location`.
    TailCallValue {
        shape: CallShapeId,
        args: Vals,
        location: Option<LocationId>,
    },
    /// The last instruction always raises.
    #[default]
    Unreachable,
}

/// Defines the accessors of a terminator, once for shared references and once for mutable ones.
macro_rules! terminator_parts {
    ($edges:ident, $operands:ident, $from_ref:ident $(, $mutable:tt)?) => {
        pub fn $edges(&$($mutable)? self) -> impl DoubleEndedIterator<Item = &$($mutable)? Edge> {
            let (first, second) = match self {
                Terminator::Jump(edge) => (Some(edge), None),
                Terminator::Branch { then, otherwise, .. } => (Some(then), Some(otherwise)),
                Terminator::Try { ok, raised } => (Some(ok), Some(raised)),
                _ => (None, None),
            };
            first.into_iter().chain(second)
        }

        /// The values that the terminator uses, besides the arguments of its edges.
        pub fn $operands(&$($mutable)? self) -> &$($mutable)? [Val] {
            match self {
                Terminator::Branch { condition: value, .. } | Terminator::Return(value) => std::slice::$from_ref(value),
                Terminator::TailCall { args, .. } | Terminator::TailCallValue { args, .. } => args,
                _ => &$($mutable)? [],
            }
        }
    };
}

impl Terminator {
    terminator_parts!(edges, operands, from_ref);
    terminator_parts!(edges_mut, operands_mut, from_mut, mut);

    pub fn uses(&self) -> impl Iterator<Item = Val> {
        self.operands().iter().chain(self.edges().flat_map(|edge| &edge.args)).copied()
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Val) -> Val) {
        self.operands_mut().iter_mut().for_each(|value| *value = map(*value));
        self.edges_mut().flat_map(|edge| &mut edge.args).for_each(|value| *value = map(*value));
    }
}

impl Function {
    pub const ENTRY: Block = Block(0);

    pub fn new(module: ModuleId) -> Function {
        Function {
            module,
            blocks: [BlockData::default()].into_iter().collect(),
            values: PrimaryMap::new(),
            constants: HashMap::default(),
            side_exits: PrimaryMap::new(),
            convention: Convention { params: Vec::new(), result: Repr::Boxed, may_trampoline: true },
            baseline: None,
            osr_entries: Vec::new(),
            vector_loops: Vec::new(),
            fixed_captures: Vec::new(),
            is_dead: false,
            origin: None,
            is_cold: false,
            has_refcounts: false,
        }
    }

    pub fn params(&self) -> &[Val] {
        &self.blocks[Function::ENTRY].params
    }

    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn new_value(&mut self, repr: Repr) -> Val {
        self.values.push(ValData { repr, constant: None })
    }

    pub fn add_param(&mut self, block: Block, repr: Repr) -> Val {
        let param = self.new_value(repr);
        self.blocks[block].params.push(param);
        param
    }

    pub fn constant(&mut self, constant: Const) -> Val {
        let values = &mut self.values;
        *self
            .constants
            .entry(constant)
            .or_insert_with(|| values.push(ValData { repr: constant.repr(), constant: Some(constant) }))
    }

    pub fn as_constant(&self, value: Val) -> Option<Const> {
        self.values[value].constant
    }

    pub fn repr(&self, value: Val) -> Repr {
        self.values[value].repr
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = Val> + use<> {
        self.values.keys()
    }

    /// The instructions of every block, reachable or not.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|block| &block.insts)
    }

    /// The block that defines each value. A constant has none.
    pub fn defining_blocks(&self) -> SecondaryMap<Val, Option<Block>> {
        let mut defining_blocks = SecondaryMap::new();
        for (block, data) in &self.blocks {
            let results = data.insts.iter().filter_map(|inst| inst.result);
            data.params.iter().copied().chain(results).for_each(|value| defining_blocks[value] = Some(block));
        }
        defining_blocks
    }

    /// The number of instructions on the paths that are expected to run.
    pub fn size(&self) -> usize {
        self.blocks.values().filter(|block| !block.is_unexpected()).map(|block| block.insts.len()).sum()
    }

    /// How often each value is used.
    pub fn use_counts(&self) -> SecondaryMap<Val, u32> {
        let mut counts = SecondaryMap::new();
        let by_terminators = self.blocks.values().flat_map(|block| block.terminator.uses());
        self.insts().flat_map(|inst| self.uses(inst)).chain(by_terminators).for_each(|value| counts[value] += 1);
        counts
    }

    /// The instruction that returns each value.
    pub fn definitions(&self) -> SecondaryMap<Val, Option<&Inst>> {
        let mut definitions = SecondaryMap::new();
        self.insts()
            .filter_map(|inst| Some((inst.result?, inst)))
            .for_each(|(result, inst)| definitions[result] = Some(inst));
        definitions
    }

    /// The values that `inst` uses: its arguments, then the frame state of its side exit, apart from its own result.
    pub fn uses<'a>(&'a self, inst: &'a Inst) -> impl Iterator<Item = Val> + 'a {
        let frame_state = inst.side_exit.into_iter().flat_map(|side_exit| self.side_exits[side_exit].uses());
        inst.args.iter().chain(frame_state.filter(|&&value| Some(value) != inst.result)).copied()
    }

    /// Applies `replacements` to every use.
    pub fn replace_uses(&mut self, replacements: &Replacements) {
        if replacements.is_empty() {
            return;
        }
        for block in self.blocks.values_mut() {
            block.insts.iter_mut().flat_map(|inst| &mut inst.args).for_each(|value| *value = replacements.get(*value));
            block.terminator.map_uses(|value| replacements.get(value));
        }
        for SideExit { values, built, .. } in self.side_exits.values_mut() {
            let parts = built.iter_mut().flat_map(|built| &mut built.parts);
            values.iter_mut().chain(parts).for_each(|value| *value = replacements.get(*value));
        }
    }
}

/// Substitutions of one value for another, which a pass collects and then applies with [`Function::replace_uses`].
#[derive(Default)]
pub struct Replacements(SecondaryMap<Val, Cell<Option<Val>>>);

impl Replacements {
    pub fn insert(&mut self, old: Val, new: Val) {
        let new = self.get(new);
        if new != old {
            self.0[old] = Cell::new(Some(new));
        }
    }

    /// Returns the final replacement of `value`. It halves the chain that it follows, since nested loops make long
    /// ones.
    pub fn get(&self, mut value: Val) -> Val {
        while let Some(next) = self.0[value].get() {
            let further = self.0[next].get().unwrap_or(next);
            self.0[value].set(Some(further));
            value = further;
        }
        value
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

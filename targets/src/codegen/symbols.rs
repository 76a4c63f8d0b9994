//! The routines and tables of an object file: their names and their signatures.

use std::collections::BTreeSet;

use catnipc_compiler::ssa::{Fact, Function, FunctionId, Machine, Op, Passing, Program, Repr, Storage, repr_of};
use catnipc_runtime::operations::{Operation, Passed};
use cranelift_codegen::ir::types::{F64, I8, I32, I64};
use cranelift_codegen::ir::{AbiParam, Signature, Type};
use cranelift_codegen::isa::CallConv;
use cranelift_module::{DataId, FuncId, Linkage, Module, ModuleError};
use foldhash::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Routine {
    /// A function's code, by its convention. An unboxed result comes with a second word: unset if the first is valid,
    /// and otherwise the boxed result, or `RAISED`.
    Body(FunctionId),
    /// A function's baseline version. It takes the number of a resume point, and returns as the body does.
    Baseline(FunctionId),
    /// What a closure points to: it owns boxed arguments, and returns a boxed result or `RAISED`.
    Entry(FunctionId),
    Runtime(Operation),
    /// A preserve-all stub: it calls the runtime and preserves every register, so that a rare path costs the usual one
    /// no spills. The result is left in the context.
    PreserveAll(Operation),
    /// Frees an object that has no reference left, and preserves every register.
    Free,
    /// The same, for an object that another held. It also takes how many more levels it may free by itself.
    FreeWithin,
    /// Releases any value, and preserves every register.
    Release,
    /// Changes the reference count of a shared object, and preserves every register.
    AdjustSharedRefcount,
    /// See [`catnipc_runtime::core::program::Invoke`].
    Invoke,
    Main,
    /// The runtime's own start.
    Start,
}

/// The operations that any function may call through a preserve-all stub.
const PRESERVE_ALL: [Operation; 7] = [
    Operation::Destroy,
    Operation::Refill,
    Operation::BoxInt,
    Operation::ListPush,
    Operation::PassThrough,
    Operation::PrepareFrameState,
    Operation::Poll,
];

/// The others that the code of `op` calls in that way.
fn preserving_calls(op: Op) -> &'static [Operation] {
    use {Machine as M, Operation as O};
    match op {
        Op::Machine(M::LoadCode) => &[O::CodeAt],
        Op::Machine(M::Character | M::CharacterOrEmpty) | Op::Runtime(O::ChangeCase, _) => &[O::CharacterOf],
        Op::Machine(M::LowBits) => &[O::LowBits],
        Op::Machine(M::LocateConstant(_)) => &[O::Locate],
        Op::Machine(M::SkipGaps(_)) => &[O::SkipGaps],
        Op::Machine(M::Require(Fact::Numbers { .. })) => &[O::MixList],
        Op::Machine(M::Append(Storage::Numbers)) => &[O::PushNumber],
        Op::Runtime(operation @ (O::ListItem | O::SetListItem | O::PopListItem | O::ByteOffset | O::RareHypot), _)
        | Op::Runtime(operation @ (O::TestCode | O::ContainsCode), _)
        | Op::Runtime(operation @ (O::TestText | O::ContainsText | O::HasTypeName | O::IsLeaf), _) => itself(operation),
        _ => &[],
    }
}

fn itself(operation: Operation) -> &'static [Operation] {
    std::slice::from_ref(&Operation::ALL[operation as usize])
}

/// The preserve-all stubs that a function needs.
fn preserved_by(func: &Function) -> impl Iterator<Item = Operation> {
    let built = func.side_exits.values().flat_map(|side_exit| &side_exit.built).map(|built| match built.op {
        Op::Runtime(operation, _) => itself(operation),
        op => preserving_calls(op),
    });
    func.insts().map(|inst| preserving_calls(inst.op)).chain(built).flatten().copied()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Table {
    Metadata,
    Constants,
    Globals,
    Entries,
    LinkUnits,
    /// See [`catnipc_runtime::core::program::Executable`].
    Executable,
}

impl Table {
    const ALL: [Table; 6] =
        [Table::Metadata, Table::Constants, Table::Globals, Table::Entries, Table::LinkUnits, Table::Executable];
}

pub(super) struct Symbols<'a> {
    pub(super) program: &'a Program,
    pub(super) has_threads: bool,
    pub(super) meets_python: bool,
    /// Whether an annotation looks into a container, so that the runtime may watch one.
    pub(super) checks_items: bool,
    /// The routines that the object file defines.
    pub(super) defined: Vec<Routine>,
    routines: HashMap<Routine, FuncId>,
    tables: HashMap<Table, DataId>,
}

pub(super) fn machine_type(repr: Repr) -> Type {
    match repr {
        Repr::Boxed | Repr::Int => I64,
        Repr::Float => F64,
        Repr::Bool => I8,
    }
}

fn signature(call_conv: CallConv, params: impl IntoIterator<Item = Type>, returns: &[Type]) -> Signature {
    Signature {
        params: params.into_iter().map(AbiParam::new).collect(),
        returns: returns.iter().copied().map(AbiParam::new).collect(),
        call_conv,
    }
}

/// The signature of the entry of a function with `params` parameters.
pub(super) fn entry_signature(params: usize) -> Signature {
    signature(CallConv::Tail, vec![I64; 1 + params], &[I64])
}

fn runtime_params(operation: Operation) -> impl Iterator<Item = Type> {
    let row = operation.signature();
    let params = row.params.iter().flat_map(|passed| match passed {
        Passed::Rest => &[I64, I64][..],
        Passed::Float => &[F64],
        _ => &[I64],
    });
    row.immediate.map(|_| I32).into_iter().chain(params.copied())
}

impl<'a> Symbols<'a> {
    pub(super) fn declare(module: &mut impl Module, program: &'a Program) -> Result<Symbols<'a>, Box<ModuleError>> {
        let mut symbols = Symbols {
            program,
            has_threads: program.has_threads(),
            meets_python: program.tables.metadata.meets_python(),
            checks_items: program.tables.metadata.checks.iter().any(|check| check.annotation.looks_inside()),
            defined: Vec::new(),
            routines: HashMap::default(),
            tables: HashMap::default(),
        };
        let live = || program.functions.iter().filter(|(_, func)| !func.is_dead);
        symbols.defined.extend(live().map(|(id, _)| Routine::Body(id)));
        symbols
            .defined
            .extend(live().map(|(id, _)| Routine::Entry(id)).filter(|&entry| resolved(program, entry) == entry));
        symbols.defined.extend([Routine::Free, Routine::FreeWithin, Routine::Release, Routine::Invoke, Routine::Main]);
        let preserved = BTreeSet::from_iter(
            live()
                .flat_map(|(_, func)| func.baseline.as_deref().into_iter().chain([func]))
                .flat_map(preserved_by)
                .chain(PRESERVE_ALL),
        );
        symbols.defined.extend(preserved.into_iter().map(Routine::PreserveAll));
        if symbols.meets_python {
            symbols.defined.extend([Operation::Reclaim, Operation::ReleaseHost].map(Routine::PreserveAll));
        }
        if symbols.checks_items {
            symbols.defined.extend([Operation::NoteStore, Operation::AllHaveTypeId].map(Routine::PreserveAll));
        }
        if symbols.has_threads {
            symbols
                .defined
                .extend([Routine::AdjustSharedRefcount, Routine::PreserveAll(Operation::AdjustSharedRefcount)]);
        }
        symbols.defined.extend(live().filter(|(_, func)| func.baseline.is_some()).map(|(id, _)| Routine::Baseline(id)));

        let imported = Operation::ALL.iter().copied().map(Routine::Runtime).chain([Routine::Start]);
        for routine in symbols.defined.clone().into_iter().chain(imported) {
            let linkage = match routine {
                Routine::Main => Linkage::Export,
                Routine::Runtime(_) | Routine::Start => Linkage::Import,
                _ => Linkage::Local,
            };
            let id = module.declare_function(&symbols.name(routine), linkage, &symbols.signature(routine))?;
            symbols.routines.insert(routine, id);
        }
        for table in Table::ALL {
            let is_writable = matches!(table, Table::Constants | Table::Globals);
            symbols
                .tables
                .insert(table, module.declare_data(&format!("catnip.{table:?}"), Linkage::Local, is_writable, false)?);
        }
        Ok(symbols)
    }

    pub(super) fn id(&self, routine: Routine) -> FuncId {
        self.routines[&resolved(self.program, routine)]
    }

    pub(super) fn table(&self, table: Table) -> DataId {
        self.tables[&table]
    }

    pub(super) fn param_count(&self, function: FunctionId) -> usize {
        self.program.tables.metadata.functions[function].params.len()
    }

    pub(super) fn name(&self, routine: Routine) -> String {
        // The number keeps a user's name from being that of another symbol.
        let of = |function: FunctionId, suffix| {
            format!("{}.{}{suffix}", self.program.function_name(function), function.as_u32())
        };
        match routine {
            Routine::Body(function) => of(function, ""),
            Routine::Baseline(function) => of(function, ".baseline"),
            Routine::Entry(function) => of(function, ".entry"),
            Routine::Runtime(operation) => operation.signature().symbol.into(),
            Routine::PreserveAll(operation) => format!("catnip.preserve_all.{operation:?}"),
            Routine::Free
            | Routine::FreeWithin
            | Routine::Release
            | Routine::AdjustSharedRefcount
            | Routine::Invoke => {
                format!("catnip.{routine:?}")
            }
            Routine::Main => self.python_module().map_or("main".into(), |name| format!("PyInit_{name}")),
            Routine::Start => self.python_module().map_or("catnip_main", |_| "catnip_python_init").into(),
        }
    }

    fn python_module(&self) -> Option<&str> {
        self.program.tables.metadata.python_module.as_deref()
    }

    pub(super) fn signature(&self, routine: Routine) -> Signature {
        let returns = |function: FunctionId| match self.program.functions[function].convention.result {
            Repr::Boxed => vec![I64],
            unboxed => vec![machine_type(unboxed), I64],
        };
        match routine {
            Routine::Body(function) => {
                let passed = self.program.functions[function]
                    .convention
                    .params
                    .iter()
                    .filter(|&&passing| passing != Passing::Unused);
                signature(CallConv::Tail, passed.map(|passing| machine_type(passing.repr())), &returns(function))
            }
            Routine::Baseline(function) => signature(CallConv::Tail, [I32], &returns(function)),
            Routine::Entry(function) => entry_signature(self.param_count(function)),
            Routine::Runtime(operation) => {
                let result = if repr_of(operation.signature().result) == Some(Repr::Float) { F64 } else { I64 };
                signature(CallConv::SystemV, runtime_params(operation), &[result])
            }
            Routine::PreserveAll(operation) => signature(CallConv::PreserveAll, runtime_params(operation), &[]),
            Routine::Free | Routine::Release => signature(CallConv::PreserveAll, [I64], &[]),
            Routine::FreeWithin | Routine::AdjustSharedRefcount => signature(CallConv::PreserveAll, [I64; 2], &[]),
            Routine::Invoke => signature(CallConv::SystemV, [I64; 3], &[I64]),
            // The entry point of a Python module returns a pointer, and ignores its first two parameters.
            Routine::Main if self.python_module().is_some() => signature(CallConv::SystemV, [I32, I64], &[I64]),
            Routine::Start if self.python_module().is_some() => signature(CallConv::SystemV, [I32, I64, I64], &[I64]),
            Routine::Main => signature(CallConv::SystemV, [I32, I64], &[I32]),
            Routine::Start => signature(CallConv::SystemV, [I32, I64, I64], &[I32]),
        }
    }
}

/// A body that already has the convention of an entry serves as one.
fn resolved(program: &Program, routine: Routine) -> Routine {
    let Routine::Entry(function) = routine else { return routine };
    let convention = &program.functions[function].convention;
    let is_generic =
        convention.result == Repr::Boxed && convention.params.iter().all(|&passing| passing == Passing::Owned);
    if is_generic { Routine::Body(function) } else { routine }
}

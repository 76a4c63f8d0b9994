//! The verifier on SSA that is broken on purpose, one rule at a time.

mod deopt;
mod form;
mod ownership;

use catnipc_abi::ids::ModuleId;
use catnipc_abi::metadata::FunctionInfo;

use crate::ssa::{Block, Edge, Function, FunctionId, Inst, Op, Passing, Program, Repr, Tables, Val};

/// The id of the function under test, which takes one parameter besides its closure.
const ITSELF: FunctionId = FunctionId::from_u32(0);

fn verdict(func: Function) -> Result<(), String> {
    let mut tables = Tables::default();
    let (params, has_default) = (vec![tables.name("x")], vec![false]);
    tables.metadata.functions.push(FunctionInfo {
        only_reads: Vec::new(),
        name: "f".into(),
        params,
        has_default,
        required: 1,
        variadic: false,
        signature: Default::default(),
    });
    let global_names = ["g".to_owned(), "h".to_owned()].into_iter().collect();
    super::program(&Program { functions: [func].into_iter().collect(), tables, global_names, ..Program::default() })
}

#[track_caller]
fn assert_fault(expected: &str, verdict: Result<(), String>) {
    let fault = verdict.unwrap_err();
    assert!(fault.starts_with("in f0:f: ") && fault.contains(expected), "{fault}");
}

fn edge(to: Block, args: &[Val]) -> Edge {
    Edge { to, args: args.into() }
}

/// Returns an empty specialised function that ignores its closure, and its boxed parameter.
fn specialised(passing: Passing) -> (Function, Val) {
    let mut func = Function::new(ModuleId::MAIN);
    let [_, x] = [(); 2].map(|()| func.add_param(Function::ENTRY, Repr::Boxed));
    func.convention.params = vec![Passing::Unused, passing];
    (func, x)
}

/// Appends an instruction to `block`, with a new result if it has one.
fn push<'f>(func: &'f mut Function, block: Block, op: impl Into<Op>, args: &[Val]) -> &'f mut Inst {
    let op = op.into();
    let result = op.result(|_| func.convention.result).map(|repr| func.new_value(repr));
    let insts = &mut func.blocks[block].insts;
    insts.push(Inst::new(op, args, result));
    insts.last_mut().unwrap()
}

/// Appends an instruction to `block`, and returns its result.
fn compute(func: &mut Function, block: Block, op: impl Into<Op>, args: &[Val]) -> Val {
    push(func, block, op, args).result.unwrap()
}

//! The routines that have no source: entries, the way in from the runtime, and `main`.

use std::collections::BTreeSet;

use catnipc_abi::layout::{offset, word};
use catnipc_abi::metadata::FunctionInfo;
use catnipc_compiler::ssa::{FunctionId, Passing, Repr};
use catnipc_runtime::core::context::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, TrapCode, Value};

use super::deopt::frame_state_slot;
use super::emitter::{Emitter, WORD};
use super::free;
use super::symbols::{Routine, Table, entry_signature};

pub(super) fn write(e: &mut Emitter, routine: Routine) {
    let params = e.params();
    match routine {
        Routine::Entry(function) => return entry(e, function, &params),
        Routine::Invoke => return invoke(e, params[0], params[1], params[2]),
        Routine::Main => {
            let executable = e.table(Table::Executable);
            let status = e.call(Routine::Start, &[params[0], params[1], executable]);
            e.ins().return_(&status);
            return;
        }
        Routine::PreserveAll(operation) => {
            let result = e.runtime(operation, &params);
            e.store_context(result, Context::RESULT);
        }
        Routine::Free => {
            let levels = e.word(free::LEVELS);
            e.free(params[0], levels);
        }
        Routine::FreeWithin => e.free(params[0], params[1]),
        Routine::Release => e.release(params[0]),
        Routine::AdjustSharedRefcount => e.adjust_shared_refcount(params[0], params[1]),
        _ => unreachable!("{routine:?} is not a stub"),
    }
    e.ins().return_(&[]);
}

/// Calls a function's body by its convention, or its baseline version if an argument does not fit that.
fn entry(e: &mut Emitter, function: FunctionId, params: &[Value]) {
    let convention = &e.symbols.program.functions[function].convention;
    let with = |wanted: Passing| {
        params.iter().zip(&convention.params).filter(move |&(_, &passing)| passing == wanted).map(|(&param, _)| param)
    };
    let unfit = e.cold_block();
    let passed = params.iter().zip(&convention.params).filter(|&(_, &passing)| passing != Passing::Unused);
    let args: Vec<Value> = passed.map(|(&param, passing)| e.unbox(passing.repr(), param, unfit)).collect();
    with(Passing::Unused).chain(with(Passing::Unboxed(Repr::Int))).for_each(|param| e.release(param));
    finish_with(e, Routine::Body(function), &args, convention.result, &with(Passing::Borrowed).collect::<Vec<_>>());

    if convention.params.iter().any(|passing| matches!(passing, Passing::Unboxed(_))) {
        e.switch_to_block(unfit);
        params.iter().enumerate().for_each(|(at, &param)| e.store_context(param, frame_state_slot(at)));
        let start = e.ins().iconst(I32, 0);
        finish_with(e, Routine::Baseline(function), &[start], convention.result, &[]);
    }
}

/// Calls `callee`, releases what it borrowed, and returns its result, boxed.
fn finish_with(e: &mut Emitter, callee: Routine, args: &[Value], result: Repr, borrowed: &[Value]) {
    if result == Repr::Boxed && borrowed.is_empty() {
        return e.tail_call(callee, args);
    }
    let results = e.call(callee, args);
    borrowed.iter().for_each(|&value| e.release(value));
    let word = match results[..] {
        [unboxed, status] => {
            let if_unboxed = |e: &mut Emitter, other| {
                e.require(status, IntCC::Equal, word::UNSET as i64, other);
                e.boxed(result, unboxed)
            };
            e.usually(I64, if_unboxed, |_| status)
        }
        _ => results[0],
    };
    e.ins().return_(&[word]);
}

/// Rust does not know of the pinned register, so this sets it, and restores it afterwards.
fn invoke(e: &mut Emitter, context: Value, closure: Value, array: Value) {
    let outer = e.context();
    e.ins().set_pinned_reg(context);
    let address = e.address(closure);
    let (entry, arity) = (e.load(I64, address, offset::CLOSURE_ENTRY), e.load(I32, address, offset::CLOSURE_ARITY));
    let count = e.ins().band_imm_u(arity, i64::from(!FunctionInfo::VARIADIC));
    let symbols = e.symbols;
    let counts: BTreeSet<usize> =
        symbols.program.functions.keys().map(|function| symbols.param_count(function)).collect();
    for params in counts {
        let other = e.create_block();
        e.require(count, IntCC::Equal, params as i64, other);
        let args: Vec<Value> =
            [closure].into_iter().chain((0..params).map(|at| e.load(I64, array, at as i32 * WORD))).collect();
        let signature = e.import_signature(entry_signature(params));
        let call = e.ins().call_indirect(signature, entry, &args);
        let result = e.inst_results(call)[0];
        e.ins().set_pinned_reg(outer);
        e.ins().return_(&[result]);
        e.switch_to_block(other);
    }
    e.ins().trap(TrapCode::unwrap_user(1));
}

//! The rules of reference counts.

use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::BinaryOp;
use catnipc_runtime::operations::Operation;

use super::{ITSELF, assert_fault, compute, edge, push, specialised, verdict};
use crate::ssa::Machine::{Release, Retain};
use crate::ssa::{Block, Const, Function, GlobalId, Machine, Op, Passing, Repr, Terminator, Val};

const ENTRY: Block = Function::ENTRY;
/// An operation that borrows its operands, and may raise.
const ADD: Op = Op::Runtime(Operation::Binary, Immediate::Binary(BinaryOp::Add));

/// Verifies the function of one owned parameter that `write` fills in. A block left open returns `None`.
fn verify(write: impl FnOnce(&mut Function, Val)) -> Result<(), String> {
    let (mut func, x) = specialised(Passing::Owned);
    func.has_refcounts = true;
    write(&mut func, x);
    let none = func.constant(Const::NONE);
    for data in func.blocks.values_mut().filter(|data| data.terminator == Terminator::Unreachable) {
        data.terminator = Terminator::Return(none);
    }
    verdict(func)
}

/// Verifies one block of instructions that each take the parameter.
fn straight(ops: &[Op]) -> Result<(), String> {
    verify(|func, x| ops.iter().for_each(|&op| _ = push(func, ENTRY, op, &[x])))
}

fn store(global: u32) -> Op {
    Op::StoreGlobal(GlobalId::from_u32(global))
}

fn keep() -> Op {
    Op::runtime(Operation::Keep)
}

fn branch(func: &mut Function, from: Block, then: Block, otherwise: Block) {
    let condition = func.constant(Const::Bool(true));
    func.blocks[from].terminator = Terminator::Branch { condition, then: then.into(), otherwise: otherwise.into() };
}

#[test]
fn each_reference_is_given_up_once() {
    assert_eq!(straight(&[Release.into()]), Ok(()));
    assert_eq!(straight(&[Retain.into(), store(0), keep(), store(1)]), Ok(()));
    assert_fault("leaks v1", straight(&[]));
    assert_fault("leaks v1", straight(&[Retain.into(), store(0)]));
    assert_fault("v1 that is not held", straight(&[Release.into(), Release.into()]));
    assert_fault("v1 that is not held", straight(&[store(0), store(1)]));
}

#[test]
fn nothing_is_used_after_its_last_reference() {
    assert_fault("after its last reference", straight(&[Release.into(), keep()]));
    assert_fault("after its last reference", straight(&[store(0), Retain.into(), Release.into()]));
    let consumes_and_borrows = verify(|func, x| {
        let sum = compute(func, ENTRY, Op::Runtime(Operation::BinaryInPlace, BinaryOp::Add.into()), &[x, x]);
        push(func, ENTRY, Release, &[sum]);
    });
    assert_fault("after its last reference", consumes_and_borrows);
}

#[test]
fn a_borrowed_parameter_is_retained_before_it_is_returned() {
    let returns = |retains: bool| {
        verify(|func, x| {
            func.convention.params[1] = Passing::Borrowed;
            if retains {
                push(func, ENTRY, Retain, &[x]);
            }
            func.blocks[ENTRY].terminator = Terminator::Return(x);
        })
    };
    assert_eq!(returns(true), Ok(()));
    assert_fault("v1 that is not held", returns(false));
}

#[test]
fn a_tail_call_lends_nothing() {
    let calls = |passing| {
        verify(|func, x| {
            func.convention.params[1] = passing;
            let args = [func.constant(Const::NONE), x].into_iter().collect();
            func.blocks[ENTRY].terminator = Terminator::TailCall { callee: ITSELF, args };
        })
    };
    assert_eq!(calls(Passing::Owned), Ok(()));
    assert_fault("the callee's convention", calls(Passing::Borrowed));
}

#[test]
fn paths_that_meet_hold_the_same_references() {
    let diamond = |releases_on_both_sides: bool| {
        verify(|func, x| {
            let [left, right, join] = [(); 3].map(|()| func.new_block());
            branch(func, ENTRY, left, right);
            for side in [left, right] {
                if side == left || releases_on_both_sides {
                    push(func, side, Release, &[x]);
                }
                func.blocks[side].terminator = Terminator::Jump(join.into());
            }
        })
    };
    assert_eq!(diamond(true), Ok(()));
    assert_fault("disagree on the references to v1", diamond(false));
}

#[test]
fn a_loop_gains_no_reference() {
    let repeats = |body: &[Machine]| {
        verify(|func, x| {
            let [header, latch, after] = [(); 3].map(|()| func.new_block());
            let param = func.add_param(header, Repr::Boxed);
            func.blocks[ENTRY].terminator = Terminator::Jump(edge(header, &[x]));
            branch(func, header, latch, after);
            body.iter().for_each(|&op| _ = push(func, latch, op, &[param]));
            func.blocks[latch].terminator = Terminator::Jump(edge(header, &[param]));
            push(func, after, Release, &[param]);
        })
    };
    assert_eq!(repeats(&[Retain, Release]), Ok(()));
    assert_fault("disagree on the references", repeats(&[Retain]));
    assert_fault("that is not held", repeats(&[Release]));
}

#[test]
fn an_exception_releases_exactly_what_is_held() {
    let raises = |listed: usize| {
        verify(|func, x| {
            let add = push(func, ENTRY, ADD, &[x, x]);
            add.held = vec![x; listed];
            for value in [add.result.unwrap(), x] {
                push(func, ENTRY, Release, &[value]);
            }
        })
    };
    assert_eq!(raises(1), Ok(()));
    assert_fault("lists the wrong references to v1", raises(0));
    assert_fault("lists the wrong references to v1", raises(2));
}

#[test]
fn a_handler_holds_the_operands_and_not_the_result() {
    let handles = |releases: bool| {
        verify(|func, x| {
            let (ok, raised, sum) = (func.new_block(), func.new_block(), compute(func, ENTRY, ADD, &[x, x]));
            func.blocks[ENTRY].terminator = Terminator::Try { ok: ok.into(), raised: raised.into() };
            push(func, ok, Release, &[sum]);
            push(func, ok, Release, &[x]);
            if releases {
                push(func, raised, Release, &[x]);
            }
        })
    };
    assert_eq!(handles(true), Ok(()));
    assert_fault("leaks v1", handles(false));
}

#[test]
fn a_borrowed_load_needs_its_owner() {
    let loads = |retains: bool| {
        verify(|func, x| {
            let index = func.constant(Const::Int(0));
            let inner = compute(func, ENTRY, Machine::LoadTupleItem, &[x, index]);
            let item = compute(func, ENTRY, Machine::LoadTupleItem, &[inner, index]);
            if retains {
                push(func, ENTRY, Retain, &[item]);
            }
            push(func, ENTRY, Release, &[x]);
            push(func, ENTRY, if retains { Release.into() } else { keep() }, &[item]);
        })
    };
    assert_eq!(loads(true), Ok(()));
    assert_fault("needs v1 after its last reference", loads(false));
}

/// Loads global 0, then loops over a use of the value and a store to global `stored`.
fn borrows_across_a_store(stored: u32, retains: bool) -> Result<(), String> {
    verify(|func, x| {
        let [header, latch, after] = [(); 3].map(|()| func.new_block());
        push(func, ENTRY, store(0), &[x]);
        let (loaded, none) =
            (compute(func, ENTRY, Op::LoadGlobal(GlobalId::from_u32(0)), &[]), func.constant(Const::NONE));
        if retains {
            push(func, ENTRY, Retain, &[loaded]);
            push(func, after, Release, &[loaded]);
        }
        func.blocks[ENTRY].terminator = Terminator::Jump(header.into());
        push(func, header, keep(), &[loaded]);
        branch(func, header, latch, after);
        push(func, latch, store(stored), &[none]);
        func.blocks[latch].terminator = Terminator::Jump(header.into());
    })
}

#[test]
fn a_borrow_ends_where_its_place_may_be_overwritten() {
    assert_eq!(borrows_across_a_store(1, false), Ok(()));
    assert_eq!(borrows_across_a_store(0, true), Ok(()));
    assert_fault("borrowed across `StoreGlobal[g] None`", borrows_across_a_store(0, false));
}

#[test]
fn an_operation_that_runs_user_code_may_overwrite_its_own_operand() {
    let fault = verify(|func, x| {
        push(func, ENTRY, store(0), &[x]);
        let loaded = compute(func, ENTRY, Op::LoadGlobal(GlobalId::from_u32(0)), &[]);
        func.blocks[ENTRY].terminator = Terminator::Return(compute(func, ENTRY, ADD, &[loaded, loaded]));
    });
    assert_fault("borrowed across `v3 = Binary[+] v2, v2`", fault);
}

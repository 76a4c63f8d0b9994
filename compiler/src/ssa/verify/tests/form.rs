//! The rules of definitions and signatures.

use catnipc_abi::ids::ModuleId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::BinaryOp;
use catnipc_runtime::operations::Operation;

use super::{assert_fault, edge, verdict};
use crate::ssa::{Block, Const, Function, Inst, Op, Repr, Terminator, Val};

const ADD: Op = Op::Runtime(Operation::Binary, Immediate::Binary(BinaryOp::Add));

/// A sound function, for each test to break:
///
/// ```text
/// entry(closure, x): truth = Truth x; branch truth, left, right
/// left:              sum = x + x; try join(sum), right
/// right:             jump join(x)
/// join(result):      return result
/// ```
struct Diamond {
    func: Function,
    left: Block,
    right: Block,
    join: Block,
    x: Val,
    truth: Val,
    sum: Val,
}

impl Diamond {
    fn new() -> Diamond {
        let mut func = Function::new(ModuleId::MAIN);
        let [left, right, join] = [(); 3].map(|()| func.new_block());
        let [_, x, result] = [Function::ENTRY, Function::ENTRY, join].map(|block| func.add_param(block, Repr::Boxed));
        let (truth, sum) = (func.new_value(Repr::Bool), func.new_value(Repr::Boxed));
        let entry = &mut func.blocks[Function::ENTRY];
        entry.insts.push(Inst::new(Op::runtime(Operation::Truth), &[x], Some(truth)));
        entry.terminator = Terminator::Branch { condition: truth, then: left.into(), otherwise: right.into() };
        func.blocks[left].insts.push(Inst::new(ADD, &[x, x], Some(sum)));
        func.blocks[left].terminator = Terminator::Try { ok: edge(join, &[sum]), raised: right.into() };
        func.blocks[right].terminator = Terminator::Jump(edge(join, &[x]));
        func.blocks[join].terminator = Terminator::Return(result);
        Diamond { func, left, right, join, x, truth, sum }
    }
}

fn verify(change: impl FnOnce(&mut Diamond)) -> Result<(), String> {
    let mut diamond = Diamond::new();
    change(&mut diamond);
    verdict(diamond.func)
}

#[track_caller]
fn assert_refused(expected: &str, change: impl FnOnce(&mut Diamond)) {
    assert_fault(expected, verify(change));
}

#[test]
fn accepts_sound_code_and_ignores_what_is_unreachable() {
    assert_eq!(verify(|_| {}), Ok(()));
    let with_broken_orphan = verify(|d| {
        let (orphan, undefined) = (d.func.new_block(), d.func.new_value(Repr::Boxed));
        d.func.blocks[orphan].terminator = Terminator::Return(undefined);
    });
    assert_eq!(with_broken_orphan, Ok(()));
}

#[test]
fn a_value_has_one_definition() {
    assert_refused("defined twice", |d| d.func.blocks[d.right].insts.push(Inst::new(ADD, &[d.x, d.x], Some(d.sum))));
    assert_refused("defined twice", |d| d.func.blocks[d.left].insts[0].result = Some(d.func.constant(Const::NONE)));
}

#[test]
fn a_definition_dominates_its_uses() {
    let fault = "does not dominate";
    assert_refused(fault, |d| d.func.blocks[d.join].terminator = Terminator::Return(d.sum));
    assert_refused(fault, |d| d.func.blocks[d.left].insts[0].args[0] = d.sum);
    assert_refused(fault, |d| d.func.blocks[d.left].insts[0].args[0] = d.func.new_value(Repr::Boxed));
    assert_refused(fault, |d| d.func.blocks[Function::ENTRY].insts[0].held.push(d.sum));
}

#[test]
fn an_instruction_fits_its_signature() {
    let fault = "wrong representations";
    assert_refused(fault, |d| d.func.blocks[d.left].insts[0].args[1] = d.truth);
    assert_refused(fault, |d| d.func.blocks[d.left].insts[0].args.truncate(1));
    assert_refused(fault, |d| d.func.blocks[d.left].insts[0].op = Op::Runtime(Operation::Binary, Immediate::Number(0)));
    assert_refused(fault, |d| d.func.blocks[d.left].insts[0].op = Op::runtime(Operation::Same));
    assert_refused(fault, |d| d.func.blocks[d.right].insts.push(Inst::new(Op::Not, &[d.truth], None)));
}

#[test]
fn an_edge_fits_its_block() {
    let fault = "an edge does not fit";
    assert_refused(fault, |d| d.func.blocks[d.right].terminator = Terminator::Jump(d.join.into()));
    assert_refused(fault, |d| d.func.blocks[d.right].terminator = Terminator::Jump(edge(d.join, &[d.truth])));
    assert_refused(fault, |d| d.func.blocks[d.right].terminator = Terminator::Jump(edge(Function::ENTRY, &[d.x, d.x])));
}

#[test]
fn a_condition_is_an_unboxed_bool() {
    assert_refused("not an unboxed bool", |d| d.func.blocks[Function::ENTRY].terminator.operands_mut()[0] = d.x);
}

#[test]
fn a_handler_covers_one_instruction_and_gets_no_result() {
    assert_refused("covers two instructions", |d| {
        let other = d.func.new_value(Repr::Boxed);
        d.func.blocks[d.left].insts.push(Inst::new(ADD, &[d.x, d.x], Some(other)));
    });
    assert_refused("takes a result", |d| {
        d.func.blocks[d.left].terminator = Terminator::Try { ok: d.right.into(), raised: edge(d.join, &[d.sum]) };
    });
}

#[test]
fn a_baseline_version_is_verified_too() {
    assert_refused("does not dominate", |d| {
        let mut baseline = d.func.clone();
        baseline.blocks[d.join].terminator = Terminator::Return(d.sum);
        d.func.baseline = Some(Box::new(baseline));
    });
}

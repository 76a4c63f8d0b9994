//! A chain of arithmetic stages, such as `.[* gain].[- 0.5]`, in one pass over a list of floats.
//!
//! Each stage must finish before the next begins, which only an exception could show. So the stages
//! are fused only when none can raise, and otherwise run one after the other.

use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::BinaryOp;
use smallvec::SmallVec;

use super::map_binary;
use crate::types::number;
use crate::{Items, Result, Value};

/// This many floats stay in the first-level cache from one stage to the next.
const CHUNK: usize = 1024;
const OPERATOR_BITS: u32 = 4;

/// The most stages whose operators fit in one immediate.
pub const LONGEST_CHAIN: usize = (u32::BITS / OPERATOR_BITS) as usize;

/// Adds the operator of stage `at` to the immediate that encodes a chain.
pub fn with_stage(operators: u32, at: usize, op: BinaryOp) -> u32 {
    operators | (op as u32) << (at as u32 * OPERATOR_BITS)
}

/// `target.[op operand]` for each of `operands` in turn.
pub(crate) fn map_chain(operators: u32, target: &Value, operands: &[Value]) -> Result<Value> {
    let op = |at: usize| BinaryOp::ALL[(operators >> (at as u32 * OPERATOR_BITS)) as usize % (1 << OPERATOR_BITS)];
    let stages = || operands.iter().enumerate().map(|(at, operand)| (op(at), operand));
    match fused(target, stages()) {
        Some(result) => Ok(result),
        None => stages().try_fold(target.clone(), |so_far, (op, operand)| map_binary(op, &so_far, operand)),
    }
}

fn fused<'a>(target: &Value, stages: impl Iterator<Item = (BinaryOp, &'a Value)>) -> Option<Value> {
    let list = target.as_list().filter(|_| target.type_id() == TypeId::LIST_FLOAT)?;
    let total = |(op, operand): (BinaryOp, &Value)| {
        let x = operand.as_float().or_else(|| operand.as_int().and_then(|_| number::to_f64(operand).ok()))?;
        (matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul) || op == BinaryOp::Div && x != 0.0)
            .then_some((op, x))
    };
    let stages: SmallVec<[_; LONGEST_CHAIN]> = stages.map(total).collect::<Option<_>>()?;
    let results = list.with_items(|items| {
        let Items::Floats(floats) = items else { return None };
        let mut results = Vec::with_capacity(floats.len());
        for chunk in floats.chunks(CHUNK) {
            let start = results.len();
            results.extend_from_slice(chunk);
            stages.iter().for_each(|&(op, x)| apply(op, &mut results[start..], x));
        }
        Some(results)
    });
    results.map(|floats| Items::Floats(floats).into())
}

fn apply(op: BinaryOp, floats: &mut [f64], x: f64) {
    match op {
        BinaryOp::Add => floats.iter_mut().for_each(|each| *each += x),
        BinaryOp::Sub => floats.iter_mut().for_each(|each| *each -= x),
        BinaryOp::Mul => floats.iter_mut().for_each(|each| *each *= x),
        _ => floats.iter_mut().for_each(|each| *each /= x),
    }
}

//! Operators, equality and hashing on instances: their overloads, and the structural defaults.

use std::slice;

use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_abi::shape::Shape;

use super::with_type;
use crate::core::context::check_stack;
use crate::protocol::compare::{equals, mirror, truth};
use crate::protocol::hash::TupleHash;
use crate::protocol::{call, key};
use crate::types::number;
use crate::{Args, Error, Instance, Name, Result, Value};

/// The places, among the methods of a struct, of those that the runtime calls by itself.
pub(super) struct Overloads {
    pub init: Option<u32>,
    hash: Option<u32>,
    binary: [Option<u32>; BinaryOp::ALL.len()],
    compare: [Option<u32>; CompareOp::ALL.len()],
    unary: [Option<u32>; UnaryOp::ALL.len()],
}

impl Overloads {
    pub fn of(shape: &Shape) -> Overloads {
        let find = |name: &str| {
            let found = shape.methods().iter().position(|method| !method.is_static && method.name.text() == name);
            found.map(|at| at as u32)
        };
        Overloads {
            init: find(Name::INIT.text()),
            hash: find(Name::OP_HASH.text()),
            binary: BinaryOp::ALL.map(|op| find(op.method_name())),
            compare: CompareOp::ALL.map(|op| op.method_name().and_then(find)),
            unary: UnaryOp::ALL.map(|op| op.method_name().and_then(find)),
        }
    }
}

/// Calls the method that `select` picks from the type of the first operand, if it has one.
fn dispatch(select: impl FnOnce(&Overloads) -> Option<u32>, operands: &[Value]) -> Option<Result<Value>> {
    with_type(operands[0].as_instance()?, |kind| {
        select(&kind.overloads).map(|method| call::call(kind.function(method), Args::new(operands)))
    })
}

pub fn binary(op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
    let ask = |own: &Value, other: &Value| dispatch(|it| it.binary[op as usize], &[own.clone(), other.clone()]);
    ask(left, right).or_else(|| ask(right, left))
}

pub fn unary(op: UnaryOp, operand: &Value) -> Option<Result<Value>> {
    dispatch(|it| it.unary[op as usize], slice::from_ref(operand))
}

/// `left op right`, or `None` if the plain rule or the usual `TypeError` applies.
pub fn compare(op: CompareOp, left: &Value, right: &Value) -> Option<Result<Value>> {
    let ask = |op: CompareOp, own: &Value, other: &Value| {
        dispatch(|it| it.compare[op as usize], &[own.clone(), other.clone()])
    };
    let either = || ask(op, left, right).or_else(|| ask(mirror(op), right, left));
    let structural = |is_wanted: bool| {
        let equal = are_alike(left.as_instance()?, right.as_instance()?);
        Some(equal.map(|equal| (equal == is_wanted).into()))
    };
    match op {
        CompareOp::Eq => either().or_else(|| structural(true)),
        CompareOp::Ne => ask(op, left, right).or_else(|| structural(false)),
        CompareOp::Lt | CompareOp::Le | CompareOp::Gt | CompareOp::Ge => either(),
        CompareOp::In => ask(op, right, left),
        CompareOp::NotIn => ask(op, right, left).or_else(|| {
            ask(CompareOp::In, right, left).map(|found| found.and_then(|found| Ok((!truth(&found)?).into())))
        }),
        CompareOp::Is | CompareOp::IsNot => None,
    }
}

fn are_alike(left: &Instance, right: &Instance) -> Result<bool> {
    let [own, other] = [left, right].map(|instance| with_type(instance, |kind| (kind.name, kind.shape.fields.len())));
    if own != other {
        return Ok(false);
    }
    check_stack()?;
    for at in 0..own.1 {
        if !equals(&left.field(at), &right.field(at))? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The hash of an instance, which is frozen from then on.
pub fn hash(instance: &Instance) -> Result<i64> {
    check_stack()?;
    let hash = with_type(instance, |kind| {
        if let Some(method) = kind.overloads.hash {
            let given = number::to_integer(&call::call(kind.function(method), Args::new(&[instance.to_value()]))?)?;
            return given
                .plain()
                .as_int()
                .filter(|&hash| hash != -1)
                .map_or_else(|| crate::protocol::hash::hash(&given), Ok);
        }
        if kind.overloads.compare[CompareOp::Eq as usize].is_some() {
            return Err(Error::type_error(format!("unhashable type: '{}' (defines op_eq without op_hash)", kind.name)));
        }
        let add = |state: TupleHash, at| key::hash(&instance.field(at)).map(|hash| state.with(hash));
        let count = kind.shape.fields.len();
        Ok((0..count).try_fold(TupleHash::START, add)?.with(kind.name.0.into()).finish(count + 1))
    })?;
    instance.freeze();
    Ok(hash)
}

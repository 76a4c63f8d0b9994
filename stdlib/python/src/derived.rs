//! Python's objects whose types derive from `int`, `float`, `str` or `bytes`. Each stays an object of Python's, and has its
//! plain value as its [base](catnipc_runtime::Object::base). What its type leaves as it is in the base needs no crossing.

use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_runtime::protocol::foreign::{self, Foreign};
use catnipc_runtime::protocol::{arith, compare};
use catnipc_runtime::types::number::Real;
use catnipc_runtime::{Result, Value};

use super::object::PythonObject;

/// The value itself, or the base of an object whose truth, hash and comparisons are those of its base.
fn comparand(value: &Value) -> Option<&Value> {
    value.downcast::<PythonObject>().map_or(Some(value), PythonObject::equal_base)
}

/// What a function of the glue would give, if the bases of its arguments decide that.
pub fn shortcut(function: &str, arguments: &[Value]) -> Option<Result<Value>> {
    match arguments {
        [only] if function == "bool" => Some(Ok(compare::plain_truth(comparand(only)?).into())),
        [left, right] => {
            let (left, right) = (comparand(left)?, comparand(right)?);
            let op = CompareOp::ALL.into_iter().find(|op| *op <= CompareOp::Ge && op.symbol() == function)?;
            let are_numbers = Real::of(left).is_some() && Real::of(right).is_some();
            let are_strings = left.as_string().is_some() && right.as_string().is_some();
            (are_numbers || are_strings).then(|| compare::compare(op, left, right))
        }
        _ => None,
    }
}

/// `left op right`, where `model` is an operand that computes as a float. Python is left with its other objects, with
/// sequences, and with the results for which numpy warns.
pub fn float_arithmetic(model: &dyn Foreign, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
    fn operand(value: &Value) -> Option<&Value> {
        foreign::of(value).is_none_or(Foreign::computes_as_float).then(|| value.plain())
    }
    let (left, right) = (operand(left)?, operand(right)?);
    let result = arith::try_binary(op, left, right)?;
    if Real::of(left).is_none() || Real::of(right).is_none() {
        return Some(result);
    }
    Some(Ok(model.with_float(result.ok()?.as_float().filter(|x| x.is_finite())?)))
}

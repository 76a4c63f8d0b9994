//! Decimals as values: their operators, and what the conversions of the language ask of them.

use std::borrow::Cow;
use std::fmt::Write;

use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};

use super::current::condition;
use super::{Context, Decimal, Kind, Rounding, Signal};
use crate::core::delegation::{self, Recipe};
use crate::protocol::compare;
use crate::types::complex::Complex;
use crate::types::number;
use crate::{Args, Error, Name, Object, Result, Text, TextBuf, Value, serialize_fields};

crate::typed_results! { OTHER: Decimal; }

impl From<Decimal> for Value {
    fn from(x: Decimal) -> Value {
        Value::object(x)
    }
}

pub fn from_literal(digits: &str) -> Value {
    Decimal::parse(digits).expect("the lexer checks literals").into()
}

pub fn is_decimal(value: &Value) -> bool {
    value.downcast::<Decimal>().is_some()
}

/// A decimal, or an integer as one: what arithmetic accepts beside a decimal.
pub fn operand(value: &Value) -> Option<Cow<'_, Decimal>> {
    value.downcast().map(Cow::Borrowed).or_else(|| number::as_ibig(value).map(|n| Cow::Owned(n.into())))
}

/// What a decimal can be ordered against.
fn comparand(value: &Value) -> Option<Cow<'_, Decimal>> {
    operand(value).or_else(|| value.plain().as_float().map(|x| Cow::Owned(x.into())))
}

/// `float(value)`, if it is a decimal.
pub fn to_f64(value: &Value) -> Option<Result<f64>> {
    value.downcast().map(Decimal::to_f64)
}

/// `int(value)`, if it is a decimal.
pub fn truncate(value: &Value) -> Option<Result<Value>> {
    Some(value.downcast::<Decimal>()?.to_integer(Rounding::Down).map(Value::from))
}

/// `round(value, digits)`, if it is a decimal.
pub fn round(value: &Value, digits: Option<i64>) -> Option<Result<Value>> {
    let x = value.downcast::<Decimal>()?;
    Some(match digits {
        None => x.to_integer(Rounding::HalfEven).map(Value::from),
        Some(digits) => {
            let model = Decimal::zero(false, digits.saturating_neg());
            compute("builtins.round", [value, &digits.into()], |context| context.quantize(x, &model))
        }
    })
}

/// Computes in the current context. What `operation` declines goes to Python's `function`, with `operands`.
#[inline]
pub fn compute<const N: usize>(
    function: &str,
    operands: [&Value; N],
    operation: impl FnOnce(Context) -> Result<Decimal>,
) -> Result<Value> {
    Context::current().and_then(operation).map(Value::from).or_else(|error| recover(function, &operands, error))
}

#[cold]
fn recover(function: &str, operands: &[&Value], error: Error) -> Result<Value> {
    let (module, function) = function.split_once('.').unwrap_or_default();
    delegation::recover_as(module, function, Args::new(&Vec::from_iter(operands.iter().copied().cloned())), error)
}

impl Decimal {
    /// The outcome of a comparison that has signalled.
    #[cold]
    fn recover_comparison(&self, op: CompareOp, other: &Value, error: Error) -> Result<bool> {
        let function = match op {
            CompareOp::Lt => "operator.lt",
            CompareOp::Le => "operator.le",
            CompareOp::Gt => "operator.gt",
            CompareOp::Ge => "operator.ge",
            _ => "operator.eq",
        };
        compare::truth(&recover(function, &[&self.clone().into(), other], error)?)
    }

    fn try_order(&self, op: CompareOp, other: &Decimal, is_float: bool) -> Result<bool> {
        if is_float {
            Context::current()?.signal(condition::FLOAT_OPERATION)?;
        }
        self.compare(other)
            .map_or_else(|| Signal::InvalidOperation.raise(), |order| Ok(compare::holds(op, Some(order))))
    }
}

impl Object for Decimal {
    fn type_name(&self) -> &str {
        "decimal.Decimal"
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        Some(Ok(Recipe::new("decimal.Decimal", [self.to_string().into()])))
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let _ = write!(out, "Decimal('{self}')");
        Ok(())
    }

    fn write_str(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let _ = write!(out, "{self}");
        Ok(())
    }

    fn write_formatted(&self, spec: &Text, out: &mut TextBuf) -> Option<Result<()>> {
        Some(super::format::write(self, spec, out))
    }

    fn truth(&self) -> bool {
        !self.is_zero()
    }

    fn hash(&self) -> Option<Result<i64>> {
        match self.kind {
            Kind::QuietNan => None,
            Kind::SignalingNan => Some(Err(Error::type_error("Cannot hash a signaling NaN value"))),
            _ => Some(Ok(self.numeric_hash())),
        }
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        let real_part = || other.downcast::<Complex>().filter(|z| z.imag == 0.0).map(|z| Cow::Owned(z.real.into()));
        let number = comparand(other).or_else(real_part)?;
        if self.kind == Kind::SignalingNan || number.kind == Kind::SignalingNan {
            let signalled = Signal::InvalidOperation.raise();
            return Some(signalled.or_else(|error| self.recover_comparison(CompareOp::Eq, other, error)));
        }
        Some(Ok(self.compare(&number).is_some_and(|order| order.is_eq())))
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        let outcome = self.try_order(op, &*comparand(other)?, other.as_float().is_some());
        Some(outcome.or_else(|error| self.recover_comparison(op, other, error)))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        type Arithmetic = fn(Context, &Decimal, &Decimal) -> Result<Decimal>;
        let (function, operation): (_, Arithmetic) = match op {
            BinaryOp::Add => ("operator.add", Context::add),
            BinaryOp::Sub => ("operator.sub", Context::subtract),
            BinaryOp::Mul => ("operator.mul", Context::multiply),
            BinaryOp::Div => ("operator.truediv", Context::divide),
            BinaryOp::FloorDiv => ("operator.floordiv", Context::divide_integer),
            BinaryOp::Mod => ("operator.mod", Context::remainder),
            BinaryOp::Pow => ("operator.pow", Context::power),
            _ => return None,
        };
        let (x, y) = (operand(left)?, operand(right)?);
        Some(compute(function, [left, right], |context| operation(context, &x, &y)))
    }

    fn unary(&self, op: UnaryOp) -> Option<Result<Value>> {
        let (function, operation): (_, fn(Context, &Decimal) -> Result<Decimal>) = match op {
            UnaryOp::Neg => ("operator.neg", Context::minus),
            UnaryOp::Pos => ("operator.pos", Context::plus),
            UnaryOp::Abs => ("operator.abs", Context::abs),
            _ => return None,
        };
        let outcome = Context::current().and_then(|context| operation(context, self));
        Some(outcome.map(Value::from).or_else(|error| recover(function, &[&self.clone().into()], error)))
    }

    fn attribute(&self, this: &Value, name: Name) -> Option<Result<Value>> {
        match name.text() {
            "real" => Some(Ok(this.clone())),
            "imag" => Some(Ok(Decimal::from(0).into())),
            _ => None,
        }
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        vec!["imag".into(), "real".into()]
    }

    serialize_fields!(kind, negative, coefficient, exponent);
}

//! Decimals as values: their operators, and what the conversions of the language ask of them.

use std::borrow::Cow;
use std::fmt::Write;

use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};

use super::{Context, Decimal, Kind, Rounding, Signal};
use crate::types::complex::Complex;
use crate::types::number;
use crate::{Error, Name, Object, Result, Text, TextBuf, Value, serialize_fields};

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
    operand(value).or_else(|| value.as_float().map(|x| Cow::Owned(x.into())))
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
        Some(digits) => Context::current().quantize(x, &Decimal::zero(false, digits.saturating_neg())).map(Value::from),
    })
}

impl Object for Decimal {
    fn type_name(&self) -> &str {
        "decimal.Decimal"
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
        let other = comparand(other).or_else(real_part)?;
        if self.kind == Kind::SignalingNan || other.kind == Kind::SignalingNan {
            return Some(Signal::InvalidOperation.raise());
        }
        Some(Ok(self.compare(&other).is_some_and(|order| order.is_eq())))
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        let Some(order) = self.compare(&*comparand(other)?) else { return Some(Signal::InvalidOperation.raise()) };
        Some(Ok(match op {
            CompareOp::Lt => order.is_lt(),
            CompareOp::Le => order.is_le(),
            CompareOp::Gt => order.is_gt(),
            _ => order.is_ge(),
        }))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        let operation = match op {
            BinaryOp::Add => Context::add,
            BinaryOp::Sub => Context::subtract,
            BinaryOp::Mul => Context::multiply,
            BinaryOp::Div => Context::divide,
            BinaryOp::FloorDiv => Context::divide_integer,
            BinaryOp::Mod => Context::remainder,
            BinaryOp::Pow => Context::power,
            _ => return None,
        };
        Some(operation(Context::current(), &*operand(left)?, &*operand(right)?).map(Value::from))
    }

    fn unary(&self, op: UnaryOp) -> Option<Result<Value>> {
        let operation = match op {
            UnaryOp::Neg => Context::minus,
            UnaryOp::Pos => Context::plus,
            UnaryOp::Abs => Context::abs,
            _ => return None,
        };
        Some(operation(Context::current(), self).map(Value::from))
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

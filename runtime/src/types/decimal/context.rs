//! Precision, rounding and the limits of exponents, and the fitting of a result to them.

use std::cmp::Ordering;

use dashu_base::DivRem;
use dashu_int::UBig;

use super::current::{self, Conditions, condition};
use super::{Decimal, Kind, power_of_ten, shifted};
use crate::core::error::{ARITHMETIC_ERROR, ExceptionClass, ZERO_DIVISION_ERROR};
use crate::{Error, Result, serialize_data};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Ceiling,
    Floor,
    Up,
    Down,
    HalfUp,
    HalfDown,
    HalfEven,
    ZeroFiveUp,
}

serialize_data! { enum Rounding { Ceiling, Floor, Up, Down, HalfUp, HalfDown, HalfEven, ZeroFiveUp } }

impl Rounding {
    pub(super) const NAMES: [(&str, Rounding); 8] = [
        ("ROUND_CEILING", Rounding::Ceiling),
        ("ROUND_FLOOR", Rounding::Floor),
        ("ROUND_UP", Rounding::Up),
        ("ROUND_DOWN", Rounding::Down),
        ("ROUND_HALF_UP", Rounding::HalfUp),
        ("ROUND_HALF_DOWN", Rounding::HalfDown),
        ("ROUND_HALF_EVEN", Rounding::HalfEven),
        ("ROUND_05UP", Rounding::ZeroFiveUp),
    ];

    pub fn named(name: &str) -> Option<Rounding> {
        Rounding::NAMES.into_iter().find(|&(known, _)| known == name).map(|(_, rounding)| rounding)
    }

    pub fn name(self) -> &'static str {
        Rounding::NAMES[self as usize].0
    }

    /// Whether an inexact value moves away from zero; `dropped` compares what it loses with a half.
    pub(super) fn increments(self, negative: bool, last_digit: u8, dropped: Ordering) -> bool {
        match self {
            Rounding::Ceiling => !negative,
            Rounding::Floor => negative,
            Rounding::Up => true,
            Rounding::Down => false,
            Rounding::HalfUp => dropped.is_ge(),
            Rounding::HalfDown => dropped.is_gt(),
            Rounding::HalfEven => dropped.is_gt() || dropped.is_eq() && last_digit % 2 == 1,
            Rounding::ZeroFiveUp => last_digit.is_multiple_of(5),
        }
    }
}

/// A condition that raises, under the name that Python gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    ConversionSyntax,
    DivisionByZero,
    DivisionImpossible,
    DivisionUndefined,
    InvalidOperation,
    Overflow,
}

impl Signal {
    #[cold]
    pub fn raise<T>(self) -> Result<T> {
        let message = format!("[<class 'decimal.{self:?}'>]");
        // It is shown as one of the language's own classes, and caught under Python's name as well.
        static RAISED: [ExceptionClass; 3] = [
            ExceptionClass { name: "ZeroDivisionError", parent: Some(&DIVISION_BY_ZERO) },
            ExceptionClass { name: "ArithmeticError", parent: Some(&OVERFLOW) },
            ExceptionClass { name: "ArithmeticError", parent: Some(&INVALID_OPERATION) },
        ];
        let [by_zero, overflow, invalid] = &RAISED;
        let (class, conditions) = match self {
            Signal::DivisionByZero => (by_zero, condition::DIVISION_BY_ZERO),
            Signal::Overflow => (overflow, condition::OVERFLOW | condition::INEXACT | condition::ROUNDED),
            _ => (invalid, condition::INVALID_OPERATION),
        };
        current::raise_flags(conditions);
        // Python's context has the flags, and may not trap the condition.
        let error = Error::new(class, message);
        Err(if current::is_pythons() { error.declined() } else { error })
    }
}

pub static DECIMAL_EXCEPTION: ExceptionClass =
    ExceptionClass { name: "DecimalException", parent: Some(&ARITHMETIC_ERROR) };
pub static INVALID_OPERATION: ExceptionClass =
    ExceptionClass { name: "InvalidOperation", parent: Some(&DECIMAL_EXCEPTION) };
pub static OVERFLOW: ExceptionClass = ExceptionClass { name: "Overflow", parent: Some(&DECIMAL_EXCEPTION) };
/// A class has one parent, so `DecimalException` is repeated beneath `ZeroDivisionError` for this one.
pub static DIVISION_BY_ZERO: ExceptionClass = ExceptionClass {
    name: "DivisionByZero",
    parent: Some(&ExceptionClass { name: "DecimalException", parent: Some(&ZERO_DIVISION_ERROR) }),
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context {
    /// The number of significant digits in a result.
    pub precision: i64,
    pub rounding: Rounding,
    /// The greatest adjusted exponent; its opposite is the least that a normal number has.
    pub max_exponent: i64,
    /// The conditions that need no notice: their flags are raised already, and they are not trapped.
    pub quiet: Conditions,
}

serialize_data! { struct Context { precision, rounding, max_exponent, quiet } }

impl Context {
    pub const DEFAULT: Context =
        Context { precision: 28, rounding: Rounding::HalfEven, max_exponent: 999_999, quiet: 0 };

    pub fn with_rounding(self, rounding: Rounding) -> Context {
        Context { rounding, ..self }
    }

    /// A context for intermediate results, whose exponents are in effect unlimited.
    pub(super) fn widened(self, extra_digits: i64) -> Context {
        let precision = self.precision + extra_digits;
        Context { precision, rounding: Rounding::HalfEven, max_exponent: 1 << 60, quiet: condition::ALL }
    }

    /// The exponent of the least number above zero.
    pub(super) fn tiny_exponent(self) -> i64 {
        1 - self.max_exponent - self.precision
    }

    pub(super) fn largest(self, negative: bool) -> Decimal {
        Decimal::new(negative, power_of_ten(self.precision) - UBig::ONE, self.max_exponent + 1 - self.precision)
    }

    pub fn is_subnormal(self, x: &Decimal) -> bool {
        !x.is_zero() && x.adjusted() < -self.max_exponent
    }

    /// Rounds an exact result to this context.
    pub fn fit(self, x: Decimal) -> Result<Decimal> {
        if x.is_nan() {
            return Ok(Decimal { coefficient: x.coefficient % power_of_ten(self.precision), ..x });
        }
        if x.coefficient.is_zero() {
            let exponent = x.exponent.clamp(self.tiny_exponent(), self.max_exponent);
            self.signal(if exponent == x.exponent { 0 } else { condition::CLAMPED })?;
            return Ok(Decimal { exponent, ..x });
        }
        let adjusted = x.adjusted();
        let least = (adjusted + 1 - self.precision).max(self.tiny_exponent());
        let (x, mut conditions) = match x.exponent < least {
            true => {
                let (rounded, conditions) = x.rounded(least, self.rounding);
                (rounded.without_carry(self.precision), conditions)
            }
            false => (x, 0),
        };
        if adjusted < -self.max_exponent {
            conditions |= condition::SUBNORMAL;
            conditions |= if conditions & condition::INEXACT == 0 { 0 } else { condition::UNDERFLOW };
            conditions |= if x.is_zero() { condition::CLAMPED } else { 0 };
        }
        if x.adjusted() > self.max_exponent { Signal::Overflow.raise() } else { self.signal(conditions).map(|()| x) }
    }

    /// The result of an operation on `operands`, if one of them is a NaN.
    pub(super) fn propagate_nan(self, operands: &[&Decimal]) -> Option<Result<Decimal>> {
        let first = operands.iter().find(|x| x.is_nan())?;
        let signals = operands.iter().any(|x| x.kind == Kind::SignalingNan);
        Some(if signals { Signal::InvalidOperation.raise() } else { self.fit((*first).clone()) })
    }
}

impl Decimal {
    /// This finite value at another exponent, padded with zeros or rounded.
    pub(super) fn rescaled(&self, exponent: i64, rounding: Rounding) -> Decimal {
        self.rounded(exponent, rounding).0
    }

    /// As [`Decimal::rescaled`], with the conditions that it signals.
    pub(super) fn rounded(&self, exponent: i64, rounding: Rounding) -> (Decimal, Conditions) {
        let places = exponent - self.exponent;
        if places <= 0 || self.coefficient.is_zero() {
            return (Decimal::new(self.negative, shifted(&self.coefficient, -places), exponent), 0);
        }
        // Beyond this many places, all that matters is that less than a half is dropped.
        let unit = power_of_ten(places.min(self.digits() + 1));
        let (kept, dropped) = (&self.coefficient).div_rem(&unit);
        let conditions = condition::ROUNDED | if dropped.is_zero() { 0 } else { condition::INEXACT };
        let up = !dropped.is_zero() && rounding.increments(self.negative, &kept % 10u8, (dropped << 1).cmp(&unit));
        (Decimal::new(self.negative, kept + u8::from(up), exponent), conditions)
    }

    /// Drops the zero that rounding up from 99...9 leaves beyond `digits`.
    pub(super) fn without_carry(self, digits: i64) -> Decimal {
        let limit = self.exponent + 1;
        if self.digits() > digits { self.trimmed(limit) } else { self }
    }
}

//! `timedelta`. Its arithmetic is exact, and rounds to the even microsecond.

use std::fmt::Write;

use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_builtins::methods::number::exact_ratio;
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::delegation::Recipe;
use catnipc_runtime::protocol::{arith, compare, hash, text};
use catnipc_runtime::types::number::{self, Integer};
use catnipc_runtime::{
    Builtin, Error, Name, Object, Result, TextBuf, Trace, Value, builtins, members, serialize_fields,
};
use dashu_base::DivRemEuclid;
use dashu_int::IBig;

use crate::calendar::{DAY, HOUR, MINUTE, SECOND};

const MOST_DAYS: i64 = 999_999_999;

pub(super) static TIMEDELTA: TypeObject = TypeObject::new(
    "datetime.timedelta",
    constructor!(new as "timedelta"(; days, seconds, microseconds, milliseconds, minutes, hours, weeks) [pure]),
    |value| value.downcast::<Delta>().is_some(),
)
.with_methods(METHODS)
.with_constants(members![
    "min": value Value::object(Delta { days: -MOST_DAYS, rest: 0 }),
    "max": value Value::object(Delta { days: MOST_DAYS, rest: DAY - 1 }),
    "resolution": value Delta::of(1),
]);

pub(super) static METHODS: &[Builtin] = builtins![total_seconds(delta)[pure]];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Trace)]
#[trace(skip)]
pub(super) struct Delta {
    pub days: i64,
    /// The microseconds beyond the days, which are never negative.
    rest: i64,
}

impl Delta {
    pub fn of(microseconds: i64) -> Value {
        Value::object(Delta { days: microseconds.div_euclid(DAY), rest: microseconds.rem_euclid(DAY) })
    }

    fn checked(microseconds: i128) -> Result<Value> {
        if let Ok(microseconds) = i64::try_from(microseconds) {
            return Ok(Delta::of(microseconds));
        }
        let days = i32::try_from(microseconds.div_euclid(DAY.into())).map_err(|_| too_large())?.into();
        if !(-MOST_DAYS..=MOST_DAYS).contains(&days) {
            return Err(Error::overflow(format!("days={days}; must have magnitude <= {MOST_DAYS}")));
        }
        Ok(Value::object(Delta { days, rest: microseconds.rem_euclid(DAY.into()) as i64 }))
    }

    pub fn total(self) -> i128 {
        i128::from(self.days) * i128::from(DAY) + i128::from(self.rest)
    }

    /// The duration times `numerator / denominator`.
    fn scaled(self, (numerator, denominator): (IBig, IBig)) -> Result<Value> {
        if denominator.is_zero() {
            return Err(Error::zero_division("integer division or modulo by zero"));
        }
        let product = IBig::from(self.total()) * numerator * denominator.signum();
        let divisor = denominator.signum() * denominator;
        let (quotient, remainder) = product.div_rem_euclid(&divisor);
        let excess = IBig::from(remainder) * IBig::from(2) - divisor;
        let quotient = i128::try_from(quotient).map_err(|_| too_large())?;
        Delta::checked(quotient.saturating_add((excess > IBig::ZERO || (excess.is_zero() && quotient % 2 != 0)).into()))
    }

    fn with_number(self, op: BinaryOp, number: &Value) -> Option<Result<Value>> {
        Some(match op {
            BinaryOp::Mul => match number.as_int().and_then(|factor| self.total().checked_mul(factor.into())) {
                Some(product) => Delta::checked(product),
                None => ratio(number)?.and_then(|ratio| self.scaled(ratio)),
            },
            BinaryOp::Div => ratio(number)?.and_then(|(numerator, denominator)| self.scaled((denominator, numerator))),
            BinaryOp::FloorDiv => {
                Integer::of(number).map(|_| from_integer(arith::binary(op, &self.total().into(), number)?))?
            }
            _ => return None,
        })
    }

    fn with_delta(self, op: BinaryOp, other: Delta) -> Option<Result<Value>> {
        let on_totals = || arith::binary(op, &self.total().into(), &other.total().into());
        Some(match op {
            BinaryOp::Add => Delta::checked(self.total() + other.total()),
            BinaryOp::Sub => Delta::checked(self.total() - other.total()),
            BinaryOp::Div | BinaryOp::FloorDiv => on_totals(),
            BinaryOp::Mod if other.total() == 0 => Err(Error::zero_division("integer modulo by zero")),
            BinaryOp::Mod => on_totals().and_then(from_integer),
            _ => return None,
        })
    }
}

fn too_large() -> Error {
    Error::overflow("Python int too large to convert to C int")
}

fn as_i128(integer: &Value) -> Result<i128> {
    let wide = || number::as_ibig(integer).and_then(|integer| i128::try_from(integer).ok());
    integer.plain().as_int().map(i128::from).or_else(wide).ok_or_else(too_large)
}

fn from_integer(microseconds: Value) -> Result<Value> {
    Delta::checked(as_i128(&microseconds)?)
}

/// An integer or a float as an exact fraction.
fn ratio(number: &Value) -> Option<Result<(IBig, IBig)>> {
    number.plain().as_float().map(exact_ratio).or_else(|| Some(Ok((number::as_ibig(number)?, IBig::ONE))))
}

type Amount<'a> = Option<&'a Value>;

fn new(
    days: Amount,
    seconds: Amount,
    microseconds: Amount,
    milliseconds: Amount,
    minutes: Amount,
    hours: Amount,
    weeks: Amount,
) -> Result<Value> {
    let amounts = [
        ("microseconds", microseconds, 1),
        ("milliseconds", milliseconds, 1000),
        ("seconds", seconds, SECOND),
        ("minutes", minutes, MINUTE),
        ("hours", hours, HOUR),
        ("days", days, DAY),
        ("weeks", weeks, 7 * DAY),
    ];
    // Fractions of a microsecond are gathered, and rounded once.
    let (mut total, mut leftover) = (0i128, 0.0);
    for (name, amount, unit) in amounts {
        let Some(amount) = amount else { continue };
        let (whole, part) = match amount.plain().as_float() {
            Some(amount) => (as_i128(&number::truncate(amount)?)?, amount.fract() * unit as f64),
            None if Integer::of(amount).is_some() => (as_i128(amount)?, 0.0),
            None => {
                let kind = text::type_name(amount);
                return Err(Error::type_error(format!("unsupported type for timedelta {name} component: {kind}")));
            }
        };
        total = total.saturating_add(whole.saturating_mul(unit.into())).saturating_add((part as i64).into());
        leftover += part.fract();
    }
    let parity = (total & 1) as f64;
    Delta::checked(total.saturating_add((((leftover + parity).round_ties_even() - parity) as i64).into()))
}

fn total_seconds(delta: &Delta) -> Result<Value> {
    arith::binary(BinaryOp::Div, &delta.total().into(), &SECOND.into())
}

impl Object for Delta {
    fn type_name(&self) -> &str {
        "datetime.timedelta"
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        Some(Ok(Recipe::new(
            "datetime.timedelta",
            [self.days, self.rest / SECOND, self.rest % SECOND].map(Value::from),
        )))
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let parts = [("days", self.days), ("seconds", self.rest / SECOND), ("microseconds", self.rest % SECOND)];
        let parts: Vec<_> =
            parts.iter().filter(|part| part.1 != 0).map(|(name, count)| format!("{name}={count}")).collect();
        out.extend(["datetime.timedelta(", &if parts.is_empty() { "0".into() } else { parts.join(", ") }, ")"]);
        Ok(())
    }

    fn write_str(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let Delta { days, rest } = *self;
        if days != 0 {
            let _ = write!(out, "{days} day{}, ", if days.abs() == 1 { "" } else { "s" });
        }
        let _ = write!(out, "{}:{:02}:{:02}", rest / HOUR, rest % HOUR / MINUTE, rest % MINUTE / SECOND);
        if rest % SECOND != 0 {
            let _ = write!(out, ".{:06}", rest % SECOND);
        }
        Ok(())
    }

    fn truth(&self) -> bool {
        self.total() != 0
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(hash::of_items(&[self.days, self.rest / SECOND, self.rest % SECOND].map(Value::from)))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(Ok(self == other.downcast::<Delta>()?))
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        Some(Ok(compare::holds(op, self.partial_cmp(other.downcast()?))))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        match (left.downcast::<Delta>(), right.downcast::<Delta>()) {
            (Some(left), Some(right)) => left.with_delta(op, *right),
            (Some(left), None) => left.with_number(op, right),
            _ if op == BinaryOp::Mul => self.with_number(op, left),
            _ => None,
        }
    }

    fn unary(&self, op: UnaryOp) -> Option<Result<Value>> {
        Some(Delta::checked(match op {
            UnaryOp::Neg => -self.total(),
            UnaryOp::Pos => self.total(),
            UnaryOp::Abs => self.total().abs(),
            UnaryOp::Invert | UnaryOp::Not => return None,
        }))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(Ok(Value::from(match name.text() {
            "days" => self.days,
            "seconds" => self.rest / SECOND,
            "microseconds" => self.rest % SECOND,
            _ => return TIMEDELTA.shared_attribute(name),
        })))
    }

    serialize_fields!(days, rest);
}

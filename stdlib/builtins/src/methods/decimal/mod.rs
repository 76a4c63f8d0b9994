//! The methods of decimals.

pub mod construct;
pub mod context;

use std::borrow::Cow;
use std::cmp::Ordering;

use catnipc_runtime::protocol::text;
use catnipc_runtime::types::decimal::{self, Context, Decimal, Kind, Rounding};
use catnipc_runtime::types::number;
use catnipc_runtime::{Builtin, Error, FromValue, OrNone, Place, Result, Tuple, Value, builtins};

use self::context::Chosen;
use super::Table;
use crate::named_tuple;

pub(super) fn of(value: &Value) -> Option<Table> {
    decimal::is_decimal(value).then_some(Table::Decimal)
}

pub static METHODS: &[Builtin] = builtins![
    adjusted(x) [pure],
    as_integer_ratio(x) [pure],
    as_tuple(x) [pure],
    itself as "canonical"(x) [pure],
    compare(x; other, context) [program_state],
    compare_signal(x; other, context) [program_state],
    compare_total(x; other) [pure],
    compare_total_mag(x; other) [pure],
    itself as "conjugate"(x) [pure],
    copy_abs(x) [pure],
    copy_negate(x) [pure],
    copy_sign(x; other) [pure],
    exp(x; context) [program_state],
    fma(x; other, third, context) [program_state],
    from_float(x, f) [pure],
    is_canonical(x) [pure],
    is_finite(x) [pure],
    is_infinite(x) [pure],
    is_nan(x) [pure],
    is_normal(x; context) [program_state],
    is_qnan(x) [pure],
    is_signed(x) [pure],
    is_snan(x) [pure],
    is_subnormal(x; context) [program_state],
    is_zero(x) [pure],
    ln(x; context) [program_state],
    log10(x; context) [program_state],
    logb(x; context) [program_state],
    logical_and(x; other, context) [program_state],
    logical_invert(x; context) [program_state],
    logical_or(x; other, context) [program_state],
    logical_xor(x; other, context) [program_state],
    max(x; other, context) [program_state],
    max_mag(x; other, context) [program_state],
    min(x; other, context) [program_state],
    min_mag(x; other, context) [program_state],
    next_minus(x; context) [program_state],
    next_plus(x; context) [program_state],
    next_toward(x; other, context) [program_state],
    normalize(x; context) [program_state],
    number_class(x; context) [program_state],
    quantize(x; exp, rounding, context) [program_state],
    radix(x) [pure],
    remainder_near(x; other, context) [program_state],
    rotate(x; other, context) [program_state],
    same_quantum(x; other) [pure],
    scaleb(x; other, context) [program_state],
    shift(x; other, context) [program_state],
    sqrt(x; context) [program_state],
    to_eng_string(x) [pure],
    to_integral(x; rounding, context) [program_state],
    to_integral_exact(x; rounding, context) [program_state],
    to_integral as "to_integral_value"(x; rounding, context) [program_state],
];

/// An argument that is a decimal or an integer.
struct Operand<'a>(Cow<'a, Decimal>);

impl<'a> FromValue<'a> for Operand<'a> {
    fn from_value(value: &'a Value, _: Place) -> Result<Operand<'a>> {
        decimal::operand(value).map(Operand).ok_or_else(|| {
            Error::type_error(format!("conversion from {} to Decimal is not supported", text::type_name(value)))
        })
    }
}

/// Defines the methods that are one expression of their operands, and of a context if they round.
macro_rules! methods {
    ($($name:ident($x:tt $(, $operand:ident)* $(; $context:ident)?) -> $result:ty = $body:expr;)*) => {$(
        fn $name($x: &Decimal $(, Operand($operand): Operand)* $(, Chosen($context): Chosen)?) -> $result {
            $body
        }
    )*};
}

methods! {
    adjusted(x) -> i64 = x.adjusted();
    compare(x, y; context) -> Result<Decimal> = context.compare(x, &y);
    compare_signal(x, y; context) -> Result<Decimal> = context.compare_signal(x, &y);
    compare_total(x, y) -> Decimal = (x.compare_total(&y) as i64).into();
    compare_total_mag(x, y) -> Decimal = (x.with_sign(false).compare_total(&y.with_sign(false)) as i64).into();
    copy_abs(x) -> Decimal = x.with_sign(false);
    copy_negate(x) -> Decimal = x.with_sign(!x.is_negative());
    copy_sign(x, y) -> Decimal = x.with_sign(y.is_negative());
    exp(x; context) -> Result<Decimal> = context.exp(x);
    fma(x, y, z; context) -> Result<Decimal> = context.multiply_add(x, &y, &z);
    is_canonical(_) -> bool = true;
    is_finite(x) -> bool = x.is_finite();
    is_infinite(x) -> bool = x.is_infinite();
    is_nan(x) -> bool = x.is_nan();
    is_normal(x; context) -> bool = x.is_finite() && !x.is_zero() && !context.is_subnormal(x);
    is_qnan(x) -> bool = x.kind() == Kind::QuietNan;
    is_signed(x) -> bool = x.is_negative();
    is_snan(x) -> bool = x.kind() == Kind::SignalingNan;
    is_subnormal(x; context) -> bool = context.is_subnormal(x);
    is_zero(x) -> bool = x.is_zero();
    ln(x; context) -> Result<Decimal> = context.ln(x);
    log10(x; context) -> Result<Decimal> = context.log10(x);
    logb(x; context) -> Result<Decimal> = context.logb(x);
    logical_and(x, y; context) -> Result<Decimal> = context.logical(x, &y, |x, y| x & y);
    logical_invert(x; context) -> Result<Decimal> = context.logical_invert(x);
    logical_or(x, y; context) -> Result<Decimal> = context.logical(x, &y, |x, y| x | y);
    logical_xor(x, y; context) -> Result<Decimal> = context.logical(x, &y, |x, y| x ^ y);
    max(x, y; context) -> Result<Decimal> = context.extreme(x, &y, Ordering::Greater, false);
    max_mag(x, y; context) -> Result<Decimal> = context.extreme(x, &y, Ordering::Greater, true);
    min(x, y; context) -> Result<Decimal> = context.extreme(x, &y, Ordering::Less, false);
    min_mag(x, y; context) -> Result<Decimal> = context.extreme(x, &y, Ordering::Less, true);
    next_minus(x; context) -> Result<Decimal> = context.neighbour(x, true);
    next_plus(x; context) -> Result<Decimal> = context.neighbour(x, false);
    next_toward(x, y; context) -> Result<Decimal> = context.next_toward(x, &y);
    normalize(x; context) -> Result<Decimal> = context.normalize(x);
    radix(_) -> Decimal = 10.into();
    remainder_near(x, y; context) -> Result<Decimal> = context.remainder_near(x, &y);
    rotate(x, y; context) -> Result<Decimal> = context.shift(x, &y, true);
    same_quantum(x, y) -> bool = (x.is_finite(), x.is_nan(), x.exponent()) == (y.is_finite(), y.is_nan(), y.exponent());
    scaleb(x, y; context) -> Result<Decimal> = context.scaleb(x, &y);
    shift(x, y; context) -> Result<Decimal> = context.shift(x, &y, false);
    sqrt(x; context) -> Result<Decimal> = context.sqrt(x);
    to_eng_string(x) -> String = x.to_engineering();
}

fn itself(x: &Value) -> Value {
    x.clone()
}

fn as_integer_ratio(x: &Decimal) -> Result<Value> {
    x.to_ratio().map(|(numerator, denominator)| Tuple::of([numerator.into(), denominator.into()]))
}

fn from_float(_: &Decimal, f: &Value) -> Result<Decimal> {
    exactly(f)
}

/// The exact value of a float or an integer.
pub fn exactly(f: &Value) -> Result<Decimal> {
    let exact = f.plain().as_float().map(Decimal::from).or_else(|| number::as_ibig(f).map(Decimal::from));
    exact.ok_or_else(|| Error::type_error("argument must be int or float"))
}

fn number_class(x: &Decimal, Chosen(context): Chosen) -> String {
    let class = match x.kind() {
        Kind::QuietNan => return "NaN".into(),
        Kind::SignalingNan => return "sNaN".into(),
        Kind::Infinite => "Infinity",
        Kind::Finite if x.is_zero() => "Zero",
        Kind::Finite if context.is_subnormal(x) => "Subnormal",
        Kind::Finite => "Normal",
    };
    [if x.is_negative() { "-" } else { "+" }, class].concat()
}

fn quantize(x: &Decimal, Operand(model): Operand, rounding: OrNone<&Value>, context: Chosen) -> Result<Decimal> {
    context_rounding(context, rounding)?.quantize(x, &model)
}

fn to_integral(x: &Decimal, rounding: OrNone<&Value>, context: Chosen) -> Result<Decimal> {
    context_rounding(context, rounding)?.to_integral(x)
}

fn to_integral_exact(x: &Decimal, rounding: OrNone<&Value>, context: Chosen) -> Result<Decimal> {
    context_rounding(context, rounding)?.to_integral_exact(x)
}

/// The context, with the rounding of that name if one is given.
fn context_rounding(Chosen(context): Chosen, OrNone(name): OrNone<&Value>) -> Result<Context> {
    name.map_or(Ok(context), |name| Ok(context.with_rounding(rounding_named(name)?)))
}

pub(crate) fn rounding_named(name: &Value) -> Result<Rounding> {
    name.plain().as_string().and_then(|name| Rounding::named(name.as_utf8()?)).ok_or_else(|| {
        Error::type_error(
            "valid values for rounding are:\n  [ROUND_CEILING, ROUND_FLOOR, ROUND_UP, ROUND_DOWN,\n   \
             ROUND_HALF_UP, ROUND_HALF_DOWN, ROUND_HALF_EVEN,\n   ROUND_05UP]",
        )
    })
}

fn as_tuple(x: &Decimal) -> Value {
    let digits = if x.is_nan() && x.coefficient().is_zero() { String::new() } else { x.coefficient().to_string() };
    let digits = Tuple::from_vec(digits.bytes().map(|digit| (digit - b'0').into()).collect());
    let exponent = match x.kind() {
        Kind::Finite => x.exponent().into(),
        Kind::Infinite => "F".into(),
        Kind::QuietNan => "n".into(),
        Kind::SignalingNan => "N".into(),
    };
    let sign = u8::from(x.is_negative()).into();
    named_tuple::record("DecimalTuple", [("sign", sign), ("digits", digits), ("exponent", exponent)])
}

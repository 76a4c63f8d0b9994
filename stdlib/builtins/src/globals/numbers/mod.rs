//! `abs`, `divmod`, `pow`, `round` and `sum`.

mod round;
mod sum;

use catnipc_abi::operator::{BinaryOp, UnaryOp};
use catnipc_runtime::protocol::{arith, foreign, text};
use catnipc_runtime::types::complex::Complex;
use catnipc_runtime::types::decimal;
use catnipc_runtime::types::number::{Integer, Real};
use catnipc_runtime::{Builtin, Error, OrNone, Result, Tuple, Value, builtins};
use dashu_base::BitTest;
use dashu_base::{Sign, UnsignedAbs};
use dashu_int::IBig;
use dashu_int::fast_div::ConstDivisor;
use round::round;
pub use sum::sum;

pub(super) static FUNCTIONS: &[Builtin] = builtins![
    abs(x) [flow(Flow::Abs), intrinsic(Intrinsic::Abs)],
    divmod(x, y) [flow(Flow::DivMod), intrinsic(Intrinsic::DivMod)],
    pow(; base, exp, r#mod) [flow(Flow::Pow), intrinsic(Intrinsic::Pow)],
    round(; number, ndigits) [flow(Flow::Round), intrinsic(Intrinsic::Round)],
    sum(iterable; start) [monoid, flow(Flow::Sum), intrinsic(Intrinsic::Sum)],
];

fn abs(x: &Value) -> Result<Value> {
    arith::unary(UnaryOp::Abs, x)
}

fn divmod(x: &Value, y: &Value) -> Result<Value> {
    let (quotient, remainder) = match arith::divmod(x, y) {
        Some(pair) => pair?,
        None if let Some(pair) = foreign::apply("divmod", &[x, y]) => return pair,
        None => {
            // Decimals and durations have both operators; a struct's overloads do not count.
            let apply = |op| x.as_object().or(y.as_object())?.binary(op, x, y);
            match (apply(BinaryOp::FloorDiv), apply(BinaryOp::Mod)) {
                (Some(quotient), Some(remainder)) => (quotient?, remainder?),
                _ => return Err(arith::unsupported("divmod()", x, y)),
            }
        }
    };
    Ok(Tuple::of([quotient, remainder]))
}

fn pow(base: &Value, exponent: &Value, OrNone(modulus): OrNone<&Value>) -> Result<Value> {
    let Some(modulus) = modulus else { return arith::binary(BinaryOp::Pow, base, exponent) };
    let operands = [base, exponent, modulus];
    if let [Some(base), Some(exponent), Some(modulus)] = operands.map(Integer::of) {
        let [base, exponent, modulus] = [base, exponent, modulus].map(|n| n.widened().into_owned());
        let bits = exponent.bit_len().saturating_mul(modulus.bit_len()) / 16;
        return arith::interruptibly(bits, move || modular_power(&base, &exponent, &modulus))?.map(Value::from);
    }
    if let [Some(base), Some(exponent), Some(modulus)] = operands.map(decimal::operand) {
        return decimal::compute("builtins.pow", operands, |context| context.power_modulo(&base, &exponent, &modulus));
    }
    if let Some(result) = foreign::apply("pow", &operands) {
        return result;
    }
    Err(match operands.into_iter().find(|operand| Integer::of(operand).is_none()) {
        Some(other) if Real::of(other).is_some() => {
            Error::type_error("pow() 3rd argument not allowed unless all arguments are integers")
        }
        Some(other) if other.downcast::<Complex>().is_some() => Error::value("complex modulo"),
        _ => {
            let [a, b, c] = operands.map(text::type_name);
            Error::type_error(format!("unsupported operand type(s) for ** or pow(): '{a}', '{b}', '{c}'"))
        }
    })
}

fn modular_power(base: &IBig, exponent: &IBig, modulus: &IBig) -> Result<IBig> {
    let size = modulus.unsigned_abs();
    if size.is_zero() {
        return Err(Error::value("pow() 3rd argument cannot be 0"));
    }
    if size.is_one() {
        return Ok(IBig::ZERO);
    }
    let ring = ConstDivisor::new(size);
    let mut base = ring.reduce(base.clone());
    if exponent.sign() == Sign::Negative {
        base = base.inv().ok_or_else(|| Error::value("base is not invertible for the given modulus"))?;
    }
    let residue = IBig::from(base.pow(&exponent.unsigned_abs()).residue());
    Ok(if modulus.sign() == Sign::Negative && !residue.is_zero() { residue + modulus } else { residue })
}

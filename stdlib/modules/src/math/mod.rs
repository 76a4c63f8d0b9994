//! The `math` module.

mod elementary;
mod gamma;
mod integers;
mod representation;
pub(super) mod sums;

use std::f64::consts::{E, PI, TAU};

use catnipc_runtime::{Error, Result, builtins, library_module, members};
use elementary::*;
use gamma::{gamma, lgamma};
use integers::*;
use representation::*;
use sums::*;

library_module! {
    math,
    functions: builtins![
        acos(x) [intrinsic(Intrinsic::CFunction)],
        acosh(x) [pure],
        asin(x) [intrinsic(Intrinsic::CFunction)],
        asinh(x) [pure],
        atan(x) [intrinsic(Intrinsic::CFunction)],
        atan2(y, x) [pure],
        atanh(x) [pure],
        cbrt(x) [pure],
        ceil(x) [usually(Type::INT), intrinsic(Intrinsic::Ceil)],
        comb(n, k) [flow(Flow::BigInt)],
        copysign(x, y) [pure],
        cos(x) [intrinsic(Intrinsic::CFunction)],
        cosh(x) [pure],
        degrees(x) [pure],
        dist(p, q) [pure],
        erf(x) [pure],
        erfc(x) [pure],
        exp(x) [intrinsic(Intrinsic::CFunction)],
        exp2(x) [pure],
        expm1(x) [pure],
        fabs(x) [intrinsic(Intrinsic::CFunction)],
        factorial(n) [flow(Flow::BigInt)],
        floor(x) [usually(Type::INT), intrinsic(Intrinsic::Floor)],
        fma(x, y, z) [pure],
        fmod(x, y) [pure],
        frexp(x) [pure],
        fsum(seq) [pure],
        gamma(x) [pure],
        gcd(integers) [flow(Flow::IntLikeArguments)],
        hypot(coordinates) [pure],
        isclose(; a, b; rel_tol, abs_tol) [pure],
        isfinite(x) [pure],
        isinf(x) [pure],
        isnan(x) [pure],
        isqrt(n) [flow(Flow::IntLikeArguments)],
        lcm(integers) [flow(Flow::BigInt)],
        ldexp(x, i) [pure],
        lgamma(x) [pure],
        log(x, base) [intrinsic(Intrinsic::CFunction)],
        log10(x) [intrinsic(Intrinsic::CFunction)],
        log1p(x) [pure],
        log2(x) [intrinsic(Intrinsic::CFunction)],
        modf(x) [pure],
        nextafter(x, y; ; steps) [pure],
        perm(n, k) [flow(Flow::BigInt)],
        pow(x, y) [intrinsic(Intrinsic::FloatPow)],
        prod(iterable; ; start) [pure],
        radians(x) [pure],
        remainder(x, y) [pure],
        sin(x) [intrinsic(Intrinsic::CFunction)],
        sinh(x) [pure],
        sqrt(x) [intrinsic(Intrinsic::Sqrt)],
        sumprod(p, q) [pure],
        tan(x) [intrinsic(Intrinsic::CFunction)],
        tanh(x) [intrinsic(Intrinsic::CFunction)],
        trunc(x) [usually(Type::INT)],
        ulp(x) [pure],
    ],
    values: members![
        "e": float E,
        "inf": float f64::INFINITY,
        "nan": float f64::NAN,
        "pi": float PI,
        "tau": float TAU,
    ],
}

#[cold]
fn domain_error() -> Error {
    Error::value("math domain error")
}

#[cold]
fn range_error() -> Error {
    Error::overflow("math range error")
}

/// Refuses a NaN or an infinity that did not come from the arguments. `infinite` makes the error
/// for the latter, which is an overflow for some functions and a pole for others.
#[inline]
fn checked(result: f64, arguments: &[f64], infinite: fn() -> Error) -> Result<f64> {
    if result.is_nan() && !arguments.iter().any(|x| x.is_nan()) {
        Err(domain_error())
    } else if result.is_infinite() && arguments.iter().all(|x| x.is_finite()) {
        Err(infinite())
    } else {
        Ok(result)
    }
}

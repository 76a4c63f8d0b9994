//! The `math` module.

mod elementary;
mod gamma;
mod integers;
mod representation;
pub(super) mod sums;

use std::f64::consts::{E, PI, TAU};

use catnipc_runtime::{Error, Result, builtins, library_module};
use elementary::*;
use gamma::{gamma, lgamma};
use integers::*;
use representation::*;
use sums::*;

library_module! {
    math,
    functions: builtins![
        acos(x), acosh(x), asin(x), asinh(x), atan(x), atan2(y, x), atanh(x), cbrt(x), ceil(x), comb(n, k),
        copysign(x, y), cos(x), cosh(x), degrees(x), dist(p, q), erf(x), erfc(x), exp(x), exp2(x), expm1(x), fabs(x),
        factorial(n), floor(x), fma(x, y, z), fmod(x, y), frexp(x), fsum(seq), gamma(x), gcd(integers),
        hypot(coordinates), isclose(; a, b; rel_tol, abs_tol), isfinite(x), isinf(x), isnan(x), isqrt(n),
        lcm(integers), ldexp(x, i), lgamma(x), log(x, base), log10(x), log1p(x), log2(x), modf(x),
        nextafter(x, y; ; steps), perm(n, k), pow(x, y), prod(iterable; ; start), radians(x), remainder(x, y), sin(x),
        sinh(x), sqrt(x), sumprod(p, q), tan(x), tanh(x), trunc(x), ulp(x),
    ],
    values: || {
        let constants = [("e", E), ("inf", f64::INFINITY), ("nan", f64::NAN), ("pi", PI), ("tau", TAU)];
        constants.into_iter().map(|(name, x)| (name, x.into())).collect()
    },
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

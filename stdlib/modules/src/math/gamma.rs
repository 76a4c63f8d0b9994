//! The gamma function, by the Lanczos approximation that Python uses, so that the digits agree.

use std::f64::consts::PI;

use catnipc_runtime::Result;

use super::{checked, domain_error, range_error};

const G: f64 = 6.02468004077673;
const NUMERATOR: [f64; 13] = [
    23531376880.41076,
    42919803642.6491,
    35711959237.35567,
    17921034426.03721,
    6039542586.352028,
    1439720407.3117216,
    248874557.86205417,
    31426415.585400194,
    2876370.6289353725,
    186056.26539522348,
    8071.672002365816,
    210.82427775157936,
    2.5066282746310002,
];
const DENOMINATOR: [f64; 13] = [
    0.0,
    39916800.0,
    120543840.0,
    150917976.0,
    105258076.0,
    45995730.0,
    13339535.0,
    2637558.0,
    357423.0,
    32670.0,
    1925.0,
    66.0,
    1.0,
];
/// Up to here, the gamma of a whole number is a factorial that a float holds exactly.
const LAST_EXACT: f64 = 23.0;
/// Below this, the gamma of `x` rounds as `1 / x` does.
const TINY: f64 = 1e-20;

fn lanczos_sum(x: f64) -> f64 {
    // In powers of `1 / x`, a large `x` cannot overflow.
    let evaluate = |coefficients: [f64; 13]| {
        if x < 5.0 {
            coefficients.iter().rfold(0.0, |sum, coefficient| sum * x + coefficient)
        } else {
            coefficients.iter().fold(0.0, |sum, coefficient| sum / x + coefficient)
        }
    };
    evaluate(NUMERATOR) / evaluate(DENOMINATOR)
}

/// `sin(pi * x)`, accurate also near whole numbers.
fn sin_pi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    x.signum()
        * match (2.0 * turn).round() as u8 {
            0 => (PI * turn).sin(),
            1 => (PI * (turn - 0.5)).cos(),
            2 => (PI * (1.0 - turn)).sin(),
            3 => -(PI * (turn - 1.5)).cos(),
            _ => (PI * (turn - 2.0)).sin(),
        }
}

fn is_pole(x: f64) -> bool {
    x <= 0.0 && x.fract() == 0.0
}

pub(super) fn gamma(x: f64) -> Result<f64> {
    if is_pole(x) || x == f64::NEG_INFINITY {
        return Err(domain_error());
    }
    let result = match x.abs() {
        size if !size.is_finite() => x,
        size if size.fract() == 0.0 && size <= LAST_EXACT => (1..size as u32).map(f64::from).product(),
        size if size < TINY => 1.0 / x,
        size if size > 200.0 => {
            if x < 0.0 {
                0.0 / sin_pi(x)
            } else {
                f64::INFINITY
            }
        }
        _ => approximate(x),
    };
    checked(result, &[x], range_error)
}

fn approximate(x: f64) -> f64 {
    let (size, offset) = (x.abs(), G - 0.5);
    let shifted = size + offset;
    let rounding = if size > offset { shifted - size - offset } else { shifted - offset - size };
    let correction = rounding * G / shifted;
    // A large power is applied in two halves, so that it cannot overflow before the result does.
    let powers = if size < 140.0 { [shifted.powf(size - 0.5), 1.0] } else { [shifted.powf(size / 2.0 - 0.25); 2] };
    if x < 0.0 {
        let reflected = -PI / sin_pi(size) / size * shifted.exp() / lanczos_sum(size);
        (reflected - correction * reflected) / powers[0] / powers[1]
    } else {
        let scaled = lanczos_sum(size) / shifted.exp();
        (scaled + correction * scaled) * powers[0] * powers[1]
    }
}

pub(super) fn lgamma(x: f64) -> Result<f64> {
    if is_pole(x) {
        return Err(domain_error());
    }
    let result = match x.abs() {
        size if !size.is_finite() => size,
        1.0 | 2.0 => 0.0,
        size if size < TINY => -size.ln(),
        size => {
            let of_size = lanczos_sum(size).ln() - G + (size - 0.5) * ((size + G - 0.5).ln() - 1.0);
            if x < 0.0 { PI.ln() - sin_pi(size).abs().ln() - size.ln() - of_size } else { of_size }
        }
    };
    checked(result, &[x], range_error)
}

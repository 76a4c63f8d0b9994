//! Real-valued distributions, and the binomial. The order of the draws and of the arithmetic is
//! CPython's, which the last digits depend on.

use std::f64::consts::{E, PI, TAU};

use catnipc_runtime::{Error, OrNone, Result};

use super::{Random, random};

fn divide(dividend: f64, divisor: f64) -> Result<f64> {
    if divisor == 0.0 { Err(Error::zero_division("float division by zero")) } else { Ok(dividend / divisor) }
}

fn exponential(generator: &Random) -> f64 {
    -(1.0 - random(generator)).ln()
}

pub(super) fn uniform(generator: &Random, a: f64, b: f64) -> f64 {
    a + (b - a) * random(generator)
}

pub(super) fn triangular(generator: &Random, low: Option<f64>, high: Option<f64>, OrNone(mode): OrNone<f64>) -> f64 {
    let (low, high, u) = (low.unwrap_or(0.0), high.unwrap_or(1.0), random(generator));
    if high == low {
        return low;
    }
    let c = mode.map_or(0.5, |mode| (mode - low) / (high - low));
    if u > c { high + (low - high) * ((1.0 - u) * (1.0 - c)).sqrt() } else { low + (high - low) * (u * c).sqrt() }
}

pub(super) fn gauss(generator: &Random, mu: Option<f64>, sigma: Option<f64>) -> f64 {
    let z = generator.swap_spare_gauss(None).unwrap_or_else(|| {
        let angle = random(generator) * TAU;
        let radius = (2.0 * exponential(generator)).sqrt();
        generator.swap_spare_gauss(Some(angle.sin() * radius));
        angle.cos() * radius
    });
    mu.unwrap_or(0.0) + z * sigma.unwrap_or(1.0)
}

/// Kinderman and Monahan's ratio of uniforms.
pub(super) fn normalvariate(generator: &Random, mu: Option<f64>, sigma: Option<f64>) -> f64 {
    let scale = 4.0 * (-0.5f64).exp() / 2f64.sqrt();
    loop {
        let (u1, u2) = (random(generator), 1.0 - random(generator));
        let z = scale * (u1 - 0.5) / u2;
        if z * z / 4.0 <= -u2.ln() {
            return mu.unwrap_or(0.0) + z * sigma.unwrap_or(1.0);
        }
    }
}

pub(super) fn lognormvariate(generator: &Random, mu: f64, sigma: f64) -> Result<f64> {
    let exponent = normalvariate(generator, Some(mu), Some(sigma));
    let result = exponent.exp();
    if result.is_infinite() && exponent.is_finite() { Err(Error::overflow("math range error")) } else { Ok(result) }
}

pub(super) fn expovariate(generator: &Random, lambd: Option<f64>) -> Result<f64> {
    divide(exponential(generator), lambd.unwrap_or(1.0))
}

pub(super) fn paretovariate(generator: &Random, alpha: f64) -> Result<f64> {
    Ok((1.0 - random(generator)).powf(divide(-1.0, alpha)?))
}

pub(super) fn weibullvariate(generator: &Random, alpha: f64, beta: f64) -> Result<f64> {
    Ok(alpha * exponential(generator).powf(divide(1.0, beta)?))
}

pub(super) fn vonmisesvariate(generator: &Random, mu: f64, kappa: f64) -> f64 {
    if kappa <= 1e-6 {
        return TAU * random(generator);
    }
    let s = 0.5 / kappa;
    let r = s + (1.0 + s * s).sqrt();
    let z = loop {
        let z = (PI * random(generator)).cos();
        let (d, u) = (z / (r + z), random(generator));
        if u < 1.0 - d * d || u <= (1.0 - d) * d.exp() {
            break z;
        }
    };
    let q = 1.0 / r;
    let angle = ((q + z) / (1.0 + q * z)).acos();
    (if random(generator) > 0.5 { mu + angle } else { mu - angle }).rem_euclid(TAU)
}

pub(super) fn gammavariate(generator: &Random, alpha: f64, beta: f64) -> Result<f64> {
    if alpha <= 0.0 || beta <= 0.0 {
        return Err(Error::value("gammavariate: alpha and beta must be > 0.0"));
    }
    let sampler = if alpha > 1.0 { gamma_above_one } else { gamma_below_one };
    Ok(beta * if alpha == 1.0 { exponential(generator) } else { sampler(generator, alpha) })
}

/// Cheng's method.
fn gamma_above_one(generator: &Random, alpha: f64) -> f64 {
    let root = (2.0 * alpha - 1.0).sqrt();
    loop {
        let u1 = random(generator);
        if !(1e-7 < u1 && u1 < 0.999_999_9) {
            continue;
        }
        let u2 = 1.0 - random(generator);
        let v = (u1 / (1.0 - u1)).ln() / root;
        let (x, z) = (alpha * v.exp(), u1 * u1 * u2);
        let r = (alpha - 4f64.ln()) + (alpha + root) * v - x;
        if r + (1.0 + 4.5f64.ln()) - 4.5 * z >= 0.0 || r >= z.ln() {
            return x;
        }
    }
}

/// Kennedy and Gentle's algorithm GS.
fn gamma_below_one(generator: &Random, alpha: f64) -> f64 {
    let b = (E + alpha) / E;
    loop {
        let p = b * random(generator);
        let x = if p <= 1.0 { p.powf(1.0 / alpha) } else { -((b - p) / alpha).ln() };
        if random(generator) <= if p > 1.0 { x.powf(alpha - 1.0) } else { (-x).exp() } {
            return x;
        }
    }
}

pub(super) fn betavariate(generator: &Random, alpha: f64, beta: f64) -> Result<f64> {
    let y = gammavariate(generator, alpha, 1.0)?;
    Ok(if y == 0.0 { 0.0 } else { y / (y + gammavariate(generator, beta, 1.0)?) })
}

pub(super) fn binomialvariate(generator: &Random, n: Option<i64>, p: Option<f64>) -> Result<i64> {
    let (n, p) = (n.unwrap_or(1), p.unwrap_or(0.5));
    if n < 0 {
        return Err(Error::value("n must be non-negative"));
    }
    if !(0.0..=1.0).contains(&p) {
        return Err(Error::value("p must be in the range 0.0 <= p <= 1.0"));
    }
    Ok(match n {
        _ if p == 0.0 => 0,
        _ if p == 1.0 => n,
        1 => i64::from(random(generator) < p),
        _ if 1.0 - p == 1.0 && n as f64 * p < 10.0 => 0,
        _ if p > 0.5 => n - binomialvariate(generator, Some(n), Some(1.0 - p))?,
        _ if n as f64 * p < 10.0 => binomial_by_gaps(generator, n as f64, p),
        _ => binomial_by_rejection(generator, n as f64, p),
    })
}

/// Devroye's geometric method.
fn binomial_by_gaps(generator: &Random, n: f64, p: f64) -> i64 {
    let (c, mut trials, mut successes) = ((1.0 - p).log2(), 0.0, 0);
    loop {
        trials += (random(generator).log2() / c).floor() + 1.0;
        if trials > n {
            return successes;
        }
        successes += 1;
    }
}

/// Hörmann's transformed rejection with squeeze.
fn binomial_by_rejection(generator: &Random, n: f64, p: f64) -> i64 {
    let deviation = (n * p * (1.0 - p)).sqrt();
    let b = 1.15 + 2.53 * deviation;
    let a = -0.0873 + 0.0248 * b + 0.01 * p;
    let (alpha, mode) = ((2.83 + 5.1 / b) * deviation, ((n + 1.0) * p).floor());
    let h = libm::lgamma(mode + 1.0) + libm::lgamma(n - mode + 1.0);
    loop {
        let u = random(generator) - 0.5;
        let margin = 0.5 - u.abs();
        let k = ((2.0 * a / margin + b) * u + (n * p + 0.5)).floor();
        if !(0.0..=n).contains(&k) {
            continue;
        }
        let v = random(generator);
        let bound = || h - libm::lgamma(k + 1.0) - libm::lgamma(n - k + 1.0) + (k - mode) * (p / (1.0 - p)).ln();
        if (margin >= 0.07 && v <= 0.92 - 4.2 / b) || (v * (alpha / (a / (margin * margin) + b))).ln() <= bound() {
            return k as i64;
        }
    }
}

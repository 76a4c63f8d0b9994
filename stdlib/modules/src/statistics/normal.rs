//! `NormalDist`: a normal distribution, by its mean and standard deviation.

use std::f64::consts::{SQRT_2, TAU};

use catnipc_abi::operator::{BinaryOp, UnaryOp};
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::protocol::{hash, iter, text};
use catnipc_runtime::types::number::{self, Real};
use catnipc_runtime::{
    Builtin, Error, Items, Name, Object, OrNone, Result, TextBuf, Trace, Value, builtins, serialize_fields,
};

use super::{averages, exact, refusal};

pub(super) static TYPE: TypeObject =
    TypeObject::new("statistics.NormalDist", constructor!(new as "NormalDist"(; mu, sigma) [pure]), |value| {
        value.downcast::<NormalDist>().is_some()
    })
    .with_statics(builtins![from_samples(; data) [pure]]);

#[derive(Clone, Copy, PartialEq, Trace)]
struct NormalDist {
    mu: f64,
    sigma: f64,
}

fn new(mu: Option<f64>, sigma: Option<f64>) -> Result<Value> {
    let (mu, sigma) = (mu.unwrap_or(0.0), sigma.unwrap_or(1.0));
    if sigma < 0.0 { Err(refusal("sigma must be non-negative")) } else { Ok(Value::object(NormalDist { mu, sigma })) }
}

fn from_samples(data: &Value) -> Result<Value> {
    let data = iter::to_tuple(data)?;
    let sigma = number::to_f64(&exact::stdev(&data, OrNone(None))?)?;
    new(Some(number::to_f64(&exact::mean(&data)?)?), Some(sigma))
}

impl NormalDist {
    /// The distance of `x` from the mean, for a method that divides by `sigma`.
    fn offset(&self, x: f64, method: &str) -> Result<f64> {
        if self.sigma == 0.0 {
            Err(refusal(format!("{method}() not defined when sigma is zero")))
        } else {
            Ok(x - self.mu)
        }
    }
}

fn pdf(this: &NormalDist, x: f64) -> Result<f64> {
    let (offset, variance) = (this.offset(x, "pdf")?, this.sigma * this.sigma);
    Ok((offset * offset / (-2.0 * variance)).exp() / (TAU * variance).sqrt())
}

fn cdf(this: &NormalDist, x: f64) -> Result<f64> {
    Ok(0.5 * (1.0 + libm::erf(this.offset(x, "cdf")? / (this.sigma * SQRT_2))))
}

fn zscore(this: &NormalDist, x: f64) -> Result<f64> {
    Ok(this.offset(x, "zscore")? / this.sigma)
}

/// The numerators and denominators of Wichura's approximations (algorithm AS 241), from the highest power down.
#[rustfmt::skip]
const APPROXIMATIONS: [[[f64; 8]; 2]; 3] = [
    [
        [2509.0809287301227, 33430.57558358813, 67265.7709270087, 45921.95393154987,
         13731.69376550946, 1971.5909503065513, 133.14166789178438, 3.3871328727963665],
        [5226.495278852854, 28729.085735721943, 39307.89580009271, 21213.794301586597,
         5394.196021424751, 687.1870074920579, 42.31333070160091, 1.0],
    ],
    [
        [0.0007745450142783414, 0.022723844989269184, 0.2417807251774506, 1.2704582524523684,
         3.6478483247632045, 5.769497221460691, 4.630337846156546, 1.4234371107496835],
        [1.0507500716444169e-09, 0.0005475938084995345, 0.015198666563616457, 0.14810397642748008,
         0.6897673349851, 1.6763848301838038, 2.053191626637759, 1.0],
    ],
    [
        [2.0103343992922881e-07, 2.7115555687434876e-05, 0.0012426609473880784, 0.026532189526576124,
         0.29656057182850487, 1.7848265399172913, 5.463784911164114, 6.657904643501103],
        [2.0442631033899397e-15, 1.421511758316446e-07, 1.8463183175100548e-05, 0.0007868691311456133,
         0.014875361290850615, 0.1369298809227358, 0.599832206555888, 1.0],
    ],
];

fn inv_cdf(this: &NormalDist, p: f64) -> Result<f64> {
    if p <= 0.0 || p >= 1.0 {
        return Err(refusal("p must be in the range 0.0 < p < 1.0"));
    }
    let (q, tail) = (p - 0.5, (-p.min(1.0 - p).ln()).sqrt());
    let (region, r, factor) = match tail {
        _ if q.abs() <= 0.425 => (0, 0.180625 - q * q, q),
        ..=5.0 => (1, tail - 1.6, q.signum()),
        _ => (2, tail - 5.0, q.signum()),
    };
    let [numerator, denominator] =
        APPROXIMATIONS[region].map(|terms| terms.iter().fold(0.0, |sum, term| sum * r + term));
    Ok(this.mu + numerator * factor / denominator * this.sigma)
}

fn quantiles(this: &NormalDist, n: Option<i64>) -> Result<Items> {
    let n = n.unwrap_or(4);
    averages::cuts(n)?.map(|i| inv_cdf(this, i as f64 / n as f64)).collect::<Result<_>>().map(Items::Floats)
}

/// A distribution, or a number as one with no spread.
fn operand(value: &Value) -> Option<NormalDist> {
    value.downcast().copied().or_else(|| Some(NormalDist { mu: Real::of(value)?.to_f64().ok()?, sigma: 0.0 }))
}

pub(super) static METHODS: &[Builtin] = builtins![
    pdf(this; x) [pure],
    cdf(this; x) [pure],
    inv_cdf(this; p) [pure],
    zscore(this; x) [pure],
    quantiles(this; n) [pure],
];

impl Object for NormalDist {
    fn type_name(&self) -> &str {
        "NormalDist"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let (mu, sigma) = (text::repr(&self.mu.into())?, text::repr(&self.sigma.into())?);
        out.extend(["NormalDist(mu=", &mu, ", sigma=", &sigma, ")"]);
        Ok(())
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(hash::of_items(&[self.mu.into(), self.sigma.into()]))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        other.downcast::<NormalDist>().map(|other| Ok(self == other))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        let (a, b) = (operand(left)?, operand(right)?);
        let (mu, sigma) = match op {
            BinaryOp::Add => (a.mu + b.mu, a.sigma.hypot(b.sigma)),
            BinaryOp::Sub => (a.mu - b.mu, a.sigma.hypot(b.sigma)),
            BinaryOp::Mul if Real::of(left).is_some() => (a.mu * b.mu, b.sigma * a.mu.abs()),
            _ if Real::of(right).is_none() => return None,
            BinaryOp::Mul => (a.mu * b.mu, a.sigma * b.mu.abs()),
            BinaryOp::Div if b.mu == 0.0 => return Some(Err(Error::zero_division("float division by zero"))),
            BinaryOp::Div => (a.mu / b.mu, a.sigma / b.mu.abs()),
            _ => return None,
        };
        Some(new(Some(mu), Some(sigma)))
    }

    fn unary(&self, op: UnaryOp) -> Option<Result<Value>> {
        let mu = if op == UnaryOp::Neg { -self.mu } else { self.mu };
        matches!(op, UnaryOp::Neg | UnaryOp::Pos).then(|| new(Some(mu), Some(self.sigma)))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        match name.text() {
            "mean" | "median" | "mode" => Some(Ok(self.mu.into())),
            "stdev" => Some(Ok(self.sigma.into())),
            "variance" => Some(Ok((self.sigma * self.sigma).into())),
            _ => None,
        }
    }

    serialize_fields!(mu, sigma);
}

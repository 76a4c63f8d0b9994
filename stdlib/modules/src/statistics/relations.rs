//! The relations between two series.

use catnipc_builtins::named_tuple;
use catnipc_runtime::protocol::text;
use catnipc_runtime::{Error, Result, Value};

use super::averages::{dot, floats, sum_of};
use super::refusal;

fn series(subject: &str, x: &Value, y: &Value) -> Result<(Vec<f64>, Vec<f64>)> {
    let (x, y) = (floats(x)?, floats(y)?);
    if x.len() != y.len() {
        return Err(refusal(format!("{subject} requires that both inputs have same number of data points")));
    }
    if x.len() < 2 { Err(refusal(format!("{subject} requires at least two data points"))) } else { Ok((x, y)) }
}

/// Subtracts the mean from each item, and returns it.
fn centre(series: &mut [f64]) -> Result<f64> {
    let mean = sum_of(series)? / series.len() as f64;
    series.iter_mut().for_each(|x| *x -= mean);
    Ok(mean)
}

/// The rank of each item. Ties share the mean of theirs.
fn ranks(series: &[f64]) -> Vec<f64> {
    let mut sorted = series.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let rank = |&x: &f64| sorted.partition_point(|&other| other < x) + sorted.partition_point(|&other| other <= x);
    series.iter().map(|x| rank(x) as f64 / 2.0).collect()
}

pub(super) fn covariance(x: &Value, y: &Value) -> Result<f64> {
    let (mut x, mut y) = series("covariance", x, y)?;
    centre(&mut x).and(centre(&mut y))?;
    Ok(dot(&x, &y)? / (x.len() - 1) as f64)
}

pub(super) fn correlation(x: &Value, y: &Value, method: Option<&str>) -> Result<f64> {
    let (x, y) = series("correlation", x, y)?;
    let (mut x, mut y) = match method.unwrap_or("linear") {
        "linear" => (x, y),
        "ranked" => (ranks(&x), ranks(&y)),
        other => return Err(Error::value(format!("Unknown method: {}", text::repr(&other.into())?))),
    };
    centre(&mut x).and(centre(&mut y))?;
    match root_of_product(dot(&x, &x)?, dot(&y, &y)?)? {
        0.0 => Err(refusal("at least one of the inputs is constant")),
        scale => Ok(dot(&x, &y)? / scale),
    }
}

/// With one step of correction, so that a perfect correlation is exactly one.
fn root_of_product(a: f64, b: f64) -> Result<f64> {
    let root = (a * b).sqrt();
    if root.is_normal() { Ok(root + dot(&[a, root], &[b, -root])? / (2.0 * root)) } else { Ok(a.sqrt() * b.sqrt()) }
}

pub(super) fn linear_regression(x: &Value, y: &Value, proportional: Option<bool>) -> Result<Value> {
    let (mut x, mut y) = series("linear regression", x, y)?;
    let means = if proportional == Some(true) { None } else { Some((centre(&mut x)?, centre(&mut y)?)) };
    let slope = match dot(&x, &x)? {
        0.0 => return Err(refusal("x is constant")),
        squares => dot(&x, &y)? / squares,
    };
    let intercept = means.map_or(0.0, |(x, y)| y - slope * x);
    Ok(named_tuple::record("LinearRegression", [("slope", slope.into()), ("intercept", intercept.into())]))
}

//! The other means, and the measures that come from sorting or counting the data.

use catnipc_abi::operator::BinaryOp::{Add, Div, Mul};
use catnipc_builtins::sorting;
use catnipc_runtime::protocol::{arith, compare, iter, text};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::number;
use catnipc_runtime::{Error, Items, List, OrNone, Result, Value};

use super::exact::Sums;
use super::refusal;
use crate::math::sums::{fsum, sumprod};

pub(super) fn floats(data: &Value) -> Result<Vec<f64>> {
    iter::collect(data)?.iter().map(number::to_f64).collect()
}

pub(super) fn sum_of(terms: &[f64]) -> Result<f64> {
    fsum(&Items::Floats(terms.to_vec()).into())
}

pub(super) fn dot(left: &[f64], right: &[f64]) -> Result<f64> {
    number::to_f64(&sumprod(&Items::Floats(left.to_vec()).into(), &Items::Floats(right.to_vec()).into())?)
}

pub(super) fn fmean(data: &Value, OrNone(weights): OrNone<&Value>) -> Result<f64> {
    let data = floats(data)?;
    match weights.map(floats).transpose()? {
        None if data.is_empty() => Err(refusal("fmean requires at least one data point")),
        None => Ok(sum_of(&data)? / data.len() as f64),
        Some(weights) if weights.len() != data.len() => Err(refusal("data and weights must be the same length")),
        Some(weights) => match sum_of(&weights)? {
            0.0 => Err(refusal("sum of weights must be non-zero")),
            total => Ok(dot(&data, &weights)? / total),
        },
    }
}

pub(super) fn geometric_mean(data: &Value) -> Result<f64> {
    let data = floats(data)?;
    if data.is_empty() || data.iter().any(|&x| x < 0.0) {
        return Err(refusal(if data.is_empty() {
            "Must have a non-empty dataset"
        } else {
            "No negative inputs allowed"
        }));
    }
    let total = sum_of(&data.iter().filter(|&&x| x != 0.0).map(|x| x.ln()).collect::<Vec<_>>())?;
    // Multiplying leaves a NaN, and makes one of an infinity.
    Ok(if data.contains(&0.0) { 0.0 * total.abs() } else { (total / data.len() as f64).exp() })
}

pub(super) fn harmonic_mean(data: &Value, OrNone(weights): OrNone<&Value>) -> Result<Value> {
    let data = iter::collect(data)?;
    let is_weighted = weights.is_some();
    let weights = weights.map_or_else(|| Ok(vec![1.into(); data.len()]), iter::collect)?;
    if data.is_empty() {
        return Err(refusal("harmonic_mean requires at least one data point"));
    }
    if weights.len() != data.len() {
        return Err(refusal("Number of weights does not match data size"));
    }
    for x in weights.iter().chain(&data) {
        if sorting::less(x, &0.into())? {
            return Err(refusal("harmonic mean does not support negative values"));
        }
    }
    if let ([only], false) = (&data[..], is_weighted) {
        return Ok(only.clone());
    }
    let mut terms = Vec::new();
    for (weight, x) in weights.iter().zip(&data) {
        if !compare::truth(weight)? {
            continue;
        }
        if !compare::truth(x)? {
            return Ok(0.into());
        }
        terms.push(arith::binary(Div, weight, x)?);
    }
    let mean = Sums::of(&terms.into(), Ok)?.dividing(&Sums::of(&weights.into(), Ok)?);
    mean.unwrap_or_else(|| Err(refusal("Weighted sum must be positive")))
}

/// The data in order, or the error `if_empty`.
fn sorted(data: &Value, if_empty: &str) -> Result<Vec<Value>> {
    let mut items = iter::collect_items(data)?;
    sorting::sort(&mut items, None, false)?;
    if items.is_empty() { Err(refusal(if_empty)) } else { Ok(items.into_values()) }
}

const NO_MEDIAN: &str = "no median for empty data";

pub(super) fn median(data: &Value) -> Result<Value> {
    let data = sorted(data, NO_MEDIAN)?;
    let middle = data.len() / 2;
    if data.len() % 2 == 1 {
        return Ok(data[middle].clone());
    }
    arith::binary(Div, &arith::binary(Add, &data[middle - 1], &data[middle])?, &2.into())
}

pub(super) fn median_low(data: &Value) -> Result<Value> {
    sorted(data, NO_MEDIAN).map(|data| data[(data.len() - 1) / 2].clone())
}

pub(super) fn median_high(data: &Value) -> Result<Value> {
    sorted(data, NO_MEDIAN).map(|data| data[data.len() / 2].clone())
}

pub(super) fn median_grouped(data: &Value, interval: Option<f64>) -> Result<f64> {
    let data = floats(&sorted(data, NO_MEDIAN)?.into())?;
    let (middle, interval) = (data[data.len() / 2], interval.unwrap_or(1.0));
    let (below, up_to) = (data.partition_point(|&x| x < middle) as f64, data.partition_point(|&x| x <= middle) as f64);
    Ok(middle - interval / 2.0 + interval * (data.len() as f64 / 2.0 - below) / (up_to - below))
}

pub(super) fn multimode(data: &Value) -> Result<Items> {
    let counts = Dict::default();
    iter::for_each(data, |item| counts.add_to_count(&item, 1).map(drop))?;
    let most = counts.iter().map(|(_, count)| count.as_int()).max();
    Ok(counts.iter().filter(|(_, count)| Some(count.as_int()) == most).map(|(item, _)| item).collect())
}

pub(super) fn mode(data: &Value) -> Result<Value> {
    multimode(data)?.into_values().into_iter().next().ok_or_else(|| refusal("no mode for empty data"))
}

/// The numbers of the cuts that make `n` parts.
pub(super) fn cuts(n: i64) -> Result<std::ops::Range<i64>> {
    catnipc_runtime::core::heap::check_size(n.max(0) as usize, size_of::<Value>()).map(|()| 1..n)
}

pub(super) fn quantiles(data: &Value, n: Option<i64>, method: Option<&str>) -> Result<Value> {
    let n = Some(n.unwrap_or(4)).filter(|&n| n >= 1).ok_or_else(|| refusal("n must be at least 1"))?;
    let data = sorted(data, "must have at least one data point")?;
    if let [only] = &data[..] {
        return Ok(List::of(cuts(n)?.map(|_| only.clone())));
    }
    let is_inclusive = match method.unwrap_or("exclusive") {
        "inclusive" => true,
        "exclusive" => false,
        other => return Err(Error::value(format!("Unknown method: {}", text::repr(&other.into())?))),
    };
    let (len, parts) = (data.len() as i128, i128::from(n));
    let cut = |i: i64| {
        // Where the cut falls among the items, in `n`ths of a position.
        let place = if is_inclusive { i128::from(i) * (len - 1) } else { i128::from(i) * (len + 1) - parts };
        let below = (place / parts).clamp(0, len - 2);
        let beyond = place - below * parts;
        let weigh = |at: i128, weight: i128| arith::binary(Mul, &data[at as usize], &weight.into());
        let blend = arith::binary(Add, &weigh(below, parts - beyond)?, &weigh(below + 1, beyond)?)?;
        arith::binary(Div, &blend, &n.into())
    };
    cuts(n)?.map(cut).collect::<Result<Items>>().map(Value::from)
}

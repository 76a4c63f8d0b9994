//! `statistics`: averages, spreads and relations of numeric data.

mod averages;
mod exact;
mod normal;
mod relations;

use averages::*;
use catnipc_runtime::core::error::{ExceptionClass, VALUE_ERROR};
use catnipc_runtime::{Error, TextBuf, builtins, library_module, members};
use exact::{mean, pstdev, pvariance, stdev, variance};
use relations::*;

library_module! {
    statistics,
    functions: builtins![
        mean(; data) [pure],
        fmean(; data, weights) [pure],
        geometric_mean(; data) [pure],
        harmonic_mean(; data, weights) [pure],
        median(; data) [pure],
        median_low(; data) [pure],
        median_high(; data) [pure],
        median_grouped(; data, interval) [pure],
        mode(; data) [pure],
        multimode(; data) [pure],
        quantiles(; data; n, method) [pure],
        pvariance(; data, mu) [pure],
        pstdev(; data, mu) [pure],
        variance(; data, xbar) [pure],
        stdev(; data, xbar) [pure],
        covariance(x, y) [pure],
        correlation(x, y; ; method) [pure],
        linear_regression(x, y; ; proportional) [pure],
    ],
    values: members![
        "NormalDist": type normal::TYPE,
        "StatisticsError": class STATISTICS_ERROR,
    ],
    methods: &[("NormalDist", normal::METHODS)],
}

static STATISTICS_ERROR: ExceptionClass = ExceptionClass { name: "StatisticsError", parent: Some(&VALUE_ERROR) };

#[cold]
fn refusal(message: impl Into<TextBuf>) -> Error {
    Error::new(&STATISTICS_ERROR, message)
}

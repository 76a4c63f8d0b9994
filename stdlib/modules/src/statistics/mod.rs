//! `statistics`: averages, spreads and relations of numeric data.

mod averages;
mod exact;
mod normal;
mod relations;

use averages::*;
use catnipc_runtime::core::error::{ExceptionClass, VALUE_ERROR};
use catnipc_runtime::types::exception;
use catnipc_runtime::{Error, builtins, library_module};
use exact::{mean, pstdev, pvariance, stdev, variance};
use relations::*;

library_module! {
    statistics,
    functions: builtins![
        mean(; data), fmean(; data, weights), geometric_mean(; data), harmonic_mean(; data, weights), median(; data),
        median_low(; data), median_high(; data), median_grouped(; data, interval), mode(; data), multimode(; data),
        quantiles(; data; n, method), pvariance(; data, mu), pstdev(; data, mu), variance(; data, xbar),
        stdev(; data, xbar), covariance(x, y), correlation(x, y; ; method), linear_regression(x, y; ; proportional),
    ],
    values: || vec![("NormalDist", normal::TYPE.value()), ("StatisticsError", exception::class_value(&STATISTICS_ERROR))],
}

static STATISTICS_ERROR: ExceptionClass = ExceptionClass { name: "StatisticsError", parent: Some(&VALUE_ERROR) };

#[cold]
fn refusal(message: impl Into<String>) -> Error {
    Error::new(&STATISTICS_ERROR, message)
}

//! `statistics`: averages, spreads and relations of numeric data.

mod averages;
mod exact;
mod normal;
mod relations;

use averages::*;
use catnipc_runtime::core::delegation;
use catnipc_runtime::core::error::{ExceptionClass, VALUE_ERROR};
use catnipc_runtime::core::library::Yielded;
use catnipc_runtime::protocol::iter;
use catnipc_runtime::{Args, Builtin, Error, Result, TextBuf, Value, builtins, library_module, members};
use exact::{mean, pstdev, pvariance, stdev, variance};
use relations::*;

/// A table as `builtins!` makes it, whose rows go through [`with_own_numbers`].
macro_rules! statistics_builtins {
    ($($function:ident $parameters:tt $declarations:tt,)*) => {
        &[$(const {
            const OWN: &[Builtin] = builtins![$function $parameters $declarations];
            OWN[0].with_call(|args| with_own_numbers(&OWN[0], args))
        }),*]
    };
}

library_module! {
    statistics,
    functions: statistics_builtins![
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
    yields_to_python: Yielded::Members(&["NormalDist"]),
    methods: &[("NormalDist", normal::METHODS)],
}

static STATISTICS_ERROR: ExceptionClass = ExceptionClass { name: "StatisticsError", parent: Some(&VALUE_ERROR) };

/// Calls `function`, unless there is an object of Python's among its data. The result has the type of the data, so only
/// Python can then give it.
fn with_own_numbers(function: &Builtin, args: Args) -> Result<Value> {
    if !delegation::meets_python() {
        return (function.call)(args);
    }
    let (mut values, mut own) = (Vec::new(), Ok(()));
    for value in args.positional.iter().chain(args.keywords.values) {
        // An iterator is read only once, whichever side takes the call.
        let is_iterator = value.as_object().is_some_and(|object| object.is_iterator());
        let value = if is_iterator { iter::collect(value)?.into() } else { value.clone() };
        own = own.and_then(|()| delegation::decline_foreign(&value));
        if own.is_ok() && iter::is_iterable(&value) {
            own = iter::for_each(&value, |item| delegation::decline_foreign(&item));
        }
        values.push(value);
    }
    let args = Args::with_keywords(&values, args.keywords.names);
    let outcome = own.and_then(|()| (function.call)(args));
    outcome.or_else(|error| delegation::recover_as("statistics", function.name, args, error))
}

#[cold]
fn refusal(message: impl Into<TextBuf>) -> Error {
    Error::new(&STATISTICS_ERROR, message)
}

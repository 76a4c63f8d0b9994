//! `fold`, `reduce` and `concat`.

use catnipc_abi::operator::BinaryOp;
use catnipc_runtime::protocol::{arith, call, iter};
use catnipc_runtime::{Args, Builtin, Error, Rest, Result, Tuple, Value, builtins};

pub(super) static FUNCTIONS: &[Builtin] = builtins![
    fold(; iterable, init, f) [calls(f), flow(Flow::Fold), intrinsic(Intrinsic::Fold)],
    reduce(arguments) [calls(arguments), flow(Flow::Reduce), intrinsic(Intrinsic::Reduce)],
    concat(; iterable) [monoid],
];

/// Combines the items from the left, starting from `first` or else from the first of them.
#[inline]
pub fn accumulate(
    iterable: &Value,
    first: Option<Value>,
    combine: impl Fn(Value, Value) -> Result<Value>,
) -> Result<Option<Value>> {
    let mut total = first;
    iter::for_each(iterable, |item| {
        total = Some(match total.take() {
            Some(total) => combine(total, item)?,
            None => item,
        });
        Ok(())
    })?;
    Ok(total)
}

fn fold(iterable: &Value, init: Value, function: &Value) -> Result<Option<Value>> {
    accumulate(iterable, Some(init), |total, item| call::callback(function, &[total, item]))
}

fn is_monoid(function: &Value) -> bool {
    function.downcast::<&Builtin>().is_some_and(|builtin| builtin.is_monoid)
}

fn reduce(arguments: Rest) -> Result<Value> {
    match arguments.0 {
        [] | [_] => Err(Error::type_error("reduce() takes at least 2 arguments")),
        [iterable, function] if !is_monoid(function) => {
            accumulate(iterable, None, |total, item| call::callback(function, &[total, item]))?
                .ok_or_else(|| Error::value("reduce() of empty sequence with no initial value"))
        }
        [iterable, monoids @ ..] if monoids.iter().all(is_monoid) => {
            let items = [iter::collect_items(iterable)?.into()];
            let apply = |monoid| call::call(monoid, Args::new(&items));
            match monoids {
                [only] => apply(only),
                _ => monoids.iter().map(apply).collect::<Result<_>>().map(Tuple::from_vec),
            }
        }
        _ => Err(Error::type_error("reduce() with several functions requires them all to be named monoids")),
    }
}

fn concat(iterable: &Value) -> Result<Value> {
    accumulate(iterable, None, |total, item| arith::binary_in_place(BinaryOp::Add, total, &item))?
        .ok_or_else(|| Error::value("concat() of empty sequence"))
}

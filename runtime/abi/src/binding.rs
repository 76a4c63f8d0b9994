//! Which argument of a call fills which parameter.

use crate::Name;
use crate::metadata::FunctionInfo;

/// Where a parameter's value comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// The argument at this place among all those of the call, keywords last.
    Argument(usize),
    /// A new list of the positional arguments from this one on.
    Surplus(usize),
    /// Nothing: it is unset, so that the callee takes its default.
    Default,
    /// Nothing, and there is no default: it is `None`.
    Missing,
}

/// How a call with `positional` arguments and then `keywords` fills each parameter of a function.
/// The compiler follows the same plan when it knows the callee.
pub fn binding_plan<'a>(
    function: &'a FunctionInfo,
    positional: usize,
    keywords: &'a [Name],
) -> impl Iterator<Item = Source> + 'a {
    function.params.iter().enumerate().map(move |(at, name)| {
        // Of two parameters with one name, the name means the first.
        match keywords.iter().rposition(|keyword| keyword == name).filter(|_| !function.params[..at].contains(name)) {
            Some(keyword) => Source::Argument(positional + keyword),
            None if function.variadic && at + 1 == function.params.len() => Source::Surplus(at.min(positional)),
            None if at < positional => Source::Argument(at),
            None if function.has_default[at] => Source::Default,
            None => Source::Missing,
        }
    })
}

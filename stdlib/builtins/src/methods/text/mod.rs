//! The methods that strings, bytes and byte arrays share. They work on bytes, by way of [`Text`].

mod case;
mod classes;
mod padding;
mod receiver;
mod search;
mod split;

use case::{capitalize, islower, istitle, isupper, lower, swapcase, title, upper};
use catnipc_runtime::protocol::iter;
use catnipc_runtime::{Builtin, Error, Result, Value};
pub(super) use classes::{is_decimal, is_numeric};
use classes::{isalnum, isalpha, isascii, isdigit, isspace};
use padding::{center, expandtabs, ljust, lstrip, rjust, rstrip, strip, zfill};
pub(super) use receiver::Text;
use search::{count, endswith, find, index, removeprefix, removesuffix, replace, rfind, rindex, startswith};
use split::{partition, rpartition, rsplit, split, splitlines};

pub(super) const SHARED: &[Builtin] = crate::container_methods![indexed:
    split(text; sep, maxsplit),
    lower(text),
    upper(text),
    strip(text, chars),
    replace(text, old, new; count),
    find(text, sub, start, end),
    startswith(text, prefix, start, end),
    endswith(text, suffix, start, end),
    count(text, sub, start, end),
    capitalize(text),
    center(text, width, fillchar),
    expandtabs(text; tabsize),
    index(text, sub, start, end),
    isalnum(text),
    isalpha(text),
    isascii(text),
    isdigit(text),
    islower(text),
    isspace(text),
    istitle(text),
    isupper(text),
    ljust(text, width, fillchar),
    lstrip(text, chars),
    partition(text, sep),
    removeprefix(text, prefix),
    removesuffix(text, suffix),
    rfind(text, sub, start, end),
    rindex(text, sub, start, end),
    rjust(text, width, fillchar),
    rpartition(text, sep),
    rsplit(text; sep, maxsplit),
    rstrip(text, chars),
    splitlines(text; keepends),
    swapcase(text),
    title(text),
    zfill(text, width),
];

/// The items of the argument of `join`.
pub(super) fn items_to_join(iterable: &Value) -> Result<Vec<Value>> {
    if iter::is_iterable(iterable) {
        iter::collect(iterable)
    } else {
        Err(Error::type_error("can only join an iterable"))
    }
}

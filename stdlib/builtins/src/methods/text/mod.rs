//! The methods that strings, bytes and byte arrays share. They work on bytes, by way of [`Units`].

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
pub(super) use receiver::Units;
use search::{count, endswith, find, index, removeprefix, removesuffix, replace, rfind, rindex, startswith};
use split::{partition, rpartition, rsplit, split, splitlines};

pub(super) const SHARED: &[Builtin] = crate::container_methods![indexed:
    split(text; sep, maxsplit) [keeps_nothing, makes_iterable, flow(Flow::Texts(Type::LIST))],
    lower(text) [flow(Flow::Text), intrinsic(Intrinsic::ChangeCase(b'A'))],
    upper(text) [flow(Flow::Text), intrinsic(Intrinsic::ChangeCase(b'a'))],
    strip(text, chars) [flow(Flow::Text)],
    replace(text, old, new; count) [flow(Flow::Text)],
    find(text, sub, start, end) [usually(Type::INT)],
    startswith(text, prefix, start, end) [intrinsic(Intrinsic::StartsWith)],
    endswith(text, suffix, start, end) [intrinsic(Intrinsic::EndsWith)],
    count(text, sub, start, end) [usually(Type::INT)],
    capitalize(text) [flow(Flow::Text)],
    center(text, width, fillchar) [flow(Flow::Text)],
    expandtabs(text; tabsize) [flow(Flow::Text)],
    index(text, sub, start, end) [usually(Type::INT)],
    isalnum(text) [intrinsic(Intrinsic::TestCharacter)],
    isalpha(text) [intrinsic(Intrinsic::TestCharacter)],
    isascii(text) [intrinsic(Intrinsic::TestCharacter)],
    isdigit(text) [intrinsic(Intrinsic::TestCharacter)],
    islower(text) [intrinsic(Intrinsic::TestCharacter)],
    isspace(text) [intrinsic(Intrinsic::TestCharacter)],
    istitle(text) [intrinsic(Intrinsic::TestCharacter)],
    isupper(text) [intrinsic(Intrinsic::TestCharacter)],
    ljust(text, width, fillchar) [flow(Flow::Text)],
    lstrip(text, chars) [flow(Flow::Text)],
    partition(text, sep) [flow(Flow::Texts(Type::TUPLE))],
    removeprefix(text, prefix) [flow(Flow::Text)],
    removesuffix(text, suffix) [flow(Flow::Text)],
    rfind(text, sub, start, end) [usually(Type::INT)],
    rindex(text, sub, start, end) [usually(Type::INT)],
    rjust(text, width, fillchar) [flow(Flow::Text)],
    rpartition(text, sep) [flow(Flow::Texts(Type::TUPLE))],
    rsplit(text; sep, maxsplit) [keeps_nothing, flow(Flow::Texts(Type::LIST))],
    rstrip(text, chars) [flow(Flow::Text)],
    splitlines(text; keepends) [keeps_nothing, flow(Flow::Texts(Type::LIST))],
    swapcase(text) [flow(Flow::Text)],
    title(text) [flow(Flow::Text)],
    zfill(text, width) [flow(Flow::Text)],
];

/// The items of the argument of `join`.
pub(super) fn items_to_join(iterable: &Value) -> Result<Vec<Value>> {
    if iter::is_iterable(iterable) {
        iter::collect(iterable)
    } else {
        Err(Error::type_error("can only join an iterable"))
    }
}

//! [`Flow`]: how a builtin's result and stores usually follow from its arguments.

use crate::value_type::Type;

/// The rule by which speculation models a call. "The first" is the first argument, which is a method's receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Only what the result type and the effects say.
    Result,
    /// A value of that type. An integer is as small as a length.
    Kind(Type),
    /// An integer as large as the largest argument.
    IntLikeArguments,
    /// An integer that fills a machine word.
    WordInt,
    /// An integer that outgrows a machine word.
    BigInt,
    /// The first argument.
    First,
    /// The first, or something that it holds, as what `with` binds is.
    Entered,
    /// A value of the first argument's type, which is a string or bytes.
    Text,
    /// A container of that type, whose items have the first argument's type.
    Texts(Type),
    /// What a pattern has found in a string: one of these kinds, or a tuple or a list of its groups.
    Matched(Type),
    /// An iterator over containers of that type, which hold strings.
    Rows(Type),
    /// An item of the first.
    Item,
    /// An item of the first, or else the second argument.
    Next,
    /// A container of that type, with the items of the first.
    Items(Type),
    /// A subtype of `dict`, with the pairs of the first.
    Mapping,
    /// A subtype of `dict` that counts the items of the first.
    Counter,
    /// A subtype of `dict` whose values come from calling the first, and from the second.
    DefaultDict,
    /// A copy of the first.
    Copy,
    /// A copy of the first and of all that it holds.
    DeepCopy,
    Abs,
    Round,
    Pow,
    DivMod,
    Sum,
    /// The least or the greatest argument or item.
    Extreme,
    Range,
    Sorted,
    Enumerate,
    Zip,
    /// An iterator over the items of the arguments.
    Chained,
    /// An iterator over tuples of those.
    Grouped,
    Map,
    Filter,
    Fold,
    Reduce,
    /// A tree of lists, dicts and scalars.
    Json,
    /// Adds the second argument to the first, comparing it with the items there.
    InsertsInOrder,
    /// Adds the second argument to the first.
    Adds,
    /// Adds the third argument to the first.
    Inserts,
    /// Adds the items of the second argument to the first.
    Extends,
    /// Adds the keys and values of the second argument to the first.
    Updates,
    /// Compares the items of the first.
    Sorts,
    /// Returns an item of the first, or else the third argument.
    Pop,
    /// Returns an item of the first, or else the third argument or `None`.
    Get,
    SetDefault,
    /// A set with the items of the first two arguments.
    Union,
    /// An iterable over the keys of the first.
    Keys,
    /// An iterable over the values of the first.
    Values,
    /// An iterable over the key-value pairs of the first.
    Pairs,
    /// One key-value pair of the first.
    Pair,
}

impl Flow {
    /// The kind of container that a constructor with this flow makes.
    pub fn made_kind(self) -> Option<Type> {
        match self {
            Flow::Items(kind) => Some(kind),
            Flow::Mapping | Flow::Counter | Flow::DefaultDict => Some(Type::MAPPING),
            _ => None,
        }
    }
}

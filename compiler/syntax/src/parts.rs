//! The parts of an expression that the syntax tree and the resolved tree have in common. `E` is the expression of either.

use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use dashu_int::IBig;

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    None,
    Bool(bool),
    /// Negative only once folded.
    Int(IBig),
    Float(f64),
    /// The digits as written, without the `d`: `2.50`.
    Decimal(String),
    Imaginary(f64),
    Str(String),
    Bytes(Vec<u8>),
    /// `~[]`.
    EmptyTopos,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FStringPart<E> {
    /// Decoded text. What `{v=}` echoes is a `Text` before its field.
    Text(String),
    Field {
        value: E,
        conversion: Option<Conversion>,
        spec: Option<String>,
    },
}

/// `!r`, `!s` or `!a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    Repr,
    Str,
    Ascii,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CollectionKind {
    List,
    Tuple,
    Set,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Item<E> {
    /// Written `*value`.
    pub spread: bool,
    pub value: E,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Entry<E> {
    /// `k: v` or `(k, v)`; `name=v` has a string literal for its key.
    Pair { key: E, value: E },
    /// `**mapping`.
    Spread(E),
    /// The leading argument of `dict(source, ...)`: a mapping, or an iterable of pairs.
    Source(E),
}

/// An operator that may skip its right operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogicalOp {
    And,
    Or,
    /// `??`.
    Coalesce,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NdOp {
    /// `~~`.
    Recurse,
    /// `~>`.
    Map,
}

/// What stands between `.[` and `]`.
#[derive(Clone, Debug, PartialEq)]
pub enum Broadcast<E> {
    Map(BroadcastOp<E>),
    /// `.[if ...]`.
    Filter(BroadcastOp<E>),
    /// `.[~~ f]` or `.[~> f]`.
    Nd {
        op: NdOp,
        function: E,
    },
    /// `.[.[...]]`.
    Nested(Box<Broadcast<E>>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum BroadcastOp<E> {
    Binary(BinaryOp, E),
    /// One of the six symbols; never `in` or `is`.
    Compare(CompareOp, E),
    /// `and` or `or`.
    Logical(LogicalOp, E),
    Unary(UnaryOp),
    /// A function or a mask.
    Expr(E),
}

impl Conversion {
    pub fn symbol(self) -> &'static str {
        match self {
            Conversion::Repr => "!r",
            Conversion::Str => "!s",
            Conversion::Ascii => "!a",
        }
    }
}

macro_rules! operand {
    ($broadcast:expr, $again:ident) => {
        match $broadcast {
            Broadcast::Map(op) | Broadcast::Filter(op) => match op {
                BroadcastOp::Binary(_, operand)
                | BroadcastOp::Compare(_, operand)
                | BroadcastOp::Logical(_, operand)
                | BroadcastOp::Expr(operand) => Some(operand),
                BroadcastOp::Unary(_) => None,
            },
            Broadcast::Nd { function, .. } => Some(function),
            Broadcast::Nested(inner) => inner.$again(),
        }
    };
}

impl<E> Broadcast<E> {
    /// The one expression within the brackets, however deep. A unary operator has none.
    pub fn operand(&self) -> Option<&E> {
        operand!(self, operand)
    }

    pub fn operand_mut(&mut self) -> Option<&mut E> {
        operand!(self, operand_mut)
    }
}

//! [`Type`]: the kinds that a value may have, as the compiler proves them and as rows of tables declare them.

use std::ops::{BitAnd, BitOr, Sub};

use crate::metadata::Annotation;
use crate::operator::BinaryOp;

/// A set of kinds of value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type(u32);

macro_rules! kinds {
    ($($kind:ident = $bit:literal $text:literal;)*) => {
        impl Type {
            $(pub const $kind: Type = Type(1 << $bit);)*
            const NAMES: &[(Type, &str)] = &[$((Type::$kind, $text)),*];
        }
    };
}

kinds! {
    UNSET = 0 "unset";
    NONE = 1 "None";
    BOOL = 2 "bool";
    INT = 3 "int";
    FLOAT = 4 "float";
    STR = 5 "str";
    LIST = 6 "list";
    TUPLE = 7 "tuple";
    DICT = 8 "dict";
    SET = 9 "set";
    CLOSURE = 10 "function";
    INSTANCE = 11 "struct";
    VARIANT = 12 "variant";
    ITERATOR = 13 "iterator";
    OTHER = 14 "object";
    // Only speculation tells these apart. To a proof, each is `OTHER`.
    BYTES = 15 "bytes";
    COMPLEX = 16 "complex";
    DEQUE = 17 "deque";
    MAPPING = 18 "dict subtype";
    BYTE_ARRAY = 19 "bytearray";
}

impl Type {
    pub const NOTHING: Type = Type(0);
    /// Every value that a program can hold.
    pub const ANY: Type = Type(0xffffe);
    pub const INT_OR_BOOL: Type = Type(Type::BOOL.0 | Type::INT.0);
    pub const NUMBER: Type = Type(Type::INT_OR_BOOL.0 | Type::FLOAT.0);
    /// The kinds that a proof counts as [`Type::OTHER`].
    pub const SPECULATED: Type = Type::BYTES.or(Type::COMPLEX).or(Type::DEQUE).or(Type::MAPPING).or(Type::BYTE_ARRAY);
    /// The containers whose items are their keys' values.
    pub const KEYED: Type = Type::DICT.or(Type::MAPPING);
    pub const CONTAINER: Type =
        Type::LIST.or(Type::TUPLE).or(Type::KEYED).or(Type::SET).or(Type::ITERATOR).or(Type::DEQUE);
    /// What is immutable, holds no other value, and runs no user code in any operator.
    pub const SCALAR: Type = Type(Type::NUMBER.0 | Type::STR.0 | Type::NONE.0);

    /// `self | other`, for constants.
    pub const fn or(self, other: Type) -> Type {
        Type(self.0 | other.0)
    }

    /// Whether it is not empty, and all of it is in `other`.
    pub fn is(self, other: Type) -> bool {
        self != Type::NOTHING && self - other == Type::NOTHING
    }

    /// Whether it has more than one kind.
    pub fn is_mixed(self) -> bool {
        self.0.count_ones() > 1
    }

    pub fn may_be(self, other: Type) -> bool {
        self & other != Type::NOTHING
    }

    /// What a value is once it has passed an annotation.
    pub fn of_annotation(annotation: &Annotation) -> Type {
        match annotation {
            Annotation::Int => Type::INT,
            Annotation::Float => Type::FLOAT,
            Annotation::Str => Type::STR,
            Annotation::Bool => Type::BOOL,
            Annotation::None => Type::NONE,
            Annotation::List(_) => Type::LIST,
            Annotation::Tuple(_) => Type::TUPLE,
            Annotation::Dict(_) => Type::DICT,
            Annotation::Set(_) => Type::SET,
            Annotation::Either(_) | Annotation::Function { .. } | Annotation::Named { .. } => Type::ANY,
        }
    }

    /// The kinds that pass an annotation unchanged, whatever they hold.
    pub fn accepted_by(annotation: &Annotation) -> Type {
        match annotation {
            Annotation::Either(members) => members.iter().map(Type::accepted_by).fold(Type::NOTHING, BitOr::bitor),
            Annotation::List(parts) | Annotation::Tuple(parts) | Annotation::Dict(parts) if !parts.is_empty() => {
                Type::NOTHING
            }
            Annotation::Set(_) | Annotation::Function { .. } | Annotation::Named { .. } => Type::NOTHING,
            _ => Type::of_annotation(annotation),
        }
    }

    /// What `left op right` gives when both are numbers. `**` can give any kind of number.
    pub fn of_arithmetic(op: BinaryOp, left: Type, right: Type) -> Type {
        use BinaryOp::{BitAnd, BitOr, BitXor, Div, Pow, Shl, Shr};
        let only_if = |holds: bool, result: Type| if holds { result } else { Type::NOTHING };
        let both = |kind| left.may_be(kind) && right.may_be(kind);
        let numbers = both(Type::NUMBER);
        match op {
            Div => only_if(numbers, Type::FLOAT),
            Pow => only_if(numbers, Type::INT | Type::FLOAT | Type::OTHER),
            Shl | Shr => only_if(both(Type::INT_OR_BOOL), Type::INT),
            BitAnd | BitOr | BitXor => {
                only_if(both(Type::BOOL), Type::BOOL)
                    | only_if(both(Type::INT_OR_BOOL) && (left | right).may_be(Type::INT), Type::INT)
            }
            _ => {
                only_if(both(Type::INT_OR_BOOL), Type::INT)
                    | only_if(numbers && (left | right).may_be(Type::FLOAT), Type::FLOAT)
            }
        }
    }
}

impl BitOr for Type {
    type Output = Type;
    fn bitor(self, other: Type) -> Type {
        Type(self.0 | other.0)
    }
}

impl BitAnd for Type {
    type Output = Type;
    fn bitand(self, other: Type) -> Type {
        Type(self.0 & other.0)
    }
}

impl Sub for Type {
    type Output = Type;
    fn sub(self, other: Type) -> Type {
        Type(self.0 & !other.0)
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if *self == Type::NOTHING || Type::ANY.is(*self) {
            return f.write_str("unknown");
        }
        let names: Vec<_> = Type::NAMES.iter().filter(|(kind, _)| self.may_be(*kind)).map(|&(_, name)| name).collect();
        f.write_str(&names.join(" or "))
    }
}

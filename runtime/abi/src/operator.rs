//! The operators of the language, named once for the parser, the optimiser and the runtime.

use serde::{Deserialize, Serialize};

/// Declares an operator enum from rows of `Variant: symbol, method name;`.
macro_rules! operators {
    ($(#[$doc:meta])* $name:ident -> $method_type:ty { $($variant:ident: $symbol:literal, $method:expr;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[repr(u8)]
        pub enum $name {
            $($variant,)*
        }

        impl $name {
            /// Every operator, indexed by its discriminant.
            pub const ALL: [Self; [$($symbol),*].len()] = [$(Self::$variant),*];

            /// The operator as it is written in source.
            pub const fn symbol(self) -> &'static str {
                match self {
                    $(Self::$variant => $symbol,)*
                }
            }

            /// The name of the struct method that overloads the operator.
            pub const fn method_name(self) -> $method_type {
                match self {
                    $(Self::$variant => $method,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.symbol())
            }
        }
    };
}

/// Whether a struct's method of that name is run by an operator, or by hashing.
pub fn is_overload(method: &str) -> bool {
    method.starts_with("op_")
}

operators! {
    /// An arithmetic or bitwise operator.
    BinaryOp -> &'static str {
        Add: "+", "op_add";
        Sub: "-", "op_sub";
        Mul: "*", "op_mul";
        Div: "/", "op_div";
        FloorDiv: "//", "op_floordiv";
        Mod: "%", "op_mod";
        Pow: "**", "op_pow";
        BitAnd: "&", "op_band";
        BitOr: "|", "op_bor";
        BitXor: "^", "op_bxor";
        Shl: "<<", "op_lshift";
        Shr: ">>", "op_rshift";
    }
}

operators! {
    /// An operator that can be a link of a comparison chain.
    CompareOp -> Option<&'static str> {
        Eq: "==", Some("op_eq");
        Ne: "!=", Some("op_ne");
        Lt: "<", Some("op_lt");
        Le: "<=", Some("op_le");
        Gt: ">", Some("op_gt");
        Ge: ">=", Some("op_ge");
        In: "in", Some("op_in");
        NotIn: "not in", Some("op_not_in");
        Is: "is", None;
        IsNot: "is not", None;
    }
}

operators! {
    /// An operator with one operand. `abs` is written as one only in a broadcast.
    UnaryOp -> Option<&'static str> {
        Neg: "-", Some("op_neg");
        Pos: "+", Some("op_pos");
        Invert: "~", Some("op_bnot");
        Not: "not", None;
        Abs: "abs", None;
    }
}

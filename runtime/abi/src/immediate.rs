//! The compile-time operand of a runtime operation: the `+` of `Binary[+]`, or the name of `GetAttr[name]`.
//!
//! The compiler matches on it as an [`Immediate`]. Generated code and bytecode pass it encoded as a `u32`, which the
//! operation decodes to the type that its row declares.

use crate::Name;
use crate::growth::Growth;
use crate::ids::{CallShapeId, CheckId, DeclarationId, FunctionId, ModuleId};
use crate::layout::TypeId;
use crate::operator::{BinaryOp, CompareOp, UnaryOp};

/// A type that a row of the operation table can declare as its immediate.
pub trait Decode {
    const KIND: ImmediateKind;

    /// The inverse of [`Immediate::encode`].
    fn decode(bits: u32) -> Self;
}

/// Declares the kinds of immediate from rows of `Variant(type): encoder, decoder;`.
macro_rules! immediates {
    ($($(#[$doc:meta])* $kind:ident($type:ty): |$value:ident| $encode:expr, |$bits:ident| $decode:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Immediate {
            None,
            $($(#[$doc])* $kind($type),)*
        }

        /// Which variant of [`Immediate`] an operation takes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ImmediateKind {
            $($kind,)*
        }

        impl Immediate {
            pub fn kind(self) -> Option<ImmediateKind> {
                match self {
                    Immediate::None => None,
                    $(Immediate::$kind(_) => Some(ImmediateKind::$kind),)*
                }
            }

            #[inline(always)]
            pub fn encode(self) -> u32 {
                match self {
                    Immediate::None => 0,
                    $(Immediate::$kind($value) => $encode,)*
                }
            }

            pub fn decode(kind: Option<ImmediateKind>, bits: u32) -> Immediate {
                match kind {
                    None => Immediate::None,
                    $(Some(ImmediateKind::$kind) => Immediate::$kind(Decode::decode(bits)),)*
                }
            }
        }

        $(
            impl From<$type> for Immediate {
                #[inline(always)]
                fn from(value: $type) -> Immediate {
                    Immediate::$kind(value)
                }
            }

            impl Decode for $type {
                const KIND: ImmediateKind = ImmediateKind::$kind;

                #[inline(always)]
                fn decode($bits: u32) -> Self {
                    $decode
                }
            }
        )*
    };
}

immediates! {
    Binary(BinaryOp): |op| op as u32, |bits| BinaryOp::ALL[bits as usize];
    Compare(CompareOp): |op| op as u32, |bits| CompareOp::ALL[bits as usize];
    Unary(UnaryOp): |op| op as u32, |bits| UnaryOp::ALL[bits as usize];
    Name(Name): |name| name.0, |bits| Name(bits);
    Shape(CallShapeId): |id| id.as_u32(), |bits| CallShapeId::from_u32(bits);
    Module(ModuleId): |id| id.as_u32(), |bits| ModuleId::from_u32(bits);
    Function(FunctionId): |id| id.as_u32(), |bits| FunctionId::from_u32(bits);
    Declaration(DeclarationId): |id| id.as_u32(), |bits| DeclarationId::from_u32(bits);
    Check(CheckId): |id| id.as_u32(), |bits| CheckId::from_u32(bits);
    TypeId(TypeId): |id| id.as_u16().into(), |bits| TypeId::from_u16(bits as u16);
    Growth(Growth): |growth| growth.encode(), |bits| Growth::decode(bits);
    /// A count, a position or a set of bits; the operation's row says which.
    Number(u32): |number| number, |bits| bits;
}

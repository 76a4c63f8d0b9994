//! What `builtins!` derives from a function's Rust signature, and how a call is checked against its descriptor.

use std::borrow::Cow;

use catnipc_abi::descriptor::{Descriptor, Parameter as Described, Passing, Takes, UserCode};
use catnipc_abi::value_type::Type;
use dashu_int::IBig;

use crate::core::{sync, user_code};
use crate::protocol::builtin::parameters::{Parameter, Returned};
use crate::{Args, CodePoint, Items, Result, Text, TextBuf, Value, View};

/// The names that the declarations of a row can use without importing them.
pub mod prelude {
    pub use catnipc_abi::descriptor::{Declared, Descriptor, Flow, Intrinsic, Parameter, ParameterIndex, Passing};
    pub use catnipc_abi::value_type::Type;
}

/// A Rust type that converts to a value of known kinds.
pub trait TypedResult: Into<Value> {
    const TYPE: Type;

    /// Raises `MemoryError` if the conversion would make a copy for which there is no room.
    #[inline(always)]
    fn check_room(&self) -> Result<()> {
        Ok(())
    }
}

/// Implements [`TypedResult`], from rows of `KIND: the Rust types that always give it;`.
#[macro_export]
macro_rules! typed_results {
    ($($kind:ident: $($rust:ty),*;)*) => {$($(
        impl $crate::protocol::builtin::row::TypedResult for $rust {
            const TYPE: $crate::protocol::builtin::row::prelude::Type = $crate::protocol::builtin::row::prelude::Type::$kind;
        }
    )*)*};
}

typed_results! {
    ANY: Value;
    NONE: ();
    BOOL: bool;
    INT: u8, i32, u32, i64, u64, i128, usize, IBig;
    FLOAT: f64;
    STR: char, &str, CodePoint;
    LIST: Items, Vec<Value>;
}

macro_rules! text_results {
    ($($text:ty),*) => {$(
        impl TypedResult for $text {
            const TYPE: Type = Type::STR;

            #[inline(always)]
            fn check_room(&self) -> Result<()> {
                crate::Str::check_room(self.len())
            }
        }
    )*};
}
text_results!(String, &Text, TextBuf, Cow<'_, Text>);

impl<T: TypedResult> TypedResult for Option<T> {
    const TYPE: Type = T::TYPE.or(Type::NONE);
}

/// A function that can be a builtin. `P` is the tuple of its parameters' types.
pub trait Signature<P> {
    /// How many arguments each parameter takes, and whether it is copied.
    const PARAMETERS: &'static [(Takes, bool)];
    const RESULT: Type;
}

macro_rules! signatures {
    ($($first:ident $($rest:ident)*)?) => {
        impl<F, R: Returned $(, $first: Parameter<'static> $(, $rest: Parameter<'static>)*)?>
            Signature<($($first, $($rest,)*)?)> for F
        where
            F: Fn($($first, $($rest,)*)?) -> R,
        {
            const PARAMETERS: &'static [(Takes, bool)] =
                &[$(($first::TAKES, $first::IS_COPIED), $(($rest::TAKES, $rest::IS_COPIED),)*)?];
            const RESULT: Type = R::TYPE;
        }
        $(signatures!($($rest)*);)?
    };
}

signatures!(P1 P2 P3 P4 P5 P6 P7 P8 P9 P10);

/// The parameters of `function`, to which its row gives these names.
pub const fn parameters<P, F: Signature<P>, const N: usize>(
    _function: &F,
    names: [(&'static str, Passing); N],
) -> [Described; N] {
    let mut all = [Described { name: "", passing: Passing::Position, takes: Takes::One, is_copied: false }; N];
    let mut at = 0;
    while at < N {
        let ((name, passing), (takes, is_copied)) = (names[at], F::PARAMETERS[at]);
        all[at] = Described { name, passing, takes, is_copied };
        at += 1;
    }
    all
}

pub const fn result<P, F: Signature<P>>(_function: &F) -> Type {
    F::RESULT
}

/// Calls a builtin, and panics if it does what its descriptor rules out. Only builds with debug assertions use it.
pub fn checked_call(descriptor: &Descriptor, call: fn(Args) -> Result<Value>, args: Args) -> Result<Value> {
    let name = descriptor.name;
    // What has a twin is unknown to the analyses, which assume anything of it.
    let has_twins = args.positional.iter().chain(args.keywords.values).any(|value| value.plain().has_twin());
    let may_run_user_code = has_twins
        || descriptor
            .may_run_user_code(args.positional.iter().map(Value::kind), args.keywords.values.iter().map(Value::kind));
    // Other threads may change a container whenever this one waits.
    let is_watched = descriptor.user_code < UserCode::Anything && !sync::has_shared_lock() && !has_twins;
    let sizes: Vec<Option<usize>> = args.positional.iter().filter(|_| is_watched).map(size_of_container).collect();
    if descriptor.changes_any() {
        user_code::note_possible_change();
    }
    let changes_before = user_code::possible_changes();

    let result = user_code::forbid_if(!may_run_user_code, name, || call(args));

    if user_code::possible_changes() == changes_before {
        for (at, (argument, size)) in args.positional.iter().zip(sizes).enumerate() {
            let is_declared = |(other_at, other): (usize, &Value)| other.is(argument) && descriptor.changes(other_at);
            assert!(
                size_of_container(argument) == size || args.positional.iter().enumerate().any(is_declared),
                "`{name}` has changed its argument {at}, and does not declare that it does"
            );
        }
    }
    if let Ok(value) = &result {
        let (kind, declared) = (value.kind(), descriptor.result);
        assert!(kind.is(declared), "`{name}` declares that it returns {declared}, and has returned {kind}");
    }
    result
}

/// The length of a list, a dict or a set.
fn size_of_container(value: &Value) -> Option<usize> {
    match value.view() {
        View::List(list) => Some(list.len()),
        View::Object(object) if value.kind().is(Type::DICT | Type::SET) => object.length()?.ok(),
        _ => None,
    }
}

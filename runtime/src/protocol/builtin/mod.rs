//! Turns typed Rust functions into [`Builtin`](crate::Builtin)s, and declares the other members of the library.

pub mod arity;
pub mod parameters;
pub mod row;

/// A table of [`Builtin`](crate::Builtin)s made of ordinary typed functions.
///
/// Each row lists a function's parameters in up to three groups, separated by `;`: positional only,
/// positional or keyword, and keyword only. `as "name"` gives it another name than its Rust one.
/// Brackets then declare what it does: see [`catnipc_abi::descriptor`].
///
/// ```
/// use catnipc_runtime::{Builtin, Rest, Result, builtins};
///
/// fn count(values: Rest, extra: Option<i64>) -> Result<i64> {
///     Ok(values.0.len() as i64 + extra.unwrap_or(0))
/// }
///
/// static FUNCTIONS: &[Builtin] = builtins![count(values; ; extra) [no_user_code], count as "tally"(values; ; extra)];
/// assert!(!FUNCTIONS[0].descriptor().changes(0) && FUNCTIONS[1].descriptor().changes(0));
/// ```
#[macro_export]
macro_rules! builtins {
    (@name r#mod) => { "mod" };
    (@name $function:ident) => { stringify!($function) };
    (@name $function:ident $alias:literal) => { $alias };
    (@declare $unknown:expr) => { $unknown };
    (@declare $unknown:expr, [$($declaration:ident $(($($argument:expr),*))?),*]) => {
        Declared::new($unknown)$(.$declaration($($($argument),*)?))*.0
    };
    (@checked $call:expr) => {{
        // Not a closure, of which each crate could get its own copy: builtins compare by this address.
        fn check_and_call(args: $crate::Args) -> $crate::Result<$crate::Value> {
            $crate::protocol::builtin::row::checked_call(&DESCRIPTOR, $call, args)
        }
        if cfg!(debug_assertions) { check_and_call } else { $call }
    }};
    // A function that takes the arguments as they are, and unpacks them itself.
    (@unpacked $name:expr, $call:expr, $declarations:tt) => {
        const {
            const DESCRIPTOR: $crate::protocol::builtin::row::prelude::Descriptor = {
                use $crate::protocol::builtin::row::prelude::*;
                $crate::builtins!(@declare Descriptor::unknown($name, Parameter::VARIADIC, Type::ANY), $declarations)
            };
            $crate::Builtin::new(&DESCRIPTOR, $crate::builtins!(@checked $call))
        }
    };
    ($(
        $function:ident $(as $alias:literal)? ($($only:ident),* $(; $($either:ident),* $(; $($keyword:ident),*)?)?)
        $([$($declarations:tt)*])?
    ),* $(,)?) => {
        &[$(const {
            #[allow(unused_variables, unused_assignments, unused_mut)]
            const DESCRIPTOR: $crate::protocol::builtin::row::prelude::Descriptor = {
                use $crate::protocol::builtin::row::prelude::*;
                const PARAMETERS: &[Parameter] = &$crate::protocol::builtin::row::parameters(&$function, [
                    $((stringify!($only), Passing::Position),)*
                    $(
                        $(($crate::builtins!(@name $either), Passing::Either),)*
                        $($((stringify!($keyword), Passing::Keyword),)*)?
                    )?
                ]);
                let name = $crate::builtins!(@name $function $($alias)?);
                let unknown = Descriptor::unknown(name, PARAMETERS, $crate::protocol::builtin::row::result(&$function));
                let mut index = 0;
                $(let $only = ParameterIndex(index); index += 1;)*
                $(
                    $(let $either = ParameterIndex(index); index += 1;)*
                    $($(let $keyword = ParameterIndex(index); index += 1;)*)?
                )?
                $crate::builtins!(@declare unknown $(, [$($declarations)*])?)
            };
            fn unpack_and_call(args: $crate::Args) -> $crate::Result<$crate::Value> {
                let (function, name) = ($function, $crate::builtins!(@name $function $($alias)?));
                let arity = $crate::protocol::builtin::arity::Arity::default();
                $(let ($only, arity) = $crate::protocol::builtin::parameters::Slot::declare(arity, $crate::protocol::builtin::parameters::Passing::Position);)*
                $(
                    $(let ($either, arity) = $crate::protocol::builtin::parameters::Slot::declare(arity, $crate::protocol::builtin::parameters::Passing::Either);)*
                    $($(let ($keyword, arity) = $crate::protocol::builtin::parameters::Slot::declare(arity, $crate::protocol::builtin::parameters::Passing::Keyword);)*)?
                )?
                arity.check(name, CALL, args)?;
                #[allow(unused_mut)]
                let mut reader = $crate::protocol::builtin::parameters::Reader::new(name, args);
                $(let $only = $only.fill(&mut reader, stringify!($only))?;)*
                $(
                    $(let $either = $either.fill(&mut reader, $crate::builtins!(@name $either))?;)*
                    $($(let $keyword = $keyword.fill(&mut reader, stringify!($keyword))?;)*)?
                )?
                reader.finish(&[$($($crate::builtins!(@name $either),)* $($(stringify!($keyword),)*)?)?])?;
                $crate::protocol::builtin::parameters::Returned::into_result(function($($only,)* $($($either,)* $($($keyword,)*)?)?))
            }
            const CALL: fn($crate::Args) -> $crate::Result<$crate::Value> = $crate::builtins!(@checked unpack_and_call);
            $crate::Builtin::new(&DESCRIPTOR, CALL)
        }),*]
    };
}

/// A table of [`Member`](crate::Member)s. Each row is a name, and one of:
///
/// | row | member |
/// | --- | --- |
/// | `value EXPRESSION` | Anything that converts to a value |
/// | `float CONSTANT` | A float, which the compiler folds |
/// | `type STATIC` | A type object |
/// | `class STATIC` | An exception class |
/// | `module "NAME"` | Another module of the library |
/// | `variable VARIABLE` | A [`Variable`](crate::core::library::Variable) |
/// | `per_module FUNCTION`, `importer FUNCTION` | What the function makes for each module of the program |
#[macro_export]
macro_rules! members {
    (@row $name:literal, $kind:expr, $make:expr) => {
        const {
            use $crate::core::library::MemberKind;
            $crate::Member { name: $name, kind: $kind, make: $make }
        }
    };
    (@$name:literal value $value:expr) => {
        $crate::members!(@row $name, MemberKind::Value, |_| ::std::convert::Into::into($value))
    };
    (@$name:literal float $value:expr) => { $crate::members!(@row $name, MemberKind::Float($value), |_| $value.into()) };
    (@$name:literal type $kind:expr) => { $crate::members!(@row $name, MemberKind::Type(&$kind), |_| $kind.value()) };
    (@$name:literal class $class:expr) => {
        $crate::members!(@row $name, MemberKind::Value, |_| $crate::types::exception::class_value(&$class))
    };
    (@$name:literal module $module:expr) => {
        $crate::members!(@row $name, MemberKind::Submodule($module), |_| $crate::protocol::module::submodule($module))
    };
    (@$name:literal variable $variable:expr) => {
        $crate::members!(@row $name, MemberKind::Variable($variable), |_| $crate::Value::NONE)
    };
    (@$name:literal per_module $make:expr) => { $crate::members!(@row $name, MemberKind::PerModule, $make) };
    (@$name:literal importer $make:expr) => { $crate::members!(@row $name, MemberKind::Importer, $make) };
    ($($name:literal: $form:ident $source:expr),* $(,)?) => { &[$($crate::members!(@$name $form $source)),*] };
}

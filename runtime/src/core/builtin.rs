//! Functions written in Rust. Their arguments are unpacked, and refused, by their parameter types.

use std::marker::PhantomData;

use catnipc_abi::descriptor::Descriptor;
pub use catnipc_abi::descriptor::{Passing, Takes};
use catnipc_abi::layout::TypeId;
use catnipc_abi::value_type::Type;

use crate::core::arity::Arity;
use crate::core::object::Sealed;
use crate::core::row::TypedResult;
use crate::protocol::text;
use crate::{Error, List, Name, Object, Result, Str, Tuple, Value, serialize_fields};

/// The arguments of a call, borrowed from the caller. A method's receiver is the first.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    pub positional: &'a [Value],
    pub keywords: Keywords<'a>,
}

/// Keyword arguments, in the order written. As a parameter, it takes all of them.
#[derive(Clone, Copy, Default)]
pub struct Keywords<'a> {
    pub names: &'a [Name],
    pub values: &'a [Value],
}

/// A parameter that takes the remaining positional arguments.
pub struct Rest<'a>(pub &'a [Value]);

impl<'a> Args<'a> {
    #[inline(always)]
    pub fn new(positional: &'a [Value]) -> Args<'a> {
        Args { positional, keywords: Keywords::default() }
    }

    /// Arguments whose last ones are the values of `names`.
    #[inline(always)]
    pub fn with_keywords(all: &'a [Value], names: &'a [Name]) -> Args<'a> {
        let (positional, values) = all.split_at(all.len() - names.len());
        Args { positional, keywords: Keywords { names, values } }
    }
}

impl<'a> Keywords<'a> {
    pub fn iter(self) -> impl DoubleEndedIterator<Item = (Name, &'a Value)> {
        self.names.iter().copied().zip(self.values)
    }

    pub fn get(self, name: &str) -> Option<&'a Value> {
        self.iter().rev().find(|(keyword, _)| keyword.text() == name).map(|(_, value)| value)
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.names.is_empty()
    }
}

/// A function or method of the library. Tables of them are written with [`builtins!`].
#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    pub call: fn(Args) -> Result<Value>,
    /// Executables leave it out, and keep only the flags below.
    descriptor: Option<&'static Descriptor>,
    /// See [`Descriptor::needs_write_barrier`].
    pub(crate) needs_write_barrier: bool,
    /// See [`Descriptor::is_side_effect_free`].
    pub(crate) is_side_effect_free: bool,
    /// See [`Descriptor::is_monoid`].
    pub is_monoid: bool,
}

impl Builtin {
    pub const fn new(descriptor: &'static Descriptor, call: fn(Args) -> Result<Value>) -> Builtin {
        Builtin {
            name: descriptor.name,
            call,
            descriptor: if cfg!(feature = "without-descriptors") { None } else { Some(descriptor) },
            needs_write_barrier: descriptor.needs_write_barrier(),
            is_side_effect_free: descriptor.is_side_effect_free(),
            is_monoid: descriptor.is_monoid,
        }
    }

    /// Holds the name of a function or a value that the program cannot reach, and that was therefore not linked.
    pub fn unlinked(name: &'static str) -> Builtin {
        let call = |_: Args| panic!("a library function was called by a name that no descriptor lists in `needs`");
        Builtin {
            name,
            call,
            descriptor: None,
            needs_write_barrier: false,
            is_side_effect_free: true,
            is_monoid: false,
        }
    }

    /// The same row, run by a function that wraps its own.
    pub const fn with_call(self, call: fn(Args) -> Result<Value>) -> Builtin {
        Builtin { call, ..self }
    }

    pub fn descriptor(&self) -> &'static Descriptor {
        self.descriptor.expect("only the compiler reads descriptors")
    }
}

impl Object for &'static Builtin {
    fn header_type_id(_: Sealed) -> TypeId {
        TypeId::BUILTIN
    }

    fn type_name(&self) -> &str {
        "builtin_function_or_method"
    }

    fn write_repr(&self, _: &Value, out: &mut String) -> Result<()> {
        out.extend(["<built-in function ", self.name, ">"]);
        Ok(())
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        other.downcast::<&Builtin>().map(|other| Ok(std::ptr::fn_addr_eq(self.call, other.call)))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Ok(self.call as usize as i64))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        (name.text() == "__name__").then(|| Ok(self.name.into()))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        Some((self.call)(args))
    }

    serialize_fields!(self);
}

/// A table of [`Builtin`]s made of ordinary typed functions.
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
    (@checked $call:expr) => {
        if cfg!(debug_assertions) { |args| $crate::core::row::checked_call(&DESCRIPTOR, $call, args) } else { $call }
    };
    // A function that takes the arguments as they are, and unpacks them itself.
    (@unpacked $name:expr, $call:expr, $declarations:tt) => {
        const {
            const DESCRIPTOR: $crate::core::row::prelude::Descriptor = {
                use $crate::core::row::prelude::*;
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
            const DESCRIPTOR: $crate::core::row::prelude::Descriptor = {
                use $crate::core::row::prelude::*;
                const PARAMETERS: &[Parameter] = &$crate::core::row::parameters(&$function, [
                    $((stringify!($only), Passing::Position),)*
                    $(
                        $(($crate::builtins!(@name $either), Passing::Either),)*
                        $($((stringify!($keyword), Passing::Keyword),)*)?
                    )?
                ]);
                let name = $crate::builtins!(@name $function $($alias)?);
                let unknown = Descriptor::unknown(name, PARAMETERS, $crate::core::row::result(&$function));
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
                let arity = $crate::core::arity::Arity::default();
                $(let ($only, arity) = $crate::core::builtin::Slot::declare(arity, $crate::core::builtin::Passing::Position);)*
                $(
                    $(let ($either, arity) = $crate::core::builtin::Slot::declare(arity, $crate::core::builtin::Passing::Either);)*
                    $($(let ($keyword, arity) = $crate::core::builtin::Slot::declare(arity, $crate::core::builtin::Passing::Keyword);)*)?
                )?
                arity.check(name, CALL, args)?;
                #[allow(unused_mut)]
                let mut reader = $crate::core::builtin::Reader::new(name, args);
                $(let $only = $only.fill(&mut reader, stringify!($only))?;)*
                $(
                    $(let $either = $either.fill(&mut reader, $crate::builtins!(@name $either))?;)*
                    $($(let $keyword = $keyword.fill(&mut reader, stringify!($keyword))?;)*)?
                )?
                reader.finish(&[$($($crate::builtins!(@name $either),)* $($(stringify!($keyword),)*)?)?])?;
                $crate::core::builtin::Returned::into_result(function($($only,)* $($($either,)* $($($keyword,)*)?)?))
            }
            const CALL: fn($crate::Args) -> $crate::Result<$crate::Value> = $crate::builtins!(@checked unpack_and_call);
            $crate::Builtin::new(&DESCRIPTOR, CALL)
        }),*]
    };
}

/// A parameter that is counted before it is read. Its type is inferred from the function that gets it.
pub struct Slot<T>(Passing, PhantomData<T>);

impl<'a, T: Parameter<'a>> Slot<T> {
    #[inline(always)]
    pub fn declare(earlier: Arity, passing: Passing) -> (Slot<T>, Arity) {
        (Slot(passing, PhantomData), earlier.and(T::TAKES, passing))
    }

    #[inline(always)]
    pub fn fill(self, reader: &mut Reader<'a>, parameter: &'static str) -> Result<T> {
        reader.take(parameter, self.0)
    }
}

/// Hands out the arguments of one call, parameter by parameter.
pub struct Reader<'a> {
    function: &'static str,
    args: Args<'a>,
    /// How many positional arguments the parameters so far can take.
    position: usize,
}

/// The parameter that an argument is being converted for.
#[derive(Clone, Copy)]
pub struct Place {
    pub function: &'static str,
    pub parameter: &'static str,
}

impl Place {
    #[cold]
    pub fn mismatch(self, expected: &str, got: &Value) -> Error {
        let Place { function, parameter } = self;
        Error::type_error(format!(
            "{function}() argument '{parameter}' must be {expected}, not {}",
            text::argument_type_name(got)
        ))
    }
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn new(function: &'static str, args: Args<'a>) -> Reader<'a> {
        Reader { function, args, position: 0 }
    }

    #[inline(always)]
    pub fn take<T: Parameter<'a>>(&mut self, parameter: &'static str, passing: Passing) -> Result<T> {
        T::read(self, Place { function: self.function, parameter }, passing)
    }

    #[inline(always)]
    fn next(&mut self, place: Place, passing: Passing) -> Result<Option<&'a Value>> {
        let mut given = None;
        if passing != Passing::Keyword {
            given = self.args.positional.get(self.position);
            self.position += 1;
        }
        if passing == Passing::Position || self.args.keywords.is_empty() {
            Ok(given)
        } else {
            self.by_name(place, given)
        }
    }

    fn by_name(&self, Place { function, parameter }: Place, given: Option<&'a Value>) -> Result<Option<&'a Value>> {
        match (given, self.args.keywords.get(parameter)) {
            (Some(_), Some(_)) => {
                Err(Error::type_error(format!("{function}() got multiple values for argument '{parameter}'")))
            }
            (given, named) => Ok(given.or(named)),
        }
    }

    /// Refuses a keyword that no parameter took.
    #[inline(always)]
    pub fn finish(&self, keywords: &[&str]) -> Result<()> {
        if self.args.keywords.is_empty() { Ok(()) } else { self.refuse_unknown(keywords) }
    }

    fn refuse_unknown(&self, keywords: &[&str]) -> Result<()> {
        let function = self.function;
        match self.args.keywords.names.iter().find(|name| !keywords.contains(&name.text())) {
            Some(name) => Err(Error::type_error(format!("{function}() got an unexpected keyword argument '{name}'"))
                .among(name.text(), keywords.iter().map(|&it| it.to_owned()))),
            None => Ok(()),
        }
    }
}

/// A type that a builtin's parameter can have: one that is [`FromValue`], an `Option` of one (which
/// may be omitted), [`Rest`] or [`Keywords`].
pub trait Parameter<'a>: Sized {
    const TAKES: Takes = Takes::AtMostOne;
    /// See [`FromValue::IS_COPIED`].
    const IS_COPIED: bool = false;

    fn read(reader: &mut Reader<'a>, place: Place, passing: Passing) -> Result<Self>;
}

/// A type that one argument can be converted to.
pub trait FromValue<'a>: Sized {
    /// Whether it is only a number or a text read from the argument, through which that cannot be changed or kept.
    const IS_COPIED: bool = false;

    fn from_value(value: &'a Value, place: Place) -> Result<Self>;
}

impl<'a, T: FromValue<'a>> Parameter<'a> for T {
    const TAKES: Takes = Takes::One;
    const IS_COPIED: bool = <T as FromValue>::IS_COPIED;

    #[inline(always)]
    fn read(reader: &mut Reader<'a>, place: Place, passing: Passing) -> Result<T> {
        #[cold]
        fn missing(Place { function, parameter }: Place, position: usize) -> Error {
            Error::type_error(format!("{function}() missing required argument '{parameter}' (pos {position})"))
        }
        T::from_value(reader.next(place, passing)?.ok_or_else(|| missing(place, reader.position))?, place)
    }
}

impl<'a, T: FromValue<'a>> Parameter<'a> for Option<T> {
    const IS_COPIED: bool = <T as FromValue>::IS_COPIED;

    #[inline(always)]
    fn read(reader: &mut Reader<'a>, place: Place, passing: Passing) -> Result<Option<T>> {
        reader.next(place, passing)?.map(|value| T::from_value(value, place)).transpose()
    }
}

impl<'a> Parameter<'a> for Rest<'a> {
    const TAKES: Takes = Takes::AllPositional;

    #[inline(always)]
    fn read(reader: &mut Reader<'a>, _: Place, _: Passing) -> Result<Rest<'a>> {
        let rest = reader.args.positional.get(reader.position..).unwrap_or_default();
        reader.position += rest.len();
        Ok(Rest(rest))
    }
}

impl<'a> Parameter<'a> for Keywords<'a> {
    const TAKES: Takes = Takes::AllKeywords;

    fn read(reader: &mut Reader<'a>, _: Place, _: Passing) -> Result<Keywords<'a>> {
        Ok(std::mem::take(&mut reader.args.keywords))
    }
}

/// A parameter for which omitting the argument and giving `None` are the same.
pub struct OrNone<T>(pub Option<T>);

impl<'a, T: FromValue<'a>> Parameter<'a> for OrNone<T> {
    const IS_COPIED: bool = <T as FromValue>::IS_COPIED;

    #[inline(always)]
    fn read(reader: &mut Reader<'a>, place: Place, passing: Passing) -> Result<OrNone<T>> {
        let given = reader.next(place, passing)?.filter(|value| !value.is_none());
        given.map(|value| T::from_value(value, place)).transpose().map(OrNone)
    }
}

macro_rules! from_value {
    ($($target:ty $(where $copied:ident)?: |$value:ident, $place:tt| $convert:expr;)*) => {$(
        impl<'a> FromValue<'a> for $target {
            $(const $copied: bool = true;)?

            #[inline(always)]
            fn from_value($value: &'a Value, $place: Place) -> Result<Self> {
                $convert
            }
        }
    )*};
}

from_value! {
    &'a Value: |value, _| Ok(value);
    Value: |value, _| Ok(value.clone());
    bool where IS_COPIED: |value, _| crate::protocol::compare::try_truth(value);
    i64 where IS_COPIED: |value, _| crate::types::number::to_i64(value);
    f64 where IS_COPIED: |value, _| crate::types::number::to_f64(value);
    &'a str where IS_COPIED: |value, place| <&Str>::from_value(value, place).map(Str::as_str);
    &'a Str: |value, place| {
        value.as_string().or_else(|| crate::protocol::foreign::stand_in(value)?.as_string()).ok_or_else(|| place.mismatch("str", value))
    };
    &'a List: |value, place| value.as_list().ok_or_else(|| place.mismatch("list", value));
    &'a Tuple: |value, place| value.plain().as_tuple().ok_or_else(|| place.mismatch("tuple", value));
}

impl<'a, T: Object> FromValue<'a> for &'a T {
    #[inline(always)]
    fn from_value(value: &'a Value, place: Place) -> Result<&'a T> {
        let expected = || std::any::type_name::<T>().rsplit("::").next().unwrap_or_default().to_lowercase();
        value.downcast().or_else(|| value.plain().downcast()).ok_or_else(|| place.mismatch(&expected(), value))
    }
}

/// What a builtin can return: anything that makes a value, or a `Result` of one.
pub trait Returned {
    const TYPE: Type;

    fn into_result(self) -> Result<Value>;
}

impl<T: TypedResult> Returned for T {
    const TYPE: Type = <T as TypedResult>::TYPE;

    #[inline(always)]
    fn into_result(self) -> Result<Value> {
        Ok(self.into())
    }
}

impl<T: TypedResult> Returned for Result<T> {
    const TYPE: Type = <T as TypedResult>::TYPE;

    #[inline(always)]
    fn into_result(self) -> Result<Value> {
        self.map(T::into)
    }
}

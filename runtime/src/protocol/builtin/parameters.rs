//! The types that a builtin's parameters and result can have. Each converts its argument, or raises the `TypeError`.

use std::marker::PhantomData;

use crate::core::delegation;
pub use catnipc_abi::descriptor::{Passing, Takes};
use catnipc_abi::value_type::Type;

use super::arity::Arity;
use super::row::TypedResult;
use crate::protocol::{compare, foreign, text};
use crate::types::number;
use crate::{Args, Error, Keywords, List, Object, Result, Str, Text, Tuple, Value};

/// A parameter that takes the remaining positional arguments.
pub struct Rest<'a>(pub &'a [Value]);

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
        T::read(self, Place { function: self.function, parameter }, passing).map_err(delegation::unfit_argument)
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
                .among(name.text(), keywords.iter().map(|&it| it.to_owned()))
                .declined()),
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
    bool where IS_COPIED: |value, _| compare::truth(value);
    i64 where IS_COPIED: |value, _| number::to_i64(value);
    f64 where IS_COPIED: |value, _| number::to_f64(value);
    &'a str where IS_COPIED: |value, place| <&Str>::from_value(value, place)?.to_str();
    &'a Text where IS_COPIED: |value, place| <&Str>::from_value(value, place).map(Str::as_text);
    &'a Str: |value, place| {
        value.as_string().or_else(|| foreign::stand_in(value)?.as_string()).ok_or_else(|| place.mismatch("str", value))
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
        self.check_room().map(|()| self.into())
    }
}

impl<T: TypedResult> Returned for Result<T> {
    const TYPE: Type = <T as TypedResult>::TYPE;

    #[inline(always)]
    fn into_result(self) -> Result<Value> {
        self?.into_result()
    }
}

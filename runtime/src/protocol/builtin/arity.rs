//! How many arguments a builtin takes, and CPython's ways of saying that a call has too many or too few.

use std::ptr;

use catnipc_abi::descriptor::{Passing, Takes};

use crate::core::program::try_program;
use crate::protocol::text;
use crate::{Args, Error, Result, Value};

/// A summary of a builtin's parameters. It folds to a constant.
#[derive(Clone, Copy, Default)]
pub struct Arity {
    /// The arguments that can only be given by position and must be.
    least: u8,
    /// The parameters that a positional argument can fill, but for one that takes them all.
    most: u8,
    is_variadic: bool,
    /// Whether some parameter can be given both ways.
    has_either: bool,
    has_keyword: bool,
}

impl Arity {
    /// Returns the summary with one more parameter.
    #[inline(always)]
    pub fn and(mut self, takes: Takes, passing: Passing) -> Arity {
        match (takes, passing) {
            (Takes::AllPositional, _) => self.is_variadic = true,
            (Takes::AllKeywords, _) | (_, Passing::Keyword) => self.has_keyword = true,
            (_, Passing::Either) => (self.most, self.has_either) = (self.most + 1, true),
            (_, Passing::Position) => {
                self.most += 1;
                self.least = if takes == Takes::One { self.most } else { self.least };
            }
        }
        self
    }

    #[inline(always)]
    fn takes_keywords(self) -> bool {
        self.has_either || self.has_keyword
    }

    /// Refuses a call of `function`, which is called `name`, whose arguments cannot fit by their number.
    #[inline(always)]
    pub fn check(self, name: &str, function: fn(Args) -> Result<Value>, args: Args) -> Result<()> {
        let given = args.positional.len();
        let fits = given >= self.least.into() && (self.is_variadic || given <= self.most.into());
        if fits && (self.takes_keywords() || args.keywords.is_empty()) {
            Ok(())
        } else {
            Err(self.refuse(name, function, &args))
        }
    }

    #[cold]
    #[inline(never)]
    fn refuse(self, name: &str, function: fn(Args) -> Result<Value>, args: &Args) -> Error {
        let receiver = args.positional.first().filter(|first| is_method_of(first, function));
        let [least, most, given] = [self.least.into(), self.most.into(), args.positional.len()]
            .map(|count: usize| count.saturating_sub(receiver.is_some().into()));
        let full_name = receiver.map_or_else(|| name.to_owned(), |it| format!("{}.{name}", text::type_name(it)));
        let (side, limit) = if given < least { ("at least ", least) } else { ("at most ", most) };
        let side = if least == most && !self.is_variadic { "" } else { side };
        let plural = if limit == 1 { "" } else { "s" };
        let is_fixed = side.is_empty() && !self.takes_keywords();
        let message = match limit {
            _ if !self.takes_keywords() && !args.keywords.is_empty() => {
                format!("{full_name}() takes no keyword arguments")
            }
            0 if is_fixed => format!("{full_name}() takes no arguments ({given} given)"),
            1 if is_fixed => format!("{full_name}() takes exactly one argument ({given} given)"),
            0 => format!("{name}() takes no positional arguments"),
            _ if !self.has_either => format!("{name} expected {side}{limit} argument{plural}, got {given}"),
            _ if given < least => format!("{name}() takes {side}{limit} positional argument{plural} ({given} given)"),
            _ => format!("{name}() takes {side}{limit} argument{plural} ({given} given)"),
        };
        Error::type_error(message).declined()
    }
}

/// A row of a table does not say whether it is a method, so the tables are searched when a call fails.
fn is_method_of(value: &Value, function: fn(Args) -> Result<Value>) -> bool {
    let methods = try_program().map_or(&[][..], |program| (program.library.methods)(value));
    methods.iter().any(|method| ptr::fn_addr_eq(method.call, function))
}

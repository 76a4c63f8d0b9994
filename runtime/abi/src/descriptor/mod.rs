//! [`Descriptor`]: what one function, method or constructor of the library takes, returns and does.
//!
//! A descriptor is written in the builtin's own row of `builtins!`. Its parameters and result type come from the
//! Rust signature, and its effects from the declarations in brackets, each a method of [`Declared`]:
//!
//! ```text
//! insort(; a, x, lo, hi; key) [changes(a), calls(key), needs(&["insert"]), flow(Flow::InsertsInOrder)],
//! ```
//!
//! A row with brackets does only what it lists, besides using the operators of its arguments. A row without brackets
//! may do anything. Builds with debug assertions check each call against its descriptor.

mod catalogue;
mod declared;
mod flow;

pub use self::catalogue::{Catalogue, Encodings, Entry, EntryKind, MethodTable, Module, Usage, Yielded};
pub use self::declared::{Declared, ParameterIndex};
pub use self::flow::Flow;
use crate::value_type::Type;

/// How an argument may be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Position,
    Either,
    Keyword,
}

/// How many arguments one parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    One,
    AtMostOne,
    AllPositional,
    AllKeywords,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub passing: Passing,
    pub takes: Takes,
    /// Whether the function sees only a number or a text read from the argument, and so cannot change or keep it.
    pub is_copied: bool,
}

impl Parameter {
    /// `(*arguments, **keywords)`
    pub const VARIADIC: &[Parameter] = &[
        Parameter { name: "arguments", passing: Passing::Position, takes: Takes::AllPositional, is_copied: false },
        Parameter { name: "keywords", passing: Passing::Keyword, takes: Takes::AllKeywords, is_copied: false },
    ];
}

/// When a builtin can run user code: a Catnip closure, or anything in Python. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UserCode {
    Never,
    /// Only through the operators and protocols of its arguments and of what they hold: conversion, comparison,
    /// hashing, iteration and so on. It runs none when every argument is a scalar.
    Operands,
    /// It calls one of its arguments.
    CallsArgument,
    Anything,
}

/// The state that a builtin reads or writes besides its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    None,
    /// It only writes to standard output or standard error.
    Output,
    /// It only reads what differs from run to run: a clock, an address or entropy.
    Volatile,
    /// Files, other processes or the network.
    Io,
    /// State of the whole program, such as the seed, the decimal context or the environment.
    Program,
}

/// What a builtin has to do with `sys.stdin`, `sys.stdout` and `sys.stderr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Streams {
    None,
    /// It calls the methods of whatever the program has put in their place, which may be user code.
    Uses,
    /// It puts its argument in the place of one, now or later.
    Replaces,
}

/// What a builtin does with attributes whose names are computed at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reflection {
    None,
    Reads,
    Stores,
}

/// A builtin that the compiler replaces by inline code, or otherwise treats as part of the language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    Abs,
    All,
    Any,
    Ceil,
    /// A function of one float that the operation table's `C_FUNCTIONS` has under the same name.
    CFunction,
    /// `lower` or `upper`, with the first of the ASCII letters that it changes.
    ChangeCase(u8),
    Chr,
    Combinations,
    Complex,
    DictGet,
    /// `keys`, `values` or `items`, by its number.
    DictView(u8),
    DivMod,
    EndsWith,
    Enumerate,
    Filter,
    Float,
    /// `math.pow`
    FloatPow,
    Floor,
    Fold,
    /// `str.format`
    Format,
    GetAttr,
    HasAttr,
    /// `id`, which shows where an object is.
    Identity,
    Int,
    IsInstance,
    Len,
    ListAppend,
    ListPop,
    Map,
    /// A decorator that returns a function unchanged.
    Marker,
    Max,
    Min,
    Ord,
    PopLeft,
    Pow,
    Product,
    Range,
    Reduce,
    Reversed,
    Round,
    SetAdd,
    SetAttr,
    Sqrt,
    StartsWith,
    Str,
    Sum,
    /// A method of strings that classifies characters, as `isdigit` does.
    TestCharacter,
    Zip,
}

impl Intrinsic {
    /// Whether a call of it is a few machine instructions when its arguments have the usual types.
    pub fn is_inlined(self) -> bool {
        use Intrinsic as I;
        matches!(self, I::Abs | I::Ceil | I::CFunction | I::Floor | I::Len | I::Ord | I::Sqrt)
    }
}

/// A method's receiver is its first parameter.
///
/// What the operators and protocols of an argument do is not counted as a change of that argument: advancing an
/// iterator, filling a `defaultdict` by reading it, freezing an instance by hashing it, or `print` calling `write`.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    /// A proved bound on the result.
    pub result: Type,
    /// What speculation expects of a call. Nothing may rely on it without a guard.
    pub flow: Flow,
    pub user_code: UserCode,
    pub state: State,
    pub streams: Streams,
    pub reflection: Reflection,
    /// The attributes that it looks up by name on other values, which must be linked with it.
    pub needs: &'static [&'static str],
    pub intrinsic: Option<Intrinsic>,
    /// Whether `reduce` applies it to all the items at once.
    pub is_monoid: bool,
    /// Whether its result is an iterable that is far more often converted than put in a list of one item.
    pub makes_iterable: bool,
    /// Whether its result is a new container that can change.
    pub makes_container: bool,
    /// Whether its result has a finaliser: freeing it flushes or closes something, which a program can observe.
    pub is_finalized: bool,
    /// Whether its result is a source of new values, which hold neither it nor the builtin's first argument.
    pub makes_stream: bool,
    /// One bit for each parameter that it changes.
    changed: u32,
    /// One bit for each parameter none of whose operators it uses.
    inert: u32,
    /// Whether it uses the operators of its arguments only, and not those of what they hold.
    is_shallow: bool,
    keeps_nothing: bool,
    /// Whether it runs signal handlers while it waits or computes.
    is_interruptible: bool,
}

impl Descriptor {
    /// The descriptor of a row without brackets, which may do anything.
    pub const fn unknown(name: &'static str, parameters: &'static [Parameter], result: Type) -> Descriptor {
        Descriptor {
            name,
            parameters,
            result,
            flow: Flow::Result,
            user_code: UserCode::Anything,
            state: State::Program,
            streams: Streams::None,
            reflection: Reflection::Stores,
            needs: &[],
            intrinsic: None,
            is_monoid: false,
            makes_iterable: false,
            makes_container: false,
            is_finalized: false,
            makes_stream: false,
            changed: u32::MAX,
            inert: 0,
            is_shallow: false,
            keeps_nothing: false,
            is_interruptible: false,
        }
    }
}

/// One argument of a call.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    Position(usize),
    Keyword(&'a str),
}

impl From<usize> for Argument<'_> {
    fn from(position: usize) -> Self {
        Argument::Position(position)
    }
}

impl<'a> From<&'a str> for Argument<'a> {
    fn from(keyword: &'a str) -> Self {
        Argument::Keyword(keyword)
    }
}

/// What the compiler and the runtime ask. An argument is given by its position or by its keyword.
impl Descriptor {
    /// Whether the builtin itself changes that argument. User code that it runs may change more.
    pub fn changes<'a>(&self, argument: impl Into<Argument<'a>>) -> bool {
        self.index_of(argument.into()).is_none_or(|at| self.changed >> at & 1 != 0 && !self.parameters[at].is_copied)
            && self.changes_any()
    }

    pub const fn changes_any(&self) -> bool {
        self.changed != 0
    }

    /// Whether that argument, or anything that it holds, may be stored or be part of the result. Scalars do not
    /// count, since they are immutable and hold nothing.
    pub fn keeps<'a>(&self, argument: impl Into<Argument<'a>>) -> bool {
        let Some(at) = self.index_of(argument.into()) else { return !self.keeps_nothing };
        if self.keeps_nothing || self.parameters[at].is_copied {
            return false;
        }
        let can_store_elsewhere = self.changed & !(1 << at) != 0 || self.touches_outside_state();
        can_store_elsewhere || self.user_code >= UserCode::CallsArgument || !self.result.is(Type::SCALAR)
    }

    pub const fn touches_outside_state(&self) -> bool {
        !matches!(self.state, State::None)
    }

    /// Whether a call can run user code, given the types of its positional arguments and of its keywords' values.
    pub fn may_run_user_code(
        &self,
        positional: impl IntoIterator<Item = Type>,
        keywords: impl IntoIterator<Item = Type>,
    ) -> bool {
        const PLAIN_CONTAINER: Type = Type::LIST.or(Type::TUPLE).or(Type::DICT).or(Type::SET);
        let plain = if self.is_shallow { Type::SCALAR | PLAIN_CONTAINER } else { Type::SCALAR };
        let is_inert =
            |position| self.index_of(Argument::Position(position)).is_some_and(|at| self.inert >> at & 1 != 0);
        match self.user_code {
            _ if self.streams == Streams::Uses || self.is_interruptible => true,
            UserCode::Never => false,
            UserCode::Operands | UserCode::CallsArgument => {
                positional.into_iter().enumerate().any(|(position, kind)| !kind.is(plain) && !is_inert(position))
                    || keywords.into_iter().any(|kind| !kind.is(plain))
            }
            UserCode::Anything => true,
        }
    }

    /// Whether a method must pass its receiver's write barrier before it starts, so that other threads see it as one
    /// step. One that does I/O is no single step: it lets other threads run while it waits.
    pub const fn needs_write_barrier(&self) -> bool {
        self.changed & 1 != 0 && !matches!(self.state, State::Io)
    }

    /// Whether no one can tell a call in a forked worker from one in its parent, provided that the same holds for
    /// the operators of the arguments and for the functions among them, and that no standard stream is replaced.
    pub const fn is_side_effect_free(&self) -> bool {
        matches!(self.state, State::None | State::Output)
            && !matches!(self.user_code, UserCode::Anything)
            && !self.changes_any()
            && matches!(self.reflection, Reflection::None)
    }

    /// The descriptor of this method once it is bound to a receiver that the whole program shares.
    pub fn bound_to_shared_receiver(&self) -> Descriptor {
        let (parameters, changed, inert) = (&self.parameters[1..], self.changed >> 1, self.inert >> 1);
        Descriptor { parameters, changed, inert, state: State::Program, ..*self }
    }

    /// The name of the parameter that takes an argument, if one does.
    pub fn parameter_for(&self, argument: Argument) -> Option<&'static str> {
        self.index_of(argument).map(|at| self.parameters[at].name)
    }

    /// The parameter that takes an argument, if one does.
    fn index_of(&self, argument: Argument) -> Option<usize> {
        let mut parameters = self.parameters.iter().enumerate();
        let found = match argument {
            Argument::Position(position) => parameters
                .filter(|(_, it)| it.passing != Passing::Keyword && it.takes != Takes::AllKeywords)
                .find(|&(at, it)| at == position || it.takes == Takes::AllPositional),
            Argument::Keyword(name) => parameters
                .find(|(_, it)| it.takes == Takes::AllKeywords || it.passing != Passing::Position && it.name == name),
        };
        found.map(|(at, _)| at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn parameter(name: &'static str, passing: Passing, takes: Takes, is_copied: bool) -> Parameter {
        Parameter { name, passing, takes, is_copied }
    }

    /// `insert(list, index, *items, key)`
    const PARAMETERS: &[Parameter] = &[
        parameter("list", Passing::Either, Takes::One, false),
        parameter("index", Passing::Position, Takes::One, true),
        parameter("items", Passing::Position, Takes::AllPositional, false),
        parameter("key", Passing::Keyword, Takes::AtMostOne, false),
    ];
    const UNKNOWN: Descriptor = Descriptor::unknown("insert", PARAMETERS, Type::NONE);
    const PURE: Declared = Declared::new(UNKNOWN);
    const INSERT: Descriptor = PURE.changes(ParameterIndex(0)).inert(ParameterIndex(0)).0;

    #[test]
    fn a_row_without_declarations_may_do_anything() {
        assert!(UNKNOWN.changes(5) && UNKNOWN.keeps(0) && UNKNOWN.touches_outside_state());
        assert!(UNKNOWN.may_run_user_code([], []) && !UNKNOWN.is_side_effect_free());
    }

    #[test]
    fn what_is_given_with_a_changed_argument_may_be_stored_in_it() {
        assert_eq!([0, 1, 2, 3].map(|at: usize| INSERT.changes(at)), [true, false, false, false]);
        assert_eq!([0, 1, 2, 3].map(|at: usize| INSERT.keeps(at)), [false, false, true, true]);
        assert!(INSERT.changes("list") && !INSERT.changes("key"));
        assert!(!PURE.0.keeps(2) && PURE.returns(Type::ANY).0.keeps(2));
    }

    #[test]
    fn only_operands_that_are_used_and_are_not_scalars_run_user_code() {
        assert!(!INSERT.may_run_user_code([Type::LIST, Type::INT, Type::STR], []));
        assert!(INSERT.may_run_user_code([Type::LIST, Type::OTHER], []));
        assert!(INSERT.may_run_user_code([Type::LIST, Type::INT], [Type::CLOSURE]));
    }
}

//! [`Declared`]: the declarations that a row can make in its brackets.

use super::{Descriptor, Flow, Intrinsic, Reflection, State, Streams, UserCode};
use crate::value_type::Type;

/// The index of a parameter. In a row's declarations, the name of each parameter stands for its index.
#[derive(Clone, Copy)]
pub struct ParameterIndex(pub u32);

/// A descriptor to which a row's declarations are being added.
#[derive(Clone, Copy)]
pub struct Declared(pub Descriptor);

impl Declared {
    /// The start of every row with brackets: it does nothing but use the operators of its arguments.
    pub const fn new(unknown: Descriptor) -> Declared {
        let (user_code, state, reflection) = (UserCode::Operands, State::None, Reflection::None);
        Declared(Descriptor { user_code, state, reflection, changed: 0, ..unknown })
    }

    /// Adds nothing. It is for a row that has nothing else to declare.
    pub const fn pure(self) -> Declared {
        self
    }

    pub const fn changes(self, parameter: ParameterIndex) -> Declared {
        Declared(Descriptor { changed: self.0.changed | 1 << parameter.0, ..self.0 })
    }

    /// Its result neither is nor holds an argument or an item of one, and it stores none.
    pub const fn keeps_nothing(self) -> Declared {
        Declared(Descriptor { keeps_nothing: true, ..self.0 })
    }

    pub const fn no_user_code(self) -> Declared {
        Declared(Descriptor { user_code: UserCode::Never, ..self.0 })
    }

    /// It uses no operator of that argument, nor of what the argument holds.
    pub const fn inert(self, parameter: ParameterIndex) -> Declared {
        Declared(Descriptor { inert: self.0.inert | 1 << parameter.0, ..self.0 })
    }

    /// It uses no operator of the items of a list, a tuple, a dict or a set.
    pub const fn shallow(self) -> Declared {
        Declared(Descriptor { is_shallow: true, ..self.0 })
    }

    /// It calls that argument, or a function that the argument holds.
    pub const fn calls(self, _: ParameterIndex) -> Declared {
        if matches!(self.0.user_code, UserCode::Anything) {
            return self;
        }
        Declared(Descriptor { user_code: UserCode::CallsArgument, ..self.0 })
    }

    pub const fn any_user_code(self) -> Declared {
        Declared(Descriptor { user_code: UserCode::Anything, ..self.0 })
    }

    /// It may run a signal handler, whatever its arguments. Effect summaries leave handlers out, as they do for loops.
    pub const fn interruptible(self) -> Declared {
        Declared(Descriptor { is_interruptible: true, ..self.0 })
    }

    /// See [`State::Output`]. It waits if the stream is a full pipe.
    pub const fn output(self) -> Declared {
        Declared(Descriptor { state: State::Output, ..self.0 }).interruptible().uses_streams()
    }

    /// See [`Streams::Uses`].
    pub const fn uses_streams(self) -> Declared {
        Declared(Descriptor { streams: Streams::Uses, ..self.0 })
    }

    /// See [`Streams::Replaces`].
    pub const fn replaces_stream(self, _: ParameterIndex) -> Declared {
        Declared(Descriptor { streams: Streams::Replaces, ..self.program_state().0 })
    }

    /// See [`State::Volatile`].
    pub const fn volatile(self) -> Declared {
        Declared(Descriptor { state: State::Volatile, ..self.0 })
    }

    /// See [`State::Io`]. Other threads run while it waits.
    pub const fn io(self) -> Declared {
        Declared(Descriptor { state: State::Io, ..self.any_user_code().0 })
    }

    /// See [`State::Program`]. Python shares that state, and may be told of a change.
    pub const fn program_state(self) -> Declared {
        Declared(Descriptor { state: State::Program, ..self.any_user_code().0 })
    }

    /// It reads attributes whose names are values.
    pub const fn reflects(self) -> Declared {
        Declared(Descriptor { reflection: Reflection::Reads, ..self.0 })
    }

    /// It sets or deletes attributes whose names are values, or lets its caller do so.
    pub const fn stores_attributes(self) -> Declared {
        Declared(Descriptor { reflection: Reflection::Stores, ..self.0 })
    }

    pub const fn needs(self, needs: &'static [&'static str]) -> Declared {
        Declared(Descriptor { needs, ..self.0 })
    }

    /// A tighter bound on the result than the Rust signature gives.
    pub const fn returns(self, result: Type) -> Declared {
        Declared(Descriptor { result, ..self.0 })
    }

    /// The usual type of the result. Short for `flow(Flow::Kind(..))`.
    pub const fn usually(self, kind: Type) -> Declared {
        self.flow(Flow::Kind(kind))
    }

    pub const fn flow(self, flow: Flow) -> Declared {
        Declared(Descriptor { flow, ..self.0 })
    }

    pub const fn intrinsic(self, intrinsic: Intrinsic) -> Declared {
        Declared(Descriptor { intrinsic: Some(intrinsic), ..self.0 })
    }

    pub const fn monoid(self) -> Declared {
        Declared(Descriptor { is_monoid: true, ..self.0 })
    }

    pub const fn makes_iterable(self) -> Declared {
        Declared(Descriptor { makes_iterable: true, ..self.0 })
    }

    /// See [`Descriptor::is_finalized`]. The result is a stream too.
    pub const fn finalized(self) -> Declared {
        Declared(Descriptor { is_finalized: true, ..self.makes_stream().0 })
    }

    pub const fn makes_stream(self) -> Declared {
        Declared(Descriptor { makes_stream: true, ..self.0 })
    }

    pub const fn makes_container(self) -> Declared {
        Declared(Descriptor { makes_container: true, ..self.0 })
    }
}

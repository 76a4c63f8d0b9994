//! The current context, and the conditions that operations signal in it.
//!
//! The program has one context until Python imports its own `decimal`. From then on the context is Python's, of which
//! each thread has one. Operations still run here, with a copy of its settings that is read again once Python's code has
//! run. One that would raise a flag, or that meets a trap, is [delegated](crate::core::delegation).

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering};
use std::sync::{Mutex, OnceLock};

use super::{Context, Rounding};
use crate::core::interrupt::threads;
use crate::core::sync::cell::SharedRefCell;
use crate::core::{foreign, sync};
use crate::{Error, Result, program_local};

/// A set of conditions. The bits are in the order of `CONDITIONS`, in the bridge's `state.py`.
pub type Conditions = u16;

pub mod condition {
    use super::Conditions;

    pub const INEXACT: Conditions = 1;
    pub const ROUNDED: Conditions = 1 << 1;
    pub const FLOAT_OPERATION: Conditions = 1 << 2;
    pub const CLAMPED: Conditions = 1 << 3;
    pub const SUBNORMAL: Conditions = 1 << 4;
    pub const UNDERFLOW: Conditions = 1 << 5;
    pub const OVERFLOW: Conditions = 1 << 6;
    pub const DIVISION_BY_ZERO: Conditions = 1 << 7;
    pub const INVALID_OPERATION: Conditions = 1 << 8;
    pub const ALL: Conditions = Conditions::MAX;
}

/// How the bridge reaches Python's context.
pub struct Peer {
    /// The settings of this thread's context, and whether they are all that matters of it.
    pub fetch: fn() -> Result<(Context, bool)>,
    /// Offers this thread's context to the workers of a broadcast that is about to start.
    pub hand_down: fn() -> Result<()>,
}

program_local! {
    static OWN: SharedRefCell<Context> = SharedRefCell::new(Context::DEFAULT);
}

/// The flags of the program's own context. ND workers raise them without a write barrier.
static FLAGS: AtomicU16 = AtomicU16::new(0);
/// A copy of the own settings, for the thread that imports Python's `decimal`, which has no program lock.
static PUBLISHED: Mutex<(i64, Rounding)> = Mutex::new((Context::DEFAULT.precision, Context::DEFAULT.rounding));

static PEER: OnceLock<Peer> = OnceLock::new();
static IS_PYTHONS: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The answer of [`Peer::fetch`], after the count of [`foreign::python_runs`] at which it was given.
    static FETCHED: Cell<Option<(u64, (Context, bool))>> = const { Cell::new(None) };
    static HAS_SET_OWN: Cell<bool> = const { Cell::new(false) };
}

pub fn share_with(peer: Peer) {
    PEER.get_or_init(|| peer);
}

pub fn give_to_python() {
    IS_PYTHONS.store(true, Ordering::Relaxed);
}

/// The precision, the rounding and the flags of the program's own context, for any thread.
pub fn published() -> (i64, Rounding, Conditions) {
    let (precision, rounding) = *sync::lock(&PUBLISHED);
    (precision, rounding, FLAGS.load(Ordering::Relaxed))
}

#[inline]
pub fn is_pythons() -> bool {
    IS_PYTHONS.load(Ordering::Relaxed)
}

/// Whether the program's context is that of this thread. Each of Python's other threads starts with a default one.
pub fn is_program_thread() -> bool {
    HAS_SET_OWN.get() || threads::is_main() || sync::is_in_section()
}

/// Whether only Python can keep a context for this thread.
pub fn needs_python() -> bool {
    is_pythons() || PEER.get().is_some() && !is_program_thread()
}

pub(crate) fn before_threads() -> Result<()> {
    PEER.get().filter(|_| is_pythons()).map_or(Ok(()), |peer| (peer.hand_down)())
}

/// The error with which an operation is left to Python.
#[cold]
pub fn declined() -> Error {
    Error::not_implemented("only Python can compute in this decimal context").declined()
}

#[cold]
pub(super) fn raise_flags(conditions: Conditions) {
    FLAGS.fetch_or(conditions, Ordering::Relaxed);
}

fn fetched(peer: &Peer) -> Result<(Context, bool)> {
    let runs = foreign::python_runs();
    if let Some((_, answer)) = FETCHED.get().filter(|&(then, _)| then == runs) {
        return Ok(answer);
    }
    (peer.fetch)().inspect(|&answer| FETCHED.set(Some((runs, answer))))
}

impl Context {
    /// The context of the operators. It declines if Python's has limits that a [`Context`] cannot express.
    #[inline]
    pub fn current() -> Result<Context> {
        let (context, is_complete) = Context::nearest_to_current()?;
        if is_complete { Ok(context) } else { Err(declined()) }
    }

    #[inline]
    pub(super) fn nearest_to_current() -> Result<(Context, bool)> {
        match PEER.get() {
            Some(peer) if is_pythons() => fetched(peer),
            Some(_) if !is_program_thread() => Ok((Context::DEFAULT.quietly(), true)),
            _ => Ok((Context::own(), true)),
        }
    }

    /// The program's context, while it is not Python's.
    #[inline]
    pub fn own() -> Context {
        Context { quiet: FLAGS.load(Ordering::Relaxed), ..*OWN.borrow() }
    }

    pub fn make_own(self) {
        OWN.set(self);
        FLAGS.store(self.quiet, Ordering::Relaxed);
        *sync::lock(&PUBLISHED) = (self.precision, self.rounding);
        HAS_SET_OWN.set(true);
    }

    /// A context whose operations raise no flag.
    pub(super) fn quietly(self) -> Context {
        Context { quiet: condition::ALL, ..self }
    }

    /// Notes conditions that, by default, only raise flags.
    #[inline]
    pub fn signal(self, conditions: Conditions) -> Result<()> {
        match conditions & !self.quiet {
            0 => Ok(()),
            _ if is_pythons() => Err(declined()),
            new => {
                raise_flags(new);
                Ok(())
            }
        }
    }
}

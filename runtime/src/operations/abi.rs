//! How the Rust types in the operation table cross to generated code and to the VM.

use std::mem::ManuallyDrop;

use catnipc_abi::layout::word;

use crate::protocol::call::{self, Tail};
use crate::{Result, Value};

/// How one argument or result is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    /// A value that the caller still owns.
    Borrowed,
    /// A value whose ownership passes to the receiver.
    Owned,
    /// All the remaining arguments, borrowed, as the address and the length of an array.
    Rest,
    Int,
    Float,
    Bool,
    /// No result.
    Nothing,
}

pub trait Carried {
    const PASSED: Passed;
    /// What generated code passes.
    type Raw;
}

macro_rules! carried {
    ($($type:ty: $passed:ident, $raw:ty;)*) => {$(
        impl Carried for $type {
            const PASSED: Passed = Passed::$passed;
            type Raw = $raw;
        }
    )*};
}

carried! {
    &Value: Borrowed, ManuallyDrop<Value>;
    Value: Owned, u64;
    &[Value]: Rest, RawSlice;
    i64: Int, i64;
    f64: Float, f64;
}

pub trait Argument<'a>: Carried + Sized {
    /// # Safety
    /// `raw` was passed as [`Carried::PASSED`] says, and is decoded once.
    unsafe fn decode(raw: &'a Self::Raw) -> Self;

    /// Takes the argument from the front of the VM's operands, where everything is a value.
    fn take(operands: &mut &'a [Value]) -> Self;
}

#[inline(always)]
fn first<'a>(operands: &mut &'a [Value]) -> &'a Value {
    operands.split_off_first().expect("the verifier counts operands")
}

impl<'a> Argument<'a> for &'a Value {
    #[inline(always)]
    unsafe fn decode(raw: &'a ManuallyDrop<Value>) -> Self {
        raw
    }

    #[inline(always)]
    fn take(operands: &mut &'a [Value]) -> Self {
        first(operands)
    }
}

impl Argument<'_> for Value {
    #[inline(always)]
    unsafe fn decode(raw: &u64) -> Self {
        // SAFETY: the caller has given up its reference.
        unsafe { Value::from_word(*raw) }
    }

    #[inline(always)]
    fn take(operands: &mut &[Value]) -> Self {
        first(operands).clone()
    }
}

/// Both C calling conventions pass this as two words.
#[repr(C)]
pub struct RawSlice(*const Value, usize);

impl<'a> Argument<'a> for &'a [Value] {
    #[inline(always)]
    unsafe fn decode(raw: &RawSlice) -> Self {
        // SAFETY: the caller points into its own frame, at that many values.
        unsafe { std::slice::from_raw_parts(raw.0, raw.1) }
    }

    #[inline(always)]
    fn take(operands: &mut &'a [Value]) -> Self {
        std::mem::take(operands)
    }
}

macro_rules! unboxed_arguments {
    ($($type:ty: $read:ident;)*) => {$(
        impl Argument<'_> for $type {
            #[inline(always)]
            unsafe fn decode(raw: &$type) -> Self {
                *raw
            }

            #[inline(always)]
            fn take(operands: &mut &[Value]) -> Self {
                first(operands).$read().expect("the verifier checks representations")
            }
        }
    )*};
}
unboxed_arguments! { i64: as_int; f64: as_float; }

pub trait Outcome {
    const PASSED: Passed;
    const RAISES: bool = false;
    /// What generated code receives.
    type Raw;

    fn encode(self) -> Self::Raw;

    /// The result, if it is a boxed value.
    fn boxed(&self) -> Option<&Value> {
        None
    }

    /// The result as the VM holds it.
    fn into_value(self) -> Result<Value>;
}

macro_rules! outcomes {
    ($($type:ty: $passed:ident, $raw:ty, |$result:pat_param| $encode:expr;)*) => {$(
        impl Outcome for $type {
            const PASSED: Passed = Passed::$passed;
            type Raw = $raw;

            #[inline(always)]
            fn encode(self) -> $raw {
                let $result = self;
                $encode
            }

            #[inline(always)]
            fn into_value(self) -> Result<Value> {
                Ok(self.into())
            }
        }
    )*};
}

outcomes! {
    bool: Bool, u64, |truth| truth.into();
    (): Nothing, u64, |()| 0;
    i64: Int, i64, |n| n;
    f64: Float, f64, |x| x;
}

impl Outcome for Value {
    const PASSED: Passed = Passed::Owned;
    type Raw = u64;

    #[inline(always)]
    fn encode(self) -> u64 {
        self.into_word()
    }

    fn boxed(&self) -> Option<&Value> {
        Some(self)
    }

    #[inline(always)]
    fn into_value(self) -> Result<Value> {
        Ok(self)
    }
}

impl Outcome for Tail {
    const PASSED: Passed = Passed::Owned;
    type Raw = u64;

    #[inline(always)]
    fn encode(self) -> u64 {
        match self {
            Tail::Done(value) => value.into_word(),
            Tail::Pending => word::RAISED,
        }
    }

    /// Returns an unset value if the call is pending.
    fn into_value(self) -> Result<Value> {
        Ok(match self {
            Tail::Done(value) => value,
            Tail::Pending => Value::UNSET,
        })
    }
}

impl<T: Outcome<Raw = u64>> Outcome for Result<T> {
    const PASSED: Passed = T::PASSED;
    const RAISES: bool = true;
    type Raw = u64;

    #[inline(always)]
    fn encode(self) -> u64 {
        self.map_or_else(call::raise, T::encode)
    }

    fn boxed(&self) -> Option<&Value> {
        self.as_ref().ok()?.boxed()
    }

    #[inline(always)]
    fn into_value(self) -> Result<Value> {
        self?.into_value()
    }
}

//! Closures: a function of the program, with the values of the variables that it captures.
#![allow(unsafe_code)]

use catnipc_abi::ids::FunctionId;
use catnipc_abi::layout::{TypeId, flag, offset};
use catnipc_abi::metadata::FunctionInfo;

use crate::Value;
use crate::core::heap::{self, Header};
use crate::core::program::{assert_interpreted, program};

#[repr(C)]
pub struct Closure {
    header: Header,
    /// The function's machine code; zero on the VM.
    entry: usize,
    function: FunctionId,
    /// See [`FunctionInfo::direct_arity`].
    arity: u32,
}

const FIXED_WORDS: usize = size_of::<Closure>() / size_of::<u64>();

#[allow(clippy::new_ret_no_self)]
impl Closure {
    /// A closure of `function`, whose code expects as many captures as `captures` has. Other crates cannot make one:
    ///
    /// ```compile_fail,E0624
    /// catnipc_runtime::Closure::new(todo!(), &[]);
    /// ```
    pub(crate) fn new(function: FunctionId, captures: &[Value]) -> Value {
        let program = program();
        let (entry, arity) = (program.entry(function), program.metadata.functions[function].direct_arity());
        let object = heap::allocate(TypeId::CLOSURE, FIXED_WORDS + captures.len());
        // SAFETY: the block has room for the fields and the captures, which complete the object.
        unsafe {
            (*object).at::<usize>(offset::CLOSURE_ENTRY).write(entry);
            (*object).at::<[u32; 2]>(offset::CLOSURE_FUNCTION).write([function.as_u32(), arity]);
            let slots = (*object).at::<Value>(offset::CLOSURE_CAPTURES);
            captures.iter().enumerate().for_each(|(at, capture)| slots.add(at).write(capture.clone()));
            Value::adopting(object)
        }
    }

    /// The one closure of a function that captures nothing. It lives as long as the program.
    pub(crate) fn constant(function: FunctionId) -> Value {
        let closure = Closure::new(function, &[]);
        closure.header().into_iter().for_each(|header| header.set_flag(flag::CONSTANT));
        closure
    }

    #[inline(always)]
    pub(crate) fn to_value(&self) -> Value {
        Value::retaining(&self.header)
    }

    /// The function's number in the program.
    #[inline(always)]
    pub fn function(&self) -> FunctionId {
        self.function
    }

    pub fn info(&self) -> &'static FunctionInfo {
        &program().metadata.functions[self.function]
    }

    /// Whether `count` positional arguments fill the parameters exactly, so that a call needs no binding.
    #[inline(always)]
    pub fn takes_exactly(&self, count: usize) -> bool {
        self.arity as usize == count
    }

    #[inline(always)]
    pub(crate) fn capture_count(&self) -> usize {
        self.header.words() - FIXED_WORDS
    }

    #[inline(always)]
    fn slot(&self, index: usize) -> *mut Value {
        assert!(index < self.capture_count());
        self.header.at::<Value>(offset::CLOSURE_CAPTURES).wrapping_add(index)
    }

    #[inline(always)]
    pub fn capture(&self, index: usize) -> Value {
        // SAFETY: the slot is within the object, and holds a value.
        unsafe { (*self.slot(index)).clone() }
    }

    /// Replaces a capture, for the VM. Panics in a compiled program.
    #[inline(always)]
    pub fn set_capture_interpreted(&self, index: usize, value: Value) {
        assert_interpreted();
        self.set_capture(index, value);
    }

    #[inline(always)]
    pub(crate) fn set_capture(&self, index: usize, value: Value) {
        self.header.write_barrier();
        // SAFETY: the slot is within the object, and no reference to it is ever lent.
        drop(unsafe { self.slot(index).replace(value) });
    }
}

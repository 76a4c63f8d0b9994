//! The registers of the running functions, the statics, and the runtime's way into the VM.
//!
//! Each entry from the runtime gets a stack of its own, on which closures call one another with no
//! Rust recursion. Nothing else points into that stack, so it can move when it grows.
#![allow(unsafe_code)]

use std::cell::{Cell, OnceCell, RefCell};
use std::slice;

use catnipc_compiler::ssa::Const;
use catnipc_runtime::core::context::{Context, check_stack};
use catnipc_runtime::core::program::Program;
use catnipc_runtime::core::{depth, heap};
use catnipc_runtime::protocol::call::{self, Held, Holds};
use catnipc_runtime::protocol::constant;
use catnipc_runtime::{Error, Result, Value, program_local};

use super::bytecode::{Address, Bytecode, Operand, Routine, Static};
use super::{calls, dispatch};

/// How many stacks are kept for reuse, and the most registers that such a one has.
const SPARE_STACKS: usize = 64;
const SPARE_REGISTERS: usize = 1 << 12;

/// A program that is ready to run.
pub(super) struct Loaded {
    code: Bytecode,
    /// The globals and constants, in reverse order, so that the operand of a static is its offset from the end. In a
    /// program that uses threads, lowering puts a write barrier before each store.
    statics: Box<[Cell<Value>]>,
}

/// The stacks of one thread.
struct Stacks {
    spare: RefCell<Vec<Stack>>,
    /// The bytes that they take.
    spent: Cell<usize>,
}

program_local! {
    static LOADED: OnceCell<Loaded> = OnceCell::new();
}

thread_local! {
    static STACKS: Stacks = const { Stacks { spare: RefCell::new(Vec::new()), spent: Cell::new(0) } };
}

impl Loaded {
    /// Makes the constants, for which the runtime's program is installed, and lets [`invoke`] run `code`.
    pub fn install(code: Bytecode) {
        let constants = constant::all();
        let initial = |value: &Static| match *value {
            Static::Global(_) => Value::UNSET,
            Static::Constant(Const::Word(word)) => Value::immediate(word).expect("a word is not on the heap"),
            Static::Constant(Const::Heap(index)) => constants[index as usize].clone(),
            Static::Constant(Const::Int(n)) => n.into(),
            Static::Constant(Const::Float(bits)) => f64::from_bits(bits).into(),
            Static::Constant(Const::Bool(truth)) => truth.into(),
        };
        let statics = code.statics.iter().rev().map(initial).map(Cell::new).collect();
        assert!(OnceCell::set(&LOADED, Loaded { code, statics }).is_ok(), "a thread runs one program");
    }

    /// Drops the constants and the globals, once the program has ended.
    pub fn release() {
        LOADED.get().iter().flat_map(|loaded| &loaded.statics).for_each(|value| value.set(Value::UNSET));
    }
}

/// Makes `program`, whose way into code is [`invoke`], the program of this thread.
pub(super) fn install_program(program: Program) {
    assert!(LOADED.get().is_none(), "a thread runs one program");
    // SAFETY: `invoke` runs any function of the program, which has no machine code, and no other has run here.
    unsafe { program.install() };
}

/// Lends the place of a global to `work`, unless no code names the global.
fn with_global<T>(number: u32, work: impl FnOnce(&Cell<Value>) -> T) -> Option<T> {
    let loaded = LOADED.get().expect("the VM is loaded before the program starts");
    let is_sought = |it: &Static| matches!(it, Static::Global(global) if global.as_u32() == number);
    loaded.code.statics.iter().rev().position(is_sought).map(|at| work(&loaded.statics[at]))
}

pub(super) fn global(number: u32) -> Value {
    let read = |place: &Cell<Value>| {
        let value = place.take();
        place.set(value.clone());
        value
    };
    with_global(number, read).unwrap_or(Value::UNSET)
}

pub(super) fn set_global(number: u32, value: Value) {
    with_global(number, |place| place.set(value));
}

/// # Safety
/// The contract of [`catnipc_runtime::core::program::Invoke`].
pub(super) unsafe extern "C" fn invoke(_: *const Context, closure: u64, arguments: *const u64) -> u64 {
    let loaded = LOADED.get_static().get().expect("the VM is loaded before the program starts");
    // SAFETY: the caller passes a reference to the closure.
    let closure = unsafe { Value::from_word(closure) };
    let routine = calls::routine_of(&loaded.code, &closure);
    // SAFETY: there is a word for each parameter, with a reference that each `map` below takes once.
    let arguments = (1..routine.params as usize).map(|at| unsafe { Value::from_word(*arguments.add(at - 1)) });
    let mut frames = Frames::new(loaded);
    let outcome = match check_stack().and_then(|()| frames.reserve(routine)) {
        Ok(()) => {
            frames.stage_values(closure, arguments);
            frames.open(routine);
            dispatch::run(&loaded.code, &mut frames, routine.start())
        }
        Err(error) => {
            arguments.for_each(drop);
            Err(error)
        }
    };
    frames.recycle();
    outcome.map_or_else(call::raise, Value::into_word)
}

/// How a function returns to the one below it.
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The address of the call.
    pub from: Address,
    pub result: Operand,
    registers: u32,
}

#[derive(Default)]
struct Stack {
    values: Vec<Value>,
    links: Vec<Link>,
    /// What chains of tail calls keep alive, each with the number of frames below its own.
    holds: Vec<(usize, Holds)>,
    /// The stack's share of [`Stacks::spent`].
    cost: usize,
}

/// A stack in use. The running function's registers are `base..top`, and the operands of its next call
/// are staged from `top` on, where they become the first registers of the callee.
///
/// Access is unchecked. It relies on translation, which keeps each function's operands within its
/// [`Routine::reach`] or among the statics, and on [`Frames::reserve`], which precedes each frame.
pub(super) struct Frames {
    base: *mut Value,
    top: *mut Value,
    end: *mut Value,
    statics_end: *mut Value,
    stack: Stack,
}

impl Frames {
    #[inline]
    fn new(loaded: &'static Loaded) -> Frames {
        let mut stack = STACKS.with(|stacks| stacks.spare.borrow_mut().pop()).unwrap_or_default();
        let (base, statics_end) = (stack.values.as_mut_ptr(), loaded.statics.as_ptr_range().end.cast_mut().cast());
        Frames { base, top: base, end: base.wrapping_add(stack.values.len()), statics_end, stack }
    }

    #[inline]
    fn recycle(self) {
        STACKS.with(|stacks| {
            let mut spare = stacks.spare.borrow_mut();
            if spare.len() < SPARE_STACKS && self.stack.values.len() <= SPARE_REGISTERS {
                spare.push(self.stack);
            } else {
                stacks.spent.set(stacks.spent.get() - self.stack.cost);
            }
        });
    }

    #[inline(always)]
    fn slot(&self, operand: Operand) -> *mut Value {
        let slot = if operand.is_static() { self.statics_end } else { self.base }.wrapping_offset(operand.offset());
        debug_assert!(operand.is_static() || slot < self.end);
        slot
    }

    #[inline(always)]
    pub fn get(&self, operand: Operand) -> &Value {
        // SAFETY: the slot is in bounds. Only `&mut self` writes a register, and a global that is still
        // stored to is read only by `take`, which runs no other code while it looks.
        unsafe { &*self.slot(operand) }
    }

    /// Returns an owned value: moved out of the register at its last use, and otherwise cloned.
    #[inline(always)]
    pub fn take(&mut self, operand: Operand) -> Value {
        if !operand.is_last() {
            return self.get(operand).clone();
        }
        // SAFETY: only registers are marked, and they are in bounds.
        unsafe { self.base.offset(operand.offset()).replace(Value::NONE) }
    }

    /// Releases the operand, if this is its last use.
    #[inline(always)]
    pub fn finish(&mut self, operand: Operand) {
        if operand.is_last() {
            drop(self.take(operand));
        }
    }

    /// Writes a dead register, which holds no object.
    #[inline(always)]
    pub fn set(&mut self, register: Operand, value: Value) {
        debug_assert!(
            !register.is_static() && !register.is_last() && Value::immediate(self.get(register).word()).is_some()
        );
        // SAFETY: the register is in bounds.
        unsafe { self.base.offset(register.offset()).write(value) }
    }

    /// Writes a dead register, unless the result is marked as discarded.
    #[inline(always)]
    pub fn deliver(&mut self, result: Operand, value: Value) {
        if !result.is_last() {
            self.set(result, value);
        }
    }

    #[inline(always)]
    pub fn set_global(&mut self, global: Operand, value: Value) {
        // SAFETY: the slot is in bounds, and within a `Cell`.
        drop(unsafe { self.slot(global).replace(value) });
    }

    /// Puts the operands of an instruction above the registers.
    #[inline(always)]
    pub fn stage(&mut self, operands: &[Operand]) -> &mut [Value] {
        debug_assert!(self.top.wrapping_add(operands.len()) <= self.end);
        for (at, &operand) in operands.iter().enumerate() {
            // SAFETY: the function's reach has room for each of its lists.
            unsafe { self.top.add(at).write(self.take(operand)) };
        }
        // SAFETY: as above; `self` stays borrowed.
        unsafe { slice::from_raw_parts_mut(self.top, operands.len()) }
    }

    /// Stages a closure and its parameters, after [`Frames::reserve`] for its function.
    #[inline]
    pub fn stage_values(&mut self, closure: Value, arguments: impl Iterator<Item = Value>) {
        for (at, value) in std::iter::once(closure).chain(arguments).enumerate() {
            let slot = self.top.wrapping_add(at);
            assert!(slot < self.end);
            // SAFETY: the slot is in bounds.
            unsafe { slot.write(value) };
        }
    }

    /// Makes room for a frame above the running one. If there is none, what was staged is released.
    #[inline(always)]
    pub fn reserve(&mut self, routine: &Routine) -> Result<()> {
        if self.top.wrapping_add(routine.reach as usize) <= self.end {
            Ok(())
        } else {
            self.grow(routine.reach as usize)
        }
    }

    #[cold]
    fn grow(&mut self, room: usize) -> Result<()> {
        let Stack { values, links, cost, .. } = &mut self.stack;
        let [base, top] = [self.base, self.top].map(|at| (at.addr() - values.as_ptr().addr()) / size_of::<Value>());
        let length = top + room + top / 16;
        let new_cost = length * size_of::<Value>() + size_of_val(&links[..]);
        let spent = STACKS.with(|stacks| stacks.spent.get()) - *cost + new_cost;
        // A frame has at least one register, so the new ones need no more links than this.
        let has_room = spent + depth::stack_bytes() <= depth::MOST_STACK_BYTES
            && (links.len() <= depth::ASSURED_CALLS || depth::is_process_small())
            && heap::reserve(links, length - top).and_then(|()| heap::reserve(values, length - values.len())).is_ok();
        if has_room {
            values.resize(length, Value::NONE);
            *cost = new_cost;
            STACKS.with(|stacks| stacks.spent.set(spent));
        } else {
            values[top..].fill(Value::NONE);
        }
        [self.base, self.top, self.end] = [base, top, values.len()].map(|at| values.as_mut_ptr().wrapping_add(at));
        if has_room { Ok(()) } else { Err(Error::stack_exhausted()) }
    }

    /// Starts the frame whose parameters are at `base`.
    #[inline(always)]
    fn open(&mut self, routine: &Routine) {
        self.top = self.base.wrapping_add(routine.registers as usize);
        if !routine.uses_closure {
            self.finish(Operand::register(0).last());
        }
    }

    /// Makes what is staged the parameters of a new frame.
    #[inline(always)]
    pub fn push(&mut self, routine: &Routine, from: Address, result: Operand) -> Result<()> {
        self.reserve(routine)?;
        self.stack.links.push(Link { from, result, registers: self.register_count() as u32 });
        self.base = self.top;
        self.open(routine);
        Ok(())
    }

    /// Makes what is staged the parameters of a frame that replaces the running one, all of whose registers are dead.
    #[inline(always)]
    pub fn replace(&mut self, routine: &Routine) -> Result<()> {
        self.reserve(routine)?;
        for at in 0..routine.params as usize {
            // SAFETY: both slots are within the room just reserved, or below it.
            unsafe { self.base.add(at).write(self.top.add(at).replace(Value::NONE)) };
        }
        self.open(routine);
        Ok(())
    }

    /// Pops the running frame, all of whose registers are dead. Returns `None` if it was the first.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<Link> {
        let link = self.stack.links.pop()?;
        (self.base, self.top) = (self.base.wrapping_sub(link.registers as usize), self.base);
        Some(link)
    }

    /// Keeps values alive until the running frame returns, whichever function it then runs.
    pub fn hold(&mut self, held: Held) {
        let mut holds = self.take_holds().unwrap_or_default();
        holds.add(held);
        self.stack.holds.push((self.stack.links.len(), holds));
    }

    /// Takes what the running frame keeps alive.
    #[inline(always)]
    pub fn take_holds(&mut self) -> Option<Holds> {
        let Stack { links, holds, .. } = &mut self.stack;
        holds.pop_if(|(depth, _)| *depth == links.len()).map(|(_, holds)| holds)
    }

    /// Releases every register of the running frame.
    pub fn clear(&mut self) {
        (0..self.register_count() as u32).for_each(|index| self.finish(Operand::register(index).last()));
    }

    #[inline(always)]
    fn register_count(&self) -> usize {
        (self.top.addr() - self.base.addr()) / size_of::<Value>()
    }
}

//! What a chain of tail calls keeps alive in place of the frames that it has given up.
//!
//! A call that is made again between the same two functions is either the next round of a loop, whose earlier values
//! must end, or one more level of a nest, whose values must all last. Functions that call each other by name are a
//! loop. With a function as a value, as in `using(name, () => { ... })`, the two look alike. Such calls nest for as
//! long as the process has room, and only a chain that would exhaust it is taken for a loop.

use std::fs::File;
use std::os::fd::AsRawFd;

use catnipc_abi::ids::FunctionId;

use crate::core::interrupt;
use crate::sys::memory;
use crate::{Result, Value};

/// A nest that is deeper than this is a loop.
const MOST_LEVELS: usize = 10_000;
/// So is one of more than [`ASSURED_LEVELS`] during which the process has grown by this much.
const MOST_BYTES: usize = 64 << 20;
const ASSURED_LEVELS: usize = 100;
/// So is one that is about to leave the process fewer descriptors than this.
const SPARE_DESCRIPTORS: usize = 12;
/// A nest is measured each time that it has grown by this fraction.
const MEASURED_FRACTION: usize = 256;

/// The function that makes a tail call, and the one that it calls.
type Call = (FunctionId, FunctionId);

/// The values of a function's variables, which outlive its tail call.
#[derive(Clone)]
pub struct Held {
    pub(crate) call: Call,
    pub(crate) _values: Value,
    /// [`Holds::add_round`] or [`Holds::add_level`]. A program that holds nothing then links neither.
    pub(crate) add: fn(&mut Holds, Held),
}

#[derive(Default)]
pub struct Holds {
    /// The latest is last.
    held: Vec<Held>,
    nests: Vec<Nest>,
}

impl Holds {
    pub fn add(&mut self, held: Held) {
        (held.add)(self, held);
    }

    /// Drops everything, and runs the finalisers.
    pub fn release(self) -> Result<()> {
        if self.held.is_empty() {
            return Ok(());
        }
        drop(self);
        interrupt::poll()
    }

    pub(crate) fn add_round(&mut self, held: Held) {
        if self.nests.iter().any(|nest| nest.call == held.call) {
            return self.add_level(held);
        }
        self.drop_earlier(held.call, 0);
        self.held.push(held);
    }

    pub(crate) fn add_level(&mut self, held: Held) {
        let call = held.call;
        self.held.push(held);
        let Some(nest) = self.nests.iter_mut().find(|nest| nest.call == call) else {
            return self.nests.push(Nest::new(call));
        };
        let (ending, kept) = (nest.deepen(), nest.levels);
        (0..ending).for_each(|_| self.drop_earlier(call, kept));
    }

    /// Drops the values of the `call` that came before the latest `kept`.
    fn drop_earlier(&mut self, call: Call, kept: usize) {
        if let Some(at) = (0..self.held.len()).rev().filter(|&at| self.held[at].call == call).nth(kept) {
            self.held.remove(at);
        }
    }
}

impl Drop for Holds {
    /// A callee's values end before its caller's.
    fn drop(&mut self) {
        while self.held.pop().is_some() {}
    }
}

/// The levels that one call has made.
struct Nest {
    call: Call,
    levels: usize,
    /// Whether it has been taken for a loop, and so grows no more.
    is_loop: bool,
    next_measured_level: usize,
    /// As of the last measurement.
    free_descriptors: Option<usize>,
    /// The size of the process at the first measurement.
    first_bytes: Option<usize>,
}

impl Nest {
    fn new(call: Call) -> Nest {
        Nest { call, levels: 1, is_loop: false, next_measured_level: 2, free_descriptors: None, first_bytes: None }
    }

    /// Counts one more level, and returns how many of the earliest must end.
    fn deepen(&mut self) -> usize {
        if self.is_loop {
            return 1;
        }
        self.levels += 1;
        if self.levels <= MOST_LEVELS && (self.levels < self.next_measured_level || self.has_room()) {
            return 0;
        }
        // Each round of the loop may have a nest of its own.
        let kept = (self.levels / 2).min(ASSURED_LEVELS);
        self.is_loop = true;
        std::mem::replace(&mut self.levels, kept) - kept
    }

    fn has_room(&mut self) -> bool {
        self.next_measured_level = self.levels + 1 + self.levels / MEASURED_FRACTION;
        let free = free_descriptors();
        let taken = self.free_descriptors.replace(free).map_or(0, |before| before.saturating_sub(free));
        if taken != 0 && free < SPARE_DESCRIPTORS + 2 * taken {
            return false;
        }
        // Measuring memory is slower, and is left out where it would decide nothing.
        if self.first_bytes.is_some() && self.levels <= ASSURED_LEVELS {
            return true;
        }
        let bytes = memory::resident_bytes().unwrap_or(0);
        bytes.saturating_sub(*self.first_bytes.get_or_insert(bytes)) <= MOST_BYTES
    }
}

/// At most how many descriptors the process can still open. The system gives out the lowest number that is free.
fn free_descriptors() -> usize {
    File::open("/").map_or(0, |trial| memory::descriptor_limit().saturating_sub(trial.as_raw_fd() as usize))
}

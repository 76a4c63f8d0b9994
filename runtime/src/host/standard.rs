//! What `sys.stdin`, `sys.stdout` and `sys.stderr` are at present, and printing to the last two.
//!
//! Until a program replaces one or changes its settings, text goes straight to the [`console`], and no file is linked.
//! Once Python runs, its `sys` has the same streams: it is told of each change, and asked for its own.

use std::slice;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::core::exit::{self, release_at_exit};
use crate::core::foreign;
use crate::core::sync::cell::SharedRefCell;
use crate::host::console;
use crate::protocol::{attribute, compare, text};
use crate::types::decimal;
use crate::{Args, Name, Result, Text, Value, concat_text, program_local};

/// A standard stream. Its number is its descriptor.
#[derive(Clone, Copy, PartialEq)]
pub enum Standard {
    Input,
    Output,
    Error,
}

impl Standard {
    pub const ALL: [Standard; 3] = [Standard::Input, Standard::Output, Standard::Error];

    /// Its name in `sys`.
    pub fn name(self) -> &'static str {
        ["stdin", "stdout", "stderr"][self as usize]
    }
}

#[derive(Default)]
struct Slot {
    /// What the program has put in place of the original file. It may be any value.
    replacement: SharedRefCell<Option<Value>>,
    /// The original file, once it has been reconfigured, detached or closed, and so must see what is printed.
    altered: SharedRefCell<Option<Value>>,
}

program_local! {
    static SLOTS: [Slot; 3] = {
        release_at_exit(|| SLOTS.iter().for_each(|slot| drop((slot.replacement.take(), slot.altered.take()))));
        Default::default()
    };
}

/// Whether the slots have ever been used.
static HAS_SLOTS: AtomicBool = AtomicBool::new(false);

/// How the bridge keeps Python's streams the same as the program's.
pub struct Peer {
    /// Calls [`record`] for the streams that Python has replaced.
    pub fetch: fn() -> Result<()>,
    /// Gives Python the replacement of a stream, or tells it that there is none.
    pub replace: fn(Standard, Option<&Value>) -> Result<()>,
    /// Tells Python that an original file has been made for reading, or has been given new settings for writing.
    pub follow: fn(Standard) -> Result<()>,
}

static PEER: OnceLock<Peer> = OnceLock::new();
static HAS_PEER_RUN: AtomicBool = AtomicBool::new(false);

pub fn share_with(peer: Peer) {
    PEER.get_or_init(|| peer);
    HAS_SLOTS.store(true, Ordering::Relaxed);
}

/// Notes that Python's code has run, and so may have replaced a stream.
#[inline]
pub fn note_peer_ran() {
    HAS_PEER_RUN.store(true, Ordering::Relaxed);
    foreign::count_python_run();
}

/// See [`Peer::follow`].
pub fn tell_peer(which: Standard) -> Result<()> {
    PEER.get().map_or(Ok(()), |peer| (peer.follow)(which))
}

/// What stands in place of the original file.
pub fn replacement(which: Standard) -> Result<Option<Value>> {
    if HAS_PEER_RUN.load(Ordering::Relaxed)
        && HAS_PEER_RUN.swap(false, Ordering::Relaxed)
        && let Some(peer) = PEER.get()
    {
        (peer.fetch)()?;
    }
    Ok(SLOTS[which as usize].replacement.borrow().clone())
}

/// Sets a stream for both sides. `None` restores the original file.
pub fn replace(which: Standard, replacement: Option<Value>) -> Result<()> {
    PEER.get().map_or(Ok(()), |peer| (peer.replace)(which, replacement.as_ref()))?;
    record(which, replacement);
    Ok(())
}

/// Sets a stream for this side alone.
pub fn record(which: Standard, replacement: Option<Value>) {
    HAS_SLOTS.store(true, Ordering::Relaxed);
    drop(SLOTS[which as usize].replacement.replace(replacement));
}

/// From now on, what is printed to the original `file` goes through its methods.
pub fn alter(which: Standard, file: Value) {
    HAS_SLOTS.store(true, Ordering::Relaxed);
    SLOTS[which as usize].altered.replace(Some(file));
}

/// The object whose methods print to a stream, unless the console will do.
#[inline]
pub fn target(which: Standard) -> Result<Option<Value>> {
    #[inline(never)]
    fn in_slot(which: Standard) -> Result<Option<Value>> {
        Ok(replacement(which)?.or_else(|| SLOTS[which as usize].altered.borrow().clone()))
    }
    if HAS_SLOTS.load(Ordering::Relaxed) { in_slot(which) } else { Ok(None) }
}

/// Prints to `sys.stdout` or `sys.stderr`. If that is `None`, the text is dropped, as in Python.
#[inline]
pub fn print(which: Standard, text: &Text, flush: bool) -> Result<()> {
    match target(which)? {
        Some(file) if file.is_none() => Ok(()),
        Some(file) => print_to(&file, text, flush),
        None if which == Standard::Error => console::write_error(text.escaped().as_bytes()),
        None => {
            console::write(text.to_os()?.as_encoded_bytes())?;
            if flush { console::flush() } else { Ok(()) }
        }
    }
}

/// `file` is anything with the methods `write` and `flush`.
pub fn print_to(file: &Value, text: &Text, flush: bool) -> Result<()> {
    attribute::call_method(Name::of("write"), Args::new(&[file.clone(), text.into()]))?;
    if flush {
        attribute::call_method(Name::of("flush"), Args::new(slice::from_ref(file)))?;
    }
    Ok(())
}

/// Flushes an object that stands for a stream, unless it is closed or has no `flush`.
pub fn flush_if_able(file: &Value) -> Result<()> {
    let is_closed = attribute::get(Name::of("closed"), file).map_or(Ok(false), |closed| compare::truth(&closed))?;
    if is_closed || attribute::get(Name::of("flush"), file).is_err() {
        return Ok(());
    }
    attribute::call_method(Name::of("flush"), Args::new(slice::from_ref(file))).map(drop)
}

/// Flushes what stands in place of the two outputs.
pub fn flush_replacements() -> Result<()> {
    let flush = |which| replacement(which)?.map_or(Ok(()), |file| flush_if_able(&file));
    if HAS_SLOTS.load(Ordering::Relaxed) { flush(Standard::Output).and(flush(Standard::Error)) } else { Ok(()) }
}

/// Writes the message that a program ends with to `sys.stderr`, or to the descriptor if that fails.
pub(crate) fn complain(message: &Text) {
    let line = concat_text!(message.trim_end_while(char::is_whitespace), "\n");
    let is_replaced = replacement(Standard::Error).is_ok_and(|file| file.is_some());
    if !is_replaced || print(Standard::Error, &line, false).is_err() {
        exit::complain(&line.escaped());
    }
}

/// Whether printing may do more than write to the console.
pub(crate) fn is_diverted() -> Result<bool> {
    Ok(target(Standard::Output)?.is_some() || target(Standard::Error)?.is_some())
}

pub(crate) fn print_result(value: &Value) -> Result<()> {
    if value.is_none() {
        return Ok(());
    }
    let line = match decimal::is_decimal(value) {
        true => concat_text!(text::str(value)?, "d\n"),
        false => concat_text!(text::repr(value)?, "\n"),
    };
    print(Standard::Output, &line, false)
}

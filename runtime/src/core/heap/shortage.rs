//! The reserve: memory that is held back for the moment when the rest has run out.
//!
//! Most requests cannot fail, nor collect. The allocator meets such a one by spending the reserve, and interrupts the
//! thread. At its next poll the thread collects and refills the reserve, and raises `MemoryError` if it cannot.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::allocator::{Ballast, Source, is_guest};
use crate::core::interrupt::{self, Request};
use crate::core::sync::lock;
use crate::sys::memory;
use crate::{Error, Result};

/// The reserve takes one part in this many of a limited address space.
const SHARE: usize = 12;
const MOST_BYTES: usize = 256 << 20;
const MOST_GUEST_BYTES: usize = 8 << 20;
const BYTES_WITHOUT_LIMIT: usize = 16 << 20;
/// What a refill leaves free, for handlers to run in.
const HEADROOM_BYTES: usize = 1 << 20;
const SMALLEST_PIECE: usize = 32 << 10;

/// Free memory may be fragmented, so the reserve is in pieces.
static PIECES: Mutex<[Option<Ballast>; 64]> = Mutex::new([const { None }; _]);
static WANTED: AtomicUsize = AtomicUsize::new(0);
static HELD: AtomicUsize = AtomicUsize::new(0);
/// Whether the reserve has been spent, and no refill has been tried since.
static IS_SPENT: AtomicBool = AtomicBool::new(false);

/// Why a thread has been interrupted.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Shortage {
    None,
    /// A collection may mend it.
    Possible,
    Certain,
}

thread_local! {
    static SHORTAGE: Cell<Shortage> = const { Cell::new(Shortage::None) };
}

/// Takes the reserve, as a program starts.
pub(crate) fn take_reserve() {
    if Source::in_use().is_some() {
        let most = if is_guest() { MOST_GUEST_BYTES } else { MOST_BYTES };
        let wanted = memory::address_space().map_or(BYTES_WITHOUT_LIMIT, |bytes| (bytes / SHARE).min(most));
        WANTED.store(wanted, Ordering::Relaxed);
        refill();
    }
}

pub(super) fn held() -> usize {
    HELD.load(Ordering::Relaxed)
}

/// The largest piece of at most `bytes` that can be had, with its size.
fn largest_piece(bytes: usize) -> Option<(Ballast, usize)> {
    let halves = std::iter::successors(Some(bytes), |size| Some(size / 2).filter(|&half| half >= SMALLEST_PIECE));
    halves.into_iter().find_map(|size| Some((Ballast::take(size)?, size)))
}

/// Takes as much of the reserve as leaves the headroom free, and returns whether that is all of it.
fn refill() -> bool {
    let (mut pieces, wanted, mut held) = (lock(&PIECES), WANTED.load(Ordering::Relaxed), 0);
    pieces.fill_with(|| None);
    let _headroom = largest_piece(HEADROOM_BYTES);
    for place in pieces.iter_mut() {
        let Some((piece, size)) = (held < wanted).then(|| largest_piece(wanted - held)).flatten() else { break };
        (*place, held) = (Some(piece), held + size);
    }
    HELD.store(held, Ordering::Relaxed);
    IS_SPENT.store(false, Ordering::Relaxed);
    held >= wanted
}

/// Completes the reserve, if the program has freed enough since its last `MemoryError`.
#[inline]
pub(super) fn top_up() {
    let missing = WANTED.load(Ordering::Relaxed).saturating_sub(held());
    if missing > 0 && !IS_SPENT.load(Ordering::Relaxed) && Ballast::take(missing + 2 * HEADROOM_BYTES).is_some() {
        refill();
    }
}

/// Frees the reserve. It does not allocate.
pub(super) fn spend() {
    let mut pieces = lock(&PIECES);
    pieces.fill_with(|| None);
    HELD.store(0, Ordering::Relaxed);
    IS_SPENT.store(WANTED.load(Ordering::Relaxed) > 0, Ordering::Relaxed);
}

/// Interrupts a thread that allocates while the reserve is spent, whichever thread has spent it.
#[inline]
pub(super) fn notice_if_spent() {
    if IS_SPENT.load(Ordering::Relaxed) {
        report(Shortage::Possible);
    }
}

/// Has the next poll raise `MemoryError`, for a caller that cannot raise it.
pub(super) fn raise_at_next_poll() {
    report(Shortage::Certain);
}

fn report(shortage: Shortage) {
    if shortage > SHORTAGE.get() {
        SHORTAGE.set(shortage);
    }
    interrupt::request(Request::OutOfMemory);
}

/// Serves [`Request::OutOfMemory`].
pub(crate) fn serve() -> Result<()> {
    match SHORTAGE.get() {
        Shortage::None => Ok(()),
        Shortage::Possible if super::collect_if_safe() && refill() => {
            SHORTAGE.set(Shortage::None);
            Ok(())
        }
        _ => Err(exhausted()),
    }
}

/// A `MemoryError`, with room made for its handlers. It settles any shortage that the thread has yet to report.
#[cold]
pub(super) fn exhausted() -> Error {
    refill();
    let error = Error::memory("");
    SHORTAGE.set(Shortage::None);
    error
}

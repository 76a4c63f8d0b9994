//! What Python does to state that a library module has too. The module listens, and the bridge reports.

use std::sync::Mutex;

use crate::Result;
use crate::core::sync::lock;

#[derive(Clone, Copy, PartialEq)]
pub enum PeerEvent {
    /// Python has imported its `random`, and so has a generator of its own.
    RandomImported,
    /// Python's `time.tzset` has run.
    ZoneChanged,
}

type Listener = fn() -> Result<()>;

static LISTENERS: Mutex<[Option<Listener>; 2]> = Mutex::new([None; 2]);

impl PeerEvent {
    pub fn listen(self, listener: Listener) {
        lock(&LISTENERS)[self as usize] = Some(listener);
    }

    fn listener(self) -> Option<Listener> {
        lock(&LISTENERS)[self as usize]
    }

    pub fn is_awaited(self) -> bool {
        self.listener().is_some()
    }

    pub fn report(self) -> Result<()> {
        self.listener().map_or(Ok(()), |listener| listener())
    }
}

//! A stream that several files share, and the care that what was written to it reaches the system in the end.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use catnipc_runtime::core::sync::cell::{RefMut, SharedRefCell};
use catnipc_runtime::core::sync::lock;
use catnipc_runtime::host::{console, fork_hooks, termination};
use catnipc_runtime::{Error, Result, Trace, program_local};

use super::stream::Stream;
use super::system::Console;

/// A text file and its `buffer` have one stream, so what is written through the two stays in order.
#[derive(Trace)]
pub(super) struct Shared {
    /// It is `None` once closed.
    stream: SharedRefCell<Option<Stream>>,
    /// The thread that took the stream last.
    #[trace(skip)]
    user: AtomicUsize,
}

program_local! {
    /// The streams that may have something pending.
    static WRITERS: Mutex<Vec<Weak<Shared>>> = {
        console::flush_at_exit(|| save_all(Stream::stop_buffering));
        termination::save_files_with(save_at_termination);
        fork_hooks::flush_with(|| save_all(|_| {}));
        fork_hooks::start_with(|| {
            for_each_writer(Stream::discard_pending);
            Ok(())
        });
        Mutex::default()
    };
    /// The first failure to flush a file that was dropped, which no call could report.
    static LOST: Mutex<Option<Error>> = Mutex::default();
}

fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

/// Visits the streams that are open for writing, except one that is in the middle of a call.
fn for_each_writer(mut visit: impl FnMut(&mut Stream)) {
    let writers = lock(&WRITERS).clone();
    for shared in writers.iter().filter_map(Weak::upgrade) {
        if let Ok(Some(stream)) = shared.try_take().as_deref_mut() {
            visit(stream);
        }
    }
}

/// Sends what is pending in every stream, and applies `then` to each. Returns the first failure.
fn save_all(then: fn(&mut Stream)) -> Result<()> {
    let mut failure = lock(&LOST).take();
    for_each_writer(|stream| {
        let failed = stream.save().err();
        failure = failure.take().or(failed);
        then(stream);
    });
    failure.map_or(Ok(()), Err)
}

/// See [`termination::save_files_with`].
fn save_at_termination() -> bool {
    let mut has_saved_all = true;
    // The list is not locked during a write, so that the next attempt can get past a pipe that is full.
    for at in 0.. {
        let Ok(writer) = WRITERS.try_lock().map(|writers| writers.get(at).map(Weak::upgrade)) else { return false };
        match writer.as_ref().map(|shared| shared.as_ref().map(|shared| shared.stream.try_borrow_at_termination())) {
            None => break,
            Some(None) => {}
            Some(Some(Ok(mut stream))) => stream.iter_mut().for_each(Stream::save_at_termination),
            Some(Some(Err(_))) => has_saved_all = false,
        }
    }
    has_saved_all
}

impl Stream {
    /// Nothing flushes what is written after the end of the program, as by a host's last calls.
    fn stop_buffering(&mut self) {
        self.capacity = 0;
    }
}

impl Shared {
    pub fn new(stream: Stream) -> Arc<Shared> {
        let is_buffered = stream.capacity > 0;
        let shared = Arc::new(Shared { stream: Some(stream).into(), user: AtomicUsize::new(0) });
        if is_buffered {
            let mut writers = lock(&WRITERS);
            if writers.len() == writers.capacity() {
                writers.retain(|writer| writer.strong_count() > 0);
            }
            writers.push(Arc::downgrade(&shared));
        }
        shared
    }

    /// Takes the stream for one operation. A signal handler may run within that, and must not take it again.
    #[inline]
    pub fn take(&self) -> Result<RefMut<'_, Option<Stream>>> {
        self.try_take().or_else(|()| self.wait_and_take())
    }

    #[inline]
    fn try_take(&self) -> std::result::Result<RefMut<'_, Option<Stream>>, ()> {
        let stream = self.stream.try_borrow_mut().map_err(drop)?;
        self.user.store(this_thread(), Ordering::Relaxed);
        Ok(stream)
    }

    #[cold]
    fn wait_and_take(&self) -> Result<RefMut<'_, Option<Stream>>> {
        if self.user.load(Ordering::Relaxed) == this_thread() && self.stream.try_borrow().is_err() {
            return Err(Error::runtime("reentrant call inside a file"));
        }
        let stream = self.stream.borrow_mut();
        self.user.store(this_thread(), Ordering::Relaxed);
        Ok(stream)
    }

    /// What `look` finds in the stream, unless that is closed or in use. It never waits.
    #[inline]
    pub fn glance<T>(&self, look: impl FnOnce(&Stream) -> Option<T>) -> Option<T> {
        look(self.stream.try_borrow().ok()?.as_ref()?)
    }

    pub fn is_closed(&self) -> bool {
        self.stream.try_borrow().is_ok_and(|stream| stream.is_none())
    }

    /// For an ND worker, the way to write to standard output or error, which need not wait for the others.
    #[inline]
    pub fn console_of_worker(&self) -> Option<Console> {
        if self.stream.is_shared() { self.glance(|stream| stream.source.system()?.console()) } else { None }
    }

    /// Closes the stream while an object is being freed, when nothing may wait or run user code. A standard stream
    /// stays open, since `print` goes on using it.
    pub fn close_unasked(&self) {
        let may_close = |stream: &mut Stream| stream.source.closes_quietly();
        if !self.stream.is_shared()
            && let Ok(mut stream) = self.try_take()
            && let Some(mut stream) = stream.take_if(may_close)
        {
            save_unasked(&mut stream);
        }
    }
}

fn save_unasked(stream: &mut Stream) {
    if let Err(error) = stream.save() {
        lock(&LOST).get_or_insert(error);
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.stream.get_mut().iter_mut().for_each(save_unasked);
    }
}

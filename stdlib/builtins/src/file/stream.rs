//! An open file as buffered bytes, which may be read and written in turn.

use std::io::{self, BufRead, BufReader, IsTerminal, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::{Arc, Mutex, Weak};

use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::core::sync::{blocking, lock};
use catnipc_runtime::host::{console, fork_hooks};
use catnipc_runtime::{Error, Result, Trace, program_local};

use super::source::Source;

pub(super) const BUFFER_BYTES: usize = 1 << 15;

#[derive(Clone, Copy, PartialEq)]
pub enum Standard {
    Input,
    Output,
    Error,
}

/// What writes to standard output or to standard error.
pub(super) type Console = fn(&[u8]) -> Result<()>;

#[derive(Trace)]
#[trace(skip)]
pub(super) struct Stream {
    reader: BufReader<Source>,
    /// What has been written but not yet sent. It is empty while the reader holds anything.
    pending: Vec<u8>,
    /// How much may be pending.
    capacity: usize,
    standard: Option<Standard>,
}

/// A stream that a text file shares with its `buffer`. It is `None` once closed.
pub(super) type Shared = Arc<SharedRefCell<Option<Stream>>>;

program_local! {
    /// The streams that may have something pending when the program ends.
    static WRITERS: Mutex<Vec<Weak<SharedRefCell<Option<Stream>>>>> = {
        console::flush_at_exit(flush_all);
        fork_hooks::flush_with(flush_all);
        Mutex::default()
    };
    /// The failure to flush a file that was dropped, which no call could report.
    static LOST: Mutex<Option<Error>> = Mutex::default();
}

fn flush_all() -> Result<()> {
    let mut outcome = lock(&LOST).take().map_or(Ok(()), Err);
    let writers = lock(&WRITERS).clone();
    for shared in writers.iter().filter_map(Weak::upgrade) {
        if let Ok(Some(stream)) = shared.try_borrow_mut().as_deref_mut() {
            outcome = outcome.and(stream.flush());
        }
    }
    outcome
}

impl Stream {
    fn new(file: Source, capacity: usize, standard: Option<Standard>) -> Stream {
        Stream { reader: BufReader::with_capacity(BUFFER_BYTES, file), pending: Vec::new(), capacity, standard }
    }

    /// At most `capacity` bytes wait to be written.
    pub fn share(file: Source, capacity: usize) -> Shared {
        let shared = Arc::new(SharedRefCell::new(Some(Stream::new(file, capacity, None))));
        if capacity > 0 {
            let mut writers = lock(&WRITERS);
            if writers.len() == writers.capacity() {
                writers.retain(|writer| writer.strong_count() > 0);
            }
            writers.push(Arc::downgrade(&shared));
        }
        shared
    }

    /// It starts closed if the program was started without it.
    pub fn standard(which: Standard) -> Shared {
        let copy = match which {
            Standard::Input => io::stdin().as_fd().try_clone_to_owned(),
            Standard::Output => io::stdout().as_fd().try_clone_to_owned(),
            Standard::Error => io::stderr().as_fd().try_clone_to_owned(),
        };
        Arc::new(SharedRefCell::new(copy.ok().map(|copy| Stream::new(Source::new(copy.into()), 0, Some(which)))))
    }

    /// The bytes that come next, without taking them; none at the end of the file.
    #[inline]
    pub fn peek(&mut self) -> Result<&[u8]> {
        if self.reader.buffer().is_empty() {
            self.flush()?;
            if self.standard.is_some() {
                // Whoever is to type the answer must see the question.
                console::flush()?;
            }
            blocking(|| self.reader.fill_buf().map(drop))?;
        }
        Ok(self.reader.buffer())
    }

    /// The bytes that have already been read in advance.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        self.reader.buffer()
    }

    /// Takes some of the bytes that were read in advance.
    #[inline]
    pub fn skip(&mut self, count: usize) {
        self.reader.consume(count);
    }

    /// Takes the next byte if it passes `test`.
    #[inline]
    pub fn next_if(&mut self, test: impl FnOnce(u8) -> bool) -> Result<Option<u8>> {
        let byte = self.peek()?.first().copied().filter(|&byte| test(byte));
        self.reader.consume(usize::from(byte.is_some()));
        Ok(byte)
    }

    /// Appends at most `limit` bytes to `out`. It stops after the byte that `find` finds, and returns that byte.
    #[inline]
    pub fn read_until(
        &mut self,
        mut limit: usize,
        find: impl Fn(&[u8]) -> Option<usize>,
        out: &mut Vec<u8>,
    ) -> Result<Option<u8>> {
        while limit > 0 {
            let ahead = self.peek()?;
            let ahead = &ahead[..ahead.len().min(limit)];
            let found = find(ahead);
            let taken = found.map_or(ahead.len(), |at| at + 1);
            catnipc_runtime::core::heap::reserve(out, taken)?;
            out.extend_from_slice(&ahead[..taken]);
            self.reader.consume(taken);
            if found.is_some() {
                return Ok(out.last().copied());
            }
            limit = if taken == 0 { 0 } else { limit - taken };
        }
        Ok(None)
    }

    pub fn console(&self) -> Option<Console> {
        match self.standard? {
            Standard::Output => Some(console::write),
            Standard::Error => Some(console::write_error),
            Standard::Input => None,
        }
    }

    pub fn write(&mut self, data: &[u8]) -> Result<()> {
        if let Some(console) = self.console() {
            return console(data);
        }
        if !self.reader.buffer().is_empty() && self.is_seekable() {
            // The system's position is ahead of the program's by what was read in advance.
            let position = self.reader.stream_position()?;
            self.reader.seek(SeekFrom::Start(position))?;
        }
        if self.pending.len() + data.len() > self.capacity {
            self.flush()?;
            if data.len() > self.capacity {
                return Ok(blocking(|| self.reader.get_mut().file.write_all(data))?);
            }
        }
        self.pending.extend_from_slice(data);
        Ok(())
    }

    /// What cannot be written is dropped, so that one failure is reported once.
    pub fn flush(&mut self) -> Result<()> {
        if self.standard == Some(Standard::Output) {
            return console::flush();
        }
        if self.pending.is_empty() {
            return Ok(());
        }
        let written = blocking(|| self.reader.get_mut().file.write_all(&self.pending));
        self.pending.clear();
        Ok(written?)
    }

    pub fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        self.flush()?;
        Ok(self.reader.seek(to)?)
    }

    pub fn position(&mut self) -> Result<u64> {
        self.flush()?;
        Ok(self.reader.stream_position()?)
    }

    pub fn truncate(&mut self, size: u64) -> Result<()> {
        // Seeking forgets what was read in advance, which may be about to go.
        self.seek(SeekFrom::Current(0))?;
        Ok(self.reader.get_ref().file.set_len(size)?)
    }

    pub fn is_seekable(&mut self) -> bool {
        self.reader.stream_position().is_ok()
    }

    pub fn is_terminal(&self) -> bool {
        self.reader.get_ref().file.is_terminal()
    }

    pub fn descriptor(&self) -> i32 {
        self.standard.map_or_else(|| self.reader.get_ref().file.as_raw_fd(), |which| which as i32)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if !self.pending.is_empty()
            && let Err(error) = self.flush()
        {
            *lock(&LOST) = Some(error);
        }
    }
}

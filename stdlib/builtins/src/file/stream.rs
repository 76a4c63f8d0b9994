//! An open file as buffered bytes, which may be read and written in turn.

use std::io::{self, ErrorKind, SeekFrom, Write};
use std::ops::Range;

use catnipc_runtime::core::{heap, interrupt};
use catnipc_runtime::{Result, Trace};

use super::source::Source;

pub(super) const BUFFER_BYTES: usize = 1 << 15;

#[derive(Trace)]
pub(super) struct Stream {
    pub source: Source,
    /// How much is read at a time.
    pub chunk: usize,
    /// What was read last.
    #[trace(skip)]
    ahead: Vec<u8>,
    /// The part of `ahead` that the program has yet to take.
    #[trace(skip)]
    unread: Range<usize>,
    /// How many bytes have been read in all.
    received: u64,
    /// What has been written but not yet sent.
    #[trace(skip)]
    pending: Vec<u8>,
    /// How much may be pending.
    pub capacity: usize,
    /// Whether the program has been told that what is pending could not be sent.
    has_raised: bool,
}

/// Writes all of `data`. After an error, `data` is the part that has not been written.
fn write_all(source: &mut Source, data: &mut &[u8]) -> Result<()> {
    while !data.is_empty() {
        match source.write(data)? {
            0 => return Err(io::Error::from(ErrorKind::WriteZero).into()),
            count => *data = &data[count..],
        }
        // A signal cuts short a write that has made progress, with no error.
        if !data.is_empty() {
            interrupt::poll_within_write()?;
        }
    }
    Ok(())
}

impl Stream {
    pub fn new(source: Source, chunk: usize, capacity: usize) -> Stream {
        Stream {
            source,
            chunk,
            ahead: Vec::new(),
            unread: 0..0,
            received: 0,
            pending: Vec::new(),
            capacity,
            has_raised: false,
        }
    }

    /// The bytes that come next, without taking them; none at the end of the file.
    #[inline]
    pub fn peek(&mut self) -> Result<&[u8]> {
        if self.unread.is_empty() {
            self.fill()?;
        }
        Ok(self.buffered())
    }

    fn fill(&mut self) -> Result<()> {
        self.send()?;
        self.unread = 0..0;
        self.ahead.resize(self.chunk, 0);
        self.unread.end = self.source.read(&mut self.ahead)?;
        self.received += self.unread.end as u64;
        Ok(())
    }

    /// The bytes that have already been read in advance.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.ahead[self.unread.clone()]
    }

    /// Takes some of the bytes that were read in advance.
    #[inline]
    pub fn skip(&mut self, count: usize) {
        self.unread.start += count;
    }

    /// Takes the next byte if it passes `test`.
    #[inline]
    pub fn next_if(&mut self, test: impl FnOnce(u8) -> bool) -> Result<Option<u8>> {
        let byte = self.peek()?.first().copied().filter(|&byte| test(byte));
        self.skip(usize::from(byte.is_some()));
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
            heap::reserve(out, taken)?;
            out.extend_from_slice(&ahead[..taken]);
            self.skip(taken);
            if found.is_some() {
                return Ok(out.last().copied());
            }
            limit = if taken == 0 { 0 } else { limit - taken };
        }
        Ok(None)
    }

    /// Appends at most `limit` bytes to `out`, and returns their count. It reads once at most, and never in advance.
    pub fn read_once(&mut self, limit: usize, out: &mut Vec<u8>) -> Result<usize> {
        let (start, available) = (out.len(), self.unread.len());
        if available > 0 || limit == 0 {
            self.read_until(limit.min(available), |_| None, out)?;
            return Ok(out.len() - start);
        }
        self.send()?;
        heap::reserve(out, limit)?;
        out.resize(start + limit, 0);
        let count = self.source.read(&mut out[start..]);
        out.truncate(start + count.as_ref().map_or(0, |&count| count));
        count
    }

    /// Appends the rest of the file to `out`, without reading in advance.
    pub fn read_to_end(&mut self, out: &mut Vec<u8>) -> Result<()> {
        while self.read_once(BUFFER_BYTES, out)? > 0 {}
        Ok(())
    }

    /// Gives back what was read in advance, so that the source's position is the program's.
    pub fn unread(&mut self) -> Result<()> {
        if !self.unread.is_empty() && self.source.is_seekable()? {
            self.seek(SeekFrom::Current(0))?;
        }
        Ok(())
    }

    #[inline]
    pub fn has_room_for(&self, data: &[u8]) -> bool {
        self.pending.len() + data.len() <= self.capacity
    }

    #[inline]
    pub fn write(&mut self, mut data: &[u8]) -> Result<()> {
        if !self.unread.is_empty() {
            self.unread()?;
        }
        if !self.has_room_for(data) {
            self.send()?;
            if data.len() > self.capacity {
                return write_all(&mut self.source, &mut data);
            }
        }
        self.pending.extend_from_slice(data);
        self.has_raised = false;
        Ok(())
    }

    /// What cannot be sent stays pending, so that a later flush leaves no gap in the file.
    fn send(&mut self) -> Result<()> {
        let mut rest = &self.pending[..];
        let outcome = write_all(&mut self.source, &mut rest);
        self.pending.drain(..self.pending.len() - rest.len());
        self.has_raised = outcome.is_err();
        outcome
    }

    pub fn flush(&mut self) -> Result<()> {
        self.send()?;
        self.source.flush()
    }

    /// Sends what is pending, when no call of the program's asks for it. A failure that it has been told of is left out.
    pub fn save(&mut self) -> Result<()> {
        let is_known = self.has_raised;
        self.send().or_else(|error| if is_known { Ok(()) } else { Err(error) })
    }

    /// Sends what is pending as a signal ends the program, perhaps within the signal handler.
    pub fn save_at_termination(&mut self) {
        if let Some(file) = self.source.system() {
            let _ = (&*file.descriptor).write_all(&self.pending);
            self.pending.clear();
        }
    }

    /// Drops what is pending. A process worker does so with what its parent failed to send.
    pub fn discard_pending(&mut self) {
        self.pending.clear();
    }

    pub fn close(mut self) -> Result<()> {
        let flushed = self.flush();
        self.discard_pending();
        flushed.and(self.source.close())
    }

    pub fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        self.send_for_position()?;
        let reached = self.source.seek(match to {
            SeekFrom::Current(step) => SeekFrom::Current(step.saturating_sub_unsigned(self.unread.len() as u64)),
            _ => to,
        })?;
        self.unread = 0..0;
        Ok(reached)
    }

    pub fn position(&mut self) -> Result<u64> {
        self.send_for_position()?;
        Ok(self.source.seek(SeekFrom::Current(0))?.saturating_sub(self.unread.len() as u64))
    }

    /// The position for a message. In a pipe, it is how much has been taken.
    pub fn offset(&mut self) -> u64 {
        self.position().unwrap_or(self.received - self.unread.len() as u64)
    }

    /// The system's position counts only what has reached it, through the console too.
    fn send_for_position(&mut self) -> Result<()> {
        self.send()?;
        self.source.system().map_or(Ok(()), |file| file.flush())
    }

    pub fn truncate(&mut self, size: u64) -> Result<()> {
        // Seeking forgets what was read in advance, which may be about to go.
        self.seek(SeekFrom::Current(0))?;
        self.source.truncate(size)
    }
}

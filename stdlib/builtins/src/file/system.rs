//! A file of the system, without a buffer: the calls that read, write and open one, and which of them may wait.
//!
//! Standard output is flushed before a wait, so that no line is held back meanwhile. A call that returns at once must
//! not count as one, or a filter would flush for each line.

use std::fs;
use std::io::{self, ErrorKind, IsTerminal, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::Path;

use catnipc_runtime::Result;
use catnipc_runtime::core::{heap, interrupt, sync};
use catnipc_runtime::host::console;
use catnipc_runtime::sys::descriptor::Descriptor;
use catnipc_runtime::sys::fork;
use rustix::fs::{CWD, Mode, OFlags, openat};
use rustix::io::Errno;

use super::stream::BUFFER_BYTES;

/// What writes to standard output or to standard error.
pub(super) type Console = fn(&[u8]) -> Result<()>;

/// Makes a system call as [`interrupt::retry`] does, but flushes nothing unless it `may_wait`.
fn call<T: Send>(may_wait: bool, mut call: impl FnMut() -> io::Result<T> + Send) -> Result<io::Result<T>> {
    if !may_wait {
        match sync::blocking_briefly(|| interrupt::wait(&mut call)) {
            Err(error) if error.kind() == ErrorKind::Interrupted => interrupt::poll()?,
            outcome => return Ok(outcome),
        }
    }
    interrupt::retry(call)
}

/// Whether `path` is a named pipe or a device, the only kinds that make a call wait.
fn is_slow(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_fifo() || metadata.file_type().is_char_device())
}

/// Makes a call that opens `path`.
pub fn call_on<T: Send>(path: &Path, mut open: impl FnMut() -> io::Result<T> + Send) -> Result<io::Result<T>> {
    let may_wait = console::has_pending() && is_slow(path);
    match call(may_wait, &mut open)? {
        Err(error) if heap::free_descriptors_after(&error) => call(may_wait, open),
        outcome => Ok(outcome),
    }
}

/// Opens `path`, which is within `folder` if it is relative and there is one.
pub fn open(folder: Option<&Descriptor>, path: &Path, flags: OFlags, permissions: u32) -> Result<io::Result<OwnedFd>> {
    let (folder, permissions) = (folder.map_or(CWD, |folder| folder.as_fd()), Mode::from_bits_retain(permissions));
    let opened = call_on(path, || Ok(openat(folder, path, flags | OFlags::CLOEXEC, permissions)?))?;
    Ok(opened.inspect(|descriptor| heap::note_descriptor(descriptor)))
}

/// One read of a descriptor of any kind.
pub fn read(descriptor: &Descriptor, buffer: &mut [u8]) -> Result<usize> {
    // Someone who has typed ahead must still see the question.
    let may_wait = !console::has_pending() || !descriptor.is_ready() || descriptor.is_terminal();
    let count = call(may_wait, || (&**descriptor).read(buffer))??;
    // The Ctrl-C that has ended the writer may be for this program too.
    if count == 0 { interrupt::poll().map(|()| 0) } else { Ok(count) }
}

/// The whole of a file of any kind.
pub fn read_all(path: &Path) -> Result<io::Result<Vec<u8>>> {
    if !is_slow(path) {
        heap::check_size(fs::metadata(path).map_or(0, |metadata| metadata.len() as usize), 1)?;
        return call_on(path, || fs::read(path));
    }
    let descriptor = match open(None, path, OFlags::RDONLY, 0)? {
        Ok(descriptor) => Descriptor::from(descriptor),
        Err(error) => return Ok(Err(error)),
    };
    let (mut all, mut chunk) = (Vec::new(), vec![0; BUFFER_BYTES]);
    while let count @ 1.. = interrupt::poll().and_then(|()| read(&descriptor, &mut chunk))? {
        heap::reserve(&mut all, count)?;
        all.extend_from_slice(&chunk[..count]);
    }
    Ok(Ok(all))
}

/// Makes `data` the whole of a file of any kind.
pub fn write_all(path: &Path, mut data: &[u8]) -> Result<io::Result<()>> {
    if !is_slow(path) {
        return call_on(path, || fs::write(path, data));
    }
    match open(None, path, OFlags::WRONLY, 0)? {
        Ok(descriptor) => interrupt::write_all(&mut fs::File::from(descriptor), &mut data),
        Err(error) => Ok(Err(error)),
    }
}

pub(super) struct SystemFile {
    pub descriptor: Descriptor,
    is_regular: bool,
    /// For a regular file that is only read: the depth of the process that opened it.
    reader_depth: Option<u32>,
    /// The position of such a file in a process worker, which must not move the one that it shares with the others.
    own_position: Option<u64>,
}

impl SystemFile {
    pub fn new(descriptor: Descriptor, is_read_only: bool) -> io::Result<SystemFile> {
        let kind = descriptor.metadata()?.file_type();
        // The system lets a folder be opened for reading.
        if kind.is_dir() {
            return Err(Errno::ISDIR.into());
        }
        let reader_depth = (kind.is_file() && is_read_only).then(fork::depth);
        Ok(SystemFile { descriptor, is_regular: kind.is_file(), reader_depth, own_position: None })
    }

    /// A standard stream, which need not be open.
    pub fn standard(number: i32) -> SystemFile {
        SystemFile { descriptor: Descriptor::lent(number), is_regular: false, reader_depth: None, own_position: None }
    }

    /// What goes to descriptors 1 and 2 shares the buffer of `print`, and so stays in order.
    pub fn console(&self) -> Option<Console> {
        match self.descriptor.as_raw_fd() {
            1 => Some(console::write),
            2 => Some(console::write_error),
            _ => None,
        }
    }

    pub fn is_terminal(&self) -> bool {
        !self.is_regular && self.descriptor.is_terminal()
    }

    fn own_position(&mut self) -> io::Result<Option<u64>> {
        if self.own_position.is_none() && self.reader_depth.is_some_and(|depth| depth < fork::depth()) {
            self.own_position = Some((&*self.descriptor).stream_position()?);
        }
        Ok(self.own_position)
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        // A read that never has to wait is never interrupted.
        interrupt::poll()?;
        if let Some(position) = self.own_position()? {
            let count = call(false, || self.descriptor.read_at(buffer, position))??;
            self.own_position = Some(position + count as u64);
            return Ok(count);
        }
        if self.is_regular {
            Ok(call(false, || (&*self.descriptor).read(buffer))??)
        } else {
            read(&self.descriptor, buffer)
        }
    }

    /// Writes some of `data`, and returns how much.
    pub fn write(&mut self, data: &[u8]) -> Result<usize> {
        match self.console() {
            Some(console) => console(data).map(|()| data.len()),
            None if self.is_regular => Ok(call(false, || self.descriptor.write(data))??),
            None => Ok(interrupt::retry_serving(interrupt::poll_within_write, || self.descriptor.write(data))??),
        }
    }

    pub fn flush(&self) -> Result<()> {
        if self.descriptor.as_raw_fd() == 1 { console::flush() } else { Ok(()) }
    }

    pub fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let Some(position) = self.own_position()? else { return (&*self.descriptor).seek(to) };
        let reached = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(step) => position.checked_add_signed(step),
            SeekFrom::End(step) => self.descriptor.metadata()?.len().checked_add_signed(step),
        };
        Ok(*self.own_position.insert(reached.ok_or(Errno::INVAL)?))
    }
}

//! File descriptors that a program names by number. It may close or replace one at any time, which `OwnedFd` forbids.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};

/// A descriptor, as a `File`. If it is not open, each operation fails with `EBADF`.
pub struct Descriptor {
    file: ManuallyDrop<File>,
    /// Whether dropping it closes it.
    is_owned: bool,
}

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

impl Descriptor {
    /// A descriptor that someone else closes.
    pub fn lent(number: RawFd) -> Descriptor {
        // A `File` cannot hold -1, and the system refuses all negative numbers alike.
        let number = if number < 0 { RawFd::MIN } else { number };
        // SAFETY: the file is never dropped, and no memory is mapped from a descriptor, so a wrong one corrupts none.
        Descriptor { file: ManuallyDrop::new(unsafe { File::from_raw_fd(number) }), is_owned: false }
    }

    pub fn owned(number: RawFd) -> Descriptor {
        let mut descriptor = Descriptor::lent(number);
        descriptor.is_owned = true;
        descriptor
    }

    pub fn is_owned(&self) -> bool {
        self.is_owned
    }

    /// Closes the descriptor now, if it is owned. Some file systems report a failed write only then.
    pub fn close(&mut self) -> io::Result<()> {
        if !std::mem::take(&mut self.is_owned) {
            return Ok(());
        }
        // SAFETY: closing a descriptor touches no memory.
        match checked(unsafe { libc::close(self.as_raw_fd()) }) {
            // Linux has closed it even so.
            Err(error) if error.kind() == ErrorKind::Interrupted => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// Makes `target` another name for this descriptor.
    pub fn copy_to(&self, target: RawFd, is_inheritable: bool) -> io::Result<RawFd> {
        let own = self.as_raw_fd();
        // SAFETY: neither call touches memory.
        checked(unsafe {
            if is_inheritable { libc::dup2(own, target) } else { libc::dup3(own, target, libc::O_CLOEXEC) }
        })
    }

    /// Whether a read would return at once.
    pub fn is_ready(&self) -> bool {
        self.poll(libc::POLLIN, 0).is_ok_and(|ready| ready > 0)
    }

    fn poll(&self, events: i16, milliseconds: i32) -> io::Result<i32> {
        let mut watched = libc::pollfd { fd: self.as_raw_fd(), events, revents: 0 };
        // SAFETY: the array has one entry, which is ours to write.
        checked(unsafe { libc::poll(&mut watched, 1, milliseconds) })
    }
}

impl From<OwnedFd> for Descriptor {
    fn from(owned: OwnedFd) -> Descriptor {
        Descriptor::owned(owned.into_raw_fd())
    }
}

impl Deref for Descriptor {
    type Target = File;

    fn deref(&self) -> &File {
        &self.file
    }
}

impl Write for Descriptor {
    /// It waits for room even in a pipe that does not block, which is how some parents hand over standard output.
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        loop {
            match self.file.write(data) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.poll(libc::POLLOUT, -1)?,
                outcome => return outcome,
            };
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

/// Opens `/dev/null` as each standard descriptor that is closed. The next file to be opened would take its number, and
/// get what the program prints.
pub fn reserve_standard() {
    // SAFETY: the paths are C strings. The system gives the lowest free number, which is the one being tested.
    unsafe {
        for number in 0..=libc::STDERR_FILENO {
            if libc::fcntl(number, libc::F_GETFD) < 0 && libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) < 0 {
                libc::open(c"/".as_ptr(), libc::O_PATH);
            }
        }
    }
}

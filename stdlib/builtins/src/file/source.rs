//! An open file of the system. One that is only read keeps its position here, since the system's would be shared
//! with process workers.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

pub(super) struct Source {
    pub file: File,
    /// `None` if the system keeps it.
    position: Option<u64>,
}

impl Source {
    pub fn new(file: File) -> Source {
        Source { file, position: None }
    }

    /// `file` has just been opened.
    pub fn read_only(file: File) -> Source {
        Source { position: file.metadata().is_ok_and(|metadata| metadata.is_file()).then_some(0), file }
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.position {
            Some(position) => self.file.read_at(buffer, *position).inspect(|&count| *position += count as u64),
            None => self.file.read(buffer),
        }
    }
}

impl Seek for Source {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let Some(position) = &mut self.position else { return self.file.seek(to) };
        // The system still judges the place. It takes one that has wrapped round as negative.
        let to =
            if let SeekFrom::Current(step) = to { SeekFrom::Start(position.wrapping_add_signed(step)) } else { to };
        self.file.seek(to).inspect(|&reached| *position = reached)
    }
}

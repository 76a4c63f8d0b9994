//! The `mode` argument of `open`.

use catnipc_runtime::{Error, Result};
use rustix::fs::OFlags;

#[derive(Clone, Copy)]
pub(super) struct Mode {
    /// `r`, `w`, `a` or `x`.
    purpose: char,
    updates: bool,
    pub is_binary: bool,
}

impl Mode {
    pub const READ: Mode = Mode { purpose: 'r', updates: false, is_binary: false };
    pub const WRITE: Mode = Mode { purpose: 'w', ..Mode::READ };
    pub const UPDATE: Mode = Mode { updates: true, ..Mode::READ };

    /// The mode of an object that is no file of the library's. One that can do neither is asked to read.
    pub fn able(reads: bool, writes: bool) -> Mode {
        Mode { updates: reads && writes, ..if writes { Mode::WRITE } else { Mode::READ } }
    }

    pub fn parse(text: &str) -> Result<Mode> {
        if text.char_indices().any(|(at, letter)| !"rwaxbt+".contains(letter) || text[..at].contains(letter)) {
            return Err(Error::value(format!("invalid mode: '{text}'")));
        }
        if text.contains('b') && text.contains('t') {
            return Err(Error::value("can't have text and binary mode at once"));
        }
        let mut purposes = text.chars().filter(|&letter| "rwax".contains(letter));
        match (purposes.next(), purposes.next()) {
            (Some(purpose), None) => Ok(Mode { purpose, updates: text.contains('+'), is_binary: text.contains('b') }),
            (Some(_), Some(_)) => Err(Error::value("must have exactly one of create/read/write/append mode")),
            (None, _) => {
                Err(Error::value("Must have exactly one of create/read/write/append mode and at most one plus"))
            }
        }
    }

    pub fn reads(self) -> bool {
        self.purpose == 'r' || self.updates
    }

    pub fn writes(self) -> bool {
        self.purpose != 'r' || self.updates
    }

    /// The `mode` of a binary file, which is not always the one that it was opened with.
    pub fn binary_name(self) -> String {
        match (self.purpose, self.updates) {
            ('w', true) => "rb+".into(),
            (purpose, updates) => format!("{purpose}b{}", if updates { "+" } else { "" }),
        }
    }

    pub fn appends(self) -> bool {
        self.purpose == 'a'
    }

    /// The flags of the system call, which an `opener` is given.
    pub fn flags(self) -> OFlags {
        let access = match (self.reads(), self.writes()) {
            (true, true) => OFlags::RDWR,
            (true, false) => OFlags::RDONLY,
            (false, _) => OFlags::WRONLY,
        };
        let creation = match self.purpose {
            'w' => OFlags::CREATE | OFlags::TRUNC,
            'a' => OFlags::CREATE | OFlags::APPEND,
            'x' => OFlags::CREATE | OFlags::EXCL,
            _ => OFlags::empty(),
        };
        access | creation | OFlags::CLOEXEC
    }
}

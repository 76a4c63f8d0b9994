//! `open`, and the standard streams as files.

use std::fs::OpenOptions;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{AsRawFd, OwnedFd};

use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::sync;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::{Error, Object, OrNone, Result, Value, program_local};

use super::File;
use super::source::Source;
use super::stream::{BUFFER_BYTES, Standard, Stream};
use super::text::{Newline, Text};
use crate::filesystem::{Concerning, PathText};

/// The number of `EISDIR`, which the system does not report when a folder is opened for reading.
const IS_A_DIRECTORY: i32 = 21;

#[derive(Clone, Copy)]
pub(super) struct Mode {
    /// `r`, `w`, `a` or `x`.
    purpose: char,
    updates: bool,
    is_binary: bool,
}

impl Mode {
    fn parse(text: &str) -> Result<Mode> {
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

    fn open(self, path: &std::ffi::OsStr) -> io::Result<std::fs::File> {
        let mut file = OpenOptions::new()
            .read(self.reads())
            .write(self.writes())
            .append(self.purpose == 'a')
            .truncate(self.purpose == 'w')
            .create(self.purpose != 'r')
            .create_new(self.purpose == 'x')
            .open(path)?;
        if file.metadata()?.is_dir() {
            return Err(io::Error::from_raw_os_error(IS_A_DIRECTORY));
        }
        if self.purpose == 'a' {
            // A pipe or a terminal has no end to go to.
            let _ = file.seek(SeekFrom::End(0));
        }
        Ok(file)
    }
}

pub fn open(
    file: &Value,
    mode: Option<&str>,
    buffering: Option<i64>,
    OrNone(encoding): OrNone<&str>,
    OrNone(errors): OrNone<&str>,
    OrNone(newline): OrNone<&str>,
) -> Result<Value> {
    let mode_name = mode.unwrap_or("r");
    let mode = Mode::parse(mode_name)?;
    let text = if mode.is_binary {
        let given = [("an encoding", encoding), ("an errors", errors), ("a newline", newline)];
        if let Some((parameter, _)) = given.iter().find(|(_, argument)| argument.is_some()) {
            return Err(Error::value(format!("binary mode doesn't take {parameter} argument")));
        }
        None
    } else if buffering == Some(0) {
        return Err(Error::value("can't have unbuffered text I/O"));
    } else {
        let mut text = Text::new(encoding, errors, Newline::parse(newline)?)?;
        text.is_line_buffered = buffering == Some(1);
        Some(text)
    };
    let mode_name = if mode.is_binary { mode.binary_name() } else { mode_name.to_owned() };
    let (stream, name) = match file.as_int() {
        Some(0) => (Stream::standard(Standard::Input), file.clone()),
        Some(1) => (Stream::standard(Standard::Output), file.clone()),
        Some(2) => (Stream::standard(Standard::Error), file.clone()),
        _ => {
            let path = PathText::of(file)?;
            let name = path.to_system()?;
            let opened = sync::blocking(|| mode.open(&name)).concerning(&path)?;
            let capacity = if mode.writes() && buffering != Some(0) { BUFFER_BYTES } else { 0 };
            let source = if mode.writes() { Source::new(opened) } else { Source::read_only(opened) };
            (Stream::share(source, capacity), path.to_value())
        }
    };
    Ok(Value::object(File { stream, name, mode, mode_name, text }))
}

program_local! {
    static STANDARD: [SharedRefCell<Option<Value>>; 3] = {
        release_at_exit(|| STANDARD.iter().for_each(|file| drop(file.take())));
        Default::default()
    };
}

/// `sys.stdin`, `sys.stdout` or `sys.stderr`: the same file each time.
pub fn standard(which: Standard) -> Value {
    let make = || {
        let (name, purpose) = match which {
            Standard::Input => ("<stdin>", 'r'),
            Standard::Output => ("<stdout>", 'w'),
            Standard::Error => ("<stderr>", 'w'),
        };
        Value::object(File {
            stream: Stream::standard(which),
            name: name.into(),
            mode: Mode { purpose, updates: false, is_binary: false },
            mode_name: purpose.into(),
            text: Some(Text::new(Some("utf-8"), None, Newline::Only("\n")).expect("the default codec exists")),
        })
    };
    STANDARD[which as usize].get_or_make(make)
}

/// The next line of standard input, with its ending.
pub fn next_input_line() -> Result<Option<Value>> {
    standard(Standard::Input).as_object().map_or(Ok(None), Object::next_item)
}

/// A text file on one end of a pipe. `mode_name` is `r` or `w`.
pub fn over_pipe(end: OwnedFd, mode_name: &str) -> Result<Value> {
    let (mode, name) = (Mode::parse(mode_name)?, end.as_raw_fd().into());
    let stream = Stream::share(Source::new(end.into()), if mode.writes() { BUFFER_BYTES } else { 0 });
    let text = Some(Text::new(None, None, Newline::Translated)?);
    Ok(Value::object(File { stream, name, mode, mode_name: mode_name.to_owned(), text }))
}
